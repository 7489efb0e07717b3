//! Reporting tasks, and replay, between two nodes.

use super::peer::{certified, free_ports, start};
use crate::client::Api;
use crate::harness::{Node, Scratch, free_port, request};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

const HUB: &str = "
input-ports: { Reports: { public: true, route: Store } }
processors:
  Store:
    type: PutFile
    properties: { Directory: \"out/${'reporting.task.name':replaceNull('data')}\", Conflict Resolution Strategy: replace }
    routes: { success: drop, failure: Store }
";

const EDGE: &str = "
name: edge
parameters: { http: 0, quic: '', nifi: '' }
services:
  Keys:
    type: PEMEncodedSSLContextProvider
    properties:
      Private Key Source: FILES
      Private Key Location: certs/test.key
      Certificate Chain Location: certs/test.pem
      Certificate Authorities: certs/ca.pem
processors:
  Receive: { type: ListenHTTP, properties: { Listening Port: '#{http}', Base Path: in }, routes: { success: Inner/In } }
groups:
  Inner:
    input-ports: { In: { route: Mark } }
    processors:
      Mark: { type: UpdateAttribute, properties: { mark: '${fileSize}' }, routes: { success: Parse } }
      Parse:
        type: SplitJson
        properties: { JsonPath Expression: $.a }
        routes: { split: drop, original: drop, failure: { to: Hold, back-pressure: 1000 } }
      Hold: { type: UpdateAttribute, enabled: false }
reporting-tasks:
";

struct Pair {
    scratch: Scratch,
    http: u16,
    ports: [u16; 3],
}

impl Pair {
    fn new(edge: &str) -> Pair {
        let scratch = certified();
        scratch.write("hub.yaml", HUB).write("edge.yaml", edge);
        Pair { scratch, http: free_port(), ports: [(); 3].map(|()| free_ports()) }
    }

    fn hub(&self) -> Node {
        let [quic, http, raw] = self.ports;
        start(&self.scratch, "hub", quic, &format!("--nifi-http 127.0.0.1:{http} --nifi-raw 127.0.0.1:{raw}"))
    }

    fn edge(&self, shards: usize) -> Node {
        let (http, [quic, nifi, _]) = (self.http, self.ports);
        let options = format!(
            "--cert certs/edge.pem --shards {shards} --param http={http} --param quic=quic://127.0.0.1:{quic} \
             --param nifi=https://127.0.0.1:{nifi}/nifi"
        );
        self.scratch.start("edge.yaml", &options.split_whitespace().collect::<Vec<_>>())
    }

    fn post(&self, sizes: std::ops::Range<usize>) {
        sizes.for_each(|size| assert_eq!(request(self.http, "POST", "/in", &vec![b'x'; size]).unwrap().0, 200));
    }

    fn entries(&self, task: &str) -> Vec<Value> {
        let read = |path| serde_json::from_slice::<Vec<Value>>(&std::fs::read(path).unwrap()).unwrap();
        self.scratch.files(&format!("out/{task}")).into_iter().flat_map(read).collect()
    }
}

fn task(api: &Api, name: &str) -> String {
    let all = api.get("/flow/reporting-tasks");
    let found = all["reportingTasks"].as_array().unwrap().iter().find(|it| it["component"]["name"] == name);
    format!("/reporting-tasks/{}", found.expect(name)["id"].as_str().unwrap())
}

#[test]
fn every_event_arrives_through_crashes_of_either_node() {
    let pair = Pair::new(&format!(
        "{EDGE}  Events:
    type: SiteToSiteProvenanceReportingTask
    schedule: 100 ms
    properties: {{ Destination URL: '#{{quic}}', Input Port Name: Reports, Batch Size: 7, Communications Timeout: 2 sec,
      Instance URL: 'https://edge.example:1/nifi/', Platform: test }}"
    ));
    let (api, marked) = (pair.scratch.api(), |event: &&Value| event["componentName"] == "Mark");
    let by_id = || BTreeMap::from_iter(pair.entries("Events").into_iter().map(|it| (it["eventId"].to_string(), it)));
    let (hub, mut edge) = (pair.hub(), pair.edge(2));
    pair.post(1..11);
    edge.until(|_| by_id().len() == 20);
    let is_saved =
        || api.get(&format!("{}/state", task(&api, "Events")))["componentState"]["localState"]["totalEntryCount"] == 1;
    edge.until(|_| is_saved());

    drop(hub);
    pair.post(11..21);
    edge.until(|edge| edge.log().contains("Events"));
    drop(edge);
    let (mut edge, _hub) = (pair.edge(3), pair.hub());
    pair.post(21..31);
    edge.until(|_| by_id().len() == 60);
    let (events, sent) = (by_id(), pair.entries("Events").len());
    let mut sizes: Vec<u64> = events.values().filter(marked).map(|it| it["entitySize"].as_u64().unwrap()).collect();
    sizes.sort();
    assert_eq!(sizes, Vec::from_iter(1..31));
    assert!(sent <= 60 + 3 * 7, "{sent} were sent, so the position was lost");

    let event = events.values().find(marked).unwrap();
    assert_eq!(event["updatedAttributes"], json!({ "mark": event["entitySize"].to_string() }));
    assert_eq!(event["previousAttributes"]["uuid"], event["entityId"]);
    let fields = ["eventType", "componentType", "processGroupName", "application", "platform"].map(|key| &event[key]);
    assert_eq!(fields, ["ATTRIBUTES_MODIFIED", "UpdateAttribute", "Inner", "edge", "test"]);
    assert_eq!(event["actorHostname"], "edge.example");
    assert!(pair.scratch.files("out/Events").len() >= 60 / 7);
    let path = event["contentURI"].as_str().unwrap().split_once("/nifi-api").unwrap().1;
    assert_eq!(api.send(&format!("GET {path}"), "", b"").1.len() as u64, event["entitySize"]);
    assert!(event.get("transitUri").is_none());
}

#[test]
fn bulletins_status_and_chosen_events_go_over_nifis_protocols() {
    let to = "Destination URL: '#{nifi}', Input Port Name: Reports";
    let pair = Pair::new(&format!(
        "{EDGE}  Bulletins:
    type: SiteToSiteBulletinReportingTask
    schedule: 100 ms
    properties: {{ {to}, SSL Context Service: Keys }}
  Status:
    type: SiteToSiteStatusReportingTask
    schedule: 1 sec
    properties: {{ {to}, s2s-transport-protocol: HTTP, Include Null Values: true, Component Name Filter Regex: 'Inner|In|Mark|failure',
      Component Type Filter Regex: 'Process.*|Connection' }}"
    ));
    let (_hub, mut edge, api) = (pair.hub(), pair.edge(2), pair.scratch.api());
    pair.post(1..3);
    let has = |kind: &str, key: &str| {
        pair.entries("Status").into_iter().find(|it| it["componentType"] == kind && it[key] == 2)
    };
    edge.until(|_| pair.entries("Bulletins").len() >= 2 && has("Connection", "queuedCount").is_some());
    let bulletins = pair.entries("Bulletins");
    let fields = ["bulletinSourceName", "bulletinSourceType", "bulletinGroupPath"].map(|key| &bulletins[0][key]);
    assert_eq!((fields, bulletins.len()), (["Parse", "PROCESSOR", "edge / Inner"].map(Value::from).each_ref(), 2));
    let queue = has("Connection", "queuedCount").unwrap();
    let fields = ["parentPath", "destinationName", "isBackPressureEnabled"].map(|key| &queue[key]);
    assert_eq!(
        (fields.map(Value::as_str), &queue["backPressureObjectThreshold"]),
        (["NiFi Flow / Inner", "Hold", "false"].map(Some), &json!(1000))
    );
    edge.until(|_| has("Processor", "outputCount").is_some() && has("ProcessGroup", "inputCount").is_some());
    assert_eq!(has("Processor", "outputCount").unwrap().get("bytesRead"), Some(&Value::Null));
    assert!(pair.entries("Status").iter().all(|it| it["componentName"] != "Parse" && it["componentName"] != "In"));

    // One more, made through the API, that begins at the end and takes only what happens in one group.
    let properties = json!({
        "Destination URL": "#{nifi}",
        "Input Port Name": "Reports",
        "Start Position": "end-of-stream",
        "Component ID to Include": "Inner",
        "Event Type to Include": "RECEIVE, ATTRIBUTES_MODIFIED, TRANSFER",
        "Component Type to Exclude": "Split.*",
    });
    let new = json!({ "type": "SiteToSiteProvenanceReportingTask", "name": "Some", "schedulingPeriod": "0 sec", "properties": properties });
    let filters = [
        ("Event Type to Exclude", "receive", "In Mark Parse"),
        ("Component Type to Include", "Listen.*", "Receive"),
        ("Component ID to Exclude", "Inner", "Receive"),
        ("Component Name to Include", "M.*", "Mark"),
        ("Component Name to Exclude", "M.*|In", "Parse Receive"),
    ];
    for (property, value, expected) in filters {
        let all = "RECEIVE, ATTRIBUTES_MODIFIED, TRANSFER";
        let properties = json!({ "Destination URL": "#{quic}", "Input Port Name": "Reports", "Event Type to Include": all, property: value });
        let new = json!({ "type": "SiteToSiteProvenanceReportingTask", "name": property, "properties": properties });
        api.set(&api.create("/controller", "reporting-tasks", new), "RUNNING");
        edge.until(|_| !pair.entries(property).is_empty());
        let names = BTreeSet::from_iter(
            pair.entries(property).iter().map(|it| it["componentName"].as_str().unwrap().to_owned()),
        );
        assert_eq!(Vec::from_iter(names).join(" "), expected, "{property}");
    }
    let some = api.create("/controller", "reporting-tasks", new);
    assert_eq!(api.set(&some, "RUNNING")["component"]["validationStatus"], "VALID");
    edge.until(|_| api.get(&format!("{some}/state"))["componentState"]["localState"]["totalEntryCount"] == 1);
    pair.post(9..10);
    edge.until(|_| pair.entries("Some").len() >= 2);
    let mut seen =
        Vec::from_iter(pair.entries("Some").iter().map(|it| format!("{} {}", it["componentType"], it["entitySize"])));
    seen.sort();
    assert_eq!(seen, ["\"Input Port\" 9", "\"UpdateAttribute\" 9"]);
    api.refuses(&api.deletion(&some), Value::Null, 409, "stop it first");
    api.set(&some, "STOPPED");
    api.call(&api.deletion(&some), Value::Null);
    assert!(api.get("/process-groups/root/download")["flowContents"]["processGroups"][0].is_object());
    edge.stop();
}

#[test]
fn what_a_task_cannot_do_is_refused_by_name() {
    let scratch = Scratch::new();
    scratch.write(
        "flow.yaml",
        "reporting-tasks:
  Disk: { type: org.apache.nifi.controller.MonitorDiskUsage }
  Off: { type: a.Unknown, enabled: false }
  Wrong: { type: UpdateAttribute }
  Events:
    type: SiteToSiteProvenanceReportingTask
    schedule: '#{absent}'
    properties: { Destination URL: 'ftp://x', Instance URL: x, Event Type to Exclude: 'DROP, RECIEVE', Record Writer: Avro }",
    );
    let (code, text) = scratch.penstock(&["validate", "flow.yaml"]);
    let causes = [
        "no reporting task type `MonitorDiskUsage`",
        "is a processor",
        "`absent`",
        "`ftp://x`",
        "`x`",
        "`RECEIVE`",
        "JSON",
        "Input Port Name",
    ];
    assert!(code == 1 && causes.iter().all(|cause| text.contains(cause)) && !text.contains("Unknown"), "{text}");
}

/// A remote port sends from a queue of its own, into which no replay may go.
#[test]
fn a_send_is_replayed_from_before_the_remote_port() {
    let pair = Pair::new(
        "parameters: { http: 0, quic: '', nifi: '' }
processors:
  Receive: { type: ListenHTTP, properties: { Listening Port: '#{http}', Base Path: in }, routes: { success: Hub/Reports } }
remote-groups:
  Hub: { urls: ['#{quic}'], protocol: quic, input-ports: { Reports: {} } }",
    );
    let (mut hub, mut edge) = (pair.hub(), pair.edge(2));
    pair.post(5..6);
    let sends = || pair.scratch.penstock(&["provenance", "search", "--type", "SEND", "--json"]).1;
    edge.until(|_| sends().lines().count() == 1);
    let id = serde_json::from_str::<Value>(&sends()).unwrap()["eventId"].to_string();
    let (code, text) = pair.scratch.penstock(&["provenance", "replay", &id, "--json"]);
    assert!(code == 0 && !text.contains("s2s.transaction"), "{text}");
    edge.until(|_| sends().lines().count() == 2);
    let received =
        || pair.scratch.penstock(&["provenance", "search", "--data", "hub", "--type", "RECEIVE", "--json"]).1;
    hub.until(|_| received().matches("\"fileSizeBytes\":5").count() == 2);
}
