use crate::findings::Findings;
use crate::grok::{Grok, Library};
use crate::{long_work, resource};
use penstock_api::expression::json_path::{self, Escaping, Style};
use penstock_api::{
    Attribute, Charset, Choice, Component, Context, DataSize, Fault, FlowFile, Processor, Relationship, Result,
};
use std::sync::Arc;

/// Picks fields out of text with a Grok expression.
///
/// `%{PATTERN:field}` captures a field, and `%{PATTERN:field:int}` converts it too. NiFi's standard patterns are built
/// in. They nest at most 30 deep, and expand to at most 1 MB. A FlowFile is penalized and stays queued if the
/// expression backtracks more than ten million times.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.ExtractGrok", check = ExtractGrok::prepare)]
pub struct ExtractGrok {
    /// What to look for. Only its first match counts.
    #[property("Grok Expression")]
    expression: String,
    /// More patterns, as lines of a name and a definition, or the path of a file of them. It cannot be a URL.
    #[property("Grok Patterns", was = "Grok Pattern file")]
    patterns: Option<String>,
    /// Where the fields go.
    #[property("Destination", default = "flowfile-attribute")]
    destination: Destination,
    /// The character set of the content.
    #[property("Character Set", default = "UTF-8")]
    charset: Charset,
    /// How much of the content is searched. The rest is passed over.
    #[property("Maximum Buffer Size", default = "1 MB")]
    buffer: DataSize,
    /// Whether a `%{PATTERN}` with no field name is left out. Otherwise its field has the pattern's name.
    #[property("Named Captures Only", was = "Named captures only", default = "false")]
    named_only: bool,
    /// Whether a field that took no part in the match is kept, as null.
    #[property("Keep Empty Captures", default = "true")]
    keeps_empty: bool,
    /// FlowFiles in which at least one field was found.
    matched: Relationship,
    /// All other FlowFiles.
    unmatched: Relationship,
    /// `application/json`, if the fields go to the content.
    #[writes("mime.type")]
    mime_type: Attribute,
    #[state]
    grok: Option<Arc<Grok>>,
}

#[derive(Choice, Clone, Copy)]
enum Destination {
    /// To attributes, with `grok.` before their names. A field that comes more than once reads `[a, b]`.
    #[choice("flowfile-attribute")]
    Attributes,
    /// To the content, as a JSON object.
    #[choice("flowfile-content")]
    Content,
}

impl Processor for ExtractGrok {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let Self { charset, keeps_empty, .. } = *self;
        let capture = move |grok: &Grok, bytes: &[u8]| Ok(grok.capture(&charset.decode(bytes), keeps_empty)?);
        let bytes = file.content().slice(0..self.buffer.0).bytes().await?;
        let fields = long_work::run(cx, &bytes, self.grok.as_ref().expect("prepared"), capture).await?;
        let Some(fields) = fields.filter(|fields| !fields.is_empty()) else { return Ok(self.unmatched) };
        let mut text = String::new();
        match self.destination {
            Destination::Attributes => {
                let mut found = Findings::default();
                for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
                    text.clear();
                    json_path::write_plain(value, &mut text);
                    found.add(format_args!("grok.{name}"), &text)?;
                }
                found.set_on(file);
            }
            Destination::Content => {
                Style { is_pretty: false, escaping: Escaping::Supplementary }.write(&fields.into(), &mut text);
                file.set_content(cx.content(text.as_bytes()).await?).set(self.mime_type, "application/json");
            }
        }
        Ok(self.matched)
    }
}

impl ExtractGrok {
    fn prepare(&mut self) -> Result<(), Fault> {
        let mut library = Library::standard();
        library.define(&resource::read(self.patterns.as_deref().unwrap_or_default())?);
        self.grok = Some(Arc::new(library.compile(&self.expression, self.named_only).map_err(Fault::invalid)?));
        Ok(())
    }
}
