//! Random names that a client cannot guess.

use ring::rand::{SystemRandom, generate};

/// In the form of a UUID.
pub fn unguessable() -> String {
    let bytes: [u8; 16] = generate(&SystemRandom::new()).expect("the kernel has randomness").expose();
    let hex = format!("{:032x}", u128::from_be_bytes(bytes));
    format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}
