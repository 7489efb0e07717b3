//! A component's place on one shard: its queues, its routes, and the task that keeps it running.

use crate::engine::lock;
use crate::error::Cause;
use crate::layout::Common;
use crate::queue::{Post, Queue};
use crate::shard::Shard;
use crate::stateless::Fault;
use crate::status::{Bulletin, Tally};
use crate::{Behaviour, ComponentPlan, Context, Engine, FlowFile, Placement, Relationship, Result};
use futures_lite::FutureExt;
use futures_lite::future::or;
use penstock_storage::{Route, Signal, Task};
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub(crate) struct Station {
    pub shard: Rc<Shard>,
    common: Arc<Common>,
    pub post: Rc<Post>,
    pub key: u64,
    pub behaviour: Behaviour,
    pub inputs: Vec<Rc<Queue>>,
    pub outputs: Vec<Rc<Queue>>,
    /// For each relationship and last for removal, one route for each connection, or one that drops.
    routes: Vec<Vec<Rc<Route>>>,
    /// Inputs take turns.
    pub next_input: Cell<usize>,
    /// Set when a turn to call out was refused.
    pub turn_at: Cell<Option<Duration>>,
    /// It took the one turn of [`Schedule::Once`](crate::Schedule::Once).
    pub has_single_run: Cell<bool>,
    /// It has looked at all of its input, and waits for more.
    pub wants_input: Cell<bool>,
    pub key_of: RefCell<Option<KeyOf>>,
    /// How many FlowFiles its last session handled.
    pub last_batch: Cell<u64>,
    pub is_stopping: Cell<bool>,
    pub stopping: Signal,
    is_cut_off: Cell<bool>,
    cutting_off: Signal,
    tasks: Cell<usize>,
    task_ended: Signal,
    /// When the last bulletin was logged, and how many have not been since.
    logged: Cell<(Option<Duration>, u64)>,
}

pub(crate) type KeyOf = Rc<dyn Fn(&FlowFile) -> Result<Option<String>>>;

impl Station {
    /// The component has a behaviour.
    pub fn new(
        shard: &Rc<Shard>,
        common: &Arc<Common>,
        post: Rc<Post>,
        inputs: Vec<Rc<Queue>>,
        outputs: Vec<Rc<Queue>>,
    ) -> Rc<Station> {
        post.outputs.replace(outputs.iter().map(Rc::downgrade).collect());
        Rc::new(Station {
            shard: shard.clone(),
            common: common.clone(),
            post,
            key: common.key,
            behaviour: common.plan.behaviour.clone().expect("only what runs has a station"),
            routes: routes(&common.plan, &outputs),
            inputs,
            outputs,
            next_input: Cell::new(0),
            turn_at: Cell::default(),
            has_single_run: Cell::new(false),
            wants_input: Cell::new(false),
            key_of: RefCell::default(),
            last_batch: Cell::new(0),
            is_stopping: Cell::new(false),
            stopping: Signal::default(),
            cutting_off: Signal::default(),
            is_cut_off: Cell::new(false),
            tasks: Cell::new(0),
            task_ended: Signal::default(),
            logged: Cell::default(),
        })
    }

    /// With `is_awaited`, the node is not ready until it has got going.
    pub fn start(self: &Rc<Self>, is_awaited: bool) {
        let home = self.shard.home_of(self.home_slot());
        if self.behaviour.placement == Placement::OneShard && home != self.shard.index {
            self.spawn(Box::pin(self.clone().forward(home)));
        } else {
            let awaited = is_awaited.then(|| Awaited::new(&self.shard.engine));
            self.spawn(Box::pin(self.clone().supervise(awaited)));
        }
    }

    #[inline]
    pub fn plan(&self) -> &ComponentPlan {
        &self.common.plan
    }

    #[inline]
    pub fn common(&self) -> &Common {
        &self.common
    }

    #[inline]
    pub fn tally(&self) -> &Tally {
        &self.common.status.tallies[self.shard.index]
    }

    #[inline]
    pub fn waker(&self) -> &Signal {
        &self.post.waker
    }

    pub fn home_slot(&self) -> u8 {
        Engine::slot_of(&self.plan().id)
    }

    /// There is at least one.
    #[inline]
    pub fn routes(&self, to: Relationship) -> &[Rc<Route>] {
        let index = if to == Relationship::REMOVE { self.routes.len() - 1 } else { usize::from(to.0) };
        &self.routes[index]
    }

    pub fn has_upstream(&self) -> bool {
        self.inputs.iter().any(|queue| !queue.is_loop())
    }

