//! RecordPath, NiFi's language for the fields of a record. `docs/records.md` is the reference.

mod edit;
mod functions;
mod numbers;
mod parse;
mod text;
mod walk;

pub use edit::Editor;

use crate::{Record, Type, Value};
use penstock_api::{FromText, Result};
use smallvec::SmallVec;
use std::borrow::Cow;
use std::sync::Arc;

/// Clones share the compiled form.
#[derive(Clone)]
pub struct RecordPath(Arc<Term>);

/// A field that a path selects, or a value that it computes.
#[derive(Clone)]
pub struct Hit<'r> {
    node: Node<'r>,
    pub name: &'r str,
    /// `None` if no schema says.
    declared: Option<&'r Type>,
    /// `None` if it is nowhere in the record.
    pub trail: Option<Trail>,
}

pub type Hits<'r> = SmallVec<[Hit<'r>; 1]>;

/// The way from a record to one of its values.
#[derive(Clone, Default)]
pub struct Trail(SmallVec<[Turn; 2]>);

#[derive(Clone)]
enum Turn {
    Field(usize),
    /// A field that the schema lacks, or the key of a map.
    Named(Arc<str>),
    Item(usize),
}

#[derive(Clone)]
enum Node<'r> {
    Root(&'r Record),
    Value(Cow<'r, Value>),
}

enum Term {
    Literal(Value),
    Path { is_absolute: bool, steps: Vec<Step> },
    Call(functions::Call),
    Compare(Box<Term>, Operator, Box<Term>),
}

enum Step {
    Child(Arc<str>),
    Children,
    /// With no name, all of them.
    Descendants(Option<Arc<str>>),
    Parent,
    /// Ranges with both ends. A negative place counts from the end.
    Items(Vec<(i64, i64)>),
    Keys(Vec<Arc<str>>),
    /// Every item of an array, or value of a map.
    Everything,
    Filter(Term),
}

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl RecordPath {
    pub fn select<'r>(&'r self, record: &'r Record) -> Result<Hits<'r>> {
        self.select_from(record, &Hit::root(record))
    }

    /// A relative path starts from the hit.
    pub fn select_from<'r>(&'r self, record: &'r Record, here: &Hit<'r>) -> Result<Hits<'r>> {
        walk::Scene { root: record, here }.evaluate(&self.0)
    }
}

impl FromText for RecordPath {
    fn from_text(text: &str) -> Result<RecordPath, String> {
        let term = parse::parse(text).map_err(|cause| format!("`{text:.200}` is not a valid RecordPath: {cause}"))?;
        Ok(RecordPath(term.into()))
    }
}

impl<'r> Hit<'r> {
    /// That of the root is a copy.
    pub fn value(&self) -> Cow<'_, Value> {
        match &self.node {
            Node::Root(record) => Cow::Owned((*record).clone().into()),
            Node::Value(value) => Cow::Borrowed(value),
        }
    }

    pub fn into_value(self) -> Value {
        match self.node {
            Node::Root(record) => record.clone().into(),
            Node::Value(value) => value.into_owned(),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.node, Node::Value(value) if value.is_null())
    }

    /// Its field's type, or else that of its value.
    pub fn kind(&self) -> Type {
        self.declared.filter(|kind| **kind != Type::Any).cloned().unwrap_or_else(|| Type::of(&self.value()))
    }

    /// The record that it is, if that is a part of the one that was searched.
    pub fn record(&self) -> Option<&'r Record> {
        match self.node {
            Node::Root(record) => Some(record),
            Node::Value(Cow::Borrowed(Value::Record(record))) => Some(record),
            Node::Value(_) => None,
        }
    }

    /// Itself, or its items if it is an array.
    pub fn flatten(self) -> Hits<'r> {
        match self.part() {
            Some(Value::Array(items)) => (0..items.len()).filter_map(|place| self.turn(Turn::Item(place))).collect(),
            _ => [self].into(),
        }
    }

    fn root(record: &'r Record) -> Hit<'r> {
        Hit { node: Node::Root(record), name: "root", declared: None, trail: Some(Trail::default()) }
    }

    fn computed(name: &'r str, value: Value) -> Hit<'r> {
        Hit { node: Node::Value(Cow::Owned(value)), name, declared: None, trail: None }
    }

    /// Another value in its place.
    fn with(self, value: Value) -> Hit<'r> {
        Hit { node: Node::Value(Cow::Owned(value)), declared: None, ..self }
    }

    fn part(&self) -> Option<&'r Value> {
        if let Node::Value(Cow::Borrowed(value)) = self.node { Some(value) } else { None }
    }
}

impl Trail {
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// That of a field of the record at which this one ends.
    pub fn child(&self, name: &Arc<str>) -> Trail {
        self.then(Turn::Named(name.clone()))
    }

    /// This one from where another ends.
    pub fn after(&self, start: &Trail) -> Trail {
        Trail(start.0.iter().chain(&self.0).cloned().collect())
    }

    fn then(&self, turn: Turn) -> Trail {
        let mut trail = self.clone();
        trail.0.push(turn);
        trail
    }
}
