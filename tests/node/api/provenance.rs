//! Searching, lineage, content and replay, through the API and `penstock provenance`.

use crate::client::{Api, id};
use crate::harness::{Node, Scratch, free_port, request};
use serde_json::{Value, json};

const FLOW: &str = "
parameters: {port: 0}
processors:
  Receive: {type: ListenHTTP, properties: {Listening Port: '#{port}', Base Path: in}, routes: {success: Name}}
  Name:
    type: UpdateAttribute
    properties: {filename: 'Size-${fileSize}.txt', Delete Attributes Expression: restlistener.request.uri}
    routes: {success: Encode}
  Encode: {type: EncodeContent, properties: {Encoding: hex}, routes: {success: Hold, failure: drop}}
  Hold: {type: UpdateAttribute, enabled: false}";

struct Bench {
    scratch: Scratch,
    node: Node,
    api: Api,
    port: u16,
}

impl Bench {
    fn start(flow: &str, options: &[&str]) -> Bench {
        let (scratch, port) = (Scratch::new(), free_port());
        let node =
            scratch.write("flow.yaml", flow.replace("port: 0", &format!("port: {port}"))).start("flow.yaml", options);
        Bench { api: scratch.api(), scratch, node, port }
    }

    /// Waits until a component has an event with content of that size after it, and gives the event.
    fn post(&mut self, content: &[u8], component: &str, size: usize) -> Value {
        assert_eq!(request(self.port, "POST", "/in", content).unwrap().0, 200);
        let (api, size) = (&self.api, format!("{size} B"));
        let wanted =
            json!({ "searchTerms": { "ProcessorID": component }, "minimumFileSize": size, "maximumFileSize": size });
        self.node.until(|_| !search(api, wanted.clone()).is_empty());
        search(api, wanted).swap_remove(0)
    }
}

/// Submits a request, polls it and deletes it, as NiFi's clients do.
fn inquire(api: &Api, base: &str, key: &str, request: Value) -> Value {
    let mut reply = api.call(&format!("POST {base}"), json!({ key: { "request": request } }));
    let path = format!("{base}/{}", reply[key]["id"].as_str().unwrap());
    while reply[key]["finished"] != true {
        reply = api.get(&path);
    }
    api.call(&format!("DELETE {path}"), Value::Null);
    api.refuses(&format!("GET {path}"), Value::Null, 404, "no such request");
    reply[key]["results"].take()
}

fn search(api: &Api, request: Value) -> Vec<Value> {
    inquire(api, "/provenance", "provenance", request)["provenanceEvents"].as_array().unwrap().clone()
}

fn column(list: &[Value], key: &str) -> Vec<String> {
    list.iter().map(|item| item[key].as_str().unwrap_or_default().into()).collect()
}

fn attribute<'e>(event: &'e Value, name: &str) -> [&'e Value; 2] {
    let found = event["attributes"].as_array().unwrap().iter().find(|it| it["name"] == name).expect(name);
    [&found["previousValue"], &found["value"]]
}

fn download(api: &Api, path: &str) -> Vec<u8> {
    let (status, content) = api.send(&format!("GET {path}"), "", b"");
    assert_eq!(status, 200, "{}", String::from_utf8_lossy(&content));
    content
}

fn random_bytes(size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(size as u64).fill(&mut bytes);
    bytes
}

