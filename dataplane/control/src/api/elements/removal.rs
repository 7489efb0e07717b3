//! Deleting an element, with all that is in it and the connections that leave it.

use super::revised;
use crate::api::call::{Call, Reply};
use crate::api::wire::Revision;
use crate::refusal::{Refusal, Result};
use crate::running::snapshot::{Item, RunState};
use axum::Json;
use penstock_flow::{Element, Role};
use std::collections::HashSet;

/// The engine refuses to remove a connection that holds FlowFiles.
pub async fn delete(mut call: Call, role: Role) -> Reply {
    let item = call.subject(role)?;
    let revision = Revision { version: call.query("version")?, client_id: call.query("clientId")? };
    let (mut draft, entity) = (revised(&call, item, Some(revision))?, call.entity(item));
    let doomed = with_dependants(item)?;
    draft.flow.remove(&|id| doomed.contains(id));
    if let Element::Context(context) = item.element {
        if draft.flow.contexts.iter().any(|other| other.inherits.contains(&context.name)) {
            return Err(Refusal::conflict("Another parameter context inherits from this one."));
        }
        draft.flow.root.each_mut(&mut |group| drop(group.context.take_if(|name| *name == context.name)));
    }
    call.commit(draft).await?;
    Ok(Json(entity))
}

fn with_dependants(item: Item<'_>) -> Result<HashSet<&str>> {
    if item.role() == Role::Group && item.parent().is_none() {
        return Err(Refusal::conflict("The root group cannot be deleted."));
    }
    let refuse = |what: Item<'_>, cause: &str| {
        Err(Refusal::conflict(format_args!("The {} {} {cause}.", what.words().noun, what.id())))
    };
    let all: Vec<_> = [item].into_iter().chain(item.contents()).collect();
    let inside: HashSet<_> = all.iter().map(|it| it.native()).collect();
    let mut doomed = inside.clone();
    for it in all {
        let is_idle_port =
            matches!(it.role(), Role::RemoteInput | Role::RemoteOutput) && it.connections().next().is_none();
        match (it.role(), it.state()) {
            (Role::Service, RunState::Running) => return refuse(it, "is enabled; disable it first"),
            (_, RunState::Running) if it.can_be_stopped() && !is_idle_port => {
                return refuse(it, "is running; stop it first");
            }
            _ => {}
        }
        for (connection, ends) in it.connections() {
            if !inside.contains(ends.source.as_str()) {
                return refuse(connection, "leads to it; delete that first");
            }
            doomed.insert(connection.native());
        }
    }
    Ok(doomed)
}
