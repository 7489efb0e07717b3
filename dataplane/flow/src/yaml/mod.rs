//! Penstock's own YAML, which `docs/flows.md` describes.

mod emit;
mod keys;
mod read;
mod routes;
mod write;

pub(crate) use read::read;
pub use write::{settings_of, write};

/// The route that auto-terminates a relationship.
const DROP: &str = "drop";

/// The id of a connection that names none. Ports and funnels have an empty relationship.
pub(crate) fn connection_id(source_id: &str, relationship: &str, destination_id: &str) -> String {
    format!("{source_id}/{relationship}/{destination_id}")
}
