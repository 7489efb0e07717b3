use crate::schemas::Schemas;
use crate::window::Window;
use indexmap::IndexSet;
use penstock_api::expression::Scope;
use penstock_api::{Charset, Choice, Component, Content, Context, ControllerService, Error, Fault, Interfaces, Result};
use penstock_record::{
    MAX_RECORD_BYTES, Pending, Pull, Record, RecordReader, Records, Schema, TimeFormats, Typing, Value, json,
};
use penstock_text::grok::{Grok, Library};
use penstock_text::resource;
use serde_json::{Map, Value as Json};
use std::sync::Arc;

sharing! {
    [schema(Access = "string-fields-from-grok-expression" {
        /// From the expressions: a string for each named field, `stackTrace` and `_raw`.
        #[choice("string-fields-from-grok-expression", "Use String Fields From Grok Expression")]
        Fields,
    })]
    /// Reads a log with Grok expressions, as ExtractGrok does a FlowFile. Each line that matches starts a record.
    ///
    /// A Java stack trace after it goes to the field `stackTrace`, and `_raw` has all of the record's lines.
    #[derive(Component)]
    #[component(nifi = "org.apache.nifi.grok.GrokReader", restricted = ReadFiles)]
    pub struct GrokReader {
        /// One expression on each line, or the path of a file of them. The first that matches counts.
        #[property("Grok Expressions", was = "Grok Expression")]
        expressions: String,
        /// More patterns, as lines of a name and a definition, or the path of a file of them.
        #[property("Grok Patterns", was = "Grok Pattern File", expression = Environment)]
        patterns: Option<String>,
        /// What becomes of a line that does not match.
        #[property("No Match Behavior", was = "no-match-behavior", default = "append-to-previous-message")]
        stray: Stray,
    }
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Stray {
    /// It is added to the last field of the record before it. With none before it, it is passed over.
    #[choice("append-to-previous-message", "Append to Previous Message")]
    Append,
    /// It is passed over.
    #[choice("skip-line", "Skip Line")]
    Skip,
    /// It is a record with only `_raw`.
    #[choice("raw-line", "Raw Line")]
    Raw,
}

struct Reader {
    rules: Arc<Rules>,
    given: Option<Schemas>,
}

struct Rules {
    groks: Vec<Grok>,
    own: Arc<Schema>,
    stray: Stray,
}

/// A record that later lines may still add to.
#[derive(Default)]
struct Entry {
    fields: Map<String, Json>,
    raw: String,
    trailing: String,
    trace: Option<String>,
    /// Whether the stack trace has ended, after which nothing is added.
    is_closed: bool,
}

const TRACE: &str = "stackTrace";
const RAW: &str = "_raw";

impl ControllerService for GrokReader {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        let mut library = Library::standard();
        library.define(&resource::read(self.patterns.as_deref().unwrap_or_default())?);
        let is_text = self.expressions.contains("%{") || self.expressions.contains("(?<");
        let text = if is_text { self.expressions.clone() } else { resource::read(&self.expressions)? };
        let lines = text.lines().filter(|line| !line.trim().is_empty());
        let groks =
            lines.map(|line| library.compile(line, false)).collect::<Result<Vec<_>, _>>().map_err(Fault::invalid)?;
        let fields = groks.iter().flat_map(Grok::fields).filter(|field| field.is_outermost);
        let names = IndexSet::<&str>::from_iter(fields.map(|field| &*field.name).chain([TRACE, RAW]));
        let own = Schema::of_strings(names).into();
        let rules = Arc::new(Rules { groks, own, stray: self.stray });
        interfaces.add::<dyn RecordReader>(Arc::new(Reader { rules, given: self.schemas()? }));
        Ok(())
    }
}

