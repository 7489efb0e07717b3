//! Data that a release wrote must open, whole, in every later one. The samples are never made again.

use crate::harness::{ROOT, Scratch, free_port, request, tool};

/// Two volumes, written by two shards and then by three, which were killed. They hold small and large content, swap
/// blocks, state, compressed provenance, a journal that no checkpoint covers, an edited flow, and a user with one right.
#[test]
fn version_1_opens_whole_and_runs_on() {
    let (scratch, port, volumes) = (Scratch::new(), free_port(), ["--data", "a", "--data", "b"]);
    let sample = format!("{ROOT}/tests/node/fixture/version-1.tar.xz");
    tool("tar", &["-xJf", &sample, "-C", scratch.path("").to_str().unwrap()]);
    let inspect = |what| scratch.penstock(&[&["inspect", what][..], &volumes].concat()).1;
    assert_eq!(inspect("verify").trim(), "9004 FlowFiles and 9021 events are sound; 0 FlowFiles are damaged");
    assert_eq!(inspect("events").matches(r#""type":"RECEIVE""#).count(), 5);

    let (parameter, api) = (format!("port={port}"), format!("127.0.0.1:{}", free_port()));
    let options = [&volumes[..], &["--param", &parameter, "--api", &api, "--take", "running"]].concat();
    let mut node = scratch.start(&format!("{ROOT}/tests/node/fixture/flow.yaml"), &options);
    let ask = |words: &[&str]| {
        let (status, output) = scratch.penstock(&[words, &volumes].concat());
        assert_eq!(status, 0, "{output}");
        output
    };
    assert!(ask(&["flow", "show"]).contains("an edit") && ask(&["flow", "history"]).contains("read /flow"));
    assert_eq!(ask(&["provenance", "search", "--type", "receive"]).matches("RECEIVE").count(), 5);
    ask(&["flow", "undo"]);
    assert!(!ask(&["flow", "show"]).contains("an edit"));

    let ca = scratch.path("a/access/ca.pem");
    node.until(|_| ca.exists());
    let curl = |path: &str, option: &str, value: &str| {
        tool("curl", &["-s", "--cacert", ca.to_str().unwrap(), option, value, &format!("https://{api}/nifi-api{path}")])
    };
    let token = curl("/access/token", "-d", "username=ann&password=a+sample+password");
    assert!(curl("/flow/about", "--oauth2-bearer", &token).contains(r#""about""#));

    ask(&["flow", "reload", "--take", "file"]);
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
