//! Putting elements in a new group, with a port for each connection that then crosses its edge.

use super::selection::{places, pour, with_contents};
use crate::api::call::new_id;
use crate::running::snapshot::Item;
use penstock_flow::model::{Connection, Group, Identity, Point, Port};
use penstock_flow::{Address, Flow, Role};
use std::collections::HashSet;

/// Every connection keeps its id and its source, so queues stay as they are. The new ports run.
pub fn regroup(flow: &mut Flow, home: Item<'_>, chosen: &[Item<'_>], id: &str) -> Address {
    let nodes = Vec::from_iter(chosen.iter().copied().filter(|item| item.role() != Role::Connection));
    let mut moving = HashSet::<&str>::from_iter(with_contents(&nodes).into_keys());
    let is_in = |end: Item<'_>| moving.contains(end.native());
    let sides = home.children(Role::Connection).filter_map(|it| Some((it, it.ends()?.map(is_in))));
    let sides = Vec::from_iter(sides);
    moving.extend(sides.iter().filter(|(_, [source, _])| *source).map(|(connection, _)| connection.native()));

    let mut taken = Flow { root: home.group().clone(), ..Flow::default() };
    taken.remove(&|id| !moving.contains(id));
    flow.remove(&|id| moving.contains(id));
    let (mut inner, outer) = (taken.root, flow.group_mut(&home.address().group));
    let spots = Vec::from_iter(places(&mut inner).filter_map(|(_, place)| *place));
    for (connection, [leaves, enters]) in sides.into_iter().filter(|(_, [source, destination])| source != destination) {
        let far = connection.ends().expect("it is a connection")[usize::from(leaves)];
        let port = add_port(&mut inner, enters, far.element.name(), &spots);
        let (near_side, far_side) = if leaves { (&mut inner, &mut *outer) } else { (&mut *outer, &mut inner) };
        let cut = near_side.connections.iter_mut().find(|it| it.id == connection.native()).expect("it was kept");
        let destination = std::mem::replace(&mut cut.destination, port.as_str().into());
        cut.bends.clear();
        // The queue before the destination decides the order in which it takes FlowFiles.
        let (id, source, prioritizers) = (new_id().into(), port.into(), cut.prioritizers.clone());
        let limits = cut.limits.clone();
        far_side.connections.push(Connection { id, source, destination, limits, prioritizers, ..Default::default() });
    }
    let at = flow.add_blank(Role::Group, &home.address().group, id);
    pour(inner, flow.group_mut(&at.group));
    at
}

/// Input ports go in a row above the elements, and output ports below. Gives its id.
fn add_port(group: &mut Group, is_input: bool, neighbour: &str, spots: &[Point]) -> String {
    let (ports, id) = (if is_input { &mut group.input_ports } else { &mut group.output_ports }, new_id());
    let neighbour = if neighbour.is_empty() { "funnel" } else { neighbour };
    let stem = format!("{} {neighbour}", if is_input { "From" } else { "To" });
    let mut names = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem} {number}")));
    let name = names.find(|name| ports.iter().all(|port| port.identity.name != name.as_str())).expect("it is endless");
    let (left, heights) = (spots.iter().map(|spot| spot.x).min(), spots.iter().map(|spot| spot.y));
    let y = if is_input {
        heights.min().map(|y| y.saturating_sub(180))
    } else {
        heights.max().map(|y| y.saturating_add(280))
    };
    let position = left.zip(y).map(|(x, y)| Point { x: x.saturating_add(56 + 300 * ports.len() as i32), y });
    let identity = Identity { id: id.as_str().into(), name: name.into(), comments: None, position };
    ports.push(Port { identity, ..Port::default() });
    id
}
