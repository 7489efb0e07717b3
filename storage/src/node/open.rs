//! Opening the volumes, and switching them to a new generation.

use super::{Config, Files, Limits, Located, Node, Volume};
use crate::content::Segment;
use crate::disk::{self, Disk};
use crate::error::Doing;
use crate::format::document;
use crate::format::entry::Manifest;
use crate::format::name::{Name, UNFINISHED};
use crate::provenance::Sources;
use crate::store::Exchange;
use crate::{Error, Host, Result};
use std::io::ErrorKind;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

impl Node {
    /// Locks the volumes, checks that they belong together, and lists their files. Blank ones join the node.
    pub async fn open(host: &dyn Host, config: Config) -> Result<Arc<Node>> {
        let disk = host.disk();
        check_roles(&config)?;
        let mut found = vec![];
        for volume in &config.volumes {
            found.push((lock(disk, &volume.path).await?, read_manifest(disk, &volume.path).await?));
        }
        let manifests =
            config.volumes.iter().zip(&found).filter_map(|(at, found)| Some((&*at.path, found.1.as_ref()?)));
        let previous = current_manifest(&manifests.collect::<Vec<_>>(), &config)?.unwrap_or_else(|| Manifest {
            node: host.random(),
            volume: 0,
            generation: 0,
            shards: 0,
            uptime_ms: 0,
            id_ceiling: 0,
            volumes: vec![],
        });

        let mut volumes = vec![];
        let (mut capacity_bytes, mut smallest_bytes) = (0, config.disk_bytes.unwrap_or(u64::MAX));
        for (at, (lock, manifest)) in config.volumes.iter().zip(found) {
            let volume = Volume {
                id: manifest.as_ref().map_or_else(|| host.random(), |manifest| manifest.volume),
                path: at.path.clone(),
                roles: at.roles,
                room_bytes: 0.into(),
                has_reserve: false.into(),
                suspect_until_ms: 0.into(),
                _lock: lock,
            };
            // One that was joining when the last start was killed may not be durable under its name.
            if manifest.is_none_or(|manifest| manifest.generation == 0) {
                let joining = Manifest { volume: volume.id, generation: 0, shards: 0, volumes: vec![], ..previous };
                document::save(disk, &volume.manifest_path(), &joining).await?;
            }
            let size = disk.space(&at.path).doing("measure", &at.path)?.capacity_bytes;
            capacity_bytes += size;
            smallest_bytes = smallest_bytes.min(if at.roles.journal || at.roles.content { size } else { u64::MAX });
            volumes.push(Arc::new(volume));
        }

        let (files, newest_generation, used_bytes) = list(disk, &volumes).await?;
        let node = Node {
            limits: config.limits.unwrap_or(Limits::derive(config.memory_bytes, smallest_bytes, config.shards)),
            generation: newest_generation.max(previous.generation) + 1,
            sources: Sources::new(files.inherited.iter().chain(&files.archived), config.shards),
            files: Mutex::new(files),
            exchange: Exchange::new(config.shards),
            id_ceiling: 0.into(),
            content_segments_made: 0.into(),
            uptime_origin_ms: 0.into(),
            notes_saved: 0.into(),
            capacity_bytes: capacity_bytes.min(config.disk_bytes.unwrap_or(u64::MAX)),
            used_bytes: (used_bytes as i64).into(),
            archive_bytes: 0.into(),
            accepting: false.into(),
            untidy: event_listener::Event::new(),
            damage: Mutex::default(),
            config,
            previous,
            volumes,
        };
        node.resume_from(node.previous.uptime_ms, node.previous.id_ceiling);
        node.recall_damage(disk);
        node.survey(disk)?;
        Ok(Arc::new(node))
    }

    /// Makes this generation current. Every shard's first checkpoint must be durable, since one rename decides.
    pub(crate) async fn switch(&self, host: &dyn Host) -> Result<()> {
        let mut manifest = Manifest {
            node: self.id(),
            volume: 0,
            generation: self.generation,
            shards: self.shards() as u32,
            uptime_ms: self.uptime_ms(host),
            id_ceiling: self.id_ceiling.load(Relaxed),
            volumes: self.volumes.iter().map(|volume| (volume.id, volume.path.display().to_string())).collect(),
        };
        for volume in &self.volumes {
            manifest.volume = volume.id;
            self.with_reserve(host, volume, async || {
                document::save(host.disk(), &volume.manifest_path(), &manifest).await
            })
            .await?;
        }
        let inherited = std::mem::take(&mut self.files().inherited);
        for file in inherited {
            let is_copy =
                |other: &&Located| matches!(other.name, Name::Provenance { of, .. } if Name::Journal(of) == file.name);
            let copy = self.files().archived.iter().find(is_copy).map(Located::path);
            match (file.name, copy) {
                // After `kill -9` the copy's name may not be durable yet.
                (_, Some(copy)) => match disk::sync_name(host.disk(), &copy).await {
                    Ok(()) => self.recycle(host, file).await,
                    Err(error) => tracing::warn!("{error}"),
                },
                (Name::Journal(_), None) => self.files().retired.push_back(file),
                _ => self.delete(host, &file).await,
            }
        }
        self.untidy.notify(usize::MAX);
        Ok(())
    }
}

