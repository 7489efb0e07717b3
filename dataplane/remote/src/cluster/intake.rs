//! The listener through which other nodes of the cluster add to this node's connections.

use super::Settings;
use crate::inbox::{Door, Inbox};
use crate::listener::bind;
use crate::outbox::Outbox;
use crate::runtime;
use penstock_api::{Context, Driver, Error, Relationship, Result};
use penstock_site_to_site::{Access, Direction, Limits, Port, Ports, quic};
use std::collections::HashMap;
use std::net::UdpSocket;
use std::rc::Rc;
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct Intake {
    pub settings: Arc<Settings>,
    /// Their ids, by relationship.
    pub connections: Arc<[String]>,
}

/// The name of a connection's port. What is offloaded has a port of its own, since it has nowhere else to wait.
pub(super) fn port(connection: &str, offloads: bool) -> String {
    format!("{} {connection}", if offloads { "offload" } else { "balance" })
}

impl Driver for Intake {
    async fn run(&self, cx: &Context) -> Result<()> {
        let Settings { site, tls, listen, allow } = &*self.settings;
        let (socket, ports) = bind(cx, "--cluster", Some(*listen), UdpSocket::bind)?;
        let doors = self.connections.iter().zip(0..).flat_map(|(id, place)| {
            let door = |offloads: bool| Door { to: Relationship(place), heeds_back_pressure: !offloads };
            [false, true].map(|offloads| (port(id, offloads), Rc::new(Inbox::at(cx, door(offloads)))))
        });
        let doors = Doors { inboxes: doors.collect(), access: Access::Only(allow.clone()) };
        let shard_ports = if cx.shards() > 1 { ports } else { vec![] };
        let server = quic::Server { node: runtime::node(cx), tls: tls.clone(), shard_ports };
        let context = runtime::context(cx, site, Limits::default());
        let failure = cx.unless_stopped(server.serve(&context, socket.expect("it has an address"), &doors)).await;
        failure.map_or(Ok(()), |error| Err(Error::retry(error)))
    }
}

struct Doors {
    inboxes: HashMap<String, Rc<Inbox>>,
    access: Access,
}

impl Ports for Doors {
    type Sink = Inbox;
    type Source = Outbox;

    fn list(&self) -> Vec<Port> {
        let port = |id: &String| Port {
            id: id.clone(),
            name: id.clone(),
            direction: Direction::Input,
            access: self.access.clone(),
        };
        self.inboxes.keys().map(port).collect()
    }

    fn sink(&self, id: &str) -> Option<Rc<Inbox>> {
        self.inboxes.get(id).cloned()
    }

    fn source(&self, _: &str) -> Option<Rc<Outbox>> {
        None
    }
}
