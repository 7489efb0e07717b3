mod archive;
mod package;

use crate::entry_name;
use crate::expansion::Allowance;
use crate::packages::Version;
use crate::worker::{self, Product};
use archive::Member;
use penstock_api::{
    Attribute, Charset, Choice, Component, Context, Error, FlowFile, Pattern, Processor, Relationship, Result, Secret,
    fragments,
};
use std::num::NonZero;

/// Makes a FlowFile of each entry of a TAR or ZIP archive, or of a package of FlowFiles.
///
/// No entry's `path` or `filename` leads out of the directory that it is later written to. A ZIP archive's directory
/// may have up to 32 MB, a TAR entry's headers 1 MB, and a packaged FlowFile's attributes 16 MB. ZIP entries may be
/// stored, deflated or in bzip2.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.UnpackContent")]
#[tuning(
    "Allow Stored Entries With Data Descriptor",
    was = "allow-stored-entries-wdd",
    unless = ["true", "false"],
    because = "such entries are always read"
)]
pub struct UnpackContent {
    /// The format.
    #[property("Packaging Format", default = "use mime.type attribute")]
    format: Format,
    /// The encoding of the names in a ZIP archive that are not marked as UTF-8.
    #[property("Filename Character Set", default = "UTF-8")]
    charset: NameCharset,
    /// Only those TAR and ZIP entries are unpacked in whose path this is found.
    #[property("File Filter", default = ".*")]
    filter: Pattern,
    /// For encrypted ZIP entries, with AES or ZIP's own cipher.
    #[property("Password")]
    password: Option<Secret>,
    /// An archive that unpacks to over 64 MB, and to over this many times its size, is refused. NiFi has no limit.
    #[property("Maximum Expansion Ratio", default = "1000")]
    max_ratio: NonZero<u64>,
    /// The entries, and FlowFiles whose `mime.type` names no format.
    success: Relationship,
    /// The FlowFile that was unpacked, with `fragment.identifier` and `fragment.count`.
    original: Relationship,
    /// FlowFiles that are damaged, have no entries to unpack, expand too much, or need a `mime.type` and lack it.
    #[relationship("failure", failure)]
    _failure: Relationship,
    /// `application/octet-stream`, unless a packaged FlowFile has its own.
    #[writes("mime.type")]
    mime_type: Attribute,
    /// A random UUID that all entries share. Packaged FlowFiles that are fragments keep their own attributes.
    #[writes("fragment.identifier")]
    identifier: Attribute,
    /// The entry's place, from 1.
    #[writes("fragment.index")]
    index: Attribute,
    /// How many entries were unpacked.
    #[writes("fragment.count")]
    count: Attribute,
    /// The original's filename, without `.tar`, `.zip` or `.pkg`.
    #[writes("segment.original.filename")]
    original_filename: Attribute,
    /// When a TAR or ZIP entry was last modified.
    #[writes("file.lastModifiedTime")]
    modified: Attribute,
    /// When it was created, or else when it was last modified.
    #[writes("file.creationTime")]
    created: Attribute,
    /// When its metadata was changed, if a TAR archive says so.
    #[writes("file.lastMetadataChange")]
    changed: Attribute,
    /// When it was last read, if the archive says so.
    #[writes("file.lastAccessTime")]
    accessed: Attribute,
    /// A TAR entry's user.
    #[writes("file.owner")]
    owner: Attribute,
    /// A TAR entry's group.
    #[writes("file.group")]
    group: Attribute,
    /// The entry's size in bytes.
    #[writes("file.size")]
    size: Attribute,
    /// Such as `rw-r--r--`, if the archive says so.
    #[writes("file.permissions")]
    permissions: Attribute,
    /// For a ZIP entry: `NONE`, `ZIP_STANDARD` or `AES`.
    #[writes("file.encryptionMethod")]
    encryption: Attribute,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Format {
    /// The format that the `mime.type` attribute names.
    #[choice("use mime.type attribute")]
    ByMimeType,
    /// `application/x-tar`, or any other type with `tar` in it.
    #[choice("tar")]
    Tar,
    /// `application/zip`
    #[choice("zip")]
    Zip,
    /// `application/flowfile-v3`
    #[choice("flowfile-stream-v3")]
    StreamV3,
    /// `application/flowfile-v2`
    #[choice("flowfile-stream-v2")]
    StreamV2,
    /// `application/flowfile-v1`
    #[choice("flowfile-tar-v1")]
    TarV1,
}

/// `None` is code page 437, ZIP's own, which nothing else uses.
#[derive(Clone, Copy)]
struct NameCharset(Option<Charset>);

impl penstock_api::FromText for NameCharset {
    const KIND: penstock_api::ValueKind = Charset::KIND;

