//! The protocols on tokio.

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::rc::Rc;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::Interest;
use tokio::net::TcpStream;

use super::{Readiness, Runtime, Stream, Task};

/// For use inside a `LocalSet`, on a runtime with I/O and timers.
#[derive(Clone, Copy, Debug)]
pub struct Tokio;

impl Tokio {
    /// Runs a future on a new current-thread runtime.
    pub fn block_on<T>(future: impl Future<Output = T>) -> io::Result<T> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().enable_time().build()?;
        Ok(tokio::task::LocalSet::new().block_on(&runtime, future))
    }
}

impl Runtime for Tokio {
    fn spawn(&self, task: Task<()>) {
        tokio::task::spawn_local(task);
    }

    fn sleep(&self, duration: Duration) -> Task<()> {
        Box::pin(tokio::time::sleep(duration))
    }

    fn watch(&self, socket: Rc<UdpSocket>) -> io::Result<Box<dyn Readiness>> {
        Ok(Box::new(tokio::net::UdpSocket::from_std(socket.try_clone()?)?))
    }

    fn connect(&self, address: SocketAddr) -> Task<io::Result<Box<dyn Stream>>> {
        Box::pin(async move {
            let stream = TcpStream::connect(address).await?;
            stream.set_nodelay(true)?;
            Ok(Box::new(stream) as _)
        })
    }
}

impl Readiness for tokio::net::UdpSocket {
    fn poll_readable(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_recv_ready(context).map_ok(|()| rearm(self, Interest::READABLE))
    }

    fn poll_writable(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_send_ready(context).map_ok(|()| rearm(self, Interest::WRITABLE))
    }
}

/// tokio waits for the next event only after it has seen an operation block, and the caller's are hidden from it.
fn rearm(socket: &tokio::net::UdpSocket, interest: Interest) {
    let _ = socket.try_io(interest, || Err::<(), _>(io::ErrorKind::WouldBlock.into()));
}
