use crate::SslContext;
use crate::context::Protocol;
use crate::store::Material;
use penstock_api::{Choice, Component, ControllerService, Fault, Interfaces, Secret};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A key and the certificates to trust, as PEM text or files.
///
/// A key is PKCS#1, PKCS#8 or SEC1, and not encrypted. Files are read when the flow starts. The limits are those of
/// `StandardSSLContextService`.
#[derive(Component)]
#[component(name = "PEMEncodedSSLContextProvider", nifi = "org.apache.nifi.ssl.PEMEncodedSSLContextProvider")]
pub struct PemEncodedSslContextProvider {
    /// The versions to speak.
    #[property("TLS Protocol", default = "TLS")]
    protocol: Protocol,
    /// Where the key and its certificates are.
    #[property("Private Key Source", default = "PROPERTIES")]
    key_source: KeySource,
    /// The key.
    #[property("Private Key", when = key_source == KeySource::Properties, required)]
    key: Option<Secret>,
    /// The key's file.
    #[property("Private Key Location", when = key_source == KeySource::Files, required)]
    key_file: Option<PathBuf>,
    /// The key's certificate, and then those of its issuers.
    #[property("Certificate Chain", when = key_source == KeySource::Properties, required)]
    chain: Option<String>,
    /// The file with that chain.
    #[property("Certificate Chain Location", when = key_source == KeySource::Files, required)]
    chain_file: Option<PathBuf>,
    /// Whom to trust.
    #[property("Certificate Authorities Source", default = "PROPERTIES")]
    authorities_source: AuthoritiesSource,
    /// The certificates to trust, or the name of a file that has them.
    #[property("Certificate Authorities", when = authorities_source == AuthoritiesSource::Properties, required)]
    authorities: Option<String>,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum KeySource {
    /// There is no key, which serves a client that shows no certificate.
    #[choice("UNDEFINED")]
    Undefined,
    /// In `Private Key` and `Certificate Chain`.
    #[choice("PROPERTIES")]
    Properties,
    /// In the files that the two locations name.
    #[choice("FILES")]
    Files,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum AuthoritiesSource {
    /// Those in `Certificate Authorities`.
    #[choice("PROPERTIES")]
    Properties,
    /// The system's authorities.
    #[choice("SYSTEM")]
    System,
}

impl ControllerService for PemEncodedSslContextProvider {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        let materials = match (self.key.zip(self.chain), self.key_file.zip(self.chain_file)) {
            _ if self.key_source == KeySource::Undefined => None,
            (Some((key, chain)), _) => {
                Some((Material::text("Private Key", key.expose()), Material::text("Certificate Chain", &chain)))
            }
            (_, files) => files.map(|(key, chain)| Ok((Material::file(&key)?, Material::file(&chain)?))).transpose()?,
        };
        let identity = materials.map(|(key, chain)| Ok((key.key(None)?, chain.certificates(None)?))).transpose()?;
        let authorities = self.authorities.filter(|_| self.authorities_source == AuthoritiesSource::Properties);
        let trusted = authorities.map(|text| {
            let material = Material::text("Certificate Authorities", &text);
            if material.is_pem() { material } else { Material::file(Path::new(text.trim()))? }.certificates(None)
        });
        interfaces.add(Arc::new(SslContext::new(identity, trusted.transpose()?, self.protocol)?));
        Ok(())
    }
}
