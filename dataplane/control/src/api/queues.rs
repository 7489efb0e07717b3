//! Listing a queue, reading what is in it, and emptying it.

use super::call::{Call, Reply};
use super::caller::Right;
use super::requests;
use super::table::{Need, Table};
use super::wire::joined;
use super::words::{backlog, timestamp};
use crate::refusal::{Refusal, Result};
use crate::running::audit::{Entry, Operation};
use crate::running::snapshot::{Item, RunState};
use crate::samples::Figures;
use crate::wall_ms;
use axum::Json;
use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::{
    CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS,
};
use axum::response::{IntoResponse, Response};
use futures_lite::{Stream, StreamExt};
use penstock_engine::{Dropped, Queued};
use penstock_flow::Role;
use serde_json::{Value, json};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

pub fn routes(table: &mut Table) {
    let [view, modify] = [Right::ViewData, Right::ModifyData].map(|right| Need::On(right, Role::Connection));
    let base = "/flowfile-queues/{id}/listing-requests";
    table.add(&format!("POST {base}"), view, "List the next 100 FlowFiles of a queue", list);
    requests::routes(table, base, view, "a listing");
    let line = "GET /flowfile-queues/{id}/flowfiles/{uuid}";
    table.add(line, view, "Get a queued FlowFile", show);
    table.add(&format!("{line}/content"), view, "Get a queued FlowFile's content", content);
    for (base, role, need, summary) in [
        ("/flowfile-queues/{id}/drop-requests", Role::Connection, modify, "Empty a queue"),
        (
            "/process-groups/{id}/empty-all-connections-requests",
            Role::Group,
            Need::On(Right::View, Role::Group),
            "Empty a group's queues",
        ),
    ] {
        table.add(&format!("POST {base}"), need, summary, move |call| empty(call, role));
        requests::routes(table, base, need, "the progress of an emptying");
    }
}

/// Content is the sender's, so a browser must neither run it nor guess what it is.
pub fn attachment(
    filename: &str,
    size: u64,
    pieces: impl Stream<Item = Result<Vec<u8>, impl ToString>> + Send + 'static,
) -> Response {
    let plain = |letter: char| {
        if letter.is_ascii_graphic() && !"\"\\/%".contains(letter) || letter == ' ' { letter } else { '_' }
    };
    let encoded: String = form_urlencoded::byte_serialize(filename.as_bytes()).collect();
    let (plain, encoded) =
        (String::from_iter(filename.chars().map(plain)), encoded.replace('+', "%20").replace('*', "%2A"));
    let headers = [
        (CONTENT_TYPE, "application/octet-stream".to_owned()),
        (CONTENT_LENGTH, size.to_string()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"{plain}\"; filename*=UTF-8''{encoded}")),
        (CONTENT_SECURITY_POLICY, "sandbox".into()),
        (X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
    ];
    (headers, Body::from_stream(pieces.map(|piece| piece.map_err(|error| error.to_string())))).into_response()
}

async fn list(call: Call) -> Result<(StatusCode, Json<Value>)> {
    const MOST: usize = 100;
    let (item, ticket) = (call.subject(Role::Connection)?, call.ticket(call.path()));
    let mut files = vec![];
    for id in queues_of(item) {
        files.extend(call.control.engine.list_queue(&id, MOST - files.len(), &["filename", "mime.type"]).await?);
    }
    let summaries =
        files.iter().zip(1..).map(|(file, position)| joined([summary(&call, file), json!({ "position": position })]));
    let [source, destination] = item.ends().expect("it is a connection").map(|end| end.state() == RunState::Running);
    let (held, now) = (item.totals(), timestamp(wall_ms()));
    let mut reply = json!({ "listingRequest": {
        "id": ticket.id,
        "uri": ticket.uri,
        "submissionTime": now,
        "lastUpdated": now,
        "finished": true,
        "percentCompleted": 100,
        "state": "Completed successfully",
        "maxResults": MOST,
        "queueSize": { "objectCount": held.queued, "byteCount": held.queued_bytes },
        "sourceRunning": source,
        "destinationRunning": destination,
        "flowFileSummaries": Vec::from_iter(summaries),
    }});
    if let Some(elsewhere) = &call.elsewhere {
        elsewhere.merge_listing(&mut reply["listingRequest"], MOST).await;
    }
    Ok((StatusCode::ACCEPTED, call.keep(&ticket, move || reply.clone())))
}

/// The ids of a connection's own queue, and of those in which its FlowFiles wait to go to other nodes.
fn queues_of(item: Item<'_>) -> Vec<String> {
    let hidden = item.hidden_queues().map(|place| item.snapshot.layout.plan.connections[place].id.clone());
    [item.native().into()].into_iter().chain(hidden).collect()
}

