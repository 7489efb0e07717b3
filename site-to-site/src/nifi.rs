//! NiFi's RAW and HTTP site-to-site protocols, as client and as server. They deliver at least once.
//!
//! Neither end lets the other drop a FlowFile before it is durable here. Lanes, tags and marks are not used.

mod client;
mod http_client;
mod http_server;
mod packets;
mod raw_client;
mod raw_server;
mod reader;
mod rest;
mod server;
mod transport;
pub mod wire;

pub use client::{Protocol, Remote};
pub use server::{Server, Site};
