use crate::accounts::{Accounts, Kind};
use crate::listing::Filter;
use crate::{details, transfer};
use penstock_api::fs::{Access, File};
use penstock_api::{Attribute, Component, Context, DataSize, Driver, Origin, Pattern, Relationship, Result, Session};
use penstock_listing::Tracking;
use std::collections::{HashSet, VecDeque};
use std::fs::Metadata;
use std::io::ErrorKind;
use std::num::NonZero;
use std::ops::ControlFlow;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Takes the files of a directory, oldest first, and deletes each once its FlowFile is durable.
///
/// A file that has changed since it was read is not deleted, and is taken again. So is one whose deletion a crash
/// has prevented. Files that cannot be read or deleted are passed over. One listing finds up to 100,000 files, and the
/// next finds more, unless the files are kept.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.GetFile", input = Forbidden, restricted = [ReadFiles, WriteFiles])]
pub struct GetFile {
    /// Where to look.
    #[property("Input Directory", expression = Environment)]
    directory: PathBuf,
    /// A file's whole name must match this.
    #[property("File Filter", default = r"[^\.].*")]
    name_filter: Pattern,
    /// The path of a file's directory below the Input Directory must match this. It counts only with subdirectories.
    #[property("Path Filter")]
    path_filter: Option<Pattern>,
    /// The most files in one run.
    #[property("Batch Size", default = "10")]
    batch: NonZero<usize>,
    /// Whether to leave the files, which are then taken again and again.
    #[property("Keep Source File", default = "false")]
    keeps: bool,
    /// Whether to look in subdirectories.
    #[property("Recurse Subdirectories", default = "true")]
    recurses: bool,
    /// The least time between two listings.
    #[property("Polling Interval", default = "0 sec")]
    interval: Duration,
    /// Whether to pass over files whose names begin with a dot.
    #[property("Ignore Hidden Files", default = "true")]
    skips_hidden: bool,
    /// Files that were modified more recently are left for later.
    #[property("Minimum File Age", default = "0 sec")]
    min_age: Duration,
    /// Files that were modified longer ago are passed over. Zero is no limit.
    #[property("Maximum File Age")]
    max_age: Option<Duration>,
    /// Smaller files are passed over.
    #[property("Minimum File Size", default = "0 B")]
    min_size: DataSize,
    /// Larger files are passed over. Zero is no limit.
    #[property("Maximum File Size")]
    max_size: Option<DataSize>,
    /// One FlowFile for each file.
    success: Relationship,
    /// The file's name.
    #[writes("filename")]
    filename: Attribute,
    /// The path of its directory below the Input Directory, and a `/`.
    #[writes("path")]
    path: Attribute,
    /// The whole path of its directory, and a `/`.
    #[writes("absolute.path")]
    absolute_path: Attribute,
    /// When it was created.
    #[writes("file.creationTime")]
    created: Attribute,
    /// When it was last modified.
    #[writes("file.lastModifiedTime")]
    modified: Attribute,
    /// When it was last read.
    #[writes("file.lastAccessTime")]
    accessed: Attribute,
    /// Its user.
    #[writes("file.owner")]
    owner: Attribute,
    /// Its group.
    #[writes("file.group")]
    group: Attribute,
    /// Such as `rw-r--r--`.
    #[writes("file.permissions")]
    permissions: Attribute,
    #[state]
    accounts: Accounts,
}

/// The last listing, which all shards work through.
#[derive(Default)]
struct Inbox {
    waiting: VecDeque<PathBuf>,
    claimed: HashSet<PathBuf>,
    listed_at: Option<Duration>,
    is_listing: bool,
}

/// Files that no other shard takes meanwhile.
struct Claim(Arc<Mutex<Inbox>>, Vec<PathBuf>);

/// The right to list the directory.
struct Listing<'a>(&'a Mutex<Inbox>);

impl Driver for GetFile {
    async fn run(&self, cx: &Context) -> Result<()> {
        let (root, inbox) = (std::path::absolute(&self.directory)?, cx.shared(|| Ok(Mutex::<Inbox>::default()))?);
        let filter = Filter {
            recurses: self.recurses,
            name: self.name_filter.clone(),
            directory: self.path_filter.clone().filter(|_| self.recurses),
            skips_hidden: self.skips_hidden,
            age_ms: Tracking::ages_ms(self.min_age, self.max_age),
            bytes: Tracking::sizes(self.min_size, self.max_size.filter(|size| size.0 > 0)),
        };
        while cx.scheduled().await {
            cx.keep_pace().await;
            let Some(permit) = cx.unless_stopped(cx.permit()).await else { break };
            self.refill(&inbox, &root, &filter, cx).await;
            let claim = Claim::new(&inbox, self.batch.get());
            if claim.1.is_empty() {
                continue;
            }
            let (mut session, mut taken) = (cx.begin().await?, vec![]);
            for path in claim.1.iter().take_while(|_| !cx.is_stopping()) {
                match self.take(path, &root, &filter, &mut session, cx).await {
                    Ok(metadata) => taken.extend(metadata.map(|metadata| (path.clone(), metadata))),
                    Err(error) if error.is_data() => {
                        cx.error(format_args!("cannot read {}: {error}", path.display()));
                        cx.back_off();
                    }
                    Err(error) => return Err(error),
                }
            }
            drop(permit);
            let commit = session.commit().await?;
            if !self.keeps && !taken.is_empty() {
                commit.durable().await;
                for failure in cx.blocking(move || delete(taken)).await {
                    cx.error(failure);
                    cx.back_off();
                }
            }
        }
        Ok(())
    }
}

