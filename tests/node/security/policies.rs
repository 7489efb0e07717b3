//! What each right gives, and no more.

use super::{Client, Secured, new, text};
use crate::client::id;
use serde_json::{Value, json};

const FLOW: &str = r##"
parameter-contexts:
  theirs: { parameters: { word: kept } }
  tools: { parameters: { program: /bin/true } }
services:
  Map: { type: StandardHttpContextMap }
groups:
  Team:
    processors:
      Tick: { type: GenerateFlowFile, schedule: 1 hour, routes: { success: Log } }
      Log: { type: LogAttribute, enabled: false, routes: { success: drop } }
    groups:
      Inner:
        input-ports: { In: { enabled: false } }
      Tools:
        parameter-context: tools
        processors:
          Run: { type: ExecuteProcess, enabled: false, properties: { Command: "#{program}" }, routes: { success: drop } }
"##;

fn change(node: &Secured, client: &Client, path: &str, component: Value) -> u16 {
    client.send(&format!("PUT {path}"), &node.owner.revised(path, "component", component)).status
}

#[test]
fn each_right_is_inherited_until_a_nearer_policy_takes_its_place() {
    let node = Secured::start(FLOW);
    let (team, tick, queue) =
        (node.resource("Team"), node.resource("Team/Tick"), node.owner.connection("Team/Tick/success/Team/Log"));
    let abilities = |client: &Client| {
        let stop = node.owner.revised(&tick, "state", "STOPPED".into());
        [
            client.ask(&format!("GET {tick}")).status,
            client.send(&format!("PUT {tick}/run-status"), &stop).status,
            change(&node, client, &tick, json!({ "comments": "seen" })),
            client.ask(&format!("POST /flowfile-queues/{}/listing-requests", id(&queue))).status,
            client.ask(&format!("POST /flowfile-queues/{}/drop-requests", id(&queue))).status,
        ]
        .map(|status| match status {
            200..300 => '+',
            403 => '-',
            _ => '?',
        })
        .iter()
        .collect::<String>()
    };
    let rights = [
        ("read ", "+----"),
        ("write /operation", "-+---"),
        ("write ", "-++--"),
        ("read /data", "---+-"),
        ("write /data", "----+"),
    ];
    let users = Vec::from_iter(
        rights.iter().zip(0..).map(|((right, _), n)| node.user(&format!("user{n}"), &[&format!("{right}{team}")])),
    );
    assert_eq!(Vec::from_iter(users.iter().map(abilities)), rights.map(|it| it.1));

    assert_eq!(node.owner.get(&format!("/policies/read{tick}"))["component"]["resource"], team.as_str());
    node.grant("user1", &format!("read {tick}"));
    let node = node.restart();
    let readers = || [0, 1].map(|n| users[n].ask(&format!("GET {tick}")).status);
    assert_eq!(readers(), [403, 200]);
    let own = format!("/policies/{}", text(&node.owner.get(&format!("/policies/read{tick}"))["id"]));
    node.owner.call(&node.owner.deletion(&own), Value::Null);
    assert_eq!(readers(), [200, 403]);
}

#[test]
fn restricted_components_need_their_own_right_by_whichever_route_they_come() {
    let node = Secured::start(FLOW);
    let (team, run, context) = (node.resource("Team"), node.resource("Team/Tools/Run"), node.resource("tools"));
    let rights = [&team, &context].map(|it| [format!("read {it}"), format!("write {it}")]).concat();
    let ann = node.user("ann", &Vec::from_iter(rights.iter().map(String::as_str)));
    let create = |kind: &str| ann.send(&format!("POST {team}/processors"), &new(json!({ "type": kind }))).status;
    let definition = node.owner.get(&format!("{}/download", node.resource("Team/Tools")));
    let attempts = || {
        let parameter = json!({ "parameters": [{ "parameter": { "name": "program", "value": "/bin/false" } }] });
        [
            create("ExecuteProcess"),
            ann.send(
                &format!("POST {team}/process-groups/import"),
                &json!({ "groupName": "Copy", "flowSnapshot": definition }),
            )
            .status,
            change(&node, &ann, &run, json!({ "config": { "properties": { "Command Arguments": "-x" } } })),
            change(&node, &ann, &context, parameter),
        ]
    };
    assert_eq!((attempts(), ["LogAttribute", "GetFile", "PutFile"].map(create)), ([403; 4], [201, 403, 403]));
    node.grant("ann", "write /restricted-components/execute-code");
    assert_eq!((attempts(), ["GetFile", "PutFile"].map(create)), ([201, 201, 200, 200], [403, 403]));
    node.grant("ann", "write /restricted-components");
    assert_eq!(["GetFile", "PutFile"].map(create), [201, 201]);
}

#[test]
fn a_tenant_cannot_draw_on_what_is_not_theirs() {
    let node = Secured::start(FLOW);
    let [team, inner, log] = ["Team", "Team/Inner", "Team/Log"].map(|name| node.resource(name));
    let ann = node.user("ann", &[&format!("read {team}"), &format!("write {team}")]);
    node.user("bob", &[&format!("read {inner}"), &format!("write {inner}")]);
    let service = json!({ "type": "HandleHttpResponse", "config": { "properties": { "HTTP Context Map": "Map" } } });
    let [source, destination] = [log, node.resource("Team/Inner/In")].map(|end| json!({ "id": id(&end) }));
    let ends = json!({ "source": source, "destination": destination, "selectedRelationships": ["success"] });
    let statuses = [
        ann.send(&format!("POST {team}/processors"), &new(service)).status,
        ann.send(&format!("POST {team}/connections"), &new(ends)).status,
        change(&node, &ann, &team, json!({ "parameterContext": { "id": id(&node.resource("theirs")) } })),
        ann.ask(&node.owner.deletion(&inner)).status,
        ann.ask(&format!("GET {team}/download")).status,
    ];
    assert_eq!(statuses, [403; 5]);
}

