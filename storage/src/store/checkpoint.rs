//! Checkpoints: the store's whole state in the journal's own frames, so that older segments can go.

use super::{Block, State, Store};
use crate::disk::Buffer;
use crate::format::document::Draft;
use crate::format::entry::{Commit, Offer, Restore, Seal, Source, StateRow, SwapOut};
use crate::format::frame::{self, Payload, Salt};
use crate::format::header::{self, FileKind};
use crate::format::heap;
use crate::format::name::{Name, SegmentName};
use crate::node::Located;
use crate::{Host, Record, Result, within, yield_now};
use std::rc::Rc;
use std::time::Duration;

impl Store {
    /// Checkpoints as the journal grows, and seals it when it goes idle.
    pub(super) async fn keep_house(self: Rc<Self>, mut current: Located) {
        const TICK: Duration = Duration::from_millis(200);
        /// Ages count only uptime that is on disk, so an idle node notes its own now and then.
        const HEARTBEAT: Duration = Duration::from_secs(600);
        let limits = *self.node.limits();
        let (mut sealed, mut sealed_at, mut complained) = (0, self.host.now(), false);
        loop {
            let before = self.last();
            let is_idle =
                within(&*self.host, TICK, self.journal.turned.next()).await.is_none() && self.last() == before;
            self.shelf.close_readers();
            let wants_seal = is_idle && (sealed != before || self.host.now() > sealed_at + HEARTBEAT);
            // Not for long, since the journal may be waiting for the checkpoint below.
            if wants_seal && within(&*self.host, 10 * TICK, self.seal()).await.is_some() {
                (sealed, sealed_at) = (before + 1, self.host.now());
            }
            // A checkpoint costs about as much as what is resident, so it should stand for far more journal than that.
            let behind = self.journal.segments_behind();
            let worthwhile = behind as u64 * limits.journal_segment_bytes >= 16 * self.resident_bytes() as u64;
            if behind >= limits.window_segments || (behind > 0 && is_idle) || (behind > 1 && worthwhile) {
                match self.checkpoint().await {
                    Ok(written) => {
                        self.node.delete(&*self.host, &std::mem::replace(&mut current, written)).await;
                        complained = false;
                    }
                    Err(error) if !std::mem::replace(&mut complained, true) => {
                        tracing::error!("{error}; the checkpoint is tried again");
                    }
                    Err(_) => {}
                }
            }
        }
    }

    pub(super) async fn checkpoint(&self) -> Result<Located> {
        let host = &*self.host;
        let snapshot = self.snapshot();
        let volume = self.node.choose(host, |roles| roles.journal, |_| Some(0)).expect("a volume takes the journal");
        let name = Name::Checkpoint { resume: snapshot.resume, sequence: snapshot.sequence };
        let mut file = Located { volume: volume.clone(), name, bytes: 0 };
        let path = file.path();
        let write = async || {
            let draft = snapshot.write(host, &path, salt(self.node.id(), snapshot.resume, snapshot.sequence)).await?;
            let bytes = draft.length;
            // Otherwise it could show commits that provenance lacks.
            self.durable(snapshot.sequence).await;
            draft.publish(host.disk()).await.map(|()| bytes)
        };
        let written = self.node.with_reserve(host, volume, write).await;
        if written.is_err() {
            Draft::discard(host.disk(), &path).await?;
        }
        file.bytes = written?;
        self.node.count(host, file.bytes as i64);
        self.journal.retire_before(snapshot.resume).await;
        Ok(file)
    }

    fn snapshot(&self) -> Snapshot {
        let table = self.table.borrow();
        Snapshot {
            resume: self.journal.segment(),
            sequence: self.last(),
            seal: self.seal_with(table.marks.clone()),
            offers: table.offers.clone().into_iter().collect(),
            records: table.records.iter().map(|(_, record)| record.clone()).collect(),
            blocks: table.blocks.values().cloned().collect(),
            state: table.state.clone(),
            frame_bytes: self.node.limits().block_bytes.min(128 << 10),
        }
    }
}

pub(super) fn salt(node: u64, resume: SegmentName, sequence: u64) -> Salt {
    Salt::new([!node, resume.generation, resume.shard.into(), sequence])
}

/// The store at one moment. Records are shared with it, and it copies one before it changes it.
struct Snapshot {
    resume: SegmentName,
    sequence: u64,
    seal: Seal,
    offers: Vec<OpenOffer>,
    records: Vec<Rc<Record>>,
    blocks: Vec<Block>,
    state: State,
    /// Small frames keep the loss small if one is damaged.
    frame_bytes: usize,
}

/// The shard that it is for and its number, and its FlowFiles.
type OpenOffer = ((u32, u64), Vec<Rc<Record>>);

impl Snapshot {
    async fn write(&self, host: &dyn Host, path: &std::path::Path, salt: Salt) -> Result<Draft> {
        let draft = Draft::create(host.disk(), path).await?;
        let mut out = Output { host, draft, buffer: header::block(FileKind::Checkpoint), salt, frames: 0 };
        // The marks come twice, since losing them would repeat hand-overs.
        out.put(&self.seal).await?;
        // Offers come first, since a FlowFile that was offered may have come back.
        for &((to, number), ref records) in &self.offers {
            self.put_records(&mut out, records).await?;
            out.put(&Offer { to, number, ids: records.iter().map(|record| record.id).collect() }).await?;
        }
        self.put_records(&mut out, &self.records).await?;
        for block in &self.blocks {
            out.put(&SwapOut { ids: vec![], block: block.row() }).await?;
        }
        for (&scope, entries) in &self.state {
            let entries: Vec<_> = entries.iter().collect();
            for entries in entries.chunks(256) {
                let rows = entries.iter().map(|(key, value)| StateRow {
                    scope,
                    slot: value.slot,
                    key: key.to_string(),
                    value: Some(value.bytes.to_vec()),
                });
                out.put(&Commit { state: rows.collect(), ..Commit::default() }).await?;
            }
        }
        out.put(&self.seal).await?;
        out.draft.append(out.buffer).await?;
        Ok(out.draft)
    }

    async fn put_records(&self, out: &mut Output<'_>, mut records: &[Rc<Record>]) -> Result<()> {
        while !records.is_empty() {
            let mut bytes = 0;
            let fitting = records.iter().take_while(|record| {
                let fits = bytes < self.frame_bytes;
                bytes += record.weight();
                fits
            });
            let files = heap::pack(fitting.map(|record| &**record));
            records = &records[files.rows.len()..];
            out.put(&Restore { files, source: Source::Checkpoint }).await?;
        }
        Ok(())
    }
}

struct Output<'a> {
    host: &'a dyn Host,
    draft: Draft,
    buffer: Buffer,
    salt: Salt,
    frames: u64,
}

impl Output<'_> {
    async fn put(&mut self, payload: &impl Payload) -> Result<()> {
        const WRITE_BYTES: usize = 1 << 20;
        if self.buffer.len() >= WRITE_BYTES {
            self.draft.append(std::mem::replace(&mut self.buffer, Buffer::with_capacity(2 * WRITE_BYTES))).await?;
        } else if self.host.should_yield() {
            yield_now().await;
        }
        self.frames += 1;
        frame::append(&mut self.buffer, self.salt, self.frames, 0, payload);
        Ok(())
    }
}
