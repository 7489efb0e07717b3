use super::dialect::Escaped;
use super::{Dialect, Format, Mark, Row, Split, Splitter};
use crate::schemas::Schemas;
use crate::window::Window;
use indexmap::IndexSet;
use penstock_api::expression::Scope;
use penstock_api::{
    Charset, Choice, Component, Content, Context, ControllerService, Error, Expr, Fault, Interfaces, Result,
};
use penstock_record::{Field, Pending, Pull, Record, RecordReader, Records, Schema, Shape, TimeFormats, Typing, Value};
use std::sync::Arc;

inferring_reader! {
    [times] {
        /// From the header, with every field a string.
        #[choice("csv-header-derived", "Use String Fields From Header")]
        Header,
    }
    /// Reads each row of CSV as a record.
    ///
    /// A line ends with LF, CR LF or CR. An empty value is null, and so are those that a short row lacks. A row with
    /// more values than its header is an error.
    #[derive(Component)]
    #[component(name = "CSVReader", nifi = "org.apache.nifi.csv.CSVReader")]
    #[unsupported(
        "Record Separator",
        unless = ["\\n", "\\r\\n", "\\r"],
        because = "a row ends at a line break, as it does in NiFi whatever this says"
    )]
    pub struct CsvReader {
        /// Whose rules to follow where NiFi's parsers differ.
        #[property("CSV Parser", was = "csv-reader-csv-parser", default = "commons-csv")]
        parser: Parser,
        /// The kind of CSV.
        #[property("CSV Format", default = "custom")]
        format: Format,
        /// The character between values. It may be written as in Java, such as `\t`.
        #[property("Value Separator", default = ",", when = format == Format::Custom)]
        delimiter: Expr<Mark>,
        /// The character around a value that holds a separator or a line break.
        #[property("Quote Character", default = "\"", when = format == Format::Custom)]
        quote: Expr<Mark>,
        /// The character that takes the meaning from the next. Empty text is none.
        #[property("Escape Character", default = "\\", when = format == Format::Custom)]
        escape: Expr<Mark>,
        /// A line that starts with this character is passed over.
        #[property("Comment Marker", when = format == Format::Custom)]
        comment: Option<Expr<Mark>>,
        /// A value that stands for null.
        #[property("Null String", when = format == Format::Custom)]
        null: Option<Escaped>,
        /// Whether space around a value is dropped.
        #[property("Trim Fields", default = "true", when = format == Format::Custom)]
        trims: bool,
        /// Whether the first row names the columns. It always does if the schema comes from the content.
        #[property("Treat First Line as Header", was = "Skip Header Line", default = "false")]
        has_header: bool,
        /// Whether the columns are in the order of a given schema, whatever the header says.
        #[property("Ignore CSV Header Column Names", was = "ignore-csv-header", default = "false")]
        ignores_header: bool,
        /// Whether two columns may have one name. Only the last of them is then read.
        #[property(
            "Allow Duplicate Header Names",
            was = "csvutils-allow-duplicate-header-names",
            default = "true",
            when = format == Format::Custom
        )]
        allows_duplicates: bool,
        /// Whether a value that itself starts and ends with a double quote loses both.
        #[property("Trim Double Quote", was = "Trim double quote", default = "false", when = format == Format::Rfc4180)]
        trims_quotes: bool,
        /// The character set of the content, unless it has a byte order mark.
        #[property("Character Set", was = "csvutils-character-set", default = "UTF-8")]
        charset: Charset,
        #[state]
        given: Option<Schemas>,
    }
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Parser {
    /// An escape before an ordinary character stays, and trimming reaches inside quotes.
    #[choice("commons-csv", "Apache Commons CSV")]
    Commons,
    /// An escape is always dropped, trimming stops at quotes, and an empty line is never a record.
    #[choice("jackson-csv", "Jackson CSV")]
    Jackson,
    /// There is no escape character.
    #[choice("fast-csv", "FastCSV")]
    Fast,
}

struct Rows {
    splitter: Splitter,
    row: Row,
}

/// Turns rows into records.
struct Columns {
    schema: Arc<Schema>,
    /// Each column's name, and its place in the schema.
    columns: Vec<(Arc<str>, Option<usize>)>,
    /// The places that no column has.
    unfilled: Vec<usize>,
    required: Vec<usize>,
    has_header: bool,
    trims_quotes: bool,
    typing: Typing,
    formats: TimeFormats,
}

