//! YAML as a tree, with aliases and merge keys expanded.

use std::collections::{HashMap, HashSet};

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, ScanError, Span, StrInput, Tag};

use super::{Entry, Node, Unreadable, Value, check_size, without_duplicates};
use crate::problem::Report;
use crate::{Kind, Place, Text};

/// How much memory the copies made for anchors and aliases may take.
const MAX_COPIED_BYTES: usize = 64 << 20;

pub fn parse(source: &str, report: &Report) -> Result<Node, Unreadable> {
    let lines = source.split('\n').map(|line| line.chars().collect()).collect();
    let parser = Parser::new_from_str(source);
    let mut loader = Loader { parser, lines, report, anchors: HashMap::new(), nodes: 0, copied_bytes: 0 };
    let mut root = Node { at: Place::default(), value: Value::Null };
    loop {
        match loader.next()? {
            (Event::StreamEnd, _) => return Ok(root),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (event, span) => match loader.node(event, span, 0)? {
                document if root.is_null() => root = document,
                document if document.is_null() => {}
                document => {
                    report.invalid("", document.at, "a second YAML document starts here; a file holds one flow")
                }
            },
        }
    }
}

struct Loader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    lines: Vec<Box<[char]>>,
    report: &'a Report,
    anchors: HashMap<usize, Node>,
    nodes: usize,
    copied_bytes: usize,
}

