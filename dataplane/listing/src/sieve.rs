//! Keeps the oldest of what a scan finds that has yet to be listed.

use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::Arc;

const MAX_FOUND: usize = 50_000;

pub struct Found<T> {
    /// What tells it from all else in the place. It begins with `/`.
    pub id: Arc<str>,
    pub version: Version,
    pub item: T,
}

/// A thing is listed again if any of this changes.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Version {
    pub modified_ms: i64,
    pub bytes: u64,
    /// A mark of its content, where the place has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tag: Option<Box<str>>,
}

/// It may go to another thread.
pub struct Sieve<T> {
    pub(crate) listed: Arc<HashMap<Arc<str>, Version>>,
    pub(crate) floor_ms: i64,
    /// The last that an earlier scan of this run has kept.
    pub(crate) after: Option<(i64, Arc<str>)>,
    pub(crate) found: Vec<Found<T>>,
    pub(crate) is_all: bool,
}

impl<T> Sieve<T> {
    pub fn offer(&mut self, id: &str, version: Version, item: T) {
        debug_assert!(id.starts_with('/'));
        if version.modified_ms >= self.floor_ms
            && self.after.as_ref().is_none_or(|last| (version.modified_ms, id) > (last.0, &*last.1))
            && self.listed.get(id) != Some(&version)
        {
            self.found.push(Found { id: id.into(), version, item });
        }
        if self.found.len() == 2 * MAX_FOUND {
            self.keep_oldest();
        }
    }

    /// Whether this is a run's first scan. There are more if one finds too much to hold.
    pub fn is_first(&self) -> bool {
        self.after.is_none()
    }

    /// Oldest first, and whether they are all.
    pub(crate) fn finish(mut self) -> (Vec<Found<T>>, bool) {
        self.keep_oldest();
        (self.found, self.is_all)
    }

    /// A scan that has a thread to itself calls this last, which spares the shard the sorting.
    pub fn keep_oldest(&mut self) {
        self.found.sort_by(|a, b| (a.version.modified_ms, &a.id).cmp(&(b.version.modified_ms, &b.id)));
        // Some servers repeat an entry where one page meets the next.
        self.found.dedup_by(|a, b| a.id == b.id && a.version == b.version);
        self.is_all &= self.found.len() <= MAX_FOUND;
        self.found.truncate(MAX_FOUND);
    }
}
