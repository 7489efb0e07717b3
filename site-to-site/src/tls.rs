//! A node's certificate, key and trusted CAs, kept current as their files change.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{NoServerSessionStorage, WebPkiClientVerifier};
use rustls::{AlertDescription, ClientConfig, RootCertStore, ServerConfig};

use crate::Error;

/// Mutual TLS for both roles. Clones share their state, and may go to other threads.
#[derive(Clone)]
pub struct Tls(Arc<Mutex<Loaded>>);

/// PEM files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TlsFiles {
    /// The node's certificate, then any intermediates.
    pub certificate: PathBuf,
    pub key: PathBuf,
    /// One or more trusted CAs.
    pub ca: PathBuf,
}

impl TlsFiles {
    /// What is not given is where `certs::make` puts it: `NAME.key` and `ca.pem` beside `NAME.pem`.
    pub fn beside(certificate: PathBuf, key: Option<PathBuf>, ca: Option<PathBuf>) -> TlsFiles {
        let key = key.unwrap_or_else(|| certificate.with_extension("key"));
        TlsFiles { key, ca: ca.unwrap_or_else(|| certificate.with_file_name("ca.pem")), certificate }
    }
}

impl Tls {
    /// Each new connection uses the files as they then are. While they are unusable, as in the middle of a renewal,
    /// the last good ones serve.
    pub fn load(files: TlsFiles) -> Result<Tls, Error> {
        let stamps = files.stamps();
        Ok(Tls(Arc::new(Mutex::new(Loaded { configs: files.read()?, watched: Some((files, stamps)) }))))
    }

    pub fn from_pem(certificate: &[u8], key: &[u8], ca: &[u8]) -> Result<Tls, Error> {
        let configs = Configs::parse(certificate, key, ca).map_err(Error::Certificate)?;
        Ok(Tls(Arc::new(Mutex::new(Loaded { configs, watched: None }))))
    }

    /// For a client that has its certificate from elsewhere. It cannot listen.
    pub fn dialling(client: ClientConfig) -> Tls {
        let configs = Configs { client: Arc::new(client), serving: None };
        Tls(Arc::new(Mutex::new(Loaded { configs, watched: None })))
    }

    /// For a connection of the caller's own, as the files now are.
    pub fn client_config(&self) -> Arc<ClientConfig> {
        self.current().client
    }

    pub fn server_config(&self) -> Result<Arc<ServerConfig>, Error> {
        Ok(self.serving()?.server)
    }

    pub(crate) fn serving(&self) -> Result<Serving, Error> {
        self.current().serving.ok_or_else(|| Error::Certificate("this certificate is only for dialling".into()))
    }

    pub(crate) fn current(&self) -> Configs {
        let loaded = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((files, seen)) = &mut loaded.watched {
            let stamps = files.stamps();
            if std::mem::replace(seen, stamps) != stamps {
                match files.read() {
                    Ok(configs) => loaded.configs = configs,
                    Err(error) => tracing::warn!("the previous certificate stays in use: {error}"),
                }
            }
        }
        loaded.configs.clone()
    }
}

impl std::fmt::Debug for Tls {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Tls")
    }
}

#[derive(Clone)]
pub(crate) struct Configs {
    pub client: Arc<ClientConfig>,
    serving: Option<Serving>,
}

#[derive(Clone)]
pub(crate) struct Serving {
    pub server: Arc<ServerConfig>,
    /// The only secret that outlives the process.
    #[cfg(feature = "quic")]
    pub key: Arc<PrivateKeyDer<'static>>,
}

pub(crate) fn explain(error: &rustls::Error) -> Error {
    match error {
        rustls::Error::AlertReceived(alert) => explain_alert(*alert, true, &error.to_string()),
        rustls::Error::InvalidCertificate(fault) => explain_alert(fault.clone().into(), false, &error.to_string()),
        rustls::Error::NoCertificatesPresented => Error::Certificate("the peer showed no certificate".into()),
        _ => Error::Link(format!("TLS failed: {error}")),
    }
}

