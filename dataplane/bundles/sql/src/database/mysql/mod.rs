//! MySQL and MariaDB, with prepared statements.

mod options;
mod values;

use super::{Cause, Failure, Feed, Link, Outcome, Reply, Server, Statement};
use futures_util::future::BoxFuture;
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, DriverError, Error, Opts, OptsBuilder};
use values::Conventions;

pub struct Mysql {
    options: Opts,
    /// Whether to do without TLS if the server has none.
    may_be_plain: bool,
    conventions: Conventions,
}

struct Session {
    connection: Conn,
    /// Its address and port, as the server has them.
    client: Option<String>,
    conventions: Conventions,
}

impl Server for Mysql {
    fn connect(&self) -> Reply<'_, Box<dyn Link>> {
        Box::pin(async {
            let mut connection = match Conn::new(self.options.clone()).await {
                Err(Error::Driver(DriverError::NoClientSslFlagFromServer)) if self.may_be_plain => {
                    Conn::new(OptsBuilder::from_opts(self.options.clone()).ssl_opts(None)).await?
                }
                outcome => outcome?,
            };
            let client = client_of(connection.id(), &mut connection).await;
            Ok(Box::new(Session { connection, client, conventions: self.conventions.clone() }) as _)
        })
    }
}

impl Link for Session {
    fn command<'a>(&'a mut self, sql: &'a str) -> Reply<'a, ()> {
        Box::pin(async move { Ok(self.connection.query_drop(sql).await?) })
    }

    fn execute(&mut self, statements: Vec<Statement>) -> Reply<'_, ()> {
        Box::pin(async move {
            for statement in statements {
                self.run(statement).await?;
            }
            Ok(())
        })
    }

    fn generate(&mut self, statement: Statement) -> Reply<'_, Option<String>> {
        Box::pin(async move {
            self.run(statement).await?;
            Ok(self.connection.last_insert_id().map(|key| key.to_string()))
        })
    }

    fn query(&mut self, statement: Statement, mut feed: Feed) -> Reply<'_, ()> {
        Box::pin(async move {
            let values = self.conventions.parameters(statement.values)?;
            let mut results = self.connection.exec_iter(&*statement.sql, values).await?;
            while let Some(described) = results.columns() {
                let columns = Vec::from_iter(described.iter().map(|column| self.conventions.column(column)));
                if !columns.is_empty() {
                    feed.begin(columns.clone()).await?;
                }
                while let Some(row) = results.next().await? {
                    if feed.hold(self.conventions.row(row, &columns)) {
                        feed.flush().await?;
                    }
                }
                feed.flush().await?;
            }
            // A procedure's error may come after its results.
            Ok(results.drop_result().await?)
        })
    }

    fn canceller(&self) -> BoxFuture<'static, ()> {
        let (options, id, client) = (self.connection.opts().clone(), self.connection.id(), self.client.clone());
        Box::pin(async move {
            // After a restart, or behind a balancer, the number may be that of somebody else's connection.
            if let Ok(mut connection) = Conn::new(options).await
                && client.is_some()
                && client_of(id, &mut connection).await == client
            {
                let _ = connection.query_drop(format!("KILL QUERY {id}")).await;
            }
        })
    }

    fn release(&mut self) -> bool {
        !self.connection.is_disconnected()
    }
}

impl Session {
    async fn run(&mut self, statement: Statement) -> Outcome<()> {
        const CANNOT_BE_PREPARED: u16 = 1295;
        let is_plain = statement.values.is_empty();
        match self.connection.exec_drop(&*statement.sql, self.conventions.parameters(statement.values)?).await {
            Err(Error::Server(error)) if error.code == CANNOT_BE_PREPARED && is_plain => {
                self.command(&statement.sql).await
            }
            outcome => Ok(outcome?),
        }
    }
}

async fn client_of(id: u32, connection: &mut Conn) -> Option<String> {
    let sql = format!("SELECT host FROM information_schema.processlist WHERE id = {id}");
    connection.query_first::<mysql_async::Row, _>(sql).await.ok()??.take_opt(0)?.ok()
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        match error {
            Error::Server(answer) => {
                let cause = match answer.code {
                    1969 | 3024 => Cause::Late,
                    // Resources, a shutdown, a lock, a deadlock, a server that only reads, and being killed.
                    1021 | 1037 | 1040 | 1041 | 1047 | 1053 | 1114 | 1205 | 1213 | 1290 | 1317 | 1792 | 1836 | 1927 => {
                        Cause::Transient
                    }
                    _ => Cause::Refused,
                };
                let failure = Failure::new(cause, answer.message);
                Failure { code: Some(answer.code.into()), state: Some(answer.state), ..failure }
            }
            Error::Io(_) | Error::Driver(DriverError::ConnectionClosed) => Failure::new(Cause::Transient, error),
            _ => Failure::refused(error),
        }
    }
}
