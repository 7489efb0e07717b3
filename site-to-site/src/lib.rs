//! Moving FlowFiles between nodes: Penstock's QUIC protocol, and NiFi's RAW and HTTP protocols.
//!
//! This crate knows nothing of disks or flows. It keeps two promises: a sender drops a FlowFile only once the receiver
//! has it durably, and between two Penstock nodes each FlowFile arrives exactly once, whichever of them crashes.
//!
//! # Connecting a node
//!
//! Implement [`Source`] and [`Sink`] over the queues, and [`Ports`] over the public ports. [`storage`] has the rules.
//! Then give each shard a [`Context`], and run on it what the flow calls for. Nothing need be `Send`.
//!
//! | In the flow | With Penstock | With NiFi | Takes |
//! |---|---|---|---|
//! | Public ports | [`quic::Server::serve`] | [`nifi::Server`] | [`Ports`] |
//! | A remote input port | [`quic::Remote::push`] | [`nifi::Remote::push`] | a [`Source`] |
//! | A remote output port | [`quic::Remote::pull`] | [`nifi::Remote::pull`] | a [`Sink`] |
//!
//! These retry by themselves, tell [`Context::report`] of each failure, and stop when they are dropped.
//!
//! ```
//! use futures_lite::future::or;
//! use penstock_site_to_site::testing::{FlowFile, Memory, MemoryPorts};
//! use penstock_site_to_site::{Access, Context, Direction, NodeId, Port, Tls, certs, quic, runtime::Tokio};
//!
//! let ca = certs::Authority::generate(certs::days_from_now(1))?;
//! let node = certs::Node { name: "node".into(), hosts: vec!["127.0.0.1".into()] };
//! let pem = ca.issue(&node, certs::days_from_now(1))?;
//! let tls = Tls::from_pem(pem.certificate.as_bytes(), pem.key.as_bytes(), ca.0.certificate.as_bytes())?;
//!
//! let (outbox, inbox) = (Memory::default(), Memory::default());
//! outbox.extend([FlowFile { content: "hello".into(), ..FlowFile::default() }]);
//! let port = Port { id: "1".into(), name: "in".into(), direction: Direction::Input, access: Access::Anyone };
//! let ports = MemoryPorts(vec![(port, inbox.clone())].into());
//!
//! let socket = std::net::UdpSocket::bind("127.0.0.1:0")?;
//! let remote = quic::Remote::new(vec![socket.local_addr()?.to_string()], "in", tls.clone());
//! let server = quic::Server { node: NodeId::random(), tls, shard_ports: Vec::new() };
//! let context = Context::new(Tokio);
//! let hub = async { panic!("{}", server.serve(&context, socket, &ports).await) };
//! let edge = async { match remote.push(&context, NodeId::random(), &outbox).await {} };
//! Tokio::block_on(or(outbox.until(|outbox| outbox.confirmed().len() == 1), or(hub, edge)))?;
//! assert_eq!(inbox.drain()[0].content, "hello");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Features
//!
//! With none, there is only [`package`]. `quic`, `nifi`, `certs`, `files` and `tokio` are on by default.

// What the protocols share is partly unused when one of them is left out.
#![cfg_attr(not(all(feature = "quic", feature = "nifi")), allow(dead_code))]

mod attributes;
pub mod package;

pub use attributes::Attributes;

#[cfg(feature = "certs")]
pub mod certs;
#[cfg(feature = "files")]
pub mod files;
#[cfg(feature = "nifi")]
pub mod nifi;
#[cfg(feature = "quic")]
pub mod quic;

#[cfg(all(feature = "quic", feature = "nifi"))]
mod target;
#[cfg(all(feature = "quic", feature = "nifi"))]
pub use target::Target;

#[cfg(feature = "network")]
mod backoff;
#[cfg(feature = "network")]
mod context;
#[cfg(feature = "network")]
mod error;
#[cfg(feature = "network")]
mod identity;
#[cfg(feature = "network")]
mod intake;
#[cfg(feature = "network")]
pub mod memory;
#[cfg(feature = "network")]
mod outflow;
#[cfg(feature = "network")]
mod ports;
#[cfg(feature = "network")]
mod quota;
#[cfg(feature = "network")]
pub mod runtime;
#[cfg(feature = "network")]
pub mod storage;
#[cfg(feature = "network")]
pub mod testing;
#[cfg(feature = "network")]
mod tls;

#[cfg(feature = "network")]
pub use {
    context::{Context, Limits, Report},
    error::Error,
    identity::Identity,
    ports::{Access, Direction, Peer, Port, Ports, Sibling},
    storage::{Batch, BatchLimit, Delivery, Lane, LaneId, NodeId, Sink, Source, Tag},
    tls::{Tls, TlsFiles},
};
