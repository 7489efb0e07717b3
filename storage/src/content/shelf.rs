//! One shard's access to content: the segments that it appends to, its open files and its cache.

use super::{Content, Piece, Pin, Releases, Segment, Slice};
use crate::disk::{self, Access, BLOCK_BYTES, Buffer, Flush, Handle};
use crate::format::entry::{Extent, NO_SEGMENT, PinRow};
use crate::format::header::{self, FileKind};
use crate::format::name::{Name, content_id};
use crate::node::{Located, Volume};
use crate::{Error, Host, Node, Result, Signal};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) struct Shelf {
    pub host: Rc<dyn Host>,
    pub node: Arc<Node>,
    pub releases: Rc<Releases>,
    /// A write, a flush, a read or the making of a segment has ended.
    pub(super) progress: Signal,
    appenders: RefCell<Vec<Rc<Appender>>>,
    creating: Cell<bool>,
    readers: RefCell<VecDeque<(Name, Handle)>>,
    /// Oldest first.
    cache: RefCell<VecDeque<Weak<Piece>>>,
    cached_bytes: Cell<usize>,
    writing_bytes: Cell<usize>,
    /// In pieces that are never stored.
    held_bytes: Cell<usize>,
}

/// Swap blocks have segments of their own, since they are worth nothing as archive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Content,
    Swap,
}

/// A segment that is being filled.
struct Appender {
    id: u64,
    purpose: Purpose,
    volume: Arc<Volume>,
    segment: Arc<Segment>,
    handle: Handle,
    end: Cell<u64>,
    unwritten: Cell<u64>,
    written: Cell<u64>,
    flushed: Cell<u64>,
    flushing: Cell<bool>,
    /// After a failed flush, no later flush can vouch for what was written before it.
    failure: RefCell<Option<Error>>,
}

impl Shelf {
    pub fn new(host: Rc<dyn Host>, node: Arc<Node>) -> Rc<Shelf> {
        Rc::new(Shelf {
            host,
            node,
            releases: Rc::default(),
            progress: Signal::default(),
            appenders: RefCell::default(),
            creating: Cell::new(false),
            readers: RefCell::default(),
            cache: RefCell::default(),
            cached_bytes: Cell::new(0),
            writing_bytes: Cell::new(0),
            held_bytes: Cell::new(0),
        })
    }

    /// A piece that is on disk already.
    pub fn piece(self: &Rc<Self>, extent: Extent) -> Rc<Piece> {
        let row =
            PinRow { segment: extent.segment, start: extent.offset, end: extent.offset.saturating_add(extent.length) };
        Piece::new(self.clone(), extent, self.pin(row), None)
    }

    /// Content of that size whose bytes are nowhere, as provenance records what was only in memory.
    pub fn veil(self: &Rc<Self>, size: u64) -> Content {
        const MOST: u64 = 1 << 30;
        let lengths = (0..size).step_by(MOST as usize).map(|start| (size - start).min(MOST) as u32);
        let piece = |length| self.piece(Extent { segment: NO_SEGMENT, offset: 0, length, checksum: 0 });
        Content::from_slices(lengths.map(piece).map(Slice::whole).collect())
    }

    pub(super) fn can_hold(&self, bytes: &Buffer) -> bool {
        self.held_bytes.get() + bytes.capacity() <= self.node.limits().cache_bytes
    }

    /// A piece that lives in memory alone.
    pub(super) fn hold(self: &Rc<Self>, bytes: Buffer) -> Rc<Piece> {
        let piece = self.piece(Extent { segment: NO_SEGMENT, offset: 0, length: bytes.len() as u32, checksum: 0 });
        self.held_bytes.update(|held| held + bytes.capacity());
        piece.bytes.replace(Some(Rc::new(bytes)));
        self.evict(&mut self.cache.borrow_mut());
        piece
    }

    pub fn pin(&self, row: PinRow) -> Pin {
        let segment =
            (row.segment != NO_SEGMENT).then(|| self.node.files().content.get(&row.segment).cloned()).flatten();
        Pin::new(segment.unwrap_or_else(Segment::missing), row, self.releases.clone())
    }

    /// Closes files that are open for reading, since an open file keeps its space after it is removed.
    pub fn close_readers(&self) {
        self.readers.borrow_mut().clear();
    }

