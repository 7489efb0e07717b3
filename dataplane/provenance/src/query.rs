//! What a search asks for.

use crate::event::has_transit_uri;
use crate::{Details, Kind};
use penstock_storage::attributes::{self, Key};
use penstock_storage::provenance::{Change, Commit, Event, Span};
use std::ops::RangeInclusive;
use std::sync::Arc;
use wildmatch::WildMatch;

/// An event must meet all of it.
#[derive(Clone)]
pub struct Query {
    pub wall_ms: RangeInclusive<i64>,
    /// Of the content after the event.
    pub size: RangeInclusive<u64>,
    pub terms: Vec<Term>,
    /// The components whose events the asker may see.
    pub components: Components,
    /// At most [`Query::MAX_LIMIT`].
    pub limit: usize,
}

/// Says yes or no to a component's key.
pub type Components = Arc<dyn Fn(u64) -> bool + Send + Sync>;

#[derive(Clone)]
pub struct Term {
    pub test: Test,
    /// It asks for the events that fail the test.
    pub is_inverse: bool,
}

#[derive(Clone)]
pub enum Test {
    Component(u64),
    Kind(Kind),
    /// The event is this FlowFile's, or is the birth of one that was made from it.
    FlowFile(u64),
    Relationship(Pattern),
    TransitUri(Pattern),
    Reason(Pattern),
    /// An attribute's name, and its value after the event.
    Attribute(String, Pattern),
}

/// As in NiFi, case does not matter, `*` is any text and `?` is any character.
#[derive(Clone)]
pub struct Pattern {
    text: String,
    /// `None` where a plain comparison does.
    wild: Option<WildMatch>,
}

impl Default for Query {
    fn default() -> Query {
        let components = Arc::new(|_| true);
        Query { wall_ms: i64::MIN..=i64::MAX, size: ANY_SIZE, terms: vec![], components, limit: 1000 }
    }
}

impl Query {
    pub const MAX_LIMIT: usize = 10_000;

    pub fn with(mut self, test: Test) -> Query {
        self.terms.push(Term { test, is_inverse: false });
        self
    }

    /// Whether it takes a FlowFile's history to know that an event meets it. Its answer then tells of the data.
    pub fn looks_at_data(&self) -> bool {
        self.size != ANY_SIZE || self.terms.iter().any(|term| matches!(term.test, Test::Attribute(..)))
    }

    /// The tests that an event must pass.
    pub(crate) fn demands(&self) -> impl Iterator<Item = &Test> {
        self.terms.iter().filter(|term| !term.is_inverse).map(|term| &term.test)
    }

    pub(crate) fn may_be_in(&self, span: &Span) -> bool {
        span.has_time(&self.wall_ms)
            && self.demands().all(|test| match *test {
                Test::Component(key) => span.has_component(key),
                Test::Kind(kind) => span.has_kind(kind),
                Test::FlowFile(id) => span.flowfiles.contains(id) || span.parents.contains(id),
                _ => true,
            })
    }

    pub(crate) fn may_be_of(&self, commit: Commit<'_>) -> bool {
        self.wall_ms.contains(&commit.wall_ms())
            && self.holds(|test| if let Test::Component(key) = test { Some(*key == commit.component()) } else { None })
            && self.demands().all(|test| !matches!(test, Test::Kind(kind) if !commit.may_have(*kind)))
            && (self.components)(commit.component())
    }

    /// As far as the event itself tells.
    pub(crate) fn may_be(&self, event: &Event<'_>) -> bool {
        let size = event.change.and_then(|change| change.content).filter(|_| self.size != ANY_SIZE);
        size.is_none_or(|content| self.size.contains(&content.size()))
            && self.holds(|test| match test {
                Test::Component(_) => None,
                Test::Kind(kind) => Some(*kind == event.kind),
                Test::FlowFile(id) => Some(*id == event.flowfile || event.parents().any(|parent| parent == *id)),
                Test::Relationship(pattern) => Some(pattern.matches(event.change.map_or("", |it| it.relationship))),
                Test::TransitUri(pattern) => Some(has_transit_uri(event.kind) && pattern.matches(event.detail)),
                Test::Reason(pattern) => Some(!has_transit_uri(event.kind) && pattern.matches(event.detail)),
                Test::Attribute(name, pattern) => {
                    Some(value_set(&event.change?, name.into())?.is_some_and(|value| pattern.matches(value)))
                }
            })
    }

    /// The rest, for an event that [`Query::may_be`] has let through.
    pub(crate) fn is(&self, details: &Details) -> bool {
        let after = &details.after;
        (self.size == ANY_SIZE || after.content.is_some_and(|content| self.size.contains(&content.size)))
            && self.holds(|test| match test {
                Test::Attribute(name, pattern) => {
                    Some(after.attributes.get(name).is_some_and(|it| pattern.matches(it)))
                }
                _ => None,
            })
    }

    /// Whether no term fails, given the outcome of each test that can be made.
    fn holds(&self, outcome: impl Fn(&Test) -> Option<bool>) -> bool {
        self.terms.iter().all(|term| outcome(&term.test) != Some(term.is_inverse))
    }
}

impl Pattern {
    pub fn new(text: &str) -> Pattern {
        let is_plain = text.is_ascii() && !text.contains(['*', '?']);
        Pattern { text: text.into(), wild: (!is_plain).then(|| WildMatch::new_case_insensitive(text)) }
    }

    #[inline]
    pub fn matches(&self, text: &str) -> bool {
        self.wild.as_ref().map_or_else(|| self.text.eq_ignore_ascii_case(text), |wild| wild.matches(text))
    }

    /// Its text, if it has no wildcard.
    pub(crate) fn literal(&self) -> Option<&str> {
        self.wild.is_none().then_some(&self.text)
    }

    pub(crate) fn may_match_a_uuid(&self) -> bool {
        self.text.chars().all(|it| it.is_ascii_hexdigit() || "-*?".contains(it))
    }
}

const ANY_SIZE: RangeInclusive<u64> = 0..=u64::MAX;

/// `Some(None)` if the change removed the attribute, and `None` if it left it alone.
#[inline]
pub(crate) fn value_set<'a>(change: &Change<'a>, key: Key<'_>) -> Option<Option<&'a str>> {
    change.attributes.iter().rev().find_map(|packed| attributes::find(packed, key))
}
