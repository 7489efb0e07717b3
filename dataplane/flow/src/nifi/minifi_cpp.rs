//! Turns the C++ agent's processors into NiFi's, where the two share a name but not all else.
//!
//! Components know NiFi's defaults and spellings, and cannot tell whose flow they are in.

use crate::Kind;
use crate::model::{Extension, Group, Processor, Property, QueueLimits, Text, path};
use crate::problem::Report;

/// For a connection that states none.
pub fn queue_limits() -> QueueLimits {
    QueueLimits { back_pressure_count: "2000".into(), back_pressure_size: "100 MB".into(), ..QueueLimits::default() }
}

/// A type, a property in each of its spellings, and the agent's default.
const DEFAULTS: &[(&str, &str, &str)] = &[
    ("CompressContent", "Encapsulate in TAR", "true"),
    ("ConsumeKafka", "Kafka Brokers", "localhost:9092"),
    ("ConsumeMQTT", "Last Will Message", ""),
    ("GenerateFlowFile", "File Size", "1 kB"),
    ("GenerateFlowFile", "Data Format", "Binary"),
    ("GenerateFlowFile", "Unique FlowFiles", "true"),
    ("GetFile", "File Filter", ".*"),
    ("HashContent", "Hash Attribute|Hash Attribute Name", "Checksum"),
    ("HashContent", "Hash Algorithm", "SHA256"),
    ("InvokeHTTP", "Content-type|Content-Type|Request Content-Type", "application/octet-stream"),
    ("ListenHTTP", "Listening Port", "80"),
    ("ListenSyslog", "Listening Port|Port|TCP Port|UDP Port", "514"),
    ("ListenSyslog", "Parse Messages", "false"),
    ("MergeContent", "Delimiter Strategy", "Filename"),
    ("MergeContent", "Maximum number of Bins|Maximum Number of Bins", "100"),
    ("MergeContent", "Maximum Number of Entries", "4294967295"),
    ("PublishKafka", "Delivery Guarantee", "1"),
    ("PublishKafka", "Fail empty flow files", "true"),
    ("PublishKafka", "Kafka Key", "${uuid}"),
    ("PublishKafka", "Transactions Enabled", "false"),
    ("PublishMQTT", "Last Will Message", ""),
    ("PutFile", "Directory", "."),
    ("PutSplunkHTTP", "Scheme", "auto"),
    ("PutTCP", "Timeout", "15 seconds"),
    ("TailFile", "Input Delimiter", r"\n"),
    ("TailFile", "Rolling Filename Pattern", "${filename}.*"),
];

