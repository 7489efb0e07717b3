//! Which FlowFiles go together, and when a bin is closed.

use penstock_api::{Attribute, Choice, Context, FlowFile, Parked, Session};
use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;
use std::time::Duration;

pub const FRAGMENT_INDEX: Attribute = Attribute::new("fragment.index");
pub const FRAGMENT_COUNT: Attribute = Attribute::new("fragment.count");

pub struct Limits {
    /// `None` for fragments, which say how many they are.
    pub entries: Option<RangeInclusive<usize>>,
    pub bytes: RangeInclusive<u64>,
    pub max_age: Option<Duration>,
    pub max_bins: usize,
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Insertion {
    /// At the end of the bin that it closes.
    #[choice("Last in Bin")]
    Last,
    /// At the start of the next bin.
    #[choice("First in New Bin")]
    First,
    /// In a bin by itself.
    Isolated,
}

pub struct Closed {
    pub tickets: Vec<Parked>,
    pub age: Duration,
    /// As NiFi spells it.
    pub reason: &'static str,
}

/// One shard's bins.
pub struct Bins {
    limits: Limits,
    /// Whether other shards have bins for the same groups.
    is_spread: bool,
    cx: Context,
    /// Each group's bins, oldest first.
    groups: BTreeMap<String, Vec<Bin>>,
    closed: Vec<Closed>,
    /// How many bins have been opened.
    opened: u64,
    short_of_memory_since: Option<Duration>,
}

struct Bin {
    tickets: Vec<Parked>,
    bytes: u64,
    count: usize,
    entries: RangeInclusive<usize>,
    indexes: HashSet<Box<str>>,
    /// With the time that its FlowFiles have waited on other shards.
    opened_at: Duration,
    /// Orders the bins that one batch has opened, which all have the same time.
    number: u64,
    fed_at: Duration,
    /// How many FlowFiles in a row have not fitted.
    refusals: u32,
    /// Whether another shard gathers its group's remainders.
    is_away: bool,
}

impl Bins {
    pub fn new(limits: Limits, is_spread: bool, cx: &Context) -> Bins {
        Bins {
            limits,
            is_spread,
            cx: cx.clone(),
            groups: BTreeMap::new(),
            closed: vec![],
            opened: 0,
            short_of_memory_since: None,
        }
    }

    /// The FlowFile counts as that many entries.
    #[inline]
    pub fn add(
        &mut self,
        key: &str,
        file: FlowFile,
        entries: usize,
        ends: Option<Insertion>,
        session: &mut Session,
        now: Duration,
    ) {
        let (limits, size) = (&self.limits, file.size());
        let opened_at = now.saturating_sub(file.waited().unwrap_or_default());
        let is_fragment = limits.entries.is_none();
        let index = if is_fragment { file.get(FRAGMENT_INDEX).filter(|index| !index.is_empty()) } else { None };
        if size > *limits.bytes.end() || (is_fragment && index.is_none()) {
            self.closed.push(Closed { tickets: vec![session.park(file)], age: now - opened_at, reason: "UNSET" });
            return;
        }
        let bins = match self.groups.get_mut(key) {
            Some(bins) => bins,
            None => self.groups.entry(key.into()).or_default(),
        };
        let place = match ends {
            Some(Insertion::First | Insertion::Isolated) => {
                self.closed.extend((!bins.is_empty()).then(|| bins.remove(0).close(TERMINATED, now)));
                None
            }
            _ => bins.iter_mut().position(|bin| bin.admits(size, index, limits)),
        };
        let place = place.unwrap_or_else(|| {
            self.opened += 1;
            bins.push(Bin::new(limits, self.opened, now, self.is_spread && self.cx.home_of(key) != self.cx.shard()));
            bins.len() - 1
        });
        let bin = &mut bins[place];
        if let Some(index) = index {
            bin.indexes.insert(index.into());
            if let Some(count) = file.get(FRAGMENT_COUNT).and_then(|count| count.parse().ok()) {
                bin.entries = count..=count;
            }
        }
        bin.tickets.push(session.park(file));
        bin.count += entries;
        (bin.bytes, bin.opened_at, bin.fed_at) = (bin.bytes + size, bin.opened_at.min(opened_at), now);
        let reason = match ends {
            Some(Insertion::Last | Insertion::Isolated) => TERMINATED,
            _ if bin.bytes >= *limits.bytes.end() => "MAX_BYTES_THRESHOLD_REACHED",
            _ if bin.count >= *bin.entries.end() => "MAX_ENTRIES_THRESHOLD_REACHED",
            _ => return,
        };
        self.closed.push(bins.remove(place).close(reason, now));
    }

    /// When a bin may be due if nothing comes.
    pub fn next_review(&self) -> Option<Duration> {
        let settles_at = |bin: &Bin| (bin.is_away || bin.is_enough(&self.limits)).then(|| bin.fed_at + QUIET);
        let expires_at = |bin: &Bin| self.limits.max_age.map(|age| bin.opened_at + age);
        let memory_check = self.groups.first_key_value().map(|_| match self.short_of_memory_since {
            Some(since) => since + MEMORY_GRACE,
            None => self.cx.now() + MEMORY_CHECK_PERIOD,
        });
        let bins = self.groups.values().flatten();
        bins.flat_map(|bin| [settles_at(bin), expires_at(bin)]).chain([memory_check]).flatten().min()
    }

