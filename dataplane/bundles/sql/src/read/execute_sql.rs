use super::layout::{Format, Typing};
use super::outlet::Outlet;
use crate::database::{Outcome, Statement};
use crate::pool::{Connection, ConnectionPool};
use crate::sql::{bind, listed_statements, read_text};
use crate::turns::{Turn, overlap};
use penstock_api::expression::Scope;
use penstock_api::{
    Attribute, Choice, Context, Driver, Dynamic, Error, Expr, Fault, Relationship, Result, Service, fragments,
};
use penstock_record::RecordWriter;
use penstock_records::AvroCompression;
use std::time::Duration;

const RECORD_NAME: &str = "NiFi_ExecuteSQL_Record";

twins! {
    #[tuning("Fetch Size", was = "esql-fetch-size", unless = "0", because = "results always stream")]
    struct Execution {
        /// The database.
        #[property("Database Connection Pooling Service")]
        pool: Service<ConnectionPool>,
        /// Statements to run first on the same connection, between semicolons. `\;` is one that does not separate.
        #[property("SQL Pre-Query", was = "sql-pre-query")]
        before: Option<Expr>,
        /// The SQL, with a `?` for each value. Without it, the FlowFile's content is the SQL.
        #[property("SQL Query", was = "SQL select query")]
        query: Option<Expr>,
        /// Statements to run after it has succeeded.
        #[property("SQL Post-Query", was = "sql-post-query")]
        after: Option<Expr>,
        /// The longest wait for the database. Zero is no limit.
        #[property("Max Wait Time", default = "0 seconds")]
        limit: Expr<Duration>,
        /// Whether decimals, dates, times and timestamps have those types. Otherwise they are text.
        #[property("Use Avro Logical Types", was = "dbf-user-logical-types", default = "false")]
        is_logical: bool,
        /// The digits of a decimal whose column declares none.
        #[property("Default Decimal Precision", was = "dbf-default-precision", default = "10")]
        precision: Expr<u16>,
        /// Its digits after the point.
        #[property("Default Decimal Scale", was = "dbf-default-scale", default = "0")]
        scale: Expr<u16>,
        /// The most rows in one FlowFile. Zero is no limit.
        #[property("Max Rows Per FlowFile", was = ["esql-max-rows", "Max Rows Per Flow File"], default = "0")]
        max_rows: Expr<u64>,
        /// How many FlowFiles go on at a time while the query runs. With zero, all go at its end.
        #[property("Output Batch Size", was = "esql-output-batch-size", default = "0")]
        batch_size: Expr<usize>,
        /// Without it, the query and the statements around it are one transaction.
        #[property("Set Auto Commit", was = "esql-auto-commit", default = "true")]
        commits_each: bool,
        /// `sql.args.N.type`, `.value` or `.format`, for a FlowFile that lacks that attribute.
        #[dynamic]
        arguments: Dynamic<String>,
        /// The results, with the attributes of the FlowFile that asked for them.
        success: Relationship,
        /// FlowFiles whose SQL is refused or takes too long. While the database cannot be reached, they stay queued.
        #[relationship(failure)]
        _failure: Relationship,
        /// How many rows it has.
        #[writes("executesql.row.count")]
        row_count: Attribute,
        /// The sum of the next two.
        #[writes("executesql.query.duration")]
        duration: Attribute,
        /// The milliseconds until the first row.
        #[writes("executesql.query.executiontime")]
        execution_time: Attribute,
        /// The milliseconds that its rows took.
        #[writes("executesql.query.fetchtime")]
        fetch_time: Attribute,
        /// Which of the query's results it is, from 0.
        #[writes("executesql.resultset.index")]
        result_index: Attribute,
        /// Why it failed.
        #[writes("executesql.error.message")]
        message: Attribute,
        /// The FlowFile that asked.
        #[writes("input.flowfile.uuid")]
        input_uuid: Attribute,
        /// With Max Rows Per FlowFile, the same for all of one query.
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

    /// Runs SQL, and makes Avro of its results. With no connection leading to it, it runs on its schedule.
    #[component(
        name = "ExecuteSQL",
        nifi = "org.apache.nifi.processors.standard.ExecuteSQL",
        input = Allowed,
        calls_out,
        dynamic_secrets,
        check = (|it: &mut Self| it.shared().check())
    )]
    pub struct ExecuteSql {
        /// Whether characters that Avro does not allow in a name become `_`. Otherwise they are an error.
        #[property(
            "Normalize Table and Column Names",
            was = ["dbf-normalize", "Normalize Table/Column Names"],
            default = "false"
        )]
        normalizes: bool,
        /// How the Avro's blocks are compressed.
        #[property("Compression Format", was = "compression-format", default = "NONE")]
        compression: AvroCompression,
        /// What a FlowFile holds after SQL that has no result, such as an `UPDATE`.
        #[property("Content Output Strategy", default = "EMPTY")]
        leftover: Leftover,
    }

    /// Runs SQL, and writes its results as records. With no connection leading to it, it runs on its schedule.
    #[component(
        name = "ExecuteSQLRecord",
        nifi = "org.apache.nifi.processors.standard.ExecuteSQLRecord",
        input = Allowed,
        calls_out,
        dynamic_secrets,
        check = (|it: &mut Self| it.shared().check())
    )]
    pub struct ExecuteSqlRecord {
        /// What writes the rows.
        #[property("Record Writer", was = "esqlrecord-record-writer")]
        writer: Service<dyn RecordWriter>,
        /// Whether characters that Avro does not allow in a name become `_`.
        #[property("Normalize Table/Column Names", was = "esqlrecord-normalize", default = "false")]
        normalizes: bool,
        /// How many records there are.
        #[writes("record.count")]
        records: Attribute,
    }
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Leftover {
    /// A result with no rows.
    #[choice("EMPTY", "Empty")]
    Empty,
    /// What it held before.
    #[choice("ORIGINAL", "Original")]
    Original,
}

