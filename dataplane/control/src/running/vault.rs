//! The key under which flows are kept on disk, since they hold secrets.

use penstock_access::random;
use penstock_access::write_private;
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::digest::{SHA256, digest};
use std::path::{Path, PathBuf};

/// The first key seals. Any opens, so that a node can move from its own key to the operator's.
pub struct Vault(Vec<LessSafeKey>);

/// With the version of the format. A nonce follows, and then the text under AES-256-GCM.
const MAGIC: &[u8; 8] = b"PSFLOW\0\x01";

impl Vault {
    pub fn open(given: Option<&Path>, volumes: &[PathBuf]) -> Result<Vault, String> {
        const LEAST_BYTES: usize = 16;
        let files: Vec<_> = volumes.iter().map(|volume| volume.join("secrets.key")).collect();
        let mut texts: Vec<Vec<u8>> = files.iter().filter_map(|file| std::fs::read(file).ok()).collect();
        texts.retain(|text| text.trim_ascii().len() >= LEAST_BYTES);
        if let Some(path) = given {
            let text = std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
            if text.trim_ascii().len() < LEAST_BYTES {
                let advice = "make one with `openssl rand -hex 32`";
                return Err(format!("the key in {} is under {LEAST_BYTES} bytes; {advice}", path.display()));
            }
            texts.insert(0, text);
        } else {
            let is_new = texts.is_empty();
            texts.extend(is_new.then(|| format!("{}\n", hex::encode(random::<32>())).into_bytes()));
            // Every volume has the flow, so each needs the key, or the loss of one would cost the flow.
            for file in files.iter().filter(|file| is_new || !file.exists()) {
                write_private(file, &texts[0]).map_err(|error| format!("cannot write {}: {error}", file.display()))?;
            }
        }
        let key = |text: &Vec<u8>| UnboundKey::new(&AES_256_GCM, digest(&SHA256, text.trim_ascii()).as_ref());
        Ok(Vault(texts.iter().map(|text| LessSafeKey::new(key(text).expect("a digest is a key"))).collect()))
    }

    pub fn seal(&self, mut text: Vec<u8>) -> Vec<u8> {
        let nonce = random::<NONCE_LEN>();
        let sealed =
            self.0[0].seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(MAGIC), &mut text);
        sealed.expect("a flow is far below the cipher's limit");
        [&MAGIC[..], &nonce, &text].concat()
    }

    pub fn unseal(&self, sealed: &[u8]) -> Result<Vec<u8>, String> {
        if !sealed.starts_with(MAGIC) {
            return Err("it is in a format that this version does not know".into());
        }
        let opened = self.0.iter().find_map(|key| open_with(key, sealed));
        opened.ok_or("it was saved under another key; give that one with --secrets-key".into())
    }

    /// Whether it is under the key that seals.
    pub fn is_current(&self, sealed: &[u8]) -> bool {
        open_with(&self.0[0], sealed).is_some()
    }
}

fn open_with(key: &LessSafeKey, sealed: &[u8]) -> Option<Vec<u8>> {
    let (nonce, text) = sealed.strip_prefix(MAGIC)?.split_first_chunk::<NONCE_LEN>()?;
    let mut text = text.to_vec();
    let length = key.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(MAGIC), &mut text).ok()?.len();
    text.truncate(length);
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flow_opens_with_any_volume_left_and_after_a_move_to_the_operators_key() {
        let scratch = tempfile::tempdir().unwrap();
        let volumes = ["a", "b"].map(|name| scratch.path().join(name));
        volumes.iter().for_each(|volume| std::fs::create_dir(volume).unwrap());
        let mut sealed = Vault::open(None, &volumes).unwrap().seal(b"hunter2".to_vec());
        assert!(!sealed.windows(7).any(|window| window == b"hunter2"));
        assert_eq!(Vault::open(None, &volumes[1..]).unwrap().unseal(&sealed).unwrap(), b"hunter2");

        let given = scratch.path().join("key");
        std::fs::write(&given, "0123456789abcdef0123\r\n").unwrap();
        let moved = Vault::open(Some(&given), &volumes).unwrap();
        assert!(moved.unseal(&sealed).is_ok() && !moved.is_current(&sealed));
        let again = moved.seal(b"x".to_vec());
        assert!(Vault::open(None, &volumes).unwrap().unseal(&again).unwrap_err().contains("--secrets-key"));
        std::fs::write(&given, "0123456789abcdef0123").unwrap();
        assert_eq!(Vault::open(Some(&given), &[]).unwrap().unseal(&again).unwrap(), b"x");

        *sealed.last_mut().unwrap() ^= 1;
        assert!(moved.unseal(&sealed).is_err());
    }
}
