use super::outlet::{Outlet, State};
use crate::database::{Cause, Outcome, Statement};
use crate::pool::{Connection, ConnectionPool};
use crate::sql::Dialect;
use crate::turns::Turn;
use penstock_api::{Attribute, Component, Content, Context, Driver, List, Relationship, Result, Service};
use penstock_record::{Field, Record, RecordWriter, Schema, Type, Value};
use std::sync::Arc;
use std::time::Duration;

/// Lists a database's tables, each once, or again after Refresh Interval.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.ListDatabaseTables", input = Forbidden, placement = OneShard)]
pub struct ListDatabaseTables {
    /// The database.
    #[property("Database Connection Pooling Service", was = "list-db-tables-db-connection")]
    pool: Service<ConnectionPool>,
    /// The name of the database to list. Without it, MySQL lists all of them.
    #[property("Catalog", was = "list-db-tables-catalog")]
    catalog: Option<String>,
    /// A `LIKE` pattern for the schema, which in MySQL is the database.
    #[property("Schema Pattern", was = "list-db-tables-schema-pattern")]
    schema_pattern: Option<String>,
    /// A `LIKE` pattern for the table.
    #[property("Table Name Pattern", was = "list-db-tables-name-pattern")]
    name_pattern: Option<String>,
    /// Such as `TABLE`, `VIEW`, `PARTITIONED TABLE` and `SYSTEM TABLE`. Empty is all.
    #[property("Table Types", was = "list-db-tables-types", default = "TABLE")]
    types: List,
    /// Whether each table's rows are counted. A table that cannot be counted is not listed.
    #[property("Include Count", was = "list-db-include-count", default = "false")]
    counts: bool,
    /// With it, one FlowFile has a record for each table.
    #[property("Record Writer", was = "record-writer")]
    writer: Option<Service<dyn RecordWriter>>,
    /// How long until a table is listed again. Zero is never.
    #[property("Refresh Interval", was = "list-db-refresh-interval", default = "0 sec")]
    refresh: Duration,
    /// The listing.
    success: Relationship,
    /// The table's name.
    #[writes("db.table.name")]
    name: Attribute,
    /// Its database, in MySQL.
    #[writes("db.table.catalog")]
    table_catalog: Attribute,
    /// Its schema, in PostgreSQL.
    #[writes("db.table.schema")]
    table_schema: Attribute,
    /// Those together, with dots.
    #[writes("db.table.fullname")]
    full_name: Attribute,
    /// Its type.
    #[writes("db.table.type")]
    kind: Attribute,
    /// Its comment.
    #[writes("db.table.remarks")]
    remarks: Attribute,
    /// How many rows it has, with Include Count.
    #[writes("db.table.count")]
    rows: Attribute,
    /// How many tables a Record Writer wrote.
    #[writes("record.count")]
    records: Attribute,
    /// The writer's media type.
    #[writes("mime.type")]
    mime_type: Attribute,
}

// Each gives a table's name, catalog, schema, type and remarks, and takes a catalog and the two patterns.
const POSTGRES: &str = "\
    SELECT relname, NULL, nspname, \
        CASE WHEN nspname LIKE 'pg\\_temp%' THEN 'TEMPORARY ' \
            WHEN nspname LIKE 'pg\\_%' OR nspname = 'information_schema' THEN 'SYSTEM ' ELSE '' END \
        || CASE relkind WHEN 'r' THEN 'TABLE' WHEN 'p' THEN 'PARTITIONED TABLE' WHEN 'v' THEN 'VIEW' \
            WHEN 'm' THEN 'MATERIALIZED VIEW' WHEN 'f' THEN 'FOREIGN TABLE' WHEN 'S' THEN 'SEQUENCE' \
            WHEN 'c' THEN 'TYPE' WHEN 't' THEN 'TOAST TABLE' ELSE 'INDEX' END, \
        obj_description(c.oid, 'pg_class') \
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace \
    WHERE current_database() = coalesce(?, current_database()) AND nspname LIKE ? AND relname LIKE ? ORDER BY 4, 3, 1";
const MYSQL: &str = "\
    SELECT table_name, table_schema, NULL, \
        concat(if(table_schema IN ('mysql', 'information_schema', 'performance_schema', 'sys'), 'SYSTEM ', ''), \
            if(table_type LIKE '%VIEW', 'VIEW', if(table_type = 'SEQUENCE', 'SEQUENCE', 'TABLE'))), \
        table_comment \
    FROM information_schema.tables \
    WHERE table_schema = coalesce(?, table_schema) AND table_schema LIKE ? AND table_name LIKE ? ORDER BY 4, 2, 1";
