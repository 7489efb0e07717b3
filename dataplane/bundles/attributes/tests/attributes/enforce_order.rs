use crate::{Pairs, SECOND, assert_problem, lap, settle, setup, values};
use penstock_api::Runner;

fn start(more: Pairs, shards: usize) -> Runner {
    let properties = [&[("group-id", "${g}"), ("order-attribute", "n"), ("initial-order", "1")], more].concat();
    setup("EnforceOrder", &properties).shards(shards).start()
}

/// Each name is a group and a number.
fn send<'a>(runner: &'a mut Runner, names: &str) -> &'a mut Runner {
    names.split(' ').for_each(|name| _ = runner.enqueue(name, &[("g", &name[..1]), ("n", &name[1..])]));
    settle(runner)
}

#[test]
fn a_batch_is_sorted_and_the_rest_wait_or_are_skipped() {
    let mut runner = start(&[], 1);
    assert_eq!(send(&mut runner, "a2 b1 a1 a4 a0").texts("success"), ["a1", "a2", "b1"]);
    let (early, late) = (runner.file("wait", 0), runner.file("skipped", 0));
    assert_eq!((early.get("EnforceOrder.expectedOrder"), early.get("EnforceOrder.result")), (Some("3"), Some("wait")));
    assert_eq!(late.get("EnforceOrder.detail"), Some("Skipped, FlowFile order was 0 but current target is 1"));
    assert_eq!(send(&mut start(&[("Batch Count", "1")], 1), "a2 a1").texts("wait"), ["a2"]);
}

#[test]
fn one_that_comes_back_rests_until_its_turn_or_its_next_lap() {
    let mut runner = start(&[("Wait Timeout", "5 sec")], 1);
    lap(send(&mut runner, "a2 a9")).assert_routed(&[]);
    assert_eq!(send(&mut runner, "a1").texts("success"), ["a1", "a2"]);
    assert_eq!(runner.file("success", 1).get("EnforceOrder.expectedOrder"), None);
    runner.clear().advance(6 * SECOND).assert_routed(&[("wait", 1)]);
    assert_eq!(values(lap(&mut runner).files("overtook"), "EnforceOrder.expectedOrder"), ["3"]);
    send(runner.clear(), "a3 a10").assert_routed(&[("skipped", 1), ("success", 1)]);
}

#[test]
fn groups_follow_their_state_over_shards_and_restarts() {
    let mut runner = start(&[], 3);
    send(&mut runner, "a1 b1 c1 d1 e1").assert_routed(&[("success", 5)]).restart(4);
    send(&mut runner, "e2 d2 c2 b2 a2").assert_routed(&[("success", 10)]).restart(1);
    send(&mut runner, "a3 b1").assert_routed(&[("success", 11), ("skipped", 1)]);
}

#[test]
fn a_batch_forgets_the_groups_that_have_long_been_still() {
    let mut runner = start(&[("Wait Timeout", "1 sec"), ("Inactive Timeout", "5 sec")], 3);
    send(&mut runner, "a1 b1").advance(6 * SECOND);
    send(send(&mut runner, "b2"), "a1").assert_routed(&[("success", 4)]);
    assert_problem(setup("EnforceOrder", &[("Order Attribute", "n"), ("Wait Timeout", "1 hour")]), "longer than");
}

#[test]
fn failures_say_why() {
    let mut runner = start(&[("Maximum Order", "2")], 1);
    send(runner.enqueue("", &[]), "ax a3 a1 a2 a2").assert_routed(&[("failure", 3), ("success", 3)]);
    let details = [
        "Failed to get Group Identifier.",
        "Failed to parse order attribute due to java.lang.NumberFormatException: For input string: \"x\"",
        "Order (3) is greater than the Maximum Order (2) for Group [a]",
    ];
    assert_eq!(values(runner.files("failure"), "EnforceOrder.detail"), details);
}
