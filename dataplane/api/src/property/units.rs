//! Durations and sizes, as NiFi and people spell them.

use crate::{FromText, ValueKind};
use std::time::Duration;

/// Bytes. Units are powers of 1024, as in NiFi.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct DataSize(pub u64);

impl FromText for DataSize {
    const KIND: ValueKind = ValueKind::DataSize;

    fn from_text(text: &str) -> Result<DataSize, String> {
        let bytes = split(text).and_then(|(number, unit)| {
            let power = match unit.as_str() {
                "b" | "byte" | "bytes" => 0,
                "kb" | "kib" | "k" => 1,
                "mb" | "mib" | "m" => 2,
                "gb" | "gib" | "g" => 3,
                "tb" | "tib" | "t" => 4,
                "" if number == 0.0 => 0,
                _ => return None,
            };
            Some(number * 1024f64.powi(power)).filter(|bytes| *bytes < u64::MAX as f64)
        });
        bytes
            .map(|bytes| DataSize(bytes as u64))
            .ok_or_else(|| format!("`{text}` is not a size, such as `512 B`, `64 KB` or `1.5 GB`"))
    }
}

impl FromText for Duration {
    const KIND: ValueKind = ValueKind::Duration;

    fn from_text(text: &str) -> Result<Duration, String> {
        /// Longer times would overflow when they are added to a clock.
        const MAX_NANOSECONDS: f64 = 1e9 * 86_400.0 * 365.0 * 200.0;
        let nanoseconds = split(text).and_then(|(number, unit)| {
            let each = match unit.as_str() {
                "ns" | "nano" | "nanos" | "nanosecond" | "nanoseconds" => 1.0,
                "us" | "µs" | "micro" | "micros" | "microsecond" | "microseconds" => 1e3,
                "ms" | "msec" | "msecs" | "milli" | "millis" | "millisecond" | "milliseconds" => 1e6,
                "s" | "sec" | "secs" | "second" | "seconds" => 1e9,
                "m" | "min" | "mins" | "minute" | "minutes" => 60e9,
                "h" | "hr" | "hrs" | "hour" | "hours" => 3600e9,
                "d" | "day" | "days" => 86_400e9,
                "w" | "wk" | "wks" | "week" | "weeks" => 604_800e9,
                "" if number == 0.0 => 0.0,
                _ => return None,
            };
            Some((number * each).min(MAX_NANOSECONDS).round() as u64)
        });
        nanoseconds
            .map(Duration::from_nanos)
            .ok_or_else(|| format!("`{text}` is not a time, such as `250 ms`, `30 sec` or `1.5 hours`"))
    }
}

fn split(text: &str) -> Option<(f64, String)> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    Some((number.parse().ok()?, unit.trim().to_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_loose_spellings_and_refuses_ambiguous_ones() {
        for (text, ms) in
            [("0.5 sec", 500), ("10ms", 10), ("5 msec", 5), (" 2 Mins ", 120_000), ("0", 0), ("1\u{a0}hr", 3_600_000)]
        {
            assert_eq!(Duration::from_text(text), Ok(Duration::from_millis(ms)));
        }
        for (text, bytes) in [("4 kb", 4096), ("1.5GB", 3 << 29), ("0", 0), ("256MB", 256 << 20)] {
            assert_eq!(DataSize::from_text(text), Ok(DataSize(bytes)));
        }
        for text in ["10", "-1 sec", "1,5 sec", "sec", "1e400 GB", ""] {
            assert!(Duration::from_text(text).is_err() && DataSize::from_text(text).is_err(), "{text}");
        }
    }
}
