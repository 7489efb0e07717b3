//! JSON text as NiFi reads and writes it.

use super::long_integer;
use crate::java_number::write_decimal;
use serde_json::Value;
use std::fmt::Write;

/// How Jackson writes JSON.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    /// A line for each member, and arrays on the line where they start.
    pub is_pretty: bool,
    pub escaping: Escaping,
}

/// Which characters of a string are escaped, besides those that JSON requires.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Escaping {
    #[default]
    Required,
    /// Those that take two UTF-16 units, as when Jackson writes bytes.
    Supplementary,
    NonAscii,
    /// Slashes and DEL too, as Commons Text does.
    Thorough,
}

/// Reads the first value in `text`. Like NiFi, it ignores whatever follows.
pub fn parse(text: &str) -> Result<Value, serde_json::Error> {
    serde_json::Deserializer::from_str(text).into_iter().next().unwrap_or_else(|| serde_json::from_str(text))
}

/// Compact JSON, with decimals as Java prints them.
pub fn to_json(value: &Value) -> String {
    let mut out = String::new();
    Style::default().write(value, &mut out);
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

impl Style {
    /// Appends the value, with decimals as Java prints them.
    pub fn write(self, value: &Value, out: &mut String) {
        self.write_at(0, value, out);
    }

    fn write_at(self, depth: usize, value: &Value, out: &mut String) {
        let space = self.is_pretty.then_some(' ');
        match value {
            Value::Number(number) if number.is_f64() => write_decimal(number.as_f64().unwrap_or_default(), out),
            Value::Number(number) if let Some(whole) = number.as_i64() => {
                out.push_str(itoa::Buffer::new().format(whole))
            }
            Value::String(_) if let Some(digits) = long_integer(value) => out.push_str(digits),
            Value::String(text) => write_string(text, self.escaping, out),
            Value::Array(items) => {
                out.push('[');
                for (index, item) in items.iter().enumerate() {
                    out.extend((index > 0).then_some(',').into_iter().chain(space));
                    self.write_at(depth, item, out);
                }
                out.extend(space.into_iter().chain([']']));
            }
            Value::Object(members) => {
                out.push('{');
                for (index, (key, member)) in members.iter().enumerate() {
                    out.extend((index > 0).then_some(','));
                    self.break_line(depth + 1, out);
                    write_string(key, self.escaping, out);
                    out.push_str(if self.is_pretty { " : " } else { ":" });
                    self.write_at(depth + 1, member, out);
                }
                if members.is_empty() {
                    out.extend(space);
                } else {
                    self.break_line(depth, out);
                }
                out.push('}');
            }
            _ => _ = write!(out, "{value}"),
        }
    }

    fn break_line(self, depth: usize, out: &mut String) {
        if self.is_pretty {
            out.push('\n');
            out.extend(std::iter::repeat_n("  ", depth));
        }
    }
}

/// Appends a string in its quotes.
pub fn write_string(text: &str, escaping: Escaping, out: &mut String) {
    let (first_escaped_byte, slash) = match escaping {
        Escaping::Required => (0xff, b'"'),
        Escaping::Supplementary => (0xf0, b'"'),
        Escaping::NonAscii => (0x80, b'"'),
        Escaping::Thorough => (0x7f, b'/'),
    };
    let is_escaped = |byte| matches!(byte, ..b' ' | b'"' | b'\\') || byte >= first_escaped_byte || byte == slash;
    let mut rest = text;
    out.push('"');
    while let Some(at) = rest.bytes().position(is_escaped) {
        let mut chars = rest[at..].chars();
        out.push_str(&rest[..at]);
        match chars.next().unwrap_or_default() {
            c @ ('"' | '\\' | '/') => out.extend(['\\', c]),
            '\u{8}' => out.push_str(r"\b"),
            '\t' => out.push_str(r"\t"),
            '\n' => out.push_str(r"\n"),
            '\u{c}' => out.push_str(r"\f"),
            '\r' => out.push_str(r"\r"),
            c => c.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(out, r"\u{unit:04X}")),
        }
        rest = chars.as_str();
    }
    out.extend([rest, "\""]);
}

/// Appends a value as Java's `toString` shows it: `{name=text, list=[1, null]}`.
pub fn write_plain(value: &Value, out: &mut String) {
    match value {
        Value::String(text) => out.push_str(long_integer(value).unwrap_or(text)),
        Value::Array(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.extend((index > 0).then_some(", "));
                write_plain(item, out);
            }
            out.push(']');
        }
        Value::Object(members) => {
            out.push('{');
            for (index, (key, member)) in members.iter().enumerate() {
                out.extend([if index > 0 { ", " } else { "" }, key, "="]);
                write_plain(member, out);
            }
            out.push('}');
        }
        _ => Style::default().write(value, out),
    }
}
