//! Sharing one source among the lanes to several peers, by their load.

use std::cell::Cell;

use futures_lite::future::or;
use tokio::sync::Notify;

use crate::Source;

/// Each FlowFile puts its lane in debt by the peer's load, and of the lanes that can send, the least indebted goes
/// next. A lane that is down or full is not among them, which is all there is to failover.
pub(super) struct Turns {
    seats: Vec<Seat>,
    /// The debt of the last lane served. A returning lane starts from here, and not with a hoard of credit.
    floor: Cell<u128>,
    changed: Notify,
}

#[derive(Default)]
struct Seat {
    debt: Cell<u128>,
    waiting: Cell<bool>,
}

/// Keeps small differences between nearly idle peers from mattering.
const BASE_LOAD: u128 = 1000;

impl Turns {
    pub fn new(seats: usize) -> Turns {
        Turns { seats: (0..seats).map(|_| Seat::default()).collect(), floor: Cell::new(0), changed: Notify::new() }
    }

    /// Waits until the source has FlowFiles and they are this seat's to take.
    pub async fn wait(&self, seat: usize, source: &impl Source) {
        let own = &self.seats[seat];
        own.debt.set(own.debt.get().max(self.floor.get()));
        own.waiting.set(true);
        let _leave = Leave(self, own);
        loop {
            let changed = self.changed.notified();
            if !self.is_next(own) {
                changed.await;
                continue;
            }
            let moved = async {
                changed.await;
                false
            };
            let ready = async {
                source.ready().await;
                true
            };
            if or(moved, ready).await && self.is_next(own) {
                self.floor.set(own.debt.get());
                return;
            }
        }
    }

    pub fn charge(&self, seat: usize, flowfiles: usize, load: u64) {
        let debt = &self.seats[seat].debt;
        debt.set(debt.get().saturating_add(flowfiles as u128 * (BASE_LOAD + u128::from(load))));
    }

    fn is_next(&self, own: &Seat) -> bool {
        self.seats.iter().all(|other| !other.waiting.get() || other.debt.get() >= own.debt.get())
    }
}

struct Leave<'a>(&'a Turns, &'a Seat);

impl Drop for Leave<'_> {
    fn drop(&mut self) {
        self.1.waiting.set(false);
        self.0.changed.notify_waiters();
    }
}
