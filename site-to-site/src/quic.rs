//! Penstock's own protocol: exactly once, over QUIC with mutual TLS. `docs/site-to-site-protocol.md` specifies it.
//!
//! A connection carries one lane on one stream. `sender` and `receiver` keep the promise, and see the network and
//! the time only through `link`, so `simulation` can run them through losses and crashes.

mod claims;
mod client;
mod congestion;
mod connection;
mod endpoint;
mod link;
mod receiver;
mod sender;
mod server;
#[cfg(test)]
mod simulation;
mod throttle;
mod turns;
pub mod wire;

pub use client::Remote;
pub use server::Server;
pub use throttle::Throttle;

/// The fixed UDP port, where an address names none.
pub const DEFAULT_PORT: u16 = 10443;
