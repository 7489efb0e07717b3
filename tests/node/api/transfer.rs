//! Downloading, uploading and replacing groups.

use super::{EMPTY, start};
use crate::client::{Api, ROOT_GROUP};
use serde_json::{Value, json};

const FLOW: &str = "name: made
parameters: {text: hello, token: {value: hunter2, sensitive: true}}
services: {Map: {type: StandardHttpContextMap}}
groups:
  Inner:
    processors:
      Make: {type: GenerateFlowFile, schedule: 1 hour, properties: {Custom Text: '#{text}'}, routes: {success: Reply}}
      Reply: {type: HandleHttpResponse, enabled: false, properties: {HTTP Context Map: Map, HTTP Status Code: 200}}
      Call: {type: InvokeHTTP, enabled: false, properties: {Request Password: swordfish}}
";

fn upload(api: &Api, name: &str, file: &str) -> (u16, String) {
    let field =
        |name: &str, value: &str| format!("--B\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n");
    let form = field("groupName", name)
        + &field("positionX", "1.0")
        + &field("positionY", "2")
        + &field("file", file)
        + "--B--\r\n";
    let (status, reply) =
        api.send("POST /process-groups/root/process-groups/upload", "multipart/form-data; boundary=B", form.as_bytes());
    (status, String::from_utf8(reply).unwrap())
}

fn inner_group(api: &Api) -> String {
    format!(
        "/process-groups/{}",
        api.get("/process-groups/root/process-groups")["processGroups"][0]["id"].as_str().unwrap()
    )
}

#[test]
fn a_download_has_no_secrets_and_runs_where_it_is_uploaded_twice() {
    let (_scratch, _node, api) = start(FLOW);
    let alone = api.get(&format!("{}/download", inner_group(&api)));
    assert_eq!(alone["externalControllerServices"]["Map"]["name"], "Map");
    let text = api.get(&format!("{}/download?includeReferencedServices=True", inner_group(&api))).to_string();
    assert!(!text.contains("hunter2") && !text.contains("swordfish"), "{text}");

    let (_scratch, mut node, other) = start(EMPTY);
    for name in ["one", "two"] {
        let (status, reply) = upload(&other, name, &text);
        assert_eq!(status, 201, "{reply}");
        let group: Value = serde_json::from_str(&reply).unwrap();
        assert_eq!((&group["stoppedCount"], &group["runningCount"]), (&json!(1), &json!(0)));
    }
    assert_eq!(other.get("/flow/parameter-contexts")["parameterContexts"].as_array().unwrap().len(), 1);
    other.call(&format!("PUT /flow{ROOT_GROUP}"), json!({ "state": "RUNNING" }));
    for queue in ["one/Make/success/one/Reply", "two/Make/success/two/Reply"].map(|path| other.connection(path)) {
        node.until(|_| other.queued(&queue) == 1);
        assert_eq!(other.get(&format!("{}/content", other.listed(&queue)[0])), "hello");
    }
    assert_eq!(upload(&other, "yaml", FLOW).0, 201);
    assert!(matches!(upload(&other, "bad", "{\"flowContents\": ["), (400, _)));
}

#[test]
fn a_replacement_keeps_queues_and_secrets_and_orphans_nothing() {
    let (_scratch, mut node, api) = start(FLOW);
    let (group, queue) = (inner_group(&api), api.connection("Inner/Make/success/Inner/Reply"));
    node.until(|_| api.queued(&queue) == 1);
    let mut definition = api.get(&format!("{group}/download"));
    definition["flowContents"]["processors"][1]["name"] = "Answer".into();
    let body = |definition: &Value| json!({ "processGroupRevision": api.get(&group)["revision"], "versionedFlowSnapshot": definition });
    let line = format!("POST {group}/replace-requests");
    api.call(&line, body(&definition));
    assert_eq!((api.connection("Inner/Make/success/Inner/Answer"), api.queued(&queue)), (queue, 1));
    assert_eq!(api.get(&api.processor("Call"))["component"]["config"]["properties"]["Request Password"], "********");
    assert_eq!(api.get(&api.processor("Make"))["component"]["state"], "RUNNING");

    definition["flowContents"]["connections"] = json!([]);
    definition["flowContents"]["processors"][0]["autoTerminatedRelationships"] = json!(["success"]);
    api.refuses(&line, body(&definition), 409, "hold FlowFiles");
}
