//! Reading content, a checked stretch at a time.

use super::{Content, Slice};
use crate::Result;
use crate::disk::Buffer;
use std::ops::{Deref, Range};
use std::rc::Rc;

/// Streams content in the stretches in which it is stored, of up to a few megabytes, and reads ahead.
pub struct Reader {
    content: Content,
    next: usize,
}

impl Reader {
    pub(super) fn new(content: Content) -> Reader {
        Reader { content, next: 0 }
    }

    /// `None` at the end. A stretch is never empty.
    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        const AHEAD: usize = 2;
        if self.content.inline_bytes().is_some() {
            return Ok(std::mem::take(&mut self.content).at_hand().filter(|bytes| !bytes.is_empty()));
        }
        let [slice, later @ ..] = &self.content.slices()[self.next..] else { return Ok(None) };
        later.iter().take(AHEAD).for_each(|slice| slice.piece.prefetch());
        let piece = match slice.piece.cached() {
            Some(piece) => piece,
            None => Box::pin(slice.piece.load()).await?,
        };
        self.next += 1;
        Ok(Some(Bytes::part_of(piece, slice)))
    }

    pub(super) async fn rest(mut self) -> Result<Bytes> {
        let size = self.content.size() as usize;
        let first = self.next().await?.unwrap_or_default();
        if first.len() == size {
            return Ok(first);
        }
        let mut all = Vec::with_capacity(size);
        all.extend_from_slice(&first);
        while let Some(bytes) = self.next().await? {
            all.extend_from_slice(&bytes);
        }
        Ok(Bytes(Holder::Joined(Rc::new(all))))
    }
}

/// Bytes of content, shared with the cache.
#[derive(Clone, Default)]
pub struct Bytes(Holder);

#[derive(Clone, Default)]
enum Holder {
    #[default]
    Empty,
    Inline(Rc<[u8]>),
    Piece(Rc<Buffer>, Range<usize>),
    Joined(Rc<Vec<u8>>),
}

impl Bytes {
    #[inline]
    pub(super) fn part_of(piece: Rc<Buffer>, slice: &Slice) -> Bytes {
        Bytes(Holder::Piece(piece, slice.offset as usize..(slice.offset + slice.length) as usize))
    }
}

impl From<Rc<[u8]>> for Bytes {
    fn from(bytes: Rc<[u8]>) -> Bytes {
        Bytes(Holder::Inline(bytes))
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.0 {
            Holder::Empty => &[],
            Holder::Inline(bytes) => bytes,
            Holder::Piece(piece, range) => &piece[range.clone()],
            Holder::Joined(bytes) => bytes,
        }
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}
