//! One shard's partition of a connection.

mod gauge;
mod lanes;
mod rank;
mod tap;

pub(crate) use gauge::Gauge;
pub(crate) use lanes::{Cut, Lanes};
pub use rank::{Candidate, Priority, Ranking};
pub(crate) use tap::Tap;

use crate::{ConnectionPlan, storage_key};
use gauge::Level;
use penstock_storage::{Block, Record, Signal, Slot, Store, Waiting};
use rank::Rank;
use std::cell::{Cell, Ref, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

pub(crate) struct Queue {
    pub key: u64,
    pub plan: RefCell<ConnectionPlan>,
    pub gauge: Arc<Gauge>,
    pub lanes: RefCell<Lanes>,
    pub taps: RefCell<Vec<Rc<Tap>>>,
    /// The producer and the consumer.
    ends: RefCell<[Rc<Post>; 2]>,
    /// The producer has found it full.
    pub is_holding: Cell<bool>,
    /// How many FlowFiles had left it when a source last gave up waiting for the next.
    pub stalled_at: Cell<Option<u64>>,
    shard: usize,
    allowance: Cell<Allowance>,
}

/// A component as its queues on one shard know it, whether or not it runs.
#[derive(Default)]
pub(crate) struct Post {
    /// Its input or its room downstream may have changed.
    pub waker: Signal,
    /// How often its tasks have run.
    pub polls: Cell<u64>,
    pub is_giving_way: Cell<bool>,
    /// As of its last start.
    pub outputs: RefCell<Vec<Weak<Queue>>>,
}

/// A FlowFile in memory, with all that a queue needs to know of it. What the store lacks of this ends with a restart.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub slot: Slot,
    pub weight: u32,
    pub size: u64,
    pub position: u64,
    /// The commit that put it here.
    pub sequence: u64,
    pub entered_uptime_ms: u64,
    /// By the node's uptime.
    pub penalized_until_ms: u64,
    /// How long it had waited on another shard.
    pub waited_ms: u32,
    pub retries: u16,
    /// It was sent to this shard on purpose, and is not to be sent on.
    pub is_placed: bool,
}

/// How far this partition may grow before it looks at the others again.
#[derive(Clone, Copy, Default)]
struct Allowance {
    count: u64,
    bytes: u64,
    /// What the whole connection could take when this was drawn.
    room: u64,
    until: Duration,
}

impl Entry {
    #[inline]
    pub fn new(slot: Slot, record: &Record, sequence: u64) -> Entry {
        Entry {
            slot,
            weight: record.weight() as u32,
            size: record.content.size(),
            position: record.position,
            sequence,
            entered_uptime_ms: record.entered_uptime_ms,
            penalized_until_ms: 0,
            waited_ms: 0,
            retries: 0,
            is_placed: false,
        }
    }
}

impl Queue {
    pub fn new(plan: &ConnectionPlan, gauge: Arc<Gauge>, shard: usize, ends: [Rc<Post>; 2]) -> Queue {
        Queue {
            key: storage_key(&plan.id),
            plan: plan.clone().into(),
            gauge,
            lanes: RefCell::default(),
            taps: RefCell::default(),
            ends: ends.into(),
            is_holding: Cell::default(),
            stalled_at: Cell::default(),
            shard,
            allowance: Cell::default(),
        }
    }

    /// Takes new settings and ends, and keeps its FlowFiles.
    pub fn rewire(&self, plan: &ConnectionPlan, ends: [Rc<Post>; 2], store: &Store) {
        if self.plan.replace(plan.clone()).prioritizers != plan.prioritizers {
            self.lanes.borrow_mut().rank_again(|entry| self.rank(&store.record(entry.slot)));
        }
        self.ends.replace(ends);
        if self.is_holding.take() {
            self.tell_producer();
        }
    }

    pub fn name(&self) -> String {
        self.plan.borrow().name.clone()
    }

    #[inline]
    pub fn tell_producer(&self) {
        self.ends.borrow()[0].waker.notify();
    }

