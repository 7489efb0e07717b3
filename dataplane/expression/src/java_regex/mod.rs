//! Java's regular expressions.
//!
//! A pattern runs in linear time on the `regex` crate whenever that gives Java's answer. Look-around,
//! back-references, possessive quantifiers and some uses of `$` need backtracking, which gives up after
//! [`MAX_BACKTRACKS`]. Positions are byte offsets.

mod classes;
mod engine;
mod replacement;
mod translate;

use crate::MAX_TEXT_BYTES;
use engine::Engines;
use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

pub use replacement::Replacement;

/// How often one search may backtrack.
pub const MAX_BACKTRACKS: usize = 10_000_000;

/// Java's `Pattern`. Clones share the compiled form.
#[derive(Clone)]
pub struct Regex(Arc<Engines>);

/// Java's `Pattern` flags, with the letter that sets each inside a pattern.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    /// `i`: for ASCII only, unless `unicode_case` is set too.
    pub case_insensitive: bool,
    /// `u`
    pub unicode_case: bool,
    /// `U`: `\w`, `\d`, `\s`, `\b` and the POSIX classes cover all of Unicode.
    pub unicode_classes: bool,
    /// `m`
    pub multiline: bool,
    /// `s`
    pub dot_all: bool,
    /// `d`: only `\n` ends a line.
    pub unix_lines: bool,
    /// `x`
    pub comments: bool,
    /// The whole pattern is plain text.
    pub literal: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RegexError {
    #[error("{pattern} is not a valid regular expression: {reason}")]
    Pattern { pattern: String, reason: String },
    #[error("the replacement is not valid: {0}")]
    Replacement(String),
    #[error("the regular expression backtracks too much on this text; simplify it or drop its look-around")]
    TooComplex,
    #[error("replacing would grow the text by more than {} MiB", MAX_TEXT_BYTES >> 20)]
    TooLarge,
}

/// One match and its groups. Group 0 is the whole match.
#[derive(Clone, Debug)]
pub struct Captures<'r, 't> {
    regex: &'r Regex,
    text: &'t str,
    whole: Range<usize>,
    groups: Vec<Option<Range<usize>>>,
}

impl Regex {
    pub fn new(pattern: &str) -> Result<Self, RegexError> {
        Self::with_flags(pattern, Flags::default())
    }

    pub fn with_flags(pattern: &str, flags: Flags) -> Result<Self, RegexError> {
        Engines::new(pattern, flags).map(|engines| Self(Arc::new(engines)))
    }

    /// A pattern that matches just this text: Java's `Pattern.quote`.
    pub fn quote(text: &str) -> String {
        format!(r"\Q{}\E", text.replace(r"\E", r"\E\\E\Q"))
    }

    pub fn as_str(&self) -> &str {
        &self.0.source
    }

    /// The number of groups, not counting group 0.
    pub fn group_count(&self) -> usize {
        self.0.translation.group_count
    }

    /// The named groups with their numbers.
    pub fn group_names(&self) -> impl Iterator<Item = (&str, usize)> {
        self.0.translation.names.iter().map(|(name, number)| (name.as_str(), *number))
    }

    /// Whether the pattern matches anywhere: Java's `find`.
    pub fn is_found(&self, text: &str) -> Result<bool, RegexError> {
        self.0.is_match(text, false)
    }

    /// Whether the pattern matches all of the text: Java's `matches`.
    pub fn matches(&self, text: &str) -> Result<bool, RegexError> {
        self.0.is_match(text, true)
    }

    pub fn find(&self, text: &str) -> Result<Option<Range<usize>>, RegexError> {
        self.find_iter(text).next().transpose()
    }

    pub fn find_iter(&self, text: &str) -> impl Iterator<Item = Result<Range<usize>, RegexError>> {
        self.scan(text, false).map(|found| Ok(found?.whole))
    }

