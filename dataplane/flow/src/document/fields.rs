//! Reads the keys of one map, and knows at the end which of them nobody asked for.

use super::{Entry, Node, Value};
use crate::model::{Choice, Prioritizer};
use crate::problem::Report;
use crate::{Place, Text, did_you_mean};

/// Each `keys` argument is one setting's spellings, separated by `|`. A value of the wrong shape is reported, and
/// then counts as absent.
pub struct Fields<'a> {
    pub component: String,
    pub at: Place,
    pub report: &'a Report,
    entries: Vec<&'a Entry>,
    asked: Vec<&'static str>,
}

impl<'a> Fields<'a> {
    pub fn new(node: &'a Node, component: &str, report: &'a Report) -> Self {
        if !matches!(node.value, Value::Map(_)) && !node.is_blank() {
            report.invalid(component, node.at, "expected a map of `key: value` pairs here");
        }
        let entries = node.entries().iter().collect();
        Self { component: component.to_owned(), at: node.at, report, entries, asked: Vec::new() }
    }

    /// The fields of a map that belongs to the same component.
    pub fn nested(&self, node: &'a Node) -> Self {
        Self::new(node, &self.component, self.report)
    }

    /// Treats the keys of the map under `key` as this map's own.
    pub fn absorb(&mut self, key: &'static str) {
        let entries = self.entries(key);
        self.entries.extend(entries);
    }

    /// Accepts keys without reading them.
    pub fn skip(&mut self, keys: &'static str) {
        self.asked.push(keys);
    }

    pub fn invalid(&self, at: Place, message: impl Into<String>) {
        self.report.invalid(&self.component, at, message);
    }

    pub fn node(&mut self, keys: &'static str) -> Option<&'a Node> {
        self.matching(keys).first().map(|(_, node)| node)
    }

    /// The items of a list, however it is written: as a list, as one item, or as a repeated XML element.
    pub fn each(&mut self, keys: &'static str) -> Vec<&'a Node> {
        self.matching(keys).into_iter().flat_map(|(_, node)| node.items()).collect()
    }

    pub fn entries(&mut self, keys: &'static str) -> &'a [Entry] {
        let Some((key, node)) = self.matching(keys).first().copied() else { return &[] };
        if !matches!(node.value, Value::Map(_)) && !node.is_blank() {
            self.invalid(node.at, format!("`{key}` takes a map whose keys are names"));
        }
        node.entries()
    }

    pub fn text(&mut self, keys: &'static str) -> Option<Text> {
        let (key, node) = self.matching(keys).first().copied()?;
        self.scalar(key, node)
    }

    /// Like [`Self::text`], where an empty text says nothing.
    pub fn filled(&mut self, keys: &'static str) -> Option<Text> {
        self.matching(keys).into_iter().filter_map(|(key, node)| self.scalar(key, node)).find(|t| !t.trim().is_empty())
    }

    /// Like [`Self::filled`], for a whole number. Some tools write JSON back with 25 as `25.0`.
    pub fn count(&mut self, keys: &'static str) -> Option<Text> {
        self.filled(keys).map(|text| Text::new(text.strip_suffix(".0").unwrap_or(&text), text.at))
    }

    pub fn or(&mut self, keys: &'static str, default: impl Into<Text>) -> Text {
        self.filled(keys).unwrap_or_else(|| default.into())
    }

    pub fn required(&mut self, keys: &'static str) -> Text {
        self.filled(keys).unwrap_or_else(|| {
            self.invalid(self.at, format!("`{}` is missing", keys.split('|').next().unwrap_or(keys)));
            Text::new("", self.at)
        })
    }

    pub fn texts(&mut self, keys: &'static str) -> Vec<Text> {
        let items = self.matching(keys).into_iter().flat_map(|(key, node)| node.items().iter().map(move |n| (key, n)));
        items.filter_map(|(key, node)| self.scalar(key, node)).filter(|text| !text.is_empty()).collect()
    }

    pub fn flag(&mut self, keys: &'static str) -> Option<bool> {
        let text = self.filled(keys)?;
        match text.trim().to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            _ => {
                self.invalid(text.at, format!("`{}` is true or false, not `{text}`", self.spelling(keys)));
                None
            }
        }
    }

    pub fn choice<C: Choice>(&mut self, keys: &'static str) -> Option<C> {
        let text = self.filled(keys)?;
        let choice = C::parse(text.trim());
        if choice.is_none() {
            self.invalid(text.at, format!("`{}` is one of {}, not `{text}`", self.spelling(keys), words::<C>()));
        }
        choice
    }

    pub fn prioritizers(&mut self, keys: &'static str) -> Vec<Text> {
        self.texts(keys).iter().map(|name| Text::new(Prioritizer::spelled(name), name.at)).collect()
    }

    /// The value of `key`, which must not be a list or a map.
    pub fn scalar(&self, key: &str, node: &Node) -> Option<Text> {
        if matches!(node.value, Value::List(_) | Value::Map(_)) {
            self.invalid(
                node.at,
                format!("`{key}` takes text; put it in quotes if it starts with a bracket or a brace"),
            );
        }
        node.text()
    }

    /// The entries that were never asked for, each with a suggestion if there is one.
    pub fn unknown(&self) -> Vec<(&'a Entry, String)> {
        let known = || self.asked.iter().flat_map(|keys| keys.split('|'));
        let unknown = self.entries.iter().filter(|(key, _)| !known().any(|name| *key == name));
        unknown.map(|entry| (*entry, did_you_mean(&entry.0, known()))).collect()
    }

    pub fn refuse_unknown(self) {
        for ((key, _), suggestion) in self.unknown() {
            let help =
                if suggestion.is_empty() { format!("; here there are {}", self.asked.join(", ")) } else { suggestion };
            self.invalid(key.at, format!("unknown key `{}`{help}", key.escape_debug()));
        }
    }

    /// In the order of the spellings, without nulls.
    pub fn matching(&mut self, keys: &'static str) -> Vec<&'a Entry> {
        if !self.asked.contains(&keys) {
            self.asked.push(keys);
        }
        let spelled = |name| self.entries.iter().copied().filter(move |(key, node)| *key == name && !node.is_null());
        keys.split('|').flat_map(spelled).collect()
    }

    fn spelling(&self, keys: &'static str) -> &'static str {
        keys.split('|').find(|name| self.entries.iter().any(|(key, _)| key == name)).unwrap_or(keys)
    }
}

fn words<C: Choice>() -> String {
    C::ALL.iter().map(|choice| choice.word()).collect::<Vec<_>>().join(", ")
}
