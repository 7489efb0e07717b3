//! JSON's tokens.

use crate::{Budget, TimeFormats, Typing};
use penstock_api::Error;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;

/// What is accepted, and how it is typed.
#[derive(Clone)]
pub struct Dialect {
    pub formats: TimeFormats,
    pub typing: Typing,
    pub allows_comments: bool,
    /// Comments with `#`, single quotes, bare names, commas at the end, and numbers such as `+1`, `007` and `1.`.
    pub is_lenient: bool,
    pub max_string_bytes: usize,
}

/// A place in a text, which may end anywhere.
pub struct Cursor<'t> {
    pub(super) text: &'t str,
    pub at: usize,
    is_last: bool,
    pub(super) dialect: &'t Dialect,
    /// Whether all that was passed is standard JSON with no exponent.
    pub(super) is_plain: bool,
    pub(super) has_space: bool,
    /// What is left out where a record is written as it was read, in order.
    pub(super) omitted: SmallVec<[Range<usize>; 8]>,
    pub(super) budget: Budget,
}

pub enum Stop {
    /// The text ends too soon.
    Short,
    Bad(Error),
}

pub(super) type Parsed<T> = Result<T, Stop>;

impl Dialect {
    /// Standard JSON.
    pub fn new(formats: TimeFormats, typing: Typing) -> Dialect {
        Dialect { formats, typing, allows_comments: false, is_lenient: false, max_string_bytes: usize::MAX }
    }
}

impl Stop {
    /// For when there is no more text.
    pub fn into_error(self) -> Error {
        match self {
            Stop::Short => Error::data("the JSON ends in the middle of a value"),
            Stop::Bad(error) => error,
        }
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        Stop::Bad(error)
    }
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t str, is_last: bool, dialect: &'t Dialect) -> Cursor<'t> {
        Cursor {
            text,
            at: 0,
            is_last,
            dialect,
            is_plain: true,
            has_space: false,
            omitted: SmallVec::new(),
            budget: Budget::default(),
        }
    }

    /// Goes to the next token, and gives its first byte.
    #[inline]
    pub fn peek(&mut self) -> Parsed<u8> {
        match self.text.as_bytes().get(self.at) {
            Some(byte) if *byte > b' ' && *byte != b'/' && *byte != b'#' => Ok(*byte),
            _ => self.pass_space(),
        }
    }

    /// Goes to the next token, and says whether the whole text has ended instead.
    pub fn is_at_end(&mut self) -> bool {
        self.peek().is_err() && self.is_last && self.at == self.text.len()
    }

