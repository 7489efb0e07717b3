use super::mapping::{Mapping, MissingColumn, StrayField, Translation};
use super::plan::{Action, Planner};
use super::table::{self, Table};
use crate::cache::Cache;
use crate::database::Kind;
use crate::pool::ConnectionPool;
use crate::sql::{Name, for_column, plain_text, postgres_text, read_text};
use penstock_api::{
    Attribute, Choice, Component, Context, Error, Expr, FlowFile, Processor, Relationship, Result, Service, fragments,
};
use penstock_record::{Type, Value, json};
use std::cell::OnceCell;
use std::sync::Arc;
use std::time::Duration;

/// Makes a statement for PutSQL of a JSON object, or of each in an array, with its values in `sql.args.` attributes.
///
/// The JSON is read whole, and may have 64 MB. A nested value becomes JSON text.
#[derive(Component)]
#[component(name = "ConvertJSONToSQL", nifi = "org.apache.nifi.processors.standard.ConvertJSONToSQL")]
pub struct ConvertJsonToSql {
    /// The database, which is asked for the table's columns.
    #[property("JDBC Connection Pool")]
    pool: Service<ConnectionPool>,
    /// What the statement does.
    #[property("Statement Type")]
    verb: Verb,
    /// The table.
    #[property("Table Name")]
    table: Expr,
    /// Its database.
    #[property("Catalog Name")]
    catalog: Option<Expr>,
    /// Its schema.
    #[property("Schema Name")]
    schema: Option<Expr>,
    /// Whether a member may differ from its column in case and underscores.
    #[property("Translate Field Names", default = "true")]
    translates: bool,
    /// What happens to a member that has no column.
    #[property("Unmatched Field Behavior", default = "Ignore Unmatched Fields")]
    stray_field: StrayField,
    /// What happens when a column that needs a value has no member. A missing key always fails.
    #[property("Unmatched Column Behavior", default = "Fail on Unmatched Columns")]
    missing_column: MissingColumn,
    /// The columns that find the row to update, between commas. Without it, the primary key.
    #[property("Update Keys")]
    update_keys: Option<Expr>,
    /// Whether all columns' names are quoted, as one that is a keyword needs. An unusual name always is.
    #[property("Quote Column Identifiers", was = ["jts-quoted-identifiers", "Quote Identifiers"], default = "false")]
    quotes_columns: bool,
    /// Whether the table's names are quoted, and taken exactly.
    #[property("Quote Table Identifiers", was = "jts-quoted-table-identifiers", default = "false")]
    quotes_table: bool,
    /// What the names of the attributes start with. `.table` and `.catalog` follow it too.
    #[property("SQL Parameter Attribute Prefix", was = "jts-sql-param-attr-prefix", default = "sql")]
    prefix: Expr,
    /// How many tables' columns are remembered, for a minute or until a failure.
    #[property("Table Schema Cache Size", was = "table-schema-cache-size", default = "100")]
    cache_size: usize,
    /// The statements.
    sql: Relationship,
    /// The JSON.
    original: Relationship,
    /// FlowFiles that are not JSON objects, or that do not suit the table.
    #[relationship(failure)]
    _failure: Relationship,
    /// `text/plain`.
    #[writes("mime.type")]
    mime_type: Attribute,
    /// The same for all statements of one FlowFile, so that PutSQL runs them as one transaction.
    #[writes("fragment.identifier")]
    identifier: Attribute,
    /// Its place among those, from 0.
    #[writes("fragment.index")]
    index: Attribute,
    /// How many they are.
    #[writes("fragment.count")]
    count: Attribute,
    #[state]
    tables: OnceCell<Cache<Vec<Name>, Arc<Table>>>,
}

#[derive(Choice, Clone, Copy)]
enum Verb {
    #[choice("UPDATE")]
    Update,
    #[choice("INSERT")]
    Insert,
    /// It deletes the rows that have all of the object's values.
    #[choice("DELETE")]
    Delete,
    /// One of those.
    #[choice("Use statement.type Attribute")]
    ByAttribute,
}

