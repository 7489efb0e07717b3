use penstock_api::expression::{Found, Name, Scope};
use penstock_api::{
    Attribute, Choice, Component, Context, Dynamic, Expr, Fault, FlowFile, FromText, Processor, Relationship, Result,
    Service,
};
use penstock_record::path::{Editor, Hit, Hits, Trail};
use penstock_record::{Field, Record, RecordPath, RecordReader, RecordWriter, Tally, Type, Value, Widening, Written};
use std::borrow::Cow;

/// Sets fields of each record.
///
/// A field that the schema lacks is added. The rules run in order, and each sees what the earlier ones did.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.UpdateRecord", check = UpdateRecord::prepare)]
pub struct UpdateRecord {
    /// What reads the records.
    #[property("Record Reader", was = ["Record Reader", "record-reader"])]
    reader: Service<dyn RecordReader>,
    /// What writes them.
    #[property("Record Writer", was = ["Record Writer", "record-writer"])]
    writer: Service<dyn RecordWriter>,
    /// What a rule's value is.
    #[property("Replacement Value Strategy", was = ["Replacement Value Strategy", "replacement-value-strategy"], default = "literal-value")]
    strategy: Strategy,
    /// The RecordPath of some fields, and their new value.
    #[dynamic]
    rules: Dynamic<Expr>,
    /// FlowFiles that were updated.
    success: Relationship,
    /// FlowFiles with a record that cannot be read, updated or written, unchanged.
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
    /// Each rule's target, and its source if that is a fixed path.
    #[state]
    paths: Vec<(RecordPath, Option<RecordPath>)>,
    #[state]
    processed: Tally,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Strategy {
    /// Text. Its expressions also see `field.name`, `field.value`, `field.type`, and `record.index` from 1.
    #[choice("literal-value", "Literal Value")]
    Literal,
    /// A RecordPath. A relative one starts at the field. If it selects several values, they become a record.
    #[choice("record-path-value", "Record Path Value")]
    Path,
}

/// A FlowFile's attributes, and the variables of one field.
struct FieldScope<'a> {
    file: &'a FlowFile,
    hit: &'a Hit<'a>,
    value: Option<Cow<'a, str>>,
    index: i64,
}

impl Processor for UpdateRecord {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let written = self.update(file, cx).await.map_err(|error| error.told_in(self.message))?;
        self.processed.add(cx, "Records Processed", written.count);
        written.replace(file, [self.count, self.mime_type]);
        Ok(self.success)
    }
}

impl UpdateRecord {
    fn prepare(&mut self) -> Result<(), Fault> {
        if self.rules.is_empty() {
            return Err(Fault::invalid("it needs at least one property whose name is a RecordPath"));
        }
        let compile = |(target, value): &(String, Expr)| {
            let source = value.constant().filter(|_| self.strategy == Strategy::Path);
            Ok((RecordPath::from_text(target)?, source.map(|text| RecordPath::from_text(text)).transpose()?))
        };
        self.paths = self.rules.iter().map(compile).collect::<Result<_, String>>().map_err(Fault::invalid)?;
        Ok(())
    }

    async fn update(&self, file: &FlowFile, cx: &Context) -> Result<Written> {
        let source = |((_, value), (_, fixed)): (&(String, Expr), &(_, Option<RecordPath>))| match fixed {
            None if self.strategy == Strategy::Path => {
                RecordPath::from_text(&value.text(file)?).map(Some).map_err(penstock_api::Error::data)
            }
            _ => Ok(fixed.clone()),
        };
        let sources = self.rules.iter().zip(&self.paths).map(source).collect::<Result<Vec<_>>>()?;
        let (mut record, mut editor, mut edits) = (Record::default(), Editor::default(), vec![]);
        let mut outputs = Widening::<1>::new(&*self.writer, file, cx);
        loop {
            let (mut records, mut index) = (self.reader.read(file, cx).await?, 0);
            while records.next(&mut record).await? {
                index += 1;
                for (place, source) in sources.iter().enumerate() {
                    let planned = self.plan(place, source.as_ref(), &record, (file, index), &mut edits);
                    planned
                        .map_err(|error| error.context(format_args!("record {index}: `{}`", self.rules[place].0)))?;
                    edits.drain(..).for_each(|(trail, value, kind)| editor.set(&mut record, &trail, value, &kind));
                }
                outputs.push(0, &record).await?;
            }
            if !outputs.starts_over() {
                return outputs.finish_one(records.schema()).await;
            }
        }
    }

    fn plan(
        &self,
        rule: usize,
        source: Option<&RecordPath>,
        record: &Record,
        (file, index): (&FlowFile, i64),
        edits: &mut Vec<(Trail, Value, Type)>,
    ) -> Result<()> {
        for hit in self.paths[rule].0.select(record)? {
            let Some(trail) = hit.trail.clone() else { continue };
            let (value, kind) = match source {
                Some(source) => gather(source.select_from(record, &hit)?, trail.is_root()),
                None => {
                    let found = hit.value();
                    let scope = FieldScope { file, hit: &hit, value: (!found.is_null()).then(|| found.text()), index };
                    (Value::Text(self.rules[rule].1.text(&scope)?.into_owned()), Type::String)
                }
            };
            edits.push((trail, value, kind));
        }
        Ok(())
    }
}

/// One value for all that a path selected. The root must get a record.
fn gather(mut hits: Hits, is_root: bool) -> (Value, Type) {
    match &hits[..] {
        [] => (Value::Null, Type::String),
        [only] if !is_root || matches!(*only.value(), Value::Record(_)) => {
            let kind = only.kind();
            (hits.remove(0).into_value(), kind)
        }
        _ => {
            let record = Record::of(hits.into_iter().map(|hit| (Field::new(hit.name, hit.kind()), hit.into_value())));
            let kind = Type::Record(record.schema().clone());
            (record.into(), kind)
        }
    }
}

impl Scope for FieldScope<'_> {
    fn get(&self, name: &Name) -> Option<Found<'_>> {
        match name.text() {
            "field.name" => Some(Found::Text(self.hit.name)),
            "field.value" => self.value.as_deref().map(Found::Text),
            "field.type" => Some(Found::Text(self.hit.kind().name())),
            "record.index" => Some(Found::Number(self.index)),
            _ => Scope::get(self.file, name),
        }
    }

    fn each(&self, visit: &mut dyn FnMut(&str, &str)) {
        self.file.each(visit);
    }
}
