use crate::Scratch;
use penstock_api::{Entry, Event, Runner, Setup};
use penstock_files::PutFile;
use std::os::unix::fs::MetadataExt;

const CONFLICT: &str = "Conflict Resolution Strategy";

fn setup(scratch: &Scratch, more: &[(&str, &str)]) -> Setup {
    let directory = scratch.text_path("${sub}");
    Setup::new(Entry::driver::<PutFile>(), &[&[("Directory", &*directory)], more].concat())
}

#[test]
fn writes_whole_files_and_leaves_nothing_else() {
    let (scratch, large, long) = (Scratch::new(), "0123456789".repeat(150_000), "n".repeat(255));
    let mut runner = setup(&scratch, &[]).start();
    runner.enqueue(&large, &[("filename", "a"), ("sub", "x/y")]).enqueue("", &[("filename", &long)]);
    runner.run().assert_routed(&[("success", 2)]);
    assert!(scratch.names() == [&long, "x/y/a"] && scratch.read("x/y/a") == large);
    assert!(runner.events().contains(&(Event::Send, format!("file:{}/x/y/a", scratch.root()))));
}

#[test]
fn writes_nothing_before_its_input_is_durable() {
    let scratch = Scratch::new();
    let mut runner = setup(&scratch, &[]).start();
    runner.run().hold_flush(true).enqueue("text", &[("filename", "a")]).run();
    assert!(scratch.names().is_empty());
    runner.hold_flush(false).assert_routed(&[("success", 1)]);
}

#[test]
fn resolves_conflicts_with_old_files_and_within_a_batch() {
    for (strategy, failures, old, new) in [("fail", 2, "0", "2"), ("ignore", 0, "0", "2"), ("replace", 0, "1", "3")] {
        let scratch = Scratch::new();
        let mut runner = setup(scratch.write("old", "0"), &[(CONFLICT, strategy)]).start();
        for (content, name) in [("1", "old"), ("2", "new"), ("3", "new")] {
            runner.enqueue(content, &[("filename", name)]);
        }
        runner.run().assert_routed(&[("success", 3 - failures), ("failure", failures)]);
        assert!(runner.files("failure").iter().all(|file| file.is_penalized));
        assert_eq!([scratch.read("old"), scratch.read("new"), scratch.names().join(" ")], [old, new, "new old"]);
    }
}

#[test]
fn an_identical_file_counts_as_delivered_only_after_a_restart() {
    let scratch = Scratch::new();
    let mut runner =
        setup(scratch.write("same", "text").write("other", "next"), &[]).schedule(Runner::SOURCE_PERIOD).start();
    for name in ["same", "same", "other"] {
        runner.enqueue("text", &[("filename", name)]);
    }
    runner.run().assert_routed(&[("failure", 1)]).advance(Runner::PENALTY).restart(1);
    runner.clear().advance(3 * Runner::SOURCE_PERIOD).assert_routed(&[("success", 1), ("failure", 1)]);
    assert_eq!(runner.file("success", 0).get("filename"), Some("same"));
}

#[test]
fn a_filename_cannot_leave_the_directory() {
    let scratch = Scratch::new();
    let mut runner = setup(&scratch, &[]).start();
    for name in ["../out", &scratch.text_path("out"), "..", "", "a\0b", "fine"] {
        runner.enqueue("", &[("filename", name), ("sub", "in")]);
    }
    runner.run().assert_routed(&[("failure", 5), ("success", 1)]);
    assert_eq!(scratch.names(), ["in/fine"]);
}

#[test]
fn keeps_to_a_file_count_and_to_existing_directories() {
    let scratch = Scratch::new();
    let properties = [("Maximum File Count", "2"), ("Create Missing Directories", "false"), (CONFLICT, "replace")];
    let mut runner = setup(scratch.write("a", ""), &properties).start();
    for (name, sub) in [("b", ""), ("c", ""), ("a", ""), ("d", "missing")] {
        runner.enqueue(name, &[("filename", name), ("sub", sub)]);
    }
    assert_eq!(runner.run().texts("failure"), ["c", "d"]);
    assert_eq!(scratch.names(), ["a", "b"]);
}

#[test]
fn sets_permissions_and_time() {
    let scratch = Scratch::new();
    let mode = |name| scratch.path(name).metadata().unwrap().mode() & 0o777;
    let properties = [("Permissions", "${mode}"), ("Last Modified Time", "2020-01-02T03:04:05+0100")];
    let mut runner = setup(&scratch, &properties).start();
    runner.enqueue("text", &[("filename", "a"), ("sub", "x"), ("mode", "rw-r-----")]);
    runner.enqueue("", &[("filename", "b"), ("mode", "604")]).run();
    assert_eq!([mode("x"), mode("x/a"), mode("b")], [0o750, 0o640, 0o604]);
    assert_eq!(scratch.path("x/a").metadata().unwrap().mtime(), 1_577_930_645);
    setup(&scratch, &[("Directory Permissions", "0711")]).start().enqueue("", &[("sub", "y")]).run();
    assert_eq!(mode("y"), 0o711);
    assert_eq!(setup(&scratch, &[("Permissions", "rwx")]).problems().len(), 1);
}

#[test]
fn sets_the_owner_and_group_or_warns() {
    let scratch = Scratch::new();
    let mut runner = setup(&scratch, &[("Owner", "4321"), ("Group", "4322")]).start();
    runner.enqueue("", &[("filename", "a")]).run().assert_routed(&[("success", 1)]);
    let metadata = scratch.path("a").metadata().unwrap();
    match nix::unistd::geteuid().is_root() {
        true => assert_eq!((metadata.uid(), metadata.gid()), (4321, 4322)),
        false => assert_eq!(runner.bulletins().len(), 2),
    }
}
