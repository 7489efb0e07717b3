//! Searching, newest first. It opens whichever segment or chunk reaches latest, until none can better what it has.

use crate::queries::{ANSWER_BYTES, windows};
use crate::{Details, Event, Queries, Query, Result, Test};
use penstock_storage::provenance::{Chapter, IdSet, Page, Segment, Select, Span};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

pub struct Found {
    /// Newest first.
    pub events: Vec<Details>,
    /// Older events meet the query too.
    pub has_more: bool,
    /// The time of the oldest event that the node keeps.
    pub oldest_wall_ms: Option<i64>,
}

/// How far a search has come, for another thread to see.
#[derive(Clone, Default)]
pub struct Progress(Arc<AtomicU8>);

impl Progress {
    /// Below 100, however far it has come.
    pub fn percent(&self) -> u8 {
        self.0.load(Relaxed)
    }

    pub(crate) fn reach(&self, done: usize, all: usize) {
        self.0.fetch_max((done * 100 / all.max(1)).min(99) as u8, Relaxed);
    }
}

impl Queries {
    pub async fn search(&self, query: &Query, progress: &Progress) -> Result<Found> {
        let (segments, limit) = (self.reader.segments().await?, query.limit.min(Query::MAX_LIMIT));
        let mut search = Search::new(self, query, limit + 1);
        let mut ahead = Ahead::default();
        segments.iter().filter(|it| search.may_be_in(it.span())).for_each(|it| ahead.add(Stop::Segment(it.clone())));
        let (count, mut opened) = (ahead.stops.len(), 0);
        // Finding the setters reads everything, which is not worth it for a search of a small part.
        let mut may_narrow = query.looks_at_data() && search.of.is_none() && count * 8 >= segments.len();
        let pass_bytes = self.pass_bytes(query, &segments);
        while let Some((_, stop)) = ahead.stops.pop_last().filter(|(at, _)| search.has_room_for((at.0, u64::MAX))) {
            match stop {
                _ if !search.may_be_in(stop.span()) => {}
                Stop::Segment(segment) => {
                    progress.reach(opened, count);
                    opened += 1;
                    let chapters = self.reader.chunks(&segment).await?;
                    let wanted = chapters.iter().filter(|it| search.may_be_in(&it.span));
                    wanted.for_each(|chapter| ahead.add(Stop::Chapter(chapter.clone())));
                }
                Stop::Chapter(chapter) => search.look_through(&*self.page(&chapter).await?).await?,
            }
            if may_narrow && search.is_slower_than_a_pass(pass_bytes) {
                (search.of, may_narrow) = (self.setters(query, &segments, progress).await?, false);
            }
        }
        search.settle().await?;

        let best: Vec<Event> = search.best.into_values().rev().collect();
        let events = self.describe_all(&best[..best.len().min(limit)]).await?;
        let times = segments.iter().map(|segment| segment.span().wall_ms).filter(|times| times.0 <= times.1);
        let has_more = events.len() < best.len() || search.is_cut;
        Ok(Found { events, has_more, oldest_wall_ms: times.map(|times| times.0).min() })
    }
}

/// What is yet to be opened, by its latest time, and then in the order in which it was added.
#[derive(Default)]
struct Ahead {
    stops: BTreeMap<(i64, usize), Stop>,
    added: usize,
}

enum Stop {
    Segment(Segment),
    Chapter(Chapter),
}

impl Ahead {
    fn add(&mut self, stop: Stop) {
        self.added += 1;
        self.stops.insert((stop.span().wall_ms.1, self.added), stop);
    }
}

impl Stop {
    fn span(&self) -> &Span {
        match self {
            Stop::Segment(segment) => segment.span(),
            Stop::Chapter(chapter) => &chapter.span,
        }
    }
}

