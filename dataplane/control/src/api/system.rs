//! What the node says of itself.

use super::call::{Call, Reply, new_id};
use super::table::{Need, OUTLINE, Table};
use super::types::NIFI_VERSION;
use super::words::{size, span, time_of_day};
use crate::{off_thread, wall_ms};
use axum::Json;
use penstock_access::Action;
use serde_json::{Value, json};
use std::path::Path;

const BUILD: &str = concat!("penstock-", env!("CARGO_PKG_VERSION"));

pub fn routes(table: &mut Table) {
    table.add("GET /flow/about", OUTLINE, "Get the version", async |call| {
        let about = json!({ "title": "Penstock", "version": NIFI_VERSION, "buildTag": BUILD, "timezone": "UTC", "uri": call.uri("/") });
        Ok(Json(json!({ "about": about })))
    });
    table.add("GET /flow/client-id", OUTLINE, "Make an id for a client's revisions", async |_| Ok(new_id()));
    table.add(
        "GET /system-diagnostics",
        Need::Global(Action::Read, "/system"),
        "Get the use of memory and disks",
        diagnostics,
    );
}

/// The heap is the memory budget, and what queues and caches hold of it.
async fn diagnostics(call: Call) -> Reply {
    let (engine, system) = (&call.control.engine, rustix::system::uname());
    let used: u64 = (0..engine.node().shards()).map(|shard| engine.shard(shard).resident_bytes).sum();
    let (budget, volumes) = (engine.node().config().memory_bytes, engine.node().config().volumes.clone());
    let usage =
        off_thread(move || Vec::from_iter(volumes.into_iter().filter_map(|it| Some((it.roles, storage(&it.path)?)))))
            .await;
    let with = |role: fn(&penstock_storage::Roles) -> bool| {
        Vec::from_iter(usage.iter().filter(|it| role(&it.0)).map(|it| &it.1))
    };
    let mut snapshot = json!({
        "heapUtilization": percent(used, budget),
        "availableProcessors": engine.node().shards(),
        "processorLoadAverage": rustix::system::sysinfo().loads[0] as f64 / 65536.0,
        "uptime": span(call.control.started.elapsed().as_millis() as u64),
        "flowFileRepositoryStorageUsage": with(|roles| roles.journal).first(),
        "contentRepositoryStorageUsage": with(|roles| roles.content),
        "provenanceRepositoryStorageUsage": with(|roles| roles.provenance),
        "garbageCollection": [],
        "statsLastRefreshed": time_of_day(wall_ms()),
        "versionInfo": {
            "niFiVersion": NIFI_VERSION,
            "buildTag": BUILD,
            "osName": system.sysname().to_string_lossy(),
            "osVersion": system.release().to_string_lossy(),
            "osArchitecture": system.machine().to_string_lossy(),
        },
    });
    add_sizes(
        &mut snapshot,
        [("totalHeap", budget), ("maxHeap", budget), ("usedHeap", used), ("freeHeap", budget.saturating_sub(used))],
    );
    Ok(Json(json!({ "systemDiagnostics": { "aggregateSnapshot": snapshot } })))
}

fn storage(path: &Path) -> Option<Value> {
    let disk = rustix::fs::statvfs(path).ok()?;
    let (total, free) = (disk.f_blocks * disk.f_frsize, disk.f_bavail * disk.f_frsize);
    let mut usage = json!({ "identifier": path.display().to_string(), "utilization": percent(total - free, total) });
    add_sizes(&mut usage, [("totalSpace", total), ("freeSpace", free), ("usedSpace", total - free)]);
    Some(usage)
}

fn add_sizes<const N: usize>(object: &mut Value, sizes: [(&str, u64); N]) {
    for (key, bytes) in sizes {
        object[key] = size(bytes).into();
        object[format!("{key}Bytes")] = bytes.into();
    }
}

fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", (part as f64 * 100.0 / whole.max(1) as f64).round())
}
