//! Numbers as NiFi reads them from text and as Java prints them.

use crate::error::excerpt;
use crate::{EvalError, java_string};
use std::fmt::Write;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Whole(i64),
    Decimal(f64),
}

impl Number {
    /// `None` if the text is not a number, and an error if it is a whole number beyond 64 bits.
    #[inline]
    pub(crate) fn parse(text: &str) -> Result<Option<Self>, EvalError> {
        match text.parse() {
            Ok(whole) => Ok(Some(Self::Whole(whole))),
            Err(_) => parse_rarer_forms(java_string::trim(text)),
        }
    }

    #[inline]
    pub(crate) fn whole(self) -> i64 {
        match self {
            Self::Whole(whole) => whole,
            Self::Decimal(decimal) => decimal as i64,
        }
    }

    #[inline]
    pub(crate) fn decimal(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Decimal(decimal) => decimal,
        }
    }
}

/// `Double.toString`.
pub(crate) fn write_decimal(value: f64, out: &mut String) {
    if value.is_infinite() {
        out.push_str(if value < 0.0 { "-Infinity" } else { "Infinity" });
    } else if value == 0.0 || value.is_nan() || (1e-3..1e7).contains(&value.abs()) {
        let _ = write!(out, "{value:?}");
    } else {
        let start = out.len();
        let _ = write!(out, "{value:E}");
        if !out[start..].contains('.') {
            // Java prints at least two digits, and picks the nearest two.
            out.truncate(start);
            let _ = write!(out, "{value:.1E}");
        }
    }
}

fn parse_rarer_forms(text: &str) -> Result<Option<Number>, EvalError> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let sign: i8 = if text.starts_with('-') { -1 } else { 1 };
    let (radix, digits) = match unsigned.strip_prefix("0x").or_else(|| unsigned.strip_prefix("0X")) {
        Some(digits) => (16, digits),
        None => (10, unsigned),
    };
    if all_digits(digits, radix) {
        let whole = i128::from_str_radix(digits, radix).ok().and_then(|n| i64::try_from(n * i128::from(sign)).ok());
        return match whole {
            Some(whole) => Ok(Some(Number::Whole(whole))),
            None => Err(EvalError::new(format_args!("{} does not fit in a 64-bit whole number", excerpt(text)))),
        };
    }
    let magnitude = match unsigned {
        "Infinity" => Some(f64::INFINITY),
        "NaN" => Some(f64::NAN),
        _ if radix == 16 => parse_hexadecimal(digits),
        _ => parse_decimal(digits),
    };
    Ok(magnitude.map(|magnitude| Number::Decimal(magnitude * f64::from(sign))))
}

/// NiFi wants a digit after the point, so neither `5.` nor `4e2` is a number.
fn parse_decimal(text: &str) -> Option<f64> {
    let (whole, rest) = text.split_once('.')?;
    let well_formed = (whole.is_empty() || all_digits(whole, 10)) && rest.starts_with(|c: char| c.is_ascii_digit());
    text.parse().ok().filter(|_| well_formed)
}

fn parse_hexadecimal(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    let value = u128::from_str_radix(&digits, 16).ok().filter(|_| all_digits(&digits, 16))?;
    Some(scale(value as f64, i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64))
}

/// `value × 2^exponent`, in steps so that no factor overflows by itself.
pub(crate) fn scale(value: f64, exponent: i64) -> f64 {
    let exponent = exponent.clamp(-2200, 2200) as i32;
    let third = 2f64.powi(exponent / 3);
    value * 2f64.powi(exponent % 3) * third * third * third
}

fn all_digits(text: &str, radix: u32) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_digit(radix))
}
