//! What an operator does to the queues and the state of a running node: list, read, sample, empty and clear.
//!
//! Each is an errand that works a little at a time, and shows nothing that is not durable.

use crate::queue::{Queue, Tap};
use crate::shard::{Reason, Shard};
use crate::{Engine, Error, Event, Result, storage_key};
use penstock_storage::{Record, Transaction, within, yield_now};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// A FlowFile in a queue.
#[derive(Clone, Debug)]
pub struct Queued {
    pub uuid: String,
    /// In a listing, only those that were asked for.
    pub attributes: BTreeMap<String, String>,
    pub size: u64,
    pub queued_wall_ms: i64,
    pub lineage_wall_ms: i64,
    /// How long it is still penalized.
    pub penalty_ms: u64,
}

/// A FlowFile that entered a queue, and the beginning of its content.
pub struct Sample {
    pub file: Queued,
    pub head: Vec<u8>,
}

/// How much [`Engine::empty_queue`] has dropped so far.
#[derive(Default)]
pub struct Dropped {
    pub count: AtomicU64,
    pub bytes: AtomicU64,
}

/// Content, a piece at a time. Dropping it ends the reading.
pub type Download = async_channel::Receiver<Result<Vec<u8>>>;

impl Engine {
    /// The FlowFiles that are next in a connection, without those that a component has taken.
    pub async fn list_queue(&self, id: &str, most: usize, attributes: &'static [&'static str]) -> Result<Vec<Queued>> {
        let key = storage_key(id);
        let parts = self.ask_all(async move |crew| {
            let front = crew.shard.front(key, most).await?;
            let describe = |(record, ends_ms): &(Rc<Record>, u64)| {
                crew.shard.describe(record, *ends_ms, |name| attributes.contains(&name))
            };
            Ok(front.iter().map(describe).collect::<std::collections::VecDeque<_>>())
        });
        // Each shard's part keeps its order, and between the parts the longest wait goes first.
        let mut parts = parts.await?.into_iter().collect::<Result<Vec<_>>>()?;
        let next = || parts.iter_mut().filter(|it| !it.is_empty()).min_by_key(|it| it[0].queued_wall_ms)?.pop_front();
        Ok(std::iter::from_fn(next).take(most).collect())
    }

    /// One FlowFile near the front of a connection, with all its attributes.
    pub async fn queued(&self, id: &str, uuid: &str) -> Result<Option<Queued>> {
        Ok(self.fetch(id, uuid, None).await?.map(|found| found.0))
    }

    /// The same with its content, which is a DOWNLOAD event that names `by`.
    pub async fn download(&self, id: &str, uuid: &str, by: &str) -> Result<Option<(Queued, Download)>> {
        self.fetch(id, uuid, Some(by.to_owned())).await
    }

    async fn fetch(&self, id: &str, uuid: &str, by: Option<String>) -> Result<Option<(Queued, Download)>> {
        /// It may have moved back since it was listed.
        const SEARCHED: usize = 1000;
        let (key, Some(file)) = (storage_key(id), crate::Uuids::of(&self.node).parse(uuid)) else { return Ok(None) };
        let found = self.ask_all(async move |crew| {
            let shard = &crew.shard;
            let found = shard.front(key, SEARCHED).await?.into_iter().find(|(record, _)| record.id == file);
            let Some((record, ends_ms)) = found else { return Ok(None) };
            let (pieces, download) = async_channel::bounded(2);
            if let Some(by) = by {
                let mut transaction = Transaction::new(key, false);
                transaction.fact_about(&record, Event::Download, &format!("downloaded by {by}"));
                shard.store.durable(shard.store.commit(&mut transaction, |_, _| {}).await?).await;
                let mut reader = record.content.reader();
                shard.host.spawn(Box::pin(async move {
                    while let Some(piece) = reader.next().await.transpose() {
                        let is_last = piece.is_err();
                        if pieces.send(piece.map(|it| it.to_vec()).map_err(Error::from)).await.is_err() || is_last {
                            break;
                        }
                    }
                }));
            }
            Ok(Some((shard.describe(&record, ends_ms, |_| true), download)))
        });
        found.await?.into_iter().find_map(Result::transpose).transpose()
    }

    /// Drops what a connection holds now, but for what a component has taken. `by` goes into the DROP events.
    pub async fn empty_queue(&self, id: &str, by: &str, dropped: Arc<Dropped>) -> Result<()> {
        let (key, reason) = (storage_key(id), format!("the queue was emptied by {by}"));
        let emptied = self.ask_all(async move |crew| {
            let (shard, reason) = (&crew.shard, Reason::Emptied(reason.into()));
            let Some(queue) = shard.queue(key) else { return };
            let mut left = queue.level().count();
            while left > 0 {
                let entries = queue.lanes.borrow_mut().extract(|_| true);
                shard.check_paging(&queue);
                if entries.is_empty() {
                    if !queue.lanes.borrow().is_partly_on_disk() {
                        break;
                    }
                    shard.host.sleep(Duration::from_millis(1)).await;
                }
                for batch in entries.chunks(1024) {
                    shard.remove(&queue, batch, &reason).await;
                    dropped.count.fetch_add(batch.len() as u64, Relaxed);
                    dropped.bytes.fetch_add(batch.iter().map(|entry| entry.size).sum(), Relaxed);
                    yield_now().await;
                }
                left = left.saturating_sub(entries.len() as u64);
            }
            shard.store.durable(shard.store.last()).await;
        });
        emptied.await.map(drop)
    }

    /// The first FlowFiles that enter a connection within a time. They stay in the flow.
    pub async fn sample(&self, id: &str, most: usize, time: Duration, head_bytes: u64) -> Result<Vec<Sample>> {
        let key = storage_key(id);
        let samples = self.ask_all(async move |crew| {
            let (shard, tap) = (&crew.shard, Rc::new(Tap::new(most)));
            let Some(queue) = shard.queue(key) else { return Ok(vec![]) };
            queue.taps.borrow_mut().push(tap.clone());
            within(&*shard.host, time, tap.filled()).await;
            queue.taps.borrow_mut().retain(|other| !Rc::ptr_eq(other, &tap));
            shard.store.durable(shard.store.last()).await;
            let mut samples = vec![];
            for record in tap.take() {
                let head = record.content.slice(0..record.content.size().min(head_bytes)).bytes().await?.to_vec();
                samples.push(Sample { file: shard.describe(&record, 0, |_| true), head });
            }
            Ok(samples)
        });
        let mut all: Vec<_> = samples.await?.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        all.sort_by_key(|sample| sample.file.queued_wall_ms);
        all.truncate(most);
        Ok(all)
    }

    /// The first entries of a component's or a service's state by key, and how many there are.
    pub async fn state(&self, id: &str, most: usize) -> Result<(Vec<(String, Vec<u8>)>, usize)> {
        let scope = storage_key(id);
        let parts = self.ask_all(async move |crew| {
            let store = &crew.shard.store;
            let (first, count) = store.first_state(scope, most);
            store.durable(store.last()).await;
            (first.iter().map(|(key, value)| (key.to_string(), value.bytes.to_vec())).collect::<Vec<_>>(), count)
        });
        let (parts, counts): (Vec<_>, Vec<_>) = parts.await?.into_iter().unzip();
        let entries: BTreeMap<_, _> = parts.into_iter().flatten().collect();
        Ok((entries.into_iter().take(most).collect(), counts.into_iter().sum()))
    }

    /// Whatever uses the state must be stopped.
    pub async fn clear_state(&self, id: &str) -> Result<()> {
        let scope = storage_key(id);
        let cleared = self.ask_all(async move |crew| {
            let store = &crew.shard.store;
            loop {
                let mut transaction = Transaction::new(scope, false);
                for (key, value) in store.first_state(scope, 1024).0 {
                    transaction.set_state(scope, value.slot, &key, None);
                }
                let is_done = transaction.is_empty();
                store.durable(store.commit(&mut transaction, |_, _| {}).await?).await;
                if is_done {
                    return Ok(());
                }
            }
        });
        cleared.await?.into_iter().collect()
    }
}

