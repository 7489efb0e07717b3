//! CryptographicHashContent and HashContent.

use crate::{prose, tool};
use penstock_api::Runner;
use penstock_content::{CryptographicHashContent, HashContent};

#[test]
fn every_function_gives_its_known_answer() {
    let beginnings = [
        ("MD2", "da853b0d3f88d99b", 32),
        ("MD5", "900150983cd24fb0", 32),
        ("SHA-1", "a9993e364706816a", 40),
        ("SHA-224", "23097d223405d822", 56),
        ("SHA-256", "ba7816bf8f01cfea", 64),
        ("SHA-384", "cb00753f45a35e8b", 96),
        ("SHA-512", "ddaf35a193617aba", 128),
        ("SHA-512/224", "4634270f707b6a54", 56),
        ("SHA-512/256", "53048e2681941ef9", 64),
        ("SHA3-224", "e642824c3f8cf24a", 56),
        ("SHA3-256", "3a985da74fe225b2", 64),
        ("SHA3-384", "ec01498288516fc9", 96),
        ("SHA3-512", "b751850b1a57168a", 128),
        ("BLAKE2-160", "384264f676f39536", 40),
        ("BLAKE2-256", "bddd813c63423972", 64),
        ("BLAKE2-384", "6f56a82c8e7ef526", 96),
        ("BLAKE2-512", "ba80a53f981c4d0d", 128),
    ];
    for (algorithm, beginning, digits) in beginnings {
        let mut runner = Runner::processor::<CryptographicHashContent>(&[("Hash Algorithm", algorithm)]);
        let hash = &runner.enqueue("abc", &[]).run().file("success", 0).attributes[&format!("content_{algorithm}")];
        assert_eq!((&hash[..16], hash.len()), (beginning, digits), "{algorithm}");
    }
}

#[test]
fn hashes_large_content_into_a_named_attribute() {
    let text = prose(300_000);
    let mut runner = Runner::processor::<HashContent>(&[("Hash Attribute Name", "sum"), ("Hash Algorithm", "SHA256")]);
    let hash = &runner.enqueue(&text, &[]).run().file("success", 0).attributes["sum"];
    assert!(tool(&["sha256sum"], &text).is_none_or(|theirs| theirs[..64] == *hash.as_bytes()));
}

#[test]
fn empty_content_fails_only_if_asked_to() {
    for (fails, to) in [("true", "failure"), ("false", "success")] {
        let new = Runner::processor::<CryptographicHashContent>(&[("fail_when_empty", fails)]);
        for mut runner in [new, Runner::processor::<HashContent>(&[("Fail on empty", fails)])] {
            runner.enqueue("", &[]).run().assert_routed(&[(to, 1)]);
        }
    }
}
