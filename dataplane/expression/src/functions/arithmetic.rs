//! Comparing, calculating and converting numbers. Whole numbers wrap around, as Java's do.

use super::{Function, Input, Run, function};
use crate::ResultType;
use crate::error::{check_size, excerpt};
use crate::java_number::Number;
use crate::node::{Call, Env};
use crate::value::{Outcome, Value};
use std::cmp::Ordering;

pub(super) const FUNCTIONS: &[Function] = &[
    comparison("gt", |call, env| compare(call, env, Ordering::is_gt)),
    comparison("ge", |call, env| compare(call, env, Ordering::is_ge)),
    comparison("lt", |call, env| compare(call, env, Ordering::is_lt)),
    comparison("le", |call, env| compare(call, env, Ordering::is_le)),
    operator("plus", |call, env| calculate(call, env, |a, b| Some(a.wrapping_add(b)), |a, b| a + b)),
    operator("minus", |call, env| calculate(call, env, |a, b| Some(a.wrapping_sub(b)), |a, b| a - b)),
    operator("multiply", |call, env| calculate(call, env, |a, b| Some(a.wrapping_mul(b)), |a, b| a * b)),
    operator("divide", |call, env| calculate(call, env, |a, b| (b != 0).then(|| a.wrapping_div(b)), |a, b| a / b)),
    operator("mod", |call, env| calculate(call, env, |a, b| (b != 0).then(|| a.wrapping_rem(b)), |a, b| a % b)),
    function("toNumber", Input::Number, &[], ResultType::WholeNumber, |call, env| {
        Ok(call.subject.whole(env)?.map_or(Value::Null, Value::Whole))
    }),
    function("toDecimal", Input::Number, &[], ResultType::Decimal, |call, env| {
        Ok(call.subject.number(env)?.map_or(Value::Null, |number| Value::Decimal(number.decimal())))
    }),
    function("toRadix", Input::Number, &[Input::Number, Input::Number], ResultType::String, to_radix).requiring(1),
    function("fromRadix", Input::Text, &[Input::Number], ResultType::WholeNumber, from_radix),
];

const fn comparison(name: &'static str, run: Run) -> Function {
    function(name, Input::Number, &[Input::Number], ResultType::Boolean, run)
}

const fn operator(name: &'static str, run: Run) -> Function {
    function(name, Input::Number, &[Input::Number], ResultType::Number, run)
}

#[inline]
fn compare(call: &Call, env: &Env, holds: impl Fn(Ordering) -> bool) -> Outcome<'static> {
    let Some(subject) = call.subject.number(env)? else { return Ok(Value::Boolean(false)) };
    Ok(Value::Boolean(match (subject, call.argument(0).number(env)?) {
        (Number::Whole(a), Some(Number::Whole(b))) => holds(a.cmp(&b)),
        (a, Some(b)) => a.decimal().partial_cmp(&b.decimal()).is_some_and(holds),
        (_, None) => false,
    }))
}

#[inline]
fn calculate(
    call: &Call,
    env: &Env,
    whole: impl Fn(i64, i64) -> Option<i64>,
    decimal: impl Fn(f64, f64) -> f64,
) -> Outcome<'static> {
    let Some(subject) = call.subject.number(env)? else { return Ok(Value::Null) };
    match (subject, call.argument(0).number(env)?) {
        (Number::Whole(a), Some(Number::Whole(b))) => {
            whole(a, b).map(Value::Whole).ok_or_else(|| call.error("a whole number cannot be divided by zero"))
        }
        (a, Some(b)) => Ok(Value::Decimal(decimal(a.decimal(), b.decimal()))),
        (_, None) => Ok(Value::Null),
    }
}

fn to_radix<'a>(call: &'a Call, env: &Env<'a>) -> Outcome<'a> {
    let Some(number) = call.subject.whole(env)? else { return Ok(Value::Null) };
    let Some(radix) = call.argument(0).whole(env)? else { return Ok(Value::Null) };
    let radix = if (2..=36).contains(&radix) { radix as u64 } else { 10 };
    let width = usize::try_from(call.argument(1).whole(env)?.unwrap_or(0)).unwrap_or(0);
    check_size(width)?;
    let quotients = std::iter::successors(Some(number.unsigned_abs()), |rest| Some(rest / radix).filter(|n| *n > 0));
    let mut reversed: Vec<u8> =
        quotients.map(|n| b"0123456789abcdefghijklmnopqrstuvwxyz"[(n % radix) as usize]).collect();
    reversed.extend((number < 0).then_some(b'-'));
    // NiFi puts the zeros before the sign.
    reversed.resize(reversed.len().max(width), b'0');
    Value::built(reversed.into_iter().rev().map(char::from).collect())
}

fn from_radix<'a>(call: &'a Call, env: &Env<'a>) -> Outcome<'a> {
    call.map_text(env, Value::Null, |text| match call.argument(0).whole(env)? {
        None => Ok(Value::Null),
        Some(radix @ 2..=36) => i64::from_str_radix(&text, radix as u32)
            .map(Value::Whole)
            .map_err(|_| call.error(format_args!("{} is not a 64-bit number in base {radix}", excerpt(&text)))),
        Some(radix) => Err(call.error(format_args!("the base must be from 2 to 36, not {radix}"))),
    })
}
