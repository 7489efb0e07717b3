//! The sending end of a lane.
//!
//! A batch is tagged durably before its first byte leaves, and is removed only when the receiver says that it is
//! durable there. In between it is in doubt, and goes down this lane or nowhere.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::convert::Infallible;

use futures_lite::future::{or, yield_now};
use tokio::sync::Notify;

use super::claims::Claims;
use super::link::Link;
use super::turns::Turns;
use super::wire::{
    Fingerprint, Frame, HEADER_BYTES, MAX_BODY_BYTES, MAX_IN_FLIGHT, MAX_TRANSACTION_FLOWFILES, Partial,
};
use crate::outflow::Outflow;
use crate::package::Layout;
use crate::{Attributes, Batch, BatchLimit, Error, Lane, NodeId, Peer, Source, Tag};

pub(super) struct Sender<'a, L, S> {
    pub link: &'a L,
    pub source: &'a S,
    pub port: &'a str,
    pub peer: &'a Peer,
    pub receiver: NodeId,
    pub claims: &'a Claims<Infallible>,
    pub turns: &'a Turns,
    pub seat: usize,
    pub batch: BatchLimit,
    pub compress: bool,
    /// Set once the receiver has confirmed something, or has let the lane idle.
    pub healthy: &'a Cell<bool>,
}

/// What both halves know.
struct Flight<B> {
    sent: RefCell<VecDeque<Sent<B>>>,
    /// Bytes confirmed in the last tick, and in this one so far.
    confirmed: Cell<[u64; 2]>,
    full: Cell<bool>,
    load: Cell<u64>,
    heartbeat_due: Cell<bool>,
    changed: Notify,
}

struct Sent<B> {
    sequence: u64,
    bytes: u64,
    batch: B,
}

const DATA_BYTES: usize = 64 << 10;
const MIN_WINDOW_BYTES: u64 = 64 << 10;
const MAX_WINDOW_BYTES: u64 = 32 << 20;
/// A guess at a FlowFile's attributes, so that empty FlowFiles fill the window too.
const FLOWFILE_BYTES: u64 = 128;
const BATCHES_PER_FLUSH: usize = 4;

