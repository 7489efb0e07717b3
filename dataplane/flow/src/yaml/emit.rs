//! Lays out a tree as YAML whose every scalar reads back as the same text.

use serde_json::{Map, Value};

pub fn document(root: &Map<String, Value>) -> String {
    let mut out = String::new();
    map(&mut out, root, 0, false);
    out
}

/// YAML limits a key that is not introduced by `?` to 1024 characters.
const MAX_IMPLICIT_KEY_BYTES: usize = 1000;
const MAX_INLINE_LIST_BYTES: usize = 100;

/// `continues_line` is for a list's item, whose first key follows the dash.
fn map(out: &mut String, entries: &Map<String, Value>, indent: usize, continues_line: bool) {
    let margin = " ".repeat(indent);
    for (index, (key, item)) in entries.iter().enumerate() {
        if index > 0 || !continues_line {
            out.push_str(&margin);
        }
        match scalar(key, false) {
            key if key.len() > MAX_IMPLICIT_KEY_BYTES => out.push_str(&format!("? {key}\n{margin}:")),
            key => out.push_str(&format!("{key}:")),
        }
        value(out, item, indent + 2);
    }
}

/// Writes what follows a colon or a dash.
fn value(out: &mut String, item: &Value, indent: usize) {
    let margin = " ".repeat(indent);
    match item {
        Value::Object(entries) if !entries.is_empty() => {
            out.push('\n');
            map(out, entries, indent, false);
        }
        Value::Array(items) if items.iter().any(Value::is_object) || inline(item).len() > MAX_INLINE_LIST_BYTES => {
            out.push('\n');
            for item in items {
                out.push_str(&format!("{margin}-"));
                match item {
                    Value::Object(entries) if !entries.is_empty() => {
                        out.push(' ');
                        map(out, entries, indent + 2, true);
                    }
                    _ => value(out, item, indent + 2),
                }
            }
        }
        Value::String(text) if suits_block(text) => {
            out.push_str(if text.ends_with('\n') { " |\n" } else { " |-\n" });
            for line in text.lines() {
                out.extend([if line.is_empty() { "" } else { &margin }, line, "\n"]);
            }
        }
        Value::String(text) => out.push_str(&format!(" {}\n", scalar(text, false))),
        _ => out.push_str(&format!(" {}\n", inline(item))),
    }
}

fn inline(item: &Value) -> String {
    match item {
        Value::String(text) => scalar(text, true),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(inline)).join(", ")),
        _ => item.to_string(),
    }
}

fn scalar(text: &str, in_brackets: bool) -> String {
    if suits_plain(text) && !(in_brackets && text.contains([',', '[', ']', '{', '}', ':', '?'])) {
        return text.to_owned();
    }
    // Single quotes keep regular expressions and JSON free of backslashes.
    if text.contains(['\\', '"']) && text.chars().all(is_printable) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' | '\n' | '\r' | '\t' => c.escape_default().to_string(),
        _ if is_printable(c) => c.to_string(),
        _ => format!("\\u{:04x}", u32::from(c)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// Also leaves to quotes what other YAML readers would change, such as `no`, `0777` and `1.10`.
fn suits_plain(text: &str) -> bool {
    let is_word =
        ["null", "yes", "no", "on", "off", "y", "n", "true", "false"].iter().any(|w| w.eq_ignore_ascii_case(text));
    let looks_numeric = text.chars().all(|c| c.is_ascii_digit() || ".:_-+eExo".contains(c)) || text.starts_with("0x");
    let is_exact = text == "true" || text == "false" || text.parse::<u64>().is_ok_and(|n| n.to_string() == text);
    let starts_well = text.starts_with(|c: char| c.is_alphanumeric() || "/_(".contains(c)) || text.starts_with("./");
    let ends_well = !text.ends_with(|c: char| c == ':' || c.is_whitespace());
    let is_one_token = !text.contains(": ") && !text.contains(" #") && text.chars().all(is_printable);
    is_exact || starts_well && ends_well && is_one_token && !is_word && !looks_numeric
}

/// A literal block cannot simply start with white space, end in a blank line, or hold escapes.
fn suits_block(text: &str) -> bool {
    let body = text.strip_suffix('\n').unwrap_or(text);
    body.contains('\n')
        && !body.starts_with(char::is_whitespace)
        && !body.ends_with(char::is_whitespace)
        && body.chars().all(|c| is_printable(c) || c == '\n' || c == '\t')
}

fn is_printable(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}
