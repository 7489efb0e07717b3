//! One link at a time for each lane, and what a broken link leaves for the next.

use std::cell::RefCell;
use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use tokio::sync::Notify;

use super::link::Link;
use crate::runtime::Runtime;
use crate::{Error, LaneId};

pub(super) struct Claims<T> {
    slots: RefCell<HashMap<Key, Slot<T>>>,
    released: Notify,
}

/// The lane is free again once this is dropped.
pub(super) struct Claim<'a, T> {
    claims: &'a Claims<T>,
    key: Key,
    /// What the last holder left, and what is left for the next.
    pub parked: Option<T>,
}

/// The port is part of it, so that leave to use one port gives no hold on the lanes of another.
type Key = (String, LaneId);

enum Slot<T> {
    Held { evict: Box<dyn Fn()> },
    Parked { value: T, minutes: u32 },
}

const MAX_PARKED: usize = 64;
const PARKED_MINUTES: u32 = 10;

impl<T> Claims<T> {
    pub fn new() -> Claims<T> {
        Claims { slots: RefCell::default(), released: Notify::new() }
    }

    /// Closes the link that holds the lane, which may be dead without knowing it, and waits until it has let go.
    pub async fn claim(&self, port: &str, lane: LaneId, link: &impl Link) -> Result<Claim<'_, T>, Error> {
        let key = (port.to_owned(), lane);
        loop {
            let released = self.released.notified();
            match self.slots.borrow().get(&key) {
                Some(Slot::Held { evict }) => evict(),
                _ => break,
            }
            link.while_open(released).await?;
        }
        let link = link.clone();
        let evict = Box::new(move || link.close(Error::Link("a newer connection took over the lane".into())));
        let parked = match self.slots.borrow_mut().insert(key.clone(), Slot::Held { evict }) {
            Some(Slot::Parked { value, .. }) => Some(value),
            _ => None,
        };
        Ok(Claim { claims: self, key, parked })
    }

    /// Discards what nobody has come back for.
    pub async fn sweep(&self, runtime: &dyn Runtime) -> Infallible {
        loop {
            runtime.sleep(Duration::from_secs(60)).await;
            self.slots.borrow_mut().retain(|_, slot| match slot {
                Slot::Held { .. } => true,
                Slot::Parked { minutes, .. } => {
                    *minutes += 1;
                    *minutes <= PARKED_MINUTES
                }
            });
        }
    }
}

impl<T> Drop for Claim<'_, T> {
    fn drop(&mut self) {
        let mut slots = self.claims.slots.borrow_mut();
        slots.remove(&self.key);
        if let Some(value) = self.parked.take()
            && slots.values().filter(|slot| matches!(slot, Slot::Parked { .. })).count() < MAX_PARKED
        {
            slots.insert(self.key.clone(), Slot::Parked { value, minutes: 0 });
        }
        self.claims.released.notify_waiters();
    }
}
