//! Moving, copying, grouping and deleting several elements as one change, which one undo takes back.

use super::regroup::regroup;
use crate::api::call::{Call, Reply, new_id};
use crate::api::caller::Right;
use crate::api::table::{Need, Table};
use crate::api::wire::{Position, Revision};
use crate::refusal::{Refusal, Result};
use crate::running::snapshot::{Item, RunState};
use axum::Json;
use penstock_flow::model::{Group, Point};
use penstock_flow::{Flow, Role, redact};
use penstock_remote::as_uuid;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use std::collections::{BTreeMap, HashMap, HashSet};

#[derive(Deserialize, JsonSchema)]
struct MoveSelection {
    /// By id.
    positions: Option<BTreeMap<String, Position>>,
    /// By a connection's id.
    bends: Option<BTreeMap<String, Vec<Position>>>,
}

#[derive(Deserialize, JsonSchema)]
struct CopySelection {
    /// Elements of any one group. The connections between them come along.
    ids: Vec<String>,
    /// What is added to each position.
    offset: Position,
}

#[derive(Deserialize, JsonSchema)]
struct GroupSelection {
    components: BTreeMap<String, Revision>,
    name: String,
    position: Position,
}

#[derive(Deserialize, JsonSchema)]
struct DeleteSelection {
    components: BTreeMap<String, Revision>,
}

pub fn routes(table: &mut Table) {
    let (base, need) = ("POST /penstock/process-groups/{id}/selection", Need::On(Right::Modify, Role::Group));
    table.add_json(&format!("{base}/move"), need, "Move elements on a canvas", shift).changing();
    table.add_json(&format!("{base}/copy"), need, "Add stopped copies of elements to a group", copy).changing();
    table.add_json(&format!("{base}/group"), need, "Put elements in a new group", enclose).changing();
    table.add_json(&format!("{base}/delete"), need, "Delete elements, with their connections", delete).changing();
}

async fn shift(mut call: Call, body: MoveSelection) -> Reply {
    let (home, mut draft) = (call.subject(Role::Group)?, call.flow.draft());
    let mut positions = HashMap::new();
    for (id, position) in body.positions.into_iter().flatten() {
        let item = member(&call, home, &id)?;
        if item.role() == Role::Connection {
            return Err(Refusal::invalid("A connection has bends, and no position."));
        }
        positions.insert(item.native(), Point::from(position));
    }
    let group = draft.flow.group_mut(&home.address().group);
    places(group).for_each(|(id, place)| *place = positions.get(id).copied().or(*place));
    for (id, bends) in body.bends.into_iter().flatten() {
        let connection = member(&call, home, call.find(Role::Connection, &id)?.id())?;
        group.connections[connection.address().place].bends = bends.into_iter().map(Point::from).collect();
    }
    call.commit(draft).await?;
    Ok(Json(json!({})))
}

/// Secrets are copied only for a caller who could have sent them anywhere by changing the originals.
async fn copy(mut call: Call, body: CopySelection) -> Reply {
    let first = body.ids.first().and_then(|id| call.flow.get(id)).and_then(Item::parent);
    let source = first.ok_or_else(|| Refusal::absent("What was copied is no longer in the flow."))?;
    let chosen = body.ids.iter().map(|id| member(&call, source, id)).collect::<Result<Vec<_>>>()?;
    let (mut inside, registry) = (with_contents(&chosen), &call.control.setup.registry);
    inside.retain(|_, it| it.role() != Role::Connection || it.parent().map(Item::id) != Some(source.id()));
    let is_inner = |it: &Item<'_>| it.ends().into_iter().flatten().all(|end| inside.contains_key(end.native()));
    let joints = Vec::from_iter(source.children(Role::Connection).filter(is_inner));
    inside.extend(joints.into_iter().map(|it| (it.native(), it)));
    inside.values().try_for_each(|item| call.caller.needs(Right::View, *item))?;

    let mut copies = Flow { root: source.group().clone(), ..Flow::default() };
    copies.remove(&|id| !inside.contains_key(id));
    // Elsewhere, the name of a service that stays behind might mean another.
    copies.root.each_mut(&mut |group| {
        let processors = group.processors.iter_mut().map(|it| (&it.identity.id, &mut it.extension));
        for (id, extension) in
            processors.chain(group.services.iter_mut().map(|it| (&it.identity.id, &mut it.extension)))
        {
            for (name, service) in inside[id.as_str()].services().filter(|it| !inside.contains_key(it.1.native())) {
                let named = extension.properties.iter_mut().filter(|it| it.name == name).flat_map(|it| &mut it.value);
                named.filter(|it| **it == service.element.name()).for_each(|it| *it = service.native().into());
            }
        }
        group.services.iter_mut().for_each(|service| service.enabled = false);
    });
    if !inside.values().all(|item| call.caller.may(Right::Modify, *item)) {
        copies = redact(&copies, registry, None);
    }
    let salt = new_id();
    let renamed = |id: &str| as_uuid(&format!("{salt}/{id}"));
    copies.rename_ids(registry, &renamed);
    let offset = Point::from(body.offset);
    let moved = |at: &mut Point| *at = Point { x: at.x.saturating_add(offset.x), y: at.y.saturating_add(offset.y) };
    places(&mut copies.root).flat_map(|(_, place)| place).for_each(moved);
    copies.root.connections.iter_mut().flat_map(|it| &mut it.bends).for_each(moved);

    let mut draft = call.flow.draft();
    draft.stopped.extend(inside.keys().map(|id| renamed(id)));
    let group = draft.flow.group_mut(&call.subject(Role::Group)?.address().group);
    // Ports are found by their names, so those of a group must differ.
    for (new, known) in
        [(&mut copies.root.input_ports, &group.input_ports), (&mut copies.root.output_ports, &group.output_ports)]
    {
        for port in new {
            while known.iter().any(|it| it.identity.name == port.identity.name) {
                port.identity.name = format!("Copy of {}", port.identity.name).into();
            }
        }
    }
    pour(copies.root, group);
    let ids = Vec::from_iter(chosen.iter().map(|item| renamed(item.native())));
    call.commit(draft).await?;
    Ok(Json(json!({ "ids": ids })))
}

