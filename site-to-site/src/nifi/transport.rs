//! TCP with a timeout, and mutual TLS over it.

use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{self, Poll};
use std::time::Duration;

use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::runtime::{Runtime, Stream, Task};
use crate::{Context, Error, Identity, Peer, Tls};

/// Where a NiFi node listens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Address {
    pub host: String,
    pub port: u16,
    pub secure: bool,
}

impl std::fmt::Display for Address {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.host.contains(':') {
            true => write!(formatter, "[{}]:{}", self.host, self.port),
            false => write!(formatter, "{}:{}", self.host, self.port),
        }
    }
}

pub(super) type Connected = (Box<dyn Stream>, Peer);

const SCHEME: &str = "nifi";

pub(super) async fn connect(context: &Context, to: &Address, tls: Option<&Tls>) -> Result<Connected, Error> {
    let mut failure = Error::Link(format!("{} has no address", to.host));
    for address in context.runtime.resolve(&to.host, to.port).await.map_err(Error::link)? {
        let stream = match context.in_time(async { context.runtime.connect(address).await.map_err(Error::link) }).await
        {
            Ok(stream) => Watched::new(context, stream, context.limits.timeout),
            Err(error) => {
                failure = error;
                continue;
            }
        };
        if !to.secure {
            return Ok((Box::new(stream), Peer { scheme: SCHEME, address, identity: None }));
        }
        let tls = tls.ok_or_else(|| Error::Certificate("the peer uses TLS, so a certificate is needed".into()))?;
        let name = ServerName::try_from(to.host.clone()).map_err(|error| Error::Certificate(error.to_string()))?;
        let stream = TlsConnector::from(tls.current().client).connect(name, stream).await.map_err(Error::link)?;
        let identity = Some(Identity::of(stream.get_ref().1.peer_certificates().unwrap_or_default())?);
        return Ok((Box::new(stream), Peer { scheme: SCHEME, address, identity }));
    }
    Err(failure)
}

pub(super) async fn accept(
    context: &Context,
    stream: Box<dyn Stream>,
    address: SocketAddr,
    tls: Option<&Tls>,
) -> Result<Connected, Error> {
    // NiFi's clients pool connections, and expect them to outlast one timeout of idleness.
    let stream = Watched::new(context, stream, context.limits.timeout.saturating_mul(2));
    let Some(tls) = tls else { return Ok((Box::new(stream), Peer { scheme: SCHEME, address, identity: None })) };
    let handshake = TlsAcceptor::from(tls.serving()?.server).accept(stream);
    let stream = context.in_time(async { handshake.await.map_err(Error::link) }).await?;
    let identity = Some(Identity::of(stream.get_ref().1.peer_certificates().unwrap_or_default())?);
    Ok((Box::new(stream), Peer { scheme: SCHEME, address, identity }))
}

/// Fails once it has been waited on for too long with nothing moving either way.
struct Watched {
    stream: Box<dyn Stream>,
    runtime: Rc<dyn Runtime>,
    timeout: Duration,
    timer: Option<Task<()>>,
}

impl Watched {
    fn new(context: &Context, stream: Box<dyn Stream>, timeout: Duration) -> Watched {
        Watched { stream, runtime: context.runtime.clone(), timeout, timer: None }
    }

    fn moved<T>(&mut self, task: &mut task::Context<'_>, poll: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        if poll.is_ready() {
            self.timer = None;
        }
        self.waited(task, poll)
    }

    fn waited<T>(&mut self, task: &mut task::Context<'_>, poll: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        if poll.is_ready() {
            return poll;
        }
        task::ready!(self.timer.get_or_insert_with(|| self.runtime.sleep(self.timeout)).as_mut().poll(task));
        self.timer = Some(Box::pin(std::future::poll_fn(|_| Poll::Ready(()))));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }
}

impl AsyncRead for Watched {
    fn poll_read(mut self: Pin<&mut Self>, task: &mut task::Context, into: &mut ReadBuf) -> Poll<io::Result<()>> {
        let poll = Pin::new(&mut self.stream).poll_read(task, into);
        self.moved(task, poll)
    }
}

impl AsyncWrite for Watched {
    fn poll_write(mut self: Pin<&mut Self>, task: &mut task::Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let poll = Pin::new(&mut self.stream).poll_write(task, bytes);
        self.moved(task, poll)
    }

    /// A failed handshake gets one write for all its last records, and the alert that says why is not the first.
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        task: &mut task::Context,
        pieces: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let poll = Pin::new(&mut self.stream).poll_write_vectored(task, pieces);
        self.moved(task, poll)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, task: &mut task::Context) -> Poll<io::Result<()>> {
        let poll = Pin::new(&mut self.stream).poll_flush(task);
        self.waited(task, poll)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, task: &mut task::Context) -> Poll<io::Result<()>> {
        let poll = Pin::new(&mut self.stream).poll_shutdown(task);
        self.waited(task, poll)
    }
}
