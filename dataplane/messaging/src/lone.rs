//! Writing each record as a message that stands alone.

use penstock_api::{Content, Context, FlowFile, Result};
use penstock_record::{Record, RecordWriter, Schema};
use std::sync::Arc;

/// Every message has the format's header, if it has one, and JSON is not put in an array.
pub struct LoneWriter<'a> {
    writer: &'a dyn RecordWriter,
    file: &'a FlowFile,
    cx: &'a Context,
    /// The last record's schema, and the one that it was written with.
    schemas: Option<(Arc<Schema>, Arc<Schema>)>,
}

impl<'a> LoneWriter<'a> {
    pub fn new(writer: &'a dyn RecordWriter, file: &'a FlowFile, cx: &'a Context) -> Self {
        LoneWriter { writer, file, cx, schemas: None }
    }

    pub async fn write(&mut self, record: &Record) -> Result<Vec<u8>> {
        let schemas = match self.schemas.take().filter(|known| Arc::ptr_eq(&known.0, record.schema())) {
            Some(known) => known,
            None => (record.schema().clone(), self.writer.schema(record.schema(), self.file)?),
        };
        let (mut encoder, mut bytes) = (self.writer.encoder(&self.schemas.insert(schemas).1, self.file)?, vec![]);
        encoder.record(record, &mut bytes)?;
        encoder.end(&mut bytes)?;
        match encoder.seal(&Content::inline(&bytes), self.cx) {
            Some(sealing) => Ok(sealing.await?.bytes().await?.to_vec()),
            None => Ok(bytes),
        }
    }
}
