//! The protocols on a shard.

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::rc::Rc;
use std::task::{Context, Poll};
use std::time::Duration;

use glommio::io::{PollState, PollableFd};

use super::{Readiness, Runtime, Stream, Task};

/// For use inside a glommio executor. TCP goes through `penstock_ring`, which the thread's owner opens and turns.
#[derive(Clone, Copy, Debug)]
pub struct Glommio;

impl Runtime for Glommio {
    fn spawn(&self, task: Task<()>) {
        glommio::spawn_local(task).detach();
    }

    fn sleep(&self, duration: Duration) -> Task<()> {
        Box::pin(glommio::timer::sleep(duration))
    }

    fn watch(&self, socket: Rc<UdpSocket>) -> io::Result<Box<dyn Readiness>> {
        Ok(Box::new(Watched { reading: PollState::new(), writing: PollState::new(), socket: PollableFd::new(socket)? }))
    }

    fn connect(&self, address: SocketAddr) -> Task<io::Result<Box<dyn Stream>>> {
        Box::pin(async move {
            let stream = penstock_ring::tcp::Stream::connect(address).await?;
            stream.socket().set_tcp_nodelay(true)?;
            Ok(Box::new(stream) as _)
        })
    }
}

struct Watched {
    reading: PollState,
    writing: PollState,
    socket: PollableFd<Rc<UdpSocket>>,
}

impl Readiness for Watched {
    fn poll_readable(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.poll_readable(context, &mut self.reading).map_err(Into::into)
    }

    fn poll_writable(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.poll_writable(context, &mut self.writing).map_err(Into::into)
    }
}
