//! Chooses between the linear and the backtracking engine, for each pattern and text.

use super::translate::{self, Translation};
use super::{Flags, MAX_BACKTRACKS, RegexError};
use crate::error::excerpt;
use std::ops::Range;
use std::sync::OnceLock;

/// The whole match, and groups 1 and up if they were asked for.
pub(super) type Spans = (Range<usize>, Vec<Option<Range<usize>>>);

/// Each array holds the form that searches, then the form that must match the whole text. Most patterns only ever
/// use one or two of them, so they are built on demand.
pub(super) struct Engines {
    pub source: Box<str>,
    pub translation: Translation,
    linear: [OnceLock<Result<regex::Regex, RegexError>>; 2],
    backtracking: [OnceLock<Result<fancy_regex::Regex, RegexError>>; 2],
    marked: OnceLock<Option<regex::Regex>>,
    /// It is one of the usual spellings of "all of the text", which need no engine.
    takes_all: bool,
}

impl Engines {
    pub(super) fn new(pattern: &str, flags: Flags) -> Result<Self, RegexError> {
        let translation = translate::translate(pattern, flags).map_err(|reason| invalid(pattern, reason))?;
        let (linear, backtracking, marked) = Default::default();
        let takes_all = flags == Flags::default() && matches!(pattern, "(?s)(^.*$)" | "(?s:^.*$)" | "(?s)^(.*)$");
        let engines = Self { source: pattern.into(), translation, linear, backtracking, marked, takes_all };
        if engines.translation.backtracks {
            engines.backtracking(false)?;
        } else {
            engines.linear(false)?;
        }
        Ok(engines)
    }

    /// Whether the linear form's simpler idea of line ends is good enough for this text.
    pub(super) fn is_linear_on(&self, text: &str) -> bool {
        const RARE_LINE_ENDS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];
        let Translation { backtracks, has_final_anchor, has_line_anchor, .. } = self.translation;
        !(backtracks
            || (has_final_anchor && (text.ends_with(['\n', '\r']) || text.ends_with(RARE_LINE_ENDS)))
            || (has_line_anchor && !text.is_ascii() && text.contains(RARE_LINE_ENDS)))
    }

    pub(super) fn is_match(&self, text: &str, whole: bool) -> Result<bool, RegexError> {
        let linear = self.is_linear_on(text);
        if linear && !self.may_differ_at_end(text) {
            Ok(self.linear(whole)?.is_match(text))
        } else if whole {
            Ok(self.match_whole(text)?.is_some())
        } else {
            Ok(self.search(text, 0, linear, false)?.is_some())
        }
    }

    pub(super) fn match_whole(&self, text: &str) -> Result<Option<Spans>, RegexError> {
        // A closing `$` can only be at the very end of a whole match.
        if self.has_marked_form() || (self.is_linear_on(text) && !self.may_differ_at_end(text)) {
            return Ok(linear_search(self.linear(true)?, text, 0, true));
        }
        backtracking_search(self.backtracking(true)?, text, 0)
    }

    pub(super) fn search(
        &self,
        text: &str,
        from: usize,
        linear: bool,
        groups: bool,
    ) -> Result<Option<Spans>, RegexError> {
        if self.takes_all {
            return Ok((from == 0).then(|| (0..text.len(), vec![Some(0..text.len()); self.translation.group_count])));
        }
        if !linear {
            return self
                .marked_search(text, from)
                .map_or_else(|| backtracking_search(self.backtracking(false)?, text, from), Ok);
        }
        match linear_search(self.linear(false)?, text, from, groups) {
            Some((whole, _)) if whole.end == text.len() && self.may_differ_at_end(text) => {
                backtracking_search(self.backtracking(false)?, text, whole.start)
            }
            found => Ok(found),
        }
    }

    fn has_marked_form(&self) -> bool {
        self.translation.marked.is_some() && !self.translation.backtracks && !self.translation.has_line_anchor
    }

    /// Keeps `...$` linear on text that ends in a line end, as most content does. `None` if it cannot tell.
    fn marked_search(&self, text: &str, from: usize) -> Option<Option<Spans>> {
        let pattern = self.translation.marked.as_ref().filter(|_| self.has_marked_form())?;
        let regex = self.marked.get_or_init(|| regex::Regex::new(pattern).ok()).as_ref()?;
        let Some((mut whole, mut groups)) = linear_search(regex, text, from, true) else { return Some(None) };
        if let Some(Range { end, .. }) = groups.pop()? {
            if text[..end].ends_with('\r') && text[end..].starts_with('\n') {
                return None;
            }
            groups.iter_mut().flatten().chain([&mut whole]).for_each(|span| span.end = span.end.min(end));
        }
        Some(Some((whole, groups)))
    }

    /// Java's multi-line `^` never matches at the very end, and the linear one does.
    fn may_differ_at_end(&self, text: &str) -> bool {
        self.translation.has_line_anchor && (text.is_empty() || text.ends_with(['\n', '\r']))
    }

    fn linear(&self, whole: bool) -> Result<&regex::Regex, RegexError> {
        let build = || {
            regex::Regex::new(&anchored(&self.translation.linear, whole)).map_err(|error| invalid(&self.source, error))
        };
        self.linear[usize::from(whole)].get_or_init(build).as_ref().map_err(Clone::clone)
    }

    fn backtracking(&self, whole: bool) -> Result<&fancy_regex::Regex, RegexError> {
        let build = || {
            fancy_regex::RegexBuilder::new(&anchored(&self.translation.exact, whole))
                .backtrack_limit(MAX_BACKTRACKS)
                .build()
                .map_err(|error| invalid(&self.source, error))
        };
        self.backtracking[usize::from(whole)].get_or_init(build).as_ref().map_err(Clone::clone)
    }
}

fn linear_search(regex: &regex::Regex, text: &str, from: usize, groups: bool) -> Option<Spans> {
    if !groups {
        return regex.find_at(text, from).map(|found| (found.range(), Vec::new()));
    }
    let captures = regex.captures_at(text, from)?;
    let mut spans = captures.iter().map(|group| group.map(|group| group.range()));
    Some((spans.next()??, spans.collect()))
}

fn backtracking_search(regex: &fancy_regex::Regex, text: &str, from: usize) -> Result<Option<Spans>, RegexError> {
    let captures = regex.captures_from_pos(text, from).map_err(|_| RegexError::TooComplex)?;
    Ok(captures.and_then(|captures| {
        let mut spans = captures.iter().map(|group| group.map(|group| group.range()));
        Some((spans.next()??, spans.collect()))
    }))
}

fn anchored(pattern: &str, whole: bool) -> String {
    if whole { format!(r"\A(?:{pattern})\z") } else { pattern.to_owned() }
}

/// The engines quote the translated pattern first, which the user never wrote; the reason is on their last line.
fn invalid(pattern: &str, reason: impl ToString) -> RegexError {
    let reason = reason.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned();
    RegexError::Pattern { pattern: excerpt(pattern), reason }
}
