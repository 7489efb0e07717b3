//! A list of files as a [`Source`].

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use tokio::sync::Notify;
use uuid::Uuid;

use super::{Progress, at};
use crate::{Attributes, Batch, BatchLimit, Lane, LaneId, NodeId, Peer, Source, Tag};

pub(super) struct Upload(Rc<Shared>);

pub(super) struct Files {
    shared: Rc<Shared>,
    entries: Vec<Entry>,
    tag: Option<Tag>,
    open: Option<(usize, File)>,
}

#[derive(Default)]
struct Shared {
    attributes: Attributes,
    queue: RefCell<VecDeque<Entry>>,
    lanes: RefCell<HashMap<NodeId, Lane>>,
    in_doubt: RefCell<BTreeMap<Tag, Vec<Entry>>>,
    progress: Cell<Progress>,
    changed: Notify,
}

struct Entry {
    path: PathBuf,
    /// NiFi's `path`: its directory, from the one that was named.
    folder: String,
    uuid: Uuid,
    bytes: u64,
    /// The furthest that it has been read, so that a retry is not counted as progress.
    read_bytes: u64,
}

impl Upload {
    pub fn list(paths: &[PathBuf], attributes: &Attributes) -> io::Result<Upload> {
        let mut queue = VecDeque::new();
        for path in paths {
            let metadata = path.metadata().map_err(at(path))?;
            if metadata.is_dir() {
                walk(path, "", &mut queue)?;
            } else if metadata.is_file() {
                queue.push_back(Entry::new(path.clone(), "", metadata.len()));
            } else {
                return Err(at(path)(io::Error::other("not a regular file or a directory")));
            }
        }
        let total = Some((queue.len() as u64, queue.iter().map(|entry| entry.bytes).sum()));
        let progress = Cell::new(Progress { total, ..Progress::default() });
        Ok(Upload(Rc::new(Shared {
            attributes: attributes.clone(),
            queue: queue.into(),
            progress,
            ..Shared::default()
        })))
    }

    pub fn progress(&self) -> &Cell<Progress> {
        &self.0.progress
    }

    pub async fn finished(&self) {
        while self.0.progress.get().total.is_some_and(|(files, _)| self.0.progress.get().files < files) {
            self.0.changed.notified().await;
        }
    }

    fn batch(&self, entries: Vec<Entry>, tag: Option<Tag>) -> Files {
        Files { shared: self.0.clone(), entries, tag, open: None }
    }
}

impl Source for Upload {
    type Batch = Files;

    async fn ready(&self) {
        while self.0.queue.borrow().is_empty() {
            self.0.changed.notified().await;
        }
    }

    async fn take(&self, limit: BatchLimit) -> io::Result<Option<Files>> {
        let (mut entries, mut bytes) = (Vec::new(), 0);
        while entries.is_empty() || (entries.len() < limit.count && bytes < limit.bytes) {
            let Some(entry) = self.0.queue.borrow_mut().pop_front() else { break };
            bytes += entry.bytes;
            entries.push(entry);
        }
        Ok((!entries.is_empty()).then(|| self.batch(entries, None)))
    }

    async fn lane(&self, receiver: NodeId) -> io::Result<Lane> {
        Ok(*self.0.lanes.borrow_mut().entry(receiver).or_insert_with(Lane::random))
    }

    async fn in_doubt(&self, lane: LaneId) -> io::Result<Vec<(u64, Files)>> {
        let mut in_doubt = self.0.in_doubt.borrow_mut();
        let batches = in_doubt.extract_if(.., |tag, _| tag.lane == lane);
        Ok(batches.map(|(tag, entries)| (tag.sequence, self.batch(entries, Some(tag)))).collect())
    }

    async fn durable(&self) -> io::Result<()> {
        Ok(())
    }
}

impl Batch for Files {
    fn count(&self) -> usize {
        self.entries.len()
    }

    fn attributes(&self, index: usize, into: &mut Attributes) {
        let entry = &self.entries[index];
        into.push("filename", &entry.path.file_name().unwrap_or_default().to_string_lossy());
        into.push("path", if entry.folder.is_empty() { "./" } else { &entry.folder });
        self.shared.attributes.iter().for_each(|(name, value)| into.push(name, value));
        into.push("uuid", entry.uuid.hyphenated().encode_lower(&mut Uuid::encode_buffer()));
    }

    fn content_bytes(&self, index: usize) -> u64 {
        self.entries[index].bytes
    }

    async fn read(&mut self, index: usize, offset: u64, at_most: usize, into: &mut Vec<u8>) -> io::Result<()> {
        let entry = &mut self.entries[index];
        let file = match self.open.take() {
            Some((open, file)) if open == index => file,
            _ => File::open(&entry.path).map_err(at(&entry.path))?,
        };
        let start = into.len();
        into.resize(start + at_most, 0);
        file.read_exact_at(&mut into[start..], offset).map_err(at(&entry.path))?;
        let new_bytes = (offset + at_most as u64).saturating_sub(entry.read_bytes);
        entry.read_bytes += new_bytes;
        self.shared.progress.update(|progress| Progress { bytes: progress.bytes + new_bytes, ..progress });
        self.open = (entry.read_bytes < entry.bytes || new_bytes == 0).then_some((index, file));
        Ok(())
    }

    async fn tag(&mut self, tag: Tag, receiver: NodeId) -> io::Result<()> {
        let lane = Lane { id: tag.lane, last_sequence: tag.sequence, retiring: false };
        self.shared.lanes.borrow_mut().insert(receiver, lane);
        self.tag = Some(tag);
        Ok(())
    }

    async fn confirm(mut self, _: &Peer, _: &[u128]) -> io::Result<()> {
        let count = std::mem::take(&mut self.entries).len() as u64;
        self.shared.progress.update(|progress| Progress { files: progress.files + count, ..progress });
        self.tag = None;
        Ok(())
    }
}

impl Drop for Files {
    fn drop(&mut self) {
        let entries = std::mem::take(&mut self.entries);
        match self.tag {
            Some(tag) => drop(self.shared.in_doubt.borrow_mut().insert(tag, entries)),
            None => entries.into_iter().rev().for_each(|entry| self.shared.queue.borrow_mut().push_front(entry)),
        }
        self.shared.changed.notify_waiters();
    }
}

impl Entry {
    fn new(path: PathBuf, folder: &str, bytes: u64) -> Entry {
        Entry { path, folder: folder.into(), uuid: Uuid::new_v4(), bytes, read_bytes: 0 }
    }
}

/// Lists in the order of names. Links to files are followed, and links to directories, which may loop, are not.
fn walk(directory: &Path, folder: &str, into: &mut VecDeque<Entry>) -> io::Result<()> {
    let mut children = directory.read_dir().and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(at(directory))?;
    children.sort_by_cached_key(|child| child.file_name());
    for child in children.into_iter().filter(|child| child.file_name() != super::directory::STATE) {
        let path = child.path();
        if child.file_type().map_err(at(&path))?.is_dir() {
            walk(&path, &format!("{folder}{}/", child.file_name().to_string_lossy()), into)?;
        } else if let metadata = path.metadata().map_err(at(&path))?
            && metadata.is_file()
        {
            into.push_back(Entry::new(path, folder, metadata.len()));
        }
    }
    Ok(())
}
