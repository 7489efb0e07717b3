//! Rebuilding one old shard's state from its last checkpoint and the journal after it.

use super::transaction::next_version;
use super::{Block, State, StateValue, checkpoint, set_state};
use crate::attributes::Attributes;
use crate::content::Shelf;
use crate::disk::{self, Access, BLOCK_BYTES, Buffer, Handle};
use crate::format::entry::{ArchivedSource, Commit, Commits, Offer, Restore, SAME_CONTENT, Seal, Settled, SwapOut};
use crate::format::frame::{self, Frame, Payload};
use crate::format::header;
use crate::format::heap::{self, Unpacker};
use crate::format::name::{Name, SegmentName};
use crate::node::Located;
use crate::record::NOWHERE;
use crate::{QUARANTINE, Record, Result, provenance};
use rkyv::Archived;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::rc::Rc;

pub(super) struct Replay {
    shelf: Rc<Shelf>,
    shard: u32,
    pub records: FxHashMap<u64, Record>,
    pub blocks: BTreeMap<u64, Block>,
    pub state: State,
    /// By the shard that they came from.
    pub marks: BTreeMap<u32, u64>,
    offers: BTreeMap<(u32, u64), Vec<Record>>,
    uptime_ms: u64,
    id_ceiling: u64,
    /// Damaged files, to be set aside if the node is starting.
    pub damaged: Vec<(Located, Rc<Buffer>)>,
}

impl Replay {
    pub async fn run(shelf: &Rc<Shelf>, shard: u32) -> Result<Replay> {
        let node = &shelf.node;
        let generation = node.previous.generation;
        let mut replay = Replay {
            shelf: shelf.clone(),
            shard,
            records: FxHashMap::default(),
            blocks: BTreeMap::new(),
            state: State::new(),
            marks: BTreeMap::new(),
            offers: BTreeMap::new(),
            uptime_ms: 0,
            id_ceiling: 0,
            damaged: vec![],
        };
        let inherited = node.files().inherited.clone();
        let is_mine = |segment: SegmentName| (segment.generation, segment.shard) == (generation, shard);
        let checkpoint = inherited.iter().rev().find_map(|file| match file.name {
            Name::Checkpoint { resume, sequence } if is_mine(resume) => Some((file, resume, sequence)),
            _ => None,
        });
        let (mut resume, mut sequence) = (SegmentName { generation, shard, index: 0 }, None);
        match checkpoint {
            Some(found) => {
                replay.read_checkpoint(found.0, found.1, found.2).await?;
                (resume, sequence) = (found.1, Some(found.2));
            }
            None => {
                node.report_damage(format!("the checkpoint of journal {resume} is missing, and its FlowFiles are lost"))
            }
        }
        let segments = inherited.iter().filter_map(|file| match file.name {
            Name::Journal(name) if is_mine(name) && name >= resume => Some((file, name)),
            _ => None,
        });
        let segments: Vec<_> = segments.collect();
        if segments.first().is_none_or(|first| first.1 != resume) && sequence.is_some() {
            node.report_damage(format!("{} is missing, and the commits in it are lost", Name::Journal(resume)));
        }
        replay.read_journal(&segments, sequence).await?;
        node.resume_from(replay.uptime_ms, replay.id_ceiling);
        Ok(replay)
    }

    /// Takes back the offers that their receivers lack. `mark` gives a receiver's mark for a sender.
    pub fn settle(&mut self, mark: impl Fn(u32, u32) -> u64) {
        for ((to, number), records) in std::mem::take(&mut self.offers) {
            if number > mark(to, self.shard) {
                self.records.extend(records.into_iter().map(|record| (record.id, record)));
            }
        }
    }

