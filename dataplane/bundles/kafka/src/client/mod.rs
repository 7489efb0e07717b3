//! What consumers and producers share: where the cluster is, how to log in, and how librdkafka is called.

#[macro_use]
mod properties;

mod cluster;
mod complaints;
mod handle;
mod key_encoding;
mod overrides;

pub use cluster::{Cluster, KafkaConnection, Mechanism, Protocol, Security, check_topic};
pub use complaints::Complaints;
pub use handle::Handle;
pub use key_encoding::KeyEncoding;
