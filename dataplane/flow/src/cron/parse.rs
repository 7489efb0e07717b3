//! Parses a cron expression. Errors are the reason alone.

use std::collections::BTreeSet;

use super::days::WEEKDAYS;
use super::{Cron, CronDialect, Day};

pub fn cron(expression: &str, dialect: CronDialect) -> Result<Cron, String> {
    let upper = expression.trim().to_ascii_uppercase();
    let words: Vec<&str> = expand_macro(&upper).split_whitespace().collect();
    let [second, minute, hour, day, month, weekday, year] = match (&words[..], dialect) {
        (&[m, h, d, mo, w], CronDialect::Minifi) => ["0", m, h, d, mo, w, "*"],
        (&[s, m, h, d, mo, w], _) => [s, m, h, d, mo, w, "*"],
        (&[s, m, h, d, mo, w, y], CronDialect::Quartz | CronDialect::Minifi) => [s, m, h, d, mo, w, y],
        ([_, _, _, _, _, _, _], _) => return Err("only the quartz and minifi dialects have a year".to_owned()),
        _ => return Err(format!("it has {} fields, not six: second minute hour day month weekday", words.len())),
    };
    let quartz = dialect == CronDialect::Quartz;
    if quartz && ![day, weekday].iter().any(|field| matches!(*field, "*" | "?")) {
        return Err("Quartz takes a day of the month or a weekday; write `?` for the other".to_owned());
    }
    let field = |name, min, max, names| Field { name, min, max, names, wraps: quartz };
    Ok(Cron {
        seconds: field("second", 0, 59, &[]).set(second)?,
        minutes: field("minute", 0, 59, &[]).set(minute)?,
        hours: field("hour", 0, 23, &[]).set(hour)?,
        days_of_month: days(day, |item| day_of_month(item, &field("day", 1, 31, &[])))?,
        months: field("month", 1, 12, &MONTHS).set(month)?,
        days_of_week: days(weekday, |item| day_of_week(item, dialect))?,
        years: (year != "*").then(|| field("year", 1970, 2199, &[]).set(year)).transpose()?,
    })
}

const MONTHS: [&str; 12] = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];

struct Field {
    name: &'static str,
    min: i16,
    max: i16,
    /// Words for the values from `min` up.
    names: &'static [&'static str],
    /// Whether a range may run past the end, as `22-2` does.
    wraps: bool,
}

impl Field {
    fn set(&self, list: &str) -> Result<BTreeSet<i16>, String> {
        let items: Result<Vec<_>, _> = list.split(',').map(|item| self.values(item)).collect();
        Ok(items?.into_iter().flatten().collect())
    }

    fn values(&self, item: &str) -> Result<Vec<i16>, String> {
        let (range, step) = item.split_once('/').map_or((item, None), |(range, step)| (range, Some(step)));
        let (first, last) = match range.split_once('-') {
            Some((first, last)) => (self.value(first)?, self.value(last)?),
            None if range == "*" || range.is_empty() && step.is_some() => (self.min, self.max),
            None if step.is_some() => (self.value(range)?, self.max),
            None => (self.value(range)?, self.value(range)?),
        };
        let step = step.unwrap_or("1").parse().ok().filter(|step| *step > 0);
        let step = step.ok_or_else(|| format!("the step in `{item}` must be a number above 0"))?;
        if first > last && !self.wraps {
            return Err(format!("the {} range `{range}` runs backwards", self.name));
        }
        let span = self.max - self.min + 1;
        Ok((0..=(last - first).rem_euclid(span))
            .step_by(step)
            .map(|n| self.min + (first - self.min + n) % span)
            .collect())
    }

    fn value(&self, word: &str) -> Result<i16, String> {
        let named = self.names.iter().zip(self.min..).find(|(name, _)| **name == word).map(|(_, value)| value);
        let value = named.or_else(|| word.parse().ok()).filter(|value| (self.min..=self.max).contains(value));
        value.ok_or_else(|| format!("the {} must be from {} to {}, not `{word}`", self.name, self.min, self.max))
    }
}

fn expand_macro(expression: &str) -> &str {
    match expression {
        "@YEARLY" | "@ANNUALLY" => "0 0 0 1 1 *",
        "@MONTHLY" => "0 0 0 1 * *",
        "@WEEKLY" => "0 0 0 * * SUN",
        "@DAILY" | "@MIDNIGHT" => "0 0 0 * * *",
        "@HOURLY" => "0 0 * * * *",
        _ => expression,
    }
}

fn days(list: &str, parse: impl Fn(&str) -> Result<Vec<Day>, String>) -> Result<Vec<Day>, String> {
    let items: Result<Vec<_>, _> = (if list == "?" { "*" } else { list }).split(',').map(parse).collect();
    Ok(items?.concat())
}

fn day_of_month(item: &str, field: &Field) -> Result<Vec<Day>, String> {
    Ok(match (item, item.strip_prefix("L-"), item.strip_suffix('W')) {
        ("L", ..) => vec![Day::BeforeLast(0)],
        ("LW", ..) => vec![Day::LastWorkday],
        (_, Some(days), _) => vec![Day::BeforeLast(field.value(days)?)],
        (.., Some(day)) => vec![Day::WorkdayNear(field.value(day)?)],
        _ => field.values(item)?.into_iter().map(Day::OfMonth).collect(),
    })
}

fn day_of_week(item: &str, dialect: CronDialect) -> Result<Vec<Day>, String> {
    let quartz = dialect == CronDialect::Quartz;
    let field = Field { name: "weekday", min: quartz.into(), max: 7, names: &WEEKDAYS, wraps: quartz };
    let from_sunday = |value: i16| (value - field.min) % 7;
    if item == "L" && dialect != CronDialect::Spring {
        return Ok(vec![Day::Weekday(6)]);
    }
    if let Some(weekday) = item.strip_suffix('L') {
        return Ok(vec![Day::LastWeekday(from_sunday(field.value(weekday)?))]);
    }
    if let Some((weekday, nth)) = item.split_once('#') {
        let nth = Field { name: "week", min: 1, max: 5, names: &[], wraps: false }.value(nth)?;
        return Ok(vec![Day::NthWeekday { weekday: from_sunday(field.value(weekday)?), nth }]);
    }
    // Outside Quartz, Sunday is 0 at the start of a range and 7 at its end. Spring's week starts on Monday.
    let item = match (dialect, item.strip_prefix("7-")) {
        (CronDialect::Quartz, _) => item.to_owned(),
        (_, Some(last)) => format!("0-{last}"),
        (CronDialect::Spring, _) => item.replace('*', "1-7").replace("-SUN", "-7"),
        (CronDialect::Minifi, _) => item.replace("-SUN", "-7"),
    };
    Ok(field.values(&item)?.into_iter().map(|value| Day::Weekday(from_sunday(value))).collect())
}
