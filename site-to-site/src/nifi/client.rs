//! Finding a NiFi's nodes, and choosing one for each transaction.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use futures_lite::future::yield_now;
use hyper::Uri;

use super::http_client::HttpClient;
use super::packets;
use super::raw_client::RawClient;
use super::rest::{PeersDocument, SiteDocument};
use super::transport::Address;
use crate::backoff::Backoff;
use crate::{BatchLimit, Context, Direction, Error, Sink, Source, Tls};

/// A public port on a NiFi or a NiFi cluster.
#[derive(Clone, Debug)]
pub struct Remote {
    /// Such as `https://host:8443/nifi`. The first that answers tells of all the nodes.
    pub urls: Vec<String>,
    /// The port's name or id.
    pub port: String,
    /// An id to look for first. A port that was made anew has another, and is then found by `port`.
    pub port_id: Option<String>,
    pub protocol: Protocol,
    /// Needed for `https` URLs.
    pub tls: Option<Tls>,
    pub compress: bool,
    pub batch: BatchLimit,
    /// How long a node that is full, or has nothing to give, is left alone.
    pub yield_duration: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Raw,
    Http,
}

impl Remote {
    pub fn new(urls: Vec<String>, port: impl Into<String>, protocol: Protocol) -> Remote {
        let (batch, yield_duration) = (BatchLimit { count: 10_000, bytes: 32 << 20 }, Duration::from_secs(1));
        Remote { urls, port: port.into(), port_id: None, protocol, tls: None, compress: false, batch, yield_duration }
    }

    /// Checks the form of a URL, and says whether it needs TLS.
    pub fn check(url: &str) -> Result<bool, Error> {
        parse_url(url).map(|(address, _)| address.secure)
    }

    /// The ports that the first URL to answer has open to this node: the direction, the id and the name of each.
    pub async fn ports(&self, context: &Context) -> Result<Vec<(Direction, String, String)>, Error> {
        let mut outcome = Ok(vec![]);
        for url in &self.urls {
            outcome = self.site(context, url).await.map(|(.., site)| {
                let lists = [(Direction::Input, site.input_ports), (Direction::Output, site.output_ports)];
                lists
                    .into_iter()
                    .flat_map(|(way, list)| list.into_iter().map(move |it| (way, it.id, it.name)))
                    .collect()
            });
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    async fn site<'a>(
        &'a self,
        context: &'a Context,
        url: &str,
    ) -> Result<(Address, String, HttpClient<'a>, super::rest::Controller), Error> {
        let (address, api) = parse_url(url)?;
        let mut client = HttpClient::connect(context, self, &address).await?;
        let site = client.get::<SiteDocument>(&format!("{api}/site-to-site")).await?.controller;
        Ok((address, api, client, site))
    }

    /// Sends from `source`, one transaction at a time, until it is dropped. Run several for concurrent tasks.
    pub async fn push(&self, context: &Context, source: &impl Source) -> Infallible {
        let mut cluster = Cluster::new(self, context, Direction::Input);
        loop {
            source.ready().await;
            cluster
                .transact(async |connection, target| match (packets::take(source, self.batch).await?, connection) {
                    (None, _) => Ok(false),
                    (Some(batch), Connection::Raw(client)) => client.send(batch).await,
                    (Some(batch), Connection::Http(client)) => client.send(&target.api, &target.port, batch).await,
                })
                .await;
        }
    }

    /// Receives into `sink`, one transaction at a time, until it is dropped. Run several for concurrent tasks.
    pub async fn pull(&self, context: &Context, sink: &impl Sink) -> Infallible {
        let mut cluster = Cluster::new(self, context, Direction::Output);
        loop {
            sink.room().await;
            cluster
                .transact(async |connection, target| match connection {
                    Connection::Raw(client) => client.receive(sink, &context.limits).await,
                    Connection::Http(client) => client.receive(&target.api, &target.port, sink).await,
                })
                .await;
        }
    }

    /// The count and the size, within Java's integers.
    pub(super) fn batch_wishes(&self) -> (String, String) {
        (self.batch.count.min(i32::MAX as usize).to_string(), self.batch.bytes.min(i64::MAX as u64).to_string())
    }
}

struct Cluster<'a> {
    remote: &'a Remote,
    context: &'a Context,
    direction: Direction,
    target: Target,
    nodes: Vec<Node<'a>>,
    discover_at: Instant,
    backoff: Backoff,
}

