//! What frames hold.

use super::frame::Payload;
use super::heap::Heap;
use crate::provenance::IdSet;
use rkyv::{Archive, Deserialize, Serialize};

/// One transaction. It is also the provenance of the FlowFiles in it.
#[derive(Archive, Serialize, Default)]
pub struct Commit {
    pub wall_ms: i64,
    pub uptime_ms: u64,
    pub component: u64,
    /// Changes take consecutive positions from here, and pass over those of the blocks.
    pub first_position: u64,
    /// Its events are numbered from here: see `provenance::derive`.
    pub first_event: u64,
    /// The component's choice of relationship is an event in itself.
    pub routing: bool,
    pub routes: Vec<RouteRow>,
    pub changes: Vec<ChangeRow>,
    /// One for each change of version 0, in order.
    pub births: Vec<BirthRow>,
    pub heap: Heap,
    pub facts: Vec<FactRow>,
    pub state: Vec<StateRow>,
    pub blocks: Vec<BlockRow>,
}

/// The steps of a stateless group's transaction, which take effect together.
#[derive(Archive, Serialize)]
pub struct Commits {
    pub commits: Vec<Commit>,
}

/// The relationship of a FlowFile that was rolled back, and is there only for the facts about it.
pub const UNDONE: &str = "\0";

/// The segment of content that was only ever in memory.
pub const NO_SEGMENT: u64 = u64::MAX;

#[derive(Archive, Serialize)]
pub struct RouteRow {
    pub queue: u64,
    pub relationship: String,
}

#[derive(Archive, Serialize)]
pub struct ChangeRow {
    pub id: u64,
    /// The FlowFile's version after this change.
    pub version: u32,
    pub attribute_bytes: u32,
    /// A content code of the heap, or [`SAME_CONTENT`].
    pub content: u32,
    pub route: u32,
}

pub const SAME_CONTENT: u32 = u32::MAX;

#[derive(Archive, Serialize)]
pub struct BirthRow {
    /// Zero if it has none, or several.
    pub parent: u64,
    pub lineage_wall_ms: i64,
    pub shared: u32,
    pub is_clone: bool,
}

/// An event that the changes do not imply, for each FlowFile in a range of ids.
#[derive(Archive, Serialize, Clone)]
pub struct FactRow {
    pub first: u64,
    pub count: u32,
    pub kind: u8,
    /// That of a FlowFile that the commit does not change.
    pub version: u32,
    pub related: Vec<u64>,
    pub detail: String,
}

#[derive(Archive, Serialize)]
pub struct StateRow {
    pub scope: u64,
    pub slot: u8,
    pub key: String,
    pub value: Option<Vec<u8>>,
}

/// A swap block, described well enough to count it and keep its content without reading it.
#[derive(Archive, Serialize)]
pub struct BlockRow {
    pub id: u64,
    pub queue: u64,
    pub position: u64,
    pub count: u32,
    pub content_bytes: u64,
    /// Attributes to add to every FlowFile in it.
    pub overlay: String,
    /// Its FlowFiles were born into it, so no commit has their attributes or content.
    pub is_brood: bool,
    pub body: Vec<Extent>,
    pub pins: Vec<PinRow>,
}

/// Where a piece of content is. Its checksum is kept here and not beside it, so a lost write shows too.
#[derive(Archive, Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extent {
    pub segment: u64,
    pub offset: u32,
    pub length: u32,
    pub checksum: u32,
}

#[derive(Archive, Serialize, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PinRow {
    pub segment: u64,
    pub start: u32,
    pub end: u32,
}

/// FlowFiles in full: the body of a swap block, a hand-over, or part of a checkpoint.
#[derive(Archive, Serialize, Default)]
pub struct Files {
    pub rows: Vec<FileRow>,
    pub heap: Heap,
}

#[derive(Archive, Serialize)]
pub struct FileRow {
    pub id: u64,
    pub queue: u64,
    pub position: u64,
    pub entered_wall_ms: i64,
    pub lineage_wall_ms: i64,
    pub queued_wall_ms: i64,
    pub entered_uptime_ms: u64,
    pub version: u32,
    pub shared: u32,
    pub attribute_bytes: u32,
    pub content: u32,
}

/// FlowFiles come into memory.
#[derive(Archive, Serialize)]
pub struct Restore {
    pub files: Files,
    pub source: Source,
}

