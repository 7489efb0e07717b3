//! A component's whole state, taken out of one node and put into another, whatever their numbers of shards.

use crate::stateless::Pins;
use crate::{Engine, Result, storage_key};
use penstock_storage::Transaction;
use std::sync::Arc;

/// A key, its slot and its value.
pub type StateRow = (String, u8, Vec<u8>);

impl Engine {
    /// By key. All of it is durable, together with the FlowFiles that were committed with it.
    pub async fn export_state(&self, id: &str) -> Result<Vec<StateRow>> {
        let scope = storage_key(id);
        let parts = self.ask_all(async move |crew| {
            let store = &crew.shard.store;
            let all = store.all_state(scope).into_iter();
            let rows = Vec::from_iter(all.map(|(key, value)| (key.to_string(), value.slot, value.bytes.to_vec())));
            store.durable(store.last()).await;
            rows
        });
        let mut rows = parts.await?.concat();
        rows.sort();
        Ok(rows)
    }

    /// Replaces the state of a component that is stopped. A crash may leave a part of it.
    pub async fn import_state(&self, id: &str, rows: Vec<StateRow>) -> Result<()> {
        self.clear_state(id).await?;
        let (scope, rows, pins) = (storage_key(id), Arc::new(rows), Pins::of(&self.plan()));
        let imported = self.ask_all(async move |crew| {
            let (shard, store) = (&crew.shard, &crew.shard.store);
            for chunk in rows.chunks(1024) {
                let mut transaction = Transaction::new(scope, false);
                for (key, slot, value) in chunk {
                    if shard.home_of(pins.home(scope, *slot)) == shard.index {
                        transaction.set_state(scope, *slot, key, Some(value));
                    }
                }
                store.commit(&mut transaction, |_, _| {}).await?;
            }
            store.durable(store.last()).await;
            Ok(())
        });
        imported.await?.into_iter().collect()
    }
}
