//! Making a CA and node certificates.

use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use time::OffsetDateTime;

/// Writes `NAME.pem` and `NAME.key` for each node, replacing older ones, and returns the paths that it wrote.
///
/// They are signed by the directory's `ca.pem` and `ca.key`, which are made first if neither is there.
pub fn make(directory: &Path, nodes: &[Node], days: u32) -> Result<Vec<PathBuf>, Error> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if let Some(node) = nodes.iter().find(|node| ["", "ca"].contains(&&*node.name) || !node.name.chars().all(plain)) {
        return Err(Error::Name(node.name.clone()));
    }
    std::fs::create_dir_all(directory).map_err(at(directory))?;
    let mut written = Vec::new();
    let (certificate, key) = (directory.join("ca.pem"), directory.join("ca.key"));
    let authority = if certificate.exists() || key.exists() {
        let read = |path| std::fs::read_to_string(path).map_err(at(path));
        Authority(Pem { certificate: read(&certificate)?, key: read(&key)? })
    } else {
        let authority = Authority::generate(days_from_now(days.max(AUTHORITY_DAYS)))?;
        written.extend(authority.0.write(directory, "ca")?);
        authority
    };
    for node in nodes {
        written.extend(authority.issue(node, days_from_now(days))?.write(directory, &node.name)?);
    }
    Ok(written)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    /// Its identity, which ports list. It can also be dialled by this name.
    pub name: String,
    /// Further DNS names and IP addresses by which it is dialled.
    pub hosts: Vec<String>,
}

pub struct Pem {
    pub certificate: String,
    pub key: String,
}

pub struct Authority(pub Pem);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0:?} cannot name a node: use letters, digits, '-', '_' and '.', and not \"ca\"")]
    Name(String),
    #[error("{path}: {1}", path = .0.display())]
    File(PathBuf, io::Error),
    #[error("cannot make the certificate: {0}")]
    Certificate(#[from] rcgen::Error),
}

impl Authority {
    pub fn generate(valid: Range<SystemTime>) -> Result<Authority, Error> {
        let key = KeyPair::generate()?;
        // A name of its own makes another CA's certificate fail as unknown, and not as forged.
        let suffix: String = key.public_key_raw().iter().rev().take(4).map(|byte| format!("{byte:02x}")).collect();
        let mut params = params(&format!("Penstock CA {suffix}"), Vec::new(), valid)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        Ok(Authority(Pem { certificate: params.self_signed(&key)?.pem(), key: key.serialize_pem() }))
    }

    /// The certificate serves both for dialling and for listening.
    pub fn issue(&self, node: &Node, valid: Range<SystemTime>) -> Result<Pem, Error> {
        let issuer = Issuer::from_ca_cert_pem(&self.0.certificate, KeyPair::from_pem(&self.0.key)?)?;
        let key = KeyPair::generate()?;
        let hosts = [&node.name].into_iter().chain(node.hosts.iter().filter(|host| **host != node.name));
        let mut params = params(&node.name, hosts.cloned().collect(), valid)?;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        params.use_authority_key_identifier_extension = true;
        Ok(Pem { certificate: params.signed_by(&key, &issuer)?.pem(), key: key.serialize_pem() })
    }
}

/// Starts a day early, for nodes whose clocks are behind.
pub fn days_from_now(days: u32) -> Range<SystemTime> {
    SystemTime::now() - DAY..SystemTime::now() + DAY * days
}

const DAY: Duration = Duration::from_secs(86_400);
const AUTHORITY_DAYS: u32 = 20 * 365;
/// The end of the year 9999, the last that X.509 can write.
const LAST_SECOND: u64 = 253_402_300_799;

impl Pem {
    /// Each file appears whole, because a running node may be watching it.
    fn write(&self, directory: &Path, name: &str) -> Result<[PathBuf; 2], Error> {
        let write = |extension, text: &str, mode| {
            let path = directory.join(format!("{name}.{extension}"));
            let draft = directory.join(format!(".{name}.{extension}.{}", std::process::id()));
            std::fs::File::options()
                .write(true)
                .create_new(true)
                .mode(mode)
                .open(&draft)
                .and_then(|mut file| file.write_all(text.as_bytes()).and_then(|()| file.sync_all()))
                .and_then(|()| std::fs::rename(&draft, &path))
                .map_err(at(&path))
                .map(|()| path.clone())
        };
        Ok([write("key", &self.key, 0o600)?, write("pem", &self.certificate, 0o644)?])
    }
}

fn params(name: &str, hosts: Vec<String>, valid: Range<SystemTime>) -> Result<CertificateParams, Error> {
    let date = |time: SystemTime| {
        let seconds = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
        OffsetDateTime::UNIX_EPOCH + Duration::from_secs(seconds.min(LAST_SECOND))
    };
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    (params.not_before, params.not_after) = (date(valid.start), date(valid.end));
    Ok(params)
}

fn at(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::File(path.to_owned(), error)
}
