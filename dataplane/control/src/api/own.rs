//! The routes that NiFi lacks: the flow as YAML, reloading its file, undoing edits, and sampling a connection.

use super::call::{Call, Reply};
use super::caller::Right;
use super::table::{Need, OUTLINE, Table};
use crate::Take;
use crate::refusal::{Refusal, Result};
use axum::Json;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use penstock_access::Action;
use penstock_flow::{Role, redact, write_yaml};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use std::time::Duration;

#[derive(Deserialize, JsonSchema)]
struct Reload {
    /// Needed if the file and the running flow have both changed.
    take: Option<Take>,
}

#[derive(Deserialize, JsonSchema)]
struct Undo {
    /// Without one, the flow goes back to before its last edit.
    version: Option<u64>,
    /// The version that the client takes to be current. If it is not, the answer is 409.
    from: Option<u64>,
}

pub fn routes(table: &mut Table) {
    let control = Need::Global(Action::Write, "/controller");
    table.add("GET /penstock/flow", OUTLINE, "Get the running flow as YAML, without its secrets", yaml);
    let route =
        table.add_json("POST /penstock/reload", control, "Apply the flow's file", async |call, body: Reload| {
            let changed = call.control.reload_with(call.editing(), &call.caller, body.take).await?;
            Ok(Json(json!({ "changed": changed })))
        });
    route.changing();
    table.add("GET /penstock/versions", OUTLINE, "List the versions that can be brought back", async |call| {
        let saved = &call.flow.saved;
        Ok(Json(
            json!({ "current": saved.flow_version, "undo": saved.previous, "earlier": call.control.versions().await }),
        ))
    });
    let route = table.add_json(
        "POST /penstock/undo",
        control,
        "Bring back an earlier version",
        async |mut call, body: Undo| {
            if body.from.is_some_and(|from| from != call.flow.saved.flow_version) {
                return Err(Refusal::conflict("The flow has had another edit since, which this would undo too."));
            }
            let (restored, draft) =
                (body.version.or(call.flow.saved.previous), call.control.recall(body.version).await?);
            call.commit(draft).await?;
            Ok(Json(json!({ "restored": restored, "current": call.flow.saved.flow_version })))
        },
    );
    route.changing();
    table.add("GET /penstock/connections", OUTLINE, "List the connections by their paths", async |call| {
        let visible = call.flow.items().filter(|it| it.role() == Role::Connection && call.caller.may(Right::View, *it));
        let list = visible.map(|it| json!({ "id": it.id(), "path": it.path(), "name": it.element.name() }));
        Ok(Json(json!({ "connections": Vec::from_iter(list) })))
    });
    let (line, need) = ("GET /penstock/connections/{id}/sample", Need::On(Right::ViewData, Role::Connection));
    table
        .add(line, need, "Get the next FlowFiles that enter a connection", sample)
        .with_query(&["count", "millis", "bytes"]);
}

async fn yaml(call: Call) -> Result<impl IntoResponse> {
    call.flow.items().try_for_each(|item| call.caller.needs(Right::View, item))?;
    let text =
        crate::off_thread(move || write_yaml(&redact(&call.flow.flow, &call.control.setup.registry, None))).await;
    Ok(([(CONTENT_TYPE, "application/yaml")], text))
}

async fn sample(call: Call) -> Reply {
    let (count, bytes) =
        (call.query("count")?.unwrap_or(10).min(1000), call.query("bytes")?.unwrap_or(1024).min(64 << 10));
    let time = Duration::from_millis(call.query("millis")?.unwrap_or(1000).min(10_000));
    let samples = call.control.engine.sample(call.subject(Role::Connection)?.native(), count, time, bytes).await?;
    let files = samples.iter().map(|it| {
        let (file, content) = (&it.file, String::from_utf8_lossy(&it.head));
        json!({ "uuid": file.uuid, "size": file.size, "attributes": file.attributes, "content": content })
    });
    Ok(Json(json!({ "flowFiles": Vec::from_iter(files) })))
}
