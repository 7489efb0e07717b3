//! A file's times and permissions, as NiFi writes them.

use jiff::Timestamp;
use jiff::tz::TimeZone;

/// Such as `2024-05-06T07:08:09+0200`, in the machine's zone.
pub fn time(since_1970_ms: i64) -> String {
    let time = Timestamp::from_millisecond(since_1970_ms).unwrap_or_default();
    time.to_zoned(TimeZone::system()).strftime("%Y-%m-%dT%H:%M:%S%z").to_string()
}

/// By the clock that stamps files.
pub fn now_ms() -> i64 {
    Timestamp::now().as_millisecond()
}

/// Such as `rw-r--r--`.
pub fn permissions(mode: u32) -> String {
    "rwxrwxrwx".chars().zip((0..9).rev()).map(|(letter, bit)| if mode >> bit & 1 == 1 { letter } else { '-' }).collect()
}
