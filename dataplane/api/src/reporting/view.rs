//! The node as a reporting task sees it. Ids are those of the REST API.

use crate::{Event, Result};
use std::any::Any;
use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::Arc;

pub trait Observed: Send + Sync {
    fn flow_name(&self) -> String;

    /// By either of its ids.
    fn part(&self, id: &str) -> Option<Part>;

    /// The next provenance events after a position. `None` is before the oldest that is kept.
    fn events<'a>(&'a self, after: Option<&'a str>, selection: Selection<'a>) -> Answer<'a, Events>;

    /// The position after all that has happened so far.
    fn end_of_events(&self) -> Answer<'_, String>;

    /// The latest few of each component, oldest first.
    fn bulletins(&self) -> Vec<Bulletin>;

    /// Groups come before what is in them.
    fn status(&self) -> Vec<Status>;

    /// The node's site-to-site certificate, as that crate's `Tls`.
    fn certificate(&self) -> Option<&dyn Any>;
}

pub type Answer<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + 'a>>;

#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub kinds: &'a [Event],
    pub parts: &'a dyn Fn(&Part) -> bool,
    pub limit: usize,
}

pub struct Events {
    /// Those of each shard are in order. There may be none where a long stretch had nothing that was selected.
    pub events: Vec<Recorded>,
    /// After them. It stays valid over restarts, whatever the number of shards.
    pub position: String,
    /// Nothing more had happened when they were asked for.
    pub is_at_end: bool,
    /// Events that came before these may have been deleted before they were asked for.
    pub has_lapsed: bool,
}

/// A component, a connection or a group.
#[derive(Clone, Debug, Default)]
pub struct Part {
    pub id: String,
    /// The id in the flow's file, where that is no uuid. Otherwise the same.
    pub native_id: String,
    pub name: String,
    pub kind: PartKind,
    /// As NiFi's provenance has it, such as `PutFile` or `Input Port`.
    pub type_name: String,
    /// The nearest first, and the root last. Empty once it has left the flow.
    pub groups: Vec<Arc<Part>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PartKind {
    Group,
    Processor,
    Connection,
    InputPort,
    OutputPort,
    RemoteGroup,
    ReportingTask,
    #[default]
    Other,
}

/// A provenance event.
#[derive(Clone, Debug)]
pub struct Recorded {
    pub id: u64,
    /// The same each time that the event is read, and unique among nodes.
    pub uuid: String,
    pub kind: Event,
    pub wall_ms: i64,
    pub lineage_wall_ms: Option<i64>,
    pub part: Arc<Part>,
    pub flowfile: String,
    pub parents: Vec<String>,
    pub transit_uri: Option<String>,
    pub details: Option<String>,
    /// What the component took: for a fork or a clone, the parent.
    pub before: Option<Version>,
    pub after: Version,
}

/// A FlowFile at one time.
#[derive(Clone, Debug)]
pub struct Version {
    pub attributes: BTreeMap<String, String>,
    /// `None` if provenance no longer keeps the event that tells.
    pub size: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Bulletin {
    /// It rises, from 1 at each start of the node.
    pub id: u64,
    pub wall_ms: i64,
    pub is_error: bool,
    pub message: String,
    pub part: Part,
}

#[derive(Clone, Debug)]
pub struct Status {
    pub part: Part,
    /// Under the names that NiFi's status reporter gives them. Counts are of the last five minutes.
    pub numbers: Vec<(&'static str, u64)>,
    pub texts: Vec<(&'static str, String)>,
    pub counters: BTreeMap<String, i64>,
}
