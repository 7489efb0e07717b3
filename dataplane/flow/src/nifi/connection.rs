//! Imports connections, and finds the components at their ends.

use std::collections::{HashMap, HashSet};

use super::importer::{Importer, Owner, finish, note, point};
use crate::document::{Fields, Node};
use crate::model::{Connection, Group, Identity, LoadBalance, QueueLimits, Text, path};
use crate::yaml::connection_id;

impl<'a> Importer<'a> {
    pub fn connect(&mut self, group: &mut Group, nodes: impl Iterator<Item = &'a Node>, owner: Owner) {
        let (sources, destinations) = (self.ends(group, &SOURCE), self.ends(group, &DESTINATION));
        let processors: HashSet<&str> = group.processors.iter().map(|p| p.identity.id.as_str()).collect();
        let mut connections = Vec::new();
        for node in nodes {
            let mut fields = Fields::new(node, owner.path, self.report);
            let name = fields.filled("name");
            let label = name.as_deref().or_else(|| node.get("identifier").or(node.get("id"))?.as_str());
            fields.component = path(owner.path, label.unwrap_or("connection"));
            let (source, destination) =
                (sources.find(&mut fields, &SOURCE), destinations.find(&mut fields, &DESTINATION));
            let (Some(source), Some(destination)) = (source, destination) else { continue };

            let keys = "selectedRelationships|relationship|source relationship names|source relationship name";
            let (mut relationships, mut seen) = (fields.texts(keys), HashSet::new());
            let is_processor = processors.contains(source.as_str());
            relationships.retain(|name| is_processor && seen.insert(name.value.clone()));
            if is_processor && relationships.is_empty() {
                fields.invalid(node.at, "this connection carries none of its source's relationships");
                continue;
            }
            let default_id = connection_id(&source, relationships.first().map_or("", Text::as_str), &destination);
            let id = self.id(&mut fields, owner, Text::new(default_id, node.at));
            let settings = settings(fields, &group.connection_defaults);
            connections.push(Connection { id, name, source, destination, relationships, ..settings });
        }

        // In NiFi, connecting a relationship ends its auto-termination.
        let routed: HashSet<_> = connections
            .iter()
            .flat_map(|c| c.relationships.iter().map(|name| (c.source.as_str(), name.as_str())))
            .collect();
        for processor in &mut group.processors {
            processor.auto_terminated.retain(|name| !routed.contains(&(processor.identity.id.as_str(), name.as_str())));
        }
        group.connections = connections;
    }

    fn ends(&self, group: &Group, side: &Side) -> Ends {
        let mut ends = Ends::default();
        let mut add = |owner: &Identity, component: &Identity| {
            for alias in self.aliases(&component.id) {
                for owner in self.aliases(&owner.id).iter().map(String::as_str).chain([""]) {
                    ends.0.entry((owner.to_owned(), alias.clone())).or_insert_with(|| component.id.value.clone());
                }
            }
        };
        let own_ports = if side.is_source { &group.input_ports } else { &group.output_ports };
        let own = group
            .processors
            .iter()
            .map(|p| &p.identity)
            .chain(&group.funnels)
            .chain(own_ports.iter().map(|p| &p.identity));
        own.for_each(|component| add(&group.identity, component));
        for child in &group.groups {
            let ports = if side.is_source { &child.output_ports } else { &child.input_ports };
            ports.iter().for_each(|port| add(&child.identity, &port.identity));
        }
        for remote in &group.remote_groups {
            let ports = if side.is_source { &remote.output_ports } else { &remote.input_ports };
            ports.iter().for_each(|port| add(&remote.identity, &port.identity));
        }
        ends
    }
}

/// The keys that describe one end of a connection.
struct Side {
    is_source: bool,
    nested: &'static str,
    id: &'static str,
    group: &'static str,
}

const SOURCE: Side =
    Side { is_source: true, nested: "source", id: "sourceId|source id|source name", group: "sourceGroupId" };
const DESTINATION: Side = Side {
    is_source: false,
    nested: "destination",
    id: "destinationId|destination id|destination name",
    group: "destinationGroupId",
};

/// Ids in the model, by what the file calls a component's group (or by nothing) and the component.
#[derive(Default)]
struct Ends(HashMap<(String, String), String>);

impl Ends {
    fn find(&self, fields: &mut Fields, side: &Side) -> Option<Text> {
        let (mut ids, mut group) = (fields.texts(side.id), fields.filled(side.group));
        if let Some(node) = fields.node(side.nested) {
            let mut end = fields.nested(node);
            (ids, group) = (end.texts("instanceIdentifier|id"), end.filled("groupId"));
        }
        let lookup = |group: &str, id: &Text| Some(Text::new(self.0.get(&(group.to_owned(), id.to_string()))?, id.at));
        let found =
            ids.iter().find_map(|id| lookup(group.as_deref().unwrap_or_default(), id).or_else(|| lookup("", id)));
        if found.is_none() {
            let (at, id) = ids.last().map_or((fields.at, ""), |id| (id.at, id.as_str()));
            fields.invalid(at, format!("this connection's {} `{id}` is not in its group", side.nested));
        }
        found
    }
}

fn settings(mut fields: Fields, defaults: &QueueLimits) -> Connection {
    let count = "backPressureObjectThreshold|maxWorkQueueSize|max work queue size";
    let size = "backPressureDataSizeThreshold|maxWorkQueueDataSize|max work queue data size";
    let load_balance = fields.choice("loadBalanceStrategy").unwrap_or_default();
    let attribute = fields.filled("partitioningAttribute|loadBalancePartitionAttribute");
    let bends = fields.each("bends").into_iter().chain(fields.entries("bendPoints").iter().map(|(_, node)| node));
    let connection = Connection {
        bends: bends.filter_map(point).collect(),
        limits: QueueLimits {
            back_pressure_count: fields.count(count).unwrap_or_else(|| defaults.back_pressure_count.clone()),
            back_pressure_size: fields.or(size, defaults.back_pressure_size.clone()),
            expiration: fields.or("flowFileExpiration|flowfile expiration", defaults.expiration.clone()),
        },
        prioritizers: fields.prioritizers("prioritizers|queuePrioritizerClass|queue prioritizer class"),
        load_balance,
        // NiFi keeps the attribute after the strategy was changed to one that has no use for it.
        partition_attribute: attribute.filter(|_| load_balance == LoadBalance::ByAttribute),
        load_balance_compression: fields.choice("loadBalanceCompression").unwrap_or_default(),
        ..Connection::default()
    };
    note(&mut fields, "swap threshold", "--memory decides what is swapped");
    // MiNiFi C++ has never read `destination relationship name`.
    fields.skip("destination relationship name");
    fields.skip("comments|comment|position|sourceType|destinationType|loadBalanceStatus|availableRelationships");
    finish(fields);
    connection
}
