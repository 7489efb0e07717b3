//! The model: what the world outside the node has seen.

use super::parts::{Part, Parts, size_of_message};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};

#[derive(Clone, Default)]
pub struct Shared(Arc<Mutex<Ledger>>);

impl Shared {
    pub fn get(&self) -> MutexGuard<'_, Ledger> {
        self.0.lock().unwrap()
    }
}

#[derive(Default)]
pub struct Ledger {
    /// How many more messages the senders have for this boot.
    pub budget: u64,
    /// Messages from here on have never been sent.
    pub next_message: u64,
    /// How many messages the polled source has for the node, which keeps its own count of those that it has read.
    pub polled: u64,
    pub acknowledged: BTreeSet<u64>,
    /// By FlowFile id.
    pub delivered: BTreeMap<u64, Delivery>,
    /// Bad bytes, which nothing excuses.
    pub corruptions: Vec<String>,
    /// Repeats, which only damage that the node has named excuses.
    pub repeats: Vec<String>,
}

pub struct Delivery {
    pub parts: Parts,
    pub removal: Removal,
}

/// How far the commit that removes a delivered FlowFile has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Removal {
    /// It may have been lost, so the FlowFile may be delivered again.
    InDoubt,
    Made,
    Durable,
}

impl Ledger {
    /// The polled source's messages have numbers from here on.
    pub const FIRST_POLLED: u64 = 1 << 20;

    pub fn check_content(&mut self, parts: &Parts, content: &[u8]) {
        if parts.content() != content {
            self.corruptions.push(format!("wrong bytes were read for {}", parts.text()));
        }
    }

    pub fn deliver(&mut self, id: u64, parts: Parts) {
        let earlier = self.delivered.insert(id, Delivery { parts: parts.clone(), removal: Removal::Made });
        if let Some(earlier) = earlier.filter(|earlier| earlier.removal != Removal::InDoubt || earlier.parts != parts) {
            self.repeats.push(format!("{} came again after its removal was {:?}", parts.text(), earlier.removal));
        }
    }

    pub fn set_removal(&mut self, ids: &[u64], removal: Removal) {
        ids.iter().for_each(|id| self.delivered.get_mut(id).unwrap().removal = removal);
    }

    pub fn note_crash(&mut self) {
        let made = self.delivered.values_mut().filter(|delivery| delivery.removal == Removal::Made);
        made.for_each(|delivery| delivery.removal = Removal::InDoubt);
    }

    /// Each byte of each message must be in one place, or for a message that was never acknowledged all in none.
    /// Gives how many bytes there are.
    pub fn balance(&self, queued: &[(u64, Parts)]) -> Result<u64, String> {
        let mut all: Vec<Part> = self.delivered.values().flat_map(|delivery| delivery.parts.0.clone()).collect();
        for (id, parts) in queued {
            match self.delivered.get(id) {
                Some(delivery) if delivery.removal == Removal::InDoubt && delivery.parts == *parts => {}
                _ => all.extend(&parts.0),
            }
        }
        all.sort();
        let mut missing = self.acknowledged.clone();
        for parts in all.chunk_by(|a, b| a.message == b.message) {
            let message = parts[0].message;
            let was_sent =
                message < self.next_message || (0..self.polled).contains(&message.wrapping_sub(Self::FIRST_POLLED));
            assert!(was_sent, "message {message} was invented");
            let end = parts.iter().try_fold(0, |end, part| (part.start == end).then_some(end + part.length));
            if end != Some(size_of_message(message)) {
                return Err(format!("message {message} of {} bytes is there as {parts:?}", size_of_message(message)));
            }
            missing.remove(&message);
        }
        match self.repeats.first() {
            Some(repeat) => Err(repeat.clone()),
            None if missing.is_empty() => Ok(all.iter().map(|part| part.length).sum()),
            None => Err(format!("acknowledged messages are lost: {missing:?}")),
        }
    }
}
