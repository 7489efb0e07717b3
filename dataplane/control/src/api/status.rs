//! What each element has done in the last five minutes, now and through the day.

use super::call::{Call, Reply};
use super::caller::Right;
use super::elements::{group, remote};
use super::run_state::word;
use super::table::{OUTLINE, Table};
use super::wire::joined;
use super::words::{amount, backlog, count, size, span, time_of_day, words};
use crate::running::snapshot::{Item, RunState};
use crate::samples::Figures;
use crate::{lock, wall_ms};
use axum::Json;
use penstock_flow::{Element, Role};
use serde_json::{Map, Value, json};

/// One figure of a status: NiFi's field, its label in a chart, and its value.
type Measure = (&'static str, &'static str, u64);

/// Each with the start of the keys under which NiFi gives its status.
const KINDS: [(Role, &str); 6] = [
    (Role::Group, "processGroup"),
    (Role::Processor, "processor"),
    (Role::Connection, "connection"),
    (Role::InputPort, "port"),
    (Role::OutputPort, "port"),
    (Role::RemoteGroup, "remoteProcessGroup"),
];

pub fn routes(table: &mut Table) {
    for (role, key) in KINDS {
        let (line, noun) = (format!("GET /flow/{}/{{id}}/status", words(role).segment), words(role).noun);
        let get = move |call: Call| async move {
            let (item, depth) =
                (call.subject(role)?, if call.flag("recursive")? == Some(true) { usize::MAX } else { 1 });
            Ok(Json(
                json!({ format!("{key}Status"): of(&call, item, depth), "canRead": call.caller.may(Right::View, item) }),
            ))
        };
        table.add(&line, OUTLINE, &format!("Get the status of one {noun}"), get).with_query(&["recursive"]);
        let summary = format!("Get the status of one {noun}, minute by minute");
        table.add(&format!("{line}/history"), OUTLINE, &summary, move |call| async move { history(&call, role) });
    }
    table.add("GET /flow/status", OUTLINE, "Get the status of the whole flow", async |call| {
        let root = call.flow.root();
        let held: Figures = inside(root, Role::Connection).map(|it| call.totals(it)).sum();
        let own = json!({
            "activeThreadCount": 0,
            "terminatedThreadCount": 0,
            "flowFilesQueued": held.queued,
            "bytesQueued": held.queued_bytes,
            "queued": backlog(held.queued, held.queued_bytes),
        });
        Ok(Json(json!({ "controllerStatus": joined([own, group::counts(root)]) })))
    });
}

/// `depth` is how many levels of a group's contents to give.
pub fn of(call: &Call, item: Item<'_>, depth: usize) -> Option<Value> {
    if matches!(item.role(), Role::Service | Role::ReportingTask) {
        let validity = if item.problems().is_empty() { "VALID" } else { "INVALID" };
        return Some(json!({ "runStatus": word(item), "validationStatus": validity, "activeThreadCount": 0 }));
    }
    KINDS.iter().any(|kind| kind.0 == item.role()).then(|| {
        let own =
            json!({ "statsLastRefreshed": time_of_day(wall_ms()), "aggregateSnapshot": snapshot(call, item, depth) });
        joined([heading(call, item), own])
    })
}

