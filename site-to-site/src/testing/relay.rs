//! A UDP relay that loses, delays and reorders datagrams, for kernels without netem.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// Stands between any number of clients and one server, on threads of its own, until it is dropped.
pub struct Relay {
    address: SocketAddr,
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
}

/// What happens to each datagram, in either direction.
#[derive(Clone, Copy, Debug, Default)]
pub struct Faults {
    pub seed: u64,
    /// From 0 to 1.
    pub loss: f64,
    /// One way, so half of the round trip.
    pub delay: Duration,
    /// Up to this much more, which reorders.
    pub jitter: Duration,
    /// Repeating: how long the link works, and how long it is then cut.
    pub cuts: Option<(Duration, Duration)>,
}

#[derive(Default)]
struct Shared {
    stopped: AtomicBool,
    cut: AtomicBool,
    relayed_bytes: AtomicU64,
}

struct Datagram {
    through: Arc<UdpSocket>,
    to: SocketAddr,
    bytes: Vec<u8>,
}

/// How soon the threads notice that they should stop.
const POLL: Duration = Duration::from_millis(50);

impl Relay {
    /// Clients send to `listen`, whose port may be 0.
    pub fn start(listen: SocketAddr, server: SocketAddr, faults: Faults) -> io::Result<Relay> {
        let front = bind(listen)?;
        let address = front.local_addr()?;
        let shared = Arc::new(Shared::default());
        let (queue, queued) = mpsc::channel();
        let threads = vec![
            thread::Builder::new().spawn({
                let shared = shared.clone();
                move || from_clients(&shared, &front, server, &queue)
            })?,
            thread::Builder::new().spawn({
                let shared = shared.clone();
                move || deliver(&shared, faults, &queued)
            })?,
        ];
        Ok(Relay { address, shared, threads })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Drops everything while it is true.
    pub fn cut(&self, cut: bool) {
        self.shared.cut.store(cut, Relaxed);
    }

    pub fn relayed_bytes(&self) -> u64 {
        self.shared.relayed_bytes.load(Relaxed)
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Relaxed);
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

fn bind(address: SocketAddr) -> io::Result<Arc<UdpSocket>> {
    let socket = UdpSocket::bind(address)?;
    socket.set_read_timeout(Some(POLL))?;
    socket2::SockRef::from(&socket).set_recv_buffer_size(4 << 20)?;
    Ok(Arc::new(socket))
}

/// Each client gets a socket of its own towards the server, as behind a NAT.
fn from_clients(shared: &Shared, front: &Arc<UdpSocket>, server: SocketAddr, queue: &mpsc::Sender<Datagram>) {
    let mut backs = HashMap::<SocketAddr, Arc<UdpSocket>>::new();
    thread::scope(|scope| {
        listen(shared, front, |client, bytes| {
            if !backs.contains_key(&client)
                && let Ok(back) = front.local_addr().and_then(|own| bind((own.ip(), 0).into()))
            {
                backs.insert(client, back.clone());
                let answer = move |_, bytes| drop(queue.send(Datagram { through: front.clone(), to: client, bytes }));
                scope.spawn(move || listen(shared, &back, answer));
            }
            backs.get(&client).inspect(|&back| drop(queue.send(Datagram { through: back.clone(), to: server, bytes })));
        });
    });
}

fn listen(shared: &Shared, socket: &UdpSocket, mut heard: impl FnMut(SocketAddr, Vec<u8>)) {
    let mut buffer = vec![0; 1 << 16];
    while !shared.stopped.load(Relaxed) {
        if let Ok((length, from)) = socket.recv_from(&mut buffer) {
            heard(from, buffer[..length].to_vec());
        }
    }
}

fn deliver(shared: &Shared, faults: Faults, queued: &mpsc::Receiver<Datagram>) {
    let (started, mut random) = (Instant::now(), fastrand::Rng::with_seed(faults.seed));
    let (mut waiting, mut arrivals) = (BTreeMap::<(Instant, u64), Datagram>::new(), 0);
    while !shared.stopped.load(Relaxed) {
        let next = waiting.first_key_value().map(|((due, _), _)| due.saturating_duration_since(Instant::now()));
        let arrived = queued.recv_timeout(next.unwrap_or(POLL).min(POLL));
        let now = Instant::now();
        let in_cut = |(up, down): (Duration, Duration)| {
            (now - started).as_nanos().checked_rem((up + down).as_nanos()).is_some_and(|phase| phase >= up.as_nanos())
        };
        let cut = shared.cut.load(Relaxed) || faults.cuts.is_some_and(in_cut);
        if let Some(datagram) = arrived.ok().filter(|_| random.f64() >= faults.loss && !cut) {
            arrivals += 1;
            waiting.insert((now + faults.delay + faults.jitter.mul_f64(random.f64()), arrivals), datagram);
        }
        while let Some(due) = waiting.first_entry().filter(|entry| entry.key().0 <= now) {
            let Datagram { through, to, bytes } = due.remove();
            shared.relayed_bytes.fetch_add(through.send_to(&bytes, to).unwrap_or(0) as u64, Relaxed);
        }
    }
}