    /// After a commit, wakes those whom it has given input or room.
    #[inline]
    pub fn tell_neighbours(&self) {
        // A producer that waits for input has no use for the news.
        self.inputs.iter().filter(|queue| queue.is_holding.take()).for_each(|queue| queue.tell_producer());
        let is_filled =
            |queue: &&Rc<Queue>| queue.lanes.borrow().resident_bytes() > 0 || queue.level().swapped.get() > 0;
        for queue in self.outputs.iter().filter(is_filled) {
            queue.tell_consumer();
            self.shard.check_paging(queue);
        }
    }

    /// In a stateless group, what would be tried again fails the transaction.
    pub fn fail_transaction(&self, cause: impl std::fmt::Display) {
        if let Some(chamber) = self.shard.chamber.as_ref().filter(|_| self.has_upstream()) {
            chamber.fail(Fault::Other(format!("{}: {cause}", self.plan().name)));
        }
    }

    /// Lets go of what it holds, once it will not run again.
    pub fn retire(&self) {
        self.key_of.take();
        lock(&self.common().status.failure).take();
    }

    pub fn loops_back(&self, to: Relationship) -> bool {
        let leads_here = |route: &Rc<Route>| self.inputs.iter().any(|queue| Some(queue.key) == route.queue);
        self.routes(to).iter().any(leads_here)
    }

    /// How many FlowFiles the component may put out now. A connection to itself never holds it.
    #[inline]
    pub fn room(&self, now: Duration) -> u64 {
        let onward = self.outputs.iter().filter(|queue| !queue.is_loop());
        onward.map(|queue| queue.room(now)).min().unwrap_or(u64::MAX)
    }

    /// As [`Station::room`], for the connections of one relationship.
    pub fn room_in(&self, to: Relationship, now: Duration) -> u64 {
        let queues = self.routes(to).iter().filter_map(|route| route.queue.map(|_| &self.outputs[route.target]));
        let onward = queues.filter(|queue| !queue.is_loop());
        onward.map(|queue| queue.room(now)).min().unwrap_or(u64::MAX)
    }

    /// The room of the relationship that has most.
    pub fn most_room(&self, now: Duration) -> u64 {
        let relationships = (0..self.plan().relationships.len() as u16).map(Relationship);
        relationships.map(|to| self.room_in(to, now)).max().unwrap_or(u64::MAX)
    }

    pub fn stop(&self) {
        self.is_stopping.set(true);
        self.stopping.notify();
        self.waker().notify();
    }

    /// Drops its tasks where they wait, which rolls back their sessions.
    pub fn cut_off(&self) {
        self.is_cut_off.set(true);
        self.cutting_off.notify();
    }

    pub fn is_running(&self) -> bool {
        self.tasks.get() > 0
    }

    pub async fn finished(&self) {
        self.task_ended.until(|| !self.is_running()).await;
    }

    /// A panic in the task rolls back its sessions and ends it, and nothing else. It comes boxed, since each future
    /// that wrapped it would otherwise hold another copy.
    pub fn spawn(self: &Rc<Self>, task: Task<'static, Result<()>>) {
        let station = self.clone();
        self.tasks.set(self.tasks.get() + 1);
        self.shard.host.spawn(Box::pin(async move {
            {
                let task = async {
                    match task.await {
                        Err(error) if error.cause() != Cause::Stopped => station.bulletin(true, error),
                        _ => {}
                    }
                };
                let task = or(station.cutting_off.until(|| station.is_cut_off.get()), task);
                let mut task = pin!(AssertUnwindSafe(task).catch_unwind());
                let counted = poll_fn(|cx| {
                    station.post.polls.update(|count| count + 1);
                    task.as_mut().poll(cx)
                });
                if let Err(panic) = counted.await {
                    let message = format!("a task panicked: {}", describe(&*panic));
                    station.bulletin(true, &message);
                    station.fail_transaction(message);
                }
            }
            station.tasks.set(station.tasks.get() - 1);
            station.task_ended.notify();
        }));
    }

    /// Keeps a message for the operator, and logs it unless the component has only just logged another.
    pub fn bulletin(&self, is_error: bool, message: impl std::fmt::Display) {
        const KEPT: usize = 5;
        self.tally().errors.add(is_error.into());
        let (now, (logged_at, skipped)) = (self.shard.host.now(), self.logged.get());
        if logged_at.is_some_and(|at| now < at + Duration::from_secs(1)) {
            self.logged.set((logged_at, skipped + 1));
            if skipped >= KEPT as u64 {
                return;
            }
        } else {
            self.logged.set((Some(now), 0));
            let (component, unlogged) = (&self.plan().name, (skipped > 0).then_some(skipped));
            if is_error {
                tracing::error!(component, unlogged, "{message}");
            } else {
                tracing::warn!(component, unlogged, "{message}");
            }
        }
        let mut bulletins = lock(&self.common().status.bulletins);
        if bulletins.len() == KEPT {
            bulletins.pop_front();
        }
        let (id, wall_ms) = (self.shard.engine.bulletins.fetch_add(1, Relaxed) + 1, self.shard.host.wall_ms());
        bulletins.push_back(Bulletin { id, wall_ms, is_error, message: message.to_string() });
    }

