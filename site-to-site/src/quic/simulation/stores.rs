//! A source and a sink whose commits a crash can take back until they are flushed.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::future::poll_fn;
use std::io;
use std::rc::Rc;
use std::sync::LazyLock;
use std::task::Poll;

use fastrand::Rng;
use futures_lite::future::yield_now;

use crate::{Attributes, Batch, BatchLimit, Delivery, Lane, LaneId, NodeId, Peer, Sink, Source, Tag};

#[derive(Clone)]
pub struct Outbox(Rc<RefCell<Sending>>);

struct Sending {
    journal: Journal<Sendable>,
    sizes: Vec<usize>,
    checked_out: BTreeSet<usize>,
    boots: u128,
    /// Only for checking.
    inboxes: Vec<Inbox>,
}

#[derive(Clone, Default)]
struct Sendable {
    flowfiles: BTreeMap<usize, Option<Tag>>,
    lanes: BTreeMap<LaneId, (NodeId, Lane)>,
}

pub struct Members {
    outbox: Outbox,
    ids: Vec<usize>,
}

#[derive(Clone, Default)]
pub struct Inbox(Rc<RefCell<Receiving>>);

#[derive(Default)]
struct Receiving {
    journal: Journal<Received>,
    full: bool,
}

#[derive(Clone, Default)]
struct Received {
    ids: Vec<usize>,
    marks: BTreeMap<LaneId, u64>,
}

pub struct Arrival {
    inbox: Inbox,
    ids: Vec<usize>,
    size: usize,
    content: Vec<u8>,
}

/// The durable state, and then the state after each later commit.
struct Journal<S> {
    states: VecDeque<S>,
    flushed: usize,
}

impl<S: Clone + Default> Default for Journal<S> {
    fn default() -> Self {
        Journal { states: [S::default()].into(), flushed: 0 }
    }
}

impl<S: Clone> Journal<S> {
    fn now(&self) -> &S {
        self.states.back().unwrap()
    }

    fn commit(&mut self) -> &mut S {
        self.states.push_back(self.now().clone());
        self.states.back_mut().unwrap()
    }

    fn commits(&self) -> usize {
        self.flushed + self.states.len() - 1
    }

    fn flush_some(&mut self, random: &mut Rng) {
        let count = random.usize(..self.states.len());
        self.states.drain(..count);
        self.flushed += count;
    }

    fn crash(&mut self, random: &mut Rng) {
        self.flush_some(random);
        self.states.truncate(1);
    }
}

async fn until(holds: impl Fn() -> bool) {
    poll_fn(|_| if holds() { Poll::Ready(()) } else { Poll::Pending }).await;
}

/// Lets anything else happen first.
async fn pause() {
    while fastrand::u8(..3) == 0 {
        yield_now().await;
    }
}

fn content(id: usize, size: usize) -> &'static [u8] {
    static NOISE: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let mut random = Rng::with_seed(0);
        (0..300_000).map(|_| random.u8(..16)).collect()
    });
    &NOISE[id..][..size]
}

impl Outbox {
    pub fn new(sizes: Vec<usize>, inboxes: Vec<Inbox>) -> Outbox {
        let mut journal = Journal::<Sendable>::default();
        journal.states[0].flowfiles = (0..sizes.len()).map(|id| (id, None)).collect();
        Outbox(Rc::new(RefCell::new(Sending { journal, sizes, checked_out: BTreeSet::new(), boots: 0, inboxes })))
    }

    pub fn is_empty(&self) -> bool {
        self.0.borrow().journal.states[0].flowfiles.is_empty()
    }

    pub fn step(&self, random: &mut Rng) {
        if random.u8(..20) == 0 {
            self.0.borrow_mut().journal.flush_some(random);
        }
    }

