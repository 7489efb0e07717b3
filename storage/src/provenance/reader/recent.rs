//! A small cache that forgets what was used longest ago.

use std::cell::RefCell;
use std::collections::VecDeque;

pub(super) struct Recent<K, V> {
    most_bytes: usize,
    /// Latest first, each with its size.
    entries: RefCell<VecDeque<(K, V, usize)>>,
}

impl<K: PartialEq, V: Clone> Recent<K, V> {
    pub fn new(most_bytes: usize) -> Self {
        Recent { most_bytes, entries: RefCell::default() }
    }

    pub fn get(&self, key: &K) -> Option<V> {
        let mut entries = self.entries.borrow_mut();
        let place = entries.iter().position(|entry| entry.0 == *key)?;
        let entry = entries.remove(place)?;
        entries.push_front(entry);
        Some(entries[0].1.clone())
    }

    pub fn put(&self, key: K, value: V, bytes: usize) {
        /// Counting this for each keeps the list short enough to search.
        const LEAST_BYTES: usize = 4096;
        let (mut entries, mut total) = (self.entries.borrow_mut(), 0);
        entries.push_front((key, value, bytes.max(LEAST_BYTES)));
        entries.retain(|entry| {
            let fits = total + entry.2 <= self.most_bytes;
            total += if fits { entry.2 } else { 0 };
            fits
        });
    }
}
