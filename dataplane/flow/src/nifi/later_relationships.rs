//! Relationships that NiFi added later, for which an older file cannot have a route.

use crate::document::Node;
use crate::model::{Group, Text, path};
use crate::problem::Report;

struct Later {
    kind: &'static str,
    name: &'static str,
    /// The relationship that took its FlowFiles until then.
    before: &'static str,
    since: (u32, u32),
}

const LATER: &[Later] = &[
    Later { kind: "ControlRate", name: "failure", before: "success", since: (0, 4) },
    Later { kind: "ExecuteStreamCommand", name: "nonzero status", before: "output stream", since: (1, 5) },
];

/// Gives each the routes of the one that it was split from. `nodes` are the group's processors, in its order.
pub fn route(group: &mut Group, nodes: &[&Node], here: &str, report: &Report) {
    for (processor, node) in group.processors.iter_mut().zip(nodes) {
        let Some(later) = LATER.iter().find(|later| later.kind == processor.extension.short_type()) else { continue };
        let outgoing = group.connections.iter_mut().filter(|connection| connection.source == processor.identity.id);
        let mut lists = Vec::from_iter(outgoing.map(|connection| &mut connection.relationships));
        lists.push(&mut processor.auto_terminated);
        let has = |list: &[Text], name| list.iter().any(|listed| *listed == name);
        if lists.iter().any(|list| has(list, later.name)) || !predates(node, later) {
            continue;
        }
        let (Later { name, before, .. }, at) = (later, processor.identity.name.at);
        lists.into_iter().filter(|list| has(list, before)).for_each(|list| list.push(Text::new(*name, at)));
        let message = format!("`{name}` is newer than this file, so it goes where `{before}` does, as it did then");
        report.note(&path(here, &processor.identity.name), at, message);
    }
}

/// A template lists the relationships that it knew. Other files have the version of a bundle, or are older than bundles.
fn predates(processor: &Node, later: &Later) -> bool {
    let listed = processor.entries().iter().filter(|(key, _)| *key == "relationships");
    let listed = Vec::from_iter(listed.filter_map(|(_, relationship)| relationship.get("name")?.as_str()));
    let version = processor.get("bundle").and_then(|bundle| {
        let mut numbers = bundle.get("version")?.as_str()?.split('.').map_while(|number| number.parse().ok());
        numbers.next().zip(numbers.next())
    });
    if listed.is_empty() { version.is_none_or(|version| version < later.since) } else { !listed.contains(&later.name) }
}
