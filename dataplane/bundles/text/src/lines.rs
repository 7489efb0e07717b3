//! Reads content a line at a time.

use crate::decoding::TextReader;
use penstock_api::{Charset, Content, Error, Result};

/// The longest line, in characters, where no property sets it.
pub const MAX_LINE_LENGTH: usize = 16 << 20;

pub struct Lines {
    reader: TextReader,
    buffer: String,
    at: usize,
    number: u64,
    max_length: usize,
}

/// A line ends with LF, CR or CR LF, or with the content.
#[derive(Clone, Copy)]
pub struct Line<'t> {
    /// With its ending.
    pub text: &'t str,
    /// From 1.
    pub number: u64,
    pub is_last: bool,
}

impl Lines {
    /// A line of more than `max_length` characters is a data error.
    pub fn new(content: &Content, charset: Charset, max_length: usize) -> Lines {
        Lines { reader: TextReader::new(content, charset), buffer: String::new(), at: 0, number: 0, max_length }
    }

    #[inline]
    pub async fn next(&mut self) -> Result<Option<Line<'_>>> {
        let mut searched = 0;
        let length = loop {
            let rest = &self.buffer.as_bytes()[self.at..];
            let found = memchr::memchr2(b'\n', b'\r', &rest[searched..]).map(|found| searched + found);
            let end = found.map(|at| at + if rest[at..].starts_with(b"\r\n") { 2 } else { 1 });
            // Only what follows a line shows whether its ending is whole, and whether it is the last.
            match end {
                Some(end) if end < rest.len() => break end,
                _ if self.reader.is_finished() => break rest.len(),
                _ if rest.len() / 4 > self.max_length => return Err(self.too_long()),
                _ => searched = found.unwrap_or(rest.len()),
            }
            self.buffer.drain(..std::mem::take(&mut self.at));
            self.reader.read(&mut self.buffer).await?;
        };
        let text = &self.buffer[self.at..self.at + length];
        if length > self.max_length && text.chars().count() > self.max_length {
            return Err(self.too_long());
        }
        self.at += length;
        self.number += 1;
        Ok((length > 0).then_some(Line { text, number: self.number, is_last: self.at == self.buffer.len() }))
    }

    fn too_long(&self) -> Error {
        Error::data(format_args!("line {} is longer than the limit of {} characters", self.number + 1, self.max_length))
    }
}

impl<'t> Line<'t> {
    /// The text without its ending, and the ending.
    pub fn parts(&self) -> (&'t str, &'t str) {
        self.text.split_at(self.text.trim_end_matches(['\r', '\n']).len())
    }
}
