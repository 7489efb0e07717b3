//! The stores of one run. OpenSSL makes the keys, and Java's formats are written here, so that the tests need no Java.

use p12_keystore::{Certificate, KeyStore, KeyStoreEntry};
use penstock_tls::rustls::pki_types::pem::PemObject;
use penstock_tls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use std::process::Command;
use std::sync::Once;

const DIRECTORY: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/tls-stores");
const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tls");

/// Those in `keytool/` are kept as Java wrote them. They have a certificate, and no key.
pub fn path(name: &str) -> String {
    static MADE: Once = Once::new();
    MADE.call_once(make);
    format!("{}/{name}", if name.starts_with("keytool/") { SOURCES } else { DIRECTORY })
}

fn make() {
    let output = Command::new(format!("{SOURCES}/make-keys")).arg(DIRECTORY).output().unwrap();
    assert!(output.status.success(), "these tests need OpenSSL 3: {}", String::from_utf8_lossy(&output.stderr));
    let write = |name: &str, bytes: &[u8]| std::fs::write(format!("{DIRECTORY}/{name}"), bytes).unwrap();
    let [ca, server] =
        ["ca", "server"].map(|name| CertificateDer::from_pem_file(format!("{DIRECTORY}/{name}.pem")).unwrap());
    let key = PrivateKeyDer::from_pem_file(format!("{DIRECTORY}/server.key.pem")).unwrap();
    let listed = |certificate: &[u8]| [&b"\0\x05X.509"[..], &counted(certificate)].concat();
    let chain = [&2u32.to_be_bytes()[..], &listed(&server), &listed(&ca)].concat();
    write("server.jks", &jks(1, &[counted(&protected(key.secret_der(), "another")), chain].concat()));
    write("trust.jks", &jks(2, &listed(&ca)));
    let mut trusted = KeyStore::new();
    trusted.add_entry("ca", KeyStoreEntry::Certificate(Certificate::from_der(&ca).unwrap()));
    write("trust.p12", &trusted.writer("secret").write().unwrap());
    write("nonsense", b"nonsense");
}

/// Version 2, with one entry, under the password `secret`.
fn jks(kind: u32, entry: &[u8]) -> Vec<u8> {
    let head = [0xfeed_feed, 2, 1, kind].map(u32::to_be_bytes);
    let body = [head.as_flattened(), b"\0\x03key", &[0; 8], entry].concat();
    [&body[..], &sha1("secret", &[b"Mighty Aphrodite", &body[..]].concat())].concat()
}

fn protected(key: &[u8], password: &str) -> Vec<u8> {
    const SUN_KEY_PROTECTOR: &[u8] = b"\x30\x0e\x06\x0a\x2b\x06\x01\x04\x01\x2a\x02\x11\x01\x01\x05\x00";
    let salt = vec![7; 20];
    let pads = std::iter::successors(Some(salt.clone()), |pad| Some(sha1(password, pad))).skip(1).flatten();
    let hidden = [salt, key.iter().zip(pads).map(|(byte, pad)| byte ^ pad).collect(), sha1(password, key)].concat();
    let der = |tag, value: &[u8]| [&[tag, 0x82][..], &(value.len() as u16).to_be_bytes(), value].concat();
    der(0x30, &[SUN_KEY_PROTECTOR, &der(0x04, &hidden)].concat())
}

fn counted(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

fn sha1(password: &str, bytes: &[u8]) -> Vec<u8> {
    let text: Vec<u8> = password.encode_utf16().flat_map(u16::to_be_bytes).chain(bytes.iter().copied()).collect();
    digest(&SHA1_FOR_LEGACY_USE_ONLY, &text).as_ref().into()
}
