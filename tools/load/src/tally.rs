//! Counts what became of each measured message, and how long it waited.

use std::collections::BTreeMap;

use hdrhistogram::Histogram;
use tokio::time::Instant;

use crate::failure::Failure;
use crate::protocol::Verdict;
use crate::schedule::{Batch, Schedule};

pub(crate) enum Fate {
    Answered(Verdict),
    Failed(Failure),
    /// Still under way when the run ended.
    Unanswered,
    /// Due before the end, but no connection was free.
    Unsent,
}

pub(crate) struct Tally {
    pub accepted: u64,
    pub accepted_bytes: u64,
    pub refused: BTreeMap<u16, u64>,
    pub errors: BTreeMap<Failure, u64>,
    pub unanswered: u64,
    pub unsent: u64,
    /// Failures that no message was part of.
    pub connection_errors: BTreeMap<Failure, u64>,
    pub reconnects: u64,
    pub latency_ns: Histogram<u64>,
    pub last_answer: Option<Instant>,
    /// Whether a thread gave up on reaching the target again.
    pub gave_up: bool,
}

impl Tally {
    pub(crate) fn new() -> Self {
        Self {
            accepted: 0,
            accepted_bytes: 0,
            refused: BTreeMap::new(),
            errors: BTreeMap::new(),
            unanswered: 0,
            unsent: 0,
            connection_errors: BTreeMap::new(),
            reconnects: 0,
            latency_ns: Histogram::new_with_max(LATENCY_MAX_NS, 3).expect("the bounds are valid"),
            last_answer: None,
            gave_up: false,
        }
    }

    pub(crate) fn record(&mut self, schedule: &Schedule, batch: &Batch, fate: Fate, now: Instant) {
        if !batch.measured {
            return;
        }
        // A quick refusal would flatter the percentiles, and so would leaving out the messages that waited in vain.
        let waited = match &fate {
            Fate::Answered(verdict) => matches!(verdict, Verdict::Accepted { .. }),
            Fate::Failed(failure) => *failure == Failure::TimedOut,
            Fate::Unanswered | Fate::Unsent => true,
        };
        if waited {
            for (wait, messages) in schedule.waits(batch, now) {
                self.latency_ns.saturating_record_n(wait.as_nanos() as u64, messages);
            }
        }
        if let Fate::Answered(_) = fate {
            self.last_answer = Some(now);
        }
        match fate {
            Fate::Answered(Verdict::Accepted { bytes }) => {
                self.accepted += batch.len();
                self.accepted_bytes += bytes;
            }
            Fate::Answered(Verdict::Refused { status }) => *self.refused.entry(status).or_default() += batch.len(),
            Fate::Failed(failure) => *self.errors.entry(failure).or_default() += batch.len(),
            Fate::Unanswered => self.unanswered += batch.len(),
            Fate::Unsent => self.unsent += batch.len(),
        }
    }

    pub(crate) fn record_connection_error(&mut self, failure: Failure) {
        *self.connection_errors.entry(failure).or_default() += 1;
    }

    /// Closes the books once every thread is done, by adding the messages that none of them took.
    pub(crate) fn settle(&mut self, schedule: &Schedule, now: Instant) {
        schedule.stop(now);
        if let Some(batch) = schedule.unsent() {
            self.record(schedule, &batch, Fate::Unsent, batch.claimed_at);
        }
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.accepted += other.accepted;
        self.accepted_bytes += other.accepted_bytes;
        add_counts(&mut self.refused, &other.refused);
        add_counts(&mut self.errors, &other.errors);
        self.unanswered += other.unanswered;
        self.unsent += other.unsent;
        add_counts(&mut self.connection_errors, &other.connection_errors);
        self.reconnects += other.reconnects;
        self.latency_ns.add(&other.latency_ns).expect("all tallies have the same bounds");
        self.last_answer = self.last_answer.max(other.last_answer);
        self.gave_up |= other.gave_up;
    }
}

const LATENCY_MAX_NS: u64 = 366 * 86_400 * 1_000_000_000;

fn add_counts<K: Clone + Ord>(total: &mut BTreeMap<K, u64>, part: &BTreeMap<K, u64>) {
    for (key, count) in part {
        *total.entry(key.clone()).or_default() += count;
    }
}
