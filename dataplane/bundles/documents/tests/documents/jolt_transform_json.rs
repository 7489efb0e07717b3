use crate::{Pairs, fails, file_with, one, refused};
use penstock_api::Runner;
use penstock_documents::JoltTransformJson as Jolt;

const RENAME: (&str, &str) = ("Jolt Specification", r#"[{"operation": "shift", /* a note */ "spec": {"a": "b"}}]"#);

#[track_caller]
fn transform(properties: Pairs, content: &str) -> String {
    one::<Jolt>(properties, content, &[], "success").text()
}

#[test]
fn each_kind_of_transform_can_be_chosen() {
    let all = r#"{"a": 2, "n": 2, "z": 2}"#;
    for (kind, spec, expected) in [
        ("shift", r#"{"a": "b"}"#, r#"{"b":1}"#),
        ("default", all, r#"{"n":2,"a":1,"z":2}"#),
        ("remove", r#"{"a": ""}"#, r#"{"n":null}"#),
        ("card", r#"{"a": "MANY"}"#, r#"{"n":null,"a":[1]}"#),
        ("sort", "passed over", r#"{"a":1,"n":null}"#),
        ("modify-default", all, r#"{"n":2,"a":1,"z":2}"#),
        ("modify-define", all, r#"{"n":null,"a":1,"z":2}"#),
        ("modify-overwrite", all, r#"{"n":2,"a":2,"z":2}"#),
    ] {
        let properties = [("jolt-transform", &*format!("jolt-transform-{kind}")), ("jolt-spec", spec)];
        assert_eq!(transform(&properties, r#"{"n": null, "a": 1}"#), expected, "{kind}");
    }
    assert!(
        penstock_documents::BUNDLE
            .components
            .iter()
            .any(|it| it.spec.is_called("org.apache.nifi.processors.standard.JoltTransformJSON"))
    );
}

#[test]
fn the_result_may_be_pretty_or_escaped() {
    let file = one::<Jolt>(&[RENAME], "\u{feff}{\"a\": \"é\"} // end", &[], "success");
    assert_eq!((&*file.text(), file.get("mime.type")), (r#"{"b":"é"}"#, Some("application/json")));
    let properties = [RENAME, ("pretty_print", "true"), ("Retain Unicode Escape Sequences", "true")];
    assert_eq!(transform(&properties, r#"{"a": ["é"]}"#), "{\n  \"b\" : [ \"\\u00E9\" ]\n}");
}

#[test]
fn the_json_may_be_in_an_attribute_or_on_lines() {
    let properties = [RENAME, ("JSON Source", "ATTRIBUTE"), ("JSON Source Attribute", "j")];
    let file = one::<Jolt>(&properties, "same", &[("j", r#"{"a":1}"#)], "success");
    assert_eq!((&*file.text(), file.get("j"), file.get("mime.type")), ("same", Some(r#"{"b":1}"#), None));
    fails::<Jolt>(&properties, "{}", "no attribute `j`");
    let properties = [RENAME, ("JSON Source", "JSON_LINES")];
    let file = one::<Jolt>(&properties, "{\"a\":1}\r\n \n{}", &[], "success");
    assert_eq!((&*file.text(), file.get("mime.type")), ("{\"b\":1}\nnull\n", Some("application/jsonl")));
    fails::<Jolt>(&properties, "{}\n{", "line 2");
}

#[test]
fn a_specification_may_depend_on_the_flowfile() {
    let mut runner =
        Runner::processor::<Jolt>(&[("Jolt Transform", "Shift"), ("Jolt Specification", r#"{"a": "${to}"}"#)]);
    for to in ["x", "y", "*", "x"] {
        runner.enqueue(r#"{"a":1}"#, &[("to", to)]);
    }
    assert_eq!(
        runner.run().assert_routed(&[("success", 3), ("failure", 1)]).texts("success"),
        [r#"{"x":1}"#, r#"{"y":1}"#, r#"{"x":1}"#]
    );
}

#[test]
fn a_file_is_read_again_once_it_has_left_the_cache() {
    for (size, last) in [("1", r#"{"new":1}"#), ("2", r#"{"old":1}"#)] {
        let (_file, path) = file_with("\u{feff}{\"old\": 1}\r\n");
        let kind = ("Jolt Transform", "Default");
        assert_eq!(transform(&[kind, ("Jolt Specification", &path)], "{}"), r#"{"old":1}"#);
        let mut runner =
            Runner::processor::<Jolt>(&[kind, ("Jolt Specification", "${spec}"), ("Transform Cache Size", size)]);
        runner.enqueue("{}", &[("spec", &path)]).enqueue("{}", &[("spec", "{}")]).run();
        std::fs::write(&path, r#"{"new": 1}"#).unwrap();
        assert_eq!(runner.enqueue("{}", &[("spec", &path)]).run().texts("success"), [r#"{"old":1}"#, "{}", last]);
    }
}

#[test]
fn only_jolts_own_classes_can_be_named() {
    let custom = |class| {
        [
            ("Jolt Transform", "jolt-transform-custom"),
            ("Jolt Specification", r#"{"a": 1}"#),
            ("jolt-custom-class", class),
        ]
    };
    let own = custom("com.bazaarvoice.jolt.Defaultr");
    assert_eq!(transform(&own, "{}"), r#"{"a":1}"#);
    refused::<Jolt>(&custom("org.example.Mine"), "Unsupported");
    refused::<Jolt>(&[&own[..], &[("Custom Module Directory", "lib")]].concat(), "`Custom Module Directory`");
}

#[test]
fn bad_documents_fail_and_bad_specifications_are_refused() {
    fails::<Jolt>(&[RENAME], "{\"a\"", "cannot be read");
    fails::<Jolt>(&[RENAME, ("Max String Length", "1 B")], r#"{"a": "long"}"#, "limit of 1");
    refused::<Jolt>(&[], "Jolt Specification: it is required");
    refused::<Jolt>(&[("Jolt Specification", "[{")], "cannot be read");
    refused::<Jolt>(&[("Jolt Specification", "/no/such/spec.json")], "Environment");
}
