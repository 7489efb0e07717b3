//! The node's own cache. Its entries are engine state, so they commit with the FlowFiles that change them.
//!
//! It lives on one shard, and its users' FlowFiles are brought there. That keeps its limit and its order of eviction
//! exact whatever the number of shards, and lets one FlowFile read several keys.

use super::entries::Entries;
use super::server::Limits;
use async_lock::{Mutex, MutexGuard};
use event_listener::Event;
use penstock_api::{Context, Result, Session, StateScope};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::{Rc, Weak};

/// The components of one shard share it.
pub struct BuiltIn {
    scope: StateScope,
    limits: Limits,
    entries: Mutex<Entries>,
    /// The entries are not those that were last committed.
    is_stale: Cell<bool>,
    /// How many commits have changed it.
    changes: Cell<u64>,
    changed: Event,
}

/// The cache, for one session alone. Unless that commits, the next turn reads the entries again.
pub struct Turn<'a> {
    cache: &'a BuiltIn,
    pub entries: MutexGuard<'a, Entries>,
}

impl BuiltIn {
    pub fn open(cx: &Context, port: u16, id: &str) -> Rc<BuiltIn> {
        thread_local! {
            static OPEN: RefCell<HashMap<(u16, usize), Weak<BuiltIn>>> = RefCell::default();
        }
        OPEN.with_borrow_mut(|open| {
            let known = open.entry((port, cx.shard())).or_default();
            known.upgrade().unwrap_or_else(|| {
                let limits = Limits::of(port);
                let cache = Rc::new(BuiltIn {
                    scope: StateScope::with_home(id, id),
                    limits,
                    entries: Mutex::new(Entries::new(limits.eviction)),
                    is_stale: Cell::new(true),
                    changes: Cell::new(0),
                    changed: Event::new(),
                });
                *known = Rc::downgrade(&cache);
                cache
            })
        })
    }

    pub async fn turn(&self, session: &Session) -> Turn<'_> {
        let mut entries = self.entries.lock().await;
        if self.is_stale.replace(false) {
            entries.load(session.all_state(self.scope));
        }
        Turn { cache: self, entries }
    }

    pub fn changes(&self) -> u64 {
        self.changes.get()
    }

    pub async fn changed_since(&self, changes: u64) {
        while self.changes() == changes {
            self.changed.listen().await;
        }
    }
}

impl Turn<'_> {
    pub fn max_bytes(&self) -> u64 {
        self.cache.limits.max_bytes
    }

    /// Makes room by eviction if the cache is full.
    pub fn put(&mut self, session: &mut Session, key: &str, value: &[u8]) -> Result<()> {
        self.cache.is_stale.set(true);
        self.entries.remove(key);
        while let Some(victim) = self.entries.victim(self.cache.limits.max_entries) {
            self.remove(session, &victim)?;
        }
        session.set_state(self.cache.scope, key, Some(&self.entries.stamp(value)))?;
        // Reading it back shares the bytes with the store.
        self.entries.insert(key.into(), session.state(self.cache.scope, key).expect("just set"));
        Ok(())
    }

    pub fn remove(&mut self, session: &mut Session, key: &str) -> Result<()> {
        self.cache.is_stale.set(true);
        self.entries.remove(key);
        session.set_state(self.cache.scope, key, None)
    }

    pub fn committed(self) {
        if self.cache.is_stale.replace(false) {
            self.cache.changes.set(self.cache.changes() + 1);
            self.cache.changed.notify(usize::MAX);
        }
    }
}
