//! Groups in and out: as flow definitions, as templates, and as versions in a registry.

mod export;
mod import;
mod registry;
mod templates;
pub mod versions;

use super::call::{Call, Reply, new_id};
use super::caller::Right;
use super::elements::revised;
use super::entity::revision;
use super::requests;
use super::table::{Need, Table};
use super::wire::{Position, Revision, set};
use super::words::timestamp;
use crate::refusal::{Refusal, Result};
use crate::wall_ms;
use axum::Json;
use axum::body::Bytes;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use penstock_flow::Role;
use penstock_flow::model::Point;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Deserialize;
use serde_json::{Map, Value, json};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Import {
    group_name: Option<String>,
    #[serde(rename = "positionDTO")]
    position: Option<Position>,
    #[serde(rename = "revisionDTO")]
    revision: Option<Revision>,
    flow_snapshot: Map<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Replace {
    process_group_revision: Option<Revision>,
    versioned_flow_snapshot: Map<String, Value>,
}

/// The fields of a form.
#[derive(Default, JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct Upload {
    /// A flow in any format that Penstock reads.
    #[schemars(with = "String")]
    file: Vec<u8>,
    group_name: Option<String>,
    position_x: Option<f64>,
    position_y: Option<f64>,
    client_id: Option<String>,
}

pub fn routes(table: &mut Table) {
    let [view, modify] = [Right::View, Right::Modify].map(|right| Need::On(right, Role::Group));
    let route =
        table.add("GET /process-groups/{id}/download", view, "Get a group as a flow definition", export::download);
    route.with_query(&["includeReferencedServices"]);
    let form = ("multipart/form-data", SchemaGenerator::subschema_for::<Upload> as _);
    let (line, summary) = ("POST /process-groups/{id}/process-groups/upload", "Add a group from a file");
    table.add_raw(line, modify, summary, Some(form), upload).taking_a_flow();
    let (line, summary) = ("POST /process-groups/{id}/process-groups/import", "Add a group from a flow definition");
    let route = table.add_json(line, modify, summary, async |call, body: Import| {
        let (file, client_id) = (bytes_of(body.flow_snapshot), body.revision.and_then(|revision| revision.client_id));
        add(call, file, body.group_name, body.position.map(Point::from), client_id).await
    });
    route.taking_a_flow();
    let (line, summary) =
        ("POST /process-groups/{id}/replace-requests", "Replace what is in a group, keeping the queues that stay");
    table.add_json(line, modify, summary, submit_replacement).taking_a_flow();
    requests::routes(table, "/process-groups/replace-requests", super::table::OUTLINE, "a replacement");
    registry::routes(table);
    templates::routes(table);
    versions::routes(table);
}

async fn upload(call: Call, body: Bytes) -> Result<(StatusCode, Json<Value>)> {
    let refuse = |error: &dyn std::fmt::Display| Refusal::invalid(format_args!("The form cannot be read: {error}."));
    let boundary = multer::parse_boundary(call.header(CONTENT_TYPE)).map_err(|error| refuse(&error))?;
    let mut fields = multer::Multipart::new(futures_lite::stream::once(Ok::<_, std::io::Error>(body)), boundary);
    let mut form = Upload::default();
    while let Some(field) = fields.next_field().await.map_err(|error| refuse(&error))? {
        let name = field.name().unwrap_or_default().to_owned();
        let bytes = field.bytes().await.map_err(|error| refuse(&error))?;
        let text = || String::from_utf8_lossy(&bytes).into_owned();
        match name.as_str() {
            "file" => form.file = bytes.to_vec(),
            "groupName" => form.group_name = Some(text()),
            "clientId" => form.client_id = Some(text()),
            "positionX" => form.position_x = Some(text().trim().parse().map_err(|error| refuse(&error))?),
            "positionY" => form.position_y = Some(text().trim().parse().map_err(|error| refuse(&error))?),
            _ => {}
        }
    }
    let position =
        form.position_x.zip(form.position_y).map(|(x, y)| Point { x: x.round() as i32, y: y.round() as i32 });
    add(call, form.file, form.group_name, position, form.client_id).await
}

async fn add(
    mut call: Call,
    file: Vec<u8>,
    name: Option<String>,
    position: Option<Point>,
    client: Option<String>,
) -> Result<(StatusCode, Json<Value>)> {
    let (incoming, id, mut draft) = (import::read(file).await?, new_id(), call.flow.draft());
    let at = draft.flow.add_blank(Role::Group, &call.subject(Role::Group)?.address().group, &id);
    let identity = &mut draft.flow.group_mut(&at.group).identity;
    (identity.name, identity.position) = (incoming.root.identity.name.clone(), position);
    set(&mut identity.name, name.filter(|name| !name.trim().is_empty()));
    import::graft(&call, &mut draft, &at, incoming);
    draft.subject = Some((id.clone(), client));
    call.commit(draft).await?;
    Ok((StatusCode::CREATED, Json(call.entity(call.find(Role::Group, &id)?))))
}

async fn submit_replacement(mut call: Call, body: Replace) -> Reply {
    let group = call.subject(Role::Group)?;
    let mut draft = revised(&call, group, body.process_group_revision)?;
    let mut incoming = import::read(bytes_of(body.versioned_flow_snapshot)).await?;
    incoming.root.versioning = group.group().versioning.clone();
    import::graft(&call, &mut draft, group.address(), incoming);
    call.commit(draft).await?;
    finished_request(&call, "/process-groups/replace-requests")
}

/// The reply to a request that has changed all of a group, which a client may go on to poll.
fn finished_request(call: &Call, base: &str) -> Reply {
    let (group, ticket) = (call.subject(Role::Group)?, call.ticket(base));
    let reply = json!({
        "processGroupRevision": revision(group),
        "request": {
            "requestId": ticket.id,
            "uri": ticket.uri,
            "processGroupId": group.id(),
            "lastUpdated": timestamp(wall_ms()),
            "complete": true,
            "percentCompleted": 100,
            "state": "Complete",
            "versionControlInformation": versions::describe(group),
        },
    });
    Ok(call.keep(&ticket, move || reply.clone()))
}

fn bytes_of(definition: Map<String, Value>) -> Vec<u8> {
    Value::Object(definition).to_string().into_bytes()
}
