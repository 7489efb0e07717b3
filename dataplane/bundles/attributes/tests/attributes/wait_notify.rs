use crate::{Pairs, SECOND, entry, lap, settle, setup, sorted, values, with_cache};
use penstock_api::{Runner, Setup};

fn keyed<'a>(cache: &'a str, more: Pairs<'a>) -> Vec<(&'a str, &'a str)> {
    [&[("release-signal-id", "${k}"), ("distributed-cache-service", cache)], more].concat()
}

/// Wait is under test, and Notify beside it reaches the same cache through another client.
fn pair(wait: Pairs, notify: Pairs) -> Setup {
    with_cache(setup("Wait", &keyed("cache", wait)), &[]).beside(entry("Notify"), &keyed("same cache", notify))
}

fn kept(wait: Pairs, notify: Pairs) -> Setup {
    pair(&[&[("Wait Mode", "keep")], wait].concat(), notify)
}

/// Each name begins with its key.
fn send<'a>(runner: &'a mut Runner, names: &str) -> &'a mut Runner {
    names.split(' ').for_each(|name| _ = runner.enqueue(name, &[("k", &name[..1])]));
    settle(runner)
}

fn signal<'a>(runner: &'a mut Runner, key: &str, more: Pairs) -> &'a mut Runner {
    settle(runner.enqueue_beside("", &[&[("k", key)], more].concat()))
}

#[test]
fn a_signal_releases_one_of_its_key_across_shards_and_restarts() {
    for shards in [1, 3] {
        let mut runner = kept(&[], &[]).shards(shards).start();
        assert_eq!(send(&mut runner, "a1 b1 b2").assert_routed(&[]).queued(), 3);
        signal(&mut runner, "c", &[]).assert_routed(&[]);
        assert_eq!(signal(&mut runner, "a", &[]).texts("success"), ["a1"]);
        signal(runner.restart(2), "b", &[]).assert_routed(&[("success", 2)]);
        assert_eq!(send(runner.clear(), "c1 a2").texts("success"), ["c1"]);
        assert_eq!(runner.queued(), 2);
    }
}

#[test]
fn one_that_comes_back_rests_until_its_signal_and_keeps_its_start() {
    let mut runner = pair(&[], &[]).start();
    let starts = values(send(&mut runner, "a1 b1").files("wait"), "wait.start.timestamp");
    assert!(starts.len() == 2 && starts[0].parse::<u64>().is_ok());
    lap(&mut runner).assert_routed(&[]);
    let released = signal(&mut runner, "a", &[]).assert_routed(&[("success", 1)]).file("success", 0);
    assert_eq!((released.get("wait.start.timestamp"), released.get("wait.counter.default")), (None, Some("1")));
    assert_eq!(values(runner.advance(2 * SECOND).files("wait"), "wait.start.timestamp"), starts[1..]);
}

#[test]
fn a_wait_expires_from_its_first_start_in_either_mode() {
    let expiration = [("Expiration Duration", "10 sec")];
    let mut runner = pair(&expiration, &[]).start();
    send(&mut runner, "a1").advance(11 * SECOND);
    assert_eq!(values(lap(&mut runner).files("expired"), "wait.start.timestamp"), ["-"]);

    let mut runner = kept(&expiration, &[]).start();
    // A restart sets the simulated clock back to zero, so a start that is remembered expires at 16 seconds.
    settle(send(runner.advance(6 * SECOND), "a1").restart(2)).advance(15 * SECOND).assert_routed(&[]);
    runner.advance(2 * SECOND).assert_routed(&[("expired", 1)]);
}

#[test]
fn the_target_is_for_one_counter_or_for_their_sum() {
    let notify = [("Signal Counter Name", "${counter}"), ("Signal Counter Delta", "${by}")];
    for (counter, needed, total) in [("", 2, "3"), ("x", 5, "4")] {
        let mut runner = kept(&[("Target Signal Count", "3"), ("Signal Counter Name", counter)], &notify).start();
        send(&mut runner, "a1");
        // Zero resets a counter.
        for (counter, by) in &[("x", "2"), ("y", "1"), ("x", "0"), ("x", "2"), ("x", "1")][..needed] {
            signal(runner.assert_routed(&[]), "a", &[("counter", counter), ("by", by)]);
        }
        let file = runner.file("success", 0);
        assert_eq!((file.get("wait.counter.y"), file.get("wait.counter.total")), (Some("1"), Some(total)));
    }
}

