//! The real disk, through this thread's io_uring and without the page cache.

use super::{Access, Buffer, Disk, Entry, File, Flush, Io, Space};
use penstock_ring::fs;
use std::any::Any;
use std::io;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::rc::Rc;

pub struct UringDisk;

impl Disk for UringDisk {
    fn open<'a>(&'a self, path: &'a Path, access: Access) -> Io<'a, Rc<dyn File>> {
        Box::pin(async move {
            let file = fs::File::open(path, access).await?;
            // Flushes give the same promise through the page cache, so a file system may refuse this.
            file.go_direct();
            Ok(Rc::new(file) as Rc<dyn File>)
        })
    }

    fn rename<'a>(&'a self, from: &'a Path, to: &'a Path) -> Io<'a> {
        Box::pin(fs::rename(from, to))
    }

    fn remove<'a>(&'a self, path: &'a Path) -> Io<'a> {
        Box::pin(fs::remove(path))
    }

    fn sync_directory<'a>(&'a self, path: &'a Path) -> Io<'a> {
        Box::pin(fs::sync_directory(path))
    }

    fn create_directories<'a>(&'a self, path: &'a Path) -> Io<'a> {
        Box::pin(fs::create_directories(path))
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        let mut entries = vec![];
        for entry in std::fs::read_dir(directory)? {
            let entry = entry?;
            let metadata = entry.metadata()?;
            if let (true, Ok(name)) = (metadata.is_file(), entry.file_name().into_string()) {
                entries.push(Entry { name, length: metadata.len(), allocated_bytes: metadata.blocks() * 512 });
            }
        }
        Ok(entries)
    }

    fn space(&self, directory: &Path) -> io::Result<Space> {
        let system = rustix::fs::statvfs(directory)?;
        Ok(Space { capacity_bytes: system.f_blocks * system.f_frsize, free_bytes: system.f_bavail * system.f_frsize })
    }

    fn lock(&self, path: &Path) -> io::Result<Box<dyn Any + Send + Sync>> {
        let file = std::fs::File::options().create(true).append(true).open(path)?;
        file.try_lock()?;
        Ok(Box::new(file))
    }
}

impl File for fs::File {
    fn read_at(&self, offset: u64, length: usize, buffer: Buffer) -> Io<'_, Buffer> {
        Box::pin(self.read_at(offset, length, buffer))
    }

    fn write_at(&self, offset: u64, bytes: Rc<Buffer>, range: Range<usize>, flush: Flush) -> Io<'_, usize> {
        Box::pin(self.write_at(offset, bytes, range, flush))
    }

    fn sync(&self) -> Io<'_> {
        Box::pin(self.sync_data())
    }

    fn allocate(&self, length: u64) -> Io<'_> {
        Box::pin(self.allocate(length))
    }

    fn punch(&self, range: Range<u64>) -> Io<'_> {
        Box::pin(self.punch(range))
    }

    fn length(&self) -> io::Result<u64> {
        Ok(self.as_std().metadata()?.len())
    }
}
