//! `default`: fills in what is missing or null.

use super::{Spec, alternatives, key, trail};
use crate::allowance::Allowance;
use crate::place::{self, Step};
use penstock_api::{Error, Result};
use serde_json::{Map, Value};

/// Only the document shows whether the outermost keys are names or indexes.
pub struct Defaults {
    object: Branch,
    array: Option<Branch>,
}

struct Branch {
    is_array: bool,
    /// Those that can add a key come first, so that the others see it.
    rules: Vec<(Keys, Filling)>,
}

enum Keys {
    One(String),
    /// `a|b`: those of them that are there.
    Some(Vec<String>),
    All,
}

enum Filling {
    Value(Value),
    Branch(Branch),
}

impl Defaults {
    pub fn new(spec: &Spec) -> Result<Defaults, String> {
        Ok(Defaults { object: Branch::new(spec, false)?, array: Branch::new(spec, true).ok() })
    }

    pub fn fill(&self, document: &mut Value, allowance: &mut Allowance) -> Result<()> {
        let root = if document.is_array() { self.array.as_ref() } else { Some(&self.object) };
        let root =
            root.ok_or_else(|| Error::data("the document is an array, but the keys of `default` are not indexes"))?;
        root.fill(document, allowance)
    }
}

impl Branch {
    fn new(spec: &Spec, is_array: bool) -> Result<Branch, String> {
        let name = |text: &str| match key::index(text) {
            None if is_array => Err(format!("`{text}` is below a key with `[]`, so it must be an index")),
            _ => Ok(text.to_owned()),
        };
        let rule = |(text, right): (&String, &Value)| {
            let (text, holds_array) = text.strip_suffix("[]").map_or((&**text, false), |text| (text, true));
            let keys = match text {
                "*" => Keys::All,
                _ if text.contains('*') => return Err(format!("`{text}`: in `default`, a star must be the whole key")),
                _ if text.contains('|') => Keys::Some(alternatives(text).map(name).collect::<Result<_, _>>()?),
                _ => Keys::One(name(text)?),
            };
            match right {
                Value::Object(spec) => Ok((keys, Filling::Branch(Branch::new(spec, holds_array)?))),
                _ => Ok((keys, Filling::Value(right.clone()))),
            }
        };
        let mut rules = spec.iter().map(rule).collect::<Result<Vec<_>, String>>()?;
        rules.sort_by_cached_key(|(keys, _)| match keys {
            Keys::One(_) => (0, String::new()),
            Keys::Some(names) => (names.len(), names.join("|")),
            Keys::All => (usize::MAX, String::new()),
        });
        Ok(Branch { is_array, rules })
    }

    fn fill(&self, value: &mut Value, allowance: &mut Allowance) -> Result<()> {
        if value.is_null() {
            *value = if self.is_array { Value::Array(vec![]) } else { Map::new().into() };
            allowance.admit(value, 0)?;
        }
        if !(if self.is_array { value.is_array() } else { value.is_object() }) {
            return Ok(());
        }
        for (keys, filling) in &self.rules {
            match (keys, &mut *value) {
                (Keys::One(name), value) => {
                    let step = key::index(name).filter(|_| self.is_array).map_or(Step::Member(name.into()), Step::Item);
                    place::enter(value, &step, allowance)?.map_or(Ok(()), |child| filling.fill(child, allowance))?;
                }
                (Keys::Some(names), value) => names.iter().try_for_each(|name| {
                    trail::child_mut(value, name).map_or(Ok(()), |child| filling.fill(child, allowance))
                })?,
                (Keys::All, Value::Array(items)) => {
                    items.iter_mut().try_for_each(|item| filling.fill(item, allowance))?
                }
                (Keys::All, value) => {
                    let mut members = value.as_object_mut().into_iter().flat_map(Map::values_mut);
                    members.try_for_each(|member| filling.fill(member, allowance))?;
                }
            }
        }
        Ok(())
    }
}

impl Filling {
    fn fill(&self, place: &mut Value, allowance: &mut Allowance) -> Result<()> {
        match self {
            Filling::Branch(branch) => branch.fill(place, allowance),
            Filling::Value(value) if place.is_null() => allowance.admit(value, 0).map(|()| *place = value.clone()),
            Filling::Value(_) => Ok(()),
        }
    }
}
