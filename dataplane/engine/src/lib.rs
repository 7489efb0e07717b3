//! Runs a [`Plan`] on shards: queues, sessions and scheduling.
//!
//! Every shard has a partition of every queue and an instance of every component, and touches no lock or shared
//! atomic for each FlowFile. A commit hands its FlowFiles on at once; only effects outside the node wait for the
//! flush. Taking a FlowFile changes nothing in storage, so a session that fails, panics or is forgotten loses nothing.
//!
//! The engine runs on any [`Host`](penstock_storage::Host): [`runtime`] has the real one.

mod catalog;
mod change;
mod component;
mod context;
mod crew;
mod engine;
mod error;
mod flowfile;
mod gate;
mod inspection;
mod layout;
mod pacing;
mod plan;
mod queue;
mod replay;
pub mod runtime;
mod schedule;
mod session;
mod shard;
mod state_transfer;
mod stateless;
mod station;
pub mod status;

pub use catalog::{Catalog, storage_key};
pub use component::{Driver, Instance, Processor};
pub use context::{Context, Counter, Permit};
pub use engine::{Engine, Orphans};
pub use error::{Error, Result};
pub use flowfile::{DEFAULT_PATH, FlowFile, MAX_ATTRIBUTE_BYTES, Origin, Uuids, expression_tag, with_defaults};
pub use gate::Gate;
pub use inspection::{Download, Dropped, Queued, Sample};
pub use layout::Layout;
pub use penstock_storage::attributes::Key;
pub use penstock_storage::content::{Bytes, Content, Reader, Writer};
pub use penstock_storage::provenance::Kind as Event;
pub use plan::{
    Backoff, Behaviour, ComponentPlan, ConnectionPlan, Placement, Plan, Prioritizer, Relationship, Retry, Schedule,
};
pub use queue::{Candidate, Priority, Ranking};
pub use replay::Replay;
pub use session::{Commit, Durable, Parked, Session, StateScope};
pub use state_transfer::StateRow;
pub use stateless::Stateless;
