//! Stateless groups: which components they enclose, and what may not be in them.

use super::Compiler;
use crate::model::{Choice, ContentStorage, ExecutionEngine, FlowFileConcurrency, Group, OutboundPolicy, path};
use crate::{Kind, Scope};
use penstock_engine::{ComponentPlan, Stateless, storage_key};
use std::collections::HashSet;
use std::time::Duration;

impl<'a> Compiler<'a> {
    /// It comes after all components and connections.
    pub(super) fn add_stateless(&mut self, scope: &'a Scope<'a>) {
        let Some(enclosure) = scope.enclosure() else { return };
        self.check_enclosed(scope, enclosure);
        if !std::ptr::eq(enclosure, scope.group) {
            return;
        }
        let (group, groups) = (scope.group, scope.group.descendants());
        let name = if scope.path.is_empty() { &group.identity.name.value } else { &scope.path };
        let (mut members, mut dormant) = (vec![], vec![]);
        for inner in &groups {
            let ports = inner.input_ports.iter().chain(&inner.output_ports).map(|port| &port.identity);
            let relays = ports.chain(&inner.funnels).map(|identity| (identity, false));
            for (identity, must_run) in inner.processors.iter().map(|it| (&it.identity, it.enabled)).chain(relays) {
                let place = *members.push_mut(self.places[identity.id.as_str()]);
                dormant.extend((!must_run && self.plan.components[place].behaviour.is_none()).then_some(place));
            }
        }
        let outlets = group.output_ports.iter().map(|port| (self.places[port.identity.id.as_str()], port.failure));
        let settings = Stateless {
            outlets: outlets.clone().map(|outlet| outlet.0).collect(),
            failure_ports: outlets.filter(|outlet| outlet.1).map(|outlet| outlet.0).collect(),
            state_ids: self.own_state(name, group, &members),
            members,
            dormant,
            timeout: self.setting::<Duration>(scope, name, "timeout", &group.stateless.timeout),
            is_in_memory: group.stateless.content == ContentStorage::Memory,
            takes_batches: group.concurrency == FlowFileConcurrency::SingleBatch,
        };
        if settings.timeout.is_zero() {
            self.report.invalid(name, group.stateless.timeout.at, "`timeout` must be more than zero");
        }
        let tasks: u16 = self.setting(scope, name, "concurrent-tasks", &group.stateless.concurrent_tasks);
        let tasks = if group.concurrency == FlowFileConcurrency::Unbounded { tasks.max(1) } else { 1 };
        let orders: Vec<_> = groups
            .iter()
            .flat_map(|it| &it.connections)
            .map(|it| Vec::from_iter(it.prioritizers.iter().map(|it| it.as_str())))
            .collect();
        let ports: Vec<_> = group.output_ports.iter().map(|port| port.failure).collect();
        let traits = (settings.timeout, settings.is_in_memory, settings.takes_batches, tasks, orders, ports);
        let plan = ComponentPlan {
            id: group.identity.id.value.clone(),
            type_name: "StatelessGroup".into(),
            fingerprint: storage_key(&format!("{traits:?}")),
            concurrent_tasks: tasks.into(),
            ..ComponentPlan::new(name, &[], None)
        };
        let place = self.plan.enclose(plan, settings);
        if !group.stateless.enabled {
            self.plan.components[place].behaviour = None;
        }
    }

    fn check_enclosed(&self, scope: &Scope<'_>, enclosure: &Group) {
        let (group, outer) = (scope.group, &enclosure.identity.name);
        let at = group.identity.name.at;
        if group.engine == ExecutionEngine::Standard {
            self.report.invalid(&scope.path, at, format!("a group in the stateless `{outer}` cannot be `standard`"));
        }
        let (own, inherited) = (group.stateless.content, enclosure.stateless.content.resolved());
        if own != ContentStorage::Inherited && own != inherited {
            let message = format!("its content must be in `{}`, as that of `{outer}` is", inherited.word());
            self.report.invalid(&scope.path, at, message);
        }
        let is_gated =
            group.concurrency != FlowFileConcurrency::Unbounded || group.outbound_policy == OutboundPolicy::Batch;
        if is_gated && !std::ptr::eq(group, enclosure) {
            let message = "`flowfile-concurrency` and `outbound-policy` have no effect inside a transaction";
            self.report.note(&scope.path, at, message);
        }
        let public = group.input_ports.iter().chain(&group.output_ports).filter(|port| port.public);
        for identity in public.map(|port| &port.identity).chain(group.remote_groups.iter().map(|it| &it.identity)) {
            let message = format!("site-to-site needs durable queues, so it cannot be in the stateless `{outer}`");
            self.report.problem(&path(&scope.path, &identity.name), Kind::Unsupported, identity.name.at, message);
        }
    }

    /// The state that the members keep through services. It moves to the group's shard, so nothing outside may use it.
    fn own_state(&self, name: &str, group: &Group, members: &[usize]) -> Vec<String> {
        let members: HashSet<&str> = members.iter().map(|member| self.plan.components[*member].id.as_str()).collect();
        let (inside, outside): (Vec<_>, Vec<_>) = self.state_users.iter().partition(|user| members.contains(&*user.0));
        for (user, state) in outside.into_iter().filter(|user| inside.iter().any(|own| own.1 == user.1)) {
            let Some(user) = self.places.get(user.as_str()).map(|place| &self.plan.components[*place].name) else {
                continue;
            };
            let message = format!("the {state} is used both in its transactions and by `{user}`; give each its own");
            self.report.problem(name, Kind::Unsupported, group.identity.name.at, message);
        }
        inside.into_iter().map(|user| user.1.clone()).collect()
    }
}
