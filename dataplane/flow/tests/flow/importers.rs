use penstock_flow::model::*;
use penstock_flow::{Format, Kind, decrypt, read, scopes};
use serde_json::{Value, json};

use crate::{DEFINITION, FLOW_XML, MINIFI, SAMPLES, TEMPLATE, assert_refused, flow, lines, properties, words};

fn definition() -> Value {
    serde_json::from_str(DEFINITION).unwrap()
}

#[test]
fn the_content_tells_the_format() {
    let formats = [Format::Native, Format::FlowDefinition, Format::Template, Format::FlowXml, Format::MinifiCpp];
    assert_eq!(SAMPLES.map(|sample| read(sample.as_bytes()).format.unwrap()), formats);
}

#[test]
fn a_definition_keeps_its_settings() {
    let flow = flow(DEFINITION);
    let call = &flow.root.processors[0];
    assert_eq!(call.schedule, Schedule::Cron { expression: "0 0 12 ? * 2".into(), dialect: CronDialect::Quartz });
    assert_eq!((call.primary_node_only, call.run_duration.as_str()), (true, "25 ms"));
    assert_eq!(call.extension.type_name.at, Place { line: 10, column: 53 });
    assert_eq!(call.retry.as_ref().map(|retry| (retry.attempts.as_str(), retry.backoff)), Some(("3", Backoff::Yield)));
    assert_eq!(words(&call.auto_terminated), ["Original"]);
    assert_eq!(flow.root.connections[0].limits.back_pressure_count, "5");
    assert!(flow.root.services[0].enabled);
    let values = Vec::from_iter(properties(call).into_iter().map(|(_, value)| value.unwrap()));
    assert_eq!(values, ["Csv", "Shared TLS", "#{url}", "", "😀", "#{Call.Authorization}"]);
}

#[test]
fn what_an_export_left_behind_must_be_supplied() {
    let mut flow = flow(DEFINITION);
    let problems = scopes(&flow, &[]).1;
    assert_eq!(Vec::from_iter(problems.iter().map(|problem| problem.kind)), [Kind::Environment; 2]);
    assert!(problems[0].message.contains("the service `Shared TLS` lies outside"));

    flow.root.services.extend(crate::flow("services: { Shared TLS: { type: T } }").root.services);
    assert_eq!(scopes(&flow, &[("Call.Authorization".into(), "x".into())]).1, []);
}

#[test]
fn a_service_whose_name_is_shared_is_referred_to_by_id() {
    let mut file = definition();
    let twin = json!({ "identifier": "twin", "name": "Csv", "type": "T" });
    file["flowContents"]["controllerServices"].as_array_mut().unwrap().push(twin);
    let flow = flow(file.to_string());
    let (scopes, reference) = (scopes(&flow, &[]).0, properties(&flow.root.processors[0])[0].1.unwrap());
    assert_eq!((scopes[0].service(reference), scopes[0].service("Csv")), (Some(&flow.root.services[0]), None));
}

#[test]
fn registry_snapshots_hold_the_same_flow() {
    let snapshot = json!({ "header": { "dataModelVersion": "3" }, "content": { "flowSnapshot": definition() } });
    assert_eq!(flow(snapshot.to_string()), flow(DEFINITION));

    // Without its context, the parameters that a flow uses are declared, so that they can be supplied.
    let early = json!({ "header": { "dataModelVersion": "2" }, "content": definition()["flowContents"] });
    let flow = flow(early.to_string());
    assert_eq!(flow.contexts[0].parameters, [Parameter { name: "url".into(), required: true, ..Parameter::default() }]);
}

#[test]
fn two_copies_of_one_versioned_group_get_distinct_ids() {
    let copy = |id: &str| {
        let mut group = definition()["flowContents"].take();
        group["identifier"] = json!(id);
        group
    };
    let flow = flow(json!({ "flowContents": { "processGroups": [copy("a"), copy("b")] } }).to_string());
    let ends = |group: &Group| format!("{} {}", group.connections[0].id, group.connections[0].source);
    assert_eq!(Vec::from_iter(flow.root.groups.iter().map(ends)), ["loop call", "b/loop b/call"]);
}

