//! A table's real name and columns, from the database's catalog.

use crate::database::{Failure, Kind, Outcome, Row, Statement};
use crate::pool::Connection;
use crate::sql::{Dialect, Name};
use penstock_api::{Error, Expr, FlowFile, Result};
use penstock_record::Value;
use std::time::Duration;

/// How long a description is kept, and so how long a new column may go unnoticed.
pub const LIFETIME: Duration = Duration::from_secs(60);

pub struct Table {
    /// The parts of its name, as the database has them.
    pub parts: Vec<String>,
    pub columns: Vec<TableColumn>,
}

pub struct TableColumn {
    pub name: String,
    pub kind: Kind,
    /// It may not be null, and the database has no value for it.
    pub is_required: bool,
    pub is_key: bool,
}

// Each gives a column's name and type, whether it is required, and whether it is in the primary key.
const POSTGRES: &str = "\
    SELECT attname, coalesce(base.typname, own.typname), attnotnull AND NOT atthasdef AND attidentity = '', \
        coalesce(attnum = ANY (indkey), false) \
    FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_type own ON own.oid = atttypid \
        LEFT JOIN pg_catalog.pg_type base ON base.oid = own.typbasetype \
        LEFT JOIN pg_catalog.pg_index ON indrelid = attrelid AND indisprimary \
    WHERE attrelid = to_regclass(?) AND attnum > 0 AND NOT attisdropped ORDER BY attnum";
const MYSQL: &str = "\
    SELECT column_name, column_type, is_nullable = 'NO' AND column_default IS NULL AND extra = '', column_key = 'PRI' \
    FROM information_schema.columns WHERE table_schema = coalesce(?, database()) AND table_name = ? \
    ORDER BY ordinal_position";
const SQLITE: &str = "\
    SELECT name, type, `notnull` AND dflt_value IS NULL AND NOT (pk > 0 AND upper(type) = 'INTEGER'), pk > 0 \
    FROM pragma_table_info WHERE schema = coalesce(?, 'main') AND arg = ?";

/// The name that a component's catalog, schema and table give for a FlowFile. A quoted property is one part.
pub fn name(properties: [Option<&Expr>; 3], is_quoted: bool, dialect: Dialect, file: &FlowFile) -> Result<Vec<Name>> {
    let mut parts = vec![];
    for (place, property) in properties.iter().enumerate() {
        let text = property.map(|property| property.eval(file)).transpose()?.unwrap_or_default();
        match text.trim() {
            "" if place == properties.len() - 1 => return Err(Error::data("`Table Name` is empty")),
            "" => {}
            _ if is_quoted => parts.push(Name { text, is_quoted }),
            text => parts.extend(dialect.parts(text)),
        }
    }
    Ok(parts)
}

impl Table {
    /// PostgreSQL folds a name with no quotes to lower case. If there is no such table, it is tried as it is spelled.
    pub async fn describe(name: &[Name], connection: &mut Connection) -> Outcome<Table> {
        let dialect = connection.dialect();
        let spelled = Vec::from_iter(name.iter().map(|part| part.text.clone()));
        let fold = |part: &Name| match dialect {
            Dialect::Postgres if !part.is_quoted => part.text.to_ascii_lowercase(),
            _ => part.text.clone(),
        };
        for parts in [name.iter().map(fold).collect(), spelled.clone()] {
            let mut table = Table { parts, columns: vec![] };
            let by_schema = if dialect == Dialect::Mysql { MYSQL } else { SQLITE };
            let statement = match &table.parts[..] {
                _ if dialect == Dialect::Postgres => {
                    Statement::new(POSTGRES, vec![Value::Text(table.sql(dialect, true))])
                }
                [own] => Statement::new(by_schema, vec![Value::Null, own.as_str().into()]),
                [schema, own] => Statement::new(by_schema, vec![schema.as_str().into(), own.as_str().into()]),
                _ => break,
            };
            table.columns = connection.select(statement).await?.iter().map(|row| column(row, dialect)).collect();
            if !table.columns.is_empty() {
                return Ok(table);
            }
        }
        Err(Failure::refused(format_args!("there is no table `{:.200}`", spelled.join("."))))
    }

    pub fn sql(&self, dialect: Dialect, is_quoted: bool) -> String {
        let part = |part: &String| if is_quoted { dialect.quote(part) } else { dialect.spell(part) };
        Vec::from_iter(self.parts.iter().map(part)).join(".")
    }
}

fn column(row: &Row, dialect: Dialect) -> TableColumn {
    let holds = |place: usize| matches!(&*row[place].text(), "true" | "1");
    let kind = match dialect {
        Dialect::Postgres => Kind::of_postgres(&row[1].text()),
        Dialect::Mysql => Kind::of_mysql(&row[1].text()),
        Dialect::Sqlite => Kind::of_sqlite(&row[1].text()),
    };
    TableColumn { name: row[0].text().into(), kind, is_required: holds(2), is_key: holds(3) }
}
