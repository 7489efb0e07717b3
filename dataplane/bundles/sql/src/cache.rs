//! What the database said, kept for a while.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

/// When it is full, the oldest entry goes.
pub struct Cache<K, V> {
    size: usize,
    lifetime: Duration,
    entries: Mutex<Entries<K, V>>,
}

struct Entries<K, V> {
    by_key: HashMap<K, (Instant, V)>,
    by_age: VecDeque<K>,
}

impl<K: Hash + Eq + Clone, V: Clone> Cache<K, V> {
    pub fn new(size: usize, lifetime: Duration) -> Self {
        Cache { size, lifetime, entries: Mutex::new(Entries { by_key: HashMap::new(), by_age: VecDeque::new() }) }
    }

    pub fn get(&self, key: &K) -> Option<V> {
        self.lock().by_key.get(key).filter(|(made, _)| made.elapsed() < self.lifetime).map(|(_, value)| value.clone())
    }

    pub fn put(&self, key: K, value: V) {
        let entries = &mut *self.lock();
        if entries.by_key.insert(key.clone(), (Instant::now(), value)).is_none() {
            entries.by_age.push_back(key);
        }
        if entries.by_age.len() > self.size
            && let Some(oldest) = entries.by_age.pop_front()
        {
            entries.by_key.remove(&oldest);
        }
    }

    pub fn clear(&self) {
        let entries = &mut *self.lock();
        entries.by_key.clear();
        entries.by_age.clear();
    }

    fn lock(&self) -> MutexGuard<'_, Entries<K, V>> {
        self.entries.lock().expect("no holder panics")
    }
}
