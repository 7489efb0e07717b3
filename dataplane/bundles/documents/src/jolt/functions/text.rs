//! Functions of strings. Positions count UTF-16 units, as in Java.

use super::numbers::int;
use super::{each, led, list, plain, string};
use penstock_api::expression::MAX_TEXT_BYTES;
use penstock_api::expression::java_regex::{Regex, Replacement};
use penstock_text::recent::Recent;
use serde_json::Value;

/// Nulls and empty strings are left out. As in Jolt, a separator is left over if the last is one of them.
pub fn join(separator: &str, items: &[&Value]) -> Option<Value> {
    let mut text = String::new();
    for (item, number) in items.iter().zip(1..).filter(|(item, _)| !item.is_null() && item.as_str() != Some("")) {
        text.extend([&*plain(item), if number < items.len() { separator } else { "" }]);
        if text.len() > MAX_TEXT_BYTES {
            return None;
        }
    }
    Some(text.into())
}

pub fn split(all: &[&Value]) -> Option<Value> {
    let (pattern, rest) = led(all)?;
    let regex = regex(string(pattern)?)?;
    each(&rest, |value| Some(regex.split(string(value)?).ok()?.into()))
}

pub fn substring(all: &[&Value]) -> Option<Value> {
    let [text, start, end] = all else { return None };
    let (start, end) = (usize::try_from(int(start)?).ok()?, usize::try_from(int(end)?).ok()?);
    let units: Vec<u16> = string(text)?.encode_utf16().take(end).collect();
    let part = units.get(start..end).filter(|part| !part.is_empty())?;
    Some(char::decode_utf16(part.iter().copied()).map(|decoded| decoded.unwrap_or('?')).collect::<String>().into())
}

/// The text, and what it lacks of the width.
pub fn padding<'v>(all: &[&'v Value]) -> Option<(&'v str, String)> {
    let (text, rest) = led(all)?;
    let [width, filler, ..] = list(&rest)?[..] else { return None };
    let (text, width) = (string(text)?, int(width).filter(|width| (1..=500).contains(width))? as usize);
    let filler = string(filler).filter(|filler| filler.encode_utf16().count() == 1)?;
    Some((text, filler.repeat(width.saturating_sub(text.encode_utf16().count()))))
}

pub fn replace([text, old, new]: [&str; 3]) -> Option<Value> {
    (text.matches(old).count().saturating_mul(new.len()) <= MAX_TEXT_BYTES).then(|| text.replace(old, new).into())
}

pub fn replace_all([text, pattern, new]: [&str; 3]) -> Option<Value> {
    regex(pattern)?.replace_all(text, &Replacement::new(new)).ok().map(Value::from)
}

fn regex(pattern: &str) -> Option<Regex> {
    thread_local!(static RECENT: Recent<Option<Regex>> = Recent::default());
    RECENT.with(|recent| recent.get(pattern).unwrap_or_else(|| recent.keep(pattern, Regex::new(pattern).ok())))
}
