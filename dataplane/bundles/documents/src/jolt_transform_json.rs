use crate::jolt::{Kind, Transform, Transforms};
use crate::{json, whole};
use penstock_api::expression::json_path::{Escaping, Style};
use penstock_api::{
    Attribute, Charset, Choice, Component, Context, DataSize, Error, Expr, Fault, FlowFile, Processor, Relationship,
    Result,
};
use penstock_text::encoding::TextWriter;
use penstock_text::lines::{self, Lines};
use penstock_text::long_work;
use std::num::NonZero;

/// Reshapes JSON with a Jolt specification.
///
/// It has every standard operation, and the functions of Jolt 0.1.8 and Jolt Community 1.2. Java classes of your own
/// are refused. A document is at most 64 MB, and it and its result nest at most 127 deep. One operation builds at most
/// 16 MB and 32 times the size of the document. JSON Lines of any size stream, with lines of up to 16 million
/// characters. Documents and specifications may have comments, and an operation has at most 100,000 rules.
///
/// Unlike in NiFi, a value that is written to two places is copied, so a later change to one leaves the other alone.
/// `default` and `cardinality` add members in a fixed order. `longSubtract` takes small whole numbers too.
#[derive(Component)]
#[component(
    name = "JoltTransformJSON",
    nifi = "org.apache.nifi.processors.jolt.JoltTransformJSON",
    was = ["org.apache.nifi.processors.standard.JoltTransformJSON"],
    check = JoltTransformJson::prepare
)]
pub struct JoltTransformJson {
    /// The operation that the specification is for.
    #[property("Jolt Transform", was = ["jolt-transform", "Jolt Transformation DSL"], default = "jolt-transform-chain")]
    kind: Kind,
    /// The specification, or the path of a file that holds it.
    #[property("Jolt Specification", was = "jolt-spec", when = kind != Kind::Sort, required)]
    spec: Option<Expr>,
    /// The class of a custom transform. Only Jolt's own classes can be named.
    #[property("Custom Transformation Class Name", was = "jolt-custom-class", when = kind == Kind::Custom, required)]
    class: Option<String>,
    /// Where the classes of a custom transform are. It is refused, since Java cannot be loaded.
    #[property("Custom Module Directory", was = "jolt-custom-modules", when = kind == Kind::Custom)]
    modules: Option<String>,
    /// How many specifications each shard keeps compiled, if they depend on the FlowFile. A file is read again only
    /// once it has been dropped.
    #[property("Transform Cache Size", default = "1")]
    cache_size: NonZero<usize>,
    /// Where the JSON is. The result takes its place.
    #[property("JSON Source", default = "FLOW_FILE")]
    source: Source,
    /// The attribute that holds the JSON.
    #[property("JSON Source Attribute", when = source == Source::Attribute, required)]
    attribute: Option<String>,
    /// Whether the result has a line for each member.
    #[property("Pretty Print", was = "pretty_print", default = "false", when = source != Source::Lines)]
    is_pretty: bool,
    /// The longest string that a document may hold.
    #[property("Max String Length", default = "20 MB")]
    max_string: DataSize,
    /// Whether all characters beyond ASCII are written as `\uXXXX`.
    #[property("Retain Unicode Escape Sequences", default = "false")]
    escapes_unicode: bool,
    /// FlowFiles that were transformed.
    success: Relationship,
    /// FlowFiles that are not JSON, that pass a limit, or whose specification is not valid.
    #[relationship("failure", failure)]
    _failure: Relationship,
    /// `application/json` or `application/jsonl`, if the content was transformed.
    #[writes("mime.type")]
    mime_type: Attribute,
    #[state]
    transforms: Option<Transforms>,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Source {
    /// In the content.
    #[choice("FLOW_FILE")]
    Content,
    /// In an attribute.
    #[choice("ATTRIBUTE")]
    Attribute,
    /// On each line of the content that is not blank.
    #[choice("JSON_LINES")]
    Lines,
}

impl Processor for JoltTransformJson {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let transform = self.transforms.as_ref().expect("prepared").get(file, cx).await?;
        if let Some(name) = self.attribute.as_deref() {
            let text = file.get(name).ok_or_else(|| Error::data(format_args!("there is no attribute `{name}`")))?;
            let result = long_work::run(cx, text.as_bytes(), &transform, self.work()).await?;
            file.set(name, result);
        } else if self.source == Source::Lines {
            let mut lines = Lines::new(file.content(), Charset::UTF_8, lines::MAX_LINE_LENGTH);
            let mut out = TextWriter::new(cx, Charset::UTF_8, file.size());
            while let Some(line) = lines.next().await? {
                if !line.text.trim().is_empty() {
                    let result = long_work::run(cx, line.text.as_bytes(), &transform, self.work()).await;
                    let result = result.map_err(|error| error.context(format_args!("line {}", line.number)))?;
                    out.pending.extend([&result, "\n"]);
                }
                out.drain().await?;
            }
            file.set_content(out.finish().await?).set(self.mime_type, "application/jsonl");
        } else {
            let result = whole::run(file, cx, &transform, self.work()).await?;
            file.set_content(cx.content(result.as_bytes()).await?).set(self.mime_type, "application/json");
        }
        Ok(self.success)
    }
}

impl JoltTransformJson {
    fn prepare(&mut self) -> Result<(), Fault> {
        let Self { kind, spec, class, modules, cache_size, .. } = self;
        self.transforms = Some(Transforms::new(*kind, spec, class, modules, *cache_size)?);
        Ok(())
    }

    fn work(&self) -> impl FnOnce(&Transform, &[u8]) -> Result<String> + use<> {
        let escaping = if self.escapes_unicode { Escaping::NonAscii } else { Escaping::Required };
        let (reading, style) = (json::with_comments(self.max_string), Style { is_pretty: self.is_pretty, escaping });
        move |transform, bytes| {
            let (document, mut text) =
                (json::parse(&json::decode(bytes)?, &reading)?, String::with_capacity(bytes.len()));
            style.write(&transform.apply(document, bytes.len())?, &mut text);
            Ok(text)
        }
    }
}
