//! Listening on every shard at once, and connecting.

use crate::{Context, Error, Result};
use futures_lite::future::or;
use socket2::{Domain, Socket, Type};
use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

pub use penstock_ring::tcp::Stream;
pub use penstock_ring::udp::{Datagram, Receiver};

/// One shard's end of a TCP port. Each connection goes to the shard that has fewest.
pub struct Listener {
    cx: Context,
    port: Arc<SharedPort>,
    own: penstock_ring::tcp::Listener,
    _ports: Arc<Ports>,
}

/// Counts a connection against its shard. Keep it for as long as the stream.
pub struct Seat(Arc<SharedPort>, usize);

/// The shards share one socket, so that another process on the same port is an error, and not a silent rival.
struct SharedPort {
    socket: Socket,
    connections: Vec<AtomicUsize>,
    passed: Vec<(async_channel::Sender<Socket>, async_channel::Receiver<Socket>)>,
    listeners: Vec<AtomicUsize>,
}

/// A component's ports, by the number that it asked for.
#[derive(Default)]
struct Ports(Mutex<HashMap<u16, Weak<SharedPort>>>);

impl Listener {
    /// Further connections wait in the kernel until some have closed.
    pub const MAX_CONNECTIONS: usize = 16_384;

    /// With no address, it listens on all, for IPv4 and IPv6.
    pub fn bind(cx: &Context, address: Option<IpAddr>, port: u16) -> Result<Listener> {
        let ports = cx.shared(|| Ok(Ports::default()))?;
        let make = || -> Result<SharedPort> {
            let listen = |socket: &Socket, address: SocketAddr| {
                socket.set_reuse_address(true)?;
                socket.bind(&address.into())?;
                socket.listen(4096)
            };
            let counters = || (0..cx.shards()).map(|_| AtomicUsize::new(0)).collect();
            let passed = (0..cx.shards()).map(|_| async_channel::unbounded()).collect();
            Ok(SharedPort {
                socket: open(address, port, Type::STREAM, listen)?,
                connections: counters(),
                passed,
                listeners: counters(),
            })
        };
        let mut known = ports.0.lock().unwrap_or_else(PoisonError::into_inner);
        let shared = known.get(&port).and_then(Weak::upgrade).map_or_else(|| make().map(Arc::new), Ok)?;
        known.insert(port, Arc::downgrade(&shared));
        drop(known);
        let port = shared;
        let own = penstock_ring::tcp::Listener::new(port.socket.try_clone()?);
        port.listeners[cx.shard()].fetch_add(1, Relaxed);
        Ok(Listener { cx: cx.clone(), port, own, _ports: ports })
    }

    /// The port, which the kernel has chosen if 0 was asked for.
    pub fn port(&self) -> u16 {
        self.port.socket.local_addr().ok().and_then(|address| address.as_socket()).map_or(0, |address| address.port())
    }

    /// How many connections the node has on this port.
    pub fn connections(&self) -> usize {
        self.port.connections.iter().map(|count| count.load(Relaxed)).sum()
    }

    /// `None` when the component is stopped. Failures to accept become bulletins.
    pub async fn accept(&mut self) -> Option<(Stream, Seat)> {
        let cx = self.cx.clone();
        cx.unless_stopped(self.accept_despite_stop()).await.filter(|_| !cx.is_stopping())
    }

