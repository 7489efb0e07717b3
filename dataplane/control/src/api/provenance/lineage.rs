//! Lineage: NiFi's graph, a generation at a time, and a FlowFile's whole family as events.

use super::inquiries::{self, Answer, Topic, with_field};
use super::{SEARCHING, Viewer};
use crate::api::call::Call;
use crate::api::caller::Right;
use crate::api::table::Table;
use crate::api::words::timestamp;
use crate::off_thread;
use crate::refusal::{Refusal, Result};
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use penstock_provenance::{Direction, Event, Lineage, Progress, Query};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::HashSet;

#[derive(Deserialize, JsonSchema)]
struct LineageEntity {
    lineage: LineageSubmission,
}

#[derive(Deserialize, JsonSchema)]
struct LineageSubmission {
    request: LineageRequest,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct LineageRequest {
    lineage_request_type: LineageRequestType,
    event_id: Option<u64>,
    uuid: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum LineageRequestType {
    Flowfile,
    Parents,
    Children,
}

const TOPIC: Topic = Topic("/provenance/lineage", "lineage");

pub fn routes(table: &mut Table) {
    table.add_json("POST /provenance/lineage", SEARCHING, "Work out a lineage", submit);
    inquiries::routes(table, TOPIC, "a lineage");
    let summary = "Get the events of a FlowFile, its ancestors and its descendants";
    table.add("GET /penstock/lineage/{uuid}", SEARCHING, summary, whole).with_query(&["direction", "limit"]);
}

async fn submit(call: Call, body: LineageEntity) -> Result<Response> {
    let (request, viewer) = (body.lineage.request, call.viewer().await?);
    let subjects = match (request.lineage_request_type, &request.uuid, request.event_id) {
        (LineageRequestType::Flowfile, Some(uuid), _) => Vec::from_iter(viewer.flowfile(uuid)?),
        (LineageRequestType::Parents, _, Some(id)) => viewer.event(id).await?.event.parents,
        // Each child of a fork has an event of its own.
        (_, _, Some(id)) => vec![viewer.event(id).await?.event.flowfile],
        _ => return Err(Refusal::invalid("A lineage needs an `eventId`, or for the type FLOWFILE a `uuid`.")),
    };
    let work = async move {
        let lineage = viewer.provenance.lineage(subjects.clone(), Direction::Near, Query::MAX_LIMIT).await?;
        Ok(Answer::Lineage(lineage, subjects))
    };
    inquiries::submit(&call, TOPIC, json!(request), Progress::default(), work).await
}

async fn whole(call: Call) -> Result<Response> {
    let (direction, limit) = (call.query::<String>("direction")?, call.query("limit")?.unwrap_or(1000));
    let body = call.viewer().await?.lineage(call.part("uuid"), direction.as_deref().unwrap_or("both"), limit).await?;
    Ok(([(CONTENT_TYPE, "application/json")], body).into_response())
}

impl Viewer {
    /// JSON, with `provenanceEvents` oldest first, and `isCut` if there are more.
    pub async fn lineage(&self, uuid: &str, direction: &str, limit: usize) -> Result<String> {
        let direction = match direction {
            "up" => Direction::Up,
            "down" => Direction::Down,
            "both" => Direction::Both,
            _ => return Err(Refusal::invalid("The direction is `up`, `down` or `both`.")),
        };
        let flowfile = self
            .flowfile(uuid)?
            .ok_or_else(|| Refusal::absent(format_args!("`{uuid}` is no FlowFile of this node.")))?;
        let Lineage { events, is_cut } =
            self.provenance.lineage(vec![flowfile], direction, limit.min(Query::MAX_LIMIT)).await?;
        let (count, viewer) = (events.len(), self.clone());
        let described = self.provenance.describe(events).await?;
        let head = json!({ "isCut": is_cut || described.len() < count });
        let written = off_thread(move || {
            Vec::from_iter(described.iter().filter_map(|it| Some(viewer.describe(it, false)?.to_string()))).join(",")
        });
        Ok(with_field(&head, "provenanceEvents", &format!("[{}]", written.await)))
    }

    /// As in NiFi, each subject has a node after its birth, and an event that the caller may not see is UNKNOWN.
    pub(super) fn graph(&self, lineage: &Lineage, subjects: &[u64]) -> Value {
        let (events, subjects) = (&lineage.events, HashSet::<&u64>::from_iter(subjects));
        let has_node = |event: &Event| event.kind.begins() && subjects.contains(&event.flowfile);
        let stamped = |mut value: Value, event: &Event, flowfile: u64| {
            value["flowFileUuid"] = self.uuids.format(flowfile).into();
            (value["millis"], value["timestamp"]) = (event.wall_ms.into(), timestamp(event.wall_ms).into());
            value
        };
        let (mut nodes, mut links) = (vec![], vec![]);
        for event in events {
            let ([parents, children], id) = (self.family(event), event.id.to_string());
            let (kind, component) = match self.may(Right::ViewProvenance, event.component) {
                true => (event.kind.name(), self.component_type(event.component)),
                false => ("UNKNOWN", "UNKNOWN"),
            };
            let node = json!({
                "id": id,
                "type": "EVENT",
                "eventType": kind,
                "componentType": component,
                "parentUuids": parents,
                "childUuids": children,
            });
            nodes.push(stamped(node, event, event.flowfile));
            if has_node(event) {
                let uuid = self.uuids.format(event.flowfile);
                nodes.push(stamped(json!({ "id": uuid, "type": "FLOWFILE" }), event, event.flowfile));
                links.push(stamped(json!({ "sourceId": id, "targetId": uuid }), event, event.flowfile));
            }
        }
        for (from, to) in lineage.links().into_iter().map(|(from, to)| (&events[from], &events[to])) {
            let source = if has_node(from) { self.uuids.format(from.flowfile) } else { from.id.to_string() };
            links.push(stamped(json!({ "sourceId": source, "targetId": to.id.to_string() }), to, from.flowfile));
        }
        let errors = lineage.is_cut.then_some("The lineage has more events than are shown.");
        json!({ "nodes": nodes, "links": links, "errors": errors.as_slice() })
    }
}
