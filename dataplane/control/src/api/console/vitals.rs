//! The node's health in figures: latencies and shards, what its volumes hold, and its site-to-site ports.

use crate::api::bulletins;
use crate::api::call::{Call, Reply};
use crate::api::caller::Right;
use crate::api::status::run_status;
use crate::api::table::{Need, OUTLINE, Table};
use crate::off_thread;
use crate::running::snapshot::Item;
use crate::samples::Figures;
use axum::Json;
use hdrhistogram::Histogram;
use penstock_access::Action;
use penstock_engine::status::ShardReport;
use penstock_flow::model::Choice;
use penstock_flow::{Element, Role};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

pub fn routes(table: &mut Table) {
    let system = Need::Global(Action::Read, "/system");
    table.add("GET /penstock/vitals", system, "Get running totals, latencies and the load of each shard", vitals);
    table.add("GET /penstock/volumes", system, "Get what each volume holds, and the largest queues", volumes);
    table.add("GET /penstock/site-to-site", OUTLINE, "List the remote ports and the public ones", sites);
}

async fn vitals(call: Call) -> Reply {
    let engine = &call.control.engine;
    let reports = Vec::from_iter((0..engine.node().shards()).map(|shard| engine.shard(shard)));
    let shards = reports.iter().zip(processor_times(reports.len())).map(|(it, cpu_ns)| {
        json!({
            "cpuNs": cpu_ns,
            "sessions": it.session_latency.len(),
            "journalBytes": it.journal_bytes,
            "residentBytes": it.resident_bytes,
            "handedOver": it.handed_over,
        })
    });
    // With the counts, a client can work out the percentiles of any span between two of its requests.
    let counts = |histogram: fn(&ShardReport) -> &Histogram<u64>| {
        let mut all = BTreeMap::<u64, u64>::new();
        for step in reports.iter().flat_map(|report| histogram(report).iter_recorded()) {
            *all.entry(step.value_iterated_to()).or_default() += step.count_at_value();
        }
        Vec::from_iter(all)
    };
    let (queues, health): (Figures, _) = (connections(&call).map(Item::totals).sum(), engine.health());
    Ok(Json(json!({
        "uptimeMs": call.control.started.elapsed().as_millis() as u64,
        "accepting": health.is_accepting,
        "failing": health.failing.len(),
        "damage": health.damage.len(),
        "quarantined": health.quarantined,
        "memoryBytes": engine.node().config().memory_bytes,
        "flowFilesTransferred": queues.files_in,
        "bytesTransferred": queues.bytes_in,
        "flowFilesQueued": queues.queued,
        "bytesQueued": queues.queued_bytes,
        "shards": Vec::from_iter(shards),
        "latencies": {
            "acknowledge": counts(|it| &it.acknowledge_latency),
            "flush": counts(|it| &it.flush_latency),
            "session": counts(|it| &it.session_latency),
        },
    })))
}

/// The nanoseconds for which each shard's thread has run, where the kernel tells.
fn processor_times(shards: usize) -> Vec<Option<u64>> {
    let read = |task: fs::DirEntry| {
        let shard: usize =
            fs::read_to_string(task.path().join("comm")).ok()?.trim().strip_prefix("shard-")?.parse().ok()?;
        let nanos: u64 = fs::read_to_string(task.path().join("schedstat")).ok()?.split(' ').next()?.parse().ok()?;
        Some((shard, nanos))
    };
    // Threads that a shard starts have its name.
    let threads = Vec::from_iter(fs::read_dir("/proc/self/task").into_iter().flatten().flatten().filter_map(read));
    (0..shards)
        .map(|shard| threads.iter().filter(|it| it.0 == shard).map(|it| it.1).reduce(|sum, it| sum + it))
        .collect()
}

