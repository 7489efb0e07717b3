//! The outer layer of flow definitions, Registry snapshots and `flow.json`.

use super::importer::{Importer, finish, note};
use super::{binding, contexts, minifi_cpp};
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
        Some(_) if is_minifi_cpp(snapshot, root) => Format::MinifiCppJson,
        Some(_) => Format::FlowJson,
        None if is_wrapped || snapshot.get("flowContent").is_some() => Format::RegistrySnapshot,
        None => Format::FlowDefinition,
    };

    let dialect = if format.is_minifi_cpp() { CronDialect::Minifi } else { cron_dialect(root) };
    let mut importer = Importer::new(format, dialect, report);
    let mut flow = Flow { root: importer.root(root), ..Flow::default() };
    if format.is_minifi_cpp() {
        minifi_cpp::translate(&mut flow.root, "", report);
    }
    if let Some(mut fields) = fields {
        let [listed, providers] = ["parameterContexts", "parameterProviders"].map(|key| match fields.node(key) {
            Some(Node { value: Value::Map(by_name), .. }) => by_name.iter().map(|(_, node)| node).collect::<Vec<_>>(),
            list => list.iter().flat_map(|list| list.items()).collect(),
        });
        flow.contexts = contexts::read(&importer, &listed, &providers);
        importer.list_external(&mut fields, "externalControllerServices");
        let (tasks, services) = (fields.each("reportingTasks"), fields.each("controllerServices"));
        importer.add_reporting_tasks(&mut flow.root, &tasks, &services);
        instance_settings(fields);
    }
    binding::bind(&importer, &mut flow);
    Some((flow, format))
}

/// Ends the outer layer, which is the same in `flow.xml`.
pub(super) fn instance_settings(mut fields: Fields) {
    // Each context that has one says what becomes of it.
    fields.skip("parameterProviders");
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

/// The agent's own types tell it, or else the lack of all that NiFi writes about itself and its processors.
fn is_minifi_cpp(file: &Node, root: &Node) -> bool {
    let processors = root.get("processors").map_or(&[][..], Node::items);
    let is_agents =
        |processor: &Node| processor.get("type").and_then(Node::as_str).is_some_and(|it| it.contains(".minifi."));
    let is_bare = |processor: &Node| processor.get("bundle").or(processor.get("instanceIdentifier")).is_none();
    processors.iter().any(is_agents)
        || file.get("encodingVersion").is_none() && !processors.is_empty() && processors.iter().all(is_bare)
}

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
