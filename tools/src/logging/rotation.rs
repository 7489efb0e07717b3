//! A log file that is renamed at a size. A node and its supervisor both write to it, and `logrotate` may move it.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

pub struct Rotating {
    path: PathBuf,
    file: File,
    most_bytes: u64,
    keep: u8,
}

impl Rotating {
    pub fn open(path: &Path, most_bytes: u64, keep: u8) -> io::Result<Rotating> {
        Ok(Rotating { file: append_to(path)?, path: path.into(), most_bytes, keep })
    }

    fn is_current(&self) -> io::Result<bool> {
        let own = self.file.metadata()?;
        Ok(self.path.metadata().is_ok_and(|named| (named.dev(), named.ino()) == (own.dev(), own.ino())))
    }

    fn rotate(&mut self) -> io::Result<()> {
        // If the other process is at it, this one's lines go to the end of the file that it is renaming.
        if self.file.try_lock().is_err() {
            return Ok(());
        }
        let older =
            |age: u8| if age == 0 { self.path.clone() } else { self.path.with_added_extension(age.to_string()) };
        let renamed = match self.is_current() {
            Ok(true) if self.keep == 0 => std::fs::remove_file(&self.path),
            Ok(true) => (0..self.keep)
                .rev()
                .filter(|age| older(*age).exists())
                .try_for_each(|age| std::fs::rename(older(age), older(age + 1))),
            other => other.map(drop),
        };
        self.file.unlock().and(renamed)?;
        self.file = append_to(&self.path)?;
        Ok(())
    }
}

impl Write for Rotating {
    /// Writes as many whole lines as fit. A line that is longer than a file gets one to itself.
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        if !self.is_current()? {
            self.file = append_to(&self.path)?;
        }
        let is_end = |byte: &u8| *byte == b'\n';
        let first = lines.iter().position(is_end).map_or(lines.len(), |end| end + 1);
        // A pipe or a device has no length, so it is never renamed.
        let length = self.file.metadata()?.len();
        if length > 0 && length + first as u64 > self.most_bytes {
            self.rotate()?;
        }
        let room = self.most_bytes.saturating_sub(self.file.metadata()?.len()).min(lines.len() as u64) as usize;
        let end = lines[..room].iter().rposition(is_end).map_or(first, |end| end + 1);
        self.file.write(&lines[..end])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Logs can hold attributes and content, so they are not for every user to read.
fn append_to(path: &Path) -> io::Result<File> {
    path.parent().map(crate::make_directories).transpose()?;
    File::options().create(true).append(true).mode(0o640).open(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_writers_keep_whole_lines_in_order_within_the_limits() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("logs/node.log");
        let mut writers = [(); 2].map(|()| Rotating::open(&path, 25, 2).unwrap());
        for batch in 0..10 {
            let lines: String = (0..3).map(|line| format!("line {batch}.{line}\n")).collect();
            writers[batch % 2].write_all(lines.as_bytes()).unwrap();
        }
        let read = |name| std::fs::read_to_string(path.with_file_name(name)).ok();
        let files = ["node.log.3", "node.log.2", "node.log.1", "node.log"].map(read);
        let expected = [None, Some("line 8.0\nline 8.1\n"), Some("line 8.2\nline 9.0\n"), Some("line 9.1\nline 9.2\n")];
        assert_eq!(files.each_ref().map(Option::as_deref), expected);

        let long = format!("{}\n", "x".repeat(40));
        writers[0].write_all(long.as_bytes()).unwrap();
        assert_eq!(read("node.log"), Some(long));
    }
}
