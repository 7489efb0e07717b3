//! The values of placeholders, from `sql.args.N.type`, `.value` and `.format`.

use super::{Dialect, local_text};
use crate::database::{Kind, Statement};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::civil::{Date, DateTime, Time};
use penstock_api::expression::java_time::{Pattern, Zone};
use penstock_api::{Error, Result};
use penstock_record::{Type, Value, number};

/// No message quotes a value, which may be a secret.
pub fn bind<'a>(sql: &str, dialect: Dialect, attribute: impl Fn(&str) -> Option<&'a str>) -> Result<Statement> {
    if sql.trim().is_empty() {
        return Err(Error::data("there is no SQL"));
    }
    let mut statement = Statement::plain(sql);
    for place in 1..=dialect.placeholders(sql) {
        let [kind, text, format] =
            ["type", "value", "format"].map(|part| attribute(&format!("sql.args.{place}.{part}")));
        let Some(number) = kind.and_then(|kind| kind.trim().parse().ok()) else {
            return Err(Error::data(format_args!("`sql.args.{place}.type` must be the number of a JDBC type")));
        };
        let kind = Kind::from_jdbc(number);
        let value = text.map_or(Some(Value::Null), |text| parse(text, &kind, format.unwrap_or_default()));
        let wrong =
            || Error::data(format_args!("`sql.args.{place}.value` is not of the JDBC type {number} in its format"));
        statement.values.push(value.ok_or_else(wrong)?);
        statement.kinds.push(kind);
    }
    Ok(statement)
}

/// The format is `hex`, `base64`, or `ascii` for the text's own bytes.
pub fn decode_binary(text: &str, format: &str) -> Option<Vec<u8>> {
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
    match (format, text.as_bytes().as_chunks()) {
        ("" | "ascii", _) => Some(text.into()),
        ("base64", _) => BASE64_STANDARD.decode(text).ok(),
        ("hex", (pairs, [])) => pairs.iter().map(|[high, low]| Some(digit(*high)? << 4 | digit(*low)?)).collect(),
        _ => None,
    }
}

fn parse(text: &str, kind: &Kind, format: &str) -> Option<Value> {
    Some(match kind {
        Kind::Boolean => match &*text.to_ascii_lowercase() {
            "1" | "t" | "true" => Value::Boolean(true),
            "0" | "f" | "false" => Value::Boolean(false),
            _ => return None,
        },
        Kind::Int => Value::Int(text.parse().ok()?),
        Kind::Long => Value::Long(text.parse().ok()?),
        Kind::Float => Value::Float(number::real(text.trim())?),
        Kind::Double => Value::Double(number::real(text.trim())?),
        Kind::Decimal(_) => Value::Decimal(number::decimal(text)?),
        Kind::Bytes => Value::Bytes(decode_binary(text, format)?),
        Kind::Date => temporal(text, &Type::Date, format)?,
        Kind::Time => temporal(text, &Type::Time, format)?,
        Kind::Timestamp => temporal(text, &Type::Timestamp, format)?,
        _ => text.into(),
    })
}

fn temporal(text: &str, kind: &Type, format: &str) -> Option<Value> {
    let date = |form| Date::strptime(form, text).ok().map(DateTime::from);
    let instant = |instant| Value::from_instant(instant, kind);
    let local = match format {
        "" if let Ok(millis) = text.parse::<i64>() => {
            return instant(Value::from_nanos(i128::from(millis) * 1_000_000)?.instant()?);
        }
        "RFC_1123_DATE_TIME" => return instant(jiff::fmt::rfc2822::parse(text).ok()?.timestamp().into()),
        "BASIC_ISO_DATE" => Date::strptime("%Y%m%d", text.get(..8)?).ok()?.into(),
        "ISO_ORDINAL_DATE" => date("%Y-%j")?,
        "ISO_WEEK_DATE" => date("%G-W%V-%u")?,
        _ if format.is_empty() || format.starts_with("ISO_") => match kind {
            Type::Date => text.get(..10)?.parse::<Date>().ok()?.into(),
            Type::Time => return text.trim_end_matches('Z').parse::<Time>().ok().map(Value::Time),
            _ if let Ok(time) = text.parse::<jiff::Timestamp>() => return instant(time.into()),
            _ => text.parse().ok()?,
        },
        _ => {
            let parsed = Pattern::new(format).ok()?.parse(text).ok()?;
            match kind {
                Type::Timestamp => return instant(parsed.instant_or_epoch(&Zone::system()).ok()?),
                _ => parsed.date_time_or_epoch().ok()?,
            }
        }
    };
    Some(match kind {
        Type::Date => Value::Date(local.date()),
        Type::Time => Value::Time(local.time()),
        _ => Value::Text(local_text(local)),
    })
}
