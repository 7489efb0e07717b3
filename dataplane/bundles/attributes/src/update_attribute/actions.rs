//! Setting several attributes at once, each from the FlowFile as it was before any.

use penstock_api::expression::Scope;
use penstock_api::{Event, Expr, FlowFile, Key, Result};

pub struct Action {
    pub name: String,
    tag: u8,
    value: Expr,
}

/// Values that have been worked out, one after another, and where each ends.
#[derive(Default)]
pub struct Values {
    text: String,
    ends: Vec<usize>,
}

impl Action {
    pub fn new(name: String, value: Expr) -> Action {
        Action { tag: Key::new(&name).tag(), name, value }
    }

    #[inline]
    pub fn set(&self, file: &mut FlowFile, value: &str) {
        file.set(Key::with_tag(&self.name, self.tag), value);
        if self.name == "alternate.identifier" && is_uri(value) {
            file.report(Event::AddInfo, value);
        }
    }
}

impl Values {
    #[inline]
    pub fn work_out<'a>(&mut self, actions: impl Iterator<Item = &'a Action>, scope: &dyn Scope) -> Result<()> {
        self.text.clear();
        self.ends.clear();
        for action in actions {
            action.value.write(scope, &mut self.text)?;
            self.ends.push(self.text.len());
        }
        Ok(())
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        let mut start = 0;
        self.ends.iter().map(move |end| &self.text[std::mem::replace(&mut start, *end)..*end])
    }
}

#[cold]
fn is_uri(text: &str) -> bool {
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    text.split_once(':').is_some_and(|(scheme, rest)| is_scheme(scheme) && !rest.is_empty() && !rest.contains(' '))
}
