//! JSON text as NiFi reads and writes it.

use crate::java_number::write_decimal;
use serde_json::Value;
use std::fmt::Write;

/// Reads the first value in `text`. Like NiFi, it ignores whatever follows.
pub fn parse(text: &str) -> Result<Value, serde_json::Error> {
    serde_json::Deserializer::from_str(text).into_iter().next().unwrap_or_else(|| serde_json::from_str(text))
}

/// Compact JSON, with decimals as Java prints them.
pub fn to_json(value: &Value) -> String {
    let mut out = String::new();
    write_json(value, &mut out);
    out
}

/// A result as `jsonPath()` gives it: a string has no quotes, null is empty, and an array of one is that one.
pub fn to_attribute(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) if items.len() == 1 => to_attribute(&items[0]),
        _ => to_json(value),
    }
}

fn write_json(value: &Value, out: &mut String) {
    match value {
        Value::Number(number) if number.is_f64() => write_decimal(number.as_f64().unwrap_or_default(), out),
        Value::String(text) => write_string(text, out),
        Value::Array(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.extend((index > 0).then_some(','));
                write_json(item, out);
            }
            out.push(']');
        }
        Value::Object(members) => {
            out.push('{');
            for (index, (key, member)) in members.iter().enumerate() {
                out.extend((index > 0).then_some(','));
                write_string(key, out);
                out.push(':');
                write_json(member, out);
            }
            out.push('}');
        }
        _ => _ = write!(out, "{value}"),
    }
}

fn write_string(text: &str, out: &mut String) {
    out.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\u{8}' => out.push_str(r"\b"),
            '\t' => out.push_str(r"\t"),
            '\n' => out.push_str(r"\n"),
            '\u{c}' => out.push_str(r"\f"),
            '\r' => out.push_str(r"\r"),
            ..' ' => _ = write!(out, r"\u{:04X}", u32::from(c)),
            _ => out.push(c),
        }
    }
    out.push('"');
}
