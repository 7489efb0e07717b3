//! Emptying a volume of a stopped node, so that it can be taken away.

use super::{Located, Node};
use crate::disk::{self, Access, BLOCK_BYTES, Flush, Handle};
use crate::error::Doing;
use crate::format::document;
use crate::format::entry::Manifest;
use crate::format::name::UNFINISHED;
use crate::{Error, Host, Result, Roles};
use std::path::Path;
use std::rc::Rc;

impl Node {
    /// Moves every file of a volume to the others and takes it out of the node. It is safe to run again after a
    /// crash. Gives the number of files moved. The node must be opened afresh afterwards.
    pub async fn retire(&self, host: &dyn Host, path: &Path) -> Result<usize> {
        let leaving = self.volumes.iter().find(|volume| volume.path == path);
        let leaving = leaving.ok_or_else(|| Error::Refused(format!("{} is not one of the volumes", path.display())))?;
        let files: Vec<Located> = {
            let files = self.files();
            let content = files.content.values().filter_map(|segment| segment.file.as_ref());
            let all = files.inherited.iter().chain(&files.archived).chain(content);
            all.filter(|file| file.volume.id == leaving.id).cloned().collect()
        };
        for file in &files {
            self.survey(host.disk())?;
            let role = |roles: Roles| match file.name.directory() {
                "journal" => roles.journal,
                "content" => roles.content,
                _ => roles.provenance,
            };
            let volume = self.choose(host, role, |volume| (volume.id != leaving.id).then_some(0));
            let volume = volume
                .ok_or_else(|| Error::Refused(format!("no other volume takes {} files", file.name.directory())))?;
            copy(host, &file.path(), &Located { volume: volume.clone(), ..file.clone() }.path()).await?;
            disk::remove(host.disk(), &file.path()).await?;
        }
        let mut manifest = Manifest { volume: 0, ..self.previous.clone() };
        manifest.volumes.retain(|volume| volume.0 != leaving.id);
        for volume in self.volumes.iter().filter(|volume| volume.id != leaving.id) {
            manifest.volume = volume.id;
            document::save(host.disk(), &volume.manifest_path(), &manifest).await?;
        }
        disk::remove(host.disk(), &leaving.reserve_path()).await?;
        Ok(files.len())
    }
}

/// Copies durably, and leaves holes where the original has only zeros.
async fn copy(host: &dyn Host, from: &Path, to: &Path) -> Result<()> {
    const STEP_BYTES: usize = 64 * BLOCK_BYTES;
    let disk = host.disk();
    let passing = to.with_added_extension(&UNFINISHED[1..]);
    let source = Handle::open(disk, from, Access::Read).await?;
    let target = Handle::open(disk, &passing, Access::CreateNew).await?;
    let mut offset = 0;
    let mut step = source.read(0, STEP_BYTES).await?;
    while !step.is_empty() {
        let next = source.read(offset + STEP_BYTES as u64, STEP_BYTES).await?;
        if next.is_empty() || step.iter().any(|byte| *byte != 0) {
            disk::pad(&mut step);
            target.write(offset, &Rc::new(step), Flush::Later).await?;
        }
        (offset, step) = (offset + STEP_BYTES as u64, next);
    }
    target.sync().await?;
    disk.rename(&passing, to).await.doing("rename", &passing)?;
    disk::sync_name(disk, to).await
}