impl<'a> Loader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), Unreadable> {
        match self.parser.next_event() {
            Some(event) => event.map_err(|error| self.explain(&error)),
            None => Err(Unreadable::new(Place::default(), "cannot read the YAML: it ends too early")),
        }
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Node, Unreadable> {
        let at = place(span.start);
        self.nodes += 1;
        check_size(depth, self.nodes, at)?;
        let (value, anchor, tag) = match event {
            Event::Alias(anchor) => {
                let node = self.anchors.get(&anchor).cloned();
                let node = node.ok_or_else(|| Unreadable::new(at, "this alias is inside its own anchor"))?;
                self.charge(&node, depth, at)?;
                return Ok(node);
            }
            Event::Scalar(text, style, anchor, tag) => {
                let plain = style == ScalarStyle::Plain;
                if plain && !text.is_empty() {
                    self.check_comment(self.after(span.end), at);
                }
                let is_string = tag.as_ref().is_some_and(|tag| tag.suffix == "str");
                let null = plain && !is_string && matches!(&*text, "" | "~" | "null" | "Null" | "NULL");
                (if null { Value::Null } else { Value::Scalar(text.into_owned()) }, anchor, tag)
            }
            Event::SequenceStart(anchor, tag) => (self.list(depth + 1)?, anchor, tag),
            Event::MappingStart(anchor, tag) => (self.map(depth + 1)?, anchor, tag),
            _ => return Err(Unreadable::new(at, "cannot read the YAML: a value is missing")),
        };
        if let Some(tag) = tag.filter(|tag| !is_harmless(tag)) {
            let message = format!("the YAML tag `!{}` is not supported; if it is text, put it in quotes", tag.suffix);
            self.report.problem("", Kind::Unsupported, at, message);
        }
        let node = Node { at, value };
        if anchor != 0 {
            self.charge(&node, depth, at)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn list(&mut self, depth: usize) -> Result<Value, Unreadable> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(Value::List(items)),
                (event, span) => items.push(self.node(event, span, depth)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Value, Unreadable> {
        let (mut entries, mut merged) = (Vec::new(), Vec::new());
        loop {
            let (event, span) = self.next()?;
            let (typed, is_merge) = match &event {
                Event::MappingEnd => break,
                Event::Scalar(text, style, ..) => {
                    (Some(text.to_string()), *style == ScalarStyle::Plain && text == "<<")
                }
                _ => (None, false),
            };
            let key = self.node(event, span, depth)?;
            let (event, value_span) = self.next()?;
            let is_absent = matches!(&event, Event::Scalar(text, ScalarStyle::Plain, ..) if text.is_empty());
            let mut node = self.node(event, value_span, depth)?;
            let Some(key) = typed.map(|typed| Text::new(typed, key.at)).or_else(|| key.text()) else {
                self.report.invalid("", key.at, "a key must be text; put it in quotes if it holds brackets or braces");
                continue;
            };
            if is_absent {
                node.at = key.at;
                self.check_absent_value(&key, self.after(span.end));
            }
            if is_merge { merged.push(node) } else { entries.push((key, node)) }
        }
        let mut entries = without_duplicates(entries, self.report);
        if !merged.is_empty() {
            self.merge(&mut entries, &merged);
        }
        Ok(Value::Map(entries))
    }

    /// A map's own keys win over merged ones, and an earlier source over a later.
    fn merge(&self, entries: &mut Vec<Entry>, sources: &[Node]) {
        let mut keys: HashSet<String> = entries.iter().map(|(key, _)| key.value.clone()).collect();
        for source in sources.iter().flat_map(Node::items) {
            if !matches!(source.value, Value::Map(_)) {
                self.report.invalid("", source.at, "`<<` takes a map or a list of maps");
            }
            entries.extend(source.entries().iter().filter(|(key, _)| keys.insert(key.value.clone())).cloned());
        }
    }

    fn charge(&mut self, node: &Node, depth: usize, at: Place) -> Result<(), Unreadable> {
        check_size(depth, 0, at)?;
        self.copied_bytes += size_of::<Entry>() + node.as_str().map_or(0, str::len);
        if self.copied_bytes > MAX_COPIED_BYTES {
            return Err(Unreadable::new(at, format!("aliases expand to more than {} MiB", MAX_COPIED_BYTES >> 20)));
        }
        if let Value::List(items) = &node.value {
            items.iter().try_for_each(|item| self.charge(item, depth + 1, at))?;
        }
        node.entries().iter().try_for_each(|(key, node)| {
            self.copied_bytes += key.len();
            self.charge(node, depth + 1, at)
        })
    }

    /// `Directory: #{out}` and `{ Attributes: a,b }` are both valid YAML, and neither means what its author meant.
    fn check_absent_value(&self, key: &Text, after_key: &[char]) {
        match trim_start(after_key) {
            [':', rest @ ..] => self.check_comment(rest, key.at),
            _ => {
                let message = format!("`{key}` has no colon; inside {{ }}, a value that holds a comma needs quotes");
                self.report.invalid("", key.at, message);
            }
        }
    }

    fn check_comment(&self, rest: &[char], at: Place) {
        if trim_start(rest).starts_with(&['#', '{']) {
            self.report.invalid("", at, "YAML reads `#{` after a space as a comment; put the whole value in quotes");
        }
    }

    /// The rest of the line.
    fn after(&self, marker: Marker) -> &[char] {
        let line = self.lines.get(marker.line().saturating_sub(1));
        line.and_then(|line| line.get(marker.col()..)).unwrap_or_default()
    }

    fn explain(&self, error: &ScanError) -> Unreadable {
        let line = String::from_iter(self.after(Marker::new(0, error.marker().line(), 0)));
        // Such a line reads as the start of a longer key, so the parser fails on a later one.
        let no_break = self
            .lines
            .iter()
            .take(error.marker().line())
            .position(|line| line.windows(2).any(|pair| pair == [':', '\u{a0}']));
        let hint = if let Some(index) = no_break {
            &format!("; line {} has a no-break space after its colon", index + 1)
        } else if line.starts_with("```") {
            "; remove the Markdown code fence"
        } else if line.trim_start_matches(' ').starts_with('\t') {
            "; indent with spaces, not tabs"
        } else if line.contains(['\u{a0}', '“', '”', '‘', '’']) {
            "; the line holds curly quotes or no-break spaces, as a word processor writes them"
        } else if line.contains("${") || line.contains("#{") {
            "; a value that holds `${` or `#{` needs quotes"
        } else {
            ""
        };
        Unreadable::new(place(*error.marker()), format!("cannot read the YAML: {}{hint}", error.info()))
    }
}

/// Scalars stay as typed, so these tags change nothing.
fn is_harmless(tag: &Tag) -> bool {
    tag.is_yaml_core_schema() && ["str", "int", "float", "bool", "null", "map", "seq"].contains(&tag.suffix.as_str())
}

fn trim_start(chars: &[char]) -> &[char] {
    &chars[chars.iter().take_while(|c| matches!(c, ' ' | '\t')).count()..]
}

fn place(marker: Marker) -> Place {
    Place::new(marker.line(), marker.col() + 1)
}
