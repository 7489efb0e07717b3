//! What an operator chooses about storage, and the sizes that follow from it.

use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Config {
    pub volumes: Vec<VolumeConfig>,
    pub shards: usize,
    /// The budget for queued FlowFiles, caches and buffers, over all shards.
    pub memory_bytes: u64,
    /// The most that all volumes together may take. Without it, they may fill their file systems.
    pub disk_bytes: Option<u64>,
    /// Content that no FlowFile needs any more.
    pub archive: Retention,
    pub provenance: Retention,
    /// Volumes that are gone for good, by their last path. The node starts without what they held.
    pub forget: Vec<PathBuf>,
    /// Replaces the sizes that would be derived from the memory and the disk.
    pub limits: Option<Limits>,
}

impl Config {
    pub const MAX_SHARDS: usize = 256;

    pub fn new(volumes: impl IntoIterator<Item = impl Into<PathBuf>>, shards: usize) -> Config {
        const DAY: Duration = Duration::from_secs(24 * 3600);
        Config {
            volumes: volumes.into_iter().map(|path| VolumeConfig { path: path.into(), roles: Roles::ALL }).collect(),
            shards,
            memory_bytes: 256 * MIB,
            disk_bytes: None,
            archive: Retention { bytes: None, age: 7 * DAY },
            provenance: Retention { bytes: None, age: 30 * DAY },
            forget: vec![],
            limits: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct VolumeConfig {
    pub path: PathBuf,
    pub roles: Roles,
}

/// Which kinds of new segment a volume takes. It is read whatever its roles, so one with none drains.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Roles {
    pub journal: bool,
    pub content: bool,
    pub provenance: bool,
}

impl Roles {
    pub const ALL: Roles = Roles { journal: true, content: true, provenance: true };
}

#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// `None` is a tenth of the disk, up to 1 GiB.
    pub bytes: Option<u64>,
    /// By the node's uptime.
    pub age: Duration,
}

impl Retention {
    pub(crate) fn cap_bytes(self, capacity_bytes: u64) -> u64 {
        self.bytes.unwrap_or((capacity_bytes / 10).min(1024 * MIB))
    }
}

/// Sizes, each for one shard.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub journal_segment_bytes: u64,
    /// A checkpoint is written at least every so many segments, which bounds the time to restart.
    pub window_segments: usize,
    /// Commits wait while this much of the journal has yet to be written.
    pub unflushed_bytes: usize,
    pub content_segment_bytes: u64,
    /// Content up to this size goes in the journal.
    pub inline_bytes: usize,
    /// Content is stored and checked in pieces of this size, and of up to 16 times as much if it is very large.
    pub piece_bytes: usize,
    /// Content writers wait while this much has yet to be written.
    pub writing_bytes: usize,
    pub cache_bytes: usize,
    /// FlowFiles beyond this much memory are swapped out.
    pub resident_bytes: usize,
    /// So are those beyond this much in one queue, which keeps checkpoints small.
    pub queue_resident_bytes: usize,
    pub block_bytes: usize,
}

impl Limits {
    /// Sizes so small that a few dozen FlowFiles reach every path.
    pub const TINY: Limits = Limits {
        journal_segment_bytes: 32 << 10,
        window_segments: 3,
        unflushed_bytes: 16 << 10,
        content_segment_bytes: 128 << 10,
        inline_bytes: 256,
        piece_bytes: 4 << 10,
        writing_bytes: 16 << 10,
        cache_bytes: 16 << 10,
        resident_bytes: 24 << 10,
        queue_resident_bytes: 6 << 10,
        block_bytes: 2 << 10,
    };

    pub(crate) fn derive(memory_bytes: u64, capacity_bytes: u64, shards: usize) -> Limits {
        let (memory, disk) = (memory_bytes / shards as u64, capacity_bytes / shards as u64);
        let power_of_two = |bytes: u64, least: u64, most: u64| 1u64 << bytes.clamp(least, most).ilog2();
        let resident_bytes = (memory * 3 / 8).min(disk / 16).max(MIB) as usize;
        Limits {
            journal_segment_bytes: power_of_two((disk / 128).min(memory / 8), MIB / 4, 16 * MIB),
            window_segments: 8,
            unflushed_bytes: (memory / 32).clamp(MIB / 4, 4 * MIB) as usize,
            content_segment_bytes: power_of_two(disk / 64, 4 * MIB, 64 * MIB),
            inline_bytes: 32 << 10,
            piece_bytes: 256 << 10,
            writing_bytes: (memory / 16).clamp(MIB, 16 * MIB) as usize,
            cache_bytes: (memory / 8).max(MIB) as usize,
            resident_bytes,
            queue_resident_bytes: (resident_bytes / 2).min(16 << 20),
            block_bytes: (resident_bytes / 16).min(1 << 20),
        }
    }

    /// What is set aside for a checkpoint and the commits that drain a full disk.
    pub(crate) fn reserve_bytes(&self) -> u64 {
        4 * self.journal_segment_bytes + self.resident_bytes as u64
    }

    /// Sources are held when less than this is left, so that the flow has room to move what it has taken.
    pub(crate) fn margin_bytes(&self) -> u64 {
        self.window_segments as u64 * self.journal_segment_bytes
            + self.resident_bytes as u64
            + 4 * self.content_segment_bytes
    }
}

const MIB: u64 = 1 << 20;
