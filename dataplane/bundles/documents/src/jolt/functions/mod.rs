//! The functions of the `modify` operations. One that does not fit its arguments gives nothing, which is no error.

mod dates;
mod numbers;
mod text;

pub use numbers::Number;

use super::trail::plain;
use numbers::{Number::Decimal, Number::Whole, int};
use penstock_api::expression::java_time::Instant;
use penstock_api::expression::json_path::long_integer;
use penstock_api::expression::trim;
use serde_json::Value;
use std::collections::HashSet;

pub type Function = fn(&[&Value]) -> Option<Value>;

pub fn named(name: &str) -> Option<Function> {
    Some(match name {
        "noop" => |_| None,
        "isPresent" => |all| all.first().copied().cloned(),
        "notNull" => |all| all.first().copied().filter(|first| !first.is_null()).cloned(),
        "isNull" => |all| all.first().copied().filter(|first| first.is_null()).cloned(),
        "uuid" => {
            |_| Some(uuid::Builder::from_random_bytes(fastrand::u128(..).to_be_bytes()).into_uuid().to_string().into())
        }

        "toLower" => |all| each(all, |value| Some(string(value)?.to_lowercase().into())),
        "toUpper" => |all| each(all, |value| Some(string(value)?.to_uppercase().into())),
        "trim" => |all| each(all, |value| Some(trim(string(value)?).into())),
        "concat" => |all| text::join("", &list(all)?),
        "join" => |all| led(all).and_then(|(separator, rest)| text::join(string(separator)?, &list(&rest)?)),
        "split" => text::split,
        "substring" => |all| text::substring(&list(all)?),
        "leftPad" => |all| text::padding(all).map(|(text, padding)| (padding + text).into()),
        "rightPad" => |all| text::padding(all).map(|(text, padding)| [text, &padding].concat().into()),
        "replace" => |all| text::replace(strings(all)?),
        "replaceAll" => |all| text::replace_all(strings(all)?),

        "min" => |all| numbers::extreme(all, std::cmp::Ordering::Less),
        "max" => |all| numbers::extreme(all, std::cmp::Ordering::Greater),
        "abs" => |all| each(all, |value| Some(Number::of(value)?.abs().into())),
        "avg" => numbers::average,
        "intSum" => |all| Some(numbers::among(all)?.fold(0i32, |sum, next| sum.wrapping_add(next.int())).into()),
        "longSum" => |all| Some(numbers::among(all)?.fold(0i64, |sum, next| sum.wrapping_add(next.long())).into()),
        "doubleSum" => |all| Some(Decimal(numbers::among(all)?.fold(0.0, |sum, next| sum + next.double())).into()),
        "intSubtract" => |all| pair(all, int).map(|[a, b]| a.wrapping_sub(b).into()),
        "longSubtract" => |all| pair(all, Value::as_i64).map(|[a, b]| a.wrapping_sub(b).into()),
        "doubleSubtract" => {
            |all| pair(all, |value| value.as_f64().filter(|_| value.is_f64())).map(|[a, b]| Decimal(a - b).into())
        }
        "divide" => |all| Some(Decimal(numbers::quotient(pair(all, Number::of)?)?).into()),
        "multiply" => |all| Some(numbers::product(pair(all, Number::of)?).into()),
        "divideAndRound" => numbers::divide_and_round,
        "multiplyAndRound" => numbers::multiply_and_round,

        "toInteger" => |all| each(all, |value| Some(Number::of(value)?.int().into())),
        "toLong" => |all| each(all, |value| Some(Whole(Number::of(value)?.long()).into())),
        "toDouble" => |all| each(all, |value| Some(Decimal(Number::of(value)?.double()).into())),
        "toBoolean" => |all| {
            each(all, |value| value.as_bool().or_else(|| string(value)?.to_lowercase().parse().ok()).map(Value::Bool))
        },
        "toString" => |all| each(all, |value| Some(plain(value).into())),

        "size" => size,
        "firstElement" => |all| list(all)?.first().copied().cloned(),
        "lastElement" => |all| list(all)?.last().copied().cloned(),
        "elementAt" => |all| {
            led(all).and_then(|(index, rest)| list(&rest)?.get(usize::try_from(int(index)?).ok()?).copied().cloned())
        },
        "toList" => {
            |all| list(all).or_else(|| Some(vec![single(all)?])).map(|items| items.into_iter().cloned().collect())
        }
        "sort" => |all| single(all).cloned().or_else(|| sorted(list(all)?)),
        "squashNulls" => |all| gathered(all).map(|value| without_nulls(value, false)),
        "recursivelySquashNulls" => |all| gathered(all).map(|value| without_nulls(value, true)),
        "squashDuplicates" => |all| gathered(all).map(without_duplicates),

        "nowEpochMillis" => |_| Some(Instant::now().millis().into()),
        "now" => |all| strings(all).and_then(|[pattern, zone]| dates::format(Instant::now(), pattern, zone)),
        "fromEpochMilli" => dates::from_millis,
        "toEpochMilli" => |all| {
            strings(all).and_then(|[date, pattern, zone]| Some(dates::parse(date, pattern, zone)?.millis().into()))
        },
        "formatDate" => dates::reformat,
        "dateAdd" => |all| dates::add(strings(all)?, 1),
        // Jolt's spelling.
        "dateSubstract" => |all| dates::add(strings(all)?, -1),
        _ => return None,
    })
}