#[test]
fn no_setting_shows_a_parameter_that_its_user_may_not_see() {
    let flow = FLOW.replace("word: kept", "word: kept, program: kept, key: { sensitive: true, value: kept }");
    let node = Secured::start(&format!("{flow}parameter-context: theirs"));
    let (team, tick, tools) = (node.resource("Team"), node.resource("Team/Tick"), node.resource("Team/Tools"));
    let queue = node.owner.connection("Team/Tick/success/Team/Log");
    let ann = node.user("ann", &[&format!("read {team}"), &format!("write {team}"), "write /restricted-components"]);
    node.owner.set(&tick, "STOPPED");
    let attempts = |client: &Client, text: &str| {
        let replies = [
            (&tick, json!({ "config": { "schedulingPeriod": text } })),
            (&tick, json!({ "config": { "schedulingStrategy": "CRON_DRIVEN", "schedulingPeriod": text } })),
            (&queue, json!({ "flowFileExpiration": text })),
        ]
        .map(|(path, edit)| client.send(&format!("PUT {path}"), &node.owner.revised(path, "component", edit)));
        assert!(replies.iter().all(|reply| !reply.body.contains("kept")), "{replies:?}");
        replies
    };
    assert_eq!(attempts(&ann, "#{word}").map(|reply| reply.status), [403; 3]);
    assert_eq!(change(&node, &ann, &tools, json!({ "parameterContext": {} })), 403);
    assert!(attempts(&node.log_in("admin"), "#{key}").iter().all(|reply| reply.body.contains("`key` is sensitive")));
}

#[test]
fn the_administrator_of_a_group_sets_its_policies_and_no_others() {
    let node = Secured::start(FLOW);
    let (team, tick) = (node.resource("Team"), node.resource("Team/Tick"));
    let ann = node.user("ann", &[&format!("read /policies{team}"), &format!("write /policies{team}")]);
    let own = node.owner.get("/tenants/search-results?q=ANN")["users"].clone();
    let create = |resource: &str| {
        ann.send("POST /policies", &new(json!({ "action": "read", "resource": resource, "users": own })))
    };
    let made = create(&tick).json();
    assert_eq!(ann.ask(&format!("GET {tick}")).status, 200);
    assert!(made["component"]["users"][0]["component"].is_null(), "names need the right to read /tenants");
    for resource in ["/flow", "/policies", "/restricted-components", &node.resource("Map"), "/processors/Team/Tick"] {
        assert_eq!(create(resource).status, 403, "{resource}");
    }
    let line = format!("PUT /policies/{}", text(&made["id"]));
    let edit = |version, component| {
        ann.send(&line, &json!({ "revision": { "version": version }, "component": component })).status
    };
    assert_eq!(
        [edit(1, json!({ "resource": "/flow" })), edit(0, json!({ "users": [] })), edit(1, json!({ "users": [] }))],
        [400, 409, 200]
    );
    let last = &node.owner.get("/flow/history")["history"]["actions"][0]["action"];
    assert_eq!(
        [&last["userIdentity"], &last["sourceType"], &last["actionDetails"]["previousValue"]],
        ["ann", "AccessPolicy", "ann"]
    );
}

#[test]
fn a_policy_that_would_do_nothing_is_refused() {
    let node = Secured::start(FLOW);
    let port = node.resource("Team/Inner/In");
    for (resource, status, words) in [
        ("/flows".into(), 400, "is not a resource"),
        ("/process-groups/root".into(), 404, "/resources"),
        ("/processors/Team/Tick".into(), 404, "/resources"),
        (format!("/processors/{}", id(&port)), 404, "/resources"),
        (format!("/data-transfer{port}"), 400, "`allow`"),
    ] {
        node.owner.refuses("POST /policies", new(json!({ "action": "write", "resource": resource })), status, words);
    }
}

#[test]
fn a_group_of_users_gives_its_rights_to_its_members_while_they_are() {
    let node = Secured::start(FLOW);
    let ann = node.user("ann", &[]);
    let user = node.owner.get("/tenants/search-results?q=ann")["users"][0].clone();
    let staff = format!(
        "/tenants{}",
        node.owner.create("/tenants", "user-groups", json!({ "identity": "staff", "users": [user] }))
    );
    node.grant("staff", "read /counters");
    assert_eq!(
        ann.ask("GET /flow/current-user").json()["countersPermissions"],
        json!({ "canRead": true, "canWrite": false })
    );
    let shown = &node.owner.get(&format!("/tenants/users/{}", text(&user["id"])))["component"];
    assert_eq!(
        [&shown["userGroups"][0]["component"]["identity"], &shown["accessPolicies"][0]["component"]["resource"]],
        ["staff", "/counters"]
    );
    assert_eq!(ann.ask("GET /counters").status, 200);
    node.owner.change(&staff, json!({ "users": [] }));
    assert_eq!(ann.ask("GET /counters").status, 403);
    node.owner.refuses("POST /tenants/users", new(json!({ "identity": "ann" })), 409, "already exists");
    node.owner.call(&node.owner.deletion(&staff), Value::Null);
    assert_eq!(node.owner.get("/tenants/user-groups")["userGroups"], json!([]));
}
