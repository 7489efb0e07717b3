//! The outer layer of MiNiFi's `config.yml`, for the Java and the C++ agent.

use super::importer::{Importer, Owner, finish, note};
use super::{binding, contexts, minifi_cpp};
use crate::document::{Fields, Node};
use crate::model::{CronDialect, Flow, Identity, QueueLimits, ROOT_ID};
use crate::problem::Report;
use crate::{Format, Kind};

/// `None` if this is not such a file.
pub fn read_minifi(file: &Node, report: &Report) -> Option<(Flow, Format)> {
    file.get("MiNiFi Config Version").or(file.get("Flow Controller"))?;
    let unlimited =
        QueueLimits { back_pressure_count: "0".into(), back_pressure_size: "0 MB".into(), ..Default::default() };
    let (format, dialect, limits) = match is_java(file) {
        true => (Format::MinifiJava, CronDialect::Quartz, unlimited),
        false => (Format::MinifiCpp, CronDialect::Minifi, minifi_cpp::queue_limits()),
    };
    let mut importer = Importer::new(format, dialect, report);
    importer.predates_parameters = format == Format::MinifiJava;

    let mut fields = Fields::new(file, "", report);
    fields.absorb("Flow Controller");
    let identity = Identity {
        id: importer.id(&mut fields, Owner { id: "", path: "" }, ROOT_ID.into()),
        name: fields.or("name", "flow"),
        comments: fields.filled("comment"),
        position: None,
    };
    let mut root = importer.group(&mut fields, identity, &limits);
    if format == Format::MinifiCpp {
        minifi_cpp::translate(&mut root, "", report);
    }
    importer.add_reporting_tasks(&mut root, &fields.each("Reporting Tasks"), &[]);
    let provenance = fields.node("Provenance Reporting").filter(|node| !node.is_blank());
    root.reporting_tasks.extend(provenance.map(|node| importer.provenance_reporting(node)));
    let contexts = contexts::read(&importer, &fields.each("Parameter Contexts"), &[]);
    agent_settings(fields);
    let mut flow = Flow { root, contexts, ..Flow::default() };
    binding::bind(&importer, &mut flow);
    Some((flow, format))
}

const JAVA_SECTIONS: &str =
    "Core Properties|FlowFile Repository|Content Repository|Provenance Repository|Component Status Repository";

/// The agents share a format. The toolkit writes the Java agent's sections for both, so class names come first.
fn is_java(file: &Node) -> bool {
    let processors = file.get("Processors").map_or(&[][..], Node::items);
    let mut classes = processors.iter().filter_map(|processor| processor.get("class")?.as_str());
    let has_cpp_class = classes.any(|class| class.contains(".minifi.") || !class.contains('.'));
    !has_cpp_class && JAVA_SECTIONS.split('|').any(|section| file.get(section).is_some())
}

fn agent_settings(mut fields: Fields) {
    if let Some(file) = fields.node("Core Properties").and_then(|core| core.get("variable registry properties"))
        && !file.is_blank()
    {
        let message = "`variable registry properties` is not supported; remove it, convert the flow, and list them under `variables`";
        fields.report.problem("", Kind::Unsupported, file.at, message);
    }
    let stores =
        fields.entries("Security Properties").iter().filter(|(key, _)| *key == "keystore" || *key == "truststore");
    for (key, _) in stores.filter(|(_, node)| !node.is_blank()) {
        let message =
            format!("the `{key}` of `Security Properties` has no effect: --cert gives the node its certificate");
        fields.report.note("", key.at, message);
    }
    note(&mut fields, JAVA_SECTIONS, "it tunes the agent");
    note(&mut fields, "NiFi Properties Overrides|onschedule retry interval", "it tunes the agent");
    note(&mut fields, "Parameter Providers", "supply their parameters with --param");
    fields.skip("MiNiFi Config Version|version");
    finish(fields);
}
