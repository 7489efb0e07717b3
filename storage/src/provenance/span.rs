//! Summing up what frames hold.

use super::{IdSet, Kind, ids_needed};
use crate::format::entry::{ArchivedSource, Chunk, Commit, Restore, SAME_CONTENT, Span};
use crate::format::frame::Frame;
use crate::record::NOWHERE;
use std::borrow::Borrow;
use std::ops::{Range, RangeInclusive};

/// The journal has a commit as it was built and everyone else has it as it is stored, and the two share no trait.
macro_rules! add_commit {
    ($span:expr, $commit:expr) => {{
        let (span, commit) = ($span, $commit);
        let count = ids_needed(commit.changes.len(), commit.facts.iter().map(|fact| u32::from(fact.count)));
        if count > 0 {
            let (first, wall_ms) = (u64::from(commit.first_event), i64::from(commit.wall_ms));
            span.widen((wall_ms, wall_ms), (first, first.saturating_add(count)));
            let (word, mask) = component_bit(commit.component.into());
            span.components[word] |= mask;
            span.kinds |= bit(if commit.routing { Kind::Route } else { Kind::Transfer });
            span.kinds |= if commit.routes.iter().any(|route| route.queue == NOWHERE) { bit(Kind::Drop) } else { 0 };
        }
        for change in commit.changes.iter() {
            span.flowfiles.add_near(change.id.into());
            if change.version != 0 {
                span.kinds |= if change.content != SAME_CONTENT { bit(Kind::ContentModified) } else { 0 };
                span.kinds |= if change.attribute_bytes != 0 { bit(Kind::AttributesModified) } else { 0 };
            }
        }
        for birth in commit.births.iter() {
            if birth.parent == 0 {
                span.kinds |= bit(Kind::Create);
            } else {
                span.kinds |= bit(if birth.is_clone { Kind::Clone } else { Kind::Fork });
                span.parents.add_near(birth.parent.into());
            }
        }
        for fact in commit.facts.iter() {
            let first = u64::from(fact.first);
            span.kinds |= 1u32.checked_shl(fact.kind.into()).unwrap_or(0);
            span.flowfiles.add(first..first.saturating_add(u32::from(fact.count).into()));
            fact.related.iter().for_each(|id| span.parents.add_near(u64::from(*id)));
        }
    }};
}

impl Span {
    pub fn has_kind(&self, kind: Kind) -> bool {
        self.kinds & bit(kind) != 0
    }

    pub fn has_component(&self, key: u64) -> bool {
        let (word, mask) = component_bit(key);
        self.components[word] & mask != 0
    }

    pub fn has_time(&self, wall_ms: &RangeInclusive<i64>) -> bool {
        self.wall_ms.0.max(*wall_ms.start()) <= self.wall_ms.1.min(*wall_ms.end())
    }

    pub fn has_events(&self, ids: &Range<u64>) -> bool {
        self.events.0.max(ids.start) < self.events.1.min(ids.end)
    }

    #[inline]
    pub(crate) fn add_commit(&mut self, commit: &Commit) {
        add_commit!(self, commit);
    }

    /// Says whether provenance has a use for the frame.
    pub(super) fn add_frame(&mut self, frame: &Frame, file: &[u8]) -> bool {
        if let commits @ [_, ..] = frame.commits(file) {
            for commit in commits {
                add_commit!(&mut *self, commit);
            }
            return commits.iter().any(|commit| !(commit.changes.is_empty() && commit.facts.is_empty()));
        }
        let brood = frame.open::<Restore>(file).filter(|restore| matches!(restore.source, ArchivedSource::Brood(_)));
        brood.inspect(|brood| brood.files.rows.iter().for_each(|row| self.flowfiles.add_near(row.id.into()))).is_some()
    }

    /// That of a whole segment. It fits in the first block of a file.
    pub(super) fn over(chunks: &[impl Borrow<Chunk>]) -> Span {
        let mut all = Span::default();
        for Chunk { span, .. } in chunks.iter().map(Borrow::borrow) {
            all.widen(span.wall_ms, span.events);
            all.kinds |= span.kinds;
            all.components.iter_mut().zip(span.components).for_each(|(word, other)| *word |= other);
            all.flowfiles.add_all(&span.flowfiles);
            all.parents.add_all(&span.parents);
        }
        all.flowfiles.settle(128);
        all.parents.settle(64);
        all
    }

    /// Makes it small enough that a segment's index takes at most a 256th of it.
    pub(super) fn settle(&mut self) {
        self.flowfiles.settle(32);
        self.parents.settle(16);
    }

    #[inline]
    fn widen(&mut self, wall_ms: (i64, i64), events: (u64, u64)) {
        self.wall_ms = (self.wall_ms.0.min(wall_ms.0), self.wall_ms.1.max(wall_ms.1));
        self.events = (self.events.0.min(events.0), self.events.1.max(events.1));
    }
}

impl Default for Span {
    fn default() -> Span {
        Span {
            wall_ms: (i64::MAX, i64::MIN),
            events: (u64::MAX, 0),
            kinds: 0,
            components: [0; 4],
            flowfiles: IdSet::default(),
            parents: IdSet::default(),
        }
    }
}

fn bit(kind: Kind) -> u32 {
    1 << kind as u32
}

fn component_bit(key: u64) -> (usize, u64) {
    (key as usize / 64 % 4, 1 << (key % 64))
}