impl ControllerService for CsvReader {
    fn provide(mut self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        self.given = self.schemas()?;
        if Dialect::is_fixed(self.marks()) {
            self.dialect(&()).map_err(Fault::invalid)?;
        }
        interfaces.add::<dyn RecordReader>(Arc::new(self));
        Ok(())
    }
}

impl RecordReader for CsvReader {
    fn open<'a>(
        &'a self,
        content: &'a Content,
        scope: &'a dyn Scope,
        typing: Typing,
        cx: &'a Context,
    ) -> Pending<'a, Records> {
        Box::pin(async move {
            let mut rows = Rows { splitter: Splitter::new(self.dialect(scope)?), row: Row::default() };
            let given = self.given.as_ref().map(|schemas| schemas.get(scope)).transpose()?;
            let (window, header) = self.start(content, &mut rows, cx).await?;
            let header = header.filter(|_| !self.ignores_header || given.is_none());
            let schema = match (given, &header) {
                (Some(schema), _) => schema,
                (None, Some(names)) => self.derive(names, content, &mut rows, cx).await?.into(),
                (None, None) => Schema::empty(),
            };
            let columns = self.columns(&schema, header, typing).map_err(|error| error.context("line 1"))?;
            Ok(window.into_records(schema, cx, move |window, record| {
                rows.pull(window, |splitter, row, text| columns.fill(splitter.values(row, text), record))
            }))
        })
    }
}

impl CsvReader {
    fn marks(&self) -> [Option<&Expr<Mark>>; 4] {
        [Some(&self.delimiter), Some(&self.quote), Some(&self.escape), self.comment.as_ref()]
    }

    fn dialect(&self, attributes: &dyn Scope) -> Result<Dialect> {
        let null = self.null.clone().map(|null| null.0);
        let dialect = match self.format {
            Format::Custom => Dialect { null, ..Dialect::custom(self.marks(), self.trims, attributes)? },
            format => format.dialect(),
        };
        Ok(match self.parser {
            Parser::Commons => dialect,
            Parser::Jackson => {
                Dialect { keeps_stray_escapes: false, trims_quoted: false, skips_empty_lines: true, ..dialect }
            }
            Parser::Fast => Dialect { escape: None, ..dialect },
        })
    }

    /// Reads the header, if there is one.
    async fn start(&self, content: &Content, rows: &mut Rows, cx: &Context) -> Result<(Window, Option<Vec<Arc<str>>>)> {
        let (mut window, mut header) = (Window::open(content, self.charset).await?, None);
        if self.has_header || self.given.is_none() {
            let mut keep = |splitter: &Splitter, row: &Row, text: &str| {
                let names = header.insert(Vec::from_iter(splitter.values(row, text).map(Arc::<str>::from)));
                self.check_header(names, text)
            };
            window.next(cx, |window| rows.pull(window, &mut keep)).await?;
        }
        Ok((window, header))
    }

    fn check_header(&self, names: &[Arc<str>], text: &str) -> Result<()> {
        let mut seen = IndexSet::new();
        let is_named = self.given.is_none() || !self.ignores_header;
        match names {
            [only] if self.given.is_none() && text.starts_with(&**only) && only.contains([',', ';', '\t', '|']) => {
                Err(Error::data(format_args!(
                    "the header is one column, `{only:.100}`; set `Value Separator`, or quote it"
                )))
            }
            _ if is_named
                && !self.allows_duplicates
                && let Some(name) = names.iter().find(|name| !seen.insert(*name)) =>
            {
                Err(Error::data(format_args!("the header has `{name:.100}` twice")))
            }
            _ => Ok(()),
        }
    }

    async fn derive(&self, names: &[Arc<str>], content: &Content, rows: &mut Rows, cx: &Context) -> Result<Schema> {
        let (mut shapes, formats) = (Vec::from_iter(names.iter().map(|_| Shape::default())), self.formats());
        if self.access == Access::Infer {
            let mut window = self.start(content, rows, cx).await?.0;
            let mut see = |splitter: &Splitter, row: &Row, text: &str| {
                splitter
                    .values(row, text)
                    .zip(&mut shapes)
                    .for_each(|(value, shape)| shape.see_text(value.trim(), &formats));
                Ok(())
            };
            while window.next(cx, |window| rows.pull(window, &mut see)).await? {}
        }
        let kinds = indexmap::IndexMap::<_, _>::from_iter(names.iter().zip(shapes.iter().map(Shape::kind)));
        Ok(Schema::new(kinds.into_iter().map(|(name, kind)| Field::new(name.clone(), kind)).collect()))
    }

