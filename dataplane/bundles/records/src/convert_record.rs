use penstock_api::{Attribute, Component, Context, FlowFile, Processor, Relationship, Result, Service};
use penstock_record::{Record, RecordReader, RecordWriter, Tally, Written};

/// Reads records in one format, and writes them in another.
///
/// Fields go by name. One that the writer's schema lacks is left out, and one that it adds gets its default or null.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.ConvertRecord")]
pub struct ConvertRecord {
    /// What reads the records.
    #[property("Record Reader", was = ["Record Reader", "record-reader"])]
    reader: Service<dyn RecordReader>,
    /// What writes them.
    #[property("Record Writer", was = ["Record Writer", "record-writer"])]
    writer: Service<dyn RecordWriter>,
    /// Whether a FlowFile with no records goes on. Otherwise it is dropped.
    #[property("Include Zero Record FlowFiles", was = ["Include Zero Record FlowFiles", "include-zero-record-flowfiles"], default = "true")]
    keeps_empty: bool,
    /// FlowFiles that were converted.
    success: Relationship,
    /// FlowFiles with a record that cannot be read or written, unchanged.
    #[relationship(failure)]
    _failure: Relationship,
    /// How many records there are.
    #[writes("record.count")]
    count: Attribute,
    /// The writer's media type.
    #[writes("mime.type")]
    mime_type: Attribute,
    /// On a failure: the place and the cause.
    #[writes("record.error.message")]
    message: Attribute,
    #[state]
    processed: Tally,
}

impl Processor for ConvertRecord {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let written = self.convert(file, cx).await.map_err(|error| error.told_in(self.message))?;
        self.processed.add(cx, "Records Processed", written.count);
        let to = if written.count > 0 || self.keeps_empty { self.success } else { Relationship::REMOVE };
        written.replace(file, [self.count, self.mime_type]);
        Ok(to)
    }
}

impl ConvertRecord {
    async fn convert(&self, file: &FlowFile, cx: &Context) -> Result<Written> {
        let (mut records, mut record) = (self.reader.read(file, cx).await?, Record::default());
        let mut output = self.writer.write(records.schema(), file, cx)?;
        while records.next(&mut record).await? {
            output.push(&record).await?;
        }
        output.finish().await
    }
}
