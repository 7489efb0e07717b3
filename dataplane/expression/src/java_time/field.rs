//! The parts of a date and time that pattern letters stand for.

use jiff::civil::{Date, DateTime};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Field {
    Era,
    YearOfEra,
    Year,
    WeekYear,
    Quarter,
    Month,
    WeekOfYear,
    WeekOfMonth,
    /// 2 on the second Tuesday of a month.
    WeekdayInMonth,
    DayOfYear,
    Day,
    JulianDay,
    /// Sunday is 1.
    Weekday,
    /// Monday is 1.
    IsoWeekday,
    Afternoon,
    Hour,
    HourFrom1,
    HalfDayHour,
    HalfDayHourFrom1,
    Minute,
    Second,
    Milli,
    Nano,
    MilliOfDay,
    NanoOfDay,
}

pub(super) const FIELD_COUNT: usize = Field::NanoOfDay as usize + 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    Short,
    Full,
    Narrow,
}

impl Field {
    pub(super) fn of(self, at: DateTime) -> i64 {
        let (year, day, hour) = (i64::from(at.year()), i64::from(at.day()), i64::from(at.hour()));
        match self {
            Self::Era => i64::from(year > 0),
            Self::YearOfEra => year.max(1 - year),
            Self::Year => year,
            Self::WeekYear => year + i64::from(in_next_week_year(at.date())),
            Self::Quarter => (i64::from(at.month()) + 2) / 3,
            Self::Month => at.month().into(),
            Self::WeekOfYear if in_next_week_year(at.date()) => 1,
            Self::WeekOfYear => (i64::from(at.day_of_year()) + days_to_saturday(at.date()) + 6) / 7,
            Self::WeekOfMonth => (day + days_to_saturday(at.date()) + 6) / 7,
            Self::WeekdayInMonth => (day + 6) / 7,
            Self::DayOfYear => at.day_of_year().into(),
            Self::Day => day,
            Self::JulianDay => at.date().duration_since(JULIAN_EPOCH).as_hours() / 24,
            Self::Weekday => at.weekday().to_sunday_one_offset().into(),
            Self::IsoWeekday => at.weekday().to_monday_one_offset().into(),
            Self::Afternoon => hour / 12,
            Self::Hour => hour,
            Self::HourFrom1 => (hour + 23) % 24 + 1,
            Self::HalfDayHour => hour % 12,
            Self::HalfDayHourFrom1 => (hour + 11) % 12 + 1,
            Self::Minute => at.minute().into(),
            Self::Second => at.second().into(),
            Self::Milli => at.millisecond().into(),
            Self::Nano => at.subsec_nanosecond().into(),
            Self::MilliOfDay => Self::NanoOfDay.of(at) / 1_000_000,
            Self::NanoOfDay => {
                ((hour * 60 + Self::Minute.of(at)) * 60 + Self::Second.of(at)) * 1_000_000_000 + Self::Nano.of(at)
            }
        }
    }

    /// Each value that has a name, with that name.
    pub(super) fn names(self, style: Style) -> impl Iterator<Item = (i64, &'static str)> {
        let (first, names): (i64, &[&str]) = match (self, style) {
            (Self::Era, Style::Full) => (0, &["Before Christ", "Anno Domini"]),
            (Self::Era, _) => (0, &["BC", "AD"]),
            (Self::Quarter, Style::Short) => (1, &["Q1", "Q2", "Q3", "Q4"]),
            (Self::Quarter, _) => (1, &["1st quarter", "2nd quarter", "3rd quarter", "4th quarter"]),
            (Self::Month, _) => (1, &MONTHS),
            (Self::Weekday, _) => (1, &["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"]),
            _ => (0, &["AM", "PM"]),
        };
        (first..).zip(names.iter().map(move |name| match style {
            Style::Full => *name,
            Style::Short => name.get(..3).unwrap_or(name),
            Style::Narrow => &name[..1],
        }))
    }
}

/// Day 0 of the Modified Julian count.
pub(super) const JULIAN_EPOCH: Date = jiff::civil::date(1858, 11, 17);

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

fn days_to_saturday(date: Date) -> i64 {
    7 - i64::from(date.weekday().to_sunday_one_offset())
}

/// Week 1 is the one that holds 1 January, so a week belongs to the year of its Saturday.
fn in_next_week_year(date: Date) -> bool {
    i64::from(date.day_of_year()) + days_to_saturday(date) > date.days_in_year().into()
}
