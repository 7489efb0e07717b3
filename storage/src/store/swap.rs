//! Blocks of FlowFiles on disk, which is how a backlog outgrows memory.

use super::{Slot, Store, packed_bytes};
use crate::content::{Content, Pin, Purpose, Shelf, Slice, Writer};
use crate::disk::Buffer;
use crate::format::entry::{BlockRow, Extent, Files, PinRow, Source, SwapOut};
use crate::format::{frame, heap};
use crate::{Error, QUARANTINE, Record, Result};
use rkyv::Archived;
use std::rc::Rc;

/// FlowFiles of one queue, in order. It keeps their content's space without being read.
#[derive(Clone)]
pub struct Block {
    pub(super) id: u64,
    pub(super) queue: u64,
    pub(super) position: u64,
    pub count: u32,
    pub content_bytes: u64,
    pub(super) overlay: Rc<str>,
    pub(super) is_brood: bool,
    body: Rc<Body>,
}

struct Body {
    shelf: Rc<Shelf>,
    extents: Vec<Extent>,
    /// On the body itself, and on the content that it names.
    pins: Vec<Pin>,
}

impl Block {
    /// Its FlowFiles, as they would be in the queue.
    pub async fn read(&self) -> Result<Vec<Record>> {
        let shelf = &self.body.shelf;
        let body = Content::from_slices(self.body.extents.iter().map(|at| Slice::whole(shelf.piece(*at))).collect());
        let (mut bytes, mut reader) = (Buffer::with_capacity(body.size() as usize), body.reader());
        while let Some(stretch) = reader.next().await? {
            bytes.extend_from_slice(&stretch);
        }
        let records = frame::access::<Files>(&bytes).and_then(|files| heap::unpack(files, shelf));
        let mut records = records.ok_or_else(|| Error::Damaged("a swap block is malformed".into()))?;
        for (record, position) in records.iter_mut().zip(self.position..) {
            (record.queue, record.position) = (self.queue, position);
            record.attributes.apply(&self.overlay);
        }
        Ok(records)
    }

    pub(super) fn row(&self) -> BlockRow {
        BlockRow {
            id: self.id,
            queue: self.queue,
            position: self.position,
            count: self.count,
            content_bytes: self.content_bytes,
            overlay: self.overlay.to_string(),
            is_brood: self.is_brood,
            body: self.body.extents.clone(),
            pins: self.body.pins.iter().map(|pin| pin.row).collect(),
        }
    }

    pub(super) fn row_bytes(&self) -> usize {
        size_of::<BlockRow>() + self.overlay.len() + 24 * (self.body.extents.len() + self.body.pins.len())
    }

    pub(super) fn from_row(row: &Archived<BlockRow>, shelf: &Rc<Shelf>) -> Block {
        let pin = |pin: &Archived<PinRow>| {
            shelf.pin(PinRow { segment: pin.segment.into(), start: pin.start.into(), end: pin.end.into() })
        };
        Block {
            id: row.id.into(),
            queue: row.queue.into(),
            position: row.position.into(),
            count: row.count.into(),
            content_bytes: row.content_bytes.into(),
            overlay: row.overlay.as_str().into(),
            is_brood: row.is_brood,
            body: Rc::new(Body {
                shelf: shelf.clone(),
                extents: row.body.iter().map(Extent::from).collect(),
                pins: row.pins.iter().map(pin).collect(),
            }),
        }
    }
}

impl Store {
    /// Makes FlowFiles durable as a block, which belongs to no queue until a transaction publishes it.
    pub async fn write_block(&self, records: &[Rc<Record>]) -> Result<Block> {
        let mut bytes = Buffer::new();
        frame::serialize(&heap::pack(records.iter().map(|record| &**record)), &mut bytes);
        let mut writer = Writer::new(self.shelf.clone(), Purpose::Swap);
        writer.write(&bytes).await?;
        drop(bytes);
        let body = writer.finish().await?;

        let mut rows: Vec<PinRow> = vec![];
        for slice in records.iter().flat_map(|record| record.content.slices()).chain(body.slices()) {
            if rows.last() != Some(&slice.piece.pin.row) {
                slice.piece.durable().await?;
                rows.push(slice.piece.pin.row);
            }
        }
        rows.sort();
        rows.dedup_by(|next, kept| {
            let joins = next.segment == kept.segment
                && next.start <= kept.end.next_multiple_of(crate::disk::BLOCK_BYTES as u32);
            kept.end = if joins { kept.end.max(next.end) } else { kept.end };
            joins
        });
        Ok(Block {
            id: self.new_id(),
            queue: 0,
            position: 0,
            count: records.len() as u32,
            content_bytes: records.iter().map(|record| record.content.size()).sum(),
            overlay: "".into(),
            is_brood: false,
            body: Rc::new(Body {
                shelf: self.shelf.clone(),
                extents: body.slices().iter().map(|slice| slice.piece.extent).collect(),
                pins: rows.into_iter().map(|row| self.shelf.pin(row)).collect(),
            }),
        })
    }

    /// Moves FlowFiles of one queue to disk. No one may take them meanwhile. On an error they are as they were.
    pub async fn swap_out(&self, slots: &[Slot]) -> Result<Block> {
        let records: Vec<Rc<Record>> = slots.iter().map(|slot| self.record(*slot)).collect();
        let mut block = self.write_block(&records).await?;
        block.queue = records.first().expect("a block is not empty").queue;
        block.position = records.iter().map(|record| record.position).min().unwrap_or_default();
        self.put_block(block.clone(), records.iter().map(|record| record.id).collect()).await?;
        let mut table = self.table.borrow_mut();
        slots.iter().for_each(|slot| drop(table.remove(*slot)));
        Ok(block)
    }

    /// Brings a block's FlowFiles back to memory. On an error the block is as it was.
    pub async fn swap_in(&self, block: &Block) -> Result<Vec<Slot>> {
        let records = block.read().await?;
        self.journal.make_room(packed_bytes(&records)).await?;
        let source = if block.is_brood { Source::Brood(block.id) } else { Source::Block(block.id) };
        let slots = self.restore(records, source);
        self.table.borrow_mut().blocks.remove(&block.id);
        Ok(slots)
    }

    /// Moves a block that cannot be read out of its queue.
    pub async fn quarantine_block(&self, block: &Block) -> Result<()> {
        self.put_block(Block { queue: QUARANTINE, ..block.clone() }, vec![]).await
    }

    /// Gives up a block, and every FlowFile in it, without reading it.
    pub async fn discard_block(&self, block: &Block) -> Result<()> {
        self.journal.make_room(packed_bytes(&[])).await?;
        self.restore(vec![], Source::Block(block.id));
        self.table.borrow_mut().blocks.remove(&block.id);
        Ok(())
    }

    async fn put_block(&self, block: Block, ids: Vec<u64>) -> Result<()> {
        let bytes = block.row_bytes() + size_of_val(&ids[..]);
        self.journal.make_room(bytes).await?;
        self.journal.append(&SwapOut { ids, block: block.row() }, bytes);
        self.table.borrow_mut().blocks.insert(block.id, block);
        Ok(())
    }
}