#[test]
fn a_search_finds_events_by_each_field_and_shows_both_sides() {
    let mut bench = Bench::start(FLOW, &[]);
    let (encoded, _) = (bench.post(b"abc", "Encode", 6), bench.post(b"other", "Encode", 10));
    let (api, uuid) = (&bench.api, &encoded["flowFileUuid"]);
    let kinds = |terms: Value| column(&search(api, json!({ "searchTerms": terms })), "eventType");
    assert_eq!(kinds(json!({ "FlowFileUUID": { "value": uuid } })).len(), 3);
    let mut named = kinds(json!({ "Filename": { "value": "size-3.*" } }));
    named.sort();
    assert_eq!(named, ["ATTRIBUTES_MODIFIED", "CONTENT_MODIFIED"]);
    assert_eq!(kinds(json!({ "ProcessorID": id(&api.processor("Name")) })), ["ATTRIBUTES_MODIFIED"; 2]);
    assert_eq!(kinds(json!({ "TransitURI": "http*", "restlistener.request.uri": "/in" })), ["RECEIVE"; 2]);
    assert_eq!(kinds(json!({ "EventType": { "value": "receive", "inverse": true } })).len(), 4);
    assert_eq!(kinds(json!({ "FlowFileUUID": "00000000-0000-4000-8000-000000000000" })), [""; 0]);
    let during = json!({ "startDate": encoded["eventTime"], "endDate": encoded["eventTimestamp"] });
    assert!(column(&search(api, during), "id").contains(&encoded["eventId"].to_string()));
    assert!(search(api, json!({ "endDate": "01/01/2001 00:00:00 EST" })).is_empty());
    let some = inquire(api, "/provenance", "provenance", json!({ "maxResults": 2, "summarize": true }));
    assert_eq!([&some["total"], &some["totalCount"]], [&json!("2+"), &json!(2)]);
    for (request, words) in [
        (json!({ "maxResults": 10_001 }), "at most"),
        (json!({ "startDate": "noon" }), "not a time"),
        (json!({ "minimumFileSize": "large" }), "large"),
        (json!({ "searchTerms": { "EventType": "RECIEVE" } }), "RECEIVE"),
        (json!({ "searchTerms": { "FlowFileUUID": "abc*" } }), "whole uuid"),
        (json!({ "searchTerms": { "ProcessorID": "Encod" } }), "Encode"),
        (json!({ "searchTerms": { "ContentClaimOffset": "1" } }), "cannot be searched"),
    ] {
        api.refuses("POST /provenance", json!({ "provenance": { "request": request } }), 400, words);
    }
    assert_eq!(api.get("/provenance/search-options")["provenanceOptions"]["searchableFields"][0]["id"], "EventType");

    let latest = api.get(&format!("/provenance-events/latest/{}?limit=2", id(&api.processor("Name"))));
    let renamed = latest["latestProvenanceEvents"]["provenanceEvents"].as_array().unwrap().iter();
    let renamed = renamed.clone().find(|event| event["flowFileUuid"] == *uuid).unwrap();
    assert_eq!(api.get(&format!("/provenance-events/{}", renamed["eventId"]))["provenanceEvent"], *renamed);
    assert_eq!(attribute(renamed, "filename"), [uuid, &json!("Size-3.txt")]);
    assert_eq!(attribute(renamed, "restlistener.request.uri"), [&json!("/in"), &Value::Null]);
    assert_eq!([&renamed["contentEqual"], &encoded["contentEqual"]], [true, false]);
    assert_eq!([&encoded["componentType"], &encoded["relationship"]], ["EncodeContent", "success"]);
    assert_eq!(encoded["sourceConnectionIdentifier"], id(&api.connection("Name/success/Encode")));

    let content = |side| download(api, &format!("/provenance-events/{}/content/{side}", encoded["eventId"]));
    assert_eq!([content("input"), content("output")], [&b"abc"[..], b"616263"]);
    download(api, &format!("{}/content", api.listed(&api.connection("Encode/success/Hold"))[0]));
    let downloads = search(api, json!({ "searchTerms": { "EventType": "DOWNLOAD", "Filename": "Size-*" } }));
    assert!(downloads.len() == 3 && downloads.iter().all(|event| event["replayAvailable"] == false), "{downloads:?}");
    api.refuses("GET /provenance-events/1", Value::Null, 404, "no event 1");
    api.refuses("GET /provenance-events/one", Value::Null, 400, "not the number");
}