#[derive(Default)]
struct Target {
    /// The path of `/nifi-api`.
    api: String,
    /// The port's id.
    port: String,
}

struct Node<'a> {
    address: Address,
    load: u64,
    /// With the time of its last use.
    connection: Option<(Connection<'a>, Instant)>,
    resting_until: Instant,
    backoff: Backoff,
}

enum Connection<'a> {
    Raw(RawClient),
    Http(HttpClient<'a>),
}

const REDISCOVER: Duration = Duration::from_secs(60);
/// A connection that has idled longer may have been closed by the peer.
const REUSE: Duration = Duration::from_secs(10);
/// Keeps small differences between nearly idle nodes from mattering.
const BASE_LOAD: f64 = 1000.0;

impl<'a> Cluster<'a> {
    fn new(remote: &'a Remote, context: &'a Context, direction: Direction) -> Cluster<'a> {
        let (target, discover_at) = (Target::default(), context.runtime.now());
        Cluster { remote, context, direction, target, nodes: Vec::new(), discover_at, backoff: Backoff::default() }
    }

    /// Runs one transaction, or waits until one may be possible. `work` says whether the node should rest.
    async fn transact(&mut self, work: impl AsyncFnOnce(&mut Connection<'a>, &Target) -> Result<bool, Error>) {
        let (context, runtime) = (self.context, &self.context.runtime);
        yield_now().await;
        if runtime.now() >= self.discover_at {
            let pause = if self.discover().await { REDISCOVER } else { self.backoff.next() };
            self.discover_at = runtime.now() + pause;
        }
        let Some(index) = self.choose(runtime.now()) else {
            let next = self.nodes.iter().map(|node| node.resting_until).fold(self.discover_at, Instant::min);
            return runtime.sleep(next.saturating_duration_since(runtime.now())).await;
        };
        let node = &mut self.nodes[index];
        let outcome = async {
            let mut connection = node.connect(context, self.remote, &self.target).await?;
            let rest = work(&mut connection, &self.target).await?;
            node.connection = Some((connection, runtime.now()));
            Ok(rest)
        };
        let rest = match outcome.await {
            Ok(false) => Duration::ZERO,
            Ok(true) | Err(Error::Ended) => self.remote.yield_duration.min(Duration::from_secs(86_400)),
            Err(error) => {
                context.failed(&node.address, &error);
                node.resting_until = runtime.now() + node.backoff.next();
                // The port may have a new id, or the node may have left.
                self.discover_at = self.discover_at.min(node.resting_until);
                return;
            }
        };
        node.backoff.reset();
        node.resting_until = runtime.now() + rest;
    }

    /// Draws a node that is not resting: by preference an idle one to send to, and a busy one to receive from.
    fn choose(&self, now: Instant) -> Option<usize> {
        let weight = |node: &Node| match self.direction {
            Direction::Input => 1.0 / (BASE_LOAD + node.load as f64),
            Direction::Output => BASE_LOAD + node.load as f64,
        };
        let awake = self.nodes.iter().enumerate().filter(|(_, node)| node.resting_until <= now);
        // The earliest of exponential draws wins in proportion to its rate.
        let draws = awake.map(|(index, node)| (index, -fastrand::f64().ln() / weight(node)));
        draws.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
    }

    /// If no URL answers, the nodes that are known stay in use.
    async fn discover(&mut self) -> bool {
        for url in &self.remote.urls {
            match self.ask(url).await {
                Ok(()) => {
                    self.backoff.reset();
                    return true;
                }
                Err(error) => self.context.failed(url, &error),
            }
        }
        false
    }

    async fn ask(&mut self, url: &str) -> Result<(), Error> {
        let (context, remote) = (self.context, self.remote);
        let (address, api, mut client, site) = remote.site(context, url).await?;
        let ports = if self.direction == Direction::Input { &site.input_ports } else { &site.output_ports };
        let id = remote.port_id.as_ref().unwrap_or(&remote.port);
        let port = ports.iter().find(|it| it.id == *id).or(ports.iter().find(|it| it.name == remote.port));
        let port = port.ok_or_else(|| {
            let known: Vec<_> = ports.iter().map(|port| &port.name).collect();
            Error::Refused(format!("no such port {:?} is open to this node; there are {known:?}", remote.port))
        })?;
        let peers = match (remote.protocol, site.remote_site_listening_port) {
            (Protocol::Http, _) => client.get::<PeersDocument>(&format!("{api}/site-to-site/peers")).await?.peers,
            (Protocol::Raw, None) => return Err(Error::Refused("the peer does not offer RAW; use HTTP".into())),
            (Protocol::Raw, Some(port)) => {
                let secure = address.secure || site.site_to_site_secure == Some(true);
                let mut client =
                    RawClient::connect(context, remote, &Address { port, secure, ..address.clone() }, None).await?;
                let peers = client.peers().await?;
                client.leave().await;
                peers
            }
        };
        if peers.is_empty() {
            return Err(Error::Unavailable("no node of the peer takes site-to-site".into()));
        }
        let mut known = std::mem::take(&mut self.nodes);
        for peer in peers {
            // What began with TLS never goes on without it.
            let address = Address { host: peer.hostname, port: peer.port, secure: peer.secure || address.secure };
            let (load, resting_until) = (peer.flow_file_count.max(0) as u64, context.runtime.now());
            let kept = known.iter().position(|node| node.address == address && self.target.port == port.id);
            self.nodes.push(match kept {
                Some(index) => Node { load, ..known.swap_remove(index) },
                None => Node { address, load, connection: None, resting_until, backoff: Backoff::default() },
            });
        }
        self.target = Target { api, port: port.id.clone() };
        Ok(())
    }
}

