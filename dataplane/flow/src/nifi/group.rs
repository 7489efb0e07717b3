//! Imports a process group and all that it holds.

use super::importer::{Importer, Owner, finish, is_enabled, note, pairs, point};
use super::{later_relationships, minifi_cpp};
use crate::document::{Fields, Node};
use crate::model::{ContentStorage, Group, Identity, Label, Point, QueueLimits, ROOT_ID, Stateless, Text};
use crate::{Format, Kind};

impl<'a> Importer<'a> {
    pub fn root(&mut self, node: &'a Node) -> Group {
        let mut fields = Fields::new(node, "", self.report);
        let identity = Identity {
            id: self.id(&mut fields, Owner { id: "", path: "" }, ROOT_ID.into()),
            name: fields.or("name", "flow"),
            comments: fields.filled("comments|comment"),
            position: fields.node("position").and_then(point),
        };
        let limits = if self.format.is_minifi_cpp() { minifi_cpp::queue_limits() } else { QueueLimits::default() };
        let mut root = self.group(&mut fields, identity, &limits);
        finish(fields);
        if self.is_instance() || self.format == Format::Template && self.predates_parameters {
            root.input_ports.iter_mut().chain(&mut root.output_ports).for_each(|port| port.public = true);
        }
        root
    }

    pub fn group(&mut self, fields: &mut Fields<'a>, identity: Identity, inherited: &QueueLimits) -> Group {
        fields.absorb("contents");
        let (id, path) = (identity.id.clone(), fields.component.clone());
        let owner = Owner { id: &id, path: &path };
        let mut group = self.settings(fields, identity, inherited);
        self.list_external(fields, "externalControllerServiceReferences");
        let mut each = |keys| fields.each(keys).into_iter().filter(|node| !node.is_blank());
        for node in each("controllerServices|controllerService|Controller Services") {
            group.services.push(self.service(node, owner, &mut group.parameters));
        }
        let processors = Vec::from_iter(each("processors|processor|Processors"));
        for node in &processors {
            group.processors.push(self.processor(node, owner, &mut group.parameters));
        }
        group.input_ports =
            each("inputPorts|inputPort|Input Ports").map(|node| self.port(node, owner, false)).collect();
        group.output_ports =
            each("outputPorts|outputPort|Output Ports").map(|node| self.port(node, owner, true)).collect();
        group.funnels = each("funnels|funnel|Funnels").map(|node| self.funnel(node, owner)).collect();
        group.remote_groups =
            each("remoteProcessGroups|remoteProcessGroup|Remote Process Groups|Remote Processing Groups")
                .map(|node| self.remote_group(node, owner))
                .collect();
        for node in each("processGroups|processGroup|Process Groups") {
            let (mut fields, identity) = self.open(node, owner, "Group");
            group.groups.push(self.group(&mut fields, identity, &group.connection_defaults));
            finish(fields);
        }
        group.labels = each("labels|label").map(label).collect();
        self.connect(&mut group, each("connections|connection|Connections"), owner);
        if self.is_xml() || self.format == Format::MinifiJava {
            later_relationships::route(&mut group, &processors, &path, self.report);
        }

        let is_empty = group.processors.is_empty() && group.connections.is_empty() && group.groups.is_empty();
        if let Some(coordinates) = fields.node("versionedFlowCoordinates").filter(|_| is_empty) {
            let message = "this group's contents are kept in a registry; download the whole flow definition from NiFi";
            self.report.problem(&path, Kind::Environment, coordinates.at, message);
        }
        group
    }

    fn settings(&self, fields: &mut Fields, identity: Identity, inherited: &QueueLimits) -> Group {
        note(fields, "logFileSuffix", "there is one log");
        note(fields, "template", "a template that is stored in a flow does not run");
        fields.skip(
            "versionControlInformation|runningCount|stoppedCount|invalidCount|disabledCount|activeRemotePortCount|\
             inactiveRemotePortCount|inputPortCount|outputPortCount|localInputPortCount|localOutputPortCount|\
             publicInputPortCount|publicOutputPortCount|upToDateCount|locallyModifiedCount|staleCount|\
             locallyModifiedAndStaleCount|syncFailureCount|parameterContext|version",
        );
        let variables = pairs(fields, "variables", "variable", self.is_xml());
        let context = fields.filled("parameterContextName|parameterContextId|Parameter Context Name");
        let stateless = Stateless::default();
        Group {
            identity,
            context: context.map(|context| self.context_name(context)),
            variables: variables
                .into_iter()
                .filter_map(|(name, node)| fields.scalar(&name, node).map(|v| (name, v)))
                .collect(),
            concurrency: fields.choice("flowFileConcurrency|flowfileConcurrency").unwrap_or_default(),
            outbound_policy: fields.choice("flowFileOutboundPolicy|flowfileOutboundPolicy").unwrap_or_default(),
            engine: fields.choice("executionEngine").unwrap_or_default(),
            stateless: Stateless {
                enabled: is_enabled(fields),
                concurrent_tasks: fields.count("maxConcurrentTasks").unwrap_or(stateless.concurrent_tasks),
                timeout: fields.or("statelessFlowTimeout", stateless.timeout),
                content: content_storage(fields),
            },
            connection_defaults: QueueLimits {
                back_pressure_count: fields
                    .count("defaultBackPressureObjectThreshold")
                    .unwrap_or_else(|| inherited.back_pressure_count.clone()),
                back_pressure_size: fields
                    .or("defaultBackPressureDataSizeThreshold", inherited.back_pressure_size.clone()),
                expiration: fields.or("defaultFlowFileExpiration", inherited.expiration.clone()),
            },
            ..Group::default()
        }
    }

    fn funnel(&mut self, node: &'a Node, owner: Owner) -> Identity {
        let (fields, identity) = self.open(node, owner, "Funnel");
        finish(fields);
        identity
    }
}

/// NiFi has spelled it as a place and as a budget. It writes the default even in a group that inherits another.
fn content_storage(fields: &mut Fields) -> ContentStorage {
    let budgets = ["statelessFlowFileContentInMemoryMax", "statelessFlowFileContentInMemoryHeapPercentage"];
    let has_budget = budgets.map(|key| fields.filled(key).is_some_and(|it| it.contains(|c| matches!(c, '1'..='9'))));
    let is_in_memory = fields.choice("statelessContentStorageLocation") == Some(ContentStorage::Memory);
    if is_in_memory || has_budget.contains(&true) { ContentStorage::Memory } else { ContentStorage::Inherited }
}

/// A label is only drawn, so nothing else in it can matter.
fn label(node: &Node) -> Label {
    let size = node.get("size").unwrap_or(node);
    let number = |key| size.get(key).and_then(Node::as_str);
    Label {
        id: None,
        text: node.get("label").or(node.get("value")).and_then(Node::text).unwrap_or_else(|| Text::new("", node.at)),
        position: node.get("position").and_then(point),
        size: number("width").zip(number("height")).and_then(|(width, height)| Point::parse(width, height)),
    }
}
