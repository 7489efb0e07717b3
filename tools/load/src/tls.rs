//! The client side of TLS, from PEM files.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::error::Error;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "TLS")]
pub(crate) struct TlsOptions {
    /// Trust the certificates in this PEM file instead of the system's
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// Client certificate chain, as PEM
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<PathBuf>,
    /// Private key of the client certificate, as unencrypted PEM
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
    /// The name to expect in the server's certificate [default: the target's host]
    #[arg(long, value_name = "NAME")]
    server_name: Option<String>,
}

pub(crate) struct TlsClient {
    connector: TlsConnector,
    server_name: ServerName<'static>,
}

impl TlsOptions {
    /// `switch` says how to turn TLS on, for a user who gave certificates and would otherwise measure plain text.
    pub(crate) fn client(&self, enabled: bool, host: &str, switch: &str) -> Result<Option<TlsClient>, Error> {
        if !enabled {
            if self.ca.is_some() || self.cert.is_some() || self.server_name.is_some() {
                return Err(Error::Usage(format!("--ca, --cert, --key and --server-name need TLS; {switch}")));
            }
            return Ok(None);
        }
        let name = self.server_name.as_deref().unwrap_or(host);
        let server_name = ServerName::try_from(name.to_owned()).map_err(|_| {
            Error::Usage(format!("{name:?} cannot name a TLS server; give a DNS name or IP address with --server-name"))
        })?;
        Ok(Some(TlsClient { connector: Arc::new(self.config()?).into(), server_name }))
    }

    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is light to build")]
    fn config(&self) -> Result<ClientConfig, Error> {
        let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .with_safe_default_protocol_versions()
            .expect("ring supports the default TLS versions")
            .with_root_certificates(self.roots()?);
        let (Some(cert), Some(key)) = (&self.cert, &self.key) else { return Ok(builder.with_no_client_auth()) };
        let private = PrivateKeyDer::from_pem_file(key)
            .map_err(|cause| Error::file("--key", key, cause, "an unencrypted PEM private key"))?;
        builder
            .with_client_auth_cert(certificates("--cert", cert)?, private)
            .map_err(|cause| Error::file("--key", key, cause, "the key that belongs to --cert"))
    }

    fn roots(&self) -> Result<RootCertStore, Error> {
        let mut roots = RootCertStore::empty();
        match &self.ca {
            Some(path) => certificates("--ca", path)?
                .into_iter()
                .try_for_each(|certificate| roots.add(certificate))
                .map_err(|cause| Error::file("--ca", path, cause, CERTIFICATES))?,
            None => _ = roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs),
        }
        if roots.is_empty() { Err(Error::NoTrustedCertificates) } else { Ok(roots) }
    }
}

impl TlsClient {
    pub(crate) async fn handshake(&self, socket: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        self.connector.connect(self.server_name.clone(), socket).await
    }
}

const CERTIFICATES: &str = "a PEM file of certificates";

fn certificates(option: &'static str, path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if found.is_empty() => Err(Error::file(option, path, "it holds no certificate", CERTIFICATES)),
        Ok(found) => Ok(found),
        Err(cause) => Err(Error::file(option, path, cause, CERTIFICATES)),
    }
}
