//! Answers recorded from NiFi 2.8.0.

use crate::options;
use penstock_expression::batch;
use serde_json::Value;

/// Every function and syntax topic, and expressions from real flows.
pub const RECORDED: &str = include_str!("recorded.jsonl");
/// Corners of the regex, date and JSON path dialects. Those where Penstock differs are in the manual instead.
pub const CORNERS: &str = include_str!("corners.jsonl");

#[test]
fn differs_from_nifi_only_where_nifi_crashes() {
    assert_eq!(
        disagreements(RECORDED),
        [
            "${${allAttributes('bay.1','load.a'):join('-')}:toUpper()}",
            "${left:append(${allAttributes('left','right'):join('+')})}",
            "${v:unescapeCsv()}",
        ]
    );
}

#[test]
fn agrees_with_nifi_in_the_corners() {
    assert_eq!(disagreements(CORNERS), [""; 0]);
}

#[test]
fn a_malformed_line_is_answered_with_an_error() {
    for line in ["", "[]", r#"{"expression": 1}"#, r#"{"expression": "x", "attributes": {"a": 1}}"#] {
        assert!(batch::answer(line).starts_with(r#"{"error":"#), "{line}");
    }
    assert_eq!(batch::answer(r#"{"expression": "a\nb"}"#), r#"{"value":"a\nb"}"#);
}

fn disagreements(cases: &str) -> Vec<String> {
    let differs = |line: &str| {
        let case: Value = line.parse().unwrap();
        let ours: Value = batch::answer_with(line, &options()).parse().unwrap();
        (ours["value"] != case["value"]).then(|| case["expression"].as_str().unwrap().to_owned())
    };
    cases.lines().filter_map(differs).collect()
}
