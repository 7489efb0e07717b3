//! One connection to one of the three databases. All of this runs on the offload pool.

mod column;
mod failure;
mod feed;
mod mysql;
mod postgres;
mod sqlite;
mod url;

pub use column::{Column, Kind};
pub use failure::{Cause, Failure, Outcome};
pub use feed::{Feed, Piece, Row, weight};
pub use url::Target;

use futures_util::future::BoxFuture;
use penstock_api::Fault;
use penstock_record::Value;
use std::sync::Arc;

pub type Reply<'a, T> = BoxFuture<'a, Outcome<T>>;

/// SQL with JDBC's `?`, and a value for each.
#[derive(Clone)]
pub struct Statement {
    pub sql: Arc<str>,
    pub values: Vec<Value>,
    /// The types that the user gave the values. With none, the server works them out.
    pub kinds: Vec<Kind>,
}

impl Statement {
    pub fn new(sql: impl Into<Arc<str>>, values: Vec<Value>) -> Statement {
        Statement { sql: sql.into(), values, kinds: vec![] }
    }

    pub fn plain(sql: &str) -> Statement {
        Statement::new(sql, vec![])
    }
}

/// What opens connections.
pub trait Server: Send + Sync {
    fn connect(&self) -> Reply<'_, Box<dyn Link>>;
}

/// An open connection. A statement that reaches it is a single one. It must be dropped on the offload pool.
pub trait Link: Send {
    /// For a statement that has no values and is not worth preparing, such as `COMMIT`.
    fn command<'a>(&'a mut self, sql: &'a str) -> Reply<'a, ()>;

    /// Runs them in order. Outside a transaction, those after one that fails may still run.
    fn execute(&mut self, statements: Vec<Statement>) -> Reply<'_, ()>;

    /// Runs a statement, and gives the key that the database made for its row.
    fn generate(&mut self, statement: Statement) -> Reply<'_, Option<String>>;

    fn query(&mut self, statement: Statement, feed: Feed) -> Reply<'_, ()>;

    /// What tells the server to give up the statement that is running.
    fn canceller(&self) -> BoxFuture<'static, ()>;

    /// Gets ready for the next borrower, and says whether it is still of use.
    fn release(&mut self) -> bool;
}

fn open(url: &mut url::Url) -> Result<Box<dyn Server>, Fault> {
    use crate::sql::Dialect;
    Ok(match url.dialect {
        Dialect::Postgres => Box::new(postgres::Postgres::new(url)?),
        Dialect::Mysql => Box::new(mysql::Mysql::new(url)?),
        Dialect::Sqlite => Box::new(sqlite::Sqlite::new(url)?),
    })
}
