//! Reads documents as Jackson does.
//!
//! Nearly all of them need only `serde_json`. The few on which the two disagree are respelled and read again.

use super::Selection;
use serde_json::{Error, Value};

/// What to accept. Objects and arrays nest at most 127 deep, and whatever follows the first value is ignored.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub allows_comments: bool,
    /// Whether whole numbers beyond 64 bits keep their digits (see [`long_integer`]) or become decimals.
    pub keeps_long_integers: bool,
    /// In UTF-16 units.
    pub max_string_length: usize,
}

impl Default for Reading {
    fn default() -> Self {
        Self { allows_comments: false, keeps_long_integers: true, max_string_length: usize::MAX }
    }
}

/// The digits of a whole number beyond 64 bits. [`Value`] has no such number, so it is held as a string that starts
/// with a noncharacter, and is written as a number again.
#[inline]
pub fn long_integer(value: &Value) -> Option<&str> {
    value.as_str()?.strip_prefix(LONG_INTEGER).filter(|digits| is_long_integer(digits))
}

impl Reading {
    pub fn read(&self, text: &str) -> Result<Value, Error> {
        self.read_selected(text, &Selection::ALL)
    }

    /// Checks all of the text, but may leave out members that are not selected.
    pub fn read_selected(&self, text: &str, selection: &Selection) -> Result<Value, Error> {
        let may_be_long = text.len() > self.max_string_length;
        let selection = if may_be_long { &Selection::ALL } else { selection };
        let value = match selection.parse(text) {
            Ok(value) if !any(&value, &may_be_misread) => value,
            first => self.respell(text).map_or(first, |text| selection.parse(&text))?,
        };
        let is_long =
            |value: &Value| value.as_str().is_some_and(|text| text.encode_utf16().count() > self.max_string_length);
        if may_be_long && any(&value, &is_long) {
            let message = format!("a string is longer than the limit of {} characters", self.max_string_length);
            return Err(Error::io(std::io::Error::other(message)));
        }
        Ok(value)
    }

    /// `None` if there is nothing to change.
    fn respell(&self, text: &str) -> Option<String> {
        let (mut out, mut rest) = (String::with_capacity(text.len()), text);
        while let Some(at) = rest.find(|c| matches!(c, '"' | '/' | '-' | '0'..='9')) {
            out.push_str(&rest[..at]);
            rest = &rest[at..];
            rest = match rest.as_bytes() {
                [b'"', ..] => copy_string(rest, &mut out),
                [b'/', kind @ (b'/' | b'*'), ..] if self.allows_comments => {
                    out.push(' ');
                    let after = if *kind == b'/' { rest.split_once(['\n', '\r']) } else { rest[2..].split_once("*/") };
                    after.map_or("", |(_, after)| after)
                }
                _ => {
                    let length = rest[1..].find(|c| !matches!(c, '0'..='9' | '.' | 'e' | 'E' | '+' | '-'));
                    let (number, after) = rest.split_at(length.map_or(rest.len(), |length| length + 1));
                    let is_key = after.trim_start().starts_with(':');
                    match number {
                        "-0" => out.push('0'),
                        _ if self.keeps_long_integers && !is_key && is_long_integer(number) => {
                            out.extend(["\"", LONG_INTEGER, number, "\""]);
                        }
                        _ => out.push_str(number),
                    }
                    after
                }
            };
        }
        Some(out + rest).filter(|out| out != text)
    }
}

const LONG_INTEGER: &str = "\u{fdd0}";

fn is_long_integer(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let is_whole = digits.len() > 18 && !digits.starts_with('0') && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_whole && text.parse::<i64>().is_err() && text.parse::<u64>().is_err()
}

/// `serde_json` makes decimals of `-0` and of long whole numbers.
fn may_be_misread(value: &Value) -> bool {
    value.is_f64() && value.as_f64().is_some_and(|number| number.abs() > 9e18 || number.to_bits() == 1 << 63)
}

fn any(value: &Value, test: &impl Fn(&Value) -> bool) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| any(item, test)),
        Value::Object(members) => members.values().any(|member| any(member, test)),
        scalar => test(scalar),
    }
}

/// Copies the string that starts the text, and gives the rest. Half a surrogate pair becomes `?`, as Java encodes it.
fn copy_string<'t>(text: &'t str, out: &mut String) -> &'t str {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix(r"\u")?.get(..4)?, 16).ok();
    let mut rest = &text[1..];
    out.push('"');
    while let Some(at) = rest.find(['"', '\\']) {
        out.push_str(&rest[..at]);
        rest = &rest[at..];
        let (kept, length) = match unit(rest) {
            _ if rest.starts_with('"') => {
                out.push('"');
                return &rest[1..];
            }
            Some(0xd800..0xdc00) if matches!(unit(&rest[6..]), Some(0xdc00..0xe000)) => (&rest[..12], 12),
            Some(0xd800..0xe000) => ("?", 6),
            _ => rest.get(..2).map_or((r"\", 1), |pair| (pair, 2)),
        };
        out.push_str(kept);
        rest = &rest[length..];
    }
    out.push_str(rest);
    ""
}