    /// Sometimes it comes back resharded, with every lane retiring.
    pub fn crash(&self, random: &mut Rng) {
        let sending = &mut *self.0.borrow_mut();
        sending.journal.crash(random);
        sending.boots += 1;
        if random.u8(..4) == 0 {
            sending.journal.states[0].lanes.values_mut().for_each(|(_, lane)| lane.retiring = true);
        }
    }

    fn queued(&self) -> Vec<usize> {
        let sending = self.0.borrow();
        let untagged = sending.journal.now().flowfiles.iter().filter(|(_, tag)| tag.is_none());
        untagged.map(|(&id, _)| id).filter(|id| !sending.checked_out.contains(id)).collect()
    }

    fn check_out(&self, ids: Vec<usize>) -> Members {
        assert!(ids.iter().all(|&id| self.0.borrow_mut().checked_out.insert(id)), "two links hold one batch");
        Members { outbox: self.clone(), ids }
    }
}

impl Source for Outbox {
    type Batch = Members;

    async fn ready(&self) {
        until(|| !self.queued().is_empty()).await;
    }

    async fn take(&self, limit: BatchLimit) -> io::Result<Option<Members>> {
        pause().await;
        let ids: Vec<_> = self.queued().into_iter().take(limit.count).collect();
        Ok((!ids.is_empty()).then(|| self.check_out(ids)))
    }

    async fn lane(&self, receiver: NodeId) -> io::Result<Lane> {
        pause().await;
        let sending = self.0.borrow();
        let state = sending.journal.now();
        let in_use = |lane: &Lane| !lane.retiring || state.flowfiles.values().flatten().any(|tag| tag.lane == lane.id);
        // Ids rise with each boot, so retiring lanes come first.
        let known = state.lanes.values().find(|(node, lane)| *node == receiver && in_use(lane));
        let new = Lane { id: LaneId(sending.boots << 8 | receiver.0), last_sequence: 0, retiring: false };
        Ok(known.map_or(new, |(_, lane)| *lane))
    }

    async fn in_doubt(&self, lane: LaneId) -> io::Result<Vec<(u64, Members)>> {
        pause().await;
        let mut batches = BTreeMap::<u64, Vec<usize>>::new();
        for (&id, tag) in &self.0.borrow().journal.now().flowfiles {
            if let Some(tag) = tag.filter(|tag| tag.lane == lane) {
                batches.entry(tag.sequence).or_default().push(id);
            }
        }
        Ok(batches.into_iter().rev().map(|(sequence, ids)| (sequence, self.check_out(ids))).collect())
    }

    async fn durable(&self) -> io::Result<()> {
        let commits = self.0.borrow().journal.commits();
        until(|| self.0.borrow().journal.flushed >= commits).await;
        Ok(())
    }
}

impl Batch for Members {
    fn count(&self) -> usize {
        self.ids.len()
    }

    fn attributes(&self, index: usize, into: &mut Attributes) {
        let id = self.ids[index];
        let padding = if id % 20 == 7 { "x".repeat(70_000) } else { String::new() };
        let mut pairs = [("uuid", id.to_string()), ("padding", padding)];
        pairs.rotate_left(self.outbox.0.borrow().boots as usize % 2);
        pairs.iter().for_each(|(name, value)| into.push(name, value));
    }

    fn content_bytes(&self, index: usize) -> u64 {
        self.outbox.0.borrow().sizes[self.ids[index]] as u64
    }

    async fn read(&mut self, index: usize, offset: u64, at_most: usize, into: &mut Vec<u8>) -> io::Result<()> {
        pause().await;
        let id = self.ids[index];
        assert!(self.outbox.0.borrow().journal.states[0].flowfiles[&id].is_some(), "sent before its tag was durable");
        let whole = content(id, self.content_bytes(index) as usize);
        into.extend_from_slice(&whole[offset as usize..][..fastrand::usize(1..=2 * at_most).min(at_most)]);
        Ok(())
    }

