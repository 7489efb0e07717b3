use penstock_api::{
    Attribute, Choice, Component, Context, Dynamic, Event, Expr, Fault, FlowFile, Processor, Relationship, Result,
    Service,
};
use penstock_record::path::{Editor, Hit, Trail};
use penstock_record::{Lookup, Record, RecordPath, RecordReader, RecordWriter, Tally, Type, Value, Widening, Written};

/// Looks up a value of each record, and puts what it finds in the record. The FlowFile itself is dropped.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.LookupRecord", check = LookupRecord::check)]
#[tuning("Cache Size", was = "record-path-lookup-miss-result-cache-size", unless = "0")]
pub struct LookupRecord {
    /// What reads the records.
    #[property("Record Reader", was = "record-reader")]
    reader: Service<dyn RecordReader>,
    /// What writes them.
    #[property("Record Writer", was = "record-writer")]
    writer: Service<dyn RecordWriter>,
    /// What finds the values.
    #[property("Lookup Service", was = "lookup-service")]
    service: Service<dyn Lookup>,
    /// The nested records to look up, at each of which the other paths start. A record matches if all of them do.
    #[property("Root Record Path")]
    root: Option<Expr<RecordPath>>,
    /// Where the records go.
    #[property("Routing Strategy", was = "routing-strategy", default = "route-to-success")]
    routing: Routing,
    /// Where a result goes.
    #[property("Record Update Strategy", was = "record-update-strategy", default = "use-property")]
    strategy: Strategy,
    /// The field for the result. Without it, records are only routed.
    #[property("Result RecordPath", was = "result-record-path", when = strategy == Strategy::Add)]
    result: Option<Expr<RecordPath>>,
    /// What becomes of a result that is a record.
    #[property("Record Result Contents", was = "result-contents", default = "insert-entire-record")]
    contents: Contents,
    /// The name of one of the service's keys, such as `key`, and the RecordPath of its value.
    #[dynamic]
    keys: Dynamic<Expr<RecordPath>>,
    /// A FlowFile with all of the records.
    #[relationship(when = routing == Routing::Together)]
    success: Relationship,
    /// One with those for which something was found.
    #[relationship(when = routing == Routing::Apart)]
    matched: Relationship,
    /// One with the others.
    #[relationship(when = routing == Routing::Apart)]
    unmatched: Relationship,
    /// FlowFiles with a record that cannot be read, looked up or written.
    #[relationship(failure)]
    _failure: Relationship,
    /// How many records there are.
    #[writes("record.count")]
    count: Attribute,
    /// The writer's media type.
    #[writes("mime.type")]
    mime_type: Attribute,
    #[state]
    processed: Tally,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Routing {
    /// To `success`.
    #[choice("route-to-success", "Route to 'success'")]
    Together,
    /// To `matched` or `unmatched`.
    #[choice("route-to-matched-unmatched", "Route to 'matched' or 'unmatched'")]
    Apart,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Strategy {
    /// To Result RecordPath.
    #[choice("use-property", "Use \"Result RecordPath\" Property", "Use Property")]
    Add,
    /// In place of its key. Every value of every property is looked up, whatever the property's name.
    #[choice("replace-existing-values", "Replace Existing Values")]
    Replace,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Contents {
    /// It becomes the field's value.
    #[choice("insert-entire-record", "Insert Entire Record")]
    Whole,
    /// Its fields are added to the record that is there.
    #[choice("record-fields", "Insert Record Fields")]
    Fields,
}

/// One FlowFile's paths.
struct Paths<'f> {
    file: &'f FlowFile,
    root: Option<RecordPath>,
    keys: Vec<RecordPath>,
    result: Option<RecordPath>,
}

type Edits = Vec<(Trail, Value)>;

impl Processor for LookupRecord {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let first = if self.routing == Routing::Together { self.success } else { self.matched };
        for (written, to) in self.enrich(file, cx).await?.into_iter().zip([first, self.unmatched]) {
            let Some(written) = written else { continue };
            self.processed.add(cx, "Records Processed", written.count);
            written.send(file, to, [self.count, self.mime_type]).await?.report(Event::Route, cx.relationship_name(to));
        }
        Ok(Relationship::REMOVE)
    }
}

impl LookupRecord {
    fn check(&mut self) -> Result<(), Fault> {
        let names = self.service.keys();
        if self.strategy == Strategy::Replace {
            let is_usable = names.len() == 1 && !self.keys.is_empty();
            return is_usable.then_some(()).ok_or(Fault::invalid("it needs a service with one key, and a RecordPath"));
        }
        self.keys.sort_by_key(|key| names.iter().position(|name| *name == key.0).unwrap_or(usize::MAX));
        match names.iter().find(|name| self.keys.iter().all(|key| key.0 != **name)) {
            Some(name) => Err(Fault::invalid(format_args!("the service needs a property `{name}` with a RecordPath"))),
            None => Ok(()),
        }
    }

