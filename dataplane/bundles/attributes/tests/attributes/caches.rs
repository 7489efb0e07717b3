use crate::{Pairs, SECOND, assert_problem, entry, settle, setup, values, with_cache};
use penstock_api::{Runner, Setup};

fn cached(name: &str, more: Pairs, server: Pairs) -> Setup {
    let properties = [&[("Cache Entry Identifier", "${k}"), ("Distributed Cache Service", "cache")], more].concat();
    with_cache(setup(name, &properties), server)
}

/// Sends a FlowFile for each letter in turn, and gives those that were duplicates.
fn duplicates(runner: &mut Runner, keys: &str) -> String {
    runner.clear();
    keys.chars().map(String::from).for_each(|key| _ = settle(runner.enqueue(&key, &[("k", &key)])));
    runner.texts("duplicate").concat()
}

#[test]
fn duplicates_are_found_across_shards_and_restarts() {
    let mut runner = cached("DetectDuplicate", &[("FlowFile Description", "first ${k}")], &[]).shards(3).start();
    assert_eq!(duplicates(&mut runner, "abcab"), "ab");
    assert_eq!(values(runner.files("duplicate"), "original.flowfile.description"), ["first a", "first b"]);
    assert_eq!((runner.counter("Duplicates Detected"), runner.counter("Non-Duplicate Files Processed")), (2, 3));
    assert_eq!(duplicates(runner.restart(2), "cd"), "c");
    assert!(settle(runner.enqueue("", &[("k", " ")])).file("failure", 0).is_penalized);
}

#[test]
fn a_flowfile_that_is_replayed_is_not_its_own_duplicate() {
    let mut runner = cached("DetectDuplicate", &[], &[]).schedule(10 * SECOND).start();
    settle(runner.enqueue("a", &[("k", "a")]).enqueue("b", &[("k", "b")])).assert_routed(&[("non-duplicate", 1)]);
    runner.hold_flush(true).advance(11 * SECOND).assert_routed(&[("non-duplicate", 2)]);
    runner.clear().restart(1).hold_flush(false);
    assert_eq!(settle(&mut runner).assert_routed(&[("non-duplicate", 1)]).texts("non-duplicate"), ["b"]);
}

#[test]
fn keys_age_off_or_are_only_looked_up() {
    let mut runner = cached("DetectDuplicate", &[("Age Off Duration", "10 sec")], &[]).start();
    assert_eq!(duplicates(&mut runner, "aa"), "a");
    assert_eq!(duplicates(runner.advance(10 * SECOND), "aa"), "a");
    assert_eq!(
        duplicates(&mut cached("DetectDuplicate", &[("Cache The Entry Identifier", "false")], &[]).start(), "aa"),
        ""
    );
}

#[test]
fn each_strategy_evicts_its_own_victim_whatever_the_shards() {
    // a is the oldest, b has gone longest unread, and c is read least often.
    for (strategy, victim) in
        [("First In, First Out", "a"), ("Least Recently Used", "b"), ("Least Frequently Used", "c")]
    {
        let server = [("Maximum Cache Entries", "3"), ("Eviction Strategy", strategy)];
        let mut runner = cached("DetectDuplicate", &[], &server).shards(3).start();
        assert_eq!(duplicates(&mut runner, "abcbbaacd"), "bbaac");
        let kept = "abcd".replace(victim, "");
        assert_eq!(duplicates(runner.restart(2), &format!("{kept}{victim}")), kept, "{strategy}");
    }
}

#[test]
fn put_refuses_what_is_empty_too_large_or_there_already() {
    let more = [("Cache update strategy", "keeporiginal"), ("Max cache entry size", "5 B")];
    let mut runner = cached("PutDistributedMapCache", &more, &[("maximum-read-size", "4 B")]).start();
    for (key, content) in [("a", "one"), ("a", "two"), ("b", ""), ("b", "toolong"), ("b", "fives"), ("longer", "x")] {
        runner.enqueue(content, &[("k", key)]);
    }
    assert_eq!(values(runner.run().files("success"), "cached"), ["true"]);
    assert_eq!(values(runner.files("failure"), "cached"), ["false", "-", "-", "-", "-"]);
    assert_eq!(
        Vec::from_iter(runner.files("failure").iter().map(|file| file.is_penalized)),
        [false, false, false, true, true]
    );
}

/// Fetch is under test, and Put beside it has stored these in turn.
fn fetching(more: Pairs, stored: &[(&str, &[u8])]) -> Runner {
    let put = [("Cache Entry Identifier", "${k}"), ("Distributed Cache Service", "same cache")];
    let fetch = cached("FetchDistributedMapCache", more, &[]).beside(entry("PutDistributedMapCache"), &put);
    let mut runner = fetch.shards(3).start();
    stored.iter().for_each(|(key, value)| _ = settle(runner.enqueue_beside(value, &[("k", key)])));
    runner
}

#[test]
fn fetch_replaces_the_content_with_what_was_put_last() {
    let mut runner = fetching(&[], &[("a", b"old"), ("a", b"new")]);
    runner.restart(2);
    for key in ["a", "b", "a,b", ""] {
        runner.enqueue("mine", &[("k", key)]);
    }
    settle(&mut runner).assert_routed(&[("success", 1), ("not-found", 1), ("failure", 2)]);
    assert_eq!([runner.texts("success"), runner.texts("not-found")], [["new"], ["mine"]]);
}

#[test]
fn fetch_decodes_and_cuts_values_for_attributes() {
    let more = [
        ("Put Cache Value In Attribute", "got"),
        ("Max Length To Put In Attribute", "4"),
        ("Character Set", "ISO-8859-1"),
    ];
    let mut runner = fetching(&more, &[("a", b"caf\xe9s"), ("b", b"tea")]);
    let one = settle(runner.enqueue("mine", &[("k", "a")])).file("success", 0);
    assert_eq!((one.get("got"), &*one.text()), (Some("café"), "mine"));
    let two = settle(runner.enqueue("", &[("k", "a, b")])).file("success", 1);
    assert_eq!([two.get("got.a"), two.get("got.b")], [Some("café"), Some("tea")]);
}

#[test]
fn clients_of_different_ports_have_different_caches() {
    let other = [("Server Hostname", "localhost"), ("Server Port", "4999")];
    let put = [("Cache Entry Identifier", "${k}"), ("Distributed Cache Service", "other")];
    let fetch = cached("FetchDistributedMapCache", &[], &[]).service("other", entry("MapCacheClientService"), &other);
    let mut runner = fetch.beside(entry("PutDistributedMapCache"), &put).start();
    settle(settle(runner.enqueue_beside("x", &[("k", "a")])).enqueue("", &[("k", "a")]));
    runner.assert_routed(&[("not-found", 1)]);
}

#[test]
fn settings_for_a_socket_or_a_directory_are_noted() {
    let server = [("Port", "4998"), ("Persistence Directory", "cache"), ("SSL Context Service", "tls")];
    assert_eq!(setup("MapCacheServer", &server).notes().len(), 2);
}

#[test]
fn several_keys_need_an_attribute() {
    let several = [("Cache Entry Identifier", "a,b"), ("Distributed Cache Service", "cache")];
    assert_problem(with_cache(setup("FetchDistributedMapCache", &several), &[]), "several keys need");
}
