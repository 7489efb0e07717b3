//! The type and the properties of a processor or a service.

use crate::api::call::Call;
use crate::api::types;
use crate::api::wire::{Scalar, distinct, joined, set_choice, set_or_clear, texts};
use crate::refusal::{Refusal, Result};
use crate::running::rights::restrictions;
use crate::running::snapshot::{Item, RunState};
use penstock_api::{Entry, Spec, did_you_mean};
use penstock_flow::model::{Choice, Extension, Identity, Property};
use penstock_flow::parameters::is_only_a_reference;
use penstock_flow::{MASK, Role, Text};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Configuration {
    /// Null unsets a property. Any of a property's names will do.
    #[schemars(with = "Option<std::collections::BTreeMap<String, Option<Scalar>>>")]
    properties: Option<Map<String, Value>>,
    sensitive_dynamic_property_names: Option<Vec<String>>,
    annotation_data: Option<String>,
    bulletin_level: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Coordinates {
    group: Option<String>,
    artifact: Option<String>,
    version: Option<String>,
}

/// A new component takes its type, and its name from that. Another may only change its version, while it is stopped.
pub fn set_type(
    call: &Call,
    role: Role,
    identity: &mut Identity,
    extension: &mut Extension,
    (given, bundle): (Option<String>, Option<Coordinates>),
) -> Result<()> {
    let registry = &call.control.setup.registry;
    let wanted =
        bundle.as_ref().and_then(|it| Some([it.group.as_deref()?, it.artifact.as_deref()?, it.version.as_deref()?]));
    if !extension.type_name.is_empty() {
        let is_same = given.is_none_or(|given| given == types::class_of(registry, extension));
        is_same.then_some(()).ok_or_else(|| Refusal::invalid("A component's type cannot be changed."))?;
        let home = extension.entry(registry).and_then(|entry| registry.home(entry));
        let is_own =
            |wanted: &[&str; 3]| home.map_or(extension.bundle == Some((*wanted).into()), |home| home.is_at(*wanted));
        let Some(wanted) = wanted.filter(|wanted| !is_own(wanted)) else { return Ok(()) };
        if call.flow.get(&identity.id).is_some_and(|item| item.state() == RunState::Running && !item.is_held_up()) {
            return Err(Refusal::conflict("Stop or disable a component to change its version."));
        }
        let outcome = extension.change_version(registry, wanted);
        return outcome.map_err(|cause| Refusal::invalid(format_args!("The bundle cannot be changed: {cause}.")));
    }
    let given = given.ok_or_else(|| Refusal::invalid("The type must be given."))?;
    let fits = |entry: &&Entry| Some(entry.kind) == role.entry_kind();
    let entry = registry.resolve(&given, wanted).filter(fits).ok_or_else(|| {
        if let candidates @ [_, _, ..] = &registry.candidates(&given)[..] {
            let list = Vec::from_iter(candidates.iter().map(|candidate| candidate.0.to_string())).join(", ");
            return Refusal::invalid(format_args!("`{given}` is in several bundles. Give one of {list}."));
        }
        let known = registry.entries().filter(fits).map(|entry| entry.spec.name);
        let advice = did_you_mean(given.rsplit('.').next().unwrap_or_default(), known);
        Refusal::invalid(format_args!("There is no such type as `{given}`{advice}."))
    })?;
    (identity.name, extension.type_name) = (entry.spec.name.into(), entry.spec.name.into());
    extension.bundle = registry.home(entry).map(|bundle| bundle.coordinates().into());
    Ok(())
}

impl Configuration {
    pub fn apply(self, call: &Call, extension: &mut Extension) -> Result<()> {
        let spec = spec_of(call, extension);
        let mut untouched = extension.sensitive.clone();
        for (name, value) in self.properties.unwrap_or_default() {
            let value = Option::<Scalar>::deserialize(value)
                .map_err(|error| Refusal::invalid(format_args!("`{name}`: {error}.")))?;
            let value = value.map(Text::from);
            if !(value == Some(MASK.into()) && extension.is_secret(&name, spec)) {
                untouched.retain(|secret| secret.value != name);
                set_property(call, extension, spec, name, value)?;
            }
        }
        // A secret stays one until it is replaced, or taking it off the list would be a way to read it.
        if let Some(names) = self.sensitive_dynamic_property_names {
            extension.sensitive = distinct(untouched.into_iter().map(|name| name.value).chain(names).collect());
        }
        extension.sensitive.retain(|name| extension.properties.iter().any(|property| property.name == *name));
        set_or_clear(&mut extension.annotation_data, self.annotation_data);
        set_choice(&mut extension.bulletin_level, self.bulletin_level)
    }
}

fn set_property(
    call: &Call,
    extension: &mut Extension,
    spec: Option<&Spec>,
    name: String,
    value: Option<Text>,
) -> Result<()> {
    if name.trim().is_empty() {
        return Err(Refusal::invalid("A property's name cannot be blank."));
    }
    let declared = |name: &str| spec.and_then(|spec| spec.property(name));
    let key = |name: &str| declared(name).map_or(name, |property| property.name).to_owned();
    let place = extension.properties.iter().position(|property| key(&property.name) == key(&name));
    let service = value.as_ref().and_then(|id| call.flow.get(id)).filter(|item| item.role() == Role::Service);
    let is_reference = declared(&name).is_some_and(types::names_a_service);
    let value = service.filter(|_| is_reference).map(|service| service.native().into()).or(value);
    // Clients send back all that they were shown, which must not look like a change.
    let is_default = declared(&name).is_some_and(|property| property.default == value.as_deref());
    match (place, value) {
        (Some(place), None) => drop(extension.properties.remove(place)),
        (Some(place), value) => extension.properties[place].value = value,
        (None, Some(value)) if !is_default => {
            extension.properties.push(Property { name: name.into(), value: Some(value) })
        }
        (None, _) => {}
    }
    Ok(())
}

pub fn spec_of(call: &Call, extension: &Extension) -> Option<&'static Spec> {
    extension.spec(&call.control.setup.registry)
}

