//! Carries FlowFiles between shards. They stay in the same connection.

use super::Shard;
use crate::queue::{Entry, Queue};
use penstock_storage::{Parcel, Result, Signal};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

/// An offer, and for each of its FlowFiles the queue's key and what the store does not keep.
pub(crate) struct Delivery {
    parcel: Parcel,
    entries: Vec<(u64, Entry)>,
    /// Answered once the receiver's commit is durable.
    receipt: async_channel::Sender<()>,
}

#[derive(Default)]
pub(super) struct Outbox {
    waiting: RefCell<VecDeque<(Rc<Queue>, Entry)>>,
    /// With those that are on their way.
    bytes: Cell<usize>,
    filled: Signal,
}

impl Shard {
    /// Sends a FlowFile that was taken to another shard.
    pub fn hand_over(&self, to: usize, queue: &Rc<Queue>, entry: Entry) {
        let outbox = &self.outboxes[to];
        outbox.bytes.set(outbox.bytes.get() + entry.weight as usize);
        outbox.waiting.borrow_mut().push_back((queue.clone(), entry));
        outbox.filled.notify();
    }

    pub fn can_hand_over(&self) -> bool {
        self.outboxes.iter().all(|outbox| outbox.bytes.get() < 4 * self.limits.block_bytes)
    }

    /// Passes part of a queue to the shard that has least of it, if that is much less.
    pub fn share(&self, queue: &Rc<Queue>, uptime_ms: u64) {
        let count_on = |shard: &usize| queue.gauge.level(*shard).count() as usize;
        let idle = (0..self.outboxes.len()).filter(|to| *to != self.index && self.outboxes[*to].bytes.get() == 0);
        let Some(to) = idle.min_by_key(count_on) else { return };
        let (mine, theirs) = (queue.lanes.borrow().window_count(), count_on(&to));
        if mine >= 2 * theirs + 2 {
            let surplus = std::iter::from_fn(|| self.can_hand_over().then(|| self.pop(queue, uptime_ms))?);
            surplus.take((mine - theirs) / 2).for_each(|entry| self.hand_over(to, queue, entry));
        }
    }

    /// Has one offer to a shard under way at a time. The next takes all that has gathered meanwhile.
    pub(super) async fn deliver(self: Rc<Self>, to: usize) {
        let outbox = &self.outboxes[to];
        loop {
            outbox.filled.until(|| !outbox.waiting.borrow().is_empty()).await;
            let (mut entries, mut bytes) = (vec![], 0);
            while let Some(next) = outbox.waiting.borrow_mut().pop_front_if(|_| bytes < 4 * self.limits.block_bytes) {
                bytes += entries.push_mut(next).1.weight as usize;
            }
            let slots: Vec<_> = entries.iter().map(|(_, entry)| entry.slot).collect();
            let parcel = self.persist(async || self.store.offer(to, &slots).await).await;
            let (number, (receipt, received)) = (parcel.number, async_channel::bounded(1));
            let keyed = entries.iter().map(|(queue, entry)| (queue.key, *entry)).collect();
            let _ = self.engine.inboxes[to].0.try_send(Delivery { parcel, entries: keyed, receipt });
            if received.recv().await.is_err() {
                // The other shard has stopped. The next start settles the offer.
                return;
            }
            self.persist(async || self.store.settle(to, number).await).await;
            // They count here until now, so that back pressure never overlooks them.
            for (queue, entry) in &entries {
                queue.release(1, entry.size);
                queue.level().handed_over.add(1);
                queue.level().bytes_handed_over.add(entry.size);
                queue.tell_producer();
                queue.tell_consumer();
            }
            outbox.bytes.set(outbox.bytes.get() - bytes);
            self.report.borrow_mut().handed_over += entries.len() as u64;
        }
    }

    pub(super) async fn receive_deliveries(self: Rc<Self>) {
        while let Ok(Delivery { parcel, entries, receipt }) = self.engine.inboxes[self.index].1.recv().await {
            while self.must_wait_for_memory(false) {
                self.host.sleep(Duration::from_millis(1)).await;
            }
            let slots = self.persist(async || self.store.accept(&parcel).await).await;
            let sequence = self.store.last();
            let mut slots = slots.into_iter();
            for run in entries.chunk_by(|a, b| a.0 == b.0) {
                let queue = self.queue(run[0].0).expect("a connection stays while it holds FlowFiles");
                for ((_, was), slot) in run.iter().zip(&mut slots) {
                    let record = self.store.record(slot);
                    queue.push(Entry { slot, position: record.position, sequence, ..*was }, &record);
                }
                queue.tell_consumer();
                self.check_paging(&queue);
            }
            let store = self.store.clone();
            self.host.spawn(Box::pin(async move {
                store.durable(sequence).await;
                let _ = receipt.try_send(());
            }));
        }
    }

    /// Tries until the journal has room.
    pub async fn persist<T>(&self, mut attempt: impl AsyncFnMut() -> Result<T>) -> T {
        loop {
            match attempt().await {
                Ok(value) => return value,
                Err(error) => tracing::debug!("{error}"),
            }
            self.host.sleep(Duration::from_millis(100)).await;
        }
    }
}
