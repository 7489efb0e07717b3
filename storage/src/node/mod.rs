//! What the shards of a node share. Nothing here is touched for each FlowFile.

mod config;
mod damage;
pub(crate) mod janitor;
mod open;
mod retire;
mod space;
mod volume;

pub use config::{Config, Limits, Retention, Roles, VolumeConfig};
pub use space::Usage;
pub(crate) use volume::{Located, Volume};

use crate::content::Segment;
use crate::format::document;
use crate::format::entry::{Manifest, Note};
use crate::provenance::Sources;
use crate::store::Exchange;
use crate::{Host, Result};
use event_listener::Event;
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard};

/// The volumes of one node, locked against other processes.
pub struct Node {
    pub(crate) config: Config,
    limits: Limits,
    /// The manifest that was current when the node was opened.
    pub(crate) previous: Manifest,
    /// Each start writes a new generation of journals, so there is one way to recover and to reshard.
    pub(crate) generation: u64,
    pub(crate) volumes: Vec<Arc<Volume>>,
    pub(crate) files: Mutex<Files>,
    pub(crate) exchange: Exchange,
    pub(crate) sources: Sources,
    pub(crate) id_ceiling: AtomicU64,
    pub(crate) content_segments_made: AtomicU64,
    uptime_origin_ms: AtomicU64,
    notes_saved: AtomicU64,
    capacity_bytes: u64,
    used_bytes: AtomicI64,
    archive_bytes: AtomicU64,
    accepting: AtomicBool,
    /// Wakes the janitor and the archivers.
    pub(crate) untidy: Event,
    damage: Mutex<Vec<String>>,
}

#[derive(Default)]
pub(crate) struct Files {
    /// Journal segments and checkpoints of earlier generations, until the switch to this one.
    pub inherited: Vec<Located>,
    pub content: BTreeMap<u64, Arc<Segment>>,
    /// Journal segments that only provenance needs, oldest first.
    pub retired: VecDeque<Located>,
    /// Provenance segments, oldest first.
    pub archived: VecDeque<Located>,
    /// Journal segments to write over, which is faster than writing a new file.
    pub spare: Vec<Located>,
    /// The same for content, each with the uptime at which it is deleted if no one has taken it.
    pub spare_content: Vec<(Located, u64)>,
}

impl Node {
    /// Random, and the same for the life of the data.
    pub fn id(&self) -> u64 {
        self.previous.node
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn shards(&self) -> usize {
        self.config.shards
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// How long the node has run, over all its starts. Data ages by this, since the wall clock may be wrong.
    pub fn uptime_ms(&self, host: &dyn Host) -> u64 {
        self.uptime_at(host.now())
    }

    /// The uptime at a time of the host's steady clock.
    pub fn uptime_at(&self, now: std::time::Duration) -> u64 {
        self.uptime_origin_ms.load(Relaxed) + now.as_millis() as u64
    }

    /// Durably replaces a small named file on every volume.
    pub async fn save_note(&self, host: &dyn Host, name: &str, bytes: &[u8]) -> Result<()> {
        let revision = self.notes_saved.fetch_add(1, Relaxed);
        let note = Note { generation: self.generation, revision, bytes: bytes.to_vec() };
        for volume in &self.volumes {
            document::save(host.disk(), &volume.path.join(name), &note).await?;
        }
        Ok(())
    }

    /// The latest copy that can be read. An error means that there are copies, and that none can be.
    pub async fn load_note(&self, host: &dyn Host, name: &str) -> Result<Option<Vec<u8>>> {
        let (mut latest, mut failure) = (None, None);
        for volume in &self.volumes {
            let read = |note: &rkyv::Archived<Note>| (note.generation, note.revision, note.bytes.to_vec());
            match document::load::<Note, _>(host.disk(), &volume.path.join(name), read).await {
                Ok(copy) => latest = latest.max(copy),
                Err(error) => failure = Some(error),
            }
        }
        failure.filter(|_| latest.is_none()).map_or(Ok(latest.map(|note| note.2)), Err)
    }

    pub(crate) fn files(&self) -> MutexGuard<'_, Files> {
        self.files.lock().expect("no panic while the files are locked")
    }

    /// Makes sure that ids and uptime carry on from what a journal shows.
    pub(crate) fn resume_from(&self, uptime_ms: u64, id_ceiling: u64) {
        // The gap covers ids that were handed out but never became durable, and so may have been seen in a log.
        const ID_GAP: u64 = 1 << 32;
        /// Thousands of years, which leaves room to add to whatever a file says.
        const MAX_UPTIME_MS: u64 = 1 << 48;
        self.uptime_origin_ms.fetch_max(uptime_ms.min(MAX_UPTIME_MS), Relaxed);
        self.id_ceiling.fetch_max(id_ceiling.saturating_add(ID_GAP), Relaxed);
    }
}