    pub(super) async fn open(&self, file: &Located) -> Result<Handle> {
        const MAX_OPEN: usize = 16;
        if let Some((_, handle)) = self.readers.borrow().iter().find(|open| open.0 == file.name) {
            return Ok(handle.clone());
        }
        let handle = Handle::open(self.host.disk(), &file.path(), Access::Read).await?;
        let mut readers = self.readers.borrow_mut();
        readers.truncate(MAX_OPEN - 1);
        readers.push_front((file.name, handle.clone()));
        Ok(handle)
    }

    /// Counts a piece's bytes against the cache, and evicts the oldest others to fit.
    pub(super) fn admit(&self, piece: &Rc<Piece>) {
        let bytes = piece.bytes.borrow().as_ref().map_or(0, |bytes| bytes.capacity());
        self.cached_bytes.set(self.cached_bytes.get() + bytes - piece.cached_bytes.replace(bytes));
        let mut cache = self.cache.borrow_mut();
        self.evict(&mut cache);
        if cache.len() == cache.capacity() {
            cache.retain(|piece| piece.strong_count() > 0);
            let living = cache.len();
            cache.reserve(living);
        }
        cache.push_back(Rc::downgrade(piece));
    }

    /// The cache keeps half of its room, whatever is held.
    fn evict(&self, cache: &mut VecDeque<Weak<Piece>>) {
        let room = self.node.limits().cache_bytes - self.held_bytes.get() / 2;
        while let Some(oldest) = cache.pop_front_if(|_| self.cached_bytes.get() > room) {
            oldest.upgrade().inspect(|oldest| self.forget(oldest));
        }
    }

    pub(super) fn forget(&self, piece: &Piece) {
        self.cached_bytes.set(self.cached_bytes.get() - piece.cached_bytes.take());
        if let Some(bytes) = piece.bytes.take().filter(|_| piece.extent.segment == NO_SEGMENT) {
            self.held_bytes.update(|held| held - bytes.capacity());
        }
    }

    /// Finds a place for the bytes, on the volume of the piece before them if it can, and starts to write them.
    pub(super) async fn store(
        self: &Rc<Self>,
        mut bytes: Buffer,
        purpose: Purpose,
        after: Option<&Piece>,
    ) -> Result<Rc<Piece>> {
        if let Some(Some(Err(error))) = after.map(|piece| piece.stored.borrow().clone()) {
            return Err(error);
        }
        let (length, checksum) = (bytes.len() as u32, crc32fast::hash(&bytes));
        disk::pad(&mut bytes);
        self.progress.until(|| self.writing_bytes.get() < self.node.limits().writing_bytes).await;
        let beside = after.and_then(|piece| piece.pin.segment.file.as_ref()).map(|file| file.volume.id);
        let appender = self.appender(purpose, bytes.len() as u64, beside).await?;

        let offset = appender.end.replace(appender.end.get() + bytes.len() as u64) as u32;
        let row = PinRow { segment: appender.id, start: offset, end: offset + length };
        let pin = Pin::new(appender.segment.clone(), row, self.releases.clone());
        appender.segment.pass(appender.end.get());
        let bytes = Rc::new(bytes);
        let piece = Piece::new(
            self.clone(),
            Extent { segment: appender.id, offset, length, checksum },
            pin,
            Some(bytes.clone()),
        );
        self.writing_bytes.set(self.writing_bytes.get() + bytes.capacity());
        appender.unwritten.set(appender.unwritten.get() + 1);
        self.host.spawn(Box::pin(self.clone().write(appender, piece.clone(), bytes)));
        Ok(piece)
    }

    async fn write(self: Rc<Self>, appender: Rc<Appender>, piece: Rc<Piece>, bytes: Rc<Buffer>) {
        let mut stored = appender.handle.write(piece.extent.offset.into(), &bytes, Flush::Later).await;
        self.writing_bytes.set(self.writing_bytes.get() - bytes.capacity());
        appender.unwritten.set(appender.unwritten.get() - 1);
        drop(bytes);
        match appender.purpose {
            Purpose::Content => self.admit(&piece),
            Purpose::Swap => self.forget(&piece),
        }
        self.progress.notify();
        if stored.is_ok() {
            stored = self.flush(&appender).await;
        }
        if let Err(error) = &stored {
            self.node.suspect(&*self.host, &appender.volume, error);
            self.close(&appender);
        }
        *piece.stored.borrow_mut() = Some(stored);
        self.progress.notify();
    }

