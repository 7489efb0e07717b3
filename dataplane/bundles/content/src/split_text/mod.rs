mod lines;

use lines::{Line, Lines};
use penstock_api::{
    Attribute, Component, Content, Context, DataSize, Error, Fault, FlowFile, Processor, Relationship, Result,
    fragments,
};

/// Splits text at the ends of lines, by a number of lines, by size, or by whichever comes first.
///
/// A line ends with LF, CR or CR LF, and may have any length. Splits share the original's bytes unless they have a
/// header, and any number of them fits in bounded memory.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.SplitText", check = SplitText::check)]
pub struct SplitText {
    /// The most lines in a split, without the header. With 0, only the size counts.
    #[property("Line Split Count")]
    max_lines: u64,
    /// The largest split, with the header. A longer line is not cut.
    #[property("Maximum Fragment Size")]
    max_size: Option<DataSize>,
    /// How many of the first lines are a header, which begins every split.
    #[property("Header Line Count", default = "0")]
    header_lines: u64,
    /// The first lines are a header for as long as they begin with this. It counts only if Header Line Count is 0.
    #[property("Header Line Marker Characters")]
    header_marker: Option<String>,
    /// Whether to cut line endings from the end of each split, and to leave out splits that have nothing else.
    /// Turn it off if the splits are to be merged again.
    #[property("Remove Trailing Newlines", default = "true")]
    trims: bool,
    /// The splits.
    splits: Relationship,
    /// The FlowFile that was split, with `fragment.identifier` and `fragment.count`.
    original: Relationship,
    /// FlowFiles whose header has too few lines, or is larger than Maximum Fragment Size.
    #[relationship("failure", failure)]
    _failure: Relationship,
    /// The split's lines, without the header and empty lines.
    #[writes("text.line.count")]
    line_count: Attribute,
    /// The split's size in bytes.
    #[writes("fragment.size")]
    size: Attribute,
    /// A random UUID that all splits of one FlowFile share.
    #[writes("fragment.identifier")]
    identifier: Attribute,
    /// The split's place, from 1.
    #[writes("fragment.index")]
    index: Attribute,
    /// How many splits there are.
    #[writes("fragment.count")]
    count: Attribute,
    /// The original's filename.
    #[writes("segment.original.filename")]
    original_filename: Attribute,
}

/// A run of whole lines.
#[derive(Default)]
struct Run {
    bytes: u64,
    /// Without the line endings at its end.
    trimmed_bytes: u64,
    lines: u64,
}

impl Processor for SplitText {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let content = file.content().clone();
        // The line that has been read and did not belong to the last run.
        let (mut lines, mut carried) = (Lines::new(&content), None);
        let header = self.header(&content, &mut lines, &mut carried, cx).await?;
        let (mut start, mut count) = (header.bytes, 0);
        while let Some(run) = self.run(&mut lines, &mut carried, header.bytes, cx).await? {
            let body = content.slice(start..start + if self.trims { run.trimmed_bytes } else { run.bytes });
            start += run.bytes;
            let split = match (header.lines, body.size()) {
                (0, 0) => continue,
                (0, _) => body,
                (_, 0) => content.slice(0..header.trimmed_bytes),
                _ => Box::pin(concatenate(&content.slice(0..header.bytes), &body, cx)).await?,
            };
            count += 1;
            self.emit(file, split, run.lines, count).await?;
        }
        if header.lines > 0 && count == 0 {
            count = 1;
            self.emit(file, content.slice(0..header.trimmed_bytes), 0, count).await?;
        }
        let filename = fragments::filename(file).to_owned();
        file.set_on_children(self.original_filename, filename);
        fragments::label(file, cx, [self.identifier, self.count], count);
        Ok(self.original)
    }
}

impl SplitText {
    fn check(&mut self) -> Result<(), Fault> {
        self.header_marker.take_if(|marker| marker.is_empty() || self.header_lines > 0);
        if self.max_lines == 0 && self.max_size.is_none() {
            return Err(Fault::invalid("`Maximum Fragment Size` is required when `Line Split Count` is 0"));
        }
        Ok(())
    }

