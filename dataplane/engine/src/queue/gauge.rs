//! How full a connection is, over all shards.

use crate::status::{Owned, QueueReport, Traffic};

pub(crate) struct Gauge(Vec<Level>);

/// One shard's part, on cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Level {
    /// How many FlowFiles have ever entered and left.
    pub entered: Owned,
    pub left: Owned,
    pub bytes: Owned,
    pub bytes_left: Owned,
    /// Those that left, but only for another shard.
    pub handed_over: Owned,
    pub bytes_handed_over: Owned,
    /// Those that a session has finished with, and whose commit waits for the disk.
    pub leaving: Owned,
    pub swapped: Owned,
    pub expired: Owned,
}

impl Level {
    #[inline]
    pub fn count(&self) -> u64 {
        let left = self.left.get();
        self.entered.get() - left
    }

    /// Those that count towards back pressure.
    #[inline]
    pub fn pressing(&self) -> u64 {
        self.count().saturating_sub(self.leaving.get())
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

    /// A FlowFile enters one shard's part before it leaves another's, so counting in this order cannot miss one.
    pub fn is_empty(&self) -> bool {
        let left: u64 = self.0.iter().map(|level| level.left.get()).sum();
        self.0.iter().map(|level| level.entered.get()).sum::<u64>() == left
    }

    pub fn pressing(&self) -> u64 {
        self.0.iter().map(Level::pressing).sum()
    }

    pub fn traffic(&self) -> Traffic {
        let sum = |counter: fn(&Level) -> &Owned| self.0.iter().map(|level| counter(level).get()).sum::<u64>();
        let (moved, bytes_moved) = (sum(|level| &level.handed_over), sum(|level| &level.bytes_handed_over));
        let (files_out, bytes_out) = (sum(|level| &level.left) - moved, sum(|level| &level.bytes_left) - bytes_moved);
        let held = self.total();
        Traffic { files_in: files_out + held.count, bytes_in: bytes_out + held.bytes, files_out, bytes_out }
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
