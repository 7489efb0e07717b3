//! Java's view of text: positions count UTF-16 units, and white space has its own definitions.

use std::borrow::Cow;
use std::ops::Range;

pub(crate) fn length(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().map(char::len_utf16).sum() }
}

/// The units in `range`, or `None` if it is not within the text. Half of a surrogate pair becomes `?`, which is how
/// Java would encode it.
pub(crate) fn substring(text: Cow<'_, str>, range: Range<usize>) -> Option<Cow<'_, str>> {
    if text.is_ascii() {
        return text.get(range.clone()).is_some().then(|| slice(text, range));
    }
    let units: Vec<u16> = text.encode_utf16().collect();
    Some(Cow::Owned(from_units(units.get(range)?)))
}

pub(crate) fn from_units(units: &[u16]) -> String {
    char::decode_utf16(units.iter().copied()).map(|decoded| decoded.unwrap_or('?')).collect()
}

/// Narrows to a range of bytes without allocating.
pub(crate) fn slice(text: Cow<'_, str>, range: Range<usize>) -> Cow<'_, str> {
    match text {
        Cow::Borrowed(text) => Cow::Borrowed(&text[range]),
        Cow::Owned(mut text) => {
            text.truncate(range.end);
            text.drain(..range.start);
            Cow::Owned(text)
        }
    }
}

/// Java's `trim`, which drops control characters too.
pub fn trim(text: &str) -> &str {
    &text[trimmed_range(text)]
}

pub(crate) fn trimmed_range(text: &str) -> Range<usize> {
    let end = text.bytes().rposition(|byte| byte > b' ').map_or(0, |last| last + 1);
    text.bytes().position(|byte| byte > b' ').unwrap_or(0)..end
}

pub(crate) fn is_blank(text: &str) -> bool {
    text.chars().all(|c| match c {
        '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}' => false,
        '\u{1c}'..='\u{1f}' => true,
        _ => c.is_whitespace(),
    })
}

pub(crate) fn is_true(text: &str) -> bool {
    trim(text).eq_ignore_ascii_case("true")
}

pub(crate) fn equals_ignoring_case(a: &str, b: &str) -> bool {
    if a.is_ascii() && b.is_ascii() { a.eq_ignore_ascii_case(b) } else { a.chars().map(fold).eq(b.chars().map(fold)) }
}

/// Java compares one character with one character, so `ß` does not become `SS`.
fn fold(c: char) -> char {
    let mut upper = c.to_uppercase();
    let upper = if upper.len() == 1 { upper.next().unwrap_or(c) } else { c };
    upper.to_lowercase().next().unwrap_or(upper)
}

/// The start of the text, of at most that many UTF-16 units. A character is never cut in two.
pub fn truncate_utf16(text: &str, most: usize) -> &str {
    if text.len() <= most {
        return text;
    }
    let mut units = 0;
    let is_beyond = |c: char| {
        units += c.len_utf16();
        units > most
    };
    &text[..text.find(is_beyond).unwrap_or(text.len())]
}
