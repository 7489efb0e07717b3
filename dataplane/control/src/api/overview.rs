//! A node's counters at one moment, for `penstock top`, `status` and `diagnostics`.

use super::call::Call;
use super::caller::Right;
use super::status::run_status;
use super::table::{Need, Table};
use crate::health;
use crate::refusal::Result;
use crate::running::snapshot::Item;
use axum::Json;
use axum::extract::State;
use penstock_access::Action;
use penstock_engine::status::{ComponentReport, QueueReport};
use penstock_flow::Role;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Overview {
    pub flow: String,
    /// Of this process.
    pub uptime_ms: u64,
    /// As `/health` gives it.
    pub health: Value,
    pub disk_bytes: u64,
    pub components: Vec<Component>,
    pub queues: Vec<Queue>,
    pub shards: Vec<Shard>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Component {
    pub id: String,
    pub name: String,
    pub state: String,
    pub files_in: u64,
    pub bytes_in: u64,
    pub files_out: u64,
    pub bytes_out: u64,
    pub errors: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Queue {
    pub id: String,
    pub name: String,
    pub count: u64,
    pub bytes: u64,
    /// Of the nearer threshold for back pressure.
    pub percent_full: u64,
    pub swapped: u64,
    pub expired: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Shard {
    pub journal_bytes: u64,
    pub resident_bytes: u64,
    pub handed_over: u64,
    pub flush_p99_us: u64,
    pub acknowledge_p99_us: u64,
}

pub(super) fn routes(table: &mut Table) {
    table.add("GET /penstock/overview", Need::Global(Action::Read, "/system"), "Get all the node's counters", overview);
}

async fn overview(call: Call) -> Result<Json<Overview>> {
    // Its health names components, and says why they fail.
    call.flow.items().try_for_each(|item| call.caller.needs(Right::View, item))?;
    let (Json(health), engine) = (health::node(State(call.control.clone())).await.1, &call.control.engine);
    let planned = call.flow.items().filter_map(|item| Some((item, item.planned()?)));
    let (queues, components): (Vec<_>, Vec<_>) = planned.partition(|(item, _)| item.role() == Role::Connection);
    let shards = (0..engine.node().shards()).map(|index| engine.shard(index)).map(|report| Shard {
        journal_bytes: report.journal_bytes,
        resident_bytes: report.resident_bytes,
        handed_over: report.handed_over,
        flush_p99_us: report.flush_latency.value_at_quantile(0.99),
        acknowledge_p99_us: report.acknowledge_latency.value_at_quantile(0.99),
    });
    Ok(Json(Overview {
        flow: call.flow.root().element.name().into(),
        uptime_ms: call.control.started.elapsed().as_millis() as u64,
        health,
        disk_bytes: engine.disk_usage().total_bytes,
        components: components.into_iter().map(component).collect(),
        queues: queues.into_iter().map(queue).collect(),
        shards: shards.collect(),
    }))
}

fn component((item, place): (Item<'_>, usize)) -> Component {
    let ComponentReport { files_in, bytes_in, files_out, bytes_out, errors, .. } =
        item.snapshot.layout.component(place);
    let (id, name, state) = (item.id().into(), item.path(), run_status(item).to_lowercase());
    Component { id, name, state, files_in, bytes_in, files_out, bytes_out, errors }
}

fn queue((item, place): (Item<'_>, usize)) -> Queue {
    let (layout, percent) = (&item.snapshot.layout, |level: u64, most: u64| level.saturating_mul(100) / most.max(1));
    let (QueueReport { count, bytes, swapped, expired, .. }, limits) =
        (layout.queue(place), &layout.plan.connections[place]);
    let percent_full = percent(count, limits.max_count).max(percent(bytes, limits.max_bytes));
    Queue { id: item.id().into(), name: item.path(), count, bytes, percent_full, swapped, expired }
}
