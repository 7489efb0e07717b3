//! The names of tables and columns, which never become anything but names.

use super::Dialect;
use penstock_api::expression::Scope;
use penstock_api::{Expr, Result};

/// One part of a name such as `sales."Q1 orders"`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Name {
    pub text: String,
    pub is_quoted: bool,
}

impl Dialect {
    pub fn quote(self, name: &str) -> String {
        // SQLite takes an unknown name in double quotes for a string.
        let mark = if self == Dialect::Postgres { "\"" } else { "`" };
        [mark, &name.replace(mark, &mark.repeat(2)), mark].concat()
    }

    /// A name as the database has it, in quotes only if it would otherwise mean something else.
    pub fn spell(self, name: &str) -> String {
        let is_folded = self == Dialect::Postgres && name.contains(|c: char| c.is_ascii_uppercase());
        if is_plain(name) && !is_folded { name.into() } else { self.quote(name) }
    }

    /// The parts of a name with dots. Whatever is not a word is taken to be in quotes.
    pub fn parts(self, name: &str) -> Vec<Name> {
        let part = |text: &str| match text.as_bytes() {
            [mark @ (b'"' | b'`'), .., last] if mark == last => {
                Name { text: text[1..text.len() - 1].replace(&text[..1].repeat(2), &text[..1]), is_quoted: true }
            }
            _ => Name { text: text.into(), is_quoted: !is_plain(text) },
        };
        self.between(name, ".").into_iter().map(part).collect()
    }

    /// The items of a list.
    pub fn items(self, list: &str) -> Vec<&str> {
        self.between(list, ",").into_iter().filter(|item| !item.is_empty()).collect()
    }

    /// A property that lists names. What the flow says is SQL as it stands, but an expression can give only names.
    pub fn names(self, property: &Expr, scope: &dyn Scope) -> Result<String> {
        let text = property.text(scope)?;
        if property.constant().is_some() || text.trim() == "*" {
            return Ok(text.trim().into());
        }
        let spell = |part: Name| if part.is_quoted { self.quote(&part.text) } else { part.text };
        let name = |item| Vec::from_iter(self.parts(item).into_iter().map(spell)).join(".");
        Ok(Vec::from_iter(self.items(&text).into_iter().map(name)).join(", "))
    }

    fn between<'t>(self, text: &'t str, separator: &str) -> Vec<&'t str> {
        let (mut parts, mut start, mut end) = (vec![], 0, 0);
        for token in self.tokens(text) {
            if token == separator {
                parts.push(text[start..end].trim());
                start = end + token.len();
            }
            end += token.len();
        }
        parts.push(text[start..].trim());
        parts
    }
}

/// Without quotes and in lower case, as NiFi has names in state and attributes.
pub fn bare(name: &str) -> String {
    name.to_lowercase().replace(['"', '`', '[', ']'], "")
}

fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
