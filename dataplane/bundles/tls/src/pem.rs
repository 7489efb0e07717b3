//! An SSL context as text.

use pkcs8::der::pem::{LineEnding, encode_string};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// It has a private key in the clear, so it is not `Debug`.
pub struct Pem {
    /// The key, and its chain of certificates.
    pub identity: Option<(String, String)>,
    /// The certificates to trust. `None` leaves that to the system.
    pub authorities: Option<String>,
    pub refuses_tls12: bool,
}

impl Pem {
    pub(crate) fn key(key: &PrivateKeyDer<'_>) -> String {
        let label = match key {
            PrivateKeyDer::Pkcs1(_) => "RSA PRIVATE KEY",
            PrivateKeyDer::Sec1(_) => "EC PRIVATE KEY",
            _ => "PRIVATE KEY",
        };
        block(label, key.secret_der())
    }

    pub(crate) fn certificates(certificates: &[CertificateDer<'_>]) -> String {
        certificates.iter().map(|certificate| block("CERTIFICATE", certificate)).collect()
    }
}

fn block(label: &str, der: &[u8]) -> String {
    encode_string(label, LineEnding::LF, der).expect("the labels are valid")
}
