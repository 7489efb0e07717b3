//! What happened to each FlowFile.
//!
//! A commit's journal frame is its provenance: events are derived from it when they are read, and never written a
//! second time. Once a checkpoint has retired a journal segment, its commits are compressed into a provenance segment.
//!
//! Segments of both kinds are read in chunks. A [`Span`] for each segment and each chunk says what it may hold, so a
//! [`Reader`] reads little else than what it is after. It works on any thread, beside a running node.

pub(crate) mod archiver;
mod claim;
mod derive;
mod event;
mod id_set;
mod index;
mod page;
mod reader;
mod scan;
mod sources;
mod span;
mod values;

pub use crate::format::entry::{Chunk, Span};
pub use claim::{Claim, Place, StoredContent};
pub(crate) use derive::ids_needed;
pub use derive::{Commit, Select};
pub use event::{Change, Event, Kind};
pub use id_set::IdSet;
pub(crate) use index::{Indexer, index_room};
pub use page::{Brood, Page};
pub use reader::{Chapter, Reader, Segment};
pub use scan::{Filter, scan};
pub(crate) use sources::{Source, Sources};
pub use values::Value;
