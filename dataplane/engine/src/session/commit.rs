//! Committing a session, and the proof that it is durable.

use super::{Fate, Session};
use crate::queue::Entry;
use crate::stateless::{Fault, Verdict};
use crate::{Context, Error, Result, status};
use penstock_storage::Placed;
use std::rc::Rc;
use std::time::Duration;

/// A commit that has taken effect inside the node, and is on its way to the disk.
pub struct Commit {
    cx: Context,
    sequence: u64,
    made_at: Duration,
    /// In a stateless group, it is durable only when the whole transaction is.
    verdict: Option<Rc<Verdict>>,
}

/// Proof that a commit would survive a power cut. A protocol's reply of success should ask for one.
pub struct Durable(());

impl Session {
    /// Hands the FlowFiles on. It waits for new content to reach the disk, but not for the journal.
    /// An error, or dropping the future, rolls the session back.
    pub async fn commit(mut self) -> Result<Commit> {
        let cx = self.cx.clone();
        let Some(chamber) = &cx.station().shard.chamber else { return self.apply().await };
        let (station, is_empty) = (cx.station(), self.work().transaction.is_empty());
        let is_source = !station.has_upstream() && self.work().taken.is_empty();
        let _knock = if is_empty { None } else { chamber.enter(is_source).await };
        let outcome = self.apply().await;
        match &outcome {
            Err(error) => chamber.fail(Fault::Other(format!("{}: {error}", cx.name()))),
            Ok(_) if !is_empty => chamber.committed(station.key, cx.name()),
            Ok(_) => {}
        }
        // What it acknowledges may rest on an earlier commit of the same transaction.
        outcome.map(|commit| Commit { verdict: station.shard.store.has_steps().then(|| chamber.verdict()), ..commit })
    }

    #[inline]
    async fn apply(&mut self) -> Result<Commit> {
        let (station, work) = (self.cx.station(), &mut **self.work.as_mut().expect("present until dropped"));
        let shard = &*station.shard;
        if work.unaccounted > 0 {
            return Err(Error::retry(format_args!("{} FlowFiles were neither routed nor parked", work.unaccounted)));
        }
        if !station.plan().is_licensed() {
            return Err(Error::retry(
                "its work is rolled back, since the node can no longer show that it is the primary",
            ));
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
                station.outputs[queue].offer(entry, record);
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
            station.tell_neighbours();
        }
        Ok(Commit { cx: self.cx.clone(), sequence, made_at, verdict: None })
    }
}

impl Commit {
    /// Commits share flushes, so many may wait at little cost. If the flush fails, the process stops.
    pub async fn durable(self) -> Durable {
        let shard = &self.cx.station().shard;
        let sequence = match &self.verdict {
            Some(verdict) => verdict.sequence().await,
            None => self.sequence,
        };
        shard.store.durable(sequence).await;
        status::record(&mut shard.report.borrow_mut().acknowledge_latency, shard.host.now() - self.made_at);
        Durable(())
    }

    /// Does something once the commit is durable, for a component that has input. In a stateless group it returns at
    /// once, since the transaction cannot end until the component has taken the rest.
    pub async fn then(self, effect: impl Future<Output = ()> + 'static) {
        let (cx, is_deferred) = (self.cx.clone(), self.verdict.is_some());
        let task = async move {
            self.durable().await;
            effect.await;
            Ok(())
        };
        if is_deferred { cx.spawn(task) } else { drop(task.await) }
    }
}
