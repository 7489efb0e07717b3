//! Making connections, directly or through a proxy.

use crate::link::Link;
use crate::proxy::Proxy;
use futures_lite::future::poll_once;
use penstock_api::{Context, Service, net};
use penstock_tls::SslContext;
use penstock_tls::rustls::pki_types::ServerName;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;
use tokio_rustls::TlsConnector;

pub struct Dialer {
    tls: TlsConnector,
    pub proxy: Option<Proxy>,
    timeout: Duration,
}

impl Dialer {
    /// With no SSL context, the system's authorities are trusted.
    pub fn new(ssl: Option<&Service<SslContext>>, proxy: Option<Proxy>, timeout: Duration) -> Dialer {
        let config = ssl.map_or_else(|| SslContext::default().client_config(), |ssl| ssl.client_config());
        Dialer { tls: Arc::new(config).into(), proxy, timeout }
    }

    /// Without TLS, an HTTP proxy's own connection is given, since it takes whole requests.
    pub async fn dial(&self, cx: &Context, host: &str, port: u16, is_secure: bool) -> io::Result<Link> {
        let connect = async {
            let (first_host, first_port) = self.proxy.as_ref().map_or((host, port), |proxy| (&proxy.host, proxy.port));
            let mut stream = connect(cx, first_host, first_port).await?;
            if let Some(proxy) = self.proxy.as_ref().filter(|proxy| is_secure || !proxy.is_http()) {
                proxy.tunnel(&mut stream, host, port).await?;
            }
            if !is_secure {
                return Ok(Link::Plain(stream));
            }
            let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned()).map_err(io::Error::other)?;
            Ok(Link::Secure(Box::new(self.tls.connect(name, stream).await?.into())))
        };
        timed(cx, self.timeout, "connecting", Box::pin(connect)).await
    }
}

/// IPv4 first, as in Java. A name that is not found is [`io::ErrorKind::NotFound`].
pub async fn resolve(cx: &Context, host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    if host.eq_ignore_ascii_case("localhost") {
        return Ok(vec![(Ipv4Addr::LOCALHOST, port).into()]);
    }
    let found = net::resolve(cx, host, port).await.ok().filter(|addresses| !addresses.is_empty());
    let mut addresses =
        found.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, format!("there is no host `{host}`")))?;
    addresses.sort_by_key(SocketAddr::is_ipv6);
    Ok(addresses)
}

async fn connect(cx: &Context, host: &str, port: u16) -> io::Result<net::Stream> {
    let mut failure = io::Error::from(io::ErrorKind::AddrNotAvailable);
    for address in resolve(cx, host, port).await? {
        match net::Stream::connect(address).await {
            Ok(stream) => return Ok(stream),
            Err(error) => failure = io::Error::new(error.kind(), format!("cannot connect to {host}:{port}: {error}")),
        }
    }
    Err(failure)
}

/// Zero is no limit. It makes a timer only if there is a wait.
pub async fn timed<T>(
    cx: &Context,
    limit: Duration,
    doing: &str,
    work: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    let mut work = pin!(work);
    match poll_once(&mut work).await {
        Some(done) => done,
        None if limit.is_zero() => work.await,
        None => (cx.within(limit, work).await).unwrap_or_else(|| {
            Err(io::Error::new(io::ErrorKind::TimedOut, format!("{doing} took more than {limit:?}")))
        }),
    }
}
