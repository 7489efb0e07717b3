//! A FlowFile as it was last committed.

use crate::attributes::Attributes;
use crate::content::Content;

/// The queue of FlowFiles that damage has touched. Nothing takes from it.
pub const QUARANTINE: u64 = 1;

/// The queue of a FlowFile that has left the flow.
pub(crate) const NOWHERE: u64 = 0;

#[derive(Clone, Debug, Default)]
pub struct Record {
    /// Unique on this node, for ever.
    pub id: u64,
    /// Counts the commits that have changed it, so that recovery notices one that is missing.
    pub version: u32,
    pub queue: u64,
    /// Orders the FlowFiles of one queue on one shard.
    pub position: u64,
    pub entered_wall_ms: i64,
    pub lineage_wall_ms: i64,
    pub queued_wall_ms: i64,
    /// When it was made, by [`Node::uptime_ms`](crate::Node::uptime_ms). This is what ages it.
    pub entered_uptime_ms: u64,
    pub attributes: Attributes,
    pub content: Content,
}

impl Record {
    /// About how much memory it takes. Shared attributes count in full, since nothing ensures that they stay shared.
    #[inline]
    pub fn weight(&self) -> usize {
        const OVERHEAD_BYTES: usize = size_of::<Record>() + 80;
        let shared = self.attributes.shared.as_ref().map_or(0, |shared| shared.len());
        OVERHEAD_BYTES + self.attributes.own.len() + shared + self.content.weight()
    }
}
