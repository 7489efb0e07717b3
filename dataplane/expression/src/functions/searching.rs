//! Finding and replacing, by plain text and by regular expression.

use super::Input::Text;
use super::{Function, Input, function, on_text, predicate};
use crate::error::excerpt;
use crate::java_regex::{Regex, RegexError, Replacement};
use crate::node::{Call, Env};
use crate::prepared::Prepare;
use crate::value::{Outcome, Value};
use crate::{EvalError, ResultType, java_string};
use std::borrow::Cow;

pub(super) const FUNCTIONS: &[Function] = &[
    predicate("startsWith", &[Text], |call, env| test(call, env, |text, part| text.starts_with(part))),
    predicate("endsWith", &[Text], |call, env| test(call, env, |text, part| text.ends_with(part))),
    predicate("contains", &[Text], |call, env| test(call, env, |text, part| text.contains(part))),
    predicate("equalsIgnoreCase", &[Text], |call, env| test(call, env, java_string::equals_ignoring_case)),
    function("indexOf", Text, &[Text], ResultType::WholeNumber, |call, env| index(call, env, |a, b| a.find(b))),
    function("lastIndexOf", Text, &[Text], ResultType::WholeNumber, |call, env| index(call, env, |a, b| a.rfind(b))),
    predicate("find", &[REGEX], |call, env| test_regex(call, env, Regex::is_found)),
    predicate("matches", &[REGEX], |call, env| test_regex(call, env, Regex::matches)),
    on_text("replaceFirst", &[REGEX, REPLACEMENT], |call, env| replace(call, env, 1)),
    on_text("replaceAll", &[REGEX, REPLACEMENT], |call, env| replace(call, env, usize::MAX)),
    on_text("replaceByPattern", &[Input::prepared::<Mappings>()], replace_by_pattern),
];

const REGEX: Input = Input::prepared::<Regex>();
const REPLACEMENT: Input = Input::prepared::<Replacement>();

#[inline]
fn test<'a>(call: &'a Call, env: &Env<'a>, holds: impl Fn(&str, &str) -> bool) -> Outcome<'a> {
    call.map_text(env, Value::Boolean(false), |text| {
        Ok(Value::Boolean(call.argument(0).text(env)?.is_some_and(|part| holds(&text, &part))))
    })
}

fn index<'a>(call: &'a Call, env: &Env<'a>, find: fn(&str, &str) -> Option<usize>) -> Outcome<'a> {
    call.map_text(env, Value::Whole(-1), |text| {
        let part = call.need(call.argument(0).text(env)?, "the text to find")?;
        Ok(Value::Whole(find(&text, &part).map_or(-1, |at| java_string::length(&text[..at]) as i64)))
    })
}

fn test_regex<'a>(call: &'a Call, env: &Env<'a>, holds: fn(&Regex, &str) -> Result<bool, RegexError>) -> Outcome<'a> {
    call.map_text(env, Value::Boolean(false), |text| match call.argument(0).prepared::<Regex>(env)? {
        Some(regex) => holds(&regex, &text).map(Value::Boolean).map_err(|error| call.error(error)),
        None => Ok(Value::Boolean(false)),
    })
}

fn replace<'a>(call: &'a Call, env: &Env<'a>, limit: usize) -> Outcome<'a> {
    call.map_text(env, Value::Null, |text| {
        let regex = call.need(call.argument(0).prepared::<Regex>(env)?, "the pattern")?;
        let replacement = call.argument(1).prepared::<Replacement>(env)?;
        // Java looks at the replacement only once something matches.
        if replacement.is_none() && regex.is_found(&text) == Ok(false) {
            return Ok(Value::Text(text));
        }
        let replacement = call.need(replacement, "the replacement")?;
        match regex.replace(&text, &replacement, limit).map_err(|error| call.error(error))? {
            Cow::Owned(replaced) => Value::built(replaced),
            Cow::Borrowed(_) => Ok(Value::Text(text)),
        }
    })
}

/// `pattern:text,pattern:text`. A pattern that does not compile is passed over, as in NiFi.
struct Mappings(Vec<(Regex, String)>);

impl Prepare for Mappings {
    fn prepare(text: &str) -> Result<Self, EvalError> {
        let mut mappings = Vec::new();
        let text = if java_string::is_blank(text) { "" } else { text.trim_end_matches(',') };
        for mapping in text.split_terminator(',') {
            let mut halves = java_string::trim(mapping).trim_end_matches(':').split(':');
            let (Some(pattern), Some(new)) = (halves.next(), halves.next()) else {
                return Err(EvalError::new(format_args!("{} is not of the form pattern:text", excerpt(mapping))));
            };
            if !java_string::is_blank(pattern) && !java_string::is_blank(new) {
                mappings.extend(Regex::new(pattern).map(|regex| (regex, new.to_owned())));
            }
        }
        Ok(Self(mappings))
    }
}

fn replace_by_pattern<'a>(call: &'a Call, env: &Env<'a>) -> Outcome<'a> {
    call.map_text(env, Value::Null, |text| {
        for (regex, new) in call.argument(0).prepared::<Mappings>(env)?.iter().flat_map(|mappings| &mappings.0) {
            if regex.matches(&text).map_err(|error| call.error(error))? {
                return Value::built(new.clone());
            }
        }
        Ok(Value::Text(text))
    })
}
