//! The members of a document that give its id, its index and its time.

use penstock_api::Choice;
use serde_json::Value;

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum PathMode {
    /// The name of a member at the top.
    #[choice("Literal Field Name")]
    Literal,
    /// Names between slashes. `\/` is a slash in a name, and `\\` a backslash.
    #[choice("Nested Field Path")]
    Nested,
}

pub struct Member {
    path: Vec<String>,
    pub is_kept: bool,
}

impl Member {
    pub fn new(text: &Option<String>, mode: PathMode, is_kept: bool) -> Option<Member> {
        let (mut letters, mut path) = (text.as_ref().filter(|text| !text.is_empty())?.chars(), vec![String::new()]);
        while let Some(letter) = letters.next() {
            match (mode, letter) {
                (PathMode::Nested, '/') => path.push(String::new()),
                (PathMode::Nested, '\\') => path.last_mut()?.push(letters.next().unwrap_or(letter)),
                _ => path.last_mut()?.push(letter),
            }
        }
        Some(Member { path, is_kept })
    }

    /// Its value, unless that is null. It is removed, unless it is kept.
    pub fn take(&self, document: &mut Value) -> Option<Value> {
        let (name, parents) = self.path.split_last()?;
        let members = parents.iter().try_fold(document, |value, name| value.get_mut(name))?.as_object_mut()?;
        if self.is_kept { members.get(name).cloned() } else { members.shift_remove(name) }
            .filter(|value| !value.is_null())
    }
}

pub fn text(value: Value) -> String {
    if let Value::String(text) = value { text } else { value.to_string() }
}
