//! A directory as a [`Sink`].
//!
//! A transaction's files gather in a folder under `.penstock/arriving`. Renaming it into `.penstock/stored`, to a
//! name that holds its tag, is the commit. What follows, writing the mark and moving the files out, can be repeated
//! after a crash.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

use uuid::Uuid;

use super::{Progress, at};
use crate::{Attributes, Delivery, LaneId, NodeId, Peer, Sink, Tag};

pub(super) const STATE: &str = ".penstock";

pub(super) struct Directory {
    pub node: NodeId,
    pub progress: Rc<Cell<Progress>>,
    /// Whether a peer has offered a lane.
    pub reached: Cell<bool>,
    /// Locked while files are given their names.
    root: Arc<Mutex<PathBuf>>,
    state: PathBuf,
    /// Each transaction in progress holds a clone.
    receiving: Rc<()>,
    _lock: File,
}

pub(super) struct Arrival {
    root: Arc<Mutex<PathBuf>>,
    folder: PathBuf,
    progress: Rc<Cell<Progress>>,
    count: u64,
    current: Option<File>,
    _receiving: Rc<()>,
}

/// Leaves room for an index before it and a counter after it.
const MAX_NAME_BYTES: usize = 230;

impl Directory {
    pub fn open(root: &Path) -> io::Result<Directory> {
        Directory::recover(root).map_err(at(root))
    }

    pub fn is_receiving(&self) -> bool {
        Rc::strong_count(&self.receiving) > 1
    }

    fn recover(root: &Path) -> io::Result<Directory> {
        let state = root.join(STATE);
        for folder in ["arriving", "stored", "marks"] {
            fs::create_dir_all(state.join(folder))?;
        }
        let lock = File::create(state.join("lock"))?;
        lock.try_lock().map_err(|_| io::Error::other("another process is receiving into it"))?;
        let node = match read_number(&state.join("node"))? {
            Some(node) => NodeId(node),
            None => {
                let node = NodeId::random();
                write_number(&state, &state.join("node"), node.0)?;
                sync(root)?;
                node
            }
        };
        for folder in state.join("arriving").read_dir()? {
            fs::remove_dir_all(folder?.path())?;
        }
        sync(&state.join("stored"))?;
        for folder in state.join("stored").read_dir()? {
            publish(root, &folder?.path())?;
        }
        let root = Arc::new(Mutex::new(root.to_owned()));
        Ok(Directory {
            node,
            progress: Rc::default(),
            reached: Cell::new(false),
            root,
            state,
            receiving: Rc::new(()),
            _lock: lock,
        })
    }
}

impl Sink for Directory {
    type Delivery = Arrival;

    fn begin(&self, _: &Peer) -> io::Result<Arrival> {
        let folder = self.state.join("arriving").join(Uuid::new_v4().simple().to_string());
        fs::create_dir(&folder).map_err(at(&folder))?;
        let (root, progress, _receiving) = (self.root.clone(), self.progress.clone(), self.receiving.clone());
        Ok(Arrival { root, folder, progress, count: 0, current: None, _receiving })
    }

    fn is_full(&self) -> bool {
        false
    }

    async fn room(&self) {}

    fn load(&self) -> u64 {
        0
    }

    fn other_shard(&self, _: LaneId) -> Option<usize> {
        None
    }

    async fn mark(&self, lane: LaneId) -> io::Result<u64> {
        self.reached.set(true);
        Ok(read_number(&self.state.join("marks").join(format!("{:x}", lane.0)))?.unwrap_or(0) as u64)
    }

    /// A commit here is durable when it returns.
    async fn durable(&self) -> io::Result<()> {
        Ok(())
    }
}

impl Delivery for Arrival {
    async fn start(&mut self, attributes: &Attributes, _: u64) -> io::Result<u128> {
        let uuid = Uuid::new_v4();
        // The peer chooses the name, so it must not be able to choose the place.
        let name = attributes.get("filename").unwrap_or_default().replace(|c: char| c == '/' || c.is_control(), "_");
        let name = if ["", ".", ".."].contains(&&*name) { uuid.to_string() } else { name };
        let path = self.folder.join(format!("{:07}-{}", self.count, &name[..name.floor_char_boundary(MAX_NAME_BYTES)]));
        self.current = Some(File::create_new(&path).map_err(at(&path))?);
        Ok(uuid.as_u128())
    }

    async fn write(&mut self, content: &[u8]) -> io::Result<()> {
        self.current.as_ref().ok_or(io::ErrorKind::NotFound)?.write_all(content).map_err(at(&self.folder))?;
        self.progress.update(|progress| Progress { bytes: progress.bytes + content.len() as u64, ..progress });
        Ok(())
    }

    async fn end(&mut self) -> io::Result<()> {
        self.current = None;
        self.count += 1;
        Ok(())
    }

    async fn commit(mut self, mark: Option<Tag>) -> io::Result<()> {
        let (root, folder) = (self.root.clone(), std::mem::take(&mut self.folder));
        // Off this thread, so that heartbeats go on during the flushes.
        let committing = tokio::task::spawn_blocking(move || {
            for file in folder.read_dir()? {
                sync(&file?.path())?;
            }
            sync(&folder)?;
            let root = root.lock().unwrap_or_else(PoisonError::into_inner);
            let name =
                mark.map_or(Uuid::new_v4().simple().to_string(), |it| format!("{:x}-{:x}", it.lane.0, it.sequence));
            let stored = root.join(STATE).join("stored");
            fs::rename(&folder, stored.join(&name))?;
            sync(&stored)?;
            publish(&root, &stored.join(name)).map_err(at(&root))
        });
        committing.await??;
        self.progress.update(|progress| Progress { files: progress.files + self.count, ..progress });
        Ok(())
    }
}

impl Drop for Arrival {
    fn drop(&mut self) {
        // What cannot be removed now goes at the next start.
        let _ = fs::remove_dir_all(&self.folder);
    }
}

fn publish(root: &Path, stored: &Path) -> io::Result<()> {
    let state = root.join(STATE);
    if let Some((lane, sequence)) = stored.file_name().and_then(|name| name.to_str()?.split_once('-')) {
        let (mark, sequence) = (state.join("marks").join(lane), u128::from_str_radix(sequence, 16));
        // An emptied folder may come back after a power cut, and must not lower the mark.
        write_number(&state, &mark, sequence.map_err(io::Error::other)?.max(read_number(&mark)?.unwrap_or(0)))?;
    }
    let mut files = stored.read_dir()?.map(|file| Ok(file?.file_name())).collect::<io::Result<Vec<_>>>()?;
    files.sort();
    for file in files {
        let staged = file.to_string_lossy();
        let name = staged.split_once('-').map_or(&*staged, |(_index, name)| name);
        let (mut path, mut copies) = (root.join(name), 0u64);
        while path.symlink_metadata().is_ok() {
            copies += 1;
            path = root.join(format!("{name}.{copies}"));
        }
        fs::rename(stored.join(&file), path)?;
    }
    sync(root)?;
    fs::remove_dir(stored)
}

fn read_number(path: &Path) -> io::Result<Option<u128>> {
    match fs::read_to_string(path) {
        Ok(text) => u128::from_str_radix(text.trim(), 16).map(Some).map_err(|error| at(path)(io::Error::other(error))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(at(path)(error)),
    }
}

fn write_number(state: &Path, path: &Path, number: u128) -> io::Result<()> {
    let draft = state.join("draft");
    fs::write(&draft, format!("{number:x}\n"))?;
    sync(&draft)?;
    fs::rename(&draft, path)?;
    sync(path.parent().unwrap_or(state))
}

fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}
