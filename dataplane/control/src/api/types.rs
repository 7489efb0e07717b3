//! The types of component that this build has, and the descriptors of their properties.

use super::call::{Call, Reply};
use super::caller::Right;
use super::table::{Need, OUTLINE, Table};
use super::wire::joined;
use super::words::words;
use crate::refusal::Refusal;
use crate::running::snapshot::Item;
use axum::Json;
use penstock_api::{
    Build, Bundle, Coordinates, Entry, Evaluation, Input, PropertySpec, Registry, Spec, ValueKind, ValueSpec,
};
use penstock_flow::Role;
use penstock_flow::model::{Choice, Extension, Prioritizer};
use serde_json::{Map, Value, json};

/// The release whose API this one follows. Clients choose their calls by it.
pub const NIFI_VERSION: &str = "2.3.0";

pub fn routes(table: &mut Table) {
    for (role, name, key) in [
        (Role::Processor, "processor", "processorTypes"),
        (Role::Service, "controller-service", "controllerServiceTypes"),
        (Role::ReportingTask, "reporting-task", "reportingTaskTypes"),
    ] {
        let noun = words(role).noun;
        let list = move |call: Call| async move {
            let (registry, wanted) = (&call.control.setup.registry, call.query::<String>("type")?);
            let entries = registry.entries().filter(|entry| Some(entry.kind) == role.entry_kind());
            let entries = entries.filter(|entry| wanted.as_ref().is_none_or(|name| entry.spec.is_called(name)));
            let (group, artifact) =
                (call.query::<String>("bundleGroupFilter")?, call.query::<String>("bundleArtifactFilter")?);
            let is_wanted = |bundle: &Bundle| {
                bundle.is_at([
                    group.as_deref().unwrap_or(bundle.group),
                    artifact.as_deref().unwrap_or(bundle.name),
                    bundle.version,
                ])
            };
            let entries = entries.filter(|entry| registry.home(entry).is_some_and(is_wanted));
            Ok(Json(json!({ key: Vec::from_iter(entries.map(|entry| documented(registry, entry))) })))
        };
        table
            .add(&format!("GET /flow/{name}-types"), OUTLINE, &format!("List each type of {noun}"), list)
            .with_query(&["type", "bundleGroupFilter", "bundleArtifactFilter"]);
        let line = format!("GET /flow/{name}-definition/{{group}}/{{artifact}}/{{version}}/{{type}}");
        table.add(&line, OUTLINE, &format!("Describe a type of {noun}"), move |call| definition(call, role));
        let (line, need) = (format!("GET /{}/{{id}}/descriptors", words(role).segment), Need::On(Right::View, role));
        let describe = move |call: Call| async move {
            let name: String =
                call.query("propertyName")?.ok_or_else(|| Refusal::invalid("`propertyName` must be given."))?;
            let item = call.subject(role)?;
            Ok(Json(
                json!({ "propertyDescriptor": item.element.extension().map(|it| descriptor(&call, item, it, &name)) }),
            ))
        };
        table.add(&line, need, &format!("Describe a property of one {noun}"), describe).with_query(&["propertyName"]);
    }
    table.add("GET /flow/prioritizers", OUTLINE, "List the prioritizers", async |call: Call| {
        let own = call.control.setup.registry.bundles.iter().flat_map(|bundle| bundle.prioritizers);
        let all = Prioritizer::ALL
            .iter()
            .map(|it| (it.nifi_word(), None))
            .chain(own.map(|it| (it.name, Some(it.description))));
        let types =
            all.map(|(name, about)| json!({ "type": name, "description": about, "restricted": false, "tags": [] }));
        Ok(Json(json!({ "prioritizerTypes": Vec::from_iter(types) })))
    });
    let list = async |call: Call| Ok(Json(describe_bundles(&call.control.setup.registry)));
    table.add("GET /penstock/bundles", OUTLINE, "List the bundles, with their build details", list);
}

pub fn class_of<'e>(registry: &Registry, extension: &'e Extension) -> &'e str {
    extension.spec(registry).map_or(&extension.type_name, |spec| class(spec))
}

pub fn bundle_of(registry: &Registry, extension: &Extension) -> Option<Value> {
    let recorded = || extension.bundle.as_ref().map(|bundle| coordinates(bundle.coordinates()));
    extension.entry(registry).map(|entry| bundle(registry, entry)).or_else(recorded)
}

pub fn input_requirement(spec: &Spec) -> &'static str {
    match spec.input {
        Input::Required => "INPUT_REQUIRED",
        Input::Allowed => "INPUT_ALLOWED",
        Input::Forbidden => "INPUT_FORBIDDEN",
    }
}

pub fn names_a_service(property: &PropertySpec) -> bool {
    matches!(property.value.kind, ValueKind::Service)
}

/// For a component, whose services are those that it can see.
pub fn descriptor(call: &Call, item: Item<'_>, extension: &Extension, name: &str) -> Value {
    let spec = extension.spec(&call.control.setup.registry);
    let declared = spec.and_then(|spec| spec.property(name));
    let dynamic = spec.and_then(|spec| spec.dynamic.as_ref());
    let value = declared.map(|it| it.value).or(dynamic.map(|it| it.value)).unwrap_or(ValueSpec::plain(ValueKind::Text));
    let scope = match value.evaluation {
        Evaluation::Never => "Not Supported",
        Evaluation::AtStart => "Environment variables",
        Evaluation::PerFlowFile => "Environment variables and FlowFile Attributes",
    };
    let mut own = json!({
        "name": name,
        "sensitive": extension.is_secret(name, spec),
        "supportsEl": value.evaluation != Evaluation::Never,
        "expressionLanguageScope": scope,
        "dependencies": [],
    });
    if let Some(choices) = choices(value) {
        own["allowableValues"] =
            choices.into_iter().map(|it| json!({ "allowableValue": it, "canRead": true })).collect();
    }
    if declared.is_some_and(names_a_service) {
        let service = |it: Item<'_>| {
            let value = json!({ "displayName": call.name(it), "value": it.id() });
            json!({ "allowableValue": value, "canRead": call.caller.may(Right::View, it) })
        };
        own["identifiesControllerService"] = "org.apache.nifi.controller.ControllerService".into();
        own["allowableValues"] = item.lineage().flat_map(|group| group.children(Role::Service)).map(service).collect();
    }
    let undeclared = || json!({ "displayName": name, "description": dynamic.map(|it| it.description), "required": false, "dynamic": true });
    joined([declared.map_or_else(undeclared, property), own])
}

