//! The interface of a record reader.

use crate::{Record, Schema};
use penstock_api::expression::Scope;
use penstock_api::{Content, Context, FlowFile, Result};
use std::pin::Pin;
use std::sync::Arc;

/// What the asynchronous methods of a service give. It stays on its shard.
pub type Pending<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + 'a>>;

/// A controller service that makes records of content.
pub trait RecordReader: Send + Sync {
    /// It may go through all of the content to infer a schema.
    fn open<'a>(
        &'a self,
        content: &'a Content,
        attributes: &'a dyn Scope,
        typing: Typing,
        cx: &'a Context,
    ) -> Pending<'a, Records>;
}

/// What becomes of a value that is not of its field's type.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Typing {
    /// It is converted, or else it is an error.
    Coerced,
    /// The same, but what the schema lacks is kept, and what it requires may be missing, for a validator to find.
    Converted,
    /// It stays as it is, for a validator to find.
    AsFound,
}

/// A format's decoder. Only its input is asynchronous, so a record costs one call and no future.
pub trait RecordSource {
    /// Sets every value of the record. An error names the place in the input.
    fn pull(&mut self, record: &mut Record) -> Result<Pull>;

    /// Reads on, after [`Pull::NeedsInput`].
    fn refill(&mut self) -> Pending<'_, ()>;
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Pull {
    Record,
    NeedsInput,
    End,
}

/// The records of one content.
pub struct Records {
    schema: Arc<Schema>,
    source: Box<dyn RecordSource>,
    cx: Context,
}

impl dyn RecordReader {
    pub async fn read(&self, file: &FlowFile, cx: &Context) -> Result<Records> {
        self.open(file.content(), file, Typing::Coerced, cx).await
    }
}

impl Records {
    pub fn new(schema: Arc<Schema>, source: impl RecordSource + 'static, cx: &Context) -> Records {
        Records { schema, source: Box::new(source), cx: cx.clone() }
    }

    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// Overwrites the record with the next one, if there is one. It lets the shard's other tasks run.
    #[inline]
    pub async fn next(&mut self, record: &mut Record) -> Result<bool> {
        loop {
            self.cx.breathe().await;
            match self.source.pull(record)? {
                Pull::Record => return Ok(true),
                Pull::End => return Ok(false),
                Pull::NeedsInput => self.source.refill().await?,
            }
        }
    }
}
