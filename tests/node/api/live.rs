//! Changing a flow while it runs: by its file, through the API, and back again.

use super::start;
use crate::client::{ROOT_GROUP, id};
use crate::harness::{free_port, request};
use serde_json::{Value, json};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[test]
fn a_hundred_edits_under_load_lose_and_repeat_nothing() {
    let port = free_port();
    let (scratch, mut node, api) = start(&format!(
        "parameters: {{mark: '0'}}
processors:
  Receive: {{type: ListenHTTP, properties: {{Listening Port: {port}}}, routes: {{success: Split}}}}
  Split:
    type: SplitText
    concurrent-tasks: 2
    properties: {{Line Split Count: 1}}
    routes: {{splits: Mark, original: drop, failure: drop}}
  Mark: {{type: UpdateAttribute, concurrent-tasks: 2, properties: {{mark: '#{{mark}}'}}, routes: {{success: Merge}}}}
  Merge:
    type: MergeContent
    properties:
      Minimum Number of Entries: 500
      Max Bin Age: 1 sec
      Delimiter Strategy: Text
      Demarcator: \"\\n\"
    routes: {{merged: Name, original: drop, failure: drop}}
  Name: {{type: UpdateAttribute, properties: {{filename: '${{uuid}}'}}, routes: {{success: Store}}}}
  Store: {{type: PutFile, properties: {{Directory: out}}, routes: {{success: drop, failure: Store}}}}"
    ));
    let processors = ["Receive", "Split", "Mark", "Merge", "Name", "Store"].map(|name| api.processor(name));
    let queue = api.connection("Mark/success/Merge");
    let context = format!("/parameter-contexts/{}", api.get(ROOT_GROUP)["parameterContext"]["id"].as_str().unwrap());
    let mut random = fastrand::Rng::with_seed(7);
    let mut edit = |round: u64| {
        let chosen = &processors[random.usize(..processors.len())];
        match round % 5 {
            0 => drop(api.change(&context, json!({ "parameters": [{ "parameter": { "name": "mark", "value": round + 1 } }] }))),
            1 => drop(api.change(chosen, json!({ "config": { "penaltyDuration": format!("{round} sec") } }))),
            2 => drop(["STOPPED", "RUNNING"].map(|state| api.set(chosen, state))),
            3 => drop(api.change(&queue, json!({ "backPressureObjectThreshold": 1000 + round, "prioritizers": if round.is_multiple_of(2) { vec![] } else { vec!["NewestFlowFileFirst"] } }))),
            _ => {
                // A detour through a new funnel, which goes again once it has drained.
                let funnel = api.create(ROOT_GROUP, "funnels", json!({}));
                api.connect(ROOT_GROUP, &funnel, "", &processors[3]);
                api.change(&queue, json!({ "destination": { "id": id(&funnel) } }));
                api.change(&queue, json!({ "destination": { "id": id(&processors[3]) } }));
                while api.attempt(&api.deletion(&funnel), Value::Null).0 != 200 {
                    std::thread::sleep(std::time::Duration::from_millis(20));
                }
            }
        }
    };
    let is_done = AtomicBool::new(false);
    let send = |sender: usize| {
        let (mut acknowledged, mut in_doubt) = (vec![], vec![]);
        for batch in (0..).take_while(|_| !is_done.load(Relaxed)) {
            let lines: Vec<_> = (0..20).map(|line| format!("{sender}-{batch}-{line}")).collect();
            match request(port, "POST", "/contentListener", lines.join("\n").as_bytes()) {
                Some((200, _)) => acknowledged.extend(lines),
                _ => in_doubt.extend(lines),
            }
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        (acknowledged, in_doubt)
    };
    let (acknowledged, in_doubt): (Vec<_>, Vec<_>) = std::thread::scope(|threads| {
        let senders = [0, 1, 2].map(|sender| threads.spawn(move || send(sender)));
        let edited = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| (0..100).for_each(&mut edit)));
        is_done.store(true, Relaxed);
        edited.unwrap();
        senders.map(|sender| sender.join().unwrap()).into_iter().unzip()
    });
    node.until(|_| api.get("/flow/status")["controllerStatus"]["flowFilesQueued"] == 0);
    node.stop();

    let texts: Vec<_> = scratch.files("out").iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
    let mut stored: Vec<_> = texts.iter().flat_map(|text| text.lines()).collect();
    stored.sort();
    assert_eq!(stored.windows(2).find(|pair| pair[0] == pair[1]), None, "a line was repeated");
    let in_doubt: std::collections::HashSet<_> = in_doubt.concat().into_iter().collect();
    stored.retain(|line| !in_doubt.contains(*line));
    let mut acknowledged = acknowledged.concat();
    acknowledged.sort();
    assert!(acknowledged.len() > 1000 && stored == acknowledged, "{} stored of {}", stored.len(), acknowledged.len());
    println!("{} lines", stored.len());
}

