//! The order of a partition: a window in memory, and behind it runs in memory and blocks on disk.
//!
//! Prioritizers order the window. What lies behind it keeps the order of arrival.

use super::{Entry, Rank};
use penstock_storage::Block;
use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, BinaryHeap, VecDeque};

#[derive(Default)]
pub(crate) struct Lanes {
    /// The window of a prioritized queue. In any other, FlowFiles that were put back, which go first.
    ranked: BinaryHeap<Reverse<Ranked>>,
    head: VecDeque<Entry>,
    window_bytes: usize,
    behind: VecDeque<Run>,
    behind_bytes: usize,
    /// By the end of the penalty, and position.
    penalized: BTreeMap<(u64, u64, usize), Ranked>,
    penalized_bytes: usize,
}

/// FlowFiles on their way to disk. Nothing behind them can be taken until they are put back, in one form or the other.
pub(crate) struct Cut(pub Vec<Entry>);

enum Run {
    Resident(VecDeque<Ranked>),
    Swapped(Block),
    /// There is at most one.
    Moving,
}

struct Ranked {
    rank: Option<Rank>,
    entry: Entry,
}

impl Lanes {
    #[inline]
    pub fn push(&mut self, entry: Entry, rank: Option<Rank>) {
        if self.behind.is_empty() {
            return self.admit(Ranked { rank, entry });
        }
        self.behind_bytes += entry.weight as usize;
        match self.behind.back_mut() {
            Some(Run::Resident(run)) => run.push_back(Ranked { rank, entry }),
            _ => self.behind.push_back(Run::Resident([Ranked { rank, entry }].into())),
        }
    }

    pub fn push_block(&mut self, block: Block) {
        self.behind.push_back(Run::Swapped(block));
    }

    pub fn put_back(&mut self, entry: Entry, rank: Rank) {
        self.admit(Ranked { rank: Some(rank), entry });
    }

    /// The next FlowFile that is in memory and not penalized. It stops looking once `max_penalized_bytes` are.
    #[inline]
    pub fn pop(&mut self, uptime_ms: u64, max_penalized_bytes: usize) -> Option<Entry> {
        if !self.is_ready(uptime_ms, max_penalized_bytes) {
            return None;
        }
        self.pop_window().map(|next| next.entry)
    }

    /// Once in every few pops, the FlowFiles that those will give. Never in a queue with a prioritizer.
    #[inline]
    pub fn upcoming(&self) -> Option<impl Iterator<Item = &Entry> + Clone> {
        const STRIDE: usize = 32;
        (self.head.len() >= STRIDE && self.head.len().is_multiple_of(STRIDE)).then(|| self.head.range(..STRIDE))
    }

    /// Whether `pop` would give a FlowFile.
    #[inline]
    pub fn is_ready(&mut self, uptime_ms: u64, max_penalized_bytes: usize) -> bool {
        while let Some(due) = self.penalized.first_entry().filter(|first| first.key().0 <= uptime_ms) {
            let Ranked { rank, entry } = due.remove();
            self.penalized_bytes -= entry.weight as usize;
            self.put_back(entry, rank.unwrap_or_default());
        }
        loop {
            match self.ranked.peek().map(|first| &first.0.entry).or(self.head.front()) {
                Some(next) if next.penalized_until_ms <= uptime_ms => return true,
                Some(_) if self.penalized_bytes < max_penalized_bytes => {
                    let next = self.pop_window().expect("just seen");
                    self.penalized_bytes += next.entry.weight as usize;
                    self.penalized
                        .insert((next.entry.penalized_until_ms, next.entry.position, next.entry.slot.index()), next);
                }
                _ => return false,
            }
        }
    }

    pub fn next_penalty_end_ms(&self) -> Option<u64> {
        self.penalized.keys().next().map(|key| key.0)
    }

    pub fn has_runs_behind(&self) -> bool {
        !self.behind.is_empty()
    }

    pub fn window_count(&self) -> usize {
        self.ranked.len() + self.head.len()
    }

    pub fn resident_bytes(&self) -> usize {
        self.window_bytes + self.behind_bytes + self.penalized_bytes
    }

