//! Functions of dates, with Java's patterns and zones.

use super::{Number, list, single, string};
use penstock_api::expression::java_time::{Instant, Pattern, Zone};
use serde_json::Value;

pub fn parse(date: &str, pattern: &str, zone: &str) -> Option<Instant> {
    Pattern::new(pattern).ok()?.parse(date).ok()?.instant_or_epoch(&Zone::new(zone).ok()?).ok()
}

pub fn format(instant: Instant, pattern: &str, zone: &str) -> Option<Value> {
    Pattern::new(pattern).ok()?.format(instant, &Zone::new(zone).ok()?).ok().map(Value::from)
}

pub fn from_millis(all: &[&Value]) -> Option<Value> {
    let (millis, pattern, zone) = match list(all).as_deref() {
        Some(&[millis, pattern, zone]) => (millis, string(pattern)?, string(zone)?),
        _ => (single(all)?, "yyyy-MM-dd'T'HH:mm:ssX", "UTC"),
    };
    format(Instant::from_millis(Number::of(millis).filter(|_| millis.is_number())?.long()), pattern, zone)
}

/// A date and two patterns, and then no zone, one for both, or one for each.
pub fn reformat(all: &[&Value]) -> Option<Value> {
    let all = list(all)?.into_iter().map(string).collect::<Option<Vec<_>>>()?;
    let ([date, from, to], zones) = all.split_first_chunk().filter(|(_, zones)| zones.len() <= 2)?;
    format(parse(date, from, zones.first().unwrap_or(&"Z"))?, to, zones.last().unwrap_or(&"Z"))
}

/// Moves the reading of the zone's clocks by an ISO 8601 period.
pub fn add([date, pattern, period, zone_id]: [&str; 4], sign: i64) -> Option<Value> {
    let span = jiff::fmt::temporal::SpanParser::new().parse_span(period).ok()?.checked_mul(sign).ok()?;
    let zone = Zone::new(zone_id).ok()?;
    let local = parse(date, pattern, zone_id)?.local(&zone).ok()?.0.checked_add(span).ok()?;
    format(Instant::from_local(local, &zone), pattern, zone_id)
}
