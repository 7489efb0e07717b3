mod ledger;

use crate::accounts::{Accounts, Kind};
use crate::details;
use crate::listing::Filter;
use ledger::{Found, Ledger};
use penstock_api::{
    Attribute, Choice, Component, Content, Context, DataSize, Driver, FlowFile, Pattern, Relationship, Result,
};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Makes an empty FlowFile for each new or changed file in a directory, oldest first, for FetchFile to fill.
///
/// What has been listed is kept in the component's state, which commits with the FlowFiles. It is forgotten if the
/// directory, the strategy or a filter is changed.
#[derive(Component)]
#[component(
    nifi = "org.apache.nifi.processors.standard.ListFile",
    input = Forbidden,
    placement = OneShard,
    restricted = ReadFiles
)]
#[unsupported("Record Writer", was = "record-writer", because = "each file is listed as a FlowFile of its own")]
#[tuning("Input Directory Location", unless = "Local", because = "the node keeps its own state")]
#[tuning("Distributed Cache Service", because = "NiFi used it only to carry over old state")]
#[tuning("Entity Tracking State Cache", was = "et-state-cache", because = "the component keeps its own state")]
#[tuning("Entity Tracking Node Identifier", was = "et-node-identifier", unless = "${hostname()}")]
#[tuning("Track Performance", was = "track-performance", unless = "false")]
#[tuning("Maximum Number of Files to Track", was = "max-performance-metrics", unless = "100000")]
#[tuning("Max Disk Operation Time", was = "max-operation-time", unless = "10 secs")]
pub struct ListFile {
    /// Where to look.
    #[property("Input Directory", expression = Environment)]
    directory: PathBuf,
    /// How new files are told from old ones.
    #[property("Listing Strategy", was = "listing-strategy", default = "timestamps")]
    strategy: Strategy,
    /// Whether to look in subdirectories.
    #[property("Recurse Subdirectories", default = "true")]
    recurses: bool,
    /// A file's whole name must match this.
    #[property("File Filter", default = r"[^\.].*")]
    name_filter: Pattern,
    /// The path of a file's directory below the Input Directory must match this. It counts only with subdirectories.
    #[property("Path Filter")]
    path_filter: Option<Pattern>,
    /// Whether to write the attributes for the owner, the group, the permissions, and the other two times.
    #[property("Include File Attributes", default = "true")]
    is_detailed: bool,
    /// Files that were modified more recently are left for later.
    #[property("Minimum File Age", default = "0 sec")]
    min_age: Duration,
    /// Files that were modified longer ago are passed over.
    #[property("Maximum File Age")]
    max_age: Option<Duration>,
    /// Smaller files are passed over.
    #[property("Minimum File Size", default = "0 B")]
    min_size: DataSize,
    /// Larger files are passed over.
    #[property("Maximum File Size")]
    max_size: Option<DataSize>,
    /// Whether to pass over files whose names begin with a dot.
    #[property("Ignore Hidden Files", default = "true")]
    skips_hidden: bool,
    /// How coarse the file system's times are. A file whose time lags by that much is still found.
    #[property(
        "Target System Timestamp Precision",
        was = "target-system-timestamp-precision",
        default = "auto-detect",
        when = strategy == Strategy::Timestamps
    )]
    precision: Precision,
    /// How far back `entities` looks.
    #[property(
        "Entity Tracking Time Window",
        was = "et-time-window",
        default = "3 hours",
        expression = Environment,
        when = strategy == Strategy::Entities
    )]
    window: Duration,
    /// What `entities` lists the first time.
    #[property(
        "Entity Tracking Initial Listing Target",
        was = "et-initial-listing-target",
        default = "all",
        when = strategy == Strategy::Entities
    )]
    initial: Initial,
    /// A listing that takes longer raises a warning.
    #[property("Max Directory Listing Time", was = "max-listing-time", default = "3 mins", expression = Environment)]
    slow_listing: Duration,
    /// One FlowFile for each file.
    success: Relationship,
    /// The file's name.
    #[writes("filename")]
    filename: Attribute,
    /// The path of its directory below the Input Directory and a `/`, or `./`.
    #[writes("path")]
    path: Attribute,
    /// The whole path of its directory, and a `/`.
    #[writes("absolute.path")]
    absolute_path: Attribute,
    /// Its size in bytes.
    #[writes("file.size")]
    size: Attribute,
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

#[derive(Choice, Clone, Copy, PartialEq)]
enum Strategy {
    /// Lists files that are no older than the newest one listed before. An old file that is moved in is missed.
    #[choice("timestamps", "Tracking Timestamps")]
    Timestamps,
    /// Remembers each file that was modified within the window, and lists it again if its time or size changes.
    #[choice("entities", "Tracking Entities")]
    Entities,
    /// Lists all files on every run.
    #[choice("none", "No Tracking")]
    None,
}

