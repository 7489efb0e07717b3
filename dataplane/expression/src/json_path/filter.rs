//! The conditions inside `[?(...)]`.

use super::grammar::Path;
use super::walk::Context;
use super::{PathError, to_attribute};
use crate::java_regex::Regex;
use crate::java_string;
use serde_json::Value;
use std::borrow::Cow;
use std::cmp::Ordering;

#[derive(Clone, Debug)]
pub(super) enum Filter {
    Any(Vec<Filter>),
    All(Vec<Filter>),
    Not(Box<Filter>),
    Exists(Operand),
    Matches(Operand, Regex),
    Compare(Operand, Operator, Operand),
}

#[derive(Clone, Debug)]
pub(super) enum Operand {
    Literal(Value),
    /// From `@`.
    Relative(Path),
    /// From `$`.
    Absolute(Path),
}

/// An operand is `None` when its path leads nowhere.
pub(super) type Operator = fn(Option<&Value>, Option<&Value>) -> bool;

/// Where one operator starts with another, the longer is first.
pub(super) const OPERATORS: &[(&str, Operator)] = &[
    ("===", identical),
    ("!==", |a, b| !identical(a, b)),
    ("==", equal),
    ("!=", |a, b| !equal(a, b)),
    ("<=", |a, b| order(a, b).is_some_and(Ordering::is_le)),
    (">=", |a, b| order(a, b).is_some_and(Ordering::is_ge)),
    ("<", |a, b| order(a, b).is_some_and(Ordering::is_lt)),
    (">", |a, b| order(a, b).is_some_and(Ordering::is_gt)),
    ("in", |a, b| holds(b, a)),
    ("nin", |a, b| !holds(b, a)),
    ("subsetof", |a, b| items(a).is_some_and(|mut items| items.all(|item| holds(b, item)))),
    ("anyof", |a, b| items(a).is_some_and(|mut items| items.any(|item| holds(b, item)))),
    ("noneof", |a, b| items(a).is_some_and(|mut items| !items.any(|item| holds(b, item)))),
    ("all", |a, b| items(b).is_some_and(|mut items| items.all(|item| holds(a, item)))),
    ("contains", |a, b| match (a, b) {
        (Some(Value::String(text)), Some(Value::String(part))) => text.contains(part),
        _ => holds(a, b),
    }),
    ("size", |a, b| size(a).is_some_and(|size| b.and_then(Value::as_u64) == Some(size as u64))),
    ("empty", |a, b| size(a).is_some_and(|size| b.and_then(Value::as_bool) == Some(size == 0))),
];

impl Filter {
    pub(super) fn accepts<'d>(&self, context: &Context<'d>, item: &'d Value) -> Result<bool, PathError> {
        context.spend(1)?;
        Ok(match self {
            Self::Any(filters) | Self::All(filters) => {
                let decisive = matches!(self, Self::Any(_));
                for filter in filters {
                    if filter.accepts(context, item)? == decisive {
                        return Ok(decisive);
                    }
                }
                !decisive
            }
            Self::Not(filter) => !filter.accepts(context, item)?,
            Self::Exists(operand) => operand.value(context, item)?.is_some(),
            Self::Compare(left, operator, right) => {
                operator(left.value(context, item)?.as_deref(), right.value(context, item)?.as_deref())
            }
            Self::Matches(operand, regex) => {
                let value = operand.value(context, item)?.unwrap_or_default();
                for candidate in value.as_array().map_or(std::slice::from_ref(&*value), Vec::as_slice) {
                    if regex.matches(&to_attribute(candidate)).map_err(|_| PathError::TooComplex)? {
                        return Ok(true);
                    }
                }
                false
            }
        })
    }
}

impl Operand {
    pub(super) fn value<'a, 'd: 'a>(
        &'a self,
        context: &Context<'d>,
        item: &'d Value,
    ) -> Result<Option<Cow<'a, Value>>, PathError> {
        let found = match self {
            Self::Literal(value) => Ok(Cow::Borrowed(value)),
            Self::Relative(path) => context.read(path, item),
            Self::Absolute(path) => context.read(path, context.root),
        };
        if let Err(PathError::NotFound) = found { Ok(None) } else { found.map(Some) }
    }
}

fn identical(a: Option<&Value>, b: Option<&Value>) -> bool {
    a.map(std::mem::discriminant) == b.map(std::mem::discriminant) && equal(a, b)
}

/// A number equals a string that spells it.
fn equal(a: Option<&Value>, b: Option<&Value>) -> bool {
    match (a, b) {
        (Some(number @ Value::Number(_)), Some(Value::String(text)))
        | (Some(Value::String(text)), Some(number @ Value::Number(_))) => {
            text.parse().is_ok_and(|spelled| equal(Some(number), Some(&Value::Number(spelled))))
        }
        (Some(Value::Number(_)), _) => order(a, b).is_some_and(Ordering::is_eq),
        _ => a.is_some() && a == b,
    }
}

fn order(a: Option<&Value>, b: Option<&Value>) -> Option<Ordering> {
    match (a?, b?) {
        (Value::String(a), Value::String(b)) => Some(a.cmp(b)),
        (Value::Number(a), Value::Number(b)) => match a.as_i128().zip(b.as_i128()) {
            Some((a, b)) => Some(a.cmp(&b)),
            None => a.as_f64()?.partial_cmp(&b.as_f64()?),
        },
        _ => None,
    }
}

fn items(list: Option<&Value>) -> Option<impl Iterator<Item = Option<&Value>>> {
    Some(list?.as_array()?.iter().map(Some))
}

fn holds(list: Option<&Value>, wanted: Option<&Value>) -> bool {
    items(list).is_some_and(|mut items| items.any(|item| equal(wanted, item)))
}

fn size(value: Option<&Value>) -> Option<usize> {
    match value? {
        Value::String(text) => Some(java_string::length(text)),
        Value::Array(items) => Some(items.len()),
        Value::Object(members) => Some(members.len()),
        _ => None,
    }
}
