//! A validated flow, flattened: groups are gone, and ports and funnels are components like any other.

use crate::{Instance, Ranking, Result, Stateless};
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone, Default)]
pub struct Plan {
    pub name: String,
    pub components: Vec<ComponentPlan>,
    pub connections: Vec<ConnectionPlan>,
    /// What the plan was made from, in a form that the engine does not read. It is made durable before it runs.
    pub source: Vec<u8>,
    /// What the flow asks of other parts of the node, such as site-to-site. The engine does not read it.
    pub declarations: Vec<Arc<dyn std::any::Any + Send + Sync>>,
}

#[derive(Clone)]
pub struct ComponentPlan {
    /// Its state and provenance are stored under this.
    pub id: String,
    pub name: String,
    pub type_name: String,
    /// A digest of all that decides how it runs. While this and its connections stay, a change does not restart it.
    pub fingerprint: u64,
    /// By [`Relationship`]. One without a connection drops its FlowFiles.
    pub relationships: Vec<String>,
    /// `None` if it does not run. FlowFiles queue up before it.
    pub behaviour: Option<Behaviour>,
    pub schedule: Schedule,
    pub concurrent_tasks: usize,
    pub penalty: Duration,
    pub yield_duration: Duration,
    pub retry: Retry,
    /// Set if it is a stateless group. See [`Plan::enclose`].
    pub stateless: Option<Stateless>,
    /// The place of the stateless group that runs it.
    pub enclosure: Option<usize>,
    /// While this says no, it begins no session and commits none.
    pub licence: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
    /// For one that is the source of no connection: by relationship, the places of others' connections that it adds to.
    pub feeds: Vec<usize>,
}

/// What a component's type and properties make it do.
#[derive(Clone)]
pub struct Behaviour {
    /// Called on each shard that the component runs on.
    pub build: Arc<dyn Fn() -> Result<Instance> + Send + Sync>,
    pub placement: Placement,
    /// Its choice of relationship is a provenance event.
    pub routing: bool,
    /// It has effects outside the node, so its input must be durable first, and Concurrent Tasks limits it.
    pub calls_out: bool,
    /// Where a processor's FlowFile goes if its data causes an error.
    pub failure: Option<Relationship>,
}

/// Which shards run a component.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Placement {
    #[default]
    EveryShard,
    /// One shard runs it, and all of its input is brought there.
    OneShard,
    /// Every shard runs it, and each FlowFile is brought to the shard that owns its key.
    ByKey,
}

/// One of a component's relationships, by its place in [`ComponentPlan::relationships`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Relationship(pub u16);

impl Relationship {
    /// Drops the FlowFile.
    pub const REMOVE: Relationship = Relationship(u16::MAX);
}

/// It counts for the node, not for each shard.
#[derive(Clone)]
pub enum Schedule {
    /// The least time between runs.
    Timer(Duration),
    /// Gives the first run after a time, both in milliseconds since 1970.
    Cron(Arc<dyn Fn(i64) -> Option<i64> + Send + Sync>),
    /// One run, at once.
    Once,
}

/// A FlowFile sent to one of these relationships is put back as it was, until the attempts are used up.
#[derive(Clone, Debug, Default)]
pub struct Retry {
    pub relationships: Vec<Relationship>,
    pub attempts: u16,
    pub backoff: Backoff,
    pub max_backoff: Duration,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backoff {
    /// The FlowFile waits, and others pass it.
    #[default]
    Penalize,
    /// The component waits.
    Yield,
}

#[derive(Clone, Debug)]
pub struct ConnectionPlan {
    /// Its FlowFiles are stored under this.
    pub id: String,
    pub name: String,
    /// Places in [`Plan::components`].
    pub source: usize,
    pub destination: usize,
    pub relationships: Vec<Relationship>,
    /// Back pressure, for the whole node.
    pub max_count: u64,
    pub max_bytes: u64,
    pub expiration: Option<Duration>,
    pub prioritizers: Vec<Prioritizer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prioritizer {
    FirstInFirstOut,
    NewestFirst,
    OldestFirst,
    PriorityAttribute,
    Custom(&'static Ranking),
}

impl ComponentPlan {
    /// With NiFi's default settings, and its name for an id.
    pub fn new(name: &str, relationships: &[&str], behaviour: Option<Behaviour>) -> ComponentPlan {
        ComponentPlan {
            id: name.into(),
            name: name.into(),
            type_name: String::new(),
            fingerprint: 0,
            relationships: relationships.iter().map(|name| name.to_string()).collect(),
            behaviour,
            schedule: Schedule::Timer(Duration::ZERO),
            concurrent_tasks: 1,
            penalty: Duration::from_secs(30),
            yield_duration: Duration::from_secs(1),
            retry: Retry::default(),
            stateless: None,
            enclosure: None,
            licence: None,
            feeds: vec![],
        }
    }

    #[inline]
    pub(crate) fn is_licensed(&self) -> bool {
        self.licence.as_ref().is_none_or(|licence| licence())
    }

    pub(crate) fn runs_as(&self, other: &ComponentPlan) -> bool {
        let traits =
            |it: &ComponentPlan| (it.fingerprint, it.behaviour.is_some(), matches!(it.schedule, Schedule::Once));
        traits(self) == traits(other) && self.name == other.name && self.relationships == other.relationships
    }
}

impl Behaviour {
    pub fn new(build: impl Fn() -> Result<Instance> + Send + Sync + 'static) -> Behaviour {
        Behaviour {
            build: Arc::new(build),
            placement: Placement::default(),
            routing: false,
            calls_out: false,
            failure: None,
        }
    }
}

impl Plan {
    /// Adds a component, and gives its place.
    pub fn add(&mut self, component: ComponentPlan) -> usize {
        self.components.push(component);
        self.components.len() - 1
    }

    /// Adds a connection with NiFi's default settings.
    pub fn connect(&mut self, source: usize, relationship: Relationship, destination: usize) -> &mut ConnectionPlan {
        let (from, to) = (&self.components[source], &self.components[destination]);
        let id = format!("{}/{}/{}", from.id, from.relationships[usize::from(relationship.0)], to.id);
        self.connections.push_mut(ConnectionPlan {
            name: id.clone(),
            id,
            source,
            destination,
            relationships: vec![relationship],
            max_count: 10_000,
            max_bytes: 1 << 30,
            expiration: None,
            prioritizers: vec![],
        })
    }
}
