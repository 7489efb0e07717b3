//! Keeps a shard's queues within its memory, by moving blocks of FlowFiles to disk and back.

use super::Shard;
use crate::queue::{Cut, Entry, Queue};
use penstock_storage::{Block, Error, Result, Slot};
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

impl Shard {
    /// Wakes the pager if a queue needs it.
    #[inline]
    pub fn check_paging(&self, queue: &Queue) {
        let lanes = queue.lanes.borrow();
        if lanes.wants_block(self.limits.block_bytes)
            || lanes.resident_bytes() > self.limits.queue_resident_bytes
            || self.is_over_budget()
        {
            self.paging.notify();
        }
    }

    #[inline]
    pub fn is_over_budget(&self) -> bool {
        self.store.resident_bytes() > self.limits.resident_bytes
    }

    /// Whether a component has to wait for memory. Only a source waits when swapping cannot help, since the
    /// others are what frees memory then.
    #[inline]
    pub fn must_wait_for_memory(&self, is_source: bool) -> bool {
        self.store.resident_bytes() > self.limits.resident_bytes * 5 / 4 && (is_source || self.is_swapping.get())
    }

    pub(super) async fn page(self: Rc<Self>) {
        let mut complaint = String::new();
        loop {
            let needed = self.paging.next();
            let (read, written) = (self.swap_in().await, self.swap_out().await);
            self.is_swapping.set(matches!(written, Ok(true)));
            match (read, written) {
                (Ok(false), Ok(false)) => needed.await,
                (Ok(true), _) | (_, Ok(true)) => {}
                (Err(error), _) | (_, Err(error)) => {
                    if std::mem::replace(&mut complaint, error.to_string()) != complaint {
                        tracing::warn!("swapping failed and is tried again: {error}");
                    }
                    self.host.sleep(Duration::from_millis(20)).await;
                }
            }
        }
    }

    /// Reads the next block of each queue that is running low. Says whether there was any.
    async fn swap_in(&self) -> Result<bool> {
        let mut outcome = Ok(false);
        for queue in self.queues().iter() {
            let low = if self.is_over_budget() {
                0
            } else {
                self.limits.block_bytes.min(self.limits.queue_resident_bytes / 4)
            };
            let Some(block) = queue.lanes.borrow_mut().take_block(low) else { continue };
            match self.read_block(queue, &block).await {
                Ok(slots) => {
                    queue.level().swapped.subtract(block.count.into());
                    let sequence = self.store.last();
                    self.land(
                        queue,
                        slots.into_iter().map(|slot| Entry::new(slot, &self.store.record(slot), sequence)),
                    );
                    outcome = Ok(true);
                }
                Err(error) => {
                    queue.lanes.borrow_mut().land_block(block);
                    outcome = outcome.and_then(|any| if any { Ok(true) } else { Err(error) });
                }
            }
        }
        outcome
    }

    /// A damaged block goes to quarantine, and gives no FlowFiles.
    async fn read_block(&self, queue: &Queue, block: &Block) -> Result<Vec<Slot>> {
        match self.store.swap_in(block).await {
            Err(Error::Damaged(damage)) => {
                self.store.quarantine_block(block).await?;
                tracing::error!("{} FlowFiles of {} are quarantined: {damage}", block.count, queue.name());
                self.engine.quarantined.fetch_add(block.count.into(), Relaxed);
                queue.release(block.count.into(), block.content_bytes);
                queue.tell_producer();
                Ok(vec![])
            }
            other => other,
        }
    }

    /// Writes one block of the largest queue that can give one, if any is too large. Says whether it did.
    async fn swap_out(&self) -> Result<bool> {
        if self.is_over_budget() && !self.quarantine.borrow().is_empty() {
            return self.swap_out_quarantine().await.map(|()| true);
        }
        let limit = if self.is_over_budget() { 0 } else { self.limits.queue_resident_bytes };
        let resident = |queue: &&Rc<Queue>| queue.lanes.borrow().resident_bytes();
        let queues = self.queues();
        let mut large: Vec<_> = queues.iter().filter(|queue| resident(queue) > limit).collect();
        large.sort_by_key(resident);
        let (bytes, least) = (self.limits.block_bytes, self.limits.block_bytes / if limit == 0 { 16 } else { 1 });
        let cut = large.into_iter().rev().find_map(|queue| Some((queue, queue.lanes.borrow_mut().cut(bytes, least)?)));
        let Some((queue, Cut(entries))) = cut else { return Ok(false) };
        self.is_swapping.set(true);
        match self.store.swap_out(&entries.iter().map(|entry| entry.slot).collect::<Vec<_>>()).await {
            Ok(block) => {
                queue.level().swapped.add(block.count.into());
                queue.lanes.borrow_mut().land_block(block);
                Ok(true)
            }
            Err(error) => {
                self.land(queue, entries.into_iter());
                Err(error)
            }
        }
    }

    /// Nothing takes from the quarantine, so in memory it would come to hold the sources for ever.
    async fn swap_out_quarantine(&self) -> Result<()> {
        let mut bytes = 0;
        let fits = |slot: &Slot| {
            let had_room = bytes < self.limits.block_bytes;
            bytes += self.store.record(*slot).weight();
            had_room
        };
        let slots: Vec<Slot> = self.quarantine.borrow().iter().copied().take_while(fits).collect();
        self.store.swap_out(&slots).await?;
        self.quarantine.borrow_mut().drain(..slots.len());
        Ok(())
    }

    fn land(&self, queue: &Queue, entries: impl Iterator<Item = Entry>) {
        queue.lanes.borrow_mut().land(entries.map(|entry| (entry, queue.rank(&self.store.record(entry.slot)))));
        queue.tell_consumer();
    }
}
