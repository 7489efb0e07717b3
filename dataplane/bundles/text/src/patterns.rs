//! Regular expressions that Expression Language may change for each FlowFile.

use crate::recent::Recent;
use penstock_api::expression::java_regex::{Flags, Regex};
use penstock_api::{Error, Expr, Fault, FlowFile, Result};
use std::borrow::Cow;

#[derive(Default)]
pub struct Patterns {
    /// For each expression, its pattern if that never changes.
    fixed: Vec<Option<Regex>>,
    recent: Recent<Regex>,
    flags: Flags,
    /// Whether the result of each `${...}` is plain text.
    quotes: bool,
}

impl Patterns {
    pub fn new<'e>(
        all: impl IntoIterator<Item = (&'e str, &'e Expr)>,
        flags: Flags,
        quotes: bool,
    ) -> Result<Self, Fault> {
        let compile = |(name, expr): (&str, &Expr)| {
            let regex = expr.constant().map(|text| Regex::with_flags(text, flags)).transpose();
            regex.map_err(|error| Fault::invalid(format_args!("`{name}`: {error}")))
        };
        let fixed = all.into_iter().map(compile).collect::<Result<_, _>>()?;
        Ok(Patterns { fixed, recent: Recent::default(), flags, quotes })
    }

    /// The pattern of the expression at that place. If it is not valid the FlowFile stays queued, as in NiFi.
    #[inline]
    pub fn get(&self, place: usize, expr: &Expr, file: &FlowFile) -> Result<Cow<'_, Regex>> {
        if let Some(regex) = &self.fixed[place] {
            return Ok(Cow::Borrowed(regex));
        }
        let text = if self.quotes { expr.text_with(file, &Regex::quote)?.into() } else { expr.text(file)? };
        Ok(Cow::Owned(match self.recent.get(&text) {
            Some(regex) => regex,
            None => self.recent.keep(&text, Regex::with_flags(&text, self.flags).map_err(Error::retry)?),
        }))
    }
}
