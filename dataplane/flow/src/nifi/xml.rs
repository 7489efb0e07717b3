//! The outer layer of templates and of `flow.xml`. Both ended with NiFi 1.

use super::importer::{Importer, Owner, finish};
use super::json::instance_settings;
use super::{binding, contexts};
use crate::Format;
use crate::document::{Entry, Fields, Node, Unreadable};
use crate::model::{CronDialect, Flow};
use crate::problem::Report;

pub fn read_xml((name, file): &Entry, report: &Report) -> Result<(Flow, Format), Unreadable> {
    let (format, group_key, first_with_parameters) = match name.as_str() {
        "template" => (Format::Template, "snippet", (1, 3)),
        "flowController" => (Format::FlowXml, "rootGroup", (1, 4)),
        _ => {
            return Err(Unreadable::new(
                name.at,
                format!("<{name}> is not a flow: expected <template> or <flowController>"),
            ));
        }
    };
    let mut fields = Fields::new(file, "", report);
    let root = fields.node(group_key).ok_or_else(|| Unreadable::new(name.at, format!("<{group_key}> is missing")))?;
    let version = fields.filled("encoding-version").and_then(|version| {
        let (major, minor) = version.split_once('.')?;
        major.parse::<u32>().ok().zip(minor.parse::<u32>().ok())
    });
    let mut importer = Importer::new(format, CronDialect::Quartz, report);
    importer.predates_parameters = version.is_none_or(|version| version < first_with_parameters);
    let mut flow = match format {
        Format::Template => template(&mut importer, fields, root),
        _ => instance(&mut importer, fields, root, version.is_none()),
    };
    binding::bind(&importer, &mut flow);
    Ok((flow, format))
}

fn template<'a>(importer: &mut Importer<'a>, mut fields: Fields<'a>, snippet: &'a Node) -> Flow {
    let mut root = importer.root(snippet);
    root.identity.name = fields.or("name", root.identity.name);
    root.identity.comments = fields.filled("description");
    fields.skip("id|timestamp");
    finish(fields);
    Flow { root, ..Flow::default() }
}

fn instance<'a>(importer: &mut Importer<'a>, mut fields: Fields<'a>, root: &'a Node, is_version_0: bool) -> Flow {
    let mut children = |key| fields.entries(key).iter().map(|(_, node)| node).collect::<Vec<_>>();
    let (listed, tasks, mut services) =
        (children("parameterContexts"), children("reportingTasks"), children("controllerServices"));
    let providers = children("parameterProviders");
    let text = |node: &Node, key| Some(node.get(key)?.as_str()?.to_owned());
    importer.context_names = listed.iter().filter_map(|node| text(node, "id").zip(text(node, "name"))).collect();
    let mut root = importer.root(root);
    if is_version_0 {
        // Before NiFi 1, every service was kept outside the groups.
        let owner = Owner { id: &root.identity.id, path: "" };
        root.services.extend(services.drain(..).map(|node| importer.service(node, owner, &mut root.parameters)));
    }
    importer.add_reporting_tasks(&mut root, &tasks, &services);
    instance_settings(fields);
    Flow { root, contexts: contexts::read(importer, &listed, &providers), ..Flow::default() }
}
