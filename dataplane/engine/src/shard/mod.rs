//! One shard: its store, its queues, and the tasks that look after them.

mod courier;
mod pager;
mod sweeper;

pub(crate) use courier::Delivery;
pub(crate) use sweeper::Reason;

use crate::engine::lock;
use crate::queue::{Entry, Queue};
use crate::session::Pool;
use crate::stateless::Chamber;
use crate::status::{self, ShardReport};
use crate::{Engine, Uuids};
use courier::Outbox;
use penstock_storage::{Host, Limits, QUARANTINE, Signal, Slot, Store, Waiting};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub(crate) struct Shard {
    pub engine: Arc<Engine>,
    pub host: Rc<dyn Host>,
    pub store: Rc<Store>,
    pub index: usize,
    pub limits: Limits,
    pub uuids: Uuids,
    /// By place in the plan, and by key.
    queues: RefCell<Queues>,
    pub report: Report,
    pub pool: Pool,
    /// A queue may have too much or too little in memory.
    paging: Signal,
    /// Memory is over its budget, and the pager can do something about it.
    is_swapping: Cell<bool>,
    /// By the shard that they go to.
    outboxes: Vec<Outbox>,
    unwanted: RefCell<Vec<(Rc<Queue>, Entry, Reason)>>,
    sweeping: Signal,
    /// Quarantined FlowFiles that are still in memory.
    quarantine: RefCell<Vec<Slot>>,
    /// Set in the stand-in that the members of a stateless group run on.
    pub chamber: Option<Chamber>,
}

type Report = Rc<RefCell<ShardReport>>;
type Queues = (Rc<[Rc<Queue>]>, HashMap<u64, Rc<Queue>>);

impl Shard {
    pub fn new(engine: Arc<Engine>, host: Rc<dyn Host>, store: Rc<Store>, index: usize) -> Rc<Shard> {
        Rc::new(Shard::with(engine, host, store, index, Rc::default()))
    }

    /// A stand-in with a draft of the store, and with none of the tasks that look after queues.
    pub fn enclosed(&self, chamber: Chamber, is_in_memory: bool) -> Rc<Shard> {
        let store = self.store.draft(is_in_memory);
        let plain = Shard::with(self.engine.clone(), self.host.clone(), store, self.index, self.report.clone());
        Rc::new(Shard { chamber: Some(chamber), ..plain })
    }

    /// The shard on which a slot's FlowFiles are worked on. Nothing leaves a chamber.
    #[inline]
    pub fn home_of(&self, slot: u8) -> usize {
        if self.chamber.is_some() { self.index } else { self.engine.owner_of(slot) }
    }

    fn with(engine: Arc<Engine>, host: Rc<dyn Host>, store: Rc<Store>, index: usize, report: Report) -> Shard {
        Shard {
            limits: *engine.node.limits(),
            uuids: Uuids::of(&engine.node),
            outboxes: (0..engine.node.shards()).map(|_| Outbox::default()).collect(),
            engine,
            host,
            store,
            index,
            queues: RefCell::default(),
            quarantine: RefCell::default(),
            report,
            pool: Pool::default(),
            chamber: None,
            paging: Signal::default(),
            is_swapping: Cell::new(false),
            unwanted: RefCell::default(),
            sweeping: Signal::default(),
        }
    }

    pub fn queues(&self) -> Rc<[Rc<Queue>]> {
        self.queues.borrow().0.clone()
    }

    pub fn queue(&self, key: u64) -> Option<Rc<Queue>> {
        self.queues.borrow().1.get(&key).cloned()
    }

    pub fn set_queues(&self, queues: Rc<[Rc<Queue>]>) {
        self.queues.replace((queues.clone(), queues.iter().map(|queue| (queue.key, queue.clone())).collect()));
        // One may have been given an expiration.
        self.sweeping.notify();
    }

    /// Queues what the store has recovered, and gives what it holds in queues that the plan lacks.
    pub fn fill_queues(&self) -> Vec<(u64, Waiting)> {
        let mut strays = vec![];
        for (key, waiting) in self.store.waiting() {
            match (self.queue(key), waiting) {
                (Some(queue), Waiting::File(slot)) => {
                    let record = self.store.record(slot);
                    queue.push(Entry::new(slot, &record, 0), &record);
                }
                (Some(queue), Waiting::Block(block)) => queue.push_block(block),
                (None, Waiting::File(slot)) if key == QUARANTINE => {
                    self.quarantine.borrow_mut().push(slot);
                    strays.push((key, Waiting::File(slot)));
                }
                (None, waiting) => strays.push((key, waiting)),
            }
        }
        strays
    }

    pub fn start(self: &Rc<Self>) {
        let report = self.report.clone();
        self.store.observe_flushes(move |latency, bytes| {
            let report = &mut *report.borrow_mut();
            status::record(&mut report.flush_latency, latency);
            report.journal_bytes += bytes as u64;
        });
        self.host.spawn(Box::pin(self.clone().page()));
        self.host.spawn(Box::pin(self.clone().sweep()));
        self.host.spawn(Box::pin(self.clone().receive_deliveries()));
        self.host.spawn(Box::pin(self.clone().publish_report()));
        for to in (0..self.outboxes.len()).filter(|to| *to != self.index) {
            self.host.spawn(Box::pin(self.clone().deliver(to)));
        }
    }

    #[inline]
    pub fn uptime_ms(&self, now: Duration) -> u64 {
        self.engine.node.uptime_at(now)
    }

    /// The next FlowFile of a queue that may be worked on. It stays counted until it is released.
    #[inline]
    pub fn pop(&self, queue: &Rc<Queue>, uptime_ms: u64) -> Option<Entry> {
        loop {
            let entry = queue.lanes.borrow_mut().pop(uptime_ms, self.limits.queue_resident_bytes / 2)?;
            if !queue.has_expired(&entry, uptime_ms) {
                return Some(entry);
            }
            self.dispose(queue, entry, Reason::Expired);
        }
    }

    #[inline]
    pub fn is_ready(&self, queue: &Queue, uptime_ms: u64) -> bool {
        self.check_paging(queue);
        queue.lanes.borrow_mut().is_ready(uptime_ms, self.limits.queue_resident_bytes / 2)
    }

    /// Returns a FlowFile that was taken, unless reading it has shown damage.
    pub fn put_back(&self, queue: &Rc<Queue>, entry: Entry) {
        let record = self.store.record(entry.slot);
        if record.content.is_damaged() {
            self.dispose(queue, entry, Reason::Damaged);
        } else {
            queue.put_back(entry, &record);
        }
    }

    async fn publish_report(self: Rc<Self>) {
        let mut published = None;
        loop {
            let uptime_ms = self.uptime_ms(self.host.now());
            self.engine.uptime_ms.store(uptime_ms, Relaxed);
            let journal_bytes = self.report.borrow().journal_bytes;
            if published.replace(journal_bytes) != Some(journal_bytes) {
                self.report.borrow_mut().resident_bytes = self.store.resident_bytes() as u64;
                lock(&self.engine.shards[self.index].0).clone_from(&self.report.borrow());
            }
            self.host.sleep(Duration::from_millis(250)).await;
        }
    }
}
