//! The test's own end of site-to-site, through which it fills and empties a node's public ports.

use crate::harness::{Node, Scratch};
use futures_lite::future::or;
use penstock_site_to_site::runtime::Tokio;
use penstock_site_to_site::testing::{FlowFile, Memory};
use penstock_site_to_site::{Context, NodeId, Tls, TlsFiles, quic};
use std::convert::Infallible;
use std::net::{TcpListener, UdpSocket};
use std::time::Duration;

pub const MAX_SHARDS: u16 = 3;
pub const QUEUED: &str = "penstock_queue_flowfiles";

/// With certificates for `hub`, `edge`, `nifi` and `test` in `certs`.
pub fn certified() -> Scratch {
    let scratch = Scratch::new();
    let nodes = ["hub", "edge", "nifi", "test"].map(|name| format!("{name}=localhost,127.0.0.1,127.0.0.2"));
    let (code, text) = scratch.penstock(&["certs", &nodes[0], &nodes[1], &nodes[2], &nodes[3]]);
    assert_eq!(code, 0, "{text}");
    scratch
}

/// The first of a port for each shard.
pub fn free_ports() -> u16 {
    let is_free = |port| UdpSocket::bind(("0.0.0.0", port)).is_ok() && TcpListener::bind(("0.0.0.0", port)).is_ok();
    let mut ports = std::iter::repeat_with(|| fastrand::u16(5_000..8_000) * 4);
    ports.find(|first| (*first..first + MAX_SHARDS).all(is_free)).unwrap()
}

/// Runs `NAME.yaml` with the certificate of that name, listening for QUIC.
#[track_caller]
pub fn start(scratch: &Scratch, name: &str, quic: u16, options: &str) -> Node {
    let options = format!("--data {name} --cert certs/{name}.pem --quic 127.0.0.1:{quic} {options}");
    scratch.start(&format!("{name}.yaml"), &options.split_whitespace().collect::<Vec<_>>())
}

/// Its content follows from its number.
pub fn numbered(number: usize, bytes: usize) -> FlowFile {
    let mut content = vec![0; bytes];
    fastrand::Rng::with_seed(number as u64).fill(&mut content);
    FlowFile { attributes: [("number", number.to_string())].into_iter().collect(), content: content.into(), uuid: 0 }
}

/// Checks the content too.
pub fn number_of(flowfile: &FlowFile) -> usize {
    let number = flowfile.attributes.get("number").unwrap().parse().unwrap();
    assert!(flowfile.content == numbered(number, flowfile.content.len()).content, "{number} is damaged");
    number
}

pub fn push(scratch: &Scratch, quic: u16, port: &str, flowfiles: impl IntoIterator<Item = FlowFile>) {
    let (remote, context, outbox) = (remote(scratch, quic, port), Context::new(Tokio), Memory::default());
    outbox.extend(flowfiles);
    let count = outbox.queued();
    let confirmed = outbox.until(|outbox| outbox.confirmed().len() == count);
    during(&context, remote.push(&context, NodeId::random(), &outbox), confirmed);
}

/// Pulls until at least that many have come.
pub fn pull<T>(scratch: &Scratch, quic: u16, port: &str, count: usize, keep: impl Fn(&FlowFile) -> T) -> Vec<T> {
    let (remote, context, inbox) = (remote(scratch, quic, port), Context::new(Tokio), Memory::default());
    let mut kept = vec![];
    during(&context, remote.pull(&context, NodeId::random(), &inbox), async {
        while kept.len() < count {
            inbox.until(|inbox| inbox.queued() > 0).await;
            kept.extend(inbox.drain().iter().map(&keep));
        }
    });
    kept
}

fn remote(scratch: &Scratch, quic: u16, port: &str) -> quic::Remote {
    let tls = Tls::load(TlsFiles::beside(scratch.path("certs/test.pem"), None, None)).unwrap();
    quic::Remote::new(vec![format!("127.0.0.1:{quic}")], port, tls)
}

fn during(context: &Context, transfer: impl Future<Output = Infallible>, work: impl Future<Output = ()>) {
    let patience = async {
        context.runtime.sleep(Duration::from_secs(300)).await;
        panic!("the transfer never finished")
    };
    Tokio::block_on(or(work, async { match or(transfer, patience).await {} })).unwrap();
}
