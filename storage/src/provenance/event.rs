//! Events, and how a commit implies them.

use crate::content::{Content, Shelf};
use crate::format::entry::{Commit, FactRow, SAME_CONTENT};
use crate::format::heap::Unpacker;
use crate::record::NOWHERE;
use rkyv::Archived;
use rustc_hash::FxHashSet;
use std::cell::Cell;
use std::fmt;
use std::ops::{Range, RangeInclusive};
use std::rc::Rc;

macro_rules! kinds {
    ($($variant:ident = $number:literal $name:literal,)*) => {
        /// NiFi's event types, and `Transfer` for a hop that did nothing else. The numbers are part of the format.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Kind { $($variant = $number,)* }

        impl Kind {
            pub const ALL: &[Kind] = &[$(Kind::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Kind::$variant => $name,)* }
            }
        }
    };
}

kinds! {
    Create = 1 "CREATE",
    Receive = 2 "RECEIVE",
    Fetch = 3 "FETCH",
    Send = 4 "SEND",
    RemoteInvocation = 5 "REMOTE_INVOCATION",
    Download = 6 "DOWNLOAD",
    Drop = 7 "DROP",
    Expire = 8 "EXPIRE",
    Fork = 9 "FORK",
    Join = 10 "JOIN",
    Clone = 11 "CLONE",
    ContentModified = 12 "CONTENT_MODIFIED",
    AttributesModified = 13 "ATTRIBUTES_MODIFIED",
    Route = 14 "ROUTE",
    AddInfo = 15 "ADDINFO",
    Replay = 16 "REPLAY",
    Upload = 17 "UPLOAD",
    Transfer = 18 "TRANSFER",
}

impl Kind {
    /// Whether it is a FlowFile's first event.
    pub fn begins(self) -> bool {
        matches!(self, Kind::Create | Kind::Receive | Kind::Fork | Kind::Join | Kind::Clone | Kind::Replay)
    }

    /// Whether it is a FlowFile's last event.
    pub fn ends(self) -> bool {
        matches!(self, Kind::Drop | Kind::Expire)
    }
}

/// An event's place in the journal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EventId {
    pub generation: u64,
    pub shard: u32,
    pub sequence: u64,
    pub index: u64,
}

impl fmt::Display for EventId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}.{}.{}", self.generation, self.shard, self.sequence, self.index)
    }
}

#[derive(Clone, Debug)]
pub struct Event<'a> {
    pub id: EventId,
    pub kind: Kind,
    pub wall_ms: i64,
    pub component: u64,
    pub flowfile: u64,
    /// The FlowFiles that it was made from.
    pub parents: Vec<u64>,
    /// A transit URI, or a reason.
    pub detail: &'a str,
    /// Where the commit sent it. A FlowFile that went straight to a swap block has neither.
    pub relationship: &'a str,
    pub queue: Option<u64>,
    /// Packed attributes: all of them in a first event, and otherwise those that the commit changed.
    pub attributes: [&'a str; 2],
    /// Set if the commit gave it content. Reading it fails once the archive has let go of it.
    pub content: Option<Content>,
}

