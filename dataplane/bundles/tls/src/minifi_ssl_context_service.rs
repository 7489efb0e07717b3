use crate::SslContext;
use penstock_api::{Component, ControllerService, Fault, Interfaces, Secret};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A key and the certificates to trust, from files, as MiNiFi C++ names them.
///
/// The files are read when the flow starts. The stores of Windows are refused. The limits are those of
/// `StandardSSLContextService`.
#[derive(Component)]
#[component(name = "SSLContextService", was = "org.apache.nifi.minifi.controllers.SSLContextService")]
#[unsupported("Certificate Store Location", unless = "LocalMachine")]
#[unsupported("Server Cert Store", unless = "ROOT")]
#[unsupported("Client Cert Store", unless = "MY")]
#[unsupported("Client Cert CN")]
#[unsupported("Client Cert Key Usage", unless = "Client Authentication")]
pub struct MinifiSslContextService {
    /// The certificate chain in PEM, or a PKCS#12 file with the key too. A server uses it as well.
    #[property("Client Certificate")]
    certificate: Option<PathBuf>,
    /// The key in PEM, if it is not with the certificate. It may be encrypted PKCS#8.
    #[property("Private Key")]
    key: Option<PathBuf>,
    /// The key's password, or the name of a file that holds it.
    #[property("Passphrase")]
    passphrase: Option<Secret>,
    /// The certificates to trust.
    #[property("CA Certificate")]
    authorities: Option<PathBuf>,
    /// Whether to trust the system's authorities if there is no `CA Certificate`.
    #[property("Use System Cert Store", default = "false")]
    trusts_system: bool,
}

impl ControllerService for MinifiSslContextService {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        if self.authorities.is_none() && !self.trusts_system {
            return Err(Fault::environment("supply `CA Certificate`, or set `Use System Cert Store` to `true`"));
        }
        let passphrase = self.passphrase.map(|secret| {
            let held = Some(secret.expose())
                .filter(|name| Path::new(name).is_file())
                .and_then(|name| std::fs::read_to_string(name).ok());
            held.map_or_else(|| secret.expose().clone(), |text| text.trim_end_matches(['\r', '\n']).to_owned())
        });
        if self.key.is_some() && self.certificate.is_none() {
            return Err(Fault::invalid("`Private Key` needs `Client Certificate`"));
        }
        let [certificate, key, authorities] = [&self.certificate, &self.key, &self.authorities].map(Option::as_deref);
        interfaces.add(Arc::new(SslContext::from_files(certificate, key, passphrase.as_deref(), authorities)?));
        Ok(())
    }
}
