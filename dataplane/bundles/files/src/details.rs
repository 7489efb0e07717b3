//! A file's times, permissions and address, as NiFi writes them.

use jiff::Timestamp;
use percent_encoding::{AsciiSet, CONTROLS, percent_encode};
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

pub use penstock_listing::format::{now_ms, permissions, time};

pub fn modified_ms(metadata: &Metadata) -> i64 {
    metadata.mtime().saturating_mul(1000).saturating_add(metadata.mtime_nsec() / 1_000_000)
}

/// When it was created, modified and read.
pub fn times_ms(metadata: &Metadata) -> [i64; 3] {
    let created = metadata.created().ok().and_then(|time| Timestamp::try_from(time).ok());
    let modified_ms = modified_ms(metadata);
    [created.map_or(modified_ms, |time| time.as_millisecond()), modified_ms, metadata.atime().saturating_mul(1000)]
}

/// The transit URI of an absolute path.
pub fn uri(path: &Path) -> String {
    const ESCAPED: &AsciiSet =
        &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'%').add(b'<').add(b'>').add(b'?').add(b'[').add(b']').add(b'\\');
    format!("file:{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED))
}

/// Whether two looks at a path have found the same file, unchanged.
pub fn is_same(a: &Metadata, b: &Metadata) -> bool {
    let version = |of: &Metadata| (of.dev(), of.ino(), of.len(), of.mtime(), of.mtime_nsec());
    version(a) == version(b)
}

/// A name before its last dot, and from there on.
pub fn split_extension(name: &str) -> (&str, &str) {
    name.split_at(name.rfind('.').unwrap_or(name.len()))
}
