//! The order that a connection's prioritizers give.

use crate::{Key, Prioritizer};
use penstock_storage::Record;

/// The least goes first. Ties go by arrival.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank(Box<[Part]>);

/// NiFi puts priorities that are numbers before those that are text, and both before none.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Number(i64, i64),
    Text(Box<str>),
    Missing,
}

impl Rank {
    #[inline]
    pub fn of(record: &Record, prioritizers: &[Prioritizer]) -> Option<Rank> {
        const PRIORITY: Key<'_> = Key::new("priority");
        let part = |prioritizer: &Prioritizer| match prioritizer {
            Prioritizer::FirstInFirstOut => Part::Number(record.position as i64, 0),
            Prioritizer::OldestFirst => Part::Number(record.lineage_wall_ms, record.id as i64),
            Prioritizer::NewestFirst => Part::Number(-record.lineage_wall_ms, -(record.id as i64)),
            Prioritizer::PriorityAttribute => match record.attributes.find(PRIORITY).flatten() {
                Some(text) => {
                    text.trim().parse().map_or_else(|_| Part::Text(text.into()), |number| Part::Number(number, 0))
                }
                None => Part::Missing,
            },
        };
        match prioritizers {
            [] | [Prioritizer::FirstInFirstOut, ..] => None,
            _ => Some(Rank(prioritizers.iter().map(part).collect())),
        }
    }
}
