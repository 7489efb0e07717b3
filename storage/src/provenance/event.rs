//! What provenance says of a FlowFile.

use super::StoredContent;
use rkyv::Archived;

macro_rules! kinds {
    ($($variant:ident = $number:literal $name:literal,)*) => {
        /// NiFi's event types, and `Transfer` for a hop that did nothing else. The numbers are part of the format.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Kind { $($variant = $number,)* }

        impl Kind {
            pub const ALL: &[Kind] = &[$(Kind::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Kind::$variant => $name,)* }
            }
        }
    };
}

kinds! {
    Create = 1 "CREATE",
    Receive = 2 "RECEIVE",
    Fetch = 3 "FETCH",
    Send = 4 "SEND",
    RemoteInvocation = 5 "REMOTE_INVOCATION",
    Download = 6 "DOWNLOAD",
    Drop = 7 "DROP",
    Expire = 8 "EXPIRE",
    Fork = 9 "FORK",
    Join = 10 "JOIN",
    Clone = 11 "CLONE",
    ContentModified = 12 "CONTENT_MODIFIED",
    AttributesModified = 13 "ATTRIBUTES_MODIFIED",
    Route = 14 "ROUTE",
    AddInfo = 15 "ADDINFO",
    Replay = 16 "REPLAY",
    Upload = 17 "UPLOAD",
    Transfer = 18 "TRANSFER",
}

impl Kind {
    /// By its name, in any case.
    pub fn parse(name: &str) -> Option<Kind> {
        Kind::ALL.iter().copied().find(|kind| kind.name().eq_ignore_ascii_case(name))
    }

    /// Whether it is a FlowFile's first event.
    pub fn begins(self) -> bool {
        matches!(self, Kind::Create | Kind::Receive | Kind::Fork | Kind::Join | Kind::Clone | Kind::Replay)
    }

    /// Whether it is a FlowFile's last event.
    pub fn ends(self) -> bool {
        matches!(self, Kind::Drop | Kind::Expire)
    }
}

#[derive(Clone, Copy)]
pub struct Event<'a> {
    /// Unique on the node for ever. Ids rise on each shard and from one start to the next, with gaps.
    pub id: u64,
    pub kind: Kind,
    pub wall_ms: i64,
    pub component: u64,
    pub flowfile: u64,
    /// The FlowFile's, after the commit.
    pub version: u32,
    /// A transit URI, or a reason.
    pub detail: &'a str,
    /// What the commit did to the FlowFile, which its events share. `None` if it was born into a swap block, or
    /// only looked at.
    pub change: Option<Change<'a>>,
    pub(super) parents: &'a [Archived<u64>],
}

/// What one commit did to one FlowFile.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub flowfile: u64,
    /// Zero at its birth, and one more with each commit, on whichever shard.
    pub version: u32,
    pub relationship: &'a str,
    /// `None` if it was dropped.
    pub queue: Option<u64>,
    /// Packed attributes, oldest first: all of them at a birth, and otherwise those that changed.
    pub attributes: [&'a str; 3],
    /// Set if it got new content.
    pub content: Option<StoredContent<'a>>,
    /// Set at a birth.
    pub lineage_wall_ms: Option<i64>,
}

impl Event<'_> {
    /// The FlowFiles that it was made from.
    pub fn parents(&self) -> impl ExactSizeIterator<Item = u64> {
        self.parents.iter().map(u64::from)
    }
}
