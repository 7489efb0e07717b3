//! Takes FlowFiles out of queues when no component will: the expired, the damaged, the orphaned and the emptied.

use super::Shard;
use crate::queue::{Entry, Queue};
use crate::{Event, Orphans, Result};
use penstock_storage::{Error, QUARANTINE, Route, Slot, Transaction, Waiting, within};
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Reason {
    Expired,
    Damaged,
    /// With what provenance is to say.
    Emptied(Rc<str>),
}

impl Shard {
    /// Disposes of a FlowFile that was taken.
    pub fn dispose(&self, queue: &Rc<Queue>, entry: Entry, reason: Reason) {
        self.unwanted.borrow_mut().push((queue.clone(), entry, reason));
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
        let mut look_at = Duration::ZERO;
        let expires = |queue: &Rc<Queue>| queue.plan.borrow().expiration.is_some();
        loop {
            if self.unwanted.borrow().is_empty() {
                let called = self.sweeping.next();
                if self.queues().iter().any(expires) {
                    within(&*self.host, look_at.saturating_sub(self.host.now()), called).await;
                } else {
                    called.await;
                }
            }
            let now = self.host.now();
            if now >= look_at {
                let uptime_ms = self.uptime_ms(now);
                let mut found = false;
                for queue in self.queues().iter().filter(|queue| expires(queue)) {
                    let expired = queue.lanes.borrow_mut().extract(|entry| queue.has_expired(entry, uptime_ms));
                    found |= !expired.is_empty() && queue.level().swapped.get() > 0;
                    expired.into_iter().for_each(|entry| self.dispose(queue, entry, Reason::Expired));
                    self.check_paging(queue);
                }
                // The block that comes in next has probably expired too.
                look_at = now + Duration::from_millis(if found { 10 } else { 1000 });
            }
            for batch in self.unwanted.take().chunk_by(|a, b| a.0.key == b.0.key && a.2 == b.2) {
                self.remove(&batch[0].0, &batch.iter().map(|it| it.1).collect::<Vec<_>>(), &batch[0].2).await;
            }
        }
    }

    /// Commits the end of FlowFiles that were taken.
    pub async fn remove(&self, queue: &Queue, batch: &[Entry], reason: &Reason) {
        let route = Rc::new(Route {
            queue: (*reason == Reason::Damaged).then_some(QUARANTINE),
            relationship: String::new(),
            target: 0,
        });
        let mut transaction = Transaction::new(queue.key, false);
        for entry in batch {
            let id = self.store.record(entry.slot).id;
            let (event, detail) = match reason {
                Reason::Expired => (Event::Expire, ""),
                Reason::Emptied(detail) => (Event::Drop, &**detail),
                Reason::Damaged => {
                    let (uuid, name) = (self.uuids.format(id), queue.name());
                    tracing::error!("FlowFile {uuid} of {name} is quarantined: its content is damaged");
                    (Event::Route, "quarantined, because its content is damaged")
                }
            };
            transaction.fact(event, id..id + 1, &[], detail);
            transaction.update(entry.slot, String::new(), None, &route);
        }
        self.persist(async || self.store.commit(&mut transaction, |_, _| {}).await).await;
        let count = batch.len() as u64;
        queue.release(count, batch.iter().map(|entry| entry.size).sum());
        queue.tell_producer();
        match reason {
            Reason::Expired => queue.level().expired.add(count),
            Reason::Emptied(_) => {}
            Reason::Damaged => {
                self.quarantine.borrow_mut().extend(batch.iter().map(|entry| entry.slot));
                self.check_paging(queue);
                self.engine.quarantined.fetch_add(count, Relaxed);
            }
        }
    }
}
