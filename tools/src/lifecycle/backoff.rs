//! When to start a node again, and when to give up.

use std::time::Duration;

/// How far a run got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reached {
    /// Its flags, its flow or its volumes were refused, which waiting seldom cures.
    Nothing,
    Storage,
    Ready,
}

#[derive(Default)]
pub struct Backoff {
    /// Runs that ended since one lasted.
    ended: u32,
    /// Runs that were never ready since one was.
    unready: u32,
}

impl Backoff {
    /// How long to wait before the next run, if there is to be one.
    pub fn after(&mut self, reached: Reached, lasted: Duration) -> Option<Duration> {
        self.unready = if reached == Reached::Ready { 0 } else { self.unready + 1 };
        self.ended = if reached == Reached::Ready && lasted >= STEADY { 0 } else { self.ended };
        let wait = FIRST_WAIT.saturating_mul(2u32.saturating_pow(self.ended)).min(LONGEST_WAIT);
        self.ended = self.ended.saturating_add(1);
        (self.unready < if reached == Reached::Nothing { 3 } else { 20 }).then_some(wait)
    }
}

const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const STEADY: Duration = Duration::from_secs(60);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn crashes_are_met_ever_more_slowly_and_failed_starts_only_so_often() {
        let waits = |backoff: &mut Backoff, reached| -> Vec<u128> {
            std::iter::from_fn(|| backoff.after(reached, Duration::ZERO)).take(100).map(|it| it.as_millis()).collect()
        };
        let mut backoff = Backoff::default();
        let crashes = waits(&mut backoff, Reached::Ready);
        assert_eq!((&crashes[..3], crashes[99]), (&[100, 200, 400][..], 30_000));
        assert_eq!(backoff.after(Reached::Ready, STEADY), Some(FIRST_WAIT));
        assert_eq!(waits(&mut backoff, Reached::Nothing), [200, 400]);
        assert_eq!(waits(&mut Backoff::default(), Reached::Storage).len(), 19);
    }
}
