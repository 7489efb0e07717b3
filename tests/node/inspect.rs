//! `penstock inspect` on a stopped node.

use crate::harness::{Scratch, free_port, request};
use serde_json::Value;

/// Three FlowFiles of 100 KB, of the letters a, b and c.
fn stopped_node(options: &[&str]) -> Scratch {
    let (scratch, port) = (Scratch::new(), free_port());
    let flow = format!(
        "processors:
  In: {{ type: ListenHTTP, properties: {{ Listening Port: {port}, Base Path: in }}, routes: {{ success: Log }} }}
  Log: {{ type: LogAttribute, enabled: false }}"
    );
    let node = scratch.write("flow.yaml", flow).start("flow.yaml", &[options, &["--shards", "1"]].concat());
    for letter in *b"abc" {
        assert_eq!(request(port, "POST", "/in", &[letter; 100_000]).unwrap().0, 200);
    }
    node.stop();
    scratch
}

#[test]
fn it_shows_verifies_repairs_and_exports() {
    let scratch = stopped_node(&[]);
    let queues: Value = serde_json::from_str(&scratch.penstock(&["inspect", "queues", "--json"]).1).unwrap();
    assert_eq!(
        (&queues["queues"][0]["name"], &queues["queues"][0]["content_bytes"]),
        (&"In/success/Log".into(), &300_000.into())
    );
    assert_eq!(scratch.penstock(&["inspect", "events"]).1.matches(r#""type":"RECEIVE""#).count(), 3);
    assert_eq!(scratch.penstock(&["inspect", "verify"]).0, 0);

    let segment = std::fs::File::options().write(true).open(&scratch.files("data/content")[0]).unwrap();
    std::os::unix::fs::FileExt::write_all_at(&segment, b"x", 150_000).unwrap();
    let (code, text) = scratch.penstock(&["inspect", "verify"]);
    assert!(code == 1 && text.contains("2 FlowFiles and 3 events are sound; 1 FlowFiles are damaged"), "{text}");
    assert!(scratch.penstock(&["inspect", "repair"]).1.contains("moved 1 FlowFiles"));
    let node = scratch.start("flow.yaml", &[]);
    assert!(
        node.get("/health").contains(r#""status":"degraded""#) && node.metric("penstock_quarantined_flowfiles") == 1.0
    );
    node.stop();

    assert_eq!(scratch.penstock(&["inspect", "repair", "--discard"]).0, 0);
    assert_eq!(scratch.penstock(&["inspect", "export", "copy"]).0, 0);
    let contents = scratch.files("copy").into_iter().filter(|path| path.extension().is_none());
    assert!(contents.map(|path| std::fs::read(path).unwrap()).eq([[b'a'; 100_000], [b'c'; 100_000]]));
    assert!(scratch.start("flow.yaml", &[]).get("/health").contains(r#""status":"ok""#));
}

#[test]
fn a_retired_volume_is_no_longer_missed() {
    let scratch = stopped_node(&["--data", "data", "--content-volume", "old"]);
    assert!(scratch.penstock(&["inspect"]).1.contains("old is missing"));
    assert_eq!(scratch.penstock(&["inspect", "retire", "old", "--data", "data", "--drain-volume", "old"]).0, 0);
    assert!(scratch.penstock(&["inspect", "verify"]).1.starts_with("3 FlowFiles and 3 events are sound"));
}
