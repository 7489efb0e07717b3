//! The node as reporting tasks see it. It runs on their threads, and hides nothing.

use super::provenance::nifi_type;
use super::status::{charted_name, measure, run_status};
use super::{bulletins, elements};
use crate::running::snapshot::{Item, Snapshot};
use crate::{Control, lock};
use penstock_api::reporting::{
    Answer, Bulletin, Events, Observed, Part, PartKind, Recorded, Selection, Status, Version,
};
use penstock_engine::{Catalog, Error, Result};
use penstock_flow::{Element, Role};
use penstock_provenance::{Cursor, Details, State};
use penstock_remote::as_uuid;
use std::any::Any;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// The engine holds it, so the two last as long as the process.
pub struct Observer(pub Arc<Control>);

impl Observed for Observer {
    fn flow_name(&self) -> String {
        self.0.flow().root().element.name().into()
    }

    fn part(&self, id: &str) -> Option<Part> {
        self.0.flow().get(id).map(part)
    }

    fn events<'a>(&'a self, after: Option<&'a str>, selection: Selection<'a>) -> Answer<'a, Events> {
        Box::pin(async move {
            let unreadable =
                |error| Error::retry(format_args!("the task's position cannot be read ({error}); clear its state"));
            let cursor = after.map_or(Ok(Cursor::default()), serde_json::from_str).map_err(unreadable)?;
            self.follow(cursor, selection).await
        })
    }

    fn end_of_events(&self) -> Answer<'_, String> {
        Box::pin(async { Ok(serde_json::to_string(&self.0.provenance.end().await?)?) })
    }

    fn bulletins(&self) -> Vec<Bulletin> {
        let (flow, mut all) = (self.0.flow(), vec![]);
        for (source, place) in bulletins::sources(flow.root()) {
            all.extend(flow.layout.component(place).bulletins.into_iter().map(|it| Bulletin {
                id: it.id,
                wall_ms: it.wall_ms,
                is_error: it.is_error,
                message: it.message,
                part: part(source),
            }));
        }
        all.sort_by_key(|bulletin| bulletin.id);
        all
    }

    fn status(&self) -> Vec<Status> {
        let flow = self.0.flow();
        let parts = flow.items().map(|item| (item, part(item))).filter(|(_, part)| part.kind != PartKind::Other);
        parts.map(|(item, part)| self.status_of(item, part)).collect()
    }

    fn certificate(&self) -> Option<&dyn Any> {
        Some(self.0.setup.site.tls.as_ref()?)
    }
}

impl Observer {
    async fn follow(&self, cursor: Cursor, selection: Selection<'_>) -> Result<Events> {
        let provenance = &self.0.provenance;
        let (end, has_lapsed) = (provenance.end().await?, provenance.has_lapsed(cursor.clone()).await?);
        let mut parts = self.parts(&provenance.catalog().await?);
        let unwanted: HashSet<u64> = parts.iter().filter(|it| !(selection.parts)(it.1)).map(|it| *it.0).collect();
        let kinds = selection.kinds.to_vec();
        let wanted = Arc::new(move |key, kind| kinds.contains(&kind) && !unwanted.contains(&key));
        let (mut events, cursor) = provenance.tail(cursor, selection.limit, wanted).await?;
        // The flow may have gained components meanwhile.
        if events.iter().any(|details| !parts.contains_key(&details.event.component)) {
            parts = self.parts(&provenance.catalog().await?);
            events.retain(|details| (selection.parts)(parts.entry(details.event.component).or_default()));
        }
        let uuids = provenance.uuids();
        let version = |state: State| Version { size: state.content.map(|it| it.size), attributes: state.attributes };
        let record = |Details { event, before, after, lineage_wall_ms }| Recorded {
            id: event.id,
            // Events and FlowFiles draw their ids from one stock.
            uuid: uuids.format(event.id),
            kind: event.kind,
            wall_ms: event.wall_ms,
            lineage_wall_ms,
            part: parts[&event.component].clone(),
            flowfile: uuids.format(event.flowfile),
            parents: event.parents.iter().map(|id| uuids.format(*id)).collect(),
            transit_uri: event.transit_uri().map(Into::into),
            details: event.reason().map(Into::into),
            before: Option::map(before, version),
            after: version(after),
        };
        let (position, is_at_end) = (serde_json::to_string(&cursor)?, cursor.has_reached(&end));
        Ok(Events { events: events.into_iter().map(record).collect(), position, is_at_end, has_lapsed })
    }

    /// All that has ever run, by key.
    fn parts(&self, catalog: &Catalog) -> HashMap<u64, Arc<Part>> {
        let flow = self.0.flow();
        let known = |(key, id): (u64, &str)| {
            let (name, type_name) = (catalog.name(key), nifi_type(catalog.type_name(key)).into());
            let gone = || Part { id: as_uuid(id), native_id: id.into(), name, type_name, ..Part::default() };
            (key, Arc::new(flow.get(id).map_or_else(gone, part)))
        };
        catalog.keys().filter_map(|key| Some((key, catalog.id(key)?))).map(known).collect()
    }

