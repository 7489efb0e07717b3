//! Compresses retired journal segments into provenance segments, with time that the flow can spare.
//!
//! Until then a retired segment is provenance as it stands, and counts against the same limit. So a busy node keeps
//! fewer events in that space, but never waits for this.

use super::index::{self, salt};
use super::values::{Filter, Gathered};
use crate::disk::{Access, BLOCK_BYTES, Buffer, Handle};
use crate::format::document::Draft;
use crate::format::entry::{Chunk, Events, Index, Outline, Span};
use crate::format::frame::{self, Frame};
use crate::format::header::{self, FileKind};
use crate::format::name::Name;
use crate::journal::Journal;
use crate::node::Located;
use crate::{Error, Host, Node, Result, yield_now};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

/// Runs on every shard.
pub(crate) async fn run(node: Arc<Node>, host: Rc<dyn Host>, journal: Rc<Journal>) {
    let mut seen = journal.segment();
    loop {
        while std::mem::replace(&mut seen, journal.segment()) != seen && is_outrun(&node) {
            host.sleep(Duration::from_secs(1)).await;
        }
        let untidy = node.untidy.listen();
        let Some(segment) = node.files().retired.pop_front() else {
            untidy.await;
            continue;
        };
        match archive(&node, &*host, &journal, &segment).await {
            Ok(archived) => {
                node.files().archived.extend(archived);
                node.recycle(&*host, segment).await;
            }
            Err(error) => {
                if !error.is_out_of_space() {
                    tracing::warn!("{error}; those events stay uncompressed for now");
                }
                node.files().retired.push_back(segment);
                host.sleep(Duration::from_secs(5)).await;
            }
        }
    }
}

/// Whether so much waits that the oldest would be deleted as soon as it was done, if more is coming.
fn is_outrun(node: &Node) -> bool {
    node.files().retired.iter().map(|file| file.bytes).sum::<u64>() > node.provenance_cap_bytes() / 4 * 3
}

/// `None` if the segment holds no provenance.
async fn archive(node: &Node, host: &dyn Host, journal: &Journal, segment: &Located) -> Result<Option<Located>> {
    let Name::Journal(of) = segment.name else { unreachable!("only journal segments retire") };
    let mut pace = Pace { node, host, journal, segment, latest: (journal.last(), host.now()) };
    let bytes = read(host, segment).await?;
    let (mut scan, mut frames) = (frame::scan(&bytes, BLOCK_BYTES, of.salt(node.id())).peekable(), vec![]);
    while let Some(end) = scan.peek().map(|first| first.span().start + CHUNK_BYTES) {
        pace.step(|| frames.extend(std::iter::from_fn(|| scan.next_if(|frame| frame.span().start < end)))).await;
    }
    drop(scan);
    let (frames, salt) = (frame::split_tail(frames).0, salt(node.id(), of));

    let (mut output, mut chunks, mut uptime_ms) = (header::block(FileKind::Provenance), vec![], None);
    let mut values = Some(vec![]);
    // Growing would copy it all at once. Room that is never written takes no memory.
    output.reserve_exact(bytes.len() + bytes.len() / 2);
    for frames in index::in_chunks(&frames, index::chunk_bytes(node.limits())) {
        pace.step(|| {
            let Some((mut chunk, kept)) = Chunk::of(frames, &bytes) else { return };
            let last = kept.iter().rev().find_map(|frame| frame.commits(&bytes).last());
            uptime_ms = last.map(|commit| commit.uptime_ms.to_native()).or(uptime_ms);
            let start = output.len() as u32;
            frame::append(&mut output, salt, chunks.len() as u64 + 1, 0, &compress(&bytes, &kept));
            (chunk.place, chunk.frames) = ((start, output.len() as u32), kept.len() as u32);
            chunks.push(chunk);
            values = values.take().and_then(|mut all: Vec<_>| {
                all.push(Gathered::from(&kept, &bytes)?);
                Some(all)
            });
        })
        .await;
    }
    if chunks.is_empty() {
        return Ok(None);
    }
    let (span, start) = (Span::over(&chunks), output.len() as u32);
    frame::append(&mut output, salt, chunks.len() as u64 + 1, 0, &Index { chunks });
    let mut outline = Outline { span, index: (start, output.len() as u32), values: (0, 0) };
    if let Some(values) = values {
        let mut filter = Filter::for_all(&values);
        for chunk in values {
            pace.step(|| filter.add(&chunk)).await;
        }
        outline.values = filter.append_to(&mut output, salt);
    }
    output[..BLOCK_BYTES].copy_from_slice(&index::first_block(FileKind::Provenance, salt, &outline));

    let has_room = |volume: &Arc<_>| (!node.is_short(volume)).then_some(0);
    let volume = node.choose(host, |roles| roles.provenance, has_room).ok_or(Error::Full)?;
    let name = Name::Provenance { of, uptime_ms: uptime_ms.unwrap_or_else(|| node.uptime_ms(host)) };
    let file = Located { volume: volume.clone(), name, bytes: output.len().next_multiple_of(BLOCK_BYTES) as u64 };
    drop(bytes);
    if let Err(error) = write(host, &file, &output).await {
        node.suspect(host, volume, &error);
        Draft::discard(host.disk(), &file.path()).await?;
        return Err(error);
    }
    node.count(host, file.bytes as i64);
    node.sources.add(of, &file, Some(outline));
    Ok(Some(file))
}

