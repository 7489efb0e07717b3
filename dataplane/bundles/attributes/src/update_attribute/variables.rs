//! The values that a stateful UpdateAttribute remembers, which `getStateValue` reads.

use penstock_api::expression::{Found, Name, Scope};
use penstock_api::{Context, FlowFile, Result, Session};
use std::collections::BTreeMap;

pub struct Variables(BTreeMap<String, String>);

/// A FlowFile with variables beside it.
pub struct Stateful<'a>(pub &'a FlowFile, pub Option<&'a Variables>);

impl Variables {
    /// Those that are stored, and the first value for each name that is not.
    pub fn load<'a>(cx: &Context, names: impl Iterator<Item = &'a str>, first: &str) -> Variables {
        let stored = cx.session().all_state(cx.own_state());
        let stored = stored.iter().map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value).into()));
        Variables(names.map(|name| (name.into(), first.into())).chain(stored).collect())
    }

    pub fn update(&mut self, changes: Vec<(&str, String)>) {
        for (name, value) in changes {
            *self.0.get_mut(name).expect("every action has a variable") = value;
        }
    }

    pub fn save(&self, cx: &Context, session: &mut Session) -> Result<()> {
        for (name, value) in &self.0 {
            if session.state(cx.own_state(), name).as_deref() != Some(value.as_bytes()) {
                session.set_state(cx.own_state(), name, Some(value.as_bytes()))?;
            }
        }
        Ok(())
    }
}

impl Scope for Stateful<'_> {
    fn get(&self, name: &Name) -> Option<Found<'_>> {
        Scope::get(self.0, name)
    }

    fn each(&self, visit: &mut dyn FnMut(&str, &str)) {
        self.0.each(visit);
    }

    fn state(&self, name: &str) -> Option<String> {
        self.1?.0.get(name).cloned()
    }
}