struct Search<'a> {
    queries: &'a Queries,
    query: &'a Query,
    /// Only the events of these FlowFiles can meet the query, and the births of those made from `from`.
    of: Option<IdSet>,
    from: Option<IdSet>,
    /// The newest events that meet it.
    best: BTreeMap<(i64, u64), Event>,
    most: usize,
    best_bytes: usize,
    /// Memory, and not the limit, has put an end to `best`.
    is_cut: bool,
    /// Events that may meet it, depending on their FlowFiles' histories.
    doubtful: Vec<Event>,
    misses: usize,
}

impl<'a> Search<'a> {
    fn new(queries: &'a Queries, query: &'a Query, most: usize) -> Search<'a> {
        let of = query.demands().find_map(|test| if let Test::FlowFile(id) = test { Some([*id]) } else { None });
        let (of, best) = (of.map(IdSet::from_iter), BTreeMap::new());
        Search {
            queries,
            query,
            from: of.clone(),
            of,
            best,
            most,
            best_bytes: 0,
            is_cut: false,
            doubtful: vec![],
            misses: 0,
        }
    }

    fn may_be_in(&self, span: &Span) -> bool {
        self.query.may_be_in(span)
            && (self.from.is_some() || self.of.as_ref().is_none_or(|of| span.flowfiles.meets(of)))
    }

    fn has_room_for(&self, recency: (i64, u64)) -> bool {
        self.best.len() < self.most || self.best.first_key_value().is_some_and(|(worst, _)| *worst < recency)
    }

    /// Whether, at its rate of success so far, folding histories will take longer than reading all changes once.
    fn is_slower_than_a_pass(&self, pass_bytes: u64) -> bool {
        /// Folding one event's history takes about as long as passing over this much journal.
        const FOLD_BYTES: u64 = 2000;
        let (found, misses) = (self.best.len() as u64, self.misses as u64);
        let misses_to_come = misses.max(misses * (self.most as u64 - found) / (found + 1));
        misses > 256 && misses_to_come * FOLD_BYTES > pass_bytes
    }

    async fn look_through(&mut self, page: &Page) -> Result<()> {
        let query = self.query;
        for commit in page.commits().rev().filter(|commit| query.may_be_of(*commit)) {
            for events in windows(commit.event_ids()).rev() {
                if !self.has_room_for((commit.wall_ms(), events.end - 1)) {
                    break;
                }
                let select = Select { events, of: self.of.as_ref(), from: self.from.as_ref() };
                commit.events(&select, |event| match query.may_be(event) {
                    true => self.doubtful.push(Event::new(commit, event)),
                    false => self.misses += 1,
                });
                if !query.looks_at_data() || self.doubtful.len() >= self.most.clamp(256, 2048) {
                    self.settle().await?;
                }
                self.queries.breathe().await;
            }
        }
        Ok(())
    }

    /// Keeps the doubtful events that meet the query, and looks no further into those that are too old to be kept.
    async fn settle(&mut self) -> Result<()> {
        let mut doubtful = std::mem::take(&mut self.doubtful);
        doubtful.sort_unstable_by_key(|event| std::cmp::Reverse(event.recency()));
        if !self.query.looks_at_data() {
            doubtful.into_iter().take(self.most).for_each(|event| self.keep(event));
            return Ok(());
        }
        let mut rest = &doubtful[..];
        while rest.first().is_some_and(|event| self.has_room_for(event.recency())) {
            let described = self.queries.describe(rest).await?;
            rest = &rest[described.len()..];
            for details in described {
                if self.query.is(&details) { self.keep(details.event) } else { self.misses += 1 }
            }
        }
        Ok(())
    }

    fn keep(&mut self, event: Event) {
        self.best_bytes += event.weight();
        self.best.insert(event.recency(), event);
        while self.best.len() > self.most || (self.best_bytes > ANSWER_BYTES && self.best.len() > 1) {
            if self.best.len() <= self.most {
                (self.most, self.is_cut) = (self.best.len() - 1, true);
            }
            self.best_bytes -= self.best.pop_first().map_or(0, |(_, worst)| worst.weight());
        }
    }
}
