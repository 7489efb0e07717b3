use penstock_flow::model::*;
use penstock_flow::read;

use crate::{EVERYTHING, assert_refused, flow, lines, properties, words};

#[test]
fn scalars_stay_as_typed_and_know_their_place() {
    let flow = flow(EVERYTHING);
    let receive = &flow.root.processors[0];
    let expected = [
        ("Mode", Some("0777")),
        ("Version", Some("1.10")),
        ("Answer", Some("no")),
        ("Unset", None),
        ("Empty", Some("")),
    ];
    assert_eq!(properties(receive)[2..], expected);
    assert_eq!(receive.extension.type_name.at, Place { line: 23, column: 11 });
}

#[test]
fn ids_are_paths_unless_given() {
    let flow = flow(EVERYTHING);
    let ids = |group: &Group| Vec::from_iter(group.connections.iter().map(|c| c.id.to_string()));
    let expected = [
        "Hub/Orders//Join",
        "Inner/Out//Join",
        "Join//store-1",
        "Receive/success/Hub/Logs",
        "Receive/success/Inner/In",
        "again",
    ];
    assert_eq!(ids(&flow.root), expected);
    assert_eq!(ids(&flow.root.groups[0]), ["Inner/In//Inner/Work", "Inner/Work/success/Inner/Out"]);
}

#[test]
fn routes_carry_their_settings_and_inherit_the_rest() {
    let flow = flow(EVERYTHING);
    let uplink = &flow.root.connections[3];
    assert_eq!(words(&uplink.relationships), ["success", "original"]);
    assert_eq!(uplink.limits.back_pressure_count, "7");
    assert_eq!(uplink.prioritizers, ["OldestFlowFileFirst", "PriorityAttribute"]);
    assert_eq!(words(&flow.root.processors[0].auto_terminated), ["failure"]);
    let inherited = QueueLimits { back_pressure_count: "500".into(), ..QueueLimits::default() };
    assert_eq!(flow.root.groups[0].connections[0].limits, inherited);
}

#[test]
fn every_problem_is_reported_and_the_rest_is_kept() {
    let reading = read(
        b"processors:
  Fetch:
    type: GetFile
    shedule: 1 sec
    enabled: maybe
    routes: { success: Wrte, failure: Write }
  Write: { properties: { a: 1, a: 2 } }
",
    );
    let expected = [
        "invalid 4:5: Fetch: unknown key `shedule`; did you mean `schedule`?",
        "invalid 5:14: Fetch: `enabled` is true or false, not `maybe`",
        "invalid 6:24: Fetch: nothing named `Wrte` takes FlowFiles in this group; did you mean `Write`?",
        "invalid 7:3: Write: `type` is missing",
        "invalid 7:32: flow: `a` is already given on line 7; remove or rename one",
    ];
    assert_eq!(lines(&reading.problems), expected);
    let root = reading.flow.unwrap().root;
    assert_eq!((root.processors.len(), root.connections.len()), (2, 1));
}

#[test]
fn valid_yaml_that_loses_a_value_is_refused() {
    let with = |rest: &str| format!("processors:\n  Ä:\n    type: T\n    {rest}\n");
    for (rest, cause) in [
        ("properties:\n      Dïr: #{out}", "as a comment"),
        ("properties:\n      Text: see #{out}", "as a comment"),
        ("properties: { Names: a,b }", "`b` has no colon"),
        ("properties: { Names: [a, b] }", "`Names` takes text"),
        ("properties: { Home: !env HOME }", "tag `!env`"),
        ("properties: { A: ${b} }", "needs quotes"),
        ("routes: { success: }", "leads nowhere"),
        ("routes: { success: [Ä, drop] }", "`drop` stands alone"),
        ("routes: { success: [Ä, Ä] }", "the id `Ä/success/Ä` also belongs"),
        ("routes: { a: drop, b: { to: Ä, also: a } }", "both dropped and routed"),
        ("routes: { a: { to: Ä, load-balance: by-attribute } }", "needs a `partition-attribute`"),
        ("schedule: 1 sec\n    cron: '@daily'", "not both"),
        ("\n---\nname: second", "a second YAML document"),
    ] {
        assert_refused(with(rest), cause);
    }
}

#[test]
fn anchors_and_merge_keys_work() {
    let flow = flow(
        "definitions: [&a { type: A, penalty: 1 sec }, &b { type: B, yield: 2 sec }]
processors:
  One: { penalty: 9 sec, <<: [*a, *b] }
  Two: *b",
    );
    let summary = |p: &Processor| format!("{} {} {}", p.extension.type_name, p.penalty, p.yield_duration);
    assert_eq!(Vec::from_iter(flow.root.processors.iter().map(summary)), ["A 9 sec 2 sec", "B 30 sec 2 sec"]);
}

#[test]
fn the_manuals_examples_are_valid() {
    let examples = Vec::from_iter(include_str!("../../../../docs/flows.md").split("```yaml").skip(1));
    assert!(!examples.is_empty());
    for example in examples {
        let flow = flow(example.split("```").next().unwrap());
        assert_eq!(penstock_flow::scopes(&flow, &[]).1, []);
    }
}