    async fn tag(&mut self, tag: Tag, receiver: NodeId) -> io::Result<()> {
        pause().await;
        let mut sending = self.outbox.0.borrow_mut();
        let state = sending.journal.commit();
        state.flowfiles.extend(self.ids.iter().map(|&id| (id, Some(tag))));
        let lane = Lane { id: tag.lane, last_sequence: tag.sequence, retiring: false };
        let before = state.lanes.insert(tag.lane, (receiver, lane));
        assert!(before.is_none_or(|(_, lane)| lane.last_sequence < tag.sequence && !lane.retiring));
        Ok(())
    }

    async fn confirm(self, _: &Peer, remote_uuids: &[u128]) -> io::Result<()> {
        pause().await;
        let mut sending = self.outbox.0.borrow_mut();
        let durable: Vec<_> = sending.inboxes.iter().flat_map(Inbox::durable_ids).collect();
        assert!(self.ids.iter().all(|id| durable.contains(id)), "dropped before the receiver had it durably");
        assert!(remote_uuids.iter().zip(&self.ids).all(|(&uuid, &id)| uuid == !(id as u128)));
        sending.journal.commit().flowfiles.retain(|id, _| !self.ids.contains(id));
        Ok(())
    }
}

impl Drop for Members {
    fn drop(&mut self) {
        self.outbox.0.borrow_mut().checked_out.retain(|id| !self.ids.contains(id));
    }
}

impl Inbox {
    pub fn durable_ids(&self) -> Vec<usize> {
        self.0.borrow().journal.states[0].ids.clone()
    }

    pub fn step(&self, random: &mut Rng) {
        let receiving = &mut *self.0.borrow_mut();
        match random.u8(..) {
            0 => receiving.full = true,
            1..6 => receiving.full = false,
            6..18 => receiving.journal.flush_some(random),
            _ => {}
        }
    }

    pub fn crash(&self, random: &mut Rng) {
        self.0.borrow_mut().journal.crash(random);
    }
}

impl Sink for Inbox {
    type Delivery = Arrival;

    fn begin(&self, _: &Peer) -> io::Result<Arrival> {
        Ok(Arrival { inbox: self.clone(), ids: Vec::new(), size: 0, content: Vec::new() })
    }

    fn is_full(&self) -> bool {
        self.0.borrow().full
    }

    async fn room(&self) {
        until(|| !self.is_full()).await;
    }

    fn load(&self) -> u64 {
        0
    }

    fn other_shard(&self, _: LaneId) -> Option<usize> {
        None
    }

    async fn mark(&self, lane: LaneId) -> io::Result<u64> {
        pause().await;
        Ok(self.0.borrow().journal.now().marks.get(&lane).copied().unwrap_or(0))
    }

    async fn durable(&self) -> io::Result<()> {
        let commits = self.0.borrow().journal.commits();
        until(|| self.0.borrow().journal.flushed >= commits).await;
        Ok(())
    }
}

impl Delivery for Arrival {
    async fn start(&mut self, attributes: &Attributes, content_bytes: u64) -> io::Result<u128> {
        let id = attributes.get("uuid").unwrap().parse().unwrap();
        assert!(attributes.get("padding").is_some_and(|padding| padding.is_empty() != (id % 20 == 7)));
        self.ids.push(id);
        self.size = content_bytes as usize;
        Ok(!(id as u128))
    }

    async fn write(&mut self, content: &[u8]) -> io::Result<()> {
        pause().await;
        self.content.extend_from_slice(content);
        Ok(())
    }

    async fn end(&mut self) -> io::Result<()> {
        assert!(std::mem::take(&mut self.content) == content(*self.ids.last().unwrap(), self.size), "damaged content");
        Ok(())
    }

    async fn commit(self, mark: Option<Tag>) -> io::Result<()> {
        pause().await;
        let mut receiving = self.inbox.0.borrow_mut();
        let state = receiving.journal.commit();
        state.ids.extend(self.ids);
        state.marks.extend(mark.map(|tag| (tag.lane, tag.sequence)));
        Ok(())
    }
}
