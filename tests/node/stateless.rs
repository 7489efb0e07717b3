//! Stateless groups in flows, `run --stateless`, and a flow inside a program.

use crate::client::ROOT_GROUP;
use crate::harness::{Node, Scratch, free_port, request};
use penstock::stateless::{Message, Options};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// Posts become files, after two rewrites. One that starts with `!` fails.
fn ingest(port: u16) -> String {
    format!(
        "processors:
  Receive: {{type: ListenHTTP, properties: {{Listening Port: {port}}}, routes: {{success: Judge}}}}
  Judge:
    type: RouteOnContent
    properties: {{Match Requirement: content must contain match, bad: '^!'}}
    routes: {{bad: Failed, unmatched: Pack}}
  Pack: {{type: EncodeContent, routes: {{success: Unpack, failure: Failed}}}}
  Unpack: {{type: EncodeContent, properties: {{Mode: Decode}}, routes: {{success: Store, failure: Failed}}}}
  Store: {{type: PutFile, properties: {{Directory: out}}, routes: {{success: drop, failure: Failed}}}}
output-ports: {{Failed: {{failure: true}}}}
"
    )
}

fn post(port: u16, body: &[u8]) -> bool {
    request(port, "POST", "/contentListener", body).is_some_and(|reply| reply.0 == 200)
}

fn stored(scratch: &Scratch) -> BTreeSet<Vec<u8>> {
    scratch.files("out").iter().map(|path| std::fs::read(path).unwrap()).collect()
}

/// How many files in the data directory hold the text.
fn traces(scratch: &Scratch, text: &[u8]) -> usize {
    let holds =
        |path: &&std::path::PathBuf| std::fs::read(path).is_ok_and(|it| memchr::memmem::find(&it, text).is_some());
    ["data", "data/journal", "data/content", "data/provenance"]
        .iter()
        .map(|it| scratch.files(it).iter().filter(holds).count())
        .sum()
}

#[test]
fn in_memory_no_content_reaches_the_volume_and_kill_loses_nothing_acknowledged() {
    for (content, is_written) in [("memory", false), ("repository", true)] {
        let (scratch, port, is_over) = (Scratch::new(), free_port(), AtomicBool::new(false));
        scratch.write("flow.yaml", format!("engine: stateless\nstateless: {{content: {content}}}\n{}", ingest(port)));
        let acknowledged = Mutex::new(BTreeSet::new());
        std::thread::scope(|threads| {
            for sender in 0..3 {
                let (acknowledged, is_over) = (&acknowledged, &is_over);
                threads.spawn(move || {
                    for number in (0..).take_while(|_| !is_over.load(Relaxed)) {
                        let body = format!("telltale {sender} {number} ").repeat([1, 5000][number % 2]).into_bytes();
                        match post(port, &body) {
                            true => drop(acknowledged.lock().unwrap().insert(body)),
                            false => std::thread::sleep(std::time::Duration::from_millis(5)),
                        }
                    }
                });
            }
            let rounds = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                for round in 1..=3 {
                    scratch.start("flow.yaml", &[]).until(|_| acknowledged.lock().unwrap().len() >= 30 * round);
                }
            }));
            is_over.store(true, Relaxed);
            rounds.unwrap();
        });
        assert!(acknowledged.into_inner().unwrap().is_subset(&stored(&scratch)));
        assert_eq!(traces(&scratch, b"telltale") > 0, is_written, "{content}");
        let (code, events) = scratch.penstock(&["inspect", "verify"]);
        assert_eq!(code, 0, "{events}");
    }
}

#[test]
fn a_whole_flow_runs_with_no_data_directory_and_refuses_what_fails() {
    let (scratch, port) = (Scratch::new(), free_port());
    let mut node = scratch.write("flow.yaml", ingest(port)).start("flow.yaml", &["--stateless"]);
    assert!(post(port, b"first") && !post(port, b"!bad"));
    node.until(|_| post(port, b"second"));
    assert_eq!(stored(&scratch), [b"first".to_vec(), b"second".to_vec()].into());
    assert!(node.log().contains("rolled back: a FlowFile reached the failure port Failed"), "{}", node.log());
    assert!(node.metric("penstock_component_errors") >= 1.0);
    node.stop();
    assert!(!scratch.path("data").exists());
    assert_eq!(scratch.penstock(&["run", "flow.yaml", "--stateless", "--data", "here"]).0, 2);
}

#[test]
fn files_are_deleted_only_when_their_transaction_has_succeeded() {
    let scratch = Scratch::new();
    (0..40).for_each(|number| _ = scratch.write(&format!("in/{number}"), number.to_string()));
    scratch.write("out", "a file is in the way").write(
        "flow.yaml",
        "processors:
  List: {type: ListFile, properties: {Input Directory: in}, routes: {success: Fetch}}
  Fetch:
    type: FetchFile
    properties: {Completion Strategy: Delete File}
    routes: {success: Store, failure: Failed, not.found: Failed, permission.denied: Failed}
  Store: {type: PutFile, penalty: 0 sec, properties: {Directory: out}, routes: {success: drop, failure: Failed}}
output-ports: {Failed: {failure: true}}",
    );
    let mut node = scratch.start("flow.yaml", &["--stateless"]);
    node.until(|node: &Node| node.log().contains("rolled back"));
    assert_eq!(scratch.files("in").len(), 40);
    std::fs::remove_file(scratch.path("out")).unwrap();
    node.until(|_| scratch.files("in").is_empty());
    assert_eq!(stored(&scratch).len(), 40);
}

