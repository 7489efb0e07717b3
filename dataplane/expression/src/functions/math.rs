//! `math`: the methods of `java.lang.Math`, chosen by name and by the exact types of the operands.

use super::{Function, Input, function};
use crate::ResultType;
use crate::error::excerpt;
use crate::java_number::Number::{self, Decimal, Whole};
use crate::java_number::scale;
use crate::node::{Call, Env};
use crate::value::{Outcome, Value};

pub(super) const FUNCTIONS: &[Function] =
    &[function("math", Input::Number, &[Input::Text, Input::Number], ResultType::Number, math).requiring(1)];

pub(super) fn without_subject<'a>(call: &'a Call, env: &Env<'a>) -> Outcome<'a> {
    match call.argument(0).text(env)?.as_deref() {
        None => Ok(Value::Null),
        Some("random") => Ok(Value::Decimal(fastrand::f64())),
        Some(name) => Err(call.error(format_args!("{} needs a subject; only 'random' does not", excerpt(name)))),
    }
}

fn math<'a>(call: &'a Call, env: &Env<'a>) -> Outcome<'a> {
    let (Some(name), Some(subject)) = (call.argument(0).text(env)?, call.subject.number(env)?) else {
        return Ok(Value::Null);
    };
    let exact = |result: Option<i64>| result.map(Whole).ok_or_else(|| call.error("it overflows or divides by zero"));
    let result = match (subject, call.argument(1).number(env)?) {
        (_, None) if call.arguments.len() > 1 => return Ok(Value::Null),
        (Whole(a), None) => of_whole(&name, a).map(exact).transpose()?,
        (Decimal(a), None) => of_decimal(&name, a),
        (Whole(a), Some(Whole(b))) => of_wholes(&name, a, b).map(exact).transpose()?,
        (Decimal(a), Some(Decimal(b))) => of_decimals(&name, a, b).map(Decimal),
        (Decimal(a), Some(Whole(b))) => (name == "scalb").then(|| Decimal(scale(a, b))),
        (Whole(_), Some(Decimal(_))) => None,
    };
    result.map(Value::from).ok_or_else(|| {
        call.error(format_args!(
            "no method {} takes these types; most need decimals, so try toDecimal()",
            excerpt(&name)
        ))
    })
}

/// `None` if there is no such method, and `Some(None)` if it has no answer.
fn of_whole(name: &str, a: i64) -> Option<Option<i64>> {
    Some(match name {
        "abs" => Some(a.wrapping_abs()),
        "absExact" => a.checked_abs(),
        "negateExact" => a.checked_neg(),
        "incrementExact" => a.checked_add(1),
        "decrementExact" => a.checked_sub(1),
        "toIntExact" => i32::try_from(a).ok().map(i64::from),
        _ => return None,
    })
}

fn of_wholes(name: &str, a: i64, b: i64) -> Option<Option<i64>> {
    let (wide_a, wide_b) = (i128::from(a), i128::from(b));
    let floor = |a: i128| (b != 0).then(|| (a * wide_b.signum()).div_euclid(wide_b.abs()));
    let (down, up) = (floor(wide_a), floor(-wide_a).map(|quotient| -quotient));
    let remainder = |quotient| (wide_a - quotient * wide_b) as i64;
    Some(match name {
        "max" => Some(a.max(b)),
        "min" => Some(a.min(b)),
        "addExact" => a.checked_add(b),
        "subtractExact" => a.checked_sub(b),
        "multiplyExact" => a.checked_mul(b),
        "divideExact" => a.checked_div(b),
        "multiplyHigh" => Some(((wide_a * wide_b) >> 64) as i64),
        "unsignedMultiplyHigh" => Some(((u128::from(a as u64) * u128::from(b as u64)) >> 64) as i64),
        "floorDiv" => down.map(|quotient| quotient as i64),
        "ceilDiv" => up.map(|quotient| quotient as i64),
        "floorDivExact" => down.and_then(|quotient| quotient.try_into().ok()),
        "ceilDivExact" => up.and_then(|quotient| quotient.try_into().ok()),
        "floorMod" => down.map(remainder),
        "ceilMod" => up.map(remainder),
        _ => return None,
    })
}

fn of_decimal(name: &str, a: f64) -> Option<Number> {
    Some(Decimal(match name {
        // Halves go up, where Rust's go away from zero.
        "round" => return Some(Whole((a.floor() + f64::from(a - a.floor() >= 0.5)) as i64)),
        "getExponent" => return Some(Whole((a.to_bits() >> 52 & 0x7FF) as i64 - 1023)),
        "abs" => a.abs(),
        "ceil" => a.ceil(),
        "floor" => a.floor(),
        "rint" => a.round_ties_even(),
        "signum" if a == 0.0 => a,
        "signum" => a.signum(),
        "sqrt" => a.sqrt(),
        "cbrt" => a.cbrt(),
        "exp" => a.exp(),
        "expm1" => a.exp_m1(),
        "log" => a.ln(),
        "log10" => a.log10(),
        "log1p" => a.ln_1p(),
        "sin" => a.sin(),
        "cos" => a.cos(),
        "tan" => a.tan(),
        "asin" => a.asin(),
        "acos" => a.acos(),
        "atan" => a.atan(),
        "sinh" => a.sinh(),
        "cosh" => a.cosh(),
        "tanh" => a.tanh(),
        "toDegrees" => a.to_degrees(),
        "toRadians" => a.to_radians(),
        "nextUp" => a.next_up(),
        "nextDown" => a.next_down(),
        "ulp" if a.abs() >= f64::MAX => a.abs() - a.abs().next_down(),
        "ulp" => a.abs().next_up() - a.abs(),
        _ => return None,
    }))
}

fn of_decimals(name: &str, a: f64, b: f64) -> Option<f64> {
    Some(match name {
        "max" | "min" | "nextAfter" if a.is_nan() || b.is_nan() => f64::NAN,
        "max" => std::cmp::max_by(a, b, f64::total_cmp),
        "min" => std::cmp::min_by(a, b, f64::total_cmp),
        "nextAfter" if a < b => a.next_up(),
        "nextAfter" if a > b => a.next_down(),
        "nextAfter" => b,
        "pow" => a.powf(b),
        "atan2" => a.atan2(b),
        "hypot" => a.hypot(b),
        "copySign" => a.copysign(b),
        "IEEEremainder" => {
            // Reducing by twice the divisor keeps the quotient's parity, which settles ties.
            let reduced = a % (2.0 * b);
            if b.is_infinite() { reduced } else { reduced - b * (reduced / b).round_ties_even() }
        }
        _ => return None,
    })
}
