use crate::Scratch;
use penstock_api::{Event, Runner};
use penstock_files::FetchFile;

fn fetch(scratch: &Scratch, name: &str, properties: &[(&str, &str)]) -> Runner {
    let mut runner = Runner::driver::<FetchFile>(properties);
    runner.enqueue("old", &[("absolute.path", scratch.root()), ("filename", name)]).run();
    runner
}

#[test]
fn replaces_the_content() {
    let scratch = Scratch::new();
    let mut runner =
        fetch(scratch.write("a.txt", "text"), "a", &[("File to Fetch", &scratch.text_path("${filename}.txt"))]);
    assert_eq!([runner.texts("success"), scratch.names()], [["text"], ["a.txt"]]);
    assert!(runner.events().contains(&(Event::Fetch, format!("file:{}/a.txt", scratch.root()))));
}

#[test]
fn tells_a_missing_file_from_other_failures() {
    let scratch = Scratch::new();
    let missing = fetch(&scratch, "none", &[]);
    assert!(missing.file("not.found", 0).is_penalized && missing.bulletins().len() == 1);
    assert!(fetch(&scratch, "none", &[("Log level when file not found", "INFO")]).bulletins().is_empty());
    assert_eq!(fetch(scratch.write("x/a", ""), "x", &[]).texts("failure"), ["old"]);
}

#[test]
fn a_file_that_may_not_be_read_has_its_own_relationship() {
    // Not even root may read this one.
    let denied = ("File to Fetch", "/proc/sys/vm/drop_caches");
    for (level, bulletins) in [("WARN", 1), ("NONE", 0)] {
        let mut runner = fetch(&Scratch::new(), "", &[denied, ("Permission Denied Log Level", level)]);
        assert_eq!(runner.assert_routed(&[("permission.denied", 1)]).bulletins().len(), bulletins);
    }
}

#[test]
fn deletes_only_what_is_durable_and_unchanged() {
    let scratch = Scratch::new();
    let mut runner = Runner::driver::<FetchFile>(&[("Completion Strategy", "Delete File")]);
    runner.run().hold_flush(true);
    for name in ["a", "b"] {
        runner.enqueue("", &[("absolute.path", scratch.write(name, "text").root()), ("filename", name)]);
    }
    runner.run().assert_routed(&[("success", 2)]);
    assert_eq!(scratch.append("b", "more").names(), ["a", "b"]);
    runner.hold_flush(false);
    assert_eq!(scratch.names(), ["b"]);
}

#[test]
fn moves_and_resolves_conflicts() {
    for (conflict, to, files, kept) in [
        ("Rename", "success", 2, "old"),
        ("Replace File", "success", 1, "new"),
        ("Keep Existing", "success", 1, "old"),
        ("Fail", "failure", 2, "old"),
    ] {
        let scratch = Scratch::new();
        let done = scratch.text_path("done");
        let properties = [
            ("Completion Strategy", "Move File"),
            ("Move Destination Directory", &done),
            ("Move Conflict Strategy", conflict),
        ];
        fetch(scratch.write("a.txt", "old"), "a.txt", &properties).assert_routed(&[("success", 1)]);
        fetch(scratch.write("a.txt", "new"), "a.txt", &properties).assert_routed(&[(to, 1)]);
        assert_eq!((scratch.names().len(), &*scratch.read("done/a.txt")), (files, kept), "{conflict}");
        assert_eq!(scratch.path("a.txt").exists(), to == "failure");
    }
}

#[test]
fn moves_to_another_file_system() {
    let (scratch, other) = (Scratch::new(), Scratch(tempfile::tempdir_in("/dev/shm").unwrap()));
    let properties = [("Completion Strategy", "Move File"), ("Move Destination Directory", other.root())];
    fetch(scratch.write("a", "text"), "a", &properties);
    assert!(scratch.names().is_empty() && other.names() == ["a"] && other.read("a") == "text");
}