    /// Runs the component, and again after each failure.
    async fn supervise(self: Rc<Self>, awaited: Option<Awaited>) -> Result<()> {
        const FIRST_PAUSE: Duration = Duration::from_millis(20);
        let (cx, failure) = (Context::new(self.clone()), &self.common().status.failure);
        // It has got going once it first waits, by when a listener has its socket.
        let (is_starting, awaited) = (Cell::new(true), Cell::new(awaited));
        let got_going = || {
            if is_starting.replace(false) {
                lock(failure).take();
                awaited.take();
            }
        };
        let (mut pause, mut quarantined) = (FIRST_PAUSE, self.shard.engine.quarantined.load(Relaxed));
        while !self.is_stopping.get() {
            let began = self.shard.host.now();
            let mut run =
                pin!(AssertUnwindSafe(async { (self.behaviour.build)()?.run(cx.clone()).await }).catch_unwind());
            let outcome = poll_fn(|task| {
                let poll = run.as_mut().poll(task);
                poll.is_pending().then(got_going);
                poll
            });
            let error = match outcome.await {
                Ok(Err(error)) if error.cause() != Cause::Stopped => error,
                Ok(_) => break,
                Err(panic) => {
                    got_going();
                    let message = format!("stopped by a panic: {}", describe(&*panic));
                    self.bulletin(true, &message);
                    self.fail_transaction(&message);
                    *lock(failure) = Some(message);
                    self.stop();
                    return Ok(());
                }
            };
            self.bulletin(true, &error);
            self.fail_transaction(&error);
            if is_starting.get() {
                *lock(failure) = Some(error.to_string());
            }
            let longest = self.plan().yield_duration.max(Duration::from_secs(1));
            // Each failure on damaged content sets that aside, so it is progress.
            let before = std::mem::replace(&mut quarantined, self.shard.engine.quarantined.load(Relaxed));
            let has_progressed = quarantined > before || self.shard.host.now() > began + longest;
            pause = if has_progressed { FIRST_PAUSE } else { longest.min(2 * pause) };
            cx.pause(pause).await;
        }
        got_going();
        Ok(())
    }

    /// Sends all input to the one shard that runs the component.
    async fn forward(self: Rc<Self>, home: usize) -> Result<()> {
        let (shard, cx) = (&self.shard, Context::new(self.clone()));
        while !self.is_stopping.get() {
            // Penalties are for the home shard to wait out.
            let uptime_ms = shard.uptime_ms(shard.host.now());
            for queue in &self.inputs {
                let next = || shard.can_hand_over().then(|| queue.lanes.borrow_mut().pop(u64::MAX, 0))?;
                for entry in std::iter::from_fn(next) {
                    shard.hand_over(home, queue, entry);
                }
                shard.is_ready(queue, uptime_ms);
            }
            let retry_at = (!shard.can_hand_over()).then(|| shard.host.now() + Duration::from_millis(2));
            cx.wait(retry_at).await;
        }
        Ok(())
    }
}

/// Keeps the node from being ready for as long as it lives.
struct Awaited(Arc<Engine>);

impl Awaited {
    fn new(engine: &Arc<Engine>) -> Awaited {
        engine.starting.fetch_add(1, Relaxed);
        Awaited(engine.clone())
    }
}

impl Drop for Awaited {
    fn drop(&mut self) {
        self.0.starting.fetch_sub(1, Relaxed);
    }
}

/// A route's target is a place in `outputs`.
fn routes(component: &ComponentPlan, outputs: &[Rc<Queue>]) -> Vec<Vec<Rc<Route>>> {
    let names = component.relationships.iter().map(String::as_str).chain([""]);
    let routes = names.zip(0..).map(|(name, index)| {
        let route = |queue, target| Rc::new(Route { queue, relationship: name.into(), target });
        if !component.feeds.is_empty() {
            return vec![route(outputs.get(usize::from(index)).map(|queue| queue.key), index.into())];
        }
        let connected =
            outputs.iter().zip(0..).filter(|it| it.0.plan.borrow().relationships.contains(&Relationship(index)));
        let routes: Vec<_> = connected.map(|(queue, place)| route(Some(queue.key), place)).collect();
        if routes.is_empty() { vec![route(None, 0)] } else { routes }
    });
    routes.collect()
}

fn describe(panic: &(dyn Any + Send)) -> &str {
    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message")
}
