//! The seam between storage and the disk. Behind it is io_uring, or the simulator.

mod scratch;
mod uring;

use crate::error::Doing;
use crate::{Result, Task};
use std::any::Any;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use penstock_ring::fs::{Access, Flush};
pub use penstock_ring::{BLOCK_BYTES, Buffer};
pub use scratch::ScratchDisk;
pub use uring::UringDisk;

pub type Io<'a, T = ()> = Task<'a, io::Result<T>>;

/// Nothing is durable until it has been flushed: a file's bytes by [`File::sync`] or [`Flush::Now`], and its name by
/// [`Disk::sync_directory`].
pub trait Disk {
    fn open<'a>(&'a self, path: &'a Path, access: Access) -> Io<'a, Rc<dyn File>>;
    fn rename<'a>(&'a self, from: &'a Path, to: &'a Path) -> Io<'a>;
    fn remove<'a>(&'a self, path: &'a Path) -> Io<'a>;
    fn sync_directory<'a>(&'a self, path: &'a Path) -> Io<'a>;
    /// Creates a directory and its parents, durably.
    fn create_directories<'a>(&'a self, path: &'a Path) -> Io<'a>;
    /// The files in a directory. It may block, so it is for start-up.
    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>>;
    fn space(&self, directory: &Path) -> io::Result<Space>;
    /// Keeps other processes out until the result is dropped. Fails with `WouldBlock` if one is in.
    fn lock(&self, path: &Path) -> io::Result<Box<dyn Any + Send + Sync>>;
}

/// Offsets and lengths are multiples of [`BLOCK_BYTES`]. Reads and writes may be short.
pub trait File {
    /// Appends to the buffer. Appends nothing at the end of the file.
    fn read_at(&self, offset: u64, length: usize, buffer: Buffer) -> Io<'_, Buffer>;
    fn write_at(&self, offset: u64, bytes: Rc<Buffer>, range: Range<usize>, flush: Flush) -> Io<'_, usize>;
    fn sync(&self) -> Io<'_>;
    fn allocate(&self, length: u64) -> Io<'_>;
    fn punch(&self, range: Range<u64>) -> Io<'_>;
    fn length(&self) -> io::Result<u64>;
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    pub length: u64,
    /// Less than the length if the file has holes.
    pub allocated_bytes: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Space {
    pub capacity_bytes: u64,
    pub free_bytes: u64,
}

/// An open file that names itself in errors, and finishes short reads and writes.
#[derive(Clone)]
pub(crate) struct Handle {
    file: Rc<dyn File>,
    pub path: Rc<PathBuf>,
}

impl Handle {
    pub async fn open(disk: &dyn Disk, path: &Path, access: Access) -> Result<Handle> {
        let action = if access == Access::CreateNew { "create" } else { "open" };
        Ok(Handle { file: disk.open(path, access).await.doing(action, path)?, path: Rc::new(path.to_owned()) })
    }

    /// Reads `length` bytes, or up to the end of the file.
    pub async fn read(&self, offset: u64, length: usize) -> Result<Buffer> {
        self.read_on(offset, length, Buffer::with_capacity(length.next_multiple_of(BLOCK_BYTES))).await
    }

    /// The same, given a buffer that holds the first of those bytes already.
    pub async fn read_on(&self, offset: u64, length: usize, mut buffer: Buffer) -> Result<Buffer> {
        let padded = length.next_multiple_of(BLOCK_BYTES);
        while buffer.len() < length && buffer.len().is_multiple_of(BLOCK_BYTES) {
            let done = buffer.len();
            buffer = self.file.read_at(offset + done as u64, padded - done, buffer).await.doing("read", &self.path)?;
            if buffer.len() == done {
                break;
            }
        }
        buffer.resize(buffer.len().min(length), 0);
        Ok(buffer)
    }

    pub async fn read_all(&self) -> Result<Buffer> {
        self.read(0, self.length()?).await
    }

    /// No more than a buffer can hold.
    pub fn length(&self) -> Result<usize> {
        Ok((self.file.length().doing("measure", &self.path)? as usize).min(Buffer::MAX_CAPACITY / 2))
    }

    pub async fn write(&self, offset: u64, bytes: &Rc<Buffer>, flush: Flush) -> Result<()> {
        let mut done = 0;
        while done < bytes.len() {
            let write = self.file.write_at(offset + done as u64, bytes.clone(), done..bytes.len(), flush);
            done += match write.await {
                Ok(0) => Err(io::ErrorKind::WriteZero.into()),
                other => other,
            }
            .doing("write", &self.path)?;
        }
        Ok(())
    }

    pub async fn sync(&self) -> Result<()> {
        self.file.sync().await.doing("flush", &self.path)
    }

    pub async fn allocate(&self, length: u64) -> Result<()> {
        self.file.allocate(length).await.doing("allocate", &self.path)
    }

    /// Frees the whole blocks of a range. A file that damage has cut short may end within one.
    pub async fn punch(&self, range: Range<u64>) -> Result<()> {
        const BLOCK: u64 = BLOCK_BYTES as u64;
        let blocks = range.start.next_multiple_of(BLOCK)..range.end / BLOCK * BLOCK;
        if blocks.is_empty() {
            return Ok(());
        }
        self.file.punch(blocks).await.doing("free part of", &self.path)
    }
}

pub(crate) async fn read_file(disk: &dyn Disk, path: &Path) -> Result<Buffer> {
    Handle::open(disk, path, Access::Read).await?.read_all().await
}

/// Removes a file, unless it is gone already.
pub(crate) async fn remove(disk: &dyn Disk, path: &Path) -> Result<()> {
    match disk.remove(path).await {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other.doing("remove", path),
    }
}

/// Makes the name of a new or renamed file durable.
pub(crate) async fn sync_name(disk: &dyn Disk, path: &Path) -> Result<()> {
    let directory = path.parent().expect("a file is in a directory");
    disk.sync_directory(directory).await.doing("flush", directory)
}

/// Fills the last block with zeros.
pub(crate) fn pad(buffer: &mut Buffer) {
    buffer.resize(buffer.len().next_multiple_of(BLOCK_BYTES), 0);
}
