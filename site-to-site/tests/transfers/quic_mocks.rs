//! Mock QUIC peers with good certificates and bad manners.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_lite::future::poll_once;
use penstock_site_to_site::package::encode_header;
use penstock_site_to_site::quic::wire::{ALPN, Frame};
use penstock_site_to_site::{Direction, LaneId, NodeId, certs};
use quinn::crypto::rustls::QuicClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::fixtures::*;

const HELLO: Frame = Frame::Hello { oldest_version: 1, newest_version: 1, node: NodeId(7) };

struct Mock {
    connection: quinn::Connection,
    stream: (quinn::SendStream, quinn::RecvStream),
}

impl Mock {
    #[allow(deprecated, reason = "ring is the only provider in this build")]
    async fn dial(address: SocketAddr, frames: &[Frame<'_>]) -> Mock {
        let pem = CA.issue(&node("mock"), certs::days_from_now(1)).unwrap();
        let certificate = |pem: &str| CertificateDer::from_pem_slice(pem.as_bytes()).unwrap();
        let mut roots = rustls::RootCertStore::empty();
        roots.add(certificate(&CA.0.certificate)).unwrap();
        let key = PrivateKeyDer::from_pem_slice(pem.key.as_bytes()).unwrap();
        let tls = rustls::ClientConfig::builder().with_root_certificates(roots);
        let mut tls = tls.with_client_auth_cert(vec![certificate(&pem.certificate)], key).unwrap();
        tls.alpn_protocols = vec![ALPN.into()];
        let mut config = quinn::ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls).unwrap()));
        // Its packets go on, so that only the protocol's own timeout can end it.
        let mut transport = quinn::TransportConfig::default();
        transport.keep_alive_interval(Some(Duration::from_millis(50)));
        config.transport_config(transport.into());
        let endpoint = quinn::Endpoint::client(ANY_PORT.parse().unwrap()).unwrap();
        let connection = endpoint.connect_with(config, address, "localhost").unwrap().await.unwrap();
        let mut mock = Mock { stream: connection.open_bi().await.unwrap(), connection };
        mock.write(&frames.iter().flat_map(Frame::encode).collect::<Vec<_>>()).await;
        mock
    }

    /// Gets as far as the first byte of a transaction.
    async fn begin(address: SocketAddr) -> Mock {
        let begin = Frame::Begin { sequence: 1, resumed: false };
        Mock::dial(address, &[HELLO, open(Direction::Input, "in"), Frame::Lane(LaneId(fastrand::u128(..))), begin])
            .await
    }

    async fn write(&mut self, bytes: &[u8]) {
        self.stream.0.write_all(bytes).await.unwrap();
    }

    async fn hears(self, words: &str) {
        let reason = self.connection.closed().await.to_string();
        assert!(reason.contains(words), "{reason}");
    }
}

fn open(direction: Direction, port: &str) -> Frame<'_> {
    Frame::Open { direction, compress: false, bytes_per_second: 0, port }
}

fn half_a_flowfile() -> Vec<u8> {
    let mut package = Vec::new();
    encode_header(&mut package, [("filename", "a")], 10).unwrap();
    Frame::Data(&[&package[..], b"12345"].concat()).encode()
}

#[test]
fn a_peer_that_lies_stalls_or_wants_more_streams_stores_nothing_and_holds_nobody_up() {
    run(async {
        let (mut hub, edge, sent) = (Hub::new(), Watched::new(), assortment());
        hub.watched.context.limits.timeout = Duration::from_secs(2);
        let address = hub.serve_quic(tls("hub"));

        let mut liar = Mock::begin(address).await;
        liar.write(&[8, 0xff, 0xff, 0xff, 0xff]).await;
        liar.hears("a frame claims 4294967295 bytes").await;

        let mut short = Mock::begin(address).await;
        short.write(&[half_a_flowfile(), Frame::End.encode()].concat()).await;
        short.hears("ends in the middle of a FlowFile").await;

        let mut silent = Mock::begin(address).await;
        silent.write(&half_a_flowfile()).await;
        assert!(poll_once(silent.connection.open_bi()).await.is_none());
        assert!(poll_once(silent.connection.open_uni()).await.is_none());
        let outbox = outbox(&sent);
        during(remote(address, "in").push(&edge.context, NodeId(1), &outbox), confirmed(&outbox, sent.len())).await;
        silent.hears("heard nothing for too long").await;
        assert_same(&hub.inbox.drain(), &sent);
    });
}

#[test]
fn a_puller_that_takes_half_and_goes_silent_is_timed_out_and_gets_it_again() {
    run(async {
        let (mut hub, edge, sent) = (Hub::new(), Watched::new(), [flowfile("a", 1000)]);
        hub.watched.context.limits.timeout = Duration::from_secs(1);
        hub.outbox.extend(sent.clone());
        let address = hub.serve_quic(tls("hub"));
        let ready = [Frame::Resume { mark: 0, partial: None }, Frame::Status { full: false, load: 0 }];
        let mut silent = Mock::dial(address, &[[HELLO, open(Direction::Output, "out")], ready].concat()).await;
        silent.stream.1.read_exact(&mut [0; 500]).await.unwrap();
        silent.hears("heard nothing for too long").await;
        assert!(hub.outbox.confirmed().is_empty());

        let inbox = outbox(&[]);
        during(remote(address, "out").pull(&edge.context, NodeId(7), &inbox), confirmed(&hub.outbox, 1)).await;
        assert_same(&inbox.drain(), &sent);
    });
}

#[test]
fn a_peer_with_no_version_in_common_hears_which_there_are() {
    run(async {
        let hello = Frame::Hello { oldest_version: 8, newest_version: 9, node: NodeId(7) };
        let mock = Mock::dial(Hub::new().serve_quic(tls("hub")), &[hello]).await;
        mock.hears("speaks versions 8 to 9 and the listener 1 to 2").await;
    });
}
