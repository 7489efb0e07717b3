//! What a processor or a service remembers.

use super::call::{Call, Reply};
use super::caller::Right;
use super::table::{Need, Table};
use super::words::words;
use crate::refusal::Refusal;
use crate::running::audit::{Entry, Operation};
use crate::running::snapshot::RunState;
use axum::Json;
use penstock_flow::Role;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ClearState {
    /// In NiFi, the keys to keep. Here the state is cleared whole or not at all.
    component_state: Option<Value>,
}

pub fn routes(table: &mut Table) {
    for role in [Role::Processor, Role::Service, Role::ReportingTask] {
        let (path, noun) = (format!("/{}/{{id}}/state", words(role).segment), words(role).noun);
        let need = Need::On(Right::Modify, role);
        table.add(&format!("GET {path}"), need, &format!("Get the state of one {noun}"), move |call| show(call, role));
        let (line, summary) =
            (format!("POST {path}/clear-requests"), format!("Clear the state of one {noun} that is off"));
        // It takes its turn with changes, so that nothing starts the component meanwhile.
        table.add_json(&line, need, &summary, move |call, body| clear(call, role, body)).changing();
    }
}

async fn show(call: Call, role: Role) -> Reply {
    const MOST: usize = 500;
    let item = call.subject(role)?;
    let (first, total) = call.control.engine.state(item.native(), MOST).await?;
    let entry = |key: &str, value: &[u8]| json!({ "key": key, "value": String::from_utf8_lossy(value) });
    let entries = first.iter().map(|(key, value)| entry(key, value));
    let local = json!({ "scope": "LOCAL", "totalEntryCount": total, "state": Vec::from_iter(entries) });
    let mut state = json!({ "componentId": item.id(), "dropStateKeySupported": false, "localState": local });
    if let Some(rows) = call.control.cluster_state(item.native()).await? {
        let entries = Vec::from_iter(rows.iter().take(MOST).map(|(key, _, value)| entry(key, value)));
        state["clusterState"] = json!({ "scope": "CLUSTER", "totalEntryCount": rows.len(), "state": entries });
    }
    Ok(Json(json!({ "componentState": state })))
}

async fn clear(call: Call, role: Role, body: ClearState) -> Reply {
    let item = call.subject(role)?;
    if body
        .component_state
        .is_some_and(|state| state["localState"]["state"].as_array().is_some_and(|keys| !keys.is_empty()))
    {
        return Err(Refusal::invalid("State is cleared whole, so the request can name no keys to keep."));
    }
    if item.state() == RunState::Running {
        return Err(Refusal::conflict("Stop or disable it before clearing its state."));
    }
    call.control.clear_state(item.native()).await?;
    call.control.audit.record(Entry::about(&call.caller.identity, Operation::ClearState, item)).await;
    show(call, role).await
}
