//! `penstock test`, `diff`, `templates` and `versions`.

use crate::client::{Api, ROOT_GROUP};
use crate::harness::{ROOT, Scratch, tool};
use serde_json::{Value, json};

#[test]
#[cfg_attr(not(feature = "full"), ignore = "some examples need `--features full`")]
fn every_example_has_cases_that_pass() {
    let flows = tool("find", &[&format!("{ROOT}/examples"), "-name", "*.yaml", "-not", "-name", "*.test.yaml"]);
    assert!(flows.lines().count() >= 3, "{flows}");
    // The Python example's are run by `tests/python`, which installs its model.
    for flow in flows.lines().filter(|flow| !flow.contains("/python/")) {
        let (code, report) = Scratch::new().penstock(&["test", flow]);
        assert!(code == 0 && report.ends_with(" passed, 0 failed\n"), "{flow}: {report}");
    }
}

const ENRICH: &str = r#"
parameters: { unit: C }
processors:
  Receive: { type: ListenHTTP, properties: { Listening Port: 1 }, routes: { success: Clean/In } }
  Ask:
    type: InvokeHTTP
    properties: { HTTP URL: "http://127.0.0.1:1/" }
    routes: { Response: Store, Original: drop, Retry: drop, No Retry: drop, Failure: drop }
  Store: { type: PutFile, properties: { Directory: out }, routes: { success: drop, failure: Store } }
groups:
  Clean:
    engine: stateless
    input-ports: { In: { route: Read } }
    processors:
      Read:
        type: EvaluateJsonPath
        properties: { Destination: flowfile-attribute, reading: $.t }
        routes: { matched: Tag, unmatched: Tag, failure: Bad }
      Tag: { type: UpdateAttribute, properties: { reading: "${reading} #{unit}" }, routes: { success: Out } }
    output-ports: { Out: {}, Bad: { failure: true } }
    routes: { Out: Ask, Bad: Store }
"#;

