//! Building a flow piece by piece.

use super::{EMPTY, start};
use crate::client::{ROOT_GROUP, id};
use serde_json::{Value, json};

fn generator(text: &str) -> Value {
    json!({ "type": "GenerateFlowFile", "config": { "schedulingPeriod": "1 hour", "properties": { "Custom Text": text } } })
}

#[test]
fn what_is_built_runs_and_is_there_after_a_crash() {
    let (scratch, mut node, api) = start(EMPTY);
    let group =
        api.create(ROOT_GROUP, "process-groups", json!({ "name": "inner", "position": { "x": 10.4, "y": -3 } }));
    let (source, port) = (
        api.create(&group, "processors", generator("hello")),
        api.create(&group, "output-ports", json!({ "name": "out" })),
    );
    let funnel = api.create(ROOT_GROUP, "funnels", json!({}));
    let label = api.create(ROOT_GROUP, "labels", json!({ "label": "two\nlines: #1", "width": 200 }));
    assert_eq!(api.get(&source)["status"]["runStatus"], "Invalid");
    api.refuses(
        &format!("PUT {source}/run-status"),
        api.revised(&source, "state", "RUNNING".into()),
        409,
        "`success` has no route",
    );

    let (inner, outer) = (api.connect(&group, &source, "success", &port), api.connect(ROOT_GROUP, &port, "", &funnel));
    api.set(&source, "RUN_ONCE");
    assert_eq!((api.queued(&inner), &api.get(&source)["component"]["state"]), (1, &json!("STOPPED")));
    api.call(&format!("PUT /flow{group}"), json!({ "state": "RUNNING" }));
    node.until(|_| api.queued(&outer) == 2);
    api.set(&source, "STOPPED");
    api.listed(&outer);
    drop(node);

    let _node = scratch.start("flow.yaml", &[]);
    assert_eq!(api.get(&format!("{}/content", api.listed(&outer)[1])), "hello");
    let counts = ["runningCount", "stoppedCount", "position"].map(|key| api.get(&group)[key].clone());
    assert_eq!(counts, [json!(1), json!(1), json!({ "x": 10.0, "y": -3.0 })]);
    assert_eq!(api.get(&label)["component"]["label"], "two\nlines: #1");

    api.refuses(&api.deletion(&group), Value::Null, 409, "is running");
    api.set(&port, "STOPPED");
    api.refuses(&api.deletion(&funnel), Value::Null, 409, "leads to it");
    api.refuses(&api.deletion(&group), Value::Null, 409, "hold FlowFiles");
    let emptied = api.call(&format!("POST {ROOT_GROUP}/empty-all-connections-requests"), Value::Null);
    let request =
        format!("{ROOT_GROUP}/empty-all-connections-requests/{}", emptied["dropRequest"]["id"].as_str().unwrap());
    while api.get(&request)["dropRequest"]["finished"] == false {}
    assert_eq!(api.call(&format!("DELETE {request}"), Value::Null)["dropRequest"]["dropped"], "2 / 10 bytes");
    api.call(&api.deletion(&group), Value::Null);
    for gone in [request, outer, source] {
        api.refuses(&format!("GET {gone}"), Value::Null, 404, "There is no");
    }
}

