//! One tree with positions for YAML, JSON and XML, so that the flow readers know nothing of syntax.

mod decode;
mod fields;
pub mod json;
pub mod xml;
pub mod yaml;

pub use decode::decode;
pub use fields::Fields;

use crate::{Place, Text};

/// Readers recurse over the tree, so its depth is bounded.
pub const MAX_DEPTH: usize = 100;
/// A node takes far more memory than the two bytes that can spell it.
pub const MAX_NODES: usize = 2_000_000;

#[derive(Clone, Debug)]
pub struct Node {
    pub at: Place,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Scalar(String),
    List(Vec<Node>),
    /// Keys repeat only in XML, where that is how lists are written.
    Map(Vec<Entry>),
}

pub type Entry = (Text, Node);

/// Why a file could not be made into a tree.
#[derive(Debug)]
pub struct Unreadable {
    pub message: String,
    pub at: Place,
}

impl Node {
    pub fn text(&self) -> Option<Text> {
        self.as_str().map(|value| Text::new(value, self.at))
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar(value) => Some(value),
            _ => None,
        }
    }

    pub fn entries(&self) -> &[Entry] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries().iter().find(|(name, _)| *name == key).map(|(_, node)| node)
    }

    /// A list's items. Anything else that is not null counts as a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            Value::Null => &[],
            _ => std::slice::from_ref(self),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    /// Whether there is nothing but white space in it, at any depth.
    pub fn is_blank(&self) -> bool {
        match &self.value {
            Value::Null => true,
            Value::Scalar(value) => value.trim().is_empty(),
            Value::List(items) => items.iter().all(Node::is_blank),
            Value::Map(entries) => entries.iter().all(|(_, node)| node.is_blank()),
        }
    }
}

impl Unreadable {
    pub fn new(at: Place, message: impl Into<String>) -> Self {
        Self { message: message.into(), at }
    }
}

/// Refuses a tree that has outgrown the limits.
fn check_size(depth: usize, nodes: usize, at: Place) -> Result<(), Unreadable> {
    if depth > MAX_DEPTH {
        return Err(Unreadable::new(at, format!("the file is nested more than {MAX_DEPTH} levels deep")));
    }
    if nodes > MAX_NODES {
        return Err(Unreadable::new(at, format!("the file holds more than {MAX_NODES} values")));
    }
    Ok(())
}

/// Keeps the first of each key, and reports the others.
fn without_duplicates(entries: Vec<Entry>, report: &crate::problem::Report) -> Vec<Entry> {
    let mut seen = std::collections::HashMap::new();
    let mut is_first = |key: &Text| match seen.insert(key.value.clone(), key.at) {
        Some(first) => {
            report.invalid(
                "",
                key.at,
                format!("`{key}` is already given on line {}; remove or rename one", first.line),
            );
            false
        }
        None => true,
    };
    entries.into_iter().filter(|(key, _)| is_first(key)).collect()
}

/// Turns byte offsets, asked for in rising order, into places.
struct Cursor<'a> {
    source: &'a str,
    offset: usize,
    at: Place,
}

impl<'a> Cursor<'a> {
    fn new(source: &'a str) -> Self {
        Self { source, offset: 0, at: Place::new(1, 1) }
    }

    fn place(&mut self, offset: usize) -> Place {
        if let Some(passed) = self.source.get(self.offset..offset) {
            for c in passed.chars() {
                let Place { line, column } = self.at;
                self.at =
                    if c == '\n' { Place { line: line + 1, column: 1 } } else { Place { line, column: column + 1 } };
            }
            self.offset = offset;
        }
        self.at
    }
}
