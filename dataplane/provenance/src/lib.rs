//! Questions about what happened: search, lineage, attributes and content at any step, and a cursor to follow it all.
//!
//! [`Queries`] answers them on the thread that it is made on. [`Provenance`] is a handle for any other thread, and
//! runs them on one of its own, so that neither a shard nor the control thread ever does.
//!
//! An answer shows only what is durable. It takes bounded memory, and dropping its future cancels it.

mod event;
mod handle;
mod history;
mod lineage;
mod pace;
mod queries;
mod query;
mod search;
mod setters;
mod tail;

pub use event::{Archived, Details, Event, State};
pub use handle::{Download, Provenance};
pub use lineage::{Direction, Lineage};
pub use penstock_storage::provenance::{Claim, Kind};
pub use queries::Queries;
pub use query::{Components, Pattern, Query, Term, Test};
pub use search::{Found, Progress};
pub use tail::{Cursor, Wanted};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no event {0}, or provenance no longer keeps it")]
    NoEvent(u64),
    #[error("the archive no longer has that content")]
    NoContent,
    #[error("the thread that reads provenance has failed; the log says why")]
    Thread,
    #[error(transparent)]
    Storage(#[from] penstock_storage::Error),
}
