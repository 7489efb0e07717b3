//! Dialling other nodes, to push to them or to pull from them.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::time::Duration;

use futures_lite::future::or;
use futures_util::stream::{FuturesUnordered, StreamExt};

use super::DEFAULT_PORT;
use super::claims::Claims;
use super::connection::Connection;
use super::endpoint::Endpoint;
use super::link::Link;
use super::receiver::Receiver;
use super::sender::Sender;
use super::throttle::Throttle;
use super::turns::Turns;
use super::wire::{Frame, NEWEST_VERSION, OLDEST_VERSION};
use crate::backoff::Backoff;
use crate::{BatchLimit, Context, Direction, Error, NodeId, Peer, Sink, Source, Tls};

/// A public port on one or more other nodes.
#[derive(Clone, Debug)]
pub struct Remote {
    /// Each node's fixed port, as `host`, `host:port` or `quic://host:port`.
    pub peers: Vec<String>,
    /// The port's name or id.
    pub port: String,
    pub tls: Tls,
    /// The name that the peers' certificates must have, where that is not the host that is dialled.
    pub server_name: Option<String>,
    pub compress: bool,
    /// For `push`, a cap on all that goes to all peers. For `pull`, a cap on each peer, split among its shards.
    pub throttle: Option<Throttle>,
    /// For `push`.
    pub batch: BatchLimit,
}

/// How often a puller looks again at a lane that was another shard's. It changes when the sender gives a lane up.
const RECHECK: Duration = Duration::from_secs(5);
const MAX_SHARDS: usize = 256;
const MAX_LEARNT_PEERS: usize = 64;

impl Remote {
    pub fn new(peers: Vec<String>, port: impl Into<String>, tls: Tls) -> Remote {
        let batch = BatchLimit::default();
        Remote { peers, port: port.into(), tls, server_name: None, compress: false, throttle: None, batch }
    }

    /// Checks the form of a peer's address.
    pub fn check(peer: &str) -> Result<(), Error> {
        split(peer).map(drop)
    }

    /// Sends from `source` until it is dropped. `node` is this node. Run one at a time for each source.
    ///
    /// Every peer that is up gets a share that falls with its load. Order is kept among the FlowFiles that go to one.
    pub async fn push(&self, context: &Context, node: NodeId, source: &impl Source) -> Infallible {
        let dialler = Dialler::new(self, context, node, Direction::Input);
        let (claims, turns) = (&Claims::new(), &Turns::new(self.peers.len() + MAX_LEARNT_PEERS));
        let lane = async |seat, greeted: &Greeted, healthy: &Cell<bool>| {
            let Greeted { link, peer, node, .. } = greeted;
            let _reserved = dialler.reserve(*node, 0)?;
            self.throttle.iter().for_each(|throttle| link.throttle(throttle.clone()));
            let (port, batch, compress) = (&*self.port, self.batch, self.compress);
            let sender =
                Sender { link, source, port, peer, receiver: *node, claims, turns, seat, batch, compress, healthy };
            let shard = sender.run().await?;
            let port = greeted.shard_ports.get(shard).ok_or_else(|| Error::protocol("a lane's shard has no port"))?;
            Ok(SocketAddr::new(peer.address.ip(), *port))
        };
        let peers = dialler.with_each_peer(async |seat, peer| {
            let lane = async |greeted: &Greeted, healthy: &Cell<bool>| lane(seat, greeted, healthy).await;
            let attempt = async |address, healthy: &Cell<bool>| {
                let owner = dialler.dial(peer, address, async |greeted| lane(greeted, healthy).await).await?;
                dialler.dial(peer, owner, async |greeted| lane(greeted, healthy).await).await?;
                Err(Error::Unavailable("the peer's shards disagree on which of them owns the lane".into()))
            };
            dialler.persist(peer, attempt).await
        });
        peers.await
    }

