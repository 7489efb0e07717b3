//! The modes before `verify-full`, which do not look at the server's name.

use penstock_tls::rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use penstock_tls::rustls::client::verify_server_cert_signed_by_trust_anchor;
use penstock_tls::rustls::crypto::{self, WebPkiSupportedAlgorithms};
use penstock_tls::rustls::pki_types::pem::PemObject;
use penstock_tls::rustls::pki_types::{CertificateDer as Certificate, ServerName, UnixTime};
use penstock_tls::rustls::{ClientConfig, DigitallySignedStruct as Signed, Error, RootCertStore, SignatureScheme};
use std::sync::Arc;

type Checked = Result<HandshakeSignatureValid, Error>;

#[derive(Debug)]
struct AnyName {
    /// `None` accepts every certificate.
    authorities: Option<Vec<Certificate<'static>>>,
    algorithms: WebPkiSupportedAlgorithms,
}

/// The authorities are PEM.
pub fn relax(config: &mut ClientConfig, authorities: Option<&str>) {
    let authorities = authorities.map(|pem| Certificate::pem_slice_iter(pem.as_bytes()).flatten().collect());
    let algorithms = config.crypto_provider().signature_verification_algorithms;
    config.dangerous().set_certificate_verifier(Arc::new(AnyName { authorities, algorithms }));
}

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        own: &Certificate<'_>,
        chain: &[Certificate<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(authorities) = self.authorities.as_ref().filter(|listed| !listed.contains(own)) {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(authorities.iter().cloned());
            verify_server_cert_signed_by_trust_anchor(&own.try_into()?, &roots, chain, now, self.algorithms.all)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(&self, message: &[u8], own: &Certificate<'_>, signed: &Signed) -> Checked {
        crypto::verify_tls12_signature(message, own, signed, &self.algorithms)
    }

    fn verify_tls13_signature(&self, message: &[u8], own: &Certificate<'_>, signed: &Signed) -> Checked {
        crypto::verify_tls13_signature(message, own, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
