//! PostgreSQL. Values go out as text, so the server parses every type, and come back in binary.

mod any_name;
mod decode;
mod options;

use super::{Cause, Column, Failure, Feed, Kind, Link, Outcome, Reply, Server, Statement};
use crate::sql::{Dialect, postgres_text};
use bytes::BytesMut;
use futures_util::future::{BoxFuture, ready};
use futures_util::{FutureExt, TryStreamExt};
use penstock_api::Error;
use penstock_record::Value;
use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;

use tokio::task::AbortHandle;
use tokio_postgres::types::{Format, IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, Config, Statement as Prepared};
use tokio_postgres_rustls::MakeRustlsConnect;

pub struct Postgres {
    config: Config,
    tls: MakeRustlsConnect,
    /// The server's settings for each new connection.
    settings: Vec<(&'static str, String)>,
    /// The type of a value that the user calls text.
    text: Type,
}

struct Session {
    client: Client,
    socket: AbortHandle,

    tls: MakeRustlsConnect,
    text: Type,
    /// Only for one borrower, since a change to a table makes them stale.
    prepared: HashMap<(Arc<str>, Vec<Kind>), Prepared>,
    table_names: HashMap<u32, Option<String>>,
}

#[derive(Debug)]
struct Parameter<'v>(&'v Value);

impl Server for Postgres {
    fn connect(&self) -> Reply<'_, Box<dyn Link>> {
        Box::pin(async {
            let (client, socket) = self.config.connect(self.tls.clone()).await?;
            let session = Session {
                client,
                socket: tokio::spawn(socket).abort_handle(),

                tls: self.tls.clone(),
                text: self.text.clone(),
                prepared: HashMap::new(),
                table_names: HashMap::new(),
            };
            for (name, value) in &self.settings {
                session.client.execute("SELECT set_config($1, $2, false)", &[name, value]).await?;
            }
            Ok(Box::new(session) as _)
        })
    }
}

impl Link for Session {
    fn command<'a>(&'a mut self, sql: &'a str) -> Reply<'a, ()> {
        Box::pin(async { Ok(self.client.batch_execute(sql).await?) })
    }

    fn execute(&mut self, statements: Vec<Statement>) -> Reply<'_, ()> {
        const MAX_PREPARED: usize = 64;
        Box::pin(async move {
            let mut answers = vec![];
            for statement in &statements {
                let key = (statement.sql.clone(), statement.kinds.clone());
                if !self.prepared.contains_key(&key) {
                    // An earlier failure would make this one fail too, and hide the cause.
                    finish(&mut answers).await?;
                    if self.prepared.len() >= MAX_PREPARED {
                        self.prepared.clear();
                    }
                    let prepared = prepare(&self.client, &self.text, statement).await?;
                    self.prepared.insert(key.clone(), prepared);
                }
                let (client, prepared) = (&self.client, self.prepared[&key].clone());
                let mut answer =
                    async move { client.execute_raw(&prepared, parameters(&statement.values)).await }.boxed();
                // The first poll sends it, so all are on their way, in order, before any answer is awaited.
                answers.push(answer.as_mut().now_or_never().map_or(answer, |outcome| ready(outcome).boxed()));
            }
            finish(&mut answers).await
        })
    }

    fn generate(&mut self, mut statement: Statement) -> Reply<'_, Option<String>> {
        Box::pin(async move {
            let dialect = Dialect::Postgres;
            if dialect.is_change(&statement.sql) && !dialect.has_word(&statement.sql, "RETURNING") {
                statement.sql = format!("{}\nRETURNING *", statement.sql).into();
            }
            let prepared = self.prepare_query(&statement).await?.0;
            let (mut rows, mut key) =
                (pin!(self.client.query_raw(&prepared, parameters(&statement.values)).await?), None);
            while let Some(row) = rows.try_next().await? {
                if key.is_none() {
                    key = decode::row(&row)?.first().map(|value| postgres_text(value).into_owned());
                }
            }
            Ok(key)
        })
    }

    fn query(&mut self, statement: Statement, mut feed: Feed) -> Reply<'_, ()> {
        Box::pin(async move {
            let (prepared, original) = self.prepare_query(&statement).await?;
            let mut columns = Vec::from_iter(original.columns().iter().map(decode::column));
            if let Some(table) = original.columns().first().and_then(|column| column.table_oid()) {
                self.name_table(table, &mut columns[0]).await?;
            }
            let mut rows = pin!(self.client.query_raw(&prepared, parameters(&statement.values)).await?);
            if !columns.is_empty() {
                feed.begin(columns).await?;
            }
            while let Some(row) = rows.try_next().await? {
                if !row.is_empty() && feed.hold(decode::row(&row)?) {
                    feed.flush().await?;
                }
            }
            feed.flush().await
        })
    }

    fn canceller(&self) -> BoxFuture<'static, ()> {
        let (token, tls) = (self.client.cancel_token(), self.tls.clone());
        Box::pin(async move { drop(token.cancel_query(tls).await) })
    }

    fn release(&mut self) -> bool {
        self.prepared.clear();
        !self.client.is_closed()
    }
}

