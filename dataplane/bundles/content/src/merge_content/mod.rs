mod avro;
pub mod bins;
mod bundle;
mod zip;

pub use bundle::{Keep, order_fragments};

use crate::level::Level;
use bins::{Bins, Insertion, Limits};
use bundle::{Delimiters, Format};
use penstock_api::{
    Attribute, Choice, Component, Condition, Context, DataSize, Driver, Expr, Fault, FlowFile, Placement, Relationship,
    Result, Session,
};
use std::num::NonZero;
use std::path::Path;
use std::time::Duration;

/// Gathers FlowFiles in bins, and makes one FlowFile of each bin.
///
/// A bin is merged when it is full, when it reaches Max Bin Age, and when it meets its minimums and has had nothing
/// new for 50 ms or has been open for a second with no input waiting. Each shard fills bins of its own, and those that
/// fall short gather on one shard. FlowFiles in bins count against the incoming connection's back pressure, so that
/// must allow for all bins. They stay in memory: if it runs short, the heaviest bin is closed early.
#[derive(Component)]
#[component(
    nifi = "org.apache.nifi.processors.standard.MergeContent",
    placement_by = MergeContent::place,
    check = MergeContent::check
)]
#[tuning("Batch Size", unless = "1")]
pub struct MergeContent {
    /// How FlowFiles are put in bins.
    #[property("Merge Strategy", default = "Bin-Packing Algorithm")]
    strategy: Strategy,
    /// What a bin becomes.
    #[property("Merge Format", default = "Binary Concatenation")]
    format: Format,
    /// Which attributes the merged FlowFile gets.
    #[property("Attribute Strategy", default = "Keep Only Common Attributes")]
    keep: Keep,
    /// FlowFiles share a bin only if they have the same value for this attribute.
    #[property("Correlation Attribute Name", when = strategy == Strategy::Pack)]
    correlation: Option<Expr>,
    /// What becomes of the metadata of Avro files. Files whose schema or codec is not the first one's are never merged.
    #[property(
        "Metadata Strategy",
        was = "mergecontent-metadata-strategy",
        default = "Do Not Merge Uncommon Metadata",
        when = format == Format::Avro
    )]
    metadata: avro::Metadata,
    /// The fewest FlowFiles in a bin.
    #[property("Minimum Number of Entries", default = "1", when = strategy == Strategy::Pack)]
    min_entries: NonZero<usize>,
    /// The most FlowFiles in a bin.
    #[property("Maximum Number of Entries", default = "1000", when = strategy == Strategy::Pack)]
    max_entries: NonZero<usize>,
    /// The least content in a bin.
    #[property("Minimum Group Size", default = "0 B", when = strategy == Strategy::Pack)]
    min_size: DataSize,
    /// The most content in a bin. A larger FlowFile gets a bin to itself.
    #[property("Maximum Group Size", when = strategy == Strategy::Pack)]
    max_size: Option<DataSize>,
    /// A FlowFile for which this is true closes its bin, whatever the minimums.
    #[property("Bin Termination Check", when = strategy == Strategy::Pack)]
    termination: Option<Condition>,
    /// Where a FlowFile goes that closes a bin.
    #[property("FlowFile Insertion Strategy", default = "Last in Bin")]
    insertion: Insertion,
    /// A bin of this age is closed, whatever the minimums. Without it, a bin may wait for ever.
    #[property("Max Bin Age")]
    max_age: Option<Duration>,
    /// The most bins on a shard. Beyond it, the oldest is closed.
    #[property("Maximum Number of Bins", was = "Maximum number of Bins", default = "5")]
    max_bins: NonZero<usize>,
    /// What Header, Footer and Demarcator are. Each is evaluated for the bin's first FlowFile.
    #[property("Delimiter Strategy", default = "Do Not Use Delimiters", when = format == Format::Concatenation)]
    delimiters: Delimiters,
    /// What goes before the first FlowFile.
    #[property("Header", was = "Header File", when = delimiters != Delimiters::None)]
    header: Option<Expr>,
    /// What goes after the last.
    #[property("Footer", was = "Footer File", when = delimiters != Delimiters::None)]
    footer: Option<Expr>,
    /// What goes between two.
    #[property("Demarcator", was = "Demarcator File", when = delimiters != Delimiters::None)]
    demarcator: Option<Expr>,
    /// For ZIP, from 0 to 9.
    #[property("Compression Level", default = "1", when = format == Format::Zip)]
    level: Level,
    /// Whether the names of TAR and ZIP entries begin with the `path` attribute. They never have a root or a `..`.
    #[property("Keep Path", default = "false", when = format == Format::Tar || format == Format::Zip)]
    keeps_path: bool,
    /// The time of a TAR entry, in ISO 8601 with an offset. Any other value means now.
    #[property("Tar Modified Time", default = "${file.lastModifiedTime}", when = format == Format::Tar)]
    tar_modified: Expr,
    /// One FlowFile for each bin. Its filename is that of the only FlowFile, or the first one's
    /// `segment.original.filename`, or a unique number. `.tar`, `.zip` or `.pkg` is added for those formats.
    /// For Avro it is its uuid.
    merged: Relationship,
    /// The FlowFiles of each bin that was merged.
    original: Relationship,
    /// The FlowFiles of a bin that cannot be merged, and copies of those that had to be left out of one.
    #[relationship(failure)]
    failure: Relationship,
    /// The format's media type. A concatenation keeps the one that all of its FlowFiles have.
    #[writes("mime.type")]
    mime_type: Attribute,
    /// How many FlowFiles the bin had.
    #[writes("merge.count")]
    merge_count: Attribute,
    /// How long the bin was open, in milliseconds.
    #[writes("merge.bin.age")]
    bin_age: Attribute,
    /// Why the bin was closed, such as `MAX_ENTRIES_THRESHOLD_REACHED` or `TIMEOUT`.
    #[writes("merge.reason")]
    reason: Attribute,
    /// On the originals: the merged FlowFile's uuid.
    #[writes("merge.uuid")]
    merge_uuid: Attribute,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Strategy {
    /// By count, size and age.
    #[choice("Bin-Packing Algorithm")]
    Pack,
    /// All FlowFiles with one `fragment.identifier`, in the order of `fragment.index`. At least one of them must
    /// have `fragment.count`. A bin that is closed before it is complete fails.
    Defragment,
}