/// What is about its type and its validity.
pub fn describe(call: &Call, item: Item<'_>, extension: &Extension) -> Value {
    let (registry, spec) = (&call.control.setup.registry, spec_of(call, extension));
    let facts = json!({
        "type": types::class_of(registry, extension),
        "bundle": types::bundle_of(registry, extension),
        "restricted": !restrictions(extension, registry).is_empty(),
        "deprecated": false,
        "extensionMissing": extension.entry(registry).is_none(),
        "multipleVersionsAvailable": registry.candidates(&extension.type_name).len() > 1,
        "supportsSensitiveDynamicProperties": spec.is_some_and(|spec| spec.dynamic_secrets),
    });
    joined([facts, validity(item)])
}

pub fn validity(item: Item<'_>) -> Value {
    match item.problems() {
        [] => json!({ "validationStatus": "VALID" }),
        problems => json!({ "validationStatus": "INVALID", "validationErrors": problems }),
    }
}

/// A property that is set has the name that it was set by, so a script for any version of NiFi finds it again.
pub fn configuration(call: &Call, item: Item<'_>, extension: &Extension) -> Value {
    let spec = spec_of(call, extension);
    let declared = |name: &str| spec.and_then(|spec| spec.property(name));
    let listed = spec.iter().flat_map(|spec| spec.properties).map(|property| {
        let given =
            extension.properties.iter().find(|it| declared(&it.name).is_some_and(|it| it.name == property.name));
        given.map_or((property.name, property.default), |it| {
            (it.name.as_str(), it.value.as_deref().or(property.default))
        })
    });
    let others = extension.properties.iter().filter(|it| declared(&it.name).is_none());
    let (mut properties, mut descriptors) = (Map::new(), Map::new());
    for (name, value) in listed.chain(others.map(|it| (it.name.as_str(), it.value.as_deref()))) {
        let shown = value.map(|value| match item.services().find(|service| service.0 == name) {
            _ if is_only_a_reference(value) => value,
            _ if extension.is_secret(name, spec) => MASK,
            service => service.map_or(value, |service| service.1.id()),
        });
        properties.insert(name.into(), shown.into());
        descriptors.insert(name.into(), types::descriptor(call, item, extension, name));
    }
    json!({
        "properties": properties,
        "descriptors": descriptors,
        "sensitiveDynamicPropertyNames": texts(&extension.sensitive),
        "annotationData": extension.annotation_data.as_deref(),
        "bulletinLevel": extension.bulletin_level.nifi_word(),
    })
}
