//! Two real engines on simulated disks and virtual clocks, with QUIC over loopback between them.

mod ends;
mod node;
mod power;
mod transfers;
