use super::{Access, ConnectionPool, Limit, Rules};
use penstock_api::{Component, ControllerService, Dynamic, Fault, Interfaces, Secret};
use std::time::Duration;

/// The same pool as DBCPConnectionPool, with Hikari's properties. It looks at idle connections every 30 seconds.
#[derive(Component)]
#[component(
    name = "HikariCPConnectionPool",
    nifi = "org.apache.nifi.dbcp.HikariCPConnectionPool",
    restricted = [ReadFiles, WriteFiles],
    dynamic_secrets
)]
#[tuning("Database Driver Class Name", was = "hikaricp-driver-classname", because = "the URL chooses the driver")]
#[tuning(
    "Database Driver Locations",
    was = ["hikaricp-driver-locations", "Database Driver Location(s)"],
    because = "the drivers are built in"
)]
#[unsupported("Kerberos User Service", was = "hikaricp-kerberos-user-service", because = "Kerberos is not spoken")]
pub struct HikariCpConnectionPool {
    /// A JDBC URL, as for DBCPConnectionPool.
    #[property("Database Connection URL", was = "hikaricp-connection-url", expression = Environment)]
    url: String,
    /// Whom to log in as.
    #[property("Database User", was = "hikaricp-username", expression = Environment)]
    user: Option<String>,
    /// That user's password.
    #[property("Password", was = "hikaricp-password", expression = Environment)]
    password: Option<Secret>,
    /// How long to wait for a connection while all are in use. Zero is for ever.
    #[property("Max Wait Time", was = "hikaricp-max-wait-time", default = "500 millis", expression = Environment)]
    max_wait: Limit<Duration>,
    /// How many connections may be open.
    #[property("Max Total Connections", was = "hikaricp-max-total-conns", default = "10", expression = Environment)]
    max_total: Limit<u16>,
    /// A query that must succeed before each use of a connection.
    #[property("Validation Query", was = "hikaricp-validation-query", expression = Environment)]
    validation: Option<String>,
    /// How many connections are kept ready. Further ones are closed after ten idle minutes.
    #[property("Minimum Idle Connections", was = "hikaricp-min-idle-conns", default = "10", expression = Environment)]
    min_idle: u16,
    /// The age at which a connection is no longer used. `-1` is never.
    #[property("Max Connection Lifetime", was = "hikaricp-max-conn-lifetime", default = "-1", expression = Environment)]
    lifetime: Limit<Duration>,
    /// A parameter as the URL may have it. A `SENSITIVE.` before its name is left out.
    #[dynamic(expression = Environment)]
    parameters: Dynamic<String>,
}

impl ControllerService for HikariCpConnectionPool {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        let rules = Rules {
            max_wait: Limit(self.max_wait.positive()),
            max_total: self.max_total.count(),
            validation: self.validation.filter(|sql| !sql.trim().is_empty()),
            min_idle: self.min_idle.into(),
            max_idle: self.max_total.count(),
            lifetime: self.lifetime,
            sweep_period: Limit(Some(Duration::from_secs(30))),
            idle_time: Limit(None),
            soft_idle_time: Limit(Some(Duration::from_secs(600))),
        };
        let Self { url, user, password, parameters, .. } = self;
        ConnectionPool::provide(Access { url, user, password, parameters }, rules, interfaces)
    }
}
