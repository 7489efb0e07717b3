//! A TCP connection, with or without TLS.

use penstock_api::net::Stream;
use penstock_api::{Context, Fault, Service};
use penstock_tls::{ClientAuth, NameStyle, Names, SslContext};
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll};
use std::time::Duration;
use tokio::io::{AsyncBufRead, AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio_rustls::{TlsAcceptor, TlsStream};

pub enum Link {
    Plain(Stream),
    Secure(Box<TlsStream<Stream>>),
}

/// What a listener needs for TLS, if it has an SSL context.
pub fn acceptor(context: Option<&Service<SslContext>>, auth: ClientAuth) -> Result<Option<TlsAcceptor>, Fault> {
    context.map(|context| Ok(Arc::new(context.server_config(auth)?).into())).transpose()
}

impl Link {
    /// `None` if the handshake fails or takes too long, or the component is stopped meanwhile.
    pub async fn accept(cx: &Context, stream: Stream, tls: Option<&TlsAcceptor>) -> Option<Link> {
        const HANDSHAKE_TIME: Duration = Duration::from_secs(30);
        let Some(tls) = tls else { return Some(Link::Plain(stream)) };
        let peer = stream.peer();
        match cx.unless_stopped(cx.within(HANDSHAKE_TIME, Box::pin(tls.accept(stream).into_fallible()))).await?? {
            Ok(stream) => Some(Link::Secure(Box::new(stream.into()))),
            // Load balancers connect and hang up to see that the port is open.
            Err((error, _)) if error.kind() == io::ErrorKind::UnexpectedEof => None,
            Err((error, mut stream)) => {
                cx.warn(format_args!("the TLS handshake with {peer} failed: {error}"));
                // The alert that says why may not have left yet.
                cx.within(Duration::from_secs(1), stream.sent()).await;
                None
            }
        }
    }

    pub fn stream(&self) -> &Stream {
        match self {
            Link::Plain(stream) => stream,
            Link::Secure(stream) => stream.get_ref().0,
        }
    }

    /// Waits until the kernel has taken all that was written.
    pub async fn sent(&mut self) -> io::Result<()> {
        self.flush().await?;
        match self {
            Link::Plain(stream) => stream.sent().await,
            Link::Secure(stream) => stream.get_mut().0.sent().await,
        }
    }

    /// Waits until the peer's kernel has acknowledged it, so that a power cut here cannot lose it.
    pub async fn delivered(&mut self, cx: &Context) -> io::Result<()> {
        const LONGEST_PAUSE: Duration = Duration::from_millis(20);
        self.sent().await?;
        let mut pause = Duration::from_micros(200);
        while self.stream().unacknowledged_bytes()? > 0 {
            cx.sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 3 / 2);
        }
        Ok(())
    }

    /// The names in the peer's certificate, if it showed one.
    pub fn names(&self, style: NameStyle) -> Option<Names> {
        let Link::Secure(stream) = self else { return None };
        Names::of(stream.get_ref().1.peer_certificates()?.first()?, style)
    }
}

macro_rules! either {
    ($link:expr, $method:ident($($argument:expr),*)) => {
        match $link.get_mut() {
            Link::Plain(stream) => Pin::new(stream).$method($($argument),*),
            Link::Secure(stream) => Pin::new(&mut **stream).$method($($argument),*),
        }
    };
}

impl AsyncRead for Link {
    fn poll_read(self: Pin<&mut Self>, task: &mut task::Context<'_>, into: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        either!(self, poll_read(task, into))
    }
}

impl AsyncBufRead for Link {
    fn poll_fill_buf(self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<io::Result<&[u8]>> {
        either!(self, poll_fill_buf(task))
    }

    fn consume(self: Pin<&mut Self>, length: usize) {
        either!(self, consume(length))
    }
}

impl AsyncWrite for Link {
    fn poll_write(self: Pin<&mut Self>, task: &mut task::Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        either!(self, poll_write(task, bytes))
    }

    fn poll_flush(self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<io::Result<()>> {
        either!(self, poll_flush(task))
    }

    fn poll_shutdown(self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<io::Result<()>> {
        either!(self, poll_shutdown(task))
    }
}
