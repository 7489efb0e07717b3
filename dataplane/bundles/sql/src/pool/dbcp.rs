use super::{Access, ConnectionPool, Limit, Rules};
use penstock_api::{Component, ControllerService, Dynamic, Fault, Interfaces, Secret};
use std::time::Duration;

/// Keeps connections to a PostgreSQL, MySQL, MariaDB or SQLite database. See `docs/connectors/sql.md`.
#[derive(Component)]
#[component(
    name = "DBCPConnectionPool",
    nifi = "org.apache.nifi.dbcp.DBCPConnectionPool",
    restricted = [ReadFiles, WriteFiles],
    dynamic_secrets
)]
#[tuning("Database Driver Class Name", because = "the URL chooses the driver")]
#[tuning(
    "Database Driver Locations",
    was = ["database-driver-locations", "Database Driver Location(s)", "Database Driver Jar Url"],
    because = "the drivers are built in"
)]
#[unsupported("Password Source", unless = ["PASSWORD"], because = "there is no password provider")]
#[unsupported("Database Password Provider", because = "there is no password provider")]
#[unsupported(
    "Kerberos User Service",
    was = ["kerberos-user-service", "kerberos-credentials-service", "kerberos-principal", "kerberos-password"],
    because = "Kerberos is not spoken"
)]
pub struct DbcpConnectionPool {
    /// Such as `jdbc:postgresql://host:5432/db?sslmode=verify-full`, `jdbc:mysql://host/db` or `jdbc:sqlite:file.db`.
    #[property("Database Connection URL", expression = Environment)]
    url: String,
    /// Whom to log in as.
    #[property("Database User", expression = Environment)]
    user: Option<String>,
    /// That user's password.
    #[property("Password", expression = Environment)]
    password: Option<Secret>,
    /// How long to wait for a connection while all are in use. `-1` is for ever.
    #[property("Max Wait Time", default = "500 millis", expression = Environment)]
    max_wait: Limit<Duration>,
    /// How many connections may be in use. `-1` is no limit.
    #[property("Max Total Connections", default = "8", expression = Environment)]
    max_total: Limit<u16>,
    /// A query that must succeed before each use of a connection. Without it, one that has been idle gets `SELECT 1`.
    #[property("Validation Query", was = ["Validation-query", "Validation query"], expression = Environment)]
    validation: Option<String>,
    /// How many connections each eviction run leaves ready.
    #[property("Minimum Idle Connections", was = "dbcp-min-idle-conns", default = "0", expression = Environment)]
    min_idle: u16,
    /// How many connections may stay open unused. `-1` is no limit.
    #[property("Maximum Idle Connections", was = "dbcp-max-idle-conns", default = "8", expression = Environment)]
    max_idle: Limit<u16>,
    /// The age at which a connection is no longer used. `-1` is never.
    #[property(
        "Maximum Connection Lifetime",
        was = ["dbcp-max-conn-lifetime", "Max Connection Lifetime"],
        default = "-1",
        expression = Environment
    )]
    lifetime: Limit<Duration>,
    /// How often idle connections are looked at. `-1` is never.
    #[property(
        "Time Between Eviction Runs",
        was = "dbcp-time-between-eviction-runs",
        default = "-1",
        expression = Environment
    )]
    sweep_period: Limit<Duration>,
    /// An eviction run closes the connections that have been idle for so long.
    #[property(
        "Minimum Evictable Idle Time",
        was = "dbcp-min-evictable-idle-time",
        default = "30 mins",
        expression = Environment
    )]
    idle_time: Limit<Duration>,
    /// The same, but it leaves Minimum Idle Connections open.
    #[property(
        "Soft Minimum Evictable Idle Time",
        was = "dbcp-soft-min-evictable-idle-time",
        default = "-1",
        expression = Environment
    )]
    soft_idle_time: Limit<Duration>,
    /// A parameter as the URL may have it, such as `sslpassword`. A `SENSITIVE.` before its name is left out.
    #[dynamic(expression = Environment)]
    parameters: Dynamic<String>,
}

impl ControllerService for DbcpConnectionPool {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        let Self {
            url, user, password, parameters, max_wait, lifetime, sweep_period, idle_time, soft_idle_time, ..
        } = self;
        let rules = Rules {
            max_total: self.max_total.count(),
            validation: self.validation.filter(|sql| !sql.trim().is_empty()),
            min_idle: self.min_idle.into(),
            max_idle: self.max_idle.count(),
            max_wait,
            lifetime,
            sweep_period,
            idle_time,
            soft_idle_time,
        };
        ConnectionPool::provide(Access { url, user, password, parameters }, rules, interfaces)
    }
}
