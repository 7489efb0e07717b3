//! The block that starts every file.

use super::FORMAT_VERSION;
use crate::disk::{Buffer, pad};
use crate::{Error, Result};
use std::path::Path;

#[derive(Clone, Copy)]
pub enum FileKind {
    Document,
    Journal,
    Checkpoint,
    Content,
    Provenance,
}

pub fn block(kind: FileKind) -> Buffer {
    let mut block = Buffer::new();
    block.extend_from_slice(MAGIC);
    block.extend_from_slice(&FORMAT_VERSION.to_le_bytes());
    block.extend_from_slice(match kind {
        FileKind::Document => b"DOCU",
        FileKind::Journal => b"JRNL",
        FileKind::Checkpoint => b"CKPT",
        FileKind::Content => b"CONT",
        FileKind::Provenance => b"PROV",
    });
    let checksum = crc32fast::hash(&block);
    block.extend_from_slice(&checksum.to_le_bytes());
    pad(&mut block);
    block
}

/// Refuses a file of a later format. A damaged header is let through, since what follows has checksums of its own.
pub fn check(file: &[u8], path: &Path) -> Result<()> {
    let Some(header) = file.first_chunk::<20>() else { return Ok(()) };
    let number = |at: usize| u32::from_le_bytes(*header[at..].first_chunk().expect("within the header"));
    if header.starts_with(MAGIC) && number(16) == crc32fast::hash(&header[..16]) && number(8) > FORMAT_VERSION {
        return Err(Error::Refused(format!(
            "{} has format version {}, and this release reads up to version {FORMAT_VERSION}; use a later release",
            path.display(),
            number(8)
        )));
    }
    Ok(())
}

const MAGIC: &[u8; 8] = b"PENSTOCK";
