use super::batcher::Batcher;
use super::delivery::{Batch, Routes, Sink, Unit, apart};
use super::mapping::{Mapping, MissingColumn, StrayField, Translation};
use super::plan::{Action, Plan, Planner};
use super::table::{self, Table};
use crate::cache::Cache;
use crate::database::{Failure, Outcome, Row, Statement};
use crate::pool::{Connection, ConnectionPool};
use crate::sql::{Name, for_column, listed_statements, split_listed};
use crate::turns::overlap;
use penstock_api::{
    Attribute, Choice, Component, Context, Driver, Error, Expr, Fault, FlowFile, Pattern, Relationship, Result, Service,
};
use penstock_record::path::Hit;
use penstock_record::{Record, RecordPath, RecordReader, Schema};
use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

/// Inserts, updates or deletes a row for each record. A FlowFile's records commit together or not at all.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.PutDatabaseRecord", check = PutDatabaseRecord::check)]
#[tuning(
    "Quote Column Identifiers",
    was = "put-db-record-quoted-identifiers",
    unless = ["true", "false"],
    because = "a column's real name is always quoted"
)]
#[unsupported(
    "Database Type",
    was = "db-type",
    unless = ["Generic", "PostgreSQL", "MySQL"],
    because = "the pool's URL decides the dialect"
)]
#[unsupported("Database Dialect Service", because = "the pool's URL decides the dialect")]
pub struct PutDatabaseRecord {
    /// What reads the records.
    #[property("Record Reader", was = "put-db-record-record-reader")]
    reader: Service<dyn RecordReader>,
    /// What is done with a record.
    #[property("Statement Type", was = "put-db-record-statement-type")]
    way: Way,
    /// The field that says what: a statement type, or Debezium's `c`, `r`, `u` or `d`.
    #[property("Statement Type Record Path", when = way == Way::ByPath, required)]
    action_path: Option<RecordPath>,
    /// The nested records to write, in place of the whole one.
    #[property("Data Record Path")]
    data_path: Option<RecordPath>,
    /// Statements to run before a FlowFile's records, in its transaction, between semicolons. `\;` does not separate.
    #[property("Pre-Processing SQL")]
    before: Option<Expr>,
    /// Statements to run after them.
    #[property("Post-Processing SQL")]
    after: Option<Expr>,
    /// The database.
    #[property("Database Connection Pooling Service", was = "put-db-record-dcbp-service")]
    pool: Service<ConnectionPool>,
    /// The table's database.
    #[property("Database Name", was = ["put-db-record-catalog-name", "Catalog Name"])]
    catalog: Option<Expr>,
    /// The table's schema.
    #[property("Schema Name", was = "put-db-record-schema-name")]
    schema: Option<Expr>,
    /// The table.
    #[property("Table Name", was = "put-db-record-table-name")]
    table: Expr,
    /// How text stands for the bytes of a binary column.
    #[property("Binary String Format", was = "put-db-record-binary-format", default = "UTF-8")]
    binary: Expr<Binary>,
    /// Whether a field may differ from its column in case, and in what the strategy leaves out.
    #[property("Translate Field Names", was = "put-db-record-translate-field-names", default = "true")]
    translates: bool,
    /// What does not count in a name.
    #[property("Column Name Translation Strategy", default = "REMOVE_UNDERSCORE", when = translates)]
    translation: Translation,
    /// What does not count, with the strategy `PATTERN`.
    #[property("Column Name Translation Pattern", when = translation == Translation::Pattern, required)]
    pattern: Option<Pattern>,
    /// What happens to a field that has no column.
    #[property(
        "Unmatched Field Behavior",
        was = "put-db-record-unmatched-field-behavior",
        default = "Ignore Unmatched Fields"
    )]
    stray_field: StrayField,
    /// What happens when a column that needs a value has no field. A missing key always fails.
    #[property(
        "Unmatched Column Behavior",
        was = "put-db-record-unmatched-column-behavior",
        default = "Fail on Unmatched Columns"
    )]
    missing_column: MissingColumn,
    /// The columns that find the row to update, between commas. Without it, the primary key.
    #[property("Update Keys", was = "put-db-record-update-keys")]
    update_keys: Option<Expr>,
    /// The columns that find the rows to delete. Without it, all that have a field.
    #[property("Delete Keys")]
    delete_keys: Option<Expr>,
    /// The field to run as SQL, when the attribute `statement.type` is `SQL`.
    #[property("Field Containing SQL", was = "put-db-record-field-containing-sql")]
    sql_field: Option<Expr>,
    /// Whether that field is split at its semicolons.
    #[property("Allow Multiple SQL Statements", was = "put-db-record-allow-multiple-statements", default = "false")]
    splits_sql: bool,
    /// Whether the table's names are taken exactly, with their case and any dots.
    #[property("Quote Table Identifiers", was = "put-db-record-quoted-table-identifiers", default = "false")]
    quotes_table: bool,
    /// The longest wait for a batch. Zero is no limit.
    #[property("Max Wait Time", was = "put-db-record-query-timeout", default = "0 seconds", expression = Environment)]
    limit: Duration,
    /// Whether a FlowFile that fails stays at the head of the queue, so that none overtakes it.
    #[property("Rollback On Failure", was = "rollback-on-failure", default = "false")]
    holds: bool,
    /// How many tables' columns are remembered, for a minute or until a failure.
    #[property("Table Schema Cache Size", was = "table-schema-cache-size", default = "100")]
    cache_size: usize,
    /// The most rows that are sent at a time. Whatever it is, a batch ends at a megabyte.
    #[property("Maximum Batch Size", was = "put-db-record-max-batch-size", default = "1000")]
    batch_size: Expr<usize>,
    /// Whether there is no transaction, so that a FlowFile that fails may have written some rows.
    #[property("Database Session AutoCommit", was = "database-session-autocommit", default = "false")]
    commits_each: bool,
    /// FlowFiles whose records are committed.
    success: Relationship,
    /// Those that met a deadlock, a timeout or a lost connection. While there is no connection, they stay queued.
    retry: Relationship,
    /// Those with a record that cannot be read, or that is refused.
    #[relationship(failure)]
    failure: Relationship,
    /// Why it failed.
    #[writes("putdatabaserecord.error")]
    message: Attribute,
    #[state]
    tables: OnceCell<Cache<Vec<Name>, Arc<Table>>>,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Way {
    #[choice("UPDATE")]
    Update,
    #[choice("INSERT")]
    Insert,
    /// It is inserted, or else updates the row that has its keys.
    #[choice("UPSERT")]
    Upsert,
    /// It is inserted, unless a row has its keys.
    #[choice("INSERT_IGNORE")]
    InsertIgnore,
    #[choice("DELETE")]
    Delete,
    /// One of those, or `SQL`.
    #[choice("Use statement.type Attribute")]
    ByAttribute,
    /// Each record says.
    #[choice("Use Record Path")]
    ByPath,
}

