//! A JSON Schema of flow YAML, so that an editor can complete types, properties and routes.
//!
//! Any value may be a parameter reference, so choices are offered as examples. `validate` is the judge.

use penstock_api::{Entry, EntryKind, Registry, ValueKind};
use serde_json::{Map, Value, json};

pub fn write(registry: &Registry) -> String {
    let by_name =
        |kind: &str| json!({ "type": "object", "additionalProperties": { "$ref": format!("#/$defs/{kind}") } });
    let keys = |names: &[&str]| names.iter().map(|name| (name.to_string(), json!({}))).collect::<Map<_, _>>();
    let mut group = keys(&[
        "name",
        "id",
        "comments",
        "position",
        "parameters",
        "parameter-context",
        "parameter-contexts",
        "variables",
        "input-ports",
        "output-ports",
        "funnels",
        "remote-groups",
        "routes",
        "labels",
        "connection-defaults",
        "flowfile-concurrency",
        "outbound-policy",
        "engine",
        "stateless",
        "version-control",
    ]);
    group.extend(
        [("processors", "processor"), ("services", "service"), ("groups", "group")]
            .map(|(key, kind)| (key.into(), by_name(kind))),
    );
    let extension = |kind: EntryKind, mut keys: Map<String, Value>| {
        let entries = || registry.entries().filter(move |entry| entry.kind == kind);
        let names = entries().flat_map(|entry| names(entry)).collect::<Vec<_>>();
        keys.insert("type".into(), json!({ "type": "string", "examples": names }));
        keys.insert("enabled".into(), json!({ "type": "boolean" }));
        json!({ "type": "object", "required": ["type"], "properties": keys, "allOf": entries().map(component).collect::<Vec<_>>() })
    };
    let processor =
        keys(&["id", "comments", "schedule", "cron", "concurrent-tasks", "run-duration", "penalty", "yield", "retry"]);
    let link = json!({
        "type": ["string", "object"],
        "examples": ["drop"],
        "required": ["to"],
        "properties": keys(&["to", "also", "id", "back-pressure", "back-pressure-size", "expiration", "prioritizers"]),
    });
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Penstock flow",
        "$ref": "#/$defs/group",
        "properties": { "reporting-tasks": by_name("task") },
        "$defs": {
            "group": { "type": "object", "properties": group },
            "route": { "anyOf": [link, { "type": "array", "items": link }] },
            "processor": extension(EntryKind::Processor, processor),
            "service": extension(EntryKind::Service, keys(&["id", "comments"])),
            "task": extension(EntryKind::ReportingTask, keys(&["id", "comments", "schedule", "cron"])),
        },
    });
    format!("{schema}\n")
}

fn names(entry: &Entry) -> Vec<&'static str> {
    [entry.spec.name, entry.spec.nifi].into_iter().filter(|name| !name.is_empty()).collect()
}

fn component(entry: &Entry) -> Value {
    let properties = entry.spec.properties.iter().map(|property| {
        let mut schema = json!({ "description": property.description });
        property.default.into_iter().for_each(|default| schema["default"] = default.into());
        if let ValueKind::Choice(choices) = property.value.kind {
            schema["examples"] = choices.iter().map(|choice| choice.value).collect();
        }
        (property.name.to_owned(), schema)
    });
    let routes = entry
        .spec
        .relationships
        .iter()
        .map(|it| (it.name.to_owned(), json!({ "description": it.description, "$ref": "#/$defs/route" })));
    json!({
        "if": { "properties": { "type": { "enum": names(entry) } } },
        "then": {
            "description": entry.spec.description,
            "properties": {
                "properties": { "properties": properties.collect::<Map<_, _>>() },
                "routes": { "properties": routes.collect::<Map<_, _>>(), "additionalProperties": { "$ref": "#/$defs/route" } },
            },
        },
    })
}
