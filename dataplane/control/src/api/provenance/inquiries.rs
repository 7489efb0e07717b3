//! Searches and lineages that a client has submitted, and polls for. They are kept in bounded memory, and shown by the
//! rights that the client has when it looks.

use super::{SEARCHING, Viewer};
use crate::api::call::{Call, new_id};
use crate::api::elsewhere::Finds;
use crate::api::table::Table;
use crate::api::words::timestamp;
use crate::refusal::{Refusal, Result};
use crate::{lock, off_thread, wall_ms};
use axum::Json;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, LOCATION};
use axum::response::{IntoResponse, Response};
use penstock_provenance::{Details, Found, Lineage, Progress};
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::watch;

/// Oldest first.
#[derive(Default)]
pub struct Inquiries(Mutex<Vec<Inquiry>>);

pub(super) enum Answer {
    /// In a cluster, with what the other nodes have found.
    Search(Found, Option<Box<Finds>>),
    Lineage(Lineage, Vec<u64>),
}

/// Where its routes are, and the key of its replies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Topic(pub &'static str, pub &'static str);

/// Its work is cancelled when the last clone goes.
#[derive(Clone)]
struct Inquiry {
    id: String,
    topic: Topic,
    owner: String,
    request: Arc<Value>,
    wall_ms: i64,
    progress: Progress,
    outcome: watch::Receiver<Option<Arc<Result<Answer>>>>,
}

const LIFE: Duration = Duration::from_secs(30 * 60);
const KEPT_FOR_A_USER: usize = 10;
const KEPT_BYTES: usize = 64 << 20;

pub(super) fn routes(table: &mut Table, topic: Topic, noun: &str) {
    let path = format!("{}/{{requestId}}", topic.0);
    let get = move |call: Call| async move {
        let inquiry = find(&call, topic, |all, place| all[place].clone())?;
        inquiry.reply(&call, call.flag("summarize")? == Some(true)).await
    };
    table.add(&format!("GET {path}"), SEARCHING, &format!("Get {noun}"), get).with_query(&["summarize"]);
    let delete = move |call: Call| async move { find(&call, topic, Vec::remove).map(|_| Json(json!({}))) };
    table.add(&format!("DELETE {path}"), SEARCHING, &format!("Cancel or forget {noun}"), delete);
}

pub(super) async fn submit(
    call: &Call,
    topic: Topic,
    request: Value,
    progress: Progress,
    work: impl Future<Output = Result<Answer>> + Send + 'static,
) -> Result<Response> {
    let ((tell, outcome), id, is_summary) = (watch::channel(None), new_id(), request["summarize"] == true);
    let (owner, request, control) = (call.caller.identity.clone(), request.into(), call.control.clone());
    let inquiry = Inquiry { id: id.clone(), topic, owner, request, wall_ms: wall_ms(), progress, outcome };
    control.inquiries.add(inquiry.clone());
    tokio::spawn(async move {
        let answering = async {
            tell.send_replace(Some(work.await.into()));
            control.inquiries.trim(&id);
            std::future::pending().await
        };
        let _ = tokio::time::timeout(LIFE, futures_lite::future::or(tell.closed(), answering)).await;
        lock(&control.inquiries.0).retain(|other| other.id != id);
    });
    let location = [(LOCATION, inquiry.uri(call))];
    Ok((StatusCode::CREATED, location, inquiry.reply(call, is_summary).await?).into_response())
}

fn find<T>(call: &Call, topic: Topic, take: impl FnOnce(&mut Vec<Inquiry>, usize) -> T) -> Result<T> {
    let mut all = lock(&call.control.inquiries.0);
    let is_meant =
        |it: &Inquiry| (&*it.id, it.topic, &it.owner) == (call.part("requestId"), topic, &call.caller.identity);
    let absent = || Refusal::absent("You have no such request. It may have expired, or made room for later ones.");
    let place = all.iter().position(is_meant).ok_or_else(absent)?;
    Ok(take(&mut all, place))
}

impl Inquiries {
    fn add(&self, inquiry: Inquiry) {
        let mut all = lock(&self.0);
        let own: Vec<usize> = (0..all.len()).filter(|place| all[*place].owner == inquiry.owner).collect();
        if own.len() >= KEPT_FOR_A_USER {
            all.remove(own[0]);
        }
        all.push(inquiry);
    }

    /// Forgets the oldest answers that do not fit, but never the one that has just come.
    fn trim(&self, newest: &str) {
        let mut all = lock(&self.0);
        let mut bytes: usize = all.iter().map(Inquiry::weight).sum();
        all.retain(|inquiry| {
            let freed = if bytes > KEPT_BYTES && inquiry.id != newest { inquiry.weight() } else { 0 };
            bytes -= freed;
            freed == 0
        });
    }
}

impl Inquiry {
    fn uri(&self, call: &Call) -> String {
        call.uri(format_args!("{}/{}", self.topic.0, self.id))
    }

    fn weight(&self) -> usize {
        match self.outcome.borrow().as_deref() {
            Some(Ok(Answer::Search(found, finds))) => {
                found.events.iter().map(Details::weight).chain(finds.iter().map(|it| it.weight())).sum()
            }
            Some(Ok(Answer::Lineage(lineage, _))) => lineage.events.iter().map(|event| event.weight()).sum(),
            _ => 0,
        }
    }

    /// It waits a moment, so that most clients need not poll at all.
    async fn reply(mut self, call: &Call, is_summary: bool) -> Result<Response> {
        let finishing = async { self.outcome.wait_for(Option::is_some).await.is_ok() };
        let _ = tokio::time::timeout(Duration::from_millis(500), finishing).await;
        let outcome = self.outcome.borrow().clone();
        let viewer = call.viewer().await?;
        let head = json!({
            "id": self.id,
            "uri": self.uri(call),
            "submissionTime": timestamp(self.wall_ms),
            "expiration": timestamp(self.wall_ms + LIFE.as_millis() as i64),
            "finished": outcome.is_some(),
            "percentCompleted": if outcome.is_some() { 100 } else { self.progress.percent() },
            "request": *self.request,
        });
        let results = off_thread(move || results(&viewer, outcome.as_deref(), is_summary)).await;
        let body = format!("{{\"{}\":{}}}", self.topic.1, with_field(&head, "results", &results));
        Ok(([(CONTENT_TYPE, "application/json")], body).into_response())
    }
}

fn results(viewer: &Viewer, outcome: Option<&Result<Answer>>, is_summary: bool) -> String {
    match outcome {
        Some(Ok(Answer::Search(found, None))) => viewer.results(found, is_summary),
        Some(Ok(Answer::Search(found, Some(finds)))) => finds.merge(&viewer.results(found, is_summary)),
        Some(Ok(Answer::Lineage(lineage, subjects))) => viewer.graph(lineage, subjects).to_string(),
        Some(Err(refusal)) => json!({ "errors": [refusal.message] }).to_string(),
        None => "{}".into(),
    }
}

/// An object that has fields, with one more that is JSON already. A large answer takes far less memory as text.
pub(super) fn with_field(object: &Value, name: &str, json: &str) -> String {
    let mut text = object.to_string();
    text.pop();
    format!("{text},\"{name}\":{json}}}")
}
