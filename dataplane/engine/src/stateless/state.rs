//! Brings the state of a stateless group's members to the group's shard, and back when they leave it.
//!
//! A key keeps its slot wherever it is, so recovery puts it back where it would be without the group.

use crate::engine::lock;
use crate::shard::Shard;
use crate::{Engine, Placement, Plan, storage_key};
use penstock_storage::Transaction;
use std::collections::BTreeMap;

/// For each scope of state that a group keeps on its own shard, that shard's slot.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Pins(BTreeMap<u64, u8>);

impl Pins {
    pub fn of(plan: &Plan) -> Pins {
        let mut pins = BTreeMap::new();
        for group in &plan.components {
            let is_pinned = group.behaviour.as_ref().is_some_and(|it| it.placement == Placement::OneShard);
            for settings in group.stateless.iter().filter(|_| is_pinned) {
                let ids = settings.members.iter().map(|member| &plan.components[*member].id).chain(&settings.state_ids);
                pins.extend(ids.map(|id| (storage_key(id), Engine::slot_of(&group.id))));
            }
        }
        Pins(pins)
    }

    /// The slot whose shard keeps a key now.
    pub fn home(&self, scope: u64, slot: u8) -> u8 {
        self.0.get(&scope).copied().unwrap_or(slot)
    }

    /// Every shard calls it at once, while nothing runs that uses the state. A crash leaves two copies that are equal.
    pub async fn settle(&self, before: &Pins, shard: &Shard) {
        let (engine, store) = (&shard.engine, &shard.store);
        if self == before || engine.node.shards() == 1 {
            return;
        }
        let (mut arrivals, mut departures) = (Transaction::default(), Transaction::default());
        let moved = self.0.keys().chain(before.0.keys()).filter(|scope| self.0.get(scope) != before.0.get(scope));
        for scope in std::collections::BTreeSet::from_iter(moved.copied()) {
            for (key, value) in store.all_state(scope) {
                let home = engine.owner_of(self.0.get(&scope).copied().unwrap_or(value.slot));
                if home != shard.index {
                    departures.set_state(scope, value.slot, &key, None);
                    lock(&engine.moving_state).push((home, scope, value.slot, key.to_string(), value.bytes.to_vec()));
                }
            }
        }
        engine.barrier.wait().await;
        for (_, scope, slot, key, bytes) in lock(&engine.moving_state).extract_if(.., |row| row.0 == shard.index) {
            arrivals.set_state(scope, slot, &key, Some(&bytes));
        }
        for transaction in [&mut arrivals, &mut departures] {
            store.durable(shard.persist(async || store.commit(transaction, |_, _| {}).await).await).await;
            engine.barrier.wait().await;
        }
    }
}
