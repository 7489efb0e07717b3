//! Provenance: searches, lineages, single events, their content, and replay.
//!
//! A [`Viewer`] answers for one caller, and shows an event only as far as the policies of its component allow.

mod event;
mod inquiries;
mod lineage;
mod replay;
mod search;
mod viewer;

pub use event::nifi_type;
pub use inquiries::Inquiries;
pub use viewer::{Side, Viewer};

use super::call::{Call, Reply};
use super::queues::attachment;
use super::table::{Need, OUTLINE, Table};
use crate::refusal::{Refusal, Result};
use axum::Json;
use axum::response::Response;
use penstock_access::Action;
use serde_json::json;

const SEARCHING: Need = Need::Global(Action::Read, "/provenance");

pub fn routes(table: &mut Table) {
    search::routes(table);
    lineage::routes(table);
    replay::routes(table);
    table.add("GET /provenance-events/{eventId}", OUTLINE, "Get a provenance event", async |call| {
        Ok(Json(json!({ "provenanceEvent": call.viewer().await?.show(call.event_id()?).await? })))
    });
    for (side, word) in [(Side::Input, "input"), (Side::Output, "output")] {
        let line = format!("GET /provenance-events/{{eventId}}/content/{word}");
        table.add(&line, OUTLINE, &format!("Get the {word} content of an event"), move |call| content(call, side));
    }
    let (line, summary) = ("GET /provenance-events/latest/{componentId}", "Get a component's latest events");
    table.add(line, OUTLINE, summary, latest).with_query(&["limit"]);
}

impl Call {
    async fn viewer(&self) -> Result<Viewer> {
        Viewer::new(self.control.provenance.clone(), Some((self.flow.clone(), self.caller.clone()))).await
    }

    fn event_id(&self) -> Result<u64> {
        let text = self.part("eventId");
        text.parse().map_err(|_| Refusal::invalid(format_args!("`{text}` is not the number of an event.")))
    }
}

async fn content(call: Call, side: Side) -> Result<Response> {
    let id = call.event_id()?;
    let (details, state, download) = call.viewer().await?.open(id, side).await?;
    let uri = call.uri(call.path());
    let detail = format!("{uri}, downloaded by {}", call.caller.identity);
    call.control.engine.note_download(details.event.component, state.flowfile, state.version, detail).await?;
    let (filename, size) = (state.attributes.get("filename").map_or("content", String::as_str), download.size);
    let pieces = futures_lite::stream::try_unfold(download, |mut download| async move {
        Ok::<_, penstock_provenance::Error>(download.next().await?.map(|piece| (piece, download)))
    });
    Ok(attachment(filename, size, pieces))
}

async fn latest(call: Call) -> Reply {
    let (viewer, id) = (call.viewer().await?, call.part("componentId"));
    let events = viewer.latest(id, call.query("limit")?.unwrap_or(10).min(100)).await?;
    let events: Vec<_> = events.iter().filter_map(|details| viewer.describe(details, false)).collect();
    Ok(Json(json!({ "latestProvenanceEvents": { "componentId": id, "provenanceEvents": events } })))
}

impl From<penstock_provenance::Error> for Refusal {
    fn from(error: penstock_provenance::Error) -> Refusal {
        use penstock_provenance::Error::*;
        match error {
            NoEvent(id) => Refusal::absent(format_args!("There is no event {id}, or provenance no longer keeps it.")),
            NoContent => Refusal::absent(viewer::CONTENT_IS_GONE),
            Thread | Storage(_) => Refusal::unavailable(format_args!("Provenance cannot be read: {error}.")),
        }
    }
}
