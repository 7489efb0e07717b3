//! Functions of numbers, with Java's conversions and overflow.

use super::{list, pair, plain, single, string};
use Number::{Decimal, Whole};
use penstock_api::expression::trim;
use serde_json::Value;
use std::cmp::Ordering;

#[derive(Clone, Copy)]
pub enum Number {
    Whole(i64),
    Decimal(f64),
}

impl Number {
    /// A number, or a string that holds one.
    pub fn of(value: &Value) -> Option<Number> {
        match value {
            Value::Number(number) => number.as_i64().map(Whole).or(number.as_f64().map(Decimal)),
            Value::String(_) => Number::parse(&plain(value)),
            _ => None,
        }
    }

    pub fn parse(text: &str) -> Option<Number> {
        text.parse().ok().map(Whole).or_else(|| {
            let text = trim(text);
            let is_word = matches!(text.trim_start_matches(['+', '-']), "NaN" | "Infinity");
            let digits = text.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(text);
            digits.parse().ok().filter(|_| is_word || digits.contains(|c: char| c.is_ascii_digit())).map(Decimal)
        })
    }

    pub fn int(self) -> i32 {
        match self {
            Whole(whole) => whole as i32,
            Decimal(decimal) => decimal as i32,
        }
    }

    pub fn long(self) -> i64 {
        match self {
            Whole(whole) => whole,
            Decimal(decimal) => decimal as i64,
        }
    }

    pub fn double(self) -> f64 {
        match self {
            Whole(whole) => whole as f64,
            Decimal(decimal) => decimal,
        }
    }

    pub fn abs(self) -> Number {
        match self {
            Whole(whole) => Whole(whole.wrapping_abs()),
            Decimal(decimal) => Decimal(decimal.abs()),
        }
    }
}

/// What JSON has no number for is a string, as Jackson writes it.
impl From<Number> for Value {
    fn from(number: Number) -> Value {
        match number {
            Whole(whole) => whole.into(),
            Decimal(decimal) if decimal.is_finite() => decimal.into(),
            Decimal(decimal) => decimal.to_string().replace("inf", "Infinity").into(),
        }
    }
}

/// A number, and not a string, that fits in 32 bits.
pub fn int(value: &Value) -> Option<i32> {
    value.as_i64()?.try_into().ok()
}

/// The numbers of a list. Whatever else it holds is passed over.
pub fn among(all: &[&Value]) -> Option<impl Iterator<Item = Number>> {
    Some(list(all)?.into_iter().filter_map(Number::of))
}

/// As in Jolt, a decimal beats a whole number only if it does so without its fraction.
pub fn extreme(all: &[&Value], better: Ordering) -> Option<Value> {
    if let Some(only) = single(all) {
        return only.is_number().then(|| only.clone());
    }
    let (wholes, decimals): (Vec<_>, Vec<_>) = among(all)?.partition(|number| matches!(number, Whole(_)));
    let decimal = decimals.into_iter().reduce(|a, b| if b.double().total_cmp(&a.double()) == better { b } else { a });
    let best = wholes.into_iter().chain(decimal).reduce(|a, b| if b.long().cmp(&a.long()) == better { b } else { a });
    best.map(Value::from)
}

pub fn average(all: &[&Value]) -> Option<Value> {
    let (sum, count) = among(all)?.fold((0.0, 0), |(sum, count), next| (sum + next.double(), count + 1));
    (count > 0).then(|| Decimal(sum / f64::from(count)).into())
}

pub fn quotient([a, b]: [Number; 2]) -> Option<f64> {
    (b.double() != 0.0).then(|| a.double() / b.double())
}

pub fn product(factors: [Number; 2]) -> Number {
    match factors {
        [Whole(a), Whole(b)] => Whole(a.wrapping_mul(b)),
        [a, b] => Decimal(a.double() * b.double()),
    }
}

/// It rounds the exact binary value.
pub fn divide_and_round(all: &[&Value]) -> Option<Value> {
    let (places, mode, operands) = rounding(all)?;
    round(&format!("{:.1100}", quotient(operands)?), places, &mode)
}

/// It rounds the product as that is printed.
pub fn multiply_and_round(all: &[&Value]) -> Option<Value> {
    let (places, mode, operands) = rounding(all)?;
    match product(operands) {
        Decimal(decimal) => round(&decimal.to_string(), places, &mode),
        whole => Some(whole.into()),
    }
}

/// The number of places, perhaps a mode, and two operands.
fn rounding(all: &[&Value]) -> Option<(i32, String, [Number; 2])> {
    let all = list(all)?;
    let (mode, operands) = match &all[1..] {
        [mode, operands @ ..] if operands.len() == 2 => (string(mode)?, operands),
        operands => ("HALF_UP", operands),
    };
    Some((int(all[0])?.clamp(-400, 400), mode.to_uppercase(), pair(operands, Number::of)?))
}

/// By one of Java's `RoundingMode`s.
fn round(text: &str, places: i32, mode: &str) -> Option<Value> {
    let number = text.parse::<f64>().ok().filter(|number| number.is_finite())?;
    let unsigned = text.trim_start_matches('-');
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = format!("{whole:0>401}{fraction:0<401}");
    let (kept, dropped) = digits.split_at((401 + places) as usize);
    // So many digits are more than a decimal holds.
    let Ok(kept) = kept.parse::<u64>() else { return Some(number.into()) };
    let dropped = dropped.trim_end_matches('0');
    let goes_up = match mode {
        "UP" => true,
        "DOWN" => false,
        "CEILING" => number > 0.0,
        "FLOOR" => number < 0.0,
        "HALF_UP" => dropped >= "5",
        "HALF_DOWN" => dropped > "5",
        "HALF_EVEN" => dropped > "5" || dropped == "5" && kept % 2 == 1,
        "UNNECESSARY" if dropped.is_empty() => false,
        _ => return None,
    };
    let kept = u128::from(kept) + u128::from(goes_up && !dropped.is_empty());
    let sign = if number < 0.0 && kept > 0 { "-" } else { "" };
    format!("{sign}{kept}e{}", -places).parse().ok().map(|rounded| Decimal(rounded).into())
}
