//! Connections: their ends, limits and order.

use super::Compiler;
use super::processor::relationships;
use crate::model::{self, Choice, LoadBalance, Text};
use crate::{Kind, Scope};
use penstock_api::DataSize;
use penstock_engine::{ConnectionPlan, Prioritizer, Relationship};
use std::time::Duration;

impl Compiler<'_> {
    pub(super) fn add_connections(&mut self, scope: &Scope<'_>) {
        for connection in &scope.group.connections {
            let (source, destination) =
                (self.places[connection.source.as_str()], self.places[connection.destination.as_str()]);
            let (from, to) = (&self.plan.components[source], &self.plan.components[destination]);
            let names: Vec<&str> = connection.relationships.iter().map(|name| name.as_str()).collect();
            let names = names.join(",");
            let path = [&from.name, &names, &to.name].map(String::as_str).into_iter().filter(|part| !part.is_empty());
            let name = path.collect::<Vec<_>>().join("/");
            if connection.load_balance != LoadBalance::Off {
                let message =
                    format!("load balancing (`{}`) has an effect only in a cluster", connection.load_balance.word());
                self.report.note(&name, connection.destination.at, message);
            }
            let limits = &connection.limits;
            let or_unlimited = |limit: u64| if limit == 0 { u64::MAX } else { limit };
            let expiration: Duration = self.setting(scope, &from.name, "expiration", &limits.expiration);
            let plan = ConnectionPlan {
                id: connection.id.value.clone(),
                relationships: if names.is_empty() {
                    vec![Relationship(0)]
                } else {
                    relationships(from, &connection.relationships)
                },
                max_count: or_unlimited(self.setting(scope, &from.name, "back-pressure", &limits.back_pressure_count)),
                max_bytes: or_unlimited(
                    self.setting::<DataSize>(scope, &from.name, "back-pressure-size", &limits.back_pressure_size).0,
                ),
                expiration: (!expiration.is_zero()).then_some(expiration),
                prioritizers: connection
                    .prioritizers
                    .iter()
                    .filter_map(|it| self.prioritizer(&from.name, it))
                    .collect(),
                name,
                source,
                destination,
            };
            self.plan.connections.push(plan);
        }
    }

    fn prioritizer(&self, owner: &str, name: &Text) -> Option<Prioritizer> {
        let known = model::Prioritizer::parse(name).map(|choice| match choice {
            model::Prioritizer::FirstInFirstOut => Prioritizer::FirstInFirstOut,
            model::Prioritizer::OldestFlowFileFirst => Prioritizer::OldestFirst,
            model::Prioritizer::NewestFlowFileFirst => Prioritizer::NewestFirst,
            model::Prioritizer::PriorityAttribute => Prioritizer::PriorityAttribute,
        });
        known.or_else(|| Some(Prioritizer::Custom(self.registry.prioritizer(name)?.1))).or_else(|| {
            let own = self.registry.bundles.iter().flat_map(|bundle| bundle.prioritizers).map(|it| it.name);
            let all = Vec::from_iter(model::Prioritizer::ALL.iter().map(|it| it.word()).chain(own)).join("`, `");
            let kind = if name.contains('.') { Kind::Unsupported } else { Kind::Invalid };
            self.report.problem(owner, kind, name.at, format!("there is no prioritizer `{name}`; there are `{all}`"));
            None
        })
    }
}
