//! One shard's FlowFiles and component state, as last committed.
//!
//! The store knows which queue each FlowFile is in, and at which position. Who is waiting, who has been taken and who
//! is next are the engine's business: a FlowFile that a session has taken is still here, unchanged, until it commits.

mod census;
mod checkpoint;
mod draft;
mod handover;
mod replay;
mod start;
mod swap;
mod transaction;

pub use census::{Census, Holding};
pub use handover::Parcel;
pub(crate) use start::Exchange;
pub use swap::Block;
pub use transaction::{Placed, Route, Transaction};

use crate::content::{Purpose, Shelf, Writer};
use crate::format::entry::{Commit, Files, Restore, Seal, Source};
use crate::format::heap::{self, Packer};
use crate::journal::Journal;
use crate::{Host, Node, Record, Result, provenance};
use slab::Slab;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub struct Store {
    host: Rc<dyn Host>,
    node: Arc<Node>,
    shard: u32,
    shelf: Rc<Shelf>,
    journal: Rc<Journal>,
    table: RefCell<Table>,
    scratch: RefCell<(Commit, Packer)>,
    next_id: Cell<u64>,
    /// The next event id, and the end of those that this shard has leased.
    event_ids: Cell<(u64, u64)>,
    /// Lower ids were given out before this start.
    first_id: u64,
    draft: Option<Box<draft::Draft>>,
}

/// A FlowFile that is in memory. It keeps its slot until it is dropped, swapped out or handed over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot(u32);

impl Slot {
    /// Small and dense, for tables beside the store's.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a queue holds.
pub enum Waiting {
    File(Slot),
    Block(Block),
}

#[derive(Clone)]
pub struct StateValue {
    /// One of 256, each of which belongs to shard `slot % shards`, so state follows its keys when shards change.
    pub slot: u8,
    pub bytes: Rc<[u8]>,
}

type State = BTreeMap<u64, BTreeMap<Rc<str>, StateValue>>;

#[derive(Default)]
struct Table {
    records: Slab<Rc<Record>>,
    resident_bytes: usize,
    next_position: u64,
    blocks: BTreeMap<u64, Block>,
    /// By the shard offered to and the offer's number.
    offers: BTreeMap<(u32, u64), Vec<Rc<Record>>>,
    /// For each shard, the number of the last offer made to it.
    offered: Vec<u64>,
    /// For each shard, the number of the last offer taken from it.
    marks: Vec<u64>,
    state: State,
}

impl Store {
    pub fn node(&self) -> &Arc<Node> {
        &self.node
    }

    #[inline]
    pub fn record(&self, slot: Slot) -> Rc<Record> {
        self.table.borrow().records[slot.index()].clone()
    }

    /// Brings records into the processor's cache. Their misses overlap here, and would not amid other work.
    #[inline]
    pub fn prefetch(&self, slots: impl Iterator<Item = Slot> + Clone) {
        let table = self.table.borrow();
        let records = slots.map(|slot| &table.records[slot.index()]);
        let fields = records.clone().map(|it| Rc::strong_count(it) as u64 ^ it.position ^ it.content.size() ^ it.id);
        std::hint::black_box(fields.fold(0, u64::wrapping_add));
        let text = records.flat_map(|record| record.attributes.own.as_bytes().iter().step_by(48));
        std::hint::black_box(text.copied().fold(0, u8::wrapping_add));
    }

    /// Everything in the store with its queue, in the order of queueing.
    pub fn waiting(&self) -> Vec<(u64, Waiting)> {
        let table = self.table.borrow();
        let files =
            table.records.iter().map(|(slot, file)| (file.position, file.queue, Waiting::File(Slot(slot as u32))));
        let blocks = table.blocks.values().map(|block| (block.position, block.queue, Waiting::Block(block.clone())));
        let mut all: Vec<_> = files.chain(blocks).collect();
        all.sort_by_key(|waiting| waiting.0);
        all.into_iter().map(|(_, queue, waiting)| (queue, waiting)).collect()
    }

    /// The memory that FlowFiles take, whether queued or taken.
    pub fn resident_bytes(&self) -> usize {
        self.table.borrow().resident_bytes
    }

    /// An id for a new FlowFile. Those of one shard mostly follow each other.
    #[inline]
    pub fn new_id(&self) -> u64 {
        const LEASE: u64 = 1 << 16;
        let next_id = self.draft.as_ref().map_or(&self.next_id, |draft| &draft.real.next_id);
        let mut id = next_id.get();
        if id.is_multiple_of(LEASE) {
            id = self.node.id_ceiling.fetch_add(2 * LEASE, Relaxed).next_multiple_of(LEASE);
        }
        next_id.set(id + 1);
        id
    }

    /// Whether an id was given out before this start of the node.
    pub fn is_recovered(&self, id: u64) -> bool {
        id < self.first_id
    }

