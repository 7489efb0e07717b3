//! Settles what an imported flow's properties refer to: services, and parameters that the file does not declare.

use super::importer::Importer;
use crate::Format;
use crate::model::{Flow, Group, Parameter, ParameterContext, Schedule, Text};
use crate::parameters::references;

pub fn bind(importer: &Importer, flow: &mut Flow) {
    let mut binder = Binder { importer, visible: Vec::new(), used_external: Vec::new() };
    binder.group(&mut flow.root, 0);

    // A context can serve many groups, so its values get ids, which mean the same in all of them.
    let groups = flow.root.descendants();
    let services: Vec<&Text> = groups.iter().flat_map(|group| &group.services).map(|s| &s.identity.id).collect();
    for value in flow.contexts.iter_mut().flat_map(|c| &mut c.parameters).filter_map(|p| p.value.as_mut()) {
        let service = services.iter().find(|id| is_uuid(value) && importer.aliases(id).contains(&value.value));
        if let Some(reference) = service.map(|id| id.value.clone()).or_else(|| binder.external(value)) {
            value.value = reference;
        }
    }
    flow.external_services = binder.used_external;
    declare_parameters(importer, flow);
}

struct Binder<'b> {
    importer: &'b Importer<'b>,
    /// The services in scope, the nearest last.
    visible: Vec<Visible>,
    used_external: Vec<Text>,
}

struct Visible {
    id: String,
    name: String,
    depth: usize,
}

impl Binder<'_> {
    fn group(&mut self, group: &mut Group, depth: usize) {
        let outer = self.visible.len();
        let identities = group.services.iter().map(|service| &service.identity);
        self.visible.extend(identities.map(|s| Visible { id: s.id.to_string(), name: s.name.to_string(), depth }));
        for value in
            group.extensions_mut().flat_map(|extension| &mut extension.properties).filter_map(|p| p.value.as_mut())
        {
            if let Some(reference) = self.service(value).or_else(|| self.external(value)) {
                value.value = reference;
            }
        }
        for child in &mut group.groups {
            self.group(child, depth + 1);
        }
        self.visible.truncate(outer);
    }

    /// A name reads better than an id, so it is used wherever it leads to the same service.
    fn service(&self, value: &str) -> Option<String> {
        if !is_uuid(value) && !self.importer.service_references.contains(value) {
            return None;
        }
        let service = self.visible.iter().rev().find(|s| self.importer.aliases(&s.id).iter().any(|id| id == value))?;
        let mut others = self.visible.iter().filter(|other| other.id != service.id);
        let is_hidden = others.any(|o| o.id == service.name || o.name == service.name && o.depth >= service.depth);
        Some(if is_hidden || service.name.contains('{') { service.id.clone() } else { service.name.clone() })
    }

    fn external(&mut self, value: &Text) -> Option<String> {
        let listed = self.importer.external_services.get(value.as_str());
        let is_dangling = is_uuid(value) && self.importer.service_references.contains(value.as_str());
        let name = listed.or(is_dangling.then_some(value))?;
        if !self.used_external.contains(name) {
            self.used_external.push(name.clone());
        }
        Some(name.to_string())
    }
}

/// Templates carry no parameters, and some exports name a context without holding it. Declaring what they refer to
/// lets `--param` supply it.
fn declare_parameters(importer: &Importer, flow: &mut Flow) {
    let carried = flow.contexts.len();
    let mut from_template = Vec::new();
    for group in flow.root.descendants() {
        let declared = match &group.context {
            _ if importer.format == Format::Template => &mut from_template,
            Some(name) => {
                let index = flow.contexts.iter().position(|context| context.name == *name).unwrap_or_else(|| {
                    flow.contexts.push(ParameterContext { name: name.clone(), ..ParameterContext::default() });
                    flow.contexts.len() - 1
                });
                if index < carried {
                    continue;
                }
                &mut flow.contexts[index].parameters
            }
            None => continue,
        };
        let values = group.extensions().flat_map(|(_, extension, _)| &extension.properties).flat_map(|p| &p.value);
        let schedules = group.processors.iter().map(|processor| match &processor.schedule {
            Schedule::Timer(text) | Schedule::Cron { expression: text, .. } => text,
        });
        for text in values.chain(schedules) {
            for name in references(text) {
                if !declared.iter().chain(&group.parameters).any(|parameter| parameter.name == name) {
                    declared.push(Parameter { name: Text::new(name, text.at), required: true, ..Parameter::default() });
                }
            }
        }
    }
    flow.root.parameters.append(&mut from_template);
}

fn is_uuid(text: &str) -> bool {
    text.len() == 36 && text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}
