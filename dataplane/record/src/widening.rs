//! Output for records whose schema is known only once they have been changed.

use crate::{Output, Record, RecordWriter, Schema, Written};
use penstock_api::expression::Scope;
use penstock_api::{Context, Result};
use std::sync::Arc;

/// It writes with the first record's schema. If a later one needs more, it only learns from the rest, and then asks
/// for all of them again. So no field is lost, and records of one shape are read once.
pub struct Widening<'a, const N: usize> {
    writer: &'a dyn RecordWriter,
    attributes: &'a dyn Scope,
    cx: &'a Context,
    /// One that holds all records so far, and some that it is known to hold.
    schema: Option<Arc<Schema>>,
    covered: Vec<Arc<Schema>>,
    is_outgrown: bool,
    is_settled: bool,
    outputs: [Option<Output>; N],
}

impl<'a, const N: usize> Widening<'a, N> {
    pub fn new(writer: &'a dyn RecordWriter, attributes: &'a dyn Scope, cx: &'a Context) -> Self {
        let outputs = [const { None }; N];
        Widening {
            writer,
            attributes,
            cx,
            schema: None,
            covered: vec![],
            is_outgrown: false,
            is_settled: false,
            outputs,
        }
    }

    /// Adds a record to one of the outputs.
    #[inline]
    pub async fn push(&mut self, place: usize, record: &Record) -> Result<()> {
        if !self.is_settled && !self.covered.iter().any(|known| Arc::ptr_eq(known, record.schema())) {
            self.learn(record.schema())?;
        }
        if self.is_outgrown {
            return Ok(());
        }
        self.output(place, record.schema())?.push(record).await
    }

    /// Call it after the last record. It says whether all must be given again, which happens at most once.
    pub fn starts_over(&mut self) -> bool {
        self.is_settled = true;
        std::mem::take(&mut self.is_outgrown)
    }

    fn output(&mut self, place: usize, read: &Arc<Schema>) -> Result<&mut Output> {
        match &mut self.outputs[place] {
            Some(output) => Ok(output),
            empty => {
                Ok(empty.insert(self.writer.write(self.schema.as_ref().unwrap_or(read), self.attributes, self.cx)?))
            }
        }
    }

    /// Finishes the first output, though it may have no records. `read` is the reader's schema.
    pub async fn finish_one(mut self, read: &Arc<Schema>) -> Result<Written> {
        self.output(0, read)?;
        self.outputs[0].take().expect("just made").finish().await
    }

    pub async fn finish(self) -> Result<[Option<Written>; N]> {
        let mut written = [const { None }; N];
        for (slot, output) in written.iter_mut().zip(self.outputs) {
            if let Some(output) = output {
                *slot = Some(output.finish().await?);
            }
        }
        Ok(written)
    }

    fn learn(&mut self, schema: &Arc<Schema>) -> Result<()> {
        const MAX_COVERED: usize = 16;
        let merged = match &self.schema {
            Some(known) => known.merge(schema),
            None => {
                // A writer that has a schema of its own needs none.
                self.is_settled = !Arc::ptr_eq(&self.writer.schema(schema, self.attributes)?, schema);
                schema.clone()
            }
        };
        if merged.fields().len() > crate::MAX_FIELDS {
            return Err(penstock_api::Error::data(format_args!(
                "there are more than {} different fields",
                crate::MAX_FIELDS
            )));
        }
        if self.schema.replace(merged.clone()).is_some_and(|known| !Arc::ptr_eq(&known, &merged)) {
            (self.is_outgrown, self.outputs) = (true, [const { None }; N]);
        }
        self.covered.truncate(MAX_COVERED - 1);
        self.covered.insert(0, schema.clone());
        Ok(())
    }
}
