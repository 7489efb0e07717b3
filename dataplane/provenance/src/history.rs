//! Folding the changes to a FlowFile into what it was at an event.
//!
//! A birth has all attributes, the inherited ones too, and later changes have only differences. They are read in no
//! useful order, since a FlowFile moves between shards, and are sorted by version.

use crate::queries::ANSWER_BYTES;
use crate::{Archived, Details, Event, Kind, Queries, Result, State};
use penstock_engine::DEFAULT_PATH;
use penstock_storage::attributes;
use penstock_storage::provenance::{Change, Commit, IdSet, Select};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};

impl Queries {
    /// As many of these events as fit in one answer, from the first.
    pub async fn describe_all(&self, events: &[Event]) -> Result<Vec<Details>> {
        let (mut all, mut bytes) = (vec![], 0);
        while all.len() < events.len() && bytes < ANSWER_BYTES {
            let described = self.describe(&events[all.len()..]).await?;
            bytes += described.iter().map(Details::weight).sum::<usize>();
            all.extend(described);
        }
        Ok(all)
    }

    /// What a FlowFile was after so many commits had changed it.
    pub async fn state_at(&self, flowfile: u64, version: u32) -> Result<State> {
        let by_flowfile = [(flowfile, History { last: version, ..History::default() })].into_iter().collect();
        let mut histories = Histories { by_flowfile, commits: FxHashSet::default(), bytes: 0 };
        let add = |commit, change: Change<'_>| {
            histories.add(commit, change);
            true
        };
        self.changes(&IdSet::from_iter([flowfile]), add).await?;
        histories.by_flowfile.values_mut().for_each(History::sort);
        Ok(self.state(&histories, flowfile, version))
    }

    /// The details of the first of these events, and of as many more as fit in memory.
    pub(crate) async fn describe(&self, events: &[Event]) -> Result<Vec<Details>> {
        let mut count = events.len().min(2048);
        loop {
            let events = &events[..count];
            let mut histories = Histories::new(events);
            let ids = histories.by_flowfile.keys().copied().collect();
            if self.changes(&ids, |commit, change| histories.add(commit, change) || count == 1).await? {
                histories.by_flowfile.values_mut().for_each(History::sort);
                let (all, mut bytes) = (events.iter().map(|event| self.details(event, &histories)), 0);
                let fits = |details: &Details| {
                    let before = bytes;
                    bytes += details.weight();
                    before < ANSWER_BYTES
                };
                return Ok(all.take_while(fits).collect());
            }
            count = count.div_ceil(8);
        }
    }

    /// Visits the changes to some FlowFiles, each with the first event id of its commit, or zero for a birth into a
    /// swap block. Says whether `visit` let it go on to the end.
    pub(crate) async fn changes(&self, ids: &IdSet, mut visit: impl FnMut(u64, Change<'_>) -> bool) -> Result<bool> {
        let mut pages = self.pages(|span| span.flowfiles.meets(ids)).await?;
        while let Some(page) = pages.next().await? {
            let mut visit = |commit, change: Change<'_>| !ids.contains(change.flowfile) || visit(commit, change);
            for commit in page.commits() {
                let goes_on = commit.changes().all(|change| visit(commit.first_event(), change))
                    && self.unhatched(commit, ids, |birth| visit(0, birth)).await?;
                if !goes_on {
                    return Ok(false);
                }
            }
            if !page.hatched().all(|birth| visit(0, birth)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Looks in the swap blocks that some of the FlowFiles were born into, if they are still there.
    async fn unhatched(
        &self,
        commit: Commit<'_>,
        ids: &IdSet,
        mut visit: impl FnMut(Change<'_>) -> bool,
    ) -> Result<bool> {
        /// Children that are written at one time make a block for each connection that they go to.
        const CANDIDATES: usize = 16;
        let mut broods: Vec<_> = commit.broods().collect();
        if broods.is_empty() {
            return Ok(true);
        }
        broods.sort_by_key(|brood| brood.id());
        let (mut missing, mut tried, mut goes_on) = (BTreeSet::new(), BTreeSet::new(), true);
        commit.events(&Select { of: Some(ids), ..Select::ALL }, |event| {
            missing.extend((event.change.is_none() && event.kind.begins()).then_some(event.flowfile));
        });
        while let Some(&id) = missing.first().filter(|_| goes_on) {
            let mut later = broods[broods.partition_point(|brood| brood.id() < id)..].iter().take(CANDIDATES);
            match later.find(|brood| tried.insert(brood.id())) {
                Some(brood) => {
                    let found = |birth: Change<'_>| goes_on &= !missing.remove(&birth.flowfile) || visit(birth);
                    brood.read(&*self.host, &self.node, found).await?;
                }
                None => _ = missing.remove(&id),
            }
        }
        Ok(goes_on)
    }

    fn details(&self, event: &Event, histories: &Histories) -> Details {
        let state = |flowfile: u64, version| self.state(histories, flowfile, version);
        let after = state(event.flowfile, event.version);
        let before = match (event.version.checked_sub(1), sole_parent(event)) {
            _ if event.is_aside => Some(after.clone()),
            (Some(version), _) => Some(state(event.flowfile, version)),
            (None, Some(parent)) => {
                let step = histories.by_flowfile[&parent].steps.iter().find(|step| step.commit == event.commit);
                step.map(|step| match step.last.checked_sub(1) {
                    Some(version) => state(parent, version),
                    // The commit made the parent too, so it came from no queue.
                    None => State { queue: None, ..state(parent, 0) },
                })
            }
            (None, None) => None,
        };
        let birth = histories.by_flowfile[&event.flowfile].steps.first();
        Details { event: event.clone(), before, after, lineage_wall_ms: birth.and_then(|step| step.lineage_wall_ms) }
    }

    fn state(&self, histories: &Histories, flowfile: u64, version: u32) -> State {
        let steps = histories.by_flowfile[&flowfile].up_to(version);
        let (uuid, is_complete) = (self.uuids.format(flowfile), steps.first().is_some_and(|step| step.first == 0));
        let mut all = BTreeMap::from([("uuid", &*uuid)]);
        if is_complete {
            all.extend([("filename", &*uuid), ("path", DEFAULT_PATH)]);
        }
        for (key, value) in steps.iter().flat_map(|step| attributes::entries(&step.attributes)) {
            match value {
                Some(value) => all.insert(key.name(), value),
                None => all.remove(key.name()),
            };
        }
        let content = steps.iter().rev().find_map(|step| step.content);
        let is_kept = content.and_then(|content| content.place).is_none_or(|place| place.is_kept(&self.node));
        State {
            flowfile,
            version,
            queue: steps.last().and_then(|step| step.queue),
            attributes: all.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
            content: content.map(|content| Archived { is_kept, ..content }),
            is_complete,
        }
    }
}

/// What is needed to describe some events.
struct Histories {
    by_flowfile: FxHashMap<u64, History>,
    /// The commits of the events.
    commits: FxHashSet<u64>,
    bytes: usize,
}

#[derive(Default)]
struct History {
    steps: Vec<Step>,
    /// No later version is needed.
    last: u32,
    bytes: usize,
    /// Its size when it was last compacted.
    compacted_bytes: usize,
}

/// The changes of one or more versions in a row.
struct Step {
    first: u32,
    last: u32,
    commit: u64,
    attributes: String,
    content: Option<Archived>,
    queue: Option<u64>,
    lineage_wall_ms: Option<i64>,
}

impl Histories {
    fn new(events: &[Event]) -> Histories {
        let mut by_flowfile = FxHashMap::<u64, History>::default();
        for event in events {
            for (id, version) in
                sole_parent(event).map(|id| (id, u32::MAX)).into_iter().chain([(event.flowfile, event.version)])
            {
                let history = by_flowfile.entry(id).or_default();
                history.last = history.last.max(version);
            }
        }
        Histories { by_flowfile, commits: events.iter().map(|event| event.commit).collect(), bytes: 0 }
    }

    /// Says whether they still fit in memory.
    fn add(&mut self, commit: u64, change: Change<'_>) -> bool {
        let Change { flowfile, version, queue, lineage_wall_ms, .. } = change;
        let Some(history) = self.by_flowfile.get_mut(&flowfile).filter(|it| version <= it.last) else { return true };
        let content = change.content.map(|content| Archived {
            size: content.size(),
            place: content.place(),
            is_kept: true,
            flowfile,
            version,
        });
        let attributes = change.attributes.concat();
        let step = Step { first: version, last: version, commit, attributes, content, queue, lineage_wall_ms };
        self.bytes -= history.bytes;
        history.bytes += step.weight();
        history.steps.push(step);
        // A FlowFile that goes round a loop has no end of changes.
        if history.bytes > (2 * history.compacted_bytes).max(8 << 10) {
            history.compact(&self.commits);
        }
        self.bytes += history.bytes;
        self.bytes <= ANSWER_BYTES
    }
}

impl History {
    /// A birth into a swap block can be found twice: there, and where it came out.
    fn sort(&mut self) {
        self.steps.sort_by_key(|step| (step.first, std::cmp::Reverse(step.last)));
        self.steps.dedup_by_key(|step| step.first);
    }

    /// Joins the steps between those of the commits that matter.
    fn compact(&mut self, commits: &FxHashSet<u64>) {
        self.sort();
        self.steps.dedup_by(|next, kept| {
            let matters = kept.first == 0 || commits.contains(&kept.commit) || commits.contains(&next.commit);
            let joins = !matters && kept.last.checked_add(1) == Some(next.first);
            if joins {
                kept.attributes.push_str(&next.attributes);
                (kept.last, kept.content, kept.queue) = (next.last, next.content.or(kept.content), next.queue);
            }
            joins
        });
        self.steps.iter_mut().for_each(|it| it.attributes = attributes::compact(attributes::entries(&it.attributes)));
        self.bytes = self.steps.iter().map(Step::weight).sum();
        self.compacted_bytes = self.bytes;
    }

    /// The steps that lead to a version with none missing. What lies before a gap could mislead.
    fn up_to(&self, version: u32) -> &[Step] {
        let steps = &self.steps[..self.steps.partition_point(|step| step.last <= version)];
        let gap = steps.windows(2).rposition(|pair| pair[0].last + 1 != pair[1].first);
        if steps.last().is_some_and(|step| step.last == version) { &steps[gap.map_or(0, |at| at + 1)..] } else { &[] }
    }
}

impl Step {
    fn weight(&self) -> usize {
        size_of::<Step>() + self.attributes.len()
    }
}

fn sole_parent(event: &Event) -> Option<u64> {
    event.parents.first().copied().filter(|_| matches!(event.kind, Kind::Fork | Kind::Clone))
}
