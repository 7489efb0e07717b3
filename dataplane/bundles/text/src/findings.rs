//! Attributes that were found away from their FlowFile, perhaps on another thread.

use penstock_api::{Error, FlowFile, Result};
use std::fmt::{Display, Write};

#[derive(Default)]
pub struct Findings {
    /// Names and values by turns.
    text: String,
    /// Where each name and its value end.
    ends: Vec<(usize, usize)>,
}

impl Findings {
    /// It fails past 16 MB, which is all that a FlowFile's attributes can hold.
    #[inline]
    pub fn add(&mut self, name: impl Display, value: &str) -> Result<()> {
        if self.text.len() + value.len() > 16 << 20 {
            return Err(Error::data("the attributes would be larger than the limit of 16 MB"));
        }
        self.text.reserve(value.len() + 64);
        write!(self.text, "{name}")?;
        self.ends.push((self.text.len(), self.text.len() + value.len()));
        self.text.push_str(value);
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn set_on(&self, file: &mut FlowFile) {
        file.reserve(self.text.len() + 4 * self.ends.len());
        let mut start = 0;
        for &(middle, end) in &self.ends {
            file.set(&self.text[start..middle], &self.text[middle..end]);
            start = end;
        }
    }
}
