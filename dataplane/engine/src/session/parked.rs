//! FlowFiles that a component keeps hold of between sessions, as a merge does for its bins.

use super::{Fate, Session};
use crate::queue::Entry;
use crate::{Context, FlowFile};
use std::time::Duration;

/// A FlowFile that stays durably in its queue, hidden. Dropping the ticket returns it to the place that it had.
pub struct Parked {
    pub(super) cx: Context,
    queue: u32,
    pub(super) entry: Option<Entry>,
}

impl Session {
    /// Sets aside a FlowFile that was taken, whether or not the session commits. Its edits are forgotten.
    #[inline]
    pub fn park(&mut self, file: FlowFile) -> Parked {
        let work = self.work_mut();
        let taken = work.close(&file, Fate::Gone).expect("only a FlowFile that was taken can be parked");
        let (queue, entry) = (taken.queue as u32, Some(taken.entry));
        work.unaccounted -= 1;
        work.room += 1;
        while work.taken.pop_if(|last| last.fate == Fate::Gone).is_some() {}
        self.cx.station().shard.chamber.iter().for_each(|chamber| chamber.parked.update(|count| count + 1));
        Parked { cx: file.cx, queue, entry }
    }

    /// Takes a parked FlowFile again. A rollback returns it to its queue.
    #[inline]
    pub fn resume(&mut self, mut ticket: Parked) -> FlowFile {
        let entry = ticket.entry.take().expect("present until used");
        self.work.as_mut().expect("present until dropped").adopt(&self.cx, ticket.queue as usize, entry)
    }
}

impl Parked {
    /// The size of its content.
    pub fn size(&self) -> u64 {
        self.entry.map_or(0, |entry| entry.size)
    }

    /// Its place among the component's inputs.
    pub(crate) fn queue(&self) -> usize {
        self.queue as usize
    }

    pub(crate) fn entry(&self) -> Entry {
        self.entry.expect("present until used")
    }

    /// For one that has left its queue by other means than a session.
    pub(crate) fn consume(mut self) {
        self.cx.station().inputs[self.queue()].release(1, self.size());
        self.entry = None;
    }

    pub(crate) fn send(mut self, to: usize, waited: Duration) {
        let (shard, inputs) = (&self.cx.station().shard, &self.cx.station().inputs);
        if let Some(entry) = self.entry.take_if(|_| to != shard.index) {
            let waited_ms = waited.as_millis().try_into().unwrap_or(u32::MAX);
            shard.hand_over(to, &inputs[self.queue as usize], Entry { waited_ms, is_placed: true, ..entry });
        }
    }
}

impl Drop for Parked {
    fn drop(&mut self) {
        self.cx.station().shard.chamber.iter().for_each(|chamber| chamber.parked.update(|count| count - 1));
        if let Some(entry) = self.entry.take() {
            let station = self.cx.station();
            station.shard.put_back(&station.inputs[self.queue as usize], entry);
        }
    }
}
