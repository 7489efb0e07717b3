//! The server's certificate: the operator's, which is read again when it changes, or one that is made and renewed here.

use crate::document::{self, Stamp};
use crate::{Error, Result, lock, now_seconds};
use penstock_site_to_site::certs::{self, Node};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::{NoServerSessionStorage, ParsedCertificate, WebPkiClientVerifier};
use rustls::{RootCertStore, ServerConfig};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

#[derive(Clone, Default)]
pub struct TlsConfig {
    /// Without one, a certificate is made.
    pub own: Option<CertificateFiles>,
    /// The DNS names and addresses that a certificate which is made has, beside those of loopback.
    pub hosts: Vec<String>,
    /// The CAs whose certificates identify users. Without it no client is asked for one.
    pub client_ca: Option<PathBuf>,
}

/// In PEM.
#[derive(Clone)]
pub struct CertificateFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

pub(crate) struct Certificate {
    config: TlsConfig,
    directory: PathBuf,
    files: CertificateFiles,
    loaded: Mutex<Option<Loaded>>,
}

impl Certificate {
    /// The operator's files are checked now. Nothing is made until [`Self::current`].
    pub fn open(config: TlsConfig, directory: &Path) -> Result<Certificate> {
        let made = || {
            let certificate = directory.join(format!("{NAME}.pem"));
            CertificateFiles { key: certificate.with_extension("key"), certificate }
        };
        let files = config.own.clone().unwrap_or_else(made);
        let this = Certificate { config, directory: directory.into(), files, loaded: Mutex::default() };
        if let Some(host) = this.config.hosts.iter().find(|host| ServerName::try_from(host.as_str()).is_err()) {
            return Err(Error::Setup(format!("`{host}` is not a DNS name or an IP address; leave out any port")));
        }
        this.config.client_ca.as_deref().map(authorities).transpose()?;
        if this.config.own.is_some() {
            this.current()?;
        }
        Ok(this)
    }

    /// It may block. While the files are unusable, as in the middle of a renewal, the last good ones serve.
    pub fn current(&self) -> Result<Arc<ServerConfig>> {
        let mut loaded = lock(&self.loaded);
        let stamps = self.stamps();
        if let Some(good) = loaded.as_ref().filter(|it| it.stamps == stamps && now_seconds() < it.renew_at) {
            return Ok(good.server.clone());
        }
        match (self.read_or_make(), &mut *loaded) {
            (Ok(fresh), loaded) => Ok(loaded.insert(fresh).server.clone()),
            (Err(error), None) => Err(error),
            (Err(error), Some(old)) => {
                tracing::warn!("the API's previous certificate stays in use: {error}");
                (old.stamps, old.renew_at) = (stamps, now_seconds() + DAY_SECONDS);
                Ok(old.server.clone())
            }
        }
    }

    fn stamps(&self) -> [Stamp; 3] {
        let paths = [Some(&self.files.certificate), Some(&self.files.key), self.config.client_ca.as_ref()];
        paths.map(|path| document::stamp(path?))
    }

    fn read_or_make(&self) -> Result<Loaded> {
        let read = self.read();
        if self.config.own.is_some() || read.as_ref().is_ok_and(|it| now_seconds() < it.renew_at) {
            return read;
        }
        // A fault in the operator's file is no reason for a new certificate.
        self.config.client_ca.as_deref().map(authorities).transpose()?;
        document::make_directory(&self.directory)?;
        let ca = ["ca.key", "ca.pem"].map(|name| self.directory.join(name));
        if !ca[1].exists() {
            // A crash came between the two, so no one can trust this key yet.
            let _ = std::fs::remove_file(&ca[0]);
        }
        let hosts = ["127.0.0.1", "::1"].map(String::from).into_iter().chain(self.config.hosts.clone()).collect();
        certs::make(&self.directory, &[Node { name: NAME.into(), hosts }], 825)
            .map_err(|error| Error::Setup(format!("cannot make a certificate for the API: {error}")))?;
        document::sync_directory(&self.directory).map_err(Error::at(&self.directory))?;
        tracing::info!("made a certificate for the API; its clients can trust {}", ca[1].display());
        self.read()
    }

