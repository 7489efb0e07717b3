//! Reads Avro's binary encoding.

use super::{AvroSchema, Form};
use crate::{Budget, MAX_DEPTH, Record, Schema, Type, Value, json, number};
use penstock_api::{Error, Result};
use std::sync::Arc;

/// Bytes that may end anywhere.
pub struct Input<'b> {
    pub rest: &'b [u8],
    /// Whether the last error was that they ended.
    pub is_short: bool,
    /// How many more items there may be. Items of no size would otherwise let a few bytes fill the memory.
    items_left: usize,
    budget: Budget,
}

impl<'b> Input<'b> {
    pub fn new(bytes: &'b [u8]) -> Input<'b> {
        Input { rest: bytes, is_short: false, items_left: bytes.len() + (1 << 16), budget: Budget::default() }
    }

    #[inline]
    pub fn long(&mut self) -> Result<i64> {
        let mut bits = 0u64;
        for (place, byte) in self.rest.iter().take(10).enumerate() {
            bits |= u64::from(byte & 0x7f) << (7 * place);
            if *byte < 0x80 {
                self.rest = &self.rest[place + 1..];
                return Ok((bits >> 1) as i64 ^ -((bits & 1) as i64));
            }
        }
        Err(if self.rest.len() < 10 { self.ended() } else { damaged("a number is too long") })
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'b [u8]> {
        self.rest.split_off(..length).ok_or_else(|| self.ended())
    }

    /// Reads a length, and that many bytes.
    #[inline]
    pub fn bytes(&mut self) -> Result<&'b [u8]> {
        let length = usize::try_from(self.long()?).map_err(|_| damaged("a length is negative"))?;
        self.take(length)
    }

    /// Calls `read` for each item of an array or a map.
    pub fn items(&mut self, mut read: impl FnMut(&mut Input<'b>) -> Result<()>) -> Result<()> {
        loop {
            let count = self.long()?;
            match count {
                0 => return Ok(()),
                ..0 => _ = self.long()?,
                _ => {}
            }
            self.items_left = self.items_left.checked_sub(count.unsigned_abs() as usize).ok_or_else(|| self.ended())?;
            (0..count.unsigned_abs()).try_for_each(|_| read(self))?;
        }
    }

    #[inline]
    fn enter(&mut self, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH {
            return Err(Error::data(format_args!("the Avro nests more than {MAX_DEPTH} deep")));
        }
        self.budget.spend(1)
    }

    fn pick<'o, T>(&mut self, options: &'o [T]) -> Result<&'o T> {
        options.get(self.long()? as usize).ok_or_else(|| damaged("a union or an enum has no such branch"))
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.take(N)?.try_into().expect("of that length"))
    }

    #[cold]
    fn ended(&mut self) -> Error {
        self.is_short = true;
        damaged("it ends in the middle of a value")
    }
}

impl AvroSchema {
    /// `schema` is that of [`AvroSchema::records`].
    pub fn decode(&self, input: &mut Input, record: &mut Record, schema: &Arc<Schema>) -> Result<()> {
        let Form::Record(fields) = &self.nodes[self.root].form else { return Err(damaged("it has no records")) };
        self.decode_fields(fields, schema, input, record, 0)
    }

    fn decode_fields(
        &self,
        fields: &[usize],
        schema: &Arc<Schema>,
        input: &mut Input,
        record: &mut Record,
        depth: usize,
    ) -> Result<()> {
        record.reuse(schema);
        fields
            .iter()
            .zip(&mut record.values)
            .try_for_each(|(node, slot)| self.decode_node(*node, input, slot, depth + 1))
    }

