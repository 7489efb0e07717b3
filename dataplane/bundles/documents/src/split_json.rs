use crate::allowance::Allowance;
use crate::query::{NullText, Path, Query};
use crate::whole;
use penstock_api::{
    Attribute, Component, Context, DataSize, Error, Fault, FlowFile, Processor, Relationship, Result, fragments,
};
use std::sync::Arc;

/// Makes a FlowFile of each item of a JSON array.
///
/// A document is at most 64 MB and nests at most 127 deep. As in NiFi, a string is written without its quotes, and
/// whatever follows the first value is passed over. Unlike NiFi, it accepts a byte order mark.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.SplitJson", check = SplitJson::prepare)]
pub struct SplitJson {
    /// A JSON path to the array, or to the items.
    #[property("JsonPath Expression")]
    path: Path,
    /// How an item that is null is written.
    #[property("Null Value Representation", default = "empty string")]
    null_text: NullText,
    /// The longest string that a document may hold.
    #[property("Max String Length", default = "20 MB")]
    max_string: DataSize,
    /// The items.
    split: Relationship,
    /// The FlowFile that was split, with `fragment.identifier` and `fragment.count`.
    original: Relationship,
    /// FlowFiles that are not JSON, or have no array at the path.
    #[relationship("failure", failure)]
    _failure: Relationship,
    /// A random UUID that all items of one FlowFile share.
    #[writes("fragment.identifier")]
    identifier: Attribute,
    /// The item's place, from 0.
    #[writes("fragment.index")]
    index: Attribute,
    /// How many items there are.
    #[writes("fragment.count")]
    count: Attribute,
    /// The original's filename.
    #[writes("segment.original.filename")]
    filename: Attribute,
    #[state]
    search: Option<Arc<(Query, Path)>>,
}

impl Processor for SplitJson {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let (text, ends) = whole::run(file, cx, self.search.as_ref().expect("prepared"), items).await?;
        let (all, mut start) = (cx.content(text.as_bytes()).await?, 0);
        drop(text);
        for (index, &end) in ends.iter().enumerate() {
            file.child(self.split, all.slice(start..end)).await?.set_number(self.index, index);
            start = end;
            cx.breathe().await;
        }
        let filename = fragments::filename(file).to_owned();
        file.set_on_children(self.filename, filename);
        fragments::label(file, cx, [self.identifier, self.count], ends.len() as u64);
        Ok(self.original)
    }
}

impl SplitJson {
    fn prepare(&mut self) -> Result<(), Fault> {
        self.search = Some(Arc::new((Query::new([&self.path], self.max_string, self.null_text), self.path.clone())));
        Ok(())
    }
}

/// The items one after another, and where each ends.
fn items((query, Path(path)): &(Query, Path), bytes: &[u8]) -> Result<(String, Vec<u64>)> {
    let (document, mut allowance) = (query.parse(bytes)?, Allowance::for_input(bytes.len()));
    let (mut text, mut ends) = (String::with_capacity(bytes.len()), vec![]);
    for item in path.read_items(&document).map_err(|error| Error::data(error).context(path.as_str()))? {
        let start = text.len();
        query.write(&item, &mut text);
        allowance.spend(text.len() - start)?;
        ends.push(text.len() as u64);
    }
    Ok((text, ends))
}
