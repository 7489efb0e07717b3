//! Each service's context in a real handshake, in memory, with keys that are made for the run.

mod stores;

use penstock_api::{Fault, FaultKind, Interfaces, Made, Registry, Service, Setting, Settings};
use penstock_tls::rustls::{ClientConnection, Connection, ProtocolVersion, ServerConnection};
use penstock_tls::{ClientAuth, NameStyle, Names, SslContext};
use std::sync::Arc;
use stores::path;

const STANDARD: &str = "StandardSSLContextService";
const PEM: &str = "PEMEncodedSSLContextProvider";
const MINIFI: &str = "SSLContextService";

/// A value that starts with `/` is a store's path, and one with `<` is its text.
fn context(name: &str, properties: &[(&str, &str)]) -> Result<Arc<SslContext>, Fault> {
    let setting = |(name, value): &(&str, &str)| match value.split_at(1) {
        ("/", file) => Setting::new(name, Some(&path(file))),
        ("<", file) => Setting::new(name, Some(&std::fs::read_to_string(path(file)).unwrap())),
        _ => Setting::new(name, Some(value)),
    };
    let entry = Registry { bundles: vec![&penstock_tls::BUNDLE], ..Registry::default() }.find(name).unwrap();
    let configured = entry
        .configure("test", Settings { properties: properties.iter().map(setting).collect(), ..Settings::default() });
    match configured.made {
        Some(Made::Service(interfaces)) => Ok(interface(interfaces)),
        _ => Err(configured.problems[0].fault.clone()),
    }
}

/// Takes it as a component does.
fn interface(interfaces: Interfaces) -> Arc<SslContext> {
    use penstock_api::{Component, ControllerService, Entry};
    thread_local!(static FOUND: std::cell::Cell<Option<Arc<SslContext>>> = const { std::cell::Cell::new(None) });
    #[derive(Component)]
    struct User {
        /// The service under test.
        #[property("SSL")]
        ssl: Service<SslContext>,
    }
    impl ControllerService for User {
        fn provide(self, _: &str, _: &mut Interfaces) -> Result<(), Fault> {
            FOUND.set(Some(self.ssl.0));
            Ok(())
        }
    }
    let setting = Setting { service: Some(Ok(interfaces)), ..Setting::new("SSL", Some("ssl")) };
    Entry::service::<User>().configure("user", Settings { properties: vec![setting], ..Settings::default() });
    FOUND.take().unwrap()
}

fn files(name: &str, trusted: &str) -> Arc<SslContext> {
    let (key, chain) = (format!("/{name}.key.pem"), format!("/{name}.pem"));
    let properties = [
        ("Private Key Source", "FILES"),
        ("Private Key Location", &key),
        ("Certificate Chain Location", &chain),
        ("Certificate Authorities", trusted),
    ];
    context(PEM, &properties).unwrap()
}

fn trusting(store: &str) -> Arc<SslContext> {
    context(STANDARD, &[("Truststore Filename", store)]).unwrap()
}

fn shake_as(
    name: &'static str,
    client: &SslContext,
    server: &SslContext,
    auth: ClientAuth,
) -> Result<Connection, String> {
    let client = ClientConnection::new(Arc::new(client.client_config()), name.try_into().unwrap()).unwrap();
    let server = ServerConnection::new(Arc::new(server.server_config(auth).map_err(|fault| fault.message)?)).unwrap();
    let mut ends = [Connection::from(client), server.into()];
    while ends.iter().any(|end| end.is_handshaking()) {
        let mut bytes = vec![];
        while ends[0].wants_write() {
            ends[0].write_tls(&mut bytes).unwrap();
        }
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            ends[1].read_tls(&mut rest).unwrap();
            ends[1].process_new_packets().map_err(|error| error.to_string())?;
        }
        ends.reverse();
    }
    Ok(ends.into_iter().find(|end| matches!(end, Connection::Server(_))).unwrap())
}

