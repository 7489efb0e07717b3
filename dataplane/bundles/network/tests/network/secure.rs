//! TLS on every component that has it, with keys that are made for the run.

use crate::client::{Client, connect, request};
use crate::invoke_http::invoker;
use crate::listeners::{listener, until_received};
use crate::mock::{Mock, reply};
use crate::old_http::{fetch, getter, post, poster};
use crate::{assert_problem, drain, entry, handle_http, listen_http, noise, senders};
use penstock_api::Setup;
use penstock_tls::SslContext;
use penstock_tls::rustls::crypto::CryptoProvider;
use penstock_tls::rustls::pki_types::pem::PemObject;
use penstock_tls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use penstock_tls::rustls::{
    ClientConfig, ClientConnection, RootCertStore, ServerConfig, ServerConnection, StreamOwned,
};
use std::io::{BufReader, Write};
use std::net::TcpStream;
use std::process::Command;
use std::sync::{Arc, Once};

pub const SSL: (&str, &str) = ("SSL Context Service", "ssl");

fn store(name: &str) -> String {
    const DIRECTORY: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/network-keys");
    static MADE: Once = Once::new();
    MADE.call_once(|| {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../tls/tests/tls/make-keys");
        let output = Command::new(script).arg(DIRECTORY).output().unwrap();
        assert!(output.status.success(), "these tests need OpenSSL 3: {}", String::from_utf8_lossy(&output.stderr));
    });
    format!("{DIRECTORY}/{name}.pem")
}

pub fn with_ssl(setup: Setup, name: &str) -> Setup {
    let files = [
        ("Client Certificate", store(name)),
        ("Private Key", store(&format!("{name}.key"))),
        ("CA Certificate", store("ca")),
    ];
    setup.service("ssl", entry("SSLContextService"), &files.each_ref().map(|(name, path)| (*name, path.as_str())))
}

fn provider() -> Arc<CryptoProvider> {
    SslContext::default().client_config().crypto_provider().clone()
}

fn identity(name: &str) -> (Vec<CertificateDer<'static>>, PrivateKeyDer<'static>) {
    (
        vec![CertificateDer::from_pem_file(store(name)).unwrap()],
        PrivateKeyDer::from_pem_file(store(&format!("{name}.key"))).unwrap(),
    )
}

pub fn secure_mock() -> Mock {
    let (chain, key) = identity("server");
    let config = Arc::new(
        ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(chain, key)
            .unwrap(),
    );
    Mock::over(
        move |stream| StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream),
        |_| reply("200 OK", &[], "fine"),
    )
}

fn dial(port: u16, name: Option<&str>) -> StreamOwned<ClientConnection, TcpStream> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(store("ca")).unwrap()).unwrap();
    let builder = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots);
    let config = match name.map(identity) {
        Some((chain, key)) => builder.with_client_auth_cert(chain, key).unwrap(),
        None => builder.with_no_client_auth(),
    };
    StreamOwned::new(ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap(), connect(port))
}

/// `None` if the handshake fails.
fn status(port: u16, name: Option<&str>, request: &[u8]) -> Option<u16> {
    let mut stream = BufReader::new(dial(port, name));
    stream.get_mut().write_all(request).ok()?;
    Some(crate::client::Message::read(&mut stream).ok()?.status())
}

#[test]
fn listen_http_checks_certificates_and_names() {
    let cases = [
        (("Client Authentication", "AUTO"), [Some(200), None, None]),
        (("Client Authentication", "WANT"), [Some(200), Some(200), None]),
        (("Client Authentication", "NONE"), [Some(200); 3]),
        (("Authorized DN Pattern", "CN=edge, .*"), [Some(200), None, None]),
        (("Authorized DN Pattern", "CN=edge"), [Some(403), None, None]),
        (("Authorized Issuer DN Pattern", "CN=Other.*"), [Some(403), None, None]),
    ];
    for (property, expected) in cases {
        let (setup, port) = listen_http::listener(&[SSL, property]);
        let mut runner = with_ssl(setup, "server").start();
        let post = request("POST /in", &[], "a");
        assert_eq!(
            runner.serve(move || [Some("client"), None, Some("loner")].map(|name| status(port, name, &post))),
            expected,
            "{property:?}"
        );
        runner.run().assert_routed(&[("success", expected.iter().filter(|status| **status == Some(200)).count())]);
    }
}