/// The same words serve the end that raised an alert and the end that received it.
pub(crate) fn explain_alert(alert: AlertDescription, from_peer: bool, detail: &str) -> Error {
    let fault = match alert {
        AlertDescription::UnknownCA | AlertDescription::DecryptError => {
            "it is not signed by a trusted CA; give both nodes the same CA file"
        }
        AlertDescription::CertificateExpired => "it is outside its dates; renew it, or set the clock",
        AlertDescription::CertificateRequired => "there is none",
        AlertDescription::BadCertificate if detail.contains("for name") || detail.contains("ForName") => {
            "it is not for the name that was dialled; dial one of its names, or issue it again"
        }
        AlertDescription::BadCertificate
        | AlertDescription::CertificateUnknown
        | AlertDescription::CertificateRevoked
        | AlertDescription::UnsupportedCertificate => "check its CA, its names and its dates",
        _ => return Error::Link(format!("TLS failed: {detail}")),
    };
    let verdict = if from_peer { "the peer rejected our certificate" } else { "the peer's certificate was rejected" };
    Error::Certificate(format!("{verdict}: {fault} ({detail})"))
}

struct Loaded {
    configs: Configs,
    watched: Option<(TlsFiles, Stamps)>,
}

type Stamps = [Option<(u64, u64, i64, i64)>; 3];

impl TlsFiles {
    fn stamps(&self) -> Stamps {
        [&self.certificate, &self.key, &self.ca]
            .map(|path| path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec())))
    }

    fn read(&self) -> Result<Configs, Error> {
        let read = |path: &Path| {
            std::fs::read(path).map_err(|error| Error::Certificate(format!("cannot read {}: {error}", path.display())))
        };
        Configs::parse(&read(&self.certificate)?, &read(&self.key)?, &read(&self.ca)?).map_err(|why| {
            let TlsFiles { certificate, key, ca } = self;
            Error::Certificate(format!("{why} (certificate {certificate:?}, key {key:?}, CA {ca:?})"))
        })
    }
}

impl Configs {
    fn parse(certificate: &[u8], key: &[u8], ca: &[u8]) -> Result<Configs, String> {
        let certificates = |what, pem| match CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>() {
            Ok(found) if !found.is_empty() => Ok(found),
            _ => Err(format!("the {what} is not a certificate in PEM form")),
        };
        let chain = certificates("certificate", certificate)?;
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| "the key is not an unencrypted key in PEM form")?;
        let mut roots = RootCertStore::empty();
        for root in certificates("CA", ca)? {
            roots.add(root).map_err(|error| format!("the CA is unusable: {error}"))?;
        }
        let roots = Arc::new(roots);
        // It is deprecated for lacking post-quantum key exchange. The alternative is a far heavier C build.
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = WebPkiClientVerifier::builder_with_provider(roots.clone(), provider.clone())
            .build()
            .map_err(|error| format!("the CA is unusable: {error}"))?;
        let unusable = |error| format!("the certificate and the key do not work together: {error}");
        let mut client = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .and_then(|it| it.with_root_certificates(roots).with_client_auth_cert(chain.clone(), key.clone_key()))
            .map_err(unusable)?;
        let mut server = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|it| it.with_client_cert_verifier(verifier).with_single_cert(chain, key.clone_key()))
            .map_err(unusable)?;
        // A resumed connection skips the check of a certificate that may have expired since.
        client.resumption = rustls::client::Resumption::disabled();
        server.session_storage = Arc::new(NoServerSessionStorage {});
        server.send_tls13_tickets = 0;
        let serving = Serving {
            server: Arc::new(server),
            #[cfg(feature = "quic")]
            key: Arc::new(key),
        };
        Ok(Configs { client: Arc::new(client), serving: Some(serving) })
    }
}
