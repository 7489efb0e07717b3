//! Events as they are given out. Components and connections are their storage keys, and FlowFiles their ids.

use crate::Kind;
use penstock_storage::provenance::{self as stored, Commit, Place};
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// Unique on the node for ever. Ids rise on each shard and from one start to the next, with gaps.
    pub id: u64,
    pub kind: Kind,
    pub wall_ms: i64,
    pub component: u64,
    pub flowfile: u64,
    /// The FlowFiles that it was made from, if this is its birth.
    pub parents: Vec<u64>,
    /// A transit URI, or a reason.
    pub detail: String,
    /// Empty for a child that a large split wrote straight to disk.
    pub relationship: String,
    /// How many commits had changed the FlowFile since its birth.
    pub version: u32,
    /// Someone only looked at the FlowFile.
    pub is_aside: bool,
    /// The first id of its commit.
    pub(crate) commit: u64,
}

/// An event, with the FlowFile as it was on either side of the event's commit.
#[derive(Clone, Debug)]
pub struct Details {
    pub event: Event,
    /// What the component took. For a fork or a clone that is the parent. Other births have none.
    pub before: Option<State>,
    pub after: State,
    pub lineage_wall_ms: Option<i64>,
}

#[derive(Clone, Debug)]
pub struct State {
    pub flowfile: u64,
    pub version: u32,
    /// `None` once it is dropped.
    pub queue: Option<u64>,
    pub attributes: BTreeMap<String, String>,
    /// `None` if the event that gave it its content is no longer kept.
    pub content: Option<Archived>,
    /// False if earlier events are no longer kept. Then it has only the attributes that were set since.
    pub is_complete: bool,
}

/// Content that a FlowFile once had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Archived {
    pub size: u64,
    /// `None` for small content, which is kept with its event.
    pub place: Option<Place>,
    /// False if it is known to be gone. Only reading it shows for sure that it is not.
    pub is_kept: bool,
    /// The change that set it.
    pub(crate) flowfile: u64,
    pub(crate) version: u32,
}

impl Event {
    /// The detail, if this kind of event has a transit URI for one.
    pub fn transit_uri(&self) -> Option<&str> {
        Some(self.detail.as_str()).filter(|uri| has_transit_uri(self.kind) && !uri.is_empty())
    }

    /// The detail, if it is no transit URI.
    pub fn reason(&self) -> Option<&str> {
        Some(self.detail.as_str()).filter(|text| !has_transit_uri(self.kind) && !text.is_empty())
    }

    pub(crate) fn new(commit: Commit<'_>, event: &stored::Event<'_>) -> Event {
        Event {
            id: event.id,
            kind: event.kind,
            wall_ms: event.wall_ms,
            component: event.component,
            flowfile: event.flowfile,
            parents: event.parents().collect(),
            detail: event.detail.into(),
            relationship: event.change.map_or("", |change| change.relationship).into(),
            version: event.version,
            is_aside: event.change.is_none() && !event.kind.begins() && !event.kind.ends(),
            commit: commit.first_event(),
        }
    }

    /// Greater for a newer event.
    pub(crate) fn recency(&self) -> (i64, u64) {
        (self.wall_ms, self.id)
    }

    /// About how much memory it takes.
    pub fn weight(&self) -> usize {
        size_of::<Event>() + size_of_val(&self.parents[..]) + self.detail.len() + self.relationship.len()
    }
}

impl Archived {
    /// Whether the two are known to be the same bytes.
    pub fn is(&self, other: &Archived) -> bool {
        (self.flowfile, self.version) == (other.flowfile, other.version)
            || self.place.is_some() && (self.place, self.size) == (other.place, other.size)
    }
}

impl Details {
    /// About how much memory it takes.
    pub fn weight(&self) -> usize {
        let attributes = self.before.iter().chain([&self.after]).flat_map(|state| &state.attributes);
        self.event.weight() + attributes.map(|(name, value)| name.len() + value.len() + 64).sum::<usize>()
    }
}

pub(crate) fn has_transit_uri(kind: Kind) -> bool {
    matches!(kind, Kind::Receive | Kind::Send | Kind::Fetch | Kind::Download | Kind::Upload | Kind::RemoteInvocation)
}
