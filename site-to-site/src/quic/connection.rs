//! A QUIC connection and its one stream, as a [`Link`].

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_lite::future::yield_now;
use quinn_proto::{ConnectionError, Dir, Event, ReadError, StreamId, TransportErrorCode, WriteError};
use rustls::pki_types::CertificateDer;
use tokio::sync::Notify;

use super::endpoint::{Endpoint, WINDOW_BYTES};
use super::link::Link;
use super::throttle::Throttle;
use crate::{Context, Error, Identity, Peer, tls};

/// Dropping the last clone ends the connection.
#[derive(Clone)]
pub(super) struct Connection(Rc<Handle>);

/// The part that the endpoint shares.
pub(super) struct State {
    pub quic: RefCell<quinn_proto::Connection>,
    /// Something has happened since the endpoint last served it.
    pub stirred: Cell<bool>,
    pub deadline: Cell<Option<Instant>>,
    reason: OnceCell<Error>,
    changed: Notify,
    ended: Notify,
}

struct Handle {
    context: Context,
    endpoint: Weak<Endpoint>,
    state: Rc<State>,
    stream: OnceCell<StreamId>,
    throttle: OnceCell<Throttle>,
    /// Bytes moved since this connection last let others have the thread.
    hogged_bytes: Cell<usize>,
}

const HEARTBEAT: Duration = Duration::from_secs(1);
/// More than the endpoint moves in a turn, so that a lane keeps up with it.
const YIELD_BYTES: usize = 512 << 10;
const LEAST_SEND_BYTES: u64 = 256 << 10;
/// What a call counts as, so that a flood of tiny frames yields too.
const CALL_BYTES: usize = 256;

const ENDED: u32 = 0;
const REFUSED: u32 = 1;
const UNAVAILABLE: u32 = 2;
const PROTOCOL: u32 = 3;
const BROKEN: u32 = 4;

impl Connection {
    pub fn new(endpoint: &Rc<Endpoint>, state: Rc<State>) -> Connection {
        Connection(Rc::new(Handle {
            context: endpoint.context.clone(),
            endpoint: Rc::downgrade(endpoint),
            state,
            stream: OnceCell::new(),
            throttle: OnceCell::new(),
            hogged_bytes: Cell::new(0),
        }))
    }

    pub fn address(&self) -> std::net::SocketAddr {
        let address = self.0.state.quic.borrow().remote_address();
        (address.ip().to_canonical(), address.port()).into()
    }

    /// Waits for the handshake and the stream.
    pub async fn establish(&self) -> Result<Peer, Error> {
        let stream = self.wait(|quic| {
            Ok(match quic.side().is_client() {
                _ if quic.is_handshaking() => None,
                true => quic.streams().open(Dir::Bi),
                false => quic.streams().accept(Dir::Bi),
            })
        });
        let stream = self.0.context.in_time(stream).await?;
        self.0.stream.get_or_init(|| stream);
        let chain = self.0.state.quic.borrow().crypto_session().peer_identity();
        let chain = chain.and_then(|chain| chain.downcast::<Vec<CertificateDer>>().ok()).unwrap_or_default();
        Ok(Peer { scheme: "quic", address: self.address(), identity: Some(Identity::of(&chain)?) })
    }

    pub fn throttle(&self, throttle: Throttle) {
        self.0.throttle.get_or_init(|| throttle);
    }

    /// Repeats an attempt at each piece of news, until it has an answer.
    async fn wait<T>(
        &self,
        mut attempt: impl FnMut(&mut quinn_proto::Connection) -> Result<Option<T>, Error>,
    ) -> Result<T, Error> {
        let state = &self.0.state;
        loop {
            if let Some(reason) = state.reason.get() {
                return Err(reason.clone());
            }
            if let Some(answer) = attempt(&mut state.quic.borrow_mut())? {
                state.stirred.set(true);
                return Ok(answer);
            }
            state.changed.notified().await;
        }
    }

    fn stream(&self) -> Result<StreamId, Error> {
        self.0.stream.get().copied().ok_or(Error::Ended)
    }

    async fn share_thread(&self, bytes: usize) {
        self.0.hogged_bytes.update(|hogged| hogged + bytes + CALL_BYTES);
        if self.0.hogged_bytes.get() >= YIELD_BYTES {
            self.0.hogged_bytes.set(0);
            yield_now().await;
        }
    }
}

impl Link for Connection {
    async fn read(&self, into: &mut Vec<u8>, bytes: usize) -> Result<(), Error> {
        self.share_thread(bytes).await;
        let (stream, end) = (self.stream()?, into.len() + bytes);
        while into.len() < end {
            let some = self.wait(|quic| {
                let before = into.len();
                let mut stream = quic.recv_stream(stream);
                let mut chunks = stream.read(true).map_err(|_| Error::Ended)?;
                while into.len() < end {
                    match chunks.next(end - into.len()) {
                        Ok(Some(chunk)) => into.extend_from_slice(&chunk.bytes),
                        Err(ReadError::Blocked) => break,
                        Ok(None) | Err(ReadError::Reset(_)) => return Err(Error::Ended),
                    }
                }
                Ok((into.len() > before).then_some(()))
            });
            self.0.context.in_time(some).await?;
        }
        Ok(())
    }

