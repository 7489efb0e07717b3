//! Replacement Value as NiFi reads it: Expression Language first, and then references to groups.

use penstock_api::expression::java_regex::{Captures, RegexError, Replacement};
use penstock_api::expression::{Found, Name, Scope};
use penstock_api::{Error, Expr, FlowFile, Result};
use std::borrow::Cow;
use std::cell::RefCell;

/// The latest replacement, with the text and the number of groups that it was made for.
#[derive(Default)]
pub struct Template(RefCell<Option<(String, usize, Replacement)>>);

pub fn may_use_groups(value: &Expr) -> bool {
    value.constant().is_none_or(|text| text.contains('$'))
}

impl Template {
    /// Appends what replaces one match.
    pub fn expand(
        &self,
        value: &Expr,
        file: &FlowFile,
        captures: &Captures,
        groups: usize,
        out: &mut String,
    ) -> Result<()> {
        let text: Cow<str> = match value.constant() {
            Some(text) => text.into(),
            None => value.text_with(&WithGroups(file, captures), &escape_references)?.into(),
        };
        if !text.contains(['$', '\\']) {
            out.push_str(&text);
            return Ok(());
        }
        let mut latest = self.0.borrow_mut();
        latest.take_if(|latest| latest.0 != text || latest.1 != groups);
        let (.., replacement) = latest.get_or_insert_with(|| (text.to_string(), groups, compile(&text, groups)));
        replacement.expand(captures, out).map_err(|error| match error {
            RegexError::Replacement(_) => Error::retry(error),
            _ => error.into(),
        })
    }
}

/// Keeps a `$1` that came from an attribute from being read as a group.
fn escape_references(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut done = 0;
    for (at, _) in references(text) {
        out.extend([&text[done..at], "\\"]);
        done = at;
    }
    out + &text[done..]
}

fn compile(text: &str, groups: usize) -> Replacement {
    let text = if groups == 0 { text.to_owned() } else { escape_missing_groups(text, groups) };
    let has_plain_dollar = text.as_bytes().windows(2).any(|pair| pair[0] == b'$' && !pair[1].is_ascii_digit());
    if has_plain_dollar { Replacement::literal(&text) } else { Replacement::new(&text) }
}

/// Makes text of a `$7` when there is no seventh group. NiFi passes over one at the very start, and one that directly
/// follows another reference.
fn escape_missing_groups(text: &str, groups: usize) -> String {
    let (mut out, mut done, mut previous_end) = (String::with_capacity(text.len()), 0, 0);
    for (at, digits) in references(text) {
        if at == previous_end || text[..at].ends_with('\\') {
            continue;
        }
        previous_end = at + 1 + digits.len();
        if usize::from(digits.as_bytes()[0] - b'0') > groups {
            out.extend([&text[done..at], "\\"]);
            done = at;
        }
    }
    out + &text[done..]
}

/// Where each `$` with digits after it is, and the digits.
fn references(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.match_indices('$').filter_map(|(at, _)| {
        let rest = &text[at + 1..];
        let digits = &rest[..rest.bytes().take_while(u8::is_ascii_digit).count()];
        (!digits.is_empty()).then_some((at, digits))
    })
}

struct WithGroups<'a>(&'a FlowFile, &'a Captures<'a, 'a>);

impl Scope for WithGroups<'_> {
    fn get(&self, name: &Name) -> Option<Found<'_>> {
        let group = name.text().strip_prefix('$').and_then(|digits| self.1.get(digits.parse().ok()?));
        group.map(Found::Text).or_else(|| Scope::get(self.0, name))
    }

    fn each(&self, visit: &mut dyn FnMut(&str, &str)) {
        self.0.each(visit);
    }
}
