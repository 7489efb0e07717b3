//! A shard's real executor, clocks and disk.

use crate::status::Owned;
use futures_lite::future::or;
use glommio::io::{PollState, PollableFd};
use penstock_storage::disk::{Disk, ScratchDisk, UringDisk};
use penstock_storage::{Error, Host, Task};
use std::cell::RefCell;
use std::future::poll_fn;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant, SystemTime};

pub(super) struct RealHost {
    origin: Instant,
    random: RefCell<fastrand::Rng>,
    scratch: Option<ScratchDisk>,
}

impl RealHost {
    pub fn new(scratch: Option<ScratchDisk>) -> RealHost {
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        // Node and volume ids come from this, so it is seeded by the kernel and not by the time.
        RealHost {
            origin: *ORIGIN,
            random: RefCell::new(fastrand::Rng::with_seed(RandomState::new().hash_one(0))),
            scratch,
        }
    }
}

impl Host for RealHost {
    fn spawn(&self, task: Task<'static>) {
        // `spawn_local` would poll the task at once, in the middle of whatever its spawner is doing.
        glommio::spawn_local_into(task, glommio::TaskQueueHandle::default())
            .expect("the default queue exists")
            .detach();
    }

    fn now(&self) -> Duration {
        self.origin.elapsed()
    }

    fn wall_ms(&self) -> i64 {
        SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64)
    }

    fn sleep_until(&self, time: Duration) -> Task<'static> {
        const FOR_EVER: Duration = Duration::from_secs(10 * 365 * 24 * 3600);
        Box::pin(super::timer::sleep(time.saturating_sub(self.now()).min(FOR_EVER)))
    }

    fn should_yield(&self) -> bool {
        glommio::executor().need_preempt()
    }

    fn random(&self) -> u64 {
        self.random.borrow_mut().u64(..)
    }

    fn disk(&self) -> &dyn Disk {
        self.scratch.as_ref().map_or(&UringDisk, |disk| disk)
    }

    fn halt(&self, cause: Error) {
        tracing::error!(
            fatal = true,
            "{cause}; stopping, since the journal cannot be trusted; the next start recovers what was acknowledged"
        );
        std::process::exit(1);
    }
}

/// Drives the thread's ring. It runs after the tasks that are ready, so one system call submits all their I/O.
pub(super) async fn turn_ring(activity: Arc<Owned>) {
    let ring = PollableFd::new(penstock_ring::descriptor()).expect("an executor is running");
    let mut completions = PollState::new();
    loop {
        penstock_ring::turn();
        activity.add(1);
        penstock_storage::yield_now().await;
        let completed = poll_fn(|cx| ring.poll_readable(cx, &mut completions).map(drop));
        or(poll_fn(penstock_ring::poll_queued), completed).await;
    }
}
