//! What a stopped node holds, as the next start would find it.

use super::Block;
use super::replay::Replay;
use crate::content::Shelf;
use crate::{Host, Node, Record, Result};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

#[derive(Default)]
pub struct Census {
    /// Each queue's FlowFiles, in order.
    pub queues: BTreeMap<u64, Vec<Holding>>,
    /// By scope and key.
    pub state: BTreeMap<(u64, String), Vec<u8>>,
}

pub enum Holding {
    File(Box<Record>),
    Block(Block),
}

impl Census {
    /// Reads the checkpoints and journals, and changes none of them. Damage shows in [`Node::damage`].
    pub async fn take(host: Rc<dyn Host>, node: Arc<Node>) -> Result<Census> {
        let shelf = Shelf::new(host, node.clone());
        let mut replays = vec![];
        for shard in 0..node.previous.shards {
            replays.push(Replay::run(&shelf, shard).await?);
        }
        let marks: Vec<_> = replays.iter().map(|replay| replay.marks.clone()).collect();
        let mut census = Census::default();
        for mut replay in replays {
            replay.settle(|to, from| marks.get(to as usize).and_then(|marks| marks.get(&from)).copied().unwrap_or(0));
            let files =
                replay.records.into_values().map(|file| (file.position, file.queue, Holding::File(Box::new(file))));
            let blocks = replay.blocks.into_values().map(|block| (block.position, block.queue, Holding::Block(block)));
            let mut all: Vec<_> = blocks.chain(files).collect();
            all.sort_by_key(|holding| holding.0);
            all.into_iter().for_each(|(_, queue, holding)| census.queues.entry(queue).or_default().push(holding));
            for (scope, entries) in replay.state {
                census
                    .state
                    .extend(entries.into_iter().map(|(key, value)| ((scope, key.to_string()), value.bytes.to_vec())));
            }
        }
        Ok(census)
    }
}

impl Holding {
    pub fn count(&self) -> u64 {
        match self {
            Holding::File(_) => 1,
            Holding::Block(block) => block.count.into(),
        }
    }

    pub fn content_bytes(&self) -> u64 {
        match self {
            Holding::File(record) => record.content.size(),
            Holding::Block(block) => block.content_bytes,
        }
    }

    pub async fn read(&self) -> Result<Vec<Record>> {
        match self {
            Holding::File(record) => Ok(vec![(**record).clone()]),
            Holding::Block(block) => block.read().await,
        }
    }
}
