use crate::accounts::{Accounts, Kind};
use crate::details;
use crate::listing::Filter;
use penstock_api::{
    Attribute, Component, Content, Context, DataSize, Driver, FlowFile, Pattern, Relationship, Result, Session,
};
use penstock_listing::{Found, Initial, Place, Precision, Sieve, Strategy, Tracking, Version};
use std::fs::Metadata;
use std::ops::ControlFlow;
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

/// The component, with what it works out once for all its runs.
struct Directory<'c> {
    component: &'c ListFile,
    root: PathBuf,
    filter: Filter,
}

type File = (PathBuf, Metadata);

impl Driver for ListFile {
    async fn run(&self, cx: &Context) -> Result<()> {
        let root = std::path::absolute(&self.directory)?;
        let filter = Filter {
            recurses: self.recurses,
            name: self.name_filter.clone(),
            directory: self.path_filter.clone().filter(|_| self.recurses),
            skips_hidden: self.skips_hidden,
            age_ms: Tracking::ages_ms(self.min_age, self.max_age),
            bytes: Tracking::sizes(self.min_size, self.max_size),
        };
        let subject = format!("{root:?} {filter}");
        let tracking = Tracking { strategy: self.strategy, window: self.window, initial: self.initial, subject };
        penstock_listing::follow(&Directory { component: self, root, filter }, &tracking, cx).await
    }
}

impl Place for Directory<'_> {
    type Item = File;

    async fn scan(&self, mut sieve: Sieve<File>, cx: &Context) -> Result<Sieve<File>> {
        let (root, filter, began_ms) = (self.root.clone(), self.filter.clone(), details::now_ms());
        let look = move || {
            let listed = filter.list(&root, |path, metadata| {
                let version =
                    Version { modified_ms: details::modified_ms(&metadata), bytes: metadata.len(), tag: None };
                let id = path.to_string_lossy().into_owned();
                sieve.offer(&id, version, (path, metadata));
                ControlFlow::Continue(())
            });
            sieve.keep_oldest();
            listed.map(|()| sieve)
        };
        let (sieve, took_ms) = (cx.blocking(look).await?, details::now_ms() - began_ms);
        if sieve.is_first() && took_ms >= self.component.slow_listing.as_millis() as i64 {
            cx.warn(format_args!("listing {} took {took_ms} ms", self.root.display()));
        }
        Ok(sieve)
    }

    async fn emit(&self, found: &[Found<File>], session: &mut Session, cx: &Context) -> Result<usize> {
        let mut count = 0;
        while let Some(next) = found.get(count).filter(|_| !session.is_full()) {
            let mut file = session.create(Content::default());
            self.component.describe(&mut file, &next.item, &self.root, cx).await;
            session.route(file, self.component.success);
            count += 1;
        }
        Ok(count)
    }

    fn settled_ms(&self, began_ms: i64, newest_ms: i64) -> i64 {
        began_ms - self.component.precision.lag_ms(newest_ms)
    }
}

impl ListFile {
    async fn describe(&self, file: &mut FlowFile, (path, metadata): &File, root: &Path, cx: &Context) {
        let directory = path.parent().unwrap_or(root);
        let below = directory.strip_prefix(root).ok().filter(|below| !below.as_os_str().is_empty());
        let [created_ms, modified_ms, accessed_ms] = details::times_ms(metadata);
        file.set(self.filename, path.file_name().unwrap_or_default().to_string_lossy())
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
