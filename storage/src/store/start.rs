//! Starting: recover every old journal, settle hand-overs, write new checkpoints, and switch with one rename.
//!
//! The number of shards may have changed. Old shard `n` goes to shard `n % shards`, and state goes by its slot.

use super::replay::Replay;
use super::{StateValue, Store, Table, set_state};
use crate::content::Shelf;
use crate::journal::Journal;
use crate::node::janitor;
use crate::provenance::archiver;
use crate::{Host, Node, Result, lock};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

/// Where starting shards meet.
pub(crate) struct Exchange {
    barrier: async_lock::Barrier,
    /// By receiver and sender.
    marks: Mutex<BTreeMap<(u32, u32), u64>>,
    /// For each new shard.
    state: Vec<Mutex<Vec<StateEntry>>>,
}

/// The scope, the key, its slot and its value.
type StateEntry = (u64, String, u8, Vec<u8>);

impl Exchange {
    pub fn new(shards: usize) -> Exchange {
        let state = (0..shards).map(|_| Mutex::default()).collect();
        Exchange { barrier: async_lock::Barrier::new(shards), marks: Mutex::default(), state }
    }
}

impl Store {
    /// Every shard of the node calls this at once. If one fails, the others never return, and nothing is lost.
    pub async fn start(host: Rc<dyn Host>, node: Arc<Node>, shard: usize) -> Result<Rc<Store>> {
        let (exchange, shards) = (&node.exchange, node.shards());
        let shelf = Shelf::new(host.clone(), node.clone());
        let mut replays = vec![];
        for old in (shard as u32..node.previous.shards).step_by(shards) {
            let mut replay = Replay::run(&shelf, old).await?;
            for (file, bytes) in std::mem::take(&mut replay.damaged) {
                node.set_aside(&*host, &file, &bytes).await;
            }
            lock(&exchange.marks).extend(replay.marks.iter().map(|(from, mark)| ((old, *from), *mark)));
            for (scope, entries) in std::mem::take(&mut replay.state) {
                for (key, StateValue { slot, bytes }) in entries {
                    lock(&exchange.state[usize::from(slot) % shards]).push((
                        scope,
                        key.to_string(),
                        slot,
                        bytes.to_vec(),
                    ));
                }
            }
            replays.push(replay);
        }
        exchange.barrier.wait().await;

        let mut table = Table { offered: vec![0; shards], marks: vec![0; shards], ..Table::default() };
        for mut replay in replays {
            replay.settle(|to, from| lock(&exchange.marks).get(&(to, from)).copied().unwrap_or(0));
            table.adopt(replay);
        }
        for (scope, key, slot, bytes) in std::mem::take(&mut *lock(&exchange.state[shard])) {
            set_state(&mut table.state, scope, key.into(), Some(StateValue { slot, bytes: bytes.into() }));
        }
        let store = Rc::new(Store {
            journal: Journal::create(host.clone(), node.clone(), shelf.releases.clone(), shard as u32).await?,
            host: host.clone(),
            node: node.clone(),
            shard: shard as u32,
            shelf,
            table: RefCell::new(table),
            scratch: RefCell::default(),
            next_id: Cell::new(0),
            event_ids: Cell::default(),
            first_id: node.id_ceiling.load(Relaxed),
            draft: None,
        });
        let checkpoint = store.checkpoint().await?;
        exchange.barrier.wait().await;

        if shard == 0 {
            node.switch(&*host).await?;
            for volume in &node.volumes {
                node.restore_reserve(&*host, volume).await.unwrap_or_else(|error| tracing::warn!("{error}"));
            }
            host.spawn(Box::pin(janitor::run(node.clone(), host.clone())));
        }
        exchange.barrier.wait().await;

        store.journal.start();
        host.spawn(Box::pin(store.clone().keep_house(checkpoint)));
        host.spawn(Box::pin(archiver::run(node.clone(), host.clone(), store.journal.clone())));
        Ok(store)
    }
}

impl Table {
    /// Queues an old shard's FlowFiles and blocks behind those already here, in their order.
    fn adopt(&mut self, replay: Replay) {
        let mut records: Vec<_> = replay.records.into_values().map(Rc::new).collect();
        records.sort_unstable_by_key(|record| (record.position, record.id));
        let mut blocks: Vec<_> = replay.blocks.into_values().collect();
        blocks.sort_by_key(|block| block.position);
        let (mut records, mut blocks) = (records.into_iter().peekable(), blocks.into_iter().peekable());
        loop {
            let next_record = records.peek().map_or(u64::MAX, |record| record.position);
            if let Some(mut block) = blocks.next_if(|block| block.position <= next_record) {
                block.position = self.next_position;
                self.next_position += u64::from(block.count);
                self.blocks.insert(block.id, block);
            } else if let Some(mut record) = records.next() {
                Rc::make_mut(&mut record).position = self.next_position;
                self.next_position += 1;
                self.insert(record);
            } else {
                return;
            }
        }
    }
}
