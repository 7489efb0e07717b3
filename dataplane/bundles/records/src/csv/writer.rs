use super::dialect::Escaped;
use super::{Dialect, Format, Mark};
use crate::recoder::Recoder;
use crate::schemas::Outlook;
use penstock_api::expression::Scope;
use penstock_api::{Charset, Choice, Component, ControllerService, Error, Expr, Fault, Interfaces, Result};
use penstock_record::{Encoder, Field, Record, RecordWriter, Schema, TimeFormats, Type, Value};
use std::borrow::Cow;
use std::sync::Arc;

text_writer! {
    /// Writes each record as a row of CSV. A nested record is written as JSON.
    #[derive(Component)]
    #[component(name = "CSVRecordSetWriter", nifi = "org.apache.nifi.csv.CSVRecordSetWriter")]
    pub struct CsvRecordSetWriter {
        /// The kind of CSV.
        #[property("CSV Format", default = "custom")]
        format: Format,
        /// Whose rules to follow where NiFi's writers differ.
        #[property("CSV Writer", was = "csv-writer", default = "commons-csv")]
        library: Library,
        /// Whether the first row names the columns.
        #[property("Include Header Line", default = "true")]
        has_header: bool,
        /// What goes between values: one character, which may be written as in Java, such as `\t`.
        #[property("Value Separator", default = ",", when = format == Format::Custom)]
        delimiter: Expr<Mark>,
        /// Which values are put in quotes.
        #[property("Quote Mode", default = "MINIMAL", when = format == Format::Custom)]
        quoting: Quoting,
        /// What goes around them.
        #[property("Quote Character", default = "\"", when = format == Format::Custom)]
        quote: Expr<Mark>,
        /// What follows each row.
        #[property("Record Separator", default = "\\n", when = format == Format::Custom)]
        line_end: Escaped,
        /// What goes before a quote, and before itself. With empty text, a quote is doubled instead.
        #[property("Escape Character", default = "\\", when = format == Format::Custom)]
        escape: Expr<Mark>,
        /// Whether a separator follows the last value too.
        #[property("Include Trailing Delimiter", default = "false", when = format == Format::Custom)]
        has_trailing: bool,
        /// A value that starts with this character is quoted, so that its row is not taken for a comment.
        #[property("Comment Marker", when = format == Format::Custom)]
        comment: Option<Expr<Mark>>,
        /// What is written for a null.
        #[property("Null String", when = format == Format::Custom)]
        null: Option<Escaped>,
        /// Whether space around a value is left out.
        #[property("Trim Fields", default = "true", when = format == Format::Custom)]
        trims: bool,
        /// The character set of the content.
        #[property("Character Set", was = "csvutils-character-set", default = "UTF-8")]
        charset: Charset,
    }
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Quoting {
    /// All but nulls.
    #[choice("ALL", "Quote All Values")]
    All,
    /// Those that need it.
    #[choice("MINIMAL", "Quote Minimal")]
    Minimal,
    /// All but numbers and nulls.
    #[choice("NON_NUMERIC", "Quote Non-Numeric Values")]
    NonNumeric,
    /// None. The escape character is used.
    #[choice("NONE", "Do Not Quote Values")]
    None,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Library {
    /// It also quotes a value that has space at an end, or starts with `!` or `#`.
    #[choice("commons-csv", "Apache Commons CSV")]
    Commons,
    /// It does not, and it doubles a quote whatever the escape character is.
    #[choice("fast-csv", "FastCSV")]
    Fast,
}

struct Writer(CsvRecordSetWriter, Outlook);

struct CsvEncoder {
    schema: Arc<Schema>,
    printer: Printer,
    formats: TimeFormats,
    lacks_header: bool,
    is_first: bool,
    value: String,
    attributes: Vec<(&'static str, String)>,
}

struct Printer {
    dialect: Dialect,
    quoting: Quoting,
    library: Library,
    has_trailing: bool,
    out: Recoder,
}

impl ControllerService for CsvRecordSetWriter {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        if Dialect::is_fixed(self.marks()) {
            self.printer(&()).map_err(Fault::invalid)?;
        }
        let outlook = Outlook { schemas: self.schemas()?, labels: self.labels()? };
        interfaces.add::<dyn RecordWriter>(Arc::new(Writer(self, outlook)));
        Ok(())
    }
}

impl CsvRecordSetWriter {
    fn marks(&self) -> [Option<&Expr<Mark>>; 4] {
        [Some(&self.delimiter), Some(&self.quote), Some(&self.escape), self.comment.as_ref()]
    }

    fn printer(&self, attributes: &dyn Scope) -> Result<Printer> {
        let (null, line_end) = (self.null.clone().map(|null| null.0), self.line_end.0.clone());
        let mut dialect = match self.format {
            Format::Custom => Dialect { null, line_end, ..Dialect::custom(self.marks(), self.trims, attributes)? },
            format => Dialect { trims: false, ..format.dialect() },
        };
        if self.quoting == Quoting::None {
            dialect.quote = None;
            dialect.escape.ok_or_else(|| Error::data("with no quotes, `Escape Character` is required"))?;
        }
        let Self { quoting, library, has_trailing, .. } = *self;
        Ok(Printer { dialect, quoting, library, has_trailing, out: Recoder::new(self.charset) })
    }
}

impl RecordWriter for Writer {
    fn schema(&self, read: &Arc<Schema>, attributes: &dyn Scope) -> Result<Arc<Schema>> {
        self.1.schema(read, attributes)
    }

    fn encoder(&self, schema: &Arc<Schema>, attributes: &dyn Scope) -> Result<Box<dyn Encoder>> {
        Ok(Box::new(CsvEncoder {
            schema: schema.clone(),
            printer: self.0.printer(attributes)?,
            formats: self.0.formats(),
            lacks_header: self.0.has_header,
            is_first: true,
            value: String::new(),
            attributes: self.1.attributes(schema)?,
        }))
    }
}

impl Encoder for CsvEncoder {
    fn mime_type(&self) -> &'static str {
        "text/csv"
    }

    fn record(&mut self, record: &Record, out: &mut Vec<u8>) -> Result<()> {
        self.header();
        for (place, field) in self.schema.fields().iter().enumerate() {
            let value = record.value_for(&self.schema, place);
            // A number in a field of dates is one.
            let dated = field.kind.is_temporal().then(|| value.coerce(&field.kind, &self.formats).ok()).flatten();
            match &*dated.unwrap_or(Cow::Borrowed(value)) {
                Value::Missing | Value::Null => self.printer.value(None, false, place),
                Value::Text(text) => self.printer.value(Some(text), false, place),
                value => {
                    self.value.clear();
                    value.write_text(&self.formats, &mut self.value)?;
                    self.printer.value(Some(&self.value), value.is_number() && field.kind.is_number(), place);
                }
            }
        }
        self.printer.end_row();
        self.end(out)
    }

    /// As in NiFi, the first record decides which further columns there are.
    fn raw_record(&mut self, record: &Record, out: &mut Vec<u8>) -> Result<()> {
        if std::mem::take(&mut self.is_first) {
            let further = record.present().filter(|(name, ..)| self.schema.place(name).is_none());
            let further = further.map(|(name, ..)| Field::new(name, Type::Any));
            self.schema = Schema::new(self.schema.fields().iter().cloned().chain(further).collect()).into();
        }
        self.record(record, out)
    }

    fn end(&mut self, out: &mut Vec<u8>) -> Result<()> {
        self.header();
        self.printer.out.flush(out);
        Ok(())
    }

    fn attributes(&self) -> &[(&'static str, String)] {
        &self.attributes
    }
}

impl CsvEncoder {
    #[inline]
    fn header(&mut self) {
        if std::mem::take(&mut self.lacks_header) {
            let names = self.schema.fields().iter().enumerate();
            names.for_each(|(place, field)| self.printer.value(Some(&field.name), false, place));
            self.printer.end_row();
        }
    }
}

impl Printer {
    fn value(&mut self, text: Option<&str>, is_number: bool, place: usize) {
        let (dialect, out) = (&self.dialect, &mut self.out.text);
        if place > 0 {
            out.push(dialect.delimiter);
        }
        let Some(text) = text else {
            let quote = dialect.quote.filter(|_| self.quoting == Quoting::All);
            return out.extend(dialect.null.iter().flat_map(|null| quote.into_iter().chain(null.chars()).chain(quote)));
        };
        let (text, is_commons) =
            (if dialect.trims { text.trim_ascii() } else { text }, self.library == Library::Commons);
        let escape = dialect.escape.filter(|_| is_commons || dialect.quote.is_none());
        let is_escaped = |c: char| Some(c) == dialect.quote || Some(c) == escape;
        let is_special = |c: char| c == dialect.delimiter || c == '\n' || c == '\r' || is_escaped(c);
        let is_quoted = match self.quoting {
            Quoting::All => true,
            Quoting::NonNumeric => !is_number,
            _ if text.is_empty() => place == 0,
            _ => {
                let starts_oddly = |c: char| is_commons && c <= '#' || Some(c) == dialect.comment;
                text.contains(is_special)
                    || text.starts_with(starts_oddly)
                    || is_commons && text.ends_with(|c| c <= ' ')
            }
        };
        match (dialect.quote, escape) {
            (Some(quote), _) if is_quoted => {
                out.push(quote);
                let mut start = 0;
                for (at, _) in text.match_indices(is_escaped) {
                    out.push_str(&text[std::mem::replace(&mut start, at)..at]);
                    out.push(escape.unwrap_or(quote));
                }
                out.push_str(&text[start..]);
                out.push(quote);
            }
            (None, Some(escape)) => text.chars().for_each(|c| match c {
                '\n' => out.extend([escape, 'n']),
                '\r' => out.extend([escape, 'r']),
                _ => out.extend(is_special(c).then_some(escape).into_iter().chain([c])),
            }),
            _ => out.push_str(text),
        }
    }

    fn end_row(&mut self) {
        self.out.text.extend(self.has_trailing.then_some(self.dialect.delimiter));
        self.out.text.push_str(&self.dialect.line_end);
    }
}
