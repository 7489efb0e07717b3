//! Changes to an imported flow that only the components' declarations can tell.
//!
//! They go into the model, so that the YAML which is written from it is as valid as the file was.

use super::{Environment, compile_flow};
use crate::model::{Connection, Flow, Group, Identity, Text, path};
use crate::yaml::connection_id;
use crate::{Format, Kind, Problem};

pub(super) enum Amendment {
    /// A property that MiNiFi C++ passes over.
    Unset(String),
    /// An auto-terminated relationship that no longer exists.
    Forget(String),
    /// A relationship with no route, which MiNiFi C++ allows.
    Hold(String),
}

/// Gives a note for each change that is worth one.
pub fn amend(flow: &mut Flow, format: Format, environment: Environment<'_>) -> Vec<Problem> {
    /// A property that is dropped can bring relationships to light.
    const ROUNDS: usize = 2;
    let mut notes = vec![];
    for _ in (0..ROUNDS).filter(|_| format != Format::Native) {
        let amendments = compile_flow(flow, format, environment, None).1;
        if amendments.is_empty() {
            break;
        }
        apply(&mut flow.root, "", &amendments, &mut notes);
    }
    notes
}

fn apply(group: &mut Group, here: &str, amendments: &[(String, Amendment)], notes: &mut Vec<Problem>) {
    for processor in &mut group.processors {
        let (Identity { id, name, .. }, properties) = (&processor.identity, &mut processor.extension.properties);
        let mut note = |at, message| notes.push(Problem::new(&path(here, name), Kind::Unsupported, message, at));
        for (_, amendment) in amendments.iter().filter(|(owner, _)| *owner == id.value) {
            match amendment {
                Amendment::Unset(name) => {
                    let unset = properties.extract_if(.., |property| property.name.value == *name);
                    for property in unset.filter(|property| property.value != Some("".into())) {
                        note(property.name.at, format!("`{name}` has no effect: MiNiFi has no such property either"));
                    }
                }
                Amendment::Forget(name) => processor.auto_terminated.retain(|listed| listed.value != *name),
                Amendment::Hold(relationship) => {
                    let funnel = Text::new(format!("{id}/unrouted/{relationship}"), name.at);
                    group.connections.push(Connection {
                        id: Text::new(connection_id(id, relationship, &funnel), name.at),
                        source: id.clone(),
                        destination: funnel.clone(),
                        relationships: vec![Text::new(relationship, name.at)],
                        limits: group.connection_defaults.clone(),
                        ..Connection::default()
                    });
                    group.funnels.push(Identity { id: funnel, name: "Unrouted".into(), ..Identity::default() });
                    note(
                        name.at,
                        format!("the relationship `{relationship}` has no route, so its FlowFiles stay queued"),
                    );
                }
            }
        }
    }
    group.connections.sort_by(|a, b| a.id.value.cmp(&b.id.value));
    for child in &mut group.groups {
        let child_path = path(here, &child.identity.name);
        apply(child, &child_path, amendments, notes);
    }
}
