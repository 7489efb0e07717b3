//! Sets of FlowFile ids, as runs. Ids mostly come in runs, and a FlowFile that waited long is a run of its own.

use rkyv::{Archive, Deserialize, Serialize};
use std::ops::Range;

/// After adding to it, call [`IdSet::settle`] before asking it anything.
#[derive(Archive, Serialize, Deserialize, Clone, Debug, Default)]
pub struct IdSet {
    /// The first id of each, and one past the last.
    runs: Vec<(u64, u64)>,
}

impl IdSet {
    #[inline]
    pub fn add(&mut self, ids: Range<u64>) {
        match self.runs.last_mut() {
            _ if ids.is_empty() => {}
            Some(last) if (last.0..=last.1).contains(&ids.start) => last.1 = last.1.max(ids.end),
            _ => self.runs.push((ids.start, ids.end)),
        }
    }

    /// Adds an id, and perhaps a few below it, which keeps every other FlowFile of a batch from being a run.
    #[inline]
    pub(crate) fn add_near(&mut self, id: u64) {
        const NEAR: u64 = 64;
        match self.runs.last_mut() {
            Some(last) if id >= last.0 && id.saturating_sub(NEAR) < last.1 => last.1 = last.1.max(id.saturating_add(1)),
            _ => self.runs.push((id, id.saturating_add(1))),
        }
    }

    pub fn add_all(&mut self, other: &IdSet) {
        self.runs.extend(&other.runs);
    }

    /// Puts the runs in order. If there are more than `most`, it fills the narrowest gaps, and so gains ids.
    pub fn settle(&mut self, most: usize) {
        self.runs.sort_unstable();
        self.fill_gaps(0);
        if let Some(excess) = self.runs.len().checked_sub(most.saturating_add(1)) {
            let mut gaps: Vec<u64> = self.runs.windows(2).map(|pair| pair[1].0 - pair[0].1).collect();
            self.fill_gaps(*gaps.select_nth_unstable(excess).1);
        }
        self.runs.shrink_to_fit();
    }

    pub fn runs(&self) -> usize {
        self.runs.len()
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    #[inline]
    pub fn contains(&self, id: u64) -> bool {
        self.runs.get(self.runs.partition_point(|run| run.1 <= id)).is_some_and(|run| run.0 <= id)
    }

    pub fn meets(&self, other: &IdSet) -> bool {
        let (few, many) = if self.runs.len() < other.runs.len() { (self, other) } else { (other, self) };
        few.runs.iter().any(|run| many.within(run.0..run.1).next().is_some())
    }

    /// Its runs, cut to a range.
    pub fn within(&self, ids: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let later = &self.runs[self.runs.partition_point(|run| run.1 <= ids.start)..];
        later.iter().map(move |run| run.0.max(ids.start)..run.1.min(ids.end)).take_while(|run| !run.is_empty())
    }

    fn fill_gaps(&mut self, widest: u64) {
        self.runs.dedup_by(|next, kept| {
            let joins = next.0.saturating_sub(kept.1) <= widest;
            kept.1 = if joins { kept.1.max(next.1) } else { kept.1 };
            joins
        });
    }
}

impl FromIterator<u64> for IdSet {
    fn from_iter<I: IntoIterator<Item = u64>>(ids: I) -> IdSet {
        let mut set = IdSet::default();
        ids.into_iter().for_each(|id| set.add(id..id.saturating_add(1)));
        set.settle(usize::MAX);
        set
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_exact_until_it_must_shrink_and_never_loses_an_id() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let ids: Vec<u64> = (0..random.usize(..60)).map(|_| random.u64(..2000)).collect();
            let exact: IdSet = ids.iter().copied().collect();
            assert!((0..2000).all(|id| exact.contains(id) == ids.contains(&id)));
            let other: IdSet = (0..5).map(|_| random.u64(..2000)).collect();
            assert_eq!(exact.meets(&other), ids.iter().any(|id| other.contains(*id)));

            let (mut rough, most) = (IdSet::default(), random.usize(1..9));
            ids.iter().for_each(|id| rough.add_near(*id));
            rough.settle(most);
            assert!(rough.runs() <= most && ids.iter().all(|id| rough.contains(*id)));
        }
    }

    #[test]
    fn an_old_flowfile_does_not_claim_all_the_ids_since() {
        let mut set: IdSet = [7].into_iter().chain((1_000_000..1_001_000).step_by(3)).collect();
        set.settle(4);
        assert!(set.contains(7) && !set.contains(500_000));
    }
}
