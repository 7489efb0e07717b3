//! The record of damage that has been found. It lasts until an operator clears it.

use super::{Located, Node};
use crate::disk::{Buffer, Disk};
use crate::error::Doing;
use crate::format::document::Draft;
use crate::{Host, Result};
use std::path::PathBuf;

impl Node {
    /// What has been found damaged, in words for an operator.
    pub fn damage(&self) -> Vec<String> {
        self.damage.lock().expect("no panic while locked").clone()
    }

    /// The damaged files that are kept as evidence. Removing them clears their reports at the next start.
    pub fn evidence(&self, disk: &dyn Disk) -> Vec<PathBuf> {
        let directories = self.volumes.iter().map(|volume| volume.quarantine_path());
        let files = |directory: PathBuf| {
            disk.list(&directory).unwrap_or_default().into_iter().map(move |file| directory.join(file.name))
        };
        directories.flat_map(files).collect()
    }

    pub(crate) fn report_damage(&self, report: String) {
        const MAX_REPORTS: usize = 100;
        let mut damage = self.damage.lock().expect("no panic while locked");
        if !damage.contains(&report) {
            tracing::error!("{report}");
            let room = MAX_REPORTS - damage.len();
            damage.extend(std::iter::once(report).take(room));
        }
    }

    /// Keeps a copy of a damaged file, since the original is about to be recycled. Recovery goes on if this fails.
    pub(crate) async fn set_aside(&self, host: &dyn Host, file: &Located, bytes: &[u8]) {
        let copy = async {
            let directory = file.volume.quarantine_path();
            host.disk().create_directories(&directory).await.doing("create", &directory)?;
            let mut draft = Draft::create(host.disk(), &directory.join(file.name.to_string())).await?;
            let mut buffer = Buffer::with_capacity(bytes.len());
            buffer.extend_from_slice(bytes);
            draft.append(buffer).await?;
            draft.publish(host.disk()).await
        };
        let copied: Result<()> = copy.await;
        if let Err(error) = copied {
            tracing::warn!("no copy of the damaged file is kept: {error}");
        }
    }

    pub(super) fn recall_damage(&self, disk: &dyn Disk) {
        for path in self.evidence(disk) {
            self.report_damage(format!("an earlier start found damage, and kept the file as {}", path.display()));
        }
    }
}
