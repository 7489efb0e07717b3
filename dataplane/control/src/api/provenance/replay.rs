//! Replay: what a component took at an event goes back into the connection that it came from, as a new FlowFile.

use super::viewer::CONTENT_IS_GONE;
use super::{SEARCHING, Viewer};
use crate::api::call::{Call, Reply};
use crate::api::caller::Right;
use crate::api::table::{OUTLINE, Table};
use crate::api::words::instant;
use crate::refusal::{Refusal, Result};
use crate::wall_ms;
use axum::Json;
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::IntoResponse;
use penstock_engine::Replay;
use penstock_provenance::{Details, Kind, Progress, Query, State, Test};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SubmitReplay {
    event_id: u64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ReplayLastEvent {
    component_id: String,
    /// `ALL` or `PRIMARY`, which are the same for one node.
    nodes: Option<String>,
}

pub fn routes(table: &mut Table) {
    table.add_json("POST /provenance-events/replays", OUTLINE, "Replay an event", one);
    table.add_json("POST /provenance-events/latest/replays", SEARCHING, "Replay a component's last event", last);
}

async fn one(call: Call, body: SubmitReplay) -> Result<impl IntoResponse> {
    let viewer = call.viewer().await?;
    let replayed = replay(&call, &viewer, &viewer.event(body.event_id).await?).await?;
    let location = [(LOCATION, call.uri(format_args!("/provenance-events/{}", replayed.event.id)))];
    Ok((StatusCode::CREATED, location, Json(json!({ "provenanceEvent": viewer.describe(&replayed, false) }))))
}

/// As in NiFi, it takes the newest of the last ten events that can be replayed, and tells of a failure in its reply.
async fn last(call: Call, body: ReplayLastEvent) -> Reply {
    let viewer = call.viewer().await?;
    let latest = viewer.latest(&body.component_id, 10).await?;
    let outcome = match latest.iter().find(|details| viewer.hindrance(details).is_ok()).or(latest.first()) {
        Some(details) => Some(replay(&call, &viewer, details).await.map(|_| details.event.id)),
        None => None,
    };
    let snapshot = match outcome {
        Some(Ok(id)) => json!({ "eventAvailable": true, "eventsReplayed": [id] }),
        Some(Err(refusal)) if refusal.status == StatusCode::FORBIDDEN => return Err(refusal),
        Some(Err(refusal)) => json!({ "eventAvailable": true, "failureExplanation": refusal.message }),
        None => json!({ "eventAvailable": false }),
    };
    Ok(Json(json!({ "componentId": body.component_id, "nodes": body.nodes, "aggregateSnapshot": snapshot })))
}

/// Gives the REPLAY event, which is durable.
async fn replay(call: &Call, viewer: &Viewer, details: &Details) -> Result<Details> {
    let mut taken = viewer.hindrance(details)?.clone();
    // A site-to-site port sends from a queue of its own, which takes only what the port has tagged.
    while taken.queue.is_some_and(|queue| viewer.is_internal(queue)) {
        taken = viewer.provenance.earlier(&taken).await?.ok_or_else(history_is_gone)?;
    }
    let content = viewer.check(&taken)?;
    let mut attributes = taken.attributes;
    attributes.retain(|name, _| !["uuid", "discard.reason", "alternate.identifier"].contains(&name.as_str()));
    let now = instant(wall_ms()).strftime("%a %b %d %H:%M:%S UTC %Y").to_string();
    attributes.extend([("flowfile.replay".into(), "true".into()), ("flowfile.replay.timestamp".into(), now)]);
    let replay = Replay {
        component: details.event.component,
        connection: taken.queue.unwrap_or_default(),
        parent: taken.flowfile,
        lineage_wall_ms: details.lineage_wall_ms.unwrap_or(details.event.wall_ms),
        content: viewer.provenance.claim(content).await?,
        reason: format!("Replay requested by {}", call.caller.identity),
        attributes,
    };
    let flowfile = call.control.engine.replay(replay).await.map_err(|error| error.context("It cannot be replayed"))?;
    let birth = Query::default().with(Test::FlowFile(flowfile)).with(Test::Kind(Kind::Replay));
    let events = viewer.provenance.search(birth, Progress::default()).await?.events;
    let birth = events.into_iter().find(|details| details.event.flowfile == flowfile);
    birth.ok_or_else(|| Refusal::unavailable("It was replayed, but provenance has already deleted the event."))
}

impl Viewer {
    /// What would be replayed, or why the event cannot be.
    pub(super) fn hindrance<'d>(&self, details: &'d Details) -> Result<&'d State> {
        let event = &details.event;
        [Right::ViewData, Right::ModifyData].into_iter().try_for_each(|right| self.needs(right, event.component))?;
        let taken =
            details.before.as_ref().filter(|state| !event.is_aside && (state.queue.is_some() || !state.is_complete));
        let taken = taken.ok_or_else(|| {
            Refusal::conflict(match event.kind {
                Kind::Join => "A JOIN has several parents. Replay an event of each.",
                _ => "The component took no FlowFile from a connection in this event. Replay the FlowFile's next one.",
            })
        })?;
        self.check(taken).map(|_| taken)
    }

    fn check(&self, taken: &State) -> Result<penstock_provenance::Archived> {
        let content = taken.content.filter(|_| taken.is_complete).ok_or_else(history_is_gone)?;
        let queue = taken.queue.unwrap_or_default();
        match self.flow() {
            _ if !content.is_kept => Err(Refusal::conflict(CONTENT_IS_GONE)),
            None => Err(Refusal::conflict("Only a running node replays.")),
            Some(_) if self.item(queue).is_some() || self.is_internal(queue) => Ok(content),
            Some(_) => Err(Refusal::conflict(format_args!("The connection {} no longer exists.", self.id(queue)))),
        }
    }

    fn is_internal(&self, queue: u64) -> bool {
        let is_planned = |(flow, id): (&crate::running::snapshot::Snapshot, &str)| {
            flow.layout.plan.connections.iter().any(|connection| connection.id == id)
        };
        self.item(queue).is_none() && self.flow().zip(self.catalog.id(queue)).is_some_and(is_planned)
    }
}

fn history_is_gone() -> Refusal {
    Refusal::conflict("Provenance no longer keeps the FlowFile's first events, so not all its attributes are known.")
}