    pub fn writer(&self) -> Writer {
        let writer = Writer::new(self.shelf.clone(), Purpose::Content);
        if self.draft.as_ref().is_some_and(|draft| draft.is_in_memory) { writer.in_memory() } else { writer }
    }

    pub fn state(&self, scope: u64, key: &str) -> Option<Rc<[u8]>> {
        if let Some(draft) = &self.draft {
            let own = draft.log.borrow().state.get(&(scope, key.into())).cloned();
            return own.map_or_else(|| draft.real.state(scope, key), |value| Some(value?.bytes));
        }
        Some(self.table.borrow().state.get(&scope)?.get(key)?.bytes.clone())
    }

    /// All of a scope's state that this shard holds.
    pub fn all_state(&self, scope: u64) -> BTreeMap<Rc<str>, StateValue> {
        let Some(draft) = &self.draft else {
            return self.table.borrow().state.get(&scope).cloned().unwrap_or_default();
        };
        let mut all = draft.real.all_state(scope);
        for ((_, key), value) in draft.log.borrow().state.iter().filter(|((own, _), _)| *own == scope) {
            match value {
                Some(value) => all.insert(key.clone(), value.clone()),
                None => all.remove(key),
            };
        }
        all
    }

    /// The first of those by key, and how many there are.
    pub fn first_state(&self, scope: u64, most: usize) -> (Vec<(Rc<str>, StateValue)>, usize) {
        let table = self.table.borrow();
        let Some(all) = table.state.get(&scope) else { return (vec![], 0) };
        (all.iter().take(most).map(|(key, value)| (key.clone(), value.clone())).collect(), all.len())
    }

    pub fn state_scopes(&self) -> Vec<u64> {
        self.table.borrow().state.keys().copied().collect()
    }

    /// The sequence number of the last commit. A draft gives that on which its input depends.
    pub fn last(&self) -> u64 {
        self.draft.as_ref().map_or_else(|| self.journal.last(), |draft| draft.sequence.get())
    }

    /// Waits until a commit, and so every earlier one of this shard, would survive a power cut.
    pub async fn durable(&self, sequence: u64) {
        self.journal.durable(sequence).await;
    }

    /// Is told how long each flush of the journal took, and how many bytes it carried.
    pub fn observe_flushes(&self, observer: impl Fn(Duration, usize) + 'static) {
        self.journal.observe_flushes(Box::new(observer));
    }

    /// Flushes the journal, and then a frame that vouches for it, so that later damage is not taken for a torn tail.
    pub async fn seal(&self) -> Result<()> {
        self.durable(self.last()).await;
        self.journal.make_room(0).await?;
        let sequence = self.journal.append(&self.seal_with(vec![]), 0);
        self.durable(sequence).await;
        Ok(())
    }

    /// The first id for a commit's events. They come from the same stock as FlowFiles' ids, so one ceiling serves.
    #[inline]
    fn new_event_ids(&self, commit: &Commit) -> u64 {
        let count = provenance::ids_needed(commit.changes.len(), commit.facts.iter().map(|fact| fact.count));
        let (mut next, mut end) = self.event_ids.get();
        if end - next < count {
            let lease = count.max(1 << 16);
            next = self.node.id_ceiling.fetch_add(lease, Relaxed);
            end = next + lease;
        }
        self.event_ids.set((next + count, end));
        next
    }

    fn seal_with(&self, marks: Vec<u64>) -> Seal {
        Seal { uptime_ms: self.node.uptime_ms(&*self.host), id_ceiling: self.node.id_ceiling.load(Relaxed), marks }
    }

    /// Journals FlowFiles that come into memory, and gives them slots. Room must have been made.
    fn restore(&self, records: Vec<Record>, source: Source) -> Vec<Slot> {
        let restore = Restore { files: heap::pack(records.iter()), source };
        self.journal.append(&restore, packed_bytes(&records));
        if matches!(source, Source::Brood(_)) {
            self.journal.index(|span| records.iter().for_each(|record| span.flowfiles.add_near(record.id)));
        }
        let mut table = self.table.borrow_mut();
        records.into_iter().map(|record| table.insert(Rc::new(record))).collect()
    }
}

impl Table {
    #[inline]
    fn insert(&mut self, record: Rc<Record>) -> Slot {
        self.resident_bytes += record.weight();
        Slot(self.records.insert(record) as u32)
    }

    #[inline]
    fn remove(&mut self, slot: Slot) -> Rc<Record> {
        let record = self.records.remove(slot.index());
        self.resident_bytes -= record.weight();
        record
    }
}

fn set_state(state: &mut State, scope: u64, key: Rc<str>, value: Option<StateValue>) {
    let entries = state.entry(scope).or_default();
    match value {
        Some(value) => entries.insert(key, value),
        None => entries.remove(&key),
    };
    if entries.is_empty() {
        state.remove(&scope);
    }
}

/// At least the size of the records as [`Files`].
fn packed_bytes(records: &[Record]) -> usize {
    records.iter().map(Record::weight).sum::<usize>() + size_of::<Files>()
}
