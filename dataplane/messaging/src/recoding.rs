//! Reading messages as records, and writing those of many messages as one content.

use penstock_api::expression::Scope;
use penstock_api::{Content, Context, Error, Result};
use penstock_record::{
    Field, Output, Record, RecordReader, RecordWriter, Records, Schema, Type, Typing, Value, Written,
};
use std::sync::Arc;

pub struct Recoding<'a> {
    pub reader: &'a dyn RecordReader,
    pub writer: &'a dyn RecordWriter,
    /// Whether messages with different schemas go in one set, which has all of their fields.
    pub merges_schemas: bool,
    pub attributes: &'a dyn Scope,
    pub cx: &'a Context,
}

/// What a message's records get besides their own fields.
#[derive(Default)]
pub struct Additions {
    pub members: Vec<(Field, Value)>,
    /// The field that has the record, after the members. Without one, the members follow the record's own fields.
    pub wrapping: Option<&'static str>,
}

/// Messages are given by their places.
#[derive(Default)]
pub struct Recoded {
    pub sets: Vec<(Written, Vec<usize>)>,
    pub failures: Vec<(usize, Error)>,
}

struct Set {
    read: Arc<Schema>,
    added: Vec<Field>,
    places: Vec<usize>,
    output: Output,
    /// The output has part of a message that failed, or too narrow a schema, so it must be written again.
    is_spoiled: bool,
}

type Message<'m> = (&'m [u8], Additions);

impl Recoding<'_> {
    /// A message with no records is in neither list.
    pub async fn run(&self, messages: &[Message<'_>]) -> Result<Recoded> {
        const MAX_OPEN_SETS: usize = 64;
        let (mut sets, mut recoded) = (vec![], Recoded::default());
        for place in 0..messages.len() {
            if let Err(error) = self.sort(messages, place, &mut sets).await {
                recoded.fail(place, error)?;
            }
            if sets.len() > MAX_OPEN_SETS {
                self.finish(messages, sets.remove(0), &mut recoded).await?;
            }
        }
        for set in sets {
            self.finish(messages, set, &mut recoded).await?;
        }
        Ok(recoded)
    }

    /// The first record of something small, such as a key.
    pub async fn first(
        reader: &dyn RecordReader,
        bytes: &[u8],
        attributes: &dyn Scope,
        cx: &Context,
    ) -> Result<Option<Record>> {
        let (mut records, mut record) =
            (reader.open(&Content::inline(bytes), attributes, Typing::Coerced, cx).await?, Record::default());
        Ok(records.next(&mut record).await?.then_some(record))
    }

    async fn sort(&self, messages: &[Message<'_>], place: usize, sets: &mut Vec<Set>) -> Result<()> {
        let additions = &messages[place].1;
        let Some((records, first)) = self.open(&messages[place]).await? else { return Ok(()) };
        let read = records.as_ref().map_or_else(Schema::empty, |records| records.schema().clone());
        let added = || additions.members.iter().map(|member| &member.0);
        let is_alike = |set: &Set| (self.merges_schemas || set.read == read) && set.added.iter().eq(added());
        let set = match sets.iter().rposition(is_alike) {
            Some(known) => &mut sets[known],
            None => {
                let output = self.start(&read, additions)?;
                let added = added().cloned().collect();
                sets.push_mut(Set { read: read.clone(), added, places: vec![], output, is_spoiled: false })
            }
        };
        let merged = set.read.merge(&read);
        if !Arc::ptr_eq(&merged, &set.read) {
            (set.output, set.is_spoiled) = (self.start(&merged, additions)?, true);
            set.read = merged;
        }
        let outcome = copy(records, first, additions, &mut set.output).await;
        set.is_spoiled |= outcome.is_err();
        outcome.map(|()| set.places.push(place))
    }

    async fn finish(&self, messages: &[Message<'_>], mut set: Set, recoded: &mut Recoded) -> Result<()> {
        while set.is_spoiled && !set.places.is_empty() {
            (set.output, set.is_spoiled) = (self.start(&set.read, &messages[set.places[0]].1)?, false);
            for place in std::mem::take(&mut set.places) {
                let Some((records, first)) = self.open(&messages[place]).await? else { continue };
                match copy(records, first, &messages[place].1, &mut set.output).await {
                    Ok(()) => set.places.push(place),
                    Err(error) => {
                        set.is_spoiled = true;
                        recoded.fail(place, error)?;
                    }
                }
            }
        }
        if !set.places.is_empty() {
            recoded.sets.push((set.output.finish().await?, set.places));
        }
        Ok(())
    }

    /// A message's first record, and its others. One that is to be wrapped counts though it has none.
    async fn open(&self, (bytes, additions): &Message<'_>) -> Result<Option<(Option<Records>, Record)>> {
        let mut first = Record::default();
        if !bytes.is_empty() {
            let mut records =
                self.reader.open(&Content::inline(bytes), self.attributes, Typing::Coerced, self.cx).await?;
            if records.next(&mut first).await? {
                return Ok(Some((Some(records), first)));
            }
        }
        Ok(additions.wrapping.map(|_| (None, first)))
    }

    fn start(&self, read: &Arc<Schema>, additions: &Additions) -> Result<Output> {
        let added = additions.members.iter().map(|member| member.0.clone());
        let schema = match additions.wrapping {
            Some(name) => {
                let fields = added.chain([Field::new(name, Type::Record(read.clone()))]);
                self.writer.schema(&Schema::new(fields.collect()).into(), self.attributes)?
            }
            None if additions.members.is_empty() => self.writer.schema(read, self.attributes)?,
            None => {
                let own = self.writer.schema(read, self.attributes)?;
                let is_kept = |field: &&Field| additions.members.iter().all(|member| member.0.name != field.name);
                own.with_fields(own.fields().iter().filter(is_kept).cloned().chain(added).collect()).into()
            }
        };
        Output::set(self.writer.encoder(&schema, self.attributes)?, self.cx)
    }
}

async fn copy(
    mut records: Option<Records>,
    mut record: Record,
    additions: &Additions,
    output: &mut Output,
) -> Result<()> {
    loop {
        match additions.wrapping {
            Some(name) => {
                let inner = Value::from(records.is_some().then(|| record.clone()));
                let inner = (Field::new(name, Type::Record(record.schema().clone())), inner);
                output.push(&Record::of(additions.members.iter().cloned().chain([inner]))).await?;
            }
            None => {
                for (field, value) in &additions.members {
                    record.is_as_read = false;
                    match record.schema().place(&field.name) {
                        Some(place) => record.values[place] = value.clone(),
                        None => record.extras.push((field.name.clone(), value.clone())),
                    }
                }
                output.push(&record).await?;
            }
        }
        let Some(records) = &mut records else { return Ok(()) };
        if !records.next(&mut record).await? {
            return Ok(());
        }
    }
}

impl Recoded {
    fn fail(&mut self, place: usize, error: Error) -> Result<()> {
        if !error.is_data() {
            return Err(error);
        }
        self.failures.push((place, error));
        Ok(())
    }
}