    /// Reads a member's name and its colon.
    #[inline]
    pub fn key(&mut self) -> Parsed<Cow<'t, str>> {
        let key = match self.peek()? {
            b'"' => self.string()?,
            b'\'' if self.dialect.is_lenient => self.string()?,
            byte if self.dialect.is_lenient && (byte.is_ascii_alphanumeric() || b"_$".contains(&byte)) => {
                self.is_plain = false;
                self.word()?.into()
            }
            _ => return Err(self.expected("a name in double quotes")),
        };
        if self.peek()? != b':' {
            return Err(self.expected("`:`"));
        }
        self.at += 1;
        Ok(key)
    }

    /// Passes the comma before the next part of an object or an array, or else its end. Says whether a part follows.
    #[inline]
    pub fn has_next(&mut self, end: u8, is_first: bool) -> Parsed<bool> {
        let mut byte = self.peek()?;
        if !is_first && byte != end {
            if byte != b',' {
                return Err(self.expected(if end == b'}' { "`,` or `}`" } else { "`,` or `]`" }));
            }
            self.at += 1;
            byte = self.peek()?;
            if byte == end && !self.dialect.is_lenient {
                return Err(self.expected("more after the comma"));
            }
            self.is_plain &= byte != end;
        }
        self.at += usize::from(byte == end);
        Ok(byte != end)
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Stop {
        let found = self.text[self.at..].lines().next().unwrap_or_default();
        let hint = if found.starts_with(['/', '#']) { "; comments need `Allow Comments`" } else { "" };
        Stop::Bad(Error::data(format_args!("JSON needs {what} where it has `{found:.20}`{hint}")))
    }

    /// Reads the string that starts here.
    #[inline]
    pub(super) fn string(&mut self) -> Parsed<Cow<'t, str>> {
        let (bytes, start) = (self.text.as_bytes(), self.at + 1);
        let end = start + plain_bytes(&bytes[start..]);
        let text = if bytes[self.at] == b'"' && bytes.get(end) == Some(&b'"') {
            self.at = end + 1;
            Cow::Borrowed(&self.text[start..end])
        } else {
            Cow::Owned(self.escaped_string()?)
        };
        let limit = self.dialect.max_string_bytes;
        if text.len() > limit && text.encode_utf16().count() > limit {
            return Err(Error::data(format_args!("a string is longer than `Max String Length`, {limit}")).into());
        }
        Ok(text)
    }

    /// Reads a number, or a word such as `true`.
    #[inline]
    pub(super) fn word(&mut self) -> Parsed<&'t str> {
        let rest = &self.text[self.at..];
        let is_inside = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.' | b'_' | b'$');
        let length = rest.bytes().take_while(is_inside).count();
        if length == rest.len() && !self.is_last {
            return Err(Stop::Short);
        }
        self.at += length;
        Ok(&rest[..length])
    }

    /// Reads a number, and says whether it is whole.
    #[inline]
    pub(super) fn number(&mut self) -> Parsed<(&'t str, bool)> {
        let (start, word) = (self.at, self.word()?);
        let digits = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let unsigned = word.strip_prefix('-').unwrap_or(word).as_bytes();
        let whole = digits(unsigned);
        let is_standard = (whole == 1 || whole > 1 && unsigned[0] != b'0')
            && match &unsigned[whole..] {
                [] => true,
                [b'.', rest @ ..] => digits(rest) > 0,
                [next, ..] => matches!(next, b'e' | b'E'),
            };
        let is_simple = whole == unsigned.len()
            || unsigned[whole] == b'.' && whole + 1 + digits(&unsigned[whole + 1..]) == unsigned.len();
        if is_standard && is_simple {
            return Ok((word, whole == unsigned.len()));
        }
        self.is_plain = false;
        let is_numeric = word.ends_with(|c: char| c.is_ascii_digit() || c == '.') && word.parse::<f64>().is_ok();
        if !(is_numeric && (is_standard || self.dialect.is_lenient)) {
            self.at = start;
            return Err(self.expected("a value"));
        }
        Ok((word, !word.contains(['.', 'e', 'E'])))
    }

    fn pass_space(&mut self) -> Parsed<u8> {
        self.has_space = true;
        loop {
            let rest = &self.text[self.at..];
            let allows_comments = self.dialect.allows_comments || self.dialect.is_lenient;
            let line = || rest.find('\n').or(self.is_last.then_some(rest.len())).ok_or(Stop::Short);
            let comment = match rest.as_bytes() {
                [] => return Err(Stop::Short),
                [b' ' | b'\n' | b'\r' | b'\t', ..] => {
                    self.at += rest.bytes().take_while(|byte| matches!(byte, b' ' | b'\n' | b'\r' | b'\t')).count();
                    continue;
                }
                [b'/'] if allows_comments && !self.is_last => return Err(Stop::Short),
                [b'/', b'/', ..] if allows_comments => line()?,
                [b'#', ..] if self.dialect.is_lenient => line()?,
                [b'/', b'*', ..] if allows_comments => rest[2..].find("*/").ok_or(Stop::Short)? + 4,
                [byte, ..] => return Ok(*byte),
            };
            self.at += comment;
            self.is_plain = false;
        }
    }

    fn escaped_string(&mut self) -> Parsed<String> {
        let (quote, mut text) = (char::from(self.text.as_bytes()[self.at]), SPARE.take());
        self.is_plain &= quote == '"';
        self.at += 1;
        loop {
            let rest = &self.text[self.at..];
            let length = rest.find(|c| c == quote || c == '\\' || c < ' ').ok_or(Stop::Short)?;
            text.push_str(&rest[..length]);
            self.at += length;
            let (character, length) = match &rest.as_bytes()[length..] {
                [b'\\'] => return Err(Stop::Short),
                [b'\\', b'u', ..] => self.unicode()?,
                [b'\\', byte @ (b'"' | b'\\' | b'/'), ..] => (char::from(*byte), 2),
                [b'\\', b'\'', ..] if quote == '\'' => ('\'', 2),
                [b'\\', letter, ..] if let Some(place) = b"bfnrt".iter().position(|known| known == letter) => {
                    (['\u{8}', '\u{c}', '\n', '\r', '\t'][place], 2)
                }
                [b'\\', ..] => return Err(self.expected("an escape such as `\\\\` or `\\n`")),
                [b'"' | b'\'', ..] => {
                    self.at += 1;
                    return Ok(text);
                }
                _ => {
                    return Err(
                        Error::data("a string is not closed, or has a control character without an escape").into()
                    );
                }
            };
            text.push(character);
            self.at += length;
        }
    }

    /// Half of a surrogate pair becomes `?`, as Java encodes it.
    fn unicode(&self) -> Parsed<(char, usize)> {
        let rest = &self.text[self.at..];
        if rest.len() < 12 && !self.is_last {
            return Err(Stop::Short);
        }
        let unit = |at: usize| {
            let digits = rest.get(at..at + 6)?.strip_prefix("\\u").filter(|digits| !digits.starts_with('+'))?;
            u16::from_str_radix(digits, 16).ok()
        };
        let first = unit(0).ok_or_else(|| self.expected("four hexadecimal digits"))?;
        let character = char::decode_utf16([first].into_iter().chain(unit(6))).next().and_then(Result::ok);
        Ok(character.map_or(('?', 6), |character| (character, 6 * character.len_utf16())))
    }
}

thread_local!(static SPARE: Cell<String> = const { Cell::new(String::new()) });

/// Keeps the buffer of a string that had escapes for the next one.
#[inline]
pub(super) fn recycle(text: Cow<str>) {
    if let Cow::Owned(mut text) = text
        && text.capacity() <= 64 << 10
    {
        text.clear();
        SPARE.set(text);
    }
}

/// How many bytes come before a quote, a backslash or a control character. It looks at eight at a time.
#[inline]
pub(super) fn plain_bytes(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
    let (words, tail) = bytes.as_chunks::<8>();
    for (place, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let found = (below(word, b' ') | equal(b'"') | equal(b'\\')) & (ONES << 7);
        if found != 0 {
            return place * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|byte| **byte >= b' ' && **byte != b'"' && **byte != b'\\').count()
}
