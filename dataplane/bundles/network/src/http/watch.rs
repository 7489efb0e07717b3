//! Noticing a silent client with one timer for the whole server, and none for a request.

use std::cell::{Cell, OnceCell};
use std::task::Waker;
use std::time::Duration;

/// How often the server looks at its connections.
pub const TICK: Duration = Duration::from_secs(5);
const IDLE_TIME: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Watch {
    pub phase: Cell<Phase>,
    quiet: Cell<Duration>,
    verdict: Cell<Option<Verdict>>,
    pub task: OnceCell<Waker>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Phase {
    /// Waiting for a head, or for the client to take a response.
    #[default]
    Between,
    Receiving,
    /// The wait is the flow's, and not the client's.
    Working,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Idle,
    Stopping,
}

impl Watch {
    #[inline]
    pub fn enter(&self, phase: Phase) {
        self.phase.set(phase);
        self.progress();
    }

    #[inline]
    pub fn progress(&self) {
        self.quiet.set(Duration::ZERO);
    }

    /// Once there is one, the client is waited for no longer.
    #[inline]
    pub fn verdict(&self) -> Option<Verdict> {
        self.verdict.get()
    }

    pub fn tick(&self) {
        if self.phase.get() != Phase::Working && self.quiet.replace(self.quiet.get() + TICK) >= IDLE_TIME {
            self.end(Verdict::Idle);
        }
    }

    pub fn end(&self, verdict: Verdict) {
        self.verdict.set(Some(verdict));
        self.task.get().into_iter().for_each(Waker::wake_by_ref);
    }
}
