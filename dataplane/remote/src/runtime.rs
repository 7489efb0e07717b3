//! A component's shard, as the executor that the protocols run on.

use crate::Settings;
use glommio::io::{PollState, PollableFd};
use penstock_api::{Context, net};
use penstock_site_to_site::runtime::{Readiness, Runtime, Stream, Task};
use penstock_site_to_site::{self as site_to_site, Error, Limits, NodeId};
use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::rc::Rc;
use std::sync::LazyLock;
use std::task::{self, Poll};
use std::time::{Duration, Instant};

/// How a shard waits for a UDP socket. Only a simulated host needs another way than the default.
pub type Watch = fn(&Context, Rc<UdpSocket>) -> io::Result<Box<dyn Readiness>>;

pub(crate) fn watch(_: &Context, socket: Rc<UdpSocket>) -> io::Result<Box<dyn Readiness>> {
    Ok(Box::new(Watched { reading: PollState::new(), writing: PollState::new(), socket: PollableFd::new(socket)? }))
}

/// Failures become the component's bulletins.
pub(crate) fn context(cx: &Context, settings: &Settings, limits: Limits) -> site_to_site::Context {
    let reporter = cx.clone();
    let report = move |peer: &str, error: &Error| match error.needs_operator() {
        true => reporter.error(format_args!("{peer}: {error}")),
        false => reporter.warn(format_args!("{peer}: {error}")),
    };
    let runtime = Rc::new(Shard { cx: cx.clone(), watch: settings.watch });
    site_to_site::Context { runtime, limits, report: Rc::new(report) }
}

pub(crate) fn node(cx: &Context) -> NodeId {
    NodeId(cx.node_id().into())
}

struct Shard {
    cx: Context,
    watch: Watch,
}

impl Runtime for Shard {
    fn spawn(&self, task: Task<()>) {
        let cx = self.cx.clone();
        self.cx.spawn(async move {
            cx.unless_stopped(task).await;
            Ok(())
        });
    }

    fn now(&self) -> Instant {
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        *ORIGIN + self.cx.now()
    }

    fn sleep(&self, duration: Duration) -> Task<()> {
        Box::pin(self.cx.sleep(duration))
    }

    fn watch(&self, socket: Rc<UdpSocket>) -> io::Result<Box<dyn Readiness>> {
        (self.watch)(&self.cx, socket)
    }

    fn connect(&self, address: SocketAddr) -> Task<io::Result<Box<dyn Stream>>> {
        Box::pin(async move { Ok(Box::new(net::Stream::connect(address).await?) as _) })
    }

    fn resolve(&self, host: &str, port: u16) -> Task<io::Result<Vec<SocketAddr>>> {
        let (cx, host) = (self.cx.clone(), host.to_owned());
        Box::pin(async move { net::resolve(&cx, &host, port).await })
    }
}

struct Watched {
    reading: PollState,
    writing: PollState,
    socket: PollableFd<Rc<UdpSocket>>,
}

impl Readiness for Watched {
    fn poll_readable(&mut self, context: &mut task::Context<'_>) -> Poll<io::Result<()>> {
        self.socket.poll_readable(context, &mut self.reading).map_err(Into::into)
    }

    fn poll_writable(&mut self, context: &mut task::Context<'_>) -> Poll<io::Result<()>> {
        self.socket.poll_writable(context, &mut self.writing).map_err(Into::into)
    }
}
