//! Making and comparing secrets.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::rand::{SecureRandom, SystemRandom};
use subtle::ConstantTimeEq;

pub fn random<const BYTES: usize>() -> [u8; BYTES] {
    let mut bytes = [0; BYTES];
    SystemRandom::new().fill(&mut bytes).expect("the kernel gives random bytes");
    bytes
}

pub fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

pub fn decode(text: &str) -> Option<Vec<u8>> {
    BASE64_URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok()
}

pub fn digest(text: &str) -> String {
    encode(ring::digest::digest(&ring::digest::SHA256, text.as_bytes()))
}

/// A secret for one purpose, from which neither the seed nor the secret for another purpose can be found.
pub fn derive(seed: &str, purpose: &str) -> String {
    encode(ring::hmac::sign(&ring::hmac::Key::new(ring::hmac::HMAC_SHA256, seed.as_bytes()), purpose.as_bytes()))
}

pub fn same(one: &str, other: &str) -> bool {
    one.as_bytes().ct_eq(other.as_bytes()).into()
}
