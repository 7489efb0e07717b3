//! Serving a shard's public ports to whoever dials.

use std::cell::Cell;
use std::convert::Infallible;
use std::net::UdpSocket;
use std::num::NonZeroU64;

use futures_lite::future::or;
use futures_util::stream::{FuturesUnordered, StreamExt};

use super::claims::Claims;
use super::connection::Connection;
use super::endpoint::Endpoint;
use super::link::Link;
use super::receiver::{Arriving, Receiver};
use super::sender::Sender;
use super::throttle::Throttle;
use super::turns::Turns;
use super::wire::{Frame, NEWEST_VERSION, OLDEST_VERSION};
use crate::ports::{self, Opened};
use crate::quota::{Quota, Share};
use crate::{BatchLimit, Context, Direction, Error, NodeId, Peer, Ports, Sink, Tls};

/// Every shard runs one of these on a UDP port of its own. Any of those ports can be the fixed one that peers dial.
#[derive(Clone, Debug)]
pub struct Server {
    pub node: NodeId,
    pub tls: Tls,
    /// Each shard's port as peers reach it. A node with one shard may leave it empty, and so work behind any NAT.
    pub shard_ports: Vec<u16>,
}

impl Server {
    /// Serves until it is dropped, which closes every connection. It returns only if the socket fails.
    pub async fn serve<P: Ports>(&self, context: &Context, socket: UdpSocket, ports: &P) -> Error {
        let endpoint = match Endpoint::listen(context, &self.tls, socket, self.node) {
            Ok(endpoint) => endpoint,
            Err(error) => return error,
        };
        let shard = Shard {
            server: self,
            context,
            ports,
            connections: Quota::default(),
            incoming: Claims::new(),
            outgoing: Claims::new(),
        };
        let accepting = async {
            let mut attended = FuturesUnordered::new();
            loop {
                let finished = async {
                    while attended.next().await.is_some() {}
                    std::future::pending().await
                };
                let (link, handshake) = or(endpoint.accept(), finished).await;
                attended.push(shard.attend(link, handshake));
            }
        };
        let Err(error) =
            endpoint.drive(or(accepting, async { Ok(shard.incoming.sweep(&*context.runtime).await) })).await;
        error
    }
}

struct Shard<'a, P: Ports> {
    server: &'a Server,
    context: &'a Context,
    ports: &'a P,
    connections: Quota,
    incoming: Claims<Arriving<<P::Sink as Sink>::Delivery>>,
    outgoing: Claims<Infallible>,
}

impl<P: Ports> Shard<'_, P> {
    async fn attend(&self, link: Connection, handshake: Share) {
        let reason = self.converse(&link, handshake).await.err().unwrap_or(Error::Ended);
        self.context.failed(link.address(), &reason);
        link.close(reason);
    }

    async fn converse(&self, link: &Connection, handshake: Share) -> Result<(), Error> {
        let peer = &link.establish().await?;
        drop(handshake);
        let subject = peer.identity.as_ref().map(|identity| identity.subject.clone()).unwrap_or_default();
        let _share = self.connections.take("connections", subject, &self.context.limits)?;
        let node = self.context.in_time(self.greet(link)).await?;
        let mut buffer = Vec::new();
        let (direction, compress, cap, port) = match self.context.in_time(link.receive(&mut buffer)).await? {
            Frame::Open { direction, compress, bytes_per_second, port } => {
                (direction, compress, bytes_per_second, port)
            }
            other => return Err(other.unexpected()),
        };
        let (port, opened) = &ports::open(self.ports, port, Some(direction), peer)?;
        let (limits, healthy) = (&self.context.limits, &Cell::new(false));
        let lane = async {
            match opened {
                Opened::Input(sink) => {
                    Receiver { link, sink: &**sink, port, peer, claims: &self.incoming, limits, healthy }.run().await
                }
                Opened::Output(source) => {
                    if let Some(cap) = NonZeroU64::new(cap) {
                        link.throttle(Throttle::new(cap));
                    }
                    let sender = Sender {
                        link,
                        source: &**source,
                        port,
                        peer,
                        receiver: node,
                        claims: &self.outgoing,
                        turns: &Turns::new(1),
                        seat: 0,
                        batch: BatchLimit::default(),
                        compress,
                        healthy,
                    };
                    sender.run().await.map(drop)
                }
            }
        };
        or(lane, self.watch(link, port, direction, peer)).await
    }

    async fn greet(&self, link: &Connection) -> Result<NodeId, Error> {
        let (oldest, newest, node) = match link.receive(&mut Vec::new()).await? {
            Frame::Hello { oldest_version, newest_version, node } => (oldest_version, newest_version, node),
            other => return Err(other.unexpected()),
        };
        let version = newest.min(NEWEST_VERSION);
        if version < oldest.max(OLDEST_VERSION) {
            return Err(Error::Refused(format!(
                "the dialler speaks versions {oldest} to {newest} and the listener {OLDEST_VERSION} to \
                 {NEWEST_VERSION}; upgrade the older one"
            )));
        }
        let shard_ports = self.server.shard_ports.clone();
        link.send(Frame::Welcome { version, node: self.server.node, shard_ports }).await?;
        if version >= 2 {
            let siblings = self.ports.siblings().into_iter().filter_map(|sibling| sibling.quic);
            link.send(Frame::Siblings(&Vec::from_iter(siblings).join("\n"))).await?;
        }
        Ok(node)
    }

    /// Closes the link once its port is stopped, removed or barred. It never returns: the lane winds itself up.
    async fn watch(&self, link: &Connection, port: &str, direction: Direction, peer: &Peer) -> Result<(), Error> {
        loop {
            link.tick().await;
            if let Err(denial) = ports::open(self.ports, port, Some(direction), peer) {
                link.close(denial.into());
            }
        }
    }
}
