//! A certificate's names, spelled as Java spells them, since flows match patterns against them.

use x509_parser::asn1_rs::{Tag, ToDer};
use x509_parser::prelude::{AttributeTypeAndValue, GeneralName, X509Name};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Names {
    pub subject: String,
    pub issuer: String,
    /// Subject alternative names, each after its kind: `dNSName`, `iPAddress`, `rfc822Name` and so on.
    pub alternatives: Vec<(&'static str, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameStyle {
    /// `CN=a, O="b, c"`, which NiFi's HTTP listeners use.
    Rfc1779,
    /// `CN=a,O=b\, c`.
    Rfc2253,
}

impl Names {
    /// `None` if it is not a certificate in DER.
    pub fn of(certificate: &[u8], style: NameStyle) -> Option<Names> {
        let (_, parsed) = x509_parser::parse_x509_certificate(certificate).ok()?;
        let extension = parsed.subject_alternative_name().ok().flatten();
        let alternatives = extension.iter().flat_map(|extension| &extension.value.general_names);
        Some(Names {
            subject: spell(parsed.subject(), style),
            issuer: spell(parsed.issuer(), style),
            alternatives: alternatives.filter_map(alternative).collect(),
        })
    }
}

fn alternative(name: &GeneralName<'_>) -> Option<(&'static str, String)> {
    Some(match name {
        GeneralName::DNSName(name) => ("dNSName", name.to_string()),
        GeneralName::RFC822Name(name) => ("rfc822Name", name.to_string()),
        GeneralName::URI(name) => ("uniformResourceIdentifier", name.to_string()),
        GeneralName::DirectoryName(name) => ("directoryName", spell(name, NameStyle::Rfc2253)),
        GeneralName::RegisteredID(id) => ("registeredID", id.to_id_string()),
        GeneralName::IPAddress(bytes) => {
            let v4 = <[u8; 4]>::try_from(*bytes).map(std::net::IpAddr::from);
            ("iPAddress", v4.or_else(|_| <[u8; 16]>::try_from(*bytes).map(std::net::IpAddr::from)).ok()?.to_string())
        }
        _ => return None,
    })
}

fn spell(name: &X509Name<'_>, style: NameStyle) -> String {
    let (between, within) = if style == NameStyle::Rfc1779 { (", ", " + ") } else { (",", "+") };
    let mut parts: Vec<String> = (name.iter())
        .map(|part| part.iter().map(|pair| spell_pair(pair, style)).collect::<Vec<_>>().join(within))
        .collect();
    parts.reverse();
    parts.join(between)
}

fn spell_pair(pair: &AttributeTypeAndValue<'_>, style: NameStyle) -> String {
    let (id, value) = (pair.attr_type().to_id_string(), pair.attr_value());
    let keyword = KEYWORDS.iter().find(|known| known.0 == id).map(|known| known.1.to_owned());
    let text = match value.tag() {
        Tag::BmpString => {
            let units: Vec<u16> = value.data.as_chunks().0.iter().copied().map(u16::from_be_bytes).collect();
            Some(String::from_utf16_lossy(&units))
        }
        Tag::T61String => Some(value.data.iter().copied().map(char::from).collect()),
        _ => pair.as_str().ok().map(str::to_owned),
    };
    let hex = || value.to_der_vec().unwrap_or_default().iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    match (style, keyword, text) {
        (NameStyle::Rfc1779, keyword, text) => {
            let value = text.map_or_else(|| format!("#{}", hex()), |text| quote(&text));
            format!("{}={value}", keyword.unwrap_or_else(|| format!("OID.{id}")))
        }
        (NameStyle::Rfc2253, Some(keyword), Some(text)) => format!("{keyword}={}", escape(&text)),
        (NameStyle::Rfc2253, keyword, _) => format!("{}=#{}", keyword.unwrap_or(id), hex()),
    }
}

fn quote(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"");
    let is_plain = !text.contains(|c| ",+=\n<>#;\\\"".contains(c)) && text.trim() == text && !text.contains("  ");
    if is_plain { escaped } else { format!("\"{escaped}\"") }
}

fn escape(text: &str) -> String {
    let inner = text.len() - text.trim_start().len()..text.trim_end().len();
    let mut escaped = String::new();
    for (place, c) in text.char_indices() {
        if ",=+<>#;\"\\".contains(c) || !inner.contains(&place) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

const KEYWORDS: [(&str, &str); 9] = [
    ("2.5.4.3", "CN"),
    ("2.5.4.6", "C"),
    ("2.5.4.7", "L"),
    ("2.5.4.8", "ST"),
    ("2.5.4.9", "STREET"),
    ("2.5.4.10", "O"),
    ("2.5.4.11", "OU"),
    ("0.9.2342.19200300.100.1.1", "UID"),
    ("0.9.2342.19200300.100.1.25", "DC"),
];