impl<'a> Node<'a> {
    async fn connect(
        &mut self,
        context: &'a Context,
        remote: &'a Remote,
        to: &Target,
    ) -> Result<Connection<'a>, Error> {
        match self.connection.take() {
            Some((Connection::Http(client), _)) if client.is_closed() => {}
            Some((connection, used)) if context.runtime.now() - used < REUSE => return Ok(connection),
            Some((Connection::Raw(client), _)) => client.leave().await,
            _ => {}
        }
        match remote.protocol {
            Protocol::Raw => {
                RawClient::connect(context, remote, &self.address, Some(&to.port)).await.map(Connection::Raw)
            }
            Protocol::Http => HttpClient::connect(context, remote, &self.address).await.map(Connection::Http),
        }
    }
}

/// Returns the address and the path of the API. The URL may be the API's, the canvas's or the server's.
fn parse_url(url: &str) -> Result<(Address, String), Error> {
    let invalid = || Error::Refused(format!("{url:?} is not a URL such as https://host:8443/nifi"));
    let uri: Uri = url.trim().parse().map_err(|_| invalid())?;
    let (secure, default_port) = match uri.scheme_str() {
        Some("https") => (true, 443),
        Some("http") => (false, 80),
        _ => return Err(invalid()),
    };
    let host = uri.host().ok_or_else(invalid)?.trim_matches(['[', ']']).to_owned();
    let path = uri.path().trim_end_matches('/');
    let prefix = path.strip_suffix("/nifi-api").or(path.strip_suffix("/nifi")).unwrap_or(path);
    Ok((Address { host, port: uri.port_u16().unwrap_or(default_port), secure }, format!("{prefix}/nifi-api")))
}