fn summary(call: &Call, file: &Queued) -> Value {
    json!({
        "uri": call.uri(format_args!("/flowfile-queues/{}/flowfiles/{}", call.part("id"), file.uuid)),
        "uuid": file.uuid,
        "filename": file.attributes.get("filename"),
        "mimeType": file.attributes.get("mime.type"),
        "size": file.size,
        "queuedDuration": (wall_ms() - file.queued_wall_ms).max(0),
        "lineageDuration": (wall_ms() - file.lineage_wall_ms).max(0),
        "penalized": file.penalty_ms > 0,
        "penaltyExpiresIn": file.penalty_ms,
    })
}

async fn show(call: Call) -> Reply {
    for id in queues_of(call.subject(Role::Connection)?) {
        let Some(file) = call.control.engine.queued(&id, call.part("uuid")).await? else { continue };
        return Ok(Json(
            json!({ "flowFile": joined([summary(&call, &file), json!({ "attributes": file.attributes })]) }),
        ));
    }
    Err(gone())
}

async fn content(call: Call) -> Result<Response> {
    for id in queues_of(call.subject(Role::Connection)?) {
        if let Some((file, pieces)) =
            call.control.engine.download(&id, call.part("uuid"), &call.caller.identity).await?
        {
            return Ok(attachment(file.attributes.get("filename").unwrap_or(&file.uuid), file.size, pieces));
        }
    }
    Err(gone())
}

fn gone() -> Refusal {
    Refusal::absent("No such FlowFile is near the front of the queue. It may have moved on.")
}

async fn empty(call: Call, role: Role) -> Result<(StatusCode, Json<Value>)> {
    let subject = call.subject(role)?;
    let queues: Vec<_> =
        [subject].into_iter().chain(subject.contents()).filter(|it| it.role() == Role::Connection).collect();
    queues.iter().try_for_each(|queue| call.caller.needs(Right::ModifyData, *queue))?;
    let original: Figures = queues.iter().map(|queue| call.totals(*queue)).sum();
    let ids: Vec<String> = queues.iter().flat_map(|queue| queues_of(*queue).into_iter().rev()).collect();
    let elsewhere = call.elsewhere.clone();
    call.control.audit.record(Entry::about(&call.caller.identity, Operation::Purge, subject)).await;

    let (dropped, outcome) = (Arc::new(Dropped::default()), Arc::new(OnceLock::new()));
    let (engine, by, tally, end) =
        (call.control.engine.clone(), call.caller.identity.clone(), dropped.clone(), outcome.clone());
    let work = tokio::spawn(async move {
        let mut failure = None;
        for id in ids {
            failure =
                failure.or(engine.empty_queue(&id, &by, tally.clone()).await.err().map(|error| error.to_string()));
        }
        if let Some(elsewhere) = elsewhere {
            for answer in elsewhere.complete("dropRequest", Value::Null).await {
                let theirs = answer.unwrap_or_else(|refusal| json!({ "failureReason": refusal.message }));
                tally.count.fetch_add(theirs["droppedCount"].as_u64().unwrap_or(0), Relaxed);
                tally.bytes.fetch_add(theirs["droppedSize"].as_u64().unwrap_or(0), Relaxed);
                failure = failure.or(theirs["failureReason"].as_str().map(String::from));
            }
        }
        end.get_or_init(|| failure);
    });
    // A short queue is empty by the first reply, which spares its client a wait between polls.
    let _ = tokio::time::timeout(std::time::Duration::from_millis(250), work).await;

    let (ticket, began) = (call.ticket(call.path()), timestamp(wall_ms()));
    let fixed = json!({ "id": ticket.id, "uri": ticket.uri, "submissionTime": began });
    let view = move || {
        let (ended, count, bytes) = (outcome.get(), dropped.count.load(Relaxed), dropped.bytes.load(Relaxed));
        let mut progress = json!({
            "lastUpdated": timestamp(wall_ms()),
            "finished": ended.is_some(),
            "failureReason": ended,
            "percentCompleted": if ended.is_some() { 100 } else { (count * 100 / original.queued.max(1)).min(99) },
            "state": ended.map_or("Dropping FlowFiles from queue", |failure| if failure.is_some() { "Failed" } else { "Completed successfully" }),
        });
        let current = (original.queued.saturating_sub(count), original.queued_bytes.saturating_sub(bytes));
        for (key, (count, bytes)) in
            [("original", (original.queued, original.queued_bytes)), ("dropped", (count, bytes)), ("current", current)]
        {
            progress[key] = backlog(count, bytes).into();
            progress[format!("{key}Count")] = count.into();
            progress[format!("{key}Size")] = bytes.into();
        }
        json!({ "dropRequest": joined([fixed.clone(), progress]) })
    };
    Ok((StatusCode::ACCEPTED, call.keep(&ticket, view)))
}
