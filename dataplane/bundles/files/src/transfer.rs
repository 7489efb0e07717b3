//! Moving bytes between files and content, in bounded memory.

use penstock_api::fs::{self, File, Flush};
use penstock_api::{Buffer, Content, Context, Result};
use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::rc::Rc;

const READ_BYTES: usize = 512 << 10;

/// Reads a file that had this size when it was opened. Special files say 0, and are read to their end.
pub async fn read(file: &File, size: u64, cx: &Context) -> Result<Content> {
    let (mut writer, mut buffer) = (cx.writer(), Buffer::new());
    while size == 0 || writer.size() < size {
        buffer.clear();
        let length = if size == 0 { 16 << 10 } else { (size - writer.size()).min(READ_BYTES as u64) as usize };
        buffer = file.read_at(writer.size(), length, buffer).await?;
        if buffer.is_empty() {
            break;
        }
        writer.write(&buffer).await?;
        cx.breathe().await;
    }
    Ok(writer.finish().await?)
}

/// Writes content from the file's start. It does not sync.
pub async fn write(content: &Content, file: &File) -> Result<()> {
    const MAX_UNDER_WAY: usize = 8;
    let (mut reader, mut offset, mut under_way) = (content.reader(), 0, VecDeque::new());
    loop {
        while under_way.len() < MAX_UNDER_WAY
            && let Some(bytes) = reader.next().await?.map(Rc::new)
        {
            under_way.push_back((
                file.write_at(offset, bytes.clone(), 0..bytes.len(), Flush::Later),
                offset,
                bytes.clone(),
            ));
            offset += bytes.len() as u64;
        }
        let Some((first, start, bytes)) = under_way.pop_front() else { return Ok(()) };
        let mut done = first.await?;
        while done < bytes.len() {
            match file.write_at(start + done as u64, bytes.clone(), done..bytes.len(), Flush::Later).await? {
                0 => return Err(io::Error::from(io::ErrorKind::WriteZero).into()),
                more => done += more,
            }
        }
    }
}

/// Whether it is a regular file with exactly this content.
pub async fn holds(file: &File, content: &Content) -> Result<bool> {
    let metadata = file.as_std().metadata()?;
    if !metadata.is_file() || metadata.len() != content.size() {
        return Ok(false);
    }
    let (mut reader, mut offset) = (content.reader(), 0);
    while let Some(bytes) = reader.next().await? {
        if *file.read_at(offset, bytes.len(), Buffer::new()).await? != *bytes {
            return Ok(false);
        }
        offset += bytes.len() as u64;
    }
    Ok(true)
}

/// Renames a file unless there is one at `to`. Where the file system cannot promise that, as on NFS, it looks first.
pub async fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename_new(from, to).await {
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => match File::open(to, fs::Access::Read).await {
            Err(error) if error.kind() == io::ErrorKind::NotFound => fs::rename(from, to).await,
            _ => Err(io::ErrorKind::AlreadyExists.into()),
        },
        outcome => outcome,
    }
}

/// Some network file systems refuse to sync a directory, since its changes are durable at once.
pub fn excuse_refused_sync(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == io::ErrorKind::InvalidInput { Ok(()) } else { Err(error) })
}
