//! Stand-ins for storage and for a bad network, for tests and benchmarks.

mod relay;

pub use crate::memory::{FlowFile, Memory, MemoryBatch, MemoryDelivery, MemoryPorts};
pub use relay::{Faults, Relay};
