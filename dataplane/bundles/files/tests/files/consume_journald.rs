use crate::Scratch;
use penstock_api::{Entry, Runner, Setup};
use penstock_files::ConsumeJournald;
use std::io::Write;
use std::process::Command;
use std::time::Duration;

const OLD: (&str, &str) = ("Process Old Messages", "true");

/// Puts a system journal that `systemd-journal-remote` made in the directory.
fn add_journal(scratch: &Scratch) -> &Scratch {
    let packed = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files/three_entries.journal.gz");
    scratch.write("system.journal", Command::new("gzip").args(["-dc", packed]).output().unwrap().stdout)
}

fn start(scratch: &Scratch, more: &[(&str, &str)]) -> Option<Runner> {
    if Command::new("journalctl").arg("--version").output().is_err() {
        std::io::stderr().write_all(b"NOT TESTED: `journalctl` is not installed\n").unwrap();
        return None;
    }
    Some(Runner::driver::<ConsumeJournald>(&[&[("Journal Directory", scratch.root())], more].concat()))
}

#[test]
fn reads_batches_and_goes_on_after_a_restart() {
    let scratch = Scratch::new();
    let Some(mut runner) = start(add_journal(&scratch), &[OLD, ("Batch Size", "2")]) else { return };
    let expected =
        ["04/15/21 17:17:03 UTC box app[42]: first", "04/15/21 17:17:04 UTC unknown_host unknown_process: two\nlines"];
    assert_eq!(runner.advance(Duration::from_secs(1)).texts("success"), expected);
    let first = runner.file("success", 0);
    assert_eq!(
        ["_PID", "MESSAGE", "timestamp"].map(|name| first.get(name).unwrap()),
        ["42", "first", &expected[0][..21]]
    );
    runner.restart(1).clear().advance(2 * Runner::SOURCE_PERIOD).assert_routed(&[("success", 1)]);
}

#[test]
fn writes_raw_messages_and_other_times() {
    let scratch = Scratch::new();
    let Some(mut runner) = start(add_journal(&scratch), &[OLD, ("Payload Format", "Raw"), ("Timestamp Format", "ISO")])
    else {
        return;
    };
    let first = runner.run().file("success", 0);
    assert_eq!((&*first.text(), first.get("MESSAGE")), ("first", None));
    assert_eq!(first.get("timestamp"), Some("2021-04-15T17:17:03.123456+00:00"));
    let mut runner = start(&scratch, &[OLD, ("Include Timestamp", "false")]).unwrap();
    assert_eq!(runner.run().file("success", 0).get("timestamp"), None);
    assert_eq!(Setup::new(Entry::driver::<ConsumeJournald>(), &[("Timestamp Format", "%")]).problems().len(), 1);
}

#[test]
fn takes_only_new_entries_of_the_right_journal() {
    let scratch = Scratch::new();
    let Some(mut early) = start(&scratch, &[]) else { return };
    early.run();
    add_journal(&scratch);
    early.advance(Runner::SOURCE_PERIOD).assert_routed(&[("success", 3)]);
    for (properties, count) in
        [(&[][..], 0), (&[OLD, ("Journal Type", "User")], 0), (&[OLD, ("Journal Type", "Both")], 3)]
    {
        start(&scratch, properties).unwrap().advance(2 * Runner::SOURCE_PERIOD).assert_routed(&[("success", count)]);
    }
}

#[test]
fn a_failure_of_journalctl_is_reported() {
    let scratch = Scratch::new();
    let Some(mut runner) = start(&scratch, &[]) else { return };
    drop(scratch);
    assert!(runner.run().bulletins()[0].contains("journalctl failed"));
}
