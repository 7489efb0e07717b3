//! What the shards know of the cluster.

use penstock_engine::storage_key;
use penstock_site_to_site::Sibling;
use std::sync::{Arc, Mutex, PoisonError};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Roster {
    pub mode: Mode,
    /// The other nodes that are running.
    pub peers: Vec<Peer>,
    /// The nodes among which keys are shared out, running or not. It is empty until the node has first joined.
    pub owners: Vec<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    Member,
    /// It keeps whatever may run anywhere.
    #[default]
    Apart,
    Offloading,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Peer {
    pub id: u64,
    /// Of its intake, as `host:port`.
    pub address: String,
    /// Whether it is given anything new. What is in doubt with it is settled either way.
    pub takes: bool,
    pub site: Sibling,
}

/// Clones share it.
#[derive(Clone, Default)]
pub struct SharedRoster(Arc<Mutex<Arc<Roster>>>);

impl SharedRoster {
    pub fn get(&self) -> Arc<Roster> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// One that is equal disturbs nothing.
    pub fn set(&self, roster: Roster) {
        let mut current = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if **current != roster {
            *current = Arc::new(roster);
        }
    }
}

impl Roster {
    /// By rendezvous hashing, so a node that comes or goes moves only its own keys. All nodes must agree on it.
    pub(super) fn owner_of(&self, key: &str) -> Option<u64> {
        let key = storage_key(key);
        let weight = |node: &u64| {
            let mixed = (key ^ node).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93)
        };
        self.owners.iter().copied().max_by_key(weight)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_shared_evenly_and_only_those_of_a_node_that_leaves_move() {
        let among = |owners: &[u64]| {
            let roster = Roster { owners: owners.into(), ..Roster::default() };
            Vec::from_iter((0..3000).map(|key| roster.owner_of(&key.to_string()).unwrap()))
        };
        let nodes = ["a", "b", "c"].map(storage_key);
        let (before, after) = (among(&nodes), among(&[nodes[2], nodes[0]]));
        assert!(nodes.iter().all(|node| (850..1150).contains(&before.iter().filter(|it| *it == node).count())));
        assert!(before.iter().zip(&after).all(|(before, after)| before == after || *before == nodes[1]));
    }
}
