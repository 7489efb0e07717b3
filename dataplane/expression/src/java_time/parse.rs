//! Reads the fields of a text by a pattern, without yet asking whether they make a date.

use super::field::{Field, Style};
use super::pattern::{Dialect, Item, OffsetForm};
use super::zone::{Zone, parse_offset};
use super::{Parsed, Pattern, TimeError};
use crate::error::excerpt;
use jiff::tz::Offset;

pub(super) fn parse(pattern: &Pattern, text: &str, lenient: bool) -> Result<Parsed, TimeError> {
    let legacy = pattern.dialect == Dialect::SimpleDateFormat;
    let mut reader = Reader { rest: text, lenient: lenient || legacy, legacy, parsed: Parsed::default() };
    if reader.items(&pattern.items).is_none() || !reader.rest.is_empty() {
        let at = text[..text.len() - reader.rest.len()].chars().count() + 1;
        let (text, pattern) = (excerpt(text), excerpt(&pattern.source));
        return Err(TimeError(format!("{text} does not fit the date pattern {pattern} at character {at}")));
    }
    if legacy && reader.parsed.get(Field::Afternoon).is_none() && reader.parsed.half_day_hour().is_some() {
        reader.parsed.set(Field::Afternoon, 0);
    }
    Ok(reader.parsed)
}

#[derive(Clone)]
struct Reader<'t> {
    rest: &'t str,
    lenient: bool,
    legacy: bool,
    parsed: Parsed,
}

impl Reader<'_> {
    fn items(&mut self, items: &[Item]) -> Option<()> {
        for (index, item) in items.iter().enumerate() {
            // In `yyyyMMdd` the year must leave four digits for its neighbours.
            let following = &items[index + 1..];
            let adjoins_number =
                matches!(following.first(), Some(Item::Number { .. } | Item::TwoDigitYear(_) | Item::Fraction(_)));
            self.item(item, adjoins_number.then(|| following.iter().take(16).map_while(fixed_width).sum()))?;
        }
        Some(())
    }

    fn item(&mut self, item: &Item, reserved: Option<usize>) -> Option<()> {
        match *item {
            Item::Literal(ref text) => self.eat(text).then_some(()),
            Item::Number { field, least, most } => {
                let negative = matches!(field, Field::Year | Field::JulianDay) && self.eat("-");
                let (value, _) = self.digits(least, most, reserved)?;
                self.parsed.set(field, if negative { -value } else { value })
            }
            Item::TwoDigitYear(field) => match self.digits(2, 2, reserved)? {
                (year, 2) => self.parsed.set(field, self.full_year(year)),
                (year, _) => self.parsed.set(field, year),
            },
            Item::Fraction(_) if self.lenient && !self.rest.starts_with(|c: char| c.is_ascii_digit()) => Some(()),
            Item::Fraction(width) => {
                let (value, count) = self.digits(width, width, reserved)?;
                self.parsed.set(Field::Nano, value * 10i64.pow(9usize.checked_sub(count)? as u32))
            }
            Item::Name(field, style) => {
                let styles = if self.lenient { &[Style::Full, Style::Short, style][..] } else { &[style] };
                let named = styles.iter().flat_map(|style| field.names(*style)).find(|(_, name)| self.eat(name));
                let (value, _) =
                    named.map(|(value, _)| (value, 0)).or_else(|| self.lenient.then(|| self.digits(1, 2, None))?)?;
                self.parsed.set(field, value)
            }
            Item::Offset { prefix, form, zero } => {
                self.eat(prefix).then_some(())?;
                self.parsed.offset = Some(self.offset(form, zero)?);
                Some(())
            }
            Item::ZoneId | Item::ZoneName { .. } => {
                let (zone, rest) = Zone::parse_prefix(self.rest)?;
                (self.parsed.zone, self.rest) = (Some(zone), rest);
                Some(())
            }
            Item::Optional(ref items) => {
                let before = self.clone();
                if self.items(items).is_none() {
                    *self = before;
                }
                Some(())
            }
            Item::Padded(_, ref item) => {
                self.rest = self.rest.trim_start_matches(' ');
                self.item(item, reserved)
            }
        }
    }

    /// A number and how many digits it had. `reserved` is set when another number follows with nothing between.
    fn digits(&mut self, least: usize, most: usize, reserved: Option<usize>) -> Option<(i64, usize)> {
        let (least, most) = if self.lenient && (least != most || reserved.is_none()) { (1, 19) } else { (least, most) };
        let available = self.rest.bytes().take_while(u8::is_ascii_digit).count();
        let count = available.saturating_sub(reserved.unwrap_or(0)).clamp(least, most);
        let value = self.rest[..available].get(..count)?.parse().ok()?;
        self.rest = &self.rest[count..];
        Some((value, count))
    }

    fn offset(&mut self, form: OffsetForm, zero: Option<&str>) -> Option<Offset> {
        let Some((offset, rest)) = parse_offset(self.rest) else { return self.eat(zero?).then_some(Offset::UTC) };
        let written = &self.rest[..self.rest.len() - rest.len()];
        let fits = match form {
            OffsetForm::Shortest => true,
            OffsetForm::Hours => self.lenient || !written.contains(':'),
            _ if written.len() < 5 => self.lenient,
            OffsetForm::Compact => !written.contains(':'),
            OffsetForm::Colon => written.contains(':'),
        };
        self.rest = rest;
        (fits || self.legacy).then_some(offset)
    }

    /// `SimpleDateFormat` puts a two-digit year between 80 years ago and 20 years from now.
    fn full_year(&self, two_digits: i64) -> i64 {
        let first =
            if self.legacy { i64::from(Offset::UTC.to_datetime(jiff::Timestamp::now()).year()) - 80 } else { 2000 };
        first + (two_digits - first).rem_euclid(100)
    }

    fn eat(&mut self, wanted: &str) -> bool {
        let split = self.rest.split_at_checked(wanted.len());
        let found = split.filter(|(start, _)| *start == wanted || (self.lenient && start.eq_ignore_ascii_case(wanted)));
        found.map(|(_, rest)| self.rest = rest).is_some()
    }
}

fn fixed_width(item: &Item) -> Option<usize> {
    match *item {
        Item::Number { least, most, .. } if least == most => Some(least),
        Item::TwoDigitYear(_) => Some(2),
        Item::Fraction(width) => Some(width),
        _ => None,
    }
}
