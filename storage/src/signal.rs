//! Waking the tasks of one shard, with no atomic operation.

use slab::Slab;
use std::cell::{Cell, RefCell};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

/// Tells waiting tasks that something has changed. They look for themselves to see what.
#[derive(Default)]
pub struct Signal {
    round: Cell<u64>,
    waiters: RefCell<Slab<Waker>>,
}

impl Signal {
    pub fn notify(&self) {
        self.round.set(self.round.get() + 1);
        let mut waiters = self.waiters.borrow_mut();
        if !waiters.is_empty() {
            waiters.drain().for_each(Waker::wake);
        }
    }

    /// Ready at the first `notify` after this call.
    pub fn next(&self) -> impl Future<Output = ()> + Unpin {
        Next { signal: self, round: self.round.get(), key: None }
    }

    pub async fn until(&self, mut condition: impl FnMut() -> bool) {
        while !condition() {
            self.next().await;
        }
    }
}

struct Next<'a> {
    signal: &'a Signal,
    round: u64,
    key: Option<usize>,
}

impl Future for Next<'_> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if self.signal.round.get() != self.round {
            return Poll::Ready(());
        }
        let mut waiters = self.signal.waiters.borrow_mut();
        match self.key {
            Some(key) => waiters[key].clone_from(cx.waker()),
            None => self.key = Some(waiters.insert(cx.waker().clone())),
        }
        Poll::Pending
    }
}

impl Drop for Next<'_> {
    fn drop(&mut self) {
        if let Some(key) = self.key.filter(|_| self.signal.round.get() == self.round) {
            self.signal.waiters.borrow_mut().remove(key);
        }
    }
}
