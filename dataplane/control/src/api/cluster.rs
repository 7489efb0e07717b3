//! The cluster's nodes: listing, disconnecting, offloading and removing them.

use super::call::{Call, Reply};
use super::table::{Need, OUTLINE, Table};
use super::words::{backlog, date_time, time_of_day};
use crate::cluster::Cluster;
use crate::refusal::{Refusal, Result};
use crate::running::audit::{Entry, Operation};
use crate::wall_ms;
use axum::Json;
use penstock_access::Action;
use penstock_cluster::{Event, Node, Status, View, Wish};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize, JsonSchema)]
struct NodeEntity {
    node: NodeChange,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NodeChange {
    node_id: Option<String>,
    status: Wanted,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum Wanted {
    Connecting,
    Disconnecting,
    Offloading,
}

pub fn routes(table: &mut Table) {
    let [read, write] = [Action::Read, Action::Write].map(|action| Need::Global(action, "/controller"));
    table.add("GET /flow/cluster/summary", OUTLINE, "Get whether the node is in a cluster", summary);
    table.add("GET /controller/cluster", read, "List the cluster's nodes", async |call| {
        let (cluster, view) = look(&call).await?;
        let nodes = Vec::from_iter(view.nodes.iter().map(|node| describe(cluster, &view, node)));
        Ok(Json(json!({ "cluster": { "nodes": nodes, "generated": time_of_day(wall_ms()) } })))
    });
    let path = "/controller/cluster/nodes/{id}";
    table.add(&format!("GET {path}"), read, "Get one node", async |call| show(&call).await);
    table.add_json(&format!("PUT {path}"), write, "Connect, disconnect or offload a node", change);
    table.add(&format!("DELETE {path}"), write, "Remove a node that is disconnected or offloaded", remove);
}

async fn summary(call: Call) -> Reply {
    let mut summary =
        json!({ "clustered": false, "connectedToCluster": false, "connectedNodeCount": 0, "totalNodeCount": 0 });
    if let Some(cluster) = &call.control.cluster {
        let (view, is_connected) = (cluster.last_view(), cluster.status().0 == Status::Connected);
        let others = view.connected().filter(|member| member.id != cluster.id).count();
        let (connected, total) = (if is_connected { others + 1 } else { 0 }, view.nodes.len());
        summary = json!({
            "clustered": true,
            "connectedToCluster": is_connected,
            "connectedNodeCount": connected,
            "totalNodeCount": total,
            "connectedNodes": format!("{connected} / {total}"),
        });
    }
    Ok(Json(json!({ "clusterSummary": summary })))
}

async fn look(call: &Call) -> Result<(&Cluster, View)> {
    let lone = || Refusal::conflict("This node is in no cluster. It joins one with --zookeeper.");
    let cluster = call.control.cluster.as_deref().ok_or_else(lone)?;
    Ok((cluster, cluster.zookeeper()?.view().await?))
}

fn subject<'v>(call: &Call, view: &'v View) -> Result<&'v Node> {
    let found = view.nodes.iter().find(|node| node.member.id.to_string() == call.part("id"));
    found.ok_or_else(|| Refusal::absent(format_args!("There is no node with the id `{}`.", call.part("id"))))
}

async fn show(call: &Call) -> Reply {
    let (cluster, view) = look(call).await?;
    Ok(Json(json!({ "node": describe(cluster, &view, subject(call, &view)?) })))
}

fn describe(cluster: &Cluster, view: &View, node: &Node) -> Value {
    let (member, beat) = (&node.member, node.beat.as_ref());
    let offices = [("Primary Node", view.primary), ("Cluster Coordinator", view.coordinator)];
    let roles = offices.into_iter().filter(|it| it.1.is_some_and(|holder| holder.node == member.id)).map(|it| it.0);
    let events = member.events.iter().rev().map(|event| {
        let category = if event.is_warning { "WARNING" } else { "INFO" };
        json!({ "timestamp": date_time(event.wall_ms), "category": category, "message": event.message })
    });
    json!({
        "nodeId": member.id.to_string(),
        "address": member.host,
        "apiPort": member.api_port,
        "status": node.status(),
        "heartbeat": beat.map(|beat| date_time(beat.wall_ms)),
        "nodeStartTime": beat.map(|beat| date_time(beat.started_wall_ms)),
        "roles": Vec::from_iter(roles),
        "activeThreadCount": beat.map(|_| 0),
        "queued": beat.map(|beat| backlog(beat.queued, beat.queued_bytes)),
        "flowFilesQueued": beat.map(|beat| beat.queued),
        "bytesQueued": beat.map(|beat| beat.queued_bytes),
        "events": Vec::from_iter(events),
        // NiFi has none of these.
        "clusterAddress": member.address(),
        "isThisNode": member.id == cluster.id,
        "reason": beat.map_or("it is not running, or cannot reach ZooKeeper", |beat| &beat.reason),
        "version": beat.map(|beat| &beat.version),
    })
}

async fn change(call: Call, body: NodeEntity) -> Reply {
    let (cluster, view) = look(&call).await?;
    let node = subject(&call, &view)?;
    if body.node.node_id.is_some_and(|id| id != call.part("id")) {
        return Err(Refusal::invalid("The body names another node than the path."));
    }
    let (wish, verb, operation) = match body.node.status {
        Wanted::Connecting => (Wish::Connect, "connect", Operation::Connect),
        Wanted::Disconnecting => (Wish::Disconnect, "disconnect", Operation::Disconnect),
        Wanted::Offloading => (Wish::Offload, "offload", Operation::Offload),
    };
    if wish == Wish::Offload && node.beat.is_none() {
        return Err(Refusal::conflict("Only a node that is running can hand over its FlowFiles."));
    } else if wish == Wish::Offload && view.connected().all(|member| member.id == node.member.id) {
        return Err(Refusal::conflict("No other node is connected, so there is none to take its FlowFiles."));
    }
    let event = Event {
        wall_ms: wall_ms(),
        is_warning: false,
        message: format!("{} asked it to {verb}", call.caller.identity),
    };
    let session = cluster.zookeeper()?;
    let asked = session.amend(node.member.id, |member| {
        member.wish = wish;
        member.record(event.clone());
    });
    asked.await?;
    audit(&call, operation, node).await;
    show(&call).await
}

async fn remove(call: Call) -> Reply {
    let (cluster, view) = look(&call).await?;
    let node = subject(&call, &view)?;
    if !matches!(node.status(), Status::Disconnected | Status::Offloaded) {
        let status = node.status();
        return Err(Refusal::conflict(format_args!(
            "It is {status}. Only a node that is disconnected or offloaded can be removed."
        )));
    }
    cluster.zookeeper()?.remove(node.member.id).await?;
    audit(&call, Operation::Remove, node).await;
    Ok(Json(json!({ "node": describe(cluster, &view, node) })))
}

async fn audit(call: &Call, operation: Operation, node: &Node) {
    let entry = Entry::new(&call.caller.identity, operation, "Controller", call.part("id"), &node.member.address());
    call.control.audit.record(entry).await;
}
