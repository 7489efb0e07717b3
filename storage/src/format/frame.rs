//! Frames: an rkyv value under a checksum that ties it to its file and its place in it.

use super::entry::{Commit, Commits};
use crate::disk::{BLOCK_BYTES, Buffer};
use rkyv::api::high::{HighDeserializer, HighSerializer, HighValidator};
use rkyv::bytecheck::CheckBytes;
use rkyv::rancor::{Failure, Panic};
use rkyv::ser::allocator::ArenaHandle;
use rkyv::{Archive, Deserialize, Serialize};
use std::ops::Range;

pub const HEADER_BYTES: usize = 32;
const ALIGN_BYTES: usize = 16;

/// A type that frames carry. Its number is part of the format.
pub trait Payload:
    for<'a, 'b> Serialize<HighSerializer<&'b mut Buffer, ArenaHandle<'a>, Panic>>
    + Archive<Archived: for<'a> CheckBytes<HighValidator<'a, Failure>>>
    + Sized
{
    const KIND: u32;
}

/// What makes one file's frames invalid in any other, such as the same file before it was recycled.
#[derive(Clone, Copy)]
pub struct Salt {
    seed: u32,
    marker: [u8; 4],
}

impl Salt {
    pub fn new(identity: [u64; 4]) -> Salt {
        let seed = crc32fast::hash(identity.map(u64::to_le_bytes).as_flattened());
        // Never zeros, which pad the ends of groups.
        Salt { seed, marker: (seed | 1).to_le_bytes() }
    }

    fn checksum(self, bytes: &[u8]) -> [u8; 4] {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.seed);
        hasher.update(bytes);
        hasher.finalize().to_le_bytes()
    }
}

/// Appends a frame. `group` is the file offset of the write that will carry it.
pub fn append<P: Payload>(buffer: &mut Buffer, salt: Salt, sequence: u64, group: u64, payload: &P) {
    let start = buffer.len();
    buffer.extend_from_slice(&[0; HEADER_BYTES]);
    serialize(payload, buffer);
    let length = u32::try_from(buffer.len() - start - HEADER_BYTES).expect("a commit's size is limited");
    let frame = &mut buffer[start..];
    frame[0..4].copy_from_slice(&salt.marker);
    frame[8..12].copy_from_slice(&length.to_le_bytes());
    frame[12..16].copy_from_slice(&P::KIND.to_le_bytes());
    frame[16..24].copy_from_slice(&sequence.to_le_bytes());
    frame[24..32].copy_from_slice(&group.to_le_bytes());
    let checksum = salt.checksum(&frame[8..]);
    frame[4..8].copy_from_slice(&checksum);
    buffer.resize(buffer.len().next_multiple_of(ALIGN_BYTES), 0);
}

pub fn serialize<P: Payload>(payload: &P, buffer: &mut Buffer) {
    let Ok(_) = rkyv::api::high::to_bytes_in::<_, Panic>(payload, buffer);
}

/// Checked access to bytes whose checksum has been verified.
pub fn access<P: Payload>(bytes: &[u8]) -> Option<&P::Archived> {
    rkyv::access::<P::Archived, Failure>(bytes).ok()
}

/// A frame whose checksum holds.
#[derive(Clone, Debug)]
pub struct Frame {
    pub kind: u32,
    pub sequence: u64,
    group: u64,
    payload: Range<usize>,
}

impl Frame {
    pub fn open<'a, P: Payload>(&self, file: &'a [u8]) -> Option<&'a P::Archived> {
        (self.kind == P::KIND).then(|| access::<P>(&file[self.payload.clone()]))?
    }

    /// None, one, or all of a stateless group's transaction.
    pub fn commits<'a>(&self, file: &'a [u8]) -> &'a [rkyv::Archived<Commit>] {
        let several = || self.open::<Commits>(file).map(|frame| &frame.commits[..]);
        self.open::<Commit>(file).map(std::slice::from_ref).or_else(several).unwrap_or_default()
    }

    /// Its payload, copied out.
    pub fn own<P: Payload>(&self, file: &[u8]) -> Option<P>
    where
        P::Archived: Deserialize<P, HighDeserializer<Failure>>,
    {
        rkyv::deserialize(self.open::<P>(file)?).ok()
    }

    /// Where it lies in its file, with its header and padding.
    pub fn span(&self) -> Range<usize> {
        self.payload.start - HEADER_BYTES..self.payload.end.next_multiple_of(ALIGN_BYTES)
    }
}

