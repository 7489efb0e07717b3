//! What a TAR archive has around the content of its entries.

use penstock_api::Result;
use std::io::{self, Read, Write};

pub const END: &[u8] = &[0; 2 * BLOCK_BYTES];
pub const DEFAULT_MODE: u32 = 0o644;

/// The blocks before a regular file's content. Long names and large sizes take GNU's forms.
pub fn header(name: &str, size: u64, mode: u32, modified_ms: i64) -> Result<Vec<u8>> {
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(tar::EntryType::Regular);
    header.set_size(size);
    header.set_mode(mode);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(modified_ms.max(0) as u64 / 1000);
    let mut builder = tar::Builder::new(vec![]);
    builder.append_data(&mut header, name, io::empty())?;
    Ok(std::mem::take(builder.get_mut()))
}

/// What follows content of that size.
pub fn padding(size: u64) -> &'static [u8] {
    &END[..(size.wrapping_neg() % BLOCK_BYTES as u64) as usize]
}

/// Reads to the end, so that a decompressor checks its checksum.
pub fn copy_first_file(input: impl Read, output: &mut impl Write) -> io::Result<()> {
    let mut archive = tar::Archive::new(input);
    // Raw entries keep long names, which are not needed, out of memory.
    let is_file = |entry: &tar::Entry<'_, _>| entry.header().entry_type().is_file();
    let first = archive.entries()?.raw(true).find(|entry| entry.as_ref().map_or(true, is_file));
    let mut entry = first.ok_or_else(|| io::Error::other("the TAR archive has no file"))??;
    if io::copy(&mut entry, output)? < entry.size() {
        return Err(io::Error::other("the TAR archive is cut short, or expands too much"));
    }
    io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop)
}

const BLOCK_BYTES: usize = 512;