/// What the two differ in.
struct Manner {
    format: Format,
    normalizes: bool,
    leftover: Leftover,
}

impl Driver for ExecuteSql {
    async fn run(&self, cx: &Context) -> Result<()> {
        let format = Format::Avro(self.compression);
        self.shared().run(&Manner { format, normalizes: self.normalizes, leftover: self.leftover }, cx).await
    }
}

impl Driver for ExecuteSqlRecord {
    async fn run(&self, cx: &Context) -> Result<()> {
        let format = Format::Records(self.writer.clone(), self.records);
        self.shared().run(&Manner { format, normalizes: self.normalizes, leftover: Leftover::Empty }, cx).await
    }
}

impl Execution {
    fn check(&self) -> Result<(), Fault> {
        let stray = self.arguments.iter().find(|(name, _)| !name.starts_with("sql.args."));
        stray.map_or(Ok(()), |(name, _)| {
            Err(Fault::invalid(format_args!("`{name}` is no property, and no `sql.args.`")))
        })
    }

    async fn run(&self, manner: &Manner, cx: &Context) -> Result<()> {
        let work = async |turn| {
            let mut outlet = Outlet::new(turn, self.success, Some(&self.pool.target.uri), cx);
            let outcome = self.execute(manner, &mut outlet, cx).await;
            outlet.end(outcome.map(|to| (to, vec![])), Some(self.message)).await
        };
        overlap(async || Turn::next(cx).await, work).await
    }

