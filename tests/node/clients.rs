//! Other people's clients of the API, unchanged.

use crate::harness::{PROGRAM, ROOT, tool};

#[test]
#[ignore = "it needs `pip install -r tests/clients/requirements.txt`: run it with --include-ignored"]
fn nipyapi_builds_runs_exports_and_deletes_a_flow() {
    let report = tool(format!("{ROOT}/tests/clients/nipyapi-session"), &[PROGRAM]);
    assert!(report.contains("nipyapi works"), "{report}");
}

#[test]
#[ignore = "it needs `pip install -r tests/clients/requirements.txt`: run it with --include-ignored"]
fn schemathesis_finds_no_server_error() {
    let report = tool(format!("{ROOT}/tests/clients/schemathesis-campaign"), &[PROGRAM]);
    assert!(report.contains("no server error"), "{report}");
}
