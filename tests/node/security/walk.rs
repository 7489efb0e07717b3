//! Every route that the node describes, tried on real things by a stranger, a reader and another tenant.
//!
//! The names and settings of the group `classified` all hold that word, its FlowFiles hold `payload`, and the users
//! who are not trying hold `undercover`.

use super::{Client, Secured, new, text};
use crate::client::id;
use serde_json::{Value, json};
use std::collections::{BTreeSet, HashMap};
use std::net::TcpListener;

const FLOW: &str = r##"
parameter-contexts:
  classified-context:
    parameters: { classified-name: classified value, key: { sensitive: true, value: hunter2 } }
reporting-tasks:
  classified-task: { type: SiteToSiteStatusReportingTask, enabled: false }
groups:
  Own:
    processors:
      Idle: { type: LogAttribute, enabled: false, routes: { success: drop } }
  classified:
    comments: classified comments
    parameter-context: classified-context
    services:
      classified-service: { type: StandardHttpContextMap }
    processors:
      classified-source:
        type: GenerateFlowFile
        schedule: 1 hour
        properties:
          Custom Text: "${literal('pay'):append('load')}"
          classified-attribute: "${literal('pay'):append('load')} #{classified-name}"
        routes: { success: classified-count }
      classified-count:
        type: UpdateCounter
        properties: { Counter Name: classified-counter }
        routes: { success: classified-warn }
      classified-warn:
        type: CompressContent
        penalty: 0 sec
        properties: { Mode: decompress, Compression Format: gzip }
        routes: { success: drop, failure: { to: classified-funnel, name: classified-queue } }
    funnels: { classified-funnel: {} }
    input-ports: { classified-in: { enabled: false } }
    output-ports: { classified-out: { enabled: false } }
    labels: [{ text: classified label }]
    remote-groups:
      classified-remote:
        urls: ["http://PEER/classified"]
        protocol: http
        input-ports: { classified-push: { enabled: false } }
        output-ports: { classified-pull: { enabled: false } }
"##;

const OPEN_TO_STRANGERS: [&str; 6] = [
    "GET /access/logout/complete",
    "GET /access/oidc/callback",
    "GET /access/oidc/logout",
    "GET /authentication/configuration",
    "GET /oauth2/authorization/consumer",
    "POST /access/token",
];

