//! `/health`.

use crate::Control;
use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use penstock_cluster::Status;
use penstock_engine::Engine;
use serde_json::{Value, json};
use std::sync::Arc;

/// Damage and a full disk leave it at 200, since a restart cures neither. The body names them.
pub async fn node(State(control): State<Arc<Control>>) -> (StatusCode, Json<Value>) {
    report(&control.engine, control.flow().held_up().map(|item| (item.path(), item.problems().join("; "))).collect())
}

/// `held_up` are the components that cannot run, each with why.
pub fn report(engine: &Engine, held_up: Vec<(String, String)>) -> (StatusCode, Json<Value>) {
    let mut health = engine.health();
    health.failing.extend(held_up);
    let is_sound =
        health.is_accepting && health.failing.is_empty() && health.damage.is_empty() && health.quarantined == 0;
    let suspect: Vec<_> = engine
        .disk_usage()
        .volumes
        .into_iter()
        .filter(|volume| volume.2)
        .map(|volume| volume.0.display().to_string())
        .collect();
    let failing = health.failing.iter().map(|(component, cause)| json!({ "component": component, "cause": cause }));
    let body = json!({
        "status": if !health.is_ready { "starting" } else if is_sound && suspect.is_empty() { "ok" } else { "degraded" },
        "accepting": health.is_accepting,
        "failing": failing.collect::<Vec<_>>(),
        "failed_volumes": suspect,
        "damage": health.damage,
        "quarantined": health.quarantined,
    });
    (if health.is_ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, Json(body))
}

/// As in NiFi, a node that is in no cluster is unavailable to one.
pub async fn cluster(State(control): State<Arc<Control>>) -> (StatusCode, String) {
    let Some((status, reason)) = control.cluster.as_ref().map(|cluster| cluster.status()) else {
        return (StatusCode::SERVICE_UNAVAILABLE, "Cluster Status: NOT_CLUSTERED\n".into());
    };
    let is_in = matches!(status, Status::Connected | Status::Connecting);
    let text = format!("Cluster Status: {status}\n{reason}{}", if reason.is_empty() { "" } else { "\n" });
    (if is_in { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, text)
}
