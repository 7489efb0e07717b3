//! Who a certificate says its holder is.

use rustls::pki_types::CertificateDer;
use x509_parser::objects::{oid_registry, oid2abbrev};
use x509_parser::prelude::{AttributeTypeAndValue, FromDer, GeneralName, X509Certificate};

use crate::Error;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    /// The distinguished name as NiFi writes it, such as `CN=edge-1, O=Example`.
    pub subject: String,
    /// The common name and the DNS names.
    pub names: Vec<String>,
}

impl Identity {
    /// An entry with `=` in it is a whole subject. Any other is a name, in which case does not matter.
    pub fn matches(&self, entry: &str) -> bool {
        if entry.contains('=') {
            self.subject.replace(", ", ",") == entry.replace(", ", ",")
        } else {
            self.names.iter().any(|name| name.eq_ignore_ascii_case(entry))
        }
    }

    /// Reads the first certificate of a verified chain.
    pub fn of(chain: &[CertificateDer<'_>]) -> Result<Identity, Error> {
        let parsed = chain.first().and_then(|leaf| X509Certificate::from_der(leaf).ok());
        let (_, leaf) = parsed.ok_or_else(|| Error::Certificate("the peer's certificate is unreadable".into()))?;
        let mut parts: Vec<_> = leaf.subject().iter_attributes().map(part).collect();
        parts.reverse();
        let mut names: Vec<_> =
            leaf.subject().iter_common_name().filter_map(|name| name.as_str().ok()).map(String::from).collect();
        if let Ok(Some(alternatives)) = leaf.subject_alternative_name() {
            for name in &alternatives.value.general_names {
                if let GeneralName::DNSName(name) = name {
                    names.push((*name).to_owned());
                }
            }
        }
        Ok(Identity { subject: parts.join(", "), names })
    }
}

fn part(attribute: &AttributeTypeAndValue<'_>) -> String {
    let kind = attribute.attr_type();
    let kind = oid2abbrev(kind, oid_registry()).map_or_else(|_| kind.to_id_string(), String::from);
    match attribute.as_str() {
        // Escaped, so that one value cannot pass for several parts.
        Ok(value) => format!("{kind}={}", value.replace('\\', "\\\\").replace(',', "\\,")),
        Err(_) => format!("{kind}=#{}", attribute.as_slice().iter().map(|b| format!("{b:02x}")).collect::<String>()),
    }
}
