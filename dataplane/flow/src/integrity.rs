//! The checks and the ordering that every reader's result goes through.

use std::collections::{HashMap, HashSet};

use crate::model::{Flow, Group, LoadBalance, Text, path};
use crate::problem::Report;

/// Keeps every flow that is read shallow enough to be written in, and read back from, any format.
const MAX_GROUP_DEPTH: usize = 40;

pub fn settle(flow: &mut Flow, report: &Report) {
    let mut names = HashSet::new();
    for name in flow.contexts.iter().map(|context| &context.name).filter(|name| !names.insert(name.as_str())) {
        report.invalid("", name.at, format!("two parameter contexts are named `{name}`"));
    }
    let mut ids = HashMap::from([(flow.root.identity.id.value.clone(), "the flow".to_owned())]);
    for (id, name) in flow.contexts.iter().filter_map(|context| Some((context.id.as_ref()?, &context.name))) {
        if ids.insert(id.value.clone(), format!("the parameter context `{name}`")).is_some() {
            report.invalid(name, id.at, format!("the id `{id}` is taken; give the context another"));
        }
    }
    settle_group(&mut flow.root, "", 0, &mut ids, report);
}

fn settle_group(group: &mut Group, here: &str, depth: usize, ids: &mut HashMap<String, String>, report: &Report) {
    if depth == MAX_GROUP_DEPTH + 1 {
        report.invalid(here, group.identity.name.at, format!("groups are nested more than {MAX_GROUP_DEPTH} deep"));
    }
    let mut claim = |id: &Text, owner: &str| {
        if let Some(first) = ids.insert(id.value.clone(), format!("`{owner}` (line {})", id.at.line)) {
            report.invalid(
                owner,
                id.at,
                format!("the id `{id}` also belongs to {first}; give one another name or `id`"),
            );
        }
    };
    let identities = (group.extensions().map(|(identity, ..)| identity))
        .chain(group.input_ports.iter().chain(&group.output_ports).map(|port| &port.identity))
        .chain(&group.funnels)
        .chain(group.remote_groups.iter().flat_map(|r| r.ports().map(|port| &port.identity).chain([&r.identity])))
        .chain(group.groups.iter().map(|child| &child.identity));
    for identity in identities {
        claim(&identity.id, &path(here, &identity.name));
    }
    group.labels.iter().flat_map(|label| &label.id).for_each(|id| claim(id, "a label"));
    for connection in &group.connections {
        let owner = connection.name.as_ref().unwrap_or(&connection.id);
        claim(&connection.id, owner);
        if connection.load_balance == LoadBalance::ByAttribute && connection.partition_attribute.is_none() {
            report.invalid(owner, connection.id.at, "load balancing by attribute needs a `partition-attribute`");
        }
    }

    // The formats list these in different orders, and the order means nothing.
    group.connections.sort_by(|a, b| a.id.value.cmp(&b.id.value));
    for processor in &mut group.processors {
        processor.auto_terminated.sort_by(|a, b| a.value.cmp(&b.value));
        processor.auto_terminated.dedup();
    }
    for child in &mut group.groups {
        let child_path = path(here, &child.identity.name);
        settle_group(child, &child_path, depth + 1, ids, report);
    }
}
