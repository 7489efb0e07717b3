//! A set of changes that take effect together, and its way into the journal.

use super::{Block, Slot, StateValue, Store, Table, set_state};
use crate::content::{Content, Piece};
use crate::format::entry::{BirthRow, ChangeRow, Commit, FactRow, RouteRow, SAME_CONTENT, StateRow};
use crate::format::heap::Packer;
use crate::provenance::Kind;
use crate::record::NOWHERE;
use crate::{Record, Result};
use std::collections::VecDeque;
use std::rc::Rc;

/// Where a change sends a FlowFile.
#[derive(Debug)]
pub struct Route {
    /// `None` drops it.
    pub queue: Option<u64>,
    /// For provenance.
    pub relationship: String,
    /// The caller's own name for the queue. It comes back in [`Store::commit`].
    pub target: usize,
}

/// Something that a commit has put in a queue.
pub enum Placed<'a> {
    File(Slot, &'a Record),
    Block(&'a Block),
}

/// It touches nothing until it is committed, so dropping it is a rollback. It can be used again after a commit.
#[derive(Clone, Default)]
pub struct Transaction {
    pub(super) component: u64,
    routing: bool,
    routes: Vec<Rc<Route>>,
    pub(super) changes: Vec<Change>,
    pub(super) facts: Vec<FactRow>,
    pub(super) state: Vec<StateChange>,
    /// Each with the number of changes that come before it.
    blocks: VecDeque<(usize, Block, Rc<Route>)>,
    pub(super) unflushed: Vec<Rc<Piece>>,
    last_shared: usize,
    pub(super) bytes: usize,
}

/// The scope, the key, its slot and its new value.
type StateChange = (u64, Rc<str>, u8, Option<Rc<[u8]>>);

#[derive(Clone)]
pub(super) struct Change {
    pub subject: Subject,
    route: u32,
}

#[derive(Clone)]
pub(super) enum Subject {
    Stored { slot: Slot, edits: String, content: Option<Content> },
    New { record: Rc<Record>, parent: u64, is_clone: bool },
}

impl Transaction {
    /// With `routing`, provenance shows the choice of relationship as an event.
    pub fn new(component: u64, routing: bool) -> Transaction {
        Transaction { component, routing, ..Transaction::default() }
    }

    /// Passes an empty one, with its buffers, to another component.
    #[inline]
    pub fn assign(&mut self, component: u64, routing: bool) {
        debug_assert!(self.is_empty());
        (self.component, self.routing) = (component, routing);
    }

    /// How many changes its buffers have room for.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.changes.capacity()
    }

    pub fn is_empty(&self) -> bool {
        self.bytes == 0
    }

    /// At least its size in the journal.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Moves a stored FlowFile, with packed attribute edits and perhaps new content. Once for each slot.
    #[inline]
    pub fn update(&mut self, slot: Slot, edits: String, content: Option<Content>, route: &Rc<Route>) {
        self.bytes += edits.len();
        content.iter().for_each(|content| self.need(content));
        self.push(Subject::Stored { slot, edits, content }, route);
    }

    /// Adds a FlowFile. The commit sets its queue, position, and times but for its lineage's.
    #[inline]
    pub fn create(&mut self, record: Rc<Record>, parent: Option<u64>, is_clone: bool, route: &Rc<Route>) {
        self.bytes += size_of::<BirthRow>() + record.attributes.own.len();
        if let Some(shared) =
            record.attributes.shared.as_ref().filter(|shared| shared.as_ptr() as usize != self.last_shared)
        {
            self.last_shared = shared.as_ptr() as usize;
            self.bytes += shared.len() + 16;
        }
        self.need(&record.content);
        self.push(Subject::New { record, parent: parent.unwrap_or(0), is_clone }, route);
    }

    /// Adds the FlowFiles of a block from [`Store::write_block`], with packed attributes to set on all of them.
    pub fn publish(&mut self, mut block: Block, overlay: &str, route: &Rc<Route>) {
        (block.overlay, block.is_brood) = (overlay.into(), true);
        self.bytes += block.row_bytes();
        self.blocks.push_back((self.changes.len(), block, route.clone()));
    }

    /// Records an event that the changes do not imply. A run of like events for consecutive ids is stored once.
    #[inline]
    pub fn fact(&mut self, kind: Kind, ids: std::ops::Range<u64>, related: &[u64], detail: &str) {
        let count = (ids.end - ids.start) as u32;
        match self.facts.last_mut() {
            Some(last)
                if last.first + u64::from(last.count) == ids.start
                    && (last.kind, last.version) == (kind as u8, 0)
                    && (&last.related[..], &last.detail[..]) == (related, detail) =>
            {
                last.count += count;
            }
            _ => {
                self.bytes += size_of::<FactRow>() + size_of_val(related) + detail.len();
                self.facts.push(FactRow {
                    first: ids.start,
                    count,
                    kind: kind as u8,
                    version: 0,
                    related: related.into(),
                    detail: detail.into(),
                });
            }
        }
    }

    /// Records an event of a FlowFile that this transaction leaves as it is.
    pub fn fact_about(&mut self, record: &Record, kind: Kind, detail: &str) {
        self.bytes += size_of::<FactRow>() + detail.len();
        let Record { id: first, version, .. } = *record;
        self.facts.push(FactRow { first, count: 1, kind: kind as u8, version, related: vec![], detail: detail.into() });
    }

    /// `None` removes the key. The slot must belong to this shard.
    pub fn set_state(&mut self, scope: u64, slot: u8, key: &str, value: Option<&[u8]>) {
        self.bytes += size_of::<StateRow>() + key.len() + value.map_or(0, <[u8]>::len);
        self.state.push((scope, key.into(), slot, value.map(Rc::from)));
    }

    /// What this transaction has done to a key, if anything.
    pub fn state(&self, scope: u64, key: &str) -> Option<Option<Rc<[u8]>>> {
        self.state.iter().rfind(|change| change.0 == scope && &*change.1 == key).map(|change| change.3.clone())
    }

    pub fn clear(&mut self) {
        self.routes.clear();
        self.changes.clear();
        self.facts.clear();
        self.state.clear();
        self.blocks.clear();
        self.unflushed.clear();
        (self.last_shared, self.bytes) = (0, 0);
    }

    #[inline]
    pub(super) fn need(&mut self, content: &Content) {
        self.bytes += content.weight();
        for slice in content.slices().iter().filter(|slice| !slice.piece.is_durable()) {
            if !self.unflushed.last().is_some_and(|last| Rc::ptr_eq(last, &slice.piece)) {
                self.unflushed.push(slice.piece.clone());
            }
        }
    }

    #[inline]
    fn push(&mut self, subject: Subject, route: &Rc<Route>) {
        let known = self.routes.iter().position(|known| Rc::ptr_eq(known, route));
        let index = known.unwrap_or_else(|| {
            self.bytes += size_of::<RouteRow>() + route.relationship.len();
            self.routes.push(route.clone());
            self.routes.len() - 1
        });
        self.bytes += size_of::<ChangeRow>();
        self.changes.push(Change { subject, route: index as u32 });
    }

    pub(super) fn encode(&mut self, table: &Table, commit: &mut Commit, packer: &mut Packer) {
        (commit.component, commit.routing, commit.first_position) = (self.component, self.routing, table.next_position);
        commit.routes.clear();
        let row = |route: &Rc<Route>| RouteRow {
            queue: route.queue.unwrap_or(NOWHERE),
            relationship: route.relationship.clone(),
        };
        commit.routes.extend(self.routes.iter().map(row));
        commit.changes.clear();
        commit.births.clear();
        let heap = &mut commit.heap;
        packer.reset(heap);
        for &Change { ref subject, route } in &self.changes {
            let (id, version, edits, content) = match subject {
                Subject::Stored { slot, edits, content } => {
                    let record = &table.records[slot.index()];
                    (record.id, next_version(record.version), edits, content.as_ref())
                }
                &Subject::New { ref record, parent, is_clone } => {
                    let shared = packer.shared(heap, &record.attributes.shared);
                    commit.births.push(BirthRow { parent, lineage_wall_ms: record.lineage_wall_ms, shared, is_clone });
                    (record.id, 0, &record.attributes.own, Some(&record.content))
                }
            };
            let content = content.map_or(SAME_CONTENT, |content| packer.content(heap, content));
            commit.changes.push(ChangeRow {
                id,
                version,
                attribute_bytes: packer.attributes(heap, edits),
                content,
                route,
            });
        }
        std::mem::swap(&mut commit.facts, &mut self.facts);
        commit.state.clear();
        commit.state.extend(self.state.iter().map(|(scope, key, slot, value)| StateRow {
            scope: *scope,
            slot: *slot,
            key: key.to_string(),
            value: value.as_deref().map(<[u8]>::to_vec),
        }));
        commit.blocks.clear();
        let mut position = table.next_position;
        for (changes, block, route) in &mut self.blocks {
            (block.queue, block.position) = (route.queue.expect("a block goes to a queue"), position + *changes as u64);
            position += u64::from(block.count);
            commit.blocks.push(block.row());
        }
    }

    pub(super) fn apply(
        &mut self,
        table: &mut Table,
        (wall_ms, uptime_ms): (i64, u64),
        mut placed: impl FnMut(usize, Placed<'_>),
    ) {
        for (index, Change { subject, route }) in self.changes.drain(..).enumerate() {
            while let Some((_, block, route)) = self.blocks.pop_front_if(|block| block.0 == index) {
                table.add_block(block, |block| placed(route.target, Placed::Block(block)));
            }
            let (route, position) = (&self.routes[route as usize], table.next_position);
            table.next_position += 1;
            let (slot, queue, record) = match (subject, route.queue) {
                (Subject::New { .. }, None) => continue,
                (Subject::Stored { slot, .. }, None) => {
                    table.remove(slot);
                    continue;
                }
                (Subject::New { record, .. }, Some(queue)) => {
                    let slot = table.insert(record);
                    let record = Rc::make_mut(&mut table.records[slot.index()]);
                    (record.version, record.entered_wall_ms, record.entered_uptime_ms) = (0, wall_ms, uptime_ms);
                    (slot, queue, record)
                }
                (Subject::Stored { slot, edits, content }, Some(queue)) => {
                    // This copies only while a checkpoint holds the old record.
                    let record = Rc::make_mut(&mut table.records[slot.index()]);
                    record.version = next_version(record.version);
                    if !edits.is_empty() || content.is_some() {
                        table.resident_bytes -= record.weight();
                        record.attributes.apply(&edits);
                        content.into_iter().for_each(|content| record.content = content);
                        table.resident_bytes += record.weight();
                    }
                    (slot, queue, record)
                }
            };
            (record.queue, record.position, record.queued_wall_ms) = (queue, position, wall_ms);
            placed(route.target, Placed::File(slot, record));
        }
        for (_, block, route) in self.blocks.drain(..) {
            table.add_block(block, |block| placed(route.target, Placed::Block(block)));
        }
        for (scope, key, slot, value) in self.state.drain(..) {
            set_state(&mut table.state, scope, key, value.map(|bytes| StateValue { slot, bytes }));
        }
        self.clear();
    }
}

impl Table {
    fn add_block(&mut self, block: Block, placed: impl FnOnce(&Block)) {
        self.next_position += u64::from(block.count);
        placed(&block);
        self.blocks.insert(block.id, block);
    }
}

impl Store {
    /// Waits for the transaction's content to be durable and for room in the journal, then applies it in one step,
    /// with no await after that. It is not durable yet: pass the result to [`Store::durable`].
    ///
    /// `placed` is told of each FlowFile and block that enters a queue, and must not call the store.
    pub async fn commit(&self, transaction: &mut Transaction, placed: impl FnMut(usize, Placed<'_>)) -> Result<u64> {
        if transaction.is_empty() {
            return Ok(self.last());
        }
        if self.draft.is_some() {
            return self.take_step(transaction, placed);
        }
        for piece in &transaction.unflushed {
            piece.durable().await?;
        }
        self.journal.make_room(transaction.bytes).await?;

        let (table, scratch) = (&mut *self.table.borrow_mut(), &mut *self.scratch.borrow_mut());
        let (commit, packer) = scratch;
        (commit.wall_ms, commit.uptime_ms) = (self.host.wall_ms(), self.node.uptime_ms(&*self.host));
        transaction.encode(table, commit, packer);
        commit.first_event = self.new_event_ids(commit);
        let (sequence, bytes) = (self.journal.append(commit, transaction.bytes), transaction.bytes);
        self.journal.index(|span| span.add_commit(commit));
        transaction.apply(table, (commit.wall_ms, commit.uptime_ms), placed);
        if bytes > self.node.limits().unflushed_bytes {
            *scratch = Default::default();
        }
        Ok(sequence)
    }
}

/// Never zero, which marks a birth.
pub(super) fn next_version(version: u32) -> u32 {
    version.checked_add(1).unwrap_or(1)
}
