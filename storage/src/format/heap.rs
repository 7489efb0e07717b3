//! The variable-length parts of a batch of FlowFiles, in columns that its rows consume in order.

use super::entry::{Extent, FileRow, Files};
use crate::Record;
use crate::attributes::Attributes;
use crate::content::{Content, Piece, Shelf, Slice};
use rkyv::{Archive, Archived, Serialize};
use rustc_hash::FxHashMap;
use std::rc::Rc;

#[derive(Archive, Serialize, Default)]
pub struct Heap {
    /// Packed attributes that rows share. A row names one by its index plus one, or none by zero.
    pub shared: Vec<String>,
    pub attributes: String,
    pub inline: Vec<u8>,
    pub extents: Vec<Extent>,
    pub slices: Vec<SliceRow>,
}

#[derive(Archive, Serialize)]
pub struct SliceRow {
    pub extent: u32,
    pub offset: u32,
    pub length: u32,
}

/// A content code is a count of inline bytes, or this bit and a count of slices.
pub const STORED: u32 = 1 << 31;

/// Fills a heap, writing once what neighbouring rows share.
#[derive(Default)]
pub struct Packer {
    shared: Seen,
    extents: Seen,
}

impl Packer {
    /// Call it before the first row of each heap.
    pub fn reset(&mut self, heap: &mut Heap) {
        self.shared.clear();
        self.extents.clear();
        heap.shared.clear();
        heap.attributes.clear();
        heap.inline.clear();
        heap.extents.clear();
        heap.slices.clear();
    }

    #[inline]
    pub fn shared(&mut self, heap: &mut Heap, shared: &Option<Rc<str>>) -> u32 {
        let Some(shared) = shared else { return 0 };
        1 + self.shared.index(shared.as_ptr() as usize, || heap.shared.push(shared.to_string()))
    }

    #[inline]
    pub fn attributes(&mut self, heap: &mut Heap, packed: &str) -> u32 {
        heap.attributes.push_str(packed);
        packed.len() as u32
    }

    #[inline]
    pub fn content(&mut self, heap: &mut Heap, content: &Content) -> u32 {
        if let Some(bytes) = content.inline_bytes() {
            heap.inline.extend_from_slice(bytes);
            return bytes.len() as u32;
        }
        for Slice { piece, offset, length } in content.slices() {
            let extent = self.extents.index(Rc::as_ptr(piece) as usize, || heap.extents.push(piece.extent));
            heap.slices.push(SliceRow { extent, offset: *offset, length: *length });
        }
        STORED | content.slices().len() as u32
    }
}

pub fn pack<'a>(records: impl Iterator<Item = &'a Record>) -> Files {
    let (mut packer, mut heap) = (Packer::default(), Heap::default());
    let rows = records.map(|record| FileRow {
        id: record.id,
        queue: record.queue,
        position: record.position,
        entered_wall_ms: record.entered_wall_ms,
        lineage_wall_ms: record.lineage_wall_ms,
        queued_wall_ms: record.queued_wall_ms,
        entered_uptime_ms: record.entered_uptime_ms,
        version: record.version,
        shared: packer.shared(&mut heap, &record.attributes.shared),
        attribute_bytes: packer.attributes(&mut heap, &record.attributes.own),
        content: packer.content(&mut heap, &record.content),
    });
    Files { rows: rows.collect(), heap }
}

/// `None` if the rows and the heap disagree.
pub fn unpack(files: &Archived<Files>, shelf: &Rc<Shelf>) -> Option<Vec<Record>> {
    let mut heap = Unpacker::new(&files.heap, shelf);
    let records = files.rows.iter().map(|row| {
        Some(Record {
            id: row.id.into(),
            version: row.version.into(),
            queue: row.queue.into(),
            position: row.position.into(),
            entered_wall_ms: row.entered_wall_ms.into(),
            lineage_wall_ms: row.lineage_wall_ms.into(),
            queued_wall_ms: row.queued_wall_ms.into(),
            entered_uptime_ms: row.entered_uptime_ms.into(),
            attributes: Attributes {
                shared: heap.shared(row.shared.into())?,
                own: heap.attributes(row.attribute_bytes.into())?.to_owned(),
            },
            content: heap.content(row.content.into())?,
        })
    });
    records.collect()
}

/// Reads a heap in the order in which it was filled. Each method gives `None` if the heap has too little.
pub struct Unpacker<'a> {
    shared: Vec<Rc<str>>,
    pieces: Vec<Rc<Piece>>,
    attributes: &'a str,
    inline: &'a [u8],
    slices: &'a [Archived<SliceRow>],
}

impl<'a> Unpacker<'a> {
    pub fn new(heap: &'a Archived<Heap>, shelf: &Rc<Shelf>) -> Self {
        Unpacker {
            shared: heap.shared.iter().map(|shared| shared.as_str().into()).collect(),
            pieces: heap.extents.iter().map(|extent| shelf.piece(extent.into())).collect(),
            attributes: &heap.attributes,
            inline: &heap.inline,
            slices: &heap.slices,
        }
    }

    pub fn shared(&self, code: u32) -> Option<Option<Rc<str>>> {
        code.checked_sub(1).map_or(Some(None), |index| self.shared.get(index as usize).cloned().map(Some))
    }

    pub fn attributes(&mut self, bytes: u32) -> Option<&'a str> {
        let packed;
        (packed, self.attributes) = self.attributes.split_at_checked(bytes as usize)?;
        Some(packed)
    }

    pub fn content(&mut self, code: u32) -> Option<Content> {
        if code & STORED == 0 {
            return self.inline.split_off(..code as usize).map(Content::inline);
        }
        let slice = |row: &Archived<SliceRow>| {
            let piece = self.pieces.get(row.extent.to_native() as usize)?.clone();
            let (offset, length) = (row.offset.to_native(), row.length.to_native());
            (offset.checked_add(length)? <= piece.extent.length).then_some(Slice { piece, offset, length })
        };
        match self.slices.split_off(..(code & !STORED) as usize)? {
            [only] => slice(only).map(Content::from),
            rows => rows.iter().map(slice).collect::<Option<_>>().map(Content::from_slices),
        }
    }
}

impl From<&Archived<Extent>> for Extent {
    fn from(extent: &Archived<Extent>) -> Extent {
        let Ok(extent) = rkyv::deserialize::<Extent, rkyv::rancor::Panic>(extent);
        extent
    }
}

/// Numbers addresses in the order in which they are first seen. Runs of one address skip the map.
#[derive(Default)]
struct Seen {
    last: Option<(usize, u32)>,
    earlier: FxHashMap<usize, u32>,
    count: u32,
}

impl Seen {
    #[inline]
    fn index(&mut self, address: usize, add: impl FnOnce()) -> u32 {
        match self.last {
            Some((last, index)) if last == address => return index,
            last => self.earlier.extend(last),
        }
        let index = self.earlier.get(&address).copied().unwrap_or_else(|| {
            add();
            self.count += 1;
            self.count - 1
        });
        self.last = Some((address, index));
        index
    }

    fn clear(&mut self) {
        self.earlier.clear();
        (self.last, self.count) = (None, 0);
    }
}
