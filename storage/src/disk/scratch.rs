//! A disk of temporary files without names, for a node that keeps nothing. They vanish with the process, however it ends.

use super::{Access, Buffer, Disk, Entry, File, Flush, Io, Space, UringDisk};
use crate::lock;
use penstock_ring::fs;
use std::any::Any;
use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, Mutex};

/// Clones are the same disk. Nothing is ever flushed.
#[derive(Clone, Default)]
pub struct ScratchDisk(Arc<Mutex<BTreeMap<PathBuf, std::fs::File>>>);

struct Unflushed(fs::File);

impl ScratchDisk {
    fn take(&self, path: &Path) -> io::Result<std::fs::File> {
        lock(&self.0).remove(path).ok_or(ErrorKind::NotFound.into())
    }
}

impl Disk for ScratchDisk {
    fn open<'a>(&'a self, path: &'a Path, access: Access) -> Io<'a, Rc<dyn File>> {
        Box::pin(async move {
            let mut files = lock(&self.0);
            let file = match (files.get(path), access) {
                (Some(_), Access::CreateNew) => return Err(ErrorKind::AlreadyExists.into()),
                (Some(file), Access::Read | Access::Update) => file,
                (None, Access::Read | Access::Update) => return Err(ErrorKind::NotFound.into()),
                _ => files.entry(path.into()).insert_entry(tempfile::tempfile()?).into_mut(),
            };
            Ok(Rc::new(Unflushed(file.try_clone()?.into())) as Rc<dyn File>)
        })
    }

    fn rename<'a>(&'a self, from: &'a Path, to: &'a Path) -> Io<'a> {
        Box::pin(async move { self.take(from).map(|file| drop(lock(&self.0).insert(to.into(), file))) })
    }

    fn remove<'a>(&'a self, path: &'a Path) -> Io<'a> {
        Box::pin(async move { self.take(path).map(drop) })
    }

    fn sync_directory<'a>(&'a self, _: &'a Path) -> Io<'a> {
        Box::pin(async { Ok(()) })
    }

    fn create_directories<'a>(&'a self, _: &'a Path) -> Io<'a> {
        Box::pin(async { Ok(()) })
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        let entry = |(path, file): (&PathBuf, &std::fs::File)| {
            let (name, metadata) = (path.file_name().unwrap_or_default().to_string_lossy().into(), file.metadata()?);
            Ok(Entry { name, length: metadata.len(), allocated_bytes: metadata.blocks() * 512 })
        };
        lock(&self.0).iter().filter(|file| file.0.parent() == Some(directory)).map(entry).collect()
    }

    fn space(&self, _: &Path) -> io::Result<Space> {
        UringDisk.space(&std::env::temp_dir())
    }

    fn lock(&self, _: &Path) -> io::Result<Box<dyn Any + Send + Sync>> {
        Ok(Box::new(()))
    }
}

impl File for Unflushed {
    fn read_at(&self, offset: u64, length: usize, buffer: Buffer) -> Io<'_, Buffer> {
        File::read_at(&self.0, offset, length, buffer)
    }

    fn write_at(&self, offset: u64, bytes: Rc<Buffer>, range: Range<usize>, _: Flush) -> Io<'_, usize> {
        File::write_at(&self.0, offset, bytes, range, Flush::Later)
    }

    fn sync(&self) -> Io<'_> {
        Box::pin(async { Ok(()) })
    }

    fn allocate(&self, length: u64) -> Io<'_> {
        File::allocate(&self.0, length)
    }

    fn punch(&self, range: Range<u64>) -> Io<'_> {
        File::punch(&self.0, range)
    }

    fn length(&self) -> io::Result<u64> {
        File::length(&self.0)
    }
}
