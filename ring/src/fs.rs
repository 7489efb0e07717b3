//! Files and directory entries on the ring.

use crate::Buffer;
use crate::driver::{Kind, Operation};
use io_uring::{opcode, squeue, types};
use std::ffi::CString;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

/// An open file or directory.
#[derive(Clone, Debug)]
pub struct File(Rc<std::fs::File>);

/// What a file is opened for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    /// Reading and writing a file that exists.
    Update,
    /// Reading and writing a file that must not exist. A symbolic link counts as existing.
    CreateNew,
}

/// Whether a write has to reach the medium before it completes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flush {
    Now,
    Later,
}

impl From<std::fs::File> for File {
    fn from(file: std::fs::File) -> File {
        File(Rc::new(file))
    }
}

impl File {
    pub async fn open(path: &Path, access: Access) -> io::Result<File> {
        let flags = match access {
            Access::Read => libc::O_RDONLY,
            Access::Update => libc::O_RDWR,
            Access::CreateNew => libc::O_RDWR | libc::O_CREAT | libc::O_EXCL,
        };
        let path = c_path(path)?;
        let entry = opcode::OpenAt::new(HERE, path.as_ptr()).flags(flags | libc::O_CLOEXEC).mode(0o666).build();
        // SAFETY: the path's bytes are on the heap and held.
        let descriptor = unsafe { Operation::start(Kind::OPEN, entry, path) }.await.0?;
        // SAFETY: the kernel has just made this descriptor for us.
        Ok(File(Rc::new(unsafe { std::fs::File::from_raw_fd(descriptor as RawFd) })))
    }

    /// Bypasses the page cache from now on, and says whether the file system allows that.
    pub fn go_direct(&self) -> bool {
        // SAFETY: changes a flag of a descriptor that we own.
        unsafe { libc::fcntl(self.0.as_raw_fd(), libc::F_SETFL, libc::O_DIRECT) == 0 }
    }

    /// For the calls that the ring lacks and that do not wait for the disk, such as `fchmod`.
    pub fn as_std(&self) -> &std::fs::File {
        &self.0
    }

    /// Appends up to `length` bytes to the buffer. Appends none at the end of the file.
    pub async fn read_at(&self, offset: u64, length: usize, mut buffer: Buffer) -> io::Result<Buffer> {
        let length = length.min(MAX_TRANSFER_BYTES);
        buffer.reserve_exact(length);
        let spare = buffer.as_mut_ptr().wrapping_add(buffer.len());
        let entry = opcode::Read::new(self.fd(), spare, length as u32).offset(offset).build();
        // SAFETY: the buffer is held, and has `length` bytes of spare room on the heap.
        let (read, (_, mut buffer)) = unsafe { Operation::start(Kind::FILE, entry, (self.clone(), buffer)) }.await;
        // SAFETY: the kernel has filled that many bytes of the spare room.
        unsafe { buffer.set_len(buffer.len() + read?) };
        Ok(buffer)
    }

    /// Starts at once to write part of `bytes`, and tells how many were written.
    pub fn write_at<B: AsRef<[u8]> + ?Sized + 'static>(
        &self,
        offset: u64,
        bytes: Rc<B>,
        range: Range<usize>,
        flush: Flush,
    ) -> impl Future<Output = io::Result<usize>> + use<B> {
        let part = &(*bytes).as_ref()[range];
        let entry = opcode::Write::new(self.fd(), part.as_ptr(), part.len().min(MAX_TRANSFER_BYTES) as u32)
            .offset(offset)
            .rw_flags(if flush == Flush::Now { libc::RWF_DSYNC } else { 0 })
            .build();
        // SAFETY: the bytes are behind a held `Rc`, so they can be neither changed nor freed.
        let operation = unsafe { Operation::start(Kind::FILE, entry, (self.clone(), bytes)) };
        async { operation.await.0 }
    }

    /// Makes the file's bytes and size durable, or a directory's entries.
    pub async fn sync(&self) -> io::Result<()> {
        self.plain(opcode::Fsync::new(self.fd()).build()).await
    }

    /// Like [`File::sync`], but leaves out the modification time.
    pub async fn sync_data(&self) -> io::Result<()> {
        self.plain(opcode::Fsync::new(self.fd()).flags(types::FsyncFlags::DATASYNC).build()).await
    }

    /// Grows the file to `length` bytes, all backed by space on the disk.
    pub async fn allocate(&self, length: u64) -> io::Result<()> {
        self.plain(opcode::Fallocate::new(self.fd(), length).build()).await
    }

    /// Gives a range's space back to the file system. It reads as zeros afterwards.
    pub async fn punch(&self, range: Range<u64>) -> io::Result<()> {
        let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
        self.plain(opcode::Fallocate::new(self.fd(), range.end - range.start).offset(range.start).mode(mode).build())
            .await
    }

    fn fd(&self) -> types::Fd {
        types::Fd(self.0.as_raw_fd())
    }

    async fn plain(&self, entry: squeue::Entry) -> io::Result<()> {
        // SAFETY: callers pass entries that name only this file, which is held.
        unsafe { Operation::start(Kind::FILE, entry, self.clone()) }.await.0.map(drop)
    }
}