async fn volumes(call: Call) -> Reply {
    const MOST_QUEUES: usize = 10;
    let usage = call.control.engine.disk_usage();
    let mut held = Vec::from_iter(connections(&call).map(|it| (it, it.totals())).filter(|it| it.1.queued > 0));
    held.sort_by_key(|(_, figures)| std::cmp::Reverse(figures.queued_bytes));
    let queues = Vec::from_iter(held.into_iter().take(MOST_QUEUES).map(|(item, figures)| {
        json!({
            "id": item.id(),
            "groupId": item.parent().map(Item::id),
            "ends": item.ends().map(|ends| ends.map(|end| call.name(end))),
            "flowFilesQueued": figures.queued,
            "bytesQueued": figures.queued_bytes,
        })
    }));
    let describe = |(path, room, failed): (std::path::PathBuf, u64, bool)| json!({ "path": path.display().to_string(), "roomBytes": room, "failed": failed, "holds": holdings(&path) });
    let volumes = off_thread(move || Vec::from_iter(usage.volumes.into_iter().map(describe))).await;
    Ok(Json(json!({ "volumes": volumes, "archiveBytes": usage.archive_bytes, "queues": queues })))
}

/// Bytes on disk, by the kind of file.
fn holdings(volume: &Path) -> BTreeMap<&'static str, u64> {
    let list = |directory: &Path| fs::read_dir(directory).into_iter().flatten().flatten();
    let bytes = |file: &fs::DirEntry| file.metadata().map_or(0, |about| about.blocks() * 512);
    let mut kinds = BTreeMap::new();
    for directory in ["journal", "content", "provenance", "history", "quarantine"] {
        for file in list(&volume.join(directory)) {
            let is_swap = file.path().extension().is_some_and(|extension| extension == "swap");
            *kinds.entry(if is_swap { "swap" } else { directory }).or_default() += bytes(&file);
        }
    }
    kinds.extend(list(volume).find(|file| file.file_name() == "reserve").map(|file| ("reserve", bytes(&file))));
    kinds
}

async fn sites(call: Call) -> Reply {
    let describe = |item: Item<'_>| {
        let (sends, remote, allow) = match (item.element, item.parent()?.element) {
            (Element::InputPort(port), _) if port.public => (false, None, Some(&port.allow)),
            (Element::OutputPort(port), _) if port.public => (true, None, Some(&port.allow)),
            (_, Element::RemoteGroup(remote)) => (item.role() == Role::RemoteInput, Some(remote), None),
            _ => return None,
        };
        let (drawn, totals) = (if remote.is_some() { item.parent()? } else { item }, item.totals());
        // A sender's connection to itself holds what its peer has not confirmed.
        let (layout, place) = (&item.snapshot.layout, item.planned()?);
        let own = format!("{}/in flight", layout.plan.components[place].name);
        let in_flight = layout.plan.connections.iter().position(|it| it.name == own).map(|at| layout.queue(at).count);
        Some(json!({
            "id": item.id(),
            "name": item.element.name(),
            "elementId": drawn.id(),
            "groupId": drawn.parent().map(Item::id),
            "sends": sends,
            "runStatus": run_status(item),
            "urls": remote.map(|it| crate::api::wire::texts(&it.urls)),
            "transport": remote.map(|it| it.transport.nifi_word()),
            "allow": allow.map(|it| crate::api::wire::texts(it)),
            "flowFiles": if sends { totals.files_in } else { totals.files_out },
            "bytes": if sends { totals.bytes_in } else { totals.bytes_out },
            "inFlight": in_flight,
            "bulletins": bulletins::of(&call, item),
        }))
    };
    let ports = call.flow.items().filter(|item| call.caller.may(Right::View, *item)).filter_map(describe);
    let site = &call.control.setup.site;
    let listeners = [("QUIC", site.quic), ("NiFi HTTP", site.nifi_http), ("NiFi RAW", site.nifi_raw)];
    let listeners = listeners.into_iter().filter_map(|(name, address)| Some((name, address?.to_string())));
    Ok(Json(json!({ "listeners": Value::from_iter(listeners), "ports": Vec::from_iter(ports) })))
}

fn connections(call: &Call) -> impl Iterator<Item = Item<'_>> {
    call.flow.items().filter(|item| item.role() == Role::Connection)
}
