//! Writing content of any size in bounded memory.

use super::{Content, Purpose, Shelf, Slice};
use crate::disk::Buffer;
use crate::{Error, Result};
use std::rc::Rc;

/// Dropping it gives back whatever it has written.
pub struct Writer {
    shelf: Rc<Shelf>,
    purpose: Purpose,
    /// All of the content, while it is small enough for the journal.
    small: Vec<u8>,
    piece: Buffer,
    stored: Vec<Slice>,
    size: u64,
    /// Pieces are stored only once the budget for holding them is used up.
    prefers_memory: bool,
}

impl Writer {
    /// The most that one FlowFile's content can be.
    pub const MAX_BYTES: u64 = 1 << 40;

    pub(crate) fn new(shelf: Rc<Shelf>, purpose: Purpose) -> Writer {
        Writer { shelf, purpose, small: vec![], piece: Buffer::new(), stored: vec![], size: 0, prefers_memory: false }
    }

    pub(crate) fn in_memory(self) -> Writer {
        Writer { prefers_memory: true, ..self }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    #[inline]
    pub async fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.size += bytes.len() as u64;
        if self.size <= self.shelf.node.limits().inline_bytes as u64 && self.purpose == Purpose::Content {
            self.small.extend_from_slice(bytes);
        } else if self.piece.len() + bytes.len() < self.piece.capacity() {
            self.piece.extend_from_slice(bytes);
        } else {
            return Box::pin(self.overflow(bytes)).await;
        }
        Ok(())
    }

    /// Appends other content.
    #[inline]
    pub async fn copy(&mut self, content: &Content) -> Result<()> {
        if let Some(bytes) = content.at_hand() {
            return self.write(&bytes).await;
        }
        let mut reader = content.reader();
        while let Some(bytes) = reader.next().await? {
            self.write(&bytes).await?;
        }
        Ok(())
    }

    /// It does not wait for the disk. The commit that names the content does.
    pub async fn finish(mut self) -> Result<Content> {
        if self.small.len() as u64 == self.size {
            return Ok(Content::inline(&self.small));
        }
        if !self.piece.is_empty() {
            Box::pin(self.store_piece()).await?;
        }
        Ok(Content::from_slices(self.stored))
    }

    async fn overflow(&mut self, bytes: &[u8]) -> Result<()> {
        if self.size > Writer::MAX_BYTES {
            return Err(Error::Refused("a FlowFile's content is limited to 1 TB".into()));
        }
        let small = std::mem::take(&mut self.small);
        for mut rest in [&small[..], bytes] {
            while !rest.is_empty() {
                if self.piece.capacity() == 0 {
                    // Larger pieces for larger content keep the list of them short.
                    let doublings = (self.stored.len() / 64).min(4);
                    self.piece = Buffer::with_capacity(self.shelf.node.limits().piece_bytes << doublings);
                }
                let fitting;
                (fitting, rest) = rest.split_at(rest.len().min(self.piece.capacity() - self.piece.len()));
                self.piece.extend_from_slice(fitting);
                if self.piece.len() == self.piece.capacity() {
                    self.store_piece().await?;
                }
            }
        }
        Ok(())
    }

    async fn store_piece(&mut self) -> Result<()> {
        let previous = self.stored.last().map(|slice| &*slice.piece);
        let piece = match std::mem::take(&mut self.piece) {
            bytes if self.prefers_memory && self.shelf.can_hold(&bytes) => self.shelf.hold(bytes),
            bytes => self.shelf.store(bytes, self.purpose, previous).await?,
        };
        self.stored.push(Slice::whole(piece));
        Ok(())
    }
}
