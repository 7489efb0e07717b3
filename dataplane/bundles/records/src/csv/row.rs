//! Finds the values of a row. It copies only those that hold an escape or a doubled quote.

use super::dialect::{Dialect, control};
use penstock_api::{Error, Result};
use penstock_record::MAX_FIELDS;

pub struct Splitter {
    dialect: Dialect,
    /// The first bytes of all that can end or interrupt a value that has no quotes.
    stops: [bool; 256],
    /// The delimiter, the quote and the escape, if there are quotes and each is one byte.
    plain_marks: Option<[u8; 3]>,
}

/// Where the values are, in the text that was split or in a buffer that is kept from row to row.
#[derive(Default)]
pub struct Row {
    cells: Vec<Cell>,
    unescaped: String,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Split {
    /// A row took that many bytes.
    Row(usize),
    /// A comment or an empty line did.
    Skipped(usize),
    /// The text ends too soon, or is empty.
    Short,
}

#[derive(Clone, Copy)]
struct Cell {
    start: usize,
    end: usize,
    is_copied: bool,
    is_quoted: bool,
}

/// A value, and the place after it. `None` if the text ends too soon.
type Scanned = Option<(Cell, usize)>;

impl Splitter {
    pub fn new(dialect: Dialect) -> Splitter {
        let mut stops = [false; 256];
        for mark in [dialect.delimiter, '\n', '\r'].into_iter().chain(dialect.escape) {
            stops[usize::from(first_byte(mark))] = true;
        }
        let marks = dialect.quote.map(|quote| [dialect.delimiter, quote, dialect.escape.unwrap_or(quote)]);
        let plain_marks = marks.filter(|marks| marks.iter().all(char::is_ascii)).map(|marks| marks.map(first_byte));
        Splitter { dialect, stops, plain_marks }
    }

    #[inline]
    pub fn split(&self, text: &str, is_last: bool, row: &mut Row) -> Result<Split> {
        let (dialect, bytes) = (&self.dialect, text.as_bytes());
        if bytes.is_empty() {
            return Ok(Split::Short);
        }
        let first = bytes.get(if dialect.trims { self.after_space(text, 0) } else { 0 });
        let is_empty = dialect.skips_empty_lines && matches!(first, None | Some(b'\n' | b'\r'));
        if is_empty || is_at(text, 0, dialect.comment) {
            let end = memchr::memchr2(b'\n', b'\r', bytes).unwrap_or(bytes.len());
            return Ok(after_line(bytes, end, is_last).map_or(Split::Short, Split::Skipped));
        }
        if let Some(length) = self.plain_marks.and_then(|marks| self.split_plain(bytes, marks, &mut row.cells)) {
            return Ok(Split::Row(length));
        }
        row.cells.clear();
        row.unescaped.clear();
        let mut at = 0;
        loop {
            let Some((cell, end)) = self.value(text, at, is_last, &mut row.unescaped)? else { return Ok(Split::Short) };
            row.cells.push(cell);
            if !is_at(text, end, Some(dialect.delimiter)) {
                return Ok(after_line(bytes, end, is_last).map_or(Split::Short, Split::Row));
            }
            if row.cells.len() == MAX_FIELDS {
                return Err(Error::data(format_args!("a row has more than {MAX_FIELDS} values")));
            }
            at = end + dialect.delimiter.len_utf8();
        }
    }

