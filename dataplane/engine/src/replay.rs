//! What provenance asks of a running node: to queue a FlowFile again as it once was, and to record who looked at one.

use crate::queue::{Entry, Tap};
use crate::shard::Shard;
use crate::{Content, Engine, Error, Event, Result};
use penstock_storage::provenance::Claim;
use penstock_storage::{Placed, Record, Route, Transaction, attributes};
use std::collections::BTreeMap;
use std::rc::Rc;

/// Components and connections are their storage keys.
pub struct Replay {
    /// The event is this one's.
    pub component: u64,
    pub connection: u64,
    pub parent: u64,
    pub lineage_wall_ms: i64,
    pub attributes: BTreeMap<String, String>,
    pub content: Claim,
    pub reason: String,
}

impl Engine {
    /// Gives the new FlowFile's id, once it is durable. Back pressure does not hold it, and a full disk refuses it.
    pub async fn replay(&self, replay: Replay) -> Result<u64> {
        if !self.node.is_accepting() {
            return Err(Error::retry("the disk is full"));
        }
        let shard = replay.parent as usize % self.node.shards();
        self.ask(shard, async move |crew| crew.shard.replay(replay).await).await?
    }

    /// Makes a DOWNLOAD event durable, of a FlowFile as it was after so many commits.
    pub async fn note_download(&self, component: u64, flowfile: u64, version: u32, detail: String) -> Result<()> {
        let noted = self.ask(flowfile as usize % self.node.shards(), async move |crew| {
            let (store, mut transaction) = (&crew.shard.store, Transaction::new(component, false));
            transaction.fact_about(&Record { id: flowfile, version, ..Record::default() }, Event::Download, &detail);
            store.durable(store.commit(&mut transaction, |_, _| {}).await?).await;
            Ok(())
        });
        noted.await?
    }
}

impl Shard {
    async fn replay(&self, replay: Replay) -> Result<u64> {
        let (content, id) = (self.copy(replay.content).await?, self.store.new_id());
        let mut record = Record { id, content, lineage_wall_ms: replay.lineage_wall_ms, ..Record::default() };
        for (name, value) in &replay.attributes {
            attributes::push(&mut record.attributes.own, name.as_str().into(), Some(value));
        }
        let mut transaction = Transaction::new(replay.component, false);
        transaction.fact(Event::Replay, id..id + 1, &[replay.parent], &replay.reason);
        let route = Route { queue: Some(replay.connection), relationship: String::new(), target: 0 };
        transaction.create(Rc::new(record), None, false, &Rc::new(route));

        // A change of the flow must not remove the connection between this look and the commit.
        let unchanging = self.engine.changing.lock().await;
        let queue = self.queue(replay.connection).ok_or_else(|| Error::data("its connection no longer exists"))?;
        let place = |_, placed: Placed<'_>| {
            if let Placed::File(slot, record) = placed {
                queue.push(Entry::new(slot, record, self.store.last()), record);
                Tap::offer(&queue.taps.borrow(), record);
            }
        };
        let sequence = self.store.commit(&mut transaction, place).await?;
        drop(unchanging);
        queue.tell_consumer();
        self.check_paging(&queue);
        self.store.durable(sequence).await;
        Ok(id)
    }

    /// The archive is under no pin, and may be losing pieces as this reads, so content is copied and never shared.
    async fn copy(&self, mut claim: Claim) -> Result<Content> {
        let mut writer = self.store.writer();
        loop {
            match claim.next(&*self.host, &self.engine.node).await {
                Ok(Some(stretch)) => writer.write(&stretch).await?,
                Ok(None) => return Ok(writer.finish().await?),
                Err(penstock_storage::Error::Refused(gone)) => return Err(Error::data(gone)),
                Err(error) => return Err(error.into()),
            }
        }
    }
}
