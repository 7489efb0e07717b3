//! Tests of presence and equality, and Boolean logic.

use super::Input::{Any, Boolean, Text};
use super::{Function, function, predicate};
use crate::node::{Call, Env};
use crate::value::{Outcome, Value};
use crate::{ResultType, java_string};

pub(super) const FUNCTIONS: &[Function] = &[
    predicate("isNull", &[], |call, env| Ok(Value::Boolean(matches!(call.subject.value(env)?, Value::Null)))),
    predicate("notNull", &[], |call, env| Ok(Value::Boolean(!matches!(call.subject.value(env)?, Value::Null)))),
    predicate("isEmpty", &[], |call, env| Ok(Value::Boolean(is_empty(&call.subject.value(env)?)))),
    function("equals", Any, &[Any], ResultType::Boolean, equals),
    predicate("in", &[Text], is_in).variadic(),
    function("and", Boolean, &[Boolean], ResultType::Boolean, |call, env| short_circuit(call, env, false)),
    function("or", Boolean, &[Boolean], ResultType::Boolean, |call, env| short_circuit(call, env, true)),
    function("not", Boolean, &[], ResultType::Boolean, |call, env| {
        Ok(Value::Boolean(!call.need(call.subject.boolean(env)?, "the subject")?))
    }),
    function("ifElse", Boolean, &[Text, Text], ResultType::String, |call, env| {
        let branch = call.argument(usize::from(call.subject.boolean(env)? != Some(true)));
        Ok(branch.text(env)?.map_or(Value::Null, Value::Text))
    }),
];

pub(super) fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Text(text) => java_string::is_blank(text),
        _ => false,
    }
}

/// Values are equal if their text is, taking a date as its milliseconds.
fn equals<'a>(call: &'a Call, env: &Env<'a>) -> Outcome<'a> {
    use Value::{Date, Digits, Null, Whole};
    let subject = call.subject.value(env)?;
    if let Null = subject {
        return Ok(Value::Boolean(false));
    }
    Ok(Value::Boolean(match (subject, call.argument(0).value(env)?) {
        (Value::Text(a), Value::Text(b)) => a == b,
        (_, Null) => false,
        (Whole(a) | Digits(a) | Date(a), Whole(b) | Digits(b) | Date(b)) => a == b,
        (Whole(whole) | Digits(whole) | Date(whole), other) | (other, Whole(whole) | Digits(whole) | Date(whole)) => {
            other.into_text(&env.settings.zone)?.as_deref() == Some(itoa::Buffer::new().format(whole))
        }
        (a, b) => a.into_text(&env.settings.zone)? == b.into_text(&env.settings.zone)?,
    }))
}

fn is_in<'a>(call: &'a Call, env: &Env<'a>) -> Outcome<'a> {
    call.map_text(env, Value::Boolean(false), |subject| {
        for candidate in &call.arguments {
            if candidate.text(env)?.is_some_and(|candidate| candidate == subject) {
                return Ok(Value::Boolean(true));
            }
        }
        Ok(Value::Boolean(false))
    })
}

/// A null subject decides nothing, so `${absent:and(true)}` is true, as in NiFi.
fn short_circuit<'a>(call: &'a Call, env: &Env<'a>, decisive: bool) -> Outcome<'a> {
    if call.subject.boolean(env)? == Some(decisive) {
        return Ok(Value::Boolean(decisive));
    }
    Ok(call.argument(0).boolean(env)?.map_or(Value::Null, Value::Boolean))
}
