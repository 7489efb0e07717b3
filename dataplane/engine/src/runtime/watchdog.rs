//! Wakes executors that have gone to sleep with work to do.
//!
//! glommio parks with runnable tasks if its preempt timer fires before any task has run. Waking any task from
//! another thread gets it going again, so the cost of that fault is a stall of one period.

use crate::engine::lock;
use crate::status::Owned;
use glommio::LocalExecutor;
use std::future::poll_fn;
use std::sync::{Arc, Mutex, Once, Weak};
use std::task::{Poll, Waker};
use std::time::Duration;

/// One executor's place on the watchdog's round.
pub(super) struct Watch(Arc<Watched>);

#[derive(Default)]
struct Watched {
    parked: Mutex<Option<Waker>>,
    activity: Arc<Owned>,
    seen: Owned,
}

static WATCHED: Mutex<Vec<Weak<Watched>>> = Mutex::new(vec![]);

impl Watch {
    pub fn begin() -> Watch {
        static STARTED: Once = Once::new();
        STARTED.call_once(|| {
            let patrol = || {
                super::offload::unpin();
                patrol();
            };
            std::thread::Builder::new().name("watchdog".into()).spawn(patrol).expect("a thread can be started");
        });
        let watched = Arc::new(Watched::default());
        lock(&WATCHED).push(Arc::downgrade(&watched));
        Watch(watched)
    }

    /// The executor adds to this as it works. A busy one is looked at more often.
    pub fn activity(&self) -> Arc<Owned> {
        self.0.activity.clone()
    }

    pub fn run<T>(&self, executor: &LocalExecutor, future: impl Future<Output = T>) -> T {
        // Spawning on an executor that is not running polls the task at once, so there is a waker from the start.
        let watched = self.0.clone();
        let parked = poll_fn(move |cx| {
            lock(&watched.parked).get_or_insert_with(|| cx.waker().clone());
            Poll::<()>::Pending
        });
        executor.spawn(parked).detach();
        let output = executor.run(future);
        lock(&self.0.parked).take();
        output
    }
}

fn patrol() {
    const BUSY: Duration = Duration::from_millis(5);
    const IDLE: Duration = Duration::from_millis(100);
    let mut period = BUSY;
    loop {
        std::thread::sleep(period);
        let mut is_any_busy = false;
        lock(&WATCHED).retain(|watched| {
            let Some(watched) = watched.upgrade() else { return false };
            let activity = watched.activity.get();
            if activity == watched.seen.get() {
                lock(&watched.parked).iter().for_each(Waker::wake_by_ref);
            }
            is_any_busy |= activity > watched.seen.get() + 4;
            watched.seen.set(activity);
            true
        });
        period = if is_any_busy { BUSY } else { IDLE.min(2 * period) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use glommio::LocalExecutorBuilder;

    /// So short a preempt timer often fires before any task has run.
    #[test]
    fn an_executor_that_falls_asleep_with_work_to_do_is_woken() {
        let (finished, outcome) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            let watch = Watch::begin();
            let builder = LocalExecutorBuilder::default().preempt_timer(Duration::from_micros(20)).io_memory(64 << 10);
            watch.run(&builder.make().unwrap(), async {
                let began = std::time::Instant::now();
                while began.elapsed() < Duration::from_secs(2) {
                    glommio::executor().yield_task_queue_now().await;
                    watch.activity().add(1);
                }
            });
            finished.send(())
        });
        outcome.recv_timeout(Duration::from_secs(60)).expect("the executor hangs");
    }
}
