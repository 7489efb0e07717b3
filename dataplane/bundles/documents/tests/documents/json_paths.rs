//! EvaluateJsonPath and SplitJson.

use crate::{Pairs, TO_ATTRIBUTES, assert_fragments, fails, one, refused};
use penstock_api::{Entry, Runner, Setup};
use penstock_documents::{EvaluateJsonPath, SplitJson};

const PUMP: &str = r#"{"id": "p\"1", "rpm": 1e7, "big": 123456789012345678901234, "off": null,
    "parts": [{"n": 1}, {"n": 2.50}, "seal", null]}"#;

#[track_caller]
fn attribute(path: &str, properties: Pairs) -> Option<String> {
    let properties = [properties, &[TO_ATTRIBUTES, ("x", path)]].concat();
    one::<EvaluateJsonPath>(&properties, PUMP, &[], "matched").attributes.remove("x")
}

#[test]
fn scalars_are_written_as_java_writes_them() {
    for (path, expected) in [
        ("$.id", "p\"1"),
        ("$.rpm", "1.0E7"),
        ("$.big", "123456789012345678901234"),
        ("$.off", ""),
        ("$.parts[1].n", "2.5"),
        ("$.parts.length()", "4"),
    ] {
        assert_eq!(attribute(path, &[]).unwrap(), expected);
    }
    assert_eq!(attribute("$.off", &[("Null Value Representation", "the string 'null'")]).unwrap(), "null");
}

#[test]
fn objects_and_arrays_need_the_json_type() {
    assert_eq!(attribute("$..n", &[("Return Type", "json")]).unwrap(), "[1,2.5]");
    assert_eq!(one::<EvaluateJsonPath>(&[("x", "$.parts[0]")], PUMP, &[], "matched").text(), r#"{"n":1}"#);
    fails::<EvaluateJsonPath>(&[TO_ATTRIBUTES, ("x", "$.parts")], PUMP, "`Return Type`");
    fails::<EvaluateJsonPath>(&[("Return Type", "scalar"), ("x", "$.parts")], PUMP, "`Return Type`");
}

#[test]
fn a_missing_path_is_empty_skipped_reported_or_unmatched() {
    assert_eq!(attribute("$.id.no", &[]).unwrap(), "");
    assert_eq!(attribute("$.no", &[("Path Not Found Behavior", "skip")]), None);
    let mut runner =
        Runner::processor::<EvaluateJsonPath>(&[TO_ATTRIBUTES, ("Path Not Found Behavior", "warn"), ("x", "$.no")]);
    assert_eq!(runner.enqueue(PUMP, &[]).run().file("matched", 0).get("x"), Some(""));
    assert!(runner.bulletins().concat().contains("$.no"));
    assert_eq!(one::<EvaluateJsonPath>(&[("x", "$.no")], PUMP, &[], "unmatched").text(), PUMP);
}

#[test]
fn several_paths_share_one_reading_of_a_document_however_it_was_saved() {
    let properties = [TO_ATTRIBUTES, ("a", "$.a.b"), ("c", "$.a.c[0]"), ("d", "d")];
    let document =
        format!("\u{feff}{{\"pad\": \"{}\",\r\n\"a\": {{\"b\": 1, \"c\": [2]}}, \"d\": 3}}\r\n", "x".repeat(200_000));
    let file = one::<EvaluateJsonPath>(&properties, document, &[], "matched");
    assert_eq!(["a", "c", "d"].map(|name| file.get(name).unwrap()), ["1", "2", "3"]);
}

#[test]
fn what_is_not_json_or_passes_a_limit_fails() {
    let all = [("x", "$")];
    for text in ["", "{\"a\": ", "{'a': 1}", "[1,]"] {
        fails::<EvaluateJsonPath>(&all, text, "cannot be read");
    }
    fails::<EvaluateJsonPath>(&all, "null", "only `null`");
    fails::<EvaluateJsonPath>(&all, "[".repeat(100_000), "more than 127 deep");
    fails::<EvaluateJsonPath>(&all, vec![b' '; (64 << 20) + 1], "limit of 64 MB");
    fails::<EvaluateJsonPath>(&[("x", "$.rpm"), ("Max String Length", "3 B")], PUMP, "limit of 3 characters");
    refused::<EvaluateJsonPath>(&[("x", "$.a"), ("y", "$.b")], "exactly one path");
    refused::<EvaluateJsonPath>(&[("x", "$.a[")], "not a valid JSON path");
}

#[test]
fn an_array_is_split_into_fragments() {
    let mut runner = Runner::processor::<SplitJson>(&[("JsonPath Expression", "$.parts")]);
    runner.enqueue(PUMP, &[("filename", "in.txt")]).run();
    assert_eq!(runner.texts("split"), [r#"{"n":1}"#, r#"{"n":2.5}"#, "seal", ""]);
    assert_fragments(&runner, 4);
    assert_fragments(runner.clear().enqueue(r#"{"parts": []}"#, &[]).run(), 0);
    let properties = [("JsonPath Expression", "$.parts[2:]"), ("Null Value Representation", "the string 'null'")];
    assert_eq!(Runner::processor::<SplitJson>(&properties).enqueue(PUMP, &[]).run().texts("split"), ["seal", "null"]);
}

#[test]
fn many_splits_keep_their_order() {
    let items: Vec<_> = (0..3000).map(|n| format!(r#"{{"n":{n}}}"#)).collect();
    let mut runner = Setup::new(Entry::processor::<SplitJson>(), &[("JsonPath Expression", "$.*")]).tiny().start();
    assert_fragments(runner.enqueue(format!("[{}]", items.join(", ")), &[("filename", "in.txt")]).run(), 3000);
    assert_eq!(runner.texts("split"), items);
}

#[test]
fn only_an_array_can_be_split() {
    fails::<SplitJson>(&[("JsonPath Expression", "$.id")], PUMP, "not an array");
    fails::<SplitJson>(&[("JsonPath Expression", "$.no")], PUMP, "nothing at");
    fails::<SplitJson>(&[("JsonPath Expression", "$")], "[1, 2", "cannot be read");
    fails::<SplitJson>(&[("JsonPath Expression", "$.parts"), ("Max String Length", "3 B")], PUMP, "limit of 3");
}