pub fn run_status(item: Item<'_>) -> &'static str {
    match item.state() {
        RunState::Disabled => "Disabled",
        _ if !item.problems().is_empty() => "Invalid",
        RunState::Stopped => "Stopped",
        RunState::Running => "Running",
    }
}

fn heading(call: &Call, item: Item<'_>) -> Value {
    let shared = json!({ "id": item.id(), "groupId": item.parent().map(Item::id), "name": call.name(item) });
    let is_shown = call.caller.may(Right::View, item);
    let own = match (item.element, item.ends()) {
        (Element::Connection(it), Some([source, destination])) => json!({
            "name": match &it.name {
                None if is_shown => super::wire::texts(&it.relationships).join(", "),
                _ => call.name(item).into(),
            },
            "sourceId": source.id(),
            "sourceName": call.name(source),
            "destinationId": destination.id(),
            "destinationName": call.name(destination),
        }),
        (Element::Processor(it), _) => {
            json!({ "runStatus": run_status(item), "type": if is_shown { it.extension.short_type() } else { "Processor" } })
        }
        (Element::RemoteGroup(it), _) => json!({
            "targetUri": it.urls.first().filter(|_| is_shown).map(|url| url.as_str()),
            "transmissionStatus": if remote::is_transmitting(item) { "Transmitting" } else { "NotTransmitting" },
        }),
        (Element::Group(_), _) => json!({}),
        _ => json!({ "runStatus": run_status(item) }),
    };
    joined([shared, own])
}

fn snapshot(call: &Call, item: Item<'_>, depth: usize) -> Value {
    let measures = {
        let samples = lock(&call.control.samples);
        measure(item, &|it| call.figures_elsewhere(it.native()).chain([samples.recent(it.native(), it.totals())]).sum())
    };
    let figure = |field: &str| measures.iter().find(|measure| measure.0 == field).map(|measure| measure.2);
    let mut own = Value::from_iter(measures.iter().map(|(field, _, value)| (*field, *value)));
    for (key, suffix) in [
        ("input", "In"),
        ("output", "Out"),
        ("queued", "Queued"),
        ("sent", "Sent"),
        ("received", "Received"),
        ("transferred", "Transferred"),
    ] {
        if let Some((files, bytes)) = figure(&format!("flowFiles{suffix}")).zip(figure(&format!("bytes{suffix}"))) {
            own[key] = amount(files, bytes).into();
        }
    }
    if let Some((files, bytes)) = figure("flowFilesQueued").zip(figure("bytesQueued")) {
        (own["queuedCount"], own["queuedSize"]) = (count(files).into(), size(bytes).into());
        if let Some(place) = item.planned().filter(|_| item.role() == Role::Connection) {
            let limits = &item.snapshot.layout.plan.connections[place];
            let percent = |level: u64, most: u64| (level.saturating_mul(100) / most).min(100);
            own["percentUseCount"] = percent(call.fullest(item, |it| it.queued), limits.max_count).into();
            own["percentUseBytes"] = percent(call.fullest(item, |it| it.queued_bytes), limits.max_bytes).into();
        }
    }
    if let Some((tasks, nanos)) = figure("taskCount").zip(figure("tasksDurationNanos")) {
        (own["tasks"], own["tasksDuration"]) = (count(tasks).into(), span(nanos / 1_000_000).into());
    }
    // A stop has waited for the component's work before it answers, which is what clients poll these for.
    (own["activeThreadCount"], own["terminatedThreadCount"]) = (0.into(), 0.into());
    for (role, key) in KINDS.into_iter().filter(|_| depth > 0 && item.role() == Role::Group) {
        let entity = |child: Item<'_>| {
            let status = snapshot(call, child, depth - 1);
            json!({ "id": child.id(), "canRead": call.caller.may(Right::View, child), format!("{key}StatusSnapshot"): status })
        };
        let list = if key == "port" { words(role).plural.trim_end_matches('s') } else { key };
        own[format!("{list}StatusSnapshots")] = item.children(role).map(entity).collect();
    }
    joined([heading(call, item), own])
}