fn shake(client: &SslContext, server: &SslContext, auth: ClientAuth) -> Result<Connection, String> {
    shake_as("localhost", client, server, auth)
}

#[test]
fn every_kind_of_keystore_serves() {
    let password = ("Keystore Password", "secret");
    let servers = [
        context(STANDARD, &[("Keystore Filename", "/server.p12"), ("Keystore Type", "PKCS12"), password]),
        context(STANDARD, &[("Keystore Filename", "/legacy.p12"), ("Keystore Type", "JKS"), password]),
        context(
            "StandardRestrictedSSLContextService",
            &[("Keystore Filename", "/server.jks"), password, ("key-password", "another")],
        ),
        context(STANDARD, &[("Keystore Filename", "/server.locked.pem"), ("Keystore Type", "PEM"), password]),
        context(
            PEM,
            &[
                ("Private Key", "<server.key.pem"),
                ("Certificate Chain", "<server.pem"),
                ("Certificate Authorities Source", "SYSTEM"),
            ],
        ),
        context(
            MINIFI,
            &[("Client Certificate", "/server.p12"), ("Passphrase", "secret"), ("Use System Cert Store", "true")],
        ),
        context(
            MINIFI,
            &[("Client Certificate", "/server.pem"), ("Private Key", "/server.key.pem"), ("CA Certificate", "/ca.pem")],
        ),
    ];
    for server in servers {
        shake(&trusting("/ca.pem"), &server.unwrap(), ClientAuth::None).unwrap();
    }
}

#[test]
fn every_kind_of_truststore_trusts_only_its_own() {
    let clients = [
        context(STANDARD, &[("Truststore Filename", "/trust.jks"), ("Truststore Type", "JKS")]),
        context(STANDARD, &[("Truststore Filename", "/trust.p12"), ("Truststore Password", "secret")]),
        context(PEM, &[("Private Key Source", "UNDEFINED"), ("Certificate Authorities", "<ca.pem")]),
        context(MINIFI, &[("CA Certificate", "/ca.pem")]),
    ];
    for client in clients.map(Result::unwrap) {
        shake(&client, &files("server", "/ca.pem"), ClientAuth::None).unwrap();
        assert!(shake(&client, &files("loner", "/ca.pem"), ClientAuth::None).is_err());
        assert!(shake_as("other.example", &client, &files("server", "/ca.pem"), ClientAuth::None).is_err());
    }
    assert!(shake(&SslContext::default(), &files("server", "/ca.pem"), ClientAuth::None).is_err());
}

#[test]
fn reads_the_truststores_that_keytool_writes() {
    for store in ["/keytool/trust.jks", "/keytool/trust.p12"] {
        let client = context(STANDARD, &[("Truststore Filename", store), ("Truststore Password", "secret")]).unwrap();
        // Their authority has the name of this run's, and another key.
        assert!(shake(&client, &files("server", "/ca.pem"), ClientAuth::None).unwrap_err().contains("BadSignature"));
    }
}

#[test]
fn a_self_signed_certificate_is_trusted_by_being_listed() {
    let loner = files("loner", "/loner.pem");
    shake(&loner, &loner, ClientAuth::Required).unwrap();
    assert!(shake_as("other.example", &loner, &loner, ClientAuth::None).is_err());
}