/// Derives a commit's events. For any one FlowFile, they come in the order in which they happened.
/// Those of FlowFiles that are not `wanted` may be left out.
pub(super) fn derive(
    commit: &Archived<Commit>,
    id: EventId,
    wanted: &RangeInclusive<u64>,
    shelf: &Rc<Shelf>,
    visit: &mut dyn FnMut(&Event<'_>),
) -> Option<()> {
    let blank = Event {
        id,
        kind: Kind::Transfer,
        wall_ms: commit.wall_ms.into(),
        component: commit.component.into(),
        flowfile: 0,
        parents: vec![],
        detail: "",
        relationship: "",
        queue: None,
        attributes: ["", ""],
        content: None,
    };
    let index = Cell::new(id.index);
    let mut emit = |event: &mut Event<'_>, kind| {
        (event.id, event.kind) = (EventId { index: index.replace(index.get() + 1), ..id }, kind);
        visit(event);
    };
    let facts = Facts::new(&commit.facts);
    let (mut heap, mut births) = (Unpacker::new(&commit.heap, shelf), commit.births.iter());
    for change in commit.changes.iter() {
        let route = commit.routes.get(change.route.to_native() as usize)?;
        let birth = if change.version == 0 { Some(births.next()?) } else { None };
        let shared =
            birth.and_then(|birth| commit.heap.shared.get((birth.shared.to_native() as usize).checked_sub(1)?));
        let mut event = Event {
            flowfile: change.id.into(),
            relationship: &route.relationship,
            queue: Some(route.queue.into()).filter(|queue| *queue != NOWHERE),
            attributes: [shared.map_or("", |shared| shared), heap.attributes(change.attribute_bytes.into())?],
            content: if change.content == SAME_CONTENT { None } else { Some(heap.content(change.content.into())?) },
            ..blank.clone()
        };
        let stated = facts.about(event.flowfile);
        let states = |test: fn(Kind) -> bool| stated.iter().any(|(kind, _)| test(*kind));
        let implied = match birth {
            Some(_) if states(Kind::begins) => None,
            Some(birth) if birth.parent == 0 => Some(Kind::Create),
            Some(birth) => {
                event.parents = vec![birth.parent.into()];
                Some(if birth.is_clone { Kind::Clone } else { Kind::Fork })
            }
            None if !stated.is_empty() => None,
            None if event.content.is_some() => Some(Kind::ContentModified),
            None if commit.routing => Some(Kind::Route),
            None if !event.attributes[1].is_empty() => Some(Kind::AttributesModified),
            None => event.queue.map(|_| Kind::Transfer),
        };
        implied.into_iter().for_each(|kind| emit(&mut event, kind));
        for (kind, fact) in &stated {
            (event.parents, event.detail) = (fact.related.iter().map(u64::from).collect(), &fact.detail);
            emit(&mut event, *kind);
        }
        if event.queue.is_none() && !states(Kind::ends) {
            (event.parents, event.detail) = (vec![], "");
            emit(&mut event, Kind::Drop);
        }
    }
    // Facts about FlowFiles that went straight to swap blocks, or were dropped in their place.
    let changed: FxHashSet<u64> =
        commit.changes.iter().filter(|_| !facts.0.is_empty()).map(|change| change.id.into()).collect();
    // A split into millions is one fact, so a search counts the events that it does not want, and does not make them.
    let pass_over = |ids: Range<u64>| {
        let known = match ids.end - ids.start < changed.len() as u64 {
            true => ids.clone().filter(|id| changed.contains(id)).count(),
            false => changed.iter().filter(|id| ids.contains(id)).count(),
        };
        index.update(|index| index + (ids.end - ids.start) - known as u64);
    };
    for (fact, kind) in commit.facts.iter().filter_map(|fact| Some((fact, kind_of(fact)?))) {
        let mut event =
            Event { parents: fact.related.iter().map(u64::from).collect(), detail: &fact.detail, ..blank.clone() };
        let all = ids(fact);
        let clip = |id: u64| id.clamp(all.start, all.end);
        let start = clip(*wanted.start());
        let end = clip(wanted.end().saturating_add(1)).max(start);
        pass_over(all.start..start);
        for flowfile in (start..end).filter(|id| !changed.contains(id)) {
            event.flowfile = flowfile;
            emit(&mut event, kind);
        }
        pass_over(end..all.end);
    }
    Some(())
}

/// A commit's facts by their first id, each with the furthest end of any up to it.
struct Facts<'a>(Vec<(&'a Archived<FactRow>, usize, u64)>);

impl<'a> Facts<'a> {
    fn new(rows: &'a [Archived<FactRow>]) -> Self {
        let mut facts: Vec<_> = rows.iter().enumerate().map(|(order, fact)| (fact, order, 0)).collect();
        facts.sort_by_key(|(fact, ..)| fact.first);
        let mut reach = 0;
        for fact in &mut facts {
            reach = ids(fact.0).end.max(reach);
            fact.2 = reach;
        }
        Facts(facts)
    }

    fn about(&self, id: u64) -> Vec<(Kind, &'a Archived<FactRow>)> {
        let candidates = self.0[..self.0.partition_point(|(fact, ..)| fact.first <= id)].iter().rev();
        let mut found: Vec<_> =
            candidates.take_while(|fact| fact.2 > id).filter(|fact| ids(fact.0).contains(&id)).collect();
        found.sort_by_key(|fact| fact.1);
        found.into_iter().filter_map(|&(fact, ..)| Some((kind_of(fact)?, fact))).collect()
    }
}

pub(super) fn ids(fact: &Archived<FactRow>) -> Range<u64> {
    fact.first.into()..fact.first.to_native().saturating_add(fact.count.to_native().into())
}

fn kind_of(fact: &Archived<FactRow>) -> Option<Kind> {
    Kind::ALL.iter().copied().find(|kind| *kind as u8 == fact.kind)
}
