//! The C++ agent's flows, where they differ from NiFi's.

use penstock_api::{Bundle, Component, Context, Driver, Entry, Registry, Relationship, Result};
use penstock_flow::model::*;
use penstock_flow::{Environment, Format, amend, compile, read, write_yaml};
use serde_json::json;

use crate::{assert_refused, flow, lines, properties, words};

fn config(processor: &str) -> String {
    format!("Flow Controller: {{ name: edge }}\nProcessors:\n  - {{ name: It, {processor} }}\n")
}

/// Each property as `name=value`, and how many notes there are.
fn translated(class: &str, given: &str) -> (String, usize) {
    let source = config(&format!("class: {class}, Properties: {{ {given} }}"));
    let root = flow(&source).root;
    let pairs = properties(&root.processors[0]).into_iter().map(|(name, value)| format!("{name}={}", value.unwrap()));
    (Vec::from_iter(pairs).join(", "), read(source.as_bytes()).notes.len())
}

#[test]
fn properties_become_nifis() {
    const TYPE: &str = "Content-type=application/octet-stream";
    const STRATEGY: &str = "Invalid HTTP Header Field Handling Strategy";
    let random = "File Size=1 kB, Data Format=Binary, Unique FlowFiles=true";
    let whole = "Include Capture Group 0=false, Maximum Buffer Size=9 B, Maximum Capture Group Length=9";
    for (class, given, expected, notes) in [
        ("ListenSyslog", "Port: 5514, Max Batch Size: 500", "Port=5514, Parse Messages=false", 1),
        ("ListenHTTP", "SSL Certificate: '', SSL Verify Peer: no", "Listening Port=80", 0),
        ("InvokeHTTP", "Put Response Body in Attribute: a", &format!("Response Body Attribute Name=a, {TYPE}"), 0),
        ("InvokeHTTP", &format!("{STRATEGY}: drop"), TYPE, 0),
        (
            "InvokeHTTP",
            &format!("{STRATEGY}: drop, Attributes to Send: a"),
            &format!("{STRATEGY}=drop, Attributes to Send=a, {TYPE}"),
            0,
        ),
        ("GenerateFlowFile", "Custom Text: a", random, 1),
        (
            "GenerateFlowFile",
            "Custom Text: a, Data Format: Text, Unique FlowFiles: false",
            "Custom Text=a, Data Format=Text, Unique FlowFiles=false, File Size=1 kB",
            0,
        ),
        ("ExtractText", "Attribute: a, Size Limit: 9, Regex Mode: false", &format!("a=(?s)(.*), {whole}"), 0),
        ("RouteText", "Segmentation Strategy: Per Line, rule: a", "rule=a", 0),
    ] {
        assert_eq!(translated(class, given), (expected.into(), notes));
    }
    assert_refused(config("class: ExtractText, Properties: { Regex Mode: true }"), "`Regex Mode`: this value is not");
}

#[test]
fn relationships_get_nifis_names_in_either_format() {
    let yaml = config("class: InvokeHTTP, auto-terminated relationships list: [success, response, no retry]")
        + "Connections: [{ source name: It, source relationship names: [failure, retry], destination name: It }]";
    let json = json!({ "rootGroup": {
        "processors": [{ "identifier": "it", "type": "a.InvokeHTTP", "autoTerminatedRelationships": ["success", "response", "no retry"] }],
        "connections": [{ "source": { "id": "it" }, "destination": { "id": "it" }, "selectedRelationships": ["failure", "retry"] }],
    }});
    for source in [yaml, json.to_string()] {
        let root = flow(source).root;
        assert_eq!(words(&root.processors[0].auto_terminated), ["No Retry", "Original", "Response"]);
        assert_eq!(words(&root.connections[0].relationships), ["Failure", "Retry"]);
        assert_eq!(root.connections[0].limits.back_pressure_count, "2000");
        assert_eq!(root.processors[0].schedule, Schedule::Timer("1 sec".into()));
    }
}

static BUNDLE: Bundle = Bundle { name: "test", components: &[Entry::driver::<Idle>()], ..Bundle::DEFAULT };

/// Does nothing.
#[derive(Component)]
#[component(input = Forbidden)]
struct Idle {
    /// A character.
    #[property("Mark")]
    _mark: Option<Mark>,
    /// Nothing.
    _success: Relationship,
    /// Nothing.
    _failure: Relationship,
}

struct Mark;

impl penstock_api::FromText for Mark {
    fn from_text(text: &str) -> Result<Mark, String> {
        text.parse::<char>().map(|_| Mark).map_err(|error| error.to_string())
    }
}

impl Driver for Idle {
    async fn run(&self, _: &Context) -> Result<()> {
        Ok(())
    }
}

#[test]
fn what_the_agent_passes_over_is_noted_and_left_out_of_the_yaml() {
    let registry = Registry { bundles: vec![&BUNDLE], ..Registry::default() };
    let environment = Environment { registry: &registry, overrides: &[], key: None };
    let source =
        config("class: Idle, Properties: { Mrak: a, Mark: '' }, auto-terminated relationships list: [success, gone]");
    let compiled = compile(source.as_bytes(), environment);
    let notes = lines(&compiled.notes).join("\n");
    assert!(
        compiled.notes.len() == 2 && notes.contains("`Mrak` has no effect") && notes.contains("`failure` has no route")
    );
    let plan = compiled.plan.unwrap();
    assert!(plan.components[plan.connections[0].destination].behaviour.is_none());

    let mut amended = flow(&source);
    amend(&mut amended, Format::MinifiCpp, environment);
    let yaml = write_yaml(&amended);
    assert!(flow(&yaml) == amended && compile(yaml.as_bytes(), environment).plan.is_some(), "{yaml}");

    let java = source.replace("class: Idle", "class: a.Idle") + "Core Properties: {}";
    assert_eq!(compile(java.as_bytes(), environment).problems.len(), 3);
}

#[test]
fn a_type_that_is_lacking_is_named_with_the_nearest() {
    let registry = Registry { bundles: vec![&BUNDLE], ..Registry::default() };
    let environment = Environment { registry: &registry, overrides: &[], key: None };
    for (class, advice) in
        [("ExecuteScript", "the nearest is `ExecuteStreamCommand`"), ("Idle.", "`Idle.`; did you mean `Idle`?")]
    {
        let problems = compile(config(&format!("class: {class}")).as_bytes(), environment).problems;
        assert!(problems[0].message.ends_with(advice), "{problems:?}");
    }
}
