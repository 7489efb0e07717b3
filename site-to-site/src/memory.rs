//! A queue in memory that is both a source and a sink. Nothing in it is really durable.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io;
use std::rc::Rc;

use bytes::Bytes;
use tokio::sync::Notify;
use uuid::Uuid;

use crate::{Attributes, Batch, BatchLimit, Delivery, Lane, LaneId, NodeId, Peer, Port, Ports, Sink, Source, Tag};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FlowFile {
    pub attributes: Attributes,
    pub content: Bytes,
    /// The uuid that it was given on arrival.
    pub uuid: u128,
}

/// Clones share the queue.
#[derive(Clone, Default)]
pub struct Memory(Rc<State>);

#[derive(Default)]
struct State {
    queue: RefCell<VecDeque<FlowFile>>,
    lanes: RefCell<HashMap<NodeId, Lane>>,
    /// Tagged batches that nobody has checked out.
    in_doubt: RefCell<BTreeMap<Tag, Vec<FlowFile>>>,
    marks: RefCell<HashMap<LaneId, u64>>,
    confirmed: RefCell<Vec<Option<u128>>>,
    capacity: Cell<Option<usize>>,
    load: Cell<u64>,
    /// This shard, and how many there are.
    shard: Cell<Option<(usize, usize)>>,
    written_bytes: Cell<u64>,
    /// Each delivery holds a clone.
    deliveries: Rc<()>,
    changed: Notify,
}

impl Memory {
    pub fn extend(&self, flowfiles: impl IntoIterator<Item = FlowFile>) {
        self.0.queue.borrow_mut().extend(flowfiles);
        self.0.changed.notify_waiters();
    }

    /// Queues a FlowFile and waits until it is confirmed, for a sender that has one on its way at a time.
    pub async fn send(&self, flowfile: FlowFile) {
        self.0.confirmed.take();
        self.extend([flowfile]);
        self.until(|memory| !memory.confirmed().is_empty()).await;
    }

    pub fn drain(&self) -> Vec<FlowFile> {
        self.0.changed.notify_waiters();
        self.0.queue.take().into()
    }

    pub fn queued(&self) -> usize {
        self.0.queue.borrow().len()
    }

    /// The receiver's uuid, where it is known, for each FlowFile that was sent and confirmed.
    pub fn confirmed(&self) -> std::cell::Ref<'_, Vec<Option<u128>>> {
        self.0.confirmed.borrow()
    }

    /// All the content that deliveries have been given, committed or not.
    pub fn written_bytes(&self) -> u64 {
        self.0.written_bytes.get()
    }

    pub fn open_deliveries(&self) -> usize {
        Rc::strong_count(&self.0.deliveries) - 1
    }

    /// It is full at this many FlowFiles.
    pub fn set_capacity(&self, flowfiles: usize) {
        self.0.capacity.set(Some(flowfiles));
        self.0.changed.notify_waiters();
    }

    pub fn set_load(&self, load: u64) {
        self.0.load.set(load);
    }

    /// Makes it one shard of several, which owns the lanes whose ids leave this remainder.
    pub fn set_shard(&self, shard: usize, shards: usize) {
        self.0.shard.set(Some((shard, shards)));
    }

    /// Waits until a condition on this queue holds.
    pub async fn until(&self, holds: impl Fn(&Memory) -> bool) {
        while !holds(self) {
            self.0.changed.notified().await;
        }
    }
}

impl Source for Memory {
    type Batch = MemoryBatch;

    async fn ready(&self) {
        self.until(|memory| memory.queued() > 0).await;
    }

    async fn take(&self, limit: BatchLimit) -> io::Result<Option<MemoryBatch>> {
        let (mut members, mut bytes) = (Vec::new(), 0);
        while members.is_empty() || (members.len() < limit.count && bytes < limit.bytes) {
            let Some(flowfile) = self.0.queue.borrow_mut().pop_front() else { break };
            bytes += flowfile.content.len() as u64;
            members.push(flowfile);
        }
        self.0.changed.notify_waiters();
        Ok((!members.is_empty()).then(|| MemoryBatch { state: self.0.clone(), members, tag: None }))
    }

    async fn lane(&self, receiver: NodeId) -> io::Result<Lane> {
        Ok(*self.0.lanes.borrow_mut().entry(receiver).or_insert_with(Lane::random))
    }

    async fn in_doubt(&self, lane: LaneId) -> io::Result<Vec<(u64, MemoryBatch)>> {
        let batch =
            |(tag, members): (Tag, _)| (tag.sequence, MemoryBatch { state: self.0.clone(), members, tag: Some(tag) });
        Ok(self.0.in_doubt.borrow_mut().extract_if(.., |tag, _| tag.lane == lane).map(batch).collect())
    }

    async fn durable(&self) -> io::Result<()> {
        Ok(())
    }
}

pub struct MemoryBatch {
    state: Rc<State>,
    members: Vec<FlowFile>,
    tag: Option<Tag>,
}

impl Batch for MemoryBatch {
    fn count(&self) -> usize {
        self.members.len()
    }

