//! Shares a connection's FlowFiles out among the nodes.
//!
//! A FlowFile that is meant for a node stays parked in its queue until that node's lane tags it. So the choice is never
//! stored, and is made again when the roster changes.

use super::{Mode, Roster, Settings, Strategy};
use crate::batch::Members;
use crate::outbox::Outbox;
use crate::runtime;
use futures_lite::future::or;
use futures_util::future::join_all;
use penstock_api::{Context, Driver, Parked, Relationship, Result};
use penstock_site_to_site::{BatchLimit, Lane, LaneId, Limits, NodeId, Source, quic};
use penstock_storage::Signal;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

pub(super) const HERE: Relationship = Relationship(1);

/// For each shard. Once so many wait for their nodes, the rest of the queue waits behind them.
const MAX_PARKED: usize = 4096;
/// After this, a node that has not collected its share is left out of a round robin until it asks again.
const PATIENCE: Duration = Duration::from_secs(3);
/// Links that have nothing to carry are closed, since a node takes only so many.
const IDLE: Duration = Duration::from_secs(10);
/// Shorter than site-to-site's, so that a lane is soon back after a partition.
const SILENCE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct Spreader {
    pub settings: Arc<Settings>,
    pub port: String,
    pub strategy: Strategy,
    pub compress: bool,
    /// It comes after its connection, and keeps nothing.
    pub offloads: bool,
}

impl Driver for Spreader {
    async fn run(&self, cx: &Context) -> Result<()> {
        let outbox = Outbox::open(cx, &self.settings.site.release).await?;
        let watching = async { match outbox.watch().await {} };
        cx.unless_stopped(or(self.spread(&outbox), watching)).await.unwrap_or(Ok(()))
    }
}

impl Spreader {
    async fn spread(&self, outbox: &Outbox) -> Result<()> {
        let (cx, Settings { site, tls, .. }) = (&outbox.cx, &*self.settings);
        let context = &runtime::context(cx, site, Limits { timeout: SILENCE, ..Limits::default() });
        while cx.looped() > 0 || cx.input_for_any().await.is_some() {
            let table = Table::new(self, outbox, site.roster.get());
            let links = table.roster.peers.iter().zip(&table.shares).map(async |(peer, share)| {
                let remote = quic::Remote::new(vec![peer.address.clone()], &self.port, tls.clone());
                quic::Remote { compress: self.compress, ..remote }.push(context, runtime::node(cx), share).await
            });
            let linking = async {
                join_all(links).await;
                std::future::pending().await
            };
            or(table.deal(), linking).await?;
        }
        Ok(())
    }
}

/// The dealing under one roster.
struct Table<'a> {
    spreader: &'a Spreader,
    outbox: &'a Outbox,
    roster: Arc<Roster>,
    /// One for each peer, then this node's, and last one for the nodes that take nothing now.
    shares: Vec<Share>,
    turn: Cell<usize>,
    collected: Rc<Signal>,
}

/// What waits for one node.
struct Share {
    outbox: Outbox,
    node: u64,
    waiting: RefCell<VecDeque<Parked>>,
    /// When its lane last asked for more, or was given something while it had nothing.
    heard_at: Cell<Duration>,
    is_stalled: Cell<bool>,
    dealt: Signal,
    collected: Rc<Signal>,
}