    async fn write(&self, bytes: Vec<u8>) -> Result<(), Error> {
        self.share_thread(bytes.len()).await;
        let (stream, runtime) = (self.stream()?, &self.0.context.runtime);
        self.0.state.fit_send_window();
        let mut rest = Bytes::from(bytes);
        while !rest.is_empty() {
            let booked = self.0.throttle.get().map(|throttle| throttle.book(rest.len(), runtime.now()));
            let (slice_bytes, delay) = booked.unwrap_or((rest.len(), Duration::ZERO));
            if !delay.is_zero() {
                self.while_open(runtime.sleep(delay)).await?;
            }
            let mut slice = [rest.split_to(slice_bytes)];
            while !slice[0].is_empty() {
                self.wait(|quic| match quic.send_stream(stream).write_chunks(&mut slice) {
                    Ok(_) => Ok(Some(())),
                    Err(WriteError::Blocked) => Ok(None),
                    Err(WriteError::Stopped(_) | WriteError::ClosedStream) => Err(Error::Ended),
                })
                .await?;
            }
        }
        Ok(())
    }

    async fn tick(&self) {
        self.0.context.runtime.sleep(HEARTBEAT.min(self.0.context.limits.timeout / 4)).await;
    }

    fn close(&self, reason: Error) {
        self.0.close(reason);
    }

    async fn closed(&self) -> Error {
        loop {
            if let Some(reason) = self.0.state.reason.get() {
                return reason.clone();
            }
            self.0.state.ended.notified().await;
        }
    }
}

impl Handle {
    fn close(&self, reason: Error) {
        let (code, text) = match &reason {
            Error::Ended => (ENDED, ""),
            Error::Refused(text) | Error::Certificate(text) => (REFUSED, &**text),
            Error::Unavailable(text) => (UNAVAILABLE, &**text),
            // The details may name local paths.
            Error::Storage(_) => (UNAVAILABLE, "the peer's storage failed"),
            Error::Protocol(text) => (PROTOCOL, &**text),
            Error::Link(text) => (BROKEN, &**text),
            Error::TimedOut => (BROKEN, "the peer heard nothing for too long"),
        };
        let text = Bytes::copy_from_slice(text.as_bytes());
        if self.state.end(reason) {
            self.state.quic.borrow_mut().close(self.context.runtime.now(), code.into(), text);
            self.state.stirred.set(true);
            if let Some(endpoint) = self.endpoint.upgrade() {
                endpoint.send_last(&self.state);
            }
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.close(Error::Ended);
    }
}

impl State {
    pub fn new(quic: quinn_proto::Connection) -> State {
        State {
            quic: RefCell::new(quic),
            stirred: Cell::new(true),
            deadline: Cell::new(None),
            reason: OnceCell::new(),
            changed: Notify::new(),
            ended: Notify::new(),
        }
    }

    /// Buffering far more than may be in flight would only take memory, and push the bytes out of the CPU's cache.
    fn fit_send_window(&self) {
        let mut quic = self.quic.borrow_mut();
        let bytes = quic.congestion_state().window() * 3 / 2;
        quic.set_send_window(bytes.clamp(LEAST_SEND_BYTES, WINDOW_BYTES.into()));
    }

    pub fn notice(&self, event: Event) {
        match event {
            Event::ConnectionLost { reason } => drop(self.end(explain(reason))),
            _ => self.changed.notify_waiters(),
        }
    }

    /// Says whether this was the first reason.
    fn end(&self, reason: Error) -> bool {
        let first = self.reason.set(reason).is_ok();
        self.changed.notify_waiters();
        self.ended.notify_waiters();
        first
    }
}

fn explain(reason: ConnectionError) -> Error {
    // A peer's words end up in logs and on terminals.
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).replace(char::is_control, " ");
    let transport = |code: TransportErrorCode, from_peer, detail: String| match u64::from(code) {
        alert @ 0x100..0x200 => tls::explain_alert((alert as u8).into(), from_peer, &detail),
        _ if code == TransportErrorCode::CONNECTION_REFUSED => Error::Unavailable("too many handshakes".into()),
        _ => Error::Link(format!("{code}: {detail}")),
    };
    match reason {
        ConnectionError::TransportError(error) => transport(error.code, false, error.reason),
        ConnectionError::ConnectionClosed(close) => transport(close.error_code, true, text(&close.reason)),
        ConnectionError::ApplicationClosed(close) => match u32::try_from(close.error_code.into_inner()) {
            Ok(ENDED) => Error::Ended,
            Ok(REFUSED) => Error::Refused(text(&close.reason)),
            Ok(UNAVAILABLE) => Error::Unavailable(text(&close.reason)),
            Ok(PROTOCOL) => Error::Protocol(format!("the peer says: {}", text(&close.reason))),
            _ => Error::Link(text(&close.reason)),
        },
        ConnectionError::TimedOut => Error::TimedOut,
        ConnectionError::Reset => Error::Link("the peer has restarted".into()),
        other => Error::Link(other.to_string()),
    }
}
