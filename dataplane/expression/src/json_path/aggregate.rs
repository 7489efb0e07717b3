//! The functions that can end a path.

use super::{PathError, to_attribute};
use serde_json::Value;
use std::borrow::Cow;

#[derive(Clone, Copy, Debug)]
pub(super) enum Aggregate {
    Statistic(fn(&[f64]) -> f64),
    Length,
    Keys,
    Concat,
    Append,
    First,
    Last,
    Index,
}

impl Aggregate {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "min" => Self::Statistic(|numbers| numbers.iter().copied().fold(f64::INFINITY, f64::min)),
            "max" => Self::Statistic(|numbers| numbers.iter().copied().fold(f64::NEG_INFINITY, f64::max)),
            "sum" => Self::Statistic(|numbers| numbers.iter().sum()),
            "avg" => Self::Statistic(|numbers| numbers.iter().sum::<f64>() / numbers.len() as f64),
            "stddev" => Self::Statistic(|numbers| {
                let (sum, count) = (numbers.iter().sum::<f64>(), numbers.len() as f64);
                (numbers.iter().map(|number| number * number).sum::<f64>() / count - sum * sum / count / count).sqrt()
            }),
            "length" | "size" => Self::Length,
            "keys" => Self::Keys,
            "concat" => Self::Concat,
            "append" => Self::Append,
            "first" => Self::First,
            "last" => Self::Last,
            "index" => Self::Index,
            _ => return None,
        })
    }

    pub(super) fn apply(self, value: &Value, arguments: &[Cow<Value>]) -> Result<Value, PathError> {
        let items = value.as_array().map_or(&[][..], Vec::as_slice);
        let spread =
            arguments.iter().flat_map(|given| given.as_array().map_or(std::slice::from_ref(&**given), Vec::as_slice));
        let item = |index: Option<i64>| {
            let index = index.map(|index| if index < 0 { index + items.len() as i64 } else { index });
            let item = index.and_then(|index| items.get(usize::try_from(index).ok()?));
            item.cloned().ok_or(PathError::Mismatch("there is no such element"))
        };
        Ok(match (self, value) {
            (Self::Statistic(calculate), _) => {
                let numbers: Vec<_> = items.iter().chain(spread).filter_map(Value::as_f64).collect();
                if numbers.is_empty() {
                    return Err(PathError::Mismatch("there are no numbers to work on"));
                }
                calculate(&numbers).into()
            }
            (Self::Length, Value::Array(items)) => items.len().into(),
            (Self::Length, Value::Object(members)) => members.len().into(),
            // NiFi prints the keys as a Java set, and flows take that text apart.
            (Self::Keys, Value::Object(members)) => {
                format!("[{}]", members.keys().map(String::as_str).collect::<Vec<_>>().join(", ")).into()
            }
            (Self::Length | Self::Keys, _) => Value::Null,
            (Self::Concat, _) => {
                items.iter().filter(|item| item.is_string()).chain(spread).map(to_attribute).collect::<String>().into()
            }
            (Self::Append, Value::Array(_)) => {
                items.iter().chain(arguments.iter().map(|given| &**given)).cloned().collect()
            }
            (Self::Append, _) => value.clone(),
            (Self::First, _) => item(Some(0))?,
            (Self::Last, _) => item(Some(-1))?,
            (Self::Index, _) => item(arguments.first().and_then(|index| index.as_i64()))?,
        })
    }

    /// For `$..name.function()`, where `length` counts what is inside the matches.
    pub(super) fn apply_to_matches(self, matches: Vec<Value>, arguments: &[Cow<Value>]) -> Result<Value, PathError> {
        match self {
            Self::Length => {
                Ok(matches.iter().filter_map(|found| self.apply(found, &[]).ok()?.as_u64()).sum::<u64>().into())
            }
            _ => self.apply(&matches.into(), arguments),
        }
    }
}
