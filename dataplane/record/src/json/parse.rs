//! JSON values, straight into the fields of a schema or into a shape.

use super::cursor::{Cursor, Parsed, Stop, recycle};
use crate::{MAX_DEPTH, MAX_FIELDS, Record, Schema, Shape, Type, Typing, Value, number};
use penstock_api::Error;
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;

impl Cursor<'_> {
    /// Reads the object that starts here as a record that is not nested.
    pub fn record(&mut self, record: &mut Record, schema: &Arc<Schema>) -> Parsed<()> {
        let mut start = self.at;
        (self.is_plain, self.has_space) = (true, false);
        self.omitted.clear();
        self.object(record, schema, 0)?;
        if record.is_as_read {
            for gap in self.omitted.iter().chain([&(self.at..self.at)]) {
                let text = &self.text[std::mem::replace(&mut start, gap.end)..gap.start];
                if self.has_space { compact(text, &mut record.source) } else { record.source.push_str(text) }
            }
        }
        Ok(())
    }

    pub fn value(&mut self, slot: &mut Value, kind: &Type, depth: usize) -> Parsed<()> {
        let (formats, is_coerced) = (&self.dialect.formats, self.dialect.typing != Typing::AsFound);
        let (first, start) = (self.peek()?, self.at);
        self.budget.spend(1)?;
        match first {
            b'{' | b'[' => return self.nested(slot, kind, depth + 1),
            _ if self.is_string(first) => {
                let text = self.string()?;
                let temporal = |kind: &Type| kind.is_temporal().then(|| formats.by_pattern(&text, kind))?;
                match kind {
                    Type::String | Type::Any => slot.set_text(&text),
                    _ if let Some(value) = kind.options().iter().find_map(temporal) => *slot = value,
                    _ if kind.options().contains(&Type::String) => slot.set_text(&text),
                    _ if is_coerced => slot.set_parsed(&text, kind, formats).inspect_err(|_| self.at = start)?,
                    _ if kind.is_temporal() && slot.set_parsed(&text, kind, formats).is_ok() => {}
                    _ => slot.set_text(&text),
                }
                recycle(text);
                return Ok(());
            }
            b't' | b'f' | b'n' => *slot = self.literal()?,
            _ => {
                let (text, is_whole) = self.number()?;
                if !is_whole && text.ends_with('0') {
                    let digits = text.trim_end_matches('0');
                    let end = start + digits.len() + usize::from(digits.ends_with('.'));
                    self.omitted.extend((end < self.at).then_some(end..self.at));
                }
                *slot = match kind {
                    Type::Long if let Ok(number) = text.parse() => Value::Long(number),
                    Type::Decimal { .. } if let Some(digits) = number::decimal(text) => Value::Decimal(digits),
                    _ if !is_whole => Value::Double(text.parse().map_err(Error::from)?),
                    _ if let Ok(number) = text.parse() => Value::Int(number),
                    _ if let Ok(number) = text.parse() => Value::Long(number),
                    _ => Value::Decimal(
                        number::decimal(text).ok_or_else(|| Error::data("a number has too many digits"))?,
                    ),
                };
            }
        }
        if is_coerced && !slot.is_exactly(kind) {
            *slot = slot.coerce(kind, formats)?.into_owned();
        }
        Ok(())
    }

    /// Passes a value, and notes its types.
    pub fn observe(&mut self, shape: &mut Shape, depth: usize) -> Parsed<()> {
        let mut is_first = true;
        match self.peek()? {
            b'{' => {
                self.enter(depth)?;
                shape.see_record();
                while self.has_next(b'}', std::mem::take(&mut is_first))? {
                    let member = shape.member(&self.key()?)?;
                    self.observe(member, depth + 1)?;
                }
            }
            b'[' => {
                self.enter(depth)?;
                let items = shape.items();
                while self.has_next(b']', std::mem::take(&mut is_first))? {
                    self.observe(items, depth + 1)?;
                }
            }
            first if self.is_string(first) => {
                let text = self.string()?;
                shape.see(self.dialect.formats.recognize(&text).unwrap_or(Type::String));
                recycle(text);
            }
            b't' | b'f' | b'n' => match self.literal()? {
                Value::Null => shape.see_null(),
                _ => shape.see(Type::Boolean),
            },
            _ => match self.number()? {
                (text, true) if let Ok(number) = text.parse() => shape.see_whole(number),
                (_, is_whole) => shape.see(if is_whole { Type::BigInt } else { Type::Double }),
            },
        }
        Ok(())
    }

    fn nested(&mut self, slot: &mut Value, kind: &Type, depth: usize) -> Parsed<()> {
        let (start, is_object) = (self.at, self.text.as_bytes()[self.at] == b'{');
        let suits = |option: &&Type| match option {
            Type::Record(_) | Type::Map(..) => is_object,
            Type::Array(..) => !is_object,
            _ => false,
        };
        let mut suited = kind.options().iter().filter(suits);
        match suited.next().filter(|_| suited.next().is_none()) {
            Some(Type::Record(schema)) => return self.object(as_record(slot), schema, depth),
            Some(Type::Map(item, _)) => return self.map(slot, item, depth),
            Some(Type::Array(item, _)) => return self.array(slot, item, depth),
            _ if is_object => self.object(as_record(slot), &Schema::empty(), depth)?,
            _ => self.array(slot, &Type::Any, depth)?,
        }
        match kind {
            _ if *kind == Type::Any || self.dialect.typing == Typing::AsFound => {}
            Type::String => {
                let mut text = String::new();
                compact(&self.text[start..self.at], &mut text);
                *slot = Value::Text(text);
            }
            _ => *slot = slot.conform(kind, &self.dialect.formats).inspect_err(|_| self.at = start)?,
        }
        Ok(())
    }

    fn object(&mut self, record: &mut Record, schema: &Arc<Schema>, depth: usize) -> Parsed<()> {
        self.enter(depth)?;
        self.budget.spend(schema.fields().len())?;
        record.reuse(schema);
        record.source.clear();
        let mut is_seen: SmallVec<[bool; 64]> = smallvec![false; record.values.len()];
        let (mut is_first, mut likely, mut is_whole) = (true, 0, true);
        let drops_unknown = self.dialect.typing == Typing::Coerced && (depth == 0 || !schema.fields().is_empty());
        let (mut end, mut has_kept) = (self.at, false);
        while self.has_next(b'}', std::mem::take(&mut is_first))? {
            let (start, gaps, key) = (self.at, self.omitted.len(), self.key()?);
            let place = schema.place_near(&key, likely);
            if place.is_none() && drops_unknown {
                self.value(&mut Value::Null, &Type::Any, depth)?;
                self.omitted.truncate(gaps);
                self.omitted.push(std::mem::replace(&mut end, self.at)..self.at);
                continue;
            }
            // The first member that stays has no comma before it.
            if !std::mem::replace(&mut has_kept, true) && end < start {
                self.omitted.push(end..start);
            }
            let (slot, kind) = match place {
                Some(place) => {
                    (is_seen[place], likely) = (true, place + 1);
                    (&mut record.values[place], &schema.fields()[place].kind)
                }
                None if record.extras.len() == MAX_FIELDS => {
                    return Err(Error::data(format_args!("an object has more than {MAX_FIELDS} members")).into());
                }
                None => (&mut record.extras.push_mut(((*key).into(), Value::Null)).1, &Type::Any),
            };
            match self.value(slot, kind, depth) {
                Err(Stop::Bad(error)) if depth < 8 => return Err(error.context(format_args!("`{key:.100}`")).into()),
                outcome => outcome?,
            }
            is_whole &= is_as_read(slot);
            end = self.at;
        }
        for (value, _) in record.values.iter_mut().zip(is_seen).filter(|(_, is_seen)| !is_seen) {
            *value = Value::Missing;
        }
        record.is_as_read = is_whole && self.is_plain;
        Ok(())
    }

    fn array(&mut self, slot: &mut Value, kind: &Type, depth: usize) -> Parsed<()> {
        self.enter(depth)?;
        let mut items = if let Value::Array(items) = std::mem::take(slot) { items } else { vec![] };
        let mut count = 0;
        while self.has_next(b']', count == 0)? {
            if count == items.len() {
                items.push(Value::Null);
            }
            self.value(&mut items[count], kind, depth)?;
            count += 1;
        }
        items.truncate(count);
        *slot = Value::Array(items);
        Ok(())
    }

    fn map(&mut self, slot: &mut Value, kind: &Type, depth: usize) -> Parsed<()> {
        self.enter(depth)?;
        let mut entries = vec![];
        while self.has_next(b'}', entries.is_empty())? {
            let entry = entries.push_mut((self.key()?.into_owned(), Value::Null));
            self.value(&mut entry.1, kind, depth)?;
        }
        *slot = Value::Map(entries);
        Ok(())
    }

    fn literal(&mut self) -> Parsed<Value> {
        let start = self.at;
        match self.word()? {
            "true" => Ok(Value::Boolean(true)),
            "false" => Ok(Value::Boolean(false)),
            "null" => Ok(Value::Null),
            _ => {
                self.at = start;
                Err(self.expected("a value"))
            }
        }
    }

    #[inline]
    fn is_string(&self, first: u8) -> bool {
        first == b'"' || first == b'\'' && self.dialect.is_lenient
    }

    #[inline]
    fn enter(&mut self, depth: usize) -> Parsed<()> {
        if depth >= MAX_DEPTH {
            return Err(Error::data(format_args!("the JSON nests more than {MAX_DEPTH} deep")).into());
        }
        self.at += 1;
        Ok(())
    }
}

fn as_record(slot: &mut Value) -> &mut Record {
    if !matches!(slot, Value::Record(_)) {
        *slot = Record::default().into();
    }
    let Value::Record(record) = slot else { unreachable!("just made") };
    record
}

#[inline]
fn is_as_read(value: &Value) -> bool {
    match value {
        Value::Missing | Value::Null => false,
        Value::Record(record) => record.is_as_read,
        Value::Array(items) => items.iter().all(is_as_read),
        _ => true,
    }
}

/// Appends JSON without the space between its tokens.
fn compact(text: &str, out: &mut String) {
    let (mut is_quoted, mut is_escaped, mut start) = (false, false, 0);
    for (at, byte) in text.bytes().enumerate() {
        is_quoted ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        if byte <= b' ' && !is_quoted {
            out.push_str(&text[start..at]);
            start = at + 1;
        }
    }
    out.push_str(&text[start..]);
}