    /// The values of a row that was split from that text. A null is empty.
    #[inline]
    pub fn values<'t>(&'t self, row: &'t Row, text: &'t str) -> impl ExactSizeIterator<Item = &'t str> {
        let dialect = &self.dialect;
        row.cells.iter().map(move |cell| {
            let value = &(if cell.is_copied { &row.unescaped } else { text })[cell.start..cell.end];
            let trims = if cell.is_quoted { dialect.trims_quoted } else { dialect.trims };
            let value = if trims { value.trim_ascii() } else { value };
            if dialect.null.as_deref() == Some(value) { "" } else { value }
        })
    }

    /// The length of a whole row that has no escape, no doubled quote and no space before a value, as most have.
    #[inline]
    fn split_plain(&self, bytes: &[u8], [delimiter, quote, escape]: [u8; 3], cells: &mut Vec<Cell>) -> Option<usize> {
        cells.clear();
        let mut start = 0;
        while cells.len() < MAX_FIELDS {
            let (rest, is_quoted) = (bytes.get(start..)?, *bytes.get(start)? == quote);
            let end = match rest {
                [_, inside @ ..] if is_quoted => start + 1 + memchr::memchr2(quote, escape, inside)?,
                [b' ' | b'\t', ..] if rest[0] != delimiter => return None,
                _ => start + rest.iter().position(|byte| self.stops[usize::from(*byte)])?,
            };
            cells.push(Cell { start: start + usize::from(is_quoted), end, is_copied: false, is_quoted });
            let after = end + usize::from(is_quoted && bytes[end] == quote);
            match bytes[after..] {
                [next, ..] if next == delimiter => start = after + 1,
                [b'\n', ..] => return Some(after + 1),
                [b'\r', b'\n', ..] => return Some(after + 2),
                _ => return None,
            }
        }
        None
    }

    #[inline]
    fn value(&self, text: &str, start: usize, is_last: bool, copy: &mut String) -> Result<Scanned> {
        let opening = if self.dialect.trims { self.after_space(text, start) } else { start };
        let Some(quote) = self.dialect.quote.filter(|quote| is_at(text, opening, Some(*quote))) else {
            return self.bare(text, start, is_last, copy);
        };
        let cause = match self.quoted(text, opening + quote.len_utf8(), quote, copy) {
            Some((cell, end)) => {
                let end = self.after_space(text, end);
                if self.ends_value(text, end) {
                    return Ok(Some((cell, end)));
                }
                "a value goes on after its closing quote; a quote inside quotes must be doubled"
            }
            None if is_last => "a quote is not closed",
            None => return Ok(None),
        };
        // After space, a quote may be just a character.
        if opening > start { self.bare(text, start, is_last, copy) } else { Err(Error::data(cause)) }
    }

    #[inline]
    fn bare(&self, text: &str, start: usize, is_last: bool, copy: &mut String) -> Result<Scanned> {
        let (bytes, copied) = (text.as_bytes(), copy.len());
        let (mut at, mut piece) = (start, start);
        loop {
            at += bytes[at..].iter().take_while(|byte| !self.stops[usize::from(**byte)]).count();
            if self.ends_value(text, at) {
                return Ok(Some((cell(text, start, piece..at, copied, false, copy), at)));
            }
            if !is_at(text, at, self.dialect.escape) {
                at += 1;
                continue;
            }
            copy.push_str(&text[piece..at]);
            match self.unescape(&text[at..], copy) {
                Some(length) => (at, piece) = (at + length, at + length),
                None if is_last => return Err(Error::data("the content ends with the escape character")),
                None => return Ok(None),
            }
        }
    }

    #[inline]
    fn quoted(&self, text: &str, start: usize, quote: char, copy: &mut String) -> Scanned {
        let (bytes, copied, width) = (text.as_bytes(), copy.len(), quote.len_utf8());
        let marks = (first_byte(quote), first_byte(self.dialect.escape.unwrap_or(quote)));
        let (mut at, mut piece) = (start, start);
        loop {
            at += memchr::memchr2(marks.0, marks.1, &bytes[at..])?;
            if is_at(text, at, Some(quote)) {
                if !is_at(text, at + width, Some(quote)) {
                    return Some((cell(text, start, piece..at, copied, true, copy), at + width));
                }
                copy.push_str(&text[piece..at + width]);
                at += 2 * width;
            } else if is_at(text, at, self.dialect.escape) {
                copy.push_str(&text[piece..at]);
                at += self.unescape(&text[at..], copy)?;
            } else {
                at += 1;
                continue;
            }
            piece = at;
        }
    }

    /// Appends what the escape at the start stands for, and gives its length.
    #[cold]
    fn unescape(&self, text: &str, copy: &mut String) -> Option<usize> {
        let (dialect, mut characters) = (&self.dialect, text.chars());
        let (escape, next) = (characters.next()?, characters.next()?);
        let marks = [Some(dialect.delimiter), dialect.quote, dialect.escape, dialect.comment];
        let is_special = marks.contains(&Some(next)) || "\n\r\t\u{8}\u{c}".contains(next);
        match control(next) {
            Some(control) => copy.push(control),
            None if is_special || !dialect.keeps_stray_escapes => copy.push(next),
            None => copy.extend([escape, next]),
        }
        Some(escape.len_utf8() + next.len_utf8())
    }

    #[inline]
    fn ends_value(&self, text: &str, at: usize) -> bool {
        is_at(text, at, Some(self.dialect.delimiter)) || matches!(text.as_bytes().get(at), None | Some(b'\n' | b'\r'))
    }

    #[inline]
    fn after_space(&self, text: &str, at: usize) -> usize {
        let is_space = |byte: &&u8| matches!(byte, b' ' | b'\t') && char::from(**byte) != self.dialect.delimiter;
        at + text.as_bytes()[at..].iter().take_while(is_space).count()
    }
}

