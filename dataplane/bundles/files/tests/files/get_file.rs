use crate::Scratch;
use penstock_api::{Entry, Event, Runner, Setup};
use penstock_files::GetFile;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

fn setup(scratch: &Scratch, more: &[(&str, &str)]) -> Setup {
    Setup::new(Entry::driver::<GetFile>(), &[&[("Input Directory", scratch.root())], more].concat())
}

#[test]
fn takes_files_oldest_first_with_their_details() {
    let (scratch, large) = (Scratch::new(), "0123456789".repeat(150_000));
    scratch.write("a", &large).write("sub/b c", "old").age("sub/b c", 60).write(".hidden", "");
    std::fs::set_permissions(scratch.path("sub/b c"), PermissionsExt::from_mode(0o640)).unwrap();
    std::os::unix::fs::symlink(scratch.root(), scratch.path("sub/loop")).unwrap();
    let mut runner = setup(&scratch, &[]).start();
    assert!(runner.run().texts("success") == ["old", &large]);
    let file = runner.file("success", 0);
    let values = ["filename", "path", "absolute.path", "file.permissions"].map(|name| file.get(name).unwrap());
    assert_eq!(values, ["b c", "sub/", &scratch.text_path("sub/"), "rw-r-----"]);
    assert!(file.get("file.lastModifiedTime").unwrap().len() == 24 && file.get("file.owner").is_some());
    assert!(runner.events().contains(&(Event::Receive, format!("file:{}/sub/b%20c", scratch.root()))));
    std::fs::remove_file(scratch.path("sub/loop")).unwrap();
    assert_eq!(scratch.names(), [".hidden"]);
}

#[test]
fn deletes_only_what_is_durable_and_unchanged() {
    let scratch = Scratch::new();
    let mut runner = setup(&scratch, &[]).start();
    runner.run().hold_flush(true);
    scratch.write("a", "first").write("b", "first");
    runner.advance(Runner::SOURCE_PERIOD).assert_routed(&[("success", 2)]);
    assert_eq!(scratch.write("b", "another").names(), ["a", "b"]);
    runner.hold_flush(false);
    assert_eq!(scratch.names(), ["b"]);
    assert_eq!(runner.advance(Runner::SOURCE_PERIOD).texts("success"), ["first", "first", "another"]);
}

#[test]
fn each_filter_chooses_files() {
    let scratch = Scratch::new();
    scratch.write("old", "old").age("old", 300).write("x/mid", "middle").age("x/mid", 200);
    scratch.write("y/n", "n").age("y/n", 100).write(".h", ".h");
    let cases: [(&[_], &[&str]); 9] = [
        (&[("File Filter", ".*")], &["old", "middle", "n"]),
        (&[("File Filter", ".{1,2}"), ("Ignore Hidden Files", "false")], &["n", ".h"]),
        (&[("Path Filter", "x")], &["middle"]),
        (&[("Recurse Subdirectories", "false")], &["old"]),
        (&[("Minimum File Age", "250 sec")], &["old"]),
        (&[("Maximum File Age", "150 sec")], &["n"]),
        (&[("Minimum File Size", "4 B")], &["middle"]),
        (&[("Maximum File Size", "2 B")], &["n"]),
        (&[("Batch Size", "2")], &["old", "middle"]),
    ];
    for (filter, expected) in cases {
        let mut runner = setup(&scratch, &[filter, &[("Keep Source File", "true")]].concat()).start();
        assert_eq!(runner.run().texts("success"), expected, "{filter:?}");
    }
}

#[test]
fn a_kept_file_comes_again_after_the_polling_interval() {
    let scratch = Scratch::new();
    let mut runner =
        setup(scratch.write("a", ""), &[("Keep Source File", "true"), ("Polling Interval", "5 min")]).start();
    runner.advance(Duration::from_secs(299)).assert_routed(&[("success", 1)]);
    runner.advance(Duration::from_secs(62)).assert_routed(&[("success", 2)]);
}

#[test]
fn shards_take_each_file_once() {
    let scratch = Scratch::new();
    (0..50).for_each(|n| _ = scratch.write(&n.to_string(), ""));
    let setup = setup(&scratch, &[("Batch Size", "3")]).shards(3).schedule(Duration::from_millis(1));
    let mut runner = setup.settings(|plan| plan.concurrent_tasks = 3).start();
    runner.advance(Duration::from_secs(2)).assert_routed(&[("success", 50)]);
    assert!(scratch.names().is_empty());
}

#[test]
fn a_missing_directory_is_reported_and_waited_for() {
    let scratch = Scratch::new();
    let mut runner = Runner::driver::<GetFile>(&[("Input Directory", &scratch.text_path("later"))]);
    assert!(runner.run().bulletins()[0].contains("cannot list"));
    scratch.write("later/a", "");
    runner.advance(Runner::SOURCE_PERIOD).assert_routed(&[("success", 1)]);
}