    fn read(&self) -> Result<Loaded> {
        let (stamps, CertificateFiles { certificate, key }) = (self.stamps(), &self.files);
        let chain = certificates(certificate)?;
        let secret = PrivateKeyDer::from_pem_slice(&std::fs::read(key).map_err(Error::at(key))?)
            .map_err(|_| Error::Setup(format!("{} is not an unencrypted key in PEM form", key.display())))?;
        let renew_at = if self.config.own.is_some() { u64::MAX } else { self.renewal(&chain[0]).unwrap_or(0) };
        let verifier = match &self.config.client_ca {
            None => WebPkiClientVerifier::no_client_auth(),
            Some(path) => WebPkiClientVerifier::builder_with_provider(authorities(path)?.into(), provider())
                .allow_unauthenticated()
                .build()
                .map_err(|error| Error::Setup(format!("{}: {error}", path.display())))?,
        };
        let mut server = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_client_cert_verifier(verifier).with_single_cert(chain, secret))
            .map_err(|error| Error::Setup(format!("{certificate:?} and {key:?} do not work together: {error}")))?;
        // Resuming would skip the check of a client's certificate.
        (server.session_storage, server.send_tls13_tickets) = (Arc::new(NoServerSessionStorage {}), 0);
        server.alpn_protocols = vec![b"http/1.1".into()];
        Ok(Loaded { server: Arc::new(server), stamps, renew_at })
    }

    /// When to replace a certificate that was made here. `None` if it lacks one of the names.
    fn renewal(&self, certificate: &CertificateDer<'_>) -> Option<u64> {
        let parsed = ParsedCertificate::try_from(certificate).ok()?;
        for host in &self.config.hosts {
            rustls::client::verify_server_name(&parsed, &host.as_str().try_into().ok()?).ok()?;
        }
        let expiry = x509_parser::parse_x509_certificate(certificate).ok()?.1.validity().not_after.timestamp();
        u64::try_from(expiry).ok()?.checked_sub(30 * DAY_SECONDS)
    }
}

pub(crate) fn authorities(path: &Path) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    for root in certificates(path)? {
        roots.add(root).map_err(|error| Error::Setup(format!("{} is unusable as a CA: {error}", path.display())))?;
    }
    Ok(roots)
}

#[allow(deprecated, reason = "it lacks post-quantum key exchange, but the alternative is a far heavier C build")]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

const NAME: &str = "localhost";
const DAY_SECONDS: u64 = 86_400;

struct Loaded {
    server: Arc<ServerConfig>,
    stamps: [Stamp; 3],
    renew_at: u64,
}

/// There is at least one.
fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let pem = std::fs::read(path).map_err(Error::at(path))?;
    let found = CertificateDer::pem_slice_iter(&pem).collect::<Result<Vec<_>, _>>().ok().filter(|it| !it.is_empty());
    found.ok_or_else(|| Error::Setup(format!("{} is not a certificate in PEM form", path.display())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_certificate_is_kept_until_it_lacks_a_name_or_nears_its_end_and_its_ca_for_good() {
        let data = tempfile::tempdir().unwrap();
        let start = |hosts: &[&str]| {
            let config = TlsConfig { hosts: hosts.iter().map(|it| it.to_string()).collect(), ..Default::default() };
            Certificate::open(config, data.path()).unwrap().current().unwrap();
            ["ca.pem", "localhost.pem"].map(|name| std::fs::read(data.path().join(name)).unwrap())
        };
        let first = start(&["edge"]);
        assert_eq!(start(&["edge"]), first);
        let renamed = start(&["edge", "192.0.2.7"]);
        assert!(renamed[0] == first[0] && renamed[1] != first[1]);

        certs::make(data.path(), &[Node { name: NAME.into(), hosts: vec![] }], 10).unwrap();
        let short = std::fs::read(data.path().join("localhost.pem")).unwrap();
        assert_ne!(start(&[])[1], short);
    }

    #[test]
    fn the_operators_certificate_is_read_again_and_a_broken_one_changes_nothing() {
        let data = tempfile::tempdir().unwrap();
        let issue = || certs::make(data.path(), &[Node { name: "own".into(), hosts: vec![] }], 10).unwrap();
        let files = CertificateFiles { certificate: data.path().join("own.pem"), key: data.path().join("own.key") };
        let config = TlsConfig { own: Some(files.clone()), ..Default::default() };
        assert!(Certificate::open(config.clone(), data.path()).is_err());
        issue();
        let certificate = Certificate::open(config, data.path()).unwrap();
        let first = certificate.current().unwrap();
        std::fs::write(&files.key, "half a key").unwrap();
        assert!(Arc::ptr_eq(&first, &certificate.current().unwrap()));
        issue();
        assert!(!Arc::ptr_eq(&first, &certificate.current().unwrap()));
    }
}
