//! How a commit implies events.
//!
//! A commit takes an id for each change, then one for each FlowFile of each fact, then another for each change, which
//! a DROP uses. Not all are used. So an event's id does not depend on the other events, and those of one FlowFile rise.

use super::claim::Columns;
use super::{Brood, Change, Event, IdSet, Kind};
use crate::format::entry::{self, BirthRow, FactRow, SAME_CONTENT, UNDONE};
use crate::record::NOWHERE;
use rkyv::Archived;
use rustc_hash::FxHashSet;
use std::cell::LazyCell;
use std::ops::Range;

/// One transaction, as it is stored.
#[derive(Clone, Copy)]
pub struct Commit<'a>(&'a Archived<entry::Commit>);

/// Which of a commit's events are wanted. With neither set of FlowFiles, those of all are.
#[derive(Clone)]
pub struct Select<'a> {
    /// By id. A split into millions is one small fact, so this is what bounds the work.
    pub events: Range<u64>,
    /// The events of these FlowFiles.
    pub of: Option<&'a IdSet>,
    /// And the births of those that were made from these.
    pub from: Option<&'a IdSet>,
}

impl Select<'_> {
    pub const ALL: Select<'static> = Select { events: 0..u64::MAX, of: None, from: None };

    #[inline]
    fn has(&self, flowfile: u64) -> bool {
        self.of.map_or(self.from.is_none(), |of| of.contains(flowfile))
    }

    #[inline]
    fn has_parent(&self, parents: &[Archived<u64>]) -> bool {
        self.from.is_some_and(|from| parents.iter().any(|id| from.contains(id.into())))
    }
}

impl<'a> Commit<'a> {
    pub fn wall_ms(self) -> i64 {
        self.0.wall_ms.into()
    }

    pub fn component(self) -> u64 {
        self.0.component.into()
    }

    /// It tells this commit from all others that have events.
    pub fn first_event(self) -> u64 {
        self.0.first_event.into()
    }

    pub fn event_ids(self) -> Range<u64> {
        let count = ids_needed(self.0.changes.len(), self.0.facts.iter().map(|fact| fact.count.into()));
        self.first_event()..self.first_event().saturating_add(count)
    }

    /// False if it surely has no such event, which is quick to see for the kinds that only a fact can state.
    pub fn may_have(self, kind: Kind) -> bool {
        let is_implied = match kind {
            Kind::Create | Kind::Fork | Kind::Clone => !self.0.births.is_empty(),
            Kind::Drop => self.0.routes.iter().any(|route| route.queue == NOWHERE),
            Kind::Route => self.0.routing,
            other => matches!(other, Kind::ContentModified | Kind::AttributesModified | Kind::Transfer),
        };
        is_implied || self.0.facts.iter().any(|fact| fact.kind == kind as u8)
    }