/// Renames a file, replacing any at `to`.
pub async fn rename(from: &Path, to: &Path) -> io::Result<()> {
    rename_with(from, to, 0).await
}

/// Renames a file, and fails with `AlreadyExists` if there is one at `to`.
pub async fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    rename_with(from, to, libc::RENAME_NOREPLACE).await
}

pub async fn remove(path: &Path) -> io::Result<()> {
    let path = c_path(path)?;
    let entry = opcode::UnlinkAt::new(HERE, path.as_ptr()).build();
    // SAFETY: the path's bytes are on the heap and held.
    unsafe { Operation::start(Kind::FILE, entry, path) }.await.0.map(drop)
}

/// Makes a directory's entries durable: the files created, renamed and removed in it.
pub async fn sync_directory(path: &Path) -> io::Result<()> {
    File::open(if path.as_os_str().is_empty() { Path::new(".") } else { path }, Access::Read).await?.sync().await
}

/// Creates a directory and any missing parents, durably.
pub async fn create_directories(path: &Path) -> io::Result<()> {
    let missing: Vec<&Path> = path.ancestors().take_while(|dir| !dir.as_os_str().is_empty() && !dir.is_dir()).collect();
    for directory in missing.into_iter().rev() {
        let name = c_path(directory)?;
        let entry = opcode::MkDirAt::new(HERE, name.as_ptr()).mode(0o777).build();
        // SAFETY: the path's bytes are on the heap and held.
        match unsafe { Operation::start(Kind::FILE, entry, name) }.await.0 {
            Err(error) if !directory.is_dir() => return Err(error),
            _ => sync_directory(directory.parent().unwrap_or(directory)).await?,
        }
    }
    Ok(())
}

const HERE: types::Fd = types::Fd(libc::AT_FDCWD);
const MAX_TRANSFER_BYTES: usize = 1 << 30;

async fn rename_with(from: &Path, to: &Path, flags: u32) -> io::Result<()> {
    let (from, to) = (c_path(from)?, c_path(to)?);
    let entry = opcode::RenameAt::new(HERE, from.as_ptr(), HERE, to.as_ptr()).flags(flags).build();
    // SAFETY: both paths' bytes are on the heap and held.
    unsafe { Operation::start(Kind::FILE, entry, (from, to)) }.await.0.map(drop)
}

fn c_path(path: &Path) -> io::Result<CString> {
    CString::new(path.as_os_str().as_bytes())
        .map_err(|_| io::Error::new(io::ErrorKind::InvalidInput, "the path has a NUL character"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::block_on;

    #[test]
    fn writes_renames_and_reads_back() {
        let scratch = tempfile::tempdir().unwrap();
        let directory = scratch.path().join("a/b");
        block_on(async {
            create_directories(&directory).await.unwrap();
            let file = File::open(&directory.join("x"), Access::CreateNew).await.unwrap();
            assert_eq!(file.write_at(0, Rc::<[u8]>::from(*b"hello"), 1..5, Flush::Now).await.unwrap(), 4);
            std::fs::write(directory.join("y"), "old").unwrap();
            let clash = rename_new(&directory.join("x"), &directory.join("y")).await.unwrap_err();
            assert_eq!(clash.kind(), io::ErrorKind::AlreadyExists);
            rename(&directory.join("x"), &directory.join("y")).await.unwrap();
            let file = File::open(&directory.join("y"), Access::Read).await.unwrap();
            assert_eq!(&file.read_at(0, 100, Buffer::new()).await.unwrap()[..], b"ello");
        });
    }

    #[test]
    fn errors_keep_their_number() {
        let scratch = tempfile::tempdir().unwrap();
        assert_eq!(block_on(remove(&scratch.path().join("none"))).unwrap_err().raw_os_error(), Some(libc::ENOENT));
    }
}
