//! Content as JSON.

use crate::allowance::MAX_DEPTH;
use penstock_api::expression::json_path::{Reading, Selection};
use penstock_api::{DataSize, Error, Result};
use serde_json::Value;
use std::borrow::Cow;

/// For the processors whose reader accepts `//` and `/* */`.
pub fn with_comments(max_string: DataSize) -> Reading {
    Reading { allows_comments: true, max_string_length: max_string.0 as usize, ..Reading::default() }
}

/// UTF-8, or what a byte order mark says. Bytes that are not valid are an error.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        (_, encoding, true) => Err(Error::data(format_args!("the content is not valid {}", encoding.name()))),
    }
}

pub fn parse(text: &str, reading: &Reading) -> Result<Value> {
    parse_selected(text, reading, &Selection::ALL)
}

pub fn parse_selected(text: &str, reading: &Reading, selection: &Selection) -> Result<Value> {
    reading.read_selected(text.strip_prefix('\u{feff}').unwrap_or(text), selection).map_err(|error| {
        match error.to_string() {
            cause if cause.starts_with("recursion limit") => {
                Error::data(format_args!("the JSON nests more than {MAX_DEPTH} deep"))
            }
            cause => Error::data(format_args!("the JSON cannot be read: {cause}")),
        }
    })
}
