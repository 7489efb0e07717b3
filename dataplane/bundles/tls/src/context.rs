//! What every SSL context service provides.

use crate::Pem;
use crate::store::Material;
use crate::trust::Trust;
use penstock_api::{Choice, Fault};
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, ServerConfig, SupportedProtocolVersion};
use std::path::Path;
use std::sync::{Arc, LazyLock};

/// A key with its certificates, and whom to trust. The default has no key, and trusts the system's authorities.
#[derive(Clone, Default)]
pub struct SslContext {
    identity: Option<Arc<CertifiedKey>>,
    /// That of the identity, which rustls does not give back.
    key: Option<Arc<PrivateKeyDer<'static>>>,
    trust: Option<Trust>,
    protocol: Protocol,
}

/// Whether a server asks its clients for certificates.
#[derive(Choice, Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientAuth {
    /// A client may show a certificate, which must then be trusted.
    #[choice("WANT", "Want Authentication")]
    Want,
    /// A client must show a trusted certificate.
    #[choice("REQUIRED", "Need Authentication")]
    Required,
    /// Clients are not asked for certificates.
    #[choice("NONE", "No Authentication")]
    None,
}

#[derive(Choice, Clone, Copy, Default, PartialEq)]
pub(crate) enum Protocol {
    /// TLS 1.3, or 1.2 if the peer lacks it.
    #[default]
    #[choice("TLS", "SSL")]
    Latest,
    /// Only TLS 1.3.
    #[choice("TLSv1.3")]
    Tls13,
    /// Only TLS 1.2.
    #[choice("TLSv1.2")]
    Tls12,
    /// Refused, since these versions are broken.
    #[choice("TLSv1.1", "TLSv1", "SSLv3", "SSLv2Hello")]
    Obsolete,
}

/// A private key, and its chain of certificates with its own first.
pub(crate) type Identity = (PrivateKeyDer<'static>, Vec<CertificateDer<'static>>);

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is light to build")]
pub(crate) static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| Arc::new(ring::default_provider()));

impl SslContext {
    /// From files as MiNiFi C++ names them. With no `key`, the certificate's file has it.
    pub fn from_files(
        certificate: Option<&Path>,
        key: Option<&Path>,
        passphrase: Option<&str>,
        authorities: Option<&Path>,
    ) -> Result<SslContext, Fault> {
        let identity = match (certificate, key) {
            (Some(both), None) => Some(Material::file(both)?.identity(passphrase, None)?),
            (Some(chain), Some(key)) => {
                Some((Material::file(key)?.key(passphrase)?, Material::file(chain)?.certificates(passphrase)?))
            }
            (None, Some(_)) => return Err(Fault::invalid("a private key needs its certificate")),
            (None, None) => None,
        };
        let trusted = authorities.map(|path| Material::file(path)?.certificates(None)).transpose()?;
        SslContext::new(identity, trusted, Protocol::Latest)
    }

    /// The same, but it trusts what a store has, which may need a password.
    pub fn trusting(self, store: &Path, password: Option<&str>) -> Result<SslContext, Fault> {
        Ok(SslContext { trust: Some(Trust::only(Material::file(store)?.certificates(password)?)?), ..self })
    }

    /// It shows the key to servers that ask, if there is one.
    pub fn client_config(&self) -> ClientConfig {
        let builder = ClientConfig::builder_with_provider(PROVIDER.clone())
            .with_protocol_versions(self.versions())
            .expect("ring has both versions")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(self.trust()));
        match &self.identity {
            Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity.clone()))),
            None => builder.with_no_client_auth(),
        }
    }

    pub fn server_config(&self, client_auth: ClientAuth) -> Result<ServerConfig, Fault> {
        let identity = self.identity.clone();
        let identity = identity.ok_or_else(|| Fault::invalid("its SSL context has no key, and a server needs one"))?;
        let builder = ServerConfig::builder_with_provider(PROVIDER.clone())
            .with_protocol_versions(self.versions())
            .expect("ring has both versions");
        let builder = match client_auth {
            ClientAuth::None => builder.with_no_client_auth(),
            _ => builder.with_client_cert_verifier(self.trust().of_clients(client_auth == ClientAuth::Required)?),
        };
        Ok(builder.with_cert_resolver(Arc::new(SingleCertAndKey::from(identity))))
    }

    /// For a library that has a TLS of its own.
    pub fn pem(&self) -> Pem {
        let identity = self.key.as_deref().zip(self.identity.as_deref());
        Pem {
            identity: identity.map(|(key, certified)| (Pem::key(key), Pem::certificates(&certified.cert))),
            authorities: match &self.trust {
                Some(Trust::Only(_, listed)) => Some(Pem::certificates(listed)),
                _ => None,
            },
            refuses_tls12: self.protocol == Protocol::Tls13,
        }
    }

    /// Whether it names the certificates to trust, and does not leave that to the system.
    pub fn has_truststore(&self) -> bool {
        self.trust.is_some()
    }

    pub(crate) fn new(
        identity: Option<Identity>,
        trusted: Option<Vec<CertificateDer<'static>>>,
        protocol: Protocol,
    ) -> Result<SslContext, Fault> {
        if protocol == Protocol::Obsolete {
            return Err(Fault::unsupported("versions before TLS 1.2 are not supported; set `TLS Protocol` to `TLS`"));
        }
        let key = identity.as_ref().map(|(key, _)| Arc::new(key.clone_key()));
        let identity = identity.map(|(key, chain)| CertifiedKey::from_der(chain, key, &PROVIDER)).transpose();
        let identity = identity.map_err(|error| match error {
            rustls::Error::InconsistentKeys(_) => Fault::environment("the key is not that of the first certificate"),
            _ => Fault::environment(format_args!(
                "the key cannot be used ({error}); it must be RSA of 2048 to 4096 bits, P-256, P-384 or Ed25519, with \
                 an X.509 v3 certificate"
            )),
        })?;
        Ok(SslContext { identity: identity.map(Arc::new), key, trust: trusted.map(Trust::only).transpose()?, protocol })
    }

    fn trust(&self) -> Trust {
        self.trust.clone().unwrap_or(Trust::System)
    }

    fn versions(&self) -> &'static [&'static SupportedProtocolVersion] {
        static BOTH: [&SupportedProtocolVersion; 2] = [&TLS13, &TLS12];
        match self.protocol {
            Protocol::Tls13 => &BOTH[..1],
            Protocol::Tls12 => &BOTH[1..],
            _ => &BOTH,
        }
    }
}
