//! An executor that runs ready tasks in a seeded random order, on a clock that moves only when it is told to.

use super::SimDisk;
use crate::disk::Disk;
use crate::{Error, Host, Task};
use slab::Slab;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

/// One run of a process. Dropping it is `kill -9`.
pub struct Machine(Rc<Process>);

impl Machine {
    pub fn boot(disk: &SimDisk, seed: u64) -> Machine {
        let clock = Rc::new(Clock::default());
        Machine(Rc::new(Process {
            disk: disk.attach(clock.clone()),
            clock,
            wall_origin_ms: Cell::new(1_900_000_000_000),
            random: RefCell::new(fastrand::Rng::with_seed(seed)),
            tasks: RefCell::default(),
            ready: Arc::default(),
            halted: RefCell::default(),
        }))
    }

    pub fn host(&self) -> Rc<dyn Host> {
        self.0.clone()
    }

    /// Why the process stopped itself, if it did.
    pub fn halted(&self) -> Option<Error> {
        self.0.halted.borrow().clone()
    }

    /// False once the process has halted or its disk has reached the step at which it crashes.
    pub fn is_running(&self) -> bool {
        self.0.halted.borrow().is_none() && !self.0.disk.has_crashed()
    }

    pub fn step_wall_clock(&self, by_ms: i64) {
        self.0.wall_origin_ms.set(self.0.wall_origin_ms.get() + by_ms);
    }

    /// Polls one ready task, and says whether there was one.
    pub fn poll(&self) -> bool {
        let process = &self.0;
        let key = {
            let mut ready = process.ready.lock().unwrap();
            if ready.is_empty() {
                return false;
            }
            let choice = process.random.borrow_mut().usize(..ready.len());
            ready.swap_remove(choice)
        };
        let taken = process.tasks.borrow_mut().get_mut(key).and_then(Option::take);
        if let Some((mut task, waker)) = taken {
            if task.as_mut().poll(&mut Context::from_waker(&waker)).is_ready() {
                process.tasks.borrow_mut().remove(key);
            } else {
                process.tasks.borrow_mut()[key] = Some((task, waker));
            }
        }
        // Work takes time, so that a task that only yields cannot stop the clock.
        process.clock.advance(process.now() + Duration::from_micros(1));
        true
    }

    /// Moves the clock to the next timer, or to `limit` if that comes first. Says whether it was a timer.
    pub fn skip(&self, limit: Duration) -> bool {
        let next = self.0.clock.timers.borrow().keys().next().map(|timer| timer.0).filter(|time| *time <= limit);
        self.0.clock.advance(next.unwrap_or(limit));
        next.is_some()
    }

    /// Runs until the condition holds, and says whether it did before the time was up or the machine stopped.
    pub fn run_until(&self, at_most: Duration, mut condition: impl FnMut() -> bool) -> bool {
        let limit = self.0.now() + at_most;
        while !condition() {
            if !self.is_running() || self.0.now() > limit || !(self.poll() || self.skip(limit)) {
                return false;
            }
        }
        true
    }

    pub fn run_for(&self, duration: Duration) {
        self.run_until(duration, || false);
    }

    /// Runs a future to its end. `None` if the machine stops first, or an hour passes.
    pub fn run<T: 'static>(&self, future: impl Future<Output = T> + 'static) -> Option<T> {
        let result = Rc::new(RefCell::new(None));
        let sink = result.clone();
        self.0.spawn(Box::pin(async move { *sink.borrow_mut() = Some(future.await) }));
        self.run_until(Duration::from_secs(3600), || result.borrow().is_some());
        result.take()
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        // Tasks hold the process, and their destructors may spawn more.
        while !self.0.tasks.borrow().is_empty() {
            drop(self.0.tasks.take());
        }
    }
}

struct Process {
    disk: super::disk::Attached,
    clock: Rc<Clock>,
    wall_origin_ms: Cell<i64>,
    random: RefCell<fastrand::Rng>,
    tasks: RefCell<Slab<Option<(Task<'static>, Waker)>>>,
    ready: Arc<Mutex<Vec<usize>>>,
    halted: RefCell<Option<Error>>,
}

impl Host for Process {
    fn spawn(&self, task: Task<'static>) {
        let mut tasks = self.tasks.borrow_mut();
        let entry = tasks.vacant_entry();
        let waker = Waker::from(Arc::new(TaskWaker { key: entry.key(), ready: self.ready.clone() }));
        waker.wake_by_ref();
        entry.insert(Some((task, waker)));
    }

    fn now(&self) -> Duration {
        self.clock.now.get()
    }

    fn wall_ms(&self) -> i64 {
        self.wall_origin_ms.get() + self.now().as_millis() as i64
    }

    fn sleep_until(&self, time: Duration) -> Task<'static> {
        Box::pin(self.clock.sleep_until(time))
    }

    fn should_yield(&self) -> bool {
        self.random.borrow_mut().u8(..) < 16
    }

    fn random(&self) -> u64 {
        self.random.borrow_mut().u64(..)
    }

    fn disk(&self) -> &dyn Disk {
        &self.disk
    }

    fn halt(&self, cause: Error) {
        self.halted.borrow_mut().get_or_insert(cause);
    }
}

struct TaskWaker {
    key: usize,
    ready: Arc<Mutex<Vec<usize>>>,
}

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        let mut ready = self.ready.lock().unwrap();
        if !ready.contains(&self.key) {
            ready.push(self.key);
        }
    }
}

#[derive(Default)]
pub(super) struct Clock {
    pub now: Cell<Duration>,
    timers_made: Cell<u64>,
    timers: RefCell<BTreeMap<(Duration, u64), Waker>>,
}

impl Clock {
    pub fn sleep_until(self: &Rc<Self>, time: Duration) -> impl Future<Output = ()> + use<> {
        self.timers_made.set(self.timers_made.get() + 1);
        Timer { clock: self.clone(), key: (time, self.timers_made.get()) }
    }

    fn advance(&self, to: Duration) {
        self.now.set(self.now.get().max(to));
        let mut timers = self.timers.borrow_mut();
        while let Some(timer) = timers.first_entry().filter(|timer| timer.key().0 <= self.now.get()) {
            timer.remove().wake();
        }
    }
}

struct Timer {
    clock: Rc<Clock>,
    key: (Duration, u64),
}

impl Future for Timer {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if self.clock.now.get() >= self.key.0 {
            return Poll::Ready(());
        }
        self.clock.timers.borrow_mut().insert(self.key, cx.waker().clone());
        Poll::Pending
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        self.clock.timers.borrow_mut().remove(&self.key);
    }
}
