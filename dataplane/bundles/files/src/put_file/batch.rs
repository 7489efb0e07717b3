//! Delivers a batch in steps, each of which all of its files take at once.

use super::stamp::Stamp;
use super::{Conflict, PutFile};
use crate::{details, transfer};
use futures_util::future::join_all;
use penstock_api::fs::{self, Access, File};
use penstock_api::{Attribute, Context, Error, Event, FlowFile, Result};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

struct Delivery {
    directory: PathBuf,
    target: PathBuf,
    stamp: Stamp,
    progress: Progress,
}

enum Progress {
    Planned,
    /// Synced, under this name.
    Written(PathBuf),
    Placed,
    Ignored,
}

impl PutFile {
    /// Gives an outcome for each FlowFile. Those that succeed are durable.
    pub(super) async fn deliver(&self, files: &mut [FlowFile], cx: &Context) -> Vec<Result<()>> {
        let (mut deliveries, mut entries) = (Vec::with_capacity(files.len()), HashMap::new());
        for file in &*files {
            deliveries.push(self.plan(file, &mut entries, cx).await);
        }
        let writes =
            deliveries.into_iter().zip(&*files).map(async |(planned, file)| self.write(planned?, file, cx).await);
        let mut deliveries = join_all(writes).await;

        let mut targets = HashSet::new();
        let are_distinct = deliveries.iter().flatten().all(|delivery| targets.insert(&delivery.target));
        let renames = std::mem::take(&mut deliveries).into_iter().map(async |written| self.place(written?).await);
        if are_distinct {
            deliveries = join_all(renames).await;
        } else {
            for rename in renames {
                deliveries.push(rename.await);
            }
        }

        let directories: BTreeSet<&Path> = deliveries.iter().flatten().map(|delivery| &*delivery.directory).collect();
        let syncs = directories.into_iter().map(async |directory| {
            (directory.to_owned(), transfer::excuse_refused_sync(fs::sync_directory(directory).await))
        });
        let synced: HashMap<PathBuf, io::Result<()>> = join_all(syncs).await.into_iter().collect();
        let conclude = |(delivery, file): (Result<Delivery>, &mut FlowFile)| {
            let Delivery { directory, target, progress, .. } = delivery?;
            if let Err(error) = &synced[&directory] {
                return Err(Error::data(format_args!("cannot sync {}: {error}", directory.display())));
            }
            if matches!(progress, Progress::Placed) {
                file.report(Event::Send, details::uri(&target));
            }
            Ok(())
        };
        deliveries.into_iter().zip(files).map(conclude).collect()
    }

    /// `entries` has the names in each directory, with those that this batch adds.
    async fn plan(
        &self,
        file: &FlowFile,
        entries: &mut HashMap<PathBuf, HashSet<OsString>>,
        cx: &Context,
    ) -> Result<Delivery> {
        let name = file.get(Attribute::FILENAME).unwrap_or_default();
        if matches!(name, "" | "." | "..") || name.contains('/') {
            return Err(Error::data(format_args!("{name:?} is not the name of a file")));
        }
        let directory = std::path::absolute(&*self.directory.text(file)?)
            .map_err(|error| Error::data(error).context("`Directory`"))?;
        if let Some(most) = self.max_files.and_then(|most| usize::try_from(most).ok()) {
            if !entries.contains_key(&directory) {
                let path = directory.clone();
                let list = move || {
                    path.read_dir()
                        .into_iter()
                        .flatten()
                        .flatten()
                        .take(most + 1)
                        .map(|entry| entry.file_name())
                        .collect()
                };
                entries.insert(directory.clone(), cx.blocking(list).await);
            }
            let names = entries.get_mut(&directory).expect("just listed");
            if names.len() - usize::from(names.contains(Path::new(name).as_os_str())) >= most {
                return Err(Error::data(format_args!("{} has its `Maximum File Count`", directory.display())));
            }
            names.insert(name.into());
        }
        Ok(Delivery {
            target: directory.join(name),
            directory,
            stamp: self.stamp(file, cx).await?,
            progress: Progress::Planned,
        })
    }

    async fn write(&self, delivery: Delivery, file: &FlowFile, cx: &Context) -> Result<Delivery> {
        // The name is the same on every attempt, so that none leaves a file behind.
        let hidden = delivery.directory.join(format!(".{}", file.uuid()));
        if self.conflict != Conflict::Replace
            && let Ok(existing) = File::open(&delivery.target, Access::Read).await
        {
            if file.is_recovered() {
                let _ = fs::remove(&hidden).await;
                if transfer::holds(&existing, file.content()).await? {
                    existing.sync().await?;
                    return Ok(Delivery { progress: Progress::Placed, ..delivery });
                }
            }
            return self.give_way(delivery);
        }
        let write = async || -> Result<()> {
            let output = self.create(&hidden, &delivery, cx).await?;
            delivery.stamp.set_access(output.as_std(), cx);
            transfer::write(file.content(), &output).await?;
            delivery.stamp.set_time(output.as_std(), cx);
            Ok(output.sync().await?)
        };
        if let Err(error) = write().await {
            let _ = fs::remove(&hidden).await;
            return Err(error.context(format_args!("cannot write {}", delivery.target.display())));
        }
        Ok(Delivery { progress: Progress::Written(hidden), ..delivery })
    }

    async fn create(&self, hidden: &Path, delivery: &Delivery, cx: &Context) -> io::Result<File> {
        match File::open(hidden, Access::CreateNew).await {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => fs::remove(hidden).await?,
            Err(error) if error.kind() == ErrorKind::NotFound && self.creates_directories => {
                let missing: Vec<&Path> = delivery.directory.ancestors().take_while(|path| !path.exists()).collect();
                fs::create_directories(&delivery.directory).await?;
                for directory in missing {
                    delivery.stamp.for_directory().set_access(File::open(directory, Access::Read).await?.as_std(), cx);
                }
            }
            opened => return opened,
        }
        File::open(hidden, Access::CreateNew).await
    }

    async fn place(&self, delivery: Delivery) -> Result<Delivery> {
        let Progress::Written(hidden) = &delivery.progress else { return Ok(delivery) };
        let renamed = match self.conflict {
            Conflict::Replace => fs::rename(hidden, &delivery.target).await,
            _ => transfer::rename_new(hidden, &delivery.target).await,
        };
        let Err(error) = renamed else { return Ok(Delivery { progress: Progress::Placed, ..delivery }) };
        let _ = fs::remove(hidden).await;
        if error.kind() == ErrorKind::AlreadyExists {
            return self.give_way(delivery);
        }
        Err(Error::data(format_args!("cannot write {}: {error}", delivery.target.display())))
    }

    fn give_way(&self, delivery: Delivery) -> Result<Delivery> {
        match self.conflict {
            Conflict::Ignore => Ok(Delivery { progress: Progress::Ignored, ..delivery }),
            _ => Err(Error::data(format_args!("{} exists already", delivery.target.display()))),
        }
    }
}
