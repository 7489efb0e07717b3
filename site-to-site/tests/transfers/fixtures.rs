//! Certificates, FlowFiles and servers for the tests.

use std::cell::RefCell;
use std::convert::Infallible;
use std::net::{SocketAddr, UdpSocket};
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::Duration;

use futures_lite::future::or;
use penstock_site_to_site::certs::{self, Authority, Node, Pem};
use penstock_site_to_site::runtime::Tokio;
use penstock_site_to_site::testing::{FlowFile, Memory, MemoryPorts};
use penstock_site_to_site::{Access, Context, Direction, Error, NodeId, Port, Tls, nifi, quic};
use tokio::net::TcpListener;

pub const ANY_PORT: &str = "127.0.0.1:0";

pub static CA: LazyLock<Authority> = LazyLock::new(|| Authority::generate(certs::days_from_now(1)).unwrap());

pub fn node(name: &str) -> Node {
    Node { name: name.into(), hosts: vec!["127.0.0.1".into(), "localhost".into()] }
}

pub fn trusting_ca(pem: &Pem) -> Tls {
    Tls::from_pem(pem.certificate.as_bytes(), pem.key.as_bytes(), CA.0.certificate.as_bytes()).unwrap()
}

pub fn tls(name: &str) -> Tls {
    trusting_ca(&CA.issue(&node(name), certs::days_from_now(1)).unwrap())
}

/// Runs a test, and fails it in place of hanging.
pub fn run<T>(test: impl Future<Output = T>) -> T {
    Tokio::block_on(async { tokio::time::timeout(Duration::from_secs(300), test).await }).unwrap().expect("stuck")
}

/// Runs `background` until `work` is done.
pub async fn during<T>(background: impl Future<Output = Infallible>, work: impl Future<Output = T>) -> T {
    or(work, async { match background.await {} }).await
}

/// A context that keeps its failures.
#[derive(Clone)]
pub struct Watched {
    pub context: Context,
    pub failures: Rc<RefCell<Vec<Error>>>,
}

impl Watched {
    pub fn new() -> Watched {
        let failures = Rc::new(RefCell::new(Vec::new()));
        let kept = failures.clone();
        let report = Rc::new(move |peer: &str, error: &Error| {
            eprintln!("{peer}: {error}");
            kept.borrow_mut().push(error.clone());
        });
        Watched { context: Context { report, ..Context::new(Tokio) }, failures }
    }

    /// Waits for a failure that says this.
    pub async fn hears(&self, words: &str) {
        while !self.failures.borrow().iter().any(|error| error.to_string().contains(words)) {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }
}

pub fn flowfile(name: impl ToString, bytes: usize) -> FlowFile {
    let mut content = vec![0; bytes];
    fastrand::fill(&mut content[..bytes / 2]);
    let attributes = [("filename", name.to_string()), ("uuid", uuid::Uuid::new_v4().to_string())];
    FlowFile { attributes: attributes.into_iter().collect(), content: content.into(), uuid: 0 }
}

/// Empty, small and large content, and attributes that are long or not ASCII.
pub fn assortment() -> Vec<FlowFile> {
    let sizes = [0, 1, 65_536, 700_000, 0].into_iter().chain([1024; 300]);
    let mut flowfiles: Vec<_> = sizes.enumerate().map(|(index, bytes)| flowfile(index, bytes)).collect();
    flowfiles[1].attributes.push("név", "érték 🚰");
    flowfiles[2].attributes.push("long", &"x".repeat(600_000));
    flowfiles
}

pub fn outbox(flowfiles: &[FlowFile]) -> Memory {
    let memory = Memory::default();
    memory.extend(flowfiles.iter().cloned());
    memory
}

pub async fn confirmed(outbox: &Memory, count: usize) {
    outbox.until(|outbox| outbox.confirmed().len() >= count).await;
}

#[track_caller]
pub fn assert_same(arrived: &[FlowFile], sent: &[FlowFile]) {
    assert_eq!(arrived.len(), sent.len());
    assert!(arrived.iter().zip(sent).all(|(a, b)| a.attributes == b.attributes && a.content == b.content));
}

/// One shard with the ports `in` and `out`.
#[derive(Clone)]
pub struct Hub {
    pub watched: Watched,
    pub node: NodeId,
    pub inbox: Memory,
    pub outbox: Memory,
    pub ports: Rc<MemoryPorts>,
}

impl Hub {
    pub fn new() -> Hub {
        let (inbox, outbox) = (Memory::default(), Memory::default());
        let hub = Hub { watched: Watched::new(), node: NodeId::random(), inbox, outbox, ports: Rc::default() };
        hub.add_port("in", Direction::Input, &hub.inbox);
        hub.add_port("out", Direction::Output, &hub.outbox);
        hub
    }

