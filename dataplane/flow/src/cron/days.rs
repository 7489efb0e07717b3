//! The ways in which cron names a day.

use std::fmt;

use jiff::civil::Date;

pub const WEEKDAYS: [&str; 7] = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];

/// Weekdays count from Sunday = 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Day {
    OfMonth(i16),
    /// `L` and `L-3`.
    BeforeLast(i16),
    /// `15W`: the Monday to Friday nearest to that day, within its month.
    WorkdayNear(i16),
    /// `LW`.
    LastWorkday,
    Weekday(i16),
    /// `FRIL`.
    LastWeekday(i16),
    /// `FRI#2`.
    NthWeekday {
        weekday: i16,
        nth: i16,
    },
}

impl Day {
    pub fn is(self, date: Date) -> bool {
        let (day, last) = (i16::from(date.day()), i16::from(date.days_in_month()));
        let today = i16::from(date.weekday().to_sunday_zero_offset());
        let workday_near = |target: i16| match (today + target - day).rem_euclid(7) {
            6 if target == 1 => 3,
            6 => target - 1,
            0 if target == last => target - 2,
            0 => target + 1,
            _ => target,
        };
        match self {
            Self::OfMonth(wanted) => day == wanted,
            Self::BeforeLast(days) => day == last - days,
            Self::WorkdayNear(target) => target <= last && day == workday_near(target),
            Self::LastWorkday => day == workday_near(last),
            Self::Weekday(weekday) => today == weekday,
            Self::LastWeekday(weekday) => today == weekday && day + 7 > last,
            Self::NthWeekday { weekday, nth } => today == weekday && (day + 6) / 7 == nth,
        }
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |weekday: i16| WEEKDAYS[weekday as usize];
        match *self {
            Self::OfMonth(day) => write!(f, "{day}"),
            Self::BeforeLast(0) => write!(f, "L"),
            Self::BeforeLast(days) => write!(f, "L-{days}"),
            Self::WorkdayNear(day) => write!(f, "{day}W"),
            Self::LastWorkday => write!(f, "LW"),
            Self::Weekday(weekday) => write!(f, "{}", name(weekday)),
            Self::LastWeekday(weekday) => write!(f, "{}L", name(weekday)),
            Self::NthWeekday { weekday, nth } => write!(f, "{}#{nth}", name(weekday)),
        }
    }
}