#[test]
fn settings_that_the_model_cannot_hold_are_refused_by_name() {
    let changed = |from: &str, to: &str| DEFINITION.replace(from, to);
    assert_refused(changed("\"retryCount\"", "\"teleport\""), "unsupported 19:44: Call: the setting `teleport`");
    assert_refused(
        changed("\"source\": { \"id\": \"call\"", "\"source\": { \"id\": \"gone\""),
        "source `gone` is not in",
    );
    assert_refused(MINIFI.replace("name: lines", "drop empty: true"), "`drop empty` is not supported");
    assert_refused(MINIFI.replace("[value: app.log]", "[value: a, value: b]"), "several values");
    assert_refused(format!("{MINIFI}Provenance Reporting: {{ port uuid: p }}"), "`port uuid` is not supported");
    let nested = json!({ "flowContents": { "processGroups": [{ "versionedFlowCoordinates": { "flowId": "f" } }] } });
    assert_refused(nested.to_string(), "kept in a registry");
}

#[test]
fn a_template_is_read() {
    let root = flow(TEMPLATE).root;
    let (tag, hub) = (&root.processors[0], &root.remote_groups[0]);
    assert_eq!(properties(tag), [("site", Some("#{site}")), ("gap", Some(" \r\n"))]);
    assert_eq!(tag.extension.annotation_data.as_deref(), Some("<criteria/>"));
    assert_eq!((&tag.schedule, tag.concurrent_tasks.as_str()), (&Schedule::default(), "1"));
    assert_eq!((words(&tag.auto_terminated), tag.identity.position), (vec!["failure"], Some(Point { x: 2, y: 2 })));
    assert_eq!(
        (hub.urls.len(), hub.transport, hub.input_ports[0].batch_count.as_deref()),
        (2, Transport::Raw, Some("5"))
    );
    assert_eq!(root.connections[0].destination, "near");
    assert_eq!(root.parameters, [Parameter { name: "site".into(), required: true, ..Parameter::default() }]);
}

#[test]
fn before_parameters_existed_their_syntax_was_plain_text() {
    let flow = flow(TEMPLATE.replace("encoding-version=\"1.3\"", "encoding-version=\"1.2\""));
    let value = properties(&flow.root.processors[0])[0].1.unwrap();
    assert_eq!(scopes(&flow, &[]).0[0].lookup.substitute(value).unwrap().unwrap(), "#{site}");
}

#[test]
fn flow_xml_is_read() {
    let flow = flow(FLOW_XML);
    let (root, log) = (&flow.root, &flow.root.processors[0]);
    assert_eq!((log.enabled, log.primary_node_only, log.run_duration.as_str()), (true, true, "25 ms"));
    assert_eq!((root.input_ports[0].public, root.services[0].enabled), (true, false));
    assert_eq!(root.connections[0].bends, [Point { x: 3, y: 4 }]);
    let lookup = &scopes(&flow, &[]).0[0].lookup;
    assert_eq!((lookup.get("in"), lookup.variables()["colour"].as_str()), (Ok(Some("./in")), "red"));
}

#[test]
fn each_minifi_agent_has_its_own_defaults() {
    let java = MINIFI.replace(".minifi.", ".").replace("class: PutFile", "class: a.PutFile") + "Core Properties: {}";
    for (source, dialect, count) in [(MINIFI, CronDialect::Minifi, "2000"), (&java, CronDialect::Quartz, "0")] {
        let root = flow(source).root;
        assert_eq!(root.processors[0].schedule, Schedule::Cron { expression: "*/5 * * * *".into(), dialect });
        assert_eq!(properties(&root.processors[0])[0], ("File to Tail", Some("app.log")));
        assert_eq!(root.connections[0].limits.back_pressure_count, count);
    }
    assert_eq!(properties(&flow(&java).root.processors[0]).len(), 1);
    let filled = [("Input Delimiter", Some(r"\n")), ("Rolling Filename Pattern", Some("${filename}.*"))];
    assert_eq!(properties(&flow(MINIFI).root.processors[0])[1..], filled);
}

