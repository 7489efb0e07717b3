//! Status, bulletins, counters, state, queues and `penstock tap`.

use super::start;
use serde_json::{Value, json};

#[test]
fn a_running_flow_shows_what_it_does() {
    let (scratch, mut node, api) = start(
        "processors:
  Make:
    type: GenerateFlowFile
    schedule: 1 hour
    properties: {Custom Text: not json, Batch Size: 3, filename: 'a\"b ü.txt'}
    routes: {success: Count}
  Count: {type: UpdateCounter, properties: {Counter Name: seen, Delta: 2}, routes: {success: Sum}}
  Sum:
    type: UpdateAttribute
    properties: {Store State: Store state locally, Stateful Variables Initial Value: 0, sum: \"${getStateValue('sum'):plus(1)}\"}
    routes: {success: Parse, set state fail: drop}
  Parse:
    type: SplitJson
    properties: {JsonPath Expression: $.a}
    routes: {split: drop, original: drop, failure: {to: Hold, back-pressure: 10}}
  Hold: {type: LogAttribute, enabled: false}",
    );
    let queue = api.connection("Parse/failure/Hold");
    node.until(|_| api.queued(&queue) == 3);
    let status = api.get(&format!("/flow{queue}/status"))["connectionStatus"]["aggregateSnapshot"].clone();
    assert_eq!(
        [&status["queued"], &status["percentUseCount"], &status["sourceName"]],
        [&json!("3 (24 bytes)"), &json!(30), &json!("Parse")]
    );
    let whole =
        api.get("/flow/process-groups/root/status?recursive=true")["processGroupStatus"]["aggregateSnapshot"].clone();
    assert_eq!(
        (&whole["flowFilesTransferred"], whole["processorStatusSnapshots"].as_array().unwrap().len()),
        (&json!(12), 5)
    );
    assert_eq!(api.get("/flow/status")["controllerStatus"]["disabledCount"], 1);
    assert_eq!(
        api.get(&format!("/flow{queue}/status/history"))["statusHistory"]["fieldDescriptors"][4]["field"],
        "queuedCount"
    );

    let file = api.get(&api.listed(&queue)[0])["flowFile"].clone();
    assert_eq!([&file["filename"], &file["attributes"]["sum"]], ["a\"b ü.txt", "1"]);

    let board = |query: &str| api.get(&format!("/flow/bulletin-board?{query}"))["bulletinBoard"]["bulletins"].clone();
    assert_eq!(
        (&board("sourceName=^Pa")[0]["bulletin"]["sourceName"], board("sourceName=Make")),
        (&json!("Parse"), json!([]))
    );
    api.call(
        &format!("POST {}/bulletins/clear-requests", api.processor("Parse")),
        json!({ "fromTimestamp": "2999-01-01T00:00:00Z" }),
    );
    assert_eq!(board(""), json!([]));

    let counters = || api.get("/counters")["counters"]["aggregateSnapshot"]["counters"].clone();
    assert_eq!([&counters()[0]["valueCount"], &counters()[1]["valueCount"]], [6, 6]);
    api.call(&format!("PUT /counters/{}", counters()[0]["id"].as_str().unwrap()), Value::Null);
    assert_eq!(counters()[1]["valueCount"], 0);

    let sum = api.processor("Sum");
    assert_eq!(
        api.get(&format!("{sum}/state"))["componentState"]["localState"]["state"],
        json!([{ "key": "sum", "value": "3" }])
    );
    api.refuses(&format!("POST {sum}/state/clear-requests"), Value::Null, 409, "Stop");
    api.set(&sum, "STOPPED");
    api.call(&format!("POST {sum}/state/clear-requests"), Value::Null);
    drop(node);
    let _node = scratch.start("flow.yaml", &[]);
    assert_eq!(api.get(&format!("{sum}/state"))["componentState"]["localState"]["totalEntryCount"], 0);

    assert_eq!(
        api.get("/flow/search-results?q=SEEN")["searchResultsDTO"]["processorResults"][0]["matches"],
        json!(["Counter Name: seen"])
    );
    let descriptor = api.get(&format!("{sum}/descriptors?propertyName=Store%20State"));
    assert_eq!(descriptor["propertyDescriptor"]["allowableValues"].as_array().unwrap().len(), 2);
    assert_eq!(api.get("/flow/processor-definition/a/b/c/SplitJson")["inputRequirement"], "INPUT_REQUIRED");
    assert_eq!(api.get("/system-diagnostics")["systemDiagnostics"]["aggregateSnapshot"]["maxHeap"], "256 MB");
}

#[test]
fn tap_shows_flowfiles_in_passing_and_keeps_their_text_from_the_terminal() {
    let (scratch, _node, _) = start(
        "processors:
  Make: {type: GenerateFlowFile, schedule: 10 ms, properties: {Custom Text: \"one\\n\\e[2Jtwo\"}, routes: {success: Mark}}
  Mark: {type: UpdateAttribute, properties: {mark: here}, routes: {success: End}}
  End: {type: UpdateAttribute, routes: {success: drop}}",
    );
    let (code, text) = scratch.penstock(&["tap", "success/End", "-n", "3"]);
    assert_eq!(
        (code, text.matches("  mark: here\n").count(), text.matches("  | \\u{1b}[2Jtwo\n").count()),
        (0, 3, 3),
        "{text}"
    );
    let line = scratch.penstock(&["tap", "Make/success/Mark", "-n", "1", "--json", "--bytes", "2"]).1;
    assert_eq!(serde_json::from_str::<Value>(&line).unwrap()["content"], "on");
    let (code, text) = scratch.penstock(&["tap", "Mark"]);
    assert!(code == 2 && text.contains("more than one") && text.contains("Mark/success/End"), "{text}");
    assert!(scratch.penstock(&["tap", "Mark", "--data", "elsewhere"]).1.contains("no node is running"));
}
