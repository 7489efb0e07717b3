//! Avro's file format: a header, and blocks of records that each end with the header's marker.

use super::codec::Codec;
use penstock_api::{Error, Result};
use penstock_record::avro::{Input, write_bytes, write_long};

pub const MAGIC: &[u8] = b"Obj\x01";
const SCHEMA: &str = "avro.schema";
const CODEC: &str = "avro.codec";

pub struct Header {
    pub metadata: Vec<(String, Vec<u8>)>,
    pub codec: Codec,
    pub marker: [u8; 16],
}

/// Writes one container.
pub struct Packer {
    header: Header,
    has_begun: bool,
    /// The records that are in no block yet.
    pub block: Vec<u8>,
    count: i64,
}

impl Header {
    pub fn new(schema: &str, codec: Codec) -> Header {
        let metadata = vec![(SCHEMA.into(), schema.into()), (CODEC.into(), codec.name().into())];
        Header { metadata, codec, marker: fastrand::u128(..).to_le_bytes() }
    }

    pub fn read(input: &mut Input) -> Result<Header> {
        const MAX_KEYS: usize = 10_000;
        input.take(MAGIC.len())?;
        let mut header = Header { metadata: vec![], codec: Codec::Null, marker: [0; 16] };
        input.items(|input| {
            header.metadata.push((String::from_utf8_lossy(input.bytes()?).into(), input.bytes()?.into()));
            let too_many = || Error::data(format_args!("the Avro header has more than {MAX_KEYS} entries"));
            (header.metadata.len() <= MAX_KEYS).then_some(()).ok_or_else(too_many)
        })?;
        header.marker.copy_from_slice(input.take(16)?);
        header.codec = header.get(CODEC).map_or(Ok(Codec::Null), Codec::named)?;
        Ok(header)
    }

    pub fn schema(&self) -> Result<&str> {
        Ok(str::from_utf8(self.get(SCHEMA).ok_or_else(|| Error::data("the Avro header has no schema"))?)?)
    }

    /// The entries that are neither the schema nor the codec.
    pub fn others(&self) -> impl Iterator<Item = &(String, Vec<u8>)> {
        self.metadata.iter().filter(|entry| entry.0 != SCHEMA && entry.0 != CODEC)
    }

    fn get(&self, key: &str) -> Option<&[u8]> {
        self.metadata.iter().find(|entry| entry.0 == key).map(|entry| &entry.1[..])
    }
}

impl Packer {
    pub fn new(header: Header) -> Packer {
        Packer { header, has_begun: false, block: vec![], count: 0 }
    }

    /// Call it after appending a record to the block.
    #[inline]
    pub fn added(&mut self, out: &mut Vec<u8>) -> Result<()> {
        const BLOCK_BYTES: usize = 64_000;
        self.count += 1;
        if self.block.len().max(self.count as usize) >= BLOCK_BYTES { self.flush(out) } else { Ok(()) }
    }

    pub fn flush(&mut self, out: &mut Vec<u8>) -> Result<()> {
        let Header { metadata, codec, marker } = &self.header;
        if !std::mem::replace(&mut self.has_begun, true) {
            out.extend_from_slice(MAGIC);
            write_long(metadata.len() as i64, out);
            metadata.iter().flat_map(|(key, value)| [key.as_bytes(), value]).for_each(|part| write_bytes(part, out));
            out.push(0);
            out.extend_from_slice(marker);
        }
        if self.count > 0 {
            let mut stored = vec![];
            codec.compress(&self.block, &mut stored)?;
            write_long(std::mem::take(&mut self.count), out);
            write_bytes(&stored, out);
            out.extend_from_slice(marker);
            self.block.clear();
        }
        Ok(())
    }
}
