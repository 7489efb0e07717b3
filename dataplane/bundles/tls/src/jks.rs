//! Java's own keystore format.

use crate::store::Store;
use ring::digest::{Digest, SHA1_FOR_LEGACY_USE_ONLY, SHA1_OUTPUT_LEN, digest};
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use x509_parser::asn1_rs::{Any, FromDer};

pub const MAGIC: &[u8] = &[0xfe, 0xed, 0xfe, 0xed];

const DAMAGED: &str = "it is a damaged JKS file";

/// As in Java, certificates can be read with no password. The key is read only if its password is given.
pub fn read(bytes: &[u8], password: Option<&str>, key_password: Option<&str>) -> Result<Store, &'static str> {
    let (body, checksum) = bytes.split_last_chunk::<SHA1_OUTPUT_LEN>().ok_or(DAMAGED)?;
    // The phrase is part of the format.
    if password.is_some_and(|password| sha1(&[&utf16(password), b"Mighty Aphrodite", body]).as_ref() != checksum) {
        return Err("its password is wrong, or it is damaged");
    }
    let (key, mut store) = entries(Fields(body)).ok_or(DAMAGED)?;
    if let (Some(key), Some(password)) = (key, key_password) {
        store.key =
            Some(PrivatePkcs8KeyDer::from(unprotect(key, password).ok_or("its key's password is wrong")?).into());
    }
    Ok(store)
}

/// The first key, still protected, and the certificates.
fn entries(mut fields: Fields<'_>) -> Option<(Option<&[u8]>, Store)> {
    const KEY: usize = 1;
    const TRUSTED: usize = 2;
    let (_magic, version, count) = (fields.number(4)?, fields.number(4)?, fields.number(4)?);
    let (mut first_key, mut store) = (None, Store::default());
    for _ in 0..count {
        let (kind, _alias, _date) = (fields.number(4)?, fields.counted(2)?, fields.take(8)?);
        match kind {
            KEY => {
                let (key, length) = (fields.counted(4)?, fields.number(4)?);
                let chain: Vec<_> = (0..length).map(|_| fields.certificate(version)).collect::<Option<_>>()?;
                store.trusted.extend(chain.first().cloned());
                if first_key.is_none() {
                    (first_key, store.chain) = (Some(key), chain);
                }
            }
            TRUSTED => store.trusted.push(fields.certificate(version)?),
            _ => return None,
        }
    }
    Some((first_key, store))
}

/// A salt, the key under a stream of chained hashes, and a hash to check it by.
fn unprotect(der: &[u8], password: &str) -> Option<Vec<u8>> {
    let outer = Any::from_der(der).ok()?.1;
    let (after_algorithm, _) = Any::from_der(outer.data).ok()?;
    let protected = Any::from_der(after_algorithm).ok()?.1.data;
    let (salt, rest) = protected.split_at_checked(SHA1_OUTPUT_LEN)?;
    let ((hidden, check), password) = (rest.split_last_chunk::<SHA1_OUTPUT_LEN>()?, utf16(password));
    let pads = std::iter::successors(Some(sha1(&[&password, salt])), |pad| Some(sha1(&[&password, pad.as_ref()])));
    let key: Vec<u8> = hidden.iter().zip(pads.flat_map(|pad| pad.as_ref().to_vec())).map(|(a, b)| a ^ b).collect();
    (sha1(&[&password, &key]).as_ref() == check).then_some(key)
}

struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    fn number(&mut self, width: usize) -> Option<usize> {
        Some(self.take(width)?.iter().fold(0, |number, byte| number << 8 | usize::from(*byte)))
    }

    fn counted(&mut self, width: usize) -> Option<&'a [u8]> {
        self.number(width).and_then(|length| self.take(length))
    }

    fn certificate(&mut self, version: usize) -> Option<CertificateDer<'static>> {
        if version > 1 {
            let _kind = self.counted(2)?;
        }
        Some(self.counted(4)?.to_vec().into())
    }
}

fn sha1(parts: &[&[u8]]) -> Digest {
    digest(&SHA1_FOR_LEGACY_USE_ONLY, &parts.concat())
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_be_bytes).collect()
}
