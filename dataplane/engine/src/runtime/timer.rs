//! A timer that is cheap to poll again and again.
//!
//! glommio's registers itself anew at every poll and leaves the old entry until it is due, and the reactor scans all
//! entries at every turn. A timeout beside busy work would soon take most of the shard's time.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

pub(super) fn sleep(duration: Duration) -> impl Future<Output = ()> {
    let (mut timer, mut set) = (glommio::timer::Timer::new(duration), None::<Arc<Alarm>>);
    poll_fn(move |cx| {
        if set.as_ref().is_some_and(|alarm| !alarm.has_rung.load(Relaxed) && alarm.task.will_wake(cx.waker())) {
            return Poll::Pending;
        }
        let alarm = set.insert(Arc::new(Alarm { has_rung: AtomicBool::new(false), task: cx.waker().clone() }));
        let poll = Pin::new(&mut timer).poll(&mut Context::from_waker(&alarm.clone().into())).map(drop);
        alarm.has_rung.fetch_or(poll.is_ready(), Relaxed);
        poll
    })
}

struct Alarm {
    has_rung: AtomicBool,
    task: Waker,
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.has_rung.store(true, Relaxed);
        self.task.wake_by_ref();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::AtomicUsize;

    struct Count(AtomicUsize);

    impl Wake for Count {
        fn wake(self: Arc<Self>) {
            self.0.fetch_add(1, Relaxed);
        }
    }

    #[test]
    fn many_polls_leave_one_entry() {
        let wakes = crate::runtime::block_on(async |_| {
            let count = Arc::new(Count(AtomicUsize::new(0)));
            let (waker, mut timer) = (Waker::from(count.clone()), Box::pin(sleep(Duration::from_millis(50))));
            (0..100).for_each(|_| _ = timer.as_mut().poll(&mut Context::from_waker(&waker)));
            sleep(Duration::from_millis(60)).await;
            timer.await;
            count.0.load(Relaxed)
        });
        assert!(wakes.unwrap() <= 1);
    }
}
