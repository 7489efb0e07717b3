//! Making one FlowFile of a bin.

use super::bins::{Closed, FRAGMENT_COUNT, FRAGMENT_INDEX};
use super::{MergeContent, Strategy, avro, zip};
use crate::packages::{self, Version};
use crate::{entry_name, tar_layout};
use penstock_api::expression::java_time::parse_instant;
use penstock_api::{Attribute, Choice, Content, Context, Error, Expr, FlowFile, Result, Session, Writer, fragments};
use std::collections::BTreeMap;
use std::io::Read;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Format {
    /// An archive. An entry's mode is the `tar.permissions` attribute in octal, or 644.
    #[choice("TAR")]
    Tar,
    /// An archive. A FlowFile with the name of an earlier one is left out.
    #[choice("ZIP")]
    Zip,
    /// Content with attributes, which UnpackContent and ListenHTTP read.
    #[choice("FlowFile Stream, v3")]
    StreamV3,
    /// An older form of that.
    #[choice("FlowFile Stream, v2")]
    StreamV2,
    /// The oldest form: a TAR archive for each FlowFile.
    #[choice("FlowFile Tar, v1")]
    TarV1,
    /// One content after another.
    #[choice("Binary Concatenation")]
    Concatenation,
    /// One Avro container with the blocks of all. A container's header may have up to 16 MB.
    Avro,
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Keep {
    /// Those that every FlowFile has, with the same value.
    #[choice("Keep Only Common Attributes")]
    Common,
    /// Those for which no two FlowFiles have different values.
    #[choice("Keep All Unique Attributes")]
    Unique,
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Delimiters {
    /// Paths of files, of up to 16 MB.
    #[choice("Filename")]
    Files,
    /// Text.
    Text,
    /// They are not used.
    #[choice("Do Not Use Delimiters")]
    None,
}

impl Keep {
    /// Adds to a FlowFile that was joined, and so has the common attributes.
    pub async fn apply(self, merged: &mut FlowFile, files: &[FlowFile], cx: &Context) {
        if self == Keep::Unique {
            let mut values = BTreeMap::new();
            for file in files {
                for (name, value) in file.attributes() {
                    values.entry(name).or_insert(Some(value)).take_if(|first| *first != value);
                }
                cx.breathe().await;
            }
            for (name, value) in values.into_iter().filter_map(|(name, value)| Some((name, value?))) {
                merged.set(name, value);
            }
        }
    }
}

impl MergeContent {
    pub(super) async fn merge(&self, bin: Closed, session: &mut Session, cx: &Context) -> Result<()> {
        let mut files = Vec::with_capacity(bin.tickets.len());
        for ticket in bin.tickets {
            files.push(session.resume(ticket));
            cx.breathe().await;
        }
        let content = match self.write(&mut files, cx).await {
            Ok(content) => content,
            Err(error) if error.is_data() => {
                cx.error(format_args!("a bin of {} FlowFiles cannot be merged: {error}", files.len()));
                for mut file in files {
                    file.undo();
                    session.route(file, self.failure);
                }
                return Ok(());
            }
            Err(error) => return Err(error),
        };
        let mut merged = session.join(&files, content);
        self.label(&mut merged, &files, cx).await;
        merged.set_number(self.merge_count, files.len()).set_number(self.bin_age, bin.age.as_millis());
        merged.set(self.reason, bin.reason);
        let uuid = cx.is_connected(self.original).then(|| merged.uuid().to_owned());
        session.route(merged, self.merged);
        for mut file in files {
            if let Some(uuid) = &uuid {
                file.set(self.merge_uuid, uuid);
            }
            session.route(file, self.original);
            cx.breathe().await;
        }
        Ok(())
    }

    async fn write(&self, files: &mut [FlowFile], cx: &Context) -> Result<Content> {
        if self.strategy == Strategy::Defragment {
            order_fragments(files)?;
        }
        let (mut writer, mut left_out) = (cx.writer(), vec![]);
        match self.format {
            Format::Concatenation => self.concatenate(files, &mut writer, cx).await?,
            Format::Tar => self.tar(files, &mut writer, cx).await?,
            Format::Zip => {
                left_out = zip::write(files, |file| self.entry_name(file), self.level, &mut writer, cx).await?
            }
            Format::StreamV3 => packages::write(Version::V3, files, &mut writer, cx).await?,
            Format::StreamV2 => packages::write(Version::V2, files, &mut writer, cx).await?,
            Format::TarV1 => packages::write(Version::V1, files, &mut writer, cx).await?,
            Format::Avro => left_out = avro::write(files, self.metadata, &mut writer, cx).await?,
        }
        for (place, why) in left_out {
            cx.warn(format_args!("FlowFile {} is left out of its bin: {why}", files[place].uuid()));
            files[place].copy(self.failure);
        }
        Ok(writer.finish().await?)
    }

    async fn label(&self, merged: &mut FlowFile, files: &[FlowFile], cx: &Context) {
        let (mime_type, extension) = match self.format {
            Format::Concatenation => (merged.get(self.mime_type).unwrap_or("application/octet-stream"), ""),
            Format::Tar => ("application/tar", ".tar"),
            Format::Zip => ("application/zip", ".zip"),
            Format::StreamV3 => (Version::V3.mime_type(), ".pkg"),
            Format::StreamV2 => (Version::V2.mime_type(), ".pkg"),
            Format::TarV1 => (Version::V1.mime_type(), ".pkg"),
            Format::Avro => ("application/avro-binary", ""),
        };
        let mime_type = mime_type.to_owned();
        let name = match files {
            _ if self.format == Format::Avro => Some(merged.uuid()),
            [only] => Some(fragments::filename(only)),
            _ => files[0].get("segment.original.filename"),
        };
        let name = name.map_or_else(|| unique_number(cx).to_string(), str::to_owned) + extension;
        self.keep.apply(merged, files, cx).await;
        merged.set(Attribute::FILENAME, name).set(self.mime_type, mime_type);
    }

    async fn concatenate(&self, files: &[FlowFile], writer: &mut Writer, cx: &Context) -> Result<()> {
        let demarcator = self.delimiter(&self.demarcator, &files[0], cx).await?;
        writer.write(&self.delimiter(&self.header, &files[0], cx).await?).await?;
        for (place, file) in files.iter().enumerate() {
            if place > 0 && !demarcator.is_empty() {
                writer.write(&demarcator).await?;
            }
            writer.copy(file.content()).await?;
            cx.breathe().await;
        }
        Ok(writer.write(&self.delimiter(&self.footer, &files[0], cx).await?).await?)
    }

    async fn delimiter(&self, property: &Option<Expr>, first: &FlowFile, cx: &Context) -> Result<Vec<u8>> {
        const MAX_FILE_BYTES: u64 = 16 << 20;
        let Some(property) = property.as_ref().filter(|property| !property.source().is_empty()) else {
            return Ok(vec![]);
        };
        let text = property.eval(first)?;
        if self.delimiters == Delimiters::Text {
            return Ok(text.into());
        }
        let (path, mut bytes) = (text.clone(), vec![]);
        let read = move || match std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 {
            ..=MAX_FILE_BYTES => Ok(bytes),
            _ => Err(std::io::Error::other("it is larger than 16 MB")),
        };
        cx.blocking(read).await.map_err(|error| Error::data(error).context(format_args!("cannot read {text:?}")))
    }

    async fn tar(&self, files: &[FlowFile], writer: &mut Writer, cx: &Context) -> Result<()> {
        let now_ms = cx.wall_ms();
        for file in files {
            let mode = file.get("tar.permissions").and_then(|mode| u32::from_str_radix(mode, 8).ok());
            let mode = mode.filter(|mode| *mode <= 0o777).unwrap_or(tar_layout::DEFAULT_MODE);
            let modified_ms = parse_instant(&self.tar_modified.text(file)?).map_or(now_ms, |time| time.millis());
            writer.write(&tar_layout::header(&self.entry_name(file), file.size(), mode, modified_ms)?).await?;
            writer.copy(file.content()).await?;
            writer.write(tar_layout::padding(file.size())).await?;
            cx.breathe().await;
        }
        Ok(writer.write(tar_layout::END).await?)
    }

    fn entry_name(&self, file: &FlowFile) -> String {
        let path = file.get(Attribute::PATH).filter(|_| self.keeps_path).unwrap_or_default();
        let name = Some(entry_name::parts(fragments::filename(file))).filter(|parts| !parts.is_empty());
        [entry_name::parts(path), name.unwrap_or_else(|| vec![file.uuid()])].concat().join("/")
    }
}

/// Sorts fragments by their index, if all of them are there.
pub fn order_fragments(files: &mut [FlowFile]) -> Result<()> {
    let number = |file: &FlowFile, key: Attribute| {
        let digits = file.get(key).filter(|text| text.bytes().all(|byte| byte.is_ascii_digit()));
        let number = digits.and_then(|digits| digits.parse::<usize>().ok());
        number.ok_or_else(|| Error::data(format_args!("FlowFile {} has no number for `{}`", file.uuid(), key.name())))
    };
    let mut expected = None;
    for file in &*files {
        number(file, FRAGMENT_INDEX)?;
        if file.get(FRAGMENT_COUNT).is_some() {
            let count = number(file, FRAGMENT_COUNT)?;
            if let Some(other) = expected.replace(count).filter(|other| *other != count) {
                return Err(Error::data(format_args!("they have a `fragment.count` of both {other} and {count}")));
            }
        }
    }
    match expected {
        None => return Err(Error::data("none of them has a `fragment.count`")),
        Some(count) if count != files.len() => return Err(Error::data(format_args!("{count} fragments are expected"))),
        Some(_) => files.sort_by_cached_key(|file| number(file, FRAGMENT_INDEX).ok()),
    }
    Ok(())
}

/// About the nanoseconds since 1970, and never the same twice.
fn unique_number(cx: &Context) -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_max(cx.wall_ms() as u64 * 1_000_000 + cx.node_id() % 1_000_000, Relaxed);
    LAST.fetch_add(1, Relaxed)
}
