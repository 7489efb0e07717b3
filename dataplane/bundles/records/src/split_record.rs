use penstock_api::{
    Attribute, Component, Context, Expr, FlowFile, Processor, Relationship, Result, Service, fragments,
};
use penstock_record::{Output, Record, RecordReader, RecordWriter, Tally};
use std::num::NonZero;

/// Splits a FlowFile into FlowFiles with fewer records.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.SplitRecord")]
pub struct SplitRecord {
    /// What reads the records.
    #[property("Record Reader")]
    reader: Service<dyn RecordReader>,
    /// What writes the splits.
    #[property("Record Writer")]
    writer: Service<dyn RecordWriter>,
    /// The most records in a split. With 1, JSON is not put in an array.
    #[property("Records Per Split")]
    size: Expr<NonZero<u64>>,
    /// The splits.
    splits: Relationship,
    /// The FlowFile that was split.
    original: Relationship,
    /// FlowFiles with a record that cannot be read or written. None of their splits go on.
    #[relationship(failure)]
    _failure: Relationship,
    /// How many records a split has.
    #[writes("record.count")]
    count: Attribute,
    /// The writer's media type.
    #[writes("mime.type")]
    mime_type: Attribute,
    /// The place of a split, from 0.
    #[writes("fragment.index")]
    index: Attribute,
    /// How many splits there are.
    #[writes("fragment.count")]
    total: Attribute,
    /// The same random text on a FlowFile and its splits.
    #[writes("fragment.identifier")]
    identifier: Attribute,
    /// The filename of the FlowFile that was split.
    #[writes("segment.original.filename")]
    source: Attribute,
    #[state]
    split: Tally,
}

impl Processor for SplitRecord {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let (size, mut records) = (self.size.eval(file)?.get(), self.reader.read(file, cx).await?);
        let schema = self.writer.schema(records.schema(), file)?;
        let (mut record, mut splits, mut total) = (Record::default(), 0, 0);
        while records.next(&mut record).await? {
            let encoder = self.writer.encoder(&schema, file)?;
            let mut output = if size == 1 { Output::lone(encoder, cx) } else { Output::set(encoder, cx)? };
            output.push(&record).await?;
            while output.count() < size && records.next(&mut record).await? {
                output.push(&record).await?;
            }
            total += output.count();
            let split = output.finish().await?.send(file, self.splits, [self.count, self.mime_type]).await?;
            split.set_number(self.index, splits);
            splits += 1;
        }
        self.split.add(cx, "Records Split", total);
        let name = fragments::filename(file).to_owned();
        fragments::label(file.set_on_children(self.source, name), cx, [self.identifier, self.total], splits);
        Ok(self.original)
    }
}
