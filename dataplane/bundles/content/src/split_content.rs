use memchr::memmem::Finder;
use penstock_api::{
    Attribute, Choice, Component, Context, Fault, FlowFile, Processor, Relationship, Result, fragments,
};
use std::ops::Range;

/// Splits content wherever it has a sequence of bytes.
///
/// Splits share the original's bytes, and any number of them fits in bounded memory. Empty ones are left out.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.SplitContent", check = SplitContent::prepare)]
pub struct SplitContent {
    /// How Byte Sequence is written.
    #[property("Byte Sequence Format", default = "Hexadecimal")]
    format: Format,
    /// The bytes to split at.
    #[property("Byte Sequence")]
    sequence: String,
    /// Whether the splits keep those bytes.
    #[property("Keep Byte Sequence", default = "false")]
    keeps: bool,
    /// Which split keeps them.
    #[property("Byte Sequence Location", default = "Trailing")]
    location: Location,
    /// The splits. Content that lacks the sequence is one split.
    splits: Relationship,
    /// The FlowFile that was split, with `fragment.identifier` and `fragment.count`.
    original: Relationship,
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
    #[state]
    finder: Option<Finder<'static>>,
}

#[derive(Choice, Clone, Copy)]
enum Format {
    /// Two digits for each byte.
    Hexadecimal,
    /// As text, in UTF-8.
    Text,
}

#[derive(Choice, Clone, Copy)]
enum Location {
    /// The one before them.
    Trailing,
    /// The one after them.
    Leading,
}

impl Processor for SplitContent {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let finder = self.finder.as_ref().expect("prepared");
        let (width, size, mut reader) = (finder.needle().len(), file.size(), file.content().reader());
        let (mut window, mut window_start, mut start, mut count) = (vec![], 0, 0, 0);
        while let Some(bytes) = reader.next().await? {
            window.extend_from_slice(&bytes);
            let mut searched = 0;
            while let Some(found) = finder.find(&window[searched..]) {
                let before = window_start + (searched + found) as u64;
                let after = before + width as u64;
                let (end, next) = match (self.keeps, self.location) {
                    (false, _) => (before, after),
                    (true, Location::Trailing) => (after, after),
                    (true, Location::Leading) => (before, before),
                };
                if end > start {
                    self.emit(file, start..end, &mut count).await?;
                }
                (start, searched) = (next, searched + found + width);
                cx.breathe().await;
            }
            // What stays may begin a sequence that ends in the next stretch.
            let spent = searched.max(window.len().saturating_sub(width - 1));
            window.drain(..spent);
            window_start += spent as u64;
            cx.breathe().await;
        }
        if start < size || size == 0 {
            self.emit(file, start..size, &mut count).await?;
        }
        let filename = fragments::filename(file).to_owned();
        file.set_on_children(self.original_filename, filename);
        fragments::label(file, cx, [self.identifier, self.count], count);
        Ok(self.original)
    }
}

impl SplitContent {
    fn prepare(&mut self) -> Result<(), Fault> {
        let bytes = match self.format {
            Format::Hexadecimal => data_encoding::HEXUPPER_PERMISSIVE.decode(self.sequence.as_bytes()).ok(),
            Format::Text => Some(self.sequence.clone().into()),
        };
        let bytes = bytes.filter(|bytes| !bytes.is_empty());
        let bytes =
            bytes.ok_or_else(|| Fault::invalid("`Byte Sequence` is empty, or is not in `Byte Sequence Format`"))?;
        self.finder = Some(Finder::new(&bytes).into_owned());
        Ok(())
    }

    #[inline]
    async fn emit(&self, file: &mut FlowFile, range: Range<u64>, count: &mut u64) -> Result<()> {
        *count += 1;
        let split = file.content().slice(range);
        file.child(self.splits, split).await?.set_number(self.index, *count);
        Ok(())
    }
}
