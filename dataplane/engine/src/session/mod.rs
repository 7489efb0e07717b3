//! A unit of work: FlowFiles taken, made and routed, and state changed, all in one commit or not at all.

mod commit;
mod parked;
mod pipeline;
mod pool;
mod route;
mod state;
mod transit;

pub use commit::{Commit, Durable};
pub use parked::Parked;
pub(crate) use pool::Pool;
pub use state::StateScope;

use crate::flowfile::{Source, agreed_attributes};
use crate::queue::Entry;
use crate::{Content, Context, Engine, Error, Event, FlowFile, Origin, Placement};
use penstock_storage::Transaction;
use std::rc::Rc;
use std::time::Duration;

/// Dropping it rolls back, which needs no disk. Route, park or requeue every FlowFile that it gives before committing.
pub struct Session {
    cx: Context,
    /// `None` only while it is dropped.
    work: Option<Box<Work>>,
}

/// A session's state. Its buffers are used again, through the [`Pool`].
#[derive(Default)]
pub(crate) struct Work {
    transaction: Transaction,
    taken: Vec<Taken>,
    began: Duration,
    uptime_ms: u64,
    wall_ms: Option<i64>,
    /// How many more FlowFiles it may take or put out before it should commit.
    room: i64,
    /// FlowFiles that it has given out and not got back.
    unaccounted: usize,
    /// The latest commit that any of its input depends on.
    input_sequence: u64,
    /// The ids of the FlowFiles that were penalized.
    penalized: Vec<u64>,
    files_in: u64,
    files_out: u64,
    bytes_out: u64,
    /// It has made FlowFiles from those that it took, so a retry has to undo everything.
    has_derived: bool,
    wants_retry: bool,
    refusal: Option<Error>,
}

struct Taken {
    /// A place in the station's inputs.
    queue: usize,
    entry: Entry,
    fate: Fate,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    /// A component has it.
    Open,
    Routed,
    /// It is no longer this session's concern.
    Gone,
}

impl Session {
    /// The next FlowFile of the input. `None` if there is none, or if the session has done enough for one commit.
    #[inline]
    pub fn take(&mut self) -> Option<FlowFile> {
        if self.is_full() {
            return None;
        }
        let (station, work) = (self.cx.station(), self.work.as_mut()?);
        let shard = &*station.shard;
        let (first, mut empty) = (station.next_input.get(), 0);
        while empty < station.inputs.len() {
            let turn = (first + empty) % station.inputs.len().max(1);
            let queue = &station.inputs[turn];
            if let Some(upcoming) = queue.lanes.borrow().upcoming() {
                shard.store.prefetch(upcoming.map(|entry| entry.slot));
            }
            let Some(entry) = shard.pop(queue, work.uptime_ms) else {
                empty += 1;
                continue;
            };
            let file = work.adopt(&self.cx, turn, entry);
            if station.behaviour.placement == Placement::ByKey && !entry.is_placed {
                // A key that cannot be worked out here fails again where the component can deal with it.
                let key = station.key_of.borrow().as_ref().and_then(|key_of| key_of(&file).ok().flatten());
                let home = key.map_or(shard.index, |key| shard.home_of(Engine::slot_of(&key)));
                if home != shard.index {
                    work.taken.pop();
                    work.unaccounted -= 1;
                    shard.hand_over(home, queue, entry);
                    if shard.can_hand_over() { continue } else { return None }
                }
            }
            work.room -= 1;
            station.next_input.set(turn + 1);
            return Some(file);
        }
        None
    }

    /// Whether it has done enough for one commit, by the room downstream and by its size.
    #[inline]
    pub fn is_full(&self) -> bool {
        let work = self.work();
        work.room <= 0 || work.transaction.bytes() > self.cx.station().shard.limits.unflushed_bytes / 4
    }

    /// A FlowFile from outside the node.
    #[inline]
    pub fn receive(&mut self, origin: &Origin, content: Content) -> FlowFile {
        let file = self.born(origin.shared.clone(), content);
        self.work_mut().transaction.fact(Event::Receive, file.id()..file.id() + 1, &[], &origin.transit_uri);
        file
    }

