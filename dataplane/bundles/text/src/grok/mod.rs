//! Grok: regular expressions made of named patterns, in the dialect of the Java library that NiFi uses.
//!
//! `%{PATTERN}` captures a field with the pattern's name, `%{PATTERN:field}` names the field, and
//! `%{PATTERN:field:type}` converts it. `%{NAME=regex}` defines a pattern in place. A field called `UNWANTED` is
//! dropped.

mod kind;

pub use kind::Kind;

use penstock_api::expression::java_regex::{Regex, RegexError};
use serde_json::{Map, Value};
use std::collections::HashMap;

/// Patterns by name.
#[derive(Clone)]
pub struct Library(HashMap<String, String>);

/// A compiled expression.
pub struct Grok {
    regex: Regex,
    fields: Vec<Field>,
}

/// One capture. Several may have one name.
pub struct Field {
    pub name: String,
    pub kind: Kind,
    /// Whether it was named, and lies inside no other named field.
    pub is_outermost: bool,
    /// The name with its type, as it was written.
    label: String,
    group: usize,
}

impl Library {
    /// The patterns that NiFi has.
    pub fn standard() -> Library {
        let mut library = Library(HashMap::new());
        library.define(include_str!("standard.grok"));
        library
    }

    /// Adds or replaces patterns, from lines that hold a name, white space and a definition. Other lines are comments.
    pub fn define(&mut self, lines: &str) {
        for (name, definition) in lines.lines().filter_map(|line| line.split_once([' ', '\t'])) {
            if is_name(name) && !definition.trim().is_empty() {
                self.0.insert(name.to_owned(), definition.trim().to_owned());
            }
        }
    }

    /// With `named_only`, a bare `%{PATTERN}` captures nothing. Patterns nest at most 30 deep, and expand to at most
    /// 1 MB.
    pub fn compile(&self, expression: &str, named_only: bool) -> Result<Grok, String> {
        if expression.trim().is_empty() {
            return Err("the Grok expression is empty".into());
        }
        let mut expansion = Expansion { library: self.clone(), named_only, regex: String::new(), labels: vec![] };
        expansion.expand(expression, 0, false)?;
        let regex = Regex::new(&expansion.regex).map_err(|error| error.to_string())?;
        let field = |(name, group): (&str, usize)| {
            let known =
                name.strip_prefix(GROUP_PREFIX).and_then(|place| expansion.labels.get(place.parse::<usize>().ok()?));
            let label = known.map_or(name, |known| &known.0);
            let is_outermost = known.is_none_or(|known| known.1);
            let (name, kind) = Kind::split(label)?;
            Ok(Field { name: name.to_owned(), kind, is_outermost, label: label.to_owned(), group })
        };
        let mut fields =
            regex.group_names().filter(|(name, _)| *name != UNWANTED).map(field).collect::<Result<Vec<_>, String>>()?;
        fields.sort_by_key(|field| field.group);
        Ok(Grok { regex, fields })
    }
}

impl Grok {
    /// In the order in which they start.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The fields of the first match, if there is one. A name that comes more than once has an array. A field that
    /// took no part in the match is null if `keeps_empty`, and otherwise left out.
    pub fn capture(&self, text: &str, keeps_empty: bool) -> Result<Option<Map<String, Value>>, RegexError> {
        let Some(captures) = self.regex.captures(text)? else { return Ok(None) };
        let mut found = Map::with_capacity(self.fields.len());
        for field in &self.fields {
            let (name, value) = match captures.get(field.group) {
                None if keeps_empty => (&field.label, Value::Null),
                None => continue,
                Some(text) => match field.kind.convert(text) {
                    Ok(value) => (&field.name, value),
                    Err(reason) => {
                        found.insert(format!("{}_grokfailure", field.name), reason.into());
                        (&field.name, kind::unquote(text).into())
                    }
                },
            };
            match found.get_mut(name) {
                Some(Value::Array(values)) => values.push(value),
                Some(first) => *first = vec![first.take(), value].into(),
                None => _ = found.insert(name.clone(), value),
            }
        }
        Ok(Some(found))
    }
}

const GROUP_PREFIX: &str = "grokField";
const UNWANTED: &str = "UNWANTED";

struct Expansion {
    library: Library,
    named_only: bool,
    regex: String,
    /// Each with whether its field is outermost.
    labels: Vec<(String, bool)>,
}

impl Expansion {
    fn expand(&mut self, mut text: &str, depth: usize, is_inside: bool) -> Result<(), String> {
        if depth > 30 || self.regex.len() > 1 << 20 {
            return Err("its patterns nest too deeply or expand too far; does one refer to itself?".into());
        }
        while let Some((before, after)) = text.split_once("%{") {
            self.regex.push_str(before);
            let (inside, next) = after.split_once('}').unwrap_or_default();
            let (reference, definition) =
                inside.split_once('=').map_or((inside, None), |(name, regex)| (name, Some(regex)));
            let (name, label) =
                reference.split_once(':').map_or((reference, None), |(name, label)| (name, Some(label)));
            if !is_name(name) {
                self.regex.push_str("%{");
                text = after;
                continue;
            }
            self.library.0.extend(definition.map(|definition| (name.to_owned(), definition.to_owned())));
            let definition = self.library.0.get(name).cloned().ok_or_else(|| {
                let hint = penstock_api::did_you_mean(name, self.library.0.keys().map(String::as_str));
                format!("there is no Grok pattern called `{name}`{hint}")
            })?;
            if label.map_or(self.named_only, |label| label == UNWANTED) {
                self.regex.push_str("(?:");
            } else {
                self.regex.push_str(&format!("(?<{GROUP_PREFIX}{}>", self.labels.len()));
                self.labels.push((label.unwrap_or(inside).to_owned(), label.is_some() && !is_inside));
            }
            self.expand(&definition, depth + 1, is_inside || label.is_some())?;
            self.regex.push(')');
            text = next;
        }
        self.regex.push_str(text);
        Ok(())
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
