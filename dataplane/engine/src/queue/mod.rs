//! One shard's partition of a connection.

mod gauge;
mod lanes;
mod rank;

pub(crate) use gauge::Gauge;
pub(crate) use lanes::{Cut, Lanes};

use crate::{ConnectionPlan, storage_key};
use gauge::Level;
use penstock_storage::{Block, Record, Signal, Slot, Waiting};
use rank::Rank;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

pub(crate) struct Queue {
    pub index: usize,
    pub key: u64,
    pub plan: ConnectionPlan,
    pub gauge: Arc<Gauge>,
    pub lanes: RefCell<Lanes>,
    pub producer: Rc<Signal>,
    pub consumer: Rc<Signal>,
    /// The producer has found it full.
    pub is_holding: Cell<bool>,
    shard: usize,
    allowance: Cell<Allowance>,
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
    pub fn new(index: usize, plan: &ConnectionPlan, gauge: Arc<Gauge>, shard: usize, ends: [Rc<Signal>; 2]) -> Queue {
        let [producer, consumer] = ends;
        let (key, plan) = (storage_key(&plan.id), plan.clone());
        Queue {
            index,
            key,
            plan,
            gauge,
            lanes: RefCell::default(),
            producer,
            consumer,
            is_holding: Cell::default(),
            shard,
            allowance: Cell::default(),
        }
    }

    /// Adds a FlowFile at the back. The caller tells the consumer, once for a batch.
    #[inline]
    pub fn push(&self, entry: Entry, record: &Record) {
        self.level().entered.add(1);
        self.level().bytes.add(entry.size);
        self.lanes.borrow_mut().push(entry, self.rank(record));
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
        self.consumer.notify();
    }

    /// Stops counting FlowFiles that were taken. The caller tells the producer.
    #[inline]
    pub fn release(&self, count: u64, bytes: u64) {
        self.level().left.add(count);
        self.level().bytes.subtract(bytes);
    }

    #[inline]
    pub fn level(&self) -> &Level {
        self.gauge.level(self.shard)
    }

    /// `None` if the order is that of arrival.
    #[inline]
    pub fn rank(&self, record: &Record) -> Option<Rank> {
        Rank::of(record, &self.plan.prioritizers)
    }

    #[inline]
    pub fn has_expired(&self, entry: &Entry, uptime_ms: u64) -> bool {
        self.plan
            .expiration
            .is_some_and(|age| uptime_ms.saturating_sub(entry.entered_uptime_ms) >= age.as_millis() as u64)
    }

    /// About how many more FlowFiles the connection takes from this shard. Zero is back pressure.
    ///
    /// Other shards' levels are read only when this one has used up its share of the room, or a moment has passed.
    #[inline]
    pub fn room(&self, now: Duration) -> u64 {
        const VALID_FOR: Duration = Duration::from_millis(2);
        let (count, bytes, allowance) = (self.level().count(), self.level().bytes.get(), self.allowance.get());
        if count < allowance.count && bytes < allowance.bytes && now < allowance.until {
            return allowance.room.min(allowance.count - count);
        }
        let (total, shards) = (self.gauge.total(), self.gauge.shards() as u64);
        let room = self.plan.max_count.saturating_sub(total.count).div_ceil(shards);
        let room_bytes = self.plan.max_bytes.saturating_sub(total.bytes).div_ceil(shards);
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
