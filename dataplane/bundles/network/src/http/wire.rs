//! A connection as hyper's server sees it.

use super::spelling::{Heads, respell};
use super::watch::Watch;
use crate::link::Link;
use hyper::rt::{Read, ReadBufCursor, Write};
use std::cell::RefCell;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use tokio::io::{AsyncBufRead, AsyncWrite};

pub struct Wire<'a> {
    pub link: &'a mut Link,
    pub watch: &'a Watch,
    /// `None` if no one needs the names of headers.
    pub heads: Option<&'a RefCell<Heads>>,
    /// The names in the next response whose case is to be kept.
    pub spellings: &'a RefCell<Vec<String>>,
}

impl Read for Wire<'_> {
    fn poll_read(self: Pin<&mut Self>, task: &mut Context<'_>, mut into: ReadBufCursor<'_>) -> Poll<io::Result<()>> {
        let Wire { link, heads, .. } = self.get_mut();
        let bytes = ready!(Pin::new(&mut **link).poll_fill_buf(task))?;
        let bytes = &bytes[..bytes.len().min(into.remaining())];
        let length = heads.map_or(bytes.len(), |heads| heads.borrow_mut().pass(bytes));
        into.put_slice(&bytes[..length]);
        Pin::new(&mut **link).consume(length);
        Poll::Ready(Ok(()))
    }
}

impl Write for Wire<'_> {
    fn poll_write(self: Pin<&mut Self>, task: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let Wire { link, watch, spellings, .. } = self.get_mut();
        let mut spellings = spellings.borrow_mut();
        let written = ready!(Pin::new(&mut **link).poll_write(task, &respell(bytes, &spellings)));
        spellings.clear();
        watch.progress();
        Poll::Ready(written)
    }

    fn poll_flush(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.link).poll_flush(task)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.link).poll_shutdown(task)
    }
}
