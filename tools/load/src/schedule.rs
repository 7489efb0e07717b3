//! Which messages to send when. All threads share one schedule, so whichever connection is free takes the next message.
//!
//! At a fixed rate, message `n` is due `n / rate` seconds after the start, whatever the server does. The time is
//! always passed in.

use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::Instant;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    pub warm_up: Duration,
    pub duration: Option<Duration>,
    pub count: Option<u64>,
    pub rate: Option<NonZeroU64>,
    pub timeout: Duration,
}

pub(crate) struct Schedule {
    plan: Plan,
    start: Instant,
    state: Mutex<State>,
    stopped: Notify,
}

pub(crate) enum Claim {
    Send(Batch),
    Wait(Instant),
    Finished,
}

#[derive(Clone, Debug)]
pub(crate) struct Batch {
    pub sequences: Range<u64>,
    /// False during the warm-up.
    pub measured: bool,
    pub claimed_at: Instant,
}

impl Batch {
    pub(crate) fn len(&self) -> u64 {
        self.sequences.end - self.sequences.start
    }
}

impl Schedule {
    pub(crate) fn new(plan: Plan, start: Instant) -> Self {
        let state = State {
            next: 0,
            first_measured: plan.rate.map(|rate| due_before(plan.warm_up, rate)),
            end: plan.duration.map(|duration| start + plan.warm_up + duration),
        };
        Self { plan, start, state: Mutex::new(state), stopped: Notify::new() }
    }

    pub(crate) fn plan(&self) -> &Plan {
        &self.plan
    }

    pub(crate) fn measured_from(&self) -> Instant {
        self.start + self.plan.warm_up
    }

    /// Takes up to `max` messages for a connection that has been free since `free_since`. If that is before the end,
    /// it still gets what was due before the end: a late wake-up is no reason to report a message as unsent.
    pub(crate) fn claim(&self, free_since: Instant, now: Instant, max: u64) -> Claim {
        let mut state = self.state();
        if state.first_measured.is_none() && now >= self.measured_from() {
            state.first_measured = Some(state.next);
        }
        if self.is_over(&state, free_since) {
            return Claim::Finished;
        }
        let mut until = self.limit(&state).min(state.next + max);
        if let Some(rate) = self.plan.rate {
            until = until.min(due_before(now - self.start + Duration::from_nanos(1), rate));
            if until <= state.next {
                return Claim::Wait(self.due_at(state.next, rate));
            }
        }
        let measured = state.first_measured.is_some_and(|first| state.next >= first);
        if !measured {
            until = until.min(state.first_measured.unwrap_or(u64::MAX));
        }
        let sequences = std::mem::replace(&mut state.next, until)..until;
        Claim::Send(Batch { sequences, measured, claimed_at: now })
    }

    pub(crate) fn is_finished(&self, now: Instant) -> bool {
        self.is_over(&self.state(), now)
    }

    /// How long the batch's messages have waited by `now`, and how many waited that long. A backlog can be billions
    /// of messages, so a large batch is taken in groups, each at the wait of its oldest member.
    pub(crate) fn waits(&self, batch: &Batch, now: Instant) -> impl Iterator<Item = (Duration, u64)> {
        let step = if self.plan.rate.is_some() { batch.len().div_ceil(10_000) } else { batch.len() };
        batch.sequences.clone().step_by(step.max(1) as usize).map(move |sequence| {
            let since = self.plan.rate.map_or(batch.claimed_at, |rate| self.due_at(sequence, rate));
            (now - since, step.min(batch.sequences.end - sequence))
        })
    }

    /// Ends the run now, if it has not ended yet.
    pub(crate) fn stop(&self, now: Instant) {
        let mut state = self.state();
        state.end = Some(state.end.map_or(now, |end| end.min(now)));
        self.stopped.notify_waiters();
    }

    /// Resolves when the duration is up or the run is stopped.
    pub(crate) async fn ended(&self) {
        let stopped = self.stopped.notified();
        let end = self.state().end;
        match end {
            Some(end) => _ = tokio::time::timeout_at(end, stopped).await,
            None => stopped.await,
        }
    }

    /// Once sending has ceased: the measured messages that were due and that no connection took.
    pub(crate) fn unsent(&self) -> Option<Batch> {
        let state = self.state();
        let (end, _) = state.end.zip(self.plan.rate)?;
        let sequences = state.next.max(state.first_measured?)..self.limit(&state);
        (!sequences.is_empty()).then_some(Batch { sequences, measured: true, claimed_at: end })
    }

    /// Once sending has ceased: the time that throughput is taken over.
    pub(crate) fn measured_time(&self, last_answer: Option<Instant>) -> Duration {
        let state = self.state();
        let counted_out = state.next >= self.count_limit(&state);
        let end = match self.plan.rate {
            // The last message has its interval too, or 10 messages at 10 per second would make 11 per second.
            Some(rate) if counted_out => Some(self.due_at(state.next, rate)),
            None if counted_out => last_answer.or(state.end),
            _ => state.end,
        };
        end.max(last_answer).map_or(Duration::ZERO, |end| end - self.measured_from())
    }

    fn is_over(&self, state: &State, now: Instant) -> bool {
        state.next >= self.limit(state) || state.end.is_some_and(|end| now >= end)
    }

    /// The first sequence number that is not to be sent.
    fn limit(&self, state: &State) -> u64 {
        let by_time = state.end.zip(self.plan.rate).map(|(end, rate)| due_before(end - self.start, rate));
        self.count_limit(state).min(by_time.unwrap_or(u64::MAX))
    }

    fn count_limit(&self, state: &State) -> u64 {
        state.first_measured.zip(self.plan.count).map_or(u64::MAX, |(first, count)| first.saturating_add(count))
    }

    fn due_at(&self, sequence: u64, rate: NonZeroU64) -> Instant {
        let nanos = u128::from(sequence % rate) * NANOS_PER_SECOND / u128::from(rate.get());
        self.start + Duration::new(sequence / rate, nanos as u32)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics while it holds the schedule")
    }
}

const NANOS_PER_SECOND: u128 = 1_000_000_000;

struct State {
    next: u64,
    /// In a closed loop, unknown until the warm-up is over.
    first_measured: Option<u64>,
    end: Option<Instant>,
}

/// How many messages are due strictly before `elapsed`.
fn due_before(elapsed: Duration, rate: NonZeroU64) -> u64 {
    elapsed.as_nanos().saturating_mul(rate.get().into()).div_ceil(NANOS_PER_SECOND).try_into().unwrap_or(u64::MAX)
}
