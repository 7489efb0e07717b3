//! The little that changes on a canvas from second to second, so that the whole is fetched only after an edit.

use crate::api::bulletins;
use crate::api::call::{Call, Reply};
use crate::api::status::measure;
use crate::api::table::{OUTLINE, Table};
use crate::running::snapshot::Item;
use axum::Json;
use penstock_flow::{Element, Role};
use serde_json::{Map, Value, json};

pub fn routes(table: &mut Table) {
    let summary = "Get the running totals of all that is on a group's canvas";
    table.add("GET /penstock/process-groups/{id}/live", OUTLINE, summary, live);
}

async fn live(call: Call) -> Reply {
    use Role::*;
    let group = call.subject(Group)?;
    let kinds = [Group, RemoteGroup, Processor, InputPort, OutputPort, Funnel, Label, Connection];
    let items = Vec::from_iter(kinds.into_iter().flat_map(|role| group.children(role)));
    let is_unplaced = |item: &&Item<'_>| match item.element {
        Element::Label(label) => label.position.is_none(),
        element => element.identity().is_some_and(|identity| identity.position.is_none()),
    };
    Ok(Json(json!({
        "uptimeMs": call.control.started.elapsed().as_millis() as u64,
        "nodes": 1 + call.elsewhere.as_ref().map_or(0, |it| it.figures.len()),
        "version": call.flow.saved.version,
        "unplaced": Vec::from_iter(items.iter().filter(is_unplaced).map(|item| item.id())),
        "figures": Map::from_iter(items.iter().filter_map(|item| Some((item.id().into(), figures(&call, *item)?)))),
    })))
}

/// Zeros are left out, and so is an element that has nothing else.
fn figures(call: &Call, item: Item<'_>) -> Option<Value> {
    let measures = measure(item, &|it| call.totals(it)).into_iter().filter(|measure| measure.2 > 0);
    let mut own = Map::from_iter(measures.map(|(field, _, value)| (field.into(), value.into())));
    if let Some(place) = item.planned().filter(|_| item.role() == Role::Connection) {
        let limits = &item.snapshot.layout.plan.connections[place];
        let percent = |level: u64, most: u64| level.saturating_mul(100) / most.max(1);
        let full = percent(call.fullest(item, |it| it.queued), limits.max_count)
            .max(percent(call.fullest(item, |it| it.queued_bytes), limits.max_bytes));
        own.extend((full > 0).then(|| ("percentFull".into(), full.min(100).into())));
    }
    let raised = bulletins::of(call, item);
    own.extend((!raised.is_empty()).then(|| ("bulletins".into(), raised.into())));
    (!own.is_empty()).then_some(own.into())
}