#[derive(Clone, Copy)]
enum Rule {
    Rename(&'static str),
    /// It is dropped with a note, for this reason.
    Tuning(&'static str),
    /// It is dropped unless this other property is set.
    OnlyWith(&'static str),
    /// It is dropped if it is empty or has this value, and is otherwise refused.
    RefuseUnless(&'static str),
}

const ONE_EACH: Rule = Rule::Tuning("each message is a FlowFile, however many come at once");

/// The properties that NiFi lacks or reads otherwise. Some would be taken for dynamic ones.
const PROPERTIES: &[(&str, &str, Rule)] = &[
    ("ExtractText", "Regex Mode", Rule::RefuseUnless("false")),
    ("InvokeHTTP", "invokehttp-proxy-username", Rule::Rename("Proxy Username")),
    ("InvokeHTTP", "Put Response Body in Attribute", Rule::Rename("Response Body Attribute Name")),
    ("InvokeHTTP", "Invalid HTTP Header Field Handling Strategy", Rule::OnlyWith("Attributes to Send")),
    ("ListenHTTP", "SSL Certificate", Rule::RefuseUnless("")),
    ("ListenHTTP", "SSL Certificate Authority", Rule::OnlyWith("SSL Certificate")),
    ("ListenHTTP", "SSL Minimum Version", Rule::OnlyWith("SSL Certificate")),
    ("ListenHTTP", "SSL Verify Peer", Rule::OnlyWith("SSL Certificate")),
    ("ListenSyslog", "Max Batch Size", ONE_EACH),
    ("ListenTCP", "Max Batch Size", ONE_EACH),
    ("ListenUDP", "Max Batch Size", ONE_EACH),
    ("RouteText", "Grouping Fallback Value", Rule::RefuseUnless("")),
    ("RouteText", "Segmentation Strategy", Rule::RefuseUnless("Per Line")),
];

/// A type, one of the agent's relationships, and those of NiFi's that it stands for.
const RELATIONSHIPS: &[(&str, &str, &[&str])] = &[
    ("ConsumeMQTT", "success", &["Message"]),
    ("ExtractText", "success", &["matched", "unmatched"]),
    ("InvokeHTTP", "success", &["Original"]),
    ("InvokeHTTP", "response", &["Response"]),
    ("InvokeHTTP", "retry", &["Retry"]),
    ("InvokeHTTP", "no retry", &["No Retry"]),
    ("InvokeHTTP", "failure", &["Failure"]),
];

pub fn translate(group: &mut Group, here: &str, report: &Report) {
    for processor in &mut group.processors {
        let (owner, kind) = (path(here, &processor.identity.name), processor.extension.short_type().to_owned());
        translate_properties(&mut processor.extension, &kind, &owner, report);
        let Processor { identity, retry, auto_terminated, .. } = processor;
        let outgoing = group.connections.iter_mut().filter(|connection| connection.source == identity.id);
        let lists = outgoing.map(|connection| &mut connection.relationships);
        for list in lists.chain(retry.iter_mut().map(|retry| &mut retry.relationships)).chain([auto_terminated]) {
            *list = list.iter().flat_map(|name| nifi_relationships(&kind, name)).collect();
        }
    }
    for child in &mut group.groups {
        let child_path = path(here, &child.identity.name);
        translate(child, &child_path, report);
    }
}

fn nifi_relationships(kind: &str, name: &Text) -> Vec<Text> {
    match RELATIONSHIPS.iter().find(|row| row.0 == kind && *name == row.1) {
        Some((.., names)) => names.iter().map(|nifi| Text::new(*nifi, name.at)).collect(),
        None => vec![name.clone()],
    }
}

fn translate_properties(extension: &mut Extension, kind: &str, owner: &str, report: &Report) {
    let given = extension.clone();
    extension.properties.retain_mut(|Property { name, value }| {
        let Some((.., rule)) = PROPERTIES.iter().find(|row| row.0 == kind && *name == row.1) else { return true };
        let value = value.as_deref().unwrap_or_default();
        match *rule {
            Rule::Rename(to) => name.value = to.into(),
            Rule::Tuning(reason) => report.note(owner, name.at, format!("`{name}` has no effect: {reason}")),
            Rule::OnlyWith(other) => return filled(&given, other).is_some(),
            Rule::RefuseUnless(plain) if value.is_empty() || value.eq_ignore_ascii_case(plain) => {}
            Rule::RefuseUnless(_) => {
                report.problem(owner, Kind::Unsupported, name.at, format!("`{name}`: this value is not supported"));
            }
        }
        matches!(rule, Rule::Rename(_))
    });
    for (_, names, value) in DEFAULTS.iter().filter(|row| row.0 == kind) {
        if !extension.properties.iter().any(|property| names.split('|').any(|name| property.name == name)) {
            extension.properties.push(property(names.split('|').next().unwrap_or(names), value));
        }
    }
    match kind {
        "ExtractText" => extract_whole_content(extension),
        "GenerateFlowFile" => drop_unused_text(extension, owner, report),
        _ => {}
    }
}

/// Outside its `Regex Mode`, the agent's ExtractText copies the content's start to one attribute.
fn extract_whole_content(extension: &mut Extension) {
    let Some(attribute) = filled(extension, "Attribute") else { return };
    let limit = filled(extension, "Size Limit").filter(|limit| *limit != "0").unwrap_or("2097152");
    extension.properties = vec![
        property(attribute, "(?s)(.*)"),
        property("Include Capture Group 0", "false"),
        property("Maximum Buffer Size", &format!("{limit} B")),
        property("Maximum Capture Group Length", limit),
    ];
}

/// NiFi refuses the combinations in which the agent passes over its `Custom Text`.
fn drop_unused_text(extension: &mut Extension, owner: &str, report: &Report) {
    let is = |name, value: &str| filled(extension, name).is_some_and(|text| text.eq_ignore_ascii_case(value));
    let is_passed_over = is("Data Format", "Binary") || is("Unique FlowFiles", "true");
    let is_unused = |it: &mut Property| it.name == "Custom Text" && (is_passed_over || it.value == Some("".into()));
    for Property { name, .. } in extension.properties.extract_if(.., is_unused).filter(|_| is_passed_over) {
        report.note(
            owner,
            name.at,
            "`Custom Text` has no effect without `Data Format: Text` and `Unique FlowFiles: false`",
        );
    }
}

fn filled<'e>(extension: &'e Extension, name: &str) -> Option<&'e str> {
    let property = extension.properties.iter().find(|property| property.name == name)?;
    property.value.as_deref().filter(|value| !value.is_empty())
}

fn property(name: &str, value: &str) -> Property {
    Property { name: name.into(), value: Some(value.into()) }
}
