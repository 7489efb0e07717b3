use crate::courier::site_to_site_task;
use crate::{random_uuid, timestamp};
use penstock_api::reporting::{PartKind, Status};
use penstock_api::{Pattern, Reporter, ReportingTask, Result};
use serde_json::{Value, json};

site_to_site_task! {
    /// Sends the status of groups, processors, connections and ports over site-to-site.
    ///
    /// Counts are of the last five minutes. Those of NiFi's fields that Penstock does not measure, such as threads and
    /// bytes read, have no value.
    #[component(nifi = "org.apache.nifi.reporting.SiteToSiteStatusReportingTask")]
    pub struct SiteToSiteStatusReportingTask {
        /// It must match all of the `componentType`. A group that does not is still looked into.
        #[property(
            "Component Type Filter Regex",
            default = "(Processor|ProcessGroup|RemoteProcessGroup|RootProcessGroup|Connection|InputPort|OutputPort)",
            expression = Environment
        )]
        types: Pattern,
        /// It must match all of the component's name.
        #[property("Component Name Filter Regex", default = ".*", expression = Environment)]
        names: Pattern,
    }
}

impl ReportingTask for SiteToSiteStatusReportingTask {
    async fn report(&mut self, cx: &Reporter) -> Result<()> {
        let (flow, wall_ms, mut entries) = (cx.node().flow_name(), jiff::Timestamp::now().as_millisecond(), vec![]);
        for status in cx.node().status() {
            let Some((kind, unmeasured)) = shape(&status) else { continue };
            if self.types.matches(kind)? && self.names.matches(&status.part.name)? {
                let mut entry = self.entry(&status, kind, &flow, wall_ms);
                unmeasured.split(' ').for_each(|name| _ = &mut entry[name]);
                entries.push(entry);
            }
        }
        for batch in entries.chunks(self.batch.get()) {
            self.send(cx, batch.to_vec()).await?;
        }
        Ok(())
    }
}

impl SiteToSiteStatusReportingTask {
    fn entry(&self, status: &Status, kind: &str, flow: &str, wall_ms: i64) -> Value {
        let (part, parent) = (&status.part, status.part.groups.first());
        // NiFi calls the root this here, whatever its name.
        let below_root = part.groups.iter().rev().skip(1).map(|group| group.name.as_str());
        let path: Vec<&str> = ["NiFi Flow"].into_iter().chain(below_root).collect();
        let mut entry = json!({
            "statusId": random_uuid(),
            "timestampMillis": wall_ms,
            "timestamp": timestamp(wall_ms),
            "actorHostname": self.instance.host,
            "componentType": kind,
            "componentName": part.name,
            "parentId": parent.map(|parent| &parent.id),
            "parentName": parent.map(|parent| &parent.name),
            "parentPath": parent.map(|_| path.join(" / ")),
            "platform": self.platform,
            "application": flow,
            "componentId": part.id,
        });
        status.numbers.iter().for_each(|(name, number)| entry[name] = json!(number));
        status.texts.iter().for_each(|(name, text)| entry[name] = json!(text));
        if !status.counters.is_empty() {
            entry["counters"] = json!(status.counters);
        }
        entry
    }
}

/// NiFi's name for its kind, and NiFi's fields for which it may have no value.
fn shape(status: &Status) -> Option<(&'static str, &'static str)> {
    const GROUP: &str = "bytesRead bytesWritten bytesReceived bytesSent flowFilesReceived flowFilesSent activeThreadCount \
                         terminatedThreadCount versionedFlowState";
    const PORT: &str = "activeThreadCount bytesReceived bytesSent flowFilesReceived flowFilesSent transmitting";
    Some(match status.part.kind {
        PartKind::Group if status.part.groups.is_empty() => ("RootProcessGroup", GROUP),
        PartKind::Group => ("ProcessGroup", GROUP),
        PartKind::Processor => (
            "Processor",
            "averageLineageDurationMS bytesRead bytesWritten bytesReceived bytesSent flowFilesRemoved flowFilesReceived \
             flowFilesSent activeThreadCount terminatedThreadCount counters",
        ),
        PartKind::Connection => ("Connection", "maxQueuedBytes maxQueuedCount"),
        PartKind::InputPort => ("InputPort", PORT),
        PartKind::OutputPort => ("OutputPort", PORT),
        PartKind::RemoteGroup => ("RemoteProcessGroup", "activeThreadCount averageLineageDuration"),
        PartKind::ReportingTask | PartKind::Other => return None,
    })
}