impl<'a> Table<'a> {
    fn new(spreader: &'a Spreader, outbox: &'a Outbox, roster: Arc<Roster>) -> Table<'a> {
        let collected = Rc::<Signal>::default();
        let shares = roster.peers.iter().map(|peer| peer.id).chain([outbox.cx.node_id(), 0]).map(|node| Share {
            outbox: outbox.clone(),
            node,
            waiting: RefCell::default(),
            heard_at: outbox.cx.now().into(),
            is_stalled: false.into(),
            dealt: Signal::default(),
            collected: collected.clone(),
        });
        // Each shard and each burst begins at another node.
        let turn = Cell::new(outbox.cx.random() as u16 as usize);
        Table { spreader, outbox, shares: shares.collect(), roster, turn, collected }
    }

    /// It ends when the roster changes, or when there has long been nothing to do.
    async fn deal(&self) -> Result<()> {
        let cx = &self.outbox.cx;
        let mut busy_at = cx.now();
        while Arc::ptr_eq(&self.roster, &self.spreader.settings.site.roster.get()) && cx.now() < busy_at + IDLE {
            if self.spreader.strategy == Strategy::RoundRobin {
                self.shares[..self.here()].iter().for_each(Share::recall_if_stalled);
            }
            let is_blocked = self.fill();
            self.keep().await?;
            if is_blocked || self.parked() > 0 || cx.looped() > 0 {
                busy_at = cx.now();
            }
            let is_held_here = !self.shares[self.here()].waiting.borrow().is_empty();
            let pause = Duration::from_millis(if is_blocked || is_held_here { 10 } else { 250 });
            if is_blocked {
                cx.within(pause, self.collected.next()).await;
            } else if cx.within(pause, cx.input_for_any()).await.flatten().is_some() {
                busy_at = cx.now();
            }
        }
        Ok(())
    }

    /// Parks input in the shares. Says whether it had to leave off before the input was at an end.
    fn fill(&self) -> bool {
        let cx = &self.outbox.cx;
        let (mut session, mut released) = (cx.session(), self.outbox.released.borrow_mut());
        let most = if cx.is_short_of_memory() { 64 } else { MAX_PARKED };
        let (open, before) = (self.open_shares(), self.parked());
        if open.is_empty() {
            return true;
        }
        for _ in before..most {
            let queued = || session.take().map(|file| session.park(file));
            let Some(ticket) = released.pop_front().or_else(queued) else { return false };
            let place = match &self.spreader.strategy {
                _ if self.keeps_all() => self.here(),
                Strategy::RoundRobin => open[self.turn.replace(self.turn.get() + 1) % open.len()],
                Strategy::SingleNode => self.share_of(""),
                Strategy::ByAttribute(name) => {
                    ticket.look(|file| self.share_of(file.get(name.as_str()).unwrap_or_default()))
                }
            };
            self.shares[place].add(ticket);
        }
        // What stays here is about to make room.
        self.shares[self.here()].waiting.borrow().is_empty() || cx.room_in(HERE) == 0
    }

    /// The places of the shares that may be added to.
    fn open_shares(&self) -> Vec<usize> {
        let (Spreader { offloads, strategy, .. }, mode) = (self.spreader, self.roster.mode);
        if *offloads && mode != Mode::Offloading {
            return vec![];
        } else if *strategy != Strategy::RoundRobin || self.keeps_all() {
            return (0..self.shares.len()).collect();
        }
        let is_open = |place: &usize| self.roster.peers[*place].takes && !self.shares[*place].is_stalled.get();
        let peers = (0..self.here()).filter(|_| mode != Mode::Apart).filter(is_open);
        peers.chain((!offloads && self.outbox.cx.room_in(HERE) > 0).then_some(self.here())).collect()
    }

    /// On a node that offloads, it is the offloader that shares them out.
    fn keeps_all(&self) -> bool {
        !self.spreader.offloads && self.roster.mode == Mode::Offloading
    }

    fn share_of(&self, key: &str) -> usize {
        let owner = self.roster.owner_of(key);
        let is_own = owner == Some(self.outbox.cx.node_id()) && !self.spreader.offloads;
        let peer = self.roster.peers.iter().position(|peer| Some(peer.id) == owner && peer.takes);
        peer.unwrap_or(self.here() + usize::from(!is_own))
    }

    /// Passes on this node's own share, as far as there is room.
    async fn keep(&self) -> Result<()> {
        let (cx, waiting) = (&self.outbox.cx, &self.shares[self.here()].waiting);
        let mut room = cx.room_in(HERE);
        while room > 0 && !waiting.borrow().is_empty() {
            let mut session = cx.session();
            while room > 0 && !session.is_full() {
                let Some(ticket) = waiting.borrow_mut().pop_front() else { break };
                let file = session.resume(ticket);
                session.route(file, HERE);
                room -= 1;
            }
            session.commit().await?;
        }
        Ok(())
    }

    fn here(&self) -> usize {
        self.roster.peers.len()
    }

    fn parked(&self) -> usize {
        self.shares.iter().map(|share| share.waiting.borrow().len()).sum()
    }
}

impl Share {
    fn add(&self, ticket: Parked) {
        let mut waiting = self.waiting.borrow_mut();
        if waiting.is_empty() {
            self.heard_at.set(self.outbox.cx.now());
            self.dealt.notify();
        }
        waiting.push_back(ticket);
    }

    fn hear(&self) {
        self.heard_at.set(self.outbox.cx.now());
        self.is_stalled.set(false);
    }

    fn recall_if_stalled(&self) {
        if !self.waiting.borrow().is_empty() && self.outbox.cx.now() > self.heard_at.get() + PATIENCE {
            self.is_stalled.set(true);
            self.outbox.give_back(self.waiting.take().into());
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.outbox.give_back(self.waiting.take().into());
    }
}

impl Source for Share {
    type Batch = Members;

    async fn ready(&self) {
        self.hear();
        self.dealt.until(|| !self.waiting.borrow().is_empty()).await;
    }

    async fn take(&self, limit: BatchLimit) -> io::Result<Option<Members>> {
        self.hear();
        self.collected.notify();
        Ok(self.outbox.batch(limit, || self.waiting.borrow_mut().pop_front()))
    }

    async fn lane(&self, receiver: NodeId) -> io::Result<Lane> {
        if receiver.0 != u128::from(self.node) {
            return Err(crate::to_io(format_args!(
                "node {:x} answers in the place of node {:x}",
                receiver.0, self.node
            )));
        }
        self.outbox.lane(receiver).await
    }

    async fn in_doubt(&self, lane: LaneId) -> io::Result<Vec<(u64, Members)>> {
        self.outbox.in_doubt(lane).await
    }

    async fn durable(&self) -> io::Result<()> {
        self.outbox.durable().await
    }
}