    /// The swap blocks into which it put newborn FlowFiles.
    pub fn broods(self) -> impl Iterator<Item = Brood<'a>> {
        self.0.blocks.iter().map(Brood)
    }

    /// They end early if the commit is malformed.
    pub fn changes(self) -> impl Iterator<Item = Change<'a>> {
        self.rows().map(|row| row.0)
    }

    /// For any one FlowFile, they come in the order in which they happened.
    pub fn events(self, select: &Select<'_>, mut visit: impl FnMut(&Event<'a>)) {
        let (commit, ids) = (self.0, self.event_ids());
        if ids.start.max(select.events.start) >= ids.end.min(select.events.end) || ids.end == u64::MAX {
            return;
        }
        let (wall_ms, component, count) = (self.wall_ms(), self.component(), commit.changes.len() as u64);
        let mut emit = |id, kind, (flowfile, version), change, parents, detail| {
            if select.events.contains(&id) {
                visit(&Event { id, kind, wall_ms, component, flowfile, version, detail, change, parents });
            }
        };
        let facts = Facts::new(&commit.facts, ids.start + count, select);
        let (has_heirs, mut stated) = (facts.0.iter().any(|fact| fact.has_parent), vec![]);
        for ((change, birth), index) in self.rows().zip(0..) {
            let (flowfile, is_wanted) = (change.flowfile, select.has(change.flowfile));
            let parents = birth.filter(|it| it.parent != 0).map_or(&[][..], |it| std::slice::from_ref(&it.parent));
            let is_heir = select.has_parent(parents);
            if !(is_wanted || is_heir || has_heirs) {
                continue;
            }
            let subject = (flowfile, change.version);
            facts.about(flowfile, &mut stated);
            let states = |test: fn(Kind) -> bool| stated.iter().any(|fact: &&Fact<'_>| test(fact.kind));
            let is_undone = change.relationship == UNDONE;
            let implied = match birth {
                Some(_) if is_undone || states(Kind::begins) => None,
                Some(_) if parents.is_empty() => Some(Kind::Create),
                Some(birth) => Some(if birth.is_clone { Kind::Clone } else { Kind::Fork }),
                None if !stated.is_empty() => None,
                None if change.content.is_some() => Some(Kind::ContentModified),
                None if commit.routing => Some(Kind::Route),
                None if !change.attributes[1].is_empty() => Some(Kind::AttributesModified),
                None => change.queue.map(|_| Kind::Transfer),
            };
            if let Some(kind) = implied.filter(|_| is_wanted || is_heir) {
                emit(ids.start + index, kind, subject, Some(change), parents, "");
            }
            for fact in stated.iter().filter(|fact| is_wanted || fact.has_parent) {
                emit(fact.event(flowfile), fact.kind, subject, Some(change), &fact.row.related, &fact.row.detail);
            }
            if is_wanted && change.queue.is_none() && !is_undone && !states(Kind::ends) {
                emit(ids.end - count + index, Kind::Drop, subject, Some(change), &[], "");
            }
        }

        // Facts about FlowFiles that went straight to swap blocks, were dropped in their place, or were only looked at.
        let changed = LazyCell::new(|| commit.changes.iter().map(|it| it.id.into()).collect::<FxHashSet<u64>>());
        let mut in_order: Vec<_> = facts.0.iter().collect();
        in_order.sort_unstable_by_key(|fact| fact.first_event);
        for fact in in_order {
            let flowfile = |event: u64| fact.ids.start + event.saturating_sub(fact.first_event).min(fact.count());
            let window = flowfile(select.events.start)..flowfile(select.events.end);
            let runs: Vec<_> = match select.of {
                Some(of) if !fact.has_parent => of.within(window).collect(),
                _ if fact.has_parent || select.from.is_none() => vec![window],
                _ => continue,
            };
            for flowfile in runs.into_iter().flatten().filter(|id| !changed.contains(id)) {
                let subject = (flowfile, fact.row.version.into());
                emit(fact.event(flowfile), fact.kind, subject, None, &fact.row.related, &fact.row.detail);
            }
        }
    }

    fn rows(self) -> impl Iterator<Item = (Change<'a>, Option<&'a Archived<BirthRow>>)> {
        let (mut heap, mut births) = (Columns::new(&self.0.heap), self.0.births.iter());
        self.0.changes.iter().map_while(move |row| {
            let route = self.0.routes.get(row.route.to_native() as usize)?;
            let birth = if row.version == 0 { Some(births.next()?) } else { None };
            let shared = heap.shared(birth.map_or(0, |birth| birth.shared.into()))?;
            let change = Change {
                flowfile: row.id.into(),
                version: row.version.into(),
                relationship: &route.relationship,
                queue: Some(route.queue.into()).filter(|queue| *queue != NOWHERE),
                attributes: [shared, heap.attributes(row.attribute_bytes.into())?, ""],
                content: if row.content == SAME_CONTENT { None } else { Some(heap.content(row.content.into())?) },
                lineage_wall_ms: birth.map(|birth| birth.lineage_wall_ms.into()),
            };
            Some((change, birth))
        })
    }
}

impl<'a> From<&'a Archived<entry::Commit>> for Commit<'a> {
    fn from(commit: &'a Archived<entry::Commit>) -> Self {
        Commit(commit)
    }
}

/// How many event ids a commit takes, given how many FlowFiles each of its facts is about.
#[inline]
pub(crate) fn ids_needed(changes: usize, facts: impl Iterator<Item = u32>) -> u64 {
    2 * changes as u64 + facts.map(u64::from).sum::<u64>()
}

/// A commit's facts, by their first FlowFile.
struct Facts<'a>(Vec<Fact<'a>>);

struct Fact<'a> {
    row: &'a Archived<FactRow>,
    kind: Kind,
    ids: Range<u64>,
    first_event: u64,
    /// It is the birth of FlowFiles that are wanted for their parents.
    has_parent: bool,
    /// The furthest end of any fact up to this one.
    reach: u64,
}

impl<'a> Facts<'a> {
    fn new(rows: &'a [Archived<FactRow>], mut next_event: u64, select: &Select<'_>) -> Self {
        let facts = rows.iter().filter_map(|row| {
            let (first, count, first_event) = (row.first.to_native(), u64::from(row.count.to_native()), next_event);
            next_event += count;
            let kind = Kind::ALL.iter().copied().find(|kind| *kind as u8 == row.kind)?;
            let (ids, has_parent) = (first..first.saturating_add(count), select.has_parent(&row.related));
            Some(Fact { row, kind, ids, first_event, has_parent, reach: 0 })
        });
        let (mut facts, mut reach): (Vec<_>, _) = (facts.collect(), 0);
        facts.sort_by_key(|fact| fact.ids.start);
        for fact in &mut facts {
            reach = fact.ids.end.max(reach);
            fact.reach = reach;
        }
        Facts(facts)
    }

    #[inline]
    fn about<'s>(&'s self, id: u64, found: &mut Vec<&'s Fact<'a>>) {
        let candidates = self.0[..self.0.partition_point(|fact| fact.ids.start <= id)].iter().rev();
        found.clear();
        found.extend(candidates.take_while(|fact| fact.reach > id).filter(|fact| fact.ids.contains(&id)));
        found.sort_unstable_by_key(|fact| fact.first_event);
    }
}

impl Fact<'_> {
    fn count(&self) -> u64 {
        self.ids.end - self.ids.start
    }

    fn event(&self, flowfile: u64) -> u64 {
        self.first_event + (flowfile - self.ids.start)
    }
}
