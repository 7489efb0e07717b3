//! A group's own part of the plan: its services, processors, ports and funnels.

use super::Compiler;
use crate::Scope;
use crate::model::{FlowFileConcurrency, Identity, OutboundPolicy, Port, path};
use penstock_api::EntryKind;
use penstock_engine::{Behaviour, ComponentPlan, Gate, Instance, Placement, storage_key};
use penstock_remote::site_to_site::Direction;

impl<'a> Compiler<'a> {
    pub(super) fn add_group(&mut self, scope: &'a Scope<'a>) {
        let group = scope.group;
        for service in group.services.iter().filter(|service| service.enabled) {
            // It reports its own problems.
            let _ = self.service(service);
        }
        for service in group.services.iter().filter(|service| !service.enabled) {
            if self.is_live {
                self.configure(scope, &service.identity, &service.extension, (EntryKind::Service, false));
            }
        }
        for processor in &group.processors {
            self.report.turn_to(Some(&processor.identity.id));
            self.add_processor(scope, processor);
        }
        for task in &group.reporting_tasks {
            self.report.turn_to(Some(&task.identity.id));
            self.add_reporting_task(scope, task);
        }
        self.report.turn_to(None);
        group
            .funnels
            .iter()
            .for_each(|funnel| self.add_relay(scope, funnel, "Funnel", Some(Behaviour::new(|| Ok(Instance::relay())))));
        group.input_ports.iter().for_each(|port| self.add_port(scope, port, Direction::Input));
        group.output_ports.iter().for_each(|port| self.add_port(scope, port, Direction::Output));
        group.remote_groups.iter().for_each(|remote| self.add_remote_group(scope, remote));
    }

    fn add_port(&mut self, scope: &Scope<'_>, port: &'a Port, direction: Direction) {
        let (type_name, gate) = match direction {
            _ if port.public => return self.add_public_port(scope, port, direction),
            Direction::Input => ("InputPort", entrance(scope)),
            Direction::Output => ("OutputPort", exit(scope)),
        };
        // A transaction is a gate of its own.
        let gate = gate.filter(|_| scope.enclosure().is_none());
        let fingerprint = storage_key(&format!("{gate:?}"));
        let behaviour = match gate {
            Some(gate) => Behaviour {
                placement: Placement::OneShard,
                ..Behaviour::new(move || Ok(Instance::driver(gate.clone())))
            },
            None => Behaviour::new(|| Ok(Instance::relay())),
        };
        self.add_relay(scope, &port.identity, type_name, port.enabled.then_some(behaviour));
        let plan = &mut self.plan.components[self.places[port.identity.id.as_str()]];
        plan.fingerprint = fingerprint;
        // It fails a transaction whether or not it leads anywhere.
        if port.failure && port.enabled && scope.enclosure().is_some_and(|group| std::ptr::eq(group, scope.group)) {
            plan.behaviour = Some(Behaviour::new(|| Ok(Instance::relay())));
        }
    }

    /// One that leads nowhere does not run, so FlowFiles wait before it, as they do in NiFi.
    fn add_relay(&mut self, scope: &Scope<'_>, identity: &'a Identity, type_name: &str, behaviour: Option<Behaviour>) {
        let name = if identity.name.is_empty() { &identity.id } else { &identity.name };
        let behaviour = behaviour.filter(|_| !self.links(&identity.id).outgoing.is_empty());
        self.add(
            &identity.id,
            ComponentPlan {
                type_name: type_name.into(),
                ..ComponentPlan::new(&path(&scope.path, name), &[""], behaviour)
            },
        );
    }
}

/// What holds a group's input ports, under its FlowFile Concurrency.
fn entrance(scope: &Scope<'_>) -> Option<Gate> {
    let is_batch = scope.group.concurrency == FlowFileConcurrency::SingleBatch;
    let gate = || Gate::entrance(&scope.group.identity.id, inside(scope, |_| true), is_batch);
    (scope.group.concurrency != FlowFileConcurrency::Unbounded).then(gate)
}

/// What holds a group's output ports, under its Outbound Policy. As in NiFi, that needs a FlowFile Concurrency.
fn exit(scope: &Scope<'_>) -> Option<Gate> {
    let group = scope.group;
    let is_at_work = |destination: &str| !group.output_ports.iter().any(|port| port.identity.id == destination);
    let holds = group.outbound_policy == OutboundPolicy::Batch && group.concurrency != FlowFileConcurrency::Unbounded;
    let outlets = group.output_ports.iter().map(|port| (port.identity.id.to_string(), port.identity.name.to_string()));
    holds.then(|| Gate::exit(&group.identity.id, inside(scope, is_at_work), outlets.collect()))
}

/// The ids of the connections in a group and all below it, chosen by their destinations.
fn inside(scope: &Scope<'_>, wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let connections = scope.group.descendants().into_iter().flat_map(|group| &group.connections);
    connections
        .filter(|connection| wanted(&connection.destination))
        .map(|connection| connection.id.value.clone())
        .collect()
}