    pub fn is_partly_on_disk(&self) -> bool {
        self.behind.iter().any(|run| !matches!(run, Run::Resident(_)))
    }

    /// The FlowFiles that are next and, if those in memory are too few, the block that follows them.
    pub fn front(&self, most: usize) -> (Vec<Entry>, Option<Block>) {
        let mut ranked: Vec<&Ranked> = self.ranked.iter().map(|ranked| &ranked.0).collect();
        if ranked.len() > most {
            ranked.select_nth_unstable(most);
            ranked.truncate(most);
        }
        ranked.sort_unstable();
        let window = ranked.iter().map(|ranked| &ranked.entry).chain(&self.head);
        let entries: Vec<_> = window.chain(self.penalized.values().map(|it| &it.entry)).take(most).copied().collect();
        let block = match self.behind.front() {
            Some(Run::Swapped(block)) if entries.len() < most => Some(block.clone()),
            _ => None,
        };
        (entries, block)
    }

    /// For when the prioritizers have changed.
    pub fn rank_again(&mut self, rank: impl Fn(&Entry) -> Option<Rank>) {
        let mut window: Vec<_> = std::iter::from_fn(|| self.pop_window()).map(|next| next.entry).collect();
        window.sort_by_key(|entry| entry.position);
        window.into_iter().for_each(|entry| self.admit(Ranked { rank: rank(&entry), entry }));
        self.beyond_window().for_each(|waiting| waiting.rank = rank(&waiting.entry));
    }

    pub fn forget_placements(&mut self) {
        let mut ranked = std::mem::take(&mut self.ranked).into_vec();
        ranked.iter_mut().map(|it| &mut it.0.entry).chain(&mut self.head).for_each(|entry| entry.is_placed = false);
        self.ranked = ranked.into();
        self.beyond_window().for_each(|waiting| waiting.entry.is_placed = false);
    }

    /// Removes the FlowFiles in memory that meet a test.
    pub fn extract(&mut self, test: impl Fn(&Entry) -> bool) -> Vec<Entry> {
        let mut found = vec![];
        let mut keep = |entry: &Entry, bytes: &mut usize| {
            let goes = test(entry);
            *bytes -= if goes { found.push_mut(*entry).weight as usize } else { 0 };
            !goes
        };
        self.ranked.retain(|ranked| keep(&ranked.0.entry, &mut self.window_bytes));
        self.head.retain(|entry| keep(entry, &mut self.window_bytes));
        self.penalized.retain(|_, ranked| keep(&ranked.entry, &mut self.penalized_bytes));
        for run in &mut self.behind {
            if let Run::Resident(run) = run {
                run.retain(|ranked| keep(&ranked.entry, &mut self.behind_bytes));
            }
        }
        found
    }

    /// Takes about `bytes` of the FlowFiles that will be wanted last, or nothing if that would be under `least`.
    pub fn cut(&mut self, bytes: usize, least: usize) -> Option<Cut> {
        let (mut cut, mut cut_bytes) = (vec![], 0);
        let longest = self.behind.iter_mut().enumerate().filter(|_| self.behind_bytes >= least);
        let longest =
            longest.filter_map(|(index, run)| if let Run::Resident(run) = run { Some((index, run)) } else { None });
        if let Some((index, run)) = longest.max_by_key(|(_, run)| run.len()).filter(|(_, run)| !run.is_empty()) {
            while let Some(next) = run.pop_front_if(|_| cut_bytes < bytes) {
                cut_bytes += cut.push_mut(next.entry).weight as usize;
            }
            self.behind_bytes -= cut_bytes;
            if run.is_empty() {
                self.behind.remove(index);
            }
            self.behind.insert(index, Run::Moving);
            return Some(Cut(cut));
        }
        let bytes = bytes.min(self.window_bytes / 2);
        if bytes < least || self.window_count() < 2 {
            return None;
        }
        // One stays. An empty window would read the block straight back, and no one would get to take from it.
        let most = self.window_count() - 1;
        while let Some(last) = self.head.pop_back_if(|_| cut_bytes < bytes && cut.len() < most) {
            cut_bytes += cut.push_mut(last).weight as usize;
        }
        if cut_bytes < bytes {
            let mut ranked = std::mem::take(&mut self.ranked).into_vec();
            ranked.sort_unstable_by(|a, b| a.0.cmp(&b.0));
            while let Some(last) = ranked.pop_if(|_| cut_bytes < bytes && cut.len() < most) {
                cut_bytes += cut.push_mut(last.0.entry).weight as usize;
            }
            self.ranked = ranked.into();
        }
        self.window_bytes -= cut_bytes;
        self.shrink();
        self.behind.push_front(Run::Moving);
        cut.reverse();
        Some(Cut(cut))
    }

