//! When a component may run. Its instances on all shards draw on the same turns.

use crate::Schedule;
use crate::engine::lock;
use penstock_storage::Host;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

#[derive(Default)]
pub(crate) struct Turns {
    yielding_until_us: AtomicU64,
    /// By the steady clock for a timer, in microseconds, and by the wall clock for cron, in milliseconds.
    next: Mutex<Option<i64>>,
    /// The run of [`Schedule::Once`] has ended.
    pub is_done: AtomicBool,
}

impl Turns {
    pub fn has_begun(&self) -> bool {
        lock(&self.next).is_some()
    }

    pub fn yield_until(&self, time: Duration) {
        self.yielding_until_us.fetch_max(time.as_micros() as u64, Relaxed);
    }

    /// Takes a turn, or says when to ask again.
    #[inline]
    pub fn take(&self, schedule: &Schedule, host: &dyn Host, now: Duration) -> Result<(), Duration> {
        let yielding_until = Duration::from_micros(self.yielding_until_us.load(Relaxed));
        if now < yielding_until {
            return Err(yielding_until);
        }
        match schedule {
            Schedule::Timer(Duration::ZERO) => Ok(()),
            Schedule::Once => lock(&self.next).replace(0).map_or(Ok(()), |_| Err(now + Duration::from_secs(3600))),
            Schedule::Timer(period) => {
                let mut next = lock(&self.next);
                let due = Duration::from_micros(next.unwrap_or(0) as u64);
                if now < due {
                    return Err(due);
                }
                *next = Some(now.saturating_add(*period).as_micros().try_into().unwrap_or(i64::MAX));
                Ok(())
            }
            Schedule::Cron(after) => {
                let (mut next, wall_ms) = (lock(&self.next), host.wall_ms());
                let following = after(wall_ms).unwrap_or(i64::MAX);
                // The wall clock may have stepped back, and may step again while we sleep.
                let due = next.unwrap_or(following).min(following);
                *next = Some(if wall_ms < due { due } else { following });
                if wall_ms < due {
                    Err(now + Duration::from_millis((due - wall_ms).min(10_000) as u64))
                } else {
                    Ok(())
                }
            }
        }
    }
}
