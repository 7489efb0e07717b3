//! The names behind the numbers that storage knows queues and components by.

use crate::Plan;
use penstock_storage::{Host, Node, QUARANTINE};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Every connection and component that the node has ever run, since provenance outlives them.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Catalog {
    entries: BTreeMap<u64, Entry>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Entry {
    id: String,
    name: String,
    #[serde(default)]
    type_name: String,
}

/// The number under which storage keeps an id's data. It is part of the disk format.
pub fn storage_key(id: &str) -> u64 {
    // The top bit keeps clear of the numbers that storage uses itself.
    xxhash_rust::xxh3::xxh3_64(id.as_bytes()) | 1 << 63
}

impl Catalog {
    /// Names are only for people, so a catalog that cannot be read is an empty one.
    pub async fn load(node: &Node, host: &dyn Host) -> Catalog {
        let note = node.load_note(host, NOTE).await.inspect_err(|error| tracing::warn!("{error}"));
        note.ok().flatten().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    pub fn keys(&self) -> impl Iterator<Item = u64> {
        self.entries.keys().copied()
    }

    pub fn type_name(&self, key: u64) -> &str {
        self.entries.get(&key).map_or("", |entry| &entry.type_name)
    }

    pub fn id(&self, key: u64) -> Option<&str> {
        self.entries.get(&key).map(|entry| entry.id.as_str())
    }

    pub fn name(&self, key: u64) -> String {
        match self.entries.get(&key) {
            Some(entry) => entry.name.clone(),
            None if key == QUARANTINE => "quarantine".into(),
            None => format!("{key:016x}"),
        }
    }

    /// Adds a plan's names, and saves them and its source if they are new.
    pub(crate) async fn adopt(mut self, plan: &Plan, node: &Node, host: &dyn Host) -> penstock_storage::Result<()> {
        let before = self.clone();
        let components = plan.components.iter().map(|it| (&it.id, &it.name, it.type_name.as_str()));
        for (id, name, type_name) in
            components.chain(plan.connections.iter().map(|it| (&it.id, &it.name, "Connection")))
        {
            self.entries
                .insert(storage_key(id), Entry { id: id.clone(), name: name.clone(), type_name: type_name.into() });
        }
        if self != before {
            node.save_note(host, NOTE, &serde_json::to_vec(&self).expect("plain data")).await?;
        }
        if Catalog::source(node, host).await.ok().flatten().as_ref() != Some(&plan.source) {
            node.save_note(host, FLOW_NOTE, &plan.source).await?;
        }
        Ok(())
    }

    /// The [`Plan::source`] of the plan that ran last.
    pub async fn source(node: &Node, host: &dyn Host) -> penstock_storage::Result<Option<Vec<u8>>> {
        node.load_note(host, FLOW_NOTE).await
    }
}

const NOTE: &str = "catalog";
const FLOW_NOTE: &str = "flow";