    /// Gives where the input goes.
    async fn execute(&self, manner: &Manner, outlet: &mut Outlet<'_>, cx: &Context) -> Outcome<Relationship> {
        let (statement, scope) = (self.statement(outlet).await?, outlet.scope());
        let (before, after) = (listed_statements(&self.before, scope)?, listed_statements(&self.after, scope)?);
        let decimal = (self.precision.eval(scope)?.into(), self.scale.eval(scope)?.into());
        let typing = Typing { normalizes: manner.normalizes, is_logical: self.is_logical, decimal };
        let mut connection = self.pool.lend(self.limit.eval(scope)?, cx).await?;
        let work = async {
            if !self.commits_each {
                connection.begin_reading(None).await?;
            }
            connection.execute(before).await?;
            self.put_out(statement, &mut connection, (&manner.format, typing), outlet, cx).await?;
            connection.execute(after).await
        };
        let outcome = work.await;
        connection.conclude(outcome).await?;
        if outlet.count() > 0 {
            return Ok(Relationship::REMOVE);
        }
        if manner.leftover == Leftover::Empty || outlet.input().is_none() {
            let layout = manner.format.lay_out(&[], typing, &self.pool.target.zone, RECORD_NAME)?;
            let written = manner.format.begin(&layout, outlet.scope(), cx)?.finish().await?;
            let keys = [self.row_count, self.mime_type];
            match outlet.input() {
                Some(input) => written.replace(input, keys),
                None => _ = written.label(outlet.add(written.content.clone()).await?, keys),
            }
        }
        Ok(self.success)
    }

    async fn statement(&self, outlet: &mut Outlet<'_>) -> Result<Statement> {
        let input = outlet.input().map(|file| &*file);
        let sql = match (&self.query, input) {
            (Some(query), _) => query.eval(input.map_or(&() as &dyn Scope, |file| file))?,
            (None, Some(file)) => read_text(file).await?,
            (None, None) => return Err(Error::data("it needs an `SQL Query`, or a connection that brings one")),
        };
        let property = |name: &str| self.arguments.iter().find(|own| own.0 == name).map(|own| &*own.1);
        bind(&sql, self.pool.target.dialect, |name| input.and_then(|file| file.get(name)).or_else(|| property(name)))
    }

    async fn put_out(
        &self,
        statement: Statement,
        connection: &mut Connection,
        (format, typing): (&Format, Typing),
        outlet: &mut Outlet<'_>,
        cx: &Context,
    ) -> Outcome<()> {
        let (max_rows, batch_size) = (self.max_rows.eval(outlet.scope())?, self.batch_size.eval(outlet.scope())?);
        let (identifier, asker) = (fragments::identifier(cx), outlet.input().map(|file| file.uuid().to_owned()));
        let millis_since = |start: Duration| (cx.now() - start).as_millis() as u64;
        outlet.split(max_rows > 0, batch_size);
        let (began, mut rows, mut result, mut execution_ms) = (cx.now(), connection.query(statement).await?, 0, None);
        while let Some(columns) = rows.next_result().await? {
            let mut layout = format.lay_out(&columns, typing, &self.pool.target.zone, RECORD_NAME)?;
            rows.peek().await?;
            let execution_ms = *execution_ms.get_or_insert(millis_since(began));
            loop {
                let (began, mut output) = (cx.now(), format.begin(&layout, outlet.scope(), cx)?);
                while (max_rows == 0 || output.count() < max_rows)
                    && let Some(row) = rows.next().await?
                {
                    output.push(layout.record(row)?).await?;
                    cx.breathe().await;
                }
                let (written, index, fetch_ms) = (output.finish().await?, outlet.count(), millis_since(began));
                let file = outlet.add(written.content.clone()).await?;
                format.label(&written, file, [self.row_count, self.mime_type]).set_number(self.result_index, result);
                file.set_number(self.execution_time, execution_ms).set_number(self.fetch_time, fetch_ms);
                file.set_number(self.duration, execution_ms + fetch_ms);
                asker.iter().for_each(|uuid| _ = file.set(self.input_uuid, uuid));
                if max_rows > 0 {
                    file.set(self.identifier, &identifier).set_number(self.index, index);
                }
                outlet.pass_on(Vec::new).await?;
                if rows.peek().await?.is_none() {
                    break;
                }
            }
            result += 1_u64;
        }
        if max_rows > 0 {
            outlet.set_on_all("fragment.count", &outlet.count().to_string());
        }
        Ok(())
    }
}
