//! Stand-ins for storage and for a bad network, for tests and benchmarks.

mod memory;
mod relay;

pub use memory::{FlowFile, Memory, MemoryBatch, MemoryDelivery, MemoryPorts};
pub use relay::{Faults, Relay};
