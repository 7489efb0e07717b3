//! Where a FlowFile came from, and what became of it.

use crate::queries::{ANSWER_BYTES, windows};
use crate::{Event, Queries, Result};
use penstock_storage::provenance::{IdSet, Segment, Select};
use rustc_hash::{FxHashMap, FxHashSet};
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
    /// By time, and within a millisecond parents first. Those of one FlowFile are in order, whatever the clock did.
    pub events: Vec<Event>,
    /// It has more events than were asked for. The nearest generations are there.
    pub is_cut: bool,
}

impl Lineage {
    pub const MAX_EVENTS: usize = 100_000;

    /// Each event that came straight before another, as places in `events`: a FlowFile's own last, or for a birth
    /// each parent's last before it.
    pub fn links(&self) -> Vec<(usize, usize)> {
        let mut lives = FxHashMap::<u64, Vec<usize>>::default();
        self.events.iter().enumerate().for_each(|(place, event)| lives.entry(event.flowfile).or_default().push(place));
        let mut links: Vec<_> = lives.values().flat_map(|life| life.windows(2).map(|it| (it[0], it[1]))).collect();
        for (place, birth) in self.events.iter().enumerate() {
            for life in birth.parents.iter().filter_map(|parent| lives.get(parent)) {
                let sharing = life.iter().position(|own| self.events[*own].commit == birth.commit);
                let earlier = sharing.unwrap_or_else(|| life.partition_point(|own| *own < place));
                // The commit may have made the parent too.
                let last = earlier.checked_sub(1).or(self.events[life[0]].kind.begins().then_some(0));
                links.extend(last.map(|last| (life[last], place)));
            }
        }
        links.sort_unstable();
        links
    }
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
    let (generations, mut latest) = (generations(&events), (0, i64::MIN));
    let timed = events.into_iter().map(|event| {
        latest = (event.flowfile, if latest.0 == event.flowfile { latest.1.max(event.wall_ms) } else { event.wall_ms });
        (latest.1, event)
    });
    let mut timed: Vec<_> = timed.collect();
    timed.sort_by_key(|(wall_ms, event)| (*wall_ms, generations.get(&event.flowfile).copied()));
    timed.into_iter().map(|(_, event)| event).collect()
}

/// For each FlowFile that has parents, a number above theirs. Ids do not tell, since each shard has a stock of its own.
fn generations(events: &[Event]) -> FxHashMap<u64, usize> {
    let births = events.iter().filter(|event| !event.parents.is_empty());
    let mut unplaced: FxHashMap<u64, &[u64]> = births.clone().map(|it| (it.flowfile, &it.parents[..])).collect();
    let mut placed = FxHashMap::<u64, usize>::default();
    let mut path: Vec<(u64, Option<&[u64]>)> = births.map(|birth| (birth.flowfile, None)).collect();
    while let Some((flowfile, visited)) = path.pop() {
        if let Some(parents) = visited {
            let oldest = parents.iter().filter_map(|parent| placed.get(parent)).max();
            placed.insert(flowfile, oldest.map_or(0, |generation| generation + 1));
        } else if let Some(parents) = unplaced.remove(&flowfile) {
            path.push((flowfile, Some(parents)));
            path.extend(parents.iter().map(|parent| (*parent, None)));
        }
    }
    placed
}
