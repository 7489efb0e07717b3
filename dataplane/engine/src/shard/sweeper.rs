//! Takes FlowFiles out of queues when no component will: the expired, the damaged and the orphaned.

use super::Shard;
use crate::queue::Entry;
use crate::{Event, Orphans, Result, storage_key};
use penstock_storage::{Error, QUARANTINE, Route, Slot, Transaction, Waiting, within};
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reason {
    Expired,
    Damaged,
}

impl Shard {
    /// Disposes of a FlowFile that was taken.
    pub fn dispose(&self, queue: usize, entry: Entry, reason: Reason) {
        self.unwanted.borrow_mut().push((queue, entry, reason));
        self.sweeping.notify();
    }

    pub async fn discard_orphans(&self, strays: Vec<(u64, Waiting)>) -> Result<()> {
        let route = Rc::new(Route { queue: None, relationship: String::new(), target: 0 });
        let discard = |queue: u64, slots: &[Slot]| {
            let mut transaction = Transaction::new(queue, false);
            for slot in slots {
                let id = self.store.record(*slot).id;
                transaction.fact(Event::Drop, id..id + 1, &[], "its connection was removed");
                transaction.update(*slot, String::new(), None, &route);
            }
            transaction
        };
        for (queue, waiting) in strays.into_iter().filter(|stray| stray.0 != QUARANTINE) {
            assert_eq!(self.engine.orphans, Orphans::Discard, "orphans are refused before this");
            let slots = match waiting {
                Waiting::File(slot) => vec![slot],
                Waiting::Block(block) => match self.store.swap_in(&block).await {
                    Err(Error::Damaged(_)) => self.store.discard_block(&block).await.map(|()| vec![])?,
                    other => other?,
                },
            };
            self.store.commit(&mut discard(queue, &slots), |_, _| {}).await?;
        }
        Ok(())
    }

    pub(super) async fn sweep(self: Rc<Self>) {
        let expiring: Vec<_> = self.queues.iter().filter(|queue| queue.plan.expiration.is_some()).collect();
        let mut look_at = Duration::ZERO;
        loop {
            let any = self.sweeping.until(|| !self.unwanted.borrow().is_empty());
            if expiring.is_empty() {
                any.await;
            } else {
                within(&*self.host, look_at.saturating_sub(self.host.now()), any).await;
            }
            let now = self.host.now();
            if now >= look_at {
                let uptime_ms = self.uptime_ms(now);
                let mut found = false;
                for queue in &expiring {
                    let expired = queue.lanes.borrow_mut().extract(|entry| queue.has_expired(entry, uptime_ms));
                    found |= !expired.is_empty() && queue.level().swapped.get() > 0;
                    expired.into_iter().for_each(|entry| self.dispose(queue.index, entry, Reason::Expired));
                    self.check_paging(queue);
                }
                // The block that comes in next has probably expired too.
                look_at = now + Duration::from_millis(if found { 10 } else { 1000 });
            }
            for batch in self.unwanted.take().chunk_by(|a, b| (a.0, a.2) == (b.0, b.2)) {
                self.remove(batch).await;
            }
        }
    }

    /// They are of one queue and one reason.
    async fn remove(&self, batch: &[(usize, Entry, Reason)]) {
        let (queue, reason) = (&self.queues[batch[0].0], batch[0].2);
        let route = Rc::new(Route {
            queue: (reason == Reason::Damaged).then_some(QUARANTINE),
            relationship: String::new(),
            target: 0,
        });
        let mut transaction = Transaction::new(storage_key(&queue.plan.id), false);
        for (_, entry, _) in batch {
            let id = self.store.record(entry.slot).id;
            if reason == Reason::Expired {
                transaction.fact(Event::Expire, id..id + 1, &[], "");
            } else {
                transaction.fact(Event::Route, id..id + 1, &[], "quarantined, because its content is damaged");
                tracing::error!(
                    "FlowFile {} of {} is quarantined: its content is damaged",
                    self.uuids.format(id),
                    queue.plan.name
                );
            }
            transaction.update(entry.slot, String::new(), None, &route);
        }
        self.persist(async || self.store.commit(&mut transaction, |_, _| {}).await).await;
        if reason == Reason::Damaged {
            self.quarantine.borrow_mut().extend(batch.iter().map(|(_, entry, _)| entry.slot));
            self.check_paging(queue);
        }
        let count = batch.len() as u64;
        queue.release(count, batch.iter().map(|(_, entry, _)| entry.size).sum());
        queue.producer.notify();
        match reason {
            Reason::Expired => queue.level().expired.add(count),
            Reason::Damaged => drop(self.engine.quarantined.fetch_add(count, Relaxed)),
        }
    }
}
