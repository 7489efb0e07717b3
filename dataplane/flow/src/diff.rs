//! What differs between two flows, by id and in the words of the YAML.

use crate::secrets::{MASK, redact};
use crate::{Element, Flow, Role, yaml};
use penstock_api::Registry;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub id: String,
    pub name: String,
    pub role: Role,
    pub what: What,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum What {
    Added,
    Removed,
    Changed(Vec<Difference>),
}

/// `None` is unset, or the default. Secrets are masked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    pub setting: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// Both flows have been through [`Flow::identify`]. An id that goes to another kind of element is removed and added.
pub fn diff(before: &Flow, after: &Flow, registry: &Registry) -> Vec<Change> {
    let masked = [before, after].map(|flow| std::cell::LazyCell::new(move || redact(flow, registry, Some(MASK))));
    let (old, new) = (before.elements(), after.elements());
    let by_id: HashMap<_, _> = old.iter().map(|it| ((it.1.role(), it.1.id()), it)).collect();
    let kept: HashSet<_> = new.iter().map(|it| (it.1.role(), it.1.id())).collect();
    let change = |it: Element<'_>, what| Change { id: it.id().into(), name: it.name().into(), role: it.role(), what };
    let removed = old.iter().filter(|it| !kept.contains(&(it.1.role(), it.1.id())));
    let mut changes: Vec<_> = removed.map(|it| change(it.1, What::Removed)).collect();
    for (address, element, parent) in &new {
        let Some((old_address, was, old_parent)) = by_id.get(&(element.role(), element.id())) else {
            changes.push(change(*element, What::Added));
            continue;
        };
        if element.role() != Role::Group && (was, old_parent) == (element, parent) {
            continue;
        }
        let (from, to) = (placed(*was, *old_parent), placed(*element, *parent));
        let names: BTreeSet<_> = from.keys().chain(to.keys()).filter(|name| from.get(*name) != to.get(*name)).collect();
        if !names.is_empty() {
            let (from, to) = (placed(masked[0].at(old_address), *old_parent), placed(masked[1].at(address), *parent));
            let difference = |name: &String| Difference {
                setting: name.clone(),
                before: from.get(name).cloned(),
                after: to.get(name).cloned(),
            };
            changes.push(change(*element, What::Changed(names.into_iter().map(difference).collect())));
        }
    }
    changes
}

fn placed(element: Element<'_>, parent: Option<&str>) -> BTreeMap<String, String> {
    settings(element).into_iter().chain(parent.map(|parent| ("group".into(), parent.into()))).collect()
}

/// An element's own settings, in the words of the YAML. Nested keys are joined by dots.
pub fn settings(element: Element<'_>) -> BTreeMap<String, String> {
    use serde_json::Value;
    let mut flat = BTreeMap::new();
    let mut pending: Vec<(String, Value)> = yaml::settings_of(element).into_iter().collect();
    while let Some((name, value)) = pending.pop() {
        match value {
            Value::Object(map) => pending.extend(map.into_iter().map(|(key, value)| (format!("{name}.{key}"), value))),
            Value::String(text) => drop(flat.insert(name, text)),
            other => drop(flat.insert(name, other.to_string())),
        }
    }
    flat
}
