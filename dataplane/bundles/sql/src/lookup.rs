//! The lookup services. Each lookup that is not cached is one query, for which the shard does not wait.

use crate::cache::Cache;
use crate::database::{Kind, Statement};
use crate::pool::ConnectionPool;
use crate::read::{Layout, Typing};
use crate::sql::for_column;
use penstock_api::expression::Scope;
use penstock_api::{Context, ControllerService, Error, Expr, Fault, Interfaces, Result, Service};
use penstock_record::{Lookup, Pending, Value};
use std::sync::Arc;
use std::time::Duration;

twins! {
    #[tuning(
        "Clear Cache on Enabled",
        was = "dbrecord-lookup-clear-cache-on-enabled",
        unless = "true",
        because = "the cache is empty whenever the service starts"
    )]
    struct Source {
        /// The database.
        #[property("Database Connection Pooling Service", was = "dbrecord-lookup-dbcp-service")]
        pool: Service<ConnectionPool>,
        /// The table. What an expression gives is only ever a name.
        #[property("Table Name", was = "dbrecord-lookup-table-name")]
        table: Expr,
        /// The column that must equal the key.
        #[property("Lookup Key Column", was = "dbrecord-lookup-key-column", expression = Environment)]
        key: String,
        /// How many results are kept. A key that is not found is always looked up again.
        #[property("Cache Size", was = "dbrecord-lookup-cache-size", default = "0", expression = Environment)]
        cache_size: usize,
        /// For how long. Without it, or with zero, until the cache is full.
        #[property("Cache Expiration", expression = Environment)]
        lifetime: Option<Duration>,
    }

    /// Looks text up in a table, by the key `key`.
    #[component(nifi = "org.apache.nifi.lookup.db.SimpleDatabaseLookupService")]
    pub struct SimpleDatabaseLookupService {
        /// The column that has the value. A null counts as not found.
        #[property("Lookup Value Column", was = "lookup-value-column")]
        column: Expr,
    }

    /// Looks a row up in a table, by the key `key`.
    #[component(nifi = "org.apache.nifi.lookup.db.DatabaseRecordLookupService")]
    pub struct DatabaseRecordLookupService {
        /// The columns of the record, between commas. Without it, all of them.
        #[property("Lookup Value Columns", was = "dbrecord-lookup-value-columns")]
        columns: Option<Expr>,
        /// The digits of a decimal whose column declares none.
        #[property("Default Decimal Precision", was = "dbf-default-precision", default = "10")]
        precision: Expr<u16>,
        /// Its digits after the point.
        #[property("Default Decimal Scale", was = "dbf-default-scale", default = "0")]
        scale: Expr<u16>,
    }
}

struct Finder {
    source: Source,
    columns: Option<Expr>,
    /// The precision and the scale, if it finds records.
    decimal: Option<(Expr<u16>, Expr<u16>)>,
    /// The type of the key's column, by the table.
    kinds: Cache<String, Kind>,
    /// By the query and the key.
    found: Cache<(String, String), Value>,
}

impl ControllerService for SimpleDatabaseLookupService {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        interfaces.add(self.shared().finder(Some(self.column), None));
        Ok(())
    }
}

impl ControllerService for DatabaseRecordLookupService {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        interfaces.add(self.shared().finder(self.columns, Some((self.precision, self.scale))));
        Ok(())
    }
}

impl Source {
    fn finder(self, columns: Option<Expr>, decimal: Option<(Expr<u16>, Expr<u16>)>) -> Arc<dyn Lookup> {
        let found = Cache::new(self.cache_size, self.lifetime.filter(|it| !it.is_zero()).unwrap_or(Duration::MAX));
        Arc::new(Finder { source: self, columns, decimal, kinds: Cache::new(100, Duration::from_secs(60)), found })
    }
}

impl Lookup for Finder {
    fn finds_text(&self) -> bool {
        self.decimal.is_none()
    }

    fn find<'a>(&'a self, keys: &'a [Value], attributes: &'a dyn Scope, cx: &'a Context) -> Pending<'a, Option<Value>> {
        Box::pin(async move {
            let (Source { pool, table, key: column, .. }, key) = (&self.source, &keys[0]);
            let dialect = pool.target.dialect;
            let columns = self.columns.as_ref().map(|list| dialect.names(list, attributes)).transpose()?;
            let columns = columns.as_deref().filter(|list| !list.is_empty()).unwrap_or("*");
            let name = dialect.names(table, attributes)?;
            if table.constant().is_none() && dialect.items(&name).len() != 1 {
                return Err(Error::data("`Table Name` must be one name"));
            }
            let question =
                (format!("SELECT {columns} FROM {name} WHERE {column} = ? LIMIT 1"), key.text().into_owned());
            let known = self.found.get(&question);
            if known.is_some() || question.1.trim().is_empty() {
                return Ok(known);
            }
            let found = self.ask(&question.0, name, key, attributes, cx).await?;
            Ok(found.inspect(|value| self.found.put(question, value.clone())))
        })
    }
}

impl Finder {
    async fn ask(
        &self,
        sql: &str,
        table: String,
        key: &Value,
        attributes: &dyn Scope,
        cx: &Context,
    ) -> Result<Option<Value>> {
        let mut connection = self.source.pool.lend(Duration::ZERO, cx).await?;
        let kind = match self.kinds.get(&table) {
            Some(kind) => kind,
            None => {
                let kind = connection.describe(&self.source.key, &table).await?.pop().map_or(Kind::Other, |it| it.kind);
                self.kinds.put(table, kind.clone());
                kind
            }
        };
        // No row has a key that its column cannot hold.
        let fits = |key: &Value| kind != Kind::Int || key.as_i64().is_some_and(|number| i32::try_from(number).is_ok());
        let Some(key) = for_column(key, &kind, "ascii").ok().filter(fits) else { return Ok(None) };
        let mut rows = connection.query(Statement::new(sql, vec![key])).await?;
        let (columns, row) = (rows.next_result().await?.unwrap_or_default(), rows.next().await?);
        rows.next_result().await?;
        let Some(row) = row else { return Ok(None) };
        let decimal = match &self.decimal {
            Some((precision, scale)) => (precision.eval(attributes)?.into(), scale.eval(attributes)?.into()),
            None => {
                return Ok(row
                    .first()
                    .filter(|it| !it.is_null())
                    .map(|it| Value::Text(crate::sql::plain_text(it).into())));
            }
        };
        let typing = Typing { normalizes: false, is_logical: true, decimal };
        Ok(Some(Layout::new(&columns, typing, &self.source.pool.target.zone)?.record(row)?.clone().into()))
    }
}
