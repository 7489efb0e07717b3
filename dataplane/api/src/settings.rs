//! A component's configuration as text, with what its group gives it.

use crate::{Fault, Interfaces};
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Settings {
    pub properties: Vec<Setting>,
    /// The settings of NiFi's "Advanced" page.
    pub annotation: Option<String>,
    /// For expressions, which look parameters up themselves.
    pub parameters: Arc<BTreeMap<String, Option<String>>>,
    pub variables: Arc<BTreeMap<String, String>>,
    /// It comes from one of NiFi's files, which leave out secrets.
    pub is_imported: bool,
}

#[derive(Clone)]
pub struct Setting {
    pub name: String,
    /// As it was typed.
    pub raw: Option<String>,
    /// With parameters filled in. `None` is unset.
    pub text: Option<String>,
    /// The service that the text names, if there is one, or why that cannot be used.
    pub service: Option<Result<Interfaces, Fault>>,
    /// It cannot be worked out, which has been reported already.
    pub is_broken: bool,
    /// Its value must not be shown, in a message or an attribute.
    pub is_secret: bool,
}

impl Setting {
    pub fn new(name: &str, value: Option<&str>) -> Setting {
        let text = value.map(str::to_owned);
        Setting { name: name.into(), raw: text.clone(), text, service: None, is_broken: false, is_secret: false }
    }
}

/// For migrations, which turn the properties of other versions of NiFi into the current ones.
impl Settings {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.properties.iter().find(|setting| setting.name == name)?.text.as_deref()
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.remove(name);
        self.properties.push(Setting::new(name, Some(value)));
    }

    /// Gives its text, if it was set.
    pub fn remove(&mut self, name: &str) -> Option<String> {
        let place = self.properties.iter().position(|setting| setting.name == name)?;
        self.properties.remove(place).text
    }

    /// Keeps its parameter references and its service. It does nothing if `to` is set.
    pub fn rename(&mut self, from: &str, to: &str) {
        if self.get(to).is_none() && self.properties.iter().any(|setting| setting.name == from) {
            self.remove(to);
            self.properties
                .iter_mut()
                .filter(|setting| setting.name == from)
                .for_each(|setting| setting.name = to.into());
        }
    }
}
