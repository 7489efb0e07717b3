//! Penstock's own YAML, which `docs/flows.md` describes.

mod read;
mod routes;

pub use read::read;

/// The route that auto-terminates a relationship.
const DROP: &str = "drop";

/// The id of a connection that names none. Ports and funnels have an empty relationship.
fn connection_id(source_id: &str, relationship: &str, destination_id: &str) -> String {
    format!("{source_id}/{relationship}/{destination_id}")
}
