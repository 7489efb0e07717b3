//! Adding, removing and renumbering the elements of a flow, whatever their kind.

use crate::model::*;
use crate::{Address, Role};
use penstock_api::{Registry, ValueKind};
use std::collections::HashSet;

impl Flow {
    /// Adds an element with nothing but an id and its group's defaults. A service is disabled, as a new one is in NiFi.
    pub fn add_blank(&mut self, role: Role, path: &[usize], id: &str) -> Address {
        fn push<T>(list: &mut Vec<T>, element: T) -> usize {
            list.push(element);
            list.len() - 1
        }
        let (id, group) = (Text::from(id), path.iter().fold(&mut self.root, |group, place| &mut group.groups[*place]));
        let (identity, limits) =
            (Identity { id: id.clone(), ..Identity::default() }, group.connection_defaults.clone());
        let place = match role {
            Role::Group => push(&mut group.groups, Group { identity, connection_defaults: limits, ..Group::default() }),
            Role::Processor => push(&mut group.processors, Processor { identity, ..Processor::default() }),
            Role::Service => push(&mut group.services, Service { identity, enabled: false, ..Service::default() }),
            Role::ReportingTask => push(&mut group.reporting_tasks, ReportingTask { identity, ..Default::default() }),
            Role::InputPort => push(&mut group.input_ports, Port { identity, ..Port::default() }),
            Role::OutputPort => push(&mut group.output_ports, Port { identity, ..Port::default() }),
            Role::Funnel => push(&mut group.funnels, identity),
            Role::RemoteGroup => push(&mut group.remote_groups, RemoteGroup { identity, ..RemoteGroup::default() }),
            Role::Connection => push(&mut group.connections, Connection { id, limits, ..Connection::default() }),
            Role::Label => push(&mut group.labels, Label { id: Some(id), ..Label::default() }),
            Role::Context => push(&mut self.contexts, ParameterContext { id: Some(id), ..ParameterContext::default() }),
            Role::RemoteInput | Role::RemoteOutput => panic!("a remote port is added to its remote group"),
        };
        match role {
            Role::Group => Address { role, group: [path, &[place]].concat(), place: 0, remote: 0 },
            _ => Address { role, group: path.to_vec(), place, remote: 0 },
        }
    }

    /// Removes elements by their ids. The caller sees to the connections that end at them.
    pub fn remove(&mut self, is_doomed: &dyn Fn(&str) -> bool) {
        self.contexts.retain(|it| !it.id.as_deref().is_some_and(is_doomed));
        self.root.each_mut(&mut |group| {
            group.groups.retain(|it| !is_doomed(&it.identity.id));
            group.processors.retain(|it| !is_doomed(&it.identity.id));
            group.services.retain(|it| !is_doomed(&it.identity.id));
            group.reporting_tasks.retain(|it| !is_doomed(&it.identity.id));
            group.input_ports.retain(|it| !is_doomed(&it.identity.id));
            group.output_ports.retain(|it| !is_doomed(&it.identity.id));
            group.funnels.retain(|it| !is_doomed(&it.id));
            group.remote_groups.retain(|it| !is_doomed(&it.identity.id));
            group.connections.retain(|it| !is_doomed(&it.id));
            group.labels.retain(|it| !it.id.as_deref().is_some_and(is_doomed));
        });
    }

    /// It does nothing to a kind that is always enabled.
    pub fn set_enabled(&mut self, at: &Address, enabled: bool) {
        let group = self.group_mut(&at.group);
        match at.role {
            Role::Processor => group.processors[at.place].enabled = enabled,
            Role::Service => group.services[at.place].enabled = enabled,
            Role::ReportingTask => group.reporting_tasks[at.place].enabled = enabled,
            Role::InputPort => group.input_ports[at.place].enabled = enabled,
            Role::OutputPort => group.output_ports[at.place].enabled = enabled,
            Role::RemoteInput => group.remote_groups[at.remote].input_ports[at.place].enabled = enabled,
            Role::RemoteOutput => group.remote_groups[at.remote].output_ports[at.place].enabled = enabled,
            _ => {}
        }
    }

    /// Gives all in the groups another id, and follows with connections, and with properties and parameters that name
    /// a service by its id.
    pub fn rename_ids(&mut self, registry: &Registry, renamed: &dyn Fn(&str) -> String) {
        let services = self.root.descendants().into_iter().flat_map(|group| &group.services);
        // An id that is also the name goes on working as the name.
        let services = services.filter(|it| it.identity.id != it.identity.name);
        let services: HashSet<String> = services.map(|it| it.identity.id.to_string()).collect();
        let rename = |id: &mut Text| id.value = renamed(id);
        let names_service = |value: &&mut Text| services.contains(value.as_str());
        let parameters = self.contexts.iter_mut().flat_map(|context| &mut context.parameters);
        parameters.flat_map(|it| &mut it.value).filter(names_service).for_each(rename);
        self.root.each_mut(&mut |group| {
            for extension in group.extensions_mut() {
                let spec = extension.spec(registry);
                let may_refer = |it: &&mut Property| {
                    spec.and_then(|spec| spec.property(&it.name))
                        .is_none_or(|it| matches!(it.value.kind, ValueKind::Service))
                };
                let values = extension.properties.iter_mut().filter(may_refer).flat_map(|it| &mut it.value);
                values.filter(names_service).for_each(rename);
            }
            for remote in &mut group.remote_groups {
                let ports = remote.input_ports.iter_mut().chain(&mut remote.output_ports);
                ports.map(|port| &mut port.identity.id).chain([&mut remote.identity.id]).for_each(rename);
            }
            let identities = (group.processors.iter_mut().map(|it| &mut it.identity))
                .chain(group.services.iter_mut().map(|it| &mut it.identity))
                .chain(group.input_ports.iter_mut().chain(&mut group.output_ports).map(|it| &mut it.identity))
                .chain(group.reporting_tasks.iter_mut().map(|it| &mut it.identity))
                .chain(&mut group.funnels)
                .chain([&mut group.identity]);
            identities.map(|identity| &mut identity.id).for_each(rename);
            group.labels.iter_mut().flat_map(|label| &mut label.id).for_each(rename);
            group
                .connections
                .iter_mut()
                .flat_map(|it| [&mut it.id, &mut it.source, &mut it.destination])
                .for_each(rename);
        });
    }
}
