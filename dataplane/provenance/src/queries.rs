//! What all questions share: the reader, and the ways through its pages.

use crate::pace::Pace;
use crate::{Archived, Claim, Details, Error, Event, Result};
use penstock_engine::Uuids;
use penstock_storage::provenance::{Chapter, IdSet, Page, Reader, Segment, Select, Span};
use penstock_storage::{Host, Node, yield_now};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

/// Answers questions on the thread that made it, for a node that is running or stopped.
pub struct Queries {
    pub(crate) host: Rc<dyn Host>,
    pub(crate) node: Arc<Node>,
    pub(crate) uuids: Uuids,
    pub(crate) reader: Reader,
    pace: Option<Pace>,
}

/// The most memory that one answer takes. One that would take more is cut short, and says so.
pub(crate) const ANSWER_BYTES: usize = 32 << 20;

impl Queries {
    /// It reads slowly while the node is busy.
    pub fn new(host: Rc<dyn Host>, node: Arc<Node>) -> Queries {
        Queries { pace: Some(Pace::default()), ..Queries::unpaced(host, node) }
    }

    /// For following a cursor, which has to keep up with the journal.
    pub fn unpaced(host: Rc<dyn Host>, node: Arc<Node>) -> Queries {
        Queries { reader: Reader::new(host.clone(), node.clone()), uuids: Uuids::of(&node), host, node, pace: None }
    }

    /// One event. It reads the start of its content, so that [`Archived::is_kept`] can be relied on.
    pub async fn event(&self, id: u64) -> Result<Details> {
        let (select, mut found) = (Select { events: id..id.saturating_add(1), ..Select::ALL }, None);
        let mut pages = self.pages(|span| span.has_events(&select.events)).await?;
        while let Some(page) = pages.next().await? {
            page.commits().for_each(|it| it.events(&select, |event| found = Some(Event::new(it, event))));
        }
        let mut details = self.describe(&[found.ok_or(Error::NoEvent(id))?]).await?.swap_remove(0);
        let states = details.before.iter_mut().chain([&mut details.after]);
        for content in states.filter_map(|state| state.content.as_mut()).filter(|content| content.place.is_some()) {
            content.is_kept = match async { self.read(&mut self.claim(*content).await?).await }.await {
                Err(Error::NoContent) => false,
                other => other.map(|_| true)?,
            };
        }
        Ok(details)
    }

    /// Finds content, to [read](Queries::read) it.
    pub async fn claim(&self, content: Archived) -> Result<Claim> {
        let (ids, mut claim) = (IdSet::from_iter([content.flowfile]), None);
        self.changes(&ids, |_, change| {
            if change.version == content.version {
                claim = change.content.map(|content| content.claim());
            }
            claim.is_none()
        })
        .await?;
        claim.ok_or(Error::NoContent)
    }

    /// The next stretch of content, whose checksum holds. `None` at the end.
    pub async fn read(&self, claim: &mut Claim) -> Result<Option<Vec<u8>>> {
        match claim.next(&*self.host, &self.node).await {
            Err(penstock_storage::Error::Refused(_)) => Err(Error::NoContent),
            other => Ok(other?),
        }
    }

    /// The pages that may hold something, as of now, by generation, then shard, then time.
    pub(crate) async fn pages<F: Fn(&Span) -> bool>(&self, wanted: F) -> Result<Pages<'_, F>> {
        Ok(self.pages_of(self.reader.segments().await?, wanted))
    }

    pub(crate) fn pages_of<F: Fn(&Span) -> bool>(&self, mut segments: Vec<Segment>, wanted: F) -> Pages<'_, F> {
        segments.retain(|segment| wanted(segment.span()));
        Pages { queries: self, segments: segments.into_iter(), chapters: vec![], wanted }
    }

    pub(crate) async fn page(&self, chapter: &Chapter) -> Result<Rc<Page>> {
        if let Some(pace) = &self.pace {
            pace.keep(&*self.host, &self.reader).await;
        }
        self.breathe().await;
        Ok(self.reader.read(chapter).await?)
    }

    /// Lets other questions have a turn, and lets this one be cancelled.
    pub(crate) async fn breathe(&self) {
        if self.host.should_yield() {
            yield_now().await;
        }
    }
}

pub(crate) struct Pages<'a, F> {
    queries: &'a Queries,
    segments: std::vec::IntoIter<Segment>,
    /// What is left of the current segment, last first.
    chapters: Vec<Chapter>,
    wanted: F,
}

impl<F: Fn(&Span) -> bool> Pages<'_, F> {
    pub async fn next(&mut self) -> Result<Option<Rc<Page>>> {
        loop {
            if let Some(chapter) = self.chapters.pop() {
                return self.queries.page(&chapter).await.map(Some);
            }
            let Some(segment) = self.segments.next() else { return Ok(None) };
            let chapters = self.queries.reader.chunks(&segment).await?;
            self.chapters.extend(chapters.iter().rev().filter(|it| (self.wanted)(&it.span)).cloned());
        }
    }
}

/// A commit's event ids, a bounded number at a time. One commit can stand for many millions of events.
pub(crate) fn windows(ids: Range<u64>) -> impl DoubleEndedIterator<Item = Range<u64>> {
    const WIDTH: u64 = 1 << 14;
    let count = ids.end.saturating_sub(ids.start).div_ceil(WIDTH);
    (0..count).map(move |index| ids.start + index * WIDTH).map(move |start| start..start + WIDTH.min(ids.end - start))
}