#[derive(Choice, Clone, Copy)]
enum Binary {
    #[choice("UTF-8")]
    Utf8,
    #[choice("Hexadecimal")]
    Hex,
    #[choice("Base64")]
    Base64,
}

/// The plans of one FlowFile so far.
type Plans = Vec<(Arc<Schema>, Rc<Plan>)>;

impl Driver for PutDatabaseRecord {
    async fn run(&self, cx: &Context) -> Result<()> {
        overlap(async || gather(cx).await, async |batch| self.deliver(batch, cx).await).await
    }
}

/// Small FlowFiles share a transaction, and so the database's wait for its disk.
async fn gather(cx: &Context) -> Option<Batch> {
    const MAX_FILES: usize = 256;
    const MAX_BYTES: u64 = 1 << 20;
    let (mut session, mut units, mut bytes) = (cx.input(None).await?, vec![], 0);
    let permit = cx.unless_stopped(cx.permit()).await?;
    let most = if cx.is_paced() { 1 } else { MAX_FILES };
    while units.len() < most
        && bytes < MAX_BYTES
        && let Some(file) = session.take()
    {
        bytes += file.size();
        units.push(vec![file]);
    }
    cx.share_input();
    Some(Batch { session, units, permit })
}

impl Sink for PutDatabaseRecord {
    fn routes(&self) -> Routes<'_> {
        let PutDatabaseRecord { success, retry, failure, holds, .. } = *self;
        Routes { success, retry, failure, holds, uri: &self.pool.target.uri }
    }

    async fn send(&self, units: &mut [Unit], cx: &Context) -> Outcome<()> {
        let has_sql = self.before.is_some() || self.after.is_some() || units.iter().flatten().any(|it| self.is_sql(it));
        if units.len() > 1 && (has_sql || self.commits_each) {
            return Err(apart());
        }
        let mut connection = self.pool.lend(self.limit, cx).await?;
        let outcome = self.write_all(units, &mut connection, cx).await;
        let outcome = connection.conclude(outcome).await;
        if outcome.is_err() || has_sql {
            self.tables().clear();
        }
        outcome
    }

    fn explain(&self, file: &mut FlowFile, failure: &Failure) {
        file.set(self.message, failure.error.to_string());
    }
}

