//! Reading TAR and ZIP archives, off the shard.

use crate::worker::{Input, Output};
use jiff::tz::TimeZone;
use penstock_api::{Charset, Content, Error, Result};
use std::cell::Cell;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use zip::{ExtraField, ZipArchive, ZipReadOptions};

/// An entry. Times are seconds since 1970.
#[derive(Default)]
pub struct Member {
    pub name: String,
    /// Where its content lies in the archive. If it is not there as it is, it has been written before this.
    place: Option<Range<u64>>,
    pub modified: Option<i64>,
    pub created: Option<i64>,
    pub changed: Option<i64>,
    pub accessed: Option<i64>,
    pub owner: Option<String>,
    pub group: Option<String>,
    pub mode: Option<u32>,
    pub encryption: Option<&'static str>,
}

impl Member {
    pub fn slice_of(&self, archive: &Content) -> Result<Option<Content>> {
        match self.place.clone() {
            Some(place) if place.end > archive.size() => Err(Error::data("the archive is cut short")),
            place => Ok(place.map(|place| archive.slice(place))),
        }
    }
}

/// With `is_series`, more archives may follow the first.
pub fn read_tar(
    input: Input,
    output: &mut Output<Member>,
    is_wanted: impl Fn(&str) -> io::Result<bool>,
    is_series: bool,
) -> io::Result<()> {
    const MAX_HEADER_BYTES: u64 = 1 << 20;
    let ration = Cell::new(MAX_HEADER_BYTES);
    let mut archive = tar::Archive::new(Rationed(input, &ration, "an entry's headers are larger than 1 MB"));
    archive.set_ignore_zeros(is_series);
    for entry in archive.entries_with_seek()? {
        let mut entry = entry?;
        let (name, header) = (String::from_utf8_lossy(&entry.path_bytes()).into_owned(), entry.header());
        let kind = header.entry_type();
        ration.set(MAX_HEADER_BYTES);
        if kind.is_dir() || kind.is_pax_global_extensions() || name.ends_with('/') || !is_wanted(&name)? {
            continue;
        }
        let text = |bytes: Option<&[u8]>| Some(String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned());
        let seconds = |time: Option<u64>| time.filter(|time| *time > 0).map(|time| time as i64);
        let start = entry.raw_file_position();
        let mut member = Member {
            name,
            place: (!kind.is_gnu_sparse()).then(|| start..start.saturating_add(entry.size())),
            modified: header.mtime().ok().map(|time| time as i64),
            changed: seconds(header.as_gnu().and_then(|gnu| gnu.ctime().ok())),
            accessed: seconds(header.as_gnu().and_then(|gnu| gnu.atime().ok())),
            owner: text(header.username_bytes()),
            group: text(header.groupname_bytes()),
            mode: header.mode().ok(),
            ..Member::default()
        };
        for field in entry.pax_extensions()?.into_iter().flatten().flatten() {
            let (key, value) = (field.key().unwrap_or_default(), field.value().unwrap_or_default());
            let time = value.split('.').next().and_then(|seconds| seconds.parse().ok());
            match key {
                "mtime" => member.modified = time,
                "ctime" => member.changed = time,
                "atime" => member.accessed = time,
                "LIBARCHIVE.creationtime" => member.created = time,
                "uname" => member.owner = Some(value.into()),
                "gname" => member.group = Some(value.into()),
                _ if key.starts_with("GNU.sparse.") => {
                    return Err(io::Error::other("sparse pax entries cannot be read"));
                }
                _ => {}
            }
        }
        if member.place.is_none() {
            ration.set(u64::MAX);
            if io::copy(&mut entry, output)? < entry.size() {
                return Err(io::Error::other("the archive is cut short"));
            }
            ration.set(MAX_HEADER_BYTES);
        }
        output.mark(member)?;
    }
    Ok(())
}

pub fn read_zip(
    input: Input,
    output: &mut Output<Member>,
    is_wanted: impl Fn(&str) -> io::Result<bool>,
    charset: Option<Charset>,
    password: Option<String>,
) -> io::Result<()> {
    const NAME_IS_UTF_8: u16 = 1 << 11;
    const MAX_DIRECTORY_BYTES: u64 = 32 << 20;
    let ration = Cell::new(MAX_DIRECTORY_BYTES);
    let mut archive = ZipArchive::new(Rationed(input, &ration, "it has no ZIP directory in its last 32 MB"))?;
    ration.set(u64::MAX);
    for index in 0..archive.len() {
        let entry = archive.by_index_data(index)?;
        let name = match charset {
            Some(charset) if entry.flags().as_u16() & NAME_IS_UTF_8 == 0 => charset.decode(entry.name_raw()),
            _ => entry.name()?,
        };
        if name.ends_with('/') || !is_wanted(&name)? {
            continue;
        }
        let (name, is_encrypted) = (name.into_owned(), entry.encrypted());
        let password = password.as_deref().filter(|_| is_encrypted).map(str::as_bytes);
        let is_aes = is_encrypted && archive.get_aes_verification_key_and_salt(index)?.is_some();
        let mut entry = archive.by_index_with_options(index, ZipReadOptions::new().password(password))?;
        let mut member = Member {
            name,
            modified: entry.last_modified().and_then(local_seconds),
            mode: entry.unix_mode(),
            encryption: Some(if is_aes {
                "AES"
            } else if is_encrypted {
                "ZIP_STANDARD"
            } else {
                "NONE"
            }),
            ..Member::default()
        };
        for field in entry.extra_data_fields() {
            if let ExtraField::ExtendedTimestamp(times) = field {
                member.modified = times.mod_time().map(i64::from).or(member.modified);
                member.accessed = times.ac_time().map(i64::from);
            }
        }
        io::copy(&mut entry, output)?;
        output.mark(member)?;
    }
    Ok(())
}

/// Such as `2024-05-06T07:08:09+0200`, in the machine's zone.
pub fn time(seconds: i64) -> Option<String> {
    Some(jiff::Timestamp::from_second(seconds).ok()?.to_zoned(TimeZone::system()).strftime("%FT%T%z").to_string())
}

pub fn permissions(mode: u32) -> String {
    "rwxrwxrwx".chars().zip((0..9).rev()).map(|(letter, bit)| if mode >> bit & 1 == 1 { letter } else { '-' }).collect()
}

fn local_seconds(time: zip::DateTime) -> Option<i64> {
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(|field| field as i8);
    let local = jiff::civil::DateTime::new(time.year() as i16, month, day, hour, minute, second, 0).ok()?;
    Some(TimeZone::system().to_timestamp(local).ok()?.as_second())
}

/// Fails with a message once it has given that many bytes, since the libraries keep all metadata in memory.
struct Rationed<'a>(Input, &'a Cell<u64>, &'static str);

impl Read for Rationed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.0.read(buffer)?;
        self.1.set(self.1.get().checked_sub(bytes as u64).ok_or_else(|| io::Error::other(self.2))?);
        Ok(bytes)
    }
}

impl Seek for Rationed<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}
