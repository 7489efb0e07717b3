//! A cap on bandwidth, which several connections may share.

use std::num::NonZeroU64;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Clones share the cap, and may go to other threads.
#[derive(Clone, Debug)]
pub struct Throttle {
    bytes_per_second: NonZeroU64,
    /// When all that was booked so far will have gone.
    free_at: Arc<Mutex<Option<Instant>>>,
}

/// Unused time is kept this long, so that timers that fire late do not lower the rate.
const SLICE: Duration = Duration::from_millis(50);

impl Throttle {
    pub fn new(bytes_per_second: NonZeroU64) -> Throttle {
        Throttle { bytes_per_second, free_at: Arc::default() }
    }

    /// An equal part, in bytes per second, for each of several senders that cannot share it.
    pub(super) fn part(&self, senders: usize) -> u64 {
        self.bytes_per_second.get().div_ceil(senders.max(1) as u64)
    }

    /// Books a slice of `wanted`, and returns its size and the wait before it. Slices are small, so that the peer
    /// never takes a low cap for silence.
    pub(super) fn book(&self, wanted: usize, now: Instant) -> (usize, Duration) {
        let rate = self.bytes_per_second.get() as f64;
        let bytes = wanted.min((rate * SLICE.as_secs_f64()).ceil() as usize);
        let mut free_at = self.free_at.lock().unwrap_or_else(PoisonError::into_inner);
        let start = free_at.map_or(now, |free_at| free_at.max(now.checked_sub(SLICE).unwrap_or(now)));
        *free_at = Some(start + Duration::from_secs_f64(bytes as f64 / rate));
        (bytes, start.saturating_duration_since(now))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_rate_and_saves_nothing_up_while_idle() {
        let throttle = Throttle::new(NonZeroU64::new(10_000).unwrap());
        let mut now = Instant::now();
        for _ in 0..2 {
            let (start, mut left) = (now, 100_000);
            while left > 0 {
                let (bytes, wait) = throttle.book(left, now);
                left -= bytes;
                now += wait;
            }
            assert!((9.8..=10.0).contains(&(now - start).as_secs_f64()));
            now += Duration::from_secs(3600);
        }
    }
}
