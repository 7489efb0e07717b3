//! SQLite, on the threads for blocking work.

use super::url::Url;
use super::{Cause, Column, Failure, Feed, Kind, Link, Outcome, Reply, Row, Server, Statement};
use crate::sql::{Dialect, plain_text};
use futures_util::future::BoxFuture;
use penstock_api::Fault;
use penstock_record::Value;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::types::{Value as Cell, ValueRef};
use rusqlite::{Connection, ErrorCode, InterruptHandle, OpenFlags, params_from_iter};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::runtime::Handle;

#[derive(Clone)]
pub struct Sqlite {
    path: String,
    flags: OpenFlags,
    busy_timeout: Duration,
    pragmas: Vec<(&'static str, String)>,
}

struct Session {
    connection: Arc<Mutex<Connection>>,
    interrupt: Arc<InterruptHandle>,
}

impl Sqlite {
    pub fn new(url: &mut Url) -> Result<Sqlite, Fault> {
        const PRAGMAS: [&str; 6] =
            ["journal_mode", "synchronous", "foreign_keys", "cache_size", "temp_store", "case_sensitive_like"];
        let path = url.place.strip_prefix("file:").unwrap_or(&url.place).to_owned();
        if path.is_empty() || path.starts_with(':') {
            return Err(Fault::unsupported("an SQLite database must be a file, so that all connections share it"));
        }
        let (reads, writes) = (OpenFlags::SQLITE_OPEN_READ_ONLY, OpenFlags::SQLITE_OPEN_READ_WRITE);
        let creates = writes | OpenFlags::SQLITE_OPEN_CREATE;
        let mode = url.choice("mode", &[("ro", reads), ("rw", writes), ("rwc", creates)])?;
        let flags =
            url.choice("open_mode", &[("1", reads), ("2", writes), ("6", creates)])?.or(mode).unwrap_or(creates);
        let busy_timeout = Duration::from_millis(url.parsed::<u16>("busy_timeout")?.unwrap_or(3000).into());
        let pragmas = PRAGMAS.into_iter().filter_map(|name| Some((name, url.take(name)?))).collect();
        url.only("date_class", &["TEXT"])?;
        url.tuning("user password");
        Ok(Sqlite { path, flags, busy_timeout, pragmas })
    }

    fn open(&self) -> Outcome<Session> {
        let mut connection = Connection::open_with_flags(&self.path, self.flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.busy_timeout(self.busy_timeout)?;
        // As in SQLite's own build, which the bundled one departs from.
        connection.pragma_update(None, "foreign_keys", false)?;
        self.pragmas.iter().try_for_each(|(name, value)| connection.pragma_update(None, name, value))?;
        // SQL may come from a FlowFile, and must reach no other file. VACUUM attaches one that has no name.
        connection.authorizer(Some(|request: AuthContext| match request.action {
            AuthAction::Attach { filename: "" } => Authorization::Allow,
            AuthAction::Attach { .. } | AuthAction::Unknown { .. } => Authorization::Deny,
            _ => Authorization::Allow,
        }))?;
        Ok(Session { interrupt: connection.get_interrupt_handle().into(), connection: Mutex::new(connection).into() })
    }
}

impl Server for Sqlite {
    fn connect(&self) -> Reply<'_, Box<dyn Link>> {
        let sqlite = self.clone();
        blocking(move || Ok(Box::new(sqlite.open()?) as _))
    }
}

impl Session {
    fn with<T: Send + 'static>(&self, work: impl FnOnce(&Connection) -> Outcome<T> + Send + 'static) -> Reply<'_, T> {
        let connection = self.connection.clone();
        blocking(move || work(&connection.lock().expect("no holder panics")))
    }
}

impl Link for Session {
    fn command<'a>(&'a mut self, sql: &'a str) -> Reply<'a, ()> {
        self.execute(vec![Statement::plain(sql)])
    }

