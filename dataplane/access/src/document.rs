//! A file of JSON that only its owner can read, under a checksum, which is replaced whole and durably.

use crate::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, chown, fchown};
use std::path::Path;

/// A file that is not there is empty.
pub fn load<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(T::default()),
        other => other.map_err(Error::at(path))?,
    };
    let (head, body) = bytes.split_at(bytes.iter().position(|byte| *byte == b'\n').map_or(0, |end| end + 1));
    let parsed = (head == heading(body).as_bytes()).then(|| serde_json::from_slice(body).ok()).flatten();
    parsed.ok_or_else(|| {
        let path = path.display();
        Error::Setup(format!("{path} is damaged, or from a later Penstock; restore it, or delete it to begin afresh"))
    })
}

/// Writers of one file must take turns.
pub fn save(path: &Path, value: &impl Serialize) -> Result<()> {
    make_directory(path.parent().unwrap_or(path))?;
    let body = serde_json::to_vec_pretty(value).map_err(io::Error::from);
    body.and_then(|body| write_private(path, &[heading(&body).as_bytes(), &body].concat())).map_err(Error::at(path))
}

/// Durably replaces a file that only the node's user can read. If root writes it, it is given to its directory's owner.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let (directory, draft) = (path.parent().ok_or(ErrorKind::InvalidInput)?, path.with_extension("new"));
    // The directory may be another user's, so a link that stands there is not followed.
    let _ = std::fs::remove_file(&draft);
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
    if file.metadata()?.uid() == 0 {
        let owner = directory.metadata()?;
        fchown(&file, Some(owner.uid()), Some(owner.gid()))?;
    }
    file.write_all(bytes)?;
    file.sync_all()?;
    std::fs::rename(&draft, path)?;
    sync_directory(directory)
}

/// It belongs to the owner of the data directory, even if root makes it.
pub fn make_directory(directory: &Path) -> Result<()> {
    let data = directory.parent().unwrap_or(directory);
    let make = || {
        match DirBuilder::new().mode(0o700).create(directory) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(()),
            other => other?,
        }
        let owner = data.metadata()?;
        if directory.metadata()?.uid() == 0 {
            chown(directory, Some(owner.uid()), Some(owner.gid()))?;
        }
        sync_directory(data)
    };
    make().map_err(Error::at(directory))
}

pub fn sync_directory(directory: &Path) -> io::Result<()> {
    File::open(directory)?.sync_all()
}

/// It changes whenever the file does.
pub type Stamp = Option<(u64, u64, i64, i64)>;

pub fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

fn heading(body: &[u8]) -> String {
    format!("penstock-access 1 {:08x}\n", crc32fast::hash(body))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_flipped_bit_is_found() {
        let data = tempfile::tempdir().unwrap();
        let path = data.path().join("access/names");
        save(&path, &["alice"]).unwrap();
        assert_eq!(load::<Vec<String>>(&path).unwrap(), ["alice"]);
        assert_eq!(path.metadata().unwrap().mode() & 0o777, 0o600);
        let whole = std::fs::read(&path).unwrap();
        for bit in 0..whole.len() * 8 {
            let mut bytes = whole.clone();
            bytes[bit / 8] ^= 1 << (bit % 8);
            std::fs::write(&path, bytes).unwrap();
            assert!(load::<Vec<String>>(&path).unwrap_err().to_string().contains("names is damaged"));
        }
    }
}
