//! `penstock inspect events`.

use super::Stopped;
use crate::{Failure, Outcome};
use penstock_storage::attributes;
use penstock_storage::provenance::{self, Event, Filter};
use serde_json::{Map, Value, json};
use std::io::{BufWriter, Write};

pub(super) async fn list(stopped: &Stopped, uuid: Option<&str>) -> Outcome {
    let mut filter = Filter::default();
    if let Some(uuid) = uuid {
        let id = stopped
            .uuids
            .parse(uuid.trim())
            .ok_or_else(|| Failure::new(format_args!("`{uuid}` is no FlowFile of this node")))?;
        filter.flowfiles = Some(id..id.saturating_add(1));
    }
    let (mut out, mut written) = (BufWriter::new(std::io::stdout()), Ok(()));
    let visit = |event: &Event<'_>| {
        if written.is_ok() {
            written = writeln!(out, "{}", as_json(stopped, event));
        }
    };
    provenance::scan(stopped.host.clone(), stopped.node.clone(), &filter, visit).await?;
    Ok(written.and_then(|()| out.flush())?)
}

fn as_json(stopped: &Stopped, event: &Event<'_>) -> Value {
    let set = event
        .change
        .iter()
        .flat_map(|change| change.attributes)
        .flat_map(attributes::entries)
        .map(|(key, value)| (key.name().into(), value.into()));
    json!({
        "id": event.id.to_string(),
        "time": jiff::Timestamp::from_millisecond(event.wall_ms).unwrap_or_default().to_string(),
        "type": event.kind.name(),
        "component": stopped.catalog.name(event.component),
        "uuid": stopped.uuids.format(event.flowfile),
        "parents": event.parents().map(|id| stopped.uuids.format(id)).collect::<Vec<_>>(),
        "relationship": event.change.map(|change| change.relationship),
        "connection": event.change.and_then(|change| change.queue).map(|queue| stopped.catalog.name(queue)),
        "detail": event.detail,
        "attributes": set.collect::<Map<_, _>>(),
        "content_bytes": event.change.and_then(|change| change.content).map(|content| content.size()),
    })
}
