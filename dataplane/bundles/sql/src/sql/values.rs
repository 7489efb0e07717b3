//! Values as the text that databases and Java read and print.

use super::Dialect;
use jiff::civil::DateTime;
use penstock_api::expression::java_time::Zone;
use penstock_record::{Value, json};
use std::borrow::Cow;
use std::fmt::Write;
use std::sync::LazyLock;

/// As `java.sql.Timestamp` prints it.
pub fn local_text(time: DateTime) -> String {
    trim_fraction(format!("{} {:.9}", time.date(), time.time()))
}

/// Leaves at least one digit after the point.
pub fn trim_fraction(mut text: String) -> String {
    let digits = text.trim_end_matches('0');
    text.truncate(digits.len() + usize::from(digits.ends_with('.')));
    text
}

/// A timestamp is in the host's zone, and what is nested is JSON.
pub fn plain_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Date(date) => date.to_string().into(),
        Value::Time(time) => time.to_string().into(),
        Value::Timestamp(_) if let Some(local) = value.local() => local_text(local).into(),
        _ if value.is_nested()
            && let Ok(text) = json::to_text(value) =>
        {
            text.into()
        }
        _ => value.text(),
    }
}

/// A timestamp has the host's offset, so it suits a column with a zone and one without.
pub fn postgres_text(value: &Value) -> Cow<'_, str> {
    static HOST: LazyLock<Zone> = LazyLock::new(Zone::system);
    match value {
        Value::Bytes(bytes) => format!("\\x{}", hex(bytes)).into(),
        Value::Timestamp(instant) if let Ok((local, offset)) = instant.local(&HOST) => {
            format!("{}{offset}", local_text(local)).into()
        }
        Value::Array(items) => format!("{{{}}}", Vec::from_iter(items.iter().map(array_item)).join(",")).into(),
        _ => plain_text(value),
    }
}

fn array_item(item: &Value) -> Cow<'_, str> {
    let text = postgres_text(item);
    let is_special = |c: char| c.is_whitespace() || matches!(c, '{' | '}' | ',' | '"' | '\\');
    match item {
        Value::Missing | Value::Null => "NULL".into(),
        Value::Array(_) => text,
        _ if !text.is_empty() && !text.contains(is_special) && !text.eq_ignore_ascii_case("null") => text,
        _ => format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")).into(),
    }
}

fn hex(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len() * 2);
    bytes.iter().for_each(|byte| _ = write!(text, "{byte:02x}"));
    text
}

impl Dialect {
    /// A number or a text as SQL, whatever the server's settings say about backslashes.
    pub fn literal(self, value: &Value) -> String {
        let text = plain_text(value);
        match self {
            _ if value.is_number() => text.into(),
            Dialect::Postgres if text.contains('\\') => {
                format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
            }
            Dialect::Mysql if text.contains(['\\', '\0']) => format!("_utf8mb4 X'{}'", hex(text.as_bytes())),
            Dialect::Sqlite if text.contains('\0') => format!("CAST(X'{}' AS TEXT)", hex(text.as_bytes())),
            _ => format!("'{}'", text.replace('\'', "''")),
        }
    }
}