    /// Waits for a flush that began after the caller's write had ended. Writes that end meanwhile share the next.
    async fn flush(&self, appender: &Appender) -> Result<()> {
        appender.written.set(appender.written.get() + 1);
        let needed = appender.written.get();
        while appender.flushed.get() < needed {
            appender.failure.borrow().clone().map_or(Ok(()), Err)?;
            if appender.flushing.replace(true) {
                self.progress.next().await;
                continue;
            }
            let covered = appender.written.get();
            match appender.handle.sync().await {
                Ok(()) => appender.flushed.set(covered),
                Err(error) => *appender.failure.borrow_mut() = Some(error),
            }
            appender.flushing.set(false);
            self.progress.notify();
        }
        Ok(())
    }

    fn close(&self, appender: &Appender) {
        self.appenders.borrow_mut().retain(|open| open.id != appender.id);
        appender.segment.pass(appender.segment.length);
    }

    /// A segment with room for that many bytes.
    async fn appender(self: &Rc<Self>, purpose: Purpose, bytes: u64, mut beside: Option<u64>) -> Result<Rc<Appender>> {
        let segment_bytes = self.node.limits().content_segment_bytes.max(bytes + BLOCK_BYTES as u64);
        let open_on = |volume: &Arc<Volume>| {
            self.appenders.borrow().iter().find(|open| open.purpose == purpose && open.volume.id == volume.id).cloned()
        };
        let fits = |open: &Rc<Appender>| open.end.get() + bytes <= open.segment.length;
        let load = |volume: &Arc<Volume>| {
            let open = open_on(volume);
            let usable = open.as_ref().is_some_and(fits) || volume.room_bytes.load(Relaxed) >= segment_bytes as i64;
            usable.then(|| open.map_or(0, |open| open.unwritten.get()))
        };
        loop {
            let same = |volume: &Arc<Volume>| load(volume).filter(|_| Some(volume.id) == beside);
            let choose =
                |load: &dyn Fn(&Arc<Volume>) -> Option<u64>| self.node.choose(&*self.host, |roles| roles.content, load);
            let volume = choose(&same).or_else(|| choose(&load)).ok_or(Error::Full)?;
            match open_on(volume) {
                Some(open) if fits(&open) => return Ok(open),
                Some(full) => self.close(&full),
                None => {}
            }
            beside = Some(volume.id);
            if self.creating.replace(true) {
                self.progress.next().await;
                continue;
            }
            // On a task of its own, since the caller may be dropped at any time.
            let (shelf, volume, outcome) = (self.clone(), volume.clone(), Rc::new(RefCell::new(None)));
            let report = outcome.clone();
            self.host.spawn(Box::pin(async move {
                *report.borrow_mut() = Some(shelf.create(volume, purpose, segment_bytes).await);
                shelf.creating.set(false);
                shelf.progress.notify();
            }));
            self.progress.until(|| outcome.borrow().is_some()).await;
            outcome.take().expect("waited for")?;
        }
    }

    async fn create(&self, volume: Arc<Volume>, purpose: Purpose, bytes: u64) -> Result<()> {
        let (host, disk) = (&*self.host, self.host.disk());
        let id = content_id(self.node.generation, self.node.content_segments_made.fetch_add(1, Relaxed));
        let name = if purpose == Purpose::Swap { Name::Swap(id) } else { Name::Content(id) };
        let file = Located { volume: volume.clone(), name, bytes };
        let path = file.path();
        let created = async {
            let access = if self.node.reuse_content(host, &file).await { Access::Update } else { Access::CreateNew };
            let handle = Handle::open(disk, &path, access).await?;
            handle.allocate(bytes).await?;
            handle.write(0, &Rc::new(header::block(FileKind::Content)), Flush::Later).await?;
            disk::sync_name(disk, &path).await?;
            Ok(handle)
        };
        let handle = match created.await {
            Ok(handle) => handle,
            Err(error) => {
                self.node.suspect(host, &volume, &error);
                self.node.delete(host, &Located { bytes: 0, ..file }).await;
                return Err(if error.is_out_of_space() { Error::Full } else { error });
            }
        };
        let segment = Segment::created(file);
        self.node.files().content.insert(id, segment.clone());
        self.node.count(host, bytes as i64);
        self.appenders.borrow_mut().push(Rc::new(Appender {
            id,
            purpose,
            volume,
            segment,
            handle,
            end: Cell::new(BLOCK_BYTES as u64),
            unwritten: Cell::new(0),
            written: Cell::new(0),
            flushed: Cell::new(0),
            flushing: Cell::new(false),
            failure: RefCell::default(),
        }));
        Ok(())
    }
}