    /// Gives the bins that are to be merged now, and sends remainders home.
    pub fn review(&mut self, is_drained: bool) -> Vec<Closed> {
        /// A bin that this many FlowFiles in a row have not fitted is as full as it will get.
        const MAX_REFUSALS: u32 = 5;
        let (now, limits) = (self.cx.now(), &self.limits);
        let patience = limits.max_age.map_or(PATIENCE, |age| PATIENCE.min(age / 2));
        let is_paced = self.cx.is_paced();
        for (key, bins) in &mut self.groups {
            let verdict = |bin: &Bin| {
                let is_settled = now >= bin.fed_at + QUIET || now >= bin.opened_at + patience || is_paced;
                let is_settled = is_drained && is_settled;
                match bin.is_enough(limits) {
                    true if is_settled || bin.refusals > MAX_REFUSALS => Some("MIN_THRESHOLDS_REACHED"),
                    false if is_settled && bin.is_away => Some("UNSET"),
                    _ => limits.max_age.filter(|age| now >= bin.opened_at + *age).map(|_| "TIMEOUT"),
                }
            };
            for bin in bins.extract_if(.., |bin| verdict(bin).is_some()) {
                let reason = verdict(&bin).expect("just seen");
                self.closed.extend(bin.release(key, reason, limits, &self.cx));
            }
        }
        self.close_surplus();
        self.relieve_memory(now);
        self.groups.retain(|_, bins| !bins.is_empty());
        std::mem::take(&mut self.closed)
    }

    /// Those that meet their minimums go first, and then the oldest.
    fn close_surplus(&mut self) {
        let count: usize = self.groups.values().map(Vec::len).sum();
        let Some(last) = count.checked_sub(self.limits.max_bins + 1) else { return };
        let rank = |bin: &Bin| (!bin.is_enough(&self.limits), bin.opened_at, bin.number);
        let mut ranks: Vec<_> = self.groups.values().flatten().map(rank).collect();
        let threshold = *ranks.select_nth_unstable(last).1;
        for (key, bins) in &mut self.groups {
            let surplus = bins.extract_if(.., |bin| rank(bin) <= threshold);
            self.closed.extend(surplus.filter_map(|bin| bin.release(key, EVICTED, &self.limits, &self.cx)));
        }
    }

    /// Swapping gets a moment to help first. Light bins are not the cause, and are left alone.
    fn relieve_memory(&mut self, now: Duration) {
        const HEAVY_BYTES: u64 = 256 << 10;
        let since = self.cx.is_short_of_memory().then(|| self.short_of_memory_since.unwrap_or(now));
        self.short_of_memory_since = since.filter(|since| now < *since + MEMORY_GRACE);
        if since.is_none() || self.short_of_memory_since.is_some() {
            return;
        }
        let heaviest = |bins: &[Bin]| bins.iter().map(Bin::weight).zip(0..).max();
        let total: u64 = self.groups.values().flatten().map(Bin::weight).sum();
        if total >= HEAVY_BYTES
            && let Some(bins) = self.groups.values_mut().max_by_key(|bins| heaviest(bins))
            && let Some((_, place)) = heaviest(bins)
        {
            let count = bins[place].tickets.len();
            self.cx
                .warn(format_args!("a bin of {count} FlowFiles was closed early for lack of memory; raise --memory"));
            self.closed.push(bins.remove(place).close(EVICTED, now));
            self.short_of_memory_since = Some(now.saturating_sub(MEMORY_GRACE));
        }
    }
}

impl Bin {
    fn new(limits: &Limits, number: u64, now: Duration, is_away: bool) -> Bin {
        let (tickets, indexes) = (vec![], HashSet::new());
        let entries = limits.entries.clone().unwrap_or(usize::MAX..=usize::MAX);
        Bin { tickets, bytes: 0, count: 0, entries, indexes, opened_at: now, number, fed_at: now, refusals: 0, is_away }
    }

    #[inline]
    fn admits(&mut self, size: u64, index: Option<&str>, limits: &Limits) -> bool {
        let fits = self.bytes + size <= *limits.bytes.end() && index.is_none_or(|index| !self.indexes.contains(index));
        self.refusals = if fits { 0 } else { self.refusals.saturating_add(1) };
        fits
    }

    fn is_enough(&self, limits: &Limits) -> bool {
        self.count >= *self.entries.start() && self.bytes >= *limits.bytes.start()
    }

    /// About how much memory it holds. Small content is in memory.
    fn weight(&self) -> u64 {
        const RECORD_BYTES: u64 = 256;
        const SMALL_BYTES: u64 = 32 << 10;
        let count = self.tickets.len() as u64;
        count * RECORD_BYTES + if self.bytes <= count * SMALL_BYTES { self.bytes } else { 0 }
    }

    /// Closes it, unless it falls short and another shard may have more for it.
    fn release(self, key: &str, reason: &'static str, limits: &Limits, cx: &Context) -> Option<Closed> {
        if self.is_away && !self.is_enough(limits) {
            cx.send_home(key, self.tickets, cx.now() - self.opened_at);
            return None;
        }
        Some(self.close(reason, cx.now()))
    }

    fn close(self, reason: &'static str, now: Duration) -> Closed {
        Closed { tickets: self.tickets, age: now - self.opened_at, reason }
    }
}

/// A bin that has had nothing for this long is not waiting for the rest of a burst.
const QUIET: Duration = Duration::from_millis(50);
/// How long a trickle may keep a bin from being merged or sent home.
const PATIENCE: Duration = Duration::from_secs(1);
const MEMORY_CHECK_PERIOD: Duration = Duration::from_secs(1);
const MEMORY_GRACE: Duration = Duration::from_millis(250);
const TERMINATED: &str = "BIN_TERMINATION_SIGNAL";
const EVICTED: &str = "BIN_MANAGER_FULL";
