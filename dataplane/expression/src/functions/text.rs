//! Cutting and building text.

use super::Input::{Any, Number, Text};
use super::{Function, function, logic, on_text};
use crate::error::check_size;
use crate::java_string::{self, slice};
use crate::node::{Call, Env};
use crate::value::{Outcome, Value};
use crate::{EvalError, MAX_DEPTH, Options, ResultType, syntax};
use std::borrow::Cow;

pub(crate) const TO_STRING: Function =
    function("toString", Any, &[], ResultType::String, |call, env| as_text(call.subject.value(env)?, env));

pub(super) const FUNCTIONS: &[Function] = &[
    TO_STRING,
    function("length", Text, &[], ResultType::WholeNumber, |call, env| {
        call.map_text(env, Value::Whole(0), |text| Ok(Value::Whole(java_string::length(&text) as i64)))
    }),
    on_text("toUpper", &[], |call, env| change_case(call, env, u8::is_ascii_lowercase, str::to_uppercase)),
    on_text("toLower", &[], |call, env| change_case(call, env, u8::is_ascii_uppercase, str::to_lowercase)),
    on_text("trim", &[], |call, env| {
        call.map_text(env, Value::Null, |text| {
            let range = java_string::trimmed_range(&text);
            Ok(Value::Text(slice(text, range)))
        })
    }),
    on_text("substring", &[Number, Number], substring).requiring(1),
    on_text("substringBefore", &[Text], |call, env| cut(call, env, Side::Start, Side::Start)),
    on_text("substringBeforeLast", &[Text], |call, env| cut(call, env, Side::End, Side::Start)),
    on_text("substringAfter", &[Text], |call, env| cut(call, env, Side::Start, Side::End)),
    on_text("substringAfterLast", &[Text], |call, env| cut(call, env, Side::End, Side::End)),
    on_text("append", &[Text], |_, _| unreachable!("append compiles to Node::Concat")),
    on_text("prepend", &[Text], |_, _| unreachable!("prepend compiles to Node::Concat")),
    on_text("replace", &[Text, Text], replace),
    on_text("replaceNull", &[Text], |call, env| match call.subject.value(env)? {
        Value::Null => as_text(call.argument(0).value(env)?, env),
        subject => as_text(subject, env),
    }),
    on_text("replaceEmpty", &[Text], |call, env| match call.subject.value(env)? {
        subject if logic::is_empty(&subject) => as_text(call.argument(0).value(env)?, env),
        subject => as_text(subject, env),
    }),
    on_text("padLeft", &[Number, Text], |call, env| pad(call, env, Side::Start)).requiring(1),
    on_text("padRight", &[Number, Text], |call, env| pad(call, env, Side::End)).requiring(1),
    on_text("repeat", &[Number, Number], repeat).requiring(1),
    on_text("evaluateELString", &[], evaluate_string),
];

#[inline]
pub(super) fn as_text<'a>(value: Value<'a>, env: &Env) -> Outcome<'a> {
    match value {
        Value::Whole(whole) | Value::Digits(whole) => Ok(Value::Digits(whole)),
        _ => Ok(value.into_text(&env.settings.zone)?.map_or(Value::Null, Value::Text)),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Start,
    End,
}

fn change_case<'a>(
    call: &'a Call,
    env: &Env<'a>,
    changes: impl Fn(&u8) -> bool,
    change: impl Fn(&str) -> String,
) -> Outcome<'a> {
    call.map_text(env, Value::Null, |text| {
        let untouched = text.bytes().all(|byte| byte.is_ascii() && !changes(&byte));
        if untouched { Ok(Value::Text(text)) } else { Value::built(change(&text)) }
    })
}

fn substring<'a>(call: &'a Call, env: &Env<'a>) -> Outcome<'a> {
    call.map_text(env, Value::EMPTY, |text| {
        // Java narrows to 32 bits. A negative position then lands far outside the text.
        let position =
            |index| Ok::<_, EvalError>(call.need(call.argument(index).whole(env)?, "a position")? as u32 as usize);
        let start = position(0)?;
        let end = if call.arguments.len() > 1 { position(1)? } else { java_string::length(&text) };
        Ok(java_string::substring(text, start..end).map_or(Value::EMPTY, Value::Text))
    })
}

