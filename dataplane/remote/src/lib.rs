//! Remote groups and public ports: `penstock-site-to-site` on a node's shards and queues.
//!
//! A flow declares its [`RemotePort`]s and [`PublicPort`]s in the plan, and [`attach`] brings them to life with the
//! node's [`Settings`]. Between two Penstock nodes each FlowFile arrives exactly once, because all that the protocol
//! remembers commits with the FlowFiles: a sender's tags and lanes in `outbox`, and a receiver's marks in `inbox`.

mod batch;
pub mod cluster;
mod inbox;
mod lanes;
mod listener;
mod outbox;
mod public_port;
mod remote_port;
mod runtime;
mod site;

pub use penstock_site_to_site as site_to_site;
pub use public_port::{PublicPort, as_uuid};
pub use remote_port::{RemotePort, Transport};
pub use runtime::Watch;
pub use site::{Settings, attach};

/// Errors cross the protocols as I/O errors.
fn to_io(error: impl std::fmt::Display) -> std::io::Error {
    std::io::Error::other(error.to_string())
}
