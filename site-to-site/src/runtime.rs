//! What the protocols need of an executor. Nothing here is `Send`.

#[cfg(feature = "tokio")]
mod tokio;

use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use ::tokio::io::{AsyncRead, AsyncWrite};

#[cfg(feature = "tokio")]
pub use self::tokio::Tokio;

pub type Task<T> = Pin<Box<dyn Future<Output = T>>>;

/// One thread's executor.
pub trait Runtime {
    /// Runs a task on this thread. Tasks end by themselves and are never cancelled.
    fn spawn(&self, task: Task<()>);

    fn now(&self) -> Instant {
        Instant::now()
    }

    fn sleep(&self, duration: Duration) -> Task<()>;

    /// Watches a non-blocking socket.
    fn watch(&self, socket: Rc<UdpSocket>) -> io::Result<Box<dyn Readiness>>;

    fn connect(&self, address: SocketAddr) -> Task<io::Result<Box<dyn Stream>>>;

    /// By default a name is looked up on a thread of its own, because the C library's resolver blocks.
    fn resolve(&self, host: &str, port: u16) -> Task<io::Result<Vec<SocketAddr>>> {
        let host = host.to_owned();
        Box::pin(async move {
            if let Ok(address) = host.parse::<IpAddr>() {
                return Ok(vec![SocketAddr::new(address, port)]);
            }
            let (answer, answered) = ::tokio::sync::oneshot::channel();
            std::thread::Builder::new()
                .name("resolve".into())
                .spawn(move || answer.send((host, port).to_socket_addrs().map(Vec::from_iter)))?;
            answered.await.map_err(io::Error::other)?
        })
    }
}

/// Each is polled only after the socket has said `WouldBlock`, and may be ready spuriously.
pub trait Readiness {
    fn poll_readable(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>>;
    fn poll_writable(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>>;
}

/// A TCP connection.
pub trait Stream: AsyncRead + AsyncWrite + Unpin {}

impl<T: AsyncRead + AsyncWrite + Unpin> Stream for T {}
