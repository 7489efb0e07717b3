//! Deciding whether a peer's certificate is trusted.
//!
//! As in Java, a certificate that is itself in the truststore needs no chain. That is how self-signed ones are used,
//! and webpki alone refuses those that call themselves an authority.

use crate::context::PROVIDER;
use penstock_api::Fault;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use rustls::{DigitallySignedStruct, DistinguishedName, Error, RootCertStore, SignatureScheme};
use std::sync::{Arc, LazyLock};
use x509_parser::time::ASN1Time;

#[derive(Clone, Debug)]
pub(crate) enum Trust {
    /// Loaded on first use, so that a flow with no TLS in it does not pay for them.
    System,
    Only(Arc<RootCertStore>, Arc<[CertificateDer<'static>]>),
}

impl Trust {
    pub fn only(certificates: Vec<CertificateDer<'static>>) -> Result<Trust, Fault> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        if roots.is_empty() {
            return Err(Fault::environment("there is no usable certificate among those to trust"));
        }
        Ok(Trust::Only(Arc::new(roots), certificates.into()))
    }

    pub fn of_clients(self, is_required: bool) -> Result<Arc<dyn ClientCertVerifier>, Fault> {
        let chains = WebPkiClientVerifier::builder_with_provider(self.roots().clone(), PROVIDER.clone()).build();
        let chains =
            chains.map_err(|_| Fault::environment("clients cannot be checked: its SSL context trusts no one"))?;
        Ok(Arc::new(ClientTrust { trust: self, chains, is_required }))
    }

    fn roots(&self) -> &Arc<RootCertStore> {
        static SYSTEM: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            Arc::new(roots)
        });
        match self {
            Trust::System => &SYSTEM,
            Trust::Only(roots, _) => roots,
        }
    }

    fn lists(&self, certificate: &CertificateDer<'_>, now: UnixTime) -> bool {
        let is_current = || {
            let (_, parsed) = x509_parser::parse_x509_certificate(certificate).ok()?;
            Some(parsed.validity().is_valid_at(ASN1Time::from_timestamp(now.as_secs() as i64).ok()?))
        };
        matches!(self, Trust::Only(_, listed) if listed.contains(certificate)) && is_current() == Some(true)
    }
}

/// Both traits ask for these, and ring answers them.
macro_rules! signature_checks {
    () => {
        fn verify_tls12_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            verify_tls12_signature(message, certificate, signed, &PROVIDER.signature_verification_algorithms)
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            verify_tls13_signature(message, certificate, signed, &PROVIDER.signature_verification_algorithms)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            PROVIDER.signature_verification_algorithms.supported_schemes()
        }
    };
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let (parsed, algorithms) = (ParsedCertificate::try_from(own)?, PROVIDER.signature_verification_algorithms.all);
        if !self.lists(own, now) {
            verify_server_cert_signed_by_trust_anchor(&parsed, self.roots(), chain, now, algorithms)?;
        }
        verify_server_name(&parsed, name).map(|()| ServerCertVerified::assertion())
    }

    signature_checks!();
}

#[derive(Debug)]
struct ClientTrust {
    trust: Trust,
    chains: Arc<dyn ClientCertVerifier>,
    is_required: bool,
}

impl ClientCertVerifier for ClientTrust {
    fn client_auth_mandatory(&self) -> bool {
        self.is_required
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        self.chains.root_hint_subjects()
    }

    fn verify_client_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        if self.trust.lists(own, now) {
            return Ok(ClientCertVerified::assertion());
        }
        self.chains.verify_client_cert(own, chain, now)
    }

    signature_checks!();
}
