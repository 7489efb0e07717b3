//! What the RAW and HTTP servers of one shard share.

use std::net::SocketAddr;
use std::rc::Rc;

use super::http_server::{self, Transactions};
use super::raw_server;
use super::rest::PeerEntry;
use super::transport::{self, Connected};
use super::wire::{Response, code};
use crate::ports::Denial;
use crate::quota::{Quota, Share};
use crate::runtime::Stream;
use crate::{BatchLimit, Context, Error, Ports, Sibling, Sink, Tls};

/// One shard's server. The caller listens, and spawns a `serve_` call for each connection that it accepts.
pub struct Server<P: Ports> {
    pub(super) context: Context,
    pub(super) site: Site,
    pub(super) ports: Rc<P>,
    pub(super) transactions: Transactions<P>,
    connections: Quota,
}

/// How this node presents itself. NiFi sees each shard as a node of a cluster, and spreads its work over them.
#[derive(Clone, Debug)]
pub struct Site {
    /// The root group's id and name.
    pub id: String,
    pub name: String,
    /// The name or address by which peers reach this node. With TLS it must be in the certificate.
    pub host: String,
    /// Each shard's own port. An HTTP transaction is several requests, which must all reach one shard.
    /// Any of them can be the one in the URL that peers are given, and RAW needs that URL too.
    pub http_ports: Vec<u16>,
    /// Each shard's own port, or none to offer HTTP only.
    pub raw_ports: Vec<u16>,
    /// Which of those ports are this server's.
    pub shard: usize,
    pub tls: Option<Tls>,
}

impl<P: Ports> Server<P> {
    pub fn new(context: Context, site: Site, ports: Rc<P>) -> Rc<Server<P>> {
        Rc::new(Server { context, site, ports, transactions: Transactions::default(), connections: Quota::default() })
    }

    /// Serves `/nifi-api/site-to-site` and `/nifi-api/data-transfer` until the connection ends.
    pub async fn serve_http(self: Rc<Self>, stream: impl Stream + 'static, from: SocketAddr) {
        let served = async {
            let ((stream, peer), _share) = self.admit(Box::new(stream), from).await?;
            http_server::serve(&self, stream, &peer).await
        };
        served.await.unwrap_or_else(|error| self.context.failed(from, &error));
    }

    /// Serves the RAW protocol until the connection ends.
    pub async fn serve_raw(self: Rc<Self>, stream: impl Stream + 'static, from: SocketAddr) {
        let served = async {
            let ((stream, peer), _share) = self.admit(Box::new(stream), from).await?;
            raw_server::serve(&self, stream, &peer).await
        };
        served.await.unwrap_or_else(|error| self.context.failed(from, &error));
    }

    pub(super) fn peers(&self, is_raw: bool) -> Vec<PeerEntry> {
        let sinks = self.ports.list().into_iter().filter_map(|port| self.ports.sink(&port.id));
        let flow_file_count = sinks.map(|sink| sink.load()).max().unwrap_or(0).try_into().unwrap_or(i32::MAX);
        let Site { host: nifi_host, http_ports, raw_ports, tls, .. } = self.site.clone();
        let nodes = [Sibling { quic: None, nifi_host, http_ports, raw_ports }].into_iter().chain(self.ports.siblings());
        let secure = tls.is_some();
        let shards = |node: Sibling| {
            let ports = if is_raw { node.raw_ports } else { node.http_ports }.into_iter();
            ports.map(move |port| PeerEntry { hostname: node.nifi_host.clone(), port, secure, flow_file_count })
        };
        nodes.flat_map(shards).collect()
    }

    async fn admit(&self, stream: Box<dyn Stream>, from: SocketAddr) -> Result<(Connected, Share), Error> {
        let share = self.connections.take("connections", from.ip().to_string(), &self.context.limits)?;
        Ok((transport::accept(&self.context, stream, from, self.site.tls.as_ref()).await?, share))
    }
}

/// What a client asks of its transactions.
#[derive(Clone, Copy, Default)]
pub(super) struct Wishes {
    pub compress: bool,
    pub batch_count: u64,
    pub batch_bytes: u64,
}

impl Wishes {
    pub fn batch(&self) -> BatchLimit {
        // Transactions do not overlap here, so they are larger than over QUIC.
        let or_most = |wish: u64, most: u64| if wish == 0 { most } else { wish.min(most) };
        BatchLimit { count: or_most(self.batch_count, 10_000) as usize, bytes: or_most(self.batch_bytes, 32 << 20) }
    }
}

pub(super) fn refusal(denial: &Denial) -> Response {
    match denial {
        Denial::Unknown(why) => Response::new(code::UNKNOWN_PORT, why),
        Denial::Forbidden(why) => Response::new(code::UNAUTHORIZED, why),
        Denial::Stopped(why) => Response::new(code::PORT_NOT_VALID, why),
    }
}
