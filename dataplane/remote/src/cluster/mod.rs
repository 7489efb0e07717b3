//! Moving FlowFiles between the nodes of a cluster, over the same lanes as site-to-site, and so exactly once.
//!
//! Each node has one `intake`, through which its peers add to any of its connections. A load-balanced connection gets a
//! `spreader` before it, and on a node that offloads, every connection gets one after it. Who the peers are is read from
//! the [`Roster`] at run time, so a node that comes or goes changes no plan.

mod intake;
mod roster;
mod spreader;

pub use roster::{Mode, Peer, Roster, SharedRoster};

use crate::outbox::IN_FLIGHT;
use crate::site::{LISTENER, behaviour, fingerprint};
use intake::Intake;
use penstock_engine::{ComponentPlan, ConnectionPlan, Plan};
use penstock_site_to_site::Tls;
use spreader::{HERE, Spreader};
use std::net::SocketAddr;
use std::sync::Arc;

pub struct Settings {
    pub site: crate::Settings,
    pub tls: Tls,
    /// Shard `n` listens on its UDP port plus `n`.
    pub listen: SocketAddr,
    pub allow: Vec<String>,
}

/// A connection of the flow.
#[derive(Clone, Debug)]
pub struct Link {
    /// Its place in the plan.
    pub place: usize,
    pub strategy: Option<Strategy>,
    pub compress: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Strategy {
    RoundRobin,
    SingleNode,
    ByAttribute(String),
}

/// What the ids of the hidden parts of a connection begin with.
pub fn hidden_prefix(connection: &str) -> String {
    format!("{connection}/(cluster)")
}

/// Adds the intake and the spreaders to a plan that site-to-site has been attached to.
pub fn attach(plan: &mut Plan, settings: &Arc<Settings>, links: &[Link], is_offloading: bool) -> Result<(), String> {
    if links.len() >= usize::from(u16::MAX) {
        return Err("a cluster's flow has at most 65,534 connections".into());
    }
    if is_offloading {
        // What is in doubt with a peer outside the cluster can be settled only from here.
        let settles = |it: &ComponentPlan| {
            it.id == LISTENER || (it.relationships == ["in flight"] && it.type_name.ends_with("Port"))
        };
        plan.components.iter_mut().filter(|it| !settles(it)).for_each(|it| it.behaviour = None);
    }
    for link in links {
        if link.strategy.is_some() {
            let (place, own) = (add_spreader(plan, settings, link, false), plan.connections[link.place].clone());
            // A connection to itself never holds a component, and nor must the way round through the spreader.
            let limit = |limit| if own.source == own.destination { u64::MAX } else { limit };
            plan.connections.push(ConnectionPlan {
                id: format!("{}/outgoing", hidden_prefix(&own.id)),
                name: format!("{}/outgoing", own.name),
                destination: place,
                max_count: limit(own.max_count),
                max_bytes: limit(own.max_bytes),
                ..own.clone()
            });
            plan.connections[link.place] = ConnectionPlan { source: place, relationships: vec![HERE], ..own };
        }
        if is_offloading {
            plan.connections[link.place].destination = add_spreader(plan, settings, link, true);
        }
    }
    let ids = Vec::from_iter(links.iter().map(|link| plan.connections[link.place].id.clone()));
    let (relationships, fingerprint) = (vec![""; ids.len()], fingerprint(&ids));
    let intake = behaviour(Intake { settings: settings.clone(), connections: ids.into() });
    let feeds = links.iter().map(|link| link.place).collect();
    let intake = ComponentPlan::new("(cluster)", &relationships, Some(intake));
    plan.add(ComponentPlan { fingerprint, feeds, type_name: "ClusterIntake".into(), ..intake });
    Ok(())
}

fn add_spreader(plan: &mut Plan, settings: &Arc<Settings>, link: &Link, offloads: bool) -> usize {
    let (own, word) = (&plan.connections[link.place], if offloads { "offloader" } else { "balancer" });
    let (id, name) = (format!("{}/{word}", hidden_prefix(&own.id)), format!("{}/{word}", own.name));
    let (strategy, compress) = (link.strategy.clone().unwrap_or(Strategy::RoundRobin), link.compress);
    let (fingerprint, port) = (fingerprint((&strategy, compress)), intake::port(&own.id, offloads));
    let spreader = behaviour(Spreader { settings: settings.clone(), port, strategy, compress, offloads });
    let component = ComponentPlan::new(&name, &["in flight", "here"], Some(spreader));
    let place = plan.add(ComponentPlan { id, fingerprint, type_name: "LoadBalancer".into(), ..component });
    let in_flight = plan.connect(place, IN_FLIGHT, place);
    (in_flight.name, in_flight.max_count, in_flight.max_bytes) = (format!("{name}/in flight"), u64::MAX, u64::MAX);
    place
}
