//! A chunk's frames in memory, and the FlowFiles that were born into swap blocks.

use super::claim::Columns;
use super::{Change, Claim, Commit};
use crate::disk::Buffer;
use crate::format::entry::{ArchivedSource, BlockRow, Files, Restore};
use crate::format::frame::{self, Frame};
use crate::{Error, Host, Node, Result};
use rkyv::Archived;

/// Journal frames whose checksums hold, in order.
#[derive(Default)]
pub struct Page {
    pub(super) bytes: Buffer,
    pub(super) frames: Vec<Frame>,
}

/// A swap block that children were born into. The commit has only their ids. The rest is in the block while that
/// waits in its queue, and afterwards in the frame that brought it into memory: see [`Page::hatched`].
#[derive(Clone, Copy)]
pub struct Brood<'a>(pub(super) &'a Archived<BlockRow>);

impl Page {
    pub fn commits(&self) -> impl DoubleEndedIterator<Item = Commit<'_>> {
        self.frames.iter().flat_map(|frame| frame.commits(&self.bytes)).map(Commit::from)
    }

    /// The births of the FlowFiles that came out of broods.
    pub fn hatched(&self) -> impl Iterator<Item = Change<'_>> {
        self.frames.iter().flat_map(|frame| Page::hatched_in(frame, &self.bytes))
    }

    pub(super) fn hatched_in<'a>(frame: &Frame, file: &'a [u8]) -> impl Iterator<Item = Change<'a>> + use<'a> {
        let restore = frame.open::<Restore>(file).filter(|it| matches!(it.source, ArchivedSource::Brood(_)));
        restore.into_iter().flat_map(|it| births(&it.files))
    }
}

impl Brood<'_> {
    /// It is greater than the ids of its FlowFiles, and the blocks of a commit that come soonest after one may hold it.
    pub fn id(&self) -> u64 {
        self.0.id.into()
    }

    /// Visits the births of its FlowFiles, unless the block is gone.
    pub async fn read(&self, host: &dyn Host, node: &Node, mut visit: impl FnMut(Change<'_>)) -> Result<()> {
        let (mut claim, mut bytes) = (Claim::whole(&self.0.body), Buffer::new());
        loop {
            match claim.next(host, node).await {
                Ok(Some(stretch)) => bytes.extend_from_slice(&stretch),
                Ok(None) => break,
                Err(Error::Refused(_)) => return Ok(()),
                Err(error) => return Err(error),
            }
        }
        for birth in frame::access::<Files>(&bytes).into_iter().flat_map(births) {
            let attributes = [birth.attributes[0], birth.attributes[1], &self.0.overlay];
            visit(Change { attributes, queue: Some(self.0.queue.into()), ..birth });
        }
        Ok(())
    }
}

fn births(files: &Archived<Files>) -> impl Iterator<Item = Change<'_>> {
    let mut heap = Columns::new(&files.heap);
    files.rows.iter().map_while(move |row| {
        Some(Change {
            flowfile: row.id.into(),
            version: 0,
            relationship: "",
            queue: Some(row.queue.into()),
            attributes: [heap.shared(row.shared.into())?, heap.attributes(row.attribute_bytes.into())?, ""],
            content: Some(heap.content(row.content.into())?),
            lineage_wall_ms: Some(row.lineage_wall_ms.into()),
        })
    })
}
