//! Finding the regular files under a directory. It blocks, so it runs off the shard.

use crate::details;
use penstock_api::Pattern;
use rustix::fs::Access;
use std::collections::HashSet;
use std::fmt;
use std::fs::Metadata;
use std::io;
use std::ops::{ControlFlow, RangeInclusive};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Which files count.
#[derive(Clone)]
pub struct Filter {
    pub recurses: bool,
    pub name: Pattern,
    /// For the path of a file's directory below the root.
    pub directory: Option<Pattern>,
    pub skips_hidden: bool,
    pub age_ms: RangeInclusive<i64>,
    pub bytes: RangeInclusive<u64>,
}

impl Filter {
    pub fn admits(&self, metadata: &Metadata) -> bool {
        let age_ms = details::now_ms().saturating_sub(details::modified_ms(metadata));
        metadata.is_file() && self.bytes.contains(&metadata.len()) && self.age_ms.contains(&age_ms)
    }

    /// Visits the readable files that count.
    pub fn list(&self, root: &Path, mut visit: impl FnMut(PathBuf, Metadata) -> ControlFlow<()>) -> io::Result<()> {
        let is_wanted = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let below = || path.parent()?.strip_prefix(root).ok().filter(|below| !below.as_os_str().is_empty());
            let is_in = |pattern: &Pattern| below().is_some_and(|below| matches(pattern, &below.to_string_lossy()));
            !(self.skips_hidden && name.starts_with('.'))
                && matches(&self.name, &name)
                && self.directory.as_ref().is_none_or(is_in)
        };
        walk(root, self.recurses, is_wanted, |path, metadata| match self.admits(&metadata) {
            true if rustix::fs::access(&path, Access::READ_OK).is_ok() => visit(path, metadata),
            _ => ControlFlow::Continue(()),
        })
    }
}

/// Two filters that differ have different texts.
impl fmt::Display for Filter {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let patterns = (self.name.as_str(), self.directory.as_ref().map(|pattern| pattern.as_str()));
        write!(out, "{:?}", (self.recurses, patterns, self.skips_hidden, &self.age_ms, &self.bytes))
    }
}

/// Visits the regular files whose paths are wanted. It follows links, and enters no directory twice. It fails only
/// if the root cannot be read.
pub fn walk(
    root: &Path,
    recurses: bool,
    is_wanted: impl Fn(&Path) -> bool,
    mut visit: impl FnMut(PathBuf, Metadata) -> ControlFlow<()>,
) -> io::Result<()> {
    let explain = |error: io::Error| io::Error::new(error.kind(), format!("cannot list {}: {error}", root.display()));
    let top = root.metadata().map_err(explain)?;
    let (mut directories, mut seen) = (vec![root.to_owned()], HashSet::from([(top.dev(), top.ino())]));
    while let Some(directory) = directories.pop() {
        let entries = match directory.read_dir() {
            Ok(entries) => entries,
            Err(error) if directory == root => return Err(explain(error)),
            Err(_) => continue,
        };
        for entry in entries.map_while(Result::ok) {
            let path = entry.path();
            let is_wanted = is_wanted(&path);
            if !is_wanted && (!recurses || entry.file_type().is_ok_and(|kind| kind.is_file())) {
                continue;
            }
            let Ok(metadata) = path.metadata() else { continue };
            if metadata.is_dir() && recurses && seen.insert((metadata.dev(), metadata.ino())) {
                directories.push(path);
            } else if metadata.is_file() && is_wanted && visit(path, metadata).is_break() {
                return Ok(());
            }
        }
    }
    Ok(())
}

/// A name on which the pattern runs out of time does not match.
pub fn matches(pattern: &Pattern, text: &str) -> bool {
    pattern.matches(text).unwrap_or(false)
}
