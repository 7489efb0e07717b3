use super::layout::{Format, Typing};
use super::marks::{Marks, compare};
use super::outlet::{Outlet, State};
use crate::database::{Kind, Outcome, Row, Statement};
use crate::pool::{ConnectionPool, Rows};
use crate::sql::{Dialect, bare, postgres_text};
use crate::turns::Turn;
use penstock_api::{
    Attribute, Choice, Context, Driver, Dynamic, Expr, Fault, Relationship, Result, Service, fragments,
};
use penstock_record::{RecordWriter, Value};
use penstock_records::AvroCompression;
use std::time::Duration;

twins! {
    #[tuning("Fetch Size", unless = "0", because = "results always stream")]
    #[unsupported(
        "Database Type",
        was = "db-fetch-db-type",
        unless = ["Generic", "PostgreSQL", "MySQL"],
        because = "the pool's URL decides the dialect"
    )]
    #[unsupported("Database Dialect Service", because = "the pool's URL decides the dialect")]
    struct Query {
        /// The database.
        #[property("Database Connection Pooling Service")]
        pool: Service<ConnectionPool>,
        /// The table, or the name to give the Custom Query.
        #[property("Table Name", expression = Environment)]
        table: String,
        /// The columns, between commas. Without it, all of them.
        #[property("Columns to Return", expression = Environment)]
        columns: Option<String>,
        /// A condition that rows must meet.
        #[property(
            "Additional WHERE Clause",
            was = ["db-fetch-where-clause", "Additional WHERE clause"],
            expression = Environment
        )]
        condition: Option<String>,
        /// A `SELECT` to read in place of the table.
        #[property("Custom Query", was = "db-fetch-sql-query", expression = Environment)]
        custom: Option<String>,
        /// Columns that only grow. A row is new if the first is larger than any so far, and no other is smaller.
        #[property("Maximum-value Columns", expression = Environment)]
        growing: Option<String>,
        /// Where to start when there is no state.
        #[property("Initial Load Strategy", was = "initial-load-strategy", default = "Start at Beginning")]
        start: Start,
        /// The longest wait for the database. Zero is no limit.
        #[property("Max Wait Time", default = "0 seconds", expression = Environment)]
        limit: Duration,
        /// With `false`, the query runs in a transaction.
        #[property("Set Auto Commit", expression = Environment)]
        commits_each: Option<bool>,
        /// The most rows in one FlowFile. Zero is no limit.
        #[property(
            "Max Rows Per FlowFile",
            was = ["qdbt-max-rows", "Max Rows Per Flow File"],
            default = "0",
            expression = Environment
        )]
        max_rows: u64,
        /// How many FlowFiles go on at a time, each time with the state. With zero, all go at the end.
        #[property("Output Batch Size", was = "qdbt-output-batch-size", default = "0", expression = Environment)]
        batch_size: usize,
        /// The most FlowFiles of one run, or zero. The last also takes the rows that tie with its maximum value.
        #[property("Maximum Number of Fragments", was = "qdbt-max-frags", default = "0", expression = Environment)]
        max_fragments: u64,
        /// Whether decimals, dates, times and timestamps have those types. Otherwise they are text.
        #[property("Use Avro Logical Types", was = "dbf-user-logical-types", default = "false")]
        is_logical: bool,
        /// The digits of a decimal whose column declares none.
        #[property(
            "Default Decimal Precision",
            was = "dbf-default-precision",
            default = "10",
            expression = Environment
        )]
        precision: u16,
        /// Its digits after the point.
        #[property("Default Decimal Scale", was = "dbf-default-scale", default = "0", expression = Environment)]
        scale: u16,
        /// `initial.maxvalue.` and a column's name: the value to start after, when there is no state.
        #[dynamic]
        initial: Dynamic<Expr>,
        /// The new rows. Without an Output Batch Size, `maxvalue.` and a column's name has that column's maximum.
        success: Relationship,
        /// The table.
        #[writes("tablename")]
        table_name: Attribute,
        /// How many rows it has.
        #[writes("querydbtable.row.count")]
        row_count: Attribute,
        /// With Max Rows Per FlowFile, the same for all of one run.
        #[writes("fragment.identifier")]
        identifier: Attribute,
        /// Its place among those, from 0.
        #[writes("fragment.index")]
        index: Attribute,
        /// How many they are, unless there is an Output Batch Size.
        #[writes("fragment.count")]
        _count: Attribute,
        /// The content's media type.
        #[writes("mime.type")]
        mime_type: Attribute,
    }

    /// Reads the new rows of a table as Avro. How far it has read commits with the FlowFiles.
    #[component(
        nifi = "org.apache.nifi.processors.standard.QueryDatabaseTable",
        input = Forbidden,
        placement = OneShard,
        check = (|it: &mut Self| it.shared().check())
    )]
    pub struct QueryDatabaseTable {
        /// Whether characters that Avro does not allow in a name become `_`. Otherwise they are an error.
        #[property(
            "Normalize Table and Column Names",
            was = ["dbf-normalize", "Normalize Table/Column Names"],
            default = "false"
        )]
        normalizes: bool,
        /// That of the query's transaction. Without it, the database's own.
        #[property("Transaction Isolation Level", was = "transaction-isolation-level")]
        isolation: Option<Isolation>,
    }

    /// Reads the new rows of a table as records. How far it has read commits with the FlowFiles.
    #[component(
        nifi = "org.apache.nifi.processors.standard.QueryDatabaseTableRecord",
        input = Forbidden,
        placement = OneShard,
        check = (|it: &mut Self| it.shared().check())
    )]
    pub struct QueryDatabaseTableRecord {
        /// What writes the rows.
        #[property("Record Writer", was = "qdbtr-record-writer")]
        writer: Service<dyn RecordWriter>,
        /// Whether characters that Avro does not allow in a name become `_`.
        #[property("Normalize Table/Column Names", was = "qdbtr-normalize", default = "false")]
        normalizes: bool,
        /// How many records there are.
        #[writes("record.count")]
        records: Attribute,
    }
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Start {
    /// With the rows that are there.
    #[choice("Start at Beginning")]
    Beginning,
    /// After them.
    #[choice("Start at Current Maximum Values")]
    Now,
}

