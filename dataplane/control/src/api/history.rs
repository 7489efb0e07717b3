//! The audit of who changed what.

use super::call::{Call, Reply};
use super::caller::Right;
use super::table::{OUTLINE, Table};
use super::words::{date_time, time_of_day};
use crate::refusal::Refusal;
use crate::running::audit::Entry;
use crate::wall_ms;
use axum::Json;
use penstock_access::Action;
use serde_json::{Value, json};

pub fn routes(table: &mut Table) {
    let route = table.add("GET /flow/history", OUTLINE, "List the changes, newest first", list);
    route.with_query(&["offset", "count", "sourceId", "userIdentity", "sortOrder"]);
    table.add("GET /flow/history/{id}", OUTLINE, "Get one change", async |call| {
        let entry =
            call.control.audit.entries().await.into_iter().find(|entry| entry.id.to_string() == call.part("id"));
        Ok(Json(entity(&call, &entry.ok_or_else(|| Refusal::absent("The audit has no such entry."))?)))
    });
    table.add(
        "GET /flow/history/components/{id}",
        OUTLINE,
        "Get the earlier values of a component's properties",
        properties,
    );
}

async fn list(call: Call) -> Reply {
    let (offset, count) = (call.query("offset")?.unwrap_or(0), call.query("count")?.unwrap_or(100));
    let (source, user) = (call.query::<String>("sourceId")?, call.query::<String>("userIdentity")?);
    let mut entries = call.control.audit.entries().await;
    entries.retain(|entry| source.as_ref().is_none_or(|id| entry.source_id == *id));
    entries.retain(|entry| user.as_ref().is_none_or(|user| may_read(&call, entry) && entry.user.contains(user)));
    if call.query::<String>("sortOrder")?.is_none_or(|order| !order.eq_ignore_ascii_case("asc")) {
        entries.reverse();
    }
    let actions: Vec<_> = entries.iter().skip(offset).take(count).map(|entry| entity(&call, entry)).collect();
    Ok(Json(
        json!({ "history": { "total": entries.len(), "lastRefreshed": time_of_day(wall_ms()), "actions": actions } }),
    ))
}

async fn properties(call: Call) -> Reply {
    const MOST: usize = 5;
    let item = call.flow.get(call.part("id")).ok_or_else(|| Refusal::absent("There is no such component."))?;
    call.caller.needs(Right::View, item)?;
    let mut history = json!({});
    for entry in call.control.audit.entries().await.iter().rev().filter(|entry| entry.source_id == item.id()) {
        let Some(difference) = &entry.difference else { continue };
        let Some(name) = difference.setting.strip_prefix("properties.") else { continue };
        let values = &mut history[name]["previousValues"];
        let mut list = values.as_array().cloned().unwrap_or_default();
        list.push(json!({ "previousValue": difference.after, "timestamp": date_time(entry.wall_ms), "userIdentity": entry.user }));
        *values = list.into_iter().take(MOST).collect();
    }
    Ok(Json(json!({ "componentHistory": { "componentId": item.id(), "propertyHistory": history } })))
}

/// As in NiFi, what is no longer in the flow is the controller's.
fn may_read(call: &Call, entry: &Entry) -> bool {
    match call.flow.get(&entry.source_id) {
        Some(item) => call.caller.may(Right::View, item),
        None => call.caller.may_globally(Action::Read, "/controller"),
    }
}

fn entity(call: &Call, entry: &Entry) -> Value {
    let details = entry.difference.as_ref().map(|it| {
        json!({ "name": it.setting.strip_prefix("properties.").unwrap_or(&it.setting), "previousValue": it.before, "value": it.after })
    });
    let action = json!({
        "id": entry.id,
        "timestamp": date_time(entry.wall_ms),
        "userIdentity": entry.user,
        "operation": entry.operation,
        "sourceId": entry.source_id,
        "sourceName": entry.source_name,
        "sourceType": entry.source_type,
        "actionDetails": details,
        "flowVersion": entry.version,
    });
    let can_read = may_read(call, entry);
    json!({
        "id": entry.id,
        "timestamp": date_time(entry.wall_ms),
        "sourceId": entry.source_id,
        "canRead": can_read,
        "action": can_read.then_some(action),
    })
}