fn property(property: &PropertySpec) -> Value {
    json!({
        "name": property.name,
        "displayName": property.name,
        "description": property.description,
        "defaultValue": property.default,
        "required": property.is_required,
        "sensitive": property.value.is_sensitive,
        "dynamic": false,
    })
}

fn choices(value: ValueSpec) -> Option<Vec<Value>> {
    let choice = |value, description| json!({ "displayName": value, "value": value, "description": description });
    match value.kind {
        ValueKind::Boolean => Some(vec![choice("true", ""), choice("false", "")]),
        ValueKind::Choice(choices) => Some(choices.iter().map(|it| choice(it.value, it.description)).collect()),
        _ => None,
    }
}

fn class(spec: &Spec) -> &'static str {
    if spec.nifi.is_empty() { spec.name } else { spec.nifi }
}

fn bundle(registry: &Registry, entry: &'static Entry) -> Value {
    registry.home(entry).map(|bundle| coordinates(bundle.coordinates())).unwrap_or_default()
}

fn coordinates([group, artifact, version]: Coordinates<'_>) -> Value {
    json!({ "group": group, "artifact": artifact, "version": version })
}

pub fn describe_bundles(registry: &Registry) -> Value {
    let describe = |bundle: &Bundle| {
        let types =
            bundle.components.iter().map(|entry| entry.spec.name).chain(bundle.prioritizers.iter().map(|it| it.name));
        let Build { package, revision, compiler } = bundle.build;
        let own = json!({
            "feature": bundle.feature(),
            "buildInfo": { "package": package, "revision": revision, "compiler": compiler },
            "dependsOn": Vec::from_iter(bundle.depends_on.iter().map(|it| coordinates(it.coordinates()))),
            "replaces": bundle.replaces,
            "types": Vec::from_iter(types),
        });
        joined([coordinates(bundle.coordinates()), own])
    };
    let setbacks = registry.extensions.setbacks().into_iter();
    let setbacks =
        setbacks.map(|it| json!({ "file": it.file.to_string_lossy(), "type": it.type_name, "error": it.cause }));
    json!({ "bundles": Vec::from_iter(registry.all_bundles().map(describe)), "notLoaded": Vec::from_iter(setbacks) })
}

fn documented(registry: &Registry, entry: &'static Entry) -> Value {
    let spec = entry.spec;
    let rights = spec
        .restricted
        .iter()
        .map(|it| json!({ "requiredPermission": { "id": it.id(), "label": it.id().replace('-', " ") } }));
    json!({
        "type": class(spec),
        "bundle": bundle(registry, entry),
        "description": spec.description,
        "restricted": !spec.restricted.is_empty(),
        "explicitRestrictions": Vec::from_iter(rights),
        "tags": Vec::from_iter(registry.home(entry).map(|bundle| bundle.name)),
    })
}

async fn definition(call: Call, role: Role) -> Reply {
    let (registry, name) = (&call.control.setup.registry, call.part("type"));
    let wanted = ["group", "artifact", "version"].map(|part| call.part(part));
    let entry = registry.resolve(name, Some(wanted)).filter(|entry| Some(entry.kind) == role.entry_kind());
    let entry = entry.ok_or_else(|| Refusal::absent(format_args!("There is no such type as `{name}`.")))?;
    let spec = entry.spec;
    let scope = |value: ValueSpec| ["NONE", "ENVIRONMENT", "FLOWFILE_ATTRIBUTES"][value.evaluation as usize];
    let descriptors = spec.properties.iter().map(|it| {
        let more = json!({ "expressionLanguageScope": scope(it.value), "allowableValues": choices(it.value) });
        (it.name.to_owned(), joined([property(it), more]))
    });
    let dynamic = spec
        .dynamic
        .iter()
        .map(|it| json!({ "description": it.description, "expressionLanguageScope": scope(it.value) }));
    let named = |name, description| json!({ "name": name, "description": description });
    let own = json!({
        "type": class(spec),
        "typeDescription": spec.description,
        "restricted": !spec.restricted.is_empty(),
        "propertyDescriptors": Map::from_iter(descriptors),
        "supportsDynamicProperties": spec.dynamic.is_some(),
        "supportsSensitiveDynamicProperties": spec.dynamic_secrets,
        "dynamicProperties": Vec::from_iter(dynamic),
    });
    let of_processor = json!({
        "inputRequirement": input_requirement(spec),
        "supportedRelationships": Vec::from_iter(spec.relationships.iter().map(|it| named(it.name, it.description))),
        "supportsDynamicRelationships": spec.dynamic.as_ref().is_some_and(|it| it.makes_relationships),
        "writesAttributes": Vec::from_iter(spec.writes.iter().map(|it| named(it.name, it.description))),
    });
    Ok(Json(joined([bundle(registry, entry), own, if role == Role::Processor { of_processor } else { Value::Null }])))
}
