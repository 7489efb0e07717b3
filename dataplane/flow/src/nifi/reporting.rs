//! Imports reporting tasks, and the services that an instance keeps outside its groups for them.

use super::importer::{Importer, Owner, finish, is_enabled};
use crate::document::{Fields, Node};
use crate::model::{Extension, Group, Identity, Property, ReportingTask, Text};
use crate::parameters::escape;

impl<'a> Importer<'a> {
    /// The services that enabled tasks use join the root group's. The others are left out, with a note.
    pub fn add_reporting_tasks(&mut self, root: &mut Group, tasks: &[&'a Node], services: &[&'a Node]) {
        let owner = Owner { id: &root.identity.id, path: "" };
        let mut used: Vec<Text> = vec![];
        let values =
            |extension: &Extension| Vec::from_iter(extension.properties.iter().flat_map(|it| it.value.clone()));
        for node in tasks.iter().filter(|node| !node.is_blank()) {
            let (mut fields, identity) = self.open(node, owner, "Reporting task");
            let extension = self.extension(&mut fields, &mut root.parameters);
            let task = self.reporting_task(fields, identity, extension);
            used.extend(values(&task.extension).into_iter().filter(|_| task.enabled));
            root.reporting_tasks.push(task);
        }
        let mut unused: Vec<&Node> = services.iter().copied().filter(|node| !node.is_blank()).collect();
        while let Some(value) = used.pop() {
            let ids = |node: &'a Node| ["identifier", "instanceIdentifier", "id"].map(|key| node.get(key)?.as_str());
            for node in unused.extract_if(.., |node| ids(node).contains(&Some(value.as_str()))) {
                let service = self.service(node, owner, &mut root.parameters);
                used.extend(values(&service.extension));
                root.services.push(service);
            }
        }
        for node in unused {
            let name = node.get("name").and_then(Node::as_str).unwrap_or_default();
            self.report.note(name, node.at, "this service is outside the root group, and no reporting task needs it");
        }
    }

    /// MiNiFi's older way to declare the provenance reporter.
    pub fn provenance_reporting(&self, node: &'a Node) -> ReportingTask {
        const NAME: &str = "Provenance Reporting";
        let (mut fields, name) = (Fields::new(node, NAME, self.report), Text::new(NAME, node.at));
        let identity = Identity { id: name.clone(), name, comments: fields.filled("comment"), position: None };
        let keys = [
            ("destination url|url", "Destination URL"),
            ("port name", "Input Port Name"),
            ("originating url", "Instance URL"),
            ("use compression", "Compress Events"),
            ("timeout", "Communications Timeout"),
            ("batch size", "Batch Size"),
        ];
        let property = |(key, name)| {
            let value = fields.filled(key)?;
            Some(Property { name: Text::new(name, value.at), value: Some(Text::new(escape(&value), value.at)) })
        };
        let extension = Extension {
            type_name: Text::new("SiteToSiteProvenanceReportingTask", node.at),
            properties: keys.into_iter().filter_map(property).collect(),
            ..Extension::default()
        };
        self.reporting_task(fields, identity, extension)
    }

    fn reporting_task(&self, mut fields: Fields<'a>, identity: Identity, extension: Extension) -> ReportingTask {
        let strategy = fields.or("schedulingStrategy|scheduling strategy", "TIMER_DRIVEN");
        let schedule = match fields.filled("schedulingPeriod|scheduling period") {
            None if strategy == "TIMER_DRIVEN" => ReportingTask::default().schedule,
            _ => self.schedule(&mut fields, &strategy),
        };
        let task = ReportingTask { identity, extension, enabled: is_enabled(&mut fields), schedule };
        fields.skip("availability");
        finish(fields);
        task
    }
}
