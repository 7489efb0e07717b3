use crate::{Pairs, SECOND, assert_problem, settle, setup, sorted};
use penstock_api::Runner;

fn start(criteria: &str, more: Pairs, shards: usize) -> Runner {
    let properties = [&[("Rate Control Criteria", criteria), ("Time Duration", "10 sec")], more].concat();
    setup("ControlRate", &properties).shards(shards).start()
}

#[test]
fn the_count_is_for_the_node_and_a_restart_loses_nothing_that_was_held() {
    for shards in [1, 3] {
        let mut runner = start("flowfile count", &[("Maximum Rate", "2")], shards);
        (0..7).for_each(|n| _ = runner.enqueue(n.to_string(), &[]));
        settle(&mut runner).advance(9 * SECOND).assert_routed(&[("success", 2)]);
        runner.advance(2 * SECOND).assert_routed(&[("success", 4)]).restart(2);
        settle(&mut runner).assert_routed(&[("success", 6)]).advance(11 * SECOND);
        assert_eq!(sorted(runner.texts("success")).concat(), "0123456");
    }
}

#[test]
fn a_large_flowfile_passes_and_those_behind_make_up_for_it() {
    let mut runner = start("data rate", &[("Maximum Rate", "10 B")], 1);
    runner.enqueue([0; 30], &[]).enqueue("a", &[]).run().advance(29 * SECOND).assert_routed(&[("success", 1)]);
    runner.advance(2 * SECOND).assert_routed(&[("success", 2)]);
}

#[test]
fn either_of_two_limits_holds() {
    for (content, passed) in [("a", 3), ("abcde", 2)] {
        let limits = [("Maximum Data Rate", "10 B"), ("Maximum FlowFile Rate", "3")];
        let mut runner = start("data rate or flowfile count", &limits, 1);
        (0..5).for_each(|_| _ = runner.enqueue(content, &[]));
        runner.run().assert_routed(&[("success", passed)]);
    }
}

#[test]
fn a_full_group_holds_up_no_other_and_keeps_its_order() {
    let mut runner = start("flowfile count", &[("Maximum Rate", "1"), ("Grouping Attribute", "g")], 1);
    for name in ["a1", "a2", "a3", "b1", "b2"] {
        runner.enqueue(name, &[("g", &name[..1])]);
    }
    assert_eq!(runner.run().texts("success"), ["a1", "b1"]);
    assert_eq!(runner.clear().advance(11 * SECOND).texts("success"), ["a2", "b2"]);
    assert_eq!(runner.clear().advance(10 * SECOND).texts("success"), ["a3"]);
}

#[test]
fn an_attribute_is_added_up_and_the_excess_routed() {
    let more = [
        ("Maximum Rate", "10"),
        ("Rate Controlled Attribute", "n"),
        ("Rate Exceeded Strategy", "Route to 'rate exceeded'"),
    ];
    let mut runner = start("attribute value", &more, 1);
    for n in ["06", "0", "4", "x", "1"] {
        runner.enqueue(n, &[("n", n)]);
    }
    runner.run();
    assert_eq!(["success", "rate exceeded", "failure"].map(|to| runner.texts(to).join(" ")), ["06 4", "1", "0 x"]);
}

#[test]
fn limits_must_suit_the_criteria() {
    assert_problem(setup("ControlRate", &[("Maximum Rate", "10")]), "not a size");
    assert_problem(setup("ControlRate", &[("Maximum Rate", "1 KB"), ("Time Duration", "10 ms")]), "at least");
}
