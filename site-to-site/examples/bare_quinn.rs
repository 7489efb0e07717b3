//! One quinn stream with its defaults, mutual TLS and no storage: the yardstick of `benches/run site-to-site`.
//!
//! `bare_quinn receive|send ADDRESS CERTIFICATE KEY CA`. The receiver prints its total of bytes for each line of input.

use std::error::Error;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytes::Bytes;
use penstock_site_to_site::runtime::Tokio;
use quinn::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use quinn::{Endpoint, EndpointConfig, TokioRuntime};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

static RECEIVED_BYTES: AtomicUsize = AtomicUsize::new(0);

#[allow(deprecated, reason = "ring is the only provider in this build")]
fn main() -> Outcome {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, role, address, certificate, key, ca] = &arguments[..] else {
        return Err("usage: bare_quinn receive|send ADDRESS CERTIFICATE KEY CA".into());
    };
    let (chain, key) = (vec![CertificateDer::from_pem_file(certificate)?], PrivateKeyDer::from_pem_file(key)?);
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(ca)?)?;
    if role == "send" {
        let tls = rustls::ClientConfig::builder().with_root_certificates(roots).with_client_auth_cert(chain, key)?;
        return Tokio::block_on(send(address.parse()?, tls))?;
    }
    let verifier = WebPkiClientVerifier::builder(roots.into()).build()?;
    let tls = rustls::ServerConfig::builder().with_client_cert_verifier(verifier).with_single_cert(chain, key)?;
    std::thread::spawn(|| std::io::stdin().lines().for_each(|_| println!("{}", RECEIVED_BYTES.load(Relaxed))));
    Tokio::block_on(receive(address.parse()?, tls))?
}

async fn send(to: SocketAddr, tls: rustls::ClientConfig) -> Outcome {
    let config = quinn::ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls)?));
    let endpoint = endpoint((to.ip(), 0).into(), None)?;
    let connection = endpoint.connect_with(config, to, &to.ip().to_string())?.await?;
    let (mut stream, chunk) = (connection.open_uni().await?, Bytes::from(vec![7; 1 << 20]));
    loop {
        stream.write_chunk(chunk.clone()).await?;
    }
}

async fn receive(address: SocketAddr, tls: rustls::ServerConfig) -> Outcome {
    let config = quinn::ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(tls)?));
    let endpoint = endpoint(address, Some(config))?;
    let connection = endpoint.accept().await.ok_or("the socket is closed")?.await?;
    let (mut stream, mut chunks) = (connection.accept_uni().await?, vec![Bytes::new(); 64]);
    while let Some(count) = stream.read_chunks(&mut chunks).await? {
        RECEIVED_BYTES.fetch_add(chunks[..count].iter().map(Bytes::len).sum(), Relaxed);
    }
    Ok(())
}

/// With the socket buffers that a node asks for.
fn endpoint(address: SocketAddr, server: Option<quinn::ServerConfig>) -> Outcome<Endpoint> {
    let socket = UdpSocket::bind(address)?;
    socket2::SockRef::from(&socket).set_recv_buffer_size(4 << 20)?;
    socket2::SockRef::from(&socket).set_send_buffer_size(4 << 20)?;
    Ok(Endpoint::new(EndpointConfig::default(), server, socket, Arc::new(TokioRuntime))?)
}