fn check_roles(config: &Config) -> Result<()> {
    let roles = || config.volumes.iter().map(|volume| volume.roles);
    let missing = [
        ("the journal", roles().any(|roles| roles.journal)),
        ("content", roles().any(|roles| roles.content)),
        ("provenance", roles().any(|roles| roles.provenance)),
    ];
    match missing.into_iter().find(|(_, taken)| !taken) {
        Some((role, _)) => Err(Error::Refused(format!("no volume takes {role}; add one with --data"))),
        None => Ok(()),
    }
}

async fn lock(disk: &dyn Disk, volume: &Path) -> Result<Box<dyn std::any::Any + Send + Sync>> {
    disk.create_directories(volume).await.doing("create", volume)?;
    match disk.lock(&volume.join("lock")) {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Err(Error::Refused(format!(
            "{} is in use: another Penstock process has it, or it is given twice",
            volume.display()
        ))),
        other => other.doing("lock", volume),
    }
}

async fn read_manifest(disk: &dyn Disk, volume: &Path) -> Result<Option<Manifest>> {
    let own = |manifest: &_| {
        rkyv::deserialize::<Manifest, rkyv::rancor::Panic>(manifest).unwrap_or_else(|never| match never {})
    };
    let manifest = document::load::<Manifest, _>(disk, &volume.join("manifest"), own).await?;
    if manifest.as_ref().is_some_and(|manifest| manifest.shards as usize > Config::MAX_SHARDS) {
        let (volume, most) = (volume.display(), Config::MAX_SHARDS);
        return Err(Error::Damaged(format!("the manifest of {volume} names more than {most} shards")));
    }
    let has_data = |directory| {
        disk.list(&volume.join(directory)).is_ok_and(|files| files.iter().any(|file| Name::parse(&file.name).is_some()))
    };
    if manifest.is_none() && Name::DIRECTORIES.into_iter().any(has_data) {
        return Err(Error::Refused(format!(
            "{} holds data but has no manifest file, so its owner is unknown; put the file back, or move the data away",
            volume.display()
        )));
    }
    Ok(manifest)
}

/// The newest manifest, once every volume that it lists is accounted for.
fn current_manifest(found: &[(&Path, &Manifest)], config: &Config) -> Result<Option<Manifest>> {
    let Some(&(first_path, first)) = found.first() else { return Ok(None) };
    for (index, &(path, manifest)) in found.iter().enumerate() {
        if manifest.node != first.node {
            let (path, first) = (path.display(), first_path.display());
            return Err(Error::Refused(format!("{path} and {first} belong to different nodes; leave one of them out")));
        }
        if let Some((twin, _)) = found[..index].iter().find(|other| other.1.volume == manifest.volume) {
            let (path, twin) = (path.display(), twin.display());
            return Err(Error::Refused(format!("{path} is a copy of {twin}; leave one of them out")));
        }
    }
    let current = found.iter().map(|found| found.1).max_by_key(|manifest| manifest.generation).unwrap_or(first);
    for (id, path) in &current.volumes {
        if !found.iter().any(|found| found.1.volume == *id) && !config.forget.iter().any(|gone| gone == Path::new(path))
        {
            return Err(Error::Refused(format!(
                "the volume last seen at {path} is missing; mount it and pass it with --data, \
                 or give up what it held with --forget-volume {path}"
            )));
        }
    }
    Ok(Some(current.clone()))
}

/// The files of all volumes, the newest generation among them, and their size.
async fn list(disk: &dyn Disk, volumes: &[Arc<Volume>]) -> Result<(Files, u64, u64)> {
    let mut found = vec![];
    for volume in volumes {
        for directory in Name::DIRECTORIES.map(|directory| volume.path.join(directory)) {
            disk.create_directories(&directory).await.doing("create", &directory)?;
            for entry in disk.list(&directory).doing("list", &directory)? {
                match Name::parse(&entry.name) {
                    Some(name) if name.directory() == directory.file_name().unwrap_or_default() => {
                        found.push((
                            Located { volume: volume.clone(), name, bytes: entry.allocated_bytes },
                            entry.length,
                        ));
                    }
                    None if entry.name.ends_with(UNFINISHED) => disk::remove(disk, &directory.join(entry.name)).await?,
                    _ => {}
                }
            }
        }
    }
    found.sort_by_key(|(file, _)| file.name);
    // A move between volumes that was cut short leaves two whole copies.
    for (copy, _) in found.windows(2).filter(|pair| pair[0].0.name == pair[1].0.name).map(|pair| &pair[1]) {
        disk::remove(disk, &copy.path()).await?;
    }
    found.dedup_by_key(|(file, _)| file.name);

    let (mut files, mut newest_generation, mut used_bytes) = (Files::default(), 0, 0);
    for (mut file, length) in found {
        match file.name {
            Name::Journal(segment) | Name::Checkpoint { resume: segment, .. } => {
                newest_generation = segment.generation.max(newest_generation);
                file.bytes = length;
                files.inherited.push(file.clone());
            }
            Name::Provenance { .. } => files.archived.push_back(file.clone()),
            Name::Content(id) | Name::Swap(id) => drop(files.content.insert(id, Segment::found(file.clone(), length))),
        }
        used_bytes += file.bytes;
    }
    files.archived.make_contiguous().sort_by_key(|file| match file.name {
        Name::Provenance { uptime_ms, .. } => uptime_ms,
        _ => 0,
    });
    Ok((files, newest_generation, used_bytes))
}