/// How much is done at a time. A whole segment at once would hold the shard, and the disk, for tens of milliseconds.
const CHUNK_BYTES: usize = 256 << 10;

struct Pace<'a> {
    node: &'a Node,
    host: &'a dyn Host,
    journal: &'a Journal,
    segment: &'a Located,
    /// The last commit, and when it was first seen.
    latest: (u64, Duration),
}

impl Pace<'_> {
    async fn step(&mut self, work: impl FnOnce()) {
        /// While commits flow, the archiver rests this many times as long as it works.
        const REST: u32 = 24;
        /// A shard that commits nothing for less than this may only be waiting for the disk.
        const QUIET: Duration = Duration::from_millis(100);
        let (began, volume) = (self.host.now(), &self.segment.volume);
        work();
        let worked = self.host.now() - began;
        yield_now().await;
        if self.journal.last() != self.latest.0 {
            self.latest = (self.journal.last(), self.host.now());
        }
        // A journal volume that is short of space cannot keep the segment until there is time.
        if self.host.now() < self.latest.1 + QUIET && (volume.roles.provenance || !self.node.is_short(volume)) {
            self.host.sleep(worked * REST).await;
        }
    }
}

async fn read(host: &dyn Host, segment: &Located) -> Result<Buffer> {
    let handle = Handle::open(host.disk(), &segment.path(), Access::Read).await?;
    let length = handle.length()?;
    let mut bytes = Buffer::with_capacity(length.next_multiple_of(BLOCK_BYTES));
    for start in (0..length).step_by(CHUNK_BYTES) {
        bytes = handle.read_on(0, length.min(start + CHUNK_BYTES), bytes).await?;
    }
    Ok(bytes)
}

async fn write(host: &dyn Host, file: &Located, bytes: &[u8]) -> Result<()> {
    let mut draft = Draft::create(host.disk(), &file.path()).await?;
    for chunk in bytes.chunks(CHUNK_BYTES) {
        let mut buffer = Buffer::with_capacity(CHUNK_BYTES);
        buffer.extend_from_slice(chunk);
        draft.append(buffer).await?;
    }
    draft.publish(host.disk()).await
}

fn compress(file: &[u8], frames: &[&Frame]) -> Events {
    // A file that damage has cut short may end within the last frame's padding.
    let spans = frames.iter().map(|frame| &file[frame.span().start..frame.span().end.min(file.len())]);
    let plain = spans.collect::<Vec<_>>().concat();
    Events { length: plain.len() as u32, lz4: lz4_flex::block::compress(&plain) }
}
