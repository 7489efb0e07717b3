//! Compresses retired journal segments into provenance segments, with time that the flow can spare.
//!
//! Until then a retired segment is provenance as it stands, and counts against the same limit. So a busy node keeps
//! fewer events in that space, but never waits for this.

use super::event::ids;
use crate::disk::{self, Buffer};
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
    loop {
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

/// `None` if the segment holds no commit.
async fn archive(node: &Node, host: &dyn Host, journal: &Journal, segment: &Located) -> Result<Option<Located>> {
    const CHUNK_BYTES: usize = 256 << 10;
    /// While commits flow, the archiver rests this many times as long as it works.
    const REST: u32 = 24;
    let Name::Journal(name) = segment.name else { unreachable!("only journal segments retire") };
    let bytes = disk::read_file(host.disk(), &segment.path()).await?;
    let mut frames = frame::scan_journal(&bytes, name.salt(node.id())).0;
    frames.retain(|frame| frame.kind == Commit::KIND);
    let Some(last) = frames.last().and_then(|frame| frame.open::<Commit>(&bytes)) else { return Ok(None) };

    let (mut output, mut rest, mut chunks) = (header::block(FileKind::Provenance), &frames[..], 0);
    while !rest.is_empty() {
        let (began, last_commit) = (host.now(), journal.last());
        let count = rest.partition_point(|frame| frame.span().start < rest[0].span().start + CHUNK_BYTES);
        chunks += 1;
        frame::append(&mut output, salt(node.id(), name), chunks, 0, &compress(&bytes, &rest[..count]));
        rest = &rest[count..];
        let worked = host.now() - began;
        yield_now().await;
        // A journal volume that is short of space cannot keep the segment until there is time.
        if journal.last() != last_commit && (segment.volume.roles.provenance || !node.is_short(&segment.volume)) {
            host.sleep(worked * REST).await;
        }
    }

    let has_room = |volume: &Arc<_>| (!node.is_short(volume)).then_some(0);
    let volume = node.choose(host, |roles| roles.provenance, has_room).ok_or(Error::Full)?;
    let name = Name::Provenance { of: name, uptime_ms: last.uptime_ms.into() };
    let file = Located { volume: volume.clone(), name, bytes: output.len().next_multiple_of(disk::BLOCK_BYTES) as u64 };
    drop(bytes);
    if let Err(error) = write(host, &file, output).await {
        node.suspect(host, volume, &error);
        Draft::discard(host.disk(), &file.path()).await?;
        return Err(error);
    }
    node.count(host, file.bytes as i64);
    Ok(Some(file))
}

async fn write(host: &dyn Host, file: &Located, bytes: Buffer) -> Result<()> {
    let mut draft = Draft::create(host.disk(), &file.path()).await?;
    draft.append(bytes).await?;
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
        plain.extend_from_slice(&file[frame.span()]);
    }
    Events { wall_ms, ids: span, length: plain.len() as u32, lz4: lz4_flex::block::compress(&plain) }
}
