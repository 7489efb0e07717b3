//! Where FlowFiles come from and go to: the traits that a node's storage implements.
//!
//! A source or a sink belongs to one shard. Its commits ([`Batch::tag`], [`Batch::confirm`] and [`Delivery::commit`])
//! are atomic and become durable in the order in which they were made. They need not be durable when they return, as
//! `durable` is awaited wherever that matters. A commit whose future is dropped must have happened wholly or not at
//! all. [`testing::Memory`](crate::testing::Memory) is a short implementation of all four traits.

// The lint asks for `Send` bounds, and nothing here crosses threads.
#![allow(async_fn_in_trait)]

use std::io;

use uuid::Uuid;

use crate::{Attributes, Peer};

/// FlowFiles to send: the queues before a public output port, or before a remote input port.
pub trait Source: 'static {
    type Batch: Batch;

    /// Waits until [`take`](Source::take) is worth calling. Several may wait at once, and any may be dropped.
    async fn ready(&self);

    /// Checks out the next untagged FlowFiles in priority order, or `None` if there are none now.
    async fn take(&self, limit: BatchLimit) -> io::Result<Option<Self::Batch>>;

    /// The lane to a receiving node. The answer must not change until that lane is retired and empty.
    ///
    /// If there is none, remember [`Lane::random`]; its first [`Batch::tag`] makes it durable. If there are several,
    /// as after resharding, answer with each surplus lane that has batches in doubt, marked `retiring`, and only then
    /// with the one that stays.
    async fn lane(&self, receiver: NodeId) -> io::Result<Lane>;

    /// The lane's tagged and unconfirmed batches, with their sequences.
    ///
    /// A batch may have lost members, such as damaged ones, but may never gain one. An operator releases a batch by
    /// untagging it, at the risk of a duplicate.
    async fn in_doubt(&self, lane: LaneId) -> io::Result<Vec<(u64, Self::Batch)>>;

    /// Waits until every commit made so far is durable.
    async fn durable(&self) -> io::Result<()>;
}

/// The members of one transaction. When it is dropped, an untagged batch goes back to its queue, and a tagged one
/// stays out of it, for [`Source::in_doubt`] to find.
pub trait Batch: 'static {
    fn count(&self) -> usize;

    /// Adds a member's attributes to `into`. Include `uuid`: it is what the receiver's lineage names.
    fn attributes(&self, index: usize, into: &mut Attributes);

    fn content_bytes(&self, index: usize) -> u64;

    /// Appends between one and `at_most` bytes of a member's content. Reads go forward, but may start anywhere.
    async fn read(&mut self, index: usize, offset: u64, at_most: usize, into: &mut Vec<u8>) -> io::Result<()>;

    /// Commits, together: the members' tag, that the lane leads to `receiver`, and the lane's last sequence.
    async fn tag(&mut self, tag: Tag, receiver: NodeId) -> io::Result<()>;

    /// The peer has the members durably: commits their removal and their SEND events.
    ///
    /// `remote_uuids` has each member's uuid at the receiver. It is empty if the receiver is NiFi, or if the
    /// confirmation was lost and the lane's mark stands in for it.
    async fn confirm(self, peer: &Peer, remote_uuids: &[u128]) -> io::Result<()>;
}

/// Where received FlowFiles go: the queues after a public input port, or after a remote output port.
pub trait Sink: 'static {
    type Delivery: Delivery;

    fn begin(&self, peer: &Peer) -> io::Result<Self::Delivery>;

    /// Back pressure. It is asked between transactions, so one that has begun may overfill the queue.
    fn is_full(&self) -> bool;

    /// Waits until [`is_full`](Sink::is_full) is false. Several may wait at once, and any may be dropped.
    async fn room(&self);

    /// How many FlowFiles wait on this node. Senders favour the peers with fewer.
    fn load(&self) -> u64;

    /// The shard that keeps the lane's mark, if that is not this one.
    fn other_shard(&self, lane: LaneId) -> Option<usize>;

    /// The sequence last committed for the lane, or 0. A mark must never expire.
    async fn mark(&self, lane: LaneId) -> io::Result<u64>;

    /// Waits until every commit made so far is durable.
    async fn durable(&self) -> io::Result<()>;
}

/// One transaction on its way in. Dropping it discards it. It may wait ten minutes for a broken link to return.
pub trait Delivery: 'static {
    /// Starts a FlowFile and returns its new uuid. The attribute `uuid`, if there is one, is the sender's.
    async fn start(&mut self, attributes: &Attributes, content_bytes: u64) -> io::Result<u128>;

    async fn write(&mut self, content: &[u8]) -> io::Result<()>;

    /// The FlowFile has all the content that `start` announced.
    async fn end(&mut self) -> io::Result<()>;

    /// Commits, together: the FlowFiles, their RECEIVE events, and the lane's new mark. NiFi's protocols have none.
    async fn commit(self, mark: Option<Tag>) -> io::Result<()>;
}

/// A batch ends when it reaches either limit, so it always has room for one FlowFile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BatchLimit {
    pub count: usize,
    pub bytes: u64,
}

impl Default for BatchLimit {
    fn default() -> BatchLimit {
        BatchLimit { count: 2048, bytes: 2 << 20 }
    }
}

/// Names a data directory. It must survive restarts, and must change if the marks are lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub u128);

impl NodeId {
    pub fn random() -> NodeId {
        NodeId(Uuid::new_v4().as_u128())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LaneId(pub u128);

/// An ordered series of transactions from one source to one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lane {
    pub id: LaneId,
    /// The highest sequence ever tagged, or 0.
    pub last_sequence: u64,
    /// It settles what is in doubt and takes nothing new.
    pub retiring: bool,
}

impl Lane {
    pub fn random() -> Lane {
        Lane { id: LaneId(Uuid::new_v4().as_u128()), last_sequence: 0, retiring: false }
    }
}

/// Names a transaction. Sequences start at 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Tag {
    pub lane: LaneId,
    pub sequence: u64,
}
