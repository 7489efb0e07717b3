//! Numbers as Java reads and prints them.

use num_bigint::BigInt;
use penstock_api::{Error, Result};
use std::fmt::LowerExp;

/// The most digits that a decimal may have, with those that its exponent stands for.
pub const MAX_DIGITS: usize = 1000;

/// Gives a float or a double as text: by `Double.toString` if `is_scientific`, and otherwise with no exponent.
#[inline]
pub fn with_text<F, R>(real: F, is_scientific: bool, take: impl FnOnce(&str) -> R) -> R
where
    F: zmij::Float + Into<f64> + LowerExp + Copy,
{
    if (1e-3..1e7).contains(&real.into().abs()) {
        return take(zmij::Buffer::new().format_finite(real));
    }
    match real.into() {
        0.0 if is_scientific && real.into().is_sign_negative() => take("-0.0"),
        0.0 => take("0.0"),
        f64::INFINITY => take("Infinity"),
        f64::NEG_INFINITY => take("-Infinity"),
        wide if wide.is_nan() => take("NaN"),
        _ => {
            let text = format!("{real:e}");
            let text = text.replacen('e', if text.contains('.') { "E" } else { ".0E" }, 1);
            take(&if is_scientific { text } else { decimal(&text).expect("a double has fewer digits") })
        }
    }
}

/// As `Double.parseDouble`, which knows no `inf` and no `nan`.
#[inline]
pub fn real<F: std::str::FromStr>(text: &str) -> Option<F> {
    let is_named = || matches!(text.strip_prefix(['+', '-']).unwrap_or(text), "NaN" | "Infinity");
    (matches!(text.as_bytes().last()?, b'0'..=b'9' | b'.') || is_named()).then(|| text.parse().ok())?
}

/// The digits of a number with no exponent, no plus and no leading zeros. Zeros after the point stay.
pub fn decimal(text: &str) -> Option<String> {
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (sign, digits) = digits.split_at(usize::from(digits.starts_with(['+', '-'])));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let (all, scale) = ([whole, fraction].concat(), fraction.len() as i64 - i64::from(exponent.parse::<i32>().ok()?));
    let is_sane = (1..=MAX_DIGITS).contains(&all.len()) && scale.unsigned_abs() <= MAX_DIGITS as u64;
    (is_sane && all.bytes().all(|byte| byte.is_ascii_digit())).then(|| place_point(sign == "-", &all, scale))
}

/// A [`decimal`] with that many digits after the point. A half rounds away from zero.
pub fn rescale(decimal: &str, scale: u32) -> String {
    from_unscaled(&unscaled(decimal, scale), scale)
}

/// A [`decimal`] times 10 to the `scale`, in two's complement with the highest byte first, in `size` bytes if given.
pub fn to_column(decimal: &str, precision: u32, scale: u32, size: Option<usize>) -> Result<Vec<u8>> {
    let number = unscaled(decimal, scale);
    let bytes = number.to_signed_bytes_be();
    let padding = size.map_or(Some(0), |size| size.checked_sub(bytes.len()));
    let Some(padding) = padding.filter(|_| number.magnitude().to_string().len() <= precision as usize) else {
        return Err(Error::data(format_args!("`{decimal:.100}` does not fit decimal({precision}, {scale})")));
    };
    Ok([vec![if number < BigInt::ZERO { 0xff } else { 0 }; padding], bytes].concat())
}

/// The reverse of [`to_column`]. `None` if it has too many digits.
pub fn from_bytes(bytes: &[u8], scale: u32) -> Option<String> {
    let is_sane = bytes.len() <= MAX_DIGITS / 2 && scale as usize <= MAX_DIGITS;
    is_sane.then(|| from_unscaled(&BigInt::from_signed_bytes_be(bytes), scale))
}

fn unscaled(decimal: &str, scale: u32) -> BigInt {
    let (whole, fraction) = decimal.split_once('.').unwrap_or((decimal, ""));
    let scale = scale as usize;
    let kept: BigInt = format!("{whole}{fraction:0<scale$.scale$}").parse().unwrap_or_default();
    match fraction.as_bytes().get(scale) {
        Some(b'5'..) if whole.starts_with('-') => kept - 1,
        Some(b'5'..) => kept + 1,
        _ => kept,
    }
}

fn from_unscaled(number: &BigInt, scale: u32) -> String {
    place_point(*number < BigInt::ZERO, &number.magnitude().to_string(), scale.into())
}

fn place_point(is_negative: bool, digits: &str, scale: i64) -> String {
    let digits = digits.trim_start_matches('0');
    let sign = if is_negative && !digits.is_empty() { "-" } else { "" };
    match usize::try_from(scale) {
        Ok(0) | Err(_) if digits.is_empty() => "0".into(),
        Ok(0) | Err(_) => format!("{sign}{digits}{}", "0".repeat(scale.unsigned_abs() as usize)),
        Ok(scale) => {
            let padded = format!("{digits:0>0$}", scale + 1);
            let (whole, fraction) = padded.split_at(padded.len() - scale);
            format!("{sign}{whole}.{fraction}")
        }
    }
}
