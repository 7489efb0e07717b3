//! A connection as a shard sees it. Each call takes it to the offload pool, and brings it back.

use super::{ConnectionPool, Live, Rows};
use crate::database::{Cause, Column, Failure, Feed, Link, Outcome, Reply, Row, Statement};
use crate::sql::Dialect;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, LocalBoxFuture, ready};
use penstock_api::Context;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::OwnedSemaphorePermit;

/// Dropping it gives it back to the pool. If it is in a transaction or a call, it is closed instead, which rolls back.
pub struct Connection {
    pool: Arc<ConnectionPool>,
    /// `None` during a call, and after one that broke it.
    live: Option<Live>,
    /// A call that nobody has waited for yet.
    pending: Option<Call<()>>,
    is_in_transaction: bool,
    limit: Duration,
    cx: Context,
    _loan: OwnedSemaphorePermit,
}

/// It is under way. Dropping it cancels its statement.
type Call<T> = LocalBoxFuture<'static, (Live, Outcome<T>)>;

struct Cancellation(Option<BoxFuture<'static, ()>>);

impl Connection {
    pub(super) fn new(
        pool: Arc<ConnectionPool>,
        live: Live,
        loan: OwnedSemaphorePermit,
        limit: Duration,
        cx: &Context,
    ) -> Self {
        let limit =
            [limit, pool.target.answer_timeout].into_iter().filter(|it| !it.is_zero()).min().unwrap_or_default();
        Connection {
            pool,
            live: Some(live),
            pending: None,
            is_in_transaction: false,
            limit,
            cx: cx.clone(),
            _loan: loan,
        }
    }

    pub fn dialect(&self) -> Dialect {
        self.pool.target.dialect
    }

    /// Begins a transaction in which to write.
    pub async fn begin(&mut self) -> Outcome<()> {
        // SQLite waits for its lock only if it takes it first.
        self.begin_with(if self.dialect() == Dialect::Sqlite { "BEGIN IMMEDIATE" } else { "BEGIN" }.into()).await
    }

    /// Begins one at an isolation level such as `READ COMMITTED`. SQLite's are all serializable.
    pub async fn begin_reading(&mut self, level: Option<&str>) -> Outcome<()> {
        self.begin_with(match (self.dialect(), level) {
            (Dialect::Postgres, Some(level)) => format!("BEGIN ISOLATION LEVEL {level}"),
            (Dialect::Mysql, Some(level)) => format!("SET TRANSACTION ISOLATION LEVEL {level}; BEGIN"),
            _ => "BEGIN".into(),
        })
        .await
    }

    /// Waits for what was sent. Then it commits if that and the outcome are good, and otherwise rolls back.
    pub async fn conclude<T>(mut self, outcome: Outcome<T>) -> Outcome<T> {
        let outcome = self.settle().await.and(outcome);
        if !self.is_in_transaction {
            return outcome;
        }
        let ending = self.command(if outcome.is_ok() { "COMMIT" } else { "ROLLBACK" }.into()).await;
        self.is_in_transaction = ending.is_err();
        outcome.and_then(|value| ending.map(|()| value))
    }

    /// Starts on statements, and does not wait. The next call reports their failure.
    pub async fn send(&mut self, statements: Vec<Statement>) -> Outcome<()> {
        let statements = self.separate(statements)?;
        if !statements.is_empty() {
            self.pending = Some(self.start(|link| link.execute(statements)).await?);
        }
        Ok(())
    }

    /// Runs each only when the one before it has succeeded.
    pub async fn execute(&mut self, statements: Vec<Statement>) -> Outcome<()> {
        for statement in self.separate(statements)? {
            self.call(|link| link.execute(vec![statement])).await?;
        }
        Ok(())
    }

    /// Runs a statement, and gives the key that the database made.
    pub async fn generate(&mut self, statement: Statement) -> Outcome<Option<String>> {
        let mut key = None;
        for statement in self.separate(vec![statement])? {
            key = key.or(self.call(|link| link.generate(statement)).await?);
        }
        Ok(key)
    }

    pub async fn query(&mut self, statement: Statement) -> Outcome<Rows<'_>> {
        let (statements, (feed, pieces)) = (self.separate(vec![statement])?, Feed::new());
        let call = self.start(|link| {
            Box::pin(async move {
                for statement in statements {
                    link.query(statement, feed.clone()).await?;
                }
                Ok(())
            })
        });
        self.pending = Some(call.await?);
        Ok(Rows::new(self, pieces))
    }

    /// The rows of a query that has few.
    pub async fn select(&mut self, statement: Statement) -> Outcome<Vec<Row>> {
        let (mut rows, mut all) = (self.query(statement).await?, vec![]);
        while rows.next_result().await?.is_some() {
            while let Some(row) = rows.next().await? {
                all.push(row);
            }
        }
        Ok(all)
    }

    /// The columns that a list of them would give.
    pub async fn describe(&mut self, list: &str, from: &str) -> Outcome<Vec<Column>> {
        let mut rows = self.query(Statement::plain(&format!("SELECT {list} FROM {from} WHERE 1 = 0"))).await?;
        let columns = rows.next_result().await?.unwrap_or_default();
        rows.next_result().await.map(|_| columns)
    }

    pub(super) async fn settle(&mut self) -> Outcome<()> {
        let Some(call) = self.pending.take() else { return Ok(()) };
        self.finish(call).await
    }

    pub(super) fn abandon(&mut self) {
        self.pending = None;
    }

    pub(super) async fn in_time<T>(&self, answer: impl Future<Output = T>) -> Outcome<T> {
        if self.limit.is_zero() {
            return Ok(answer.await);
        }
        let late = || Failure::new(Cause::Late, format_args!("the database did not answer within {:?}", self.limit));
        self.cx.within(self.limit, answer).await.ok_or_else(late)
    }

    fn separate(&self, statements: Vec<Statement>) -> Outcome<Vec<Statement>> {
        let mut all = Vec::with_capacity(statements.len());
        for statement in statements {
            let before = all.len();
            self.dialect().separate(statement, &mut all);
            if all.len() > before + 1 && !self.pool.target.allows_scripts {
                return Err(Failure::refused(
                    "it has several statements; MySQL takes them with `allowMultiQueries=true`",
                ));
            }
        }
        Ok(all)
    }

    async fn begin_with(&mut self, sql: String) -> Outcome<()> {
        self.is_in_transaction = true;
        self.command(sql).await
    }

    async fn command(&mut self, sql: String) -> Outcome<()> {
        self.call(|link| Box::pin(async move { link.command(&sql).await })).await
    }

    async fn call<T: Send + 'static>(
        &mut self,
        work: impl for<'l> FnOnce(&'l mut dyn Link) -> Reply<'l, T> + Send + 'static,
    ) -> Outcome<T> {
        let call = self.start(work).await?;
        self.finish(call).await
    }

    async fn start<T: Send + 'static>(
        &mut self,
        work: impl for<'l> FnOnce(&'l mut dyn Link) -> Reply<'l, T> + Send + 'static,
    ) -> Outcome<Call<T>> {
        self.settle().await?;
        let mut live = self.live.take().ok_or_else(|| Failure::new(Cause::Transient, "the connection was lost"))?;
        let (pool, cx) = (self.pool.clone(), self.cx.clone());
        let offloaded = async move {
            let mut cancellation = Cancellation(Some(live.link().canceller()));
            let outcome = pool.target.unless_silent(work(live.link())).await;
            cancellation.0 = None;
            (live, outcome)
        };
        let mut call = async move { cx.offload(offloaded).await }.boxed_local();
        Ok(call.as_mut().now_or_never().map_or(call, |ended| ready(ended).boxed_local()))
    }

    async fn finish<T>(&mut self, call: Call<T>) -> Outcome<T> {
        let (live, outcome) = self.in_time(call).await?;
        // Only after the server's own refusal is the connection sure to be in order.
        let is_answer = |it: &Failure| it.cause == Cause::Refused && (it.state.is_some() || it.code.is_some());
        self.live = outcome.as_ref().err().is_none_or(is_answer).then_some(live);
        outcome
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let Some(live) = self.live.take().filter(|_| !self.is_in_transaction) {
            self.pool.take_back(live);
        }
    }
}

impl Drop for Cancellation {
    fn drop(&mut self) {
        const PATIENCE: Duration = Duration::from_secs(10);
        if let (Some(cancel), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(async { tokio::time::timeout(PATIENCE, cancel).await });
        }
    }
}