    fn attributes(&self, index: usize, into: &mut Attributes) {
        self.members[index].attributes.iter().for_each(|(name, value)| into.push(name, value));
    }

    fn content_bytes(&self, index: usize) -> u64 {
        self.members[index].content.len() as u64
    }

    async fn read(&mut self, index: usize, offset: u64, at_most: usize, into: &mut Vec<u8>) -> io::Result<()> {
        into.extend_from_slice(&self.members[index].content[offset as usize..][..at_most]);
        Ok(())
    }

    async fn tag(&mut self, tag: Tag, receiver: NodeId) -> io::Result<()> {
        let lane = Lane { id: tag.lane, last_sequence: tag.sequence, retiring: false };
        self.state.lanes.borrow_mut().insert(receiver, lane);
        self.tag = Some(tag);
        Ok(())
    }

    async fn confirm(mut self, _: &Peer, remote_uuids: &[u128]) -> io::Result<()> {
        let uuids = (0..self.members.len()).map(|index| remote_uuids.get(index).copied());
        self.state.confirmed.borrow_mut().extend(uuids);
        self.members.clear();
        self.tag = None;
        Ok(())
    }
}

impl Drop for MemoryBatch {
    fn drop(&mut self) {
        let members = std::mem::take(&mut self.members);
        match self.tag {
            Some(tag) => drop(self.state.in_doubt.borrow_mut().insert(tag, members)),
            None => members.into_iter().rev().for_each(|member| self.state.queue.borrow_mut().push_front(member)),
        }
        self.state.changed.notify_waiters();
    }
}

impl Sink for Memory {
    type Delivery = MemoryDelivery;

    fn begin(&self, _: &Peer) -> io::Result<MemoryDelivery> {
        let (state, _open) = (self.0.clone(), self.0.deliveries.clone());
        Ok(MemoryDelivery {
            state,
            flowfiles: Vec::new(),
            content: Vec::new(),
            next_uuid: Uuid::new_v4().as_u128(),
            _open,
        })
    }

    fn is_full(&self) -> bool {
        self.0.capacity.get().is_some_and(|capacity| self.queued() >= capacity)
    }

    async fn room(&self) {
        self.until(|memory| !memory.is_full()).await;
    }

    fn load(&self) -> u64 {
        self.0.load.get()
    }

    fn other_shard(&self, lane: LaneId) -> Option<usize> {
        let (shard, shards) = self.0.shard.get()?;
        lane.0.checked_rem(shards as u128).map(|owner| owner as usize).filter(|&owner| owner != shard)
    }

    async fn mark(&self, lane: LaneId) -> io::Result<u64> {
        Ok(self.0.marks.borrow().get(&lane).copied().unwrap_or(0))
    }

    async fn durable(&self) -> io::Result<()> {
        Ok(())
    }
}

pub struct MemoryDelivery {
    state: Rc<State>,
    flowfiles: Vec<FlowFile>,
    content: Vec<u8>,
    next_uuid: u128,
    _open: Rc<()>,
}

impl Delivery for MemoryDelivery {
    async fn start(&mut self, attributes: &Attributes, _: u64) -> io::Result<u128> {
        self.next_uuid = self.next_uuid.wrapping_add(1);
        self.flowfiles.push(FlowFile { attributes: attributes.clone(), content: Bytes::new(), uuid: self.next_uuid });
        Ok(self.next_uuid)
    }

    async fn write(&mut self, content: &[u8]) -> io::Result<()> {
        self.content.extend_from_slice(content);
        self.state.written_bytes.update(|bytes| bytes + content.len() as u64);
        self.state.changed.notify_waiters();
        Ok(())
    }

    async fn end(&mut self) -> io::Result<()> {
        self.flowfiles.last_mut().ok_or(io::ErrorKind::NotFound)?.content = std::mem::take(&mut self.content).into();
        Ok(())
    }

    async fn commit(mut self, mark: Option<Tag>) -> io::Result<()> {
        self.state.marks.borrow_mut().extend(mark.map(|tag| (tag.lane, tag.sequence)));
        self.state.queue.borrow_mut().extend(self.flowfiles.drain(..));
        Ok(())
    }
}

impl Drop for MemoryDelivery {
    fn drop(&mut self) {
        self.state.changed.notify_waiters();
    }
}

/// Public ports, each with its queue.
#[derive(Default)]
pub struct MemoryPorts(pub RefCell<Vec<(Port, Memory)>>);

impl Ports for MemoryPorts {
    type Sink = Memory;
    type Source = Memory;

    fn list(&self) -> Vec<Port> {
        self.0.borrow().iter().map(|(port, _)| port.clone()).collect()
    }

    fn sink(&self, id: &str) -> Option<Rc<Memory>> {
        self.0.borrow().iter().find(|(port, _)| port.id == id).map(|(_, memory)| Rc::new(memory.clone()))
    }

    fn source(&self, id: &str) -> Option<Rc<Memory>> {
        self.sink(id)
    }
}