impl Driver for MergeContent {
    async fn run(&self, cx: &Context) -> Result<()> {
        let mut bins = Bins::new(self.limits(), self.place() == Placement::EveryShard, cx);
        cx.commit_each(async || self.gather(&mut bins, cx).await).await
    }

    fn key(&self, file: &FlowFile) -> Result<Option<String>> {
        let mut key = String::new();
        self.group(file, &mut key).map(|()| Some(key))
    }
}

impl MergeContent {
    fn check(&mut self) -> Result<(), Fault> {
        if self.min_entries > self.max_entries {
            return Err(Fault::invalid("`Minimum Number of Entries` is more than `Maximum Number of Entries`"));
        }
        if self.max_size.is_some_and(|max_size| self.min_size > max_size) {
            return Err(Fault::invalid("`Minimum Group Size` is more than `Maximum Group Size`"));
        }
        let delimiters = [&self.header, &self.footer, &self.demarcator].into_iter().flatten();
        let mut paths = delimiters.filter_map(Expr::constant).filter(|_| self.delimiters == Delimiters::Files);
        match paths.find(|path| !path.is_empty() && !Path::new(path).exists()) {
            Some(path) => Err(Fault::environment(format_args!("the delimiter file {path:?} does not exist"))),
            None => Ok(()),
        }
    }

    /// Fragments and terminated bins need all FlowFiles of a group in one place.
    fn place(&self) -> Placement {
        let is_keyed = self.strategy == Strategy::Defragment || self.termination.is_some();
        if is_keyed { Placement::ByKey } else { Placement::EveryShard }
    }

    fn limits(&self) -> Limits {
        let is_packing = self.strategy == Strategy::Pack;
        Limits {
            entries: is_packing.then(|| self.min_entries.get()..=self.max_entries.get()),
            bytes: self.min_size.0..=self.max_size.map_or(u64::MAX, |size| size.0),
            max_age: self.max_age,
            max_bins: self.max_bins.get(),
        }
    }

    /// A missing attribute and an empty one make different groups.
    #[inline]
    fn group(&self, file: &FlowFile, key: &mut String) -> Result<()> {
        let value = match &self.correlation {
            Some(name) => file.get(&*name.text(file)?),
            None if self.strategy == Strategy::Defragment => file.get(const { Attribute::new("fragment.identifier") }),
            None => None,
        };
        key.clear();
        key.extend(value.into_iter().flat_map(|value| ["=", value]));
        Ok(())
    }

    /// Works until a session has merged something, and leaves that one to be committed. `None` when stopped.
    async fn gather(&self, bins: &mut Bins, cx: &Context) -> Result<Option<Session>> {
        while let Some(mut session) = cx.input(bins.next_review()).await {
            loop {
                let is_drained = self.fill(bins, &mut session, cx);
                let mut has_merged = false;
                for bin in bins.review(is_drained) {
                    self.merge(bin, &mut session, cx).await?;
                    has_merged = true;
                }
                if has_merged && !cx.is_paced() {
                    return Ok(Some(session));
                }
                session.commit().await?;
                // With a Run Schedule, a turn takes all that is waiting.
                if is_drained || !cx.is_paced() {
                    break;
                }
                cx.breathe().await;
                let Some(next) = cx.try_begin() else { break };
                session = next;
            }
        }
        Ok(None)
    }

    /// Puts one batch in bins, and says whether that was all of the input.
    fn fill(&self, bins: &mut Bins, session: &mut Session, cx: &Context) -> bool {
        const BATCH: usize = 1000;
        let (now, mut key) = (cx.now(), String::new());
        for _ in 0..BATCH {
            let Some(file) = session.take() else { return !session.is_full() && !cx.is_input_coming() };
            let terminates = || self.termination.as_ref().map_or(Ok(false), |check| check.test(&file));
            match self.group(&file, &mut key).and_then(|()| terminates()) {
                Ok(terminates) => bins.add(&key, file, 1, terminates.then_some(self.insertion), session, now),
                Err(error) => drop(session.conclude(file, Err(error))),
            }
        }
        false
    }
}
