//! Opens the `enc{…}` values of a NiFi instance's own flow file.

use std::cell::LazyCell;

use aes_gcm::AesGcm;
use aes_gcm::aead::consts::U16;
use aes_gcm::aead::{Aead, KeyInit};
use aes_gcm::aes::Aes256;
use argon2::{Algorithm, Argon2, Params, Version};
use cbc::cipher::block_padding::Pkcs7;
use cbc::cipher::{BlockModeDecrypt, KeyIvInit};
use md5::{Digest, Md5};

use crate::model::{Flow, Group, Text, path};
use crate::parameters::ciphertext;
use crate::{Kind, Problem};

/// Replaces each encrypted value with its plain text. `key` is the instance's `nifi.sensitive.props.key`. A value that
/// it does not open stays as it is, and is reported.
pub fn decrypt(flow: &mut Flow, key: &str) -> Vec<Problem> {
    // The file does not name its algorithm, so each is tried. The newer keys take a moment to derive, on purpose.
    let (pbkdf2, argon2) = (LazyCell::new(|| pbkdf2_key(key)), LazyCell::new(|| argon2_key(key)));
    let mut problems = Vec::new();
    let mut visit = |component: &str, setting: &str, value: &mut Text| {
        let Some(digits) = ciphertext(value) else { return };
        match open(digits, &pbkdf2).or_else(|| open(digits, argon2.as_ref()?)).or_else(|| open_legacy(digits, key)) {
            Some(plain) => value.value = plain,
            None => {
                let message = format!(
                    "`{setting}`: the key does not open this value; check that it is that instance's key, and that \
                     its algorithm is NIFI_PBKDF2_AES_GCM_256, NIFI_ARGON2_AES_GCM_256 or \
                     PBEWITHMD5AND256BITAES-CBC-OPENSSL"
                );
                problems.push(Problem::new(component, Kind::Environment, message, value.at));
            }
        }
    };
    for context in &mut flow.contexts {
        for parameter in &mut context.parameters {
            parameter.value.iter_mut().for_each(|value| visit(&context.name, &parameter.name, value));
        }
    }
    visit_group(&mut flow.root, "", &mut visit);
    problems
}

const SALT: &[u8] = b"NiFi Static Salt";

fn pbkdf2_key(password: &str) -> [u8; 32] {
    pbkdf2::pbkdf2_hmac_array::<sha2::Sha512, 32>(password.as_bytes(), SALT, 160_000)
}

fn argon2_key(password: &str) -> Option<[u8; 32]> {
    let mut key = [0; 32];
    let argon2 = Argon2::new(Algorithm::Argon2id, Version::V0x13, Params::new(65_536, 5, 8, Some(key.len())).ok()?);
    argon2.hash_password_into(password.as_bytes(), SALT, &mut key).ok().map(|()| key)
}

/// The digits are a 16-byte nonce, then the text under AES-GCM.
fn open(digits: &str, key: &[u8; 32]) -> Option<String> {
    let bytes = hex::decode(digits).ok()?;
    let (nonce, sealed) = bytes.split_first_chunk::<16>()?;
    String::from_utf8(AesGcm::<Aes256, U16>::new(key.into()).decrypt(nonce.into(), sealed).ok()?).ok()
}

/// NiFi's default until 1.14: a 16-byte salt, then the text under AES-CBC, with a key and an IV as OpenSSL derives them.
fn open_legacy(digits: &str, password: &str) -> Option<String> {
    let mut bytes = hex::decode(digits).ok()?;
    let (salt, sealed) = bytes.split_first_chunk_mut::<16>()?;
    let next = |last: &[u8]| Md5::digest([last, password.as_bytes(), salt].concat()).to_vec();
    let first = next(&[]);
    let second = next(&first);
    let cipher = cbc::Decryptor::<Aes256>::new_from_slices(&[&first[..], &second].concat(), &next(&second)).ok()?;
    // Nothing authenticates it, but a wrong key all but never gives both padding and UTF-8.
    String::from_utf8(cipher.decrypt_padded::<Pkcs7>(sealed).ok()?.to_vec()).ok()
}

fn visit_group(group: &mut Group, here: &str, visit: &mut impl FnMut(&str, &str, &mut Text)) {
    for parameter in &mut group.parameters {
        parameter.value.iter_mut().for_each(|value| visit(here, &parameter.name, value));
    }
    let services = group.services.iter_mut().map(|service| (&service.identity, &mut service.extension));
    let tasks = group.reporting_tasks.iter_mut().map(|task| (&task.identity, &mut task.extension));
    let processors = group.processors.iter_mut().map(|p| (&p.identity, &mut p.extension));
    for (identity, extension) in services.chain(processors).chain(tasks) {
        for property in &mut extension.properties {
            property.value.iter_mut().for_each(|value| visit(&path(here, &identity.name), &property.name, value));
        }
    }
    for remote in &mut group.remote_groups {
        let password = remote.proxy.iter_mut().flat_map(|proxy| &mut proxy.password);
        password.for_each(|password| visit(&path(here, &remote.identity.name), "password", password));
    }
    for child in &mut group.groups {
        let child_path = path(here, &child.identity.name);
        visit_group(child, &child_path, visit);
    }
}