    /// Receives into `sink` until it is dropped. `node` is this node.
    ///
    /// Run it on every shard. Each asks every shard of every peer for its lane, and keeps the lanes that it owns.
    pub async fn pull(&self, context: &Context, node: NodeId, sink: &impl Sink) -> Infallible {
        let dialler = Dialler::new(self, context, node, Direction::Output);
        let claims = &Claims::new();
        let peers = dialler.with_each_peer(async |_, name| {
            // The fixed port is dialled as shard 0 until it has said which ports there are.
            let shard_ports = RefCell::new(Vec::new());
            let learnt = tokio::sync::Notify::new();
            let lane = async |shard, greeted: &Greeted, healthy: &Cell<bool>| {
                let Greeted { link, peer, node, .. } = greeted;
                let _reserved = dialler.reserve(*node, shard)?;
                Receiver { link, sink, port: &self.port, peer, claims, limits: &context.limits, healthy }.run().await
            };
            let attempt = async |shard: usize, fixed: SocketAddr, healthy: &Cell<bool>| {
                let own_port = dialler.dial(name, fixed, async |greeted| {
                    shard_ports.replace(greeted.shard_ports.clone());
                    learnt.notify_one();
                    match greeted.shard_ports.get(shard) {
                        Some(&port) if port != fixed.port() => Ok(Some(port)),
                        None if shard > 0 => Ok(None),
                        _ => lane(shard, greeted, healthy).await.map(|()| None),
                    }
                });
                if let Some(port) = own_port.await? {
                    let address = SocketAddr::new(fixed.ip(), port);
                    dialler.dial(name, address, async |greeted| lane(shard, greeted, healthy).await).await?;
                }
                context.runtime.sleep(RECHECK).await;
                Err(Error::Ended)
            };
            let shard =
                async |shard| dialler.persist(name, async |to, healthy| attempt(shard, to, healthy).await).await;
            let mut shards = FuturesUnordered::new();
            loop {
                let count = shard_ports.borrow().len().clamp(1, MAX_SHARDS);
                shards.extend((shards.len()..count).map(&shard));
                or(learnt.notified(), async { while shards.next().await.is_some() {} }).await;
            }
        });
        or(peers, claims.sweep(&*context.runtime)).await
    }
}

struct Dialler<'a> {
    remote: &'a Remote,
    context: &'a Context,
    node: NodeId,
    direction: Direction,
    /// The nodes and shards that have a lane running.
    busy: RefCell<HashSet<(NodeId, usize)>>,
    /// Those that were given, and then those that they have told of.
    peers: RefCell<Vec<String>>,
    learnt: tokio::sync::Notify,
}

struct Greeted {
    link: Connection,
    peer: Peer,
    node: NodeId,
    shard_ports: Vec<u16>,
}

struct Reserved<'a>(&'a RefCell<HashSet<(NodeId, usize)>>, (NodeId, usize));

impl Drop for Reserved<'_> {
    fn drop(&mut self) {
        self.0.borrow_mut().remove(&self.1);
    }
}