impl PutDatabaseRecord {
    fn check(&mut self) -> Result<(), Fault> {
        let why = "`Database Session AutoCommit` rules out `Rollback On Failure`";
        if self.commits_each && self.holds { Err(Fault::invalid(why)) } else { Ok(()) }
    }

    fn tables(&self) -> &Cache<Vec<Name>, Arc<Table>> {
        self.tables.get_or_init(|| Cache::new(self.cache_size, table::LIFETIME))
    }

    fn is_sql(&self, file: &FlowFile) -> bool {
        self.way == Way::ByAttribute && file.get("statement.type").is_some_and(|name| name.eq_ignore_ascii_case("SQL"))
    }

    async fn write_all(&self, units: &[Unit], connection: &mut Connection, cx: &Context) -> Outcome<()> {
        if !self.commits_each {
            connection.begin().await?;
        }
        let mut batcher = Batcher::new(connection);
        for file in units.iter().flatten() {
            batcher.max_rows = self.batch_size.eval(file)?;
            batcher.connection.execute(listed_statements(&self.before, file)?).await?;
            match self.is_sql(file) {
                true => self.run_fields(file, &mut batcher, cx).await?,
                false => self.write_records(file, &mut batcher, cx).await?,
            }
            if self.after.is_some() {
                batcher.flush().await?;
                batcher.connection.execute(listed_statements(&self.after, file)?).await?;
            }
        }
        batcher.flush().await
    }

    async fn run_fields(&self, file: &FlowFile, batcher: &mut Batcher<'_>, cx: &Context) -> Outcome<()> {
        let name =
            self.sql_field.as_ref().ok_or_else(|| Error::data("`Field Containing SQL` is not set"))?.eval(file)?;
        let (mut records, mut record) = (self.reader.read(file, cx).await?, Record::default());
        while records.next(&mut record).await? {
            let sql = record.get(&name).text();
            if sql.trim().is_empty() {
                return Err(Failure::refused(format_args!("a record has no SQL in `{name}`")));
            }
            for statement in if self.splits_sql { split_listed(&sql) } else { vec![Statement::plain(&sql)] } {
                batcher.add_statement(statement).await?;
            }
        }
        Ok(())
    }

