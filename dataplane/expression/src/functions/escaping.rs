//! Escaping for JSON, CSV, XML and HTML, with the same choices of character as NiFi.

use super::entities::ENTITIES;
use super::{Function, on_text};
use crate::error::excerpt;
use crate::java_string;
use crate::node::{Call, Env};
use crate::value::{Outcome, Value};
use std::fmt::Write;

pub(super) const FUNCTIONS: &[Function] = &[
    on_text("escapeJson", &[], |call, env| translate(call, env, escape_json)),
    on_text("escapeCsv", &[], |call, env| translate(call, env, escape_csv)),
    on_text("escapeXml", &[], |call, env| translate(call, env, |text| escape_markup(text, Markup::Xml))),
    on_text("escapeHtml3", &[], |call, env| translate(call, env, |text| escape_markup(text, Markup::Html3))),
    on_text("escapeHtml4", &[], |call, env| translate(call, env, |text| escape_markup(text, Markup::Html4))),
    on_text("unescapeJson", &[], |call, env| {
        call.map_text(env, Value::EMPTY, |text| match unescape_json(&text) {
            Some(text) => Value::built(text),
            None => Err(call.error(format_args!(r"{} has a \u without four hex digits", excerpt(&text)))),
        })
    }),
    on_text("unescapeCsv", &[], |call, env| translate(call, env, unescape_csv)),
    on_text("unescapeXml", &[], |call, env| translate(call, env, |text| unescape_markup(text, Markup::Xml))),
    on_text("unescapeHtml3", &[], |call, env| translate(call, env, |text| unescape_markup(text, Markup::Html3))),
    on_text("unescapeHtml4", &[], |call, env| translate(call, env, |text| unescape_markup(text, Markup::Html4))),
];

fn translate<'a>(call: &'a Call, env: &Env<'a>, change: fn(&str) -> String) -> Outcome<'a> {
    call.map_text(env, Value::EMPTY, |text| Value::built(change(&text)))
}

const CONTROLS: [(u8, u8); 5] = [(0x08, b'b'), (b'\t', b't'), (b'\n', b'n'), (0x0C, b'f'), (b'\r', b'r')];

fn escape_json(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for unit in text.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ (b'"' | b'\\' | b'/')) => out.extend(['\\', byte.into()]),
            Ok(byte @ b' '..=b'~') => out.push(byte.into()),
            Ok(byte) if let Some((_, letter)) = CONTROLS.iter().find(|(control, _)| *control == byte) => {
                out.extend(['\\', (*letter).into()]);
            }
            _ => _ = write!(out, r"\u{unit:04X}"),
        }
    }
    out
}

/// Reads Java's escapes, which include octal. An unknown one just loses its backslash.
fn unescape_json(text: &str) -> Option<String> {
    let (mut units, mut rest) = (Vec::with_capacity(text.len()), text);
    while let Some((plain, escape)) = rest.split_once('\\') {
        units.extend(plain.encode_utf16());
        let (unit, length) = match escape.bytes().next() {
            Some(b'u') => {
                let digits = escape.trim_start_matches('u');
                let digits = digits.strip_prefix('+').unwrap_or(digits);
                (u16::from_str_radix(digits.get(..4)?, 16).ok()?, escape.len() - digits.len() + 4)
            }
            Some(first @ b'0'..=b'7') => {
                let digits = escape.bytes().take(if first <= b'3' { 3 } else { 2 });
                let length = digits.take_while(|digit| matches!(digit, b'0'..=b'7')).count();
                (u16::from_str_radix(&escape[..length], 8).ok()?, length)
            }
            Some(b'\\') => (b'\\'.into(), 1),
            Some(byte) if let Some((control, _)) = CONTROLS.iter().find(|(_, letter)| *letter == byte) => {
                ((*control).into(), 1)
            }
            _ => {
                rest = escape;
                continue;
            }
        };
        units.push(unit);
        rest = &escape[length..];
    }
    units.extend(rest.encode_utf16());
    Some(java_string::from_units(&units))
}

fn escape_csv(text: &str) -> String {
    if text.contains([',', '"', '\r', '\n']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text.to_owned() }
}

fn unescape_csv(text: &str) -> String {
    let inside = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inside.map_or_else(|| text.to_owned(), |inside| inside.replace("\"\"", "\""))
}

#[derive(Clone, Copy, PartialEq)]
enum Markup {
    Xml,
    Html3,
    Html4,
}

impl Markup {
    /// The ASCII entities, then the others.
    fn entities(self) -> [&'static [(char, &'static str)]; 2] {
        const ASCII: &[(char, &str)] = &[('"', "quot"), ('&', "amp"), ('<', "lt"), ('>', "gt"), ('\'', "apos")];
        match self {
            Self::Xml => [ASCII, &[]],
            Self::Html3 => [&ASCII[..4], &ENTITIES[..ENTITIES.partition_point(|(c, _)| *c <= '\u{ff}')]],
            Self::Html4 => [&ASCII[..4], ENTITIES],
        }
    }
}

fn escape_markup(text: &str, markup: Markup) -> String {
    let (entities, mut out) = (markup.entities(), String::with_capacity(text.len()));
    for c in text.chars() {
        match (entities[usize::from(!c.is_ascii())].iter().find(|(known, _)| *known == c), c) {
            (Some((_, name)), _) => out.extend(["&", name, ";"]),
            _ if markup != Markup::Xml => out.push(c),
            // XML 1.0 cannot hold these at all.
            (_, '\0'..='\u{8}' | '\u{b}' | '\u{c}' | '\u{e}'..='\u{1f}' | '\u{fffe}' | '\u{ffff}') => {}
            (_, '\u{7f}'..='\u{84}' | '\u{86}'..='\u{9f}') => _ = write!(out, "&#{};", u32::from(c)),
            _ => out.push(c),
        }
    }
    out
}

fn unescape_markup(text: &str, markup: Markup) -> String {
    let mut pieces = text.split('&');
    let mut units: Vec<u16> = pieces.next().unwrap_or_default().encode_utf16().collect();
    for piece in pieces {
        let entity = piece.split_once(';').and_then(|(name, rest)| Some((code_point(name, markup)?, rest)));
        let (point, rest) = entity.unwrap_or(('&'.into(), piece));
        match char::from_u32(point) {
            Some(c) => units.extend_from_slice(c.encode_utf16(&mut [0; 2])),
            // Half of a surrogate pair, whose other half may be the next entity.
            None => units.push(point as u16),
        }
        units.extend(rest.encode_utf16());
    }
    java_string::from_units(&units)
}

fn code_point(entity: &str, markup: Markup) -> Option<u32> {
    let Some(number) = entity.strip_prefix('#') else {
        return markup.entities().into_iter().flatten().find(|(_, name)| *name == entity).map(|(c, _)| (*c).into());
    };
    let (digits, radix) = number.strip_prefix(['x', 'X']).map_or((number, 10), |digits| (digits, 16));
    u32::from_str_radix(digits, radix).ok().filter(|point| *point <= char::MAX.into() && !digits.starts_with('+'))
}