impl Session {
    /// The statement to run, and the one that was given. They differ if the server has to print a column as text.
    async fn prepare_query(&mut self, statement: &Statement) -> Outcome<(Prepared, Prepared)> {
        let original = prepare(&self.client, &self.text, statement).await?;
        if original.columns().iter().all(|column| decode::is_known(column.type_())) {
            return Ok((original.clone(), original));
        }
        let names = Vec::from_iter((0..original.columns().len()).map(|place| format!("c{place}")));
        let shown =
            original.columns().iter().zip(&names).map(|(column, name)| match decode::is_known(column.type_()) {
                true => name.clone(),
                false => format!("CASE WHEN num_nulls({name}) = 0 THEN concat({name}) END"),
            });
        let (names, shown) = (names.join(", "), Vec::from_iter(shown).join(", "));
        let sql = format!("WITH printed ({names}) AS ({}\n) SELECT {shown} FROM printed", statement.sql);
        let printing = prepare(&self.client, &self.text, &Statement { sql: sql.into(), ..statement.clone() }).await;
        Ok((printing.map_err(|failure| failure.context("cast the columns of rare types to text"))?, original))
    }

    async fn name_table(&mut self, table: u32, column: &mut Column) -> Outcome<()> {
        const MAX_NAMES: usize = 1000;
        if !self.table_names.contains_key(&table) {
            let row =
                self.client.query_opt("SELECT relname FROM pg_catalog.pg_class WHERE oid = $1", &[&table]).await?;
            if self.table_names.len() >= MAX_NAMES {
                self.table_names.clear();
            }
            self.table_names.insert(table, row.and_then(|row| row.try_get(0).ok()));
        }
        column.table.clone_from(&self.table_names[&table]);
        Ok(())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // It gets a moment to say goodbye. Left alone, it would read all of an abandoned result, or wait for ever.
        let socket = self.socket.clone();
        let close = async move {
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
            socket.abort();
        };
        tokio::spawn(close);
    }
}

async fn prepare(client: &Client, text: &Type, statement: &Statement) -> Outcome<Prepared> {
    let types = statement.kinds.iter().map(|kind| match kind {
        Kind::Boolean => Type::BOOL,
        Kind::Int => Type::INT4,
        Kind::Long => Type::INT8,
        Kind::Float => Type::FLOAT4,
        Kind::Double => Type::FLOAT8,
        Kind::Decimal(_) => Type::NUMERIC,
        Kind::Bytes => Type::BYTEA,
        Kind::Text => text.clone(),
        _ => Type::UNKNOWN,
    });
    Ok(client
        .prepare_typed(&crate::sql::numbered(&statement.sql, statement.values.len()), &Vec::from_iter(types))
        .await?)
}

async fn finish(answers: &mut Vec<BoxFuture<'_, Result<u64, tokio_postgres::Error>>>) -> Outcome<()> {
    for answer in answers.drain(..) {
        answer.await?;
    }
    Ok(())
}

fn parameters(values: &[Value]) -> Vec<Parameter<'_>> {
    values.iter().map(Parameter).collect()
}

impl ToSql for Parameter<'_> {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        out.extend_from_slice(postgres_text(self.0).as_bytes());
        Ok(if self.0.is_null() { IsNull::Yes } else { IsNull::No })
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Failure {
        /// The starts of SQLSTATEs: the connection, a conflict, resources, a shutdown, a lock, a standby, the system.
        const TRANSIENT: [&str; 7] = ["08", "40", "53", "57P", "55P03", "25006", "58"];
        let Some(answer) = error.as_db_error() else {
            let is_io = std::error::Error::source(&error).is_some_and(|source| source.is::<std::io::Error>());
            let cause = if error.is_closed() || is_io { Cause::Transient } else { Cause::Refused };
            return Failure::new(cause, Error::from(error));
        };
        let state = answer.code().code();
        let cause = match state {
            "57014" => Cause::Late,
            // The server says this of a statement that has too few values.
            "08P01" => Cause::Refused,
            _ if TRANSIENT.iter().any(|start| state.starts_with(start)) => Cause::Transient,
            _ => Cause::Refused,
        };
        Failure { state: Some(state.into()), ..Failure::new(cause, answer.to_string().replace('\n', " ")) }
    }
}
