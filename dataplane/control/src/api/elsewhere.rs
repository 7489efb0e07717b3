//! The other nodes' part in a request: it is either passed to one of them whole, or their answers are merged in.

use super::call::Call;
use super::words::count;
use crate::Caller;
use crate::cluster::Cluster;
use crate::cluster::peers::FromPeer;
use crate::refusal::{Refusal, Result};
use crate::running::snapshot::Item;
use crate::samples::Figures;
use axum::body::Bytes;
use axum::http::Method;
use axum::http::header::HOST;
use axum::response::Response;
use futures_util::future::join_all;
use penstock_cluster::Member;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

/// The nodes whose answers count in a request's, and on whose behalf they are asked.
#[derive(Clone)]
pub struct Elsewhere {
    cluster: Arc<Cluster>,
    peers: Vec<Member>,
    caller: Caller,
    host: String,
    path: String,
    /// Of those that have answered, if the request shows any.
    pub figures: Vec<HashMap<String, Figures>>,
    /// The ids of those that have not.
    pub missing: Vec<String>,
}

/// The other nodes' part of a provenance search.
pub struct Finds {
    own: Member,
    results: Vec<Result<Value>>,
    limit: usize,
}

const NODE: &str = "clusterNodeId";
const PATIENCE: Duration = Duration::from_secs(30);
const WITH_FIGURES: [&str; 7] = [
    "/flowfile-queues/",
    "/process-groups/",
    "/processors/",
    "/connections/",
    "/input-ports/",
    "/output-ports/",
    "/remote-process-groups/",
];

impl Call {
    /// Gives the reply, if the request is for another node. A change is for all of them, whichever it names.
    pub(super) async fn involve_cluster(&mut self, is_change: bool, body: &Bytes) -> Result<Option<Response>> {
        let is_first_hand = self.head.extensions.get::<FromPeer>().is_none();
        let Some(cluster) = self.control.cluster.clone().filter(|_| is_first_hand) else { return Ok(None) };
        let (path, host) = (self.path().to_owned(), self.header(HOST).to_owned());
        let is_provenance = path.starts_with("/provenance");
        let in_body = || {
            let body = serde_json::from_slice::<Value>(body).ok().filter(|_| is_provenance)?;
            let named = [&body, &body["provenance"]["request"], &body["lineage"]["request"]];
            named.iter().find_map(|it| it[NODE].as_str().filter(|id| !id.is_empty())).map(String::from)
        };
        match self.query::<String>(NODE)?.or_else(in_body).filter(|_| !is_change) {
            Some(id) if id == "this" || id == cluster.id.to_string() => return Ok(None),
            Some(id) => {
                let view = cluster.last_view();
                let node = view.nodes.iter().find(|node| node.member.id.to_string() == id);
                let node = node.ok_or_else(|| Refusal::absent(format_args!("There is no node with the id `{id}`.")))?;
                let (method, target) =
                    (self.head.method.clone(), self.head.uri.path_and_query().map_or("", |it| it.as_str()));
                let sent =
                    cluster.send(&node.member, Some((&self.caller, &host)), (method, target), body.clone().into());
                let late = |_| Refusal::unavailable(format_args!("The node `{id}` does not answer."));
                return tokio::time::timeout(PATIENCE, sent).await.map_err(late)?.map(Some);
            }
            None => {}
        }
        let is_of_an_event =
            (path.starts_with("/provenance-events/") && !path.contains("/latest/")) || path == "/provenance/lineage";
        if is_of_an_event && !self.caller.has_every_right() {
            return Err(Refusal::invalid("Each node numbers its own events, so give the event's `clusterNodeId` too."));
        }
        let (peers, mut figures, mut missing) = (cluster.peers(), vec![], vec![]);
        if let Some(route) = figures_for(&path) {
            let answers = cluster.ask_all(&peers, None, (Method::GET, route), Value::Null, Duration::from_secs(2));
            for (peer, answer) in peers.iter().zip(answers.await) {
                match answer.ok().and_then(|answer| serde_json::from_value(answer).ok()) {
                    Some(theirs) => figures.push(theirs),
                    None => missing.push(peer.id.to_string()),
                }
            }
        }
        let (caller, path) = (self.caller.clone(), self.head.uri.path().into());
        self.elsewhere = Some(Elsewhere { cluster, peers, caller, host, path, figures, missing });
        Ok(None)
    }

    /// For what an element holds on all nodes.
    pub fn totals(&self, item: Item<'_>) -> Figures {
        self.figures_elsewhere(item.native()).chain([item.totals()]).sum()
    }

    /// The highest on any node. A connection's limits are each node's, so that is what meets them.
    pub fn fullest(&self, item: Item<'_>, level: fn(Figures) -> u64) -> u64 {
        self.figures_elsewhere(item.native()).map(level).fold(level(item.totals()), u64::max)
    }

    /// Each other node's, for an element.
    pub fn figures_elsewhere<'c>(&'c self, id: &'c str) -> impl Iterator<Item = Figures> + 'c {
        self.elsewhere.iter().flat_map(|it| &it.figures).filter_map(move |theirs| theirs.get(id).copied())
    }
}