impl<'a> Dialler<'a> {
    fn new(remote: &'a Remote, context: &'a Context, node: NodeId, direction: Direction) -> Dialler<'a> {
        let (peers, busy, learnt) = (remote.peers.clone().into(), RefCell::default(), Default::default());
        Dialler { remote, context, node, direction, busy, peers, learnt }
    }

    async fn with_each_peer(&self, work: impl AsyncFn(usize, &str) -> Infallible) -> Infallible {
        let one = async |seat: usize| {
            let peer = self.peers.borrow()[seat].clone();
            work(seat, &peer).await
        };
        let mut running = FuturesUnordered::new();
        loop {
            running.extend((running.len()..self.peers.borrow().len()).map(&one));
            let working = async {
                running.next().await;
                std::future::pending().await
            };
            or(self.learnt.notified(), working).await;
        }
    }

    fn learn(&self, siblings: &str) {
        let mut peers = self.peers.borrow_mut();
        for sibling in siblings.lines().filter(|line| split(line).is_ok()) {
            let is_new = !peers.iter().any(|known| split(known) == split(sibling));
            if is_new && peers.len() < self.remote.peers.len() + MAX_LEARNT_PEERS {
                peers.push(sibling.into());
                self.learnt.notify_one();
            }
        }
    }

    /// Repeats an attempt for ever. Each starts at the fixed port, as a restarted peer may have other shards.
    async fn persist(
        &self,
        peer: &str,
        attempt: impl AsyncFn(SocketAddr, &Cell<bool>) -> Result<Infallible, Error>,
    ) -> Infallible {
        let (mut backoff, mut choice) = (Backoff::default(), 0);
        loop {
            let healthy = Cell::new(false);
            let Err(error) = match self.resolve(peer, choice).await {
                Ok(address) => attempt(address, &healthy).await,
                Err(error) => Err(error),
            };
            self.context.failed(peer, &error);
            if healthy.get() {
                backoff.reset();
            } else if error != Error::Ended {
                choice += 1;
            }
            self.context.runtime.sleep(backoff.next()).await;
        }
    }

    async fn resolve(&self, peer: &str, choice: usize) -> Result<SocketAddr, Error> {
        let (host, port) = split(peer)?;
        let mut addresses = self.context.runtime.resolve(host, port).await.map_err(Error::link)?;
        // A wrong guess costs a whole timeout, and listeners are more often on IPv4.
        addresses.sort_by_key(SocketAddr::is_ipv6);
        let address = addresses.get(choice % addresses.len().max(1));
        address.copied().ok_or_else(|| Error::Link(format!("{host} has no address")))
    }

    /// Connects, greets, asks for the port, and runs `work` on the connection.
    async fn dial<T>(
        &self,
        peer: &str,
        address: SocketAddr,
        work: impl AsyncFnOnce(&Greeted) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let name = self.remote.server_name.as_deref().unwrap_or(split(peer)?.0);
        let (endpoint, link) = Endpoint::dial(self.context, &self.remote.tls, address, name)?;
        // Declared last, so that it is dropped while the endpoint can still send its farewell.
        let link = link;
        let conversation = async { work(&self.greet(link.clone()).await?).await };
        endpoint.drive(conversation).await.inspect_err(|error| link.close(error.clone()))
    }

    async fn greet(&self, link: Connection) -> Result<Greeted, Error> {
        let peer = link.establish().await?;
        let Remote { compress, throttle, port, .. } = self.remote;
        let hello = Frame::Hello { oldest_version: OLDEST_VERSION, newest_version: NEWEST_VERSION, node: self.node };
        link.send(hello).await?;
        let (version, node, shard_ports) = match link.receive(&mut Vec::new()).await? {
            Frame::Welcome { version: version @ OLDEST_VERSION..=NEWEST_VERSION, node, shard_ports } => {
                (version, node, shard_ports)
            }
            other => return Err(other.unexpected()),
        };
        if version >= 2 {
            match link.receive(&mut Vec::new()).await? {
                Frame::Siblings(siblings) => self.learn(siblings),
                other => return Err(other.unexpected()),
            }
        }
        let bytes_per_second = throttle.as_ref().map_or(0, |throttle| throttle.part(shard_ports.len()));
        link.send(Frame::Open { direction: self.direction, compress: *compress, bytes_per_second, port }).await?;
        Ok(Greeted { link, peer, node, shard_ports })
    }

    /// Two addresses of one node would take its lane from each other in turn, so the second stands by.
    fn reserve(&self, node: NodeId, shard: usize) -> Result<Reserved<'_>, Error> {
        match self.busy.borrow_mut().insert((node, shard)) {
            true => Ok(Reserved(&self.busy, (node, shard))),
            false => Err(Error::Ended),
        }
    }
}

fn split(peer: &str) -> Result<(&str, u16), Error> {
    let address = peer.strip_prefix("quic://").map_or(peer, |address| address.trim_end_matches('/'));
    let (host, port) = match address.rsplit_once(':') {
        Some((host, port)) if host.ends_with(']') || !host.contains(':') => (host, port.parse().ok()),
        _ => (address, Some(DEFAULT_PORT)),
    };
    let port = port.filter(|_| !host.is_empty() && !host.contains(['/', ' ']));
    let port = port.ok_or_else(|| Error::Refused(format!("{peer:?} is not an address such as quic://host:10443")))?;
    Ok((host.trim_start_matches('[').trim_end_matches(']'), port))
}
