//! A small blocking server, and certificates for it.

use std::fs;
use std::io::{BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};
use std::thread;

use rustls::pki_types::PrivateKeyDer;
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};
use tempfile::TempDir;

pub trait Duplex: Read + Write + Send {}

impl<T: Read + Write + Send> Duplex for T {}

pub type Peer = BufReader<Box<dyn Duplex>>;
pub type Log = Mutex<Vec<String>>;

pub struct Server {
    pub address: SocketAddr,
    log: Arc<Log>,
}

impl Server {
    /// Runs `serve` on a thread for each connection, and closes the connection when it returns.
    pub fn start(tls: Option<&Certificates>, serve: impl Fn(&mut Peer, &Log) + Copy + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap(), log: Arc::default() };
        let (log, config) = (Arc::clone(&server.log), tls.map(|tls| Arc::clone(&tls.config)));
        thread::spawn(move || {
            for socket in listener.incoming().map(Result::unwrap) {
                let stream: Box<dyn Duplex> = match &config {
                    Some(tls) => Box::new(StreamOwned::new(ServerConnection::new(Arc::clone(tls)).unwrap(), socket)),
                    None => Box::new(socket),
                };
                let log = Arc::clone(&log);
                thread::spawn(move || serve(&mut BufReader::new(stream), &log));
            }
        });
        server
    }

    pub fn received(&self) -> Vec<String> {
        self.log.lock().unwrap().clone()
    }
}

/// Self-signed certificates for a server that demands one of its clients.
pub struct Certificates {
    directory: TempDir,
    config: Arc<ServerConfig>,
}

impl Certificates {
    #[allow(deprecated, reason = "the same provider as the generator uses")]
    pub fn new() -> Self {
        let [server, client] = ["127.0.0.1", "client"].map(|name| rcgen::generate_simple_self_signed([name.into()]));
        let (server, client, directory) = (server.unwrap(), client.unwrap(), TempDir::new().unwrap());
        fs::write(directory.path().join("server.pem"), server.cert.pem()).unwrap();
        fs::write(directory.path().join("client.pem"), client.cert.pem()).unwrap();
        fs::write(directory.path().join("client.key"), client.signing_key.serialize_pem()).unwrap();

        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let mut clients = RootCertStore::empty();
        clients.add(client.cert.der().clone()).unwrap();
        let verifier = WebPkiClientVerifier::builder_with_provider(clients.into(), Arc::clone(&provider));
        let key = PrivateKeyDer::Pkcs8(server.signing_key.serialize_der().into());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_client_cert_verifier(verifier.build().unwrap())
            .with_single_cert(vec![server.cert.der().clone()], key);
        Self { directory, config: config.unwrap().into() }
    }

    pub fn path(&self, name: &str) -> String {
        self.directory.path().join(name).display().to_string()
    }

    pub fn options(&self) -> String {
        let [ca, cert, key] = ["server.pem", "client.pem", "client.key"].map(|name| self.path(name));
        format!("--ca {ca} --cert {cert} --key {key}")
    }
}
