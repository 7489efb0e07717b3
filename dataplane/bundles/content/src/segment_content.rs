use penstock_api::{
    Attribute, Component, Context, DataSize, Error, Expr, Fault, FlowFile, Processor, Relationship, Result, fragments,
};

/// Cuts content into segments of one size, without reading it.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.SegmentContent", check = SegmentContent::check)]
pub struct SegmentContent {
    /// The size of each segment but the last.
    #[property("Segment Size")]
    size: Expr<DataSize>,
    /// The segments. There is always at least one.
    segments: Relationship,
    /// The FlowFile that was cut, with `fragment.identifier` and `fragment.count`.
    original: Relationship,
    /// A random UUID that all segments of one FlowFile share.
    #[writes("fragment.identifier")]
    identifier: Attribute,
    /// The segment's place, from 1.
    #[writes("fragment.index")]
    index: Attribute,
    /// How many segments there are.
    #[writes("fragment.count")]
    count: Attribute,
    /// The original's filename.
    #[writes("segment.original.filename")]
    original_filename: Attribute,
}

const NO_SIZE: &str = "`Segment Size` must be at least 1 B";

impl Processor for SegmentContent {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let size = Some(self.size.eval(file)?.0).filter(|size| *size > 0).ok_or_else(|| Error::data(NO_SIZE))?;
        let (count, filename) = (file.size().div_ceil(size).max(1), fragments::filename(file).to_owned());
        for index in 1..=count {
            let segment = file.content().slice((index - 1) * size..index * size);
            file.child(self.segments, segment).await?.set_number(self.index, index);
            cx.breathe().await;
        }
        file.set_on_children(self.original_filename, &filename);
        fragments::label(file, cx, [self.identifier, self.count], count);
        if count == 1 {
            file.set(self.index, "1").set(self.original_filename, filename);
        }
        Ok(self.original)
    }
}

impl SegmentContent {
    fn check(&mut self) -> Result<(), Fault> {
        if self.size.constant() == Some(&DataSize(0)) { Err(Fault::invalid(NO_SIZE)) } else { Ok(()) }
    }
}
