//! Records as Jackson prints them.

use super::cursor::plain_bytes;
use crate::{Record, Schema, TimeFormats, Type, Value, number};
use penstock_api::{Choice, Error, Result};
use std::fmt::LowerExp;

#[derive(Clone, Default)]
pub struct Printer {
    pub formats: TimeFormats,
    pub timestamps: Timestamps,
    pub nulls: Nulls,
    pub is_pretty: bool,
    /// Whether very large and very small numbers get an exponent.
    pub is_scientific: bool,
    /// Whether a record that [`Record::is_as_read`] keeps the members that it came with.
    pub keeps_as_read: bool,
}

#[derive(Choice, Clone, Copy, Default, PartialEq)]
pub enum Nulls {
    /// A field that is null or missing is written as null.
    #[default]
    #[choice("never-suppress", "Never Suppress")]
    Written,
    /// A field that is null or missing is left out.
    #[choice("always-suppress", "Always Suppress")]
    LeftOut,
    /// A field that is null is written, and one that is missing is left out.
    #[choice("suppress-missing", "Suppress Missing Values")]
    UnlessMissing,
}

#[derive(Choice, Clone, Copy, Default, PartialEq)]
pub enum Timestamps {
    /// By Timestamp Format if that is set, and otherwise in milliseconds since 1970.
    #[default]
    #[choice("AUTO", "Automatic")]
    Automatic,
    /// By Timestamp Format, which must be set.
    #[choice("FORMATTED_STRING", "Formatted String")]
    Formatted,
    /// In milliseconds since 1970.
    #[choice("EPOCH_MILLISECONDS", "Epoch Milliseconds")]
    Milliseconds,
    /// In seconds since 1970, with three decimals.
    #[choice("EPOCH_SECONDS", "Epoch Seconds")]
    Seconds,
}

/// A comma, a field's name and a colon.
pub struct Key {
    padded: Vec<u8>,
    length: usize,
}

impl Key {
    const SHORT_BYTES: usize = 32;

    /// A copy of a fixed size is two instructions, and any other is a call.
    #[inline]
    fn write(&self, is_first: bool, out: &mut Vec<u8>) {
        let (rest, end) = (&self.padded[usize::from(is_first)..], out.len() + self.length - usize::from(is_first));
        match rest.first_chunk::<{ Key::SHORT_BYTES }>() {
            Some(short) if self.length <= Key::SHORT_BYTES => out.extend_from_slice(short),
            _ => out.extend_from_slice(rest),
        }
        out.truncate(end);
    }
}

impl Nulls {
    #[inline]
    pub fn leave_out(self, value: &Value) -> bool {
        match value {
            Value::Missing => self != Nulls::Written,
            Value::Null => self == Nulls::LeftOut,
            _ => false,
        }
    }
}

impl Printer {
    /// What goes before each value of a schema, for [`Printer::record`].
    pub fn keys(&self, schema: &Schema) -> Vec<Key> {
        let key = |field: &crate::Field| {
            let mut padded = vec![];
            self.key(&field.name, false, 1, &mut padded);
            let length = padded.len();
            padded.resize(length.max(Key::SHORT_BYTES + 1), 0);
            Key { padded, length }
        };
        schema.fields().iter().map(key).collect()
    }

    /// Appends a record that is not nested.
    #[inline]
    pub fn record(&self, record: &Record, schema: &Schema, keys: &[Key], out: &mut Vec<u8>) -> Result<()> {
        if self.is_as_read(record, schema) {
            return self.raw_record(record, out);
        }
        let mut is_first = true;
        out.push(b'{');
        for (place, (field, key)) in schema.fields().iter().zip(keys).enumerate() {
            let value = record.value_for(schema, place);
            if !self.nulls.leave_out(value) {
                key.write(std::mem::take(&mut is_first), out);
                self.value(value, &field.kind, 1, out)
                    .map_err(|error| error.context(format_args!("`{}`", field.name)))?;
            }
        }
        self.close(is_first, 0, out);
        Ok(())
    }

    /// Appends all that a record has, in the types that it has.
    pub fn raw_record(&self, record: &Record, out: &mut Vec<u8>) -> Result<()> {
        if self.is_as_read(record, record.schema()) && !record.source.is_empty() {
            out.extend_from_slice(record.source.as_bytes());
            return Ok(());
        }
        self.object(record.present().map(|(name, _, value)| (name, &Type::Any, value)), true, 0, out)
    }

    /// `depth` is how many objects are around it.
    #[inline]
    pub fn value(&self, value: &Value, kind: &Type, depth: usize, out: &mut Vec<u8>) -> Result<()> {
        match (value, kind) {
            (Value::Text(text), Type::String | Type::Any) => write_string(text, out),
            (Value::Int(number), Type::Int | Type::Long | Type::Any) => write_whole((*number).into(), out),
            (Value::Long(number), Type::Long | Type::Any) => write_whole(*number, out),
            (Value::Double(real), Type::Double | Type::Any) => self.real(*real, out)?,
            (Value::Boolean(true), Type::Boolean | Type::Any) => out.extend_from_slice(b"true"),
            (Value::Boolean(false), Type::Boolean | Type::Any) => out.extend_from_slice(b"false"),
            (Value::Missing | Value::Null, _) => out.extend_from_slice(b"null"),
            _ => self.rarer_value(value, kind, depth, out)?,
        }
        Ok(())
    }

