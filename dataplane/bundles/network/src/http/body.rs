//! The bodies of a server's requests and responses.

use super::admission::unstored;
use super::gunzip::Gunzip;
use super::refusal::Refusal;
use super::watch::{Phase, Verdict, Watch};
use bytes::Bytes;
use hyper::StatusCode;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use penstock_api::{Content, Context};
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::task::{self, Poll, ready};
use tokio::sync::mpsc;

pub struct Inbound<'a> {
    cx: &'a Context,
    watch: &'a Watch,
    body: Incoming,
    gunzip: Option<Box<Gunzip>>,
    is_begun: bool,
    is_ended: bool,
    is_broken: bool,
}

impl<'a> Inbound<'a> {
    pub(super) fn new(cx: &'a Context, watch: &'a Watch, body: Incoming) -> Inbound<'a> {
        Inbound { cx, watch, is_ended: body.is_end_stream(), body, gunzip: None, is_begun: false, is_broken: false }
    }

    /// Has it expanded as it is read.
    pub fn gunzip(&mut self) {
        self.gunzip = Some(Box::default());
    }

    /// `None` only at the end of a body that is whole.
    pub async fn next(&mut self) -> Result<Option<Bytes>, Refusal> {
        let refuse = |error: io::Error| match error.kind() {
            io::ErrorKind::FileTooLarge => Refusal::too_large(format_args!("the gzip body is refused: {error}")),
            _ => Refusal::bad(format_args!("the body is not valid gzip: {error}")),
        };
        while let Some(gunzip) = &mut self.gunzip {
            self.cx.breathe().await;
            if let Some(bytes) = gunzip.next().map_err(refuse)? {
                return Ok(Some(bytes));
            }
            match self.next_raw().await? {
                Some(bytes) => self.gunzip.as_mut().expect("checked above").push(bytes),
                None => return self.gunzip.take().expect("checked above").finish().map_err(refuse),
            }
        }
        self.next_raw().await
    }

    /// All of it, as content.
    #[inline]
    pub async fn store(&mut self) -> Result<Content, Refusal> {
        let first = self.next().await?.unwrap_or_default();
        if !self.is_ended || self.gunzip.is_some() {
            return Box::pin(self.store_rest(first)).await;
        }
        self.cx.content(&first).await.map_err(|error| unstored(self.cx, error))
    }

    async fn store_rest(&mut self, first: Bytes) -> Result<Content, Refusal> {
        let (mut writer, mut next) = (self.cx.writer(), Some(first));
        while let Some(bytes) = next {
            writer.write(&bytes).await.map_err(|error| unstored(self.cx, error))?;
            drop(bytes);
            next = self.next().await?;
        }
        writer.finish().await.map_err(|error| unstored(self.cx, error))
    }

    /// Reads what is left, so that the connection can carry another request. Says whether it got to the end.
    pub(super) async fn skip(&mut self, awaits_continue: bool) -> bool {
        const MAX_BYTES: u64 = 16 << 20;
        let is_withheld = awaits_continue && !self.is_begun;
        let mut skipped = 0;
        while !(self.is_ended || self.is_broken || is_withheld) && skipped + self.body.size_hint().lower() <= MAX_BYTES
        {
            skipped += self.next_raw().await.ok().flatten().map_or(0, |bytes| bytes.len() as u64);
        }
        self.is_ended
    }

    pub(super) fn is_ended(&self) -> bool {
        self.is_ended
    }

    fn next_raw(&mut self) -> impl Future<Output = Result<Option<Bytes>, Refusal>> {
        self.is_begun = true;
        self.watch.enter(Phase::Receiving);
        poll_fn(|task| {
            let outcome = ready!(self.poll_raw(task));
            self.is_broken |= outcome.is_err();
            self.watch.enter(Phase::Working);
            Poll::Ready(outcome)
        })
    }

    fn poll_raw(&mut self, task: &mut task::Context<'_>) -> Poll<Result<Option<Bytes>, Refusal>> {
        while !self.is_ended {
            match self.watch.verdict() {
                Some(Verdict::Stopping) => return Poll::Ready(Err(Refusal::unavailable("the listener is stopping"))),
                Some(Verdict::Idle) => {
                    return Poll::Ready(Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body stopped arriving")));
                }
                None => {}
            }
            let frame = ready!(Pin::new(&mut self.body).poll_frame(task)).transpose();
            let frame = frame.map_err(|_| Refusal::bad("the body is cut short, or its chunks are malformed"))?;
            self.is_ended = frame.is_none() || self.body.is_end_stream();
            if let Some(bytes) = frame.and_then(|frame| frame.into_data().ok()) {
                return Poll::Ready(Ok(Some(bytes)));
            }
        }
        Poll::Ready(Ok(None))
    }
}

/// A response's body, of a known length. It may be fed from another shard.
#[derive(Default)]
pub struct Outbound {
    left: u64,
    first: Option<Bytes>,
    rest: Option<mpsc::Receiver<Bytes>>,
}

impl Outbound {
    /// The connection is broken off if the sender gives less than `length`.
    pub fn streamed(length: u64) -> (mpsc::Sender<Bytes>, Outbound) {
        let (sender, receiver) = mpsc::channel(2);
        (sender, Outbound { left: length, first: None, rest: Some(receiver) })
    }
}

impl<T: Into<Bytes>> From<T> for Outbound {
    fn from(bytes: T) -> Outbound {
        let bytes = bytes.into();
        Outbound { left: bytes.len() as u64, first: Some(bytes), rest: None }
    }
}

impl Body for Outbound {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        if self.left == 0 {
            return Poll::Ready(None);
        }
        let next = match &mut self.rest {
            Some(rest) => ready!(rest.poll_recv(task)),
            None => self.first.take(),
        };
        self.left -= next.as_ref().map_or(0, |bytes| bytes.len() as u64);
        Poll::Ready(Some(next.map(Frame::data).ok_or_else(|| io::ErrorKind::UnexpectedEof.into())))
    }

    fn is_end_stream(&self) -> bool {
        self.left == 0
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.left)
    }
}
