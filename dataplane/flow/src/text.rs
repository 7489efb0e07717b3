//! A scalar as its author typed it, with its place in the file.

use std::fmt;
use std::ops::Deref;

/// A scalar exactly as it was typed: `0777`, `1.10` and `no` stay what they are. Equality ignores the place.
#[derive(Clone, Default)]
pub struct Text {
    pub value: String,
    pub at: Place,
}

/// A line and a column, both counted from 1. The default, line 0, is for values that no file holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub line: u32,
    pub column: u32,
}

impl Text {
    pub fn new(value: impl Into<String>, at: Place) -> Self {
        Self { value: value.into(), at }
    }

    pub fn as_str(&self) -> &str {
        &self.value
    }
}

impl Place {
    /// This place, unless it stands for a value that no file holds.
    pub fn known(self) -> Option<Self> {
        (self.line > 0).then_some(self)
    }

    pub(crate) fn new(line: usize, column: usize) -> Self {
        Self { line: line.try_into().unwrap_or(u32::MAX), column: column.try_into().unwrap_or(u32::MAX) }
    }
}

impl From<&str> for Text {
    fn from(value: &str) -> Self {
        Self::new(value, Place::default())
    }
}

impl From<String> for Text {
    fn from(value: String) -> Self {
        Self::new(value, Place::default())
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.value
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Eq for Text {}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        self.value == *other
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.value, f)
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.value)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.line, self.column)
    }
}
