//! What a sender stores of its lanes: a tag on each FlowFile in flight, and two sequences for each lane.
//!
//! When the number of shards changes, FlowFiles and state move by different rules, and may part. But a lane's
//! FlowFiles move together. So a lane takes new FlowFiles only on the shard that has its state, and only if nothing of
//! it is in doubt elsewhere. Otherwise it retires: the shard with its FlowFiles settles them, and a new lane begins.

use penstock_api::{Context, Error, FlowFile, Key, Result, Session, StateScope};
use penstock_site_to_site::{Lane, LaneId, NodeId, Tag};
use std::collections::{BTreeMap, HashSet};

/// `RECEIVER/LANE/SEQUENCE`, in hexadecimal. It is part of the disk format, and is never sent.
pub(crate) const TAG: Key<'static> = Key::new("s2s.transaction");

pub(crate) fn format_tag(receiver: NodeId, tag: Tag) -> String {
    format!("{:x}/{:x}/{:x}", receiver.0, tag.lane.0, tag.sequence)
}

pub(crate) fn tag_of(file: &FlowFile) -> Option<(NodeId, Tag)> {
    let mut parts = file.get(TAG)?.split('/').map(|part| u128::from_str_radix(part, 16).ok());
    let (receiver, lane) = (NodeId(parts.next()??), LaneId(parts.next()??));
    Some((receiver, Tag { lane, sequence: parts.next()??.try_into().ok()? }))
}

/// The key of a lane's state at either end, which decides the shard that keeps it.
pub(crate) fn key(lane: LaneId) -> String {
    format!("{:x}", lane.0)
}

/// One port's lanes on one shard.
pub(crate) struct Lanes {
    /// The last sequence that was tagged, and then the receiver.
    tagged: StateScope,
    /// The last sequence that was confirmed. It is kept apart, because tags and confirmations commit in any order.
    settled: StateScope,
    known: BTreeMap<LaneId, Known>,
}

pub(crate) struct Known {
    pub lane: Lane,
    pub receiver: NodeId,
    /// Its FlowFiles in flight or in doubt.
    pub flowfiles: usize,
    /// Whether its receiver has answered since this was last cleared.
    pub is_heard: bool,
}

impl Lanes {
    /// `in_doubt` is each tagged batch on this shard, with its count. Commit the session, which forgets retired lanes.
    pub fn recover(
        cx: &Context,
        session: &mut Session,
        in_doubt: impl Iterator<Item = (NodeId, Tag, usize)>,
    ) -> Result<Lanes> {
        let scope = |name| StateScope::by_key(&format!("{}/{name}", cx.id()));
        let mut lanes = Lanes { tagged: scope("tagged"), settled: scope("settled"), known: BTreeMap::new() };
        for (receiver, tag, count) in in_doubt {
            let known = lanes.note(receiver, Lane { id: tag.lane, last_sequence: 0, retiring: true });
            known.lane.last_sequence = known.lane.last_sequence.max(tag.sequence);
            known.flowfiles += count;
        }
        let mut served = HashSet::new();
        for (key, value) in session.all_state(lanes.tagged) {
            let (last, receiver) =
                value.split_first_chunk().ok_or_else(|| Error::data("a lane's state is cut short"))?;
            let id = LaneId(u128::from_str_radix(&key, 16)?);
            let receiver = NodeId(u128::from_be_bytes(receiver.try_into()?));
            let is_settled = session.state(lanes.settled, &key).is_some_and(|settled| *settled == *last);
            if (is_settled || lanes.known.contains_key(&id)) && served.insert(receiver) {
                let lane = &mut lanes.note(receiver, Lane { id, last_sequence: 0, retiring: false }).lane;
                (lane.last_sequence, lane.retiring) = (lane.last_sequence.max(u64::from_be_bytes(*last)), false);
            } else {
                session.set_state(lanes.tagged, &key, None)?;
                session.set_state(lanes.settled, &key, None)?;
            }
        }
        Ok(lanes)
    }

    /// A retiring lane, while there is one, and then the lane that stays.
    pub fn leading_to(&mut self, cx: &Context, receiver: NodeId) -> Lane {
        self.known.retain(|_, known| !known.lane.retiring || known.flowfiles > 0);
        let candidates = self.known.values().filter(|known| known.receiver == receiver);
        if let Some(known) = candidates.min_by_key(|known| !known.lane.retiring) {
            return known.lane;
        }
        loop {
            let lane = Lane::random();
            if cx.home_of(&key(lane.id)) == cx.shard() {
                return self.note(receiver, lane).lane;
            }
        }
    }

    pub fn store_tagged(&self, session: &mut Session, receiver: NodeId, tag: Tag) -> Result<()> {
        let value = [&tag.sequence.to_be_bytes()[..], &receiver.0.to_be_bytes()].concat();
        session.set_state(self.tagged, &key(tag.lane), Some(&value))
    }

    pub fn store_settled(&self, session: &mut Session, tag: Tag) -> Result<()> {
        if self.known.get(&tag.lane).is_none_or(|known| known.lane.retiring) {
            return Ok(());
        }
        session.set_state(self.settled, &key(tag.lane), Some(&tag.sequence.to_be_bytes()))
    }

    pub fn update(&mut self, lane: LaneId, change: impl FnOnce(&mut Known)) {
        if let Some(known) = self.known.get_mut(&lane) {
            change(known);
        }
    }

    pub fn all(&mut self) -> impl Iterator<Item = &mut Known> {
        self.known.values_mut()
    }

    fn note(&mut self, receiver: NodeId, lane: Lane) -> &mut Known {
        self.known.entry(lane.id).or_insert(Known { lane, receiver, flowfiles: 0, is_heard: false })
    }
}
