//! Moving FlowFiles between shards, exactly once.
//!
//! The sender makes a numbered offer durable. The receiver commits the FlowFiles together with that number, its
//! mark. Recovery gives an offer at or below the mark to the receiver, and any other back to the sender. The sender
//! keeps the content pinned until it hears that the receiver's commit is durable.

use super::{Slot, Store, packed_bytes};
use crate::Result;
use crate::disk::Buffer;
use crate::format::entry::{Files, Offer, Settled, Source};
use crate::format::{frame, heap};

/// A durable offer, on its way to another thread. Those between two shards must arrive in order.
pub struct Parcel {
    pub from: usize,
    pub number: u64,
    files: Buffer,
}

impl Store {
    /// Takes FlowFiles out of this shard.
    pub async fn offer(&self, to: usize, slots: &[Slot]) -> Result<Parcel> {
        let bytes = slots.len() * size_of::<u64>();
        self.journal.make_room(bytes).await?;
        let (number, sequence, files) = {
            let table = &mut *self.table.borrow_mut();
            table.offered[to] += 1;
            let (to, number) = (to as u32, table.offered[to]);
            let records: Vec<_> = slots.iter().map(|slot| table.remove(*slot)).collect();
            let offer = Offer { to, number, ids: records.iter().map(|record| record.id).collect() };
            let mut files = Buffer::new();
            frame::serialize(&heap::pack(records.iter().map(|record| &**record)), &mut files);
            table.offers.insert((to, number), records);
            (number, self.journal.append(&offer, bytes), files)
        };
        self.durable(sequence).await;
        Ok(Parcel { from: self.shard as usize, number, files })
    }

    /// Adds an offer's FlowFiles to the ends of their queues. Tell the sender once [`Store::last`] is durable.
    pub async fn accept(&self, parcel: &Parcel) -> Result<Vec<Slot>> {
        let records = frame::access::<Files>(&parcel.files).and_then(|files| heap::unpack(files, &self.shelf));
        let mut records = records.expect("another shard packed these");
        self.journal.make_room(packed_bytes(&records)).await?;
        {
            let table = &mut *self.table.borrow_mut();
            assert_eq!(parcel.number, table.marks[parcel.from] + 1, "offers arrive once and in order");
            table.marks[parcel.from] = parcel.number;
            records.iter_mut().zip(table.next_position..).for_each(|(record, position)| record.position = position);
            table.next_position += records.len() as u64;
        }
        Ok(self.restore(records, Source::Shard { from: parcel.from as u32, number: parcel.number }))
    }

    /// Forgets the offers to a shard up to a number, which are durable there.
    pub async fn settle(&self, to: usize, number: u64) -> Result<()> {
        let to = to as u32;
        self.journal.make_room(0).await?;
        self.journal.append(&Settled { to, number }, 0);
        self.table.borrow_mut().offers.retain(|offer, _| offer.0 != to || offer.1 > number);
        Ok(())
    }
}