#[test]
fn spaces_around_an_id_do_not_make_another() {
    assert_eq!(flow(DEFINITION.replace(r#""identifier": "root""#, r#""identifier": " root ""#)), flow(DEFINITION));
}

#[test]
fn a_group_may_name_the_services_outside_it() {
    let mut file = definition();
    file["flowContents"]["externalControllerServiceReferences"] = file["externalControllerServices"].take();
    assert_eq!(flow(file.to_string()), flow(DEFINITION));
}

#[test]
fn a_template_keeps_the_defaults_of_its_day() {
    let descriptors = "<descriptors>
        <entry><key>unset</key><value><defaultValue>then</defaultValue></value></entry>
        <entry><key>site</key><value><defaultValue>other</defaultValue></value></entry></descriptors><properties>";
    let root = flow(TEMPLATE.replace("<properties>", descriptors)).root;
    assert_eq!(
        properties(&root.processors[0]),
        [("site", Some("#{site}")), ("gap", Some(" \r\n")), ("unset", Some("then"))]
    );
}

#[test]
fn a_relationship_that_is_newer_than_the_file_follows_the_one_that_it_came_from() {
    let old = TEMPLATE.replace("UpdateAttribute", "ExecuteStreamCommand").replace(">success<", ">output stream<");
    assert_eq!(words(&flow(&old).root.connections[0].relationships), ["output stream", "nonzero status"]);
    let new = old.replace("</config>", "</config><relationships><name>nonzero status</name></relationships>");
    assert_eq!(words(&flow(new).root.connections[0].relationships), ["output stream"]);

    let instance = |version: &str| {
        let processor = format!(
            "<id>a</id><class>a.ExecuteStreamCommand</class><bundle><version>{version}</version></bundle>
            <autoTerminatedRelationship>output stream</autoTerminatedRelationship>"
        );
        let root =
            flow(format!("<flowController><rootGroup><processor>{processor}</processor></rootGroup></flowController>"))
                .root;
        root.processors[0].auto_terminated.len()
    };
    assert_eq!([instance("1.4.0.3-1"), instance("1.12.1")], [2, 1]);
}

#[test]
fn flow_json_opens_with_its_key() {
    // Encrypted by NiFi 2.3.0, with PBKDF2, with Argon2, and under another key. `old` is by OpenSSL, as NiFi 1 does it.
    let secrets = json!({
        "a": "enc{646c520a86b459f88da6b6466acce33a5e67acaa44cb4c33821ddfbeac4980385d3fd8f5c8aec34bbb79451e6b}",
        "b": "enc{47849b75cce950cdaee19fa6eaa6140a8eeadd87ee387b273328ddbf0c85c6e524860db8a98998a88853584f42}",
        "old": "enc{000102030405060708090a0b0c0d0e0f3920b65662b94625e03aeccd242bdc1b}",
        "c": "enc{55794eb4088b18beec07822b42ae18d5f7eb0a189c5ec4b0171c1cc320109bb370a65be3e3e7db60846af7f122}",
    });
    let processor =
        json!({ "identifier": "versioned", "instanceIdentifier": "own", "type": "T", "properties": secrets });
    let mut flow = flow(json!({ "rootGroup": { "processors": [processor] } }).to_string());
    assert_eq!(flow.root.processors[0].identity.id, "own");
    assert_eq!(lines(&scopes(&flow, &[]).1).iter().filter(|line| line.contains("is encrypted")).count(), 4);

    let problems = lines(&decrypt(&mut flow, "a-key-for-the-tests"));
    assert!(matches!(&problems[..], [only] if only.contains("`c`: the key does not open")), "{problems:?}");
    let opened = properties(&flow.root.processors[0]).into_iter().filter(|(_, value)| *value == Some("pässword one"));
    assert_eq!(Vec::from_iter(opened.map(|(name, _)| name)), ["a", "b", "old"]);
}

#[test]
fn whole_numbers_may_have_a_point() {
    fn with_points(value: &mut serde_json::Value) {
        match value {
            serde_json::Value::Number(number) => *value = number.as_f64().into(),
            serde_json::Value::Array(items) => items.iter_mut().for_each(with_points),
            serde_json::Value::Object(fields) => fields.values_mut().for_each(with_points),
            _ => {}
        }
    }
    let mut definition = serde_json::from_str(DEFINITION).unwrap();
    with_points(&mut definition);
    assert_eq!(flow(definition.to_string()), flow(DEFINITION));
}

#[test]
fn reporting_tasks_come_from_every_format_with_the_services_that_they_use() {
    const SSL: &str = "0a0a0a0a-0000-4000-8000-000000000001";
    let service =
        |id, name| json!({ "instanceIdentifier": id, "name": name, "type": "a.Ssl", "scheduledState": "ENABLED" });
    let json = json!({
        "encodingVersion": { "majorVersion": 2 },
        "rootGroup": { "instanceIdentifier": "root", "name": "flow" },
        "controllerServices": [service("other", "Unused"), service(SSL, "Keys")],
        "reportingTasks": [{
            "instanceIdentifier": "task", "name": "Report", "type": "a.Reporter", "componentType": "REPORTING_TASK",
            "properties": { "SSL Context Service": SSL }, "scheduledState": "RUNNING",
            "schedulingStrategy": "TIMER_DRIVEN", "schedulingPeriod": "7 sec",
        }],
    });
    let xml = format!(
        "<flowController encoding-version='1.4'><rootGroup><id>root</id><name>flow</name></rootGroup>
         <controllerServices><controllerService><id>{SSL}</id><name>Keys</name><class>a.Ssl</class><enabled>true</enabled>
         </controllerService></controllerServices>
         <reportingTasks><reportingTask><id>task</id><name>Report</name><comment/><class>a.Reporter</class>
         <schedulingPeriod>7 sec</schedulingPeriod><scheduledState>RUNNING</scheduledState>
         <schedulingStrategy>TIMER_DRIVEN</schedulingStrategy>
         <property><name>SSL Context Service</name><value>{SSL}</value></property><property><name>Unset</name></property>
         </reportingTask></reportingTasks></flowController>"
    );
    let expected = crate::flow(format!(
        "id: root\nservices: {{Keys: {{type: a.Ssl, id: {SSL}}}}}
reporting-tasks: {{Report: {{type: a.Reporter, id: task, schedule: 7 sec, properties: {{SSL Context Service: Keys}}}}}}"
    ));
    for file in [json.to_string(), xml, penstock_flow::write_yaml(&expected)] {
        assert_eq!(crate::flow(file), expected);
    }
    let minifi = crate::flow(format!(
        "{MINIFI}Provenance Reporting: {{scheduling strategy: CRON_DRIVEN, scheduling period: '0 * * * * ?', port name: p}}
Reporting Tasks: [{{name: Status, class: a.Status, Properties: {{Platform: edge}}}}]"
    ));
    let yaml = penstock_flow::write_yaml(&minifi);
    assert!(["Input Port Name: p", "cron: ", "Platform: edge"].iter().all(|words| yaml.contains(words)), "{yaml}");
    assert_eq!(crate::flow(yaml), minifi);
    assert_refused("groups: {Inner: {reporting-tasks: {A: {type: a.B}}}}", "unknown key `reporting-tasks`");
}