/// A value that began at `start`, and whose last piece has not been copied.
#[inline]
fn cell(
    text: &str,
    start: usize,
    last: std::ops::Range<usize>,
    copied: usize,
    is_quoted: bool,
    copy: &mut String,
) -> Cell {
    if last.start == start {
        return Cell { start, end: last.end, is_copied: false, is_quoted };
    }
    copy.push_str(&text[last]);
    Cell { start: copied, end: copy.len(), is_copied: true, is_quoted }
}

#[inline]
fn is_at(text: &str, at: usize, mark: Option<char>) -> bool {
    match mark {
        Some(mark) if mark.is_ascii() => text.as_bytes().get(at) == Some(&(mark as u8)),
        Some(mark) => text.get(at..).is_some_and(|rest| rest.starts_with(mark)),
        None => false,
    }
}

#[inline]
fn first_byte(mark: char) -> u8 {
    mark.encode_utf8(&mut [0; 4]).as_bytes()[0]
}

/// The place after the line ending at `end`, if the text shows where that is.
#[inline]
fn after_line(bytes: &[u8], end: usize, is_last: bool) -> Option<usize> {
    match &bytes[end..] {
        [] | [b'\r'] => is_last.then_some(bytes.len()),
        [b'\r', b'\n', ..] => Some(end + 2),
        _ => Some(end + 1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::csv::Format;

    #[test]
    fn a_row_that_is_cut_anywhere_is_short_or_the_same() {
        let mut random = fastrand::Rng::with_seed(1);
        for (delimiter, quote) in [(',', '"'), ('¦', '§')] {
            let plain = Format::Default.dialect();
            let (escape, comment) = (Some('\\'), Some('#'));
            let splitter =
                Splitter::new(Dialect { delimiter, quote: Some(quote), escape, comment, trims: true, ..plain });
            let thorough = Splitter { plain_marks: None, ..Splitter::new(splitter.dialect.clone()) };
            let split = |splitter: &Splitter, text: &str, is_last| {
                let mut row = Row::default();
                let split = splitter.split(text, is_last, &mut row).ok();
                let values =
                    matches!(split, Some(Split::Row(_))).then(|| splitter.values(&row, text).map(String::from));
                (split, values.map(Vec::from_iter))
            };
            let alphabet = [delimiter, quote, quote, '\\', '\n', '\r', ' ', '#', 'n', '©'];
            for _ in 0..5000 {
                let text: String = (0..10).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
                let whole = split(&thorough, &text, true);
                assert_eq!(split(&splitter, &text, true), whole, "{text:?}");
                for (cut, _) in text.char_indices() {
                    let part = split(&splitter, &text[..cut], false);
                    assert!(part.0 == Some(Split::Short) || part == whole, "{text:?} at {cut}");
                }
            }
        }
    }
}
