//! Sizes and durations as people type them.

use std::time::Duration;

pub(crate) fn parse_size(text: &str) -> Result<usize, String> {
    let invalid = || "write a size such as 200, 1KB or 4 MB".to_owned();
    let (number, unit) = split(text).ok_or_else(invalid)?;
    let unit_bytes = match unit.as_str() {
        "" | "b" => 1,
        "k" | "kb" | "kib" => 1 << 10,
        "m" | "mb" | "mib" => 1 << 20,
        "g" | "gb" | "gib" => 1 << 30,
        _ => return Err(invalid()),
    };
    let bytes = (number * f64::from(unit_bytes)).round();
    if bytes > SIZE_MAX_BYTES {
        return Err("a message is held in memory, so give at most 1 GB".into());
    }
    Ok(bytes as usize)
}

pub(crate) fn parse_duration(text: &str) -> Result<Duration, String> {
    let invalid = || "write a time such as 500ms, 30s, 5m or 1h".to_owned();
    let (number, unit) = split(text).ok_or_else(invalid)?;
    let seconds = match unit.as_str() {
        "ms" | "millis" => number / 1000.0,
        "" | "s" | "sec" | "secs" => number,
        "m" | "min" | "mins" => number * 60.0,
        "h" | "hour" | "hours" => number * 3600.0,
        _ => return Err(invalid()),
    };
    if seconds > DURATION_MAX_SECONDS {
        return Err("give at most a year".into());
    }
    Ok(Duration::from_secs_f64(seconds))
}

pub(crate) fn parse_positive_duration(text: &str) -> Result<Duration, String> {
    Some(parse_duration(text)?).filter(|time| !time.is_zero()).ok_or_else(|| "give a time above zero".into())
}

const SIZE_MAX_BYTES: f64 = (1 << 30) as f64;
const DURATION_MAX_SECONDS: f64 = 366.0 * 86_400.0;

fn split(text: &str) -> Option<(f64, String)> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    Some((number.parse().ok()?, unit.trim_start().to_ascii_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_powers_of_1024() {
        for (text, bytes) in [("0", 0), ("200", 200), ("1KB", 1024), ("4 MB", 4 << 20), ("1.5kib", 1536)] {
            assert_eq!(parse_size(text), Ok(bytes), "{text}");
        }
        for text in ["", "KB", "-1", "1 parsec", "1.2.3", "2GB", "1e3"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn durations_default_to_seconds() {
        for (text, ms) in [("10", 10_000), ("250ms", 250), ("1.5 s", 1500), ("2m", 120_000), ("1h", 3_600_000)] {
            assert_eq!(parse_duration(text), Ok(Duration::from_millis(ms)), "{text}");
        }
        for text in ["", "soon", "-1s", "0s", "99999999999999999999999h"] {
            assert!(parse_positive_duration(text).is_err(), "{text}");
        }
    }
}
