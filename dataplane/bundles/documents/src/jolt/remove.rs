//! `remove`: drops the members and items that the specification names.

use super::glob::Glob;
use super::{Spec, alternatives, key};
use serde_json::Value;

/// A key with nothing below it is removed.
pub struct Branch(Vec<(Glob, Option<Branch>)>);

impl Branch {
    pub fn new(spec: &Spec) -> Result<Branch, String> {
        let rule = |(text, right): (&str, &Value)| match right {
            Value::Object(spec) => Ok((Glob::new(text), Some(Branch::new(spec)?))),
            Value::String(blank) if blank.trim().is_empty() => Ok((Glob::new(text), None)),
            _ => Err(format!("`{text}`: in `remove`, a key needs an object or an empty string")),
        };
        let rules = spec.iter().flat_map(|(keys, right)| alternatives(keys).map(move |text| (text, right)));
        rules.map(rule).collect::<Result<_, _>>().map(Branch)
    }

    pub fn remove(&self, value: &mut Value) {
        match value {
            Value::Object(members) => {
                members.retain(|name, member| self.keeps(member, |glob| glob.matches(name).is_some()))
            }
            Value::Array(items) => {
                let mut indexes = 0..;
                items.retain_mut(|item| {
                    let index = indexes.next();
                    self.keeps(item, |glob| glob.is_any() || glob.literal().and_then(key::index) == index)
                });
            }
            _ => {}
        }
    }

    fn keeps(&self, child: &mut Value, matches: impl Fn(&Glob) -> bool) -> bool {
        for (_, below) in self.0.iter().filter(|(glob, _)| matches(glob)) {
            let Some(below) = below else { return false };
            below.remove(child);
        }
        true
    }
}
