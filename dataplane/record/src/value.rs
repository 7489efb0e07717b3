//! The value of a field.

use crate::{Record, TimeFormats, json, number};
use jiff::civil::{Date, Time};
use penstock_api::Result;
use penstock_api::expression::java_time::Instant;
use std::borrow::Cow;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// The input did not have the field. Except when nulls are suppressed, it is the same as a null.
    #[default]
    Missing,
    Null,
    Boolean(bool),
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    /// A number of any size, as its digits with no exponent. See [`number::decimal`].
    Decimal(String),
    Text(String),
    Bytes(Vec<u8>),
    Date(Date),
    Time(Time),
    Timestamp(Instant),
    Array(Vec<Value>),
    Map(Vec<(String, Value)>),
    Record(Box<Record>),
}

impl Value {
    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Value::Missing | Value::Null)
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Value::Int(_) | Value::Long(_) | Value::Float(_) | Value::Double(_) | Value::Decimal(_))
    }

    pub fn is_nested(&self) -> bool {
        matches!(self, Value::Array(_) | Value::Map(_) | Value::Record(_))
    }

    /// Keeps the buffer of the text that it had.
    #[inline]
    pub fn set_text(&mut self, text: &str) {
        match self {
            Value::Text(own) => {
                own.clear();
                own.push_str(text);
            }
            _ => *self = Value::Text(text.into()),
        }
    }

    /// As Java prints it, with dates and times in milliseconds since 1970. A null is empty.
    #[inline]
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Value::Text(text) | Value::Decimal(text) => text.into(),
            _ => {
                let mut text = String::new();
                // Only a pattern can fail.
                let _ = self.write_text(&TimeFormats::NONE, &mut text);
                text.into()
            }
        }
    }

    /// Appends it as Java prints it. A record is JSON, and a null is nothing.
    pub fn write_text(&self, formats: &TimeFormats, out: &mut String) -> Result<()> {
        let or_null = |value: &Value, out: &mut String| {
            out.push_str(if value.is_null() { "null" } else { "" });
            value.write_text(formats, out)
        };
        match self {
            Value::Missing | Value::Null => {}
            Value::Boolean(truth) => out.push_str(if *truth { "true" } else { "false" }),
            Value::Int(number) => out.push_str(itoa::Buffer::new().format(*number)),
            Value::Long(number) => out.push_str(itoa::Buffer::new().format(*number)),
            Value::Float(real) => number::with_text(*real, true, |text| out.push_str(text)),
            Value::Double(real) => number::with_text(*real, true, |text| out.push_str(text)),
            Value::Decimal(text) | Value::Text(text) => out.push_str(text),
            Value::Bytes(bytes) => out.push_str(&String::from_utf8_lossy(bytes)),
            Value::Date(_) | Value::Time(_) | Value::Timestamp(_) => formats.write(self, out)?,
            Value::Array(items) => {
                out.push('[');
                for (place, item) in items.iter().enumerate() {
                    out.push_str(if place > 0 { ", " } else { "" });
                    or_null(item, out)?;
                }
                out.push(']');
            }
            Value::Map(entries) => {
                out.push('{');
                for (place, (key, value)) in entries.iter().enumerate() {
                    out.extend([if place > 0 { ", " } else { "" }, key, "="]);
                    or_null(value, out)?;
                }
                out.push('}');
            }
            Value::Record(_) => out.push_str(&json::to_text(self)?),
        }
        Ok(())
    }

    /// The named values of a record or a map.
    pub fn members(&self) -> impl Iterator<Item = (&str, &Value)> {
        let (record, entries) = match self {
            Value::Record(record) => (Some(record), &[][..]),
            Value::Map(entries) => (None, &entries[..]),
            _ => (None, &[][..]),
        };
        let fields = record.into_iter().flat_map(|record| record.present().map(|(name, _, value)| (name, value)));
        fields.chain(entries.iter().map(|(key, value)| (&**key, value)))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        Value::Text(text.into())
    }
}

impl From<Record> for Value {
    fn from(record: Record) -> Value {
        Value::Record(Box::new(record))
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Value {
        value.map_or(Value::Null, Into::into)
    }
}
