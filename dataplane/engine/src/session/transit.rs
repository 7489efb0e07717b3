//! For components that move FlowFiles between nodes, and keep those in flight in a connection to themselves.

use super::{Parked, Session};
use crate::flowfile::Source;
use crate::queue::Queue;
use crate::{Context, FlowFile, Origin};
use std::rc::Rc;

impl Context {
    /// A session that waits for nothing, for work that adds no FlowFile and must go on when the node is full.
    pub fn session(&self) -> Session {
        Session::new(self.clone(), self.now(), u64::MAX)
    }

    /// Whether there is room for more in memory and on disk, whatever the connections hold.
    #[inline]
    pub fn is_accepting(&self) -> bool {
        let shard = &self.station().shard;
        !self.is_stopping() && shard.engine.node.is_accepting() && !shard.must_wait_for_memory(true)
    }

    /// Waits until every commit that this shard has made so far is durable.
    pub async fn flushed(&self) {
        let store = &self.station().shard.store;
        store.durable(store.last()).await;
    }

    /// How many FlowFiles this shard has in the component's connections to itself, parked or not.
    pub fn looped(&self) -> u64 {
        self.loops().map(|(_, queue)| queue.level().count()).sum()
    }

    /// How many FlowFiles the node has in the connections that lead from the component.
    pub fn queued_downstream(&self) -> u64 {
        self.station().outputs.iter().map(|queue| queue.gauge.total().count).sum()
    }

    /// Each with its place in the inputs.
    fn loops(&self) -> impl Iterator<Item = (usize, &Rc<Queue>)> {
        self.station().inputs.iter().enumerate().filter(|(_, queue)| queue.is_loop())
    }
}

impl Session {
    /// As [`Session::take`], but only from the component's connections to itself.
    pub fn take_looped(&mut self) -> Option<FlowFile> {
        let (shard, work) = (&*self.cx.station().shard, self.work.as_mut()?);
        let (place, queue) = self.cx.loops().find(|(_, queue)| shard.is_ready(queue, work.uptime_ms))?;
        let entry = shard.pop(queue, work.uptime_ms)?;
        work.room -= 1;
        Some(work.adopt(&self.cx, place, entry))
    }
}

impl Parked {
    /// Reads the FlowFile, which stays parked.
    pub fn look<T>(&self, read: impl FnOnce(&FlowFile) -> T) -> T {
        let record = self.cx.station().shard.store.record(self.entry().slot);
        read(&FlowFile::new(self.cx.clone(), record, Source::New { parent: None, is_clone: false }))
    }

    /// About how much memory the FlowFile takes.
    pub fn weight(&self) -> usize {
        self.entry.map_or(0, |entry| entry.weight as usize)
    }
}

impl Origin {
    /// The same attributes, still stored once, with another transit URI.
    pub fn at(&self, transit_uri: &str) -> Origin {
        Origin { transit_uri: transit_uri.into(), shared: self.shared.clone() }
    }
}