    fn status_of(&self, item: Item<'_>, part: Part) -> Status {
        let measures = measure(item, &|it| {
            let totals = it.totals();
            lock(&self.0.samples).recent(it.native(), totals)
        });
        let numbers =
            measures.into_iter().map(|(field, _, value)| (reported_name(item.role(), field), value)).collect();
        let mut status = Status { part, numbers, texts: vec![], counters: Default::default() };
        let layout = &item.snapshot.layout;
        match (item.element, item.ends(), item.planned()) {
            (Element::Connection(it), Some([source, destination]), Some(place)) => {
                let (limits, held) = (&layout.plan.connections[place], layout.queue(place));
                // NiFi writes zero for no limit.
                let [count, bytes] = [limits.max_count, limits.max_bytes].map(|most| most % u64::MAX);
                status.numbers.extend([("backPressureObjectThreshold", count), ("backPressureBytesThreshold", bytes)]);
                let is_full = held.count >= limits.max_count || held.bytes >= limits.max_bytes;
                status.texts = vec![
                    ("sourceId", source.id().into()),
                    ("sourceName", source.element.name().into()),
                    ("destinationId", destination.id().into()),
                    ("destinationName", destination.element.name().into()),
                    ("backPressureDataSizeThreshold", it.limits.back_pressure_size.to_string()),
                    ("isBackPressureEnabled", is_full.to_string()),
                ];
            }
            (Element::Processor(it), _, place) => {
                let node = if it.primary_node_only { "PRIMARY" } else { "ALL" };
                let texts = [
                    ("processorType", it.extension.short_type()),
                    ("runStatus", run_status(item)),
                    ("executionNode", node),
                ];
                status.texts = texts.map(|(name, text)| (name, text.into())).into();
                status.counters = place.map(|place| layout.component(place).counters).unwrap_or_default();
            }
            (Element::InputPort(_) | Element::OutputPort(_), ..) => {
                status.texts = vec![("runStatus", run_status(item).into())]
            }
            (Element::RemoteGroup(it), ..) => {
                let ports = item.contents();
                let active = ports.iter().filter(|port| run_status(**port) == "Running").count() as u64;
                status.numbers.extend([
                    ("activeRemotePortCount", active),
                    ("inactiveRemotePortCount", ports.len() as u64 - active),
                ]);
                let state = if elements::remote::is_transmitting(item) { "Transmitting" } else { "NotTransmitting" };
                status.texts.push(("transmissionStatus", state.into()));
                status.texts.extend(it.urls.first().map(|url| ("targetURI", url.to_string())));
            }
            _ => {}
        }
        status
    }
}

fn part(item: Item<'_>) -> Part {
    let planned = |flow: &Snapshot, place: usize| flow.layout.plan.components[place].type_name.clone();
    Part {
        id: item.id().into(),
        native_id: item.native().into(),
        name: match item.element {
            Element::Connection(it) if it.name.is_none() => super::wire::texts(&it.relationships).join(", "),
            element => element.name().into(),
        },
        kind: match item.role() {
            Role::Group => PartKind::Group,
            Role::Processor => PartKind::Processor,
            Role::Connection => PartKind::Connection,
            Role::InputPort => PartKind::InputPort,
            Role::OutputPort => PartKind::OutputPort,
            Role::RemoteGroup => PartKind::RemoteGroup,
            Role::ReportingTask => PartKind::ReportingTask,
            _ => PartKind::Other,
        },
        type_name: match item.planned().filter(|_| !matches!(item.role(), Role::Connection | Role::Group)) {
            Some(place) => nifi_type(&planned(item.snapshot, place)).into(),
            None => item.words().source_type.into(),
        },
        groups: item
            .lineage()
            .skip(1)
            .filter(|it| it.role() == Role::Group)
            .map(|it| Arc::new(bare_group(it)))
            .collect(),
    }
}

fn bare_group(group: Item<'_>) -> Part {
    let (id, native_id, name) = (group.id().into(), group.native().into(), group.element.name().into());
    Part { id, native_id, name, kind: PartKind::Group, ..Part::default() }
}

/// NiFi's status reporter has names of its own for the figures.
fn reported_name(role: Role, field: &'static str) -> &'static str {
    match (role, field) {
        (Role::Group, "bytesIn") => "inputContentSize",
        (Role::Group, "bytesOut") => "outputContentSize",
        (Role::Group, "bytesQueued") => "queuedContentSize",
        (Role::Group, "flowFilesSent" | "flowFilesReceived" | "bytesSent" | "bytesReceived") => field,
        (_, "bytesSent") => "sentContentSize",
        (_, "bytesReceived") => "receivedContentSize",
        (_, "taskCount") => "invocations",
        (_, "tasksDurationNanos" | "processingNanos") => "processingNanos",
        _ => charted_name(field),
    }
}
