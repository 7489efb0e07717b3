//! CountText and ConvertCharacterSet.

use crate::{Pairs, held, listed, one, refused};
use penstock_api::{Entry, Runner, Setup};
use penstock_text::{ConvertCharacterSet, CountText};

const TEXT: &str = "one two-three\r\n \t\n\n😀 a.b_c\rend";

#[track_caller]
fn count(properties: Pairs, content: impl AsRef<[u8]>) -> String {
    listed(&one::<CountText>(properties, content, &[], "success"), "text.")
}

#[test]
fn only_what_is_asked_for_is_counted() {
    assert_eq!(
        [count(&[], TEXT), count(&[], "a\n"), count(&[], "")],
        [5, 1, 0].map(|n| format!("text.line.count={n}"))
    );
    let only = |name| count(&[("Count Lines", "false"), (name, "true")], TEXT);
    assert_eq!(only("Count Non-Empty Lines"), "text.line.nonempty.count=3");
    assert_eq!(only("text-word-count"), "text.word.count=5");
    assert_eq!(only("Count Characters"), "text.character.count=26");
    assert_eq!(
        count(&[("Count Words", "true"), ("Split Words on Symbols", "true")], TEXT),
        "text.line.count=5 text.word.count=8"
    );
    let wide = [("Count Characters", "true"), ("Character Encoding", "UTF-16")];
    assert_eq!(count(&wide, b"\xff\xfea\0b\0"), "text.character.count=2 text.line.count=1");
}

#[test]
fn counts_add_up_in_counters_and_across_pieces() {
    let mut runner = Setup::new(Entry::processor::<CountText>(), &[("Count Words", "true")]).tiny().start();
    runner.enqueue("é bc\r\n".repeat(5000), &[]).enqueue("d", &[]).run().assert_routed(&[("success", 2)]);
    assert_eq!([runner.counter("Lines Counted"), runner.counter("Words Counted")], [5001, 10_001]);
}

#[test]
fn what_either_set_lacks_becomes_a_question_mark() {
    let cases: [(&str, &[u8], &str, &[u8]); 6] = [
        ("ISO-8859-1", b"caf\xe9", "UTF-8", "café".as_bytes()),
        ("UTF-8", "é€".as_bytes(), "ISO-8859-1", b"\xe9?"),
        ("UTF-8", b"a\xffb\xe2\x82", "UTF-8", b"a?b?"),
        ("US-ASCII", b"a\xe9", "UTF-16LE", b"a\0?\0"),
        ("Shift_JIS", b"\x90\x85", "UTF-16", b"\xfe\xff\x6c\x34"),
        ("UTF-8", b"", "UTF-16", b""),
    ];
    let mut runner = Runner::processor::<ConvertCharacterSet>(&[
        ("Input Character Set", "${from}"),
        ("Output Character Set", "${to}"),
    ]);
    for (from, input, to, expected) in cases {
        assert_eq!(
            runner.clear().enqueue(input, &[("from", from), ("to", to)]).run().file("success", 0).content,
            expected
        );
    }
}

#[test]
fn large_text_gets_one_byte_order_mark() {
    let (properties, text) =
        ([("Input Character Set", "UTF-8"), ("Output Character Set", "UTF-16")], "a€😀".repeat(30_000));
    let expected: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect();
    assert!(one::<ConvertCharacterSet>(&properties, text, &[], "success").content == expected);
}

#[test]
fn an_unknown_set_is_refused_or_holds_the_flowfile() {
    let with = |from| [("Input Character Set", from), ("Output Character Set", "UTF-8")];
    refused::<ConvertCharacterSet>(&with("runic"), "not a known character set");
    held::<ConvertCharacterSet>(&with("${from}"), "a", &[("from", "runic")], "not a known character set");
}