impl<L: Link, S: Source> Sender<'_, L, S> {
    /// Sends until the link closes. `Ok` is the receiver's shard that this lane must go to instead.
    pub async fn run(&self) -> Result<usize, Error> {
        let id = self.source.lane(self.receiver).await.map_err(Error::storage)?.id;
        self.link.send(Frame::Lane(id)).await?;
        let (mark, partial) = match self.link.receive(&mut Vec::new()).await? {
            Frame::Resume { mark, partial } => (mark, partial),
            Frame::Moved { shard } => return Ok(shard.into()),
            other => return Err(other.unexpected()),
        };
        let _claim = self.claims.claim(self.port, id, self.link).await?;
        // Until just now an older link may have been tagging.
        let mut lane = self.source.lane(self.receiver).await.map_err(Error::storage)?;
        if lane.id != id {
            return Err(Error::Ended);
        }
        // The mark is ahead only if this node was restored from a backup. Sequences below it would pass as stored.
        lane.last_sequence = lane.last_sequence.max(mark);
        let mut in_doubt = self.source.in_doubt(id).await.map_err(Error::storage)?;
        in_doubt.sort_by_key(|(sequence, _)| *sequence);
        let mut unsent = VecDeque::new();
        for (sequence, batch) in in_doubt {
            if sequence <= mark {
                batch.confirm(self.peer, &[]).await.map_err(Error::storage)?;
            } else {
                unsent.push_back((sequence, batch));
            }
        }
        let flight = Flight {
            sent: RefCell::default(),
            confirmed: Cell::default(),
            full: Cell::new(true),
            load: Cell::new(0),
            heartbeat_due: Cell::new(false),
            changed: Notify::new(),
        };
        let on_tick = || {
            flight.confirmed.set([flight.confirmed.get()[1], 0]);
            flight.heartbeat_due.set(true);
            flight.changed.notify_waiters();
        };
        Err(self.link.run(self.settle(&flight), self.offer(&flight, lane, unsent, partial), on_tick).await)
    }

    async fn settle(&self, flight: &Flight<S::Batch>) -> Result<Infallible, Error> {
        let mut buffer = Vec::new();
        loop {
            match self.link.receive(&mut buffer).await? {
                Frame::Status { full, load } => {
                    flight.full.set(full);
                    flight.load.set(load);
                }
                Frame::Stored { sequence, uuids } => {
                    let oldest = flight.sent.borrow_mut().pop_front();
                    let sent = oldest
                        .filter(|sent| sent.sequence == sequence && sent.batch.count() == uuids.len())
                        .ok_or_else(|| Error::protocol("the peer confirmed what was not sent"))?;
                    sent.batch.confirm(self.peer, &uuids).await.map_err(Error::storage)?;
                    let [before, now] = flight.confirmed.get();
                    flight.confirmed.set([before, now.saturating_add(sent.bytes)]);
                    self.healthy.set(true);
                }
                other => return Err(other.unexpected()),
            }
            flight.changed.notify_waiters();
        }
    }

    async fn offer(
        &self,
        flight: &Flight<S::Batch>,
        mut lane: Lane,
        mut unsent: VecDeque<(u64, S::Batch)>,
        partial: Option<Partial>,
    ) -> Result<Infallible, Error> {
        let compressor = self.compress.then(|| zstd::bulk::Compressor::new(1));
        let mut compressor = compressor.transpose().map_err(Error::storage)?;
        // An earlier link may have tagged these and closed before its flush.
        self.source.durable().await.map_err(Error::storage)?;
        loop {
            let changed = flight.changed.notified();
            if flight.heartbeat_due.take() {
                self.link.send(Frame::Idle).await?;
                self.healthy.set(self.healthy.get() || flight.sent.borrow().is_empty());
            } else if lane.retiring && unsent.is_empty() && flight.sent.borrow().is_empty() {
                return Err(Error::Ended);
            } else if flight.room_bytes() == 0 || (lane.retiring && unsent.is_empty()) {
                self.link.while_open(changed).await?;
            } else if let Some((sequence, mut batch)) = unsent.pop_front() {
                let resumed = partial.filter(|partial| partial.sequence == sequence && continues(partial, &batch));
                self.link.send(Frame::Begin { sequence, resumed: resumed.is_some() }).await?;
                self.write_members(&mut batch, resumed, compressor.as_mut()).await?;
                flight.sent.borrow_mut().push_back(Sent { sequence, bytes: weight(&batch), batch });
                self.link.send(Frame::End).await?;
            } else {
                let news = async {
                    changed.await;
                    false
                };
                let turn = async {
                    self.turns.wait(self.seat, self.source).await;
                    true
                };
                if self.link.while_open(or(news, turn)).await? {
                    self.enlist(flight, &mut lane, &mut unsent).await?;
                }
            }
        }
    }

    /// Takes new batches and makes their tags durable, with one flush for them all.
    async fn enlist(
        &self,
        flight: &Flight<S::Batch>,
        lane: &mut Lane,
        unsent: &mut VecDeque<(u64, S::Batch)>,
    ) -> Result<(), Error> {
        let mut room = flight.room_bytes();
        while room >= FLOWFILE_BYTES && unsent.len() < BATCHES_PER_FLUSH {
            let count = self.batch.count.min((room / FLOWFILE_BYTES) as usize).clamp(1, MAX_TRANSACTION_FLOWFILES);
            let limit = BatchLimit { count, bytes: self.batch.bytes.clamp(1, room) };
            let Some(mut batch) = self.source.take(limit).await.map_err(Error::storage)? else { break };
            let sequence = lane.last_sequence.checked_add(1).ok_or_else(|| Error::protocol("the mark is too high"))?;
            batch.tag(Tag { lane: lane.id, sequence }, self.receiver).await.map_err(Error::storage)?;
            lane.last_sequence = sequence;
            room = room.saturating_sub(weight(&batch));
            self.turns.charge(self.seat, batch.count(), flight.load.get());
            unsent.push_back((sequence, batch));
        }
        if unsent.is_empty() {
            yield_now().await;
            return Ok(());
        }
        self.source.durable().await.map_err(Error::storage)
    }

    async fn write_members(
        &self,
        batch: &mut S::Batch,
        resumed: Option<Partial>,
        mut compressor: Option<&mut zstd::bulk::Compressor<'static>>,
    ) -> Result<(), Error> {
        let mut outflow = Outflow::new(Layout::V3);
        if let Some(partial) = resumed {
            (outflow.index, outflow.offset) = (partial.whole_flowfiles as usize, partial.offset);
        }
        let full_at = HEADER_BYTES + DATA_BYTES;
        let mut capacity = weight(batch).min(DATA_BYTES as u64) as usize;
        while outflow.index < batch.count() {
            // The slack is for a header that crosses the line.
            let mut frame = Vec::with_capacity(capacity + 1024);
            frame.resize(HEADER_BYTES, 0);
            while outflow.index < batch.count() && frame.len() < full_at {
                outflow.fill(batch, &mut frame, full_at).await?;
            }
            capacity = DATA_BYTES;
            if compressor.is_none() && frame.len() <= MAX_BODY_BYTES {
                self.link.write(Frame::Data(&[]).seal(frame)).await?;
                continue;
            }
            for plain in frame[HEADER_BYTES..].chunks(MAX_BODY_BYTES) {
                let packed = compressor.as_mut().and_then(|compressor| compressor.compress(plain).ok());
                let smaller = packed.as_deref().filter(|packed| packed.len() < plain.len());
                self.link.send(smaller.map_or(Frame::Data(plain), Frame::Compressed)).await?;
            }
        }
        Ok(())
    }
}