#[derive(Archive, Serialize, Clone, Copy)]
pub enum Source {
    Checkpoint,
    Block(u64),
    Shard {
        from: u32,
        number: u64,
    },
    /// A block that is a brood. Provenance keeps these frames.
    Brood(u64),
}

/// FlowFiles leave memory for a block. With no ids, a block is named again, in another queue.
#[derive(Archive, Serialize)]
pub struct SwapOut {
    pub ids: Vec<u64>,
    pub block: BlockRow,
}

/// FlowFiles are promised to another shard. They are its own once its mark for this shard reaches `number`.
#[derive(Archive, Serialize)]
pub struct Offer {
    pub to: u32,
    pub number: u64,
    pub ids: Vec<u64>,
}

/// The offers to a shard up to `number` are durable there.
#[derive(Archive, Serialize)]
pub struct Settled {
    pub to: u32,
    pub number: u64,
}

/// Ends a checkpoint, and ends the journal when it goes idle, which shows that what came before was durable.
#[derive(Archive, Serialize)]
pub struct Seal {
    pub uptime_ms: u64,
    /// No FlowFile has this id or a higher one.
    pub id_ceiling: u64,
    /// For each shard, the number of the last offer taken from it.
    pub marks: Vec<u64>,
}

/// The frames of a retired journal segment that provenance needs, a chunk at a time.
#[derive(Archive, Serialize)]
pub struct Events {
    pub length: u32,
    pub lz4: Vec<u8>,
}

/// What some frames may hold. It never leaves anything out, and may name more than is there.
#[derive(Archive, Serialize, Deserialize, Clone, Debug)]
pub struct Span {
    /// The earliest and the latest.
    pub wall_ms: (i64, i64),
    /// The first id, and one past the last.
    pub events: (u64, u64),
    /// A bit for each kind of event, by its number.
    pub(crate) kinds: u32,
    /// A bit for each component, by the low byte of its key.
    pub(crate) components: [u64; 4],
    pub flowfiles: IdSet,
    /// The FlowFiles that others were made from.
    pub parents: IdSet,
}

/// A stretch of a segment that is read at once.
#[derive(Archive, Serialize, Deserialize, Clone, Debug)]
pub struct Chunk {
    pub span: Span,
    /// Where it starts and ends in the file.
    pub(crate) place: (u32, u32),
    /// Those of its first and last journal frames, by which it is found again once its segment is compressed.
    pub(crate) sequences: (u64, u64),
    pub(crate) frames: u32,
}

#[derive(Archive, Serialize, Deserialize)]
pub struct Index {
    pub chunks: Vec<Chunk>,
}

/// What a whole segment holds, and where its index is. It shares the file's first block with the header.
#[derive(Archive, Serialize, Deserialize, Clone)]
pub struct Outline {
    pub span: Span,
    pub index: (u32, u32),
    /// Where its filter of [`Values`] starts, and how many blocks that has. It may have none.
    pub values: (u32, u32),
}

/// A block of a Bloom filter.
#[derive(Archive, Serialize)]
pub struct Values {
    pub bits: Vec<u8>,
}

/// Says which node a volume belongs to, and which generation of journals is current.
#[derive(Archive, Serialize, Deserialize, Clone, Debug)]
pub struct Manifest {
    pub node: u64,
    pub volume: u64,
    pub generation: u64,
    pub shards: u32,
    pub uptime_ms: u64,
    pub id_ceiling: u64,
    /// Each volume's id, and its path when last seen.
    pub volumes: Vec<(u64, String)>,
}

/// Bytes that the layers above keep with the data, such as the running flow.
#[derive(Archive, Serialize)]
pub struct Note {
    pub generation: u64,
    pub revision: u64,
    pub bytes: Vec<u8>,
}

macro_rules! kinds {
    ($($name:ident = $kind:literal),*) => { $(impl Payload for $name { const KIND: u32 = $kind; })* };
}

kinds!(
    Commit = 1,
    Restore = 2,
    SwapOut = 3,
    Offer = 4,
    Settled = 5,
    Seal = 6,
    Files = 7,
    Events = 8,
    Manifest = 9,
    Note = 10,
    Index = 11,
    Outline = 12,
    Values = 13,
    Commits = 14
);
