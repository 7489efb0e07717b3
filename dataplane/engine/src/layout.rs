//! A plan, with what the shards share for each of its parts. A part that a change leaves alone keeps it.

use crate::queue::Gauge;
use crate::schedule::Turns;
use crate::status::ComponentStatus;
use crate::{ComponentPlan, Plan, Relationship, storage_key};
use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

/// It never changes: [`Engine::apply`](crate::Engine::apply) puts another in its place.
#[derive(Default)]
pub struct Layout {
    pub plan: Arc<Plan>,
    /// Both by place in the plan.
    pub(crate) components: Vec<Arc<Common>>,
    pub(crate) gauges: Vec<Arc<Gauge>>,
}

/// What a component's instances have in common. A component restarts exactly when it gets a new one.
pub(crate) struct Common {
    pub plan: ComponentPlan,
    pub key: u64,
    pub turns: Turns,
    pub permits: Arc<async_lock::Semaphore>,
    pub objects: Mutex<HashMap<TypeId, Weak<dyn Any + Send + Sync>>>,
    /// It outlasts restarts.
    pub status: Arc<ComponentStatus>,
    wiring: Vec<Wire>,
    /// Those of a stateless group, which restarts with any of them.
    members: Vec<Arc<Common>>,
}

/// One end of a connection, as far as its component can tell.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Wire {
    In(u64),
    Out(u64, Vec<Relationship>),
}

impl Layout {
    pub(crate) fn followed_by(&self, plan: Plan, shards: usize) -> Layout {
        let known: HashMap<&str, _> = self.components.iter().map(|common| (common.plan.id.as_str(), common)).collect();
        let gauges: HashMap<&str, _> =
            self.plan.connections.iter().map(|it| it.id.as_str()).zip(&self.gauges).collect();
        let mut wirings = vec![vec![]; plan.components.len()];
        for connection in &plan.connections {
            let key = storage_key(&connection.id);
            wirings[connection.source].push(Wire::Out(key, connection.relationships.clone()));
            wirings[connection.destination].push(Wire::In(key));
        }
        let mut components: Vec<Arc<Common>> = vec![];
        for (component, mut wiring) in plan.components.iter().zip(wirings) {
            wiring.sort();
            let members = component.stateless.iter().flat_map(|group| &group.members);
            let members: Vec<_> = members.map(|member| components[*member].clone()).collect();
            let is_same = |known: &Common| {
                let has_same_members = known.members.iter().map(Arc::as_ptr).eq(members.iter().map(Arc::as_ptr));
                known.wiring == wiring && known.plan.runs_as(component) && has_same_members
            };
            components.push(match known.get(component.id.as_str()) {
                Some(known) if is_same(known) => Arc::clone(known),
                known => Arc::new(Common {
                    plan: component.clone(),
                    key: storage_key(&component.id),
                    turns: Turns::default(),
                    permits: Arc::new(async_lock::Semaphore::new(component.concurrent_tasks.max(1))),
                    objects: Mutex::default(),
                    status: known.map_or_else(|| Arc::new(ComponentStatus::new(shards)), |known| known.status.clone()),
                    wiring,
                    members,
                }),
            });
        }
        let gauge = |id: &str| gauges.get(id).map_or_else(|| Arc::new(Gauge::new(shards)), |gauge| Arc::clone(gauge));
        Layout {
            components,
            gauges: plan.connections.iter().map(|connection| gauge(&connection.id)).collect(),
            plan: Arc::new(plan),
        }
    }
}
