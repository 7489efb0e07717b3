//! Arithmetic and comparison.

use super::functions::{Arguments, Body, Function};
use crate::Value;
use penstock_api::{Error, Result};
use std::cmp::Ordering;

pub const FUNCTIONS: &[Function] = &[
    Function("add", 2..=2, Body::One(|call| compute(call, i64::checked_add, |one, other| one + other))),
    Function("subtract", 2..=2, Body::One(|call| compute(call, i64::checked_sub, |one, other| one - other))),
    Function("multiply", 2..=2, Body::One(|call| compute(call, i64::checked_mul, |one, other| one * other))),
    Function("divide", 2..=2, Body::One(|call| compute(call, i64::checked_div, |one, other| one / other))),
    Function(
        "toNumber",
        1..=1,
        Body::EachOrNull(|it, _| (!it.is_null() && !it.is_number()).then(|| need(it)).transpose()),
    ),
];

/// A long or a double.
pub fn number(value: &Value) -> Option<Value> {
    match value {
        Value::Text(text) => {
            text.parse().map(Value::Long).ok().or_else(|| crate::number::real(text).map(Value::Double))
        }
        Value::Float(_) | Value::Double(_) | Value::Decimal(_) => value.as_f64().map(Value::Double),
        _ => value.as_i64().map(Value::Long),
    }
}

pub fn compare(one: &Value, other: &Value) -> Option<Ordering> {
    match (number(one)?, number(other)?) {
        (Value::Long(one), Value::Long(other)) => Some(one.cmp(&other)),
        (one, other) => one.as_f64()?.partial_cmp(&other.as_f64()?),
    }
}

fn need(value: &Value) -> Result<Value> {
    number(value).ok_or_else(|| Error::data(format_args!("`{:.100}` is not a number", value.text())))
}

fn compute(call: Arguments, whole: fn(i64, i64) -> Option<i64>, real: fn(f64, f64) -> f64) -> Result<Value> {
    let (Some(one), Some(other)) = (call.first(0)?, call.first(1)?) else { return Ok(Value::Null) };
    let result = match (need(&one.value())?, need(&other.value())?) {
        (Value::Long(one), Value::Long(other)) => whole(one, other).map(Value::Long),
        (one, other) => (one.as_f64().zip(other.as_f64()).map(|(one, other)| real(one, other)))
            .filter(|result| result.is_finite())
            .map(Value::Double),
    };
    result.ok_or_else(|| Error::data("it divides by zero, or the result is too large"))
}
