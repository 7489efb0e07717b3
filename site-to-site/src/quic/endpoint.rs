//! One UDP socket and the QUIC connections on it.
//!
//! `quinn-proto` is driven directly, in the same task as the lanes. That needs no `Send`, and fills each GSO call.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::future::poll_fn;
use std::io::{self, IoSliceMut};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::rc::Rc;
use std::sync::Arc;
use std::task::{self, Poll};
use std::time::Instant;

use bytes::BytesMut;
use quinn_proto::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use quinn_proto::{
    ConnectionHandle, DatagramEvent, EndpointConfig, HashedConnectionIdGenerator, Incoming, Transmit, TransportConfig,
    VarInt,
};
use quinn_udp::{RecvMeta, UdpSocketState};
use ring::hmac;
use tokio::sync::Notify;

use super::congestion::Bounded;
use super::connection::{Connection, State};
use super::wire::ALPN;
use crate::quota::{Quota, Share};
use crate::runtime::{Readiness, Task};
use crate::{Context, Error, NodeId, Tls};

pub(super) struct Endpoint {
    pub context: Context,
    tls: Tls,
    socket: Rc<UdpSocket>,
    udp: UdpSocketState,
    quic: RefCell<quinn_proto::Endpoint>,
    connections: RefCell<HashMap<ConnectionHandle, Rc<State>>>,
    accepted: RefCell<VecDeque<(Connection, Share)>>,
    arrived: Notify,
    handshakes: Quota,
    handshaking: Cell<usize>,
}

/// What only the polling of the socket needs.
struct Driver {
    readiness: Box<dyn Readiness>,
    incoming: Vec<u8>,
    outgoing: Vec<u8>,
    /// What `outgoing` holds, while the socket has no room for it.
    blocked: Option<Transmit>,
    timer: Option<(Instant, Task<()>)>,
}

const SOCKET_BUFFER_BYTES: usize = 4 << 20;
pub(super) const WINDOW_BYTES: u32 = 16 << 20;
/// As many full datagrams as fit in one GSO call of 64 KiB.
const SEGMENTS: usize = 44;
const RECEIVE_SLOTS: usize = 4;
const SLOT_BYTES: usize = 64 << 10;
/// System calls each way before other tasks get the thread.
const CALLS_PER_TURN: usize = 4;

/// Beyond this many handshakes, a client must first prove its address.
const UNPROVEN_HANDSHAKES: usize = 16;

impl Endpoint {
    pub fn listen(context: &Context, tls: &Tls, socket: UdpSocket, node: NodeId) -> Result<Rc<Endpoint>, Error> {
        // With keys that outlive the process, a restarted node resets its old connections at their first packet,
        // and their peers need not wait for a timeout.
        let port = socket.local_addr().map_err(Error::link)?.port();
        let secret = hmac::Key::new(hmac::HMAC_SHA256, tls.serving()?.key.secret_der());
        let derive = |purpose: &str| hmac::sign(&secret, format!("{purpose} {} {port}", node.0).as_bytes());
        let mut config = EndpointConfig::new(Arc::new(hmac::Key::new(hmac::HMAC_SHA256, derive("reset").as_ref())));
        let key = derive("connection ids").as_ref().iter().take(8).fold(0, |key, &byte| key << 8 | u64::from(byte));
        config.cid_generator(move || Box::new(HashedConnectionIdGenerator::from_key(key)));
        Endpoint::new(context, tls, socket, config, Some(server_config(context, tls)?))
    }

