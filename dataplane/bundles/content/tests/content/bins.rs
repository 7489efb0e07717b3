//! Which FlowFiles MergeContent puts together, and when.

use penstock_api::{Entry, Event, Runner, Setup};
use penstock_content::MergeContent;
use std::time::Duration;

const MIN: &str = "Minimum Number of Entries";
const MAX: &str = "Maximum Number of Entries";
const DEFRAGMENT: (&str, &str) = ("Merge Strategy", "Defragment");
const MOMENT: Duration = Duration::from_millis(200);

fn setup(properties: &[(&str, &str)]) -> Setup {
    Setup::new(Entry::driver::<MergeContent>(), properties)
}

/// Each FlowFile has its content as the attribute `key`.
fn feed<'a>(runner: &'a mut Runner, contents: &str) -> &'a mut Runner {
    contents.split(' ').for_each(|content| _ = runner.enqueue(content, &[("key", content)]));
    runner.run()
}

fn merged(runner: &Runner) -> Vec<String> {
    let describe = |file: &penstock_api::Output| format!("{} {}", file.text(), file.get("merge.reason").unwrap());
    runner.files("merged").iter().map(describe).collect()
}

fn fragment(runner: &mut Runner, id: &str, index: &str, count: Option<&str>) {
    let mut attributes =
        vec![("fragment.identifier", id), ("fragment.index", index), ("segment.original.filename", id)];
    attributes.extend(count.map(|count| ("fragment.count", count)));
    runner.enqueue(index, &attributes).run();
}

#[test]
fn closes_bins_by_count_by_quiet_and_by_age() {
    let mut runner = setup(&[(MIN, "2"), (MAX, "3"), ("Max Bin Age", "10 sec")]).start();
    feed(&mut runner, "a b c d e").assert_routed(&[("merged", 1), ("original", 3)]).advance(MOMENT);
    feed(&mut runner, "f").advance(Duration::from_secs(9)).assert_routed(&[("merged", 2), ("original", 5)]);
    runner.advance(Duration::from_secs(1));
    assert_eq!(merged(&runner), ["abc MAX_ENTRIES_THRESHOLD_REACHED", "de MIN_THRESHOLDS_REACHED", "f TIMEOUT"]);
    let last = runner.file("merged", 2);
    assert_eq!((last.get("merge.count"), last.get("merge.bin.age")), (Some("1"), Some("10000")));
    assert_eq!(runner.file("original", 5).get("merge.uuid"), last.get("uuid"));
    assert_ne!(runner.file("merged", 0).get("filename"), runner.file("merged", 1).get("filename"));
    assert_eq!(runner.events().iter().filter(|event| event.0 == Event::Join).count(), 3);
}

#[test]
fn packs_by_size() {
    let mut runner = setup(&[("Minimum Group Size", "4 B"), ("Maximum Group Size", "5 B")]).start();
    feed(&mut runner, "aaa bbb toolarge cc").advance(MOMENT);
    assert_eq!(merged(&runner), ["toolarge UNSET", "aaacc MAX_BYTES_THRESHOLD_REACHED"]);
    assert_eq!(runner.queued(), 1);
}

#[test]
fn groups_by_attribute_and_evicts_the_oldest_bin() {
    let properties = [(MIN, "3"), ("Correlation Attribute Name", "key"), ("Maximum number of Bins", "2")];
    let mut runner = setup(&properties).start();
    feed(&mut runner, "b").advance(MOMENT);
    feed(&mut runner, "a b a").advance(MOMENT).assert_routed(&[]);
    feed(&mut runner, "c");
    assert_eq!(merged(&runner), ["bb BIN_MANAGER_FULL"]);

    let mut at_once = setup(&properties).start();
    feed(&mut at_once, "c b a");
    assert_eq!(merged(&at_once), ["c BIN_MANAGER_FULL"]);
}

