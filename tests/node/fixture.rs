//! Data that a release wrote must open, whole, in every later one. The samples are never made again.

use crate::harness::{ROOT, Scratch, free_port, request, tool};

/// Two volumes, written by two shards and then by three, which were killed. They hold small and large content, swap
/// blocks, state, compressed provenance, and a journal that no checkpoint covers.
#[test]
fn version_1_opens_whole_and_runs_on() {
    let (scratch, port, volumes) = (Scratch::new(), free_port(), ["--data", "a", "--data", "b"]);
    let sample = format!("{ROOT}/tests/node/fixture/version-1.tar.xz");
    tool("tar", &["-xJf", &sample, "-C", scratch.path("").to_str().unwrap()]);
    let inspect = |what| scratch.penstock(&[&["inspect", what][..], &volumes].concat()).1;
    assert_eq!(inspect("verify").trim(), "9004 FlowFiles and 9021 events are sound; 0 FlowFiles are damaged");
    assert_eq!(inspect("events").matches(r#""type":"RECEIVE""#).count(), 5);

    let parameter = format!("port={port}");
    let options = [&volumes[..], &["--param", &parameter]].concat();
    let mut node = scratch.start(&format!("{ROOT}/tests/node/fixture/flow.yaml"), &options);
    node.until(|_| scratch.files("out").len() == 5);
    let lines: String = (1..=9000).map(|number| format!("{number}\n")).collect();
    let large = "abcdefghi\n".repeat(60_000);
    for (name, content) in
        [("1-small", "größe"), ("2-large", &large), ("3-lines", &lines), ("4-empty", ""), ("5-last", "last")]
    {
        assert!(std::fs::read_to_string(scratch.path("out").join(name)).unwrap() == content, "{name}");
    }

    assert_eq!(request(port, "POST", "/in", b"new").unwrap().0, 200);
    node.until(|_| scratch.files("out").len() == 6);
    assert!(scratch.files("out")[5].file_name().unwrap().to_string_lossy().starts_with("6-"), "the count goes on");
    assert!(node.get("/health").contains(r#""status":"ok""#));
}