#[test]
fn no_route_changes_or_leaks_anything_for_a_stranger_a_reader_or_another_tenant() {
    let peer = TcpListener::bind("127.0.0.1:0").unwrap();
    let scratch = crate::harness::Scratch::new();
    scratch.write("flow.yaml", FLOW.replace("PEER", &peer.local_addr().unwrap().to_string()));
    crate::harness::tool("git", &["init", "-q", scratch.path("flows").to_str().unwrap()]);
    let node = Secured::start_in(scratch, crate::harness::free_port(), &["--flow-registry", "flows"]);
    let (root, own) =
        (format!("/process-groups/{}", text(&node.owner.get("/process-groups/root")["id"])), node.resource("Own"));
    let reader = node.user("reader", &["read /flow", &format!("read {root}")]);
    let aspects = ["", "/data", "/operation", "/provenance-data", "/policies"];
    let rights =
        Vec::from_iter(aspects.iter().flat_map(|it| ["read", "write"].map(|action| format!("{action} {it}{own}"))));
    let tenant = node.user("tenant", &Vec::from_iter(rights.iter().map(String::as_str).chain(["read /flow"])));
    let (admin, stranger) = (node.log_in("admin"), node.stranger());
    let things = Things::make(&node, &admin);
    let (before, description) = (things.state(&node), admin.ask("GET /openapi.json").json());

    let (mut faults, mut open, mut found) = (vec![], BTreeSet::new(), String::new());
    for (path, operations) in description["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let (route, is_get) = (format!("{} {path}", method.to_uppercase()), method == "get");
            let line = format!("{} {}?{}", method.to_uppercase(), things.fill(path), query(operation));
            let ask = |client: &Client| if is_get { client.ask(&line) } else { client.send(&line, &things.body) };
            let mut check = |who: &str, client: &Client, is_right: &dyn Fn(u16) -> bool, hidden: &[&str]| {
                let reply = ask(client);
                if !is_right(reply.status) || hidden.iter().chain(&["hunter2"]).any(|word| reply.body.contains(word)) {
                    faults.push(format!("{route} as {who}: {} {:.600}", reply.status, reply.body));
                }
                reply.body
            };
            let all = ["classified", "payload", "undercover"];
            if operation["security"] == json!([]) {
                check("a stranger", &stranger, &|status| (200..500).contains(&status), &all);
                open.insert(route);
                continue;
            }
            check("a stranger", &stranger, &|status| status == 401, &all);
            if route == "DELETE /access/logout" {
                continue;
            }
            // Anything but 403 could be a refusal of the body, from a handler that never asked who sent it.
            let is_right = |status| match status {
                403 => true,
                404 => path.ends_with("{requestId}"),
                200 => is_get && !path.ends_with("{requestId}"),
                _ => false,
            };
            check("a reader", &reader, &is_right, &all[1..]);
            check("another tenant", &tenant, &is_right, &all);
            if is_get {
                // As in NiFi, a lone node has no list of nodes.
                let right = if path.starts_with("/controller/cluster") { 409 } else { 200 };
                found += &check("the administrator", &admin, &|status| status == right, &[]);
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert_eq!(Vec::from_iter(open), OPEN_TO_STRANGERS);
    assert_eq!(things.state(&node), before);
    for word in [
        r#""sourceName":"classified-warn","sourceType""#,
        "classified value",
        "classified-counter",
        "payload",
        "undercover",
    ] {
        assert!(found.contains(word), "there was no `{word}` to leak");
    }
    assert_eq!(tenant.send(&format!("POST {own}/funnels"), &new(json!({}))).status, 201);
    assert_eq!(["GET /nothing", "PATCH /flow/about"].map(|line| stranger.ask(line).status), [401, 401]);
}

/// One real thing of each kind.
struct Things {
    /// By a parameter of a path with the segment before it, or by the parameter alone.
    ids: HashMap<String, String>,
    queue: String,
    /// It is valid for the routes that must read their body to know which right they need.
    body: Value,
}

impl Things {
    fn make(node: &Secured, admin: &Client) -> Things {
        let (owner, group, context) = (&node.owner, node.resource("classified"), node.resource("classified-context"));
        let canvas = &owner.get(&format!("/flow{group}"))["processGroupFlow"]["flow"];
        let is_held = |it: &&Value| it["component"]["name"] == "classified-queue";
        let queue = format!(
            "/connections/{}",
            text(&canvas["connections"].as_array().unwrap().iter().find(is_held).unwrap()["id"])
        );
        let source = owner.processor("classified-source");
        crate::harness::eventually(|| owner.queued(&queue) == 1);

        let mut ids = HashMap::new();
        let mut know = |key: &str, id: &str| ids.insert(key.to_owned(), id.to_owned());
        let (queues, own) = (format!("/flowfile-queues/{}", id(&queue)), node.resource("Own"));
        let definition = owner.get(&format!("{own}/download"));
        for (base, kind, body) in [
            (&queues, "drop-requests", json!({})),
            (&group, "empty-all-connections-requests", json!({})),
            (&queues, "listing-requests", json!({})),
            (&context, "update-requests", owner.revised(&context, "component", json!({}))),
            (
                &own,
                "replace-requests",
                json!({ "processGroupRevision": owner.get(&own)["revision"], "versionedFlowSnapshot": definition }),
            ),
        ] {
            let reply = admin.send(&format!("POST {base}/{kind}"), &body).json();
            let uri = reply.as_object().unwrap().values().find_map(|it| it["uri"].as_str()).unwrap();
            know(&format!("{kind}/{{requestId}}"), id(uri));
        }
        let template = owner.call(&format!("POST {group}/templates"), json!({ "name": "classified template" }));
        know("templates/{id}", text(&template["id"]));
        let revised =
            |group: &str| json!({ "processGroupRevision": owner.get(group)["revision"], "versionedFlow": {} });
        for group in [&group, &own] {
            owner.call(&format!("POST /versions{group}"), revised(group));
        }
        for kind in ["update-requests", "revert-requests"] {
            let reply = admin.send(&format!("POST /versions/{kind}{own}"), &revised(&own)).json();
            know(&format!("versions/{kind}/{{requestId}}"), text(&reply["request"]["requestId"]));
        }
        owner.set(&source, "STOPPED");
        owner.set(&source, "RUN_ONCE");
        crate::harness::eventually(|| owner.queued(&queue) == 1);
        owner.change(&source, json!({ "config": { "properties": { "added": "classified edit" } } }));

        let user = owner.create("/tenants", "users", json!({ "identity": "undercover user" }));
        let members = json!([{ "id": id(&user) }]);
        let team = owner.create("/tenants", "user-groups", json!({ "identity": "undercover group", "users": members }));
        let policy = owner.create("", "policies", json!({ "action": "write", "resource": group, "users": members }));
        for path in [
            &group,
            &context,
            &queue,
            &queues,
            &source,
            &user,
            &team,
            &policy,
            &node.resource("classified-task"),
            &node.resource("classified/classified-service"),
        ] {
            know(&format!("{}/{{id}}", path.split('/').nth(1).unwrap()), id(path));
        }
        let remote = &canvas["remoteProcessGroups"][0];
        let edit = &owner.get(&format!("/flow/history?sourceId={}", id(&source)))["history"]["actions"][0]["id"];
        let counter = owner.processor("classified-count");
        let latest =
            || owner.get(&format!("/provenance-events/latest/{}", id(&counter)))["latestProvenanceEvents"].take();
        crate::harness::eventually(|| latest()["provenanceEvents"][0].is_object());
        let event = latest()["provenanceEvents"][0].take();
        let lineage =
            json!({ "lineage": { "request": { "lineageRequestType": "FLOWFILE", "eventId": event["eventId"] } } });
        for (key, value) in [
            ("provenance/{requestId}", text(&admin.send("POST /provenance", &json!({})).json()["provenance"]["id"])),
            ("lineage/{requestId}", text(&admin.send("POST /provenance/lineage", &lineage).json()["lineage"]["id"])),
            ("lineage/{uuid}", text(&event["flowFileUuid"])),
            ("{eventId}", text(&event["id"])),
            ("{componentId}", id(&counter)),
            ("process-group/{id}", id(&group)),
            ("components/{id}", id(&source)),
            ("history/{id}", &edit.to_string()),
            ("funnels/{id}", text(&canvas["funnels"][0]["id"])),
            ("labels/{id}", text(&canvas["labels"][0]["id"])),
            ("input-ports/{id}", text(&canvas["inputPorts"][0]["id"])),
            ("output-ports/{id}", text(&canvas["outputPorts"][0]["id"])),
            ("remote-process-groups/{id}", text(&remote["id"])),
            ("input-ports/{portId}", text(&remote["component"]["contents"]["inputPorts"][0]["id"])),
            ("output-ports/{portId}", text(&remote["component"]["contents"]["outputPorts"][0]["id"])),
            ("counters/{id}", text(&owner.get("/counters")["counters"]["aggregateSnapshot"]["counters"][0]["id"])),
            ("flowfiles/{uuid}", id(&owner.listed(&queue)[0])),
            ("nodes/{id}", "any"),
            ("{action}", "write"),
            ("{resource}", &group[1..]),
            ("{registryId}", "git"),
            ("{bucketId}", "default"),
            ("{flowId}", "classified"),
            ("{group}", "any"),
            ("{artifact}", "any"),
            ("{version}", "any"),
        ] {
            know(key, value);
        }
        let mut body = new(json!({ "action": "read", "resource": group }));
        body["eventId"] = event["eventId"].clone();
        Things { ids, queue, body }
    }

    fn fill(&self, path: &str) -> String {
        let parts = Vec::from_iter(path.split('/'));
        let filled = parts.windows(2).map(|pair| match pair[1] {
            "{type}" if path.contains("service") => "StandardHttpContextMap",
            "{type}" if path.contains("reporting") => "SiteToSiteStatusReportingTask",
            "{type}" => "LogAttribute",
            part if part.starts_with('{') => {
                let known = self.ids.get(&path[1..]).or(self.ids.get(&pair.join("/"))).or(self.ids.get(part));
                known.unwrap_or_else(|| panic!("make a real {part} for {path} in `Things::make`"))
            }
            part => part,
        });
        filled.flat_map(|part| ["/", part]).collect()
    }

    /// All that a request could change.
    fn state(&self, node: &Secured) -> [Value; 6] {
        let owner = &node.owner;
        [
            owner.get("/penstock/flow"),
            owner.get("/flow/history")["history"]["actions"].take(),
            owner.get("/counters")["counters"]["aggregateSnapshot"]["counters"].take(),
            owner.get("/flow/bulletin-board")["bulletinBoard"]["bulletins"].take(),
            owner.listed(&self.queue).into(),
            std::fs::read_to_string(node.scratch.path("data/access/tenants")).unwrap().into(),
        ]
    }
}

/// The query that asks for the most.
fn query(operation: &Value) -> String {
    let names = operation["parameters"].as_array().unwrap().iter().filter(|it| it["in"] == "query");
    let pairs = names.map(|it| text(&it["name"])).filter_map(|name| {
        let value = match name {
            "q" => "e",
            "propertyName" => "added",
            "version" | "millis" => "1",
            _ if name == "recursive" || name.starts_with("include") => "true",
            _ => return None,
        };
        Some(format!("{name}={value}"))
    });
    Vec::from_iter(pairs).join("&")
}