#[derive(Choice, Clone, Copy)]
enum Isolation {
    /// The database's own.
    #[choice("0", "TRANSACTION_NONE")]
    None,
    #[choice("1", "TRANSACTION_READ_UNCOMMITTED")]
    Uncommitted,
    #[choice("2", "TRANSACTION_READ_COMMITTED")]
    Committed,
    #[choice("4", "TRANSACTION_REPEATABLE_READ")]
    Repeatable,
    #[choice("8", "TRANSACTION_SERIALIZABLE")]
    Serializable,
}

/// What the two differ in.
struct Manner {
    format: Format,
    normalizes: bool,
    isolation: Option<&'static str>,
}

/// Follows the maximum-value columns through a result.
struct Progress {
    places: Vec<usize>,
    /// Whether the rows come by the first of them, so that the server's collation decides which is largest.
    is_ordered: bool,
    largest: Vec<Value>,
    /// If ordered, the latest value of the first column of which all rows have been read.
    whole: Value,
}

impl Driver for QueryDatabaseTable {
    async fn run(&self, cx: &Context) -> Result<()> {
        let isolation = self.isolation.and_then(|level| match level {
            Isolation::None => None,
            Isolation::Uncommitted => Some("READ UNCOMMITTED"),
            Isolation::Committed => Some("READ COMMITTED"),
            Isolation::Repeatable => Some("REPEATABLE READ"),
            Isolation::Serializable => Some("SERIALIZABLE"),
        });
        let format = Format::Avro(AvroCompression::None);
        self.shared().run(&Manner { format, normalizes: self.normalizes, isolation }, cx).await
    }
}

impl Driver for QueryDatabaseTableRecord {
    async fn run(&self, cx: &Context) -> Result<()> {
        let format = Format::Records(self.writer.clone(), self.records);
        self.shared().run(&Manner { format, normalizes: self.normalizes, isolation: None }, cx).await
    }
}

impl Query {
    fn check(&self) -> Result<(), Fault> {
        if self.start == Start::Now && given(&self.growing).is_none() {
            return Err(Fault::invalid("`Start at Current Maximum Values` needs `Maximum-value Columns`"));
        }
        Marks::check(&self.initial)
    }

    async fn run(&self, manner: &Manner, cx: &Context) -> Result<()> {
        while let Some(turn) = Turn::next(cx).await {
            let mut outlet = Outlet::new(turn, self.success, Some(&self.pool.target.uri), cx);
            outlet.split(self.max_rows > 0, self.batch_size);
            let Some(outcome) = cx.unless_stopped(self.poll(manner, &mut outlet, cx)).await else { break };
            if outlet.count() == 0 {
                cx.back_off();
            }
            outlet.end(outcome.map(|state| (Relationship::REMOVE, state)), None).await?;
        }
        Ok(())
    }

    async fn poll(&self, manner: &Manner, outlet: &mut Outlet<'_>, cx: &Context) -> Outcome<State> {
        let custom = given(&self.custom).map(|query| format!("({}\n) AS {}", query.trim_end_matches(';'), self.table));
        let (from, mut connection) = (custom.as_ref().unwrap_or(&self.table), self.pool.lend(self.limit, cx).await?);
        let names = [&*self.table, from, given(&self.growing).unwrap_or_default()];
        let mut marks = Marks::load(names, &self.initial, outlet, &mut connection).await?;
        if self.start == Start::Now && !marks.has_begun {
            marks.advance(&[], from, &mut connection).await?;
            return Ok(marks.state());
        }
        if manner.isolation.is_some() || self.commits_each == Some(false) {
            connection.begin_reading(manner.isolation).await?;
        }
        let is_partial = self.max_rows > 0 && (self.batch_size > 0 || self.max_fragments > 0);
        let is_ordered =
            marks.columns.first().is_some_and(|it| is_partial || matches!(it.kind, Kind::Text | Kind::Other));
        let rows = connection.query(self.statement(from, &marks, is_ordered)).await?;
        if self.put_out(rows, &mut marks, is_ordered, manner, outlet, cx).await? {
            connection.conclude(Ok(())).await?;
        }
        for mark in marks.columns.iter().filter(|mark| !mark.value.is_null()) {
            outlet.set_on_all(&format!("maxvalue.{}", bare(&mark.sql)), &postgres_text(&mark.value));
        }
        if self.max_rows > 0 {
            outlet.set_on_all("fragment.count", &outlet.count().to_string());
        }
        Ok(marks.state())
    }

