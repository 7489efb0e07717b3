//! Content as provenance names it. Nothing here pins it, so the archive may let go of it at any moment.

use crate::disk::{Access, BLOCK_BYTES, Buffer, Handle};
use crate::format::entry::Extent;
use crate::format::heap::{Heap, STORED, SliceRow};
use crate::{Error, Host, Node, Result};
use rkyv::Archived;
use std::collections::VecDeque;
use std::io::ErrorKind;

/// Content within a frame.
#[derive(Clone, Copy)]
pub struct StoredContent<'a> {
    inline: &'a [u8],
    slices: &'a [Archived<SliceRow>],
    extents: &'a [Archived<Extent>],
}

/// Where content begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub segment: u64,
    pub offset: u64,
}

/// Content that can be read once, on any thread.
#[derive(Default)]
pub struct Claim {
    inline: Vec<u8>,
    /// Each with an offset and a length in its piece.
    slices: VecDeque<(Extent, usize, usize)>,
    /// The last piece, since the next slice is often of it too.
    piece: Option<(Extent, Buffer)>,
}

impl StoredContent<'_> {
    pub fn size(&self) -> u64 {
        self.inline.len() as u64 + self.slices.iter().map(|slice| u64::from(slice.length.to_native())).sum::<u64>()
    }

    /// `None` if it is in the frame itself, and so lasts as long as the event.
    pub fn place(&self) -> Option<Place> {
        let (extent, offset, _) = self.stretches().next()?;
        Some(Place { segment: extent.segment, offset: u64::from(extent.offset) + offset as u64 })
    }

    pub fn claim(&self) -> Claim {
        Claim { inline: self.inline.to_vec(), slices: self.stretches().collect(), piece: None }
    }

    fn stretches(&self) -> impl Iterator<Item = (Extent, usize, usize)> {
        self.slices.iter().map(|slice| {
            let extent = &self.extents[slice.extent.to_native() as usize];
            (extent.into(), slice.offset.to_native() as usize, slice.length.to_native() as usize)
        })
    }
}

impl Place {
    /// Whether its segment is still there. A part of that may have been given up all the same.
    pub fn is_kept(self, node: &Node) -> bool {
        node.files().content.contains_key(&self.segment)
    }
}

impl Claim {
    /// The next stretch, checked. [`Error::Refused`] means that the archive no longer has it.
    pub async fn next(&mut self, host: &dyn Host, node: &Node) -> Result<Option<Vec<u8>>> {
        let Some(&(extent, offset, length)) = self.slices.front() else {
            return Ok(Some(std::mem::take(&mut self.inline)).filter(|bytes| !bytes.is_empty()));
        };
        let piece = match self.piece.take().filter(|piece| piece.0 == extent) {
            Some(piece) => piece,
            None => (extent, read_piece(host, node, extent).await?),
        };
        self.slices.pop_front();
        Ok(Some(self.piece.insert(piece).1.get(offset..offset + length).ok_or_else(gone)?.to_vec()))
    }

    pub(super) fn whole(extents: &[Archived<Extent>]) -> Claim {
        let slices = extents.iter().map(Extent::from).map(|extent| (extent, 0, extent.length as usize));
        Claim { slices: slices.collect(), ..Claim::default() }
    }
}

/// Reads a heap in the order in which it was filled, and copies nothing. `None` means that it has too little.
pub(super) struct Columns<'a> {
    heap: &'a Archived<Heap>,
    attributes: &'a str,
    inline: &'a [u8],
    slices: &'a [Archived<SliceRow>],
}

impl<'a> Columns<'a> {
    pub fn new(heap: &'a Archived<Heap>) -> Self {
        Columns { heap, attributes: &heap.attributes, inline: &heap.inline, slices: &heap.slices }
    }

    pub fn shared(&self, code: u32) -> Option<&'a str> {
        code.checked_sub(1).map_or(Some(""), |index| self.heap.shared.get(index as usize).map(|it| it.as_str()))
    }

    #[inline]
    pub fn attributes(&mut self, bytes: u32) -> Option<&'a str> {
        let packed;
        (packed, self.attributes) = self.attributes.split_at_checked(bytes as usize)?;
        Some(packed)
    }

    #[inline]
    pub fn content(&mut self, code: u32) -> Option<StoredContent<'a>> {
        let extents = &self.heap.extents[..];
        if code & STORED == 0 {
            return Some(StoredContent { inline: self.inline.split_off(..code as usize)?, slices: &[], extents });
        }
        let slices = self.slices.split_off(..(code & !STORED) as usize)?;
        let is_sound = slices.iter().all(|slice| (slice.extent.to_native() as usize) < extents.len());
        is_sound.then_some(StoredContent { inline: &[], slices, extents })
    }
}

/// A hole that was punched fails the checksum as damage would, so neither is reported as damage.
async fn read_piece(host: &dyn Host, node: &Node, extent: Extent) -> Result<Buffer> {
    let segment = node.files().content.get(&extent.segment).cloned().ok_or_else(gone)?;
    let is_within = u64::from(extent.offset) + u64::from(extent.length) <= segment.length
        && (extent.offset as usize).is_multiple_of(BLOCK_BYTES);
    let file = segment.file.as_ref().filter(|_| is_within).ok_or_else(gone)?;
    let handle = match Handle::open(host.disk(), &file.path(), Access::Read).await {
        Err(error) if error.kind() == Some(ErrorKind::NotFound) => return Err(gone()),
        other => other?,
    };
    let bytes = handle.read(extent.offset.into(), extent.length as usize).await?;
    let is_sound = bytes.len() == extent.length as usize && crc32fast::hash(&bytes) == extent.checksum;
    if is_sound { Ok(bytes) } else { Err(gone()) }
}

fn gone() -> Error {
    Error::Refused("the archive no longer has that content".into())
}
