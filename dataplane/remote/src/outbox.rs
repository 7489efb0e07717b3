//! The queues before a port, as a source of batches.
//!
//! Tagging a batch moves it to the port's connection to itself, where it stays parked until it is confirmed. So after
//! a crash, that connection holds exactly what is in doubt, however long the backlog before the port.

use crate::batch::Members;
use crate::lanes::{self, Lanes, TAG};
use penstock_api::{Context, Parked, Relationship, Result};
use penstock_site_to_site::{BatchLimit, Lane, LaneId, NodeId, Source, Tag};
use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::convert::Infallible;
use std::io;
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::time::Duration;

pub(crate) const IN_FLIGHT: Relationship = Relationship(0);

/// Clones share it.
#[derive(Clone)]
pub(crate) struct Outbox {
    pub cx: Context,
    pub lanes: Rc<RefCell<Lanes>>,
    /// Tagged batches that no link has now.
    pub resting: Rc<RefCell<BTreeMap<Tag, Vec<Parked>>>>,
    /// FlowFiles that an operator has released. They go first.
    pub released: Rc<RefCell<VecDeque<Parked>>>,
}

impl Outbox {
    /// Gathers what is in doubt. What is in doubt with the nodes in `release` loses its tag.
    pub async fn open(cx: &Context, release: &[NodeId]) -> Result<Outbox> {
        let mut tickets = gather(cx).await;
        let is_released = |ticket: &mut Parked| ticket.look(lanes::tag_of).is_some_and(|tag| release.contains(&tag.0));
        let (mut session, mut count) = (cx.session(), 0);
        for ticket in tickets.extract_if(.., is_released) {
            let mut file = session.resume(ticket);
            file.remove(TAG);
            session.route(file, IN_FLIGHT);
            count += 1;
        }
        if count > 0 {
            session.commit().await?;
            cx.warn(format_args!("{count} FlowFiles that were in doubt are released, and may arrive twice"));
            drop(tickets);
            tickets = gather(cx).await;
        }

        let (mut batches, mut released) = (BTreeMap::<_, Vec<_>>::new(), VecDeque::new());
        for ticket in tickets {
            match ticket.look(lanes::tag_of) {
                Some(tag) => batches.entry(tag).or_default().push(ticket),
                None => released.push_back(ticket),
            }
        }
        let mut session = cx.session();
        let in_doubt = batches.iter().map(|((receiver, tag), members)| (*receiver, *tag, members.len()));
        let lanes = Lanes::recover(cx, &mut session, in_doubt)?;
        session.commit().await?;
        let resting: BTreeMap<_, _> = batches.into_iter().map(|((_, tag), members)| (tag, members)).collect();
        Ok(Outbox {
            cx: cx.clone(),
            lanes: Rc::new(lanes.into()),
            resting: Rc::new(resting.into()),
            released: Rc::new(released.into()),
        })
    }

    /// Tells the operator of FlowFiles that wait for a node that does not answer.
    pub async fn watch(&self) -> Infallible {
        loop {
            self.cx.sleep(Duration::from_secs(60)).await;
            for known in self.lanes.borrow_mut().all() {
                let is_resting = self.resting.borrow().range(tags_of(known.lane.id)).next().is_some();
                if !std::mem::take(&mut known.is_heard) && is_resting {
                    let (count, node) = (known.flowfiles, known.receiver.0);
                    self.cx.warn(format_args!(
                        "{count} FlowFiles are in doubt, and wait for node {node:x}; \
                         if it is gone for good, restart with --release-in-doubt {node:x}"
                    ));
                }
            }
        }
    }

    /// An untagged batch of what `next` gives.
    pub fn batch(&self, limit: BatchLimit, mut next: impl FnMut() -> Option<Parked>) -> Option<Members> {
        // A batch cannot be swapped out, and its attributes must stay well within what a receiver takes.
        let most_weight = if self.cx.is_short_of_memory() { 64 << 10 } else { 16 << 20 };
        let (mut tickets, mut bytes, mut weight) = (vec![], 0, 0);
        while tickets.is_empty() || (tickets.len() < limit.count && bytes < limit.bytes && weight < most_weight) {
            let Some(ticket) = next() else { break };
            (bytes, weight) = (bytes + ticket.size(), weight + ticket.weight());
            tickets.push(ticket);
        }
        (!tickets.is_empty()).then(|| Members::new(self.clone(), tickets, None))
    }

    /// Takes back FlowFiles that were not tagged after all.
    pub fn give_back(&self, tickets: Vec<Parked>) {
        drop(tickets);
        self.released.borrow_mut().extend(park_looped(&self.cx));
    }
}

impl Source for Outbox {
    type Batch = Members;

    async fn ready(&self) {
        if self.released.borrow().is_empty() && self.cx.input(None).await.is_none() {
            std::future::pending().await
        }
    }

    async fn take(&self, limit: BatchLimit) -> io::Result<Option<Members>> {
        let (mut session, mut released) = (self.cx.session(), self.released.borrow_mut());
        Ok(self.batch(limit, || released.pop_front().or_else(|| session.take().map(|file| session.park(file)))))
    }

    async fn lane(&self, receiver: NodeId) -> io::Result<Lane> {
        Ok(self.lanes.borrow_mut().leading_to(&self.cx, receiver))
    }

    async fn in_doubt(&self, lane: LaneId) -> io::Result<Vec<(u64, Members)>> {
        self.lanes.borrow_mut().update(lane, |known| known.is_heard = true);
        let mut resting = self.resting.borrow_mut();
        let batches = resting.extract_if(tags_of(lane), |_, _| true);
        Ok(batches.map(|(tag, tickets)| (tag.sequence, Members::new(self.clone(), tickets, Some(tag)))).collect())
    }

    async fn durable(&self) -> io::Result<()> {
        self.cx.flushed().await;
        Ok(())
    }
}

fn tags_of(lane: LaneId) -> RangeInclusive<Tag> {
    Tag { lane, sequence: 0 }..=Tag { lane, sequence: u64::MAX }
}

/// Whatever enters the connection is parked before any other task runs, so none of it is taken for new input.
pub(crate) fn park_looped(cx: &Context) -> Vec<Parked> {
    let mut session = cx.session();
    std::iter::from_fn(|| session.take_looped().map(|file| session.park(file))).collect()
}

/// All that is in flight on this shard. After a start, some of it may have been swapped out.
async fn gather(cx: &Context) -> Vec<Parked> {
    let mut tickets = park_looped(cx);
    while (tickets.len() as u64) < cx.looped() {
        cx.sleep(Duration::from_millis(1)).await;
        tickets.append(&mut park_looped(cx));
    }
    tickets
}
