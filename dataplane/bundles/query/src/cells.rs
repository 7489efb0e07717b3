//! Values as SQLite holds them.
//!
//! A boolean is 0 or 1. Dates, times and timestamps are ISO 8601 in UTC, so that they compare with SQL's literals.
//! A decimal is its digits, and what is nested is a blob of JSON.

use jiff::{Timestamp, tz::TimeZone};
use penstock_api::Result;
use penstock_record::{TimeFormats, Type, Value, json};
use rusqlite::types::{Value as Cell, ValueRef};

/// The words of a column's declaration that give it its affinity.
pub fn affinity(kind: &Type) -> &'static str {
    match kind {
        Type::Boolean | Type::Int | Type::Long => "INTEGER",
        Type::Float | Type::Double => "REAL",
        Type::Record(_) | Type::Choice(_) | Type::Bytes | Type::Array(..) | Type::Map(..) | Type::Any => "BLOB",
        _ => "TEXT",
    }
}

pub fn store(value: &Value, kind: &Type) -> Result<Cell> {
    let is_open = matches!(kind, Type::Choice(_) | Type::Any);
    Ok(match value {
        Value::Missing | Value::Null => Cell::Null,
        Value::Boolean(truth) if !is_open => Cell::Integer((*truth).into()),
        Value::Int(_) | Value::Long(_) => value.as_i64().into(),
        Value::Float(_) | Value::Double(_) => value.as_f64().into(),
        Value::Text(text) => Cell::Text(text.clone()),
        Value::Decimal(digits) if !is_open => Cell::Text(digits.clone()),
        Value::Bytes(bytes) if !is_open => Cell::Blob(bytes.clone()),
        Value::Date(date) => Cell::Text(date.to_string()),
        Value::Time(time) => Cell::Text(time.to_string()),
        Value::Timestamp(instant) => Cell::Text(
            TimeZone::UTC.to_datetime(Timestamp::from_nanosecond(instant.nanos())?).to_string().replace('T', " "),
        ),
        _ => Cell::Blob(json::to_text(value)?.into()),
    })
}

pub fn load(cell: ValueRef, kind: &Type) -> Result<Value> {
    let value = match (cell, kind) {
        (ValueRef::Null, _) => Value::Null,
        (ValueRef::Integer(number), Type::Boolean) => Value::Boolean(number != 0),
        (ValueRef::Integer(number), _) => number.try_into().map_or(Value::Long(number), Value::Int),
        (ValueRef::Real(real), _) => Value::Double(real),
        (ValueRef::Text(text), Type::Timestamp) if let Ok(time) = String::from_utf8_lossy(text).parse() => {
            Value::Timestamp(TimeZone::UTC.to_timestamp(time)?.into())
        }
        (ValueRef::Text(text), _) => Value::Text(String::from_utf8_lossy(text).into()),
        (ValueRef::Blob(bytes), Type::Bytes) => Value::Bytes(bytes.into()),
        (ValueRef::Blob(bytes), _) => json::from_text(str::from_utf8(bytes)?, kind)?,
    };
    if value.is_exactly(kind) { Ok(value) } else { Ok(value.coerce(kind, &TimeFormats::NONE)?.into_owned()) }
}
