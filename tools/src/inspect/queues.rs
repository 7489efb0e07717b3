//! `penstock inspect queues`.

use super::Stopped;
use crate::Outcome;
use bytesize::ByteSize;
use penstock_storage::Holding;
use serde_json::{Value, json};
use std::io::Write;

pub(super) async fn show(stopped: &Stopped, as_json: bool) -> Outcome {
    let census = stopped.census().await?;
    let mut rows: Vec<_> = (census.queues.iter())
        .map(|(queue, holdings)| {
            let swapped = holdings.iter().filter(|holding| matches!(holding, Holding::Block(_))).map(Holding::count);
            let (count, bytes) = (holdings.iter().map(Holding::count), holdings.iter().map(Holding::content_bytes));
            (*queue, count.sum::<u64>(), swapped.sum::<u64>(), bytes.sum::<u64>())
        })
        .collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.3));
    let (usage, mut out) = (stopped.node.usage(0), std::io::stdout().lock());
    if as_json {
        let queue = |&(queue, count, swapped, bytes): &(u64, u64, u64, u64)| {
            let (name, id) = (stopped.catalog.name(queue), stopped.catalog.id(queue));
            json!({ "name": name, "id": id, "flowfiles": count, "swapped": swapped, "content_bytes": bytes })
        };
        let (queues, damage) = (rows.iter().map(queue).collect::<Value>(), stopped.node.damage());
        let all = json!({ "queues": queues, "disk_bytes": usage.total_bytes, "provenance_bytes": usage.provenance_bytes, "damage": damage });
        return Ok(writeln!(out, "{all}")?);
    }
    writeln!(out, "{:>12} {:>12} {:>11}  CONNECTION", "FLOWFILES", "SWAPPED", "CONTENT")?;
    for (queue, count, swapped, bytes) in rows {
        writeln!(
            out,
            "{count:>12} {swapped:>12} {:>11}  {}",
            ByteSize(bytes).to_string(),
            stopped.catalog.name(queue)
        )?;
    }
    let (total, provenance) = (ByteSize(usage.total_bytes), ByteSize(usage.provenance_bytes));
    writeln!(out, "\n{total} on disk, of which {provenance} is provenance; {} keys of state", census.state.len())?;
    Ok(usage
        .volumes
        .iter()
        .try_for_each(|(path, room, _)| writeln!(out, "{} of room on {}", ByteSize(*room), path.display()))?)
}
