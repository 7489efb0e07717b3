use crate::{assert_problem, settle, setup, values};

#[test]
fn round_robin_follows_the_weights_whatever_the_shards() {
    for shards in [1, 4] {
        let mut runner =
            setup("DistributeLoad", &[("Number of Relationships", "3"), ("2", "3")]).shards(shards).start();
        (0..11).for_each(|n| _ = runner.enqueue(n.to_string(), &[]));
        settle(&mut runner).assert_routed(&[("1", 3), ("2", 6), ("3", 2)]);
        assert_eq!(values(runner.files("3"), "distribute.load.relationship"), ["3", "3"]);
    }
}

#[test]
fn back_pressure_holds_all_or_is_passed_over() {
    for (strategy, second, third, left) in
        [("next available", 5, 5, 0), ("overflow", 10, 0, 0), ("round robin", 1, 1, 8)]
    {
        let properties = [("Number of Relationships", "3"), ("Distribution Strategy", strategy)];
        let mut runner = setup("DistributeLoad", &properties).blocked("1", 2).start();
        (0..12).for_each(|_| _ = runner.enqueue("", &[]));
        runner.run().assert_routed(&[("2", second), ("3", third)]);
        assert_eq!(runner.queued(), left, "{strategy}");
    }
}

#[test]
fn overflow_fills_the_first_before_the_second_on_any_shards() {
    let properties = [("Number of Relationships", "2"), ("Distribution Strategy", "overflow")];
    let mut runner = setup("DistributeLoad", &properties).blocked("1", 30).shards(3).start();
    (0..30).for_each(|_| _ = runner.enqueue("", &[]));
    assert_eq!(settle(&mut runner).assert_routed(&[]).queued(), 0);
    settle(runner.enqueue("", &[])).assert_routed(&[("2", 1)]);
}

#[test]
fn a_weight_needs_a_relationship() {
    assert_problem(setup("DistributeLoad", &[("2", "5")]), "`2` is not a number from 1 to 1");
    assert_problem(setup("DistributeLoad", &[("Number of Relationships", "1000000000")]), "at most");
    assert_problem(setup("DistributeLoad", &[("Hostnames", "a")]), "Unsupported");
    assert_problem(setup("DistributeLoad", &[("Load Distribution Service ID", "a")]), "Unsupported");
}
