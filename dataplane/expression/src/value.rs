//! The values that flow between functions, and how each converts to the others.

use crate::error::check_size;
use crate::java_number::{self, Number};
use crate::java_time::{self, Instant, Zone};
use crate::{EvalError, Found, java_string};

use std::borrow::Cow;

/// The type of an expression, known once it is compiled. Any of them may turn out to be null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResultType {
    String,
    Boolean,
    WholeNumber,
    Decimal,
    /// Whole or decimal, depending on the operands.
    Number,
    Date,
    Instant,
}

pub(crate) type Outcome<'a> = Result<Value<'a>, EvalError>;

#[derive(Clone, Debug)]
pub(crate) enum Value<'a> {
    Null,
    Text(Cow<'a, str>),
    /// Text that is known to be this number's digits.
    Digits(i64),
    Boolean(bool),
    Whole(i64),
    Decimal(f64),
    /// Milliseconds since 1970.
    Date(i64),
    Instant(Instant),
}

impl<'a> Value<'a> {
    pub(crate) const EMPTY: Self = Self::borrowed("");

    #[inline]
    pub(crate) const fn borrowed(text: &'a str) -> Self {
        Self::Text(Cow::Borrowed(text))
    }

    /// Newly built text, which must be within the limit.
    #[inline]
    pub(crate) fn built(text: String) -> Outcome<'a> {
        check_size(text.len())?;
        Ok(Self::Text(Cow::Owned(text)))
    }

    #[inline]
    pub(crate) fn into_text(self, zone: &Zone) -> Result<Option<Cow<'a, str>>, EvalError> {
        match self {
            Self::Null => Ok(None),
            Self::Text(text) => Ok(Some(text)),
            other => other.format(zone).map(Some),
        }
    }

    #[inline]
    pub(crate) fn write(&self, zone: &Zone, out: &mut String) -> Result<(), EvalError> {
        match *self {
            Self::Null => {}
            Self::Text(ref text) => out.push_str(text),
            Self::Digits(whole) | Self::Whole(whole) => out.push_str(itoa::Buffer::new().format(whole)),
            Self::Boolean(truth) => out.push_str(if truth { "true" } else { "false" }),
            Self::Decimal(decimal) => java_number::write_decimal(decimal, out),
            Self::Date(millis) => {
                java_time::write_date(Instant::from_millis(millis), zone, out).map_err(EvalError::new)?
            }
            Self::Instant(instant) => java_time::write_instant(instant, out).map_err(EvalError::new)?,
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn number(&self) -> Result<Option<Number>, EvalError> {
        Ok(match *self {
            Self::Text(ref text) => return Number::parse(text),
            Self::Digits(whole) | Self::Whole(whole) | Self::Date(whole) => Some(Number::Whole(whole)),
            Self::Decimal(decimal) => Some(Number::Decimal(decimal)),
            Self::Instant(instant) => Some(Number::Whole(instant.millis())),
            Self::Null | Self::Boolean(_) => None,
        })
    }

    #[inline]
    pub(crate) fn boolean(&self) -> Option<bool> {
        match self {
            Self::Boolean(truth) => Some(*truth),
            Self::Null => None,
            Self::Text(text) => Some(java_string::is_true(text)),
            _ => Some(false),
        }
    }

    fn format(&self, zone: &Zone) -> Result<Cow<'static, str>, EvalError> {
        Ok(match *self {
            Self::Boolean(truth) => Cow::Borrowed(if truth { "true" } else { "false" }),
            Self::Digits(small @ 0..100) | Self::Whole(small @ 0..100) => Cow::Borrowed(small_number(small as usize)),
            _ => {
                let mut out = String::new();
                self.write(zone, &mut out)?;
                Cow::Owned(out)
            }
        })
    }
}

impl<'a> From<Found<'a>> for Value<'a> {
    #[inline]
    fn from(found: Found<'a>) -> Self {
        match found {
            Found::Text(text) => Self::borrowed(text),
            Found::Number(number) => Self::Digits(number),
        }
    }
}

impl From<Number> for Value<'_> {
    #[inline]
    fn from(number: Number) -> Self {
        match number {
            Number::Whole(whole) => Self::Whole(whole),
            Number::Decimal(decimal) => Self::Decimal(decimal),
        }
    }
}

/// Remainders, counts and indexes are mostly small, and borrowing them saves an allocation.
fn small_number(number: usize) -> &'static str {
    const PAIRS: &str = "00010203040506070809101112131415161718192021222324252627282930313233343536373839\
        40414243444546474849505152535455565758596061626364656667686970717273747576777879\
        8081828384858687888990919293949596979899";
    &PAIRS[2 * number + usize::from(number < 10)..2 * number + 2]
}
