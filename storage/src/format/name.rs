//! File names. A volume's listing is all the index there is, so files may move between volumes.

use super::frame::Salt;
use std::fmt;

/// A journal segment: which start of the node wrote it, on which shard, and as which in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SegmentName {
    pub generation: u64,
    pub shard: u32,
    pub index: u64,
}

impl SegmentName {
    pub fn salt(self, node: u64) -> Salt {
        Salt::new([node, self.generation, self.shard.into(), self.index])
    }
}

impl fmt::Display for SegmentName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:06}-{:03}-{:08}", self.generation, self.shard, self.index)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Name {
    Journal(SegmentName),
    /// The state after the frame `sequence`. Later frames are in this segment or later ones.
    Checkpoint {
        resume: SegmentName,
        sequence: u64,
    },
    /// The events of a journal segment, the last of them at `uptime_ms`.
    Provenance {
        of: SegmentName,
        uptime_ms: u64,
    },
    Content(u64),
    Swap(u64),
}

impl Name {
    pub const DIRECTORIES: [&str; 3] = ["journal", "provenance", "content"];

    pub fn directory(self) -> &'static str {
        match self {
            Name::Journal(_) | Name::Checkpoint { .. } => Name::DIRECTORIES[0],
            Name::Provenance { .. } => Name::DIRECTORIES[1],
            Name::Content(_) | Name::Swap(_) => Name::DIRECTORIES[2],
        }
    }

    pub fn parse(text: &str) -> Option<Name> {
        let (stem, extension) = text.split_once('.')?;
        let numbers: Vec<u64> = stem.split('-').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let segment =
            || Some(SegmentName { generation: numbers[0], shard: numbers[1].try_into().ok()?, index: numbers[2] });
        let name = match (extension, &numbers[..]) {
            ("journal", [_, _, _]) => Name::Journal(segment()?),
            ("checkpoint", [_, _, _, sequence]) => Name::Checkpoint { resume: segment()?, sequence: *sequence },
            ("events", [_, _, _, uptime_ms]) => Name::Provenance { of: segment()?, uptime_ms: *uptime_ms },
            ("content", [generation, index]) => Name::Content(content_id(*generation, *index)),
            ("swap", [generation, index]) => Name::Swap(content_id(*generation, *index)),
            _ => return None,
        };
        (name.to_string() == text).then_some(name)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Name::Journal(segment) => write!(out, "{segment}.journal"),
            Name::Checkpoint { resume, sequence } => write!(out, "{resume}-{sequence}.checkpoint"),
            Name::Provenance { of, uptime_ms } => write!(out, "{of}-{uptime_ms}.events"),
            Name::Content(id) => write!(out, "{:06}-{:08}.content", id >> INDEX_BITS, id & INDEX_MASK),
            Name::Swap(id) => write!(out, "{:06}-{:08}.swap", id >> INDEX_BITS, id & INDEX_MASK),
        }
    }
}

/// A content segment's id. Generations only rise, so an id is never used twice.
pub fn content_id(generation: u64, index: u64) -> u64 {
    generation << INDEX_BITS | index
}

/// Ends the name of a file that is still being written.
pub const UNFINISHED: &str = ".unfinished";

const INDEX_BITS: u32 = 36;
const INDEX_MASK: u64 = (1 << INDEX_BITS) - 1;
