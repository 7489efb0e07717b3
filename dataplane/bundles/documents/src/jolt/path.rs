//! Keys between dots, which say where to write or where to look.

use super::key::Key;

/// It holds only literals, templates, indexes and lookups. With no keys, it is the place where it starts.
#[derive(PartialEq)]
pub struct Path(pub Vec<Key>);

impl Path {
    pub fn parse(source: &str) -> Result<Path, String> {
        let (mut keys, mut rest) = (vec![], if source.trim().is_empty() { "" } else { source });
        while !rest.is_empty() {
            let text;
            (text, rest) = rest.split_at(key_length(rest));
            rest = rest.strip_prefix('.').unwrap_or(rest);
            match Key::parse(text)? {
                _ if text.is_empty() => {}
                key @ (Key::Literal(_) | Key::Template(_) | Key::Index(_) | Key::Lookup(_)) => keys.push(key),
                _ => return Err(format!("`{text}` cannot be part of the path `{source}`")),
            }
        }
        Ok(Path(keys))
    }
}

/// A key ends before a dot or a bracket, and a lookup in parentheses ends with them.
fn key_length(text: &str) -> usize {
    let (mut bytes, mut is_in_lookup) = (text.bytes().enumerate(), false);
    while let Some((at, byte)) = bytes.next() {
        let follows_at = text.as_bytes()[..at].ends_with(b"@");
        match byte {
            b'\\' => _ = bytes.next(),
            b'(' if follows_at => is_in_lookup = true,
            b')' if is_in_lookup && text.starts_with('@') => return at + 1,
            b')' => is_in_lookup = false,
            b'.' if !is_in_lookup => return at,
            b'[' if !is_in_lookup && at > 0 && !follows_at => return at,
            _ => {}
        }
    }
    text.len()
}
