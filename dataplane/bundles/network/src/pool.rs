//! One shard's idle connections.

use crate::link::Link;
use penstock_api::Context;
use std::cell::RefCell;
use std::pin::Pin;
use std::task::{self, Poll, Waker};
use std::time::Duration;
use tokio::io::AsyncBufRead;

pub struct Pool {
    /// Where each leads and since when it has been idle, oldest first.
    idle: RefCell<Vec<(String, Duration, Link)>>,
    max_idle: usize,
    /// Zero is for ever.
    idle_time: Duration,
    ignores_replies: bool,
}

impl Pool {
    pub fn new(max_idle: usize, idle_time: Duration) -> Pool {
        Pool { idle: RefCell::default(), max_idle, idle_time, ignores_replies: false }
    }

    /// For a protocol in which what the peer writes means nothing. Otherwise it spoils an idle connection.
    pub fn ignoring_replies(self) -> Pool {
        Pool { ignores_replies: true, ..self }
    }

    /// One that the peer has not closed, as far as is known.
    pub fn take(&self, to: &str) -> Option<Link> {
        let mut idle = self.idle.borrow_mut();
        while let Some(place) = idle.iter().rposition(|idle| idle.0 == to) {
            let mut link = idle.remove(place).2;
            if self.is_usable(&mut link) {
                return Some(link);
            }
        }
        None
    }

    pub fn put(&self, cx: &Context, to: &str, mut link: Link) {
        let mut idle = self.idle.borrow_mut();
        // Starting a read now is what notices a close later.
        if self.is_usable(&mut link) {
            idle.push((to.to_owned(), cx.now(), link));
        }
        if idle.len() > self.max_idle {
            idle.remove(0);
        }
    }

    /// Closes connections as their time runs out. It never ends.
    pub async fn expire<T>(&self, cx: &Context) -> T {
        const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
        while !self.idle_time.is_zero() {
            let now = cx.now();
            self.idle.borrow_mut().retain(|idle| now < idle.1 + self.idle_time);
            let oldest = self.idle.borrow().first().map_or(now, |idle| idle.1);
            cx.sleep((oldest + self.idle_time - now).max(SHORTEST_PAUSE)).await;
        }
        std::future::pending().await
    }

    fn is_usable(&self, link: &mut Link) -> bool {
        if self.ignores_replies {
            skip_replies(link);
        }
        peek(link).is_pending()
    }
}

/// Throws away what has arrived.
pub fn skip_replies(link: &mut Link) {
    while let Poll::Ready(length @ 1..) = peek(link) {
        Pin::new(&mut *link).consume(length);
    }
}

/// How many bytes have arrived, without waiting. Zero is the end.
fn peek(link: &mut Link) -> Poll<usize> {
    let arrived = Pin::new(link).poll_fill_buf(&mut task::Context::from_waker(Waker::noop()));
    arrived.map(|bytes| bytes.map_or(0, <[u8]>::len))
}
