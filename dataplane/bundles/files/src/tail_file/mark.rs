//! A position in one file, by which that file is known again.

use serde::{Deserialize, Serialize};
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Identity {
    inode: u64,
    /// The time of birth, which unlike a device's number lasts across boots and tells a reused inode from the old one.
    /// Where the file system has none, the device.
    generation: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub identity: Identity,
    pub offset: u64,
    /// CRC-32 of the first kilobyte before the offset, and of the last.
    checksums: [u32; 2],
}

/// An open regular file.
pub struct Source {
    pub file: File,
    pub identity: Identity,
    /// Where it was when it was opened.
    pub path: PathBuf,
}

impl Identity {
    pub fn of(metadata: &Metadata) -> Identity {
        let born = metadata.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        let generation = born.filter(|born| !born.is_zero()).map_or(metadata.dev(), |born| born.as_nanos() as u64);
        Identity { inode: metadata.ino(), generation }
    }

    pub fn key(self) -> String {
        format!("{}.{}", self.inode, self.generation)
    }
}

impl Source {
    pub fn open(path: &Path) -> io::Result<Source> {
        // Opening a pipe would wait for a writer.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let file = File::open(path)?;
        Ok(Source { identity: Identity::of(&file.metadata()?), file, path: path.into() })
    }

    /// Less than `length` only at the end of the file.
    pub fn read(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let (mut bytes, mut filled) = (vec![0; length], 0);
        while filled < length
            && let more @ 1.. = self.file.read_at(&mut bytes[filled..], offset + filled as u64)?
        {
            filled += more;
        }
        bytes.truncate(filled);
        Ok(bytes)
    }

    pub fn mark(&self, offset: u64) -> io::Result<Mark> {
        const SAMPLE_BYTES: u64 = 1024;
        let length = offset.min(SAMPLE_BYTES);
        let checksum = |start| self.read(start, length as usize).map(|bytes| crc32fast::hash(&bytes));
        Ok(Mark { identity: self.identity, offset, checksums: [checksum(0)?, checksum(offset - length)?] })
    }

    /// Whether it begins with what had been read at the mark, whichever file that was.
    pub fn has(&self, mark: &Mark) -> io::Result<bool> {
        Ok(self.file.metadata()?.len() >= mark.offset && self.mark(mark.offset)?.checksums == mark.checksums)
    }
}

pub fn modified_ns(metadata: &Metadata) -> i64 {
    metadata.mtime().saturating_mul(1_000_000_000).saturating_add(metadata.mtime_nsec())
}
