use penstock_api::{
    Attribute, Choice, Component, Context, DataSize, Driver, Fault, FlowFile, Placement, Relationship, Result, Service,
    Session,
};
use penstock_content::bins::{Bins, Closed, Limits};
use penstock_content::{Keep, order_fragments};
use penstock_record::{Record, RecordReader, RecordWriter, Tally, Written};
use std::num::NonZero;
use std::time::Duration;

/// Gathers FlowFiles that have the same schema in bins, and writes the records of each bin as one FlowFile.
///
/// Bins are filled and closed as those of MergeContent are. A FlowFile is never divided, so a bin may pass Maximum
/// Number of Records. Sizes are those of the FlowFiles that come in. A FlowFile that cannot be read fails alone.
#[derive(Component)]
#[component(
    nifi = "org.apache.nifi.processors.standard.MergeRecord",
    placement_by = MergeRecord::place,
    check = MergeRecord::check
)]
pub struct MergeRecord {
    /// What reads the records.
    #[property("Record Reader", was = "record-reader")]
    reader: Service<dyn RecordReader>,
    /// What writes a bin.
    #[property("Record Writer", was = "record-writer")]
    writer: Service<dyn RecordWriter>,
    /// How FlowFiles are put in bins.
    #[property("Merge Strategy", was = "merge-strategy", default = "Bin-Packing Algorithm")]
    strategy: Strategy,
    /// FlowFiles share a bin only if they agree on this attribute too.
    #[property("Correlation Attribute Name", was = "correlation-attribute-name", when = strategy == Strategy::Pack)]
    correlation: Option<String>,
    /// Which attributes the merged FlowFile gets.
    #[property("Attribute Strategy", default = "Keep Only Common Attributes")]
    keep: Keep,
    /// The fewest records in a bin.
    #[property("Minimum Number of Records", was = "min-records", default = "1", expression = Environment, when = strategy == Strategy::Pack)]
    min_records: NonZero<usize>,
    /// A bin with this many records is full.
    #[property("Maximum Number of Records", was = "max-records", default = "1000", expression = Environment, when = strategy == Strategy::Pack)]
    max_records: NonZero<usize>,
    /// The least content in a bin.
    #[property("Minimum Bin Size", was = "min-bin-size", default = "0 B", when = strategy == Strategy::Pack)]
    min_size: DataSize,
    /// The most content in a bin. A larger FlowFile gets a bin to itself.
    #[property("Maximum Bin Size", was = "max-bin-size", when = strategy == Strategy::Pack)]
    max_size: Option<DataSize>,
    /// A bin of this age is closed, whatever the minimums.
    #[property("Max Bin Age", was = "max-bin-age")]
    max_age: Option<Duration>,
    /// The most bins on a shard. Beyond it, the oldest is closed.
    #[property("Maximum Number of Bins", was = "max.bin.count", default = "10")]
    max_bins: NonZero<usize>,
    /// One FlowFile for each bin.
    merged: Relationship,
    /// The FlowFiles of each bin that was merged.
    original: Relationship,
    /// FlowFiles that cannot be read, and those of a bin that cannot be written.
    #[relationship(failure)]
    failure: Relationship,
    /// How many records the bin had.
    #[writes("record.count")]
    count: Attribute,
    /// The writer's media type.
    #[writes("mime.type")]
    mime_type: Attribute,
    /// How many FlowFiles the bin had.
    #[writes("merge.count")]
    files: Attribute,
    /// How long it was open, in milliseconds.
    #[writes("merge.bin.age")]
    age: Attribute,
    /// Why it was closed, such as `Bin is full`.
    #[writes("merge.completion.reason")]
    reason: Attribute,
    /// On the originals: the merged FlowFile's uuid.
    #[writes("merge.uuid")]
    uuid: Attribute,
    #[state]
    tally: Tally,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Strategy {
    /// By schema, count, size and age.
    #[choice("Bin-Packing Algorithm")]
    Pack,
    /// All FlowFiles with one `fragment.identifier`, in the order of `fragment.index`, whatever their schemas.
    Defragment,
}

impl Driver for MergeRecord {
    async fn run(&self, cx: &Context) -> Result<()> {
        let limits = Limits {
            entries: (self.strategy == Strategy::Pack).then(|| self.min_records.get()..=self.max_records.get()),
            bytes: self.min_size.0..=self.max_size.map_or(u64::MAX, |size| size.0),
            max_age: self.max_age,
            max_bins: self.max_bins.get(),
        };
        let mut bins = Bins::new(limits, self.strategy == Strategy::Pack, cx);
        while let Some(first) = cx.input(bins.next_review()).await {
            let mut next = Some(first);
            while let Some(mut session) = next {
                let is_drained = self.fill(&mut bins, &mut session, cx).await;
                for bin in bins.review(is_drained) {
                    self.merge(bin, &mut session, cx).await?;
                }
                session.commit().await?;
                // With a Run Schedule, a turn takes all that is waiting.
                next = if is_drained || !cx.is_paced() { None } else { cx.try_begin() };
            }
        }
        Ok(())
    }

