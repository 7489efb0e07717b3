//! Who gets in, and what those who do not are told.

use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use futures_lite::future::zip;
use penstock_site_to_site::certs::{self, Authority, Node};
use penstock_site_to_site::{NodeId, Tls, TlsFiles, quic};

use crate::fixtures::*;

#[test]
fn a_wrong_ca_name_or_date_is_named_on_both_sides() {
    let today = || certs::days_from_now(1);
    let foreign = trusting_ca(&Authority::generate(today()).unwrap().issue(&node("foreign"), today()).unwrap());
    let past = SystemTime::now() - Duration::from_secs(7200)..SystemTime::now() - Duration::from_secs(3600);
    let expired = trusting_ca(&CA.issue(&node("expired"), past).unwrap());
    let elsewhere = trusting_ca(&CA.issue(&Node { name: "elsewhere".into(), hosts: Vec::new() }, today()).unwrap());
    let cases = [
        (tls("hub"), foreign.clone(), "not signed by a trusted CA"),
        (foreign, tls("edge"), "not signed by a trusted CA"),
        (tls("hub"), expired.clone(), "outside its dates"),
        (expired, tls("edge"), "outside its dates"),
        (elsewhere, tls("edge"), "name"),
    ];
    run(async {
        for (listener, dialler, words) in cases {
            let (hub, edge, outbox) = (Hub::new(), Watched::new(), outbox(&[flowfile("a", 1)]));
            let remote = quic::Remote { tls: dialler.clone(), ..remote(hub.serve_quic(listener.clone()), "in") };
            during(remote.push(&edge.context, NodeId(1), &outbox), zip(edge.hears(words), hub.watched.hears(words)))
                .await;

            let (hub, edge) = (Hub::new(), Watched::new());
            let remote = &nifi_remotes(&hub.serve_nifi(Some(listener)).await.0, "in", Some(dialler))[0];
            during(remote.push(&edge.context, &outbox), zip(edge.hears(words), hub.watched.hears(words))).await;
            assert_eq!(outbox.queued(), 1);
        }
    });
}

#[test]
fn a_port_admits_only_its_identities_even_on_an_open_connection() {
    run(async {
        let (hub, edge, outbox) = (Hub::new(), Watched::new(), outbox(&[flowfile("a", 1)]));
        let address = hub.serve_quic(tls("hub"));
        during(remote(address, "out").push(&edge.context, NodeId(1), &outbox), edge.hears("no public input port"))
            .await;
        hub.allow_only("another");
        during(remote(address, "in").push(&edge.context, NodeId(1), &outbox), async {
            for (count, identity) in [(1, "EDGE"), (2, "CN=edge")] {
                edge.hears("does not list CN=edge").await;
                assert_eq!(hub.inbox.queued(), count - 1);
                hub.allow_only(identity);
                outbox.extend((count == 2).then(|| flowfile("b", 1)));
                confirmed(&outbox, count).await;
                edge.failures.take();
                hub.allow_only("CN=edge, O=Other");
            }
        })
        .await;
    });
}

#[test]
fn a_renewed_certificate_is_used_without_a_restart() {
    let directory = tempfile::tempdir().unwrap();
    let path = |name: &str| directory.path().join(name);
    let load = |name| {
        let (certificate, key) = (path(&format!("{name}.pem")), path(&format!("{name}.key")));
        Tls::load(TlsFiles { certificate, key, ca: path("ca.pem") }).unwrap()
    };
    let nameless = Node { name: "hub".into(), hosts: Vec::new() };
    assert_eq!(certs::make(directory.path(), &[nameless, node("edge")], 30).unwrap().len(), 6);
    assert_eq!(path("ca.key").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(certs::make(directory.path(), &[node("../hub")], 30).is_err());
    run(async {
        let (hub, edge, outbox) = (Hub::new(), Watched::new(), outbox(&[flowfile("a", 1)]));
        let remote = quic::Remote { tls: load("edge"), ..remote(hub.serve_quic(load("hub")), "in") };
        during(remote.push(&edge.context, NodeId(1), &outbox), async {
            edge.hears("not for the name").await;
            std::fs::write(path("hub.pem"), "half written").unwrap();
            edge.failures.take();
            edge.hears("not for the name").await;
            certs::make(directory.path(), &[node("hub")], 30).unwrap();
            confirmed(&outbox, 1).await;
        })
        .await;
    });
}
