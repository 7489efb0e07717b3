//! The forms that Java prints and reads when no pattern is given.

use super::{Instant, TimeError, Zone};
use jiff::fmt::temporal::Pieces;
use std::fmt::Write;

/// `Date.toString`: `Tue Jun 07 03:04:05 UTC 2022`.
pub fn write_date(instant: Instant, zone: &Zone, out: &mut String) -> Result<(), TimeError> {
    let (local, _) = instant.local(zone)?;
    let _ = write!(out, "{} ", local.strftime("%a %b %d %H:%M:%S"));
    zone.write_name(instant, false, out);
    let _ = write!(out, " {}", local.year());
    Ok(())
}

/// `Instant.toString`: ISO 8601 in UTC, with 0, 3, 6 or 9 decimals.
pub fn write_instant(instant: Instant, out: &mut String) -> Result<(), TimeError> {
    let (utc, _) = instant.local(&Zone::utc())?;
    let nanos = utc.subsec_nanosecond();
    let decimals = 3 * [1_000_000_000, 1_000_000, 1_000].into_iter().filter(|unit| nanos % unit != 0).count();
    let _ = write!(out, "{utc:.decimals$}Z");
    Ok(())
}

/// Reads ISO 8601 with an offset, or RFC 1123.
pub fn parse_instant(text: &str) -> Option<Instant> {
    match text.as_bytes().get(10..14) {
        Some([b'T' | b't', _, _, b':']) if !text.ends_with(']') => {
            let pieces = Pieces::parse(text).ok()?;
            Some(Instant::at_offset(pieces.date().to_datetime(pieces.time()?), pieces.to_numeric_offset()?))
        }
        _ => jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok().map(Instant::from),
    }
}