    /// The block that is next, once the window has fallen to that size. Nothing else moves until it is put back.
    pub fn take_block(&mut self, window_bytes: usize) -> Option<Block> {
        if !self.wants_block(window_bytes) {
            return None;
        }
        match std::mem::replace(&mut self.behind[0], Run::Moving) {
            Run::Swapped(block) => Some(block),
            _ => unreachable!("just seen"),
        }
    }

    #[inline]
    pub fn wants_block(&self, window_bytes: usize) -> bool {
        self.window_bytes <= window_bytes && matches!(self.behind.front(), Some(Run::Swapped(_)))
    }

    /// Ends a move with a block in its place.
    pub fn land_block(&mut self, block: Block) {
        *self.moving() = Run::Swapped(block);
    }

    /// Ends a move with FlowFiles in memory in its place.
    pub fn land(&mut self, files: impl Iterator<Item = (Entry, Option<Rank>)>) {
        let run: VecDeque<Ranked> = files.map(|(entry, rank)| Ranked { rank, entry }).collect();
        self.behind_bytes += run.iter().map(|ranked| ranked.entry.weight as usize).sum::<usize>();
        *self.moving() = Run::Resident(run);
        while let Some(Run::Resident(run)) = self.behind.pop_front_if(|run| matches!(run, Run::Resident(_))) {
            for ranked in run {
                self.behind_bytes -= ranked.entry.weight as usize;
                self.admit(ranked);
            }
        }
    }

    fn beyond_window(&mut self) -> impl Iterator<Item = &mut Ranked> {
        let runs = self.behind.iter_mut().filter_map(|run| if let Run::Resident(run) = run { Some(run) } else { None });
        runs.flatten().chain(self.penalized.values_mut())
    }

    fn moving(&mut self) -> &mut Run {
        // A move is at the front or next to the back, however many blocks lie between.
        let is_first = matches!(self.behind.front(), Some(Run::Moving));
        let index = if is_first { Some(0) } else { self.behind.iter().rposition(|run| matches!(run, Run::Moving)) };
        &mut self.behind[index.expect("a move is under way")]
    }

    #[inline]
    fn admit(&mut self, next: Ranked) {
        self.window_bytes += next.entry.weight as usize;
        if next.rank.is_some() { self.ranked.push(Reverse(next)) } else { self.head.push_back(next.entry) }
    }

    #[inline]
    fn pop_window(&mut self) -> Option<Ranked> {
        let next = self
            .ranked
            .pop()
            .map(|first| first.0)
            .or_else(|| Some(Ranked { rank: None, entry: self.head.pop_front()? }))?;
        self.window_bytes -= next.entry.weight as usize;
        if self.window_bytes == 0 {
            self.shrink();
        }
        Some(next)
    }

    /// Otherwise each queue of a large flow would keep the room of its worst moment, outside the budget.
    fn shrink(&mut self) {
        const KEPT: usize = 32;
        self.ranked.shrink_to(KEPT.max(2 * self.ranked.len()));
        self.head.shrink_to(KEPT.max(2 * self.head.len()));
    }
}

impl Ord for Ranked {
    fn cmp(&self, other: &Self) -> Ordering {
        (&self.rank, self.entry.position).cmp(&(&other.rank, other.entry.position))
    }
}

impl PartialOrd for Ranked {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Ranked {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Ranked {}