impl Shard {
    /// The next FlowFiles of a queue, each with the end of its penalty.
    async fn front(&self, key: u64, most: usize) -> Result<Vec<(Rc<Record>, u64)>> {
        let Some(queue): Option<Rc<Queue>> = self.queue(key) else { return Ok(vec![]) };
        let (entries, block) = queue.lanes.borrow().front(most);
        let mut front: Vec<_> = entries.iter().map(|it| (self.store.record(it.slot), it.penalized_until_ms)).collect();
        if let Some(block) = block {
            front.extend(block.read().await?.into_iter().take(most - front.len()).map(|record| (Rc::new(record), 0)));
        }
        self.store.durable(self.store.last()).await;
        Ok(front)
    }

    fn describe(&self, record: &Record, penalty_ends_ms: u64, wanted: impl Fn(&str) -> bool) -> Queued {
        let uuid = self.uuids.format(record.id);
        let all = crate::flowfile::with_defaults(&uuid, record.attributes.entries());
        Queued {
            attributes: all.into_iter().filter(|it| wanted(it.0)).map(|(key, it)| (key.into(), it.into())).collect(),
            size: record.content.size(),
            queued_wall_ms: record.queued_wall_ms,
            lineage_wall_ms: record.lineage_wall_ms,
            penalty_ms: penalty_ends_ms.saturating_sub(self.uptime_ms(self.host.now())),
            uuid,
        }
    }
}
