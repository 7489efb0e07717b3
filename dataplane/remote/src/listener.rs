//! One shard's listeners. Each shard has ports of its own, because a lane or a transaction must stay on one shard.

use crate::public_port::{Directory, public_id};
use crate::{Settings, runtime};
use futures_lite::future::or;
use penstock_api::{Context, Driver, Error, Result};
use penstock_ring::tcp;
use penstock_site_to_site::{Limits, Port, nifi, quic};
use std::convert::Infallible;
use std::future::pending;
use std::net::{SocketAddr, TcpListener, UdpSocket};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone)]
pub(crate) struct Listener {
    pub settings: Arc<Settings>,
    pub ports: Vec<Port>,
    pub flow_name: String,
}

impl Driver for Listener {
    async fn run(&self, cx: &Context) -> Result<()> {
        let settings = &*self.settings;
        let (udp, quic_ports) = bind(cx, "--quic", settings.quic, UdpSocket::bind)?;
        let (http, http_ports) = bind(cx, "--nifi-http", settings.nifi_http, listen)?;
        let (raw, raw_ports) = bind(cx, "--nifi-raw", settings.nifi_raw, listen)?;
        let context = runtime::context(cx, settings, Limits::default());
        let directory = Rc::new(Directory::new(cx, self.ports.clone(), settings.roster.clone()));

        let site = nifi::Site {
            id: public_id(&format!("node {:x}", cx.node_id())),
            name: self.flow_name.clone(),
            host: settings.nifi_host.clone(),
            http_ports,
            raw_ports,
            shard: cx.shard(),
            tls: settings.tls.clone().filter(|_| !settings.nifi_plain),
        };
        let server = nifi::Server::new(context.clone(), site, directory.clone());
        let spawn = |task| context.runtime.spawn(task);
        let http = accept(cx, http, |stream, from| spawn(Box::pin(server.clone().serve_http(stream, from))));
        let raw = accept(cx, raw, |stream, from| spawn(Box::pin(server.clone().serve_raw(stream, from))));
        let quic = async {
            let Some((socket, tls)) = udp.zip(settings.tls.clone()) else { return pending().await };
            // With no list, one shard can be reached through any mapping of ports.
            let shard_ports = if cx.shards() > 1 { quic_ports } else { vec![] };
            quic::Server { node: runtime::node(cx), tls, shard_ports }.serve(&context, socket, &*directory).await
        };
        let failure = cx.unless_stopped(or(quic, async { match or(http, raw).await {} })).await;
        failure.map_or(Ok(()), |error| Err(Error::retry(error)))
    }
}

/// This shard's socket, and every shard's port.
pub(crate) fn bind<T>(
    cx: &Context,
    flag: &str,
    first: Option<SocketAddr>,
    open: impl Fn(SocketAddr) -> std::io::Result<T>,
) -> Result<(Option<T>, Vec<u16>)> {
    let Some(first) = first else { return Ok((None, vec![])) };
    let refuse = |cause: String| {
        let shards = cx.shards();
        Error::retry(format_args!(
            "{cause}; {flag} {first} needs a free port from there up for each of {shards} shards"
        ))
    };
    let ports: Vec<u16> = (first.port()..=u16::MAX).take(cx.shards()).collect();
    if first.port() == 0 || ports.len() < cx.shards() {
        return Err(refuse("the port is out of range".into()));
    }
    let own = SocketAddr::new(first.ip(), ports[cx.shard()]);
    Ok((Some(open(own).map_err(|error| refuse(format!("cannot listen on {own}: {error}")))?), ports))
}

fn listen(address: SocketAddr) -> std::io::Result<tcp::Listener> {
    let socket = socket2::Socket::from(TcpListener::bind(address)?);
    socket.listen(4096)?;
    Ok(tcp::Listener::new(socket))
}

async fn accept(cx: &Context, listener: Option<tcp::Listener>, serve: impl Fn(tcp::Stream, SocketAddr)) -> Infallible {
    let Some(mut listener) = listener else { return pending().await };
    loop {
        match listener.accept().await.map(tcp::Stream::new) {
            Ok(Ok(stream)) => {
                let from = stream.peer();
                serve(stream, from);
            }
            // The peer has gone already.
            Ok(Err(_)) => {}
            Err(error) => {
                cx.warn(format_args!("cannot accept a connection: {error}"));
                cx.sleep(Duration::from_millis(100)).await;
            }
        }
    }
}
