//! Reading provenance, while the node compresses, recycles and deletes the files.

mod file;
mod recent;

use super::{Page, Source, Value};
use crate::disk::BLOCK_BYTES;
use crate::format::entry::{Chunk, Outline, Span};
use crate::format::name::Name;
use crate::{Host, Node, Result};
use file::File;
use futures_util::future::try_join_all;
use recent::Recent;
use std::cell::Cell;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

/// It gives only what is durable and passes its checksum, takes no pins, and keeps about 12 MB of what it has read.
pub struct Reader {
    host: Rc<dyn Host>,
    node: Arc<Node>,
    indexes: Recent<Name, Rc<[Chapter]>>,
    pages: Recent<(Name, (u32, u32)), Rc<Page>>,
    read_bytes: Cell<u64>,
    /// Reading a segment whole takes its size in memory, so one is read at a time.
    rebuilding: async_lock::Mutex<()>,
}

/// A journal segment's events, in whichever file.
#[derive(Clone)]
pub struct Segment {
    source: Arc<Source>,
    /// For one that is being written: what was durable when it was listed.
    part: Option<Rc<(Span, Rc<[Chapter]>)>>,
}

/// A chunk, and the file that had it.
#[derive(Clone)]
pub struct Chapter {
    source: Arc<Source>,
    chunk: Arc<Chunk>,
}

impl Segment {
    pub fn shard(&self) -> u32 {
        self.source.name.shard
    }

    /// Whether [`Reader::may_set`] can ever say no for it.
    pub fn knows_values(&self) -> bool {
        self.source.outline.get().is_some_and(|outline| outline.values.1 > 0)
    }

    pub fn span(&self) -> &Span {
        self.part.as_ref().map_or_else(|| &self.source.outline.get().expect("set when listed").span, |part| &part.0)
    }
}

impl Deref for Chapter {
    type Target = Chunk;

    fn deref(&self) -> &Chunk {
        &self.chunk
    }
}

impl Reader {
    pub fn new(host: Rc<dyn Host>, node: Arc<Node>) -> Reader {
        let (indexes, pages) = (Recent::new(4 << 20), Recent::new(8 << 20));
        Reader { host, node, indexes, pages, read_bytes: Cell::new(0), rebuilding: ().into() }
    }

    /// How much it has read from the disk.
    pub fn read_bytes(&self) -> u64 {
        self.read_bytes.get()
    }

    /// About how much journal the node has written since it started.
    pub fn written_bytes(&self) -> u64 {
        let segment_bytes = self.node.limits().journal_segment_bytes;
        self.node.sources.durable().iter().map(|(index, offset)| index * segment_bytes + u64::from(*offset)).sum()
    }

    /// All that the node keeps and has made durable, by generation, then shard, then time.
    pub async fn segments(&self) -> Result<Vec<Segment>> {
        /// After a start there is one block to read for each segment.
        const AT_ONCE: usize = 32;
        // In this order, so that no segment below a mark is missing from the list.
        let (durable, sources) = (self.node.sources.durable(), self.node.sources.all());
        let is_old = |source: &Source| source.name.generation != self.node.generation;
        let unknown: Vec<_> = sources.iter().filter(|it| is_old(it) && it.outline.get().is_none()).collect();
        for sources in unknown.chunks(AT_ONCE) {
            try_join_all(sources.iter().map(|source| self.learn_outline(source))).await?;
        }
        let mut segments = Vec::with_capacity(sources.len());
        for source in sources {
            let mark = (!is_old(&source)).then(|| durable[source.name.shard as usize]);
            let part = match mark.filter(|mark| mark.0 <= source.name.index) {
                Some((index, _)) if index < source.name.index => continue,
                Some((_, end)) => Some(self.durable_part(&source, end).await?),
                None => None,
            };
            segments.push(Segment { source, part: part.map(|chunks| Rc::new((span_of(&chunks), chunks))) });
        }
        Ok(segments)
    }

    /// In order. There are none if the segment has been deleted since it was listed.
    pub async fn chunks(&self, segment: &Segment) -> Result<Rc<[Chapter]>> {
        match &segment.part {
            Some(part) => Ok(part.1.clone()),
            None => self.index(segment.source.clone()).await,
        }
    }

    /// False if surely no change in the segment gives an attribute that value.
    pub async fn may_set(&self, segment: &Segment, value: Value) -> Result<bool> {
        let Some(outline) = segment.source.outline.get().filter(|_| segment.knows_values()) else { return Ok(true) };
        Ok(self.file(&segment.source).may_set(value, outline.values).await?.unwrap_or(true))
    }

