//! JSONPath in the dialect of Jayway's library, which NiFi uses.
//!
//! ```
//! use penstock_expression::json_path::{self, JsonPath};
//!
//! let document = json_path::parse(r#"{"pumps": [{"id": 1, "rpm": 900}, {"id": 2, "rpm": 30}]}"#)?;
//! let slow = JsonPath::new("$.pumps[?(@.rpm < 50)].id")?;
//! assert!(!slow.is_definite());
//! assert_eq!(json_path::to_json(&*slow.read(&document)?), "[2]");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod aggregate;
mod document;
mod edit;
mod filter;
mod grammar;
mod selection;
mod text;
mod walk;

use grammar::Path;
use serde_json::Value;
use std::borrow::Cow;
use walk::Context;

pub use document::{Reading, long_integer};
pub use selection::Selection;
pub use text::{Escaping, Style, parse, to_attribute, to_json, write_plain, write_string};

/// How many values one operation may visit or copy. Chained deep scans would otherwise multiply without bound.
pub const MAX_STEPS: usize = 20_000_000;

#[derive(Clone, Debug)]
pub struct JsonPath {
    source: Box<str>,
    path: Path,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PathError {
    #[error("{path} is not a valid JSON path: {reason}")]
    Syntax { path: String, reason: String },
    /// Jayway's `PathNotFoundException`. Past a wildcard, a filter or a scan, what is missing is skipped instead.
    #[error("the document has nothing at this JSON path")]
    NotFound,
    #[error("the JSON path does not fit the document: {0}")]
    Mismatch(&'static str),
    #[error("the JSON path takes too much work on this document; use fewer deep scans and filters")]
    TooComplex,
}

impl JsonPath {
    pub fn new(text: &str) -> Result<Self, PathError> {
        let path =
            grammar::parse(text).map_err(|reason| PathError::Syntax { path: crate::error::excerpt(text), reason })?;
        Ok(Self { source: text.into(), path })
    }

    pub fn as_str(&self) -> &str {
        &self.source
    }

    /// Whether the path names one value, and not a list of matches.
    pub fn is_definite(&self) -> bool {
        self.path.is_definite()
    }

    /// The value at a definite path, or an array of the matches of any other.
    pub fn read<'d>(&self, document: &'d Value) -> Result<Cow<'d, Value>, PathError> {
        Context::new(document).read(&self.path, document)
    }

    /// The items of the array that [`JsonPath::read`] gives, without copying them.
    pub fn read_items<'d>(&self, document: &'d Value) -> Result<Vec<Cow<'d, Value>>, PathError> {
        if !self.is_definite() && self.path.function.is_none() {
            return Context::new(document).matches(&self.path, document);
        }
        match self.read(document)? {
            Cow::Borrowed(Value::Array(items)) => Ok(items.iter().map(Cow::Borrowed).collect()),
            Cow::Owned(Value::Array(items)) => Ok(items.into_iter().map(Cow::Owned).collect()),
            _ => Err(PathError::Mismatch("what it finds is not an array")),
        }
    }

    /// Replaces each value that matches. It adds nothing.
    pub fn set(&self, document: &mut Value, value: &Value) -> Result<(), PathError> {
        edit::set(&self.path, document, value)
    }

    /// Appends to each array that matches.
    pub fn add(&self, document: &mut Value, value: &Value) -> Result<(), PathError> {
        edit::add(&self.path, document, value)
    }

    /// Adds or replaces a member of each object that matches.
    pub fn put(&self, document: &mut Value, key: &str, value: &Value) -> Result<(), PathError> {
        edit::put(&self.path, document, key, value)
    }

    /// Removes each value that matches.
    pub fn delete(&self, document: &mut Value) -> Result<(), PathError> {
        edit::delete(&self.path, document)
    }
}