#[derive(Choice, Clone, Copy)]
enum Precision {
    /// Judged by the newest file's time.
    #[choice("auto-detect", "Auto Detect")]
    Detect,
    /// A tenth of a second.
    #[choice("millis", "Milliseconds")]
    Milliseconds,
    /// A second.
    #[choice("seconds")]
    Seconds,
    /// A minute.
    #[choice("minutes")]
    Minutes,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Initial {
    /// Every file.
    #[choice("all", "All Available")]
    All,
    /// Those within the window.
    #[choice("window", "Tracking Time Window")]
    Window,
}

impl Driver for ListFile {
    async fn run(&self, cx: &Context) -> Result<()> {
        let root = std::path::absolute(&self.directory)?;
        let filter = Filter {
            recurses: self.recurses,
            name: self.name_filter.clone(),
            directory: self.path_filter.clone().filter(|_| self.recurses),
            skips_hidden: self.skips_hidden,
            age_ms: Filter::ages_ms(self.min_age, self.max_age),
            bytes: Filter::sizes(self.min_size, self.max_size),
        };
        let mut ledger = Ledger::open(&format!("{} {root:?} {filter}", self.strategy), cx).await?;
        while cx.scheduled().await {
            let (began_ms, mut after) = (details::now_ms(), None);
            let floor_ms = match ledger.floor_ms() {
                None if self.strategy == Strategy::Entities && self.initial == Initial::Window => {
                    self.window_start_ms(began_ms)
                }
                floor_ms => floor_ms.unwrap_or(i64::MIN),
            };
            loop {
                let (root_there, filter, start) = (root.clone(), filter.clone(), after.clone());
                let look = move || (ledger.find_new(&root_there, &filter, floor_ms, start), ledger);
                let found;
                (found, ledger) = cx.blocking(look).await;
                let (found, is_all) = found?;
                if after.is_none() && details::now_ms() - began_ms >= self.slow_listing.as_millis() as i64 {
                    cx.warn(format_args!("listing {} took {} ms", root.display(), details::now_ms() - began_ms));
                }
                after = found.last().map(Found::order).or(after);
                self.emit(found, is_all, began_ms, &mut ledger, &root, cx).await?;
                if is_all {
                    break;
                }
            }
            if after.is_none() {
                cx.back_off();
            }
        }
        Ok(())
    }
}

impl ListFile {
    /// Each commit raises the floor only as far as leaves the remaining files above it.
    async fn emit(
        &self,
        found: Vec<Found>,
        is_all: bool,
        began_ms: i64,
        ledger: &mut Ledger,
        root: &Path,
        cx: &Context,
    ) -> Result<()> {
        let window_start_ms = self.window_start_ms(began_ms);
        let mut found = found.into_iter().peekable();
        loop {
            let (mut session, mut newest_ms) = (cx.begin().await?, None);
            while let Some(next) = found.next_if(|_| !session.is_full()) {
                let mut file = session.create(Content::default());
                self.describe(&mut file, &next, root, cx).await;
                session.route(file, self.success);
                newest_ms = Some(next.modified_ms);
                if self.strategy != Strategy::None {
                    ledger.note(next, &mut session, cx)?;
                }
            }
            let is_done = is_all && found.peek().is_none();
            let new_floor_ms = match self.strategy {
                Strategy::Timestamps => newest_ms.map(|newest_ms| newest_ms.min(began_ms - self.lag_ms(newest_ms))),
                Strategy::Entities if is_done => Some(window_start_ms),
                Strategy::Entities => newest_ms.map(|newest_ms| newest_ms.min(window_start_ms)),
                Strategy::None => None,
            };
            new_floor_ms.map_or(Ok(()), |floor_ms| ledger.raise_floor(floor_ms, &mut session, cx))?;
            session.commit().await?;
            cx.breathe().await;
            if found.peek().is_none() {
                return Ok(());
            }
        }
    }

    fn window_start_ms(&self, now_ms: i64) -> i64 {
        now_ms.saturating_sub(self.window.as_millis() as i64)
    }

    fn lag_ms(&self, newest_ms: i64) -> i64 {
        match self.precision {
            Precision::Minutes => 60_000,
            Precision::Detect if newest_ms % 60_000 == 0 => 60_000,
            Precision::Seconds => 1000,
            Precision::Detect if newest_ms % 1000 == 0 => 1000,
            Precision::Milliseconds | Precision::Detect => 100,
        }
    }

    async fn describe(&self, file: &mut FlowFile, found: &Found, root: &Path, cx: &Context) {
        let (metadata, directory) = (&found.metadata, found.path.parent().unwrap_or(root));
        let below = directory.strip_prefix(root).ok().filter(|below| !below.as_os_str().is_empty());
        let [created_ms, modified_ms, accessed_ms] = details::times_ms(metadata);
        file.set(self.filename, found.path.file_name().unwrap_or_default().to_string_lossy())
            .set(self.path, format!("{}/", below.unwrap_or(Path::new(".")).display()))
            .set(self.absolute_path, format!("{}/", directory.display()))
            .set_number(self.size, metadata.len())
            .set(self.modified, details::time(modified_ms));
        if self.is_detailed {
            file.set(self.created, details::time(created_ms))
                .set(self.accessed, details::time(accessed_ms))
                .set(self.owner, self.accounts.name(Kind::User, metadata.uid(), cx).await)
                .set(self.group, self.accounts.name(Kind::Group, metadata.gid(), cx).await)
                .set(self.permissions, details::permissions(metadata.mode()));
        }
    }
}