fn test(cases: &str) -> (i32, String) {
    let scratch = Scratch::new();
    scratch.write("flow.yaml", ENRICH).write("flow.test.yaml", cases).write("sample.json", r#"{"t": 7}"#);
    let outcome = scratch.penstock(&["test", "flow.yaml"]);
    assert!(!scratch.path("out").exists() && !scratch.path("data").exists());
    outcome
}

#[test]
fn cases_feed_any_component_watch_any_route_and_stand_in_for_what_reaches_out() {
    let cases = r#"
whole:
  parameters: { unit: K }
  send: [{ from: Receive/success, file: sample.json }, { to: Clean/In, content: not JSON }]
  stand-ins: { Ask: { relationship: Response, content: '{"b": 1, "a": [2]}', attributes: { status: 200 } } }
  expect:
    Clean/Read/matched: [{ attributes: { reading: 7, status: } }]
    Store: [{}, { json: '{"a": [2], "b": 1}', attributes: { reading: 7 K, status: 200 } }]
    Clean/Bad: [{ matches: "not .*" }]
inside:
  send: { from: Clean/Read/matched, attributes: { reading: 1 } }
  expect: { Ask: [{ attributes: { reading: 1 C } }], Store: 0 }
"#;
    assert_eq!(test(cases), (0, "ok     whole\nok     inside\n2 passed, 0 failed\n".into()));
}

#[test]
fn a_case_that_fails_shows_how_and_one_that_is_wrong_says_where() {
    let cases = "wrong:
  send: [{ to: Store, content: \"a\\nb\\nc\\n\", attributes: { x: 1 } }, { to: Store, content: more }]
  expect: { Store: [{ content: \"a\\nB\\nc\\n\", attributes: { x: 2 } }] }";
    let report = r"FAILED wrong
    Store: expected 1 FlowFiles, and got 2
    Store: FlowFile 1 differs (- expected, + got)
      - x: 2
      + x: 1
        a\n
      - B\n
      + b\n
        c\n
    Store: did not expect `more`
    note: stood in for Ask, Store
0 passed, 1 failed
";
    assert_eq!(test(cases), (1, report.into()));
    for (cases, message) in [
        (
            "a: { expect: { Stroe: 1 } }",
            "flow.test.yaml:1:16: invalid: a: there is no component `Stroe`; did you mean `Store`",
        ),
        ("a: { send: { from: Receive }, expect: { Store: 1 } }", "name a relationship of `Receive`: success"),
        ("a: { send: { to: Store } }", "it expects nothing"),
        ("a: { expect: { Store: [{ contents: x }] } }", "unknown key `contents`"),
        ("", "there are no cases"),
    ] {
        let (code, text) = test(cases);
        assert!(code == 1 && text.contains(message), "{text}");
    }
}

#[test]
fn flows_that_mean_the_same_do_not_differ_whatever_their_format_and_spelling() {
    let scratch = Scratch::new();
    let respelled = ENRICH
        .replace(
            "type: PutFile,",
            "type: org.apache.nifi.processors.standard.PutFile, id: s, position: [1, 2], penalty: 30000 ms,",
        )
        .replace("{ Directory: out }", "{ Create Missing Directories: TRUE, Directory: out }")
        .replace("HTTP URL", "Remote URL");
    scratch.write("a.yaml", ENRICH).write("b.yaml", respelled);
    assert_eq!(scratch.penstock(&["convert", "b.yaml", "--to", "nifi", "-o", "b.json"]).0, 0);
    for other in ["b.yaml", "b.json"] {
        assert_eq!(scratch.penstock(&["diff", "a.yaml", other]), (0, String::new()), "{other}");
    }
    assert_eq!(
        scratch.penstock(&["diff", "a.yaml", "b.yaml", "--layout"]),
        (1, "~ processor Store\n    position: (default) -> [1,2]\n".into())
    );

    let changed = ENRICH
        .replace("unit: C", "unit: F")
        .replace("Retry: drop, No", "Retry: Ask, No")
        .replace("  Store: { type", "  Keep: { id: Store, type")
        .replace(": Store,\u{20}O", ": Keep, O")
        .replace(": Store }", ": Keep }")
        .replace("1/\" }", "1/\", Request Password: hunter2 }");
    let (code, text) = scratch.write("c.yaml", changed).penstock(&["diff", "a.yaml", "c.yaml"]);
    for part in [
        "~ group /\n    parameters.unit: C -> F\n",
        "    properties.Request Password: (default) -> ********\n",
        "~ processor Store\n    name: Store -> Keep\n",
        "+ connection Ask -Retry-> Ask\n",
    ] {
        assert!(code == 1 && text.contains(part), "{part} is not in {text}");
    }
    assert_eq!(text.lines().filter(|line| !line.starts_with(' ')).count(), 4, "{text}");
}

const STEPS: &str = "processors:
  Make: {type: GenerateFlowFile, schedule: 1 hour, routes: {success: Steps/In}}
groups:
  Steps:
    input-ports: {In: {route: Tag}}
    services: {Map: {type: StandardHttpContextMap}}
    processors:
      Tag: {type: UpdateAttribute, properties: {a: '1', key: hunter2}, sensitive: [key], routes: {success: End}}
    funnels: {End: {}}
  Spare: {}
";

fn groups_in(api: &Api, group: &str) -> Vec<String> {
    let listed = api.get(&format!("{group}/process-groups"))["processGroups"].take();
    listed.as_array().unwrap().iter().map(|it| format!("/process-groups/{}", it["id"].as_str().unwrap())).collect()
}

fn tag_in(api: &Api, group: &str) -> String {
    format!("/processors/{}", api.get(&format!("{group}/processors"))["processors"][0]["id"].as_str().unwrap())
}

fn property(api: &Api, processor: &str, name: &str) -> Value {
    api.get(processor)["component"]["config"]["properties"][name].take()
}

#[test]
fn a_template_outlasts_a_restart_and_each_copy_has_ids_of_its_own() {
    let scratch = Scratch::new();
    let node =
        scratch.write("flow.yaml", STEPS.replace(", key: hunter2}, sensitive: [key]", "}")).start("flow.yaml", &[]);
    assert_eq!(scratch.penstock(&["templates", "save", "Steps", "../tagging"]), (0, String::new()));
    assert!(scratch.penstock(&["templates", "save", "Spare", "../tagging"]).1.contains("already"));
    drop(node);
    let (_node, api) = (scratch.start("flow.yaml", &[]), scratch.api());
    assert_eq!(scratch.penstock(&["templates", "list"]).1, "../tagging\n");
    (0..2).for_each(|_| assert_eq!(scratch.penstock(&["templates", "place", "../tagging", "Spare"]).0, 0));
    let groups = groups_in(&api, ROOT_GROUP);
    let all = [vec![groups[0].clone()], groups_in(&api, &groups[1])].concat();
    let tags = std::collections::BTreeSet::from_iter(all.iter().map(|group| tag_in(&api, group)));
    assert!(tags.len() == 3 && tags.iter().all(|tag| property(&api, tag, "a") == "1"));
    assert_eq!(scratch.penstock(&["templates", "delete", "../tagging"]).0, 0);
    assert_eq!(scratch.penstock(&["templates", "place", "../tagging", "/"]).0, 1);
    api.refuses("GET /templates/..%2Fsecrets.key/download", Value::Null, 404, "no template");
}

#[test]
fn groups_are_committed_compared_updated_and_reverted_through_a_git_repository() {
    let scratch = Scratch::new();
    let git = |words: &[&str]| tool("git", &[&["-C", scratch.path("flows").to_str().unwrap()], words].concat());
    scratch.write("flows/.keep", "").write("flow.yaml", STEPS.replace("UpdateAttribute", "InvokeHTTP, enabled: false"));
    git(&["init", "-q"]);
    let (mut node, api) = (scratch.start("flow.yaml", &["--flow-registry", "flows"]), scratch.api());
    let versions = |words: &[&str]| scratch.penstock(&[&["versions"], words].concat());
    let state = |group: &str| api.get(&format!("/versions{group}"))["versionControlInformation"]["state"].take();
    let set = |tag: &str, value: &str| api.change(tag, json!({ "config": { "properties": { "a": value } } }));
    let [first, spare] = &groups_in(&api, ROOT_GROUP)[..] else { panic!() };
    let (tag, queue) = (tag_in(&api, first), api.connection("Steps/In/Steps/Tag"));
    node.until(|_| api.queued(&queue) == 1);

    assert!(versions(&["commit", "Steps", "-m", "x", "--as", "../up/x"]).1.contains("cannot name"));
    assert!(
        versions(&["commit", "Steps", "-m", "--first"]).0 == 2
            && versions(&["commit", "Steps", "--message=--first"]).0 == 0
    );
    let oldest = git(&["rev-parse", "HEAD"]);
    assert!(!git(&["show", "HEAD:default/Steps.yaml"]).contains("hunter2"));
    assert_eq!(versions(&["import", "default/Steps", "Spare"]).0, 0);
    let second = &groups_in(&api, spare)[0];
    assert_eq!([state(first), state(second)], ["UP_TO_DATE", "UP_TO_DATE"]);

    set(&tag_in(&api, second), "2");
    assert_eq!(versions(&["changes", "Spare/Steps"]).1, "Tag: properties.a: 1 -> 2\n");
    assert_eq!(versions(&["commit", "Spare/Steps", "-m", "second"]).0, 0);
    assert_eq!(git(&["diff", "--numstat", "HEAD~"]), "1\t1\tdefault/Steps.yaml\n");
    assert_eq!(state(first), "STALE");
    set(&tag, "3");
    assert_eq!(state(first), "LOCALLY_MODIFIED_AND_STALE");
    assert!(versions(&["commit", "Steps", "-m", "third"]).1.contains("has not seen"));
    assert!(versions(&["switch", "Steps"]).1.contains("local changes"));
    assert_eq!((versions(&["revert", "Steps"]).0, property(&api, &tag, "a")), (0, json!("1")));
    assert_eq!((versions(&["switch", "Steps"]).0, property(&api, &tag, "a")), (0, json!("2")));
    assert_eq!((api.queued(&queue), property(&api, &tag, "key")), (1, json!("********")));

    assert_eq!((versions(&["switch", "Steps", &oldest[..8]]).0, property(&api, &tag, "a")), (0, json!("1")));
    let listed = versions(&["list", "Steps"]).1;
    let lines = Vec::from_iter(listed.lines());
    assert!(
        lines[0].ends_with("second")
            && lines[1].starts_with(&format!("* {oldest:.10}"))
            && lines[1].ends_with("--first")
    );
    assert!(versions(&["switch", "Steps", "HEAD"]).1.contains("no such version"));
    api.call(&api.deletion(first).replace("DELETE ", "DELETE /versions"), Value::Null);
    assert_eq!(state(first), Value::Null);
}