    fn from_text(text: &str) -> Result<NameCharset, String> {
        let is_437 = ["cp437", "ibm437", "ibm-437", "437"].contains(&&*text.trim().to_ascii_lowercase());
        (!is_437).then(|| Charset::from_text(text)).transpose().map(NameCharset)
    }
}

/// What has been unpacked so far.
#[derive(Default)]
struct Tally {
    count: u64,
    /// The first `fragment.identifier` that a packaged FlowFile has brought along.
    identifier: Option<String>,
}

const UNKNOWN_TYPE: &str = "application/octet-stream";

impl Processor for UnpackContent {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let mut tally = Tally::default();
        match self.format_of(file)? {
            Format::ByMimeType => return Ok(self.success),
            Format::StreamV3 => self.unpack_stream(file, Version::V3, &mut tally, cx).await?,
            Format::StreamV2 => self.unpack_stream(file, Version::V2, &mut tally, cx).await?,
            Format::TarV1 => Box::pin(self.unpack_tars(file, &mut tally, cx)).await?,
            format => Box::pin(self.unpack_archive(file, format, &mut tally, cx)).await?,
        }
        if tally.count == 0 {
            return Err(Error::data("it has no entries to unpack"));
        }
        if let Some(identifier) = tally.identifier {
            file.set(self.identifier, identifier).set_number(self.count, tally.count);
        } else {
            let name = fragments::filename(file);
            let bare =
                [".tar", ".zip", ".pkg"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name).to_owned();
            file.set_on_children(self.original_filename, bare);
            fragments::label(file, cx, [self.identifier, self.count], tally.count);
        }
        Ok(self.original)
    }
}

impl UnpackContent {
    /// It stays `ByMimeType` if the attribute names no format.
    fn format_of(&self, file: &FlowFile) -> Result<Format> {
        if self.format != Format::ByMimeType {
            return Ok(self.format);
        }
        let mime_type = file.get(self.mime_type).ok_or_else(|| Error::data("it has no `mime.type` attribute"))?;
        Ok(match &*mime_type.to_ascii_lowercase() {
            "application/zip" => Format::Zip,
            other if other == Version::V3.mime_type() => Format::StreamV3,
            other if other == Version::V2.mime_type() => Format::StreamV2,
            other if other == Version::V1.mime_type() => Format::TarV1,
            other if other.contains("tar") => Format::Tar,
            _ => Format::ByMimeType,
        })
    }

    async fn unpack_archive(&self, file: &mut FlowFile, format: Format, tally: &mut Tally, cx: &Context) -> Result<()> {
        let (filter, charset) = (self.filter.clone(), self.charset.0);
        let password = self.password.as_ref().map(|password| password.expose().clone());
        let work = move |input, output: &mut _| {
            let is_wanted = |name: &str| filter.is_found(name).map_err(std::io::Error::other);
            match format {
                Format::Zip => archive::read_zip(input, output, is_wanted, charset, password),
                _ => archive::read_tar(input, output, is_wanted, false),
            }
        };
        let (content, mut writer) = (file.content().clone(), cx.writer());
        let mut allowance = Allowance::new(content.size(), self.max_ratio);
        let take = async |product: Product<Member>| match product {
            Product::Bytes(bytes) => {
                allowance.spend(bytes.len() as u64)?;
                Ok(writer.write(&bytes).await?)
            }
            Product::Mark(member) => {
                let written = std::mem::replace(&mut writer, cx.writer()).finish().await?;
                let child = file.child(self.success, member.slice_of(&content)?.unwrap_or(written)).await?;
                tally.count += 1;
                child.set(self.mime_type, UNKNOWN_TYPE).set_number(self.index, tally.count);
                self.describe(child, member, format);
                Ok(())
            }
        };
        worker::run(cx, &content, work, take).await
    }

    /// As in NiFi, the path of a TAR entry ends with a `/`, and that of a ZIP entry does not.
    fn describe(&self, child: &mut FlowFile, member: Member, format: Format) {
        let mut parts = entry_name::parts(&member.name);
        let name = parts.pop().map_or_else(|| child.uuid().to_owned(), str::to_owned);
        if member.name.starts_with("./") {
            parts.insert(0, ".");
        }
        let path = parts.join("/") + if format == Format::Tar || parts.is_empty() { "/" } else { "" };
        let size = child.size();
        child.set(Attribute::FILENAME, name).set(Attribute::PATH, path).set_number(self.size, size);
        let time = |seconds: Option<i64>| seconds.and_then(archive::time);
        let details = [
            (self.modified, time(member.modified)),
            (self.created, time(member.created.or(member.modified))),
            (self.changed, time(member.changed)),
            (self.accessed, time(member.accessed)),
            (self.owner, member.owner),
            (self.group, member.group),
            (self.permissions, member.mode.map(archive::permissions)),
            (self.encryption, member.encryption.map(str::to_owned)),
        ];
        details
            .into_iter()
            .filter_map(|(key, value)| Some((key, value?)))
            .for_each(|(key, value)| _ = child.set(key, value));
    }
}
