//! EncodeContent and Base64EncodeContent.

use crate::{prose, tool};
use penstock_api::Runner;
use penstock_content::{Base64EncodeContent, EncodeContent};

const DECODE: (&str, &str) = ("Mode", "Decode");

fn apply(properties: &[(&str, &str)], content: impl AsRef<[u8]>) -> Option<String> {
    Runner::processor::<EncodeContent>(properties).enqueue(content, &[]).run().texts("success").pop()
}

#[test]
fn encodes_in_each_alphabet_and_in_lines() {
    for (encoding, text) in [("base64", "Zm9vYmE="), ("base32", "MZXW6YTB"), ("Hexadecimal", "666F6F6261")] {
        assert_eq!(apply(&[("Encoding", encoding)], "fooba").unwrap(), text);
    }
    let lines = [("Line Output Mode", "MULTIPLE_LINES"), ("Encoded Line Length", "7")];
    assert_eq!(["foobar", "foob", ""].map(|text| apply(&lines, text).unwrap()), ["Zm9v\nYmFy\n", "Zm9v\nYg==\n", ""]);
}

#[test]
fn large_content_agrees_with_coreutils_and_comes_back() {
    let text = prose(200_003);
    for encoding in ["base64", "base32", "hex"] {
        let properties =
            [("Encoding", encoding), ("Line Output Mode", "Multiple Lines"), ("Encoded Line Length", "72")];
        let encoded = apply(&properties, &text).unwrap();
        assert!(
            encoding == "hex" || tool(&[encoding, "-w72"], &text).is_none_or(|theirs| theirs == encoded.as_bytes()),
            "{encoding}"
        );
        assert!(apply(&[properties[0], DECODE], encoded).unwrap().as_bytes() == text, "{encoding}");
    }
}

#[test]
fn decodes_loosely_but_refuses_other_characters() {
    assert_eq!(apply(&[DECODE], "Zg==Zm 8=\r\nPz8_Zg").unwrap(), "ffo???f");
    assert_eq!(apply(&[DECODE, ("Encoding", "base32")], "mzxw6===").unwrap(), "foo");
    for (encoding, text) in [("base64", "Zm9v!"), ("base32", "MZXW6YT1"), ("hex", "666"), ("hex", "66=")] {
        assert_eq!(apply(&[DECODE, ("Encoding", encoding)], text), None, "{text}");
    }
}

#[test]
fn the_old_processor_writes_mime_lines() {
    let encoded = Runner::processor::<Base64EncodeContent>(&[]).enqueue([0; 60], &[]).run().file("success", 0);
    assert_eq!(encoded.text(), "A".repeat(76) + "\r\nAAAA\r\n");
    let mut runner = Runner::processor::<Base64EncodeContent>(&[DECODE]);
    runner.enqueue(&encoded.content, &[]).enqueue("!", &[]).run().assert_routed(&[("success", 1), ("failure", 1)]);
    assert_eq!(runner.file("success", 0).content, [0; 60]);
}
