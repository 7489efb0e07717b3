//! Dates and times as text and as numbers. What names no zone is in the host's, as in NiFi.

use crate::{Type, Value};
use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};
use penstock_api::expression::java_time::{self, Instant, Pattern, Zone};
use penstock_api::{Error, FromText, Result};
use std::sync::LazyLock;

/// A date pattern in Java's notation. Empty text is none.
#[derive(Clone)]
pub struct TimeFormat(Option<Pattern>);

/// The patterns of a reader or a writer. Without one, a value is milliseconds since 1970.
#[derive(Clone, Default)]
pub struct TimeFormats {
    date: Option<Pattern>,
    time: Option<Pattern>,
    timestamp: Option<Pattern>,
}

static ZONE: LazyLock<Zone> = LazyLock::new(Zone::system);
const EPOCH: Date = Date::constant(1970, 1, 1);

impl FromText for TimeFormat {
    fn from_text(text: &str) -> Result<TimeFormat, String> {
        (!text.is_empty()).then(|| Pattern::new(text)).transpose().map(TimeFormat).map_err(|error| error.to_string())
    }
}

impl TimeFormats {
    pub const NONE: TimeFormats = TimeFormats { date: None, time: None, timestamp: None };

    pub fn new([date, time, timestamp]: [&Option<TimeFormat>; 3]) -> TimeFormats {
        let pattern = |format: &Option<TimeFormat>| format.clone()?.0;
        TimeFormats { date: pattern(date), time: pattern(time), timestamp: pattern(timestamp) }
    }

    pub fn pattern(&self, kind: &Type) -> Option<&Pattern> {
        match kind {
            Type::Date => self.date.as_ref(),
            Type::Time => self.time.as_ref(),
            _ => self.timestamp.as_ref(),
        }
    }

    /// The type whose pattern the text fits.
    #[inline]
    pub fn recognize(&self, text: &str) -> Option<Type> {
        if self.date.is_none() && self.time.is_none() && self.timestamp.is_none() {
            return None;
        }
        [Type::Timestamp, Type::Date, Type::Time].into_iter().find(|kind| self.by_pattern(text, kind).is_some())
    }

    /// Reads text by the type's pattern, or as a number. With no pattern, ISO 8601 is read too.
    pub fn parse(&self, text: &str, kind: &Type) -> Option<Value> {
        let number = || match text.parse() {
            Ok(whole) => Value::from_epoch(whole, kind),
            Err(_) => Value::from_epoch_seconds(crate::number::real(text)?, kind),
        };
        match (self.pattern(kind), kind) {
            (Some(_), Type::Timestamp) => self.by_pattern(text, kind).or_else(number),
            (Some(_), _) => self.by_pattern(text, kind),
            (None, _) => number().or_else(|| iso(text, kind)),
        }
    }

    /// Appends a date, a time or a timestamp.
    pub fn write(&self, value: &Value, out: &mut String) -> Result<()> {
        let instant = value.instant().ok_or_else(|| Error::data("it is neither a date nor a time"))?;
        match self.pattern(&Type::of(value)) {
            Some(pattern) => pattern.write(instant, &ZONE, out)?,
            None => out.push_str(itoa::Buffer::new().format(instant.millis())),
        }
        Ok(())
    }

    pub(crate) fn by_pattern(&self, text: &str, kind: &Type) -> Option<Value> {
        let parsed = self.pattern(kind)?.parse(text).ok()?;
        match kind {
            Type::Date => Some(Value::Date(parsed.date_time_or_epoch().ok()?.date())),
            _ => Value::from_instant(parsed.instant_or_epoch(&ZONE).ok()?, kind),
        }
    }
}

impl Value {
    /// A date is its midnight, and a time is on the first day of 1970.
    pub fn instant(&self) -> Option<Instant> {
        match self {
            Value::Timestamp(instant) => Some(*instant),
            _ => Some(Instant::from_local(self.local()?, &ZONE)),
        }
    }

    /// What the host's clock shows at a date, a time or a timestamp.
    pub fn local(&self) -> Option<DateTime> {
        match self {
            Value::Timestamp(instant) => Some(instant.local(&ZONE).ok()?.0),
            Value::Date(date) => Some((*date).into()),
            Value::Time(time) => Some(EPOCH.to_datetime(*time)),
            _ => None,
        }
    }

    /// A date, a time, or else a timestamp.
    pub fn from_instant(instant: Instant, kind: &Type) -> Option<Value> {
        match kind {
            Type::Date => Some(Value::Date(instant.local(&ZONE).ok()?.0.date())),
            Type::Time => Some(Value::Time(instant.local(&ZONE).ok()?.0.time())),
            _ => Some(Value::Timestamp(instant)),
        }
    }

    /// A timestamp from nanoseconds since 1970.
    pub fn from_nanos(nanos: i128) -> Option<Value> {
        let millis = Instant::from_millis(nanos.div_euclid(1_000_000).try_into().ok()?);
        millis.checked_add(SignedDuration::from_nanos(nanos.rem_euclid(1_000_000) as i64)).map(Value::Timestamp)
    }

    /// A date from days since 1970.
    pub fn from_days(days: i64) -> Option<Value> {
        EPOCH.checked_add(jiff::Span::new().try_days(days).ok()?).ok().map(Value::Date)
    }

    /// A time from nanoseconds since midnight.
    pub fn from_nanos_of_day(nanos: i128) -> Option<Value> {
        let since = SignedDuration::from_nanos(nanos.try_into().ok()?);
        jiff::civil::Time::MIN.checked_add(since).ok().map(Value::Time)
    }

    /// What binary formats store: days since 1970 of a date, and nanoseconds since midnight or 1970 of the others.
    pub fn ticks(&self) -> Option<i128> {
        match self {
            Value::Date(date) => Some((date.duration_since(EPOCH).as_hours() / 24).into()),
            Value::Time(time) => Some(time.duration_since(jiff::civil::Time::MIN).as_nanos()),
            Value::Timestamp(instant) => Some(instant.nanos()),
            _ => None,
        }
    }

    /// As in NiFi, a number past the year 10000 in milliseconds is taken for microseconds.
    pub(crate) fn from_epoch(number: i64, kind: &Type) -> Option<Value> {
        const YEAR_10000_MS: i64 = 253_402_300_800_000;
        let nanos = i128::from(number) * if number > YEAR_10000_MS { 1000 } else { 1_000_000 };
        Value::from_instant(Value::from_nanos(nanos)?.instant()?, kind)
    }

    pub(crate) fn from_epoch_seconds(seconds: f64, kind: &Type) -> Option<Value> {
        let micros = seconds.is_finite().then(|| (seconds * 1e6).round() as i64)?;
        Value::from_instant(Value::from_nanos(i128::from(micros) * 1000)?.instant()?, kind)
    }
}

fn iso(text: &str, kind: &Type) -> Option<Value> {
    match kind {
        Type::Date => text.parse().ok().map(Value::Date),
        Type::Time => text.parse().ok().map(Value::Time),
        _ => (java_time::parse_instant(text).or_else(|| text.parse::<jiff::Timestamp>().ok().map(Instant::from)))
            .or_else(|| Some(Instant::from_local(text.parse().ok()?, &ZONE)))
            .map(Value::Timestamp),
    }
}