    #[inline]
    pub fn tell_consumer(&self) {
        self.ends.borrow()[1].waker.notify();
    }

    #[inline]
    pub fn consumer(&self) -> Ref<'_, Rc<Post>> {
        Ref::map(self.ends.borrow(), |ends| &ends[1])
    }

    /// Whether it leads from a component to itself.
    #[inline]
    pub fn is_loop(&self) -> bool {
        let [producer, consumer] = &*self.ends.borrow();
        Rc::ptr_eq(producer, consumer)
    }

    /// Adds a FlowFile at the back. The caller tells the consumer, once for a batch.
    #[inline]
    pub fn push(&self, entry: Entry, record: &Record) {
        self.level().entered.add(1);
        self.level().bytes.add(entry.size);
        self.lanes.borrow_mut().push(entry, self.rank(record));
    }

    /// As [`Queue::push`], for a FlowFile that a commit has just put here.
    #[inline]
    pub fn offer(&self, entry: Entry, record: &Record) {
        self.push(entry, record);
        let taps = self.taps.borrow();
        if !taps.is_empty() {
            Tap::offer(&taps, record);
        }
    }

    pub fn push_block(&self, block: Block) {
        self.level().entered.add(block.count.into());
        self.level().swapped.add(block.count.into());
        self.level().bytes.add(block.content_bytes);
        self.lanes.borrow_mut().push_block(block);
    }

    /// Returns a FlowFile that was taken to the place that it had.
    pub fn put_back(&self, entry: Entry, record: &Record) {
        self.lanes.borrow_mut().put_back(entry, self.rank(record).unwrap_or_default());
        self.tell_consumer();
    }

    /// Stops counting FlowFiles that were taken. The caller tells the producer.
    #[inline]
    pub fn release(&self, count: u64, bytes: u64) {
        self.level().left.add(count);
        self.level().bytes.subtract(bytes);
        self.level().bytes_left.add(bytes);
    }

    #[inline]
    pub fn level(&self) -> &Level {
        self.gauge.level(self.shard)
    }

    /// `None` if the order is that of arrival.
    #[inline]
    pub fn rank(&self, record: &Record) -> Option<Rank> {
        Rank::of(record, &self.plan.borrow().prioritizers)
    }

    #[inline]
    pub fn has_expired(&self, entry: &Entry, uptime_ms: u64) -> bool {
        self.plan
            .borrow()
            .expiration
            .is_some_and(|age| uptime_ms.saturating_sub(entry.entered_uptime_ms) >= age.as_millis() as u64)
    }

    /// About how many more FlowFiles the connection takes from this shard. Zero is back pressure.
    ///
    /// Other shards' levels are read only when this one has used up its share of the room, or a moment has passed.
    #[inline]
    pub fn room(&self, now: Duration) -> u64 {
        const VALID_FOR: Duration = Duration::from_millis(2);
        let (count, bytes, allowance) = (self.level().pressing(), self.level().bytes.get(), self.allowance.get());
        if count < allowance.count && bytes < allowance.bytes && now < allowance.until {
            return allowance.room.min(allowance.count - count);
        }
        let (total, shards) = (self.gauge.total(), self.gauge.shards() as u64);
        let room = self.plan.borrow().max_count.saturating_sub(self.gauge.pressing()).div_ceil(shards);
        let room_bytes = self.plan.borrow().max_bytes.saturating_sub(total.bytes).div_ceil(shards);
        let (count, bytes) = (count.saturating_add(room), bytes.saturating_add(room_bytes));
        self.is_holding.set(room == 0 || room_bytes == 0);
        let valid_for = if self.is_holding.get() { Duration::ZERO } else { VALID_FOR };
        self.allowance.set(Allowance { count, bytes, room, until: now + valid_for });
        if room_bytes == 0 { 0 } else { room }
    }
}

pub(crate) fn count(waiting: &Waiting) -> u64 {
    match waiting {
        Waiting::File(_) => 1,
        Waiting::Block(block) => block.count.into(),
    }
}