    fn statement(&self, from: &str, marks: &Marks, is_ordered: bool) -> Statement {
        let (dialect, mut values) = (self.pool.target.dialect, vec![]);
        let mut conditions = marks.beyond(|value| {
            values.push(value.clone());
            "?".into()
        });
        conditions.extend(given(&self.condition).map(|condition| format!("({}\n)", dialect.shield(condition))));
        let mut sql = dialect.shield(&format!("SELECT {} FROM {from}", given(&self.columns).unwrap_or("*")));
        if !conditions.is_empty() {
            sql += &format!(" WHERE {}", conditions.join(" AND "));
        }
        if let Some(first) = marks.columns.first().filter(|_| is_ordered) {
            // Once there is a maximum, no later run would find the nulls.
            let nulls = if dialect == Dialect::Postgres && first.value.is_null() { " NULLS FIRST" } else { "" };
            sql += &format!(" ORDER BY {}{nulls}", first.sql);
        }
        Statement::new(sql, values)
    }

    /// Says whether it read all of the result.
    async fn put_out(
        &self,
        mut rows: Rows<'_>,
        marks: &mut Marks,
        is_ordered: bool,
        Manner { format, normalizes, .. }: &Manner,
        outlet: &mut Outlet<'_>,
        cx: &Context,
    ) -> Outcome<bool> {
        let (columns, target) = (rows.next_result().await?.unwrap_or_default(), &self.pool.target);
        let decimal = (self.precision.into(), self.scale.into());
        let typing = Typing { normalizes: *normalizes, is_logical: self.is_logical, decimal };
        let mut layout = format.lay_out(&columns, typing, &target.zone, &self.table)?;
        let (places, identifier) = (marks.places(&columns, target.dialect)?, fragments::identifier(cx));
        let mut progress =
            Progress { largest: vec![Value::Null; places.len()], places, is_ordered, whole: Value::Null };
        while rows.peek().await?.is_some() {
            if self.max_fragments > 0 && outlet.count() == self.max_fragments {
                return Ok(false);
            }
            let (is_last, mut output) = (outlet.count() + 1 == self.max_fragments, format.begin(&layout, &(), cx)?);
            while let Some(row) = rows.next().await? {
                progress.pass(&row);
                output.push(layout.record(row)?).await?;
                cx.breathe().await;
                let is_tied = progress.look_ahead(rows.peek().await?);
                if self.max_rows > 0 && output.count() >= self.max_rows && !(is_last && is_tied) {
                    break;
                }
            }
            let (written, index) = (output.finish().await?, outlet.count());
            let file = outlet.add(written.content.clone()).await?;
            format.label(&written, file, [self.row_count, self.mime_type]).set(self.table_name, &self.table);
            if self.max_rows > 0 {
                file.set(self.identifier, &identifier).set_number(self.index, index);
            }
            // The rows to come may have smaller values in the other columns, so those move only at the end.
            match rows.peek().await? {
                Some(_) => marks.columns.iter_mut().take(1).for_each(|mark| mark.set(&progress.whole)),
                None => marks.columns.iter_mut().zip(&progress.largest).for_each(|(mark, value)| mark.set(value)),
            }
            outlet.pass_on(|| marks.state()).await?;
        }
        Ok(true)
    }
}

impl Progress {
    fn pass(&mut self, row: &Row) {
        for (rank, (largest, place)) in self.largest.iter_mut().zip(&self.places).enumerate() {
            if rank == 0 && self.is_ordered || compare(&row[*place], largest).is_gt() {
                largest.clone_from(&row[*place]);
            }
        }
    }

    /// Says whether the next row may count as equal to the last, so that `>` cannot tell them apart.
    fn look_ahead(&mut self, next: Option<&Row>) -> bool {
        let Some(next) = next.filter(|_| self.is_ordered) else { return false };
        let is_tied = match (&self.largest[0], &next[self.places[0]]) {
            (Value::Null, _) => return true,
            (Value::Text(last), Value::Text(next)) => last.trim_end().to_lowercase() == next.trim_end().to_lowercase(),
            (last, next) => compare(last, next).is_eq(),
        };
        if !is_tied {
            self.whole.clone_from(&self.largest[0]);
        }
        is_tied
    }
}

fn given(property: &Option<String>) -> Option<&str> {
    property.as_deref().map(str::trim).filter(|text| !text.is_empty())
}
