//! What the engine offers a running component.

use crate::engine::lock;
use crate::runtime::offload;
use crate::station::Station;
use crate::{Content, Engine, Error, Parked, Placement, Relationship, Result, Schedule, Session, StateScope, Writer};
use futures_lite::future::or;
use penstock_storage::{within, yield_now};
use std::any::TypeId;
use std::fmt::Display;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// One component on one shard. Clones are cheap. Times are by a steady clock that all shards share.
#[derive(Clone)]
pub struct Context(Rc<Station>);

/// One of a component's Concurrent Tasks.
pub struct Permit(#[expect(dead_code, reason = "held for its destructor")] async_lock::SemaphoreGuardArc);

/// A number that shows in metrics. It is shared by all shards, so add to it by the batch.
#[derive(Clone)]
pub struct Counter(Arc<AtomicU64>);

impl Counter {
    pub fn add(&self, amount: i64) {
        self.0.fetch_add(amount as u64, Relaxed);
    }
}

/// Sessions.
impl Context {
    /// A session for a source. It waits for room downstream, in memory and on disk, and fails if stopped.
    pub async fn begin(&self) -> Result<Session> {
        let mut patience = Patience::default();
        loop {
            if self.is_stopping() {
                return Err(Error::stopped());
            }
            match self.try_begin() {
                Some(session) => return Ok(session),
                None => self.wait(Some(self.now() + patience.next())).await,
            }
        }
    }

    /// As [`Context::begin`], if there is no need to wait.
    #[inline]
    pub fn try_begin(&self) -> Option<Session> {
        let (now, may) = (self.now(), self.is_accepting() && self.0.plan().is_licensed());
        Some(self.0.room(now)).filter(|room| may && *room > 0).map(|room| Session::new(self.clone(), now, room))
    }

    /// A session, once there is input or the deadline has come, there is room downstream, and the schedule allows.
    /// `None` when stopped. [`Session::take`] may still find nothing.
    pub async fn input(&self, deadline: Option<Duration>) -> Option<Session> {
        self.input_with(deadline, Station::room).await
    }

    /// As [`Context::input`], but room in one relationship is enough. [`Context::room_in`] says which have any.
    pub async fn input_for_any(&self) -> Option<Session> {
        self.input_with(None, Station::most_room).await
    }

    /// About how many more FlowFiles this shard may send to a relationship. Zero is back pressure.
    pub fn room_in(&self, relationship: Relationship) -> u64 {
        self.0.room_in(relationship, self.now())
    }

    #[inline]
    async fn input_with(
        &self,
        deadline: Option<Duration>,
        room: impl Fn(&Station, Duration) -> u64,
    ) -> Option<Session> {
        self.end_turn();
        self.give_way().await;
        let mut patience = Patience::default();
        while !self.is_stopping() {
            let now = self.now();
            let wake_at = match self.opening(now, deadline, &mut patience, &room) {
                Ok(room) => match self.take_turn(now) {
                    Ok(()) => return Some(Session::new(self.clone(), now, room)),
                    Err(turn_at) => Some(turn_at),
                },
                Err(wake_at) => wake_at,
            };
            self.0.wants_input.set(true);
            self.0.shard.chamber.iter().for_each(|chamber| chamber.changed.notify());
            self.wait(wake_at).await;
            self.0.wants_input.set(false);
        }
        None
    }

    /// Waits for the next run of a source that polls: for its Run Schedule or cron, a yield, and room. `false` when
    /// stopped. With no schedule it does not wait, so call [`Context::back_off`] after a run that finds nothing.
    pub async fn scheduled(&self) -> bool {
        self.end_turn();
        self.give_way().await;
        while self.begin().await.is_ok() {
            match self.take_turn(self.now()) {
                Ok(()) => return true,
                Err(turn_at) => drop(self.pause(turn_at.saturating_sub(self.now())).await),
            }
        }
        false
    }

    /// Whether it has a Run Schedule or a cron, so that a run should do as much as one of NiFi's does.
    pub fn is_paced(&self) -> bool {
        !matches!(self.0.plan().schedule, Schedule::Timer(Duration::ZERO))
    }

    /// NiFi's yield: no shard gets another turn for the component's Yield Duration.
    pub fn back_off(&self) {
        self.back_off_for(self.0.plan().yield_duration);
    }

    pub fn back_off_for(&self, duration: Duration) {
        self.0.common().turns.yield_until(self.now().saturating_add(duration));
    }

    /// Waits for one of the component's Concurrent Tasks, which all shards draw on in turn.
    pub async fn permit(&self) -> Permit {
        Permit(self.0.common().permits.acquire_arc().await)
    }

    pub fn concurrent_tasks(&self) -> usize {
        self.0.plan().concurrent_tasks
    }

    /// Passes some of the input to a shard that has less, if Concurrent Tasks says that order does not matter.
    pub fn share_input(&self) {
        let may_move = self.0.behaviour.placement == Placement::EveryShard && self.0.shard.chamber.is_none();
        if self.concurrent_tasks() > 1 && may_move {
            let uptime_ms = self.0.shard.uptime_ms(self.now());
            self.0.inputs.iter().for_each(|queue| self.0.shard.share(queue, uptime_ms));
        }
    }

    /// Whether input is on its way from the disk, so that finding none in memory does not mean that there is none.
    pub fn is_input_coming(&self) -> bool {
        self.0.inputs.iter().any(|queue| queue.lanes.borrow().has_runs_behind())
    }

    pub(crate) async fn has_input(&self) -> bool {
        self.end_turn();
        self.breathe().await;
        let mut patience = Patience::default();
        while !self.is_stopping() {
            match self.opening(self.now(), None, &mut patience, Station::room).map(|_| self.0.turn_at.take()) {
                Ok(None) => return true,
                Ok(Some(turn_at)) => drop(self.pause(turn_at.saturating_sub(self.now())).await),
                Err(wake_at) => self.wait(wake_at).await,
            }
        }
        false
    }

    pub(crate) fn try_input(&self) -> Option<Session> {
        let now = self.now();
        let room = self.opening(now, None, &mut Patience::default(), Station::room).ok()?;
        self.0.turn_at.set(self.take_turn(now).err());
        self.0.turn_at.get().is_none().then(|| Session::new(self.clone(), now, room))
    }

    /// The room for a session that has something to do, or else when to look again, if not told to sooner.
    #[inline]
    fn opening(
        &self,
        now: Duration,
        deadline: Option<Duration>,
        patience: &mut Patience,
        room: impl Fn(&Station, Duration) -> u64,
    ) -> Result<u64, Option<Duration>> {
        let (station, shard) = (&*self.0, &*self.0.shard);
        let uptime_ms = shard.uptime_ms(now);
        if deadline.is_none_or(|deadline| now < deadline)
            && !station.inputs.iter().any(|queue| shard.is_ready(queue, uptime_ms))
        {
            let penalty_ends = station.inputs.iter().filter_map(|queue| queue.lanes.borrow().next_penalty_end_ms());
            return Err(penalty_ends
                .map(|end_ms| now + Duration::from_millis(end_ms - uptime_ms))
                .chain(deadline)
                .min());
        }
        let is_held = shard.must_wait_for_memory(false)
            || (station.behaviour.placement == Placement::ByKey && !shard.can_hand_over());
        Some(room(station, now)).filter(|room| !is_held && *room > 0).ok_or_else(|| Some(now + patience.next()))
    }

    #[inline]
    fn take_turn(&self, now: Duration) -> Result<(), Duration> {
        let schedule = &self.0.plan().schedule;
        self.0.common().turns.take(schedule, &*self.0.shard.host, now)?;
        self.0.has_single_run.set(matches!(schedule, Schedule::Once));
        Ok(())
    }

    /// A single run has ended when the component asks for the next.
    #[inline]
    fn end_turn(&self) {
        if self.0.has_single_run.get() {
            self.0.common().turns.is_done.store(true, Relaxed);
        }
    }

    /// Waits for a change to the component's queues, or until a time.
    pub(crate) async fn wait(&self, until: Option<Duration>) {
        match until {
            Some(time) => or(self.0.waker().next(), self.0.shard.host.sleep_until(time)).await,
            None => self.0.waker().next().await,
        }
    }
}

/// Content.
impl Context {
    pub fn writer(&self) -> Writer {
        self.0.shard.store.writer()
    }

    #[inline]
    pub async fn content(&self, bytes: &[u8]) -> Result<Content> {
        if bytes.len() <= self.0.shard.limits.inline_bytes {
            return Ok(Content::inline(bytes));
        }
        let mut writer = self.writer();
        writer.write(bytes).await?;
        Ok(writer.finish().await?)
    }

    /// Whether the shard is over its budget. Parked FlowFiles cannot be swapped out, so their holder should let go.
    pub fn is_short_of_memory(&self) -> bool {
        self.0.shard.is_over_budget()
    }
}

/// Time and tasks.
impl Context {
    #[inline]
    pub fn now(&self) -> Duration {
        self.0.shard.host.now()
    }

    /// Milliseconds since 1970. It may step, so measure nothing by it.
    pub fn wall_ms(&self) -> i64 {
        self.0.shard.host.wall_ms()
    }

    /// How long the node has run over all its starts, for ages that are kept in state.
    pub fn uptime(&self) -> Duration {
        Duration::from_millis(self.0.shard.uptime_ms(self.now()))
    }

    /// Not for secrets.
    pub fn random(&self) -> u64 {
        self.0.shard.host.random()
    }

    pub fn sleep(&self, duration: Duration) -> impl Future<Output = ()> + use<> {
        self.0.shard.host.sleep(duration)
    }

    /// Sleeps, but not past a stop. Says whether the component is still to run.
    pub async fn pause(&self, duration: Duration) -> bool {
        self.unless_stopped(self.sleep(duration)).await.is_some() && !self.is_stopping()
    }

    /// `None` if the time runs out first.
    pub async fn within<T>(&self, limit: Duration, future: impl Future<Output = T>) -> Option<T> {
        within(&*self.0.shard.host, limit, future).await
    }

    #[inline]
    pub fn is_stopping(&self) -> bool {
        self.0.is_stopping.get()
    }

    pub async fn stopped(&self) {
        self.0.stopping.until(|| self.is_stopping()).await;
    }

    /// `None` if the component is stopped first.
    pub async fn unless_stopped<T>(&self, future: impl Future<Output = T>) -> Option<T> {
        let stopped = async {
            self.stopped().await;
            None
        };
        or(async { Some(future.await) }, stopped).await
    }

    /// Lets the shard's other tasks run if this one has had its turn. Call it often in long loops.
    #[inline]
    pub async fn breathe(&self) {
        if self.0.shard.host.should_yield() {
            yield_now().await;
        }
    }

    /// Runs a task on this shard. It must end soon after a stop. Its error becomes a bulletin.
    pub fn spawn(&self, task: impl Future<Output = Result<()>> + 'static) {
        self.0.spawn(Box::pin(task));
    }

    /// Runs blocking or long work on another thread.
    pub async fn blocking<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        offload::blocking(work).await
    }

    /// Runs a future that needs tokio on the offload pool. Dropping the result cancels it.
    pub async fn offload<T: Send + 'static>(&self, future: impl Future<Output = T> + Send + 'static) -> T {
        offload::run(future).await
    }
}

