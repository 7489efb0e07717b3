//! Component state, which commits together with the FlowFiles.

use super::Session;
use crate::{Engine, Error, Result, storage_key};
use std::collections::BTreeMap;
use std::rc::Rc;

/// A set of keys and values. Each key lives on one shard, and can be used only there.
#[derive(Clone, Copy, Debug)]
pub struct StateScope {
    key: u64,
    /// `None` if each key has its own.
    slot: Option<u8>,
}

impl StateScope {
    /// State that is spread over the shards, for components that are placed by the same keys. The id is that of
    /// its owner, which may be a service that several components use.
    pub fn by_key(id: &str) -> StateScope {
        StateScope { key: storage_key(id), slot: None }
    }

    /// State that all lives on the shard that owns the key `home`.
    pub fn with_home(id: &str, home: &str) -> StateScope {
        StateScope::at(storage_key(id), Engine::slot_of(home))
    }

    pub(crate) fn at(key: u64, slot: u8) -> StateScope {
        StateScope { key, slot: Some(slot) }
    }
}

impl Session {
    /// With this session's own changes.
    pub fn state(&self, scope: StateScope, key: &str) -> Option<Rc<[u8]>> {
        self.work()
            .transaction
            .state(scope.key, key)
            .unwrap_or_else(|| self.cx.station().shard.store.state(scope.key, key))
    }

    /// All that this shard has committed in a scope.
    pub fn all_state(&self, scope: StateScope) -> BTreeMap<Rc<str>, Rc<[u8]>> {
        let all = self.cx.station().shard.store.all_state(scope.key);
        all.into_iter().map(|(key, value)| (key, value.bytes)).collect()
    }

    /// `None` removes the key. It fails on a shard that does not own the key.
    pub fn set_state(&mut self, scope: StateScope, key: &str, value: Option<&[u8]>) -> Result<()> {
        let (shard, slot) = (&self.cx.station().shard, scope.slot.unwrap_or_else(|| Engine::slot_of(key)));
        if shard.engine.owner_of(slot) != shard.index && !shard.chamber.as_ref().is_some_and(|it| it.is_pinned) {
            return Err(Error::retry(format_args!("the state `{key}` belongs to another shard")));
        }
        self.work_mut().transaction.set_state(scope.key, slot, key, value);
        Ok(())
    }
}