const SQLITE: &str = "\
    SELECT name, NULL, NULL, iif(name GLOB 'sqlite_*', 'SYSTEM ', '') || upper(type), NULL FROM sqlite_schema \
    WHERE type IN ('table', 'view') AND coalesce(?, 'main') = 'main' AND 'main' LIKE ? AND name LIKE ? ESCAPE '\\' \
    ORDER BY 4, 1";

/// A value for each of [`FIELDS`].
type Entry = [Value; 7];

const FIELDS: [&str; 7] = ["tableName", "catalog", "schemaName", "fullName", "tableType", "remarks", "rowCount"];

impl Driver for ListDatabaseTables {
    async fn run(&self, cx: &Context) -> Result<()> {
        while let Some(turn) = Turn::next(cx).await {
            let mut outlet = Outlet::new(turn, self.success, Some(&self.pool.target.uri), cx);
            let outcome = async {
                let (entries, state) = self.list(&outlet, cx).await?;
                self.put_out(entries, &mut outlet, cx).await?;
                Ok((Relationship::REMOVE, state))
            };
            let Some(outcome) = cx.unless_stopped(outcome).await else { break };
            outlet.end(outcome, None).await?;
        }
        Ok(())
    }
}

impl ListDatabaseTables {
    async fn list(&self, outlet: &Outlet<'_>, cx: &Context) -> Outcome<(Vec<Entry>, State)> {
        let mut connection = self.pool.lend(Duration::ZERO, cx).await?;
        let sql = match connection.dialect() {
            Dialect::Postgres => POSTGRES,
            Dialect::Mysql => MYSQL,
            Dialect::Sqlite => SQLITE,
        };
        let pattern = |given: &Option<String>| given.as_deref().unwrap_or("%").into();
        let values = vec![self.catalog.as_deref().into(), pattern(&self.schema_pattern), pattern(&self.name_pattern)];
        let (now, mut entries, mut state) = (cx.wall_ms(), vec![], vec![]);
        let is_due = |listed: i64| !self.refresh.is_zero() && now.abs_diff(listed) >= self.refresh.as_millis() as u64;
        for row in connection.select(Statement::new(sql, values)).await? {
            let text = |place: usize| (!row[place].is_null()).then(|| row[place].text().into_owned());
            let parts = Vec::from_iter([1, 2, 0].into_iter().filter_map(text));
            let (full_name, kind) = (parts.join("."), row[3].text());
            if !self.types.is_empty() && !self.types.iter().any(|wanted| wanted.eq_ignore_ascii_case(&kind))
                || !outlet.state(&full_name).and_then(|listed| listed.parse().ok()).is_none_or(is_due)
            {
                continue;
            }
            let count = match self.count(&parts, &mut connection).await {
                Err(failure) if failure.cause == Cause::Refused => {
                    cx.error(failure.error.context(format_args!("`{full_name}` cannot be counted")));
                    continue;
                }
                count => count?,
            };
            let [name, catalog, schema, kind, remarks] = [0, 1, 2, 3, 4].map(|place| text(place).as_deref().into());
            entries.push([name, catalog, schema, full_name.as_str().into(), kind, remarks, count]);
            state.push((full_name, now.to_string()));
        }
        Ok((entries, state))
    }

    async fn count(&self, parts: &[String], connection: &mut Connection) -> Outcome<Value> {
        if !self.counts {
            return Ok(Value::Null);
        }
        let table = Vec::from_iter(parts.iter().map(|part| connection.dialect().quote(part))).join(".");
        let rows = connection.select(Statement::plain(&format!("SELECT COUNT(*) FROM {table}"))).await?;
        Ok(rows.into_iter().flatten().next().unwrap_or(Value::Null))
    }

    async fn put_out(&self, entries: Vec<Entry>, outlet: &mut Outlet<'_>, cx: &Context) -> Result<()> {
        let keys =
            [self.name, self.table_catalog, self.table_schema, self.full_name, self.kind, self.remarks, self.rows];
        match &self.writer {
            _ if entries.is_empty() => cx.back_off(),
            None => {
                for entry in entries {
                    let file = outlet.add(Content::default()).await?;
                    keys.iter().zip(entry).filter(|it| !it.1.is_null()).for_each(|it| _ = file.set(*it.0, it.1.text()));
                }
            }
            Some(writer) => {
                let field = |name| Field::new(name, if name == "rowCount" { Type::Long } else { Type::String });
                let schema = Arc::new(Schema::new(FIELDS.map(field).into()));
                let mut output = writer.write(&schema, &(), cx)?;
                for entry in entries {
                    output.push(&Record::with_values(schema.clone(), entry.into())).await?;
                }
                let written = output.finish().await?;
                written.label(outlet.add(written.content.clone()).await?, [self.records, self.mime_type]);
            }
        }
        Ok(())
    }
}
