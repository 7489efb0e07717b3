//! One FlowFile's records on their way to a RecordTransform as JSON, and its results on their way into FlowFiles.

use crate::protocol::PIECE_BYTES;
use indexmap::IndexMap;
use penstock_api::{Context, Error, FlowFile, Key, Relationship, Result, Writer};
use penstock_record::json::{Cursor, Dialect, Printer, Stop};
use penstock_record::{Output, Record, RecordWriter, Records, Schema, Shape, TimeFormats, Typing};
use serde_json::{Value, json};
use std::sync::Arc;

pub struct Recoding {
    cx: Context,
    records: Records,
    record: Record,
    /// By a relationship's number and a partition.
    groups: IndexMap<(u16, Vec<(String, String)>), Output>,
    /// For the output that does not fit in memory.
    shelf: Writer,
    held_bytes: usize,
    read_count: i64,
}

impl Recoding {
    pub fn new(records: Records, cx: &Context) -> Recoding {
        let (record, groups) = Default::default();
        Recoding { cx: cx.clone(), records, record, groups, shelf: cx.writer(), held_bytes: 0, read_count: 0 }
    }

    /// Writes the next records as an array, and gives what goes with them.
    pub async fn read(&mut self, out: &mut Vec<u8>) -> Result<Value> {
        let (printer, schema) = (Printer { keeps_as_read: true, ..Printer::default() }, self.records.schema().clone());
        let (keys, mut is_last) = (printer.keys(&schema), false);
        out.push(b'[');
        while !is_last && out.len() < PIECE_BYTES {
            is_last = !self.records.next(&mut self.record).await?;
            if !is_last {
                out.extend((out.len() > 1).then_some(b','));
                match self.record.extras.is_empty() && Arc::ptr_eq(self.record.schema(), &schema) {
                    true => printer.record(&self.record, &schema, &keys, out)?,
                    false => printer.raw_record(&self.record, out)?,
                }
                self.read_count += 1;
            }
        }
        out.push(b']');
        let fields =
            schema.fields().iter().map(|field| json!([&*field.name, field.kind.to_string(), field.is_nullable]));
        Ok(json!({ "is_last": is_last, "fields": Vec::from_iter(fields) }))
    }

    /// As in NiFi, a group is written with the schema of its first record.
    pub async fn add(
        &mut self,
        (Relationship(to), partition): (Relationship, Vec<(String, String)>),
        lines: &[u8],
        writer: &dyn RecordWriter,
        file: &FlowFile,
    ) -> Result<()> {
        const MAX_GROUPS: usize = 100_000;
        const HELD_BYTES: usize = 8 << 20;
        let (key, dialect) = ((to, partition), Dialect::new(TimeFormats::NONE, Typing::AsFound));
        let mut known_place = self.groups.get_index_of(&key);
        for line in str::from_utf8(lines)?.lines() {
            let (mark, text) = line.split_at_checked(1).unwrap_or_default();
            let schema = if mark == "=" { self.records.schema().clone() } else { infer(text, &dialect)? };
            Cursor::new(text, true, &dialect).record(&mut self.record, &schema).map_err(Stop::into_error)?;
            let place = match known_place {
                Some(place) => place,
                None if self.groups.len() == MAX_GROUPS => {
                    return Err(Error::data(format_args!("there are more than {MAX_GROUPS} partitions")));
                }
                None => {
                    *known_place.insert(self.groups.insert_full(key.clone(), writer.write(&schema, file, &self.cx)?).0)
                }
            };
            self.held_bytes += self.groups[place].hold(&self.record)?;
            self.cx.breathe().await;
        }
        if self.held_bytes > HELD_BYTES {
            self.held_bytes = 0;
            for output in self.groups.values_mut() {
                output.shelve(&mut self.shelf).await?;
            }
        }
        Ok(())
    }

    /// Makes each group a child of the FlowFile.
    pub async fn finish(self, file: &mut FlowFile) -> Result<()> {
        let (shelf, mut written_count) = (self.shelf.finish().await?, 0);
        for ((to, partition), output) in self.groups {
            written_count += output.count() as i64;
            let (written, keys) = (output.finish_from(&shelf).await?, [Key::new("record.count"), Key::MIME_TYPE]);
            let child = written.send(file, Relationship(to), keys).await?;
            partition.iter().for_each(|(name, value)| _ = child.set(name, value));
        }
        self.cx.counter("Records Read").add(self.read_count);
        self.cx.counter("Record Written").add(written_count);
        Ok(())
    }
}

fn infer(text: &str, dialect: &Dialect) -> Result<Arc<Schema>> {
    let mut shape = Shape::default();
    Cursor::new(text, true, dialect).observe(&mut shape, 0).map_err(Stop::into_error)?;
    Ok(Arc::new(shape.schema()))
}