    pub fn add_port(&self, name: &str, direction: Direction, queue: &Memory) {
        let port = Port { id: format!("{name}-id"), name: name.into(), direction, access: Access::Anyone };
        self.ports.0.borrow_mut().push((port, queue.clone()));
    }

    pub fn allow_only(&self, identity: &str) {
        self.ports.0.borrow_mut().iter_mut().for_each(|(port, _)| port.access = Access::Only(vec![identity.into()]));
    }

    pub fn serve_quic(&self, tls: Tls) -> SocketAddr {
        let socket = UdpSocket::bind(ANY_PORT).unwrap();
        let address = socket.local_addr().unwrap();
        self.serve_shard(tls, socket, Vec::new());
        address
    }

    pub fn serve_shard(&self, tls: Tls, socket: UdpSocket, shard_ports: Vec<u16>) -> tokio::task::JoinHandle<Error> {
        let (hub, server) = (self.clone(), quic::Server { node: self.node, tls, shard_ports });
        tokio::task::spawn_local(async move { server.serve(&hub.watched.context, socket, &*hub.ports).await })
    }

    /// Returns its URL and its RAW address.
    pub async fn serve_nifi(&self, tls: Option<Tls>) -> (String, SocketAddr) {
        let (http, raw) = (TcpListener::bind(ANY_PORT).await.unwrap(), TcpListener::bind(ANY_PORT).await.unwrap());
        let (http_address, raw_address) = (http.local_addr().unwrap(), raw.local_addr().unwrap());
        let url = format!("{}://{http_address}/nifi", if tls.is_some() { "https" } else { "http" });
        let site = nifi::Site {
            id: "root".into(),
            name: "hub".into(),
            host: "127.0.0.1".into(),
            http_ports: vec![http_address.port()],
            raw_ports: vec![raw_address.port()],
            shard: 0,
            tls,
        };
        let server = nifi::Server::new(self.watched.context.clone(), site, self.ports.clone());
        for (listener, is_raw) in [(http, false), (raw, true)] {
            let server = server.clone();
            tokio::task::spawn_local(async move {
                while let Ok((stream, from)) = listener.accept().await {
                    stream.set_nodelay(true).unwrap();
                    match is_raw {
                        true => tokio::task::spawn_local(server.clone().serve_raw(stream, from)),
                        false => tokio::task::spawn_local(server.clone().serve_http(stream, from)),
                    };
                }
            });
        }
        (url, raw_address)
    }
}

pub fn remote(address: SocketAddr, port: &str) -> quic::Remote {
    quic::Remote::new(vec![address.to_string()], port, tls("edge"))
}

/// Each protocol, with and without compression.
pub fn nifi_remotes(url: &str, port: &str, tls: Option<Tls>) -> Vec<nifi::Remote> {
    let remote = |protocol, compress| nifi::Remote {
        compress,
        tls: tls.clone(),
        yield_duration: Duration::from_millis(50),
        ..nifi::Remote::new(vec![url.into()], port, protocol)
    };
    [nifi::Protocol::Raw, nifi::Protocol::Http]
        .into_iter()
        .flat_map(|it| [remote(it, false), remote(it, true)])
        .collect()
}
