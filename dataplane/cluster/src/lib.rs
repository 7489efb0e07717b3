//! What the nodes of a cluster agree on, kept in ZooKeeper. It knows nothing of flows, and has no consensus of its own.
//!
//! | Under the cluster's root | Holds |
//! |---|---|
//! | `key` | a salt, sealed under the key that all nodes must have |
//! | `members/ID` | a [`Member`], until an operator removes it |
//! | `live/ID` | its latest [`Beat`], for as long as its session lasts |
//! | `coordinator`, `primary` | an [`Office`]. The version is the term, and the ephemeral child `holder` says whose |
//! | `flow`, `state/NAME` | documents of any size, each replaced by compare-and-set |

mod document;
mod office;
mod roll;
mod session;
mod tunnel;
pub mod vote;

pub use document::Stamp;
pub use office::{Holder, Lease, Office};
pub use roll::{Beat, Event, Member, Node, NodeId, Status, View, Wish};
pub use session::{Ensemble, Session};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A write may or may not have happened.
    #[error("ZooKeeper does not answer: {0}")]
    Unreachable(String),
    /// Nothing was written.
    #[error("another node has got there first")]
    Overtaken,
    #[error("ZooKeeper refuses this node's login; see --zookeeper-login")]
    Forbidden,
    #[error("ZooKeeper holds something that this version cannot read: {0}")]
    Unreadable(String),
}

impl From<zookeeper_client::Error> for Error {
    fn from(error: zookeeper_client::Error) -> Error {
        use zookeeper_client::Error::*;
        match error {
            BadVersion | NodeExists | NoNode => Error::Overtaken,
            NoAuth | AuthFailed | InvalidAcl => Error::Forbidden,
            other => Error::Unreachable(other.to_string()),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Error {
        Error::Unreadable(error.to_string())
    }
}
