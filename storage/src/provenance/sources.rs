//! Which file has each journal segment's events now, and how far each shard's journal is durable.
//!
//! A file leaves this list before it is removed or written over. So a reader that finds a file gone or changed looks
//! here again, and can tell that from damage.

use crate::format::entry::{Chunk, Outline};
use crate::format::name::{Name, SegmentName};
use crate::lock;
use crate::node::Located;
use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Mutex, OnceLock};

pub(crate) struct Sources {
    files: Mutex<BTreeMap<SegmentName, Arc<Source>>>,
    /// For each shard, a segment's index and an offset in it.
    durable: Vec<AtomicU64>,
}

pub(crate) struct Source {
    pub name: SegmentName,
    pub file: Located,
    /// Unset while the segment grows, and for an earlier start's until a reader has looked.
    pub(super) outline: OnceLock<Outline>,
    /// Its index, until that is in the file.
    chunks: Mutex<Option<Vec<Arc<Chunk>>>>,
}

impl Sources {
    /// Provenance segments must come last, to replace the journal segments that they were made from.
    pub fn new<'a>(found: impl Iterator<Item = &'a Located>, shards: usize) -> Sources {
        let sources = Sources { files: Mutex::default(), durable: (0..shards).map(|_| 0.into()).collect() };
        found.filter_map(|file| Some((segment_of(file)?, file))).for_each(|(name, file)| sources.add(name, file, None));
        sources
    }

    pub fn remove(&self, file: &Located) {
        let mut files = lock(&self.files);
        if let Some(name) = segment_of(file).filter(|name| files.get(name).is_some_and(|it| it.file.name == file.name))
        {
            files.remove(&name);
        }
    }

    /// A shard's journal is durable up to an offset of a segment.
    #[inline]
    pub fn flushed(&self, segment: SegmentName, offset: u64) {
        self.durable[segment.shard as usize].store(segment.index << OFFSET_BITS | offset, Release);
    }

    pub(super) fn add(&self, name: SegmentName, file: &Located, outline: Option<Outline>) {
        let outline = outline.map(OnceLock::from).unwrap_or_default();
        let source = Arc::new(Source { name, file: file.clone(), outline, chunks: Mutex::default() });
        lock(&self.files).insert(name, source);
    }

    pub(super) fn begin(&self, name: SegmentName, file: &Located) -> Arc<Source> {
        let source =
            Arc::new(Source { name, file: file.clone(), outline: OnceLock::new(), chunks: Some(vec![]).into() });
        lock(&self.files).insert(name, source.clone());
        source
    }

    pub(super) fn get(&self, name: SegmentName) -> Option<Arc<Source>> {
        lock(&self.files).get(&name).cloned()
    }

    /// By generation, then shard, then time.
    pub(super) fn all(&self) -> Vec<Arc<Source>> {
        lock(&self.files).values().cloned().collect()
    }

    /// For each shard, the segment of this start that is being flushed, and how far it has been.
    pub(super) fn durable(&self) -> Vec<(u64, u32)> {
        let marks = self.durable.iter().map(|mark| mark.load(Acquire));
        marks.map(|mark| (mark >> OFFSET_BITS, (mark % (1 << OFFSET_BITS)) as u32)).collect()
    }
}

impl Source {
    pub(super) fn is_compressed(&self) -> bool {
        matches!(self.file.name, Name::Provenance { .. })
    }

    pub(super) fn held(&self) -> Option<Vec<Arc<Chunk>>> {
        lock(&self.chunks).clone()
    }

    pub(super) fn hold(&self, chunk: Arc<Chunk>) {
        lock(&self.chunks).get_or_insert_default().push(chunk);
    }

    pub(super) fn let_go(&self) {
        lock(&self.chunks).take();
    }
}

/// Room for the largest segment, which holds one commit of the largest size.
const OFFSET_BITS: u32 = 30;

fn segment_of(file: &Located) -> Option<SegmentName> {
    match file.name {
        Name::Journal(name) | Name::Provenance { of: name, .. } => Some(name),
        _ => None,
    }
}
