//! The outer layer of flow definitions, Registry snapshots and `flow.json`.

use super::importer::{Importer, finish, note, refuse_reporting_tasks};
use super::{binding, contexts};
use crate::Format;
use crate::document::{Fields, Node, Value};
use crate::model::{CronDialect, Flow};
use crate::problem::Report;

/// `None` if this is none of those formats.
pub fn read_json(file: &Node, report: &Report) -> Option<(Flow, Format)> {
    let mut snapshot = file;
    while let Some(inner) =
        ["content", "flowSnapshot", "versionedFlowSnapshot"].iter().find_map(|key| snapshot.get(key))
    {
        snapshot = inner;
    }
    let is_wrapped = !std::ptr::eq(snapshot, file);
    let mut fields = ROOT.split('|').find_map(|key| snapshot.get(key)).map(|_| Fields::new(snapshot, "", report));
    let root = match &mut fields {
        Some(fields) => fields.node(ROOT)?,
        // Early Registry versions stored the bare group.
        None => Some(snapshot).filter(|node| node.get("identifier").and(node.get("processors")).is_some())?,
    };
    let format = match snapshot.get("rootGroup") {
        Some(_) => Format::FlowJson,
        None if is_wrapped || snapshot.get("flowContent").is_some() => Format::RegistrySnapshot,
        None => Format::FlowDefinition,
    };

    let mut importer = Importer::new(format, cron_dialect(root), report);
    let mut flow = Flow { root: importer.root(root), ..Flow::default() };
    let mut external = Vec::new();
    if let Some(mut fields) = fields {
        let listed: Vec<&Node> = match fields.node("parameterContexts") {
            Some(Node { value: Value::Map(by_name), .. }) => by_name.iter().map(|(_, node)| node).collect(),
            list => list.iter().flat_map(|list| list.items()).collect(),
        };
        flow.contexts = contexts::read(&importer, &listed);
        for (id, service) in fields.entries("externalControllerServices") {
            external.push((
                id.value.clone(),
                service.get("name").filter(|name| !name.is_blank()).and_then(Node::text).unwrap_or_else(|| id.clone()),
            ));
        }
        let tasks = fields.each("reportingTasks");
        refuse_reporting_tasks(&fields, tasks);
        note(&mut fields, "controllerServices", "services outside the root group serve only reporting tasks");
        instance_settings(fields);
    }
    binding::bind(&importer, &mut flow, &external);
    Some((flow, format))
}

/// Ends the outer layer, which is the same in `flow.xml`.
pub(super) fn instance_settings(mut fields: Fields) {
    note(&mut fields, "parameterProviders", "supply their parameters with --param");
    note(&mut fields, "flowAnalysisRules", "flows are not checked against such rules");
    note(&mut fields, "registries|templates", "they are not part of the running flow");
    note(
        &mut fields,
        "maxTimerDrivenThreadCount|maxEventDrivenThreadCount|maxThreadCount",
        "--shards sets the threads",
    );
    fields.skip("encodingVersion|flowEncodingVersion|snapshotMetadata|header|bucket|flow|latest");
    finish(fields);
}

const ROOT: &str = "flowContents|flowContent|rootGroup";

/// The files do not say which NiFi wrote them, but the versions of its own bundles do.
fn cron_dialect(root: &Node) -> CronDialect {
    let mut pending = vec![root];
    let mut votes_for_quartz = 0_i64;
    while let Some(group) = pending.pop() {
        let items = |key| group.get(key).map_or(&[][..], Node::items);
        pending.extend(items("processGroups"));
        for bundle in items("processors").iter().filter_map(|processor| processor.get("bundle")) {
            let text = |key| bundle.get(key).and_then(Node::as_str).unwrap_or_default();
            let weight = if text("group") == "org.apache.nifi" { 1000 } else { 1 };
            votes_for_quartz += if text("version").starts_with("1.") { weight } else { -weight };
        }
    }
    if votes_for_quartz > 0 { CronDialect::Quartz } else { CronDialect::Spring }
}
