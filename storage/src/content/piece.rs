//! The unit in which content is written, checked and cached.

use super::{Pin, Shelf};
use crate::disk::Buffer;
use crate::format::entry::Extent;
use crate::{Error, Result};
use std::cell::{Cell, RefCell};
use std::io::ErrorKind;
use std::rc::Rc;

pub(crate) struct Piece {
    pub extent: Extent,
    pub pin: Pin,
    pub(super) shelf: Rc<Shelf>,
    /// `None` until it is known whether it reached the disk.
    pub(super) stored: RefCell<Option<Result<()>>>,
    pub(super) bytes: RefCell<Option<Rc<Buffer>>>,
    /// The bytes that count against the cache. Until a piece is written, its memory is not the cache's to take.
    pub(super) cached_bytes: Cell<usize>,
    loading: Cell<bool>,
    damaged: Cell<bool>,
}

impl Piece {
    /// With bytes, it has yet to be written.
    pub(super) fn new(shelf: Rc<Shelf>, extent: Extent, pin: Pin, bytes: Option<Rc<Buffer>>) -> Rc<Piece> {
        Rc::new(Piece {
            extent,
            pin,
            shelf,
            stored: RefCell::new(bytes.is_none().then_some(Ok(()))),
            bytes: RefCell::new(bytes),
            cached_bytes: Cell::new(0),
            loading: Cell::new(false),
            damaged: Cell::new(false),
        })
    }

    #[inline]
    pub fn is_durable(&self) -> bool {
        matches!(*self.stored.borrow(), Some(Ok(())))
    }

    pub async fn durable(&self) -> Result<()> {
        self.shelf.progress.until(|| self.stored.borrow().is_some()).await;
        self.stored.borrow().clone().expect("waited for")
    }

    pub fn is_damaged(&self) -> bool {
        self.damaged.get()
    }

    #[inline]
    pub fn cached(&self) -> Option<Rc<Buffer>> {
        self.bytes.borrow().clone()
    }

    /// Starts to read it, so that it is at hand when it is wanted.
    pub fn prefetch(self: &Rc<Self>) {
        if self.bytes.borrow().is_none() && !self.damaged.get() && !self.loading.replace(true) {
            let piece = self.clone();
            self.shelf.host.spawn(Box::pin(async move {
                // A failure comes again, to the reader that wants the bytes.
                let _ = piece.read().await;
                piece.loading.set(false);
                piece.shelf.progress.notify();
            }));
        }
    }

    pub async fn load(self: &Rc<Self>) -> Result<Rc<Buffer>> {
        self.shelf.progress.until(|| !self.loading.get()).await;
        match self.cached() {
            Some(bytes) => Ok(bytes),
            None => self.read().await,
        }
    }

    async fn read(self: &Rc<Self>) -> Result<Rc<Buffer>> {
        self.durable().await?;
        let Extent { segment, offset, length, checksum } = self.extent;
        let Some(file) = &self.pin.segment.file else {
            return Err(
                self.condemn(format!("content segment {} is missing", crate::format::name::Name::Content(segment)))
            );
        };
        let handle = match self.shelf.open(file).await {
            Err(error) if error.kind() == Some(ErrorKind::NotFound) => return Err(self.condemn(error.to_string())),
            other => other?,
        };
        let is_within = u64::from(offset) + u64::from(length) <= self.pin.segment.length;
        if !is_within || !(offset as usize).is_multiple_of(crate::disk::BLOCK_BYTES) {
            let path = handle.path.display();
            return Err(self.condemn(format!("{path} has no piece of {length} bytes at offset {offset}")));
        }
        // The second read tells bad bytes on the medium from a bad transfer.
        for _ in 0..2 {
            let bytes = handle.read(offset.into(), length as usize).await?;
            if bytes.len() == length as usize && crc32fast::hash(&bytes) == checksum {
                let bytes = Rc::new(bytes);
                *self.bytes.borrow_mut() = Some(bytes.clone());
                self.shelf.admit(self);
                return Ok(bytes);
            }
        }
        Err(self.condemn(format!("{length} bytes at offset {offset} of {} fail their checksum", handle.path.display())))
    }

    fn condemn(&self, report: String) -> Error {
        self.damaged.set(true);
        self.shelf.node.report_damage(report.clone());
        Error::Damaged(report)
    }
}

impl Drop for Piece {
    fn drop(&mut self) {
        self.shelf.forget(self);
    }
}
