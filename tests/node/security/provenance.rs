//! What each right shows of provenance, and no more.

use super::{Client, Secured, text};
use crate::client::id;
use crate::harness::eventually;
use serde_json::{Value, json};

const FLOW: &str = "
processors:
  Make: { type: GenerateFlowFile, schedule: 1 hour, properties: { Custom Text: hello }, routes: { success: Mark } }
  Mark: { type: UpdateAttribute, properties: { word: hidden }, routes: { success: Hold } }
  Hold: { type: LogAttribute, enabled: false }";

fn inquire(client: &Client, base: &str, key: &str, request: Value) -> Value {
    let mut reply = client.send(&format!("POST {base}"), &json!({ key: { "request": request } })).json()[key].take();
    while reply["finished"] != true {
        reply = client.ask(&format!("GET {base}/{}", text(&reply["id"]))).json()[key].take();
    }
    reply
}

fn search(client: &Client, terms: Value) -> Vec<Value> {
    let reply = inquire(client, "/provenance", "provenance", json!({ "searchTerms": terms }));
    reply["results"]["provenanceEvents"].as_array().unwrap().clone()
}

#[test]
fn an_event_shows_as_far_as_the_policies_of_its_component_allow() {
    let node = Secured::start(FLOW);
    let (mark, admin) = (node.resource("Mark"), node.log_in("admin"));
    eventually(|| search(&admin, json!({})).len() == 2);
    let event = search(&admin, json!({ "ProcessorID": "Mark" })).swap_remove(0);
    let path = format!("/provenance-events/{}", event["eventId"]);
    let user = node.user("user", &["read /flow", "read /provenance"]);
    let abilities = || {
        let shown = search(&user, json!({}));
        let graph = json!({ "lineageRequestType": "FLOWFILE", "uuid": event["flowFileUuid"] });
        let graph = inquire(&user, "/provenance/lineage", "lineage", graph)["results"].to_string();
        assert!(shown.len() <= 1 && graph.contains("UNKNOWN") && !graph.contains("GenerateFlowFile"), "{graph}");
        let (shown, family) = (
            json!(shown).to_string(),
            user.ask(&format!("GET /penstock/lineage/{}", text(&event["flowFileUuid"]))).body,
        );
        let all = [&*shown, &family, &graph, &user.ask(&format!("GET {path}")).body].concat();
        let has = [
            all.contains("ATTRIBUTES_MODIFIED"),
            all.contains("Mark")
                || all.contains("UpdateAttribute")
                || !search(&user, json!({ "Relationship": "success" })).is_empty(),
            all.contains("hidden"),
            !search(&user, json!({ "word": "h*" })).is_empty(),
            user.ask(&format!("GET {path}/content/input")).body == "hello",
        ];
        String::from_iter(has.map(|has| if has { '+' } else { '-' }))
    };
    let replay = || user.send("POST /provenance-events/replays", &json!({ "eventId": event["eventId"] })).status;
    assert_eq!((abilities(), replay()), ("-----".into(), 403));
    for (right, expected) in [("read /provenance-data", "+----"), ("read ", "++---"), ("read /data", "+++++")] {
        node.grant("user", &format!("{right}{mark}"));
        assert_eq!((abilities(), replay()), (expected.into(), 403), "{right}");
    }
    node.grant("user", &format!("write /data{mark}"));
    assert_eq!(replay(), 201);

    let others = inquire(&admin, "/provenance", "provenance", json!({}));
    assert_eq!(user.ask(&format!("GET /provenance/{}", text(&others["id"]))).status, 404);
}

#[test]
fn the_events_of_a_deleted_component_do_not_fall_to_the_readers_of_its_group() {
    let node = Secured::start(&FLOW.replace("success: Hold", "success: drop"));
    let (owner, admin) = (&node.owner, node.log_in("admin"));
    let (mark, root) =
        (node.resource("Mark"), format!("/process-groups/{}", text(&owner.get("/process-groups/root")["id"])));
    let user = node.user("user", &["read /provenance", &format!("read /provenance-data{root}")]);
    let count = |client| search(client, json!({ "ProcessorID": id(&mark) })).len();
    eventually(|| count(&user) == 2);
    [&mark, &node.resource("Make")].into_iter().for_each(|path| drop(owner.set(path, "STOPPED")));
    owner.call(&owner.deletion(&owner.connection("Make/success/Mark")), Value::Null);
    owner.call(&owner.deletion(&mark), Value::Null);
    assert_eq!([count(&user), count(&admin)], [0, 2]);
}