#[test]
fn listen_http_names_the_client_and_checks_health_without_a_certificate() {
    let health = crate::free_port();
    let (setup, port) =
        listen_http::listener(&[SSL, ("health-check-port", &health.to_string()), ("HTTP Protocols", "H2_HTTP_1_1")]);
    let mut runner = with_ssl(setup, "server").start();
    runner.serve(move || {
        assert_eq!(status(port, Some("client"), &request("POST /in", &[], noise(1_000_000))), Some(200));
        assert_eq!(status(health, None, &request("GET /in/healthcheck", &[], "")), Some(200));
    });
    let file = runner.run().file("success", 0);
    assert!(file.content == noise(1_000_000));
    let names = ["user", "issuer"].map(|name| file.get(&format!("restlistener.remote.{name}.dn")).unwrap());
    assert_eq!(names, ["CN=edge, O=\"A, B\", DC=org", "CN=Test CA, O=Example"]);
    assert_eq!(runner.events()[0].1, "https://test/in");
    assert_problem(
        with_ssl(listen_http::listener(&[SSL, ("HTTP Protocols", "H2")]).0, "server"),
        "HTTP/2 is not served",
    );
}

#[test]
fn handle_http_request_describes_the_certificate() {
    let (setup, port) = handle_http::server(
        &[SSL, ("Client Authentication", "Need Authentication")],
        &[("Request Expiration", "20 ms")],
    );
    let mut runner = with_ssl(setup, "server").start();
    let replies = runner.serve(move || {
        (
            status(port, None, &request("GET /", &[], "")),
            Client(BufReader::new(dial(port, Some("client")))).call("GET /", &[], "").status(),
        )
    });
    let file = runner.run().assert_routed(&[("success", 1)]).file("success", 0);
    let names = ["issuer.dn", "certificate.sans.0.nameType", "certificate.sans.0.name", "server.port"];
    assert_eq!(
        names.map(|name| file.get(&format!("http.{name}")).unwrap()),
        ["CN=Test CA, O=Example", "dNSName", "edge.example", "443"]
    );
    assert_eq!(replies, (None, 503));
    assert_problem(
        with_ssl(handle_http::server(&[SSL, ("HTTP Protocols", "H2")], &[]).0, "server"),
        "HTTP/2 is not served",
    );
}

#[test]
fn senders_reach_listeners() {
    for (from, to) in [("PutTCP", "ListenTCP"), ("PutSyslog", "ListenSyslog")] {
        let own: &[_] = if from == "PutTCP" { &[SSL] } else { &[SSL, ("Protocol", "TCP")] };
        let (setup, port) = listener(to, own);
        let mut receiver = with_ssl(setup, "server").start();
        receiver.serve(move || {
            let _ = dial(port, None).write_all(b"<1>- h stranger\n");
            let own = [own, &[("Outgoing Message Delimiter", "\\n")][..usize::from(from == "PutTCP")]].concat();
            let mut sender = with_ssl(senders::sender(from, port, &own), "client").start();
            drain(sender.enqueue("<1>- h hello", &[("body", "hello")])).assert_routed(&[("success", 1)]);
        });
        let file = until_received(&mut receiver, 1).assert_routed(&[("success", 1)]).file("success", 0);
        assert_eq!(file.text(), "<1>- h hello");
        assert_eq!(file.get("client.certificate.subject.dn"), (to == "ListenTCP").then_some("CN=edge,O=A\\, B,DC=org"));

        let (setup, port) = listener(to, &[own, &[("Client Auth", "NONE")]].concat());
        let mut receiver = with_ssl(setup, "server").start();
        let _stream = receiver.serve(move || {
            let mut stream = dial(port, None);
            stream.write_all(b"<1>- h stranger\n").map(|()| stream).unwrap()
        });
        until_received(&mut receiver, 1).assert_routed(&[("success", 1)]);
    }
}

#[test]
fn clients_trust_only_their_context() {
    let url = format!("https://localhost:{}/", secure_mock().port);
    let mut runner = with_ssl(invoker(&url, &[SSL]), "client").start();
    drain(runner.enqueue("", &[]).enqueue("", &[])).assert_routed(&[("Original", 2), ("Response", 2)]);
    assert_eq!(runner.file("Response", 1).get("invokehttp.remote.dn"), Some("CN=server"));
    assert_eq!(fetch(with_ssl(getter(&url, &[SSL]), "client")).texts("success"), ["fine"]);
    post(with_ssl(poster(&url, &[SSL]), "client"), &["a"]).assert_routed(&[("success", 1)]);

    let mut runner = invoker(&url, &[]).start();
    let file = drain(runner.enqueue("", &[])).file("Failure", 0);
    assert_eq!(file.get("invokehttp.java.exception.class"), Some("javax.net.ssl.SSLHandshakeException"));
}
