//! The compression of a container's blocks.

use penstock_api::{Error, Result};
use penstock_content::Compression;
use penstock_record::MAX_RECORD_BYTES;
use std::io::{Read, Write};

#[derive(Clone, Copy, PartialEq)]
pub enum Codec {
    Null,
    Deflate,
    Snappy,
    Stream(Compression),
}

const NAMES: [(&str, Codec); 6] = [
    ("null", Codec::Null),
    ("deflate", Codec::Deflate),
    ("snappy", Codec::Snappy),
    ("bzip2", Codec::Stream(Compression::Bzip2)),
    ("xz", Codec::Stream(Compression::Xz)),
    ("zstandard", Codec::Stream(Compression::Zstd)),
];

impl Codec {
    pub fn named(name: &[u8]) -> Result<Codec> {
        let unknown =
            || Error::data(format_args!("`{:.30}` is not one of Avro's codecs", String::from_utf8_lossy(name)));
        NAMES.iter().find(|known| known.0.as_bytes() == name).map(|known| known.1).ok_or_else(unknown)
    }

    pub fn name(self) -> &'static str {
        NAMES.iter().find(|known| known.1 == self).expect("each has a name").0
    }

    pub fn compress(self, block: &[u8], out: &mut Vec<u8>) -> Result<()> {
        match self {
            Codec::Null => out.extend_from_slice(block),
            Codec::Deflate => {
                let mut encoder = flate2::write::DeflateEncoder::new(out, flate2::Compression::default());
                encoder.write_all(block)?;
                encoder.finish()?;
            }
            Codec::Snappy => {
                out.extend(snap::raw::Encoder::new().compress_vec(block)?);
                out.extend(crc32fast::hash(block).to_be_bytes());
            }
            Codec::Stream(format) => format.encode(2, block.len() as u64, block, out)?,
        }
        Ok(())
    }

    /// Replaces what `block` holds.
    pub fn expand(self, stored: &[u8], block: &mut Vec<u8>) -> Result<()> {
        const LIMIT: u64 = MAX_RECORD_BYTES as u64 + 1;
        block.clear();
        match self {
            Codec::Null => block.extend_from_slice(stored),
            Codec::Deflate => drop(flate2::bufread::DeflateDecoder::new(stored).take(LIMIT).read_to_end(block)?),
            Codec::Stream(format) => drop(format.decoder(stored)?.take(LIMIT).read_to_end(block)?),
            Codec::Snappy => {
                let (body, crc) = stored.split_last_chunk().ok_or_else(|| Error::data("a block has no checksum"))?;
                block.resize(check_size(snap::raw::decompress_len(body)?)?, 0);
                snap::raw::Decoder::new().decompress(body, block)?;
                if crc32fast::hash(block) != u32::from_be_bytes(*crc) {
                    return Err(Error::data("the Avro is damaged: a block does not match its checksum"));
                }
            }
        }
        check_size(block.len()).map(drop)
    }
}

pub fn check_size(bytes: usize) -> Result<usize> {
    if bytes > MAX_RECORD_BYTES {
        return Err(Error::data(format_args!(
            "a block or a record of Avro is larger than {} MB",
            MAX_RECORD_BYTES >> 20
        )));
    }
    Ok(bytes)
}
