//! A Bloom filter of the attribute values that a provenance segment sets, so that a search for one skips most segments.
//!
//! All of a value's bits are in one block, so asking takes one small read however large the filter is.

use super::{Change, Commit, Page};
use crate::attributes;
use crate::disk::{Buffer, pad};
use crate::format::entry::Values;
use crate::format::frame::{self, Frame, Salt};
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// An attribute's name and value, whatever the case of the value's ASCII letters.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(u64);

/// The values of one chunk.
pub(super) struct Gathered(Vec<Value>);

pub(super) struct Filter(Vec<Values>);

impl Value {
    /// `None` for a long one, which no filter has.
    pub fn new(name: &str, value: &str) -> Option<Value> {
        let mut lowered = [0; 128];
        let lowered = lowered.get_mut(..value.len())?;
        lowered.copy_from_slice(value.as_bytes());
        lowered.make_ascii_lowercase();
        Some(Value(xxh3_64_with_seed(lowered, xxh3_64(name.as_bytes()))))
    }

    pub(super) fn block(self, blocks: u32) -> u32 {
        (((self.0 >> 32) * u64::from(blocks)) >> 32) as u32
    }

    pub(super) fn may_be_in(self, block: &[u8]) -> bool {
        self.bits().all(|(byte, mask)| block.get(byte).is_none_or(|byte| byte & mask != 0))
    }

    fn bits(self) -> impl Iterator<Item = (usize, u8)> {
        let (first, stride) = (self.0 as u16 as usize, (self.0 >> 16) as u16 as usize | 1);
        (0..6).map(move |turn| (first + turn * stride) % (8 * BLOCK_FILTER_BYTES)).map(|bit| (bit / 8, 1 << (bit % 8)))
    }
}

impl Gathered {
    /// `None` if some FlowFiles were born into swap blocks, where their attributes cannot be seen.
    pub fn from(frames: &[&Frame], file: &[u8]) -> Option<Gathered> {
        let (mut values, mut last_shared) = (FxHashSet::default(), "");
        for frame in frames {
            let commits = frame.commits(file).iter().map(Commit::from);
            if commits.clone().any(|commit| commit.broods().next().is_some()) {
                return None;
            }
            let changes = commits.flat_map(Commit::changes).chain(Page::hatched_in(frame, file));
            for Change { attributes: [shared, own, _], .. } in changes {
                let is_seen = std::ptr::eq(last_shared, shared);
                last_shared = shared;
                let entries = attributes::entries(if is_seen { "" } else { shared }).chain(attributes::entries(own));
                values.extend(entries.filter_map(|(key, value)| Value::new(key.name(), value?)));
            }
        }
        Some(Gathered(values.into_iter().collect()))
    }
}

impl Filter {
    /// With room for them, at a false answer in about 250.
    pub fn for_all(chunks: &[Gathered]) -> Filter {
        const BITS_A_VALUE: usize = 12;
        let bits = chunks.iter().map(|chunk| chunk.0.len() * BITS_A_VALUE).sum::<usize>().max(1);
        Filter(
            (0..bits.div_ceil(8 * BLOCK_FILTER_BYTES)).map(|_| Values { bits: vec![0; BLOCK_FILTER_BYTES] }).collect(),
        )
    }

    pub fn add(&mut self, chunk: &Gathered) {
        let blocks = self.0.len() as u32;
        for value in &chunk.0 {
            let block = &mut self.0[value.block(blocks) as usize].bits;
            value.bits().for_each(|(byte, mask)| block[byte] |= mask);
        }
    }

    /// A frame in each block. Gives the offset of the first, and their number.
    pub fn append_to(self, output: &mut Buffer, salt: Salt) -> (u32, u32) {
        pad(output);
        let start = output.len() as u32;
        for (number, block) in (0..).zip(&self.0) {
            frame::append(output, salt, number, 0, block);
            pad(output);
        }
        (start, self.0.len() as u32)
    }
}

/// What a block has room for beside its frame.
const BLOCK_FILTER_BYTES: usize = 4048;
