//! What one compilation made of each processor and service, so that the next keeps those that have not changed.
//!
//! Keeping is more than a saving: components that restart must go on sharing a service with those that do not.

use crate::parameters::references;
use penstock_api::{Configured, Settings, Spec};
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// By id.
#[derive(Clone, Default)]
pub struct Parts(pub(super) HashMap<String, Part>);

#[derive(Clone)]
pub(super) struct Part {
    pub fingerprint: u64,
    pub configured: Configured,
    pub reaches_out: bool,
}

impl Parts {
    /// A digest of its settings, with the values of its parameters and the settings of its services.
    pub fn fingerprint(&self, id: &str) -> Option<u64> {
        Some(self.0.get(id)?.fingerprint)
    }

    /// Whether a component, or a service of its, may have effects outside the node or depend on what is there.
    pub fn reaches_out(&self, id: &str) -> bool {
        self.0.get(id).is_some_and(|part| part.reaches_out)
    }

    /// Those of a processor. `None` if it is disabled, or a problem hides some.
    pub fn relationships(&self, id: &str) -> Option<impl Iterator<Item = &str>> {
        Some(self.0.get(id)?.configured.relationships.as_ref()?.iter().map(|relationship| relationship.0.as_str()))
    }

    /// One that had problems is tried again, since a file that it lacked may be there by now.
    pub(super) fn reusable(&self, id: &str, fingerprint: u64) -> Option<Configured> {
        let part = self.0.get(id).filter(|part| part.fingerprint == fingerprint && part.configured.made.is_some());
        Some(part?.configured.clone())
    }
}

/// Another spelling of a type or a property is no change.
pub(super) fn fingerprint(spec: &Spec, settings: &Settings, more: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    (spec.name, &settings.annotation, &settings.variables, more).hash(&mut hasher);
    for setting in &settings.properties {
        let name = spec.property(&setting.name).map_or(setting.name.as_str(), |property| property.name);
        (name, &setting.raw, &setting.text, setting.is_broken, setting.is_secret).hash(&mut hasher);
    }
    let texts = settings.properties.iter().flat_map(|setting| &setting.raw).chain(&settings.annotation);
    for value in texts.flat_map(|text| references(text)).map(|name| settings.parameters.get(name)) {
        value.hash(&mut hasher);
        // An expression follows references in the value too.
        if value.is_some_and(|value| value.iter().any(|value| value.contains("#{"))) {
            settings.parameters.hash(&mut hasher);
        }
    }
    hasher.finish()
}
