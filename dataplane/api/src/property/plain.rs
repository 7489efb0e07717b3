//! Text, numbers, ports, paths, lists and regular expressions.

use crate::{FromText, ValueKind};
use penstock_expression::java_regex::{Flags, Regex};
use std::num::NonZero;
use std::ops::Deref;
use std::path::PathBuf;

impl FromText for String {
    fn from_text(text: &str) -> Result<String, String> {
        Ok(text.into())
    }
}

impl FromText for bool {
    const KIND: ValueKind = ValueKind::Boolean;

    fn from_text(text: &str) -> Result<bool, String> {
        text.trim().to_ascii_lowercase().parse().map_err(|_| format!("`{text}` is neither `true` nor `false`"))
    }
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl FromText for $integer {
            const KIND: ValueKind = ValueKind::Integer;

            fn from_text(text: &str) -> Result<Self, String> {
                let is_narrow = size_of::<Self>() < 4;
                let range = || if is_narrow { format!("from {} to {}", Self::MIN, Self::MAX) } else { format!("of {} or more", Self::MIN) };
                text.trim().parse().map_err(|_| format!("`{text}` is not a whole number {}", range()))
            }
        }
    )*};
}

integers!(u8, u16, u32, u64, usize, i32, i64, NonZero<u32>, NonZero<u64>, NonZero<usize>);

impl FromText for f64 {
    const KIND: ValueKind = ValueKind::Number;

    fn from_text(text: &str) -> Result<f64, String> {
        text.trim()
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite())
            .ok_or_else(|| format!("`{text}` is not a number"))
    }
}

impl FromText for PathBuf {
    const KIND: ValueKind = ValueKind::Path;

    fn from_text(text: &str) -> Result<PathBuf, String> {
        if text.is_empty() || text.contains('\0') { Err(format!("{text:?} is not a path")) } else { Ok(text.into()) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Port(pub u16);

impl FromText for Port {
    const KIND: ValueKind = ValueKind::Port;

    fn from_text(text: &str) -> Result<Port, String> {
        text.trim().parse().map(Port).map_err(|_| format!("`{text}` is not a port from 0 to 65535"))
    }
}

/// Values between commas. Spaces around them, and empty ones, do not count.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct List<T = String>(pub Vec<T>);

impl<T: FromText> FromText for List<T> {
    fn from_text(text: &str) -> Result<Self, String> {
        text.split(',')
            .map(str::trim)
            .filter(|item| !item.is_empty())
            .map(T::from_text)
            .collect::<Result<_, _>>()
            .map(List)
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

/// A regular expression in Java's dialect.
#[derive(Clone)]
pub struct Pattern(pub Regex);

impl FromText for Pattern {
    const KIND: ValueKind = ValueKind::Pattern;

    fn from_text(text: &str) -> Result<Pattern, String> {
        Regex::with_flags(text, Flags::default()).map(Pattern).map_err(|error| error.to_string())
    }
}

impl Deref for Pattern {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        &self.0
    }
}
