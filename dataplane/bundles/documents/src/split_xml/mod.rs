mod splitter;

use crate::xml;
use penstock_api::{
    Attribute, Charset, Component, Context, Error, FlowFile, Processor, Relationship, Result, fragments,
};
use penstock_text::decoding::TextReader;
use penstock_text::encoding::TextWriter;
use quick_xml::events::Event;
use splitter::Splitter;
use std::num::NonZero;

/// Makes an XML document of each element at one depth.
///
/// Content of any size streams. One tag, comment or stretch of text is at most 64 MB, and elements nest at most 256
/// deep. A document type is refused. The new documents are UTF-8, with no comments or processing instructions, and
/// declare the namespaces that are in scope. NiFi forgets a prefix once an inner element has declared it again.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.SplitXml")]
pub struct SplitXml {
    /// 1 for the root's children, 2 for theirs, and so on.
    #[property("Split Depth", default = "1")]
    depth: NonZero<usize>,
    /// The new documents.
    split: Relationship,
    /// The FlowFile that was split, with `fragment.identifier` and `fragment.count`.
    original: Relationship,
    /// FlowFiles that are not well-formed XML, or pass a limit. None of their elements is sent on.
    #[relationship("failure", failure)]
    _failure: Relationship,
    /// A random UUID that all documents of one FlowFile share.
    #[writes("fragment.identifier")]
    identifier: Attribute,
    /// The document's place, from 0.
    #[writes("fragment.index")]
    index: Attribute,
    /// How many documents there are.
    #[writes("fragment.count")]
    count: Attribute,
    /// The original's filename.
    #[writes("segment.original.filename")]
    filename: Attribute,
}

const MAX_TOKEN_BYTES: usize = 64 << 20;

impl Processor for SplitXml {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let charset = xml::charset(&file.content().slice(0..xml::HEAD_BYTES as u64).bytes().await?)?;
        let mut source = TextReader::new(file.content(), charset).replacing(None);
        let (mut splitter, mut text, mut count) = (Splitter::new(self.depth.get()), String::new(), 0);
        let mut out = TextWriter::new(cx, Charset::UTF_8, 0);
        while !source.is_finished() {
            if text.len() > MAX_TOKEN_BYTES {
                return Err(Error::data("a tag or a stretch of text is longer than the limit of 64 MB"));
            }
            // What is left over is parsed again, so it must grow by more each time.
            let wanted = (2 * text.len()).min(MAX_TOKEN_BYTES);
            while text.len() <= wanted && !source.is_finished() {
                source.read(&mut text).await?;
            }
            let (mut reader, mut done) = (tokens(&text), 0);
            // The parser passes over this at the start of what it is given, and does not count it.
            let skipped = if text.starts_with('\u{feff}') { 3 } else { 0 };
            loop {
                let event = reader.read_event();
                let end = skipped + reader.buffer_position() as usize;
                let may_be_cut = end + 16 >= text.len() && !source.is_finished();
                if may_be_cut || matches!(event, Ok(Event::Eof)) {
                    break;
                }
                if done == 0 && skipped > 0 {
                    splitter.mark(&mut out.pending);
                }
                done = end;
                let event = event.map_err(|error| Error::data(error).context("the XML is not well-formed"))?;
                if splitter.take(event, &mut out.pending)? {
                    let document = std::mem::replace(&mut out, TextWriter::new(cx, Charset::UTF_8, 0)).finish().await?;
                    file.child(self.split, document).await?.set_number(self.index, count);
                    count += 1;
                }
                out.drain().await?;
            }
            text.drain(..done);
        }
        splitter.finish()?;
        let filename = fragments::filename(file).to_owned();
        file.set_on_children(self.filename, filename);
        fragments::label(file, cx, [self.identifier, self.count], count);
        Ok(self.original)
    }
}

/// The text is only a stretch of the document, so the splitter has to pair the tags.
fn tokens(text: &str) -> quick_xml::Reader<&[u8]> {
    let mut reader = quick_xml::Reader::from_str(text);
    let config = reader.config_mut();
    (config.check_end_names, config.allow_unmatched_ends, config.check_comments) = (false, true, true);
    reader
}