impl Processor for ConvertJsonToSql {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let tables = self.tables.get_or_init(|| Cache::new(self.cache_size, table::LIFETIME));
        let objects = match json::from_text(&read_text(file).await?, &Type::Any)? {
            Value::Array(objects) => objects,
            object => vec![object],
        };
        let planner = self.planner(tables, file, cx).await?;
        self.convert(&objects, &planner, file, cx).await.inspect_err(|_| tables.clear())?;
        fragments::label(file, cx, [self.identifier, self.count], objects.len() as u64);
        Ok(self.original)
    }
}

impl ConvertJsonToSql {
    async fn planner(
        &self,
        tables: &Cache<Vec<Name>, Arc<Table>>,
        file: &FlowFile,
        cx: &Context,
    ) -> Result<Planner<'_>> {
        let dialect = self.pool.target.dialect;
        let name = table::name(
            [self.catalog.as_ref(), self.schema.as_ref(), Some(&self.table)],
            self.quotes_table,
            dialect,
            file,
        )?;
        let table = match tables.get(&name) {
            Some(table) => table,
            None => {
                let table = Arc::new(Table::describe(&name, &mut self.pool.lend(Duration::ZERO, cx).await?).await?);
                tables.put(name, table.clone());
                table
            }
        };
        let translation = self.translates.then_some((Translation::Underscores, None));
        Ok(Planner {
            table,
            dialect,
            mapping: Mapping { translation, stray_field: self.stray_field, missing_column: self.missing_column },
            update_keys: self.update_keys.as_ref().map(|keys| keys.eval(file)).transpose()?.unwrap_or_default(),
            delete_keys: String::new(),
            quotes: (self.quotes_table, self.quotes_columns),
        })
    }

    async fn convert(&self, objects: &[Value], planner: &Planner<'_>, file: &mut FlowFile, cx: &Context) -> Result<()> {
        let action = match self.verb {
            Verb::Update => Action::Update,
            Verb::Insert => Action::Insert,
            Verb::Delete => Action::Delete,
            Verb::ByAttribute => Action::named(file.get("statement.type").unwrap_or_default())?,
        };
        let prefix = self.prefix.eval(file)?;
        let (table, catalog) = (self.table.eval(file)?, self.catalog.as_ref().map(|it| it.eval(file)).transpose()?);
        for (index, object) in objects.iter().enumerate() {
            let members = Vec::from_iter(object.members());
            if members.is_empty() {
                return Err(Error::data("the JSON must be an object with members, or an array of those"));
            }
            let plan = planner.plan(action, members.iter().map(|member| member.0), cx)?;
            let statement = file.child(self.sql, cx.content(plan.sql.as_bytes()).await?).await?;
            statement
                .set(self.mime_type, "text/plain")
                .set_number(self.index, index)
                .set(&format!("{prefix}.table"), &table);
            catalog.as_ref().map(|catalog| statement.set(&format!("{prefix}.catalog"), catalog));
            for (number, (member, column)) in (1..).zip(&plan.pairs) {
                let (value, kind) = (members[*member].1, &planner.table.columns[*column].kind);
                let name = |part| format!("{prefix}.args.{number}.{part}");
                // What it inherited would otherwise stand in for a null.
                for stale in ["value", "format"].map(name) {
                    statement.get(&stale).is_some().then(|| statement.remove(&stale));
                }
                statement.set_number(&name("type"), kind.jdbc());
                argument(value, kind)?.map(|text| statement.set(&name("value"), text));
            }
            cx.breathe().await;
        }
        Ok(())
    }
}

fn argument(value: &Value, kind: &Kind) -> Result<Option<String>> {
    Ok(Some(match (value, kind) {
        (Value::Missing | Value::Null, _) => return Ok(None),
        (Value::Boolean(truth), _) if kind.is_number() || *kind == Kind::Boolean => u8::from(*truth).to_string(),
        (Value::Array(_), Kind::Array(_)) => postgres_text(&for_column(value, kind, "ascii")?).into(),
        _ => plain_text(value).into(),
    }))
}
