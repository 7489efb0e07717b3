//! Serving connections with hyper. A client gets an answer to every request that arrives, and never a reset in its
//! place.

use super::Headers;
use super::body::{Inbound, Outbound};
use super::refusal::Refusal;
use super::spelling::Heads;
use super::watch::{Phase, TICK, Verdict, Watch};
use super::wire::Wire;
use crate::link::Link;
use futures_lite::future::or;
use hyper::body::{Body, Incoming};
use hyper::header::{CONNECTION, EXPECT, HeaderValue};
use hyper::http::request::Parts;
use hyper::server::conn::http1;
use hyper::{Request, Response};
use penstock_api::Context;
use penstock_api::net::Listener;
use penstock_tls::{NameStyle, Names};
use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::future::poll_fn;
use std::net::SocketAddr;
use std::pin::pin;
use std::rc::{Rc, Weak};
use std::task::Poll;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt};
use tokio_rustls::TlsAcceptor;

pub trait Handler: 'static {
    /// What it keeps for each connection.
    type Memory: Default;

    /// It need not read the body.
    async fn answer(&self, call: &mut Call<'_>, memory: &Self::Memory) -> Result<Response<Outbound>, Refusal>;
}

pub struct Call<'a> {
    pub cx: &'a Context,
    pub peer: &'a Peer,
    pub head: Parts,
    /// Empty without [`Server::keeps_headers`].
    pub headers: Headers,
    pub body: Inbound<'a>,
}

pub struct Peer {
    pub address: SocketAddr,
    pub local: SocketAddr,
    pub scheme: &'static str,
    pub names: Option<Names>,
}

/// As an extension of a response: header names to send in exactly this case.
#[derive(Clone)]
pub struct Spellings(pub Vec<String>);

pub struct Server<H> {
    pub handler: H,
    pub tls: Option<TlsAcceptor>,
    pub max_head_bytes: u64,
    pub keeps_headers: bool,
}

impl<H: Handler> Server<H> {
    /// Serves until a moment after the stop, so that requests on their way are answered.
    pub async fn run(self, cx: &Context, mut listener: Listener) {
        const GRACE: Duration = Duration::from_millis(100);
        let (server, watches) = (Rc::new(self), RefCell::<Vec<Weak<Watch>>>::default());
        let visit = |act: fn(&Watch)| watches.borrow_mut().retain(|watch| watch.upgrade().map(|w| act(&w)).is_some());
        let accept = async {
            loop {
                let (stream, seat) = listener.accept_despite_stop().await;
                let (server, watch, task_cx) = (server.clone(), Rc::new(Watch::default()), cx.clone());
                if watches.borrow().len() == watches.borrow().capacity() {
                    visit(|_| ());
                }
                watches.borrow_mut().push(Rc::downgrade(&watch));
                cx.spawn(async move {
                    if let Some(link) = Link::accept(&task_cx, stream, server.tls.as_ref()).await {
                        server.converse(&task_cx, link, &watch).await;
                    }
                    drop(seat);
                    Ok(())
                });
            }
        };
        let patrol = async {
            while cx.pause(TICK).await {
                visit(Watch::tick);
            }
            cx.sleep(GRACE).await;
        };
        or(accept, patrol).await;
        visit(|watch| watch.end(Verdict::Stopping));
    }

    async fn converse(&self, cx: &Context, mut link: Link, watch: &Watch) {
        let Some(peer) = &Peer::of(&link) else { return };
        let max_head_bytes = self.max_head_bytes.clamp(64, 16 << 20) as usize;
        let heads = self.keeps_headers.then(|| RefCell::new(Heads::new(max_head_bytes)));
        let (memory, spellings, has_unread) = (&H::Memory::default(), &RefCell::default(), &Cell::new(false));
        let service = hyper::service::service_fn(|request: Request<Incoming>| {
            watch.enter(Phase::Working);
            let (head, body) = request.into_parts();
            let headers = heads.as_ref().map(|heads| heads.borrow_mut().take(body.size_hint().exact()));
            let body = Inbound::new(cx, watch, body);
            let mut call = Call { cx, peer, head, headers: headers.unwrap_or_default(), body };
            async move {
                let mut response = self.handler.answer(&mut call, memory).await.unwrap_or_else(Refusal::into_response);
                if !call.body.is_ended() {
                    has_unread.set(!call.body.skip(call.head.headers.contains_key(EXPECT)).await);
                }
                if has_unread.get() || cx.is_stopping() {
                    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
                }
                if let Some(Spellings(names)) = response.extensions_mut().remove() {
                    spellings.replace(names);
                }
                watch.enter(Phase::Between);
                Ok::<_, Infallible>(response)
            }
        });
        let is_orderly = {
            let mut builder = http1::Builder::new();
            builder.half_close(true).writev(false).title_case_headers(true);
            builder.max_header_size(max_head_bytes).max_buf_size(max_head_bytes + (256 << 10));
            let wire = Wire { link: &mut link, watch, heads: heads.as_ref(), spellings };
            let mut connection = pin!(builder.serve_connection(wire, service));
            poll_fn(|task| {
                watch.task.get_or_init(|| task.waker().clone());
                match connection.as_mut().poll(task) {
                    Poll::Pending if watch.verdict().is_some() && watch.phase.get() == Phase::Between => {
                        Poll::Ready(true)
                    }
                    poll => poll.map(|outcome| outcome.is_ok()),
                }
            })
            .await
        };
        Box::pin(close(cx, link, has_unread.get() || !is_orderly)).await;
    }
}

/// Closing a socket with unread data resets it, which can destroy the response before the client has read it.
async fn close(cx: &Context, mut link: Link, may_be_sending: bool) {
    const LINGER: Duration = Duration::from_secs(30);
    const LINGER_AFTER_STOP: Duration = Duration::from_secs(1);
    let finish = async {
        let _ = link.shutdown().await;
        while may_be_sending && let Ok(length @ 1..) = link.fill_buf().await.map(<[u8]>::len) {
            link.consume(length);
        }
    };
    let give_up = async { cx.sleep(if cx.pause(LINGER).await { Duration::ZERO } else { LINGER_AFTER_STOP }).await };
    or(finish, give_up).await;
}

impl Peer {
    fn of(link: &Link) -> Option<Peer> {
        let local = link.stream().socket().local_addr().ok()?.as_socket()?;
        Some(Peer {
            address: link.stream().peer(),
            local: SocketAddr::new(local.ip().to_canonical(), local.port()),
            scheme: if matches!(link, Link::Plain(_)) { "http" } else { "https" },
            names: link.names(NameStyle::Rfc1779),
        })
    }
}

impl Call<'_> {
    /// The URL that the client asked for, without its query.
    pub fn url(&self) -> String {
        let host = self.head.headers.get(hyper::header::HOST).and_then(|host| host.to_str().ok());
        let host = host.map_or_else(|| self.peer.local.to_string(), str::to_owned);
        format!("{}://{host}{}", self.peer.scheme, self.head.uri.path())
    }
}
