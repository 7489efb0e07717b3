//! Compresses retired journal segments into provenance segments, with time that the flow can spare.
//!
//! Until then a retired segment is provenance as it stands, and counts against the same limit. So a busy node keeps
//! fewer events in that space, but never waits for this.

use super::event::ids;
use crate::disk::{Access, BLOCK_BYTES, Buffer, Handle};
use crate::format::document::Draft;
use crate::format::entry::{Commit, Events};
use crate::format::frame::{self, Frame, Payload, Salt};
use crate::format::header::{self, FileKind};
use crate::format::name::{Name, SegmentName};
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

pub(super) fn salt(node: u64, of: SegmentName) -> Salt {
    Salt::new([node.rotate_left(1), of.generation, of.shard.into(), of.index])
}

/// Whether so much waits that the oldest would be deleted as soon as it was done, if more is coming.
fn is_outrun(node: &Node) -> bool {
    node.files().retired.iter().map(|file| file.bytes).sum::<u64>() > node.provenance_cap_bytes() / 4 * 3
}

/// `None` if the segment holds no commit.
async fn archive(node: &Node, host: &dyn Host, journal: &Journal, segment: &Located) -> Result<Option<Located>> {
    let Name::Journal(name) = segment.name else { unreachable!("only journal segments retire") };
    let pace = Pace { node, host, journal, segment };
    let bytes = read(host, segment).await?;
    let (mut scan, mut frames) = (frame::scan(&bytes, BLOCK_BYTES, name.salt(node.id())).peekable(), vec![]);
    while let Some(end) = scan.peek().map(|first| first.span().start + CHUNK_BYTES) {
        pace.step(|| frames.extend(std::iter::from_fn(|| scan.next_if(|frame| frame.span().start < end)))).await;
    }
    drop(scan);
    let mut frames = frame::split_tail(frames).0;
    frames.retain(|frame| frame.kind == Commit::KIND);
    let Some(last) = frames.last().and_then(|frame| frame.open::<Commit>(&bytes)) else { return Ok(None) };

    let (mut output, mut rest, mut chunks) = (header::block(FileKind::Provenance), &frames[..], 0);
    // Growing would copy it all at once. Room that is never written takes no memory.
    output.reserve_exact(bytes.len() + bytes.len() / 64);
    while !rest.is_empty() {
        let count = rest.partition_point(|frame| frame.span().start < rest[0].span().start + CHUNK_BYTES);
        let chunk = rest.split_off(..count).expect("within its length");
        chunks += 1;
        pace.step(|| frame::append(&mut output, salt(node.id(), name), chunks, 0, &compress(&bytes, chunk))).await;
    }

    let has_room = |volume: &Arc<_>| (!node.is_short(volume)).then_some(0);
    let volume = node.choose(host, |roles| roles.provenance, has_room).ok_or(Error::Full)?;
    let name = Name::Provenance { of: name, uptime_ms: last.uptime_ms.into() };
    let file = Located { volume: volume.clone(), name, bytes: output.len().next_multiple_of(BLOCK_BYTES) as u64 };
    drop(bytes);
    if let Err(error) = write(host, &file, &output).await {
        node.suspect(host, volume, &error);
        Draft::discard(host.disk(), &file.path()).await?;
        return Err(error);
    }
    node.count(host, file.bytes as i64);
    Ok(Some(file))
}

/// How much is done at a time. A whole segment at once would hold the shard, and the disk, for tens of milliseconds.
const CHUNK_BYTES: usize = 256 << 10;

struct Pace<'a> {
    node: &'a Node,
    host: &'a dyn Host,
    journal: &'a Journal,
    segment: &'a Located,
}

impl Pace<'_> {
    async fn step(&self, work: impl FnOnce()) {
        /// While commits flow, the archiver rests this many times as long as it works.
        const REST: u32 = 24;
        let (began, last_commit, volume) = (self.host.now(), self.journal.last(), &self.segment.volume);
        work();
        let worked = self.host.now() - began;
        yield_now().await;
        // A journal volume that is short of space cannot keep the segment until there is time.
        if self.journal.last() != last_commit && (volume.roles.provenance || !self.node.is_short(volume)) {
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

fn compress(file: &[u8], frames: &[Frame]) -> Events {
    let (mut wall_ms, mut span, mut plain) = ((i64::MAX, i64::MIN), (u64::MAX, 0), vec![]);
    for frame in frames {
        let Some(commit) = frame.open::<Commit>(file) else { continue };
        wall_ms = (wall_ms.0.min(commit.wall_ms.into()), wall_ms.1.max(commit.wall_ms.into()));
        let stated = commit.facts.iter().flat_map(|fact| [ids(fact).start, ids(fact).end]);
        for id in commit.changes.iter().map(|change| change.id.to_native()).chain(stated) {
            span = (span.0.min(id), span.1.max(id));
        }
        // A file that damage has cut short may end within the last frame's padding.
        plain.extend_from_slice(&file[frame.span().start..frame.span().end.min(file.len())]);
    }
    Events { wall_ms, ids: span, length: plain.len() as u32, lz4: lz4_flex::block::compress(&plain) }
}
