//! The counters of every component and connection, once a minute, for NiFi's five-minute figures and their history.

use crate::{Control, lock, wall_ms};
use penstock_engine::Layout;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

#[derive(Default)]
pub struct Samples {
    /// The time of each round that is kept. The last has the number `rounds`.
    times: VecDeque<i64>,
    rounds: u64,
    /// By id, each with its round. Only one that differs from the one before is kept.
    series: HashMap<String, VecDeque<(u64, Figures)>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Figures {
    pub files_in: u64,
    pub bytes_in: u64,
    pub files_out: u64,
    pub bytes_out: u64,
    pub commits: u64,
    pub session_us: u64,
    /// These two are levels, and the others are totals.
    pub queued: u64,
    pub queued_bytes: u64,
}

const WINDOW_ROUNDS: u64 = 5;

pub async fn keep(control: Arc<Control>) {
    loop {
        tokio::time::sleep(Duration::from_secs(60)).await;
        lock(&control.samples).take(&control.engine.layout(), wall_ms());
    }
}

impl Samples {
    /// What was added in the last five minutes, or up to one more.
    pub fn recent(&self, id: &str, now: Figures) -> Figures {
        now.since(self.at(id, self.rounds.saturating_sub(WINDOW_ROUNDS)))
    }

    /// Each round's time, and a function that gives an id's five-minute figures then.
    pub fn history(&self) -> impl Iterator<Item = (i64, impl Fn(&str) -> Figures)> {
        let first = self.rounds + 1 - self.times.len() as u64;
        self.times.iter().zip(first..).map(move |(time, round)| {
            (*time, move |id: &str| self.at(id, round).since(self.at(id, round.saturating_sub(WINDOW_ROUNDS))))
        })
    }

    fn at(&self, id: &str, round: u64) -> Figures {
        let latest = |series: &VecDeque<(u64, Figures)>| {
            Some(series[series.partition_point(|sample| sample.0 <= round).checked_sub(1)?].1)
        };
        self.series.get(id).and_then(latest).unwrap_or_default()
    }

    fn take(&mut self, layout: &Layout, wall_ms: i64) {
        /// A day for a small flow, and less for a large one, so that it stays under 10 MB.
        const MAX_SAMPLES: usize = 100_000;
        let plan = &layout.plan;
        let kept = (MAX_SAMPLES / (plan.components.len() + plan.connections.len() + 1)).clamp(10, 1440);
        self.rounds += 1;
        self.times.push_back(wall_ms);
        self.times.drain(..self.times.len().saturating_sub(kept));
        let oldest = self.rounds.saturating_sub(kept as u64 + WINDOW_ROUNDS);
        let components = plan.components.iter().enumerate().map(|(at, it)| (&it.id, Figures::of_component(layout, at)));
        let queues = plan.connections.iter().enumerate().map(|(at, it)| (&it.id, Figures::of_queue(layout, at)));
        let mut before = std::mem::take(&mut self.series);
        for (id, figures) in components.chain(queues) {
            let mut series = before.remove(id).unwrap_or_default();
            if series.back().map(|last| last.1).unwrap_or_default() != figures {
                series.push_back((self.rounds, figures));
            }
            series.drain(..series.partition_point(|sample| sample.0 <= oldest).saturating_sub(1));
            if !series.is_empty() {
                self.series.insert(id.clone(), series);
            }
        }
    }
}

impl Figures {
    pub fn of_component(layout: &Layout, place: usize) -> Figures {
        let it = layout.component(place);
        let (files_in, bytes_in, files_out, bytes_out) = (it.files_in, it.bytes_in, it.files_out, it.bytes_out);
        let (commits, session_us) = (it.commits, it.session_us);
        Figures { files_in, bytes_in, files_out, bytes_out, commits, session_us, ..Figures::default() }
    }

    pub fn of_queue(layout: &Layout, place: usize) -> Figures {
        let (it, held) = (layout.traffic(place), layout.queue(place));
        let (files_in, bytes_in, files_out, bytes_out) = (it.files_in, it.bytes_in, it.files_out, it.bytes_out);
        let (queued, queued_bytes) = (held.count, held.bytes);
        Figures { files_in, bytes_in, files_out, bytes_out, queued, queued_bytes, ..Figures::default() }
    }

    fn since(self, earlier: Figures) -> Figures {
        Figures { queued: self.queued, queued_bytes: self.queued_bytes, ..self.combine(earlier, u64::saturating_sub) }
    }

    fn combine(self, other: Figures, with: fn(u64, u64) -> u64) -> Figures {
        Figures {
            files_in: with(self.files_in, other.files_in),
            bytes_in: with(self.bytes_in, other.bytes_in),
            files_out: with(self.files_out, other.files_out),
            bytes_out: with(self.bytes_out, other.bytes_out),
            commits: with(self.commits, other.commits),
            session_us: with(self.session_us, other.session_us),
            queued: with(self.queued, other.queued),
            queued_bytes: with(self.queued_bytes, other.queued_bytes),
        }
    }
}

impl std::iter::Sum for Figures {
    fn sum<I: Iterator<Item = Figures>>(all: I) -> Figures {
        all.fold(Figures::default(), |sum, next| sum.combine(next, u64::saturating_add))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_those_of_the_last_five_minutes() {
        let total = |files_in| Figures { files_in, queued: 7, ..Figures::default() };
        let series = [(1, total(10)), (2, total(30)), (8, total(100))].into();
        let samples = Samples { times: (1..=8).collect(), rounds: 8, series: [("a".to_owned(), series)].into() };
        assert_eq!((samples.recent("a", total(105)).files_in, samples.recent("a", total(105)).queued), (75, 7));
        assert_eq!(samples.recent("new", total(4)).files_in, 4);
        let history: Vec<_> = samples.history().map(|(time, at)| (time, at("a").files_in)).collect();
        assert_eq!(history, [(1, 10), (2, 30), (3, 30), (4, 30), (5, 30), (6, 20), (7, 0), (8, 70)]);
    }
}
