//! Streams the values of Avro content, which may be in a container or bare.

use super::codec::check_size;
use super::container::{Header, MAGIC};
use penstock_api::{Content, Context, Error, Reader, Result};
use penstock_record::Pull;
use penstock_record::avro::{AvroSchema, Input, Strictness};
use penstock_text::recent::Recent;
use std::sync::Arc;

pub struct Data {
    /// `None` if the values are bare.
    pub header: Option<Header>,
    reader: Reader,
    bytes_left: u64,
    stored: Vec<u8>,
    at: usize,
    block: Vec<u8>,
    block_at: usize,
    left_in_block: u64,
    count: u64,
}

impl Data {
    /// Gives the schema that the values were written with: the container's, or else the one for bare values.
    pub async fn open(content: &Content, bare: Option<&Arc<AvroSchema>>) -> Result<(Data, Arc<AvroSchema>)> {
        thread_local!(static PARSED: Recent<Arc<AvroSchema>> = Recent::default());
        let (reader, bytes_left) = (content.reader(), content.size());
        let mut data = Data {
            header: None,
            reader,
            bytes_left,
            stored: vec![],
            at: 0,
            block: vec![],
            block_at: 0,
            left_in_block: 0,
            count: 0,
        };
        if *content.slice(0..MAGIC.len() as u64).bytes().await? != *MAGIC {
            let schema =
                bare.ok_or_else(|| Error::data("the content is no Avro container; bare records need a schema"))?;
            return Ok((data, schema.clone()));
        }
        let header = loop {
            let mut input = Input::new(&data.stored);
            match Header::read(&mut input) {
                Err(_) if input.is_short && data.bytes_left > 0 => data.refill().await?,
                header => {
                    data.at = data.stored.len() - input.rest.len();
                    break header?;
                }
            }
        };
        let text = header.schema()?;
        let schema = PARSED.with(|parsed| match parsed.get(text) {
            Some(known) => Ok(known),
            None => AvroSchema::parse(text, Strictness::Lax).map(|schema| parsed.keep(text, schema.into())),
        })?;
        Ok((Data { header: Some(header), ..data }, schema))
    }

    /// Gives the next value to `read`, which may be called again for it after a refill.
    #[inline]
    pub fn pull(&mut self, read: impl FnOnce(&mut Input) -> Result<()>) -> Result<Pull> {
        let pulled = if self.header.is_some() { self.pull_from_block(read) } else { self.pull_bare(read) };
        self.count += u64::from(matches!(pulled, Ok(Pull::Record)));
        pulled.map_err(|error| error.context(format_args!("record {}", self.count + 1)))
    }

    /// As [`Data::pull`], with the refills. Says whether there was a value.
    pub async fn next(&mut self, cx: &Context, mut read: impl FnMut(&mut Input) -> Result<()>) -> Result<bool> {
        loop {
            cx.breathe().await;
            match self.pull(&mut read)? {
                Pull::NeedsInput => self.refill().await?,
                pull => return Ok(pull == Pull::Record),
            }
        }
    }

    /// It at least doubles what is waiting, so that trying a long value again and again takes linear time.
    pub async fn refill(&mut self) -> Result<()> {
        self.stored.drain(..std::mem::take(&mut self.at));
        let wanted = 2 * check_size(self.stored.len())?;
        while self.stored.len() <= wanted
            && let Some(bytes) = self.reader.next().await?
        {
            self.stored.extend_from_slice(&bytes);
            self.bytes_left -= bytes.len() as u64;
        }
        Ok(())
    }

    fn pull_bare(&mut self, read: impl FnOnce(&mut Input) -> Result<()>) -> Result<Pull> {
        let start = self.at;
        match self.take(read)? {
            Pull::Record if self.at == start => {
                Err(Error::data("the schema's records are empty, and the content is not"))
            }
            pull => Ok(pull),
        }
    }

    fn pull_from_block(&mut self, read: impl FnOnce(&mut Input) -> Result<()>) -> Result<Pull> {
        /// Records of no size would otherwise let a few bytes stand for any number.
        const MAX_EMPTY_RECORDS: u64 = 1 << 16;
        let damaged = |how| Err(Error::data(format_args!("the Avro is damaged: {how}")));
        while self.left_in_block == 0 {
            if self.block_at < self.block.len() {
                return damaged("a block is longer than its records");
            }
            let Header { codec, marker, .. } = *self.header.as_ref().expect("it is a container");
            let (mut block, mut count) = (std::mem::take(&mut self.block), 0);
            block.clear();
            let pull = self.take(|input| {
                let (claimed, stored) = (input.long()? as u64, input.bytes()?);
                if input.take(marker.len())? != marker {
                    return damaged("a block does not end with the header's marker").map(drop);
                }
                count = claimed;
                codec.expand(stored, &mut block)
            })?;
            (self.block, self.block_at, self.left_in_block) = (block, 0, count);
            if pull != Pull::Record {
                return Ok(pull);
            }
            if count > self.block.len() as u64 + MAX_EMPTY_RECORDS {
                return damaged("a block claims more records than it can hold");
            }
        }
        let mut input = Input::new(&self.block[self.block_at..]);
        read(&mut input)?;
        (self.block_at, self.left_in_block) = (self.block.len() - input.rest.len(), self.left_in_block - 1);
        Ok(Pull::Record)
    }

    /// Reads from the stored bytes, and passes them only if that succeeds.
    fn take(&mut self, read: impl FnOnce(&mut Input) -> Result<()>) -> Result<Pull> {
        let mut input = Input::new(&self.stored[self.at..]);
        if input.rest.is_empty() {
            return Ok(if self.bytes_left > 0 { Pull::NeedsInput } else { Pull::End });
        }
        match read(&mut input) {
            Err(_) if input.is_short && self.bytes_left > 0 => return Ok(Pull::NeedsInput),
            outcome => outcome?,
        }
        self.at = self.stored.len() - input.rest.len();
        Ok(Pull::Record)
    }
}
