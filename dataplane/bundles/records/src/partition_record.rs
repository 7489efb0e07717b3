use indexmap::IndexMap;
use penstock_api::{
    Attribute, Component, Content, Context, Dynamic, Error, Expr, Fault, FlowFile, Processor, Relationship, Result,
    Service, fragments,
};
use penstock_record::{Output, Record, RecordPath, RecordReader, RecordWriter, Tally, TimeFormats};

/// Makes a FlowFile of each group of records that agree on some values.
///
/// Limits: 100,000 groups in a FlowFile.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.PartitionRecord", check = PartitionRecord::check)]
pub struct PartitionRecord {
    /// What reads the records.
    #[property("Record Reader", was = "record-reader")]
    reader: Service<dyn RecordReader>,
    /// What writes the groups.
    #[property("Record Writer", was = "record-writer")]
    writer: Service<dyn RecordWriter>,
    /// An attribute's name, and a RecordPath on which a group agrees. The attribute is set if that is one plain value.
    #[dynamic]
    paths: Dynamic<Expr<RecordPath>>,
    /// One FlowFile for each group.
    success: Relationship,
    /// The FlowFile that had them all.
    original: Relationship,
    /// FlowFiles with a record that cannot be read or written. None of their groups go on.
    #[relationship(failure)]
    _failure: Relationship,
    /// How many records a group has.
    #[writes("record.count")]
    count: Attribute,
    /// The writer's media type.
    #[writes("mime.type")]
    mime_type: Attribute,
    /// The same random text on all groups of a FlowFile.
    #[writes("fragment.identifier")]
    identifier: Attribute,
    /// How many groups there are.
    #[writes("fragment.count")]
    total: Attribute,
    /// The place of a group, from 0, in the order of their first records.
    #[writes("fragment.index")]
    index: Attribute,
    /// The filename of the FlowFile that had them all.
    #[writes("segment.original.filename")]
    source: Attribute,
    #[state]
    processed: Tally,
}

/// By their keys: each one's attribute values, and its records.
type Groups = IndexMap<String, (Vec<Option<String>>, Output)>;

impl Processor for PartitionRecord {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let (groups, shelf) = self.sort(file, cx).await?;
        let (total, name) = (groups.len() as u64, fragments::filename(file).to_owned());
        for (index, (values, output)) in groups.into_values().enumerate() {
            self.processed.add(cx, "Record Processed", output.count());
            let group =
                output.finish_from(&shelf).await?.send(file, self.success, [self.count, self.mime_type]).await?;
            for (name, value) in self.paths.iter().zip(values).filter_map(|(path, value)| Some((&path.0, value?))) {
                group.set(name, value);
            }
            group.set_number(self.index, index);
        }
        file.set_on_children(self.identifier, fragments::identifier(cx)).set_on_children(self.source, name);
        file.set_on_children(self.total, total.to_string());
        Ok(self.original)
    }
}

impl PartitionRecord {
    fn check(&mut self) -> Result<(), Fault> {
        if self.paths.is_empty() {
            Err(Fault::invalid("it needs at least one property with a RecordPath"))
        } else {
            Ok(())
        }
    }

    /// What does not fit in memory goes on a shelf, which is given too.
    async fn sort(&self, file: &FlowFile, cx: &Context) -> Result<(Groups, Content)> {
        const MAX_GROUPS: usize = 100_000;
        const HELD_BYTES: usize = 8 << 20;
        let paths = self.paths.iter().map(|path| path.1.eval(file)).collect::<Result<Vec<_>>>()?;
        let (mut records, mut record) = (self.reader.read(file, cx).await?, Record::default());
        let (mut groups, mut key, mut shelf, mut held) = (Groups::new(), String::new(), cx.writer(), 0);
        while records.next(&mut record).await? {
            write_key(&paths, &record, &mut key)?;
            let place = match groups.get_index_of(&key) {
                Some(place) => place,
                None if groups.len() == MAX_GROUPS => {
                    return Err(Error::data(format_args!("there are more than {MAX_GROUPS} groups")));
                }
                None => {
                    let values = paths.iter().map(|path| attribute(path, &record)).collect::<Result<_>>()?;
                    groups.insert_full(key.clone(), (values, self.writer.write(records.schema(), file, cx)?)).0
                }
            };
            held += groups[place].1.hold(&record)?;
            if held > HELD_BYTES {
                for (_, output) in groups.values_mut() {
                    output.shelve(&mut shelf).await?;
                }
                held = 0;
            }
        }
        Ok((groups, shelf.finish().await?))
    }
}

/// Each value is followed by its length, so different values never make the same key.
fn write_key(paths: &[RecordPath], record: &Record, key: &mut String) -> Result<()> {
    use std::fmt::Write;
    key.clear();
    for path in paths {
        for hit in path.select(record)? {
            let start = key.len();
            hit.value().write_text(&TimeFormats::NONE, key)?;
            write!(key, ":{}{}", key.len() - start, if hit.is_null() { '-' } else { '+' })?;
        }
        key.push(';');
    }
    Ok(())
}

fn attribute(path: &RecordPath, record: &Record) -> Result<Option<String>> {
    Ok(match &path.select(record)?[..] {
        [only] if !only.is_null() && !only.value().is_nested() => Some(only.value().text().into_owned()),
        _ => None,
    })
}
