//! A point in time.

use super::{TimeError, Zone};
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, Offset};
use jiff::{SignedDuration, Timestamp};

/// A point in time, to the nanosecond.
///
/// jiff's `Timestamp` stops on 9999-12-30, and data often holds 9999-12-31 to mean "never".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instant(SignedDuration);

impl Instant {
    pub fn now() -> Self {
        Timestamp::now().into()
    }

    pub fn from_millis(since_1970: i64) -> Self {
        Self(SignedDuration::from_millis(since_1970))
    }

    /// A reading that the clocks skipped or showed twice takes the offset from before the change, as in Java.
    pub fn from_local(local: DateTime, zone: &Zone) -> Self {
        match zone.rules().to_ambiguous_timestamp(local).offset() {
            AmbiguousOffset::Unambiguous { offset }
            | AmbiguousOffset::Gap { before: offset, .. }
            | AmbiguousOffset::Fold { before: offset, .. } => Self::at_offset(local, offset),
        }
    }

    /// Milliseconds since 1970, rounded down.
    pub fn millis(self) -> i64 {
        self.nanos().div_euclid(1_000_000) as i64
    }

    /// Nanoseconds since 1970.
    pub fn nanos(self) -> i128 {
        self.0.as_nanos()
    }

    /// What the clocks in `zone` show, and their offset.
    pub fn local(self, zone: &Zone) -> Result<(DateTime, Offset), TimeError> {
        let offset = zone.rules().to_offset(self.nearest_timestamp());
        let local = EPOCH.checked_add(self.0 + SignedDuration::from_secs(offset.seconds().into()));
        let out_of_range = |_| TimeError(format!("{} ms from 1970 is outside the years -9999 to 9999", self.millis()));
        Ok((local.map_err(out_of_range)?, offset))
    }

    /// `None` if the milliseconds would not fit in 64 bits.
    pub fn checked_add(self, duration: SignedDuration) -> Option<Self> {
        self.0.checked_add(duration).filter(|sum| i64::try_from(sum.as_millis()).is_ok()).map(Self)
    }

    pub(super) fn at_offset(local: DateTime, offset: Offset) -> Self {
        Self(local.duration_since(EPOCH) - SignedDuration::from_secs(offset.seconds().into()))
    }

    /// Good for looking up a zone's rules, which do not change in the last day of the calendar.
    pub(super) fn nearest_timestamp(self) -> Timestamp {
        Timestamp::from_duration(self.0).unwrap_or(if self.0.is_negative() { Timestamp::MIN } else { Timestamp::MAX })
    }
}

impl From<Timestamp> for Instant {
    fn from(timestamp: Timestamp) -> Self {
        Self(timestamp.as_duration())
    }
}

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