    /// The groups of the first match.
    pub fn captures<'t>(&self, text: &'t str) -> Result<Option<Captures<'_, 't>>, RegexError> {
        self.captures_iter(text).next().transpose()
    }

    pub fn captures_iter<'t>(&self, text: &'t str) -> impl Iterator<Item = Result<Captures<'_, 't>, RegexError>> {
        self.scan(text, true)
    }

    /// The groups, if the pattern matches all of the text.
    pub fn full_captures<'t>(&self, text: &'t str) -> Result<Option<Captures<'_, 't>>, RegexError> {
        let found = self.0.match_whole(text)?;
        Ok(found.map(|(whole, groups)| Captures { regex: self, text, whole, groups }))
    }

    pub fn replace_first<'t>(&self, text: &'t str, with: &Replacement) -> Result<Cow<'t, str>, RegexError> {
        self.replace(text, with, 1)
    }

    pub fn replace_all<'t>(&self, text: &'t str, with: &Replacement) -> Result<Cow<'t, str>, RegexError> {
        self.replace(text, with, usize::MAX)
    }

    /// Replaces up to `limit` matches. The result is borrowed exactly when nothing matched.
    pub fn replace<'t>(&self, text: &'t str, with: &Replacement, limit: usize) -> Result<Cow<'t, str>, RegexError> {
        let (mut out, mut done) = (None, 0);
        for found in self.scan(text, with.uses_groups()).take(limit) {
            let found = found?;
            let out = out.get_or_insert_with(|| String::with_capacity(text.len()));
            out.push_str(&text[done..found.whole.start]);
            with.expand(&found, out)?;
            done = found.whole.end;
            if out.len() > done + MAX_TEXT_BYTES {
                return Err(RegexError::TooLarge);
            }
        }
        Ok(out.map_or(Cow::Borrowed(text), |out| Cow::Owned(out + &text[done..])))
    }

    /// Java's `split`, which drops empty pieces from the end.
    pub fn split<'t>(&self, text: &'t str) -> Result<Vec<&'t str>, RegexError> {
        let (mut pieces, mut done) = (Vec::new(), 0);
        for found in self.find_iter(text) {
            let Range { start, end } = found?;
            if end > 0 {
                pieces.push(&text[done..start]);
                done = end;
            }
        }
        pieces.push(&text[done..]);
        while done > 0 && pieces.pop_if(|piece| piece.is_empty()).is_some() {}
        Ok(pieces)
    }

    /// Each match, with its groups only if they are asked for, since finding them is slower.
    ///
    /// Unlike the `regex` crate's iterators, Java's allows an empty match right after another match.
    pub fn scan<'t>(&self, text: &'t str, groups: bool) -> impl Iterator<Item = Result<Captures<'_, 't>, RegexError>> {
        let linear = self.0.is_linear_on(text);
        let mut next = Some(0);
        std::iter::from_fn(move || {
            let found = self.0.search(text, next.take()?, linear, groups).transpose()?;
            Some(found.map(|(whole, groups)| {
                let skip =
                    if whole.is_empty() { text[whole.end..].chars().next().map(char::len_utf8) } else { Some(0) };
                next = skip.map(|skip| whole.end + skip);
                Captures { regex: self, text, whole, groups }
            }))
        })
    }
}

impl<'t> Captures<'_, 't> {
    /// Where the whole match is.
    pub fn range(&self) -> Range<usize> {
        self.whole.clone()
    }

    /// `None` if the group does not exist or took no part in the match.
    pub fn span(&self, group: usize) -> Option<Range<usize>> {
        if group == 0 { Some(self.range()) } else { self.groups.get(group - 1)?.clone() }
    }

    pub fn get(&self, group: usize) -> Option<&'t str> {
        self.text.get(self.span(group)?)
    }

    pub fn name(&self, name: &str) -> Option<&'t str> {
        self.get(self.regex.group_names().find(|(known, _)| *known == name)?.1)
    }
}

impl fmt::Debug for Regex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Regex").field(&self.as_str()).finish()
    }
}