async fn enclose(mut call: Call, body: GroupSelection) -> Reply {
    let (home, id) = (call.subject(Role::Group)?, new_id());
    let chosen = checked(&call, home, &body.components)?;
    if body.name.trim().is_empty() {
        return Err(Refusal::invalid("The group needs a name."));
    }
    if chosen.iter().any(|item| matches!(item.role(), Role::InputPort | Role::OutputPort)) {
        return Err(Refusal::conflict("A port belongs to its group, so leave it out of the selection."));
    }
    let mut draft = call.flow.draft();
    let at = regroup(&mut draft.flow, home, &chosen, &id);
    let identity = &mut draft.flow.group_mut(&at.group).identity;
    (identity.name, identity.position) = (body.name.into(), Some(body.position.into()));
    call.commit(draft).await?;
    Ok(Json(json!({ "ids": [id] })))
}

/// The engine refuses to remove a connection that holds FlowFiles.
async fn delete(mut call: Call, body: DeleteSelection) -> Reply {
    let inside = with_contents(&checked(&call, call.subject(Role::Group)?, &body.components)?);
    let is_idle = |it: &Item<'_>| {
        it.parent().is_some_and(|it| it.role() == Role::RemoteGroup) && it.connections().next().is_none()
    };
    if let Some(busy) =
        inside.values().find(|it| it.can_be_stopped() && it.state() == RunState::Running && !is_idle(it))
    {
        return Err(Refusal::conflict(format_args!("`{}` is running; stop it first.", call.name(*busy))));
    }
    let joints = inside.values().flat_map(|item| item.connections()).map(|(connection, _)| connection.native());
    let (doomed, mut draft) = (HashSet::<&str>::from_iter(joints.chain(inside.keys().copied())), call.flow.draft());
    draft.flow.remove(&|id| doomed.contains(id));
    call.commit(draft).await?;
    Ok(Json(json!({})))
}

fn member<'c>(call: &'c Call, group: Item<'_>, id: &str) -> Result<Item<'c>> {
    let is_drawn = |it: &Item<'_>| !matches!(it.role(), Role::Service | Role::ReportingTask);
    let item = call.flow.get(id).filter(|it| it.parent().map(Item::id) == Some(group.id())).filter(is_drawn);
    item.ok_or_else(|| Refusal::absent(format_args!("The group's canvas has no element with the id `{id}`.")))
}

fn checked<'c>(call: &'c Call, group: Item<'_>, given: &BTreeMap<String, Revision>) -> Result<Vec<Item<'c>>> {
    given.iter().map(|(id, revision)| member(call, group, id).and_then(|it| revision.check(it).map(|()| it))).collect()
}

/// By their ids in the flow.
pub fn with_contents<'s>(items: &[Item<'s>]) -> HashMap<&'s str, Item<'s>> {
    items.iter().flat_map(|item| [*item].into_iter().chain(item.contents())).map(|it| (it.native(), it)).collect()
}

/// The id and the position of all that has one on a group's canvas.
pub fn places(group: &mut Group) -> impl Iterator<Item = (&str, &mut Option<Point>)> {
    let identities = (group.processors.iter_mut().map(|it| &mut it.identity))
        .chain(group.input_ports.iter_mut().chain(&mut group.output_ports).map(|it| &mut it.identity))
        .chain(group.remote_groups.iter_mut().map(|it| &mut it.identity))
        .chain(group.groups.iter_mut().map(|it| &mut it.identity))
        .chain(&mut group.funnels);
    let labels = group.labels.iter_mut().map(|it| (it.id.as_deref().unwrap_or_default(), &mut it.position));
    identities.map(|it| (it.id.as_str(), &mut it.position)).chain(labels)
}

/// Adds all that is on one canvas to another.
pub fn pour(from: Group, into: &mut Group) {
    into.processors.extend(from.processors);
    into.input_ports.extend(from.input_ports);
    into.output_ports.extend(from.output_ports);
    into.funnels.extend(from.funnels);
    into.remote_groups.extend(from.remote_groups);
    into.groups.extend(from.groups);
    into.labels.extend(from.labels);
    into.connections.extend(from.connections);
    into.connections.sort_by(|left, right| left.id.as_str().cmp(right.id.as_str()));
}
