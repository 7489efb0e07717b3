//! What every client and server on one thread is given.

use std::rc::Rc;
use std::time::Duration;

use futures_lite::future::or;

use crate::runtime::Runtime;
use crate::{Error, package};

#[derive(Clone)]
pub struct Context {
    pub runtime: Rc<dyn Runtime>,
    pub limits: Limits,
    /// Hears of each failure, with the peer's address. Clients then retry, and servers go on serving others.
    pub report: Rc<Report>,
}

pub type Report = dyn Fn(&str, &Error);

impl Context {
    /// Has the default limits, and logs failures.
    pub fn new(runtime: impl Runtime + 'static) -> Context {
        let report = |peer: &str, error: &Error| tracing::warn!("site-to-site with {peer}: {error}");
        Context { runtime: Rc::new(runtime), limits: Limits::default(), report: Rc::new(report) }
    }

    pub(crate) async fn in_time<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        or(work, async {
            self.runtime.sleep(self.limits.timeout).await;
            Err(Error::TimedOut)
        })
        .await
    }

    pub(crate) fn failed(&self, peer: impl std::fmt::Display, error: &Error) {
        if *error != Error::Ended {
            (self.report)(&peer.to_string(), error);
        }
    }
}

/// A peer that passes a limit is cut off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub flowfile: package::Limits,
    /// The attributes of all FlowFiles in one transaction.
    pub transaction_attribute_bytes: u64,
    /// How long a peer may be silent.
    pub timeout: Duration,
    /// For each server, that is, for each shard.
    pub connections: usize,
    /// For each certificate, or for each IP address where no certificate is known.
    pub connections_per_peer: usize,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            flowfile: package::Limits::default(),
            transaction_attribute_bytes: 64 << 20,
            timeout: Duration::from_secs(30),
            connections: 4096,
            connections_per_peer: 256,
        }
    }
}
