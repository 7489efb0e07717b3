//! What a running flow shows of itself. Shards write their own counters, and readers add them up.

use crate::engine::lock;
use crate::{Engine, Layout};
use hdrhistogram::Histogram;
use penstock_storage::Usage;
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Health {
    /// Recovery is done and every source listens.
    pub is_ready: bool,
    /// There is room on disk for sources to take in more.
    pub is_accepting: bool,
    /// Components that cannot start or have stopped for good, and why.
    pub failing: Vec<(String, String)>,
    pub damage: Vec<String>,
    pub quarantined: u64,
}

#[derive(Clone, Debug, Default)]
pub struct ComponentReport {
    pub files_in: u64,
    pub bytes_in: u64,
    pub files_out: u64,
    pub bytes_out: u64,
    pub commits: u64,
    pub errors: u64,
    /// Time from the beginning of its sessions to their commits.
    pub session_us: u64,
    pub counters: BTreeMap<String, i64>,
    /// The latest few, oldest first.
    pub bulletins: Vec<Bulletin>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QueueReport {
    /// With those that a session has taken but not committed.
    pub count: u64,
    pub bytes: u64,
    /// How many of them are on disk only.
    pub swapped: u64,
    pub expired: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub files_in: u64,
    pub bytes_in: u64,
    pub files_out: u64,
    pub bytes_out: u64,
}

/// Latencies are in microseconds.
#[derive(Clone, Debug)]
pub struct ShardReport {
    pub flush_latency: Histogram<u64>,
    /// From a commit until it is durable, for those that wait.
    pub acknowledge_latency: Histogram<u64>,
    /// From a session's beginning to its commit.
    pub session_latency: Histogram<u64>,
    pub journal_bytes: u64,
    pub resident_bytes: u64,
    pub handed_over: u64,
}

#[derive(Clone, Debug)]
pub struct Bulletin {
    /// It rises over all components, from 1 at each start.
    pub id: u64,
    pub wall_ms: i64,
    pub is_error: bool,
    pub message: String,
}

impl Engine {
    pub fn health(&self) -> Health {
        let layout = self.layout();
        let failing =
            layout.components.iter().filter_map(|it| Some((it.plan.name.clone(), lock(&it.status.failure).clone()?)));
        Health {
            is_ready: self.starting.load(Relaxed) == 0,
            is_accepting: self.node.is_accepting(),
            failing: failing.collect(),
            damage: self.node.damage(),
            quarantined: self.quarantined.load(Relaxed),
        }
    }

    /// By place in the plan, which a change may shift: to read several, hold the [`Layout`].
    pub fn component(&self, index: usize) -> ComponentReport {
        self.layout().component(index)
    }

    pub fn queue(&self, index: usize) -> QueueReport {
        self.layout().queue(index)
    }

    pub fn shard(&self, index: usize) -> ShardReport {
        lock(&self.shards[index].0).clone()
    }

    pub fn disk_usage(&self) -> Usage {
        self.node.usage(self.uptime_ms.load(Relaxed))
    }
}

/// All by place in the plan.
impl Layout {
    pub fn component(&self, index: usize) -> ComponentReport {
        let status = &self.components[index].status;
        let sum = |counter: fn(&Tally) -> &Owned| status.tallies.iter().map(|tally| counter(tally).get()).sum();
        ComponentReport {
            files_in: sum(|tally| &tally.files_in),
            bytes_in: sum(|tally| &tally.bytes_in),
            files_out: sum(|tally| &tally.files_out),
            bytes_out: sum(|tally| &tally.bytes_out),
            commits: sum(|tally| &tally.commits),
            errors: sum(|tally| &tally.errors),
            session_us: sum(|tally| &tally.session_us),
            counters: lock(&status.counters)
                .iter()
                .map(|(name, value)| (name.clone(), value.load(Relaxed) as i64))
                .collect(),
            bulletins: lock(&status.bulletins).iter().cloned().collect(),
        }
    }

    pub fn queue(&self, index: usize) -> QueueReport {
        self.gauges[index].total()
    }

    /// All that has entered and left a queue since the start, with what was recovered.
    pub fn traffic(&self, index: usize) -> Traffic {
        self.gauges[index].traffic()
    }

    pub fn reset_counter(&self, index: usize, name: &str) {
        lock(&self.components[index].status.counters).get(name).inspect(|counter| counter.store(0, Relaxed));
    }

    pub fn clear_bulletins(&self, index: usize, until_wall_ms: i64) -> usize {
        let mut bulletins = lock(&self.components[index].status.bulletins);
        let count = bulletins.partition_point(|bulletin| bulletin.wall_ms <= until_wall_ms);
        bulletins.drain(..count).count()
    }

    /// Whether the run of a [`Schedule::Once`](crate::Schedule::Once) has begun, and whether it has ended.
    pub fn single_run(&self, index: usize) -> (bool, bool) {
        let turns = &self.components[index].turns;
        (turns.has_begun(), turns.is_done.load(Relaxed))
    }
}

/// A number that only one thread changes, which makes that as cheap as changing a plain one.
#[derive(Default)]
pub(crate) struct Owned(AtomicU64);

impl Owned {
    #[inline]
    pub fn get(&self) -> u64 {
        self.0.load(Acquire)
    }

    #[inline]
    pub fn set(&self, value: u64) {
        self.0.store(value, Release);
    }

    #[inline]
    pub fn add(&self, amount: u64) {
        self.set(self.get() + amount);
    }

    #[inline]
    pub fn subtract(&self, amount: u64) {
        self.set(self.get() - amount);
    }
}

pub(crate) struct ComponentStatus {
    /// By shard.
    pub tallies: Vec<Tally>,
    pub counters: Mutex<BTreeMap<String, Arc<AtomicU64>>>,
    pub bulletins: Mutex<VecDeque<Bulletin>>,
    pub failure: Mutex<Option<String>>,
}

impl ComponentStatus {
    pub fn new(shards: usize) -> ComponentStatus {
        let tallies = (0..shards).map(|_| Tally::default()).collect();
        ComponentStatus { tallies, counters: Mutex::default(), bulletins: Mutex::default(), failure: Mutex::default() }
    }
}

#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Tally {
    pub files_in: Owned,
    pub bytes_in: Owned,
    pub files_out: Owned,
    pub bytes_out: Owned,
    pub commits: Owned,
    pub errors: Owned,
    pub session_us: Owned,
}

/// A shard works on a copy of its own, and puts it here a few times a second.
#[derive(Default)]
pub(crate) struct ShardStatus(pub Mutex<ShardReport>);

impl Default for ShardReport {
    fn default() -> Self {
        let histogram = || Histogram::new_with_bounds(1, 3_600_000_000, 2).expect("valid bounds");
        ShardReport {
            flush_latency: histogram(),
            acknowledge_latency: histogram(),
            session_latency: histogram(),
            journal_bytes: 0,
            resident_bytes: 0,
            handed_over: 0,
        }
    }
}

pub(crate) fn record(histogram: &mut Histogram<u64>, latency: Duration) {
    histogram.saturating_record(latency.as_micros() as u64);
}
