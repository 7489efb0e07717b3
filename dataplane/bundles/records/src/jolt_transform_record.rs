use penstock_api::{
    Attribute, Component, Context, Error, Expr, Fault, FlowFile, Processor, Relationship, Result, Service,
};
use penstock_documents::jolt::{Kind, Transforms};
use penstock_record::{Record, RecordReader, RecordWriter, Value, Widening, Written, json};
use std::num::NonZero;

/// Reshapes each record with a Jolt specification, as JoltTransformJSON does a document.
///
/// An array that results gives a record for each item, and a null gives none. Jolt sees dates and times as
/// milliseconds since 1970.
#[derive(Component)]
#[component(
    nifi = "org.apache.nifi.processors.jolt.JoltTransformRecord",
    was = ["org.apache.nifi.processors.jolt.record.JoltTransformRecord"],
    check = JoltTransformRecord::prepare
)]
pub struct JoltTransformRecord {
    /// What reads the records.
    #[property("Record Reader", was = "jolt-record-record-reader")]
    reader: Service<dyn RecordReader>,
    /// What writes the results.
    #[property("Record Writer", was = "jolt-record-record-writer")]
    writer: Service<dyn RecordWriter>,
    /// The operation that the specification is for.
    #[property("Jolt Transform", was = ["Jolt Transform", "jolt-record-transform"], default = "jolt-transform-chain")]
    kind: Kind,
    /// The specification, or the path of a file that holds it.
    #[property("Jolt Specification", was = ["Jolt Specification", "jolt-record-spec"], when = kind != Kind::Sort, required)]
    spec: Option<Expr>,
    /// The class of a custom transform, which must be one of Jolt's own.
    #[property("Custom Transformation Class Name", was = ["Custom Transformation Class Name", "jolt-record-custom-class"], when = kind == Kind::Custom, required)]
    class: Option<String>,
    /// It is refused, since Java cannot be loaded.
    #[property("Custom Module Directory", was = ["Custom Module Directory", "jolt-record-custom-modules"], when = kind == Kind::Custom)]
    modules: Option<String>,
    /// How many specifications each shard keeps compiled, if they depend on the FlowFile.
    #[property("Transform Cache Size", was = ["Transform Cache Size", "jolt-record-transform-cache-size"], default = "1")]
    cache_size: NonZero<usize>,
    /// A FlowFile with the results.
    success: Relationship,
    /// The FlowFile that they were made from.
    original: Relationship,
    /// FlowFiles with a record that cannot be read, transformed or written.
    #[relationship(failure)]
    _failure: Relationship,
    /// How many results there are.
    #[writes("record.count")]
    count: Attribute,
    /// The writer's media type.
    #[writes("mime.type")]
    mime_type: Attribute,
    #[state]
    transforms: Option<Transforms>,
}

impl Processor for JoltTransformRecord {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        self.transform(file, cx).await?.send(file, self.success, [self.count, self.mime_type]).await?;
        Ok(self.original)
    }
}

impl JoltTransformRecord {
    fn prepare(&mut self) -> Result<(), Fault> {
        self.transforms = Some(Transforms::new(self.kind, &self.spec, &self.class, &self.modules, self.cache_size)?);
        Ok(())
    }

    async fn transform(&self, file: &FlowFile, cx: &Context) -> Result<Written> {
        let transform = self.transforms.as_ref().expect("prepared").get(file, cx).await?;
        let (mut outputs, bytes) = (Widening::<1>::new(&*self.writer, file, cx), file.size().min(1 << 20) as usize);
        loop {
            let (mut records, mut record, mut index) = (self.reader.read(file, cx).await?, Record::default(), 0);
            while records.next(&mut record).await? {
                index += 1;
                let result = transform.apply(json::to_tree(&std::mem::take(&mut record).into()), bytes);
                let result = result.map_err(|error| error.context(format_args!("record {index}")))?;
                for tree in result.as_array().map_or(std::slice::from_ref(&result), Vec::as_slice) {
                    match json::from_tree(tree) {
                        Value::Record(made) => outputs.push(0, &made).await?,
                        Value::Null => {}
                        _ => return Err(Error::data(format_args!("record {index}: the result is not an object"))),
                    }
                }
            }
            if !outputs.starts_over() {
                return outputs.finish_one(records.schema()).await;
            }
        }
    }
}
