//! Elections. Whoever first makes an office's ephemeral znode holds it, and the same write begins a new term.

use crate::{Error, NodeId, Result, Session};
use rustix::time::{ClockId, clock_gettime};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use zookeeper_client::{CreateMode, MultiWriter};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Office {
    Coordinator,
    Primary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Holder {
    pub node: NodeId,
    pub term: i32,
    /// It is held by the session that asked, and not by an earlier one of the same node.
    pub is_own: bool,
}

/// Until when no other node can have been elected. Any thread may ask.
#[derive(Default)]
pub struct Lease {
    until_ms: AtomicU64,
}

impl Office {
    fn paths(self) -> [&'static str; 2] {
        [["/coordinator", "/coordinator/holder"], ["/primary", "/primary/holder"]][self as usize]
    }

    /// Makes a write depend on a term that has not ended.
    pub(crate) fn check(self, term: i32, steps: &mut MultiWriter<'_>) -> Result<(), zookeeper_client::Error> {
        let [office, holder] = self.paths();
        steps.add_check_version(office, term)?;
        steps.add_check_version(holder, 0)
    }
}

impl Session {
    pub(crate) async fn holder(&self, office: Office) -> Result<Option<Holder>> {
        let Some((bytes, stat)) = self.get(office.paths()[1]).await? else { return Ok(None) };
        let (node, term) = serde_json::from_slice(&bytes)?;
        Ok(Some(Holder { node, term, is_own: self.owns(&stat) }))
    }

    /// Gives the term, if this node has won.
    pub async fn stand(&self, office: Office, node: NodeId) -> Result<Option<i32>> {
        let ([office, holder], options) = (office.paths(), self.options(CreateMode::Ephemeral));
        let last = self.stat(office).await?.map_or(0, |stat| stat.version);
        let claim = serde_json::to_vec(&(node, last + 1))?;
        let written = self.write(|steps| {
            steps.add_set_data(office, &[], Some(last))?;
            steps.add_create(holder, &claim, &options)
        });
        match written.await {
            Err(Error::Overtaken) => Ok(None),
            other => other.map(|_| Some(last + 1)),
        }
    }

    /// It does nothing if the term has ended already.
    pub async fn resign(&self, office: Office, term: i32) -> Result<()> {
        let written = self.write(|steps| {
            office.check(term, steps)?;
            steps.add_delete(office.paths()[1], None)
        });
        match written.await {
            Err(Error::Overtaken) => Ok(()),
            other => other.map(drop),
        }
    }

    /// ZooKeeper ends a session no sooner than its timeout after the last request, and a write shows that the leader
    /// still knew of it. A third of that time is left for clocks that differ in pace, and for work that has begun.
    pub async fn renew(&self, term: i32, lease: &Lease) -> Result<()> {
        let asked_ms = now_ms();
        self.write(|steps| Office::Primary.check(term, steps)).await?;
        lease.until_ms.fetch_max(asked_ms + self.client.session_timeout().as_millis() as u64 * 2 / 3, Relaxed);
        Ok(())
    }
}

impl Lease {
    pub fn holds(&self) -> bool {
        now_ms() < self.until_ms.load(Relaxed)
    }
}

/// This clock runs on while the machine is suspended.
fn now_ms() -> u64 {
    let time = clock_gettime(ClockId::Boottime);
    time.tv_sec as u64 * 1000 + time.tv_nsec as u64 / 1_000_000
}
