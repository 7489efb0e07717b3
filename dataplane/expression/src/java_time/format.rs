//! Prints an instant by a pattern.

use super::pattern::{Item, OffsetForm};
use super::zone::{Zone, write_offset};
use super::{Instant, TimeError};
use jiff::civil::DateTime;
use jiff::tz::Offset;
use std::fmt::Write;
use std::iter::repeat_n;

pub(super) fn write(items: &[Item], instant: Instant, zone: &Zone, out: &mut String) -> Result<(), TimeError> {
    let (local, offset) = instant.local(zone)?;
    let moment = Moment { instant, zone, offset, local };
    items.iter().for_each(|item| moment.write(item, out));
    Ok(())
}

struct Moment<'a> {
    instant: Instant,
    zone: &'a Zone,
    offset: Offset,
    local: DateTime,
}

impl Moment<'_> {
    fn write(&self, item: &Item, out: &mut String) {
        match *item {
            Item::Literal(ref text) => out.push_str(text),
            Item::Number { field, least, .. } => write_number(field.of(self.local), least, out),
            Item::TwoDigitYear(field) => write_number(field.of(self.local).abs() % 100, 2, out),
            Item::Fraction(digits) => {
                write_number((self.local.subsec_nanosecond() / 10i32.pow(9 - digits as u32)).into(), digits, out);
            }
            Item::Name(field, style) => {
                let wanted = field.of(self.local);
                out.extend(field.names(style).find(|(value, _)| *value == wanted).map(|(_, name)| name));
            }
            Item::Offset { prefix, form, zero } => {
                out.push_str(prefix);
                match zero {
                    Some(zero) if self.offset.is_zero() => out.push_str(zero),
                    _ => self.write_offset(form, out),
                }
            }
            Item::ZoneId => out.push_str(self.zone.id()),
            Item::ZoneName { long } => self.zone.write_name(self.instant, long, out),
            Item::Optional(ref items) => items.iter().for_each(|item| self.write(item, out)),
            Item::Padded(width, ref item) => {
                let start = out.len();
                self.write(item, out);
                out.insert_str(start, &" ".repeat(width.saturating_sub(out.len() - start)));
            }
        }
    }

    fn write_offset(&self, form: OffsetForm, out: &mut String) {
        let (hours, minutes) = (self.offset.seconds().abs() / 3600, self.offset.seconds().abs() / 60 % 60);
        let sign = if self.offset.is_negative() { '-' } else { '+' };
        match (form, minutes) {
            (OffsetForm::Shortest, 0) => _ = write!(out, "{sign}{hours}"),
            (OffsetForm::Shortest, _) => _ = write!(out, "{sign}{hours}:{minutes:02}"),
            (OffsetForm::Hours, 0) => _ = write!(out, "{sign}{hours:02}"),
            _ => write_offset(self.offset, form == OffsetForm::Colon, out),
        }
    }
}

fn write_number(value: i64, width: usize, out: &mut String) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value.unsigned_abs());
    out.extend((value < 0).then_some('-'));
    out.extend(repeat_n('0', width.saturating_sub(digits.len())));
    out.push_str(digits);
}