    /// A FlowFile made from nothing.
    pub fn create(&mut self, content: Content) -> FlowFile {
        self.born(None, content)
    }

    /// A FlowFile with a parent's attributes and lineage. For one that should leave with it, see [`FlowFile::child`].
    pub fn fork(&mut self, parent: &mut FlowFile, content: Content) -> FlowFile {
        let work = self.work_mut();
        work.unaccounted += 1;
        work.has_derived = true;
        parent.descendant(content, false)
    }

    /// A FlowFile made from several, with the oldest lineage among them and the attributes on which they all agree.
    pub fn join(&mut self, parents: &[FlowFile], content: Content) -> FlowFile {
        let mut file = self.born(None, content);
        let lineage = parents.iter().map(FlowFile::lineage_wall_ms).min();
        lineage.into_iter().for_each(|wall_ms| Rc::make_mut(&mut file.record).lineage_wall_ms = wall_ms);
        file.edits = agreed_attributes(parents);
        let work = self.work_mut();
        work.has_derived = true;
        work.transaction.fact(
            Event::Join,
            file.id()..file.id() + 1,
            &parents.iter().map(FlowFile::id).collect::<Vec<_>>(),
            "",
        );
        file
    }

    /// Waits until everything that it has taken is durable. Await it before any effect outside the node.
    pub async fn flushed(&self) {
        self.cx.station().shard.store.durable(self.work().input_sequence).await;
    }

    /// When it began, by [`Context::now`].
    pub fn began(&self) -> Duration {
        self.work().began
    }

    #[inline]
    pub(crate) fn new(cx: Context, now: Duration, room: u64) -> Session {
        /// Enough for the batches of components that call out, and few enough to bound a commit.
        const MAX_BATCH: u64 = 1024;
        let station = cx.station();
        let mut work = station.shard.pool.take(station.last_batch.get());
        work.transaction.assign(station.key, station.behaviour.routing);
        (work.began, work.uptime_ms, work.room) = (now, station.shard.uptime_ms(now), room.min(MAX_BATCH) as i64);
        Session { cx, work: Some(work) }
    }

    #[inline]
    fn born(&mut self, shared: Option<Rc<str>>, content: Content) -> FlowFile {
        let work = self.work.as_mut().expect("present until dropped");
        work.unaccounted += 1;
        let wall_ms = *work.wall_ms.get_or_insert_with(|| self.cx.wall_ms());
        FlowFile::born(&self.cx, shared, content, wall_ms, Source::New { parent: None, is_clone: false })
    }

    #[inline]
    fn work(&self) -> &Work {
        self.work.as_ref().expect("present until dropped")
    }

    #[inline]
    fn work_mut(&mut self) -> &mut Work {
        self.work.as_mut().expect("present until dropped")
    }
}

impl Work {
    #[inline]
    fn adopt(&mut self, cx: &Context, queue: usize, entry: Entry) -> FlowFile {
        let source =
            Source::Taken { place: self.taken.len() as u32, waited_ms: entry.waited_ms, is_placed: entry.is_placed };
        self.taken.push(Taken { queue, entry, fate: Fate::Open });
        self.files_in += 1;
        self.unaccounted += 1;
        self.input_sequence = self.input_sequence.max(entry.sequence);
        FlowFile::new(cx.clone(), cx.station().shard.store.record(entry.slot), source)
    }

    /// Settles the fate of a FlowFile that was taken. `None` if it is a new one.
    #[inline]
    fn close(&mut self, file: &FlowFile, fate: Fate) -> Option<&mut Taken> {
        let Source::Taken { place, .. } = file.source else { return None };
        let taken = self
            .taken
            .get_mut(place as usize)
            .filter(|taken| taken.fate == Fate::Open && taken.entry.position == file.record.position);
        let taken = taken.expect("a FlowFile goes back to the session that it came from");
        taken.fate = fate;
        Some(taken)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let (station, Some(mut work)) = (self.cx.station(), self.work.take()) else { return };
        station.last_batch.set(work.files_out.max(work.files_in));
        for taken in work.taken.drain(..).filter(|taken| taken.fate != Fate::Gone) {
            station.shard.put_back(&station.inputs[taken.queue], taken.entry);
        }
        station.shard.pool.give_back(work);
    }
}