/// `read` gives the figures of a component or a connection.
pub fn measure(item: Item<'_>, read: &dyn Fn(Item<'_>) -> Figures) -> Vec<Measure> {
    let passing = |into: Figures, out: Figures| {
        vec![
            ("flowFilesIn", "FlowFiles In (5 mins)", into.files_in),
            ("bytesIn", "Bytes In (5 mins)", into.bytes_in),
            ("flowFilesOut", "FlowFiles Out (5 mins)", out.files_out),
            ("bytesOut", "Bytes Out (5 mins)", out.bytes_out),
        ]
    };
    let held = |it: Figures| {
        vec![("flowFilesQueued", "Queued Count", it.queued), ("bytesQueued", "Queued Bytes", it.queued_bytes)]
    };
    let site_to_site = || {
        let ports = |remote, public| {
            let is_public = |it: &Item<'_>| matches!(it.element, Element::InputPort(port) | Element::OutputPort(port) if port.public);
            inside(item, remote).chain(inside(item, public).filter(is_public)).map(read).sum::<Figures>()
        };
        let (sent, received) = (ports(Role::RemoteInput, Role::OutputPort), ports(Role::RemoteOutput, Role::InputPort));
        vec![
            ("flowFilesSent", "FlowFiles Sent (5 mins)", sent.files_in),
            ("bytesSent", "Bytes Sent (5 mins)", sent.bytes_in),
            ("flowFilesReceived", "FlowFiles Received (5 mins)", received.files_out),
            ("bytesReceived", "Bytes Received (5 mins)", received.bytes_out),
        ]
    };
    match (item.role(), read(item)) {
        (Role::Group, _) => {
            let [into, out] = [Role::InputPort, Role::OutputPort].map(|role| item.children(role).map(read).sum());
            let [queues, work]: [Figures; 2] =
                [Role::Connection, Role::Processor].map(|role| inside(item, role).map(read).sum());
            let own = vec![
                ("flowFilesTransferred", "FlowFiles Transferred (5 mins)", queues.files_in),
                ("bytesTransferred", "Bytes Transferred (5 mins)", queues.bytes_in),
                ("processingNanos", "Total Task Time (5 mins, nanos)", work.session_us * 1000),
            ];
            [passing(into, out), held(queues), site_to_site(), own].concat()
        }
        (Role::RemoteGroup, _) => site_to_site(),
        (Role::Connection, it) => [passing(it, it), held(it)].concat(),
        (Role::Processor, it) => {
            let time = ("tasksDurationNanos", "Total Task Time (5 mins, nanos)", it.session_us * 1000);
            [passing(it, it), vec![("taskCount", "Tasks (5 mins)", it.commits), time]].concat()
        }
        (_, it) => passing(it, it),
    }
}

fn history(call: &Call, role: Role) -> Reply {
    let item = call.subject(role)?;
    let descriptors = measure(item, &|_| Figures::default()).into_iter().map(|(name, label, _)| {
        let formatter = if name.starts_with("bytes") { "DATA_SIZE" } else { "COUNT" };
        json!({ "field": charted_name(name), "label": label, "description": label, "formatter": formatter })
    });
    let samples = lock(&call.control.samples);
    let snapshots = samples.history().map(|(time, read)| {
        let metrics =
            measure(item, &|it| read(it.native())).into_iter().map(|it| (charted_name(it.0).into(), it.2.into()));
        json!({ "timestamp": time, "statusMetrics": Map::from_iter(metrics) })
    });
    Ok(Json(json!({
        "canRead": call.caller.may(Right::View, item),
        "statusHistory": {
            "generated": time_of_day(wall_ms()),
            "componentDetails": { "Id": item.id(), "Name": call.name(item), "Group Id": item.parent().unwrap_or(item).id() },
            "fieldDescriptors": Vec::from_iter(descriptors),
            "aggregateSnapshots": Vec::from_iter(snapshots),
        },
    })))
}

fn inside(item: Item<'_>, role: Role) -> impl Iterator<Item = Item<'_>> {
    item.contents().into_iter().filter(move |it| it.role() == role)
}

/// NiFi's charts have names of their own for the figures.
pub fn charted_name(name: &'static str) -> &'static str {
    match name {
        "flowFilesIn" => "inputCount",
        "bytesIn" => "inputBytes",
        "flowFilesOut" => "outputCount",
        "bytesOut" => "outputBytes",
        "flowFilesQueued" => "queuedCount",
        "bytesQueued" => "queuedBytes",
        "flowFilesSent" => "sentCount",
        "bytesSent" => "sentBytes",
        "flowFilesReceived" => "receivedCount",
        "bytesReceived" => "receivedBytes",
        "tasksDurationNanos" | "processingNanos" => "taskNanos",
        other => other,
    }
}