#[test]
fn a_flowfile_can_end_its_bin() {
    for (insertion, expected) in
        [("Last in Bin", &["ab!"][..]), ("First in New Bin", &["ab"]), ("Isolated", &["ab", "!"])]
    {
        let check = ("Bin Termination Check", "${key:equals('!')}");
        let mut runner = setup(&[(MIN, "9"), check, ("FlowFile Insertion Strategy", insertion)]).start();
        assert_eq!(feed(&mut runner, "a b ! c").texts("merged"), expected);
    }
}

#[test]
fn remainders_gather_from_all_shards_and_keep_their_age() {
    let mut runner = setup(&[(MIN, "6"), (MAX, "6"), ("Max Bin Age", "10 sec")]).shards(3).start();
    feed(&mut runner, "a a a a a a").advance(MOMENT);
    feed(&mut runner, "b b b").advance(Duration::from_secs(10));
    assert_eq!(merged(&runner), ["aaaaaa MAX_ENTRIES_THRESHOLD_REACHED", "bbb TIMEOUT"]);
}

#[test]
fn a_trickle_does_not_keep_remainders_apart() {
    let mut runner = setup(&[(MIN, "150"), (MAX, "150")]).shards(2).start();
    for _ in 0..130 {
        feed(&mut runner, "a a").advance(Duration::from_millis(20));
    }
    runner.assert_routed(&[("merged", 1), ("original", 150)]);
}

#[test]
fn bins_survive_a_power_cut() {
    let mut runner = setup(&[(MIN, "3"), (MAX, "3")]).start();
    feed(&mut runner, "a b").advance(MOMENT).restart(1);
    assert_eq!(feed(&mut runner, "c").texts("merged"), ["abc"]);
}

#[test]
fn a_run_schedule_takes_all_that_waits() {
    let mut runner = setup(&[(MAX, "2000")]).schedule(Duration::from_secs(60)).start();
    assert_eq!(feed(&mut runner, &["a"; 2500].join(" ")).files("original").len(), 2500);
}

#[test]
fn a_bin_that_outgrows_memory_is_closed() {
    let mut runner = setup(&[(MIN, "1000")]).start();
    for _ in 0..400 {
        runner.enqueue([0; 30_000], &[]).run();
    }
    runner.advance(Duration::from_secs(2));
    assert_eq!(runner.file("merged", 0).get("merge.reason"), Some("BIN_MANAGER_FULL"));
    assert!(runner.bulletins()[0].contains("memory"));
}

#[test]
fn defragments_when_only_one_fragment_has_the_count() {
    let mut runner = setup(&[DEFRAGMENT]).shards(2).start();
    for (index, count) in [("2", None), ("1", None), ("10", Some("3"))] {
        fragment(&mut runner, "whole", index, count);
    }
    let whole = runner.advance(MOMENT).file("merged", 0);
    assert_eq!((&*whole.text(), whole.get("filename")), ("1210", Some("whole")));
}

#[test]
fn fragments_that_do_not_add_up_fail() {
    let mut runner = setup(&[DEFRAGMENT, ("Max Bin Age", "1 sec")]).start();
    let fragments = [("short", "1", "3"), ("odd", "1", "3"), ("odd", "2", "2"), ("word", "x", "1"), ("none", "", "1")];
    fragments.into_iter().for_each(|(id, index, count)| fragment(&mut runner, id, index, Some(count)));
    ["1", "1", "2"].into_iter().for_each(|index| fragment(&mut runner, "twice", index, Some("2")));
    runner.advance(Duration::from_secs(2)).assert_routed(&[("failure", 6), ("merged", 1), ("original", 2)]);
}

#[test]
fn minimums_must_not_pass_maximums() {
    assert!(setup(&[(MIN, "1001")]).problems()[0].contains(MAX));
    assert!(
        setup(&[("Minimum Group Size", "2 B"), ("Maximum Group Size", "1 B")]).problems()[0].contains("Group Size")
    );
}