    pub(super) fn decode_node(&self, place: usize, input: &mut Input, slot: &mut Value, depth: usize) -> Result<()> {
        let node = &self.nodes[place];
        input.enter(depth)?;
        *slot = match (&node.form, &node.kind) {
            (Form::Null, _) => Value::Null,
            (Form::Boolean, _) => Value::Boolean(input.take(1)? != [0]),
            (Form::Whole { unit_nanos }, kind) => {
                let number = input.long()?;
                let value = match kind {
                    Type::Long => Some(Value::Long(number)),
                    Type::Int => number.try_into().ok().map(Value::Int),
                    Type::Date => Value::from_days(number),
                    Type::Time => Value::from_nanos_of_day(i128::from(number) * unit_nanos),
                    _ => Value::from_nanos(i128::from(number) * unit_nanos),
                };
                value.ok_or_else(|| Error::data(format_args!("{number} is out of the range of the type {kind}")))?
            }
            (Form::Float, _) => Value::Float(f32::from_le_bytes(input.array()?)),
            (Form::Double, _) => Value::Double(f64::from_le_bytes(input.array()?)),
            (Form::String, _) => {
                slot.set_text(str::from_utf8(input.bytes()?).map_err(|_| damaged("a string is not UTF-8"))?);
                return Ok(());
            }
            (Form::Bytes | Form::Fixed(_), kind) => {
                let bytes = if let Form::Fixed(size) = node.form { input.take(size)? } else { input.bytes()? };
                match kind {
                    Type::Decimal { scale, .. } => Value::Decimal(
                        number::from_bytes(bytes, *scale).ok_or_else(|| damaged("a decimal is too long"))?,
                    ),
                    _ => Value::Bytes(bytes.into()),
                }
            }
            (Form::Enum, Type::Enum(symbols)) => {
                slot.set_text(input.pick(symbols)?);
                return Ok(());
            }
            (Form::Union(branches, _), _) => return self.decode_node(*input.pick(branches)?, input, slot, depth),
            (Form::Array(item), _) => {
                let mut items = vec![];
                input.items(|input| self.decode_node(*item, input, items.push_mut(Value::Null), depth + 1))?;
                Value::Array(items)
            }
            (Form::Map(item), _) => {
                let mut entries = vec![];
                input.items(|input| {
                    let entry = entries.push_mut((String::from_utf8_lossy(input.bytes()?).into_owned(), Value::Null));
                    self.decode_node(*item, input, &mut entry.1, depth + 1)
                })?;
                Value::Map(entries)
            }
            (Form::Record(fields), Type::Record(schema)) => {
                let mut record = if let Value::Record(old) = std::mem::take(slot) { old } else { Box::default() };
                self.decode_fields(fields, schema, input, &mut record, depth)?;
                Value::Record(record)
            }
            (Form::Enum | Form::Record(_), _) => unreachable!("the parser gives these forms their types"),
        };
        Ok(())
    }

    pub(super) fn print_node(&self, place: usize, input: &mut Input, depth: usize, out: &mut Vec<u8>) -> Result<()> {
        let (node, mut is_first) = (&self.nodes[place], true);
        input.enter(depth)?;
        let mut part = |name: Option<&str>, node: usize, input: &mut Input, out: &mut Vec<u8>| {
            out.extend_from_slice(if std::mem::take(&mut is_first) { b"" } else { b", " });
            if let Some(name) = name {
                json::write_string(name, out);
                out.extend_from_slice(b": ");
            }
            self.print_node(node, input, depth + 1, out)
        };
        match (&node.form, &node.kind) {
            (Form::Whole { .. }, _) => out.extend(input.long()?.to_string().bytes()),
            (Form::Bytes, _) => {
                json::write_string(&String::from_iter(input.bytes()?.iter().map(|it| *it as char)), out)
            }
            (Form::Fixed(size), _) => {
                let signed: Vec<i8> = input.take(*size)?.iter().map(|byte| *byte as i8).collect();
                out.extend(format!("{signed:?}").bytes());
            }
            (Form::Union(branches, _), _) => self.print_node(*input.pick(branches)?, input, depth, out)?,
            (Form::Array(item), _) => {
                out.push(b'[');
                input.items(|input| part(None, *item, input, out))?;
                out.push(b']');
            }
            (Form::Map(item), _) => {
                out.push(b'{');
                input.items(|input| part(Some(&String::from_utf8_lossy(input.bytes()?)), *item, input, out))?;
                out.push(b'}');
            }
            (Form::Record(nodes), Type::Record(schema)) => {
                out.push(b'{');
                schema.fields().iter().zip(nodes).try_for_each(|(it, node)| part(Some(&it.name), *node, input, out))?;
                out.push(b'}');
            }
            _ => {
                let mut value = Value::Null;
                self.decode_node(place, input, &mut value, depth)?;
                out.extend(json::to_text(&value)?.bytes());
            }
        }
        Ok(())
    }
}

#[cold]
fn damaged(how: &str) -> Error {
    Error::data(format_args!("the Avro is damaged, or has another schema: {how}"))
}