    async fn write_records(&self, file: &FlowFile, batcher: &mut Batcher<'_>, cx: &Context) -> Outcome<()> {
        let (planner, mut plans) = (self.planner(file, batcher.connection).await?, Plans::new());
        let binary = match self.binary.eval(file)? {
            Binary::Utf8 => "ascii",
            Binary::Hex => "hex",
            Binary::Base64 => "base64",
        };
        let (mut records, mut record, mut number) = (self.reader.read(file, cx).await?, Record::default(), 0_u64);
        while records.next(&mut record).await? {
            number += 1;
            let placed = |error: Error| error.context(format_args!("record {number}"));
            let action = self.action(file, &record).map_err(placed)?;
            let hits = self.data_path.as_ref().map(|path| path.select(&record)).transpose()?;
            let hits = hits.map(|hits| Vec::from_iter(hits.into_iter().flat_map(Hit::flatten)));
            for place in 0..hits.as_ref().map_or(1, |hits| hits.len().max(1)) {
                let data = hits.as_ref().map_or(Some(&record), |hits| hits.get(place)?.record());
                let data = data.ok_or_else(|| placed(Error::data("`Data Record Path` must find records")))?;
                let plan = plan(&mut plans, &planner, action, data, cx).map_err(placed)?;
                batcher.add_row(&plan, row(&plan, &planner.table, data, binary).map_err(placed)?).await?;
            }
        }
        Ok(())
    }

    async fn planner(&self, file: &FlowFile, connection: &mut Connection) -> Outcome<Planner<'_>> {
        let (dialect, properties) =
            (connection.dialect(), [self.catalog.as_ref(), self.schema.as_ref(), Some(&self.table)]);
        let name = table::name(properties, self.quotes_table, dialect, file)?;
        let table = match self.tables().get(&name) {
            Some(table) => table,
            None => {
                let table = Arc::new(Table::describe(&name, connection).await?);
                self.tables().put(name, table.clone());
                table
            }
        };
        let keys = |list: &Option<Expr>| list.as_ref().map_or(Ok(String::new()), |list| list.eval(file));
        let translation = self.translates.then_some((self.translation, self.pattern.as_ref()));
        let mapping = Mapping { translation, stray_field: self.stray_field, missing_column: self.missing_column };
        let (update_keys, delete_keys) = (keys(&self.update_keys)?, keys(&self.delete_keys)?);
        Ok(Planner { table, dialect, mapping, update_keys, delete_keys, quotes: (true, true) })
    }

    fn action(&self, file: &FlowFile, record: &Record) -> Result<Action> {
        Ok(match (self.way, &self.action_path) {
            (_, Some(path)) => match &path.select(record)?[..] {
                [hit] => match &*hit.value().text() {
                    "c" | "C" | "r" | "R" => Action::Insert,
                    "u" | "U" => Action::Update,
                    "d" | "D" => Action::Delete,
                    name => Action::named(name)?,
                },
                _ => return Err(Error::data("`Statement Type Record Path` must find one value")),
            },
            (Way::Update, _) => Action::Update,
            (Way::Insert, _) => Action::Insert,
            (Way::Upsert, _) => Action::Upsert,
            (Way::InsertIgnore, _) => Action::InsertIgnore,
            (Way::Delete, _) => Action::Delete,
            _ => Action::named(file.get("statement.type").unwrap_or_default())?,
        })
    }
}

fn plan(plans: &mut Plans, planner: &Planner, action: Action, record: &Record, cx: &Context) -> Result<Rc<Plan>> {
    const MAX_PLANS: usize = 16;
    if let Some((_, plan)) = plans.iter().find(|(schema, plan)| plan.action == action && schema == record.schema()) {
        return Ok(plan.clone());
    }
    let plan = Rc::new(planner.plan(action, record.schema().fields().iter().map(|field| &*field.name), cx)?);
    plans.truncate(MAX_PLANS - 1);
    plans.push((record.schema().clone(), plan.clone()));
    Ok(plan)
}

fn row(plan: &Plan, table: &Table, record: &Record, binary: &str) -> Result<Row> {
    let value = |&(field, column): &(usize, usize)| {
        let column = &table.columns[column];
        let value = for_column(record.at(field), &column.kind, binary);
        value.map_err(|error| error.context(format_args!("the column `{}`", column.name)))
    };
    plan.pairs.iter().map(value).collect()
}