/// Every valid frame from an offset on. Whatever lies between them is skipped.
pub fn scan(file: &[u8], mut offset: usize, salt: Salt) -> impl Iterator<Item = Frame> {
    std::iter::from_fn(move || {
        loop {
            let (lines, _) = file.get(offset..)?.as_chunks::<ALIGN_BYTES>();
            offset += lines.iter().position(|line| line[..4] == salt.marker)? * ALIGN_BYTES;
            let frame = parse(file, offset, salt);
            offset = frame.as_ref().map_or(offset + ALIGN_BYTES, |frame| frame.span().end);
            if frame.is_some() {
                return frame;
            }
        }
    })
}

/// A journal segment's frames, and apart from them those that follow a hole in its last write.
///
/// The journal has one write in flight at a time, so a frame shows that all earlier writes were durable. A hole in
/// one of those is damage. A hole in the last is a torn tail, unless a later segment has a frame.
pub fn scan_journal(file: &[u8], salt: Salt) -> (Vec<Frame>, Vec<Frame>) {
    split_tail(scan(file, BLOCK_BYTES, salt).collect())
}

/// [`scan_journal`], given the frames of a [`scan`].
pub fn split_tail(mut frames: Vec<Frame>) -> (Vec<Frame>, Vec<Frame>) {
    let last_group = frames.last().map_or(0, |frame| frame.group);
    let mut whole = frames.partition_point(|frame| frame.group != last_group);
    let mut expected = last_group as usize;
    while let Some(frame) = frames.get(whole).filter(|frame| frame.span().start == expected) {
        expected = frame.span().end;
        whole += 1;
    }
    let doubtful = frames.split_off(whole);
    (frames, doubtful)
}

fn parse(file: &[u8], offset: usize, salt: Salt) -> Option<Frame> {
    let header: &[u8; HEADER_BYTES] = file[offset..].first_chunk()?;
    let short = |at: usize| header[at..].first_chunk().copied().map(u32::from_le_bytes);
    let long = |at: usize| header[at..].first_chunk().copied().map(u64::from_le_bytes);
    let payload = offset + HEADER_BYTES..offset + HEADER_BYTES + short(8)? as usize;
    let valid = salt.checksum(file.get(offset + 8..payload.end)?) == header[4..8];
    valid.then_some(Frame { kind: short(12)?, sequence: long(16)?, group: long(24)?, payload })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::disk::pad;
    use crate::format::entry::Settled;

    /// Two writes of three frames each.
    fn segment(salt: Salt) -> Buffer {
        let mut file = Buffer::new();
        file.resize(BLOCK_BYTES, 0);
        for sequences in [1..4, 4..7] {
            let group = file.len() as u64;
            sequences.for_each(|number| append(&mut file, salt, number, group, &Settled { to: 0, number }));
            pad(&mut file);
        }
        file
    }

    fn sequences(frames: &[Frame]) -> Vec<u64> {
        frames.iter().map(|frame| frame.sequence).collect()
    }

    #[test]
    fn tells_damage_from_a_torn_tail() {
        let salt = Salt::new([1, 2, 3, 4]);
        let cases: [(usize, &[u64], &[u64]); 6] = [
            (1, &[2, 3, 4, 5, 6], &[]),
            (2, &[1, 3, 4, 5, 6], &[]),
            (3, &[1, 2, 4, 5, 6], &[]),
            (4, &[1, 2, 3], &[5, 6]),
            (5, &[1, 2, 3, 4], &[6]),
            (6, &[1, 2, 3, 4, 5], &[]),
        ];
        for (broken, kept, doubtful) in cases {
            let frame = scan(&segment(salt), 0, salt).nth(broken - 1).unwrap();
            for bit in frame.span().start * 8..frame.payload.end * 8 {
                let mut file = segment(salt);
                file[bit / 8] ^= 1 << (bit % 8);
                let found = scan_journal(&file, salt);
                assert_eq!((&sequences(&found.0)[..], &sequences(&found.1)[..]), (kept, doubtful), "bit {bit}");
            }
        }
    }

    #[test]
    fn a_recycled_file_shows_none_of_its_old_frames() {
        assert_eq!(scan(&segment(Salt::new([1, 2, 3, 4])), 0, Salt::new([1, 2, 3, 5])).count(), 0);
    }
}
