//! JSON as a tree.

use std::cell::{Cell, RefCell};
use std::{fmt, io};

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{Cursor, Node, Unreadable, Value, check_size, without_duplicates};
use crate::Place;
use crate::problem::Report;

pub fn parse(source: &str, report: &Report) -> Result<Node, Unreadable> {
    let input = Input {
        source,
        consumed: Cell::new(0),
        nodes: Cell::new(0),
        cursor: RefCell::new(Cursor::new(source)),
        report,
    };
    let mut parser = serde_json::Deserializer::from_reader(&input);
    let root = Seed { input: &input, depth: 0, start: 0 }.deserialize(&mut parser);
    root.and_then(|root| parser.end().map(|()| root)).map_err(|error| {
        let message = error.to_string();
        let cause = message.split(" at line ").next().unwrap_or_default();
        Unreadable::new(Place::new(error.line(), error.column()), format!("cannot read the JSON: {cause}"))
    })
}

/// serde_json tells no positions, but it reads a byte at a time, so what it has consumed shows where it is.
struct Input<'a> {
    source: &'a str,
    consumed: Cell<usize>,
    nodes: Cell<usize>,
    cursor: RefCell<Cursor<'a>>,
    report: &'a Report,
}

impl io::Read for &Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (Some(slot), Some(byte)) = (buffer.first_mut(), self.source.as_bytes().get(self.consumed.get())) else {
            return Ok(0);
        };
        *slot = *byte;
        self.consumed.set(self.consumed.get() + 1);
        Ok(1)
    }
}

#[derive(Clone, Copy)]
struct Seed<'a> {
    input: &'a Input<'a>,
    depth: usize,
    start: usize,
}

impl Seed<'_> {
    /// A number or a boolean as it was typed.
    fn literal<E>(self) -> Result<Value, E> {
        let rest = self.input.source.get(self.start..).unwrap_or_default();
        let word = rest.split(|c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c)).next();
        Ok(Value::Scalar(word.unwrap_or_default().to_owned()))
    }
}

impl<'de> DeserializeSeed<'de> for Seed<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Node, D::Error> {
        let input = self.input;
        // The last byte consumed is either this value's first or the colon before it.
        let last = input.consumed.get().saturating_sub(1);
        let start = last + input.source.as_bytes()[last..].iter().take_while(|b| b": \t\n".contains(b)).count();
        let at = input.cursor.borrow_mut().place(start);
        input.nodes.set(input.nodes.get() + 1);
        check_size(self.depth, input.nodes.get(), at).map_err(|error| de::Error::custom(error.message))?;
        Ok(Node { at, value: parser.deserialize_any(Seed { input, depth: self.depth + 1, start })? })
    }
}

impl<'de> Visitor<'de> for Seed<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Value, E> {
        self.literal()
    }

    fn visit_i64<E>(self, _: i64) -> Result<Value, E> {
        self.literal()
    }

    fn visit_u64<E>(self, _: u64) -> Result<Value, E> {
        self.literal()
    }

    fn visit_f64<E>(self, _: f64) -> Result<Value, E> {
        self.literal()
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(Value::Scalar(value.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(self)? {
            items.push(item);
        }
        Ok(Value::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, node)) = map.next_entry_seed(self, self)? {
            entries.push((key.text().unwrap_or_default(), node));
        }
        Ok(Value::Map(without_duplicates(entries, self.input.report)))
    }
}
