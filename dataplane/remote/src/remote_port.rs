//! A port of a remote group, which dials its peers from every shard.

use crate::inbox::Inbox;
use crate::outbox::Outbox;
use crate::{Settings, runtime};
use futures_lite::future::or;
use futures_util::future::join_all;
use penstock_api::{Context, Driver, Result};
use penstock_site_to_site::{BatchLimit, Direction, Limits, Target, nifi, quic};
use std::num::NonZeroU64;
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RemotePort {
    /// Its place in the plan.
    pub place: usize,
    pub runs: bool,
    /// This node sends to an input port.
    pub direction: Direction,
    pub transport: Transport,
    pub urls: Vec<String>,
    /// The port's name and id on the far side.
    pub name: String,
    pub target_id: Option<String>,
    pub timeout: Duration,
    pub compress: bool,
    pub batch_count: Option<NonZeroU64>,
    pub batch_bytes: Option<NonZeroU64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    Quic { bytes_per_second: Option<NonZeroU64> },
    Nifi { protocol: nifi::Protocol, yield_duration: Duration, concurrent_tasks: usize },
}

impl RemotePort {
    pub(crate) fn needs_tls(&self) -> bool {
        let is_secure = |url: &String| nifi::Remote::check(url) == Ok(true);
        self.runs && (matches!(self.transport, Transport::Quic { .. }) || self.urls.iter().any(is_secure))
    }

    pub(crate) fn driver(&self, settings: Arc<Settings>) -> impl Driver + Clone + Send + Sync + use<> {
        Dialler { target: self.target(&settings), port: self.clone(), settings }
    }

    fn target(&self, settings: &Settings) -> Target {
        let batch = |default: BatchLimit| BatchLimit {
            count: self.batch_count.map_or(default.count, |count| count.get().min(MAX_BATCH_COUNT) as usize),
            bytes: self.batch_bytes.map_or(default.bytes, NonZeroU64::get),
        };
        let (urls, compress, tls) = (self.urls.clone(), self.compress, settings.tls.clone());
        match self.transport {
            Transport::Quic { bytes_per_second } => {
                let remote = quic::Remote::new(urls, self.far_port(), tls.expect("`attach` has checked"));
                let throttle = bytes_per_second.map(quic::Throttle::new);
                Target::Penstock(quic::Remote { compress, throttle, batch: batch(remote.batch), ..remote })
            }
            Transport::Nifi { protocol, yield_duration, .. } => {
                let (remote, port_id) = (nifi::Remote::new(urls, &self.name, protocol), self.target_id.clone());
                Target::Nifi(nifi::Remote {
                    port_id,
                    tls,
                    compress,
                    yield_duration,
                    batch: batch(remote.batch),
                    ..remote
                })
            }
        }
    }

    fn far_port(&self) -> &str {
        self.target_id.as_ref().unwrap_or(&self.name)
    }
}

const MAX_BATCH_COUNT: u64 = 100_000;

#[derive(Clone)]
struct Dialler {
    port: RemotePort,
    target: Target,
    settings: Arc<Settings>,
}

impl Driver for Dialler {
    async fn run(&self, cx: &Context) -> Result<()> {
        let Dialler { port, target, settings } = self;
        let context = &runtime::context(cx, settings, Limits { timeout: port.timeout, ..Limits::default() });
        // Every shard has FlowFiles of its own to send, so each runs at least one task.
        let tasks = match port.transport {
            Transport::Quic { .. } => 0..1,
            Transport::Nifi { concurrent_tasks, .. } => 0..concurrent_tasks.div_ceil(cx.shards()).max(1),
        };
        if port.direction == Direction::Input {
            let outbox = Outbox::open(cx, &settings.release).await?;
            let pushing = join_all(tasks.map(|_| target.push(context, runtime::node(cx), &outbox)));
            cx.unless_stopped(or(pushing, async { match outbox.watch().await {} })).await;
        } else {
            let inbox = Inbox::new(cx, Some(port.far_port().into()));
            cx.unless_stopped(join_all(tasks.map(|_| target.pull(context, runtime::node(cx), &inbox)))).await;
        }
        Ok(())
    }
}
