use crate::SslContext;
use crate::context::Protocol;
use crate::store::Material;
use penstock_api::{Choice, Component, ControllerService, Fault, Interfaces, Secret};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A key and the certificates to trust, from a keystore and a truststore in PKCS#12, JKS or PEM.
///
/// `StandardRestrictedSSLContextService` is the same service. With no truststore, the system's authorities are trusted.
/// The files are read when the flow starts, and the first key in the keystore is used.
///
/// Limits: TLS 1.2 and 1.3; RSA keys of 2048 to 4096 bits, P-256, P-384 and Ed25519; files of 16 MB. A server's
/// certificate must list its name or address among its subject alternative names.
#[derive(Component)]
#[component(
    name = "StandardSSLContextService",
    nifi = "org.apache.nifi.ssl.StandardSSLContextService",
    was = "org.apache.nifi.ssl.StandardRestrictedSSLContextService"
)]
pub struct StandardSslContextService {
    /// The file with the private key and its certificates.
    #[property("Keystore Filename", expression = Environment)]
    keystore: Option<PathBuf>,
    /// Its password.
    #[property("Keystore Password")]
    keystore_password: Option<Secret>,
    /// The key's password, if that is another.
    #[property("Key Password", was = "key-password")]
    key_password: Option<Secret>,
    /// Its format. If this is unset, any is taken.
    #[property("Keystore Type")]
    keystore_type: Option<Format>,
    /// The file with the certificates to trust.
    #[property("Truststore Filename", expression = Environment)]
    truststore: Option<PathBuf>,
    /// Its password, which JKS and PEM do not need.
    #[property("Truststore Password")]
    truststore_password: Option<Secret>,
    /// Its format. If this is unset, any is taken.
    #[property("Truststore Type")]
    truststore_type: Option<Format>,
    /// The versions to speak.
    #[property("TLS Protocol", was = "SSL Protocol", default = "TLS")]
    protocol: Protocol,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Format {
    /// PKCS#12. As in Java, a JKS file is taken too.
    #[choice("PKCS12")]
    Pkcs12,
    /// JKS. As in Java, a PKCS#12 file is taken too.
    #[choice("JKS")]
    Jks,
    /// Certificates as text, with the key among them in a keystore. NiFi lacks this.
    #[choice("PEM")]
    Pem,
    /// Refused.
    #[choice("BCFKS")]
    Bcfks,
}

impl ControllerService for StandardSslContextService {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        fn text(secret: &Option<Secret>) -> Option<&str> {
            secret.as_ref().map(|secret| secret.expose().as_str()).filter(|text| !text.is_empty())
        }
        if self.keystore.is_none() && self.truststore.is_none() {
            return Err(Fault::environment("supply `Keystore Filename`, `Truststore Filename` or both"));
        }
        let identity = self.keystore.map(|path| {
            open(&path, self.keystore_type)?.identity(text(&self.keystore_password), text(&self.key_password))
        });
        let trusted = self
            .truststore
            .map(|path| open(&path, self.truststore_type)?.certificates(text(&self.truststore_password)));
        interfaces.add(Arc::new(SslContext::new(identity.transpose()?, trusted.transpose()?, self.protocol)?));
        Ok(())
    }
}

fn open(path: &Path, format: Option<Format>) -> Result<Material, Fault> {
    if format == Some(Format::Bcfks) {
        return Err(Fault::unsupported("BCFKS is not read; convert it to PKCS12 with `keytool -importkeystore`"));
    }
    let material = Material::file(path)?;
    match format {
        Some(format) if (format == Format::Pem) != material.is_pem() => {
            Err(material.fault(&format!("it is not {format}")))
        }
        _ => Ok(material),
    }
}
