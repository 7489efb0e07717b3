use crate::Scratch;
use penstock_api::{Entry, Runner, Setup};
use penstock_files::ListFile;
use std::time::Duration;

const STRATEGY: &str = "Listing Strategy";

fn setup(scratch: &Scratch, more: &[(&str, &str)]) -> Setup {
    Setup::new(Entry::driver::<ListFile>(), &[&[("Input Directory", scratch.root())], more].concat())
}

fn names(runner: &Runner) -> Vec<String> {
    runner.files("success").iter().map(|file| file.get("filename").unwrap().into()).collect()
}

fn next(runner: &mut Runner) -> Vec<String> {
    names(runner.clear().advance(Runner::SOURCE_PERIOD + Duration::from_millis(10)))
}

#[test]
fn lists_new_and_changed_files_once_across_restarts() {
    let scratch = Scratch::new();
    let mut runner = setup(scratch.write("x/b", "text").age("x/b", 100).write("a", ""), &[]).shards(2).start();
    assert_eq!(next(&mut runner), ["b", "a"]);
    let (b, a) = (runner.file("success", 0), runner.file("success", 1));
    let values = ["path", "absolute.path", "file.size"].map(|name| b.get(name).unwrap());
    assert_eq!((values, a.get("path")), (["x/", &scratch.text_path("x/"), "4"], Some("./")));
    assert!(b.content.is_empty() && b.get("file.owner").is_some() && next(runner.restart(1)).is_empty());
    scratch.append("x/b", "more").write("moved in", "").age("moved in", 30);
    assert_eq!(next(&mut runner), ["b"]);
}

#[test]
fn a_coarse_clock_leaves_room_for_late_files() {
    let scratch = Scratch::new();
    let mut runner = setup(scratch.write("a", ""), &[("Target System Timestamp Precision", "minutes")]).start();
    next(&mut runner);
    scratch.write("late", "").age("late", 30);
    assert_eq!(next(&mut runner), ["late"]);
}

#[test]
fn entities_are_tracked_within_the_window() {
    for (initial, first) in [("all", &["old", "new"][..]), ("window", &["new"])] {
        let scratch = Scratch::new();
        let properties = [(STRATEGY, "entities"), ("et-time-window", "1 hour"), ("et-initial-listing-target", initial)];
        let mut runner = setup(scratch.write("old", "").age("old", 5000).write("new", ""), &properties).start();
        assert_eq!(next(&mut runner), first);
        scratch.write("within", "").age("within", 3000).write("beyond", "").age("beyond", 4000);
        assert_eq!(next(runner.restart(1)), ["within"]);
    }
}

#[test]
fn each_filter_chooses_files_and_no_tracking_lists_them_again() {
    let scratch = Scratch::new();
    scratch.write("old", "old").age("old", 300).write("x/mid", "middle").age("x/mid", 200);
    scratch.write("y/n", "n").age("y/n", 100).write(".h", ".h");
    let cases: [(&[_], &[&str]); 7] = [
        (&[("File Filter", ".{1,2}"), ("Ignore Hidden Files", "false")], &["n", ".h"]),
        (&[("Path Filter", "x")], &["mid"]),
        (&[("Recurse Subdirectories", "false")], &["old"]),
        (&[("Minimum File Age", "250 sec")], &["old"]),
        (&[("Maximum File Age", "150 sec")], &["n"]),
        (&[("Minimum File Size", "4 B")], &["mid"]),
        (&[("Maximum File Size", "2 B")], &["n"]),
    ];
    for (filter, expected) in cases {
        let mut runner = setup(&scratch, &[filter, &[(STRATEGY, "none")]].concat()).start();
        assert_eq!(names(runner.run()), expected, "{filter:?}");
        assert_eq!(next(&mut runner), expected, "{filter:?}");
    }
}

#[test]
fn files_of_one_time_are_spread_over_commits_and_none_is_lost() {
    let (scratch, time) = (Scratch::new(), std::time::UNIX_EPOCH + Duration::from_secs(1 << 30));
    (0..2500).for_each(|n| std::fs::File::create(scratch.path(&n.to_string())).unwrap().set_modified(time).unwrap());
    let mut runner =
        setup(&scratch, &[("Include File Attributes", "false"), ("Max Directory Listing Time", "0 sec")]).start();
    assert_eq!(next(&mut runner).len(), 2500);
    assert!(runner.file("success", 0).get("file.owner").is_none() && runner.bulletins()[0].contains("took"));
    assert!(next(runner.restart(1)).is_empty());
    assert!(setup(&scratch, &[("Record Writer", "w")]).problems()[0].starts_with("Unsupported"));
}
