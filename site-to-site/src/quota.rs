//! Counting what each peer holds, so that one cannot crowd out the rest.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use crate::{Error, Limits};

#[derive(Clone, Default)]
pub(crate) struct Quota(Rc<RefCell<Held>>);

/// Given back when dropped.
pub(crate) struct Share {
    quota: Quota,
    peer: String,
}

#[derive(Default)]
struct Held {
    total: usize,
    by_peer: HashMap<String, usize>,
}

impl Quota {
    pub fn take(&self, what: &str, peer: String, limits: &Limits) -> Result<Share, Error> {
        let mut held = self.0.borrow_mut();
        if held.total >= limits.connections {
            return Err(Error::Unavailable(format!("the limit of {} {what} is reached", limits.connections)));
        }
        if held.by_peer.get(&peer).is_some_and(|&count| count >= limits.connections_per_peer) {
            return Err(Error::Unavailable(format!(
                "{peer} is at its limit of {} {what}",
                limits.connections_per_peer
            )));
        }
        held.total += 1;
        *held.by_peer.entry(peer.clone()).or_default() += 1;
        Ok(Share { quota: self.clone(), peer })
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut held = self.quota.0.borrow_mut();
        held.total -= 1;
        match held.by_peer.get_mut(&self.peer) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(held.by_peer.remove(&self.peer)),
        }
    }
}
