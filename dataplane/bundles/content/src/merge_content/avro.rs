//! Joins Avro containers block by block, without decoding a record.

use penstock_api::{Choice, Content, Context, Error, FlowFile, Result, Writer};
use std::collections::BTreeMap;

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Metadata {
    /// Keeps the first file's, and merges the others whatever theirs is.
    #[choice("Use First Metadata")]
    First,
    /// Keeps the first file's, and leaves out a file that has another value for one of its keys.
    #[choice("Keep Only Common Metadata")]
    Common,
    /// Keeps none.
    #[choice("Ignore Metadata")]
    Ignore,
    /// Keeps the first file's, and leaves out a file that has any other key or value.
    #[choice("Do Not Merge Uncommon Metadata")]
    Same,
}

/// Gives the places of the FlowFiles that it left out, and why.
pub async fn write(
    files: &[FlowFile],
    strategy: Metadata,
    writer: &mut Writer,
    cx: &Context,
) -> Result<Vec<(usize, &'static str)>> {
    let first = Container::open(files[0].content()).await?;
    writer.write(&first.header(strategy)).await?;
    let mut left_out = vec![];
    for (place, file) in files.iter().enumerate() {
        let mut container = Container::open(file.content()).await?;
        if let Some(why) = container.difference(&first, strategy) {
            left_out.push((place, why));
            continue;
        }
        while container.at < container.content.size() {
            let start = container.at;
            container.long().await?;
            let length = container.long().await?;
            container.skip(length)?;
            writer.copy(&container.content.slice(start..container.at)).await?;
            if container.bytes(SYNC_BYTES).await? != container.sync {
                return Err(malformed());
            }
            writer.write(&first.sync).await?;
            cx.breathe().await;
        }
    }
    Ok(left_out)
}

const MAGIC: &[u8] = b"Obj\x01";
const SYNC_BYTES: i64 = 16;
const MAX_HEADER_BYTES: u64 = 16 << 20;
const MAX_KEYS: usize = 10_000;
const SCHEMA: &[u8] = b"avro.schema";
const CODEC: &[u8] = b"avro.codec";
const NO_CODEC: &[u8] = b"null";

struct Container {
    content: Content,
    at: u64,
    metadata: BTreeMap<Vec<u8>, Vec<u8>>,
    sync: Vec<u8>,
}

impl Container {
    async fn open(content: &Content) -> Result<Container> {
        let start = content.slice(0..MAX_HEADER_BYTES);
        let mut header = Container { content: start, at: 0, metadata: BTreeMap::new(), sync: vec![] };
        if header.bytes(MAGIC.len() as i64).await? != MAGIC {
            return Err(malformed());
        }
        let mut keys_left = MAX_KEYS;
        while let count @ (..=-1 | 1..) = header.long().await? {
            if count < 0 {
                header.long().await?;
            }
            keys_left = keys_left.checked_sub(count.unsigned_abs() as usize).ok_or_else(malformed)?;
            for _ in 0..count.unsigned_abs() {
                let (key, value) = (header.field().await?, header.field().await?);
                header.metadata.insert(key, value);
            }
        }
        header.sync = header.bytes(SYNC_BYTES).await?;
        header
            .metadata
            .contains_key(SCHEMA)
            .then(|| Container { content: content.clone(), ..header })
            .ok_or_else(malformed)
    }

    fn header(&self, strategy: Metadata) -> Vec<u8> {
        let is_kept = |key: &[u8]| strategy != Metadata::Ignore || key.starts_with(b"avro.");
        let mut kept: BTreeMap<&[u8], &[u8]> =
            self.metadata.iter().filter(|(key, _)| is_kept(key)).map(|(key, value)| (&key[..], &value[..])).collect();
        kept.entry(CODEC).or_insert(NO_CODEC);
        let mut header = MAGIC.to_vec();
        push_length(&mut header, kept.len());
        for field in kept.into_iter().flat_map(|(key, value)| [key, value]) {
            push_length(&mut header, field.len());
            header.extend_from_slice(field);
        }
        push_length(&mut header, 0);
        [header, self.sync.clone()].concat()
    }

    fn difference(&self, first: &Container, strategy: Metadata) -> Option<&'static str> {
        let schema = |of: &Container| serde_json::from_slice::<serde_json::Value>(&of.metadata[SCHEMA]).ok();
        let codec = |of: &Container| of.metadata.get(CODEC).map_or(NO_CODEC.to_vec(), Vec::clone);
        let differs = |(key, value): (&Vec<u8>, &Vec<u8>)| match first.metadata.get(key) {
            _ if key.starts_with(b"avro.") => false,
            Some(other) => other != value && matches!(strategy, Metadata::Same | Metadata::Common),
            None => strategy == Metadata::Same,
        };
        if self.metadata[SCHEMA] != first.metadata[SCHEMA] && (schema(self).is_none() || schema(self) != schema(first))
        {
            Some("its schema is not the first one's")
        } else if codec(self) != codec(first) {
            Some("its codec is not the first one's")
        } else {
            self.metadata.iter().any(differs).then_some("its metadata is not the first one's")
        }
    }

    async fn long(&mut self) -> Result<i64> {
        let bytes = self.content.slice(self.at..self.at + 10).bytes().await?;
        let last = bytes.iter().position(|byte| *byte < 0x80).ok_or_else(malformed)?;
        self.at += last as u64 + 1;
        let zigzag = bytes[..=last].iter().rev().fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f));
        Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    async fn field(&mut self) -> Result<Vec<u8>> {
        let length = self.long().await?;
        self.bytes(length).await
    }

    async fn bytes(&mut self, length: i64) -> Result<Vec<u8>> {
        let start = self.at;
        self.skip(length)?;
        Ok(self.content.slice(start..self.at).bytes().await?.to_vec())
    }

    fn skip(&mut self, length: i64) -> Result<()> {
        let length = u64::try_from(length).ok().filter(|length| *length <= self.content.size() - self.at);
        self.at += length.ok_or_else(malformed)?;
        Ok(())
    }
}

fn push_length(out: &mut Vec<u8>, length: usize) {
    let mut zigzag = length << 1;
    while zigzag >= 0x80 {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}

fn malformed() -> Error {
    Error::data("one of them is not a whole Avro container")
}
