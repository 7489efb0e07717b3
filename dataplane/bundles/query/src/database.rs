//! One FlowFile's records as the table `FLOWFILE`, in a temporary file once they pass SQLite's cache. It blocks.

use crate::translate::Query;
use crate::{cells, functions};
use async_channel::Sender;
use penstock_api::{Error, Result};
use penstock_record::{Field, MAX_RECORD_BYTES, Record, Schema, Type};
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::{Value as Cell, ValueRef};
use rusqlite::{Connection, ErrorCode, Statement};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub struct Database {
    connection: Connection,
    schema: Arc<Schema>,
}

/// Some rows of a result. Each result has at least one batch.
pub struct Batch {
    pub schema: Arc<Schema>,
    pub records: Vec<Record>,
}

/// How much is handed from one thread to another at a time.
pub const BATCH_BYTES: usize = 1 << 20;
const MAX_TIME: Duration = Duration::from_secs(600);

impl Database {
    pub fn new(schema: Arc<Schema>) -> Result<Database> {
        let connection = Connection::open("")?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
        connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_RECORD_BYTES as i32)?;
        functions::register(&connection)?;
        // A result's column tells its declared type, and so which field it is.
        let column = |(place, field): (usize, &Field)| {
            let collation = if matches!(field.kind, Type::Decimal { .. } | Type::BigInt) { "digits" } else { "binary" };
            format!(
                "\"{}\" {} f{place} COLLATE {collation}",
                field.name.replace('"', "\"\""),
                cells::affinity(&field.kind)
            )
        };
        let columns = Vec::from_iter(schema.fields().iter().enumerate().map(column));
        let columns = if columns.is_empty() { "\"\"".into() } else { columns.join(", ") };
        connection.execute_batch("PRAGMA journal_mode = OFF; PRAGMA case_sensitive_like = ON; BEGIN")?;
        connection.execute(&format!("CREATE TABLE flowfile ({columns})"), []).map_err(explain)?;
        Ok(Database { connection, schema })
    }

    /// Finds the faults that do not depend on the records.
    pub fn check(query: &Query) -> Result<()> {
        match Connection::open_in_memory()?.prepare(&query.sql).map_err(explain) {
            Err(error) if !error.to_string().starts_with("no such") => Err(error),
            _ => Ok(()),
        }
    }

    /// Takes the cells of whole rows.
    pub fn insert(&self, cells: &[Cell]) -> Result<()> {
        let width = self.schema.fields().len().max(1);
        let mut statement =
            self.connection.prepare(&format!("INSERT INTO flowfile VALUES (?{})", ", ?".repeat(width - 1)))?;
        cells
            .chunks(width)
            .try_for_each(|row| statement.execute(rusqlite::params_from_iter(row)).map(drop))
            .map_err(explain)
    }

    /// It ends soon after the receiver is dropped.
    pub fn query(&mut self, query: &Query, batches: Sender<Batch>) -> Result<()> {
        self.connection.authorizer(Some(|request: AuthContext| match request.action {
            AuthAction::Select | AuthAction::Read { .. } | AuthAction::Function { .. } | AuthAction::Recursive => {
                Authorization::Allow
            }
            _ => Authorization::Deny,
        }))?;
        let (watched, deadline) = (batches.downgrade(), Instant::now() + MAX_TIME);
        let is_over = move || watched.upgrade().is_none_or(|sender| sender.is_closed()) || Instant::now() > deadline;
        self.connection.progress_handler(100_000, Some(is_over))?;
        let mut statement = self.connection.prepare(&query.sql).map_err(explain)?;
        if statement.column_count() == 0 || !statement.readonly() {
            return Err(Error::data("it must be a SELECT"));
        }
        let schema = Arc::new(self.schema.with_fields(self.fields(&mut statement, query)?));
        let send = |records| batches.send_blocking(Batch { schema: schema.clone(), records }).map_err(Error::retry);
        let (mut rows, mut records, mut bytes) = (statement.raw_query(), vec![], 0);
        while let Some(row) = rows.next().map_err(explain)? {
            let load = |(place, field): (usize, &Field)| {
                let cell = row.get_ref(place)?;
                bytes += weight(cell);
                cells::load(cell, &field.kind).map_err(|error| error.context(format_args!("`{}`", field.name)))
            };
            records.push(Record::with_values(
                schema.clone(),
                schema.fields().iter().enumerate().map(load).collect::<Result<_>>()?,
            ));
            if bytes >= BATCH_BYTES {
                send(std::mem::take(&mut records))?;
                bytes = 0;
            }
        }
        send(records)
    }

    /// If the text and the table do not tell the type of every column, it runs the query to see.
    fn fields(&self, statement: &mut Statement, query: &Query) -> Result<Vec<Field>> {
        let (mut fields, mut unknown) = (vec![], vec![]);
        let is_compound = query.sql.to_ascii_uppercase().contains(" UNION ");
        for (place, column) in statement.columns().enumerate() {
            let (item, declared) = (query.items.get(place), column.decl_type().and_then(|text| text.split_once(" f")));
            let source = declared.and_then(|(_, place)| self.schema.fields().get(place.parse::<usize>().ok()?));
            let kind = item.and_then(|item| item.kind.clone()).or(source.map(|field| field.kind.clone()));
            let is_unnamed = item.map_or(source.is_none() && column.name().contains('('), |item| item.is_unnamed);
            let name = if is_unnamed { format!("EXPR${place}") } else { column.name().into() };
            if kind.is_none() || is_compound {
                unknown.push((place, kind.clone()));
            }
            fields.push(Field::new(name, kind.unwrap_or(Type::String)));
        }
        let mut rows = statement.raw_query();
        while !unknown.is_empty()
            && let Some(row) = rows.next().map_err(explain)?
        {
            for (place, known) in &mut unknown {
                let (class, found) = match row.get_ref(*place)? {
                    ValueRef::Null => continue,
                    ValueRef::Integer(_) => ("INTEGER", Type::Long),
                    ValueRef::Real(_) => ("REAL", Type::Double),
                    ValueRef::Text(_) => ("TEXT", Type::String),
                    blob => ("BLOB", cells::load(blob, &Type::Any).map_or(Type::Bytes, |value| Type::of(&value))),
                };
                if known.as_ref().is_none_or(|known| cells::affinity(known) != class || class == "BLOB") {
                    fields[*place].kind =
                        known.insert(known.as_ref().map_or(found.clone(), |known| known.merge(&found))).clone();
                }
            }
        }
        Ok(fields)
    }
}

/// About how much memory a value takes.
pub fn weight(cell: ValueRef) -> usize {
    64 + cell.as_bytes().map_or(0, <[u8]>::len)
}

fn explain(error: rusqlite::Error) -> Error {
    match (error.sqlite_error_code(), error) {
        (Some(ErrorCode::OperationInterrupted), _) => {
            Error::data(format_args!("it takes more than {} minutes", MAX_TIME.as_secs() / 60))
        }
        (Some(ErrorCode::AuthorizationForStatementDenied), _) => Error::data("it must be a SELECT"),
        (Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure | ErrorCode::CannotOpen), error) => {
            Error::retry(format_args!("SQLite cannot use its temporary file in TMPDIR: {error}"))
        }
        (_, rusqlite::Error::SqlInputError { msg, .. }) => Error::data(msg),
        (_, error) => Error::data(error),
    }
}
