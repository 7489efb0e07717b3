//! How full a connection is, over all shards.

use crate::status::{Owned, QueueReport};

pub(crate) struct Gauge(Vec<Level>);

/// One shard's part, on cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Level {
    /// How many FlowFiles have ever entered and left.
    pub entered: Owned,
    pub left: Owned,
    pub bytes: Owned,
    pub swapped: Owned,
    pub expired: Owned,
}

impl Level {
    #[inline]
    pub fn count(&self) -> u64 {
        let left = self.left.get();
        self.entered.get() - left
    }
}

impl Gauge {
    pub fn new(shards: usize) -> Gauge {
        Gauge((0..shards).map(|_| Level::default()).collect())
    }

    pub fn shards(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn level(&self, shard: usize) -> &Level {
        &self.0[shard]
    }

    pub fn total(&self) -> QueueReport {
        self.0.iter().fold(QueueReport::default(), |sum, level| QueueReport {
            count: sum.count + level.count(),
            bytes: sum.bytes + level.bytes.get(),
            swapped: sum.swapped + level.swapped.get(),
            expired: sum.expired + level.expired.get(),
        })
    }
}
