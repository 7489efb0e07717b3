//! Finding elements by what they are called and how they are set.

use super::call::{Call, Reply};
use super::caller::Right;
use super::table::{OUTLINE, Table};
use crate::running::snapshot::Item;
use axum::Json;
use penstock_flow::{Role, redact, settings};
use serde_json::{Map, json};

pub fn routes(table: &mut Table) {
    table.add("GET /flow/search-results", OUTLINE, "Search the flow", search).with_query(&["q"]);
}

async fn search(call: Call) -> Reply {
    use Role::*;
    let wanted = call.query::<String>("q")?.map(|text| text.trim().to_lowercase());
    let without_secrets = redact(&call.flow.flow, &call.control.setup.registry, None);
    let result = |item: Item<'_>| {
        let all = [("id".into(), item.id().into())].into_iter().chain(settings(without_secrets.at(item.address())));
        let lines = all
            .map(|(name, value): (String, String)| (name.strip_prefix("properties.").map(str::to_owned), name, value));
        let has = |text: &str| wanted.as_ref().is_some_and(|wanted| text.to_lowercase().contains(wanted));
        let found = lines.filter(|(property, _, value)| has(value) || property.as_deref().is_some_and(has));
        let matches: Vec<_> =
            found.map(|(property, name, value)| format!("{}: {value}", property.unwrap_or(name))).collect();
        let parent = item.parent().map(|group| json!({ "id": group.id(), "name": call.name(group) }));
        let name = item.element.name();
        (!matches.is_empty()).then(|| json!({ "id": item.id(), "groupId": item.parent().map(Item::id), "parentGroup": parent, "name": name, "matches": matches }))
    };
    let lists = [
        (Processor, "processor"),
        (Connection, "connection"),
        (Group, "processGroup"),
        (InputPort, "inputPort"),
        (OutputPort, "outputPort"),
        (RemoteGroup, "remoteProcessGroup"),
        (Funnel, "funnel"),
        (Label, "label"),
        (Service, "controllerServiceNode"),
        (Context, "parameterContext"),
    ];
    let lists = lists.map(|(role, key)| {
        let visible = call.flow.items().filter(|item| item.role() == role && call.caller.may(Right::View, *item));
        (format!("{key}Results"), visible.filter_map(result).collect())
    });
    Ok(Json(json!({ "searchResultsDTO": Map::from_iter(lists) })))
}
