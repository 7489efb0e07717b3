//! Gives space back: archive and provenance past their limits, and anything that a filling disk needs.

use super::{Located, Node};
use crate::content::Segment;
use crate::disk::{Access, BLOCK_BYTES, Handle};
use crate::format::name::Name;
use crate::{Host, Result, within};
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// Runs on one shard, once recovery has rebuilt every pin.
pub(crate) async fn run(node: Arc<Node>, host: Rc<dyn Host>) {
    let mut janitor = Janitor { node: &node, host: &*host, content: BTreeMap::new() };
    let mut complaint = String::new();
    loop {
        let untidy = node.untidy.listen();
        let trouble = janitor.sweep().await.err().map(|error| error.to_string()).unwrap_or_default();
        if !trouble.is_empty() && trouble != complaint {
            tracing::warn!("{trouble}");
        }
        complaint = trouble;
        host.sleep(Duration::from_millis(10)).await;
        let pressed = node.volumes.iter().any(|volume| node.is_short(volume));
        within(&*host, Duration::from_millis(if pressed { 100 } else { 1000 }), untidy).await;
    }
}

struct Janitor<'a> {
    node: &'a Node,
    host: &'a dyn Host,
    content: BTreeMap<u64, Tracked>,
}

/// What is known of a content segment's archive.
struct Tracked {
    allocated_bytes: u64,
    /// The unpinned ranges that are known to be holes.
    punched: Vec<Range<u64>>,
    archive_bytes: u64,
    /// When the oldest of the archive was unpinned.
    since_ms: u64,
}

impl Janitor<'_> {
    /// A fault on one volume does not hold up the others.
    async fn sweep(&mut self) -> Result<()> {
        let mut outcome = self.node.survey(self.host.disk());
        outcome = self.sweep_content().await.and(outcome);
        self.sweep_provenance().await;
        for volume in &self.node.volumes {
            if volume.roles.journal && !volume.has_reserve.load(Relaxed) && !self.node.is_short(volume) {
                outcome = self.node.restore_reserve(self.host, volume).await.and(outcome);
            }
        }
        outcome
    }

    async fn sweep_content(&mut self) -> Result<()> {
        let (node, uptime_ms) = (self.node, self.node.uptime_ms(self.host));
        let is_stale = |(file, until_ms): &mut (Located, u64)| uptime_ms >= *until_ms || node.is_short(&file.volume);
        let stale: Vec<_> = node.files().spare_content.extract_if(.., is_stale).collect();
        for (file, _) in stale {
            node.delete(self.host, &file).await;
        }
        let segments: Vec<(u64, Arc<Segment>)> = node.files().content.clone().into_iter().collect();
        let mut total_bytes = 0;
        for (id, segment) in &segments {
            let tracked = self.content.entry(*id).or_insert_with(|| Tracked {
                allocated_bytes: segment.file.as_ref().map_or(0, |file| file.bytes),
                punched: vec![],
                archive_bytes: 0,
                since_ms: uptime_ms,
            });
            if segment.take_changed() {
                if tracked.archive_bytes == 0 {
                    tracked.since_ms = uptime_ms;
                }
                let needed = segment.length - total(&segment.unpinned());
                // An empty file still has to be removed.
                tracked.archive_bytes = tracked.allocated_bytes.saturating_sub(needed).max(u64::from(needed == 0));
            }
            total_bytes += tracked.archive_bytes;
        }
        let (cap_bytes, age) = (node.config.archive.cap_bytes(node.capacity_bytes), node.config.archive.age);
        let mut outcome = Ok(());
        for (id, segment) in &segments {
            let (tracked, Some(file)) = (&self.content[id], &segment.file) else { continue };
            let (bytes, is_old) = (tracked.archive_bytes, uptime_ms - tracked.since_ms >= age.as_millis() as u64);
            let is_swap = matches!(file.name, Name::Swap(_));
            if bytes > 0 && (is_swap || is_old || total_bytes > cap_bytes || node.is_short(&file.volume)) {
                total_bytes -= bytes;
                outcome = self.reclaim(*id, segment, file).await.and(outcome);
            }
        }
        node.archive_bytes.store(total_bytes, Relaxed);
        outcome
    }

    /// A range that is unpinned and that the writer has passed can never be pinned again.
    async fn reclaim(&mut self, id: u64, segment: &Segment, file: &Located) -> Result<()> {
        let unpinned = segment.unpinned();
        let tracked = self.content.get_mut(&id).expect("tracked by this sweep");
        let needed = segment.length - total(&unpinned);
        if needed == 0 {
            self.node.files().content.remove(&id);
            let file = Located { bytes: tracked.allocated_bytes, ..file.clone() };
            self.node.recycle_content(self.host, file, segment.length).await;
            self.content.remove(&id);
            return Ok(());
        }
        let handle = Handle::open(self.host.disk(), &file.path(), Access::Update).await?;
        for range in unpinned.iter().filter(|range| !tracked.punched.contains(range)) {
            let past_header = range.start.max(BLOCK_BYTES as u64)..range.end;
            handle.punch(past_header).await?;
        }
        let freed = tracked.allocated_bytes.saturating_sub(needed);
        *tracked = Tracked {
            allocated_bytes: tracked.allocated_bytes - freed,
            punched: unpinned,
            archive_bytes: 0,
            ..*tracked
        };
        self.node.count(self.host, -(freed as i64));
        Ok(())
    }

    async fn sweep_provenance(&mut self) {
        let node = self.node;
        let cap_bytes = node.provenance_cap_bytes();
        let oldest_ms = node.uptime_ms(self.host).checked_sub(node.config.provenance.age.as_millis() as u64);
        loop {
            let over_cap = node.provenance_bytes() > cap_bytes;
            let goes = |file: &Located| {
                let is_old = matches!(file.name, Name::Provenance { uptime_ms, .. } if Some(uptime_ms) <= oldest_ms);
                over_cap || is_old || node.is_short(&file.volume)
            };
            let going = {
                let files = &mut *node.files();
                let spare = files.spare.iter().position(|file| node.is_short(&file.volume));
                (spare.map(|index| files.spare.swap_remove(index)))
                    .or_else(|| files.archived.remove(files.archived.iter().position(goes)?))
                    .or_else(|| files.retired.remove(files.retired.iter().position(goes)?))
            };
            match going {
                Some(file) if matches!(file.name, Name::Journal(_)) && !node.is_short(&file.volume) => {
                    node.recycle(self.host, file).await;
                }
                Some(file) => node.delete(self.host, &file).await,
                None => return,
            }
        }
    }
}

fn total(ranges: &[Range<u64>]) -> u64 {
    ranges.iter().map(|range| range.end - range.start).sum()
}
