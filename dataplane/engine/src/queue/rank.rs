//! The order that a connection's prioritizers give.

use crate::{Key, Prioritizer};
use penstock_storage::Record;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The least goes first. Ties go by arrival.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank(Box<[Priority]>);

/// NiFi puts priorities that are numbers before those that are text, and both before none.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// The second breaks ties.
    Number(i64, i64),
    Text(Box<str>),
    Missing,
}

/// A bundle's own prioritizer.
#[derive(Debug)]
pub struct Ranking {
    pub name: &'static str,
    pub description: &'static str,
    /// It is called as a FlowFile enters a queue, so it must be quick. The least goes first, and one that panics last.
    pub rank: fn(&Candidate<'_>) -> Priority,
}

/// What a prioritizer sees of a FlowFile.
pub struct Candidate<'a>(&'a Record);

impl Candidate<'_> {
    /// It lacks `uuid`, and `filename` and `path` unless they were set.
    pub fn get<'k>(&self, key: impl Into<Key<'k>>) -> Option<&str> {
        self.0.attributes.find(key.into()).flatten()
    }

    pub fn size(&self) -> u64 {
        self.0.content.size()
    }

    /// Milliseconds since 1970.
    pub fn lineage_wall_ms(&self) -> i64 {
        self.0.lineage_wall_ms
    }
}

impl PartialEq for Ranking {
    fn eq(&self, other: &Ranking) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Ranking {}

impl Rank {
    #[inline]
    pub fn of(record: &Record, prioritizers: &[Prioritizer]) -> Option<Rank> {
        const PRIORITY: Key<'_> = Key::new("priority");
        let part = |prioritizer: &Prioritizer| match prioritizer {
            Prioritizer::FirstInFirstOut => Priority::Number(record.position as i64, 0),
            Prioritizer::OldestFirst => Priority::Number(record.lineage_wall_ms, record.id as i64),
            Prioritizer::NewestFirst => Priority::Number(-record.lineage_wall_ms, -(record.id as i64)),
            Prioritizer::PriorityAttribute => match record.attributes.find(PRIORITY).flatten() {
                Some(text) => text
                    .trim()
                    .parse()
                    .map_or_else(|_| Priority::Text(text.into()), |number| Priority::Number(number, 0)),
                None => Priority::Missing,
            },
            Prioritizer::Custom(custom) => {
                catch_unwind(AssertUnwindSafe(|| (custom.rank)(&Candidate(record)))).unwrap_or(Priority::Missing)
            }
        };
        match prioritizers {
            [] | [Prioritizer::FirstInFirstOut, ..] => None,
            _ => Some(Rank(prioritizers.iter().map(part).collect())),
        }
    }
}
