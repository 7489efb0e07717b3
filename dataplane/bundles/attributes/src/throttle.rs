//! A limit on how much passes in a sliding period, counted by the second as NiFi does.

use std::collections::VecDeque;
use std::time::Duration;

#[derive(Default)]
pub struct Throttle {
    /// For each second in which something passed: when the last did, and how much in all.
    seconds: VecDeque<(Duration, u64)>,
    sum: u128,
    /// Time to make up for a second that exceeded the whole period's limit. It begins once there is room again.
    debt: Duration,
    shut_until: Duration,
}

impl Throttle {
    /// When to ask again, if nothing may pass now. While there is any room, something of any size may.
    pub fn shut_until(&mut self, now: Duration, period: Duration, limit: u64) -> Option<Duration> {
        while let Some((_, amount)) = self.seconds.pop_front_if(|(last, _)| *last + period <= now) {
            self.sum -= u128::from(amount);
        }
        if let Some((last, _)) = self.seconds.front().filter(|_| self.sum >= limit.into()) {
            return Some(*last + period);
        }
        if !self.debt.is_zero() {
            self.shut_until = now + std::mem::take(&mut self.debt);
        }
        Some(self.shut_until).filter(|until| now < *until)
    }

    pub fn add(&mut self, now: Duration, period: Duration, limit: u64, amount: u64) {
        const LONGEST_DEBT_SECONDS: f64 = 1e9;
        let earlier =
            self.seconds.pop_back_if(|(last, _)| last.as_secs() == now.as_secs()).map_or(0, |second| second.1);
        let total = earlier.saturating_add(amount);
        self.seconds.push_back((now, total));
        self.sum += u128::from(total - earlier);
        if total > limit {
            let periods = (total - limit) as f64 / limit as f64;
            self.debt = Duration::from_secs_f64((period.as_secs_f64() * periods).min(LONGEST_DEBT_SECONDS));
        }
    }

    /// Whether a new one would behave the same.
    pub fn is_idle(&self, now: Duration, period: Duration) -> bool {
        self.debt.is_zero()
            && self.shut_until <= now
            && self.seconds.back().is_none_or(|(last, _)| *last + period <= now)
    }
}
