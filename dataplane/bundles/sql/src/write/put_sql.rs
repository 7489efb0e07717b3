use super::delivery::{Batch, Routes, Sink, Unit, apart};
use super::fragments::{Gathered, Gathering, identifier};
use crate::database::{Failure, Outcome, Statement, weight};
use crate::pool::{Connection, ConnectionPool};
use crate::sql::{bind, read_text};
use crate::turns::overlap;
use penstock_api::{
    Attribute, Component, Context, Driver, Expr, Fault, FlowFile, Placement, Relationship, Result, Service,
};
use std::num::NonZero;
use std::time::Duration;

/// Runs each FlowFile's SQL, with the values of `sql.args.N.type`, `.value` and `.format` for its placeholders.
///
/// Limits: 64 MB for a statement, and 256 MB and 200,000 fragments for a transaction.
#[derive(Component)]
#[component(
    name = "PutSQL",
    nifi = "org.apache.nifi.processors.standard.PutSQL",
    placement_by = PutSql::shards,
    check = PutSql::check
)]
pub struct PutSql {
    /// The database.
    #[property("JDBC Connection Pool")]
    pool: Service<ConnectionPool>,
    /// The SQL. Without it, the content is. What an expression gives becomes SQL as it is, so put values in a `?`.
    #[property("SQL Statement", was = "putsql-sql-statement")]
    statement: Option<Expr>,
    /// Whether FlowFiles with one `fragment.identifier` wait for each other, and run in order as one transaction.
    #[property("Support Fragmented Transactions", default = "true")]
    gathers: bool,
    /// Whether each statement runs outside a transaction, as some must.
    #[property("Database Session AutoCommit", was = "database-session-autocommit", default = "false")]
    commits_each: bool,
    /// How long fragments wait for the next of their transaction, before they fail. Without it, for ever.
    #[property("Transaction Timeout")]
    patience: Option<Duration>,
    /// The most FlowFiles, or fragmented transactions, in one transaction.
    #[property("Batch Size", default = "100")]
    batch_size: NonZero<usize>,
    /// Whether to set `sql.generated.key`, for which each statement waits for its answer.
    #[property("Obtain Generated Keys", default = "false")]
    wants_keys: bool,
    /// Whether a FlowFile that fails stays at the head of the queue, so that none overtakes it.
    #[property("Rollback On Failure", was = "rollback-on-failure", default = "false")]
    holds: bool,
    /// FlowFiles whose SQL is committed.
    success: Relationship,
    /// Those that met a deadlock, a timeout or a lost connection. While there is no connection, they stay queued.
    retry: Relationship,
    /// Those whose SQL or values are refused.
    #[relationship(failure)]
    failure: Relationship,
    /// The key that the database made for the row. In PostgreSQL, it is the row's first column.
    #[writes("sql.generated.key")]
    generated_key: Attribute,
    /// Why it failed.
    #[writes("error.message")]
    message: Attribute,
    /// MySQL's or SQLite's number for the error.
    #[writes("error.code")]
    code: Attribute,
    /// The error's SQLSTATE.
    #[writes("error.sql.state")]
    state: Attribute,
}

impl Driver for PutSql {
    async fn run(&self, cx: &Context) -> Result<()> {
        let mut gathering = Gathering::default();
        overlap(async || self.gather(&mut gathering, cx).await, async |batch| self.deliver(batch, cx).await).await
    }

    fn key(&self, file: &FlowFile) -> Result<Option<String>> {
        Ok(identifier(file).map(str::to_owned))
    }
}

impl Sink for PutSql {
    fn routes(&self) -> Routes<'_> {
        let PutSql { success, retry, failure, holds, .. } = *self;
        Routes { success, retry, failure, holds, uri: &self.pool.target.uri }
    }

    async fn send(&self, units: &mut [Unit], cx: &Context) -> Outcome<()> {
        let statements = self.statements(units, cx).await?;
        let mut connection = self.pool.lend(Duration::ZERO, cx).await?;
        let outcome = self.execute(statements, &mut connection).await;
        for (file, key) in units.iter_mut().flatten().zip(connection.conclude(outcome).await?) {
            key.map(|key| file.set(self.generated_key, key));
        }
        Ok(())
    }

    fn explain(&self, file: &mut FlowFile, failure: &Failure) {
        file.set(self.message, failure.error.to_string());
        failure.code.map(|code| file.set_number(self.code, code));
        failure.state.as_ref().map(|state| file.set(self.state, state));
    }
}

impl PutSql {
    fn shards(&self) -> Placement {
        if self.gathers { Placement::ByKey } else { Placement::EveryShard }
    }

    fn check(&mut self) -> Result<(), Fault> {
        let why = "`Database Session AutoCommit` rules out `Support Fragmented Transactions` and `Rollback On Failure`";
        if self.commits_each && (self.gathers || self.holds) { Err(Fault::invalid(why)) } else { Ok(()) }
    }

    async fn gather(&self, gathering: &mut Gathering, cx: &Context) -> Option<Batch> {
        const BATCH_BYTES: u64 = 16 << 20;
        let deadline = gathering.oldest().zip(self.patience).map(|(came, patience)| came.saturating_add(patience));
        let (mut session, mut units, mut bytes) = (cx.input(deadline).await?, vec![], 0);
        let permit = cx.unless_stopped(cx.permit()).await?;
        while units.len() < self.batch_size.get()
            && bytes < BATCH_BYTES
            && let Some(file) = session.take()
        {
            bytes += file.size();
            match if self.gathers { gathering.add(file, &mut session, cx.now()) } else { Gathered::Whole(vec![file]) } {
                Gathered::Waiting => cx.breathe().await,
                Gathered::Whole(unit) => units.push(unit),
                Gathered::Broken(unit, failure) => {
                    self.reject(&mut session, unit, &failure, cx);
                    break;
                }
            }
        }
        let since = self.patience.and_then(|patience| cx.now().checked_sub(patience));
        while let Some((unit, failure)) = gathering.give_up(since, &mut session) {
            self.reject(&mut session, unit, &failure, cx);
        }
        cx.share_input();
        Some(Batch { session, units, permit })
    }

    async fn statements(&self, units: &[Unit], cx: &Context) -> Outcome<Vec<Statement>> {
        const MAX_BYTES: usize = 256 << 20;
        let (dialect, mut statements, mut bytes) = (self.pool.target.dialect, vec![], 0);
        for file in units.iter().flatten() {
            let sql = match &self.statement {
                Some(statement) => statement.eval(file)?,
                None => read_text(file).await?,
            };
            if units.len() > 1 && (self.commits_each || !dialect.is_change(&sql)) {
                return Err(apart());
            }
            let statement = statements.push_mut(bind(&sql, dialect, |name| file.get(name))?);
            bytes += sql.len() + statement.values.iter().map(weight).sum::<usize>();
            if bytes > MAX_BYTES {
                return Err(Failure::refused(format_args!("its transaction is larger than {} MB", MAX_BYTES >> 20)));
            }
            cx.breathe().await;
        }
        Ok(statements)
    }

    /// Gives the generated keys, if they are wanted.
    async fn execute(&self, statements: Vec<Statement>, connection: &mut Connection) -> Outcome<Vec<Option<String>>> {
        if !self.commits_each {
            connection.begin().await?;
        }
        let mut keys = vec![];
        if self.wants_keys {
            for statement in statements {
                keys.push(connection.generate(statement).await?);
            }
        } else if self.commits_each {
            connection.execute(statements).await?;
        } else {
            connection.send(statements).await?;
        }
        Ok(keys)
    }
}