#[test]
fn a_stale_edit_is_refused_and_an_entity_sent_back_changes_nothing() {
    let (_scratch, _node, api) = start(EMPTY);
    let context = api.create(
        "",
        "parameter-contexts",
        json!({ "name": "c", "parameters": [{ "parameter": { "name": "p", "value": "s", "sensitive": true } }] }),
    );
    let group =
        api.create(ROOT_GROUP, "process-groups", json!({ "name": "g", "parameterContext": { "id": id(&context) } }));
    let processor = api.create(
        &group,
        "processors",
        json!({ "type": "InvokeHTTP", "config": { "properties": { "Request Password": "x" } } }),
    );
    let mut all = vec![context, api.connect(&group, &processor, "Retry", &processor), processor.clone()];
    all.push(api.create(&group, "controller-services", json!({ "type": "StandardHttpContextMap" })));
    all.push(api.create(&group, "input-ports", json!({ "name": "in" })));
    all.push(api.create(&group, "labels", json!({ "label": "l", "width": 1, "height": 2, "position": {} })));
    all.iter().chain([&group]).for_each(|path| drop(api.call(&format!("PUT {path}"), api.get(path))));
    let history = api.get("/flow/history");
    let operations = history["history"]["actions"].as_array().unwrap().iter().map(|it| &it["action"]["operation"]);
    assert!(operations.clone().all(|it| it == "Add" || it == "Move"), "{history:#}");

    let (line, seen) = (format!("PUT {processor}"), api.get(&processor)["revision"]["version"].clone());
    let edit = |client: &str, name: &str| json!({ "revision": { "version": seen, "clientId": client }, "component": { "name": name } });
    api.call(&line, edit("one", "first"));
    api.refuses(&line, edit("other", "second"), 409, "Fetch it again");
    assert_eq!(api.call(&line, edit("one", "third"))["component"]["name"], "third");
    api.refuses(&format!("DELETE {processor}?version={seen}"), Value::Null, 409, "revision");
    api.refuses(&line, json!({ "component": {} }), 400, "revision");
}

#[test]
fn bad_requests_are_named_and_leave_the_flow_as_it_was() {
    let (_scratch, _node, api) = start(EMPTY);
    let group = api.create(ROOT_GROUP, "process-groups", json!({ "name": "g" }));
    let (inner, outer) =
        (api.create(&group, "processors", generator("")), api.create(ROOT_GROUP, "funnels", json!({})));
    let before = api.get("/penstock/flow");
    let ends = |to: &str, name: &str| json!({ "source": { "id": id(&inner) }, "destination": { "id": id(to) }, "selectedRelationships": [name] });
    for (kind, component, words) in [
        ("processors", json!({ "type": "LogAtribute" }), "LogAttribute"),
        ("processors", json!({ "type": "LogAttribute", "name": " " }), "blank"),
        ("processors", json!({ "type": "LogAttribute", "config": { "bulletinLevel": "LOUD" } }), "WARN"),
        ("processors", json!({ "type": 5 }), "component"),
        ("connections", ends(&outer, "success"), "cannot be a destination in this group"),
        ("connections", ends(&inner, "succes"), "no relationship"),
        ("input-ports", json!({}), "needs a name"),
        (
            "process-groups",
            json!({ "name": "s", "executionEngine": "STATELESS", "statelessFlowTimeout": "soon" }),
            "not a time",
        ),
    ] {
        api.refuses(
            &format!("POST {group}/{kind}"),
            json!({ "revision": { "version": 0 }, "component": component }),
            400,
            words,
        );
    }
    assert_eq!(api.get("/penstock/flow"), before);
    api.refuses(&api.deletion(ROOT_GROUP), Value::Null, 409, "root");
    api.refuses("POST /snippets", json!({}), 501, "does not implement POST /nifi-api/snippets");
    assert_eq!(api.send(&format!("PUT {inner}"), "application/json", &[b'['; 100_000]).0, 400);
}

#[test]
fn services_are_enabled_before_their_users_and_keep_them_through_a_rename() {
    let (_scratch, _node, api) = start(
        "services: {Map: {type: StandardHttpContextMap}}
processors:
  Make: {type: GenerateFlowFile, schedule: 1 hour, routes: {success: Reply}}
  Reply:
    type: HandleHttpResponse
    properties: {HTTP Context Map: Map, HTTP Status Code: 200}
    routes: {success: drop, failure: drop}",
    );
    let (reply, listed) = (api.processor("Reply"), api.get("/flow/process-groups/root/controller-services"));
    let service = format!("/controller-services/{}", listed["controllerServices"][0]["id"].as_str().unwrap());
    let used = || api.get(&reply)["component"]["config"]["properties"]["HTTP Context Map"].clone();
    assert_eq!(used(), id(&service));
    api.change(&service, json!({ "name": "Renamed" }));
    api.create(ROOT_GROUP, "controller-services", json!({ "type": "StandardHttpContextMap", "name": "Map" }));
    assert_eq!(used(), id(&service));

    api.refuses(
        &format!("PUT {service}/run-status"),
        api.revised(&service, "state", "DISABLED".into()),
        409,
        "is disabled",
    );
    let users = api.call(&format!("PUT {service}/references"), json!({ "state": "STOPPED" }));
    assert_eq!(users["controllerServiceReferencingComponents"][0]["component"]["state"], "STOPPED");
    api.set(&service, "DISABLED");
    assert_eq!(api.get(&reply)["component"]["validationStatus"], "INVALID");
    api.call("PUT /flow/process-groups/root/controller-services", json!({ "state": "ENABLED" }));
    assert_eq!(api.set(&reply, "RUNNING")["status"]["runStatus"], "Running");
}

