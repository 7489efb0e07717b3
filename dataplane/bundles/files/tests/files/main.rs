//! Each component in the real engine, with real files in a temporary directory.

mod consume_journald;
mod delete_file;
mod fetch_file;
mod get_file;
mod list_file;
mod put_file;
mod tail_file;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Scratch {
        Scratch(tempfile::tempdir().unwrap())
    }

    fn root(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn text_path(&self, name: &str) -> String {
        format!("{}/{name}", self.root())
    }

    /// Replaces a file's content in place, and makes the file and its directory if need be.
    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Scratch {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    fn append(&self, name: &str, content: impl AsRef<[u8]>) -> &Scratch {
        std::fs::File::options().append(true).open(self.path(name)).unwrap().write_all(content.as_ref()).unwrap();
        self
    }

    fn rename(&self, from: &str, to: &str) -> &Scratch {
        std::fs::rename(self.path(from), self.path(to)).unwrap();
        self
    }

    /// Makes a file's modification time that many seconds ago.
    fn age(&self, name: &str, seconds: u64) -> &Scratch {
        let time = SystemTime::now() - Duration::from_secs(seconds);
        std::fs::File::open(self.path(name)).unwrap().set_modified(time).unwrap();
        self
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The paths of all files, sorted.
    fn names(&self) -> Vec<String> {
        fn below(path: &Path) -> Vec<PathBuf> {
            let Ok(entries) = path.read_dir() else { return vec![path.into()] };
            entries.flat_map(|entry| below(&entry.unwrap().path())).collect()
        }
        let relative = |path: &PathBuf| path.strip_prefix(&self.0).unwrap().display().to_string();
        let mut names: Vec<String> = below(self.0.path()).iter().map(relative).collect();
        names.sort();
        names
    }
}