#[test]
fn a_replay_reproduces_the_content_and_survives_a_crash() {
    let mut bench = Bench::start(FLOW, &[]);
    let contents = [0, 100, 3 << 20].map(random_bytes);
    let events = contents.each_ref().map(|content| bench.post(content, "Encode", 2 * content.len()));
    let Bench { scratch, node, api, .. } = bench;
    api.set(&api.processor("Encode"), "STOPPED");
    let replay = |event: &Value| api.call("POST /provenance-events/replays", json!({ "eventId": event["eventId"] }));
    let replays = events.each_ref().map(|event| replay(event)["provenanceEvent"].take());
    drop(node);

    let mut node = scratch.start("flow.yaml", &["--shards", "3"]);
    let (queue, held) = (api.connection("Name/success/Encode"), api.connection("Encode/success/Hold"));
    assert_eq!(api.queued(&queue), 3);
    for ((content, event), replayed) in contents.iter().zip(&events).zip(&replays) {
        assert_eq!([&replayed["eventType"], &replayed["parentUuids"][0]], [&json!("REPLAY"), &event["flowFileUuid"]]);
        let path = format!("/flowfile-queues/{}/flowfiles/{}", id(&queue), replayed["flowFileUuid"].as_str().unwrap());
        assert!(download(&api, &format!("{path}/content")) == *content);
        let attributes = api.get(&path)["flowFile"]["attributes"].take();
        assert_eq!(
            [&attributes["filename"], &attributes["flowfile.replay"]],
            [&format!("Size-{}.txt", content.len()), "true"]
        );
        assert_eq!(attributes["uuid"], replayed["flowFileUuid"]);
    }
    api.set(&api.processor("Encode"), "RUNNING");
    let last = json!({ "componentId": id(&api.processor("Name")), "nodes": "ALL" });
    assert!(
        api.call("POST /provenance-events/latest/replays", last)["aggregateSnapshot"]["eventsReplayed"][0].is_u64()
    );
    node.until(|_| api.queued(&held) == 7);

    let received = search(&api, json!({ "searchTerms": { "EventType": "RECEIVE" } })).swap_remove(0);
    api.refuses("POST /provenance-events/replays", json!({ "eventId": received["eventId"] }), 409, "next one");
    api.refuses(&format!("GET /provenance-events/{}/content/input", received["eventId"]), Value::Null, 404, "no input");
    ["Name", "Encode"].iter().for_each(|name| drop(api.set(&api.processor(name), "STOPPED")));
    api.call(&api.deletion(&queue), Value::Null);
    api.refuses("POST /provenance-events/replays", json!({ "eventId": events[1]["eventId"] }), 409, "no longer exists");
}

#[test]
fn content_that_has_left_the_archive_is_named_as_gone() {
    let mut bench = Bench::start(&FLOW.replace("success: Hold", "success: drop"), &["--archive-size", "0B"]);
    let event = bench.post(&random_bytes(3 << 20), "Name", 3 << 20);
    let (api, path) = (&bench.api, format!("/provenance-events/{}", event["eventId"]));
    bench.node.until(|_| !search(api, json!({ "searchTerms": { "EventType": "DROP" } })).is_empty());
    // A segment that is being written keeps all that it has.
    bench.node.stop();
    bench.scratch.start("flow.yaml", &["--archive-size", "0B"]).until(|_| {
        let shown = api.get(&path)["provenanceEvent"].take();
        let is_gone = shown["outputContentAvailable"] == false;
        if is_gone {
            assert!(shown["replayExplanation"].as_str().unwrap().contains("--archive-size"));
            api.refuses(&format!("GET {path}/content/output"), Value::Null, 404, "left the archive");
            api.refuses(
                "POST /provenance-events/replays",
                json!({ "eventId": event["eventId"] }),
                409,
                "left the archive",
            );
        }
        is_gone
    });
}

