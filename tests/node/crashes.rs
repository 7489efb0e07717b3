//! Short runs of `tests/checks/ledger`, which accounts for every message that was acknowledged.

use crate::harness::{PROGRAM, ROOT, tool};

fn ledger(options: &[&str]) {
    let common = ["--program", PROGRAM, "--rounds", "3", "--shards", "1,2"];
    assert!(
        tool(format!("{ROOT}/tests/checks/ledger"), &[options, &common].concat())
            .contains("0 lost, 0 repeated, 0 damaged")
    );
}

#[test]
fn nothing_acknowledged_is_lost_to_kill_9() {
    ledger(&["kill", "--volumes", "2"]);
}

#[test]
#[ignore = "it mounts a loop device, so it needs root: run it with --include-ignored"]
fn nothing_acknowledged_is_lost_to_a_power_cut() {
    ledger(&["power", "--volumes", "2"]);
}

#[test]
#[ignore = "it mounts a loop device, so it needs root: run it with --include-ignored"]
fn a_full_disk_answers_503_and_drains_with_no_space_added() {
    ledger(&["full", "--disk", "256", "--large-every", "97"]);
}