impl Elsewhere {
    /// Makes the same request of each peer, polls it until it is finished, and gives what its replies have under `key`.
    pub async fn complete(&self, key: &str, body: Value) -> Vec<Result<Value>> {
        let one = |peer| self.complete_on(peer, key, body.clone());
        join_all(self.peers.iter().map(one)).await
    }

    async fn complete_on(&self, peer: &Member, key: &str, body: Value) -> Result<Value> {
        let behalf = Some((&self.caller, self.host.as_str()));
        let mut reply = self.cluster.ask(peer, behalf, (Method::POST, &self.path), body, PATIENCE).await?[key].take();
        let path = format!("{}/{}", self.path, reply["id"].as_str().unwrap_or_default());
        while reply["finished"] != true {
            tokio::time::sleep(Duration::from_millis(100)).await;
            reply = self.cluster.ask(peer, behalf, (Method::GET, &path), Value::Null, PATIENCE).await?[key].take();
        }
        let _ = self.cluster.ask(peer, behalf, (Method::DELETE, &path), Value::Null, PATIENCE).await;
        Ok(reply)
    }

    /// Each node's FlowFiles keep their places in its own queue, and those nearest the front are listed.
    pub async fn merge_listing(&self, listing: &mut Value, most: usize) {
        let mut files = from_node(listing["flowFileSummaries"].take(), &self.cluster.settings.member);
        for (peer, answer) in self.peers.iter().zip(self.complete("listingRequest", Value::Null).await) {
            let Ok(mut theirs) = answer.map_err(|refusal| listing["failureReason"] = refusal.message.into()) else {
                continue;
            };
            files.extend(from_node(theirs["flowFileSummaries"].take(), peer));
            for field in ["objectCount", "byteCount"] {
                let sizes = [&*listing, &theirs].map(|it| it["queueSize"][field].as_u64().unwrap_or(0));
                listing["queueSize"][field] = (sizes[0] + sizes[1]).into();
            }
        }
        files.sort_by_key(|file| file["position"].as_u64());
        files.truncate(most);
        listing["flowFileSummaries"] = files.into();
    }

    pub async fn search(&self, mut request: Value, limit: usize) -> Finds {
        request["summarize"] = false.into();
        let answers = self.complete("provenance", json!({ "provenance": { "request": request } })).await;
        let results = self.peers.iter().zip(answers).map(|(peer, answer)| Ok(marked(answer?["results"].take(), peer)));
        Finds { own: self.cluster.settings.member.clone(), results: results.collect(), limit }
    }
}

impl Finds {
    /// With this node's `results`: the newest events of all.
    pub fn merge(&self, own: &str) -> String {
        let mut merged = marked(serde_json::from_str(own).expect("it was just written"), &self.own);
        let (mut events, mut errors, mut has_more) = (vec![], vec![], false);
        for results in [Ok(&merged)].into_iter().chain(self.results.iter().map(Result::as_ref)) {
            let Ok(results) = results.map_err(|refusal| errors.push(json!(refusal.message))) else { continue };
            events.extend(results["provenanceEvents"].as_array().into_iter().flatten().cloned());
            errors.extend(results["errors"].as_array().into_iter().flatten().cloned());
            has_more |= results["total"].as_str().is_some_and(|total| total.ends_with('+'));
        }
        events.sort_by(|one: &Value, other| other["eventTimestamp"].as_str().cmp(&one["eventTimestamp"].as_str()));
        has_more |= events.len() > self.limit;
        events.truncate(self.limit);
        merged["total"] = (count(events.len() as u64) + if has_more { "+" } else { "" }).into();
        (merged["totalCount"], merged["provenanceEvents"], merged["errors"]) =
            (events.len().into(), events.into(), errors.into());
        merged.to_string()
    }

    /// About how much memory it takes.
    pub fn weight(&self) -> usize {
        self.results
            .iter()
            .flatten()
            .map(|results| 4096 * results["provenanceEvents"].as_array().map_or(0, Vec::len))
            .sum()
    }
}

/// Where the peers have the figures that a request shows, if it shows any.
fn figures_for(path: &str) -> Option<&'static str> {
    if path.starts_with("/penstock/process-groups/") && path.ends_with("/live") {
        return Some("/cluster/totals");
    }
    let is_status = path.starts_with("/flow/") && (path.ends_with("/status") || path.contains("/process-groups/"));
    (is_status || WITH_FIGURES.iter().any(|it| path.starts_with(it))).then_some("/cluster/figures")
}

fn marked(mut results: Value, node: &Member) -> Value {
    results["provenanceEvents"] = from_node(results["provenanceEvents"].take(), node).into();
    results
}

/// Says of each entry of a list which node has it.
fn from_node(list: Value, node: &Member) -> Vec<Value> {
    let Value::Array(mut entries) = list else { return vec![] };
    for entry in entries.iter_mut().filter(|entry| entry.is_object()) {
        entry[NODE] = node.id.to_string().into();
        entry["clusterNodeAddress"] = node.address_at(node.api_port.unwrap_or(node.port)).into();
        if let Some(uri) = entry["uri"].as_str() {
            entry["uri"] = format!("{uri}?{NODE}={}", node.id).into();
        }
    }
    entries
}
