//! The way down a document, to which keys and paths refer.

use super::glob::Groups;
use super::key::{self, Index, Key, Lookup, Piece, Reference};
use crate::place::Step;
use penstock_api::expression::json_path;
use penstock_api::{Error, Result};
use serde_json::Value;
use std::borrow::Cow;

pub struct Trail<'a>(Vec<Level<'a>>);

struct Level<'a> {
    key: Cow<'a, str>,
    groups: Groups,
    value: &'a Value,
    /// The level that holds its key and its count. That is another one if it was reached by `@`.
    owner: usize,
    /// How many keys have matched directly below it.
    count: usize,
}

impl<'a> Trail<'a> {
    /// As in Jolt, the document is two levels, both called `root`.
    pub fn new(document: &'a Value) -> Trail<'a> {
        let mut trail = Trail(Vec::with_capacity(8));
        (0..2).for_each(|_| trail.push("root".into(), vec![], document));
        trail
    }

    pub fn push(&mut self, key: Cow<'a, str>, groups: Groups, value: &'a Value) {
        self.0.push(Level { key, groups, value, owner: self.0.len(), count: 0 });
    }

    /// Adds a level that has the key of the last one.
    pub fn repeat(&mut self, value: &'a Value) {
        self.0.push(Level { key: "".into(), groups: vec![], value, owner: self.last().owner, count: 0 });
    }

    pub fn pop(&mut self) {
        self.0.pop();
    }

    pub fn count_match(&mut self) {
        let owner = self.last().owner;
        self.0[owner].count += 1;
    }

    pub fn value(&self) -> &'a Value {
        self.last().value
    }

    pub fn key(&self, Reference { up, group }: Reference) -> Result<&str> {
        let level = &self.0[self.level(up)?.owner];
        let Some(star) = group.checked_sub(1) else { return Ok(&level.key) };
        let missing = || Error::data(format_args!("the key `{}` was matched with no star number {group}", level.key));
        Ok(&level.key[level.groups.get(star).ok_or_else(missing)?.clone()])
    }

    pub fn fill<'s>(&'s self, template: &'s [Piece]) -> Result<Cow<'s, str>> {
        let text = |piece: &'s Piece| match piece {
            Piece::Text(text) => Ok(text.as_str()),
            Piece::Key(reference) => self.key(*reference),
        };
        match template {
            [piece] => text(piece).map(Cow::Borrowed),
            _ => template.iter().map(text).collect(),
        }
    }

    pub fn look_up(&self, lookup: &Lookup) -> Result<Option<&'a Value>> {
        let mut found = Some(self.level(lookup.up)?.value);
        for key in &lookup.path.0 {
            found = match (found, self.step(key)?) {
                (Some(value), Some(Step::Member(name))) => value.get(&*name),
                (Some(value), Some(Step::Item(index))) => value.get(index),
                _ => None,
            };
        }
        Ok(found)
    }

    /// What a key of a path means here. `None` if it refers to something that cannot be a name or an index.
    pub fn step<'s>(&'s self, key: &'s Key) -> Result<Option<Step<'s>>> {
        Ok(match key {
            Key::Literal(name) => Some(Step::Member(name.into())),
            Key::Template(template) => Some(Step::Member(self.fill(template)?)),
            Key::Lookup(lookup) => self.look_up(lookup)?.and_then(as_name).map(Step::Member),
            Key::Index(Index::Append) => Some(Step::Append),
            Key::Index(Index::Fixed(index)) => Some(Step::Item(*index)),
            Key::Index(Index::Key(reference)) => key::index(self.key(*reference)?).map(Step::Item),
            Key::Index(Index::Count(up)) => Some(Step::Item(self.0[self.level(*up)?.owner].count)),
            Key::Index(Index::Lookup(lookup)) => {
                self.look_up(lookup)?.and_then(as_name).and_then(|name| key::index(&name)).map(Step::Item)
            }
            Key::Glob(_) | Key::Name(_) | Key::Constant(_) | Key::Current => None,
        })
    }

    fn last(&self) -> &Level<'a> {
        self.0.last().expect("the root stays")
    }

    fn level(&self, up: usize) -> Result<&Level<'a>> {
        let above =
            || Error::data(format_args!("the specification refers {up} levels up, which is above the document"));
        self.0.iter().nth_back(up).ok_or_else(above)
    }
}

/// The keys below a value, with what they hold. A scalar is its own only key, and holds null.
pub fn children(value: &Value) -> impl Iterator<Item = (Cow<'_, str>, &Value)> {
    let members = value.as_object().into_iter().flatten().map(|(name, member)| (name.into(), member));
    let items =
        value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (index.to_string().into(), item));
    let is_scalar = !matches!(value, Value::Null | Value::Array(_) | Value::Object(_));
    members.chain(items).chain(is_scalar.then(|| (plain(value), &Value::Null)))
}

/// A member or an item.
pub fn child<'v>(value: &'v Value, key: &str) -> Option<&'v Value> {
    if value.is_array() { value.get(key::index(key)?) } else { value.get(key) }
}

pub fn child_mut<'v>(value: &'v mut Value, key: &str) -> Option<&'v mut Value> {
    if value.is_array() { value.get_mut(key::index(key)?) } else { value.get_mut(key) }
}

/// As Java's `toString` shows it.
pub fn plain(value: &Value) -> Cow<'_, str> {
    if let Some(text) = json_path::long_integer(value).or(value.as_str()) {
        return text.into();
    }
    let mut text = String::new();
    json_path::write_plain(value, &mut text);
    text.into()
}

/// A decimal loses its fraction.
fn as_name(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::Null | Value::Array(_) | Value::Object(_) => None,
        Value::Number(number) if number.is_f64() => Some((number.as_f64()? as i64).to_string().into()),
        _ => Some(plain(value)),
    }
}
