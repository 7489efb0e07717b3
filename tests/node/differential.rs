//! The cases of `tests/differential`, against the answers that NiFi gave.

use crate::harness::{PROGRAM, ROOT, tool};

fn run(command: &str) {
    let report = tool(format!("{ROOT}/tests/differential/run"), &[command, "--program", PROGRAM]);
    assert!(report.trim_end().ends_with(" cases, 0 faults"), "{report}");
}

#[test]
#[cfg_attr(not(feature = "full"), ignore = "the cases are those of `--features full`")]
fn every_case_gives_what_nifi_gave() {
    run("check");
}

#[test]
#[cfg_attr(not(feature = "full"), ignore = "the cases are those of `--features full`")]
fn every_component_has_cases_or_a_reason() {
    run("coverage");
}
