use crate::cells;
use crate::database::{BATCH_BYTES, Batch, Database, weight};
use crate::translate::{Query, translate};
use penstock_api::{
    Attribute, Component, Context, Error, Event, Expr, Fault, FlowFile, Processor, Relationship, Result, Rules, Service,
};
use penstock_record::{Output, Record, RecordReader, RecordWriter, Tally, Written};
use rusqlite::types::Value as Cell;

/// Runs SQL queries over a FlowFile's records, and makes a FlowFile of each result.
///
/// The table is `FLOWFILE`, and the SQL is SQLite's with much of Calcite's: see `docs/records.md`. Limits: 2,000
/// fields; 10 minutes for a query. Records beyond 2 MB go to a temporary file in `TMPDIR`.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.QueryRecord", check = QueryRecord::check)]
#[tuning("Cache Schema", was = "cache-schema", unless = ["true", "false"])]
#[unsupported(
    "Default Decimal Precision",
    was = "dbf-default-precision",
    unless = "10",
    because = "no decimal is computed"
)]
#[unsupported(
    "Default Decimal Scale",
    was = "dbf-default-scale",
    unless = "0",
    because = "a computed decimal is a double"
)]
pub struct QueryRecord {
    /// What reads the records.
    #[property("Record Reader", was = "record-reader")]
    reader: Service<dyn RecordReader>,
    /// What writes the results.
    #[property("Record Writer", was = "record-writer")]
    writer: Service<dyn RecordWriter>,
    /// Whether a result with no rows goes on.
    #[property("Include Zero Record FlowFiles", was = "include-zero-record-flowfiles", default = "true")]
    keeps_empty: bool,
    /// A relationship's name, and the `SELECT` whose result goes there. What an expression gives becomes SQL as it is.
    #[dynamic]
    queries: Rules<Expr>,
    /// The FlowFile that was queried.
    original: Relationship,
    /// FlowFiles that cannot be read, or for which a query fails. None of their results go on.
    #[relationship(failure)]
    _failure: Relationship,
    /// The name of the relationship.
    #[writes("QueryRecord.Route")]
    route: Attribute,
    /// How many rows a result has.
    #[writes("record.count")]
    count: Attribute,
    /// The writer's media type.
    #[writes("mime.type")]
    mime_type: Attribute,
    #[state]
    read: Tally,
    #[state]
    written: Tally,
}

impl Processor for QueryRecord {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let outcome = cx.unless_stopped(self.query_all(file, cx)).await;
        outcome
            .ok_or_else(|| Error::retry("it was stopped"))?
            .map_err(|error| error.with_attribute(self.route, "failure"))?;
        file.set(self.route, "original");
        Ok(self.original)
    }
}

impl QueryRecord {
    fn check(&mut self) -> Result<(), Fault> {
        for (name, text) in self.queries.iter().filter_map(|rule| Some((&rule.name, rule.value.constant()?))) {
            let checked = translate(text).and_then(|query| Database::check(&query));
            checked.map_err(|error| Fault::invalid(error).context(format_args!("`{name}`")))?;
        }
        Ok(())
    }

    async fn query_all(&self, file: &mut FlowFile, cx: &Context) -> Result<()> {
        let mut database = self.load(file, cx).await?;
        for rule in &self.queries {
            let run = async { self.query(database, translate(&rule.value.text(file)?)?, file, cx).await };
            let written;
            (database, written) = run.await.map_err(|error| error.context(format_args!("`{}`", rule.name)))?;
            if written.count > 0 || self.keeps_empty {
                self.written.add(cx, "Records Written", written.count);
                let result = written.send(file, rule.relationship, [self.count, self.mime_type]).await?;
                result.set(self.route, &rule.name).report(Event::Route, &rule.name);
            }
        }
        Ok(())
    }

    async fn load(&self, file: &FlowFile, cx: &Context) -> Result<Database> {
        let (mut records, mut record) = (self.reader.read(file, cx).await?, Record::default());
        let (schema, mut database, mut has_more) = (records.schema().clone(), None, true);
        while has_more {
            let (mut rows, mut bytes, mut count) = (vec![], 0, 0);
            while bytes < BATCH_BYTES && has_more {
                has_more = records.next(&mut record).await?;
                count += u64::from(has_more);
                for (place, field) in schema.fields().iter().enumerate().filter(|_| has_more) {
                    bytes += weight((&*rows.push_mut(cells::store(record.at(place), &field.kind)?)).into());
                }
                rows.extend((has_more && schema.fields().is_empty()).then_some(Cell::Null));
            }
            self.read.add(cx, "Records Read", count);
            let (schema, begun) = (schema.clone(), database.take());
            let insert =
                move || begun.map_or_else(|| Database::new(schema), Ok).and_then(|it| it.insert(&rows).map(|()| it));
            database = Some(cx.blocking(insert).await?);
        }
        Ok(database.expect("there was a batch"))
    }

    async fn query(
        &self,
        mut database: Database,
        query: Query,
        file: &FlowFile,
        cx: &Context,
    ) -> Result<(Database, Written)> {
        let (sender, batches) = async_channel::bounded::<Batch>(1);
        let write = async move {
            let mut output: Option<Output> = None;
            while let Ok(batch) = batches.recv().await {
                let output = match &mut output {
                    Some(output) => output,
                    none => none.insert(self.writer.write(&batch.schema, file, cx)?),
                };
                for record in &batch.records {
                    output.push(record).await?;
                    cx.breathe().await;
                }
            }
            Ok::<_, Error>(output)
        };
        let run = cx.blocking(move || database.query(&query, sender).map(|()| database));
        let (output, database) = futures_lite::future::zip(write, run).await;
        let (output, database) = (output?, database?);
        Ok((database, output.expect("a result has a batch").finish().await?))
    }
}
