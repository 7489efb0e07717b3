//! Java's date patterns and zone names, on `jiff`. Names are English and weeks start on Sunday, as in `Locale.US`.
//!
//! ```
//! use penstock_expression::java_time::{Pattern, Zone};
//!
//! let instant = Pattern::new("d MMM yyyy")?.parse_lenient("7 june 2022")?.instant_or_epoch(&Zone::utc())?;
//! assert_eq!(Pattern::new("EEE HH:mm z")?.format(instant, &Zone::new("Asia/Tokyo")?)?, "Tue 09:00 JST");
//! # Ok::<(), penstock_expression::java_time::TimeError>(())
//! ```

mod field;
mod format;
mod instant;
mod parse;
mod pattern;
mod resolve;
mod standard_forms;
mod zone;

use pattern::{Dialect, Item};

pub use instant::Instant;
pub use resolve::Parsed;
pub use standard_forms::{parse_instant, write_date, write_instant};
pub use zone::Zone;

/// A compiled date pattern.
#[derive(Clone, Debug)]
pub struct Pattern {
    source: Box<str>,
    items: Vec<Item>,
    dialect: Dialect,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct TimeError(String);

impl Pattern {
    /// A `DateTimeFormatter` pattern, which is what NiFi 2 uses.
    pub fn new(pattern: &str) -> Result<Self, TimeError> {
        Self::compile(pattern, Dialect::DateTimeFormatter)
    }

    /// A `SimpleDateFormat` pattern, which is what NiFi 1 used. Here `S` counts milliseconds, `u` is the day of the
    /// week, and `hh` with no `a` is before noon.
    pub fn simple_date_format(pattern: &str) -> Result<Self, TimeError> {
        Self::compile(pattern, Dialect::SimpleDateFormat)
    }

    pub fn as_str(&self) -> &str {
        &self.source
    }

    pub fn format(&self, instant: Instant, zone: &Zone) -> Result<String, TimeError> {
        let mut out = String::with_capacity(self.source.len() + 8);
        self.write(instant, zone, &mut out).map(|()| out)
    }

    pub fn write(&self, instant: Instant, zone: &Zone, out: &mut String) -> Result<(), TimeError> {
        format::write(&self.items, instant, zone, out)
    }

    /// Parses as a plain `DateTimeFormatter` does: widths and letter case must fit the pattern.
    pub fn parse(&self, text: &str) -> Result<Parsed, TimeError> {
        parse::parse(self, text, false)
    }

    /// Parses as `toDate` does: any case, short or long names, and any number of digits.
    pub fn parse_lenient(&self, text: &str) -> Result<Parsed, TimeError> {
        parse::parse(self, text, true)
    }

    fn compile(pattern: &str, dialect: Dialect) -> Result<Self, TimeError> {
        let items = pattern::compile(pattern, dialect).map_err(|reason| {
            TimeError(format!("{} is not a valid date pattern: {reason}", crate::error::excerpt(pattern)))
        })?;
        Ok(Self { source: pattern.into(), items, dialect })
    }
}
