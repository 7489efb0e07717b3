//! A store that journals nothing. Its commits take effect in the real store all at once, in one frame, or never.

use super::transaction::{Change, Subject};
use super::{Placed, Route, Slot, StateValue, Store, Table, Transaction};
use crate::content::Content;
use crate::format::entry::{Commit, Commits, UNDONE};
use crate::journal::FRAME_OVERHEAD_BYTES;
use crate::provenance::Kind;
use crate::{Error, Record, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

pub(super) struct Draft {
    pub real: Rc<Store>,
    /// Content is written only past a budget, or when it leaves.
    pub is_in_memory: bool,
    /// The latest commit of the real store that any input has depended on.
    pub sequence: Cell<u64>,
    pub log: RefCell<Log>,
}

#[derive(Default)]
pub(super) struct Log {
    steps: Vec<Step>,
    /// What was borrowed from the real store, by id.
    inputs: FxHashMap<u64, (Slot, Rc<Record>)>,
    pub state: BTreeMap<(u64, Rc<str>), Option<StateValue>>,
    /// Each with its component and its transit URI.
    sent: Vec<(u64, Record, String)>,
    bytes: usize,
}

struct Step {
    transaction: Transaction,
    /// For each change, since slots are the draft's own.
    ids: Vec<u64>,
    wall_ms: i64,
    uptime_ms: u64,
}

impl Store {
    /// It starts with no FlowFiles, sees this store's state, and cannot swap or hand over.
    pub fn draft(self: &Rc<Store>, is_in_memory: bool) -> Rc<Store> {
        Rc::new(Store {
            host: self.host.clone(),
            node: self.node.clone(),
            shard: self.shard,
            shelf: self.shelf.clone(),
            journal: self.journal.clone(),
            table: RefCell::default(),
            scratch: RefCell::default(),
            next_id: Cell::default(),
            event_ids: Cell::default(),
            first_id: self.first_id,
            draft: Some(Box::new(Draft {
                real: self.clone(),
                is_in_memory,
                sequence: Cell::new(0),
                log: RefCell::default(),
            })),
        })
    }

    /// Copies a FlowFile of the real store, where it must stay as it is until the draft is published or abandoned.
    pub fn borrow_input(&self, slot: Slot, sequence: u64) -> Slot {
        let (draft, mut table) = (self.own_draft(), self.table.borrow_mut());
        let (record, mut log) = (draft.real.record(slot), draft.log.borrow_mut());
        draft.sequence.update(|latest| latest.max(sequence));
        log.inputs.insert(record.id, (slot, record.clone()));
        table.next_position += 1;
        let position = table.next_position - 1;
        table.insert(Rc::new(Record { position, ..Record::clone(&record) }))
    }

    /// Whether the draft has anything to publish.
    pub fn has_steps(&self) -> bool {
        !self.own_draft().log.borrow().steps.is_empty()
    }

    /// Commits all of the draft's steps to the real store, and empties it. No step may be taken meanwhile.
    ///
    /// `placed` is told of each FlowFile that is left, in order. After an error, abandon the draft.
    pub async fn publish(&self, mut placed: impl FnMut(Slot, &Record)) -> Result<u64> {
        let (draft, real) = (self.own_draft(), &*self.own_draft().real);
        let mut steps = std::mem::take(&mut draft.log.borrow_mut().steps);
        let mut left: Vec<_> = self.table.borrow().records.iter().map(|(_, record)| record.clone()).collect();
        left.sort_unstable_by_key(|record| record.position);
        if draft.is_in_memory {
            real.unveil(&left, &mut steps).await?;
        }
        for piece in steps.iter().flat_map(|step| &step.transaction.unflushed) {
            piece.durable().await?;
        }
        let bytes = steps.iter().map(|step| step.transaction.bytes() + FRAME_OVERHEAD_BYTES).sum();
        real.journal.make_room(bytes).await?;

        self.table.take();
        let mut slots: FxHashMap<u64, Slot> = draft.log.take().inputs.into_iter().map(|(id, it)| (id, it.0)).collect();
        let (table, packer) = (&mut *real.table.borrow_mut(), &mut real.scratch.borrow_mut().1);
        // Applying a step may drop the last hold on some content, which must outlast the frame's flush.
        let mut held: Vec<Content> = slots.values().map(|slot| table.records[slot.index()].content.clone()).collect();
        let mut commits = vec![];
        for Step { mut transaction, ids, wall_ms, uptime_ms } in steps {
            for (change, id) in transaction.changes.iter_mut().zip(ids) {
                held.extend(change.subject.content().filter(|content| !content.slices().is_empty()).cloned());
                if let Subject::Stored { slot, .. } = &mut change.subject {
                    *slot = slots[&id];
                }
            }
            let commit = commits.push_mut(Commit { wall_ms, uptime_ms, ..Commit::default() });
            transaction.encode(table, commit, packer);
            commit.first_event = real.new_event_ids(commit);
            transaction.apply(table, (wall_ms, uptime_ms), |_, file| {
                if let Placed::File(slot, record) = file {
                    slots.insert(record.id, slot);
                }
            });
        }
        let frame = Commits { commits };
        let sequence = real.journal.append(&frame, bytes);
        real.journal.index(|span| frame.commits.iter().for_each(|commit| span.add_commit(commit)));
        drop(held);
        left.iter().map(|record| slots[&record.id]).for_each(|slot| placed(slot, &table.records[slot.index()]));
        Ok(sequence)
    }

    /// Forgets the draft's steps. What was sent stays sent, so it gives the transactions that tell provenance of that.
    pub fn abandon(&self) -> Vec<Transaction> {
        let (log, mut born) = (self.own_draft().log.take(), FxHashSet::default());
        let route = Rc::new(Route { queue: None, relationship: UNDONE.into(), target: 0 });
        let mut transactions: Vec<Transaction> = vec![];
        for (component, record, transit_uri) in log.sent {
            if transactions.last().is_none_or(|last| last.component != component) {
                transactions.push(Transaction::new(component, false));
            }
            let (transaction, id) = (transactions.last_mut().expect("just made"), record.id);
            if let Some((_, input)) = log.inputs.get(&id) {
                transaction.fact_about(input, Kind::Send, &transit_uri);
                continue;
            }
            if born.insert(id) {
                transaction.create(record.into(), None, false, &route);
            }
            transaction.fact(Kind::Send, id..id + 1, &[], &transit_uri);
        }
        transactions
    }

    pub(super) fn take_step(
        &self,
        transaction: &mut Transaction,
        placed: impl FnMut(usize, Placed<'_>),
    ) -> Result<u64> {
        let (draft, table) = (self.own_draft(), &mut *self.table.borrow_mut());
        let (log, mut copy) = (&mut *draft.log.borrow_mut(), transaction.clone());
        let ids: Vec<u64> = copy.changes.iter().map(|change| change.record(table).id).collect();
        for fact in copy.facts.iter().filter(|fact| fact.kind == Kind::Send as u8) {
            let is_sent = |(_, id): &(&Change, &u64)| (fact.first..fact.first + u64::from(fact.count)).contains(id);
            for (change, _) in copy.changes.iter().zip(&ids).filter(is_sent) {
                let record = change.record(table);
                let record = Record { content: self.shelf.veil(record.content.size()), ..record.clone() };
                log.bytes += record.weight();
                log.sent.push((copy.component, record, fact.detail.clone()));
            }
        }
        if draft.is_in_memory {
            for place in 0..ids.len() {
                let content = copy.changes[place].subject.content().filter(|content| content.is_in_memory());
                if let Some(size) = content.map(Content::size) {
                    copy.replace_content(place, self.shelf.veil(size));
                }
            }
        }
        log.bytes += copy.bytes() + ids.len() * size_of::<Change>();
        self.check_draft_size(log.bytes + table.resident_bytes)?;
        for (scope, key, slot, value) in transaction.state.drain(..) {
            log.state.insert((scope, key), value.map(|bytes| StateValue { slot, bytes }));
        }
        let (wall_ms, uptime_ms) = (self.host.wall_ms(), self.node.uptime_ms(&*self.host));
        log.steps.push(Step { transaction: copy, ids, wall_ms, uptime_ms });
        transaction.apply(table, (wall_ms, uptime_ms), placed);
        Ok(draft.sequence.get())
    }

    /// A draft cannot swap, so it is limited to what one shard keeps in memory.
    pub fn check_draft_size(&self, bytes: usize) -> Result<()> {
        let most = self.node.limits().resident_bytes;
        if bytes <= most {
            return Ok(());
        }
        Err(Error::Refused(format!(
            "the FlowFiles and steps of one transaction take more than {} KB; give it less at a time, or raise --memory",
            most >> 10
        )))
    }

    /// Stores the content of the FlowFiles that are left, and puts it in the step that gave it to each.
    async fn unveil(&self, left: &[Rc<Record>], steps: &mut [Step]) -> Result<()> {
        let in_memory = left.iter().filter(|record| record.content.is_in_memory());
        let mut wanted: FxHashMap<u64, &Content> = in_memory.map(|record| (record.id, &record.content)).collect();
        for Step { transaction, ids, .. } in steps.iter_mut().rev() {
            for (place, id) in ids.iter().enumerate() {
                if let Some(content) = transaction.changes[place].subject.content().and_then(|_| wanted.remove(id)) {
                    let mut writer = self.writer();
                    writer.copy(content).await?;
                    transaction.replace_content(place, writer.finish().await?);
                }
            }
        }
        Ok(())
    }

    fn own_draft(&self) -> &Draft {
        self.draft.as_ref().expect("the store is a draft")
    }
}

impl Change {
    /// As it was before the change, if it is not new.
    fn record<'a>(&'a self, table: &'a Table) -> &'a Record {
        match &self.subject {
            Subject::Stored { slot, .. } => &table.records[slot.index()],
            Subject::New { record, .. } => record,
        }
    }
}

impl Subject {
    /// That which the change sets.
    fn content(&self) -> Option<&Content> {
        match self {
            Subject::Stored { content, .. } => content.as_ref(),
            Subject::New { record, .. } => Some(&record.content),
        }
    }
}

impl Transaction {
    fn replace_content(&mut self, place: usize, new: Content) {
        self.need(&new);
        let old = match &mut self.changes[place].subject {
            Subject::Stored { content, .. } => content.replace(new).unwrap_or_default(),
            Subject::New { record, .. } => std::mem::replace(&mut Rc::make_mut(record).content, new),
        };
        self.bytes -= old.weight();
    }
}