    fn execute(&mut self, statements: Vec<Statement>) -> Reply<'_, ()> {
        self.with(move |connection| statements.into_iter().try_for_each(|statement| run(connection, statement)))
    }

    fn generate(&mut self, statement: Statement) -> Reply<'_, Option<String>> {
        self.with(move |connection| {
            let is_insert = Dialect::Sqlite.starts_with(&statement.sql, &["INSERT", "REPLACE"]);
            run(connection, statement)?;
            Ok((is_insert && connection.changes() > 0).then(|| connection.last_insert_rowid().to_string()))
        })
    }

    fn query(&mut self, statement: Statement, mut feed: Feed) -> Reply<'_, ()> {
        self.with(move |connection| {
            let mut prepared = connection.prepare(&statement.sql)?;
            let column = |column: rusqlite::Column| Column {
                name: column.name().into(),
                kind: Kind::of_sqlite(column.decl_type().unwrap_or_default()),
                table: None,
            };
            let mut columns = Vec::from_iter(prepared.columns().map(column));
            let width = columns.len();
            let mut flush = |feed: &mut Feed| {
                Handle::current().block_on(async {
                    if !columns.is_empty() {
                        (0..width).for_each(|place| widen(&mut columns[place].kind, feed.held(), place));
                        feed.begin(std::mem::take(&mut columns)).await?;
                    }
                    feed.flush().await
                })
            };
            let mut rows = prepared.query(params_from_iter(statement.values.into_iter().map(parameter)))?;
            while let Some(row) = rows.next()? {
                if feed.hold((0..width).map(|place| row.get_ref(place).map(value)).collect::<Result<_, _>>()?) {
                    flush(&mut feed)?;
                }
            }
            flush(&mut feed)
        })
    }

    fn canceller(&self) -> BoxFuture<'static, ()> {
        let handle = self.interrupt.clone();
        Box::pin(async move { handle.interrupt() })
    }

    fn release(&mut self) -> bool {
        self.connection.try_lock().is_ok_and(|connection| connection.is_autocommit())
    }
}

fn blocking<T: Send + 'static>(work: impl FnOnce() -> Outcome<T> + Send + 'static) -> Reply<'static, T> {
    Box::pin(async {
        tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| Err(Failure::new(Cause::Transient, error)))
    })
}

fn run(connection: &Connection, statement: Statement) -> Outcome<()> {
    let mut prepared = connection.prepare_cached(&statement.sql)?;
    let mut rows = prepared.query(params_from_iter(statement.values.into_iter().map(parameter)))?;
    while rows.next()?.is_some() {}
    Ok(())
}

/// A column may hold any value, and an expression has no type, so the first rows decide what the declaration does not.
fn widen(kind: &mut Kind, rows: &[Row], place: usize) {
    for value in rows.iter().map(|row| &row[place]) {
        *kind = match (&*kind, value) {
            (Kind::Other, Value::Long(_)) => Kind::Long,
            (Kind::Other | Kind::Long, Value::Double(_)) => Kind::Double,
            (Kind::Other | Kind::Text, Value::Bytes(_)) => Kind::Bytes,
            (Kind::Other | Kind::Long | Kind::Double | Kind::Decimal(_), Value::Text(_)) => Kind::Text,
            _ => continue,
        };
    }
}

fn value(cell: ValueRef) -> Value {
    match cell {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Long(number),
        ValueRef::Real(real) => Value::Double(real),
        ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into()),
        ValueRef::Blob(bytes) => Value::Bytes(bytes.into()),
    }
}

fn parameter(value: Value) -> Cell {
    match value {
        Value::Missing | Value::Null => Cell::Null,
        Value::Boolean(truth) => truth.into(),
        Value::Int(number) => number.into(),
        Value::Long(number) => number.into(),
        Value::Float(_) | Value::Double(_) => value.as_f64().unwrap_or_default().into(),
        Value::Text(text) | Value::Decimal(text) => text.into(),
        Value::Bytes(bytes) => bytes.into(),
        _ => plain_text(&value).into_owned().into(),
    }
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Failure {
        use ErrorCode::{CannotOpen, DatabaseBusy, DatabaseLocked, DiskFull, OutOfMemory, SystemIoFailure};
        let cause = match error.sqlite_error_code() {
            Some(CannotOpen | DatabaseBusy | DatabaseLocked | DiskFull | OutOfMemory | SystemIoFailure) => {
                Cause::Transient
            }
            _ => Cause::Refused,
        };
        let code = error.sqlite_error().map(|error| error.extended_code.get() & 0xff);
        Failure { code, ..Failure::new(cause, format_args!("{:.1000}", error.to_string())) }
    }
}
