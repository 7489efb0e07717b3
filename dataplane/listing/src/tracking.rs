//! The ways to tell what is new, as NiFi's properties name them.

use penstock_api::{Choice, DataSize};
use std::ops::RangeInclusive;
use std::time::Duration;

pub struct Tracking {
    pub strategy: Strategy,
    /// How far back [`Strategy::Entities`] looks.
    pub window: Duration,
    pub initial: Initial,
    /// The place and the filters. What has been listed is forgotten when this changes.
    pub subject: String,
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Strategy {
    /// Lists files that are no older than the newest one listed before. An old file that is moved in is missed.
    #[choice("timestamps", "Tracking Timestamps", "time-window", "Time Window")]
    Timestamps,
    /// Remembers each file that was modified within the window, and lists it again if its time or size changes.
    #[choice("entities", "Tracking Entities")]
    Entities,
    /// Lists all files on every run.
    #[choice("none", "No Tracking")]
    None,
}

#[derive(Choice, Clone, Copy)]
pub enum Precision {
    /// Judged by the newest file's time.
    #[choice("auto-detect", "Auto Detect")]
    Detect,
    /// A tenth of a second.
    #[choice("millis", "Milliseconds")]
    Milliseconds,
    /// A second.
    #[choice("seconds")]
    Seconds,
    /// A minute.
    #[choice("minutes")]
    Minutes,
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Initial {
    /// Every file.
    #[choice("all", "All Available")]
    All,
    /// Those within the window.
    #[choice("window", "Tracking Time Window")]
    Window,
}

impl Tracking {
    /// A maximum of zero is none, as in MiNiFi C++.
    pub fn ages_ms(min: Duration, max: Option<Duration>) -> RangeInclusive<i64> {
        let max_ms = max.filter(|max| !max.is_zero()).map_or(i64::MAX, |max| max.as_millis() as i64);
        // The place's clock may be ahead of this one.
        (if min.is_zero() { i64::MIN } else { min.as_millis() as i64 })..=max_ms
    }

    pub fn sizes(min: DataSize, max: Option<DataSize>) -> RangeInclusive<u64> {
        min.0..=max.map_or(u64::MAX, |max| max.0)
    }

    pub(crate) fn first_floor_ms(&self, now_ms: i64) -> i64 {
        match (self.strategy, self.initial) {
            (Strategy::Entities, Initial::Window) => self.window_start_ms(now_ms),
            _ => i64::MIN,
        }
    }

    pub(crate) fn window_start_ms(&self, now_ms: i64) -> i64 {
        now_ms.saturating_sub(self.window.as_millis() as i64)
    }
}

impl Precision {
    /// How far a file's time may be behind the moment of its change.
    pub fn lag_ms(self, newest_ms: i64) -> i64 {
        match self {
            Precision::Minutes => 60_000,
            Precision::Detect if newest_ms % 60_000 == 0 => 60_000,
            Precision::Seconds => 1000,
            Precision::Detect if newest_ms % 1000 == 0 => 1000,
            Precision::Milliseconds | Precision::Detect => 100,
        }
    }
}