    /// Starts a connection from a socket of its own.
    pub fn dial(context: &Context, tls: &Tls, to: SocketAddr, name: &str) -> Result<(Rc<Endpoint>, Connection), Error> {
        let from: SocketAddr = match to {
            _ if to.ip().is_loopback() => (to.ip(), 0).into(),
            SocketAddr::V4(_) => (Ipv4Addr::UNSPECIFIED, 0).into(),
            SocketAddr::V6(_) => (Ipv6Addr::UNSPECIFIED, 0).into(),
        };
        let socket = UdpSocket::bind(from).map_err(Error::link)?;
        let endpoint = Endpoint::new(context, tls, socket, EndpointConfig::default(), None)?;
        let mut crypto = Arc::unwrap_or_clone(tls.current().client);
        crypto.alpn_protocols = vec![ALPN.to_vec()];
        let crypto = QuicClientConfig::try_from(crypto).map_err(|error| Error::Certificate(error.to_string()))?;
        let mut config = quinn_proto::ClientConfig::new(Arc::new(crypto));
        config.transport_config(transport(context, 0));
        let started = endpoint.quic.borrow_mut().connect(context.runtime.now(), config, to, name);
        let (handle, quic) = started.map_err(|error| Error::Refused(format!("cannot dial: {error}")))?;
        let connection = endpoint.adopt(handle, quic);
        Ok((endpoint, connection))
    }

    /// The next connection, with its handshake still to come.
    pub async fn accept(&self) -> (Connection, Share) {
        loop {
            if let Some(accepted) = self.accepted.borrow_mut().pop_front() {
                return accepted;
            }
            self.arrived.notified().await;
        }
    }

    /// Moves packets for as long as `work` runs. Connections may be used only from inside `work`: the socket is
    /// polled after it each time, so that nothing has to wake it for what `work` has written.
    pub async fn drive<T>(self: &Rc<Self>, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let readiness = self.context.runtime.watch(self.socket.clone()).map_err(Error::link)?;
        let incoming = vec![0; RECEIVE_SLOTS * SLOT_BYTES];
        let mut driver = Driver { readiness, incoming, outgoing: Vec::new(), blocked: None, timer: None };
        futures_lite::future::or(work, poll_fn(|task| self.poll(&mut driver, task).map(Err))).await
    }

    /// Sends a closing connection's last packet at once, since the socket may never be polled again.
    pub fn send_last(&self, state: &State) {
        let mut buffer = Vec::new();
        while let Some(transmit) = state.quic.borrow_mut().poll_transmit(self.context.runtime.now(), 1, &mut buffer) {
            self.send_or_drop(&transmit, &buffer);
            buffer.clear();
        }
    }

    fn new(
        context: &Context,
        tls: &Tls,
        socket: UdpSocket,
        config: EndpointConfig,
        server: Option<Arc<quinn_proto::ServerConfig>>,
    ) -> Result<Rc<Endpoint>, Error> {
        let udp = UdpSocketState::new((&socket).into()).map_err(Error::link)?;
        // The kernel grants less without complaint where net.core.rmem_max and wmem_max are lower.
        udp.set_recv_buffer_size((&socket).into(), SOCKET_BUFFER_BYTES).map_err(Error::link)?;
        udp.set_send_buffer_size((&socket).into(), SOCKET_BUFFER_BYTES).map_err(Error::link)?;
        Ok(Rc::new(Endpoint {
            context: context.clone(),
            tls: tls.clone(),
            socket: Rc::new(socket),
            quic: RefCell::new(quinn_proto::Endpoint::new(Arc::new(config), server, !udp.may_fragment(), None)),
            udp,
            connections: RefCell::default(),
            accepted: RefCell::default(),
            arrived: Notify::new(),
            handshakes: Quota::default(),
            handshaking: Cell::new(0),
        }))
    }

    fn adopt(self: &Rc<Self>, handle: ConnectionHandle, quic: quinn_proto::Connection) -> Connection {
        let state = Rc::new(State::new(quic));
        self.connections.borrow_mut().insert(handle, state.clone());
        Connection::new(self, state)
    }

    /// Ready only if the socket fails.
    fn poll(self: &Rc<Self>, driver: &mut Driver, task: &mut task::Context<'_>) -> Poll<Error> {
        match self.turn(driver, task) {
            Ok(false) => {}
            Ok(true) => task.waker().wake_by_ref(),
            Err(error) => return Poll::Ready(Error::link(error)),
        }
        Poll::Pending
    }