    /// It is empty if the segment has been deleted. What is damaged is left out, and shows in [`Node::damage`].
    pub async fn read(&self, at: &Chapter) -> Result<Rc<Page>> {
        let page = self.page(at).await?;
        if page.frames.len() == at.frames as usize || self.is_current(&at.source) {
            return Ok(page);
        }
        // It has been compressed meanwhile, into chunks that need not begin where the journal's did.
        let (wanted, mut joined) = (at.sequences.0..=at.sequences.1, Page::default());
        let Some(source) = self.node.sources.get(at.source.name) else { return Ok(Rc::new(joined)) };
        let overlaps = |other: &&Chapter| other.sequences.0 <= at.sequences.1 && at.sequences.0 <= other.sequences.1;
        for other in self.index(source).await?.iter().filter(overlaps) {
            let page = self.page(other).await?;
            for frame in page.frames.iter().filter(|frame| wanted.contains(&frame.sequence)) {
                joined.bytes.extend_from_slice(&page.bytes[frame.span().start..frame.span().end.min(page.bytes.len())]);
            }
        }
        Ok(Rc::new(self.file(&at.source).frames(joined.bytes, 0)))
    }

    async fn learn_outline(&self, source: &Arc<Source>) -> Result<()> {
        let outline = match self.file(source).outline().await? {
            Some(outline) => outline,
            None => Outline { span: span_of(&self.index(source.clone()).await?), index: (0, 0), values: (0, 0) },
        };
        source.outline.get_or_init(|| outline);
        Ok(())
    }

    /// The chunks that the shard has closed and flushed, and one for the durable frames after them.
    async fn durable_part(&self, source: &Arc<Source>, end: u32) -> Result<Rc<[Chapter]>> {
        if let Some(mut chunks) = source.held() {
            chunks.retain(|chunk| chunk.place.1 <= end);
            let start = chunks.last().map_or(BLOCK_BYTES as u32, |chunk| chunk.place.1);
            let (page, offset) = (self.stretch(source, (start, end.max(start))).await?, start / BLOCK * BLOCK);
            if self.is_current(source) {
                chunks.extend(Chunk::of(&page.frames, &page.bytes).map(|(chunk, _)| {
                    Arc::new(Chunk { place: (offset + chunk.place.0, offset + chunk.place.1), ..chunk })
                }));
                return Ok(locate(source, chunks));
            }
        }
        // It has been retired since the mark was taken, so all of it is durable.
        self.index(source.clone()).await
    }

    async fn index(&self, mut source: Arc<Source>) -> Result<Rc<[Chapter]>> {
        loop {
            if let Some(chunks) = source.held() {
                return Ok(locate(&source, chunks));
            }
            if let Some(chunks) = self.indexes.get(&source.file.name) {
                return Ok(chunks);
            }
            let file = self.file(&source);
            let (chunks, is_whole) = match file.index().await? {
                Some(chunks) => (chunks, true),
                None => {
                    let _turn = self.rebuilding.lock().await;
                    file.rebuild_index().await?
                }
            };
            match self.node.sources.get(source.name) {
                None => return Ok(Rc::new([])),
                Some(now) if !Arc::ptr_eq(&now, &source) => source = now,
                Some(_) => {
                    if !is_whole {
                        self.report(&source);
                    }
                    let runs = |chunk: &Chunk| chunk.span.flowfiles.runs() + chunk.span.parents.runs();
                    let bytes = chunks.iter().map(|chunk| size_of::<Chunk>() + 16 * runs(chunk)).sum::<usize>();
                    let chunks = locate(&source, chunks.into_iter().map(Arc::new));
                    self.indexes.put(source.file.name, chunks.clone(), bytes);
                    return Ok(chunks);
                }
            }
        }
    }

    async fn page(&self, at: &Chapter) -> Result<Rc<Page>> {
        let page = self.stretch(&at.source, at.place).await?;
        if page.frames.len() != at.frames as usize && self.is_current(&at.source) {
            self.report(&at.source);
        }
        Ok(page)
    }

    async fn stretch(&self, source: &Arc<Source>, place: (u32, u32)) -> Result<Rc<Page>> {
        if let Some(page) = self.pages.get(&(source.file.name, place)) {
            return Ok(page);
        }
        let page = Rc::new(self.file(source).page(place).await?);
        self.pages.put((source.file.name, place), page.clone(), page.bytes.capacity());
        Ok(page)
    }

    fn file<'a>(&'a self, source: &'a Source) -> File<'a> {
        File { host: &*self.host, node: &self.node, source, read_bytes: &self.read_bytes }
    }

    fn is_current(&self, source: &Arc<Source>) -> bool {
        self.node.sources.get(source.name).is_some_and(|now| Arc::ptr_eq(&now, source))
    }

    fn report(&self, source: &Source) {
        let path = source.file.path();
        self.node.report_damage(format!("{} is damaged: some provenance events are lost", path.display()));
    }
}

const BLOCK: u32 = BLOCK_BYTES as u32;

fn locate(source: &Arc<Source>, chunks: impl IntoIterator<Item = Arc<Chunk>>) -> Rc<[Chapter]> {
    chunks.into_iter().map(|chunk| Chapter { source: source.clone(), chunk }).collect()
}

fn span_of(chunks: &[Chapter]) -> Span {
    Span::over(&chunks.iter().map(|at| &*at.chunk).collect::<Vec<_>>())
}