    fn max_bytes(&self) -> u64 {
        self.max_size.map_or(u64::MAX, |size| size.0)
    }

    #[inline]
    async fn emit(&self, file: &mut FlowFile, split: Content, lines: u64, index: u64) -> Result<()> {
        let size = split.size();
        let child = file.child(self.splits, split).await?;
        child.reserve(24);
        child.set_number(self.line_count, lines).set_number(self.size, size).set_number(self.index, index);
        Ok(())
    }

    async fn header(
        &self,
        content: &Content,
        lines: &mut Lines,
        carried: &mut Option<Line>,
        cx: &Context,
    ) -> Result<Run> {
        let mut header = Run::default();
        while (header.lines < self.header_lines || self.header_marker.is_some())
            && let Some(line) = lines.next().await?
        {
            if let Some(marker) = &self.header_marker {
                let beginning = content.slice(header.bytes..header.bytes + line.bytes.min(marker.len() as u64));
                if *beginning.bytes().await? != *marker.as_bytes() {
                    *carried = Some(line);
                    break;
                }
            }
            header.bytes += line.bytes;
            (header.trimmed_bytes, header.lines) = (header.bytes - line.ending_bytes, header.lines + 1);
            if header.bytes > self.max_bytes() {
                return Err(Error::data("its header is larger than `Maximum Fragment Size`"));
            }
            cx.breathe().await;
        }
        match header.lines {
            0 if carried.take().is_some() => *lines = Lines::new(content),
            found if (1..self.header_lines).contains(&found) => {
                return Err(Error::data(format_args!("it has {found} of {} header lines", self.header_lines)));
            }
            _ => {}
        }
        Ok(header)
    }

    /// Counts and trims as NiFi does, which never ends a split after a carried line, and takes the length of the
    /// last line ending from the last line that it has read. Unlike NiFi, it trims nothing but line endings.
    #[inline]
    async fn run(
        &self,
        lines: &mut Lines,
        carried: &mut Option<Line>,
        header_bytes: u64,
        cx: &Context,
    ) -> Result<Option<Run>> {
        let (mut run, mut empty_lines, mut empty_tail_bytes, mut last_ending_bytes) = (Run::default(), 0, 0, 0);
        if let Some(line) = carried.take() {
            run.add(line);
        }
        while let Some(line) = lines.next().await? {
            cx.breathe().await;
            last_ending_bytes = line.ending_bytes;
            if header_bytes + run.bytes + line.bytes > self.max_bytes() {
                match run.bytes {
                    0 => run.add(line),
                    _ => *carried = Some(line),
                }
                break;
            }
            let is_empty = line.bytes == line.ending_bytes;
            empty_lines += u64::from(is_empty);
            empty_tail_bytes = if is_empty { empty_tail_bytes + line.bytes } else { 0 };
            run.add(line);
            if self.max_lines > 0 && run.lines >= self.max_lines {
                break;
            }
        }
        let kept = run.bytes - empty_tail_bytes;
        let trimmed_bytes = kept.checked_sub(last_ending_bytes).unwrap_or(kept).max(run.trimmed_bytes);
        Ok((run.lines > 0).then(|| Run { trimmed_bytes, lines: run.lines - empty_lines, ..run }))
    }
}

impl Run {
    #[inline]
    fn add(&mut self, line: Line) {
        (self.bytes, self.lines) = (self.bytes + line.bytes, self.lines + 1);
        if line.bytes > line.ending_bytes {
            self.trimmed_bytes = self.bytes - line.ending_bytes;
        }
    }
}

async fn concatenate(header: &Content, body: &Content, cx: &Context) -> Result<Content> {
    let mut writer = cx.writer();
    writer.copy(header).await?;
    writer.copy(body).await?;
    Ok(writer.finish().await?)
}
