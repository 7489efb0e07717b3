//! NiFi's protocols between this crate's client and its server, and against mock peers that misbehave.

use std::net::SocketAddr;
use std::time::Duration;

use futures_lite::future::{or, zip};
use penstock_site_to_site::nifi::wire::{code, encode_text};
use penstock_site_to_site::testing::Memory;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::fixtures::*;

#[test]
fn pushes_and_pulls_in_every_combination() {
    run(async {
        for secure in [false, true] {
            let (hub, edge, sent) = (Hub::new(), Watched::new(), assortment());
            let (url, _) = hub.serve_nifi(secure.then(|| tls("hub"))).await;
            let [to, from] = ["in", "out"].map(|port| nifi_remotes(&url, port, secure.then(|| tls("edge"))));
            for (round, (to, from)) in to.iter().zip(&from).enumerate() {
                let (outbox, inbox) = (outbox(&sent), Memory::default());
                hub.outbox.extend(sent.clone());
                let done = zip(confirmed(&outbox, sent.len()), confirmed(&hub.outbox, (round + 1) * sent.len()));
                during(or(to.push(&edge.context, &outbox), from.pull(&edge.context, &inbox)), done).await;
                assert_same(&hub.inbox.drain(), &sent);
                assert_same(&inbox.drain(), &sent);
            }
            assert_eq!(*edge.failures.borrow(), []);
        }
    });
}

#[test]
fn stored_but_now_full_is_a_success_and_a_pause() {
    run(async {
        let (hub, edge) = (Hub::new(), Watched::new());
        hub.inbox.set_capacity(1);
        for remote in nifi_remotes(&hub.serve_nifi(None).await.0, "in", None) {
            let outbox = outbox(&[flowfile("large", 1 << 20)]);
            during(remote.push(&edge.context, &outbox), async {
                confirmed(&outbox, 1).await;
                outbox.extend([flowfile("next", 1)]);
                tokio::time::sleep(Duration::from_millis(200)).await;
                assert_eq!(hub.inbox.drain().len(), 1);
                confirmed(&outbox, 2).await;
            })
            .await;
            assert_eq!(hub.inbox.drain().len(), 1);
        }
        assert_eq!(*edge.failures.borrow(), []);
    });
}

#[test]
fn a_port_with_identities_is_hidden_and_closed_without_a_certificate() {
    run(async {
        let (hub, edge, outbox) = (Hub::new(), Watched::new(), outbox(&[flowfile("a", 1)]));
        hub.allow_only("edge");
        let (url, raw) = hub.serve_nifi(None).await;
        during(nifi_remotes(&url, "in", None)[0].push(&edge.context, &outbox), edge.hears("there are []")).await;
        assert_eq!(mock_raw(raw, "in-id", "SEND_FLOWFILES").await.1, code::UNAUTHORIZED);
    });
}

/// Shakes hands and makes a request. Returns the handshake's response code too.
async fn mock_raw(address: SocketAddr, port: &str, request: &str) -> (TcpStream, u8) {
    let mut out = b"NiFi".to_vec();
    encode_text("SocketFlowFileProtocol", &mut out);
    out.extend(6u32.to_be_bytes());
    ["id", "url"].iter().for_each(|text| encode_text(text, &mut out));
    out.extend(1u32.to_be_bytes());
    ["PORT_IDENTIFIER", port, request].iter().for_each(|text| encode_text(text, &mut out));
    let (mut stream, mut answer) = (TcpStream::connect(address).await.unwrap(), [0; 4]);
    stream.write_all(&out).await.unwrap();
    stream.read_exact(&mut answer).await.unwrap();
    (stream, answer[3])
}

#[test]
fn a_peer_that_lies_or_goes_silent_is_cut_off_and_its_flowfiles_go_back() {
    run(async {
        let mut hub = Hub::new();
        hub.watched.context.limits.timeout = Duration::from_millis(500);
        let (url, raw) = hub.serve_nifi(None).await;

        let (mut liar, _) = mock_raw(raw, "in", "SEND_FLOWFILES").await;
        liar.write_all(&[0, 0, 0, 1, 0x7f, 0xff, 0xff, 0xff]).await.unwrap();
        hub.watched.hears("2147483647 bytes of attributes").await;

        hub.outbox.extend([flowfile("a", 1000)]);
        let (mut silent, _) = mock_raw(raw, "out", "RECEIVE_FLOWFILES").await;
        silent.read_exact(&mut [0; 500]).await.unwrap();
        hub.watched.hears("in time").await;
        assert_eq!((hub.outbox.queued(), hub.inbox.open_deliveries()), (1, 0));

        let host = url.trim_start_matches("http://").trim_end_matches("/nifi");
        let mut silent = TcpStream::connect(host).await.unwrap();
        let create = "POST /nifi-api/data-transfer/output-ports/out-id/transactions HTTP/1.1\r\n\r\n";
        silent.write_all(create.as_bytes()).await.unwrap();
        let mut answer = String::new();
        while !answer.ends_with('}') {
            answer.push(silent.read_u8().await.unwrap().into());
        }
        let location = answer.lines().find_map(|line| line.strip_prefix("location: ")).unwrap();
        silent.write_all(format!("GET {location}/flow-files HTTP/1.1\r\n\r\n").as_bytes()).await.unwrap();
        hub.outbox.until(|outbox| outbox.queued() == 0).await;
        hub.outbox.until(|outbox| outbox.queued() == 1).await;
        assert!(hub.outbox.confirmed().is_empty());
    });
}