impl RecordReader for Reader {
    fn open<'a>(
        &'a self,
        content: &'a Content,
        scope: &'a dyn Scope,
        typing: Typing,
        cx: &'a Context,
    ) -> Pending<'a, Records> {
        Box::pin(async move {
            let (rules, mut open) = (self.rules.clone(), None);
            let schema = self.given.as_ref().map_or(Ok(rules.own.clone()), |schemas| schemas.get(scope))?;
            let window = Window::open_lossy(content, Charset::UTF_8).await?;
            Ok(window.into_records(schema.clone(), cx, move |window, record| {
                let whole = loop {
                    let (line, length) = match window.line() {
                        Ok(found) => found,
                        Err(Pull::End) if let Some(last) = open.take() => break last,
                        Err(pull) => return Ok(pull),
                    };
                    let ended = rules.take(line, &mut open).map_err(|error| window.locate(0, error))?;
                    window.consume(length);
                    if let Some(ended) = ended {
                        break ended;
                    }
                };
                record.reuse(&schema);
                rules.fill(whole, record, typing).map(|()| Pull::Record)
            }))
        })
    }
}

impl Rules {
    /// Gives the entry that the line shows to be whole.
    fn take(&self, line: &str, open: &mut Option<Entry>) -> Result<Option<Entry>> {
        if let Some(Entry { trace: Some(trace), raw, is_closed, .. }) = open {
            *is_closed |= !continues_trace(line);
            if !*is_closed {
                return append(trace, line).and(append(raw, line)).map(|()| None);
            }
        }
        let mut matches = self.groks.iter().filter_map(|grok| grok.capture(line, false).transpose());
        match (matches.next().transpose()?, &mut *open) {
            (Some(fields), _) => return Ok(open.replace(Entry { fields, raw: line.into(), ..Entry::default() })),
            (None, _) if self.stray == Stray::Raw => {
                return Ok(open.replace(Entry { raw: line.into(), ..Entry::default() }));
            }
            (None, Some(entry)) if entry.trace.is_none() && starts_trace(line) => {
                entry.trace = Some(line.into());
                append(&mut entry.raw, line)?;
            }
            (None, Some(entry)) if self.stray == Stray::Append => {
                append(&mut entry.trailing, line).and(append(&mut entry.raw, line))?
            }
            (None, _) => {}
        }
        Ok(None)
    }

    fn fill(&self, mut entry: Entry, record: &mut Record, typing: Typing) -> Result<()> {
        let last = self.own.fields().iter().rfind(|field| entry.fields.contains_key(&*field.name));
        if let Some(Json::String(text)) = last.and_then(|field| entry.fields.get_mut(&*field.name)) {
            text.push_str(&entry.trailing);
        }
        entry.fields.extend([(TRACE.into(), entry.trace.into()), (RAW.into(), entry.raw.into())]);
        let schema = record.schema().clone();
        for (field, slot) in schema.fields().iter().zip(&mut record.values) {
            let found = field.names().find_map(|name| entry.fields.get(name)).map_or(Value::Missing, json::from_tree);
            *slot = match found.conform(&field.kind, &TimeFormats::NONE) {
                Err(_) if typing == Typing::AsFound => found,
                value => value
                    .map_err(|error| error.context(format_args!("`{}` in {:.100}", field.name, entry.fields[RAW])))?,
            };
        }
        Ok(())
    }
}

fn append(text: &mut String, line: &str) -> Result<()> {
    text.extend(["\n", line]);
    let too_long = || Error::data(format_args!("a record is longer than {} MB", MAX_RECORD_BYTES >> 20));
    (text.len() <= MAX_RECORD_BYTES).then_some(()).ok_or_else(too_long)
}

fn starts_trace(line: &str) -> bool {
    line.split_once(' ').is_some_and(|(word, _)| word.ends_with("Exception:") || word.ends_with("Error:"))
}

fn continues_trace(line: &str) -> bool {
    let (text, is_indented) = (line.trim_start(), line.starts_with(char::is_whitespace));
    is_indented && ["at ", "... ", "[CIRCULAR REFERENCE:"].iter().any(|start| text.starts_with(start))
        || ["Caused by: ", "Suppressed: "].iter().any(|start| text.starts_with(start))
}