/// Shards and state.
impl Context {
    pub fn shard(&self) -> usize {
        self.0.shard.index
    }

    pub fn shards(&self) -> usize {
        self.0.shard.engine.node.shards()
    }

    /// The shard that owns a key.
    pub fn home_of(&self, key: &str) -> usize {
        self.0.shard.home_of(Engine::slot_of(key))
    }

    /// Sends parked FlowFiles to the shard that owns a key. There, [`FlowFile::waited`](crate::FlowFile::waited) is `waited`.
    pub fn send_home(&self, key: &str, tickets: impl IntoIterator<Item = Parked>, waited: Duration) {
        let home = self.home_of(key);
        tickets.into_iter().for_each(|ticket| ticket.send(home, waited));
    }

    /// The component's own state, all of which lives on one shard. It needs `Placement::OneShard`.
    pub fn own_state(&self) -> StateScope {
        StateScope::at(self.0.key, self.0.home_slot())
    }

    /// An object that the component's instances on all shards share, for as long as any of them holds it.
    pub fn shared<T: Send + Sync + 'static>(&self, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let mut objects = lock(&self.0.common().objects);
        if let Some(object) = objects.get(&TypeId::of::<T>()).and_then(|object| object.upgrade()?.downcast().ok()) {
            return Ok(object);
        }
        let object = Arc::new(make()?);
        objects.insert(TypeId::of::<T>(), Arc::downgrade(&object) as _);
        Ok(object)
    }

    /// The view of the whole node that reporting tasks get, once whoever runs the engine has one.
    #[doc(hidden)]
    pub async fn observer<T: Clone + 'static>(&self) -> T {
        self.0.shard.engine.observer.wait().await.downcast_ref::<T>().expect("there is one type of observer").clone()
    }

    /// Random, and the same for as long as the node's data lasts.
    pub fn node_id(&self) -> u64 {
        self.0.shard.engine.node.id()
    }
}

