//! A node's public ports, and who may use them.

use std::net::SocketAddr;
use std::rc::Rc;

use crate::{Error, Identity, Sink, Source};

/// One shard's view of the public ports. It is asked again and again, so changes to the flow take effect on
/// connections that are already open.
pub trait Ports: 'static {
    type Sink: Sink;
    type Source: Source;

    fn list(&self) -> Vec<Port>;

    /// The input port with this id, or `None` while it is stopped.
    fn sink(&self, id: &str) -> Option<Rc<Self::Sink>>;

    /// The output port with this id, or `None` while it is stopped.
    fn source(&self, id: &str) -> Option<Rc<Self::Source>>;

    /// The other nodes of a cluster that have the same ports, of which clients are told.
    fn siblings(&self) -> Vec<Sibling> {
        Vec::new()
    }
}

/// Where another node listens.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sibling {
    /// As `host:port`.
    pub quic: Option<String>,
    pub nifi_host: String,
    /// Each shard's.
    pub http_ports: Vec<u16>,
    pub raw_ports: Vec<u16>,
}

/// Peers ask for a port by its id or by its name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    pub id: String,
    pub name: String,
    pub direction: Direction,
    pub access: Access,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Input,
    Output,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    /// Whoever can connect: with TLS, any holder of a certificate from a trusted CA.
    Anyone,
    /// Certificates that [match](Identity::matches) an entry. A peer without TLS matches none.
    Only(Vec<String>),
}

/// The other end of a transfer, for provenance.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Peer {
    /// For transit URIs: `quic` or `nifi`.
    pub scheme: &'static str,
    pub address: SocketAddr,
    /// `None` only with NiFi's protocols without TLS.
    pub identity: Option<Identity>,
}

impl Port {
    pub fn admits(&self, peer: &Peer) -> bool {
        match (&self.access, &peer.identity) {
            (Access::Anyone, _) => true,
            (Access::Only(allowed), Some(identity)) => allowed.iter().any(|entry| identity.matches(entry)),
            (Access::Only(_), None) => false,
        }
    }
}

/// A running port that a peer may use.
pub(crate) enum Opened<P: Ports> {
    Input(Rc<P::Sink>),
    Output(Rc<P::Source>),
}

pub(crate) enum Denial {
    Unknown(String),
    Forbidden(String),
    Stopped(String),
}

impl From<Denial> for Error {
    fn from(denial: Denial) -> Error {
        match denial {
            Denial::Unknown(why) | Denial::Forbidden(why) => Error::Refused(why),
            Denial::Stopped(why) => Error::Unavailable(why),
        }
    }
}

/// Finds a port and returns it with its id. An id wins over a name.
pub(crate) fn open<P: Ports>(
    ports: &P,
    wanted: &str,
    direction: Option<Direction>,
    peer: &Peer,
) -> Result<(String, Opened<P>), Denial> {
    let list = ports.list();
    let facing = list.iter().filter(|port| direction.is_none_or(|direction| direction == port.direction));
    let Some(port) = facing.clone().find(|port| port.id == wanted).or(facing.clone().find(|port| port.name == wanted))
    else {
        let kind = direction.map_or("", |direction| if direction == Direction::Input { "input " } else { "output " });
        let known: Vec<_> = facing.filter(|port| port.admits(peer)).map(|port| &port.name).collect();
        return Err(Denial::Unknown(format!("there is no public {kind}port {wanted:?}; there are {known:?}")));
    };
    if !port.admits(peer) {
        let who = peer.identity.as_ref().map_or("a peer without a certificate", |identity| &identity.subject);
        return Err(Denial::Forbidden(format!("port {:?} does not list {who} among its identities", port.name)));
    }
    let opened = match port.direction {
        Direction::Input => ports.sink(&port.id).map(Opened::Input),
        Direction::Output => ports.source(&port.id).map(Opened::Output),
    };
    Ok((port.id.clone(), opened.ok_or_else(|| Denial::Stopped(format!("port {:?} is stopped", port.name)))?))
}
