//! Committing a session, and the proof that it is durable.

use super::{Fate, Session};
use crate::queue::{Entry, Tap};
use crate::{Context, Error, Result, status};
use penstock_storage::Placed;
use std::time::Duration;

/// A commit that has taken effect inside the node, and is on its way to the disk.
pub struct Commit {
    cx: Context,
    sequence: u64,
    made_at: Duration,
}

/// Proof that a commit would survive a power cut. A protocol's reply of success should ask for one.
pub struct Durable(());

impl Session {
    /// Hands the FlowFiles on. It waits for new content to reach the disk, but not for the journal.
    /// An error, or dropping the future, rolls the session back.
    pub async fn commit(mut self) -> Result<Commit> {
        let (station, work) = (self.cx.station(), &mut **self.work.as_mut().expect("present until dropped"));
        let shard = &*station.shard;
        if work.unaccounted > 0 {
            return Err(Error::retry(format_args!("{} FlowFiles were neither routed nor parked", work.unaccounted)));
        }
        work.refusal.take().map_or(Ok(()), Err)?;
        if work.wants_retry {
            work.taken.iter_mut().filter(|taken| taken.fate != Fate::Gone).for_each(|taken| taken.retry(station));
            work.transaction.clear();
            (work.files_out, work.bytes_out) = (0, 0);
        }

        work.penalized.sort_unstable();
        let penalty_ends_ms = || shard.uptime_ms(shard.host.now().saturating_add(station.plan().penalty));
        let place = |queue: usize, placed: Placed<'_>| match placed {
            Placed::File(slot, record) => {
                let mut entry = Entry::new(slot, record, shard.store.last());
                if !work.penalized.is_empty() && work.penalized.binary_search(&record.id).is_ok() {
                    entry.penalized_until_ms = penalty_ends_ms();
                }
                let queue = &station.outputs[queue];
                queue.push(entry, record);
                let taps = queue.taps.borrow();
                if !taps.is_empty() {
                    Tap::offer(&taps, record);
                }
            }
            Placed::Block(block) => station.outputs[queue].push_block(block.clone()),
        };
        let is_empty = work.transaction.is_empty();
        let sequence = shard.store.commit(&mut work.transaction, place).await?;
        let made_at = shard.host.now();
        if !is_empty {
            let tally = station.tally();
            for taken in work.taken.drain(..).filter(|taken| taken.fate == Fate::Routed) {
                station.inputs[taken.queue].release(1, taken.entry.size);
                tally.files_in.add(1);
                tally.bytes_in.add(taken.entry.size);
            }
            tally.files_out.add(work.files_out);
            tally.bytes_out.add(work.bytes_out);
            tally.commits.add(1);
            tally.session_us.add((made_at - work.began).as_micros() as u64);
            status::record(&mut shard.report.borrow_mut().session_latency, made_at - work.began);
            for queue in &station.inputs {
                // A producer that waits for input has no use for the news.
                if queue.is_holding.take() {
                    queue.tell_producer();
                }
            }
            for queue in station
                .outputs
                .iter()
                .filter(|queue| queue.lanes.borrow().resident_bytes() > 0 || queue.level().swapped.get() > 0)
            {
                queue.tell_consumer();
                shard.check_paging(queue);
            }
        }
        Ok(Commit { cx: self.cx.clone(), sequence, made_at })
    }
}

impl Commit {
    /// Commits share flushes, so many may wait at little cost. If the flush fails, the process stops.
    pub async fn durable(self) -> Durable {
        let shard = &self.cx.station().shard;
        shard.store.durable(self.sequence).await;
        status::record(&mut shard.report.borrow_mut().acknowledge_latency, shard.host.now() - self.made_at);
        Durable(())
    }
}