    async fn enrich(&self, file: &FlowFile, cx: &Context) -> Result<[Option<Written>; 2]> {
        let optional = |path: &Option<Expr<RecordPath>>| path.as_ref().map(|path| path.eval(file)).transpose();
        let keys = self.keys.iter().map(|key| key.1.eval(file)).collect::<Result<_>>()?;
        let paths = Paths { file, root: optional(&self.root)?, keys, result: optional(&self.result)? };
        let (mut record, mut editor, mut edits) = (Record::default(), Editor::default(), vec![]);
        let mut outputs = Widening::new(&*self.writer, file, cx);
        self.service.refresh(cx).await?;
        loop {
            let mut records = self.reader.read(file, cx).await?;
            while records.next(&mut record).await? {
                let is_matched = self.look_up(&record, &paths, &mut edits, cx).await?;
                for (trail, value) in edits.drain(..) {
                    let kind = Type::of(&value);
                    editor.set(&mut record, &trail, value, &kind);
                }
                outputs.push(usize::from(self.routing == Routing::Apart && !is_matched), &record).await?;
            }
            if !outputs.starts_over() {
                return outputs.finish().await;
            }
        }
    }

    async fn look_up(&self, record: &Record, paths: &Paths<'_>, edits: &mut Edits, cx: &Context) -> Result<bool> {
        let Some(root) = &paths.root else { return self.look_up_in(record, paths, edits, cx).await };
        let mut is_matched = None;
        for hit in root.select(record)?.into_iter().flat_map(Hit::flatten) {
            let (Some(inner), Some(start), known) = (hit.record(), &hit.trail, edits.len()) else { continue };
            *is_matched.get_or_insert(true) &= self.look_up_in(inner, paths, edits, cx).await?;
            edits[known..].iter_mut().for_each(|edit| edit.0 = edit.0.after(start));
        }
        Ok(is_matched.unwrap_or(false))
    }

    async fn look_up_in(&self, record: &Record, paths: &Paths<'_>, edits: &mut Edits, cx: &Context) -> Result<bool> {
        let (mut keys, mut is_matched) = (vec![], true);
        for path in &paths.keys {
            let mut hits = path.select(record)?;
            let is_absent = hits.is_empty();
            hits.retain(|hit| !hit.is_null());
            if self.strategy == Strategy::Add {
                is_matched &= hits.len() == 1;
                keys.extend(hits.into_iter().map(Hit::into_value));
                continue;
            }
            is_matched &= is_absent || !hits.is_empty();
            for hit in hits {
                let found = self.service.find(std::slice::from_ref(&hit.value()), paths.file, cx).await?;
                is_matched &= found.is_some();
                edits.extend(hit.trail.zip(found));
            }
        }
        if self.strategy == Strategy::Replace || !is_matched {
            return Ok(is_matched);
        }
        let Some(found) = self.service.find(&keys[..self.service.keys().len()], paths.file, cx).await? else {
            return Ok(false);
        };
        for hit in paths.result.as_ref().map(|path| path.select(record)).transpose()?.into_iter().flatten() {
            match (&found, hit.record(), hit.trail) {
                (Value::Record(_), Some(_), Some(trail)) if self.contents == Contents::Fields => {
                    edits.extend(found.members().map(|(name, value)| (trail.child(&name.into()), value.clone())));
                }
                (.., trail) => edits.extend(trail.map(|trail| (trail, found.clone()))),
            }
        }
        Ok(true)
    }
}
