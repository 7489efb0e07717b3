//! The lookup services that hold a CSV file in memory.

use crate::csv::{Dialect, Format, Mark, Row, Split, Splitter};
use penstock_api::expression::Scope;
use penstock_api::{Charset, Component, Context, ControllerService, Error, Expr, Fault, Interfaces, Result};
use penstock_record::{Lookup, Pending, Record, Schema, Value};
use penstock_text::resource;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, RwLock};
use std::time::SystemTime;

macro_rules! csv_file_service {
    ($(#[$($meta:tt)*])* pub struct $name:ident { $($fields:tt)* }) => {
        $(#[$($meta)*])*
        ///
        /// The file has a header and at most 64 MB. It is read again if it has changed, which is checked every 30
        /// seconds. If it has become unreadable, the old rows stay and a bulletin says why.
        #[unsupported("Quote Mode", unless = ["MINIMAL", "ALL", "NON_NUMERIC", "NONE"], because = "it is no quote mode")]
        pub struct $name {
            /// The file.
            #[property("CSV File", was = "csv-file", expression = Environment)]
            path: PathBuf,
            /// The column that has the keys.
            #[property("Lookup Key Column", was = "lookup-key-column", expression = Environment)]
            key: String,
            $($fields)*
            /// Whether a key may come twice. The last row then counts.
            #[property("Ignore Duplicates", was = "ignore-duplicates", default = "true")]
            allows_duplicates: bool,
            /// The file's character set, unless it has a byte order mark.
            #[property("Character Set", default = "UTF-8", expression = Environment)]
            charset: Charset,
            /// The kind of CSV.
            #[property("CSV Format", was = "csv-format", default = "default")]
            format: Format,
            /// The character between values.
            #[property("Value Separator", default = ",", when = format == Format::Custom)]
            delimiter: Expr<Mark>,
            /// The character around a value.
            #[property("Quote Character", default = "\"", when = format == Format::Custom)]
            quote: Expr<Mark>,
            /// The character that starts a comment line.
            #[property("Comment Marker", when = format == Format::Custom)]
            comment: Option<Expr<Mark>>,
            /// The character that takes the meaning from the next.
            #[property("Escape Character", default = "\\", when = format == Format::Custom)]
            escape: Expr<Mark>,
            /// Whether space around a value is dropped.
            #[property("Trim Fields", default = "true", when = format == Format::Custom)]
            trims: bool,
        }

        impl $name {
            fn open(self, value: Option<String>, interfaces: &mut Interfaces) -> Result<(), Fault> {
                let marks = [Some(&self.delimiter), Some(&self.quote), Some(&self.escape), self.comment.as_ref()];
                let dialect = match self.format {
                    Format::Custom => Dialect::custom(marks, self.trims, &()).map_err(Fault::invalid)?,
                    format => Dialect { skips_empty_lines: true, ..format.dialect() },
                };
                let Self { path, key, allows_duplicates, charset, .. } = self;
                let file = Arc::new(File { path, key, value, allows_duplicates, charset, dialect });
                let rows = file.load().map_err(Fault::environment)?.into();
                interfaces.add::<dyn Lookup>(Arc::new(Table { file, rows, checked_at: AtomicU64::new(0) }));
                Ok(())
            }
        }
    };
}

csv_file_service! {
    /// Looks text up in a CSV file, by the key `key`.
    #[derive(Component)]
    #[component(nifi = "org.apache.nifi.lookup.SimpleCsvFileLookupService")]
    pub struct SimpleCsvFileLookupService {
        /// The column that has the values.
        #[property("Lookup Value Column", was = "lookup-value-column", expression = Environment)]
        value: String,
    }
}

csv_file_service! {
    /// Looks a row up in a CSV file, by the key `key`. It finds a record of the other columns, as strings.
    #[derive(Component)]
    #[component(name = "CSVRecordLookupService", nifi = "org.apache.nifi.lookup.CSVRecordLookupService")]
    pub struct CsvRecordLookupService {}
}

struct File {
    path: PathBuf,
    key: String,
    /// `None` for whole rows.
    value: Option<String>,
    allows_duplicates: bool,
    charset: Charset,
    dialect: Dialect,
}

struct Rows {
    modified: Option<SystemTime>,
    by_key: HashMap<String, Value>,
}

struct Table {
    file: Arc<File>,
    rows: RwLock<Rows>,
    /// In seconds of the node's uptime.
    checked_at: AtomicU64,
}

impl ControllerService for SimpleCsvFileLookupService {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        let value = Some(self.value.clone());
        self.open(value, interfaces)
    }
}

impl ControllerService for CsvRecordLookupService {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        self.open(None, interfaces)
    }
}

