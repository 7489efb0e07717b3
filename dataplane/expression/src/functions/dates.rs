//! Reading, printing and shifting dates and instants.

use super::Input::Time;
use super::{Function, Input, function, predicate};
use crate::error::excerpt;
use crate::java_time::{self, Instant, Pattern, Zone};
use crate::node::{Call, Env};
use crate::prepared::{self, Prepare};
use crate::value::{Outcome, Value};
use crate::{EvalError, ResultType, java_string};
use jiff::{SignedDuration, Span};

pub(super) const FUNCTIONS: &[Function] = &[
    function("format", Time, &[PATTERN, ZONE], ResultType::String, |call, env| format(call, env, date(call, env)?))
        .requiring(1),
    function("formatInstant", Time, &[PATTERN, ZONE], ResultType::String, |call, env| {
        format(call, env, instant(call, env)?)
    }),
    function("toDate", Time, &[PATTERN, ZONE], ResultType::Date, to_date).requiring(0),
    function("toInstant", Time, &[PATTERN, ZONE], ResultType::Instant, to_instant).requiring(0),
    function("toMicros", Input::Instant, &[], ResultType::Number, |call, env| since_epoch(call, env, 1000)),
    function("toNanos", Input::Instant, &[], ResultType::Number, |call, env| since_epoch(call, env, 1)),
    function("plusDuration", Time, &[AMOUNT, ZONE], ResultType::Date, |call, env| shift_date(call, env, 1))
        .requiring(1),
    function("minusDuration", Time, &[AMOUNT, ZONE], ResultType::Date, |call, env| shift_date(call, env, -1))
        .requiring(1),
    function("plusInstantDuration", Time, &[AMOUNT], ResultType::Instant, |call, env| shift_instant(call, env, 1)),
    function("minusInstantDuration", Time, &[AMOUNT], ResultType::Instant, |call, env| shift_instant(call, env, -1)),
    predicate("isValidDate", &[PATTERN, ZONE], is_valid_date).requiring(1),
    predicate("isValidInstant", &[], |call, env| {
        let text = call.subject.text(env)?;
        Ok(Value::Boolean(text.is_some_and(|text| java_time::parse_instant(java_string::trim(&text)).is_some())))
    }),
];

const PATTERN: Input = Input::prepared::<Pattern>();
const ZONE: Input = Input::prepared::<Zone>();
const AMOUNT: Input = Input::prepared::<Amount>();

impl Prepare for Pattern {
    fn prepare(text: &str) -> Result<Self, EvalError> {
        Self::new(text).map_err(EvalError::new)
    }
}

impl Prepare for Zone {
    fn prepare(text: &str) -> Result<Self, EvalError> {
        Self::new(text).map_err(EvalError::new)
    }
}

/// Such as `2 weeks`. Days and longer follow the calendar; shorter units are exact.
enum Amount {
    Exact(SignedDuration),
    Calendar(Span),
}

impl Prepare for Amount {
    fn prepare(text: &str) -> Result<Self, EvalError> {
        let parse = || {
            let (count, unit) = text.trim_ascii().split_once(|c: char| c.is_ascii_whitespace())?;
            let count: i64 = count.parse().ok().filter(|_| count.starts_with(|c: char| c.is_ascii_digit()))?;
            let unit = unit.trim_ascii().to_ascii_lowercase();
            Some(match unit.strip_suffix('s').unwrap_or(&unit) {
                "nanosecond" => Self::Exact(SignedDuration::from_nanos(count)),
                "second" => Self::Exact(SignedDuration::from_secs(count)),
                "minute" => Self::Exact(SignedDuration::from_secs(count.checked_mul(60)?)),
                "hour" => Self::Exact(SignedDuration::from_secs(count.checked_mul(3600)?)),
                "day" => Self::Calendar(Span::new().try_days(count).ok()?),
                "week" => Self::Calendar(Span::new().try_weeks(count).ok()?),
                "month" => Self::Calendar(Span::new().try_months(count).ok()?),
                "year" => Self::Calendar(Span::new().try_years(count).ok()?),
                _ => return None,
            })
        };
        parse().ok_or_else(|| {
            let units = "nanoseconds, seconds, minutes, hours, days, weeks, months or years";
            EvalError::new(format_args!("{} is not an amount such as '2 weeks', in {units}", excerpt(text)))
        })
    }
}

/// The subject as a date. NiFi does not take an instant for one, and gives null.
fn date(call: &Call, env: &Env) -> Result<Option<Instant>, EvalError> {
    match call.subject.value(env)? {
        Value::Instant(_) => Ok(None),
        value => read(call, value, "yyyy/MM/dd HH:mm:ss; use toDate() first", |text| {
            let slashed = text.as_bytes().get(4) == Some(&b'/') && matches!(text.len(), 19 | 23);
            let pattern = if slashed { "yyyy/MM/dd HH:mm:ss[.SSS]" } else { "EEE MMM dd HH:mm:ss zzz yyyy" };
            prepared::cached::<Pattern>(pattern).ok()?.parse_lenient(text).ok()?.instant(&env.settings.zone).ok()
        }),
    }
}

/// The subject as an instant. NiFi does not take a date for one, and gives null.
fn instant(call: &Call, env: &Env) -> Result<Option<Instant>, EvalError> {
    match call.subject.value(env)? {
        Value::Date(_) => Ok(None),
        Value::Instant(instant) => Ok(Some(instant)),
        value => read(call, value, "ISO 8601; use toInstant() first", java_time::parse_instant),
    }
}

