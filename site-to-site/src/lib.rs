//! Moving FlowFiles between nodes: Penstock's QUIC protocol, and NiFi's RAW and HTTP protocols.

mod attributes;
pub mod package;

pub use attributes::Attributes;
