//! From the plan that a lone node would run to this node's part of the cluster's.

use super::Cluster;
use crate::refusal::{Refusal, Result};
use crate::running::snapshot::{Item, Snapshot};
use crate::running::vault::Vault;
use penstock_engine::{Plan, Schedule};
use penstock_flow::Element;
use penstock_flow::model::{LoadBalance, LoadBalanceCompression};
use penstock_remote::cluster::{Link, Strategy, attach};
use std::sync::Arc;

impl Cluster {
    /// For the plan that the node starts with.
    pub(crate) fn shape_first(&self, vault: &Vault, first: &mut Snapshot, plain: Plan) -> Result<Plan> {
        let plan = self.shape(vault, first, &plain);
        self.state().plain = plain;
        plan
    }

    /// It also seals what the cluster has added to the saved flow.
    pub(super) fn shape(&self, vault: &Vault, next: &mut Snapshot, plain: &Plan) -> Result<Plan> {
        next.saved.seal(vault);
        self.plan_for(next, plain.clone())
    }

    pub(super) fn plan_for(&self, flow: &Snapshot, mut plan: Plan) -> Result<Plan> {
        let loaded = self.state().loaded.clone();
        for component in &mut plan.components {
            let Some(item) = flow.get(&component.id).filter(|item| is_primary_only(*item)) else { continue };
            if item.element.is_enabled() && item.connections().any(|(_, it)| it.source.as_str() != item.native()) {
                return Err(Refusal::conflict(format_args!(
                    "`{}` has input, so it cannot be set to the primary node: what reached it on the others would \
                     wait for ever. Run it on all nodes, after a connection with `load-balance: single-node`.",
                    item.path()
                )));
            }
            if !loaded.contains(&component.id)
                && component.behaviour.take().is_some()
                && matches!(component.schedule, Schedule::Once)
            {
                return Err(Refusal::conflict("It runs only on the primary node, so ask that one to run it once."));
            }
            let lease = self.lease.clone();
            component.licence = Some(Arc::new(move || lease.holds()));
            component.fingerprint = !component.fingerprint;
        }
        let mut links = vec![];
        for (place, planned) in plan.connections.iter().enumerate() {
            let Some(Element::Connection(connection)) = flow.get(&planned.id).map(|item| item.element) else {
                continue;
            };
            let strategy = match connection.load_balance {
                LoadBalance::Off => None,
                LoadBalance::RoundRobin => Some(Strategy::RoundRobin),
                LoadBalance::SingleNode => Some(Strategy::SingleNode),
                LoadBalance::ByAttribute => {
                    Some(Strategy::ByAttribute(connection.partition_attribute.as_deref().unwrap_or_default().into()))
                }
            };
            let [from, to] = [planned.source, planned.destination].map(|end| plan.components[end].enclosure);
            if strategy.is_some() && from.is_some() && from == to {
                let cause =
                    "is inside a stateless group, whose transactions stay on one node, so it cannot be load-balanced";
                return Err(Refusal::conflict(format_args!("`{}` {cause}.", planned.name)));
            }
            links.push(Link {
                place,
                strategy,
                compress: connection.load_balance_compression != LoadBalanceCompression::Off,
            });
        }
        attach(&mut plan, &self.links, &links, flow.saved.is_offloading).map_err(Refusal::conflict)?;
        plan.source = flow.saved.sealed.clone();
        Ok(plan)
    }
}

pub(super) fn is_primary_only(item: Item<'_>) -> bool {
    matches!(item.element, Element::Processor(processor) if processor.primary_node_only)
}
