//! Makes a date and a time from parsed fields, by Java's "smart" rules.

use super::field::{FIELD_COUNT, Field, JULIAN_EPOCH};
use super::{Instant, TimeError, Zone};
use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{AmbiguousOffset, Offset};

/// What a text said. It may lack a date, a time or a zone.
#[derive(Clone, Debug, Default)]
pub struct Parsed {
    fields: [Option<i64>; FIELD_COUNT],
    pub(super) offset: Option<Offset>,
    pub(super) zone: Option<Zone>,
}

impl Parsed {
    /// Needs both a date and a time. `zone` applies if the text named no zone or offset.
    pub fn instant(&self, zone: &Zone) -> Result<Instant, TimeError> {
        match self.resolve()? {
            (Some(date), Some(time)) => Ok(self.place(date.to_datetime(time), zone)),
            _ => Err(TimeError("an instant needs a full date and an hour of the day; extend the pattern".into())),
        }
    }

    /// Takes whatever is missing from 1970-01-01 00:00, as `toDate` does.
    pub fn instant_or_epoch(&self, zone: &Zone) -> Result<Instant, TimeError> {
        Ok(self.place(self.date_time_or_epoch()?, zone))
    }

    /// The wall-clock reading, with whatever is missing taken from 1970-01-01 00:00.
    pub fn date_time_or_epoch(&self) -> Result<DateTime, TimeError> {
        let (date, time) = self.resolve()?;
        let date = date.map_or_else(|| self.calendar_date(self.year().unwrap_or(1970)), Ok)?;
        Ok(date.to_datetime(time.map_or_else(|| self.clock(0), Ok)?))
    }

    /// Whether the day is in the calendar and, given a zone, whether its clocks ever showed that time.
    pub fn exists(&self, zone: Option<&Zone>) -> bool {
        if self.get(Field::Month).is_none() || self.get(Field::Day).is_none() {
            return true;
        }
        // A leap year, so that 29 February exists when no year is given.
        let Ok(date) = self.calendar_date(self.year().unwrap_or(2000)) else { return false };
        let hour =
            self.get(Field::Hour).or(self.half_day_hour().map(|hour| hour % 12 + self.afternoon_hours().unwrap_or(0)));
        let (Some(zone), Some(hour)) = (zone.filter(|zone| !zone.id().starts_with(['Z', '+', '-'])), hour) else {
            return true;
        };
        self.clock(hour).is_ok_and(|time| {
            !matches!(zone.rules().to_ambiguous_timestamp(date.to_datetime(time)).offset(), AmbiguousOffset::Gap { .. })
        })
    }

    pub(super) fn get(&self, field: Field) -> Option<i64> {
        self.fields[field as usize]
    }

    /// `None` if the text already gave the field another value.
    pub(super) fn set(&mut self, field: Field, value: i64) -> Option<()> {
        (*self.fields[field as usize].get_or_insert(value) == value).then_some(())
    }

    pub(super) fn half_day_hour(&self) -> Option<i64> {
        self.get(Field::HalfDayHour).or(self.get(Field::HalfDayHourFrom1))
    }

    fn resolve(&self) -> Result<(Option<Date>, Option<Time>), TimeError> {
        if self.get(Field::YearOfEra) == Some(0) {
            return Err(TimeError("there is no year 0 in 'yyyy'; 'uuuu' has one".into()));
        }
        let (date, (time, next_day)) = (self.date()?, self.time()?);
        if let Some(date) = date {
            let differs = |field: &Field| self.get(*field).is_some_and(|value| value != field.of(date.into()));
            let derived = [Field::Weekday, Field::IsoWeekday, Field::Quarter, Field::DayOfYear, Field::Month];
            if let Some(field) = derived.into_iter().find(differs) {
                return Err(TimeError(format!("the {field:?} in the text is not that of {date}")));
            }
        }
        Ok((date.map(|date| add_days(date, next_day.into())).transpose()?, time))
    }

