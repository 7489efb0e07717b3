//! Starts the threads, starts the clock once they have connected, and watches for their end or Ctrl-C.

use std::sync::Arc;
use std::time::Duration;
use std::{io, panic, thread};

use futures_util::future::join_all;
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;
use tokio::task::LocalSet;
use tokio::time::{Instant, MissedTickBehavior, interval};

use crate::alarm::KernelAlarm;
use crate::args::LoadOptions;
use crate::error::Error;
use crate::failure::Failure;
use crate::progress::Progress;
use crate::protocol::Protocol;
use crate::report::Report;
use crate::schedule::Schedule;
use crate::tally::Tally;
use crate::worker::{SharedTally, Worker, connect};

pub(crate) fn supervise<P: Protocol>(protocol: P, load: &LoadOptions) -> Result<Report, Error> {
    let (protocol, runtime) = (Arc::new(protocol), runtime().map_err(Error::system("start a runtime"))?);
    let profile = protocol.profile();
    let (connections, threads) = (load.connections.get(), load.threads.min(load.connections).get());
    let (mut senders, mut first_attempts) = (Vec::new(), Vec::new());
    for index in 0..threads {
        let share = connections / threads + usize::from(index < connections % threads);
        let started = Sender::start(Arc::clone(&protocol), share, load.timeout);
        senders.push(started.map_err(Error::system("start a thread"))?);
    }
    let mut starts = Vec::new();
    for sender in &mut senders {
        let ready = runtime.block_on(&mut sender.ready).expect("a thread reports before it ends");
        let ready = ready.map_err(Error::system("create a timer"))?;
        first_attempts.extend(ready.attempts);
        starts.push(ready.start);
    }
    if let [Err(failure), ..] = &first_attempts[..]
        && first_attempts.iter().all(Result::is_err)
    {
        return Err(Error::Unreachable {
            target: profile.target,
            cause: failure.to_string(),
            advice: failure.advice(),
        });
    }

    let schedule = Arc::new(Schedule::new(load.plan(), Instant::now()));
    let interrupted = runtime.block_on(watch(&schedule, starts, &mut senders))?;
    let mut total = Tally::new();
    first_attempts.into_iter().filter_map(Result::err).for_each(|failure| total.record_connection_error(failure));
    for sender in senders {
        sender.thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
        total.add(&sender.tally.lock());
    }
    Ok(Report::new(profile, &schedule, &mut total, (connections, threads), interrupted))
}

const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);

/// A sending thread.
struct Sender {
    thread: thread::JoinHandle<()>,
    tally: SharedTally,
    ready: oneshot::Receiver<io::Result<Ready>>,
    /// Closes when the thread ends, however it ends.
    done: oneshot::Receiver<()>,
}

struct Ready {
    attempts: Vec<Result<(), Failure>>,
    /// Dropping this calls the run off.
    start: oneshot::Sender<Arc<Schedule>>,
}

impl Sender {
    fn start<P: Protocol>(protocol: Arc<P>, connections: usize, timeout: Duration) -> io::Result<Self> {
        let ((report_ready, ready), (alive, done)) = (oneshot::channel(), oneshot::channel());
        let (runtime, tally) = (runtime()?, SharedTally::new());
        let worker_tally = tally.clone();
        let thread = thread::Builder::new().name("bench".into()).spawn(move || {
            let _alive = alive;
            LocalSet::new().block_on(&runtime, async {
                let alarm = match KernelAlarm::new() {
                    Ok(alarm) => alarm,
                    Err(error) => return drop(report_ready.send(Err(error))),
                };
                let opened = join_all((0..connections).map(|_| connect(&*protocol, timeout))).await;
                let attempts = opened.iter().map(|result| result.as_ref().map(drop).map_err(Failure::clone)).collect();
                let (start, started) = oneshot::channel();
                _ = report_ready.send(Ok(Ready { attempts, start }));
                if let Ok(schedule) = started.await {
                    let connections = opened.into_iter().map(Result::ok).collect();
                    Worker::new(protocol, schedule, worker_tally, alarm).run(connections).await;
                }
            });
        })?;
        Ok(Self { thread, tally, ready, done })
    }
}

/// Lets the threads go and waits for them. Returns whether Ctrl-C cut the run short.
async fn watch(
    schedule: &Arc<Schedule>,
    starts: Vec<oneshot::Sender<Arc<Schedule>>>,
    senders: &mut [Sender],
) -> Result<bool, Error> {
    let mut interrupts = signal(SignalKind::interrupt()).map_err(Error::system("listen for Ctrl-C"))?;
    starts.into_iter().for_each(|start| _ = start.send(Arc::clone(schedule)));
    let mut progress = Progress::on_terminal(schedule, senders.iter().map(|sender| sender.tally.clone()).collect());
    let mut ticks = interval(PROGRESS_INTERVAL);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut all_done = join_all(senders.iter_mut().map(|sender| &mut sender.done));
    let mut interrupted = false;
    loop {
        tokio::select! {
            _ = &mut all_done => return Ok(interrupted),
            _ = interrupts.recv() => {
                interrupted |= !schedule.is_finished(Instant::now());
                schedule.stop(Instant::now());
            }
            _ = ticks.tick(), if progress.is_some() => progress.iter_mut().for_each(Progress::draw),
        }
    }
}

fn runtime() -> io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}