impl Lookup for Table {
    fn finds_text(&self) -> bool {
        self.file.value.is_some()
    }

    fn refresh<'a>(&'a self, cx: &'a Context) -> Pending<'a, ()> {
        const PERIOD_SECONDS: u64 = 30;
        Box::pin(async move {
            let now = cx.uptime().as_secs();
            if self
                .checked_at
                .fetch_update(Relaxed, Relaxed, |last| (now >= last + PERIOD_SECONDS).then_some(now))
                .is_ok()
            {
                let (file, known) = (self.file.clone(), self.rows.read().expect("no holder panics").modified);
                match cx.blocking(move || (file.modified() != known).then(|| file.load())).await {
                    Some(Ok(rows)) => *self.rows.write().expect("no holder panics") = rows,
                    Some(Err(error)) => cx.error(format_args!("the old rows stay: {error}")),
                    None => {}
                }
            }
            Ok(())
        })
    }

    fn find<'a>(&'a self, keys: &'a [Value], _: &'a dyn Scope, _: &'a Context) -> Pending<'a, Option<Value>> {
        Box::pin(async { Ok(self.rows.read().expect("no holder panics").by_key.get(&*keys[0].text()).cloned()) })
    }
}

impl File {
    fn modified(&self) -> Option<SystemTime> {
        self.path.metadata().and_then(|metadata| metadata.modified()).ok()
    }

    fn load(&self) -> Result<Rows> {
        let modified = self.modified();
        let by_key = resource::read_file(&self.path).map_err(Error::from).and_then(|bytes| self.parse(&bytes));
        Ok(Rows { modified, by_key: by_key.map_err(|error| error.context(self.path.display()))? })
    }

    fn parse(&self, bytes: &[u8]) -> Result<HashMap<String, Value>> {
        let mark = encoding_rs::Encoding::for_bom(bytes);
        let (charset, start) = mark.map_or((self.charset, 0), |(encoding, length)| (Charset::Other(encoding), length));
        let (text, splitter) = (charset.decode(&bytes[start..]), Splitter::new(self.dialect.clone()));
        let (mut row, mut at, mut header, mut by_key) = (Row::default(), 0, None, HashMap::new());
        let mut step = |rest: &str| match splitter.split(rest, true, &mut row)? {
            Split::Row(length) if rest[..length].contains(char::REPLACEMENT_CHARACTER) => {
                Err(Error::data("it is not valid in its `Character Set`"))
            }
            Split::Row(length) => {
                let values = Vec::from_iter(splitter.values(&row, rest));
                match &header {
                    Some(header) => self.add(&values, header, &mut by_key)?,
                    None => header = Some(self.header(&values)?),
                }
                Ok(length)
            }
            Split::Skipped(length) => Ok(length),
            Split::Short => Ok(rest.len()),
        };
        while at < text.len() {
            at += step(&text[at..])
                .map_err(|error| error.context(format_args!("line {}", text[..at].lines().count() + 1)))?;
        }
        Ok(by_key)
    }

    fn header(&self, names: &[&str]) -> Result<Header> {
        let place = |name: &String| {
            let lacking =
                || Error::data(format_args!("there is no column `{name}`, only `{:.200}`", names.join("`, `")));
            names.iter().position(|known| known == name).ok_or_else(lacking)
        };
        let (key, value) = (place(&self.key)?, self.value.as_ref().map(place).transpose()?);
        let others = names.iter().enumerate().filter(|(place, _)| *place != key).map(|(_, name)| *name);
        Ok(Header { key, value, others: Schema::of_strings(others).into() })
    }

    fn add(&self, values: &[&str], header: &Header, by_key: &mut HashMap<String, Value>) -> Result<()> {
        if values.iter().all(|value| value.is_empty()) {
            return Ok(());
        }
        let key =
            values.get(header.key).filter(|key| !key.trim().is_empty()).ok_or_else(|| Error::data("it has no key"))?;
        let others =
            values.iter().enumerate().filter(|(place, _)| *place != header.key).map(|(_, text)| (*text).into());
        let value = match header.value {
            Some(place) => values.get(place).copied().unwrap_or_default().into(),
            None => Record::with_values(header.others.clone(), others.collect()).into(),
        };
        if by_key.insert(key.to_string(), value).is_some() && !self.allows_duplicates {
            return Err(Error::data(format_args!("the key `{key:.100}` comes twice")));
        }
        Ok(())
    }
}

/// The places of the key and the value, and the schema of all but the key.
struct Header {
    key: usize,
    value: Option<usize>,
    others: Arc<Schema>,
}
