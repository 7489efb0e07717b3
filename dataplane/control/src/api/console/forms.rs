//! What helps to fill in a component's settings: more about its type, and trying an expression.

use crate::api::call::{Call, Reply};
use crate::api::caller::Right;
use crate::api::table::{Need, OUTLINE, Table};
use crate::api::words::words;
use crate::off_thread;
use crate::refusal::Refusal;
use axum::Json;
use penstock_api::expression::{Expression, Options, signatures};
use penstock_api::{EditorControl, EditorField, Entry, EntryKind, Made, PropertySpec, Settings, ValueKind};
use penstock_flow::{MASK, Role, scopes};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

#[derive(Deserialize, JsonSchema)]
struct Trial {
    expression: String,
    attributes: Option<BTreeMap<String, String>>,
}

pub fn routes(table: &mut Table) {
    let line = "GET /penstock/forms/{group}/{artifact}/{version}/{type}";
    table.add(line, OUTLINE, "Get a type's kinds of value, the services that fit it, and its own editor", form);
    table.add("GET /penstock/expression-functions", OUTLINE, "List the functions of Expression Language", async |_| {
        let all = signatures().into_iter().map(|it| {
            let result = it.result.map(|result| format!("{result:?}"));
            json!({ "name": it.name, "hasSubject": it.has_subject, "arguments": it.arguments, "result": result })
        });
        Ok(Json(json!({ "functions": Vec::from_iter(all) })))
    });
    for role in [Role::Processor, Role::Service, Role::ReportingTask] {
        // An expression can read the node's environment, as can whoever may change the component.
        let (line, need) =
            (format!("POST /penstock/{}/{{id}}/evaluate", words(role).segment), Need::On(Right::Modify, role));
        let summary = format!("Evaluate an expression as one {} would", words(role).noun);
        table.add_json(&line, need, &summary, move |call, body| off_thread(move || evaluate(&call, role, body)));
    }
}

async fn form(call: Call) -> Reply {
    let (registry, name) = (&call.control.setup.registry, call.part("type"));
    let entry = registry.resolve(name, Some(["group", "artifact", "version"].map(|part| call.part(part))));
    let entry = entry.ok_or_else(|| Refusal::absent(format_args!("There is no such type as `{name}`.")))?;
    let editor = registry.home(entry).and_then(|home| home.editors.iter().find(|it| it.component == entry.spec.name));
    let editor = editor.map(
        |it| json!({ "title": it.title, "description": it.description, "root": it.root, "fields": fields(it.fields) }),
    );
    let is_needed = entry.spec.properties.iter().any(|property| property.value.interface.is_some());
    let services = Vec::from_iter(registry.entries().filter(|it| is_needed && it.kind == EntryKind::Service));
    // A service says what it provides once it is made, so one that cannot be made from its defaults may fit anything.
    let make = |service: &'static Entry| (service, service.configure("", Settings::default()).made);
    let properties = off_thread(move || {
        let services = Vec::from_iter(services.into_iter().map(make));
        Map::from_iter(entry.spec.properties.iter().map(|it| (it.name.into(), property(it, &services))))
    });
    Ok(Json(json!({ "properties": properties.await, "editor": editor })))
}

fn property(property: &PropertySpec, services: &[(&Entry, Option<Made>)]) -> Value {
    let kind = match property.value.kind {
        ValueKind::Choice(_) => "Choice".into(),
        kind => format!("{kind:?}"),
    };
    let mut about = json!({ "kind": kind, "conditional": property.is_conditional });
    if let Some(wanted) = property.value.interface {
        let with = |verdict: Option<bool>| {
            let fits = |made: &Made| matches!(made, Made::Service(provided) if provided.has(wanted()));
            Vec::from_iter(services.iter().filter(|it| it.1.as_ref().map(fits) == verdict).map(|it| it.0.spec.name))
        };
        about["services"] = json!({ "fitting": with(Some(true)), "unfit": with(Some(false)) });
    }
    about
}

fn fields(list: &[EditorField]) -> Value {
    let describe = |it: &EditorField| {
        let (control, choices, inner) = match it.control {
            EditorControl::Text => ("text", None, None),
            EditorControl::Expression => ("expression", None, None),
            EditorControl::Choice(choices) => ("choice", Some(choices), None),
            EditorControl::List(inner) => ("list", None, Some(fields(inner))),
        };
        json!({ "element": it.element, "label": it.label, "control": control, "choices": choices, "fields": inner })
    };
    list.iter().map(describe).collect()
}

/// A sensitive parameter stands as its mask, and those of a context that the caller may not view are unknown.
fn evaluate(call: &Call, role: Role, trial: Trial) -> Reply {
    const MOST_CHARACTERS: usize = 10_000;
    let item = call.subject(role)?;
    let all = scopes(&call.flow.flow, &call.control.setup.overrides).0;
    let lookup = &all.iter().find(|scope| std::ptr::eq(scope.group, item.group())).expect("it has a group").lookup;
    let is_open = item.context().is_none_or(|context| call.caller.may(Right::View, context));
    let parameter = |name: &str| {
        let value = lookup.get(name).ok().filter(|_| is_open)?.unwrap_or_default();
        Some(if lookup.is_sensitive(name) { MASK } else { value }.to_owned())
    };
    let options = Options { parameters: Some(&parameter), expressions_in_parameters: true, ..Options::default() };
    let mut attributes = lookup.variables().clone();
    attributes.extend(trial.attributes.unwrap_or_default());
    let expression = Expression::compile(&trial.expression, &options).map_err(|error| error.to_string());
    let value = expression.and_then(|it| it.evaluate(&attributes).map(String::from).map_err(|error| error.to_string()));
    Ok(Json(match value {
        Ok(value) => {
            let shown = String::from_iter(value.chars().take(MOST_CHARACTERS));
            json!({ "isCut": shown.len() < value.len(), "value": shown })
        }
        Err(error) => json!({ "error": error }),
    }))
}
