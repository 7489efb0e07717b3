//! Transfers over real sockets on the loopback interface.

#![cfg(all(feature = "files", feature = "certs"))]

mod certificates;
mod decoders;
mod files;
mod fixtures;
mod nifi;
mod quic;
mod quic_mocks;
