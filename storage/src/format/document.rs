//! Files that appear whole or not at all.

use super::frame::{self, Payload, Salt};
use super::header::{self, FileKind};
use super::name::UNFINISHED;
use crate::disk::{self, Access, BLOCK_BYTES, Buffer, Disk, Flush, Handle, pad};
use crate::error::Doing;
use crate::{Error, Result};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// A file that is written under a passing name.
pub struct Draft {
    file: Handle,
    path: PathBuf,
    pub length: u64,
}

impl Draft {
    pub async fn create(disk: &dyn Disk, path: &Path) -> Result<Draft> {
        Draft::discard(disk, path).await?;
        let file = Handle::open(disk, &passing_name(path), Access::CreateNew).await?;
        Ok(Draft { file, path: path.to_owned(), length: 0 })
    }

    pub async fn append(&mut self, mut bytes: Buffer) -> Result<()> {
        pad(&mut bytes);
        let offset = self.length;
        self.length += bytes.len() as u64;
        self.file.write(offset, &Rc::new(bytes), Flush::Later).await
    }

    /// Makes it durable under its real name.
    pub async fn publish(self, disk: &dyn Disk) -> Result<()> {
        self.file.sync().await?;
        disk.rename(&self.file.path, &self.path).await.doing("rename", &self.file.path)?;
        disk::sync_name(disk, &self.path).await
    }

    /// Removes what a failed attempt to write `path` has left.
    pub async fn discard(disk: &dyn Disk, path: &Path) -> Result<()> {
        disk::remove(disk, &passing_name(path)).await
    }
}

/// Replaces a small file. The value is written twice, in separate blocks, so that it survives damage to one.
pub async fn save<P: Payload>(disk: &dyn Disk, path: &Path, payload: &P) -> Result<()> {
    let mut bytes = header::block(FileKind::Document);
    for copy in 0..2 {
        frame::append(&mut bytes, salt(), copy, 0, payload);
        pad(&mut bytes);
    }
    let mut draft = Draft::create(disk, path).await?;
    draft.append(bytes).await?;
    draft.publish(disk).await
}

/// `None` if there is no such file.
pub async fn load<P: Payload, T>(disk: &dyn Disk, path: &Path, read: impl Fn(&P::Archived) -> T) -> Result<Option<T>> {
    let bytes = match disk::read_file(disk, path).await {
        Err(error) if error.kind() == Some(ErrorKind::NotFound) => return Ok(None),
        other => other?,
    };
    header::check(&bytes, path)?;
    let value = frame::scan(&bytes, BLOCK_BYTES, salt()).find_map(|frame| frame.open::<P>(&bytes)).map(read);
    value.map(Some).ok_or_else(|| Error::Damaged(format!("both copies in {} fail their checksum", path.display())))
}

fn salt() -> Salt {
    Salt::new([0; 4])
}

fn passing_name(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(UNFINISHED);
    name.into()
}