/// Several arguments, or the items of the only one if it has any.
fn list<'v>(all: &[&'v Value]) -> Option<Vec<&'v Value>> {
    match all {
        [Value::Array(items)] if !items.is_empty() => Some(items.iter().collect()),
        [] | [_] => None,
        _ => Some(all.to_vec()),
    }
}

/// The only argument, unless it is null or an array.
fn single<'v>(all: &[&'v Value]) -> Option<&'v Value> {
    all.first().copied().filter(|first| all.len() == 1 && !first.is_null() && !first.is_array())
}

/// Converts a single value, or each of a list, in which those that do not fit stay as they are.
fn each(all: &[&Value], convert: impl Fn(&Value) -> Option<Value>) -> Option<Value> {
    match list(all) {
        Some(items) => Some(items.into_iter().map(|item| convert(item).unwrap_or_else(|| item.clone())).collect()),
        None => convert(single(all)?),
    }
}

/// The first of a list, which says what to do, and the others.
fn led<'v>(all: &[&'v Value]) -> Option<(&'v Value, Vec<&'v Value>)> {
    let mut items = list(all)?;
    Some((items.remove(0), items))
}

fn pair<T>(all: &[&Value], read: impl Fn(&Value) -> Option<T>) -> Option<[T; 2]> {
    let [a, b] = list(all)?.try_into().ok()?;
    Some([read(a)?, read(b)?])
}

fn strings<'v, const N: usize>(all: &[&'v Value]) -> Option<[&'v str; N]> {
    list(all)?.into_iter().map(string).collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn string(value: &Value) -> Option<&str> {
    value.as_str().filter(|_| long_integer(value).is_none())
}

/// A single value, or a list as an array.
fn gathered(all: &[&Value]) -> Option<Value> {
    single(all).cloned().or_else(|| Some(list(all)?.into_iter().cloned().collect()))
}

fn size(all: &[&Value]) -> Option<Value> {
    Some(Value::from(match all {
        [] => return None,
        [Value::Array(items)] => items.len(),
        [Value::Object(members)] => members.len(),
        [other] => string(other)?.encode_utf16().count(),
        _ => all.len(),
    }))
}

/// Java compares only values of one class.
fn sorted(mut items: Vec<&Value>) -> Option<Value> {
    let classes: [fn(&Value) -> bool; 4] = [Value::is_string, Value::is_i64, Value::is_f64, Value::is_boolean];
    if items.len() > 1 && !classes.iter().any(|is_in| items.iter().all(|item| is_in(item))) {
        return None;
    }
    items.sort_by(|a, b| match (a, b) {
        (Value::String(a), Value::String(b)) => a.encode_utf16().cmp(b.encode_utf16()),
        _ if a.is_f64() => a.as_f64().unwrap_or_default().total_cmp(&b.as_f64().unwrap_or_default()),
        _ => (a.as_i64(), a.as_bool()).cmp(&(b.as_i64(), b.as_bool())),
    });
    Some(items.into_iter().cloned().collect())
}

fn without_nulls(value: Value, goes_deep: bool) -> Value {
    let keep = |child: Value| (!child.is_null()).then(|| if goes_deep { without_nulls(child, true) } else { child });
    match value {
        Value::Array(items) => items.into_iter().filter_map(keep).collect(),
        Value::Object(members) => {
            members.into_iter().filter_map(|(name, member)| Some((name, keep(member)?))).collect()
        }
        scalar => scalar,
    }
}

fn without_duplicates(value: Value) -> Value {
    let (Value::Array(items), mut seen) = (&value, HashSet::new()) else { return value };
    items.iter().filter(|item| seen.insert(*item)).cloned().collect()
}