#[test]
fn a_parameter_reaches_what_runs_and_one_that_would_break_it_is_refused() {
    let (_scratch, mut node, api) = start(
        "parameters: {text: first, size: 1}
processors:
  Make:
    type: GenerateFlowFile
    schedule: 1 hour
    properties: {Custom Text: '#{text}', Batch Size: '#{size}'}
    routes: {success: Hold}
  Hold: {type: LogAttribute, enabled: false}",
    );
    let queue = api.connection("Make/success/Hold");
    let context = format!("/parameter-contexts/{}", api.get(ROOT_GROUP)["parameterContext"]["id"].as_str().unwrap());
    let change =
        |parameter: Value| api.revised(&context, "component", json!({ "parameters": [{ "parameter": parameter }] }));
    node.until(|_| api.queued(&queue) == 1);
    let line = format!("POST {context}/update-requests");
    assert_eq!(api.call(&line, change(json!({ "name": "text", "value": "second" })))["request"]["complete"], true);
    node.until(|_| api.queued(&queue) == 2);
    let mut texts: Vec<_> =
        api.listed(&queue).iter().map(|file| api.get(&format!("{file}/content")).to_string()).collect();
    texts.sort();
    assert_eq!(texts, ["\"first\"", "\"second\""]);

    api.refuses(&line, change(json!({ "name": "size", "value": "many" })), 409, "Batch Size");
    api.refuses(&line, change(json!({ "name": "text" })), 409, "no parameter `text`");
    api.refuses(&line, change(json!({ "name": "text", "sensitive": true })), 409, "delete it first");
    let user = &api.get(&context)["component"]["parameters"][0]["parameter"]["referencingComponents"][0];
    assert_eq!(user["component"]["name"], "Make");
    assert_eq!(api.queued(&queue), 2);
}

#[test]
fn a_remote_group_finds_the_far_sides_ports_and_sends_to_one() {
    let (hub, port) = (crate::harness::Scratch::new(), crate::harness::free_port());
    hub.write(
        "flow.yaml",
        "input-ports: {door: {public: true, route: Hold}}\nprocessors: {Hold: {type: LogAttribute, enabled: false}}",
    );
    let mut far = hub.start("flow.yaml", &["--nifi-http", &format!("127.0.0.1:{port}"), "--nifi-plain"]);
    let (_scratch, _node, api) = start(EMPTY);
    let address = json!({ "targetUris": format!("http://127.0.0.1:{port}/nifi"), "transportProtocol": "HTTP" });
    let (remote, source) = (
        api.create(ROOT_GROUP, "remote-process-groups", address),
        api.create(ROOT_GROUP, "processors", generator("far")),
    );
    let door = api.get(&remote)["component"]["contents"]["inputPorts"][0].clone();
    assert_eq!(door["name"], "door");
    api.connect(ROOT_GROUP, &source, "success", door["id"].as_str().unwrap());
    api.set(&source, "RUN_ONCE");
    assert_eq!(api.set(&remote, "TRANSMITTING")["component"]["transmitting"], true);
    far.until(|_| hub.api().queued(&hub.api().connection("door/Hold")) == 1);
    let line = format!("PUT {remote}/input-ports/{}/run-status", door["id"].as_str().unwrap());
    assert_eq!(
        api.call(&line, api.revised(&remote, "state", "STOPPED".into()))["remoteProcessGroupPort"]["transmitting"],
        false
    );
}
