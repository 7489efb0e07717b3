//! Who may take disk space, and where.
//!
//! Segments are allocated whole before they are written, so a file system's free space is never stale. As it falls,
//! archive and provenance go first, then sources are held, then content writers. The journal may take everything,
//! and after that the reserve.

use super::{Located, Node, Roles, Volume};
use crate::disk::{self, Access, Disk, Handle};
use crate::error::Doing;
use crate::{Error, Host, Result};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// What takes the disk.
#[derive(Clone, Debug)]
pub struct Usage {
    /// Everything but the reserve.
    pub total_bytes: u64,
    pub archive_bytes: u64,
    pub provenance_bytes: u64,
    /// Each volume's path, its room for new data, and whether it is out of use after a failure.
    pub volumes: Vec<(PathBuf, u64, bool)>,
}

impl Node {
    /// Whether there is room for sources to take in more.
    pub fn is_accepting(&self) -> bool {
        self.accepting.load(Relaxed)
    }

    pub fn usage(&self, uptime_ms: u64) -> Usage {
        let volume = |volume: &Arc<Volume>| {
            let room = volume.room_bytes.load(Relaxed).max(0) as u64;
            (volume.path.clone(), room, volume.suspect_until_ms.load(Relaxed) > uptime_ms)
        };
        Usage {
            total_bytes: self.used_bytes.load(Relaxed).max(0) as u64,
            archive_bytes: self.archive_bytes.load(Relaxed),
            provenance_bytes: self.provenance_bytes(),
            volumes: self.volumes.iter().map(volume).collect(),
        }
    }

    pub(crate) fn provenance_bytes(&self) -> u64 {
        let files = self.files();
        files.archived.iter().chain(&files.retired).map(|file| file.bytes).sum()
    }

    pub(crate) fn provenance_cap_bytes(&self) -> u64 {
        self.config.provenance.cap_bytes(self.capacity_bytes)
    }

    /// Measures every volume. One that cannot be measured has no room, and is the error.
    pub(crate) fn survey(&self, disk: &dyn Disk) -> Result<()> {
        let budget = self.config.disk_bytes.map(|budget| budget as i64 - self.used_bytes.load(Relaxed));
        let mut outcome = Ok(());
        for volume in &self.volumes {
            let free = disk.space(&volume.path).doing("measure", &volume.path).map(|space| space.free_bytes);
            let free = free.map_err(|error| outcome = Err(error)).unwrap_or(0);
            let reserve = self.reserve_bytes(volume) as i64;
            let room = free as i64 - if volume.has_reserve.load(Relaxed) { 0 } else { reserve };
            volume.room_bytes.store(room.min(budget.map_or(i64::MAX, |budget| budget - reserve)), Relaxed);
        }
        let roomy = || self.volumes.iter().filter(|volume| volume.room_bytes.load(Relaxed) >= self.margin_bytes());
        let accepting = roomy().any(|volume| volume.roles.journal) && roomy().any(|volume| volume.roles.content);
        self.accepting.store(accepting, Relaxed);
        outcome
    }

    /// Whether archive and provenance must give way on a volume.
    pub(crate) fn is_short(&self, volume: &Volume) -> bool {
        let needed = if volume.roles.journal || volume.roles.content { self.margin_bytes() * 5 / 4 } else { 0 };
        volume.room_bytes.load(Relaxed) < needed + 2 * self.limits.journal_segment_bytes as i64
    }

