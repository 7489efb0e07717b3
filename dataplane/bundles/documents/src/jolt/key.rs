//! The notation of one key, on either side of a rule.

use super::glob::Glob;
use super::path::Path;

#[derive(PartialEq)]
pub enum Key {
    Literal(String),
    /// `a*b`
    Glob(Glob),
    /// `a&(1,2)b`
    Template(Vec<Piece>),
    /// `[...]`
    Index(Index),
    /// `@(1,a.b)`
    Lookup(Lookup),
    /// `$1`: a key as a value.
    Name(Reference),
    /// `#text`
    Constant(String),
    /// `@`
    Current,
}

#[derive(PartialEq)]
pub enum Piece {
    Text(String),
    Key(Reference),
}

#[derive(PartialEq)]
pub enum Index {
    /// `[]`
    Append,
    Fixed(usize),
    /// `[&1]`
    Key(Reference),
    /// `[#2]`: how many keys have matched below the level that far up.
    Count(usize),
    Lookup(Lookup),
}

/// The key that was matched some levels up, or from group 1 on, what one of its stars took.
#[derive(Clone, Copy, PartialEq)]
pub struct Reference {
    pub up: usize,
    pub group: usize,
}

/// A value of the document, by a path from some levels up.
#[derive(PartialEq)]
pub struct Lookup {
    pub up: usize,
    pub path: Path,
}

impl Key {
    /// A backslash makes the next character plain.
    pub fn parse(source: &str) -> Result<Key, String> {
        let (mut text, mut active, mut chars) = (String::new(), String::new(), source.chars());
        while let Some(c) = chars.next() {
            active.extend((c != '\\').then_some(c));
            text.extend(if c == '\\' { chars.next() } else { Some(c) });
        }
        let key = match &*active {
            "@" if text == "@" => Some(Key::Current),
            _ if active.starts_with('[') => Index::parse(&text).map(Key::Index),
            _ if active.contains('@') => Lookup::parse(source).map(Key::Lookup),
            _ if active.contains('$') => text.strip_prefix('$').and_then(Reference::parse).map(Key::Name),
            _ if active.contains('[') || active.contains('&') && active.contains('*') => None,
            _ if active.contains('&') => template(&text).map(Key::Template),
            _ if active.contains('*') => Some(Key::Glob(Glob::new(&text))),
            _ if active.contains('#') => text
                .strip_prefix('#')
                .filter(|rest| !rest.is_empty())
                .and_then(bare)
                .map(|text| Key::Constant(text.into())),
            _ => Some(Key::Literal(text)),
        };
        key.ok_or_else(|| format!("`{source}` is not a valid key; put a backslash before a plain @, $, &, #, * or ["))
    }
}

impl Index {
    fn parse(text: &str) -> Option<Index> {
        let inside = text.strip_prefix('[')?.strip_suffix(']')?;
        match inside.split_at_checked(1) {
            _ if inside.is_empty() => Some(Index::Append),
            Some(("&", rest)) => Reference::parse(rest).map(Index::Key),
            Some(("#", "")) => Some(Index::Count(0)),
            Some(("#", rest)) => rest.parse().ok().map(Index::Count),
            Some(("@", _)) => Lookup::parse(inside).map(Index::Lookup),
            _ => index(inside).map(Index::Fixed),
        }
    }
}

impl Reference {
    /// Reads what follows `&` or `$`.
    fn parse(text: &str) -> Option<Reference> {
        let (up, group) = match text {
            "" => ("0", "0"),
            _ if text.starts_with('(') => bare(text).map(|inside| inside.split_once(',').unwrap_or((inside, "0")))?,
            _ => (text, "0"),
        };
        Some(Reference { up: up.parse().ok()?, group: group.parse().ok()? })
    }
}

impl Lookup {
    fn parse(text: &str) -> Option<Lookup> {
        let inside = bare(text.strip_prefix('@')?).filter(|inside| !inside.is_empty() && !inside.contains('@'))?;
        let has_level = inside.starts_with(|c: char| c.is_ascii_digit());
        let (up, path) = if has_level { inside.split_once(',').unwrap_or((inside, "")) } else { ("0", inside) };
        Some(Lookup { up: up.parse().ok()?, path: Path::parse(path).ok().filter(|_| !path.contains("[]"))? })
    }
}

/// An index that Java would take.
pub fn index(text: &str) -> Option<usize> {
    text.parse::<i32>().ok()?.try_into().ok()
}

/// The text without the parentheses around it. `None` if they do not close.
fn bare(text: &str) -> Option<&str> {
    text.strip_prefix('(').map_or(Some(text), |rest| rest.strip_suffix(')'))
}

fn template(text: &str) -> Option<Vec<Piece>> {
    let mut parts = text.split('&');
    let mut pieces = vec![Piece::Text(parts.next()?.into())];
    for part in parts {
        let rest = part.trim_start_matches(|c| matches!(c, '0'..='9' | '(' | ')' | ','));
        pieces.extend([Piece::Key(Reference::parse(&part[..part.len() - rest.len()])?), Piece::Text(rest.into())]);
    }
    pieces.retain(|piece| !matches!(piece, Piece::Text(text) if text.is_empty()));
    Some(pieces)
}
