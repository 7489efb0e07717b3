//! Following provenance as it is made, and leaving nothing out.

use crate::queries::windows;
use crate::{Details, Event, Kind, Queries, Result};
use penstock_storage::provenance::{Segment, Select};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// A place in each shard's events. It stays valid over restarts, whatever the number of shards. The default is before
/// the oldest event that is kept.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    /// For each shard, the lowest id that has not been passed.
    next: BTreeMap<u32, u64>,
}

impl Cursor {
    /// Whether it has passed all that another has.
    pub fn has_reached(&self, other: &Cursor) -> bool {
        other.next.iter().all(|(shard, next)| self.next.get(shard).unwrap_or(&0) >= next)
    }
}

/// Says yes or no to a component's key and a kind of event.
pub type Wanted = Arc<dyn Fn(u64, Kind) -> bool + Send + Sync>;

impl Queries {
    /// The place after all that is durable now.
    pub async fn end(&self) -> Result<Cursor> {
        let mut cursor = Cursor::default();
        for segment in self.reader.segments().await? {
            let next = cursor.next.entry(segment.shard()).or_default();
            *next = segment.span().events.1.max(*next);
        }
        Ok(cursor)
    }

    /// Whether the events that came straight after a place may have been deleted.
    pub async fn has_lapsed(&self, cursor: &Cursor) -> Result<bool> {
        let mut oldest = BTreeMap::new();
        for segment in self.reader.segments().await?.iter().filter(|it| it.span().has_events(&(0..u64::MAX))) {
            oldest.entry(segment.shard()).or_insert(segment.span().events.0);
        }
        Ok(cursor.next.iter().any(|(shard, next)| *next > 0 && oldest.get(shard).is_some_and(|first| first > next)))
    }

    /// Up to `limit` events after a place, and the place after them. It may pass over unwanted events and give none:
    /// only a cursor that has not moved has reached the end. Each shard's events come in order.
    pub async fn tail(&self, mut cursor: Cursor, limit: usize, wanted: &Wanted) -> Result<(Vec<Details>, Cursor)> {
        let mut ahead = BTreeMap::<u32, Vec<Segment>>::new();
        for segment in self.reader.segments().await? {
            if segment.span().has_events(&(cursor.next.get(&segment.shard()).copied().unwrap_or(0)..u64::MAX)) {
                ahead.entry(segment.shard()).or_default().push(segment);
            }
        }
        // Those that are furthest behind come first, so that none starves when the limit is small.
        let mut ahead: Vec<_> = ahead.into_iter().collect();
        ahead.sort_by_key(|(shard, _)| cursor.next.get(shard).copied());
        let (mut all, mut bytes) = (vec![], 0);
        for (shards_left, (shard, segments)) in (1..=ahead.len()).rev().zip(ahead) {
            let share = (limit - all.len()).div_ceil(shards_left);
            if share == 0 || bytes > crate::queries::ANSWER_BYTES {
                break;
            }
            let next = cursor.next.entry(shard).or_default();
            let events = self.following(segments, next, share, wanted).await?;
            if !events.is_empty() {
                let described = self.describe(&events).await?;
                *next = events.get(described.len()).map_or(*next, |left_out| left_out.id);
                bytes += described.iter().map(Details::weight).sum::<usize>();
                all.extend(described);
            }
        }
        Ok((all, cursor))
    }

    /// One shard's next events. It moves `next` past them.
    async fn following(
        &self,
        segments: Vec<Segment>,
        next: &mut u64,
        most: usize,
        wanted: &Wanted,
    ) -> Result<Vec<Event>> {
        /// So that a long stretch with nothing wanted in it is not read again after a stop.
        const MOST_PAGES: usize = 256;
        let (rest, mut found) = (*next..u64::MAX, Vec::<Event>::new());
        let mut pages = self.pages_of(segments, |span| span.has_events(&rest));
        let mut pages_with_news = 0;
        while pages_with_news < MOST_PAGES
            && let Some(page) = pages.next().await?
        {
            let before = *next;
            for commit in page.commits() {
                let ids = commit.event_ids();
                for events in windows(ids.start.max(*next)..ids.end) {
                    *next = events.end;
                    let known = found.len();
                    commit.events(&Select { events, ..Select::ALL }, |event| {
                        found.extend(wanted(event.component, event.kind).then(|| Event::new(commit, event)));
                    });
                    found[known..].sort_unstable_by_key(|event| event.id);
                    if found.len() >= most {
                        *next = found.get(most).map_or(*next, |left_out| left_out.id);
                        found.truncate(most);
                        return Ok(found);
                    }
                    self.breathe().await;
                }
            }
            pages_with_news += usize::from(*next != before);
        }
        Ok(found)
    }
}