    async fn read_checkpoint(&mut self, file: &Located, resume: SegmentName, sequence: u64) -> Result<()> {
        let bytes = Rc::new(disk::read_file(self.shelf.host.disk(), &file.path()).await?);
        header::check(&bytes, &file.path())?;
        let (mut applied, mut last) = (0, None);
        for frame in frame::scan(&bytes, BLOCK_BYTES, checkpoint::salt(self.shelf.node.id(), resume, sequence)) {
            applied += u64::from(self.apply(&frame, &bytes).is_some());
            last = Some(frame);
        }
        if !last.is_some_and(|last| last.kind == Seal::KIND && last.sequence == applied && applied > 1) {
            self.report(file, &bytes, "FlowFiles or state that it held may be lost");
        }
        Ok(())
    }

    async fn read_journal(&mut self, segments: &[(&Located, SegmentName)], mut sequence: Option<u64>) -> Result<()> {
        let (host, node_id) = (self.shelf.host.clone(), self.shelf.node.id());
        // The last segment in which frames were found, and those of them that only a later frame can vouch for.
        let mut previous: Option<(&Located, Rc<Buffer>, Vec<Frame>)> = None;
        for &(file, name) in segments {
            let handle = Handle::open(host.disk(), &file.path(), Access::Update).await?;
            // After `kill -9`, what is read here may not be durable yet, and the new checkpoint is about to rely on it.
            handle.sync().await?;
            let bytes = Rc::new(handle.read_all().await?);
            header::check(&bytes, &file.path())?;
            let (frames, doubtful) = frame::scan_journal(&bytes, name.salt(node_id));
            if frames.is_empty() && doubtful.is_empty() {
                continue;
            }
            if let Some((file, bytes, vouched)) = &previous {
                self.apply_journal(vouched, (file, bytes), None, &mut sequence);
            }
            let before = previous.as_ref().map(|previous| (previous.0, &previous.1));
            self.apply_journal(&frames, (file, &bytes), before, &mut sequence);
            previous = Some((file, bytes, doubtful));
        }
        Ok(())
    }

    fn apply_journal(
        &mut self,
        frames: &[Frame],
        here: Read<'_>,
        before: Option<Read<'_>>,
        sequence: &mut Option<u64>,
    ) {
        for frame in frames {
            let expected = sequence.map_or(frame.sequence, |sequence| sequence + 1);
            if frame.sequence > expected {
                let (file, bytes) = before.filter(|_| frame.span().start == BLOCK_BYTES).unwrap_or(here);
                self.report(file, bytes, &format!("commits {expected} to {} are lost", frame.sequence - 1));
            }
            if frame.sequence >= expected {
                *sequence = Some(frame.sequence);
                if self.apply(frame, here.1).is_none() {
                    self.report(here.0, here.1, &format!("commit {} is malformed", frame.sequence));
                }
            }
        }
    }

    fn report(&mut self, file: &Located, bytes: &Rc<Buffer>, loss: &str) {
        self.shelf.node.report_damage(format!("{} is damaged: {loss}", file.path().display()));
        if !self.damaged.iter().any(|damaged| damaged.0.name == file.name) {
            self.damaged.push((file.clone(), bytes.clone()));
        }
    }

