use crate::recoder::Recoder;
use crate::schemas::Outlook;
use penstock_api::expression::Scope;
use penstock_api::{Charset, Choice, Component, ControllerService, Error, Fault, Interfaces, Result};
use penstock_record::json::Nulls;
use penstock_record::{Encoder, Record, RecordWriter, Schema, TimeFormats, Type, Value};
use std::borrow::Cow;
use std::sync::Arc;

text_writer! {
    /// Writes records as XML, with an element for each field.
    ///
    /// A character that a tag cannot have is left out of it, and `_` goes before a first digit.
    #[derive(Component)]
    #[component(name = "XMLRecordSetWriter", nifi = "org.apache.nifi.xml.XMLRecordSetWriter")]
    pub struct XmlRecordSetWriter {
        /// The element around all records. Without it, there can be only one record.
        #[property("Name of Root Tag", was = "root_tag_name")]
        root: Option<String>,
        /// The element of a record. Without it, that has the schema's name.
        #[property("Name of Record Tag", was = "record_tag_name")]
        tag: Option<String>,
        /// How an array is written.
        #[property("Wrap Elements of Arrays", was = "array_wrapping", default = "no-wrapping")]
        wrapping: Wrapping,
        /// The further tag of an array.
        #[property("Array Tag Name", was = "array_tag_name", when = wrapping != Wrapping::None, required)]
        array_tag: Option<String>,
        /// Which fields with no value are left out. The others are empty elements.
        #[property("Suppress Null Values", was = "suppress_nulls", default = "never-suppress")]
        nulls: Nulls,
        /// Whether each element has a line of its own.
        #[property("Pretty Print XML", was = "pretty_print_xml", default = "false")]
        is_pretty: bool,
        /// Whether `<?xml ...?>` is left out.
        #[property("Omit XML Declaration", was = "omit_xml_declaration", default = "false")]
        omits_declaration: bool,
        /// The character set of the content.
        #[property("Character Set", default = "UTF-8")]
        charset: Charset,
    }
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Wrapping {
    /// The items have the field's name, inside Array Tag Name.
    #[choice("use-property-as-wrapper", "Use Property as Wrapper")]
    Outside,
    /// The items have Array Tag Name, inside the field's name.
    #[choice("use-property-for-elements", "Use Property for Elements")]
    Inside,
    /// The items have the field's name.
    #[choice("no-wrapping", "No Wrapping")]
    None,
}

struct Writer(Arc<Style>, Outlook);

struct Style {
    settings: XmlRecordSetWriter,
    formats: TimeFormats,
}

struct XmlEncoder {
    style: Arc<Style>,
    schema: Arc<Schema>,
    tag: String,
    has_root: bool,
    has_record: bool,
    out: Recoder,
    attributes: Vec<(&'static str, String)>,
}

impl ControllerService for XmlRecordSetWriter {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        let outlook = Outlook { schemas: self.schemas()?, labels: self.labels()? };
        let style = Style { formats: self.formats(), settings: self };
        interfaces.add::<dyn RecordWriter>(Arc::new(Writer(style.into(), outlook)));
        Ok(())
    }
}

impl RecordWriter for Writer {
    fn schema(&self, read: &Arc<Schema>, attributes: &dyn Scope) -> Result<Arc<Schema>> {
        self.1.schema(read, attributes)
    }

    fn encoder(&self, schema: &Arc<Schema>, _: &dyn Scope) -> Result<Box<dyn Encoder>> {
        let settings = &self.0.settings;
        let tag = settings.tag.as_ref().or(schema.name.as_ref()).or(schema.identifier.as_ref());
        Ok(Box::new(XmlEncoder {
            style: self.0.clone(),
            schema: schema.clone(),
            tag: tag.ok_or_else(|| Error::data("the schema has no name; set `Name of Record Tag`"))?.clone(),
            has_root: false,
            has_record: false,
            out: Recoder::new(settings.charset),
            attributes: self.1.attributes(schema)?,
        }))
    }
}

impl Encoder for XmlEncoder {
    fn mime_type(&self) -> &'static str {
        "application/xml"
    }

    fn begin(&mut self, _: &mut Vec<u8>) -> Result<()> {
        let (settings, out) = (&self.style.settings, &mut self.out.text);
        if !settings.omits_declaration {
            let encoding = match settings.charset {
                Charset::Utf16 | Charset::Ascii => None,
                Charset::Latin1 => Some("ISO-8859-1"),
                Charset::Other(encoding) => Some(encoding.name()).filter(|name| *name != "UTF-8"),
            };
            let named = encoding.map_or(" ".into(), |name| format!(" encoding=\"{name}\""));
            out.extend(["<?xml version=\"1.0\"", &named, "?>", if settings.is_pretty { "\n" } else { "" }]);
        }
        if let Some(root) = &settings.root {
            out.extend(["<", &tag(root), ">"]);
            self.has_root = true;
        }
        Ok(())
    }

    fn record(&mut self, record: &Record, out: &mut Vec<u8>) -> Result<()> {
        self.write(record, false, out)
    }

    fn raw_record(&mut self, record: &Record, out: &mut Vec<u8>) -> Result<()> {
        self.write(record, true, out)
    }

    fn end(&mut self, out: &mut Vec<u8>) -> Result<()> {
        let settings = &self.style.settings;
        if let Some(root) = settings.root.as_ref().filter(|_| self.has_root) {
            self.out.text.extend([
                if settings.is_pretty && self.has_record { "\n" } else { "" },
                "</",
                &tag(root),
                ">",
            ]);
        }
        self.out.text.extend(settings.is_pretty.then_some('\n'));
        self.out.flush(out);
        Ok(())
    }

    fn attributes(&self) -> &[(&'static str, String)] {
        &self.attributes
    }
}

impl XmlEncoder {
    fn write(&mut self, record: &Record, is_raw: bool, out: &mut Vec<u8>) -> Result<()> {
        if std::mem::replace(&mut self.has_record, true) && !self.has_root {
            return Err(Error::data("there is more than one record; set `Name of Root Tag`"));
        }
        let (style, depth) = (&self.style, usize::from(self.has_root));
        let schema = (!is_raw).then_some(&*self.schema);
        style.parent(&self.tag, depth, &mut self.out.text, |out| style.fields(record, schema, depth + 1, out))?;
        self.out.flush(out);
        Ok(())
    }
}

impl Style {
    fn fields(&self, record: &Record, schema: Option<&Schema>, depth: usize, out: &mut String) -> Result<()> {
        let Some(schema) = schema else {
            return record.present().try_for_each(|(name, _, value)| self.value(name, value, &Type::Any, depth, out));
        };
        schema.fields().iter().enumerate().try_for_each(|(place, field)| {
            let outcome = self.value(&field.name, record.value_for(schema, place), &field.kind, depth, out);
            outcome.map_err(|error| error.context(format_args!("`{:.100}`", field.name)))
        })
    }

    fn value(&self, name: &str, value: &Value, kind: &Type, depth: usize, out: &mut String) -> Result<()> {
        let kind = kind.choose(value, &self.formats)?;
        let value = &*value.coerce(kind, &self.formats)?;
        let inner = if let Type::Array(inner, _) | Type::Map(inner, _) = kind { inner } else { &Type::Any };
        match value {
            _ if self.settings.nulls.leave_out(value) => Ok(()),
            Value::Record(record) => {
                let schema = if let Type::Record(schema) = kind { Some(&**schema) } else { None };
                self.parent(name, depth, out, |out| self.fields(record, schema, depth + 1, out))
            }
            Value::Map(entries) => self.parent(name, depth, out, |out| {
                entries.iter().try_for_each(|(key, value)| self.value(key, value, inner, depth + 1, out))
            }),
            Value::Array(items) => {
                let each = |name: &str, depth, out: &mut String| {
                    items.iter().try_for_each(|item| self.value(name, item, inner, depth, out))
                };
                match (self.settings.wrapping, &self.settings.array_tag) {
                    (Wrapping::Outside, Some(tag)) => self.parent(tag, depth, out, |out| each(name, depth + 1, out)),
                    (Wrapping::Inside, Some(tag)) => self.parent(name, depth, out, |out| each(tag, depth + 1, out)),
                    _ => each(name, depth, out),
                }
            }
            _ => {
                let (tag, mut text) = (tag(name), String::new());
                value.write_text(&self.formats, &mut text)?;
                self.new_line(depth, out);
                out.extend(["<", &tag, ">"]);
                escape(&text, self.settings.charset, out)?;
                out.extend(["</", &tag, ">"]);
                Ok(())
            }
        }
    }

    /// Writes an element with children. It is left out if it has none and nulls are.
    fn parent(
        &self,
        name: &str,
        depth: usize,
        out: &mut String,
        fill: impl FnOnce(&mut String) -> Result<()>,
    ) -> Result<()> {
        let (tag, start) = (tag(name), out.len());
        if depth > 0 {
            self.new_line(depth, out);
        }
        out.extend(["<", &tag, ">"]);
        let inside = out.len();
        fill(out)?;
        if out.len() > inside {
            self.new_line(depth, out);
        } else if self.settings.nulls == Nulls::LeftOut {
            out.truncate(start);
            return Ok(());
        }
        out.extend(["</", &tag, ">"]);
        Ok(())
    }

    fn new_line(&self, depth: usize, out: &mut String) {
        if self.settings.is_pretty {
            out.extend(["\n"].into_iter().chain(std::iter::repeat_n("  ", depth)));
        }
    }
}

fn tag(name: &str) -> Cow<'_, str> {
    let is_first = |c: char| c.is_alphabetic() || c == '_';
    let is_kept = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | ':');
    if name.starts_with(is_first) && name.chars().all(is_kept) {
        return name.into();
    }
    let kept: String = name.chars().filter(|c| is_kept(*c)).collect();
    if kept.starts_with(is_first) { kept.into() } else { format!("_{kept}").into() }
}

/// A character that the character set lacks becomes a reference.
fn escape(text: &str, charset: Charset, out: &mut String) -> Result<()> {
    for c in text.chars() {
        let is_lacking = || charset != Charset::UTF_8 && *charset.encode(c.encode_utf8(&mut [0; 4])) == *b"?";
        match c {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            '\n' | '\t' => out.push(c),
            _ if c == '\r' || !c.is_ascii() && is_lacking() => out.push_str(&format!("&#x{:x};", u32::from(c))),
            ..' ' => {
                return Err(Error::data(format_args!("XML cannot hold the control character {:#04x}", u32::from(c))));
            }
            _ => out.push(c),
        }
    }
    Ok(())
}
