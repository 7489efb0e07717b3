//! One shard's ordered log of frames, flushed in groups.
//!
//! One write is in flight at a time, and the next carries whatever was appended meanwhile. Each starts on a fresh
//! block, so none rewrites an acknowledged frame. Space is allocated before a frame is accepted.

mod segments;

use crate::content::Releases;
use crate::disk::{self, BLOCK_BYTES, Buffer, Flush, Handle};
use crate::format::frame::{self, Payload};
use crate::format::name::SegmentName;
use crate::provenance::{Indexer, Source, Span, index_room};
use crate::{Error, Host, Node, Result, Signal};
use segments::Segment;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

pub(crate) struct Journal {
    host: Rc<dyn Host>,
    node: Arc<Node>,
    releases: Rc<Releases>,
    state: RefCell<State>,
    /// There are frames to write.
    appended: Signal,
    /// There may be room for more.
    room: Signal,
    /// A segment was begun or some were retired.
    pub turned: Signal,
    waiters: RefCell<Vec<(u64, Waker)>>,
    on_flush: RefCell<Box<dyn Fn(Duration, usize)>>,
    unflushed_bytes: Cell<usize>,
}

struct State {
    current: Segment,
    next: Option<Segment>,
    /// Full segments that recovery still needs.
    behind: VecDeque<Arc<Source>>,
    /// For the current segment.
    indexer: Indexer,
    /// What is left free at the end of each segment, for its index.
    index_room: u64,
    /// Where the open group will be written.
    offset: u64,
    open: Buffer,
    /// Groups that filled their segment before their turn came.
    closed: VecDeque<Group>,
    spare: Buffer,
}

struct Group {
    handle: Handle,
    offset: u64,
    bytes: Buffer,
    last: u64,
    segment: SegmentName,
}

impl Journal {
    pub async fn create(
        host: Rc<dyn Host>,
        node: Arc<Node>,
        releases: Rc<Releases>,
        shard: u32,
    ) -> Result<Rc<Journal>> {
        let current =
            Segment::prepare(&*host, &node, SegmentName { generation: node.generation, shard, index: 0 }).await?;
        let state = State {
            indexer: Indexer::begin(&node, current.name, &current.file),
            index_room: index_room(node.limits()),
            current,
            next: None,
            behind: VecDeque::new(),
            offset: BLOCK_BYTES as u64,
            open: Buffer::new(),
            closed: VecDeque::new(),
            spare: Buffer::new(),
        };
        Ok(Rc::new(Journal {
            host,
            node,
            releases,
            state: RefCell::new(state),
            appended: Signal::default(),
            room: Signal::default(),
            turned: Signal::default(),
            waiters: RefCell::default(),
            on_flush: RefCell::new(Box::new(|_, _| {})),
            unflushed_bytes: Cell::new(0),
        }))
    }

    pub fn start(self: &Rc<Self>) {
        self.host.spawn(Box::pin(self.clone().write_groups()));
        self.host.spawn(Box::pin(self.clone().prepare_segments()));
    }

    pub fn observe_flushes(&self, observer: Box<dyn Fn(Duration, usize)>) {
        *self.on_flush.borrow_mut() = observer;
    }

    /// The sequence number of the last frame appended.
    pub fn last(&self) -> u64 {
        self.releases.appended.get()
    }

    /// The segment that holds the frames after [`Journal::last`], or that comes before them.
    pub fn segment(&self) -> SegmentName {
        self.state.borrow().current.name
    }

    pub fn segments_behind(&self) -> usize {
        self.state.borrow().behind.len()
    }

    /// Waits until a frame with a payload of up to that size can be appended. Append it without awaiting again.
    #[inline]
    pub async fn make_room(&self, payload_bytes: usize) -> Result<()> {
        if self.has_room(payload_bytes) { Ok(()) } else { Box::pin(self.wait_for_room(payload_bytes)).await }
    }

    pub fn append<P: Payload>(&self, payload: &P, payload_bytes: usize) -> u64 {
        let state = &mut *self.state.borrow_mut();
        if !state.fits(payload_bytes) {
            let full = state.close(self.last());
            state.closed.extend(full);
            let next = state.next.take().expect("room was made");
            let indexer = Indexer::begin(&self.node, next.name, &next.file);
            state.behind.push_back(std::mem::replace(&mut state.indexer, indexer).finish(state.index_room));
            state.current = next;
            state.offset = BLOCK_BYTES as u64;
            self.turned.notify();
        }
        let (sequence, before) = (self.last() + 1, state.open.len());
        frame::append(&mut state.open, state.current.salt, sequence, state.offset, payload);
        debug_assert!(state.open.len() - before <= payload_bytes + FRAME_OVERHEAD_BYTES, "a size was underestimated");
        state.indexer.add_frame(sequence, state.offset as usize + before..state.offset as usize + state.open.len());
        self.releases.appended.set(sequence);
        self.unflushed_bytes.set(self.unflushed_bytes.get() + state.open.len() - before);
        self.appended.notify();
        sequence
    }

    /// Tells the index of the provenance in the frame that was just appended.
    #[inline]
    pub fn index(&self, describe: impl FnOnce(&mut Span)) {
        describe(self.state.borrow_mut().indexer.span());
    }

    pub async fn durable(&self, sequence: u64) {
        let mut registered: Option<Waker> = None;
        poll_fn(|cx| {
            if self.releases.durable() >= sequence {
                return Poll::Ready(());
            }
            if !registered.as_ref().is_some_and(|waker| waker.will_wake(cx.waker())) {
                self.waiters.borrow_mut().push((sequence, registered.insert(cx.waker().clone()).clone()));
            }
            Poll::Pending
        })
        .await;
    }