const SHOUT: &str = "input-ports: {In: {route: Shout}}
processors:
  Shout:
    type: ReplaceText
    properties: {Search Value: '(?s)(.+)', Replacement Value: \"${'$1':toUpper()}#{mark}\", Evaluation Mode: Entire text}
    routes: {success: Out, failure: Out}
parameters: {mark: '?'}
output-ports: {Out: {}}";

#[test]
fn a_program_sends_to_a_flow_and_takes_what_comes_out() {
    let taken = Arc::new(Mutex::new(vec![]));
    let own = taken.clone();
    let options = Options::new(penstock::registry()).parameter("mark", "!").output("Out", move |message| {
        if message.content == b"NO!" {
            return Err(penstock::api::Error::data("not that one"));
        }
        own.lock().unwrap().push((message.attributes["from"].clone(), message.content));
        Ok(())
    });
    let flow = options.start(SHOUT.as_bytes()).unwrap();
    let send = |text: &str| flow.send("In", vec![Message::new(text).with("from", "test")]);
    send("yes").unwrap();
    assert_eq!(*taken.lock().unwrap(), [("test".to_owned(), b"YES!".to_vec())]);
    assert_eq!(send("no").unwrap_err().to_string(), "a transaction was rolled back: Out: not that one");
    send("again").unwrap();
    assert_eq!(taken.lock().unwrap().len(), 2);
    assert!(flow.send("Nowhere", vec![]).is_err());
    flow.stop().unwrap();
    let unheard = Options::new(penstock::registry()).start(SHOUT.as_bytes()).err().unwrap();
    assert!(unheard.to_string().starts_with("Out: nothing takes from this port"), "{unheard}");
}

const NESTED: &str = "processors:
  Make: {type: GenerateFlowFile, schedule: 20 ms, properties: {Custom Text: telltale}, routes: {success: Outer/In}}
groups:
  Outer:
    engine: stateless
    input-ports: {In: {route: Inner/In}}
    groups:
      Inner:
        input-ports: {In: {route: Pack}}
        processors:
          Pack: {type: EncodeContent, routes: {success: drop, failure: drop}}
";

#[test]
fn a_child_cannot_differ_from_its_stateless_parent() {
    let scratch = Scratch::new();
    let cache = "services: {Cache: {type: MapCacheClientService, properties: {Server Hostname: localhost}}}";
    let put =
        "{type: PutDistributedMapCache, properties: {Distributed Cache Service: Cache, Cache Entry Identifier: a}";
    let shared = NESTED
        .replace("{type: EncodeContent", put)
        .replace("{success: Outer/In}}", "{success: [Outer/In, Put]}}\n  Put: PUT");
    let shared = shared.replace("PUT", &format!("{put}, routes: {{success: drop, failure: drop}}}}"));
    for (flow, message) in [
        (format!("{NESTED}        engine: standard"), "cannot be `standard`"),
        (format!("{NESTED}        stateless: {{content: memory}}"), "its content must be in `repository`"),
        (format!("{NESTED}        remote-groups: {{Hub: {{urls: ['localhost:1']}}}}"), "needs durable queues"),
        (format!("{shared}{cache}"), "the map cache 4557 is used both in its transactions and by `Put`"),
    ] {
        let (code, text) = scratch.write("flow.yaml", flow).penstock(&["validate", "flow.yaml"]);
        assert!(code == 1 && text.contains(message), "{text}");
    }
}

#[test]
fn the_storage_of_content_is_set_through_the_api_applies_at_once_and_is_exported() {
    let scratch = Scratch::new();
    let (mut node, api) = (scratch.write("flow.yaml", NESTED).start("flow.yaml", &[]), scratch.api());
    let child = |group: &str| {
        let id = api.get(&format!("{group}/process-groups"))["processGroups"][0]["id"].clone();
        format!("/process-groups/{}", id.as_str().unwrap())
    };
    let (outer, key) = (child(ROOT_GROUP), "statelessContentStorageLocation");
    let inner = child(&outer);
    let body = api.revised(&inner, "component", json!({ key: "IN_MEMORY" }));
    api.refuses(&format!("PUT {inner}"), body, 400, "its content must be in `repository`");

    let is_latest_kept = |node: &mut Node| {
        let packed = |node: &Node| node.metric("penstock_component_flowfiles_in_total{component=\"Outer\"");
        let before = packed(node);
        node.until(|node| packed(node) > before + 1.0);
        let latest = format!("/provenance-events/latest/{}", crate::client::id(&api.processor("Pack")));
        let events = api.get(&latest)["latestProvenanceEvents"]["provenanceEvents"].clone();
        assert_eq!(events[0]["fileSizeBytes"], 12, "{events}");
        events[0]["outputContentAvailable"] == true
    };
    assert!(is_latest_kept(&mut node));
    api.change(&outer, json!({ key: "IN_MEMORY" }));
    assert_eq!(api.get(&inner)["component"][key], "IN_MEMORY");
    assert!(!is_latest_kept(&mut node));

    let exported: Value = api.get(&format!("{outer}/download"));
    assert_eq!(exported["flowContents"][key], "IN_MEMORY");
    let (code, yaml) = scratch.write("export.json", exported.to_string()).penstock(&["convert", "export.json"]);
    assert!(code == 0 && yaml.contains("content: memory"), "{yaml}");
}
