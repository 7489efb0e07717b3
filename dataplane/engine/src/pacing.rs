//! Holding a component back for those downstream of it, so that they meet their FlowFiles in the CPU's cache and their
//! content in memory. It changes only who runs next: nothing waits here for a component that is stopped or slow.

use crate::Context;
use crate::queue::Queue;
use penstock_storage::yield_now;
use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

impl Context {
    /// Lets the components downstream work off a batch that waits for them, unless they are waiting themselves.
    /// [`Context::input`] and [`Context::scheduled`] do this. A source calls it between the commits of one run.
    ///
    /// With equal turns, every queue would hold a batch, and those before the slowest component would fill.
    pub async fn give_way(&self) {
        const DEEP: u64 = 128;
        /// Components in a ring give way to each other, and a successor may have other suppliers.
        const MAX_TURNS: usize = 32;
        self.breathe().await;
        let station = self.station();
        let polls = || {
            let onward = station.outputs.iter().filter(|queue| !queue.is_loop());
            let busy = onward.filter(|queue| queue.level().pressing() >= DEEP || queue.consumer().is_giving_way.get());
            busy.map(|queue| queue.consumer().polls.get()).sum::<u64>()
        };
        let mut before = 0;
        for _ in 0..MAX_TURNS {
            let now = polls();
            if now == 0 || now == std::mem::replace(&mut before, now) {
                break;
            }
            station.post.is_giving_way.set(true);
            yield_now().await;
        }
        station.post.is_giving_way.set(false);
    }

    /// For a source whose data is safe where it is: waits while a busy component downstream has so much content before
    /// it that more would have to be read back from the disk.
    pub async fn keep_pace(&self) {
        /// A queue with more than this is a backlog already, or its content is small.
        const MAX_COUNT: u64 = 64;
        const PATIENCE: Duration = Duration::from_millis(50);
        let most_bytes = self.station().shard.limits.cache_bytes as u64 / 4;
        for queue in self.downstream() {
            let level = queue.level();
            let (mut left, mut since) = (level.left.get(), self.now());
            while level.bytes.get() > most_bytes
                && level.count() <= MAX_COUNT
                && queue.stalled_at.get() != Some(left)
                && self.pause(Duration::from_millis(1)).await
            {
                if level.left.get() != left {
                    (left, since) = (level.left.get(), self.now());
                } else if self.now() >= since + PATIENCE {
                    queue.stalled_at.set(Some(left));
                }
            }
        }
    }

    /// Every queue that its FlowFiles can reach, nearest first.
    fn downstream(&self) -> Vec<Rc<Queue>> {
        let (mut queues, mut seen, mut next) = (self.station().outputs.clone(), HashSet::new(), 0);
        while let Some(consumer) = queues.get(next).map(|queue| queue.consumer().clone()) {
            if seen.insert(Rc::as_ptr(&consumer)) {
                queues.extend(consumer.outputs.borrow().iter().filter_map(|queue| queue.upgrade()));
            }
            next += 1;
        }
        queues
    }
}
