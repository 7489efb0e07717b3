//! Message digests and UUIDs.

use super::{Function, Input, on_text};
use crate::EvalError;
use crate::error::excerpt;
use crate::node::{Call, Env};
use crate::prepared::Prepare;
use crate::value::{Outcome, Value};
use rand_chacha::ChaCha12Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use sha2::Digest;
use std::cell::RefCell;

pub(super) const FUNCTIONS: &[Function] = &[
    on_text("hash", &[Input::prepared::<Algorithm>()], |call, env| {
        call.map_text(env, Value::Null, |text| {
            let algorithm = call.need(call.argument(0).prepared::<Algorithm>(env)?, "the algorithm")?;
            Value::built((algorithm.0)(text.as_bytes()))
        })
    }),
    on_text("UUID3", &[Input::prepared::<Namespace>()], |call, env| named_uuid::<md5::Md5>(call, env, 3)),
    on_text("UUID5", &[Input::prepared::<Namespace>()], |call, env| named_uuid::<sha1::Sha1>(call, env, 5)),
];

/// What `hash` gives: a digest in hexadecimal, by Java's name for its algorithm.
pub fn digest(algorithm: &str, bytes: &[u8]) -> Result<String, EvalError> {
    Algorithm::prepare(algorithm).map(|algorithm| (algorithm.0)(bytes))
}

/// What `UUID5` gives.
pub fn uuid5(namespace: Option<&str>, name: &str) -> Result<String, EvalError> {
    let namespace = namespace.map(Namespace::prepare).transpose()?.map_or(0, |namespace| namespace.0);
    Ok(uuid_of::<sha1::Sha1>(namespace, name, 5))
}

/// Each thread seeds a generator once, so that a UUID costs no system call and still cannot be guessed.
pub(super) fn random_uuid() -> Outcome<'static> {
    thread_local!(static GENERATOR: RefCell<Option<ChaCha12Rng>> = const { RefCell::new(None) });
    GENERATOR.with_borrow_mut(|generator| {
        let generator = match generator {
            Some(generator) => generator,
            None => {
                let mut seed = [0; 32];
                getrandom::fill(&mut seed).map_err(|error| EvalError::new(format_args!("UUID: {error}")))?;
                generator.insert(ChaCha12Rng::from_seed(seed))
            }
        };
        let mut bytes = [0; 16];
        generator.fill_bytes(&mut bytes);
        Value::built(uuid_text(bytes, 4))
    })
}

#[derive(Clone, Copy)]
struct Algorithm(fn(&[u8]) -> String);

const ALGORITHMS: &[(&str, Algorithm)] = &[
    ("MD2", Algorithm(hex_digest::<md2::Md2>)),
    ("MD5", Algorithm(hex_digest::<md5::Md5>)),
    ("SHA", Algorithm(hex_digest::<sha1::Sha1>)),
    ("SHA-1", Algorithm(hex_digest::<sha1::Sha1>)),
    ("SHA-224", Algorithm(hex_digest::<sha2::Sha224>)),
    ("SHA-256", Algorithm(hex_digest::<sha2::Sha256>)),
    ("SHA-384", Algorithm(hex_digest::<sha2::Sha384>)),
    ("SHA-512", Algorithm(hex_digest::<sha2::Sha512>)),
    ("SHA-512/224", Algorithm(hex_digest::<sha2::Sha512_224>)),
    ("SHA-512/256", Algorithm(hex_digest::<sha2::Sha512_256>)),
    ("SHA3-224", Algorithm(hex_digest::<sha3::Sha3_224>)),
    ("SHA3-256", Algorithm(hex_digest::<sha3::Sha3_256>)),
    ("SHA3-384", Algorithm(hex_digest::<sha3::Sha3_384>)),
    ("SHA3-512", Algorithm(hex_digest::<sha3::Sha3_512>)),
];

impl Prepare for Algorithm {
    fn prepare(text: &str) -> Result<Self, EvalError> {
        let is_named =
            |name: &str| name.eq_ignore_ascii_case(text) || name.replace("SHA-", "SHA").eq_ignore_ascii_case(text);
        ALGORITHMS.iter().find(|(name, _)| is_named(name)).map(|(_, algorithm)| *algorithm).ok_or_else(|| {
            let names: Vec<_> = ALGORITHMS.iter().map(|(name, _)| *name).collect();
            EvalError::new(format_args!("{} is not a hash algorithm; use one of {}", excerpt(text), names.join(", ")))
        })
    }
}

struct Namespace(u128);

impl Prepare for Namespace {
    /// Like Java, takes groups without their leading zeros.
    fn prepare(text: &str) -> Result<Self, EvalError> {
        let mut groups = text.split('-');
        let bits = [32, 16, 16, 16, 48].into_iter().try_fold(0, |bits: u128, width| {
            Some(bits << width | u128::from(u64::from_str_radix(groups.next()?, 16).ok()?) & ((1 << width) - 1))
        });
        let bits = bits.filter(|_| groups.next().is_none() && text.len() <= 36);
        bits.map(Self).ok_or_else(|| EvalError::new(format_args!("the namespace {} is not a UUID", excerpt(text))))
    }
}

fn named_uuid<'a, D: Digest>(call: &'a Call, env: &Env<'a>, version: u8) -> Outcome<'a> {
    call.map_text(env, Value::Null, |name| {
        let namespace = call.argument(0).prepared::<Namespace>(env)?.map_or(0, |namespace| namespace.0);
        Value::built(uuid_of::<D>(namespace, &name, version))
    })
}

fn uuid_of<D: Digest>(namespace: u128, name: &str, version: u8) -> String {
    let digest = D::new().chain_update(namespace.to_be_bytes()).chain_update(name.as_bytes()).finalize();
    uuid_text(std::array::from_fn(|index| digest[index]), version)
}

fn uuid_text(mut bytes: [u8; 16], version: u8) -> String {
    bytes[6] = version << 4 | bytes[6] & 0x0F;
    bytes[8] = 0x80 | bytes[8] & 0x3F;
    let mut out = String::with_capacity(36);
    for (index, byte) in bytes.into_iter().enumerate() {
        if matches!(index, 4 | 6 | 8 | 10) {
            out.push('-');
        }
        push_hex(byte, &mut out);
    }
    out
}

fn hex_digest<D: Digest>(bytes: &[u8]) -> String {
    let mut out = String::with_capacity(2 * <D as Digest>::output_size());
    D::digest(bytes).into_iter().for_each(|byte| push_hex(byte, &mut out));
    out
}

fn push_hex(byte: u8, out: &mut String) {
    for nibble in [byte >> 4, byte & 0x0F] {
        out.push(char::from(b"0123456789abcdef"[usize::from(nibble)]));
    }
}
