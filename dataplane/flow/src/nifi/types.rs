//! What NiFi calls the types that a build has.

use super::NifiType;
use crate::model::Bundle;
use penstock_api::{Registry, Spec, ValueKind};
use std::collections::HashMap;

/// NiFi takes the one bundle that has a class, if the coordinates are not its own.
pub fn nifi_type(registry: &Registry, name: &str) -> Option<NifiType> {
    let entry = registry.find(name).filter(|entry| !entry.spec.nifi.is_empty())?;
    let spec = entry.spec;
    // A class name keeps its own bundle, unless it is MiNiFi's or NiFi has moved the class since.
    if name.contains('.') && (name == spec.nifi || name.rsplit('.').next() != spec.nifi.rsplit('.').next()) {
        return None;
    }
    let (group, artifact) = registry.home(entry)?.replaces.first()?.split_once(':')?;
    let services = spec.properties.iter().filter(|property| matches!(property.value.kind, ValueKind::Service));
    Some(NifiType {
        class: spec.nifi.into(),
        bundle: Bundle { group: group.into(), artifact: artifact.into(), version: "2.3.0".into() },
        service_properties: services
            .flat_map(|it| it.was.iter().chain([&it.name]))
            .map(|name| name.to_string())
            .collect(),
        keys: early_keys(spec),
    })
}

/// NiFi renamed most properties in 2.7. It migrates the earlier key, which a declaration lists first, so every
/// version 2 knows that one.
fn early_keys(spec: &Spec) -> HashMap<String, String> {
    const RENAMED_BEFORE_2: [&str; 2] = ["InvokeHTTP", "JoltTransformJSON"];
    let mut keys = HashMap::new();
    for property in spec.properties.iter().filter(|_| !RENAMED_BEFORE_2.contains(&spec.name)) {
        // The other name of `Port` is MiNiFi's.
        let key = property.was.first().filter(|_| property.name != "Port").unwrap_or(&property.name);
        keys.extend(property.was.iter().chain([&property.name]).map(|name| (name.to_string(), key.to_string())));
    }
    keys
}
