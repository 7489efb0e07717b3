//! What the processors that use JSON paths share.

use crate::json;
use penstock_api::expression::json_path::{self, JsonPath, Reading, Selection, Style};
use penstock_api::{Choice, DataSize, Error, FromText, Result};
use serde_json::Value;

#[derive(Clone)]
pub struct Path(pub JsonPath);

#[derive(Choice, Clone, Copy)]
pub enum NullText {
    /// As nothing.
    #[choice("empty string")]
    Empty,
    /// As `null`.
    #[choice("the string 'null'")]
    Word,
}

/// Reads as much of a document as some paths need, and writes what they find.
pub struct Query {
    reading: Reading,
    selection: Selection,
    null_text: NullText,
}

impl Query {
    pub fn new<'p>(paths: impl IntoIterator<Item = &'p Path>, max_string: DataSize, null_text: NullText) -> Query {
        let reading = Reading { max_string_length: max_string.0 as usize, ..Reading::default() };
        Query { reading, selection: Selection::of(paths.into_iter().map(|path| &path.0)), null_text }
    }

    /// As in NiFi, bytes that are not valid become U+FFFD.
    pub fn parse(&self, bytes: &[u8]) -> Result<Value> {
        let document = json::parse_selected(&encoding_rs::UTF_8.decode(bytes).0, &self.reading, &self.selection)?;
        if document.is_null() { Err(Error::data("the JSON is only `null`")) } else { Ok(document) }
    }

    /// Appends a result. A string has no quotes.
    pub fn write(&self, value: &Value, out: &mut String) {
        match (value, self.null_text) {
            (Value::Null, NullText::Empty) => {}
            (Value::String(_), _) => json_path::write_plain(value, out),
            _ => Style::default().write(value, out),
        }
    }
}

impl FromText for Path {
    fn from_text(text: &str) -> Result<Path, String> {
        JsonPath::new(text).map(Path).map_err(|error| error.to_string())
    }
}
