//! A cache's entries, in the order in which they would be evicted.
//!
//! A stored value begins with its number in the order of writing. Uses are not stored, so a restart forgets them.

use super::server::Eviction;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

pub struct Entries {
    eviction: Eviction,
    by_key: HashMap<Rc<str>, Entry>,
    by_rank: BTreeMap<Rank, Rc<str>>,
    /// Counts writes and uses.
    clock: u64,
}

struct Entry {
    stored: Rc<[u8]>,
    rank: Rank,
}

/// The least goes first: how often or when it was last used, and when it was written.
type Rank = (u64, u64);

const STAMP_BYTES: usize = size_of::<u64>();

impl Entries {
    pub fn new(eviction: Eviction) -> Entries {
        Entries { eviction, by_key: HashMap::new(), by_rank: BTreeMap::new(), clock: 0 }
    }

    pub fn load(&mut self, state: BTreeMap<Rc<str>, Rc<[u8]>>) {
        self.by_key.clear();
        self.by_rank.clear();
        state.into_iter().for_each(|(key, stored)| self.insert(key, stored));
    }

    /// A new value, as it is stored.
    pub fn stamp(&self, value: &[u8]) -> Vec<u8> {
        [&(self.clock + 1).to_le_bytes(), value].concat()
    }

    /// The key must be absent.
    pub fn insert(&mut self, key: Rc<str>, stored: Rc<[u8]>) {
        let written = u64::from_le_bytes(*stored.first_chunk().expect("every value is stamped"));
        let rank = (if self.eviction == Eviction::LeastRecent { written } else { 0 }, written);
        self.clock = self.clock.max(written);
        self.by_rank.insert(rank, key.clone());
        self.by_key.insert(key, Entry { stored, rank });
    }

    pub fn hit(&mut self, key: &str) -> Option<&[u8]> {
        let entry = self.by_key.get_mut(key)?;
        if self.eviction != Eviction::Oldest {
            let key = self.by_rank.remove(&entry.rank).expect("every entry is ranked");
            self.clock += 1;
            entry.rank.0 = if self.eviction == Eviction::LeastRecent { self.clock } else { entry.rank.0 + 1 };
            self.by_rank.insert(entry.rank, key);
        }
        Some(&entry.stored[STAMP_BYTES..])
    }

    pub fn revision(&self, key: &str) -> u64 {
        self.by_key.get(key).map_or(0, |entry| entry.rank.1)
    }

    pub fn remove(&mut self, key: &str) {
        if let Some(entry) = self.by_key.remove(key) {
            self.by_rank.remove(&entry.rank);
        }
    }

    /// The key to evict, if there is no room for one more.
    pub fn victim(&self, max_entries: usize) -> Option<Rc<str>> {
        self.by_rank.values().next().filter(|_| self.by_key.len() >= max_entries).cloned()
    }
}
