use crate::courier::site_to_site_task;
use crate::timestamp;
use penstock_api::reporting::{Part, Recorded, Selection};
use penstock_api::{Choice, Event, FromText, List, Pattern, Reporter, ReportingTask, Result};
use serde_json::{Map, Value, json};

site_to_site_task! {
    /// Sends provenance events over site-to-site.
    ///
    /// Each run sends all that is new. Its position is made durable after each report that the destination has confirmed,
    /// so an event arrives at least once, and always with the same `eventId`. If provenance deletes events before they
    /// are sent, a bulletin says so. An event must pass every filter, and excluding wins over including.
    #[component(nifi = "org.apache.nifi.reporting.SiteToSiteProvenanceReportingTask")]
    pub struct SiteToSiteProvenanceReportingTask {
        /// Event types, between commas. The default is all of NiFi's, which leaves out TRANSFER.
        #[property("Event Type to Include", was = "s2s-prov-task-event-filter", expression = Environment)]
        kinds: Option<List<Kind>>,
        /// Event types, between commas.
        #[property("Event Type to Exclude", was = "s2s-prov-task-event-filter-exclude", expression = Environment)]
        other_kinds: Option<List<Kind>>,
        /// It must match all of the component's type.
        #[property("Component Type to Include", was = "s2s-prov-task-type-filter", expression = Environment)]
        types: Option<Pattern>,
        /// It must not match all of the component's type.
        #[property("Component Type to Exclude", was = "s2s-prov-task-type-filter-exclude", expression = Environment)]
        other_types: Option<Pattern>,
        /// Ids of components, or of groups at any level above them, between commas.
        #[property("Component ID to Include", was = "s2s-prov-task-id-filter", expression = Environment)]
        ids: Option<List>,
        /// Ids of components, or of groups at any level above them, between commas.
        #[property("Component ID to Exclude", was = "s2s-prov-task-id-filter-exclude", expression = Environment)]
        other_ids: Option<List>,
        /// It must match all of the component's name.
        #[property("Component Name to Include", was = "s2s-prov-task-name-filter", expression = Environment)]
        names: Option<Pattern>,
        /// It must not match all of the component's name.
        #[property("Component Name to Exclude", was = "s2s-prov-task-name-filter-exclude", expression = Environment)]
        other_names: Option<Pattern>,
        /// Where it begins if it has never run, or its state was cleared.
        #[property("Start Position", was = "start-position", default = "beginning-of-stream")]
        start: Start,
    }
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Start {
    /// With the oldest event that is kept.
    #[choice("beginning-of-stream", "Beginning of Stream")]
    Beginning,
    /// With the next event.
    #[choice("end-of-stream", "End of Stream")]
    End,
}

/// `None` is NiFi's UNKNOWN, which no event has here.
#[derive(PartialEq)]
struct Kind(Option<Event>);

impl FromText for Kind {
    fn from_text(text: &str) -> Result<Kind, String> {
        let known = Event::parse(text).map(Some).or(text.eq_ignore_ascii_case("UNKNOWN").then_some(None));
        let names = Event::ALL.iter().map(|kind| kind.name());
        known.map(Kind).ok_or_else(|| format!("`{text}` is no event type{}", penstock_api::did_you_mean(text, names)))
    }
}

const POSITION: &str = "position";

impl ReportingTask for SiteToSiteProvenanceReportingTask {
    async fn report(&mut self, cx: &Reporter) -> Result<()> {
        let mut position = cx.state(POSITION).await?;
        if position.is_none() && self.start == Start::End {
            return cx.set_state(POSITION, &cx.node().end_of_events().await?).await;
        }
        let kinds: Vec<Event> = Event::ALL.iter().copied().filter(|kind| self.takes_kind(*kind)).collect();
        loop {
            let selection = Selection { kinds: &kinds, parts: &|part| self.takes_part(part), limit: self.batch.get() };
            let next = cx.node().events(position.as_deref(), selection).await?;
            if position.as_ref() == Some(&next.position) {
                return Ok(());
            }
            if !next.events.is_empty() {
                let flow = cx.node().flow_name();
                self.send(cx, next.events.iter().map(|event| self.entry(event, &flow)).collect()).await?;
            }
            if next.has_lapsed {
                cx.warn("provenance may have deleted events before they were sent; raise its limits, or report less");
            }
            cx.set_state(POSITION, position.insert(next.position)).await?;
            if next.is_at_end {
                return Ok(());
            }
        }
    }
}

impl SiteToSiteProvenanceReportingTask {
    fn takes_kind(&self, kind: Event) -> bool {
        let has = |list: &List<Kind>| list.contains(&Kind(Some(kind)));
        self.kinds.as_ref().filter(|list| !list.is_empty()).map_or(kind != Event::Transfer, has)
            && !self.other_kinds.as_ref().is_some_and(has)
    }

    fn takes_part(&self, part: &Part) -> bool {
        let lineage = || part.groups.iter().map(|group| &**group).chain([part]);
        let has = |ids: &List| lineage().any(|it| ids.contains(&it.id) || ids.contains(&it.native_id));
        let passes = |text: &str, wanted: &Option<Pattern>, unwanted: &Option<Pattern>| {
            let matches = |pattern: &Pattern| pattern.matches(text).unwrap_or(false);
            wanted.as_ref().is_none_or(matches) && !unwanted.as_ref().is_some_and(matches)
        };
        self.ids.as_ref().is_none_or(|ids| ids.is_empty() || has(ids))
            && !self.other_ids.as_ref().is_some_and(has)
            && passes(&part.type_name, &self.types, &self.other_types)
            && passes(&part.name, &self.names, &self.other_names)
    }

    fn entry(&self, event: &Recorded, flow: &str) -> Value {
        let (none, after) = (Default::default(), &event.after.attributes);
        let before = event.before.as_ref().map_or(&none, |before| &before.attributes);
        let names = after.keys().chain(before.keys()).filter(|name| before.get(*name) != after.get(*name));
        let updated: Map<_, _> = names.map(|name| (name.clone(), json!(after.get(name)))).collect();
        let (part, group) = (&event.part, event.part.groups.first());
        let content = |side| format!("{}/nifi-api/provenance-events/{}/content/{side}", self.instance.base, event.id);
        json!({
            "eventId": event.uuid,
            "eventOrdinal": event.id,
            "eventType": event.kind.name(),
            "timestampMillis": event.wall_ms,
            "timestamp": timestamp(event.wall_ms),
            // NiFi's value for an event that was not timed.
            "durationMillis": -1,
            "lineageStart": event.lineage_wall_ms.unwrap_or(-1),
            "details": event.details,
            "componentId": part.id,
            "componentType": part.type_name,
            "componentName": part.name,
            "processGroupId": group.map(|group| &group.id),
            "processGroupName": group.map(|group| &group.name),
            "entityId": event.flowfile,
            "entityType": "org.apache.nifi.flowfile.FlowFile",
            "entitySize": event.after.size,
            "previousEntitySize": event.before.as_ref().and_then(|before| before.size),
            "updatedAttributes": updated,
            "previousAttributes": before,
            "actorHostname": self.instance.host,
            "contentURI": content("output"),
            "previousContentURI": content("input"),
            "parentIds": event.parents,
            "childIds": Vec::from_iter(event.parents.first().map(|_| &event.flowfile)),
            "transitUri": event.transit_uri,
            "remoteIdentifier": null,
            "alternateIdentifier": null,
            "platform": self.platform,
            "application": flow,
        })
    }
}