    /// Hands the segments before a durable checkpoint's over to provenance.
    pub async fn retire_before(&self, resume: SegmentName) {
        let next = || self.state.borrow_mut().behind.pop_front_if(|source| source.name < resume);
        while let Some(source) = next() {
            self.turned.notify();
            source.store_index(&*self.host, &self.node).await;
            self.node.files().retired.push_back(source.file.clone());
        }
        self.node.untidy.notify(usize::MAX);
        self.turned.notify();
    }

    #[inline]
    fn has_room(&self, payload_bytes: usize) -> bool {
        let state = self.state.borrow();
        self.unflushed_bytes.get() < self.node.limits().unflushed_bytes
            && (state.fits(payload_bytes)
                || state.next.as_ref().is_some_and(|next| next.file.bytes >= state.alone(payload_bytes)))
    }

    async fn wait_for_room(&self, payload_bytes: usize) -> Result<()> {
        if payload_bytes > MAX_PAYLOAD_BYTES {
            return Err(Error::Refused(
                "one commit is limited to 512 MB of FlowFile records; commit fewer at a time".into(),
            ));
        }
        while !self.has_room(payload_bytes) {
            let needed = self.state.borrow().alone(payload_bytes);
            let too_small = self.state.borrow().next.clone().filter(|next| next.file.bytes < needed);
            let Some(next) = too_small else {
                self.room.next().await;
                continue;
            };
            next.handle
                .allocate(needed)
                .await
                .map_err(|error| if error.is_out_of_space() { Error::Full } else { error })?;
            if let Some(grown) = self.state.borrow_mut().next.as_mut().filter(|now| now.name == next.name) {
                self.node.count(&*self.host, needed.saturating_sub(grown.file.bytes) as i64);
                grown.file.bytes = grown.file.bytes.max(needed);
            }
        }
        Ok(())
    }

    async fn write_groups(self: Rc<Self>) {
        loop {
            let group = {
                let state = &mut *self.state.borrow_mut();
                state.closed.pop_front().or_else(|| state.close(self.last()))
            };
            let Some(Group { handle, offset, mut bytes, last, segment }) = group else {
                self.appended.next().await;
                continue;
            };
            let (length, began) = (bytes.len(), self.host.now());
            disk::pad(&mut bytes);
            let bytes = Rc::new(bytes);
            // The commits in it have taken effect and cannot be undone, so only recovery can deal with a failure.
            if let Err(cause) = handle.write(offset, &bytes, Flush::Now).await {
                return self.host.halt(cause);
            }
            self.node.sources.flushed(segment, offset + length as u64);
            self.releases.advance(last);
            self.waiters.borrow_mut().extract_if(.., |waiter| waiter.0 <= last).for_each(|waiter| waiter.1.wake());
            self.unflushed_bytes.set(self.unflushed_bytes.get() - length);
            self.room.notify();
            self.on_flush.borrow()(self.host.now() - began, length);
            if let Some(mut bytes) = Rc::into_inner(bytes).filter(|bytes| bytes.capacity() <= MAX_KEPT_BUFFER_BYTES) {
                bytes.clear();
                self.state.borrow_mut().spare = bytes;
            }
        }
    }

    /// Keeps the next segment ready, unless checkpoints have fallen far behind.
    async fn prepare_segments(self: Rc<Self>) {
        let most_behind = 2 * self.node.limits().window_segments;
        let mut complained = false;
        loop {
            self.turned.until(|| self.state.borrow().next.is_none() && self.segments_behind() < most_behind).await;
            let name = SegmentName { index: self.segment().index + 1, ..self.segment() };
            match Segment::prepare(&*self.host, &self.node, name).await {
                Ok(segment) => {
                    self.state.borrow_mut().next = Some(segment);
                    self.room.notify();
                    complained = false;
                }
                Err(error) => {
                    if !std::mem::replace(&mut complained, true) {
                        tracing::error!("{error}; commits wait until the journal can grow");
                    }
                    self.host.sleep(Duration::from_millis(100)).await;
                }
            }
        }
    }
}

impl State {
    #[inline]
    fn fits(&self, payload_bytes: usize) -> bool {
        let end = self.offset + (self.open.len() + payload_bytes + FRAME_OVERHEAD_BYTES) as u64;
        end + self.index_room <= self.current.file.bytes
    }

    /// The size of a segment that holds just one such frame.
    fn alone(&self, payload_bytes: usize) -> u64 {
        (BLOCK_BYTES + payload_bytes + FRAME_OVERHEAD_BYTES).next_multiple_of(BLOCK_BYTES) as u64 + self.index_room
    }

    fn close(&mut self, last: u64) -> Option<Group> {
        (!self.open.is_empty()).then(|| {
            let bytes = std::mem::replace(&mut self.open, std::mem::take(&mut self.spare));
            let offset = self.offset;
            self.offset += bytes.len().next_multiple_of(BLOCK_BYTES) as u64;
            Group { handle: self.current.handle.clone(), offset, bytes, last, segment: self.current.name }
        })
    }
}

/// The header, the payload's root and all padding.
pub const FRAME_OVERHEAD_BYTES: usize = 320;
const MAX_PAYLOAD_BYTES: usize = 512 << 20;
const MAX_KEPT_BUFFER_BYTES: usize = 4 << 20;