    /// For a protocol that can tell latecomers to go away. Dropping the future loses no connection.
    pub async fn accept_despite_stop(&mut self) -> (Stream, Seat) {
        const PAUSE: Duration = Duration::from_millis(100);
        let (cx, port, here) = (&self.cx, &self.port, self.cx.shard());
        loop {
            let is_full = self.connections() >= Listener::MAX_CONNECTIONS;
            let passed =
                async { port.passed[here].1.recv().await.map(|socket| (socket, true)).map_err(io::Error::other) };
            let accepted = async {
                if is_full {
                    return Err(io::Error::other(format!("there are {} already", Listener::MAX_CONNECTIONS)));
                }
                self.own.accept().await.map(|socket| (socket, false))
            };
            let socket = match or(passed, accepted).await {
                Ok((socket, true)) => socket,
                Ok((socket, false)) => {
                    let listens = |shard: &usize| !cx.is_stopping() && port.listeners[*shard].load(Relaxed) > 0;
                    let to = ((0..cx.shards()).filter(listens))
                        .min_by_key(|shard| (port.connections[*shard].load(Relaxed), *shard != here))
                        .unwrap_or(here);
                    port.connections[to].fetch_add(1, Relaxed);
                    if to != here {
                        let _ = port.passed[to].0.try_send(socket);
                        continue;
                    }
                    socket
                }
                Err(error) => {
                    cx.warn(format_args!("cannot accept a connection: {error}"));
                    cx.sleep(PAUSE).await;
                    continue;
                }
            };
            let seat = Seat(port.clone(), here);
            // It fails only if the peer has gone already.
            if let Ok(stream) = Stream::new(socket) {
                return (stream, seat);
            }
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.port.listeners[self.cx.shard()].fetch_sub(1, Relaxed);
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.0.connections[self.1].fetch_sub(1, Relaxed);
    }
}

/// One shard's end of a UDP port. The kernel keeps each sender on one shard.
pub struct UdpPort {
    pub receiver: Receiver,
    pub port: u16,
    /// What the kernel granted, which `net.core.rmem_max` limits.
    pub buffer_bytes: usize,
    _claim: Arc<UdpClaim>,
}

struct UdpClaim(u16);

impl UdpPort {
    pub fn bind(
        cx: &Context,
        address: Option<IpAddr>,
        port: u16,
        buffer_bytes: usize,
        max_datagram_bytes: usize,
    ) -> Result<UdpPort> {
        // Sockets that share a port would share it with another process too, so first see that there is none.
        let claim = cx.shared(|| {
            let probe = open(address, port, Type::DGRAM, |socket, address| socket.bind(&address.into()))?;
            Ok(UdpClaim(probe.local_addr()?.as_socket().map_or(port, |address| address.port())))
        })?;
        let socket = open(address, claim.0, Type::DGRAM, |socket, address| {
            socket.set_reuse_port(true)?;
            socket.set_recv_buffer_size(buffer_bytes.min(i32::MAX as usize / 2))?;
            socket.bind(&address.into())
        })?;
        // Linux reports twice what it grants.
        let buffer_bytes = socket.recv_buffer_size()? / 2;
        Ok(UdpPort { receiver: Receiver::new(socket, max_datagram_bytes), port: claim.0, buffer_bytes, _claim: claim })
    }
}

/// The address of a network interface, such as `eth0`. An address stands for itself.
pub fn interface_address(name: &str) -> Result<IpAddr> {
    let addresses =
        nix::ifaddrs::getifaddrs()?.filter(|interface| interface.interface_name == name).filter_map(|interface| {
            let address = interface.address?;
            address.as_sockaddr_in().map(|v4| v4.ip().into()).or(address.as_sockaddr_in6().map(|v6| v6.ip().into()))
        });
    let address = name.parse().ok().or(addresses.min_by_key(IpAddr::is_ipv6));
    address.ok_or_else(|| Error::retry(format_args!("there is no network interface `{name}` with an address")))
}

/// A name is looked up off the shard.
pub async fn resolve(cx: &Context, host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    if let Ok(address) = host.trim_matches(['[', ']']).parse() {
        return Ok(vec![SocketAddr::new(address, port)]);
    }
    let host = host.to_owned();
    cx.blocking(move || (host, port).to_socket_addrs().map(Vec::from_iter)).await
}

/// Tries each of the host's addresses in turn.
pub async fn connect(cx: &Context, host: &str, port: u16) -> io::Result<Stream> {
    let mut failure = io::Error::from(io::ErrorKind::AddrNotAvailable);
    for address in resolve(cx, host, port).await? {
        match Stream::connect(address).await {
            Ok(stream) => return Ok(stream),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

fn open(
    address: Option<IpAddr>,
    port: u16,
    kind: Type,
    bind: impl Fn(&Socket, SocketAddr) -> io::Result<()>,
) -> Result<Socket> {
    let has_ipv6 = || Socket::new(Domain::IPV6, kind, None).is_ok();
    let address =
        address.unwrap_or_else(|| if has_ipv6() { Ipv6Addr::UNSPECIFIED.into() } else { Ipv4Addr::UNSPECIFIED.into() });
    let address = SocketAddr::new(address, port);
    let opened = Socket::new(Domain::for_address(address), kind, None).and_then(|socket| {
        if address.is_ipv6() {
            socket.set_only_v6(false)?;
        }
        bind(&socket, address).map(|()| socket)
    });
    opened.map_err(|error| {
        let advice = match error.kind() {
            io::ErrorKind::AddrInUse => "; stop what else listens there, or choose another port",
            io::ErrorKind::PermissionDenied => "; a port below 1024 needs CAP_NET_BIND_SERVICE",
            _ => "",
        };
        Error::retry(format_args!("cannot listen on port {port}: {error}{advice}"))
    })
}