/// Takes a number, or text that is only digits, as milliseconds since 1970, and leaves other text to `parse`.
fn read(
    call: &Call,
    value: Value,
    expected: &str,
    parse: impl Fn(&str) -> Option<Instant>,
) -> Result<Option<Instant>, EvalError> {
    let unreadable = |text: &str| call.error(format_args!("{} is neither milliseconds nor {expected}", excerpt(text)));
    match &value {
        Value::Digits(negative @ ..0) => Err(unreadable(&negative.to_string())),
        Value::Text(text) => match java_string::trim(text) {
            text if !text.starts_with('+')
                && let Ok(millis) = text.parse::<u64>() =>
            {
                Ok(Some(Instant::from_millis(i64::try_from(millis).map_err(|_| unreadable(text))?)))
            }
            text => parse(text).map(Some).ok_or_else(|| unreadable(text)),
        },
        _ => Ok(value.number()?.map(|number| Instant::from_millis(number.whole()))),
    }
}

/// Runs `action` in the zone that the second argument names, or else in the default one.
fn in_zone<T>(call: &Call, env: &Env, action: impl FnOnce(&Zone) -> Result<T, EvalError>) -> Result<T, EvalError> {
    action(call.argument(1).prepared::<Zone>(env)?.as_deref().unwrap_or(&env.settings.zone))
}

fn format(call: &Call, env: &Env, subject: Option<Instant>) -> Outcome<'static> {
    let Some(subject) = subject else { return Ok(Value::Null) };
    let pattern = call.need(call.argument(0).prepared::<Pattern>(env)?, "the pattern")?;
    in_zone(call, env, |zone| Value::built(pattern.format(subject, zone).map_err(|error| call.error(error))?))
}

fn to_date<'a>(call: &'a Call, env: &Env<'a>) -> Outcome<'a> {
    Ok(match by_pattern(call, env, |pattern, text, zone| pattern.parse_lenient(text)?.instant_or_epoch(zone))? {
        Reading::Millis(millis) => millis.map_or(Value::Null, Value::Date),
        Reading::Parsed(parsed) => Value::Date(parsed.millis()),
    })
}

fn to_instant<'a>(call: &'a Call, env: &Env<'a>) -> Outcome<'a> {
    Ok(match by_pattern(call, env, |pattern, text, zone| pattern.parse(text)?.instant(zone))? {
        Reading::Millis(millis) => millis.map(Instant::from_millis).map_or(Value::Null, Value::Instant),
        Reading::Parsed(parsed) => Value::Instant(parsed),
    })
}

enum Reading {
    Millis(Option<i64>),
    Parsed(Instant),
}

/// A pattern applies only to text. Any other subject is a number of milliseconds.
fn by_pattern(
    call: &Call,
    env: &Env,
    parse: fn(&Pattern, &str, &Zone) -> Result<Instant, java_time::TimeError>,
) -> Result<Reading, EvalError> {
    let subject = call.subject.value(env)?;
    if call.arguments.is_empty() || !matches!(subject, Value::Text(_) | Value::Digits(_)) {
        return Ok(Reading::Millis(subject.number()?.map(|number| number.whole())));
    }
    let text = subject.into_text(&env.settings.zone)?.unwrap_or_default();
    let Some(pattern) = call.argument(0).prepared::<Pattern>(env)? else { return Ok(Reading::Millis(None)) };
    in_zone(call, env, |zone| parse(&pattern, &text, zone).map(Reading::Parsed).map_err(|error| call.error(error)))
}

fn since_epoch(call: &Call, env: &Env, unit_nanos: i128) -> Outcome<'static> {
    let Some(instant) = instant(call, env)? else { return Ok(Value::Null) };
    let count = i64::try_from(instant.nanos() / unit_nanos);
    count.map(Value::Whole).map_err(|_| call.error("the instant is too far from 1970 for 64 bits"))
}

fn shift_date(call: &Call, env: &Env, sign: i32) -> Outcome<'static> {
    let Some(date) = date(call, env)? else { return Ok(Value::Null) };
    in_zone(call, env, |zone| Ok(Value::Date(shift(call, env, date, zone, sign)?.millis())))
}

fn shift_instant(call: &Call, env: &Env, sign: i32) -> Outcome<'static> {
    let Some(instant) = instant(call, env)? else { return Ok(Value::Null) };
    shift(call, env, instant, &Zone::utc(), sign).map(Value::Instant)
}

fn shift(call: &Call, env: &Env, from: Instant, zone: &Zone, sign: i32) -> Result<Instant, EvalError> {
    match *call.need(call.argument(0).prepared::<Amount>(env)?, "the amount")? {
        Amount::Exact(duration) => from.checked_add(duration * sign),
        Amount::Calendar(span) => {
            let local = from.local(zone).ok().and_then(|(local, _)| local.checked_add(span * i64::from(sign)).ok());
            local.map(|local| Instant::from_local(local, zone))
        }
    }
    .ok_or_else(|| call.error("the result is too far in the past or the future"))
}

/// A computed pattern or zone that is itself invalid makes the answer false, and is no error.
fn is_valid_date<'a>(call: &'a Call, env: &Env<'a>) -> Outcome<'a> {
    call.map_text(env, Value::Boolean(false), |text| {
        let arguments = (call.argument(0).prepared::<Pattern>(env), call.argument(1).prepared::<Zone>(env));
        let (Ok(Some(pattern)), Ok(zone)) = arguments else { return Ok(Value::Boolean(false)) };
        let parsed = pattern.parse_lenient(java_string::trim(&text));
        Ok(Value::Boolean(parsed.is_ok_and(|parsed| parsed.exists(zone.as_deref()))))
    })
}
