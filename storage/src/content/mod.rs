//! A FlowFile's bytes. They never change, so copies and slices share them.
//!
//! Small content is held in memory and written into the journal. The rest is a list of slices of pieces, each of
//! which lies in a content segment, has a checksum, and keeps its space for as long as anything refers to it.

mod piece;
mod reader;
mod segment;
mod shelf;
mod writer;

pub(crate) use piece::Piece;
pub use reader::{Bytes, Reader};
pub(crate) use segment::{Pin, Releases, Segment};
pub(crate) use shelf::{Purpose, Shelf};
pub use writer::Writer;

use crate::Result;
use crate::format::entry::NO_SEGMENT;
use std::fmt;
use std::ops::Range;
use std::rc::Rc;

#[derive(Clone, Default)]
pub struct Content(Shape);

#[derive(Clone, Default)]
enum Shape {
    #[default]
    Empty,
    Inline(Rc<[u8]>),
    One(Slice),
    Many(Rc<Rope>),
}

struct Rope {
    slices: Vec<Slice>,
    /// Where each slice ends in the content.
    ends: Vec<u64>,
}

#[derive(Clone)]
pub(crate) struct Slice {
    pub piece: Rc<Piece>,
    pub offset: u32,
    pub length: u32,
}

impl Content {
    /// Content that lives in memory and in the journal. For more than a few kilobytes, use a [`Writer`].
    #[inline]
    pub fn inline(bytes: &[u8]) -> Content {
        Content(if bytes.is_empty() { Shape::Empty } else { Shape::Inline(bytes.into()) })
    }

    #[inline]
    pub fn size(&self) -> u64 {
        match &self.0 {
            Shape::Empty => 0,
            Shape::Inline(bytes) => bytes.len() as u64,
            Shape::One(slice) => slice.length.into(),
            Shape::Many(rope) => rope.ends.last().copied().unwrap_or(0),
        }
    }

    /// Part of it, with nothing read or written. The range is cut to fit.
    pub fn slice(&self, range: Range<u64>) -> Content {
        let (start, end) = (range.start, range.end.min(self.size()));
        match &self.0 {
            _ if start >= end => Content::default(),
            _ if end - start == self.size() => self.clone(),
            Shape::Empty => Content::default(),
            Shape::Inline(bytes) => Content::inline(&bytes[start as usize..end as usize]),
            Shape::One(slice) => slice.part(start..end).into(),
            Shape::Many(rope) => {
                let (first, last) =
                    (rope.ends.partition_point(|at| *at <= start), rope.ends.partition_point(|at| *at < end));
                let part = |index: usize| {
                    let begins = rope.ends[index] - u64::from(rope.slices[index].length);
                    rope.slices[index].part(start.saturating_sub(begins)..end.min(rope.ends[index]) - begins)
                };
                if first == last {
                    part(first).into()
                } else {
                    Content::from_slices((first..=last).map(part).collect())
                }
            }
        }
    }

    pub fn reader(&self) -> Reader {
        Reader::new(self.clone())
    }

    /// All of it, if it is in memory in one stretch.
    #[inline]
    pub fn at_hand(&self) -> Option<Bytes> {
        match &self.0 {
            Shape::Empty => Some(Bytes::default()),
            Shape::Inline(bytes) => Some(bytes.clone().into()),
            Shape::One(slice) => Some(Bytes::part_of(slice.piece.cached()?, slice)),
            Shape::Many(_) => None,
        }
    }

    /// All of it, in memory. Check [`Content::size`] against a limit first.
    pub async fn bytes(&self) -> Result<Bytes> {
        match self.at_hand() {
            Some(bytes) => Ok(bytes),
            None => Box::pin(self.reader().rest()).await,
        }
    }

    /// Whether a read has found that its stored bytes are bad or gone.
    pub fn is_damaged(&self) -> bool {
        self.slices().iter().any(|slice| slice.piece.is_damaged())
    }

    /// Whether any of its bytes are in no content segment.
    pub(crate) fn is_in_memory(&self) -> bool {
        matches!(self.0, Shape::Inline(_)) || self.slices().iter().any(|slice| slice.piece.extent.segment == NO_SEGMENT)
    }

    #[inline]
    pub(crate) fn weight(&self) -> usize {
        const SLICE_BYTES: usize = 48;
        self.inline_bytes().map_or(self.slices().len() * SLICE_BYTES, <[u8]>::len)
    }

    #[inline]
    pub(crate) fn inline_bytes(&self) -> Option<&[u8]> {
        match &self.0 {
            Shape::Empty => Some(&[]),
            Shape::Inline(bytes) => Some(bytes),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn slices(&self) -> &[Slice] {
        match &self.0 {
            Shape::One(slice) => std::slice::from_ref(slice),
            Shape::Many(rope) => &rope.slices,
            _ => &[],
        }
    }

    pub(crate) fn from_slices(mut slices: Vec<Slice>) -> Content {
        if slices.len() < 2 {
            return slices.pop().map(Content::from).unwrap_or_default();
        }
        let ends = slices.iter().scan(0, |end, slice| {
            *end += u64::from(slice.length);
            Some(*end)
        });
        Content(Shape::Many(Rc::new(Rope { ends: ends.collect(), slices })))
    }
}

impl From<Slice> for Content {
    fn from(slice: Slice) -> Content {
        Content(Shape::One(slice))
    }
}

impl fmt::Debug for Content {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Content({} bytes)", self.size())
    }
}

impl Slice {
    pub fn whole(piece: Rc<Piece>) -> Slice {
        Slice { offset: 0, length: piece.extent.length, piece }
    }

    fn part(&self, range: Range<u64>) -> Slice {
        Slice {
            piece: self.piece.clone(),
            offset: self.offset + range.start as u32,
            length: (range.end - range.start) as u32,
        }
    }
}