impl<B> Flight<B> {
    /// How much more may be sent. The window is about two ticks of what the link has lately carried, so on a slow
    /// link FlowFiles wait in their queue, where an urgent one can still overtake them.
    fn room_bytes(&self) -> u64 {
        let sent = self.sent.borrow();
        if self.full.get() || sent.len() >= MAX_IN_FLIGHT {
            return 0;
        }
        let [before, now] = self.confirmed.get();
        let window = (MIN_WINDOW_BYTES + 2 * before.max(now).min(MAX_WINDOW_BYTES)).min(MAX_WINDOW_BYTES);
        let room = sent.iter().fold(window, |room, sent| room.saturating_sub(sent.bytes));
        match room >= window / 4 {
            true => room,
            // However large one transaction is, the next may follow it without a round trip between them.
            false if sent.len() < 2 => window / 4,
            false => 0,
        }
    }
}

fn weight(batch: &impl Batch) -> u64 {
    (0..batch.count())
        .fold(0, |sum, index| sum.saturating_add(FLOWFILE_BYTES).saturating_add(batch.content_bytes(index)))
}

/// Whether what the receiver holds is the start of this batch.
fn continues(partial: &Partial, batch: &impl Batch) -> bool {
    let whole = partial.whole_flowfiles as usize;
    let started = whole + usize::from(partial.offset.is_some());
    if started > batch.count() || partial.offset.is_some_and(|offset| offset >= batch.content_bytes(whole)) {
        return false;
    }
    let (mut fingerprint, mut attributes) = (Fingerprint::EMPTY, Attributes::default());
    for index in 0..started {
        attributes.clear();
        batch.attributes(index, &mut attributes);
        fingerprint.add(&attributes, batch.content_bytes(index));
    }
    fingerprint == partial.fingerprint
}
