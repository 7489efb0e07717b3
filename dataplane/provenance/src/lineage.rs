//! Where a FlowFile came from, and what became of it.

use crate::queries::{ANSWER_BYTES, windows};
use crate::{Event, Queries, Result};
use penstock_storage::provenance::{IdSet, Segment, Select};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// How far from some FlowFiles a lineage reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Their own events, and the births of their children.
    Near,
    /// Their own events, and their ancestors'.
    Up,
    /// Their own events, and their descendants'.
    Down,
    Both,
}

pub struct Lineage {
    /// By time. Those of one FlowFile are in order, whatever the clock did.
    pub events: Vec<Event>,
    /// It has more events than were asked for. The nearest generations are there.
    pub is_cut: bool,
}

impl Lineage {
    pub const MAX_EVENTS: usize = 100_000;
}

impl Queries {
    /// It does not take in siblings, nor the other parents of a descendant.
    pub async fn lineage(&self, flowfiles: &[u64], direction: Direction, limit: usize) -> Result<Lineage> {
        let segments = self.reader.segments().await?;
        let limit = limit.min(Lineage::MAX_EVENTS);
        let mut walk = Walk { queries: self, segments, events: BTreeMap::new(), limit, bytes: 0, is_cut: false };
        let mut seen: FxHashSet<u64> = flowfiles.iter().copied().collect();
        let (goes_up, goes_down) = (matches!(direction, Direction::Up | Direction::Both), direction != Direction::Up);
        let start = flowfiles.iter().copied().collect();
        let parents = walk.gather(&start, &IdSet::default(), &start).await?.parents;
        let (mut up, mut down) =
            (if goes_up { parents } else { vec![] }, if goes_down { start } else { IdSet::default() });
        // A generation in each direction at a time, so that each chunk is read once for all of its FlowFiles.
        let mut children = IdSet::default();
        while !(walk.is_cut || up.is_empty() && down.is_empty()) {
            let ancestors: IdSet = up.into_iter().filter(|id| seen.insert(*id)).collect();
            children.add_all(&ancestors);
            children.settle(usize::MAX);
            let relatives = walk.gather(&children, &down, &ancestors).await?;
            children =
                relatives.children.into_iter().filter(|id| direction != Direction::Near && seen.insert(*id)).collect();
            (up, down) = (relatives.parents, children.clone());
        }
        Ok(Lineage { is_cut: walk.is_cut, events: in_order(walk.events.into_values().collect()) })
    }
}

struct Walk<'a> {
    queries: &'a Queries,
    segments: Vec<Segment>,
    events: BTreeMap<u64, Event>,
    limit: usize,
    bytes: usize,
    is_cut: bool,
}

#[derive(Default)]
struct Relatives {
    parents: Vec<u64>,
    children: Vec<u64>,
}

impl Walk<'_> {
    /// Adds the events `of` some FlowFiles, and the births of those made `from` some. Gives those children, and the
    /// parents of the FlowFiles in `rising`.
    async fn gather(&mut self, of: &IdSet, from: &IdSet, rising: &IdSet) -> Result<Relatives> {
        let (mut relatives, queries) = (Relatives::default(), self.queries);
        let mut pages = queries.pages_of(self.segments.clone(), |it| it.flowfiles.meets(of) || it.parents.meets(from));
        while let Some(page) = pages.next().await? {
            for (commit, events) in page.commits().flat_map(|it| windows(it.event_ids()).map(move |ids| (it, ids))) {
                commit.events(&Select { events, of: Some(of), from: Some(from) }, |event| {
                    if rising.contains(event.flowfile) {
                        relatives.parents.extend(event.parents());
                    }
                    if event.parents().any(|parent| from.contains(parent)) {
                        relatives.children.push(event.flowfile);
                    }
                    if !self.events.contains_key(&event.id) {
                        self.add(Event::new(commit, event));
                    }
                });
                if self.is_cut {
                    return Ok(relatives);
                }
                queries.breathe().await;
            }
        }
        Ok(relatives)
    }

    fn add(&mut self, event: Event) {
        self.is_cut |= self.events.len() >= self.limit || self.bytes > ANSWER_BYTES;
        if !self.is_cut {
            self.bytes += event.weight();
            self.events.insert(event.id, event);
        }
    }
}

fn in_order(mut events: Vec<Event>) -> Vec<Event> {
    events.sort_unstable_by_key(|event| (event.flowfile, event.version, event.is_aside, event.id));
    let mut latest = (0, i64::MIN);
    let timed = events.into_iter().map(|event| {
        latest = (event.flowfile, if latest.0 == event.flowfile { latest.1.max(event.wall_ms) } else { event.wall_ms });
        (latest.1, event)
    });
    let mut timed: Vec<_> = timed.collect();
    timed.sort_by_key(|(wall_ms, _)| *wall_ms);
    timed.into_iter().map(|(_, event)| event).collect()
}