#[test]
fn clients_are_checked_as_the_server_asks() {
    let (server, known, nameless) = (files("server", "/ca.pem"), files("client", "/ca.pem"), trusting("/ca.pem"));
    assert!(shake(&nameless, &server, ClientAuth::Required).is_err());
    assert!(shake(&nameless, &server, ClientAuth::Want).unwrap().peer_certificates().is_none());
    assert!(shake(&files("loner", "/ca.pem"), &server, ClientAuth::Want).is_err());
    assert!(shake(&known, &server, ClientAuth::None).unwrap().peer_certificates().is_none());
    let connection = shake(&known, &server, ClientAuth::Required).unwrap();
    let names = |style| Names::of(&connection.peer_certificates().unwrap()[0], style).unwrap();
    assert_eq!(names(NameStyle::Rfc1779).subject, "CN=edge, O=\"A, B\", DC=org");
    assert_eq!(names(NameStyle::Rfc2253).subject, "CN=edge,O=A\\, B,DC=org");
    assert_eq!(names(NameStyle::Rfc1779).issuer, "CN=Test CA, O=Example");
    assert_eq!(names(NameStyle::Rfc1779).alternatives, [("dNSName", "edge.example".into())]);
    assert!(shake(&known, &nameless, ClientAuth::None).unwrap_err().contains("has no key"));
}

#[test]
fn the_protocol_picks_the_version() {
    for (protocol, version) in [("TLS", ProtocolVersion::TLSv1_3), ("TLSv1.2", ProtocolVersion::TLSv1_2)] {
        let standard = context(STANDARD, &[("Truststore Filename", "/ca.pem"), ("SSL Protocol", protocol)]);
        let pem = context(
            PEM,
            &[("Private Key Source", "UNDEFINED"), ("Certificate Authorities", "/ca.pem"), ("TLS Protocol", protocol)],
        );
        for client in [standard, pem].map(Result::unwrap) {
            assert_eq!(
                shake(&client, &files("server", "/ca.pem"), ClientAuth::None).unwrap().protocol_version(),
                Some(version)
            );
        }
    }
}

#[test]
fn names_what_is_missing_or_wrong() {
    let fault = |name, properties: &[(&str, &str)]| context(name, properties).err().unwrap();
    let (keystore, secret) = (|file| ("Keystore Filename", file), ("Keystore Password", "secret"));
    let mismatched =
        [("Client Certificate", "/client.pem"), ("Private Key", "/loner.key.pem"), ("CA Certificate", "/ca.pem")];
    let environment = [
        (fault(STANDARD, &[]), "supply `Keystore Filename`"),
        (fault(STANDARD, &[keystore("/absent.jks")]), "cannot read"),
        (fault(STANDARD, &[keystore("/server.jks")]), "password must be supplied"),
        (fault(STANDARD, &[keystore("/server.p12")]), "password must be supplied"),
        (fault(STANDARD, &[keystore("/server.jks"), secret]), "key's password is wrong"),
        (fault(STANDARD, &[keystore("/server.p12"), ("Keystore Password", "guess")]), "password is wrong"),
        (fault(STANDARD, &[keystore("/trust.jks"), secret]), "no private key"),
        (fault(STANDARD, &[keystore("/nonsense")]), "not PEM, PKCS#12 or JKS"),
        (
            fault(STANDARD, &[("Truststore Filename", "/trust.jks"), ("Truststore Password", "guess")]),
            "password is wrong",
        ),
        (fault(STANDARD, &[("Truststore Filename", "/trust.jks"), ("Truststore Type", "PEM")]), "it is not PEM"),
        (fault(MINIFI, &[]), "supply `CA Certificate`"),
        (fault(MINIFI, &mismatched), "not that of the first certificate"),
    ];
    for (fault, part) in environment {
        assert!(fault.kind == FaultKind::Environment && fault.message.contains(part), "{fault:?}, not `{part}`");
    }
    for refused in [("Truststore Type", "BCFKS"), ("TLS Protocol", "TLSv1")] {
        assert_eq!(fault(STANDARD, &[("Truststore Filename", "/ca.pem"), refused]).kind, FaultKind::Unsupported);
    }
    let unread = [("Keystore Filename", "/server.p12"), ("Keystore Password", "secret"), ("Keystore Type", "BCFKS")];
    assert_eq!(fault(STANDARD, &unread).kind, FaultKind::Unsupported);
    assert_eq!(fault(MINIFI, &[("Client Cert CN", "a")]).kind, FaultKind::Unsupported);
}