    fn columns(&self, schema: &Arc<Schema>, header: Option<Vec<Arc<str>>>, typing: Typing) -> Result<Columns> {
        let (fields, has_header) = (schema.fields(), header.is_some());
        let names = header.unwrap_or_else(|| fields.iter().map(|field| field.name.clone()).collect());
        let (mut columns, mut is_filled) = (vec![], vec![false; fields.len()]);
        for name in names.into_iter().rev() {
            let place = schema.place(&name).filter(|place| !std::mem::replace(&mut is_filled[*place], true));
            columns.push((name, place));
        }
        columns.reverse();
        if typing == Typing::Coerced && !fields.is_empty() && !is_filled.contains(&true) {
            let advice = "see `Value Separator` and `Ignore CSV Header Column Names`";
            let first = &columns[0].0;
            return Err(Error::data(format_args!(
                "the header, from `{first:.100}`, names no field of the schema; {advice}"
            )));
        }
        let is_required = |field: &Field| typing == Typing::Coerced && !field.is_nullable && field.default.is_null();
        Ok(Columns {
            unfilled: (0..fields.len()).filter(|place| !is_filled[*place]).collect(),
            required: (0..fields.len()).filter(|place| is_required(&fields[*place])).collect(),
            schema: schema.clone(),
            columns,
            has_header,
            trims_quotes: self.trims_quotes,
            typing,
            formats: self.formats(),
        })
    }
}

impl Rows {
    #[inline]
    fn pull(&mut self, window: &mut Window, take: impl FnOnce(&Splitter, &Row, &str) -> Result<()>) -> Result<Pull> {
        loop {
            let split = self.splitter.split(window.rest(), window.is_last(), &mut self.row);
            match split.map_err(|error| window.locate(0, error))? {
                Split::Row(length) => {
                    take(&self.splitter, &self.row, window.rest()).map_err(|error| window.locate(0, error))?;
                    window.consume(length);
                    return Ok(Pull::Record);
                }
                Split::Skipped(length) => window.consume(length),
                Split::Short => return Ok(if window.is_last() { Pull::End } else { Pull::NeedsInput }),
            }
        }
    }
}

impl Columns {
    #[inline]
    fn fill<'t>(&self, mut values: impl ExactSizeIterator<Item = &'t str>, record: &mut Record) -> Result<()> {
        record.reuse(&self.schema);
        let (fields, count, keeps_all) = (self.schema.fields(), values.len(), self.typing != Typing::Coerced);
        for (name, place) in &self.columns {
            let unquote =
                |text: &'t str| text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text);
            match (place, values.next().map(|text| if self.trims_quotes { unquote(text) } else { text })) {
                (Some(place), None) => record.values[*place] = Value::Missing,
                (Some(place), Some("")) => record.values[*place] = Value::Null,
                (Some(place), Some(text)) => {
                    match record.values[*place].set_parsed(text, &fields[*place].kind, &self.formats) {
                        Ok(()) => {}
                        Err(_) if self.typing == Typing::AsFound => record.values[*place].set_text(text),
                        Err(error) => return Err(error.context(format_args!("`{name:.100}`"))),
                    }
                }
                (None, Some(text)) if keeps_all => record.extras.push((name.clone(), text.into())),
                (None, Some(text)) if !text.is_empty() && name.is_empty() && self.schema.place("").is_some() => {
                    return Err(Error::data("several columns have no name; the header must be the first row"));
                }
                (None, _) => {}
            }
        }
        self.unfilled.iter().for_each(|place| record.values[*place] = Value::Missing);
        if keeps_all {
            let name = |place| format!("unknown_field_index_{place}").into();
            record.extras.extend(values.zip(self.columns.len()..).map(|(text, place)| (name(place), text.into())));
        } else if self.has_header && values.any(|text| !text.is_empty()) {
            return Err(Error::data(format_args!("the row has {count} values, and the header {}", self.columns.len())));
        }
        match self.required.iter().find(|place| record.values[**place].is_null()) {
            Some(place) => {
                Err(Error::data(format_args!("`{}` has no value, and may not be null", fields[*place].name)))
            }
            None => Ok(()),
        }
    }
}