#[inline]
fn cut<'a>(call: &'a Call, env: &Env<'a>, search_from: Side, keep: Side) -> Outcome<'a> {
    call.map_text(env, Value::EMPTY, |text| {
        let marker = call.argument(0).text(env)?;
        let marker =
            if search_from == Side::End { call.need(marker, "the marker")? } else { marker.unwrap_or_default() };
        // Searching for a character skips the set-up of a substring search.
        let found = match (search_from, marker.as_bytes()) {
            (_, []) => None,
            (Side::Start, [byte]) => text.find(char::from(*byte)),
            (Side::Start, _) => text.find(&*marker),
            (Side::End, [byte]) => text.rfind(char::from(*byte)),
            (Side::End, _) => text.rfind(&*marker),
        };
        let range = match (found, keep) {
            (None, _) => 0..text.len(),
            (Some(at), Side::Start) => 0..at,
            (Some(at), Side::End) => at + marker.len()..text.len(),
        };
        Ok(Value::Text(slice(text, range)))
    })
}

fn replace<'a>(call: &'a Call, env: &Env<'a>) -> Outcome<'a> {
    call.map_text(env, Value::Null, |text| {
        let old = call.need(call.argument(0).text(env)?, "the text to find")?;
        let new = call.need(call.argument(1).text(env)?, "the replacement")?;
        if !text.contains(&*old) {
            return Ok(Value::Text(text));
        }
        let (mut out, mut done) = (String::with_capacity(text.len()), 0);
        for (at, _) in text.match_indices(&*old) {
            out.extend([&text[done..at], &new]);
            check_size(out.len())?;
            done = at + old.len();
        }
        Value::built(out + &text[done..])
    })
}

fn pad<'a>(call: &'a Call, env: &Env<'a>, side: Side) -> Outcome<'a> {
    call.map_text(env, Value::Null, |text| {
        let width = call.argument(0).whole(env)?.filter(|width| (0..=i64::from(i32::MAX)).contains(width));
        let missing = (width.unwrap_or(0) as usize).saturating_sub(java_string::length(&text));
        if missing == 0 {
            return Ok(Value::Text(text));
        }
        check_size(text.len() + missing)?;
        let filler = call.argument(1).text(env)?.filter(|filler| !filler.is_empty()).unwrap_or(Cow::Borrowed("_"));
        let padding = filler.repeat(missing.div_ceil(java_string::length(&filler)));
        let padding = java_string::substring(Cow::Owned(padding), 0..missing).unwrap_or_default();
        Value::built(if side == Side::Start { padding.into_owned() + &text } else { text.into_owned() + &padding })
    })
}

fn repeat<'a>(call: &'a Call, env: &Env<'a>) -> Outcome<'a> {
    call.map_text(env, Value::EMPTY, |text| {
        let least = call.need(call.argument(0).whole(env)?, "the count")?;
        let most = if call.arguments.len() > 1 { call.need(call.argument(1).whole(env)?, "the count")? } else { least };
        if least < 1 || most < least {
            return Err(call.error("the count must be at least 1, and the maximum no less than the minimum"));
        }
        let count = usize::try_from(fastrand::i64(least..=most)).unwrap_or(usize::MAX);
        check_size(text.len().saturating_mul(count))?;
        Value::built(text.repeat(count))
    })
}

fn evaluate_string<'a>(call: &'a Call, env: &Env<'a>) -> Outcome<'a> {
    /// What one level costs besides its own calls, which stops a text that evaluates itself after a few rounds.
    const LEVEL_DEPTH: usize = 32;
    call.map_text(env, Value::EMPTY, |text| {
        if !text.contains("${") {
            return Ok(Value::Text(text));
        }
        // No parameters: a FlowFile's attribute must not be able to read a secret.
        let options = Options { tag: env.settings.tag, ..Options::default() };
        let template = syntax::parse(&text, &options).map_err(|error| call.error(error))?;
        let depth = env.depth + template.depth + LEVEL_DEPTH;
        if depth > MAX_DEPTH {
            return Err(call.error("the text is nested too deeply; does it evaluate itself?"));
        }
        let mut out = String::new();
        template.write(&Env { depth, ..*env }, &mut out)?;
        Value::built(out)
    })
}
