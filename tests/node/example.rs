//! The README's example, and the other flows that come with the project.

use crate::harness::{ROOT, Scratch, free_port, tool};

#[test]
fn syslog_from_logger_and_http_from_curl_end_in_gzip_files() {
    let (scratch, syslog, http) = (Scratch::new(), free_port().to_string(), free_port());
    let options = ["--param", &format!("syslog-port={syslog}"), "--param", &format!("http-port={http}")];
    let mut node = scratch.start(&format!("{ROOT}/examples/edge-logs.yaml"), &options);
    for (priority, text) in [("user.info", "pump started"), ("user.err", "pump failed")] {
        tool("logger", &["--tcp", "-n", "127.0.0.1", "-P", &syslog, "-p", priority, text]);
    }
    tool("curl", &["-fsS", "-d", "valve open", &format!("http://127.0.0.1:{http}/logs")]);
    let archived =
        || scratch.files("out/archive").iter().map(|path| tool("zcat", &[path.to_str().unwrap()])).collect::<String>();
    node.until(|_| archived().lines().count() == 3);
    assert!(
        ["pump started\n", "pump failed\n", "valve open\n"].iter().all(|text| archived().contains(text)),
        "{}",
        archived()
    );
    let [urgent] = &scratch.files("out/urgent")[..] else { panic!("one message is urgent") };
    assert!(std::fs::read_to_string(urgent).unwrap().ends_with("pump failed"));
    assert_eq!(node.metric(r#"penstock_component_flowfiles_in_total{component="Triage""#), 2.0);
    node.until(|node| node.metric("penstock_acknowledge_seconds_count") >= 1.0);
    node.stop();
}

#[test]
fn the_benchmark_flows_are_valid() {
    for name in ["http", "lines", "syslog"] {
        let scratch = Scratch::new();
        let (code, text) =
            scratch.write("in/.keep", "").penstock(&["validate", &format!("{ROOT}/benches/workloads/{name}.yaml")]);
        assert_eq!(code, 0, "{text}");
    }
}
