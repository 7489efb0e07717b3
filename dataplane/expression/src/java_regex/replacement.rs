//! Java's replacement strings.

use super::{Captures, RegexError};
use crate::MAX_TEXT_BYTES;

/// Text in which `$1` and `${name}` stand for groups and a backslash quotes the next character.
///
/// As in Java, a malformed one is an error only once something matches.
#[derive(Clone, Debug)]
pub struct Replacement(Vec<Piece>);

impl Replacement {
    pub fn new(text: &str) -> Self {
        let (mut pieces, mut rest) = (Vec::new(), text);
        while !rest.is_empty() {
            let (piece, after) = next_piece(rest);
            pieces.push(piece);
            rest = after;
        }
        Self(pieces)
    }

    /// A replacement in which nothing is special.
    pub fn literal(text: &str) -> Self {
        Self(vec![Piece::Text(text.to_owned())])
    }

    /// Escapes text for use inside a replacement: Java's `quoteReplacement`.
    pub fn quote(text: &str) -> String {
        text.replace('\\', r"\\").replace('$', r"\$")
    }

    /// Appends what replaces one match.
    pub fn expand(&self, captures: &Captures, out: &mut String) -> Result<(), RegexError> {
        let missing = |group| RegexError::Replacement(format!("the pattern has no group {group}"));
        let limit = out.len() + captures.whole.len() + MAX_TEXT_BYTES;
        for piece in &self.0 {
            match piece {
                Piece::Text(text) => out.push_str(text),
                Piece::Numbered(digits) => {
                    // The group is the longest run of digits that names one, and the other digits are text.
                    let count = captures.regex.group_count();
                    let numbers = (1..=digits.len().min(9)).map_while(|end| Some((digits[..end].parse().ok()?, end)));
                    let known = numbers.take_while(|(group, _): &(usize, _)| *group <= count).last();
                    let (group, end) = known.ok_or_else(|| missing(&digits[..1]))?;
                    out.extend([captures.get(group).unwrap_or(""), &digits[end..]]);
                }
                Piece::Named(name) => {
                    let known = captures.regex.group_names().find(|(known, _)| known == name);
                    out.extend(captures.get(known.ok_or_else(|| missing(name))?.1));
                }
                Piece::Malformed(reason) => return Err(RegexError::Replacement((*reason).to_owned())),
            }
            if out.len() > limit {
                return Err(RegexError::TooLarge);
            }
        }
        Ok(())
    }

    pub(super) fn uses_groups(&self) -> bool {
        self.0.iter().any(|piece| !matches!(piece, Piece::Text(_)))
    }
}

#[derive(Clone, Debug)]
enum Piece {
    Text(String),
    Numbered(String),
    Named(String),
    Malformed(&'static str),
}

fn next_piece(text: &str) -> (Piece, &str) {
    let mut chars = text.chars();
    match (chars.next(), chars.next()) {
        (Some('\\'), Some(quoted)) => (Piece::Text(quoted.into()), chars.as_str()),
        (Some('\\'), None) => (Piece::Malformed("it ends in a backslash; write two for one"), ""),
        (Some('$'), Some('{')) if let Some((name, rest)) = chars.as_str().split_once('}') => {
            (Piece::Named(name.to_owned()), rest)
        }
        (Some('$'), Some('0'..='9')) => {
            let (digits, rest) = text[1..].split_at(text[1..].bytes().take_while(u8::is_ascii_digit).count());
            (Piece::Numbered(digits.to_owned()), rest)
        }
        (Some('$'), _) => (Piece::Malformed(r"a $ must name a group; write \$ for a dollar sign"), ""),
        _ => {
            let (plain, rest) = text.split_at(text.find(['\\', '$']).unwrap_or(text.len()));
            (Piece::Text(plain.to_owned()), rest)
        }
    }
}
