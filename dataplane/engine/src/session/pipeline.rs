//! Working on while earlier sessions wait for their content to be flushed.

use super::{Fate, Session};
use crate::{Context, Result};
use futures_lite::future::try_zip;
use penstock_storage::Signal;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

impl Context {
    /// Commits the sessions that `work` gives, in order, until it gives none. `work` runs a few sessions ahead of the
    /// disk, as far as there is room downstream. An error rolls back all that are not yet committed.
    pub async fn commit_each(&self, mut work: impl AsyncFnMut() -> Result<Option<Session>>) -> Result<()> {
        const MAX_AHEAD: u64 = 4;
        let (waiting, ahead, has_ended) = (RefCell::new(VecDeque::new()), Cell::new(0), Cell::new(false));
        let changed = Signal::default();
        let working = async {
            while let Some(session) = work().await? {
                waiting.borrow_mut().push_back((Leaving::of(&session), session));
                ahead.update(|count| count + 1);
                changed.notify();
                changed.until(|| ahead.get() < self.station().room(self.now()).clamp(2, MAX_AHEAD)).await;
            }
            has_ended.set(true);
            changed.notify();
            Ok(())
        };
        let committing = async {
            loop {
                changed.until(|| ahead.get() > 0 || has_ended.get()).await;
                let Some((_leaving, session)) = waiting.borrow_mut().pop_front() else { return Ok(()) };
                session.commit().await?;
                ahead.update(|count| count - 1);
                changed.notify();
            }
        };
        try_zip(committing, working).await.map(drop)
    }
}

/// Exempts a finished session's input from back pressure, which would otherwise stop the flow for every flush.
struct Leaving {
    cx: Context,
    /// For each input.
    counts: Vec<u64>,
}

impl Leaving {
    fn of(session: &Session) -> Leaving {
        let inputs = &session.cx.station().inputs;
        let mut counts = vec![0; inputs.len()];
        for taken in session.work().taken.iter().filter(|taken| taken.fate == Fate::Routed) {
            counts[taken.queue] += 1;
        }
        for (queue, count) in inputs.iter().zip(&counts) {
            queue.level().leaving.add(*count);
            if queue.is_holding.take() {
                queue.tell_producer();
            }
        }
        Leaving { cx: session.cx.clone(), counts }
    }
}

impl Drop for Leaving {
    fn drop(&mut self) {
        for (queue, count) in self.cx.station().inputs.iter().zip(&self.counts) {
            queue.level().leaving.subtract(*count);
        }
    }
}
