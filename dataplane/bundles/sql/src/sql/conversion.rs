//! A record's value as a column wants it.

use super::{decode_binary, plain_text};
use crate::database::Kind;
use penstock_api::{Error, Result};
use penstock_record::{TimeFormats, Type, Value, json, number};

/// What it cannot judge, such as a date in words, is left to the server. `binary` is the format of bytes in text.
///
/// Text and numbers always get the column's type, since MySQL compares them as numbers, and so `'a' = 0`.
pub fn for_column(value: &Value, kind: &Kind, binary: &str) -> Result<Value> {
    let coerce = |wanted: Type| value.coerce(&wanted, &TimeFormats::NONE).map(|it| it.into_owned());
    let temporal = || match kind {
        Kind::Date => Some(Type::Date),
        Kind::Time => Some(Type::Time),
        Kind::Timestamp | Kind::Instant => Some(Type::Timestamp),
        _ => None,
    };
    let wrong = |what| Error::data(format_args!("`{:.100}` is not {what}", value.text()));
    Ok(match (kind, value) {
        (_, Value::Missing | Value::Null) => Value::Null,
        (Kind::Text | Kind::Other, Value::Text(_)) | (Kind::Bytes | Kind::Other, Value::Bytes(_)) => value.clone(),
        (Kind::Bytes, Value::Text(text)) => Value::Bytes(decode_binary(text, binary).ok_or_else(|| wrong(binary))?),
        (Kind::Bytes, _) => coerce(Type::Bytes)?,
        (_, Value::Bytes(bytes)) => for_column(&str::from_utf8(bytes)?.into(), kind, binary)?,
        (Kind::Array(item), Value::Array(items)) => {
            let inner = |value| for_column(value, if matches!(value, Value::Array(_)) { kind } else { item }, binary);
            Value::Array(items.iter().map(inner).collect::<Result<_>>()?)
        }
        _ if value.is_nested() => Value::Text(json::to_text(value)?),
        (Kind::Text, _) => Value::Text(plain_text(value).into()),
        (_, Value::Text(text)) if text.trim().is_empty() => Value::Null,
        (Kind::Boolean, Value::Text(text)) => match &*text.trim().to_ascii_lowercase() {
            "true" | "t" | "yes" | "y" | "on" => Value::Boolean(true),
            "false" | "f" | "no" | "n" | "off" => Value::Boolean(false),
            digits => Value::Int(digits.parse().map_err(|_| wrong("a boolean"))?),
        },
        (Kind::Int | Kind::Long | Kind::Unsigned, Value::Int(_) | Value::Long(_)) => value.clone(),
        (Kind::Float | Kind::Double, Value::Text(_)) => coerce(Type::Double)?,
        (Kind::Float | Kind::Double, _) if value.is_number() => value.clone(),
        (_, Value::Boolean(truth)) if kind.is_number() => Value::Int((*truth).into()),
        _ if kind.is_number() => {
            let digits = number::decimal(value.text().trim()).ok_or_else(|| wrong("a number"))?;
            let whole = digits.split_once('.').filter(|(_, fraction)| fraction.bytes().all(|digit| digit == b'0'));
            match whole.map_or(&*digits, |(whole, _)| whole) {
                _ if matches!(kind, Kind::Decimal(_)) => Value::Decimal(digits),
                whole if whole.contains('.') => return Err(wrong("a whole number")),
                whole => whole.parse().map_or_else(|_| Value::Decimal(whole.into()), Value::Long),
            }
        }
        (_, Value::Text(text)) if text.parse::<i64>().is_err() && text.parse::<jiff::Timestamp>().is_err() => {
            value.clone()
        }
        (Kind::Date | Kind::Time, Value::Text(text)) if text.parse::<i64>().is_err() => {
            for_column(&coerce(Type::Timestamp)?, kind, binary)?
        }
        _ => temporal().map_or_else(|| Ok(value.clone()), coerce)?,
    })
}
