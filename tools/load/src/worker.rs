//! One thread's connections: each takes messages from the schedule, sends them, and reconnects when it must.

#[cfg(test)]
mod tests;

use std::panic;
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::task::{JoinSet, yield_now};
use tokio::time::{Instant, sleep, timeout};

use crate::alarm::Alarm;
use crate::failure::Failure;
use crate::protocol::Protocol;
use crate::schedule::{Batch, Claim, Schedule};
use crate::tally::{Fate, Tally};

/// A thread's tally, which the progress display reads now and then.
#[derive(Clone)]
pub(crate) struct SharedTally(Arc<Mutex<Tally>>);

impl SharedTally {
    pub(crate) fn new() -> Self {
        Self(Arc::new(Mutex::new(Tally::new())))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Tally> {
        self.0.lock().expect("nothing panics while it holds a tally")
    }
}

pub(crate) struct Worker<P, A> {
    protocol: Arc<P>,
    batch_max: u64,
    schedule: Arc<Schedule>,
    tally: SharedTally,
    /// Free connections queue here, so that a due message wakes one of them and they take turns.
    alarm: tokio::sync::Mutex<A>,
}

impl<P: Protocol, A: Alarm> Worker<P, A> {
    pub(crate) fn new(protocol: Arc<P>, schedule: Arc<Schedule>, tally: SharedTally, alarm: A) -> Self {
        Self { batch_max: protocol.profile().batch_max, protocol, schedule, tally, alarm: alarm.into() }
    }

    /// Runs inside a `LocalSet`. A `None` is a connection that has yet to be made.
    pub(crate) async fn run(self, connections: Vec<Option<P::Connection>>) {
        let worker = Rc::new(self);
        let mut tasks = JoinSet::new();
        for connection in connections {
            let worker = Rc::clone(&worker);
            tasks.spawn_local(async move { worker.drive(connection).await });
        }
        let all_done = async {
            while let Some(joined) = tasks.join_next().await {
                joined.unwrap_or_else(|error| panic::resume_unwind(error.into_panic()));
            }
        };
        tokio::select! {
            () = all_done => {}
            () = async { worker.schedule.ended().await; sleep(GRACE).await } => {}
        }
        tasks.shutdown().await;
    }

    async fn drive(&self, mut connection: Option<P::Connection>) {
        let mut last_loss: Option<Instant> = None;
        loop {
            if connection.is_none() {
                connection = self.reconnect().await;
            }
            let Some(open) = &mut connection else { return };
            let Some(batch) = self.next_batch().await else { break };
            let sequences = batch.sequences.clone();
            let mut flight = Flight { schedule: &self.schedule, tally: &self.tally, batch, fate: None };
            let mut lost = false;
            let result = within(self.schedule.plan().timeout, async {
                // A connection that was closed while idle must not cost a message.
                if let Err(failure) = self.protocol.check(open) {
                    lost = true;
                    self.tally.lock().record_connection_error(failure);
                    *open = self.protocol.connect().await?;
                    self.tally.lock().reconnects += 1;
                }
                self.protocol.send(open, sequences).await
            })
            .await;
            lost |= result.is_err();
            if !result.as_ref().is_ok_and(|receipt| receipt.reusable) {
                connection = None;
            }
            flight.fate = Some(result.map_or_else(Fate::Failed, |receipt| Fate::Answered(receipt.verdict)));
            drop(flight);
            if lost && last_loss.replace(Instant::now()).is_some_and(|at| at.elapsed() < 2 * RETRY_PAUSE) {
                // A target that accepts and hangs up must not use up the local ports.
                sleep(RETRY_PAUSE).await;
            } else if self.batch_max > 1 {
                // Writes rarely wait, so one connection would otherwise do all the sending.
                yield_now().await;
            }
        }
        if let Some(open) = connection
            && let Ok(Err(failure)) = timeout(self.schedule.plan().timeout, self.protocol.close(open)).await
        {
            self.tally.lock().record_connection_error(failure);
        }
    }

    async fn next_batch(&self) -> Option<Batch> {
        let free_since = Instant::now();
        let mut alarm = self.alarm.lock().await;
        loop {
            let now = Instant::now();
            match self.schedule.claim(free_since, now, self.batch_max) {
                Claim::Send(batch) => return Some(batch),
                Claim::Finished => return None,
                Claim::Wait(due) => {
                    let shortest = if self.batch_max > 1 { BATCH_WAIT } else { Duration::ZERO };
                    alarm.sleep_until(due.clamp(now + shortest, now + STOP_CHECK)).await;
                }
            }
        }
    }

    /// Tries until the run is over. A run with no duration would never be, so there it tries for one timeout.
    async fn reconnect(&self) -> Option<P::Connection> {
        let (plan, since) = (self.schedule.plan(), Instant::now());
        while !self.schedule.is_finished(Instant::now()) {
            if plan.duration.is_none() && since.elapsed() >= plan.timeout {
                self.tally.lock().gave_up = true;
                break;
            }
            match connect(&*self.protocol, plan.timeout).await {
                Ok(connection) => {
                    self.tally.lock().reconnects += 1;
                    return Some(connection);
                }
                Err(failure) => self.tally.lock().record_connection_error(failure),
            }
            sleep(RETRY_PAUSE).await;
        }
        None
    }
}

pub(crate) async fn connect<P: Protocol>(protocol: &P, limit: Duration) -> Result<P::Connection, Failure> {
    within(limit, protocol.connect()).await
}

/// How long messages under way may take after the end, so that our counts can match the server's.
const GRACE: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_millis(50);
/// Lets a batch gather. A write for each message at a high rate would take a whole core from the server.
const BATCH_WAIT: Duration = Duration::from_micros(100);
/// How soon a connection that waits for a slow schedule notices Ctrl-C.
const STOP_CHECK: Duration = Duration::from_millis(100);

/// A batch under way. It is counted on drop, so it is counted even if the run's end cancels its task.
struct Flight<'a> {
    schedule: &'a Schedule,
    tally: &'a SharedTally,
    batch: Batch,
    fate: Option<Fate>,
}

impl Drop for Flight<'_> {
    fn drop(&mut self) {
        let fate = self.fate.take().unwrap_or(Fate::Unanswered);
        self.tally.lock().record(self.schedule, &self.batch, fate, Instant::now());
    }
}

async fn within<T>(limit: Duration, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    timeout(limit, work).await.unwrap_or(Err(Failure::TimedOut))
}