    /// Draws a volume for a role by its room, divided by a measure of its load. Suspect ones are a last resort.
    pub(crate) fn choose(
        &self,
        host: &dyn Host,
        role: impl Fn(Roles) -> bool,
        load: impl Fn(&Arc<Volume>) -> Option<u64>,
    ) -> Option<&Arc<Volume>> {
        let uptime_ms = self.uptime_ms(host);
        let drawn = self.volumes.iter().filter(|volume| role(volume.roles)).filter_map(|volume| {
            let weight = volume.room_bytes.load(Relaxed).max(1) as f64 / (1 + load(volume)?) as f64;
            let luck = -((host.random() >> 11) as f64 / (1u64 << 53) as f64).ln();
            Some((volume.suspect_until_ms.load(Relaxed) > uptime_ms, luck / weight, volume))
        });
        drawn.min_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))).map(|drawn| drawn.2)
    }

    /// Takes a volume out of use for a while, if there is another, because writing to it failed.
    pub(crate) fn suspect(&self, host: &dyn Host, volume: &Volume, cause: &Error) {
        const REST_MS: u64 = 60_000;
        let uptime_ms = self.uptime_ms(host);
        if !cause.is_out_of_space() && volume.suspect_until_ms.swap(uptime_ms + REST_MS, Relaxed) <= uptime_ms {
            tracing::error!("{cause}; other volumes, if there are any, are used in place of {}", volume.path.display());
        }
    }

    /// Counts space that was taken, or given back if negative.
    pub(crate) fn count(&self, host: &dyn Host, bytes: i64) {
        self.used_bytes.fetch_add(bytes, Relaxed);
        // The janitor reports a volume that cannot be measured.
        let _ = self.survey(host.disk());
        if bytes > 0 {
            self.untidy.notify(usize::MAX);
        }
    }

    /// Removes a file that nothing needs. If that fails, the next start finds it again.
    pub(crate) async fn delete(&self, host: &dyn Host, file: &Located) {
        self.sources.remove(file);
        match disk::remove(host.disk(), &file.path()).await {
            Ok(()) => self.count(host, -(file.bytes as i64)),
            Err(error) => tracing::warn!("{error}"),
        }
    }

    /// Keeps a journal segment that nothing needs, to be written over.
    pub(crate) async fn recycle(&self, host: &dyn Host, file: Located) {
        self.sources.remove(&file);
        let wanted = self.files().spare.len() < self.shards() * self.limits.window_segments;
        if wanted && file.volume.roles.journal && file.bytes == self.limits.journal_segment_bytes {
            self.files().spare.push(file);
        } else {
            self.delete(host, &file).await;
        }
    }

    /// The same for a content segment. It is kept only briefly, since the archive's limits say that it should be gone.
    pub(crate) async fn recycle_content(&self, host: &dyn Host, file: Located, length: u64) {
        const KEPT_MS: u64 = 3000;
        let is_whole = length == self.limits.content_segment_bytes && file.bytes >= length;
        let is_wanted = file.volume.roles.content && self.files().spare_content.len() < 2 * self.shards();
        if is_whole && is_wanted && !self.is_short(&file.volume) {
            self.files().spare_content.push((file, self.uptime_ms(host) + KEPT_MS));
        } else {
            self.delete(host, &file).await;
        }
    }

    /// Gives a spare content segment on the file's volume that file's name, and says whether there was one.
    /// Its space is no longer counted. Its old bytes can do no harm, since a piece's checksum is kept elsewhere.
    pub(crate) async fn reuse_content(&self, host: &dyn Host, file: &Located) -> bool {
        let is_beside = |(spare, _): &mut (Located, u64)| spare.volume.id == file.volume.id;
        let Some((spare, _)) = self.files().spare_content.extract_if(.., is_beside).next() else { return false };
        let is_renamed = host.disk().rename(&spare.path(), &file.path()).await.is_ok();
        if is_renamed {
            self.count(host, -(spare.bytes as i64));
        } else {
            self.delete(host, &spare).await;
        }
        is_renamed
    }

    /// Runs a write that the node cannot do without, and again with the reserve given up if space ran out.
    pub(crate) async fn with_reserve<T>(
        &self,
        host: &dyn Host,
        volume: &Volume,
        write: impl AsyncFn() -> Result<T>,
    ) -> Result<T> {
        match write().await {
            Err(error) if error.is_out_of_space() => {
                if volume.has_reserve.swap(false, Relaxed) {
                    tracing::warn!("{} is full; its reserve is now used to drain it", volume.path.display());
                }
                disk::remove(host.disk(), &volume.reserve_path()).await?;
                self.count(host, 0);
                write().await
            }
            other => other,
        }
    }

    /// Allocates the reserve, or adopts the one that an earlier run left.
    pub(crate) async fn restore_reserve(&self, host: &dyn Host, volume: &Volume) -> Result<()> {
        let (disk, path, bytes) = (host.disk(), volume.reserve_path(), self.reserve_bytes(volume));
        let listed = disk.list(&volume.path).doing("list", &volume.path)?;
        if !listed
            .iter()
            .any(|file| path.ends_with(&file.name) && file.length == bytes && file.allocated_bytes >= bytes)
        {
            disk::remove(disk, &path).await?;
            self.survey(disk)?;
            if bytes == 0 || volume.room_bytes.load(Relaxed) < self.limits.reserve_bytes() as i64 {
                return Ok(());
            }
            Handle::open(disk, &path, Access::CreateNew).await?.allocate(bytes).await?;
        }
        volume.has_reserve.store(true, Relaxed);
        self.survey(disk)
    }

    fn reserve_bytes(&self, volume: &Volume) -> u64 {
        u64::from(volume.roles.journal) * self.shards() as u64 * self.limits.reserve_bytes()
    }

    fn margin_bytes(&self) -> i64 {
        (self.shards() as u64 * self.limits.margin_bytes()) as i64
    }
}
