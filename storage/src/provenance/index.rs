//! Making a segment's index.
//!
//! A shard indexes its journal as it appends, at the cost of a comparison or two for each FlowFile, because a busy
//! node has a great deal of journal that is not yet compressed. An index is only ever a short cut: a segment whose
//! index is missing or damaged is read whole.

use super::Source;
use crate::disk::{Access, BLOCK_BYTES, Buffer, Flush, Handle, pad};
use crate::format::entry::{Chunk, Index, Outline, Span};
use crate::format::frame::{self, Frame, Salt};
use crate::format::header::{self, FileKind};
use crate::format::name::SegmentName;
use crate::node::Located;
use crate::{Host, Limits, Node, Result};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

/// Indexes the journal segment that a shard is writing. Readers see each chunk once it is full.
pub(crate) struct Indexer {
    source: Arc<Source>,
    open: Chunk,
    chunk_bytes: usize,
}

impl Indexer {
    pub fn begin(node: &Node, name: SegmentName, file: &Located) -> Indexer {
        Indexer {
            source: node.sources.begin(name, file),
            open: Chunk::blank(),
            chunk_bytes: chunk_bytes(node.limits()),
        }
    }

    #[inline]
    pub fn add_frame(&mut self, sequence: u64, place: Range<usize>) {
        if place.start >= self.open.place.0 as usize + self.chunk_bytes {
            self.close_chunk();
        }
        self.open.take_in(sequence, place);
    }

    /// That of the chunk with the last frame.
    #[inline]
    pub fn span(&mut self) -> &mut Span {
        &mut self.open.span
    }

    /// The segment is full, but for the room for its index.
    pub fn finish(mut self, room: u64) -> Arc<Source> {
        self.close_chunk();
        let (span, end) = (Span::over(&self.source.held().unwrap_or_default()), self.source.file.bytes);
        self.source.outline.get_or_init(|| Outline { span, index: ((end - room) as u32, end as u32), values: (0, 0) });
        self.source
    }

    fn close_chunk(&mut self) {
        let mut chunk = std::mem::replace(&mut self.open, Chunk::blank());
        if chunk.frames > 0 {
            chunk.span.settle();
            self.source.hold(Arc::new(chunk));
        }
    }
}

impl Source {
    /// Moves a full journal segment's index from memory to the file. No block that holds a commit is written.
    pub(crate) async fn store_index(&self, host: &dyn Host, node: &Node) {
        let (Some(outline), Some(chunks)) = (self.outline.get(), self.held()) else { return };
        let (salt, mut index) = (salt(node.id(), self.name), Buffer::new());
        let chunks = chunks.into_iter().map(Arc::unwrap_or_clone).collect();
        frame::append(&mut index, salt, 0, 0, &Index { chunks });
        pad(&mut index);
        let write = async {
            let handle = Handle::open(host.disk(), &self.file.path(), Access::Update).await?;
            if index.len() <= (outline.index.1 - outline.index.0) as usize {
                handle.write(outline.index.0.into(), &Rc::new(index), Flush::Later).await?;
            }
            handle.write(0, &Rc::new(first_block(FileKind::Journal, salt, outline)), Flush::Later).await
        };
        let written: Result<()> = write.await;
        written.unwrap_or_else(|error| tracing::debug!("{error}; searches read that segment whole"));
        self.let_go();
    }
}

impl Chunk {
    /// For frames that lie together, with those of them that provenance needs. `None` if it needs none.
    pub(super) fn of<'a>(frames: &'a [Frame], file: &[u8]) -> Option<(Chunk, Vec<&'a Frame>)> {
        let mut chunk = Chunk::blank();
        frames.iter().for_each(|frame| chunk.take_in(frame.sequence, frame.span()));
        let kept: Vec<_> = frames.iter().filter(|frame| chunk.span.add_frame(frame, file)).collect();
        chunk.span.settle();
        (!kept.is_empty()).then_some((chunk, kept))
    }

    fn blank() -> Chunk {
        Chunk { span: Span::default(), place: (0, 0), sequences: (0, 0), frames: 0 }
    }

    #[inline]
    fn take_in(&mut self, sequence: u64, place: Range<usize>) {
        if self.frames == 0 {
            (self.sequences.0, self.place.0) = (sequence, place.start as u32);
        }
        (self.sequences.1, self.place.1) = (sequence, place.end as u32);
        self.frames += 1;
    }
}

/// What a journal segment leaves free for its index.
pub(crate) fn index_room(limits: &Limits) -> u64 {
    (limits.journal_segment_bytes / 256).next_multiple_of(BLOCK_BYTES as u64)
}

pub(super) fn chunk_bytes(limits: &Limits) -> usize {
    (limits.journal_segment_bytes as usize / 4).min(256 << 10)
}

pub(super) fn in_chunks(mut frames: &[Frame], chunk_bytes: usize) -> impl Iterator<Item = &[Frame]> {
    std::iter::from_fn(move || {
        let end = frames.first()?.span().start + chunk_bytes;
        frames.split_off(..frames.partition_point(|frame| frame.span().start < end))
    })
}

/// For all the frames that provenance adds to a segment's own. Recovery does not see them.
pub(super) fn salt(node: u64, of: SegmentName) -> Salt {
    Salt::new([node.rotate_left(1), of.generation, of.shard.into(), of.index])
}

pub(super) const OUTLINE_OFFSET: usize = 32;

pub(super) fn first_block(kind: FileKind, salt: Salt, outline: &Outline) -> Buffer {
    let mut block = header::block(kind);
    block.resize(OUTLINE_OFFSET, 0);
    frame::append(&mut block, salt, 0, 0, outline);
    assert!(block.len() <= BLOCK_BYTES, "an outline has a bounded number of runs");
    pad(&mut block);
    block
}
