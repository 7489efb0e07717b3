//! Any part of a flow, so that parts can be listed, found and compared without regard to their kind.

use crate::model::*;
use penstock_api::EntryKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element<'f> {
    Group(&'f Group),
    Processor(&'f Processor),
    Service(&'f Service),
    ReportingTask(&'f ReportingTask),
    InputPort(&'f Port),
    OutputPort(&'f Port),
    Funnel(&'f Identity),
    RemoteGroup(&'f RemoteGroup),
    RemoteInput(&'f RemotePort),
    RemoteOutput(&'f RemotePort),
    Connection(&'f Connection),
    Label(&'f Label),
    Context(&'f ParameterContext),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Group,
    Processor,
    Service,
    ReportingTask,
    InputPort,
    OutputPort,
    Funnel,
    RemoteGroup,
    RemoteInput,
    RemoteOutput,
    Connection,
    Label,
    Context,
}

/// Where an element is in one flow. It holds until an element is removed or the lists are sorted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub role: Role,
    /// Places in [`Group::groups`], from the root to the group that holds it, or for a group to itself.
    pub group: Vec<usize>,
    /// Its place in its list.
    pub place: usize,
    /// For a remote port, the place of its remote group.
    pub remote: usize,
}

impl Flow {
    /// Every element, parents first, each with the id of the group or remote group that holds it.
    pub fn elements(&self) -> Vec<(Address, Element<'_>, Option<&str>)> {
        let at = |role, group: &[usize], place| Address { role, group: group.to_vec(), place, remote: 0 };
        let contexts = self.contexts.iter().zip(0..);
        let mut all: Vec<_> =
            contexts.map(|(it, place)| (at(Role::Context, &[], place), Element::Context(it), None)).collect();
        let mut pending = vec![(vec![], &self.root, None)];
        while let Some((path, group, parent)) = pending.pop() {
            all.push((at(Role::Group, &path, 0), Element::Group(group), parent));
            let owner = Some(group.identity.id.as_str());
            let lists: [Vec<Element<'_>>; 9] = [
                group.services.iter().map(Element::Service).collect(),
                group.processors.iter().map(Element::Processor).collect(),
                group.input_ports.iter().map(Element::InputPort).collect(),
                group.output_ports.iter().map(Element::OutputPort).collect(),
                group.funnels.iter().map(Element::Funnel).collect(),
                group.remote_groups.iter().map(Element::RemoteGroup).collect(),
                group.connections.iter().map(Element::Connection).collect(),
                group.labels.iter().map(Element::Label).collect(),
                group.reporting_tasks.iter().map(Element::ReportingTask).collect(),
            ];
            for (element, place) in lists.into_iter().flat_map(|list| list.into_iter().zip(0..)) {
                all.push((at(element.role(), &path, place), element, owner));
            }
            for (holder, remote) in group.remote_groups.iter().zip(0..) {
                let inputs = holder.input_ports.iter().map(Element::RemoteInput).zip(0..);
                for (port, place) in inputs.chain(holder.output_ports.iter().map(Element::RemoteOutput).zip(0..)) {
                    all.push((
                        Address { remote, ..at(port.role(), &path, place) },
                        port,
                        Some(holder.identity.id.as_str()),
                    ));
                }
            }
            let children = group.groups.iter().enumerate().rev();
            pending.extend(children.map(|(place, child)| ([&path[..], &[place]].concat(), child, owner)));
        }
        all
    }

    pub fn at(&self, address: &Address) -> Element<'_> {
        let (group, place) = (self.group(&address.group), address.place);
        match address.role {
            Role::Group => Element::Group(group),
            Role::Processor => Element::Processor(&group.processors[place]),
            Role::Service => Element::Service(&group.services[place]),
            Role::ReportingTask => Element::ReportingTask(&group.reporting_tasks[place]),
            Role::InputPort => Element::InputPort(&group.input_ports[place]),
            Role::OutputPort => Element::OutputPort(&group.output_ports[place]),
            Role::Funnel => Element::Funnel(&group.funnels[place]),
            Role::RemoteGroup => Element::RemoteGroup(&group.remote_groups[place]),
            Role::RemoteInput => Element::RemoteInput(&group.remote_groups[address.remote].input_ports[place]),
            Role::RemoteOutput => Element::RemoteOutput(&group.remote_groups[address.remote].output_ports[place]),
            Role::Connection => Element::Connection(&group.connections[place]),
            Role::Label => Element::Label(&group.labels[place]),
            Role::Context => Element::Context(&self.contexts[place]),
        }
    }

    pub fn group(&self, path: &[usize]) -> &Group {
        path.iter().fold(&self.root, |group, place| &group.groups[*place])
    }

    pub fn group_mut(&mut self, path: &[usize]) -> &mut Group {
        path.iter().fold(&mut self.root, |group, place| &mut group.groups[*place])
    }

    /// Makes each part one that can be edited by its id. Labels and contexts that have none get one, and the
    /// parameters of a group become a context. The flow means what it meant.
    pub fn identify(&mut self) {
        share_parameters(&mut self.root, None, &mut self.contexts);
        for context in &mut self.contexts {
            context.id.get_or_insert_with(|| format!("#{}", context.name).into());
        }
        self.root.each_mut(&mut |group| {
            for (label, place) in group.labels.iter_mut().zip(0..) {
                label.id.get_or_insert_with(|| label_id(&group.identity.id, place).into());
            }
        });
    }
}

impl Role {
    /// The kind of type that an element of this role has, if it has one.
    pub fn entry_kind(self) -> Option<EntryKind> {
        match self {
            Role::Processor => Some(EntryKind::Processor),
            Role::Service => Some(EntryKind::Service),
            Role::ReportingTask => Some(EntryKind::ReportingTask),
            _ => None,
        }
    }
}

impl Group {
    /// Visits this group and all that are nested in it, parents first.
    pub fn each_mut(&mut self, visit: &mut impl FnMut(&mut Group)) {
        visit(self);
        self.groups.iter_mut().for_each(|child| child.each_mut(visit));
    }

    pub fn extensions_mut(&mut self) -> impl Iterator<Item = &mut Extension> {
        let services = self.services.iter_mut().map(|service| &mut service.extension);
        let tasks = self.reporting_tasks.iter_mut().map(|task| &mut task.extension);
        services.chain(self.processors.iter_mut().map(|processor| &mut processor.extension)).chain(tasks)
    }
}

impl<'f> Element<'f> {
    pub fn role(self) -> Role {
        match self {
            Element::Group(_) => Role::Group,
            Element::Processor(_) => Role::Processor,
            Element::Service(_) => Role::Service,
            Element::ReportingTask(_) => Role::ReportingTask,
            Element::InputPort(_) => Role::InputPort,
            Element::OutputPort(_) => Role::OutputPort,
            Element::Funnel(_) => Role::Funnel,
            Element::RemoteGroup(_) => Role::RemoteGroup,
            Element::RemoteInput(_) => Role::RemoteInput,
            Element::RemoteOutput(_) => Role::RemoteOutput,
            Element::Connection(_) => Role::Connection,
            Element::Label(_) => Role::Label,
            Element::Context(_) => Role::Context,
        }
    }

    pub fn identity(self) -> Option<&'f Identity> {
        match self {
            Element::Group(Group { identity, .. })
            | Element::Processor(Processor { identity, .. })
            | Element::Service(Service { identity, .. })
            | Element::ReportingTask(ReportingTask { identity, .. })
            | Element::InputPort(Port { identity, .. })
            | Element::OutputPort(Port { identity, .. })
            | Element::Funnel(identity)
            | Element::RemoteGroup(RemoteGroup { identity, .. })
            | Element::RemoteInput(RemotePort { identity, .. })
            | Element::RemoteOutput(RemotePort { identity, .. }) => Some(identity),
            Element::Connection(_) | Element::Label(_) | Element::Context(_) => None,
        }
    }

    /// Empty for a label or a context that [`Flow::identify`] has not seen.
    pub fn id(self) -> &'f str {
        match self {
            Element::Connection(connection) => &connection.id,
            Element::Label(Label { id, .. }) | Element::Context(ParameterContext { id, .. }) => {
                id.as_deref().unwrap_or_default()
            }
            _ => self.identity().map_or("", |identity| &identity.id),
        }
    }

    pub fn name(self) -> &'f str {
        match self {
            Element::Connection(connection) => connection.name.as_deref().unwrap_or_default(),
            Element::Context(context) => &context.name,
            _ => self.identity().map_or("", |identity| &identity.name),
        }
    }

    pub fn extension(self) -> Option<&'f Extension> {
        match self {
            Element::Processor(Processor { extension, .. })
            | Element::Service(Service { extension, .. })
            | Element::ReportingTask(ReportingTask { extension, .. }) => Some(extension),
            _ => None,
        }
    }

    pub fn is_enabled(self) -> bool {
        match self {
            Element::Processor(Processor { enabled, .. })
            | Element::Service(Service { enabled, .. })
            | Element::ReportingTask(ReportingTask { enabled, .. })
            | Element::InputPort(Port { enabled, .. })
            | Element::OutputPort(Port { enabled, .. })
            | Element::RemoteInput(RemotePort { enabled, .. })
            | Element::RemoteOutput(RemotePort { enabled, .. }) => *enabled,
            _ => true,
        }
    }
}

/// NiFi's groups have no parameters of their own.
pub(crate) fn share_parameters(group: &mut Group, outer: Option<&Text>, contexts: &mut Vec<ParameterContext>) {
    if !group.parameters.is_empty() {
        let mut name = format!("{} parameters", group.identity.name);
        while contexts.iter().any(|context| context.name.value == name) {
            name.push('_');
        }
        contexts.push(ParameterContext {
            inherits: group.context.replace(name.as_str().into()).or(outer.cloned()).into_iter().collect(),
            name: name.into(),
            parameters: std::mem::take(&mut group.parameters),
            ..ParameterContext::default()
        });
    }
    let context = group.context.as_ref().or(outer);
    group.groups.iter_mut().for_each(|child| share_parameters(child, context, contexts));
}

pub(crate) fn label_id(group_id: &str, place: usize) -> String {
    format!("{group_id}/label/{place}")
}