#[test]
fn lineage_crosses_forks_and_joins_on_a_node_that_runs_or_not() {
    let mut bench = Bench::start(
        "
parameters: {port: 0}
processors:
  Receive: {type: ListenHTTP, properties: {Listening Port: '#{port}', Base Path: in}, routes: {success: Split}}
  Split: {type: SplitText, properties: {Line Split Count: 1}, routes: {splits: Merge, original: drop, failure: drop}}
  Merge: {type: MergeContent, properties: {Merge Strategy: Defragment}, routes: {merged: Name, original: drop, failure: drop}}
  Name: {type: UpdateAttribute, properties: {filename: \"a\\e[2Jb\"}, routes: {success: Hold}}
  Hold: {type: UpdateAttribute, enabled: false}",
        &[],
    );
    let named = bench.post(b"one\ntwo\n", "Name", 6);
    let (api, uuid) = (&bench.api, named["flowFileUuid"].as_str().unwrap());
    let graph = |request| {
        let mut results = inquire(api, "/provenance/lineage", "lineage", request);
        let [nodes, links] = ["nodes", "links"].map(|key| results[key].take().as_array().unwrap().clone());
        let mut ends = [column(&links, "sourceId"), column(&links, "targetId")].concat();
        assert!(ends.drain(..).all(|end| column(&nodes, "id").contains(&end)));
        (nodes, links.len())
    };
    let (nodes, links) = graph(json!({ "lineageRequestType": "FLOWFILE", "uuid": uuid }));
    assert_eq!((column(&nodes, "eventType"), links), (["JOIN", "", "ATTRIBUTES_MODIFIED"].map(String::from).into(), 2));
    let join: u64 = nodes[0]["id"].as_str().unwrap().parse().unwrap();
    let (nodes, links) = graph(json!({ "lineageRequestType": "PARENTS", "eventId": join }));
    let mut kinds = column(&nodes, "eventType");
    kinds.sort();
    assert_eq!((kinds.join(" "), links), ("  DROP DROP FORK FORK JOIN".into(), 6));
    api.refuses("POST /provenance-events/replays", json!({ "eventId": join }), 409, "several parents");

    let provenance =
        |line: &str| bench.scratch.penstock(&Vec::from_iter(["provenance"].into_iter().chain(line.split(' '))));
    let (code, text) = provenance(&format!("replay {}", named["eventId"]));
    assert!(code == 0 && text.contains("REPLAY"), "{text}");
    bench.node.until(|_| search(api, json!({ "searchTerms": { "Filename": "a?[2Jb" } })).len() == 2);
    let questions = [
        format!("lineage {uuid}"),
        format!("lineage {uuid} --direction down --json"),
        "search --component Split --type fork --attr fragment.index=2 --since 1h --until 2999-01-01".into(),
        "search -n 1".into(),
    ];
    let running = questions.each_ref().map(|line| provenance(line).1);
    let first_words =
        |text: &str, at| Vec::from_iter(text.lines().skip(1).filter_map(|it| it.split_whitespace().nth(at))).join(" ");
    let kinds = first_words(&running[0], 2);
    assert!(
        kinds.starts_with("RECEIVE") && kinds.ends_with("REPLAY ATTRIBUTES_MODIFIED") && kinds.contains("JOIN"),
        "{kinds}"
    );
    assert_eq!((running[1].lines().count(), first_words(&running[2], 2)), (4, "FORK".into()));
    assert!(running[3].contains("a\\u{1b}[2Jb") && running[3].contains("raise --limit"), "{}", running[3]);
    let shown = provenance(&format!("show {}", named["eventId"])).1;
    assert!(
        shown.contains("\n- filename: ") && shown.contains("\n+ filename: a") && shown.contains("possible"),
        "{shown}"
    );

    drop(bench.node);
    for at in [0, 2, 3] {
        assert_eq!(provenance(&questions[at]), (0, running[at].clone()));
    }
    assert_eq!(provenance(&format!("content {join}")), (0, "onetwo".into()));
    assert!(provenance(&format!("replay {join}")).1.contains("only a running node"));
    assert_eq!([provenance("lineage ../x").0, provenance("search --filename=").0], [2, 2]);
    assert!(provenance("search --data elsewhere").1.contains("holds no node's data"));
}