    fn date(&self) -> Result<Option<Date>, TimeError> {
        let first_of = |year, month| Date::new(narrow(year)?, narrow(month)?, 1).map_err(invalid);
        let weekday = self.get(Field::Weekday).or(self.get(Field::IsoWeekday).map(|day| day % 7 + 1));
        let date =
            if let (Some(year), Some(month), Some(day)) = (self.year(), self.get(Field::Month), self.get(Field::Day)) {
                // 31 April is taken for 30 April.
                let first = first_of(year, month)?;
                add_days(first, within(day, 1, 31, "day")?.min(first.days_in_month().into()) - 1)?
            } else if let (Some(year), Some(day)) = (self.year(), self.get(Field::DayOfYear)) {
                let first = first_of(year, 1)?;
                add_days(first, within(day, 1, first.days_in_year().into(), "day of the year")? - 1)?
            } else if let (Some(year), Some(week), Some(weekday)) =
                (self.get(Field::WeekYear).or(self.year()), self.get(Field::WeekOfYear), weekday)
            {
                let first = first_of(year, 1)?;
                let days = (within(week, 1, 53, "week")? - 1) * 7 + within(weekday, 1, 7, "day of the week")?;
                add_days(first, days - Field::Weekday.of(first.into()))?
            } else if let Some(day) = self.get(Field::JulianDay) {
                add_days(JULIAN_EPOCH, day)?
            } else {
                return Ok(None);
            };
        Ok(Some(date))
    }

    /// The time, and whether it was written as 24:00. An `hh` with no `a` gives no hour, as in Java.
    fn time(&self) -> Result<(Option<Time>, bool), TimeError> {
        let millis = self.get(Field::MilliOfDay).map(|millis| millis.saturating_mul(1_000_000));
        if let Some(nanos) = self.get(Field::NanoOfDay).or(millis) {
            let time = Time::MIN.checked_add(SignedDuration::from_nanos(nanos)).map_err(invalid)?;
            return Ok((Some(time), false));
        }
        let half_day = self.half_day_hour().map(|hour| within(hour, 0, 12, "hour")).transpose()?;
        let from_one = self.get(Field::HourFrom1).map(|hour| if hour == 24 { 0 } else { hour });
        let from_half = half_day.zip(self.afternoon_hours()).map(|(hour, afternoon)| hour % 12 + afternoon);
        // Java takes a bare AM or PM for the middle of that half of the day.
        let midway = self.afternoon_hours().map(|afternoon| afternoon + 6);
        let Some(hour) = self.get(Field::Hour).or(from_one).or(from_half).or(midway) else { return Ok((None, false)) };
        if hour == 24 && self.clock(0)? == Time::MIN {
            return Ok((Some(Time::MIN), true));
        }
        if self.afternoon_hours().is_some_and(|afternoon| afternoon != hour / 12 * 12) {
            return Err(TimeError(format!("hour {hour} does not agree with the AM or PM in the text")));
        }
        Ok((Some(self.clock(hour)?), false))
    }

    fn year(&self) -> Option<i64> {
        let of_era =
            self.get(Field::YearOfEra).map(|year| if self.get(Field::Era) == Some(0) { 1 - year } else { year });
        self.get(Field::Year).or(of_era)
    }

    fn afternoon_hours(&self) -> Option<i64> {
        self.get(Field::Afternoon).map(|afternoon| afternoon.min(1) * 12)
    }

    fn calendar_date(&self, year: i64) -> Result<Date, TimeError> {
        let part = |field| narrow(self.get(field).unwrap_or(1));
        Date::new(narrow(year)?, part(Field::Month)?, part(Field::Day)?).map_err(invalid)
    }

    fn clock(&self, hour: i64) -> Result<Time, TimeError> {
        let part = |field| narrow(self.get(field).unwrap_or(0));
        let nanos = self.get(Field::Nano).unwrap_or(self.get(Field::Milli).unwrap_or(0).saturating_mul(1_000_000));
        Time::new(narrow(hour)?, part(Field::Minute)?, part(Field::Second)?, narrow(nanos)?).map_err(invalid)
    }

    fn place(&self, local: DateTime, zone: &Zone) -> Instant {
        match self.offset {
            Some(offset) => Instant::at_offset(local, offset),
            None => Instant::from_local(local, self.zone.as_ref().unwrap_or(zone)),
        }
    }
}

fn add_days(date: Date, days: i64) -> Result<Date, TimeError> {
    date.checked_add(SignedDuration::from_secs(days.saturating_mul(86_400))).map_err(invalid)
}

fn within(value: i64, least: i64, most: i64, what: &str) -> Result<i64, TimeError> {
    let fits = (least..=most).contains(&value);
    fits.then_some(value).ok_or_else(|| TimeError(format!("the {what} must be from {least} to {most}, not {value}")))
}

fn narrow<T: TryFrom<i64>>(value: i64) -> Result<T, TimeError> {
    T::try_from(value).map_err(|_| TimeError(format!("{value} is too large for its place in a date")))
}

fn invalid(error: jiff::Error) -> TimeError {
    TimeError(format!("there is no such date or time: {error}"))
}