    /// Says whether there is more to do at once.
    fn turn(self: &Rc<Self>, driver: &mut Driver, task: &mut task::Context<'_>) -> io::Result<bool> {
        let mut busy = self.receive(driver, task)?;
        let now = self.context.runtime.now();
        if let Some(transmit) = driver.blocked.take() {
            self.send(driver, transmit);
        }
        let (mut earliest, mut handshaking) = (None::<Instant>, 0);
        self.connections.borrow_mut().retain(|&handle, state| {
            if state.deadline.get().is_some_and(|deadline| deadline <= now) {
                state.quic.borrow_mut().handle_timeout(now);
                state.stirred.set(true);
            }
            if state.stirred.get() {
                busy |= self.serve(driver, handle, state, now);
            }
            earliest = earliest.into_iter().chain(state.deadline.get()).min();
            let quic = state.quic.borrow();
            handshaking += usize::from(quic.is_handshaking());
            !quic.is_drained()
        });
        self.handshaking.set(handshaking);
        if driver.blocked.is_some() {
            busy |= driver.readiness.poll_writable(task)?.is_ready();
        }
        // A timer that fires early costs one idle turn, which is less than setting it anew for every packet.
        if let Some(deadline) = earliest.filter(|&it| driver.timer.as_ref().is_none_or(|timer| it < timer.0)) {
            driver.timer = Some((deadline, self.context.runtime.sleep(deadline.saturating_duration_since(now))));
        }
        let fired = driver.timer.take_if(|timer| timer.1.as_mut().poll(task).is_ready());
        Ok(busy || fired.is_some())
    }

    /// Sends for one connection and passes on its news. Says whether it has more to send at once.
    fn serve(&self, driver: &mut Driver, handle: ConnectionHandle, state: &State, now: Instant) -> bool {
        let mut quic = state.quic.borrow_mut();
        while let Some(event) = quic.poll_endpoint_events() {
            if let Some(answer) = self.quic.borrow_mut().handle_event(handle, event) {
                quic.handle_event(answer);
            }
        }
        for _ in 0..CALLS_PER_TURN {
            if driver.blocked.is_some() {
                break;
            }
            driver.outgoing.clear();
            match quic.poll_transmit(now, SEGMENTS.min(self.udp.max_gso_segments()), &mut driver.outgoing) {
                Some(transmit) => self.send(driver, transmit),
                None => {
                    state.stirred.set(false);
                    break;
                }
            }
        }
        state.deadline.set(quic.poll_timeout());
        while let Some(event) = quic.poll() {
            state.notice(event);
        }
        state.stirred.get() && driver.blocked.is_none()
    }

    /// Stops after a few calls or a few slots' worth, since reading ahead of the lanes would only fill their windows.
    fn receive(self: &Rc<Self>, driver: &mut Driver, task: &mut task::Context<'_>) -> io::Result<bool> {
        let mut bytes = 0;
        for _ in 0..CALLS_PER_TURN {
            if bytes >= 2 * SLOT_BYTES {
                break;
            }
            let mut metas = [RecvMeta::default(); RECEIVE_SLOTS];
            let mut chunks = driver.incoming.chunks_mut(SLOT_BYTES);
            let mut slots = metas.map(|_| IoSliceMut::new(chunks.next().unwrap_or_default()));
            match self.udp.recv((&*self.socket).into(), &mut slots, &mut metas) {
                Ok(count) => {
                    let now = self.context.runtime.now();
                    for (meta, slot) in metas.iter().zip(&slots).take(count) {
                        bytes += meta.len;
                        let mut datagrams = BytesMut::from(&slot[..meta.len]);
                        while !datagrams.is_empty() {
                            self.handle(now, meta, datagrams.split_to(meta.stride.clamp(1, datagrams.len())));
                        }
                    }
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    return Ok(driver.readiness.poll_readable(task)?.is_ready());
                }
                // Anybody can forge the ICMP messages behind these.
                Err(error) => tracing::debug!("receiving a datagram failed: {error}"),
            }
        }
        Ok(true)
    }

