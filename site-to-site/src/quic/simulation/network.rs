//! Links whose bytes move only when the simulation says so.

use std::cell::RefCell;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;

use fastrand::Rng;

use crate::Error;
use crate::quic::link::Link;

#[derive(Clone)]
pub struct End {
    own: Rc<RefCell<Side>>,
    other: Rc<RefCell<Side>>,
}

#[derive(Default)]
struct Side {
    /// On their way to this side, and then readable.
    bytes: Vec<u8>,
    readable: usize,
    stalled: bool,
    ticks: u64,
    reason: Option<Error>,
}

const WINDOW_BYTES: usize = 100_000;

impl End {
    pub fn pair() -> (End, End) {
        let (a, b) = (Rc::<RefCell<Side>>::default(), Rc::<RefCell<Side>>::default());
        (End { own: a.clone(), other: b.clone() }, End { own: b, other: a })
    }

    pub fn is_open(&self) -> bool {
        self.own.borrow().reason.is_none()
    }

    /// Partitions the way towards this end for a while.
    pub fn stall(&self) {
        self.own.borrow_mut().stalled = true;
    }

    /// Lets a little time pass on the way towards this end.
    pub fn carry(&self, random: &mut Rng, healed: bool) {
        let own = &mut *self.own.borrow_mut();
        own.ticks += u64::from(random.u8(..40) == 0);
        own.stalled &= !healed && random.u8(..) != 0;
        if own.stalled {
            return;
        }
        let most = if random.u8(..4) == 0 { 20_000 } else { 40 };
        own.readable = own.bytes.len().min(own.readable + random.usize(..most));
        // News of a close comes late, overtakes data, and may come only as a timeout.
        if let Some(reason) = &self.other.borrow().reason
            && random.u8(..60) == 0
        {
            own.reason.get_or_insert(if random.bool() { reason.clone() } else { Error::TimedOut });
        }
    }

    async fn until(&self, holds: impl Fn() -> bool) -> Result<(), Error> {
        self.while_open(poll_fn(|_| if holds() { Poll::Ready(()) } else { Poll::Pending })).await
    }
}

impl Link for End {
    async fn read(&self, into: &mut Vec<u8>, mut bytes: usize) -> Result<(), Error> {
        while bytes > 0 {
            self.until(|| self.own.borrow().readable > 0).await?;
            let own = &mut *self.own.borrow_mut();
            let count = bytes.min(own.readable);
            into.extend_from_slice(&own.bytes[..count]);
            own.bytes.drain(..count);
            own.readable -= count;
            bytes -= count;
        }
        Ok(())
    }

    async fn write(&self, bytes: Vec<u8>) -> Result<(), Error> {
        self.until(|| self.other.borrow().bytes.len() < WINDOW_BYTES).await?;
        self.other.borrow_mut().bytes.extend_from_slice(&bytes);
        Ok(())
    }

    async fn tick(&self) {
        let start = self.own.borrow().ticks;
        poll_fn(|_| if self.own.borrow().ticks > start { Poll::Ready(()) } else { Poll::Pending }).await;
    }

    fn close(&self, reason: Error) {
        self.own.borrow_mut().reason.get_or_insert(reason);
    }

    async fn closed(&self) -> Error {
        poll_fn(|_| self.own.borrow().reason.clone().map_or(Poll::Pending, Poll::Ready)).await
    }
}