impl GetFile {
    /// Lists the directory if the last listing is used up, and holds off all shards if there is nothing to do.
    async fn refill(&self, inbox: &Mutex<Inbox>, root: &Path, filter: &Filter, cx: &Context) {
        const MAX_LISTED: usize = 100_000;
        const WAIT_FOR_OTHERS: Duration = Duration::from_millis(2);
        let _listing = {
            let mut state = lock(inbox);
            let wait = state.listed_at.map_or(Duration::ZERO, |at| (at + self.interval).saturating_sub(cx.now()));
            if !state.waiting.is_empty() {
                return;
            } else if state.is_listing || !wait.is_zero() {
                return cx.back_off_for(wait.max(WAIT_FOR_OTHERS));
            }
            state.is_listing = true;
            Listing(inbox)
        };
        let (root, filter, keeps) = (root.to_owned(), filter.clone(), self.keeps);
        let list = move || {
            let (mut found, may_write) = (vec![], |path: &Path| rustix::fs::access(path, rustix::fs::Access::WRITE_OK));
            filter.list(&root, |path, metadata| {
                if keeps || path.parent().is_some_and(|directory| may_write(directory).is_ok()) {
                    found.push((details::modified_ms(&metadata), path));
                }
                if keeps || found.len() < MAX_LISTED { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
            if found.is_empty() && !keeps && may_write(&root).is_err() {
                return Err(std::io::Error::other(format!("files in {} cannot be deleted", root.display())));
            }
            found.sort_unstable();
            Ok(found.into_iter().map(|(_, path)| path).collect())
        };
        let mut found: VecDeque<PathBuf> = cx.blocking(list).await.map_err(|error| cx.error(error)).unwrap_or_default();
        let mut state = lock(inbox);
        let was_empty = found.is_empty();
        found.retain(|path| !state.claimed.contains(path));
        match (was_empty, found.is_empty()) {
            (true, _) => cx.back_off(),
            (false, true) => cx.back_off_for(WAIT_FOR_OTHERS),
            (false, false) => {}
        }
        (state.waiting, state.listed_at) = (found, Some(cx.now()));
    }

    /// `None` if the file has gone, or no longer counts.
    async fn take(
        &self,
        path: &Path,
        root: &Path,
        filter: &Filter,
        session: &mut Session,
        cx: &Context,
    ) -> Result<Option<Metadata>> {
        let source = match File::open(path, Access::Read).await {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        let metadata = source.as_std().metadata()?;
        if !filter.admits(&metadata) {
            return Ok(None);
        }
        let content = transfer::read(&source, metadata.len(), cx).await?;
        let mut file = session.receive(&Origin::new(&details::uri(path)), content);
        let directory = path.parent().unwrap_or(root);
        file.set(self.filename, path.file_name().unwrap_or_default().to_string_lossy())
            .set(self.path, format!("{}/", directory.strip_prefix(root).unwrap_or(directory).display()))
            .set(self.absolute_path, format!("{}/", directory.display()))
            .set(self.owner, self.accounts.name(Kind::User, metadata.uid(), cx).await)
            .set(self.group, self.accounts.name(Kind::Group, metadata.gid(), cx).await)
            .set(self.permissions, details::permissions(metadata.mode()));
        for (key, time_ms) in [self.created, self.modified, self.accessed].into_iter().zip(details::times_ms(&metadata))
        {
            file.set(key, details::time(time_ms));
        }
        session.route(file, self.success);
        Ok(Some(metadata))
    }
}

/// Gives a message for each failure.
fn delete(files: Vec<(PathBuf, Metadata)>) -> Vec<String> {
    let unchanged =
        files.into_iter().filter(|(path, read)| path.metadata().is_ok_and(|now| details::is_same(read, &now)));
    let failure = |(path, _): (PathBuf, _)| {
        let error = std::fs::remove_file(&path).err().filter(|error| error.kind() != ErrorKind::NotFound)?;
        Some(format!("cannot delete {}, so it will be taken again: {error}", path.display()))
    };
    unchanged.filter_map(failure).collect()
}

impl Claim {
    fn new(inbox: &Arc<Mutex<Inbox>>, most: usize) -> Claim {
        let state = &mut *lock(inbox);
        let paths = std::iter::from_fn(|| state.waiting.pop_front()).filter(|path| state.claimed.insert(path.clone()));
        Claim(inbox.clone(), paths.take(most).collect())
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut state = lock(&self.0);
        self.1.iter().for_each(|path| _ = state.claimed.remove(path));
    }
}

impl Drop for Listing<'_> {
    fn drop(&mut self) {
        lock(self.0).is_listing = false;
    }
}

fn lock(inbox: &Mutex<Inbox>) -> MutexGuard<'_, Inbox> {
    inbox.lock().unwrap_or_else(PoisonError::into_inner)
}
