//! What happened to each FlowFile.
//!
//! A commit's journal frame is its provenance: events are derived from it when they are read, and never written a
//! second time. Once a checkpoint has retired a journal segment, its commits are compressed into a provenance segment.

pub(crate) mod archiver;
mod event;
mod reader;

pub use event::{Event, EventId, Kind};
pub use reader::{Filter, scan};
