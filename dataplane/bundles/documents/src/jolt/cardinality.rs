//! `cardinality`: makes sure that a value is an array, or that it is not.

use super::Spec;
use super::glob::Glob;
use serde_json::Value;

pub struct Branch {
    /// The rule for `@`, which applies to the value before those below it do.
    own: Option<Count>,
    /// Literals first, and then by rank.
    rules: Vec<(Glob, Branch)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Count {
    One,
    Many,
}

impl Branch {
    pub fn new(spec: &Spec) -> Result<Branch, String> {
        let mut branch = Branch { own: None, rules: vec![] };
        if spec.is_empty() {
            return Err("an object in `cardinality` needs at least one key".into());
        }
        for (text, right) in spec {
            let count = match right.as_str() {
                Some("ONE") => Ok(Count::One),
                Some("MANY") => Ok(Count::Many),
                _ => Err(format!("`{text}` must be `ONE` or `MANY`")),
            };
            match right {
                _ if text == "@" => branch.own = Some(count?),
                _ if text.contains('@') => {
                    return Err(format!("`{text}`: in `cardinality`, `@` must be the whole key"));
                }
                Value::Object(spec) => branch.rules.push((Glob::new(text), Branch::new(spec)?)),
                _ => branch.rules.push((Glob::new(text), Branch { own: Some(count?), rules: vec![] })),
            }
        }
        branch.rules.sort_by_cached_key(|(glob, _)| glob.literal().is_none().then(|| glob.rank()));
        Ok(branch)
    }

    pub fn adjust(&self, value: &mut Value) {
        match (self.own, &mut *value) {
            (Some(Count::Many), Value::Null) => *value = Value::Array(vec![]),
            (Some(Count::Many), Value::Array(_)) | (None, _) => {}
            (Some(Count::Many), single) => *single = vec![single.take()].into(),
            (Some(Count::One), Value::Array(items)) => *value = items.first_mut().map(Value::take).unwrap_or_default(),
            // Jolt goes no deeper into a value that was single already.
            (Some(Count::One), _) => return,
        }
        match value {
            _ if self.rules.is_empty() => {}
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    if let Some(rule) = self.rule(&index.to_string()) {
                        rule.adjust(item);
                    }
                }
            }
            Value::Object(members) => self.adjust_members(members),
            _ => {}
        }
    }

    /// As in Jolt, a member that is wrapped in an array moves to the end.
    fn adjust_members(&self, members: &mut Spec) {
        let mut wrapped = vec![];
        for (name, mut member) in std::mem::take(members) {
            let rule = self.rule(&name);
            let moves =
                rule.is_some_and(|rule| rule.own == Some(Count::Many)) && !member.is_array() && !member.is_null();
            if let Some(rule) = rule {
                rule.adjust(&mut member);
            }
            if moves {
                wrapped.push((name, member));
            } else {
                members.insert(name, member);
            }
        }
        members.extend(wrapped);
    }

    fn rule(&self, key: &str) -> Option<&Branch> {
        self.rules.iter().find(|(glob, _)| glob.matches(key).is_some()).map(|(_, branch)| branch)
    }
}
