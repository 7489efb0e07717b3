//! Where an expression finds its attributes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{LazyLock, RwLock};

/// The attributes that an expression is evaluated against.
pub trait Scope {
    fn get(&self, name: &Name) -> Option<Found<'_>>;

    /// Visits every name and value. Only `anyMatchingAttribute` and `allMatchingAttributes` call it.
    fn each(&self, visit: &mut dyn FnMut(&str, &str));

    /// The answer to `getStateValue`.
    fn state(&self, _name: &str) -> Option<String> {
        None
    }
}

/// An attribute's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found<'a> {
    Text(&'a str),
    /// Means the same as its digits, and is formatted only when text is needed.
    Number(i64),
}

/// An attribute's name, with the tag that [`Options::tag`](crate::Options::tag) gave it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    text: Box<str>,
    tag: u32,
}

impl Name {
    pub fn new(text: &str, tag: u32) -> Self {
        Self { text: text.into(), tag }
    }

    #[inline]
    pub fn text(&self) -> &str {
        &self.text
    }

    #[inline]
    pub fn tag(&self) -> u32 {
        self.tag
    }
}

impl Scope for BTreeMap<String, String> {
    fn get(&self, name: &Name) -> Option<Found<'_>> {
        BTreeMap::get(self, name.text()).map(|value| Found::Text(value))
    }

    fn each(&self, visit: &mut dyn FnMut(&str, &str)) {
        self.iter().for_each(|(name, value)| visit(name, value));
    }
}

impl Scope for () {
    fn get(&self, _: &Name) -> Option<Found<'_>> {
        None
    }

    fn each(&self, _: &mut dyn FnMut(&str, &str)) {}
}

/// An environment variable, as it was when the first one was asked for.
pub(crate) fn environment(name: &str) -> Option<&'static str> {
    static VARIABLES: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
        let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        std::env::vars_os().map(|(name, value)| (lossy(name), lossy(value))).collect()
    });
    let is_hidden = || name == "PENSTOCK_SENSITIVE_KEY" || HIDDEN.read().is_ok_and(|hidden| hidden.contains(name));
    VARIABLES.get(name).map(String::as_str).filter(|_| !is_hidden())
}

/// Keeps an environment variable that holds a secret from the expressions that are compiled from now on.
pub fn hide_variable(name: &str) {
    HIDDEN.write().into_iter().for_each(|mut hidden| _ = hidden.insert(name.into()));
}

static HIDDEN: RwLock<BTreeSet<String>> = RwLock::new(BTreeSet::new());
