//! The REST API through a node's control socket, where the test has every right.

use crate::harness::Scratch;
use serde_json::{Value, json};
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

pub struct Api(PathBuf);

impl Scratch {
    pub fn api(&self) -> Api {
        Api(self.path("data/control.sock"))
    }
}

impl Api {
    /// `line` is a method, and a path after `/nifi-api`.
    pub fn send(&self, line: &str, content_type: &str, body: &[u8]) -> (u16, Vec<u8>) {
        let (line, length) = (line.replacen(' ', " /nifi-api", 1), body.len());
        let head = format!(
            "{line} HTTP/1.0\r\nHost: test\r\nContent-Type: {content_type}\r\nContent-Length: {length}\r\n\r\n"
        );
        let (mut stream, mut reply) = (UnixStream::connect(&self.0).unwrap(), vec![]);
        stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        stream.read_to_end(&mut reply).unwrap();
        let start = reply.windows(4).position(|window| window == b"\r\n\r\n").unwrap() + 4;
        (String::from_utf8_lossy(&reply[9..12]).parse().unwrap(), reply.split_off(start))
    }

    pub fn attempt(&self, line: &str, body: Value) -> (u16, String) {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let (status, reply) = self.send(line, "application/json", body.as_bytes());
        (status, String::from_utf8(reply).unwrap())
    }

    /// It must succeed.
    #[track_caller]
    pub fn call(&self, line: &str, body: Value) -> Value {
        let (status, reply) = self.attempt(line, body);
        assert!(status < 300, "{line}: {status} {reply}");
        serde_json::from_str(&reply).unwrap_or(reply.into())
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call(&format!("GET {path}"), Value::Null)
    }

    /// It must be refused with this status, and with these words in the message.
    #[track_caller]
    pub fn refuses(&self, line: &str, body: Value, status: u16, words: &str) {
        let reply = self.attempt(line, body);
        assert!(reply.0 == status && reply.1.contains(words), "{line}: {reply:?}");
    }

    /// Gives the new element's path, such as `/processors/ID`.
    #[track_caller]
    pub fn create(&self, group: &str, kind: &str, component: Value) -> String {
        let entity =
            self.call(&format!("POST {group}/{kind}"), json!({ "revision": { "version": 0 }, "component": component }));
        format!("/{kind}/{}", entity["id"].as_str().unwrap())
    }

    #[track_caller]
    pub fn connect(&self, group: &str, from: &str, relationship: &str, to: &str) -> String {
        let ends = json!({ "source": { "id": id(from) }, "destination": { "id": id(to) }, "selectedRelationships": [relationship] });
        self.create(group, "connections", ends)
    }

    #[track_caller]
    pub fn change(&self, path: &str, component: Value) -> Value {
        self.call(&format!("PUT {path}"), self.revised(path, "component", component))
    }

    #[track_caller]
    pub fn set(&self, path: &str, state: &str) -> Value {
        self.call(&format!("PUT {path}/run-status"), self.revised(path, "state", state.into()))
    }

    /// The request that deletes it as it now is.
    pub fn deletion(&self, path: &str) -> String {
        format!("DELETE {path}?version={}", self.get(path)["revision"]["version"])
    }

    /// A body with an element's latest revision, and one more field.
    pub fn revised(&self, path: &str, key: &str, value: Value) -> Value {
        json!({ "revision": self.get(path)["revision"], key: value })
    }

    /// The path of a processor, anywhere in the flow.
    #[track_caller]
    pub fn processor(&self, name: &str) -> String {
        let all = self.get("/process-groups/root/processors?includeDescendantGroups=true");
        let found = all["processors"].as_array().unwrap().iter().find(|it| it["component"]["name"] == name);
        format!("/processors/{}", found.expect(name)["id"].as_str().unwrap())
    }

    /// The path of a connection, by such as `Receive/success/Triage`.
    #[track_caller]
    pub fn connection(&self, names: &str) -> String {
        let all = self.get("/penstock/connections");
        let found = all["connections"].as_array().unwrap().iter().find(|it| it["path"] == names);
        format!("/connections/{}", found.expect(names)["id"].as_str().unwrap())
    }

    pub fn queued(&self, connection: &str) -> u64 {
        self.get(connection)["status"]["aggregateSnapshot"]["flowFilesQueued"].as_u64().unwrap()
    }

    /// The paths of the FlowFiles at the front of a connection.
    pub fn listed(&self, connection: &str) -> Vec<String> {
        let queue = format!("/flowfile-queues/{}", id(connection));
        let listing = self.call(&format!("POST {queue}/listing-requests"), Value::Null);
        let files = listing["listingRequest"]["flowFileSummaries"].as_array().unwrap().iter();
        files.map(|file| format!("{queue}/flowfiles/{}", file["uuid"].as_str().unwrap())).collect()
    }
}

pub const ROOT_GROUP: &str = "/process-groups/root";

pub fn id(path: &str) -> &str {
    path.rsplit('/').next().unwrap()
}
