use crate::courier::site_to_site_task;
use crate::{random_uuid, timestamp};
use penstock_api::reporting::{Bulletin, PartKind};
use penstock_api::{Reporter, ReportingTask, Result};
use serde_json::{Value, json};
use std::collections::BTreeSet;

site_to_site_task! {
    /// Sends bulletins over site-to-site.
    ///
    /// As in NiFi, a node keeps only the last five of each component, in memory, so more than that between two runs are
    /// not all sent.
    #[component(nifi = "org.apache.nifi.reporting.SiteToSiteBulletinReportingTask")]
    pub struct SiteToSiteBulletinReportingTask {
        #[state]
        sent: BTreeSet<u64>,
    }
}

impl ReportingTask for SiteToSiteBulletinReportingTask {
    async fn report(&mut self, cx: &Reporter) -> Result<()> {
        let (old, new): (Vec<_>, Vec<_>) = cx.node().bulletins().into_iter().partition(|it| self.sent.contains(&it.id));
        self.sent = old.iter().map(|bulletin| bulletin.id).collect();
        for batch in new.chunks(self.batch.get()) {
            self.send(cx, batch.iter().map(|bulletin| self.entry(bulletin)).collect()).await?;
            self.sent.extend(batch.iter().map(|bulletin| bulletin.id));
        }
        Ok(())
    }
}

impl SiteToSiteBulletinReportingTask {
    fn entry(&self, bulletin: &Bulletin) -> Value {
        let (part, group) = (&bulletin.part, bulletin.part.groups.first());
        let source_type = match part.kind {
            PartKind::Processor => "PROCESSOR",
            PartKind::InputPort => "INPUT_PORT",
            PartKind::OutputPort => "OUTPUT_PORT",
            PartKind::ReportingTask => "REPORTING_TASK",
            _ if part.type_name.starts_with("Remote") => "REMOTE_PROCESS_GROUP",
            _ => "FLOW_CONTROLLER",
        };
        let path: Vec<&str> = part.groups.iter().rev().map(|group| group.name.as_str()).collect();
        json!({
            "objectId": random_uuid(),
            "platform": self.platform,
            "bulletinId": bulletin.id,
            "bulletinCategory": "Log Message",
            "bulletinGroupId": group.map(|group| &group.id),
            "bulletinGroupName": group.map(|group| &group.name),
            "bulletinGroupPath": group.map(|_| path.join(" / ")),
            "bulletinLevel": if bulletin.is_error { "ERROR" } else { "WARNING" },
            "bulletinMessage": bulletin.message,
            "bulletinNodeAddress": null,
            "bulletinNodeId": null,
            "bulletinSourceId": part.id,
            "bulletinSourceName": part.name,
            "bulletinSourceType": source_type,
            "bulletinTimestamp": timestamp(bulletin.wall_ms),
            "bulletinFlowFileUuid": null,
        })
    }
}