#[test]
fn a_count_buys_several_passes_or_opens_the_way_for_all() {
    for (passes, first, later) in [("2", 2, 2), ("4", 3, 4), ("0", 3, 5)] {
        let mut runner = kept(&[("Releasable FlowFile Count", passes)], &[]).start();
        signal(send(&mut runner, "a1 a2 a3"), "a", &[]).assert_routed(&[("success", first)]);
        send(&mut runner, "a4 a5").assert_routed(&[("success", later)]);
    }
}

#[test]
fn a_buffer_is_judged_by_its_first_flowfile() {
    for (size, released) in [("1", 1), ("2", 2)] {
        let wait = [("Wait Buffer Count", size), ("Target Signal Count", "${n}"), ("Releasable FlowFile Count", "0")];
        let mut runner = kept(&wait, &[]).start();
        signal(&mut runner, "a", &[]).enqueue("", &[("k", "a"), ("n", "1")]).enqueue("", &[("k", "a"), ("n", "9")]);
        settle(&mut runner).assert_routed(&[("success", released)]);
    }
}

#[test]
fn a_signal_carries_the_attributes_that_match() {
    for (mode, both) in [("Keep original", "mine"), ("replace", "theirs")] {
        let mut runner = kept(&[("Attribute Copy Mode", mode)], &[("Attribute Cache Regex", "both|new")]).start();
        signal(&mut runner, "a", &[("both", "theirs"), ("new", "1"), ("newer", "2")]);
        let file = settle(runner.enqueue("", &[("k", "a"), ("both", "mine")])).file("success", 0);
        assert_eq!(["both", "new", "newer"].map(|name| file.get(name)), [Some(both), Some("1"), None]);
    }
}

#[test]
fn a_key_that_released_nothing_sits_out_its_penalty() {
    let mut runner = kept(&[("Wait Penalty Duration", "5 sec")], &[]).start();
    signal(signal(send(&mut runner, "a1"), "a", &[]), "b", &[]);
    assert_eq!(send(&mut runner, "b1").advance(4 * SECOND).texts("success"), ["b1"]);
    assert_eq!(sorted(runner.advance(2 * SECOND).texts("success")), ["a1", "b1"]);
}

#[test]
fn wait_fails_a_blank_key_and_what_is_no_number() {
    let mut runner = pair(&[("Target Signal Count", "${n}")], &[]).start();
    signal(&mut runner, "a", &[]).enqueue("", &[("n", "1")]).enqueue("", &[("k", "a"), ("n", "few")]);
    runner.enqueue("", &[("k", "a"), ("n", "0")]).enqueue("", &[("k", "a"), ("wait.start.timestamp", "noon")]);
    let failed = settle(&mut runner).assert_routed(&[("failure", 4)]).files("failure");
    assert!(failed.iter().all(|file| file.is_penalized && file.get("wait.start.timestamp").is_none()));
}

#[test]
fn a_flow_may_store_a_signal_itself_and_anything_else_holds_the_flowfile() {
    let put = [("Cache Entry Identifier", "${k}"), ("Distributed Cache Service", "cache")];
    let wait = with_cache(setup("Wait", &keyed("cache", &[])), &[]);
    let mut runner = wait.beside(entry("PutDistributedMapCache"), &put).start();
    for (key, stored) in [("a", "x=1<|--|>y=2"), ("b", r#"{"counts":{"c":1},"attributes":{"y":"3"}}"#), ("c", "?")] {
        settle(runner.enqueue_beside(stored, &[("k", key)]));
    }
    assert_eq!(values(send(&mut runner, "a1 b1 c1").files("success"), "y"), ["2", "3"]);
    assert!(runner.queued() == 1 && runner.bulletins()[0].contains("other than a signal"));
}

#[test]
fn notify_marks_each_flowfile_and_takes_its_buffer_in_each_run() {
    let properties = keyed("cache", &[("Signal Buffer Count", "3"), ("Signal Counter Delta", "${by}")]);
    let mut runner = with_cache(setup("Notify", &properties), &[]).schedule(10 * SECOND).start();
    for (key, by) in [("a", "1"), (" ", "1"), ("a", "x"), ("a", "-1")] {
        runner.enqueue("", &[("k", key), ("by", by)]);
    }
    settle(&mut runner).assert_routed(&[("success", 1), ("failure", 2)]).advance(11 * SECOND);
    assert_eq!(["success", "failure"].map(|to| values(runner.files(to), "notified")), [["true"; 2], ["false"; 2]]);
}
