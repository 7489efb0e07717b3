//! What a Penstock node keeps on disk: the journal, content and provenance, over one or more volumes.
//!
//! A [`Node`] is the volumes and what is shared between shards. A [`Store`] is one shard's FlowFiles, changed only
//! by [`Transaction`]s. This crate knows nothing of flows: queues and components are numbers to it.
//!
//! It keeps these invariants:
//! - Every durable prefix of a shard's journal is a consistent state, and is that state's provenance too.
//! - Content is durable before a commit that names it enters the journal.
//! - Space is given up only once the commit that stopped needing it is durable.
//! - No stored byte is used before its checksum has been verified.
//!
//! All I/O, time and randomness come from a [`Host`], so the same code runs on io_uring and in [`sim`].

pub mod attributes;
pub mod content;
pub mod disk;
mod error;
mod format;
mod host;
mod journal;
mod node;
pub mod provenance;
mod record;
mod signal;
pub mod sim;
mod store;

pub use error::{Error, Result};
pub use format::FORMAT_VERSION;
pub use host::{Host, Task, within, yield_now};
pub use node::{Config, Limits, Node, Retention, Roles, Usage, VolumeConfig};
pub use record::{QUARANTINE, Record};
pub use signal::Signal;
pub use store::{Block, Census, Holding, Parcel, Placed, Route, Slot, StateValue, Store, Transaction, Waiting};

fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().expect("no panic while locked")
}
