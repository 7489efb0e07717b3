use crate::{Pairs, assert_problem, settle, setup, values};
use penstock_api::{Event, Output};

#[test]
fn filter_attribute_retains_or_removes_by_list_or_pattern() {
    let by_pattern =
        [("Attribute Matching Strategy", "Use regular expression"), ("Filtered Attributes Pattern", "a.|uuid")];
    for (naming, mode, left) in [
        (&[("Filtered Attributes", "a1, ${also}")][..], "Retain", "a1 b uuid"),
        (&[("Filtered Attributes", "a1, path")], "Remove", "a2 also b filename uuid"),
        (&by_pattern, "Retain", "a1 a2 uuid"),
        (&by_pattern, "Remove", "also b filename path uuid"),
    ] {
        let mut runner = setup("FilterAttribute", &[naming, &[("Filter Mode", mode)]].concat()).start();
        runner.enqueue("", &[("a1", ""), ("a2", ""), ("b", ""), ("also", "b")]).run();
        assert_eq!(Vec::from_iter(runner.file("success", 0).attributes.into_keys()).join(" "), left);
    }
}

#[test]
fn duplicate_flow_file_numbers_its_copies_however_many() {
    let mut runner = setup("DuplicateFlowFile", &[("Number of Copies", "${n}")]).start();
    runner.enqueue("x", &[("n", "2")]).enqueue("y", &[("n", "-1")]).run();
    assert_eq!(values(runner.files("success"), "copy.index"), ["0", "1", "2"]);
    assert_eq!((runner.texts("success").concat(), runner.queued()), ("xxx".into(), 1));
    assert_eq!(runner.events().iter().filter(|event| event.0 == Event::Clone).count(), 2);

    let mut indexes = values(runner.clear().enqueue("z", &[("n", "12000")]).run().files("success"), "copy.index");
    indexes.sort_by_key(|index| index.parse::<u32>().unwrap());
    assert!(indexes.into_iter().eq((0..=12_000).map(|index| index.to_string())));
}

fn retry(properties: Pairs, attributes: Pairs) -> Output {
    let mut runner = setup("RetryFlowFile", properties).start();
    runner.enqueue("", attributes).run();
    ["retry", "retries_exceeded", "failure"].iter().flat_map(|to| runner.files(to)).next().unwrap()
}

#[test]
fn retry_flow_file_counts_and_then_lets_go() {
    let properties =
        [("retry-attribute", "n"), ("maximum-retries", "${most}"), ("why", "after ${n}"), ("blank", "${x}")];
    let second = retry(&properties, &[("most", "2"), ("n", " 1 ")]);
    assert_eq!((&*second.relationship, second.get("n"), second.is_penalized), ("retry", Some("2"), true));
    let last = retry(&properties, &[("most", "2"), ("n", "2"), ("n.uuid", second.get("n.uuid").unwrap())]);
    assert_eq!((&*last.relationship, last.get("why")), ("retries_exceeded", Some("after 2")));
    assert_eq!(["n", "n.uuid", "blank"].map(|name| last.get(name)), [None; 3]);
    assert_eq!(retry(&properties, &[("most", "many")]).relationship, "failure");
    assert!(!retry(&[("Penalize Retries", "false")], &[]).is_penalized);
    assert_problem(setup("RetryFlowFile", &[("Maximum Retries", "0")]), "1 or more");
}

#[test]
fn retry_flow_file_resets_or_refuses_a_count_that_is_not_its_own() {
    let (garbled, foreign) =
        ([("flowfile.retries", "x")], [("flowfile.retries", "9"), ("flowfile.retries.uuid", "other")]);
    for (property, attributes, to, count) in [
        (("Fail on Non-numerical Overwrite", "false"), &garbled[..], "retry", "1"),
        (("Fail on Non-numerical Overwrite", "true"), &garbled, "failure", "x"),
        (("Reuse Mode", "fail"), &foreign, "failure", "9"),
        (("Reuse Mode", "Warn on Reuse"), &foreign, "retry", "1"),
        (("Reuse Mode", "reset"), &foreign, "retry", "1"),
    ] {
        let file = retry(&[property], attributes);
        assert_eq!((&*file.relationship, file.get("flowfile.retries")), (to, Some(count)), "{property:?}");
    }
}

#[test]
fn update_counter_sums_over_shards() {
    let mut runner = setup("UpdateCounter", &[("counter-name", "${name}"), ("delta", "${by}")]).shards(3).start();
    for (name, by) in [("a", "5"), ("a", "-2"), ("b", "1"), ("a", "1"), ("b", "none")] {
        runner.enqueue("", &[("name", name), ("by", by)]);
    }
    settle(&mut runner).assert_routed(&[("success", 4)]);
    assert_eq!((runner.counter("a"), runner.counter("b"), runner.queued()), (4, 1, 1));
}
