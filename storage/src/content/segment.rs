//! Content segments, and the pins that keep their space.

use crate::disk::BLOCK_BYTES;
use crate::format::entry::PinRow;
use crate::node::Located;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

/// A file of pieces. It counts pins for each 256th of itself, so its memory does not grow with what it holds.
pub(crate) struct Segment {
    /// `None` if the file is gone.
    pub file: Option<Located>,
    pub length: u64,
    granule_bytes: u64,
    pins: Box<[AtomicU32]>,
    /// Its writer may yet use the space from here on.
    passed: AtomicU64,
    changed: AtomicBool,
}

impl Segment {
    pub fn found(file: Located, length: u64) -> Arc<Segment> {
        Segment::new(Some(file), length, length)
    }

    pub fn created(file: Located) -> Arc<Segment> {
        let length = file.bytes;
        Segment::new(Some(file), length, 0)
    }

    pub fn missing() -> Arc<Segment> {
        Segment::new(None, 0, 0)
    }

    /// Call it once all that was placed below the offset is pinned.
    pub fn pass(&self, offset: u64) {
        self.passed.store(offset, SeqCst);
        self.changed.store(true, SeqCst);
    }

    /// Whether [`Segment::unpinned`] may have changed since the last call.
    pub fn take_changed(&self) -> bool {
        self.changed.swap(false, SeqCst)
    }

    pub fn unpinned(&self) -> Vec<Range<u64>> {
        let passed = self.passed.load(SeqCst);
        let mut ranges: Vec<Range<u64>> = vec![];
        for (pins, start) in self.pins.iter().zip((0..).step_by(self.granule_bytes as usize)) {
            let end = self.length.min(start + self.granule_bytes);
            match ranges.last_mut() {
                _ if end > passed || pins.load(SeqCst) > 0 => {}
                Some(last) if last.end == start => last.end = end,
                _ => ranges.push(start..end),
            }
        }
        ranges
    }

    fn new(file: Option<Located>, length: u64, passed: u64) -> Arc<Segment> {
        let granule_bytes = length.div_ceil(256).max(1).next_multiple_of(BLOCK_BYTES as u64);
        let pins = (0..length.div_ceil(granule_bytes)).map(|_| AtomicU32::new(0)).collect();
        Arc::new(Segment { file, length, granule_bytes, pins, passed: passed.into(), changed: true.into() })
    }

    fn counters(&self, row: PinRow) -> &[AtomicU32] {
        let end = (u64::from(row.end).div_ceil(self.granule_bytes) as usize).min(self.pins.len());
        self.pins.get((u64::from(row.start) / self.granule_bytes) as usize..end).unwrap_or_default()
    }

    fn unpin(&self, row: PinRow) {
        for counter in self.counters(row) {
            if counter.fetch_sub(1, SeqCst) == 1 {
                self.changed.store(true, SeqCst);
            }
        }
    }
}

/// Keeps a range of a segment, until it is dropped and all that the shard had committed by then is durable.
pub(crate) struct Pin {
    pub segment: Arc<Segment>,
    pub row: PinRow,
    releases: Rc<Releases>,
}

impl Pin {
    pub fn new(segment: Arc<Segment>, row: PinRow, releases: Rc<Releases>) -> Pin {
        segment.counters(row).iter().for_each(|counter| _ = counter.fetch_add(1, SeqCst));
        Pin { segment, row, releases }
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        let releases = &self.releases;
        if releases.appended.get() == releases.durable.get() {
            self.segment.unpin(self.row);
        } else {
            releases.waiting.borrow_mut().push_back((releases.appended.get(), self.segment.clone(), self.row));
        }
    }
}

/// How far a shard's journal has come, and the dropped pins that wait for it.
#[derive(Default)]
pub(crate) struct Releases {
    pub appended: Cell<u64>,
    durable: Cell<u64>,
    waiting: RefCell<VecDeque<(u64, Arc<Segment>, PinRow)>>,
}

impl Releases {
    pub fn durable(&self) -> u64 {
        self.durable.get()
    }

    pub fn advance(&self, durable: u64) {
        self.durable.set(durable);
        let mut waiting = self.waiting.borrow_mut();
        while let Some((_, segment, row)) = waiting.pop_front_if(|pin| pin.0 <= durable) {
            segment.unpin(row);
        }
    }
}