    fn handle(self: &Rc<Self>, now: Instant, meta: &RecvMeta, datagram: BytesMut) {
        let ecn = meta.ecn.and_then(|ecn| quinn_proto::EcnCodepoint::from_bits(ecn as u8));
        let mut buffer = Vec::new();
        let event = self.quic.borrow_mut().handle(now, meta.addr, meta.dst_ip, ecn, datagram, &mut buffer);
        let response = match event {
            Some(DatagramEvent::ConnectionEvent(handle, event)) => {
                if let Some(state) = self.connections.borrow().get(&handle) {
                    state.quic.borrow_mut().handle_event(event);
                    state.stirred.set(true);
                }
                None
            }
            Some(DatagramEvent::NewConnection(incoming)) => self.admit(now, incoming, &mut buffer),
            Some(DatagramEvent::Response(transmit)) => Some(transmit),
            None => None,
        };
        if let Some(transmit) = response {
            self.send_or_drop(&transmit, &buffer);
        }
    }

    fn admit(self: &Rc<Self>, now: Instant, incoming: Incoming, buffer: &mut Vec<u8>) -> Option<Transmit> {
        let mut quic = self.quic.borrow_mut();
        let from = incoming.remote_address();
        if self.handshaking.get() >= UNPROVEN_HANDSHAKES && !incoming.remote_address_validated() {
            return quic.retry(incoming, buffer).map_err(|error| quic.ignore(error.into_incoming())).ok();
        }
        let share = self.handshakes.take("handshakes", from.ip().to_string(), &self.context.limits);
        let (share, config) = match share.and_then(|share| Ok((share, server_config(&self.context, &self.tls)?))) {
            Ok(granted) => granted,
            Err(error) => {
                self.context.failed(from, &error);
                return Some(quic.refuse(incoming, buffer));
            }
        };
        match quic.accept(incoming, now, buffer, Some(config)) {
            Ok((handle, connection)) => {
                self.handshaking.set(self.handshaking.get() + 1);
                self.accepted.borrow_mut().push_back((self.adopt(handle, connection), share));
                self.arrived.notify_one();
                None
            }
            Err(error) => error.response,
        }
    }

    fn send(&self, driver: &mut Driver, transmit: Transmit) {
        if !self.send_or_drop(&transmit, &driver.outgoing) {
            driver.blocked = Some(transmit);
        }
    }

    /// False if the socket has no room. Any other failure is a lost packet, which QUIC makes up for.
    fn send_or_drop(&self, transmit: &Transmit, buffer: &[u8]) -> bool {
        let datagrams = quinn_udp::Transmit {
            destination: transmit.destination,
            ecn: transmit.ecn.and_then(|ecn| quinn_udp::EcnCodepoint::from_bits(ecn as u8)),
            contents: &buffer[..transmit.size],
            segment_size: transmit.segment_size,
            src_ip: transmit.src_ip,
        };
        self.udp.send((&*self.socket).into(), &datagrams).is_ok()
    }
}

fn server_config(context: &Context, tls: &Tls) -> Result<Arc<quinn_proto::ServerConfig>, Error> {
    let mut crypto = Arc::unwrap_or_clone(tls.serving()?.server);
    crypto.alpn_protocols = vec![ALPN.to_vec()];
    let crypto = QuicServerConfig::try_from(crypto).map_err(|error| Error::Certificate(error.to_string()))?;
    let mut config = quinn_proto::ServerConfig::with_crypto(Arc::new(crypto));
    config.transport_config(transport(context, 1));
    Ok(Arc::new(config))
}

fn transport(context: &Context, peer_streams: u32) -> Arc<TransportConfig> {
    let mut config = TransportConfig::default();
    config
        .congestion_controller_factory(Arc::new(Bounded))
        .max_concurrent_bidi_streams(peer_streams.into())
        .max_concurrent_uni_streams(VarInt::from_u32(0))
        .datagram_receive_buffer_size(None)
        .stream_receive_window(WINDOW_BYTES.into())
        .receive_window(WINDOW_BYTES.into())
        .send_window(WINDOW_BYTES.into())
        .max_idle_timeout(context.limits.timeout.try_into().ok());
    Arc::new(config)
}