    fn rarer_value(&self, value: &Value, kind: &Type, depth: usize, out: &mut Vec<u8>) -> Result<()> {
        let kind = kind.choose(value, &self.formats)?;
        let value = &*value.coerce(kind, &self.formats)?;
        let inner = if let Type::Array(inner, _) | Type::Map(inner, _) = kind { inner } else { &Type::Any };
        match value {
            Value::Float(real) => self.real(*real, out)?,
            Value::Decimal(digits) => out.extend_from_slice(digits.as_bytes()),
            Value::Date(_) | Value::Time(_) | Value::Timestamp(_) => self.temporal(value, out)?,
            Value::Bytes(_) => self.value(value, &Type::Array(Type::Int.into(), false), depth, out)?,
            Value::Array(items) => {
                out.push(b'[');
                for (place, item) in items.iter().enumerate() {
                    out.extend((place > 0).then_some(b','));
                    out.extend(self.is_pretty.then_some(b' '));
                    self.value(item, inner, depth, out)?;
                }
                out.extend_from_slice(if self.is_pretty { b" ]" } else { b"]" });
            }
            Value::Map(entries) => self.object(entries.iter().map(|it| (&*it.0, inner, &it.1)), false, depth, out)?,
            Value::Record(record) => match kind {
                Type::Record(schema) if !self.is_as_read(record, schema) => {
                    let fields = schema.fields().iter().enumerate();
                    let members = fields.map(|(place, it)| (&*it.name, &it.kind, record.value_for(schema, place)));
                    self.object(members, true, depth, out)?;
                }
                _ => self.object(record.present().map(|it| (it.0, &Type::Any, it.2)), true, depth, out)?,
            },
            _ => self.value(value, &Type::Any, depth, out)?,
        }
        Ok(())
    }

    fn object<'v>(
        &self,
        members: impl Iterator<Item = (&'v str, &'v Type, &'v Value)>,
        may_leave_out: bool,
        depth: usize,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let mut is_first = true;
        out.push(b'{');
        for (name, kind, value) in members.filter(|member| !(may_leave_out && self.nulls.leave_out(member.2))) {
            self.key(name, std::mem::take(&mut is_first), depth + 1, out);
            self.value(value, kind, depth + 1, out).map_err(|error| error.context(format_args!("`{name:.100}`")))?;
        }
        self.close(is_first, depth, out);
        Ok(())
    }

    #[inline]
    fn is_as_read(&self, record: &Record, schema: &Schema) -> bool {
        let is_own = || std::ptr::eq(&**record.schema(), schema) || **record.schema() == *schema;
        record.is_as_read && self.keeps_as_read && !self.is_pretty && is_own()
    }

    fn key(&self, name: &str, is_first: bool, depth: usize, out: &mut Vec<u8>) {
        out.extend((!is_first).then_some(b','));
        if self.is_pretty {
            new_line(depth, out);
        }
        write_string(name, out);
        out.extend_from_slice(if self.is_pretty { b" : " } else { b":" });
    }

    #[inline]
    fn close(&self, is_empty: bool, depth: usize, out: &mut Vec<u8>) {
        match self.is_pretty {
            true if is_empty => out.push(b' '),
            true => new_line(depth, out),
            false => {}
        }
        out.push(b'}');
    }

    #[inline]
    fn real<F: zmij::Float + Into<f64> + LowerExp + Copy>(&self, real: F, out: &mut Vec<u8>) -> Result<()> {
        if real.into().is_finite() {
            number::with_text(real, self.is_scientific, |text| out.extend_from_slice(text.as_bytes()));
        } else if self.is_scientific {
            number::with_text(real, true, |text| write_string(text, out));
        } else {
            return Err(Error::data(
                "JSON has no NaN and no infinity; `Allow Scientific Notation` writes them as text",
            ));
        }
        Ok(())
    }

    fn temporal(&self, value: &Value, out: &mut Vec<u8>) -> Result<()> {
        let (millis, kind) = (value.as_i64().unwrap_or_default(), Type::of(value));
        match if kind == Type::Timestamp { self.timestamps } else { Timestamps::Automatic } {
            Timestamps::Seconds => out.extend(number::from_bytes(&millis.to_be_bytes(), 3).unwrap_or_default().bytes()),
            Timestamps::Automatic | Timestamps::Formatted if self.formats.pattern(&kind).is_some() => {
                let mut text = String::with_capacity(32);
                self.formats.write(value, &mut text)?;
                write_string(&text, out);
            }
            _ => write_whole(millis, out),
        }
        Ok(())
    }
}

/// Appends a string in its quotes.
#[inline]
pub fn write_string(text: &str, out: &mut Vec<u8>) {
    let mut rest = text.as_bytes();
    out.reserve(rest.len() + 2);
    out.push(b'"');
    loop {
        let (plain, after) = rest.split_at(plain_bytes(rest));
        out.extend_from_slice(plain);
        let Some((byte, after)) = after.split_first() else { return out.push(b'"') };
        match b"\"\\\x08\x0c\n\r\t".iter().position(|known| known == byte) {
            Some(place) => out.extend([b'\\', b"\"\\bfnrt"[place]]),
            None => out.extend(format!("\\u{byte:04X}").bytes()),
        }
        rest = after;
    }
}

#[inline]
fn write_whole(number: i64, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

fn new_line(depth: usize, out: &mut Vec<u8>) {
    out.push(b'\n');
    out.resize(out.len() + 2 * depth, b' ');
}