    fn key(&self, file: &FlowFile) -> Result<Option<String>> {
        Ok(Some(file.get("fragment.identifier").unwrap_or_default().into()))
    }
}

impl MergeRecord {
    fn check(&mut self) -> Result<(), Fault> {
        if self.min_records > self.max_records || self.max_size.is_some_and(|max_size| self.min_size > max_size) {
            return Err(Fault::invalid("the minimum number of records, or the minimum size, is more than its maximum"));
        }
        Ok(())
    }

    fn place(&self) -> Placement {
        if self.strategy == Strategy::Defragment { Placement::ByKey } else { Placement::EveryShard }
    }

    /// Puts one batch in bins, and says whether that was all of the input.
    async fn fill(&self, bins: &mut Bins, session: &mut Session, cx: &Context) -> bool {
        const BATCH: usize = 250;
        for _ in 0..BATCH {
            let Some(file) = session.take() else { return !session.is_full() && !cx.is_input_coming() };
            match self.weigh(&file, cx).await {
                Ok((key, entries)) => bins.add(&key, file, entries, None, session, cx.now()),
                Err(error) => drop(session.conclude(file, Err(error))),
            }
        }
        false
    }

    /// A FlowFile's group, and how much it counts there.
    async fn weigh(&self, file: &FlowFile, cx: &Context) -> Result<(String, usize)> {
        if self.strategy == Strategy::Defragment {
            return Ok((self.key(file)?.unwrap_or_default(), 1));
        }
        let (mut records, mut record, mut count) = (self.reader.read(file, cx).await?, Record::default(), 0);
        while records.next(&mut record).await? {
            count += 1;
        }
        let (schema, value) = (records.schema(), self.correlation.as_ref().and_then(|name| file.get(name)));
        Ok((format!("{:?} {schema:?} {value:?}", schema.identifier), count))
    }

    async fn merge(&self, bin: Closed, session: &mut Session, cx: &Context) -> Result<()> {
        let mut files = Vec::from_iter(bin.tickets.into_iter().map(|ticket| session.resume(ticket)));
        let to = match self.write(&mut files, cx).await {
            Ok(written) => {
                let mut merged = session.join(&files, written.content.clone());
                self.keep.apply(&mut merged, &files, cx).await;
                written.label(&mut merged, [self.count, self.mime_type]).set(self.reason, reason(bin.reason));
                merged.set_number(self.files, files.len()).set_number(self.age, bin.age.as_millis());
                files.iter_mut().for_each(|file| _ = file.set(self.uuid, merged.uuid()));
                self.tally.add(cx, "Records Merged", written.count);
                session.route(merged, self.merged);
                self.original
            }
            Err(error) if error.is_data() => {
                cx.error(format_args!("the records of {} FlowFiles cannot be merged: {error}", files.len()));
                self.failure
            }
            Err(error) => return Err(error),
        };
        files.into_iter().for_each(|file| session.route(file, to));
        Ok(())
    }

    async fn write(&self, files: &mut [FlowFile], cx: &Context) -> Result<Written> {
        let is_mixed = self.strategy == Strategy::Defragment;
        if is_mixed {
            order_fragments(files)?;
        }
        let mut schema = self.reader.read(&files[0], cx).await?.schema().clone();
        for file in files[1..].iter().filter(|_| is_mixed) {
            schema = schema.merge(self.reader.read(file, cx).await?.schema());
        }
        let (mut output, mut record) = (self.writer.write(&schema, &files[0], cx)?, Record::default());
        for file in files {
            let mut records = self.reader.read(file, cx).await?;
            while records.next(&mut record).await? {
                output.push(&record).await?;
            }
        }
        output.finish().await
    }
}

/// NiFi words it differently here than in MergeContent.
fn reason(code: &str) -> &'static str {
    match code {
        "MIN_THRESHOLDS_REACHED" => "Bin is full enough",
        "TIMEOUT" => "Bin has reached Max Bin Age",
        "BIN_MANAGER_FULL" => "Maximum number of bins has been exceeded",
        _ => "Bin is full",
    }
}
