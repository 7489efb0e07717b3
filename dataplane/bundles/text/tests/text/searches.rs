//! RouteOnContent and ScanContent.

use crate::{file_with, held, one, refused};
use penstock_api::{Entry, Event, Runner, Setup};
use penstock_text::{RouteOnContent, ScanContent};
use std::time::{Duration, SystemTime};

const PART: (&str, &str) = ("Match Requirement", "content must contain match");

#[test]
fn content_goes_to_each_pattern_that_it_matches() {
    let mut runner = Runner::processor::<RouteOnContent>(&[PART, ("a", "a"), ("b", "b")]);
    runner.enqueue("ab", &[]).enqueue("c", &[]).run().assert_routed(&[("a", 1), ("b", 1), ("unmatched", 1)]);
    for to in ["a", "b", "unmatched"] {
        assert_eq!(runner.file(to, 0).get("RouteOnContent.Route"), Some(to));
    }
    assert_eq!(runner.events().iter().filter(|event| event.0 == Event::Route).count(), 2);
}

#[test]
fn a_pattern_must_match_all_of_the_buffer_unless_a_part_will_do() {
    one::<RouteOnContent>(&[("hit", "a")], "ab", &[], "unmatched");
    one::<RouteOnContent>(&[("hit", "a"), ("Content Buffer Size", "1 B")], "ab", &[], "hit");
    one::<RouteOnContent>(&[("hit", "é"), ("Character Set", "ISO-8859-1")], b"\xe9", &[], "hit");
}

#[test]
fn attributes_in_a_pattern_are_plain_text() {
    let mut runner = Runner::processor::<RouteOnContent>(&[("hit", "${p}+")]);
    runner.enqueue("a..", &[("p", "a.")]).enqueue("ab", &[("p", "a.")]).enqueue("b", &[("p", "b")]).run();
    assert_eq!(runner.texts("hit"), ["a..", "b"]);
    held::<RouteOnContent>(&[("hit", "(${p}")], "a", &[], "(");
    refused::<RouteOnContent>(&[("unmatched", "a")], "cannot be called");
}

#[test]
fn a_dictionary_is_lines_however_they_were_saved_or_counted_bytes() {
    let (_text, text) = file_with("\u{feff}pump\r\nvalve\r\n\r\ngate\r\n");
    let properties = [("Dictionary File", &*text)];
    assert_eq!(one::<ScanContent>(&properties, "a pump, a valve", &[], "matched").get("matching.term"), Some("pump"));
    assert_eq!(one::<ScanContent>(&properties, "a gate", &[], "unmatched").get("matching.term"), None);
    let (_binary, binary) = file_with(b"\0\0\0\x03a\nb\0\0\0\x01z");
    let properties = [("Dictionary File", &*binary), ("Dictionary Encoding", "binary")];
    assert_eq!(one::<ScanContent>(&properties, "-a\nb-", &[], "matched").get("matching.term"), Some("a\nb"));
}

#[test]
fn a_term_is_found_across_pieces() {
    let (_file, path) = file_with("needle");
    let mut runner = Setup::new(Entry::processor::<ScanContent>(), &[("Dictionary File", &path)]).tiny().start();
    for offset in 4085..4100 {
        runner.enqueue("-".repeat(offset) + "needle" + &"-".repeat(5000), &[]);
    }
    runner.run().assert_routed(&[("matched", 15)]);
}

#[test]
fn a_changed_dictionary_is_noticed_and_a_bad_one_is_named() {
    let (file, path) = file_with("old");
    let mut runner = Runner::processor::<ScanContent>(&[("Dictionary File", &path)]);
    runner.enqueue("new", &[]).run().assert_routed(&[("unmatched", 1)]);
    std::fs::write(&path, "new").unwrap();
    file.as_file().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    runner.clear().advance(Duration::from_secs(61)).enqueue("new", &[]).run().assert_routed(&[("matched", 1)]);
    held::<ScanContent>(&[("Dictionary File", &path), ("Dictionary Encoding", "binary")], "a", &[], "cut short");
    refused::<ScanContent>(&[("Dictionary File", "/no/such/dictionary")], "Environment");
}