/// Names and reports.
impl Context {
    pub fn id(&self) -> &str {
        &self.0.plan().id
    }

    pub fn name(&self) -> &str {
        &self.0.plan().name
    }

    pub fn relationship_name(&self, relationship: Relationship) -> &str {
        &self.0.routes(relationship)[0].relationship
    }

    /// Whether a relationship leads anywhere.
    pub fn is_connected(&self, relationship: Relationship) -> bool {
        self.0.routes(relationship)[0].queue.is_some()
    }

    /// Whether a relationship leads to the component itself.
    pub fn leads_back(&self, relationship: Relationship) -> bool {
        self.0.loops_back(relationship)
    }

    /// Whether a connection from another component leads here.
    pub fn has_upstream(&self) -> bool {
        self.0.has_upstream()
    }

    /// Raises a bulletin. However many there are, about one a second is logged.
    pub fn warn(&self, message: impl Display) {
        self.0.bulletin(false, message);
    }

    /// As [`Context::warn`], and counts as an error.
    pub fn error(&self, message: impl Display) {
        self.0.bulletin(true, message);
    }

    /// A component has at most a thousand. Further names share the counter `other`.
    pub fn counter(&self, name: &str) -> Counter {
        let mut counters = lock(&self.0.common().status.counters);
        let name = if counters.len() < 1000 || counters.contains_key(name) { name } else { "other" };
        Counter(counters.entry(name.into()).or_default().clone())
    }

    pub(crate) fn new(station: Rc<Station>) -> Context {
        Context(station)
    }

    #[inline]
    pub(crate) fn station(&self) -> &Rc<Station> {
        &self.0
    }
}

/// Other shards, the disk and the pager send no word when they make room, so a component that is held looks again
/// after ever longer pauses.
#[derive(Default)]
struct Patience(u32);

impl Patience {
    fn next(&mut self) -> Duration {
        self.0 = (self.0 + 1).min(16);
        Duration::from_millis(1 << (self.0 / 3))
    }
}
