//! Keys and certificates from PEM, PKCS#12 or JKS, whichever the bytes turn out to be.

use crate::context::Identity;
use crate::jks;
use p12_keystore::{KeyStore, Pkcs12Archive, Pkcs12ImportPolicy};
use penstock_api::Fault;
use pkcs8::{EncryptedPrivateKeyInfoRef, SecretDocument};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};
use std::fs::File;
use std::io::Read;
use std::path::Path;

type Certificates = Vec<CertificateDer<'static>>;

#[derive(Default)]
pub struct Store {
    pub key: Option<PrivateKeyDer<'static>>,
    /// The key's own certificate first.
    pub chain: Certificates,
    /// What it vouches for as a truststore.
    pub trusted: Certificates,
}

/// A file or a property's text, with the name by which messages call it.
pub struct Material {
    name: String,
    bytes: Vec<u8>,
}

impl Material {
    pub fn file(path: &Path) -> Result<Material, Fault> {
        const MAX_BYTES: u64 = 16 << 20;
        let (name, mut bytes) = (format!("`{}`", path.display()), vec![]);
        match File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)) {
            Ok(length) if length as u64 <= MAX_BYTES => Ok(Material { name, bytes }),
            Ok(_) => Err(Fault::environment(format_args!("{name} is larger than {} MB", MAX_BYTES >> 20))),
            Err(error) => Err(Fault::environment(format_args!("cannot read {name}: {error}"))),
        }
    }

    pub fn text(property: &str, text: &str) -> Material {
        let lines: Vec<&str> = text.lines().map(str::trim).collect();
        Material { name: format!("`{property}`"), bytes: lines.join("\n").into() }
    }

    pub fn is_pem(&self) -> bool {
        self.pem().is_some()
    }

    /// A key and its chain, from the same place.
    pub fn identity(&self, password: Option<&str>, key_password: Option<&str>) -> Result<Identity, Fault> {
        let store = self.open(password, Some(key_password.or(password).unwrap_or_default()))?;
        let key = store.key.ok_or_else(|| self.fault("it has no private key"))?;
        Ok((key, self.some(store.chain)?))
    }

    pub fn key(&self, password: Option<&str>) -> Result<PrivateKeyDer<'static>, Fault> {
        self.open(password, Some(password.unwrap_or_default()))?.key.ok_or_else(|| self.fault("it has no private key"))
    }

    pub fn certificates(&self, password: Option<&str>) -> Result<Certificates, Fault> {
        self.some(self.open(password, None)?.trusted)
    }

    pub fn fault(&self, cause: &str) -> Fault {
        Fault::environment(format_args!("cannot use {}: {cause}", self.name))
    }

    fn some(&self, certificates: Certificates) -> Result<Certificates, Fault> {
        if certificates.is_empty() { Err(self.fault("it has no certificate")) } else { Ok(certificates) }
    }

    fn pem(&self) -> Option<&str> {
        str::from_utf8(&self.bytes).ok().filter(|text| text.contains("-----BEGIN "))
    }

    /// With no `key_password`, the key is not wanted.
    fn open(&self, password: Option<&str>, key_password: Option<&str>) -> Result<Store, Fault> {
        const SEQUENCE: u8 = 0x30;
        let password = password.filter(|password| !password.is_empty());
        let store = match self.pem() {
            Some(text) => read_pem(text, key_password),
            None if self.bytes.starts_with(jks::MAGIC) => jks::read(&self.bytes, password, key_password),
            None if self.bytes.first() == Some(&SEQUENCE) => {
                read_pkcs12(&self.bytes, password.unwrap_or_default(), key_password)
            }
            None => Err("it is not PEM, PKCS#12 or JKS"),
        };
        let lacks_password =
            |cause: &str| cause.contains("password is") && password.or(key_password).is_none_or(str::is_empty);
        store.map_err(|cause| self.fault(if lacks_password(cause) { "its password must be supplied" } else { cause }))
    }
}

fn read_pem(text: &str, key_password: Option<&str>) -> Result<Store, &'static str> {
    const BEGIN: &str = "-----BEGIN ENCRYPTED PRIVATE KEY-----";
    const END: &str = "-----END ENCRYPTED PRIVATE KEY-----";
    if key_password.is_some() && text.contains("Proc-Type: 4,ENCRYPTED") {
        return Err("its key is encrypted in OpenSSL's old way; convert it with `openssl pkcs8 -topk8`");
    }
    let chain: Certificates = CertificateDer::pem_slice_iter(text.as_bytes())
        .collect::<Result<_, _>>()
        .map_err(|_| "its PEM is malformed")?;
    let encrypted = text.find(BEGIN).and_then(|start| Some(&text[start..][..text[start..].find(END)? + END.len()]));
    let key = match (key_password, encrypted) {
        (None, _) => None,
        (Some(_), None) => PrivateKeyDer::from_pem_slice(text.as_bytes()).ok(),
        (Some(password), Some(block)) => {
            let (_, document) = SecretDocument::from_pem(block).map_err(|_| "its PEM is malformed")?;
            let info = EncryptedPrivateKeyInfoRef::try_from(document.as_bytes());
            let info = info.map_err(|_| "its key's cipher is not known; convert it with `openssl pkcs8 -topk8`")?;
            let key = info.decrypt(password).map_err(|_| "its key's password is wrong")?;
            Some(PrivatePkcs8KeyDer::from(key.as_bytes().to_vec()).into())
        }
    };
    Ok(Store { key, trusted: chain.clone(), chain })
}

fn read_pkcs12(bytes: &[u8], password: &str, key_password: Option<&str>) -> Result<Store, &'static str> {
    const UNREADABLE: &str = "its password is wrong, or it is not a PKCS#12 file that can be read";
    let der = |certificate: &p12_keystore::Certificate| CertificateDer::from(certificate.as_der().to_vec());
    let Some(key_password) = key_password else {
        let archive = Pkcs12Archive::from_pkcs12(bytes, password).map_err(|_| UNREADABLE)?;
        // Only Java marks certificates as trusted. The authorities behind a key are not trusted for being there.
        let is_trusted =
            |bag: &&p12_keystore::CertificateBag| bag.trusted || bag.local_key_id.is_some() || archive.keys.is_empty();
        let trusted = archive.certs.iter().filter(is_trusted).map(|bag| der(&bag.cert)).collect();
        return Ok(Store { trusted, ..Store::default() });
    };
    if key_password != password {
        return Err("a PKCS#12 file has one password; leave `Key Password` unset");
    }
    let store = KeyStore::from_pkcs12(bytes, password, Pkcs12ImportPolicy::Strict).map_err(|_| UNREADABLE)?;
    Ok(store.private_key_chain().map_or_else(Store::default, |(_, entry)| Store {
        key: Some(PrivatePkcs8KeyDer::from(entry.key().as_der().to_vec()).into()),
        chain: entry.certs().iter().map(der).collect(),
        trusted: vec![],
    }))
}
