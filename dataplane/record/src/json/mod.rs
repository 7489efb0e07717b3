//! Records as JSON. The parser works on a part of a stream, and says when it needs more.

mod cursor;
mod parse;
mod print;
mod tree;

pub use cursor::{Cursor, Dialect, Stop};
pub use print::{Key, Nulls, Printer, Timestamps, write_string};
pub use tree::{from_tree, to_tree};

use crate::{TimeFormats, Type, Typing, Value};
use penstock_api::{Error, Result};

/// Compact JSON, with dates and times in milliseconds.
pub fn to_text(value: &Value) -> Result<String> {
    let mut out = vec![];
    Printer { is_scientific: true, ..Printer::default() }.value(value, &Type::Any, 0, &mut out)?;
    Ok(String::from_utf8(out)?)
}

/// Reads one whole value.
pub fn from_text(text: &str, kind: &Type) -> Result<Value> {
    let dialect = Dialect::new(TimeFormats::NONE, Typing::Coerced);
    let (mut cursor, mut value) = (Cursor::new(text, true, &dialect), Value::Null);
    match cursor.value(&mut value, kind, 0).map(|()| cursor.peek()) {
        Ok(Err(Stop::Short)) => Ok(value),
        Ok(_) => Err(Error::data("there is more after the JSON value")),
        Err(stop) => Err(stop.into_error()),
    }
}