fn pair(first: &str, second: &str) -> String {
    format!(
        "processors:
  First: {{type: GenerateFlowFile, schedule: 1 hour, properties: {{Custom Text: {first}}}, routes: {{success: Hold}}}}
  Second: {{type: GenerateFlowFile, schedule: 1 hour, properties: {{Custom Text: {second}}}, routes: {{success: Hold}}}}
  Hold: {{type: LogAttribute, enabled: false}}"
    )
}

#[test]
fn a_hangup_restarts_only_what_changed_and_a_bad_file_changes_nothing() {
    let (scratch, mut node, api) = start(&pair("a", "b"));
    // Each makes one FlowFile whenever it starts.
    let queues = ["First", "Second"].map(|name| api.connection(&format!("{name}/success/Hold")));
    let queued = || queues.each_ref().map(|queue| api.queued(queue));
    node.until(|_| queued() == [1, 1]);
    scratch.write("flow.yaml", pair("a", "c"));
    node.signal(rustix::process::Signal::HUP);
    node.until(|node| node.log().contains("reloaded") && queued()[1] == 2);

    scratch.write("flow.yaml", pair("a", "c").replace("Custom Text: a", "Batch Size: many"));
    node.signal(rustix::process::Signal::HUP);
    node.until(|node| node.log().contains("the flow stays as it was") && node.log().contains("flow.yaml:2"));
    scratch.write("flow.yaml", pair("a", "c").replace("success: Hold", "success: drop"));
    let (code, text) = scratch.penstock(&["flow", "reload"]);
    assert!(code == 1 && text.contains("2 in Second/success/Hold"), "{text}");
    assert_eq!(queued(), [1, 2]);
}

#[test]
fn edits_outlast_a_restart_can_be_undone_and_clash_with_a_changed_file() {
    let (scratch, node, api) = start(&pair("a", "b"));
    let first = api.processor("First");
    let text = || api.get(&first)["component"]["config"]["properties"]["Custom Text"].clone();
    for value in ["one", "two"] {
        api.change(&first, json!({ "config": { "properties": { "generate-ff-custom-text": value } } }));
    }
    drop(node);
    let node = scratch.start("flow.yaml", &[]);
    assert_eq!(text(), "two");
    let history = scratch.penstock(&["flow", "history"]).1;
    assert!(
        history.contains("local user") && history.ends_with("Configure First: Custom Text: one -> two\n"),
        "{history}"
    );
    assert_eq!((scratch.penstock(&["flow", "undo"]).0, text()), (0, json!("one")));
    assert_eq!((scratch.penstock(&["flow", "undo"]).0, text()), (0, json!("a")));
    assert!(scratch.penstock(&["flow", "undo"]).1.contains("no edit to undo"));
    assert_eq!((scratch.penstock(&["flow", "undo", "3"]).0, text()), (0, json!("two")));
    assert!(scratch.penstock(&["flow", "show"]).1.contains("Custom Text: two"));
    node.stop();

    scratch.write("flow.yaml", pair("filed", "b"));
    let (code, message) = scratch.penstock(&["run", "flow.yaml", "--health", "off"]);
    assert!(code == 1 && message.contains("--take file"), "{message}");
    let node = scratch.start("flow.yaml", &["--take", "running"]);
    assert_eq!(text(), "two");
    assert_eq!((scratch.penstock(&["flow", "reload", "--take", "file"]).0, text()), (0, json!("filed")));
    node.stop();
}
