//! The connections to one database, which all shards share.

mod connection;
mod dbcp;
mod hikari;
mod rows;

pub use connection::Connection;
pub use dbcp::DbcpConnectionPool;
pub use hikari::HikariCpConnectionPool;
pub use rows::Rows;

use crate::database::{Cause, Failure, Link, Outcome, Statement, Target};
use penstock_api::{Context, Dynamic, Fault, FromText, Interfaces, Secret};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, Once, Weak};
use std::time::{Duration, Instant};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

/// It opens no connection until one is wanted.
pub struct ConnectionPool {
    pub target: Target,
    rules: Rules,
    /// One for each connection that may be lent.
    loans: Arc<Semaphore>,
    /// The one that was used last is at the back.
    idle: Mutex<VecDeque<Live>>,
    sweeper: Once,
    own: Weak<ConnectionPool>,
}

struct Rules {
    max_wait: Limit<Duration>,
    max_total: usize,
    validation: Option<String>,
    min_idle: usize,
    max_idle: usize,
    lifetime: Limit<Duration>,
    sweep_period: Limit<Duration>,
    idle_time: Limit<Duration>,
    /// The same, for those beyond `min_idle`.
    soft_idle_time: Limit<Duration>,
}

/// An amount, or a negative number for none.
#[derive(Clone, Copy)]
struct Limit<T>(Option<T>);

struct Live {
    /// `None` only while it is dropped.
    link: Option<Box<dyn Link>>,
    runtime: Handle,
    opened: Instant,
    used: Instant,
}

/// What a pool's properties say about reaching the database.
struct Access {
    url: String,
    user: Option<String>,
    password: Option<Secret>,
    parameters: Dynamic<String>,
}

impl ConnectionPool {
    /// A connection that was alive a moment ago, on which no wait for the server exceeds `limit`, unless that is zero.
    pub async fn lend(&self, limit: Duration, cx: &Context) -> Outcome<Connection> {
        /// One that was used so lately is not tested, unless there is a Validation Query.
        const FRESH: Duration = Duration::from_millis(500);
        let loan = self.loans.clone().acquire_owned();
        let loan = match self.rules.max_wait.0 {
            Some(wait) => cx.within(wait, loan).await,
            None => Some(loan.await),
        };
        let busy = || Failure::new(Cause::Unavailable, "no connection came free within the pool's `Max Wait Time`");
        let loan = loan.and_then(Result::ok).ok_or_else(busy)?;
        let is_fresh = |live: &mut Live| {
            self.rules.validation.is_none()
                && live.used.elapsed() < FRESH
                && self.is_young(live)
                && live.link().release()
        };
        let pool = self.own.upgrade().expect("it is only ever in an Arc");
        let (fresh, finder) = (self.idle().pop_back_if(is_fresh), pool.clone());
        let live = match fresh {
            Some(live) => live,
            None => cx.offload(async move { finder.find().await }).await?,
        };
        Ok(Connection::new(pool, live, loan, limit, cx))
    }

    fn provide(access: Access, rules: Rules, interfaces: &mut Interfaces) -> Result<(), Fault> {
        if rules.max_total == 0 {
            return Err(Fault::invalid("`Max Total Connections` cannot be zero"));
        }
        let named = |(name, value): (String, String)| (name.trim_start_matches("SENSITIVE.").into(), value);
        let mut properties = Vec::from_iter(access.parameters.into_iter().map(named));
        properties.extend(access.user.map(|user| ("user".into(), user)));
        properties.extend(access.password.map(|password| ("password".into(), password.expose().clone())));
        let (target, loans) = (Target::new(&access.url, properties)?, Semaphore::new(rules.max_total).into());
        let (idle, sweeper) = (Mutex::default(), Once::new());
        interfaces.add(Arc::new_cyclic(|own| ConnectionPool { target, rules, loans, idle, sweeper, own: own.clone() }));
        Ok(())
    }

    async fn find(&self) -> Outcome<Live> {
        self.sweeper.call_once(|| {
            self.rules.sweep_period.positive().map(|period| tokio::spawn(sweep(self.own.clone(), period)));
        });
        loop {
            let Some(mut live) = self.idle().pop_back() else { break };
            if self.is_young(&live) && self.test(&mut live).await.is_ok() {
                return Ok(live);
            }
        }
        let mut live = self.open().await?;
        if self.rules.validation.is_some() {
            let failed =
                |it: Failure| Failure::new(Cause::Unavailable, it.error.context("the `Validation Query` fails"));
            self.test(&mut live).await.map_err(failed)?;
        }
        Ok(live)
    }

    async fn open(&self) -> Outcome<Live> {
        let link = Some(self.target.connect().await?);
        Ok(Live { link, runtime: Handle::current(), opened: Instant::now(), used: Instant::now() })
    }

    async fn test(&self, live: &mut Live) -> Outcome<()> {
        let mut statements = vec![];
        let sql = self.rules.validation.as_deref().unwrap_or("SELECT 1");
        self.target.dialect.separate(Statement::plain(sql), &mut statements);
        self.target.unless_silent(live.link().execute(statements)).await
    }

    fn take_back(&self, mut live: Live) {
        live.used = Instant::now();
        let mut idle = self.idle();
        if idle.len() < self.rules.max_idle && self.is_young(&live) && live.link().release() {
            idle.push_back(live);
        }
    }

    fn is_young(&self, live: &Live) -> bool {
        self.rules.lifetime.positive().is_none_or(|lifetime| live.opened.elapsed() < lifetime)
    }

    fn idle(&self) -> MutexGuard<'_, VecDeque<Live>> {
        self.idle.lock().expect("no holder panics")
    }
}

/// Closes connections that have been idle for too long, and opens those that should be ready.
async fn sweep(pool: Weak<ConnectionPool>, period: Duration) {
    loop {
        tokio::time::sleep(period).await;
        let Some(pool) = pool.upgrade() else { return };
        let (rules, mut count) = (&pool.rules, pool.idle().len());
        pool.idle().retain_mut(|live| {
            let is_past = |limit: Limit<Duration>| limit.positive().is_some_and(|limit| live.used.elapsed() > limit);
            let is_stale = is_past(rules.idle_time) || count > rules.min_idle && is_past(rules.soft_idle_time);
            let stays = !is_stale && pool.is_young(live) && live.link().release();
            count = count.saturating_sub(usize::from(!stays));
            stays
        });
        while pool.idle().len() < rules.min_idle.min(rules.max_idle).min(pool.loans.available_permits()) {
            let Ok(live) = pool.open().await else { break };
            pool.idle().push_front(live);
        }
    }
}

impl Live {
    fn link(&mut self) -> &mut dyn Link {
        self.link.as_deref_mut().expect("present until dropped")
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        // Closing says goodbye to a server, or writes to SQLite's file, so it is no work for a shard.
        let link = self.link.take();
        self.runtime.spawn_blocking(move || drop(link));
    }
}

impl Limit<Duration> {
    fn positive(self) -> Option<Duration> {
        self.0.filter(|time| !time.is_zero())
    }
}

impl Limit<u16> {
    fn count(self) -> usize {
        self.0.unwrap_or(u16::MAX).into()
    }
}

impl<T: FromText> FromText for Limit<T> {
    fn from_text(text: &str) -> Result<Self, String> {
        let is_negative = text.trim().parse::<i64>().is_ok_and(|number| number < 0);
        (!is_negative).then(|| T::from_text(text)).transpose().map(Limit)
    }
}
