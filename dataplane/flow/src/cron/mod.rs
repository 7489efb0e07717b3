//! Cron schedules in the dialects of NiFi 2 (Spring), NiFi 1 (Quartz) and MiNiFi C++.
//!
//! No one library reads all three: they number weekdays differently, and none of them joins the two day fields with
//! "or" as Unix does.

mod days;
mod parse;

use std::collections::BTreeSet;

use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

pub use crate::model::CronDialect;
use days::Day;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cron {
    seconds: BTreeSet<i16>,
    minutes: BTreeSet<i16>,
    hours: BTreeSet<i16>,
    days_of_month: Vec<Day>,
    months: BTreeSet<i16>,
    days_of_week: Vec<Day>,
    /// `None` is every year.
    years: Option<BTreeSet<i16>>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{expression}` is not a cron schedule: {reason}")]
pub struct CronError {
    expression: String,
    reason: String,
}

impl Cron {
    pub fn parse(expression: &str, dialect: CronDialect) -> Result<Self, CronError> {
        parse::cron(expression, dialect).map_err(|reason| CronError { expression: expression.to_owned(), reason })
    }

    /// The first firing later than `wall_ms`, in the local zone. Both are milliseconds since the Unix epoch.
    pub fn next_after(&self, wall_ms: i64) -> Option<i64> {
        self.next_after_in(wall_ms, &TimeZone::system())
    }

    /// When clocks change, a schedule for every hour keeps its rhythm. One for certain hours fires once: late if its
    /// time was skipped, and the first time round if it is repeated.
    pub fn next_after_in(&self, wall_ms: i64, zone: &TimeZone) -> Option<i64> {
        let from = Timestamp::from_second(wall_ms.div_euclid(1000) + 1).ok()?;
        let next =
            if self.hours.len() == 24 { self.next_by_offset(from, zone) } else { self.next_by_clock(from, zone) };
        next.map(Timestamp::as_millisecond)
    }

    /// The same schedule in words that NiFi 1 and NiFi 2 read alike. `None` if it names years, which NiFi 2 cannot.
    pub(crate) fn portable(&self) -> Option<String> {
        let list = |words: Vec<String>, all: usize| if words.len() == all { "*".to_owned() } else { words.join(",") };
        let numbers = |set: &BTreeSet<i16>, all| list(set.iter().map(i16::to_string).collect(), all);
        let days = |days: &[Day], all| {
            let distinct: BTreeSet<Day> = days.iter().copied().collect();
            let plain = distinct.iter().all(|day| matches!(day, Day::OfMonth(_) | Day::Weekday(_)));
            list(distinct.iter().map(Day::to_string).collect(), if plain { all } else { 0 })
        };
        let (mut day, mut weekday) = (days(&self.days_of_month, 31), days(&self.days_of_week, 7));
        if let Some(unused) = [&mut weekday, &mut day].into_iter().find(|field| *field == "*") {
            "?".clone_into(unused);
        }
        let time = [numbers(&self.seconds, 60), numbers(&self.minutes, 60), numbers(&self.hours, 24)].join(" ");
        self.years.is_none().then(|| format!("{time} {day} {} {weekday}", numbers(&self.months, 12)))
    }

    fn next_by_offset(&self, mut from: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        loop {
            let offset = zone.to_offset(from);
            let firing = offset.to_timestamp(self.first_from(offset.to_datetime(from))?).ok()?;
            match zone.following(from).next() {
                Some(change) if change.timestamp() <= firing => from = change.timestamp(),
                _ => return Some(firing),
            }
        }
    }

    fn next_by_clock(&self, from: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        // Just after clocks went forward, a skipped time can still be due: look from the old offset too.
        let earlier = zone.to_offset(from.checked_sub(2.hours()).ok()?);
        let mut clock = earlier.min(zone.to_offset(from)).to_datetime(from);
        loop {
            clock = self.first_from(clock)?;
            let firing = zone.to_timestamp(clock).ok()?;
            if firing >= from {
                return Some(firing);
            }
            clock = clock.checked_add(1.second()).ok()?;
        }
    }

    fn first_from(&self, from: DateTime) -> Option<DateTime> {
        // Weekdays and leap days fall together at least every 40 years.
        let last_year = self.years.as_ref().map_or(Some(from.year() + 40), |years| years.last().copied())?;
        let (mut date, mut earliest) = (from.date(), from.time());
        while date.year() <= last_year {
            if self.years.as_ref().is_none_or(|years| years.contains(&date.year()))
                && self.months.contains(&date.month().into())
            {
                if [&self.days_of_month, &self.days_of_week].iter().all(|days| days.iter().any(|day| day.is(date)))
                    && let Some(time) = self.first_time_from(earliest)
                {
                    return Some(date.to_datetime(time));
                }
            } else {
                date = date.last_of_month();
            }
            (date, earliest) = (date.tomorrow().ok()?, Time::midnight());
        }
        None
    }

    fn first_time_from(&self, from: Time) -> Option<Time> {
        let (hour, minute, second) = (i16::from(from.hour()), i16::from(from.minute()), i16::from(from.second()));
        self.hours.range(hour..).find_map(|&h| {
            self.minutes.range(if h == hour { minute } else { 0 }..).find_map(|&m| {
                let s = *self.seconds.range(if (h, m) == (hour, minute) { second } else { 0 }..).next()?;
                Time::new(h as i8, m as i8, s as i8, 0).ok()
            })
        })
    }
}
