use penstock_flow::model::*;
use penstock_flow::{NifiType, write_definition, write_yaml};
use serde_json::{Value, json};

use crate::{EVERYTHING, SAMPLES, flow, lines};

#[test]
fn yaml_reads_back_equal() {
    for sample in SAMPLES {
        assert_eq!(flow(write_yaml(&flow(sample))), flow(sample));
    }
}

#[test]
fn yaml_says_only_what_is_not_default() {
    let yaml = r#"name: small
processors:
  Tag:
    type: UpdateAttribute
    properties:
      mode: "0777"
      pattern: '^\d+'
      text: |
        one
        two
    routes:
      success: Tag (2)
  Tag (2):
    name: Tag
    type: UpdateAttribute
    routes:
      success: drop
"#;
    assert_eq!(write_yaml(&flow(yaml)), yaml);
}

#[test]
fn any_text_survives_as_a_name_a_key_or_a_value() {
    let long = "k".repeat(1100);
    let parts = [
        "a", "é", " ", "\n", "\n", "\t", "\r", ":", "#", "#{", "}", ",", "[", "-", "---", "?", "'", "\"", "\\", "|",
        "<<", "~", "null", "drop", "/", "0", "\0", "\u{85}", "\u{a0}", "\u{2028}", "\u{feff}", "😀", &long,
    ];
    let mut random = fastrand::Rng::with_seed(2);
    let template = flow("processors: { A: { type: T, routes: { s: B } }, B: { type: T, routes: { s: A } } }");
    for _ in 0..3000 {
        let mut text =
            || Text::from(&*String::from_iter((0..random.usize(1..6)).map(|_| *random.choice(&parts).unwrap())));
        let mut original = template.clone();
        original.external_services.push(text());
        for processor in &mut original.root.processors {
            processor.identity.name = text();
            processor.extension.properties.push(Property { name: text(), value: Some(text()) });
        }
        original.root.connections[0].relationships = vec![text()];
        assert_eq!(flow(write_yaml(&original)), original);
    }
}

fn nifi_type(name: &str) -> Option<NifiType> {
    Some(NifiType {
        class: format!("org.example.{name}"),
        service_properties: vec!["Reader".into()],
        ..NifiType::default()
    })
}

#[test]
fn a_definition_speaks_nifi() {
    let source =
        EVERYTHING.replace("Csv: { type", "Csv: { id: csv-1, type").replace("{ sensitive", "{ value: hush, sensitive");
    let original = flow(source);
    let (text, problems) = write_definition(&original, &nifi_type);
    assert_eq!(lines(&problems), ["unsupported 16:14: flow: NiFi 2 has no variables; make them parameters"]);
    assert!(!text.contains("hush"));

    let receive = &serde_json::from_str::<Value>(&text).unwrap()["flowContents"]["processors"][0];
    assert_eq!(receive["type"], "org.example.ListenHTTP");
    assert_eq!(receive["properties"]["Reader"], "csv-1");
    assert_eq!(receive["schedulingPeriod"], "0 0 12 ? * MON");
    assert_eq!((&receive["concurrentlySchedulableTaskCount"], &receive["runDurationMillis"]), (&json!(3), &json!(25)));

    let again = flow(text);
    assert_eq!(again.root.connections, original.root.connections);
    assert_eq!(again.root.remote_groups[0].input_ports, original.root.remote_groups[0].input_ports);
    assert_eq!(again.root.groups[0].stateless, original.root.groups[0].stateless);
    assert_eq!(again.root.processors[0].retry, original.root.processors[0].retry);
}

#[test]
fn what_nifi_lacks_is_named() {
    let original = flow(
        "processors: { A: { type: Ours, cron: 0 0 0 * * ? 2030, cron-dialect: quartz } }
remote-groups: { R: { urls: localhost } }",
    );
    let problems = lines(&write_definition(&original, &|_| None).1).join("\n");
    assert!(["no type `Ours`", "no years", "no QUIC"].iter().all(|cause| problems.contains(cause)), "{problems}");
}
