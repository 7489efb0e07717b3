//! Secrets that are planted in every way, used, and then looked for everywhere.

use crate::client::{Api, ROOT_GROUP};
use crate::harness::Scratch;
use serde_json::{Value, json};
use std::io::{Read, Write};
use std::net::TcpListener;
use std::path::Path;

/// Each secret begins with it.
const MARK: &str = "PLANTED";

const FLOW: &str = "
parameter-context: files
parameter-contexts:
  environment: {provider: environment, parameters: {TOKEN: {sensitive: true}}}
  files: {provider: files, directory: secrets, inherits: [environment], parameters: {filed: {sensitive: true}}}
parameters: {port: 1, written: {value: PLANTED-written, sensitive: true}, given: {sensitive: true}}
processors:
  Make: {type: GenerateFlowFile, schedule: 1 hour, properties: {pried: '${TOKEN}'}, routes: {success: [Call, Run]}}
  Call:
    type: InvokeHTTP
    properties:
      HTTP URL: 'http://127.0.0.1:#{port}/'
      Request Username: me
      Request Password: PLANTED-password
      X-One: '#{written} #{given} #{filed} #{TOKEN}'
      X-Two: PLANTED-header
    sensitive: [X-Two]
    routes: {Original: Hold, Response: Hold, Retry: Hold, No Retry: Hold, Failure: Hold}
  Run:
    type: ExecuteStreamCommand
    properties:
      Command Path: 'false'
      Command Arguments Strategy: Dynamic Property Arguments
      command.argument.1: '#{written}'
      SECRET: PLANTED-variable
    sensitive: [SECRET]
    routes: {original: Hold, output stream: Hold, nonzero status: Hold}
  Hold: {type: LogAttribute, enabled: false}
";

#[test]
fn a_planted_secret_is_used_and_found_in_no_log_export_reply_or_file() {
    let (scratch, server) = (Scratch::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    scratch.write("flow.yaml", FLOW).write("secrets/filed", "PLANTED-filed\n");
    let port = format!("port={}", server.local_addr().unwrap().port());
    let mut command = scratch.command(&["run", "flow.yaml", "--param", &port, "--param", "given=PLANTED-given"]);
    command.args(["--log-level", "trace"]).env("TOKEN", "PLANTED-token");
    let (mut node, api) = (scratch.spawn(command), scratch.api());
    let next_request = || {
        let (mut stream, mut head) = (server.accept().unwrap().0, vec![]);
        while !head.ends_with(b"\r\n\r\n") {
            assert_eq!(Read::take(&mut stream, 1).read_to_end(&mut head).unwrap(), 1);
        }
        stream.write_all(b"HTTP/1.1 500 No\r\nConnection: close\r\nContent-Length: 0\r\n\r\n").unwrap();
        String::from_utf8(head).unwrap()
    };
    let head = next_request();
    assert!(
        head.contains("PLANTED-written PLANTED-given PLANTED-filed PLANTED-token") && head.contains("PLANTED-header"),
        "{head}"
    );

    let (call, mut seen) = (api.processor("Call"), String::new());
    let context = format!("/parameter-contexts/{}", api.get(ROOT_GROUP)["parameterContext"]["id"].as_str().unwrap());
    let config = |properties: Value, names: Value| json!({ "config": { "properties": properties, "sensitiveDynamicPropertyNames": names } });
    for (path, component) in [
        (
            &call,
            config(json!({ "Request Password": "PLANTED-again", "X-New": "PLANTED-new" }), json!(["X-New", "X-Two"])),
        ),
        (&context, json!({ "parameters": [{ "parameter": { "name": "written", "value": "PLANTED-changed" } }] })),
        // Each of these would show one.
        (&call, config(json!({}), json!([]))),
        (&call, config(json!({ "HTTP URL": "#{written}" }), Value::Null)),
        (&call, config(json!({ "X-New": "PLANTED-${a:PLANTED()}" }), Value::Null)),
        (&api.processor("Make"), config(json!({ "pried": "#{filed}" }), json!(["pried"]))),
        (&context, json!({ "parameters": [{ "parameter": { "name": "written", "sensitive": false } }] })),
    ] {
        seen += &api.attempt(&format!("PUT {path}"), api.revised(path, "component", component)).1;
    }
    ["STOPPED", "RUNNING"].iter().for_each(|state| drop(api.set(&api.processor("Make"), state)));
    let head = next_request();
    assert!(head.contains("PLANTED-changed") && head.contains("PLANTED-new"), "{head}");
    node.until(|_| {
        api.queued(&api.connection("Call/Retry/Hold")) == 2 && api.queued(&api.connection("Run/original/Hold")) == 2
    });

    seen += &every_reply(&api);
    for command in
        ["flow show", "flow history", "flow undo", "validate flow.yaml", "diagnostics", "top", "provenance search"]
    {
        let (status, output) = scratch.penstock(&Vec::from_iter(command.split(' ')));
        assert!(status == 0 || command.starts_with("validate"), "{command}: {output}");
        seen += &output;
    }
    seen += &(node.get("/metrics") + &node.get("/health") + &node.log());
    node.stop();
    seen += &scratch.penstock(&["inspect", "events"]).1;
    assert_eq!(scratch.penstock(&["inspect", "export", "data/exported"]).0, 0);
    assert!(seen.contains("********") && seen.contains("execution.command.args"));
    assert_eq!(seen.find(MARK).map(|at| &seen[at.saturating_sub(300)..at + 20]), None);
    assert!(search(&scratch.path("data")) > 10);
}

/// Each route that only reads, with the id of each element, and each FlowFile.
fn every_reply(api: &Api) -> String {
    let canvas = api.get("/flow/process-groups/root")["processGroupFlow"]["flow"].clone();
    let contexts = api.get("/flow/parameter-contexts")["parameterContexts"].clone();
    let entities =
        [&canvas["processors"], &canvas["connections"], &contexts].into_iter().flat_map(|it| it.as_array().unwrap());
    let ids: Vec<_> = entities.map(|it| it["id"].as_str().unwrap()).chain(["root"]).collect();
    let (description, mut paths) = (api.get("/openapi.json"), std::collections::BTreeSet::new());
    for (path, _) in description["paths"].as_object().unwrap().iter().filter(|it| it.1.get("get").is_some()) {
        paths.extend(ids.iter().map(|id| path.replace("{id}", id).replace(['{', '}'], "")));
    }
    paths.extend(
        ids.iter()
            .map(|id| format!("/connections/{id}"))
            .filter(|it| api.attempt(&format!("GET {it}"), Value::Null).0 == 200)
            .flat_map(|it| api.listed(&it)),
    );
    let query = "?q=planted&millis=1&includeInheritedParameters=true&recursive=true&propertyName=X-New";
    paths.iter().map(|path| api.attempt(&format!("GET {path}{query}"), Value::Null).1).collect()
}

/// Gives how many files it has searched.
fn search(path: &Path) -> usize {
    if path.is_dir() {
        return std::fs::read_dir(path).unwrap().map(|entry| search(&entry.unwrap().path())).sum();
    }
    let bytes = std::fs::read(path).unwrap_or_default();
    assert_eq!(memchr::memmem::find(&bytes, MARK.as_bytes()), None, "{path:?}");
    1
}
