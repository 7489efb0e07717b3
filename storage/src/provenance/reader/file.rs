//! The parts of one file. One that is gone reads as empty, and one that was recycled has no valid frames.

use super::BLOCK;
use crate::disk::{Access, BLOCK_BYTES, Buffer, Handle};
use crate::format::entry::{Chunk, Events, Index, Outline, Values};
use crate::format::frame::{self, Frame, Payload, Salt};
use crate::format::header;
use crate::provenance::{Page, Source, Value, index};
use crate::{Host, Node, Result};
use std::cell::Cell;
use std::io::ErrorKind;

pub(super) struct File<'a> {
    pub host: &'a dyn Host,
    pub node: &'a Node,
    pub source: &'a Source,
    pub read_bytes: &'a Cell<u64>,
}

impl File<'_> {
    pub async fn outline(&self) -> Result<Option<Outline>> {
        let block = self.read((0, BLOCK)).await?.0;
        header::check(&block, &self.source.file.path())?;
        Ok(frame::scan(&block, index::OUTLINE_OFFSET, self.salt()).find_map(|frame| frame.own(&block)))
    }

    pub async fn index(&self) -> Result<Option<Vec<Chunk>>> {
        let Some(outline) = self.source.outline.get() else { return Ok(None) };
        let (bytes, start) = self.read(outline.index).await?;
        Ok(frame::scan(&bytes, start, self.salt()).find_map(|frame| frame.own::<Index>(&bytes)).map(|it| it.chunks))
    }

    /// `None` if the block of its filter that would tell cannot be read.
    pub async fn may_set(&self, value: Value, (start, blocks): (u32, u32)) -> Result<Option<bool>> {
        let (number, salt) = (value.block(blocks), self.salt());
        let start = start.saturating_add(number.saturating_mul(BLOCK));
        let (bytes, start) = self.read((start, start.saturating_add(BLOCK))).await?;
        let frame = frame::scan(&bytes, start, salt).find(|frame| frame.sequence == u64::from(number));
        Ok(frame.and_then(|frame| frame.open::<Values>(&bytes)).map(|block| value.may_be_in(&block.bits)))
    }

    /// Reads all of it. Also says whether nothing is missing, as far as the file shows; recovery judges journals.
    pub async fn rebuild_index(&self) -> Result<(Vec<Chunk>, bool)> {
        let Some(handle) = self.open().await? else { return Ok((vec![], false)) };
        if !self.source.is_compressed() {
            // After `kill -9`, its last write may not be durable yet.
            handle.sync().await?;
        }
        let bytes = handle.read_all().await?;
        self.read_bytes.update(|total| total + bytes.len() as u64);
        if !self.source.is_compressed() {
            let frames = frame::scan_journal(&bytes, self.source.name.salt(self.node.id())).0;
            let chunks = index::in_chunks(&frames, index::chunk_bytes(self.node.limits()));
            return Ok((chunks.filter_map(|frames| Some(Chunk::of(frames, &bytes)?.0)).collect(), true));
        }
        let (mut chunks, mut is_whole) = (vec![], false);
        for frame in frame::scan(&bytes, BLOCK_BYTES, self.salt()) {
            is_whole |= frame.kind == Index::KIND && frame.sequence == chunks.len() as u64 + 1;
            let (page, place) = (self.expand(&frame, &bytes), (frame.span().start as u32, frame.span().end as u32));
            chunks.extend(Chunk::of(&page.frames, &page.bytes).map(|(chunk, _)| Chunk { place, ..chunk }));
        }
        Ok((chunks, is_whole))
    }

    pub async fn page(&self, place: (u32, u32)) -> Result<Page> {
        let (bytes, start) = self.read(place).await?;
        if !self.source.is_compressed() {
            return Ok(self.frames(bytes, start));
        }
        Ok(frame::scan(&bytes, start, self.salt()).next().map(|frame| self.expand(&frame, &bytes)).unwrap_or_default())
    }

    /// The journal's frames among some bytes.
    pub fn frames(&self, bytes: Buffer, start: usize) -> Page {
        Page { frames: frame::scan(&bytes, start, self.source.name.salt(self.node.id())).collect(), bytes }
    }

    fn expand(&self, frame: &Frame, file: &[u8]) -> Page {
        let Some(events) = frame.open::<Events>(file) else { return Page::default() };
        let mut plain = Buffer::new();
        // LZ4 cannot expand further than this.
        plain.resize((events.length.to_native() as usize).min(255 * events.lz4.len()), 0);
        match lz4_flex::block::decompress_into(&events.lz4, &mut plain) {
            Ok(_) => self.frames(plain, 0),
            Err(_) => Page::default(),
        }
    }

    /// From the block in which a place starts, and where in those bytes it does.
    async fn read(&self, (start, end): (u32, u32)) -> Result<(Buffer, usize)> {
        let handle = if start < end { self.open().await? } else { None };
        let Some(handle) = handle else { return Ok((Buffer::new(), 0)) };
        let offset = start / BLOCK * BLOCK;
        let length = (end as usize).min(handle.length()?).saturating_sub(offset as usize);
        self.read_bytes.update(|total| total + length as u64);
        Ok((handle.read(offset.into(), length).await?, (start - offset) as usize))
    }

    /// It is never kept open, since an open file keeps its space after it is removed.
    async fn open(&self) -> Result<Option<Handle>> {
        match Handle::open(self.host.disk(), &self.source.file.path(), Access::Read).await {
            Err(error) if error.kind() == Some(ErrorKind::NotFound) => Ok(None),
            other => other.map(Some),
        }
    }

    fn salt(&self) -> Salt {
        index::salt(self.node.id(), self.source.name)
    }
}
