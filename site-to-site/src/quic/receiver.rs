//! The receiving end of a lane.
//!
//! A transaction commits together with the lane's mark, only above that mark, and on one link at a time. Neither a
//! mark nor a confirmation is sent before it is durable.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;

use tokio::sync::Notify;

use super::claims::Claims;
use super::link::Link;
use super::wire::{Expander, Fingerprint, Frame, MAX_IN_FLIGHT, MAX_TRANSACTION_FLOWFILES, Partial};
use crate::intake::Intake;
use crate::package::{Decoder, Layout};
use crate::{Delivery, Error, LaneId, Limits, Peer, Sink, Tag};

pub(super) struct Receiver<'a, L, K: Sink> {
    pub link: &'a L,
    pub sink: &'a K,
    pub port: &'a str,
    pub peer: &'a Peer,
    pub claims: &'a Claims<Arriving<K::Delivery>>,
    pub limits: &'a Limits,
    /// Set once a transaction has been committed, or the lane has idled.
    pub healthy: &'a Cell<bool>,
}

/// A transaction that has begun and not ended.
pub(super) struct Arriving<D> {
    sequence: u64,
    intake: Intake<D>,
    uuids: Vec<u128>,
    fingerprint: Fingerprint,
}

/// What the reading half has for the writing half.
#[derive(Default)]
struct Replies {
    committed: RefCell<Vec<Frame<'static>>>,
    wanted: Notify,
}

impl<L: Link, K: Sink> Receiver<'_, L, K> {
    /// Receives until the link closes. `Ok` means that the lane is another shard's, and the sender has been told.
    pub async fn run(&self) -> Result<(), Error> {
        let mut buffer = Vec::new();
        let lane = match self.link.receive(&mut buffer).await? {
            Frame::Lane(lane) => lane,
            other => return Err(other.unexpected()),
        };
        if let Some(shard) = self.sink.other_shard(lane) {
            self.link.send(Frame::Moved { shard: shard as u16 }).await?;
            // Closing first could discard that frame.
            return match self.link.receive(&mut buffer).await {
                Ok(frame) => Err(frame.unexpected()),
                Err(_) => Ok(()),
            };
        }
        let mut claim = self.claims.claim(self.port, lane, self.link).await?;
        let mark = self.sink.mark(lane).await.map_err(Error::storage)?;
        self.sink.durable().await.map_err(Error::storage)?;
        let partial = claim.parked.as_mut().map(|arriving| arriving.rewind(self.limits));
        self.link.send(Frame::Resume { mark, partial }).await?;

        // Out of the claim while in use: if this future is dropped in mid-write, it must not be resumed.
        let mut arriving = claim.parked.take();
        let replies = Replies::default();
        let reading = self.read(lane, mark, &mut arriving, &replies);
        let reason = self.link.run(reading, self.reply(&replies), || replies.wanted.notify_one()).await;
        if matches!(reason, Error::Link(_) | Error::TimedOut) {
            claim.parked = arriving;
        }
        Err(reason)
    }

    async fn read(
        &self,
        lane: LaneId,
        mut mark: u64,
        slot: &mut Option<Arriving<K::Delivery>>,
        replies: &Replies,
    ) -> Result<Infallible, Error> {
        let (mut buffer, mut expander) = (Vec::new(), Expander::default());
        loop {
            self.await_room(replies).await?;
            let (sequence, resumed) = match self.link.receive(&mut buffer).await? {
                Frame::Begin { sequence, resumed } => (sequence, resumed),
                Frame::Idle => {
                    self.healthy.set(true);
                    continue;
                }
                other => return Err(other.unexpected()),
            };
            if sequence <= mark {
                return Err(Error::Protocol(format!("transaction {sequence} is not above the lane's mark, {mark}")));
            }
            if replies.committed.borrow().len() >= MAX_IN_FLIGHT {
                return Err(Error::Protocol(format!("over {MAX_IN_FLIGHT} transactions are in flight")));
            }
            self.await_room(replies).await?;
            let mut arriving = match slot.take() {
                Some(arriving) if resumed && arriving.sequence == sequence => arriving,
                _ if resumed => return Err(Error::protocol("there is no such transaction to resume")),
                _ => self.begin(sequence)?,
            };
            loop {
                // Only a failure of the link, between two frames, leaves a transaction fit to be resumed.
                match self.link.receive(&mut buffer).await {
                    Ok(Frame::Data(bytes)) => arriving.feed(bytes).await?,
                    Ok(Frame::Compressed(bytes)) => arriving.feed(expander.expand(bytes)?).await?,
                    Ok(Frame::End) => break,
                    Ok(other) => return Err(other.unexpected()),
                    Err(error) => {
                        *slot = Some(arriving);
                        return Err(error);
                    }
                }
            }
            arriving.intake.decoder.finish()?;
            arriving.intake.delivery.commit(Some(Tag { lane, sequence })).await.map_err(Error::storage)?;
            mark = sequence;
            self.healthy.set(true);
            replies.committed.borrow_mut().push(Frame::Stored { sequence, uuids: arriving.uuids });
            replies.wanted.notify_one();
        }
    }

    async fn reply(&self, replies: &Replies) -> Result<Infallible, Error> {
        loop {
            let committed = replies.committed.take();
            if !committed.is_empty() {
                self.sink.durable().await.map_err(Error::storage)?;
            }
            // The status goes first, so that room in the sender's window does not tempt it into a full queue.
            let mut bytes = Frame::Status { full: self.sink.is_full(), load: self.sink.load() }.encode();
            committed.iter().for_each(|stored| bytes.append(&mut stored.encode()));
            self.link.write(bytes).await?;
            self.link.while_open(replies.wanted.notified()).await?;
        }
    }

    async fn await_room(&self, replies: &Replies) -> Result<(), Error> {
        if self.sink.is_full() {
            replies.wanted.notify_one();
            self.link.while_open(self.sink.room()).await?;
            replies.wanted.notify_one();
        }
        Ok(())
    }

    fn begin(&self, sequence: u64) -> Result<Arriving<K::Delivery>, Error> {
        let delivery = self.sink.begin(self.peer).map_err(Error::storage)?;
        let intake = Intake::new(delivery, Layout::V3, self.limits, MAX_TRANSACTION_FLOWFILES);
        Ok(Arriving { sequence, intake, uuids: Vec::new(), fingerprint: Fingerprint::EMPTY })
    }
}

impl<D: Delivery> Arriving<D> {
    async fn feed(&mut self, mut bytes: &[u8]) -> Result<(), Error> {
        if bytes.is_empty() {
            return Err(Error::protocol("a data frame is empty"));
        }
        let mut started = |attributes: &_, content_bytes, uuid| {
            self.fingerprint.add(attributes, content_bytes);
            self.uuids.push(uuid);
        };
        while self.intake.feed(&mut bytes, &mut started).await? {}
        Ok(())
    }

    /// Forgets half a header, as a restarted sender may order the attributes differently, and says what is left.
    fn rewind(&mut self, limits: &Limits) -> Partial {
        let Intake { count, offset, .. } = self.intake;
        if offset.is_none() {
            self.intake.decoder = Decoder::new(limits.flowfile);
        }
        Partial { sequence: self.sequence, fingerprint: self.fingerprint, whole_flowfiles: count as u32, offset }
    }
}
