//! The interface of a record writer.

use crate::{Pending, Record, Schema};
use penstock_api::expression::Scope;
use penstock_api::{Attribute, Content, Context, FlowFile, Relationship, Result, Writer};
use std::ops::Range;
use std::sync::Arc;

/// A controller service that makes content of records.
pub trait RecordWriter: Send + Sync {
    /// The schema to write with, for records that were read with that one.
    fn schema(&self, read: &Arc<Schema>, attributes: &dyn Scope) -> Result<Arc<Schema>>;

    fn encoder(&self, schema: &Arc<Schema>, attributes: &dyn Scope) -> Result<Box<dyn Encoder>>;
}

/// Appends the bytes of one content. A connector that sends a message for each record uses it directly.
pub trait Encoder {
    fn mime_type(&self) -> &'static str;

    /// Starts a set of records. Without it, a lone record is written bare if the format can do that.
    fn begin(&mut self, _out: &mut Vec<u8>) -> Result<()> {
        Ok(())
    }

    fn record(&mut self, record: &Record, out: &mut Vec<u8>) -> Result<()>;

    /// Writes what the record has, whatever the schema says, if the format can do that.
    fn raw_record(&mut self, record: &Record, out: &mut Vec<u8>) -> Result<()> {
        self.record(record, out)
    }

    fn end(&mut self, _out: &mut Vec<u8>) -> Result<()> {
        Ok(())
    }

    /// What the content's FlowFile gets, such as `schema.name`.
    fn attributes(&self) -> &[(&'static str, String)] {
        &[]
    }

    /// A last step over the whole content, such as compression.
    fn seal<'a>(&'a self, _content: &'a Content, _cx: &'a Context) -> Option<Pending<'a, Content>> {
        None
    }
}

/// Records on their way into content.
pub struct Output {
    encoder: Box<dyn Encoder>,
    pending: Vec<u8>,
    writer: Option<Writer>,
    /// Where its earlier bytes are on a shelf.
    shelved: Vec<Range<u64>>,
    count: u64,
    cx: Context,
}

pub struct Written {
    pub content: Content,
    pub count: u64,
    mime_type: &'static str,
    attributes: Vec<(&'static str, String)>,
}

impl dyn RecordWriter + '_ {
    /// Starts a set of records that were read with that schema.
    pub fn write(&self, read: &Arc<Schema>, attributes: &dyn Scope, cx: &Context) -> Result<Output> {
        Output::set(self.encoder(&self.schema(read, attributes)?, attributes)?, cx)
    }
}

impl Output {
    pub fn set(encoder: Box<dyn Encoder>, cx: &Context) -> Result<Output> {
        let mut output = Output::lone(encoder, cx);
        output.encoder.begin(&mut output.pending).map(|()| output)
    }

    /// For one record, which JSON does not put in an array.
    pub fn lone(encoder: Box<dyn Encoder>, cx: &Context) -> Output {
        Output { encoder, pending: vec![], writer: None, shelved: vec![], count: 0, cx: cx.clone() }
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    #[inline]
    pub async fn push(&mut self, record: &Record) -> Result<()> {
        let outcome = self.encoder.record(record, &mut self.pending);
        if self.counted(outcome)? { Box::pin(self.store()).await } else { Ok(()) }
    }

    /// See [`Encoder::raw_record`].
    pub async fn push_raw(&mut self, record: &Record) -> Result<()> {
        let outcome = self.encoder.raw_record(record, &mut self.pending);
        if self.counted(outcome)? { Box::pin(self.store()).await } else { Ok(()) }
    }

    /// For many outputs at once: adds a record and stores nothing. It gives how many bytes that added to the memory.
    pub fn hold(&mut self, record: &Record) -> Result<usize> {
        let before = self.pending.len();
        let outcome = self.encoder.record(record, &mut self.pending);
        self.counted(outcome).map(|_| self.pending.len() - before)
    }

    /// Moves what it holds to a writer that many outputs share.
    pub async fn shelve(&mut self, shelf: &mut Writer) -> Result<()> {
        if !self.pending.is_empty() {
            self.shelved.push(shelf.size()..shelf.size() + self.pending.len() as u64);
            shelf.write(&std::mem::take(&mut self.pending)).await?;
        }
        Ok(())
    }

    /// Finishes one that may have been shelved.
    pub async fn finish_from(mut self, shelf: &Content) -> Result<Written> {
        for range in std::mem::take(&mut self.shelved) {
            self.writer.get_or_insert_with(|| self.cx.writer()).copy(&shelf.slice(range)).await?;
        }
        self.finish().await
    }

    pub async fn finish(mut self) -> Result<Written> {
        self.encoder.end(&mut self.pending)?;
        let mut content = match self.writer {
            None => self.cx.content(&self.pending).await?,
            Some(mut writer) => {
                writer.write(&self.pending).await?;
                writer.finish().await?
            }
        };
        if let Some(sealing) = self.encoder.seal(&content.clone(), &self.cx) {
            content = sealing.await?;
        }
        let (mime_type, attributes) = (self.encoder.mime_type(), self.encoder.attributes().to_vec());
        Ok(Written { content, count: self.count, mime_type, attributes })
    }

    /// Says whether enough is pending to store it.
    #[inline]
    fn counted(&mut self, outcome: Result<()>) -> Result<bool> {
        const PIECE_BYTES: usize = 64 << 10;
        self.count += 1;
        outcome.map_err(|error| error.context(format_args!("record {} cannot be written", self.count)))?;
        Ok(self.pending.len() >= PIECE_BYTES)
    }

    async fn store(&mut self) -> Result<()> {
        self.writer.get_or_insert_with(|| self.cx.writer()).write(&self.pending).await?;
        self.pending.clear();
        Ok(())
    }
}

impl Written {
    /// Becomes a FlowFile's content. `keys` are those of the count and the media type.
    pub fn replace(self, file: &mut FlowFile, keys: [Attribute; 2]) {
        self.label(file, keys).set_content(self.content);
    }

    /// Becomes a child of a FlowFile, and gives the child.
    pub async fn send(self, file: &mut FlowFile, to: Relationship, keys: [Attribute; 2]) -> Result<&mut FlowFile> {
        Ok(self.label(file.child(to, self.content.clone()).await?, keys))
    }

    /// Sets the count, the media type and the writer's own attributes.
    pub fn label<'f>(&self, file: &'f mut FlowFile, [count, mime_type]: [Attribute; 2]) -> &'f mut FlowFile {
        for (name, value) in &self.attributes {
            file.set(*name, value);
        }
        file.set_number(count, self.count).set(mime_type, self.mime_type)
    }
}
