//! Reads a pattern's letters into items.

use super::field::{Field, Style};
use crate::MAX_NESTING;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    DateTimeFormatter,
    SimpleDateFormat,
}

#[derive(Clone, Debug)]
pub(super) enum Item {
    Literal(String),
    Number {
        field: Field,
        least: usize,
        most: usize,
    },
    TwoDigitYear(Field),
    /// This many decimals of the second.
    Fraction(usize),
    Name(Field, Style),
    Offset {
        prefix: &'static str,
        form: OffsetForm,
        zero: Option<&'static str>,
    },
    ZoneId,
    ZoneName {
        long: bool,
    },
    Optional(Vec<Item>),
    Padded(usize, Box<Item>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum OffsetForm {
    /// `+5`, `+5:30`
    Shortest,
    /// `+05`, `+0530`
    Hours,
    /// `+0500`
    Compact,
    /// `+05:00`
    Colon,
}

pub(super) fn compile(pattern: &str, dialect: Dialect) -> Result<Vec<Item>, String> {
    let modern = dialect == Dialect::DateTimeFormatter;
    let (mut items, mut outer, mut rest) = (Vec::new(), Vec::new(), pattern);
    let close = |items: Vec<Item>, mut outer: Vec<Item>| {
        outer.push(Item::Optional(items));
        outer
    };
    while let Some(c) = rest.chars().next() {
        if c.is_ascii_alphabetic() {
            let width = if modern { take_run(&mut rest, 'p') } else { 0 };
            let letter =
                rest.chars().next().filter(char::is_ascii_alphabetic).ok_or("'p' must come before a letter")?;
            let count = take_run(&mut rest, letter);
            let item = if modern { modern_item(letter, count) } else { legacy_item(letter, count) };
            let item = item.ok_or_else(|| {
                format!(
                    "{} has no meaning; put plain letters in single quotes",
                    letter.to_string().repeat(count.min(20))
                )
            })?;
            items.push(if width > 0 { Item::Padded(width, Box::new(item)) } else { item });
            continue;
        }
        rest = &rest[c.len_utf8()..];
        match c {
            '\'' => items.push(Item::Literal(take_quoted(&mut rest)?)),
            '[' if modern && outer.len() == MAX_NESTING => return Err("its sections are nested too deeply".into()),
            '[' if modern => outer.push(std::mem::take(&mut items)),
            ']' if modern => items = close(items, outer.pop().ok_or("a ']' closes no section")?),
            '{' | '}' | '#' if modern => return Err(format!("'{c}' is reserved; put it in single quotes")),
            _ => items.push(Item::Literal(c.into())),
        }
    }
    Ok(outer.into_iter().rev().fold(items, close))
}

fn take_run(rest: &mut &str, letter: char) -> usize {
    let before = rest.len();
    *rest = rest.trim_start_matches(letter);
    before - rest.len()
}

/// The text after an opening quote. Two quotes are one, inside or outside.
fn take_quoted(rest: &mut &str) -> Result<String, String> {
    let mut text = String::new();
    loop {
        let (piece, after) = rest.split_once('\'').ok_or("a quote is not closed")?;
        text += piece;
        *rest = after.strip_prefix('\'').unwrap_or(after);
        if rest.len() == after.len() {
            return Ok(if text.is_empty() { "'".into() } else { text });
        }
        text.push('\'');
    }
}

const ANY_WIDTH: usize = 19;

fn modern_item(letter: char, count: usize) -> Option<Item> {
    let number = |field, most| Item::Number { field, least: count, most };
    let name = |field| Item::Name(field, [Style::Short, Style::Full, Style::Narrow][count.clamp(3, 5) - 3]);
    let offset = |prefix, form, zero| Item::Offset { prefix, form, zero };
    let field = field_of(letter);
    Some(match (letter, count) {
        ('y' | 'u' | 'Y', 2) => Item::TwoDigitYear(field?),
        ('y' | 'u' | 'Y' | 'n' | 'N' | 'A' | 'g', 1..=19) => number(field?, ANY_WIDTH),
        ('G' | 'E', 1..=5) | ('M' | 'L' | 'Q' | 'q' | 'e' | 'c', 3..=5) | ('a', 1) => name(field?),
        ('D', 2 | 3) => number(field?, 3),
        ('w', 1 | 2) => number(field?, 2),
        ('W' | 'c' | 'e', 1) => number(field?, 1),
        (_, 1) if field.is_some() => number(field?, ANY_WIDTH),
        ('M' | 'L' | 'Q' | 'q' | 'e' | 'd' | 'H' | 'k' | 'K' | 'h' | 'm' | 's', 2) => number(field?, 2),
        ('S', 1..=9) => Item::Fraction(count),
        ('V', 2) => Item::ZoneId,
        ('z', 1..=4) => Item::ZoneName { long: count == 4 },
        ('O', 1) => offset("GMT", OffsetForm::Shortest, Some("")),
        ('O' | 'Z', 4) => offset("GMT", OffsetForm::Colon, Some("")),
        ('Z', 1..=3) => offset("", OffsetForm::Compact, None),
        ('Z', 5) => offset("", OffsetForm::Colon, Some("Z")),
        ('X' | 'x', 1..=5) => {
            let form = match count {
                1 => OffsetForm::Hours,
                2 | 4 => OffsetForm::Compact,
                _ => OffsetForm::Colon,
            };
            offset("", form, (letter == 'X').then_some("Z"))
        }
        _ => return None,
    })
}

fn legacy_item(letter: char, count: usize) -> Option<Item> {
    let number = |field| Some(Item::Number { field, least: count, most: count });
    match (letter, count) {
        ('y' | 'Y', 2) | ('X', 1..=3) => modern_item(letter, count),
        ('G' | 'a' | 'Z', _) => modern_item(letter, 1),
        ('E' | 'z', _) | ('M' | 'L', 3..) => modern_item(letter, count.min(4)),
        ('S', _) => number(Field::Milli),
        ('u', _) => number(Field::IsoWeekday),
        _ if "yYMLwWDdFHkKhms".contains(letter) => number(field_of(letter)?),
        _ => None,
    }
}

fn field_of(letter: char) -> Option<Field> {
    Some(match letter {
        'G' => Field::Era,
        'y' => Field::YearOfEra,
        'u' => Field::Year,
        'Y' => Field::WeekYear,
        'Q' | 'q' => Field::Quarter,
        'M' | 'L' => Field::Month,
        'w' => Field::WeekOfYear,
        'W' => Field::WeekOfMonth,
        'F' => Field::WeekdayInMonth,
        'D' => Field::DayOfYear,
        'd' => Field::Day,
        'g' => Field::JulianDay,
        'E' | 'e' | 'c' => Field::Weekday,
        'a' => Field::Afternoon,
        'H' => Field::Hour,
        'k' => Field::HourFrom1,
        'K' => Field::HalfDayHour,
        'h' => Field::HalfDayHourFrom1,
        'm' => Field::Minute,
        's' => Field::Second,
        'n' => Field::Nano,
        'A' => Field::MilliOfDay,
        'N' => Field::NanoOfDay,
        _ => return None,
    })
}
