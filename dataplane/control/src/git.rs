//! A git work tree as a registry of flows: a bucket is a directory, a flow is a file in it, and a version is a commit.

use crate::refusal::{Refusal, Result};
use std::path::PathBuf;
use std::process::{Command, Stdio};

/// Its methods block, and reach no network.
#[derive(Clone)]
pub struct Repository(pub PathBuf);

/// A flow's bucket and name, which are safe in a path and on a command line.
#[derive(Clone)]
pub struct Shelf {
    pub bucket: String,
    pub flow: String,
}

pub struct Version {
    pub id: String,
    pub author: String,
    pub wall_ms: i64,
    pub comments: String,
}

/// Penstock writes the first. NiFi's git registries write the second.
const ENDINGS: [&str; 2] = [".yaml", ".json"];

impl Shelf {
    pub fn new(bucket: &str, flow: &str) -> Result<Shelf> {
        let is_plain = |name: &str| {
            let is_allowed = |letter: char| letter.is_alphanumeric() || " ._-".contains(letter);
            name.len() <= 100 && name.starts_with(char::is_alphanumeric) && name.chars().all(is_allowed)
        };
        match [bucket, flow].into_iter().find(|name| !is_plain(name)) {
            None => Ok(Shelf { bucket: bucket.into(), flow: flow.into() }),
            Some(name) => Err(Refusal::invalid(format_args!(
                "`{name:.100}` cannot name a bucket or a flow. Use up to 100 letters, digits, spaces and `._-`, and start with a letter or a digit."
            ))),
        }
    }

    fn files(&self) -> [String; 2] {
        ENDINGS.map(|ending| format!("{}/{}{ending}", self.bucket, self.flow))
    }
}

impl Repository {
    pub fn flows(&self) -> Result<Vec<Shelf>> {
        if self.is_empty()? {
            return Ok(vec![]);
        }
        let listing = self.text(&["ls-tree", "-r", "-z", "--name-only", "HEAD"])?;
        let shelf = |file: &str| {
            let (bucket, flow) = ENDINGS.iter().find_map(|ending| file.strip_suffix(ending))?.split_once('/')?;
            Shelf::new(bucket, flow).ok().filter(|_| !flow.ends_with(".test"))
        };
        let mut flows: Vec<Shelf> = listing.split('\0').filter_map(shelf).collect();
        flows.dedup_by(|a, b| a.files() == b.files());
        Ok(flows)
    }

    /// The newest first.
    pub fn versions(&self, shelf: &Shelf) -> Result<Vec<Version>> {
        if self.is_empty()? {
            return Ok(vec![]);
        }
        let [yaml, json] = shelf.files();
        let log = self.text(&["log", "-z", "--diff-filter=AM", "--format=%H%n%an%n%at%n%B", "--", &yaml, &json])?;
        let version = |entry: &str| {
            let [id, author, seconds, comments] = Vec::from_iter(entry.splitn(4, '\n'))[..] else { return None };
            let wall_ms = seconds.parse::<i64>().ok()?.saturating_mul(1000);
            Some(Version { id: id.into(), author: author.into(), wall_ms, comments: comments.trim_end().into() })
        };
        Ok(log.split('\0').filter_map(version).collect())
    }

    /// The version whose id starts so, or else the newest: its whole id, and the flow's file in it.
    pub fn read(&self, shelf: &Shelf, version: Option<&str>) -> Result<(String, Vec<u8>)> {
        let wanted = version.unwrap_or_default();
        let mut found = self.versions(shelf)?.into_iter().filter(|it| it.id.starts_with(wanted));
        let Some(Version { id, .. }) = found.next().filter(|_| wanted.is_empty() || found.next().is_none()) else {
            return Err(Refusal::absent(format_args!("The flow `{}` has no such version, or several.", shelf.flow)));
        };
        let [yaml, json] =
            shelf.files().map(|file| move |id: &str| self.git(&["cat-file", "blob", &format!("{id}:./{file}")]));
        yaml(&id).or_else(|_| json(&id)).map(|bytes| (id, bytes))
    }

    /// Commits that one file, durably, and gives the version. Text that is the newest already makes no other.
    pub fn commit(&self, shelf: &Shelf, text: &str, author: &str, message: &str) -> Result<String> {
        if let Some((id, _)) = self.read(shelf, None).ok().filter(|newest| newest.1 == text.as_bytes()) {
            return Ok(id);
        }
        let ([file, _], directory) = (shelf.files(), self.0.join(&shelf.bucket));
        let refuse =
            |cause: &dyn std::fmt::Display| Refusal::conflict(format_args!("{file} cannot be written: {cause}."));
        if !self.git(&["status", "--porcelain", "--", &file])?.is_empty() {
            return Err(refuse(&"it has changes in the registry's work tree that are not committed"));
        }
        if directory.is_symlink() || self.0.join(&file).is_symlink() {
            return Err(refuse(&"it is behind a link"));
        }
        std::fs::create_dir_all(directory)
            .and_then(|()| std::fs::write(self.0.join(&file), text))
            .map_err(|it| refuse(&it))?;
        let (name, message) = (format!("user.name={}", author.replace('\0', "")), message.replace('\0', ""));
        let settings = ["-c", &name, "-c", "user.email=", "-c", "core.fsync=all"];
        let commit = ["commit", "--allow-empty-message", "--cleanup=whitespace", "--message", &message, "--", &file];
        let committed = self
            .git(&[&settings[..], &["add", "--", &file]].concat())
            .and_then(|_| self.git(&[&settings[..], &commit].concat()));
        if committed.is_err() {
            // A hook may have refused it, and the next attempt must not find it in the way.
            let restore = ["restore", "--source=HEAD", "--staged", "--worktree", "--", &file];
            let _ = self.git(&restore).or_else(|_| self.git(&["rm", "--force", "--", &file]));
        }
        committed.and_then(|_| self.read(shelf, None)).map(|newest| newest.0)
    }

    fn is_empty(&self) -> Result<bool> {
        Ok(self.git(&["rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--"])?.is_empty())
    }

    fn text(&self, words: &[&str]) -> Result<String> {
        self.git(words).map(|output| String::from_utf8_lossy(&output).into())
    }

    fn git(&self, words: &[&str]) -> Result<Vec<u8>> {
        let mut git = Command::new("git");
        let output = git.arg("-C").arg(&self.0).arg("--literal-pathspecs").args(words).stdin(Stdio::null()).output();
        let output = output.map_err(|error| Refusal::conflict(format_args!("The registry needs git: {error}.")))?;
        match output.status.success() {
            true => Ok(output.stdout),
            false => Err(Refusal::conflict(format_args!("git: {}", String::from_utf8_lossy(&output.stderr).trim()))),
        }
    }
}
