//! Waking at the moment a message is due.

use std::io;
use std::os::fd::OwnedFd;

use rustix::time::{Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::time::Instant;

/// A trait so that tests can run the schedule on a paused clock.
pub(crate) trait Alarm: 'static {
    async fn sleep_until(&mut self, deadline: Instant);
}

/// Tokio's timers ring up to 2 ms late, which a fixed-rate run would report as the server's latency.
pub(crate) struct KernelAlarm(AsyncFd<OwnedFd>);

impl KernelAlarm {
    #[allow(deprecated, reason = "the replacement is unsafe, and an OwnedFd already meets its condition")]
    pub(crate) fn new() -> io::Result<Self> {
        let flags = TimerfdFlags::NONBLOCK | TimerfdFlags::CLOEXEC;
        let timer = rustix::time::timerfd_create(TimerfdClockId::Monotonic, flags)?;
        AsyncFd::with_interest(timer, Interest::READABLE).map(Self)
    }
}

impl Alarm for KernelAlarm {
    async fn sleep_until(&mut self, deadline: Instant) {
        // A zero would disarm the timer.
        while let Some(left) = deadline.checked_duration_since(Instant::now()).filter(|left| !left.is_zero()) {
            let it_value = Timespec { tv_sec: left.as_secs() as _, tv_nsec: left.subsec_nanos() as _ };
            let once = Itimerspec { it_value, it_interval: Timespec::default() };
            // Setting the timer also resets it, so it never needs to be read.
            rustix::time::timerfd_settime(&self.0, TimerfdTimerFlags::empty(), &once).expect("the timer is valid");
            self.0.readable().await.expect("the runtime outlives its tasks").clear_ready();
        }
    }
}