    /// `None` if the frame is not what its kind says.
    fn apply(&mut self, frame: &Frame, file: &[u8]) -> Option<()> {
        match frame.kind {
            Commit::KIND => self.apply_commit(frame.open::<Commit>(file)?)?,
            Commits::KIND => frame.open::<Commits>(file)?.commits.iter().try_for_each(|it| self.apply_commit(it))?,
            Restore::KIND => {
                let restore = frame.open::<Restore>(file)?;
                let records = heap::unpack(&restore.files, &self.shelf)?;
                self.records.extend(records.into_iter().map(|record| (record.id, record)));
                match &restore.source {
                    ArchivedSource::Checkpoint => {}
                    ArchivedSource::Block(id) | ArchivedSource::Brood(id) => drop(self.blocks.remove(&id.to_native())),
                    ArchivedSource::Shard { from, number } => drop(self.marks.insert(from.into(), number.into())),
                }
            }
            SwapOut::KIND => {
                let swap = frame.open::<SwapOut>(file)?;
                swap.ids.iter().for_each(|id| drop(self.records.remove(&id.to_native())));
                self.add_block(Block::from_row(&swap.block, &self.shelf));
            }
            Offer::KIND => {
                let offer = frame.open::<Offer>(file)?;
                let records = offer.ids.iter().filter_map(|id| self.records.remove(&id.to_native()));
                self.offers.insert((offer.to.into(), offer.number.into()), records.collect());
            }
            Settled::KIND => {
                let settled = frame.open::<Settled>(file)?;
                self.offers.retain(|offer, _| offer.0 != settled.to || offer.1 > settled.number.to_native());
            }
            Seal::KIND => {
                let seal = frame.open::<Seal>(file)?;
                self.uptime_ms = self.uptime_ms.max(seal.uptime_ms.into());
                self.id_ceiling = self.id_ceiling.max(seal.id_ceiling.into());
                self.marks.extend((0..).zip(seal.marks.iter().map(u64::from)));
            }
            _ => return None,
        }
        Some(())
    }

    fn apply_commit(&mut self, commit: &Archived<Commit>) -> Option<()> {
        let wall_ms = commit.wall_ms.to_native();
        self.uptime_ms = self.uptime_ms.max(commit.uptime_ms.into());
        self.id_ceiling = self.id_ceiling.max(provenance::Commit::from(commit).event_ids().end);
        let (mut heap, mut births) = (Unpacker::new(&commit.heap, &self.shelf), commit.births.iter());
        let (mut next_position, mut blocks) = (commit.first_position.to_native(), commit.blocks.iter().peekable());
        for change in commit.changes.iter() {
            while let Some(block) = blocks.next_if(|block| block.position == next_position) {
                next_position = next_position.wrapping_add(block.count.to_native().into());
            }
            let position = next_position;
            next_position = next_position.wrapping_add(1);
            let (id, version) = (change.id.to_native(), change.version.to_native());
            let mut queue = commit.routes.get(change.route.to_native() as usize)?.queue.to_native();
            let edits = heap.attributes(change.attribute_bytes.into())?;
            let content =
                if change.content == SAME_CONTENT { None } else { Some(heap.content(change.content.into())?) };
            self.id_ceiling = self.id_ceiling.max(id);
            if version == 0 {
                let birth = births.next()?;
                let record = Record {
                    id,
                    entered_wall_ms: wall_ms,
                    lineage_wall_ms: birth.lineage_wall_ms.into(),
                    entered_uptime_ms: commit.uptime_ms.into(),
                    attributes: Attributes { shared: heap.shared(birth.shared.into())?, own: String::new() },
                    ..Record::default()
                };
                self.records.insert(id, record);
            }
            if queue == NOWHERE {
                self.records.remove(&id);
            } else if let Some(record) = self.records.get_mut(&id) {
                // A change to it was lost, so its attributes or content may be wrong.
                if version != 0 && (version != next_version(record.version) || record.queue == QUARANTINE) {
                    queue = QUARANTINE;
                }
                record.attributes.apply(edits);
                content.into_iter().for_each(|content| record.content = content);
                (record.version, record.queue, record.position, record.queued_wall_ms) =
                    (version, queue, position, wall_ms);
            }
        }
        for row in commit.blocks.iter() {
            self.add_block(Block::from_row(row, &self.shelf));
        }
        for row in commit.state.iter() {
            let value = row.value.as_ref().map(|bytes| StateValue { slot: row.slot, bytes: bytes[..].into() });
            set_state(&mut self.state, row.scope.into(), row.key.as_str().into(), value);
        }
        Some(())
    }

    fn add_block(&mut self, block: Block) {
        self.id_ceiling = self.id_ceiling.max(block.id);
        self.blocks.insert(block.id, block);
    }
}

/// A file and its bytes.
type Read<'a> = (&'a Located, &'a Rc<Buffer>);
