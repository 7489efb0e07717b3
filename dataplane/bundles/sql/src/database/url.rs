//! JDBC URLs. No message quotes one, since it may have a password in it.

use super::{Cause, Failure, Link, Outcome, Reply, Server};
use crate::sql::Dialect;
use futures_util::future::{Either, select};
use penstock_api::expression::java_time::Zone;
use penstock_api::{Fault, FromText};
use std::pin::pin;
use std::time::Duration;

/// A database, and how to reach it.
pub struct Target {
    pub dialect: Dialect,
    /// The URL without its parameters, for provenance.
    pub uri: String,
    /// The zone of timestamps that have none.
    pub zone: Zone,
    /// Whether one text may have several statements.
    pub allows_scripts: bool,
    /// The longest wait for an answer. Zero is no limit.
    pub answer_timeout: Duration,
    connect_timeout: Duration,
    server: Box<dyn Server>,
}

/// A database takes the parameters that it knows, and any that is left is refused.
pub struct Url {
    pub dialect: Dialect,
    pub scheme: String,
    /// All between the scheme and the parameters.
    pub place: String,
    pub zone: Zone,
    pub allows_scripts: bool,
    /// Of two with one name, the later counts.
    parameters: Vec<(String, String)>,
}

impl Target {
    /// The URL's own parameters count for more than the properties.
    pub fn new(text: &str, properties: Vec<(String, String)>) -> Result<Target, Fault> {
        const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
        let mut url = Url::parse(text.trim(), properties)?;
        let unit = if url.dialect == Dialect::Postgres { Duration::from_secs(1) } else { Duration::from_millis(1) };
        let mut time = |name| Ok::<_, Fault>(url.parsed::<u32>(name)?.filter(|count| *count > 0).map(|it| unit * it));
        let connect_timeout = time("connectTimeout")?.unwrap_or(CONNECT_TIMEOUT);
        let answer_timeout = time("socketTimeout")?.unwrap_or_default();
        let server = super::open(&mut url)?;
        if let Some((name, _)) = url.parameters.first() {
            return Err(Fault::unsupported(format_args!("the connection parameter `{name:.60}` is not supported")));
        }
        let Url { dialect, scheme, place, zone, allows_scripts, .. } = url;
        let uri = format!("jdbc:{scheme}:{place}");
        Ok(Target { dialect, uri, zone, allows_scripts, answer_timeout, connect_timeout, server })
    }

    pub async fn connect(&self) -> Outcome<Box<dyn Link>> {
        let why = match tokio::time::timeout(self.connect_timeout, self.server.connect()).await {
            Ok(Ok(link)) => return Ok(link),
            Ok(Err(failure)) => failure.error.to_string(),
            Err(_) => format!("there is no answer after {:?}", self.connect_timeout),
        };
        Err(Failure::new(Cause::Unavailable, format_args!("cannot connect to {}: {why}", self.uri)))
    }

    /// Gives up when the server does not answer even a new connection, which tells a hang from a long statement.
    pub async fn unless_silent<T>(&self, reply: Reply<'_, T>) -> Outcome<T> {
        if self.dialect == Dialect::Sqlite {
            return reply.await;
        }
        match select(reply, pin!(self.silence())).await {
            Either::Left((outcome, _)) => outcome,
            Either::Right((failure, _)) => Err(failure),
        }
    }

    async fn silence(&self) -> Failure {
        loop {
            tokio::time::sleep(self.connect_timeout * 2).await;
            if tokio::time::timeout(self.connect_timeout, self.server.connect()).await.is_err() {
                return Failure::new(Cause::Transient, format_args!("{} has gone silent", self.uri));
            }
        }
    }
}

impl Url {
    fn parse(text: &str, mut parameters: Vec<(String, String)>) -> Result<Url, Fault> {
        let parts = text.strip_prefix("jdbc:").and_then(|rest| rest.split_once(':'));
        let (scheme, rest) = parts.ok_or_else(|| Fault::invalid("the URL must be like `jdbc:postgresql://host/db`"))?;
        let dialect = match scheme {
            "postgresql" => Dialect::Postgres,
            "mysql" | "mariadb" => Dialect::Mysql,
            "sqlite" => Dialect::Sqlite,
            _ => {
                let name: String = scheme.chars().take_while(char::is_ascii_alphanumeric).collect();
                let known = "only `postgresql`, `mysql`, `mariadb` and `sqlite` are";
                return Err(Fault::unsupported(format_args!("the database `{name}` is not supported: {known}")));
            }
        };
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        if dialect != Dialect::Sqlite && place.contains(['@', ';', '=']) {
            return Err(Fault::invalid("the URL may have only hosts, ports and a database before its `?`"));
        }
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            // As in Java, a plus is a space, except that MySQL's users write `GMT+8`.
            let value = if dialect == Dialect::Postgres { value.replace('+', " ") } else { value.into() };
            parameters.push((name.into(), unescape(&value)?));
        }
        let (scheme, place, allows_scripts) = (scheme.into(), place.into(), dialect == Dialect::Postgres);
        Ok(Url { dialect, scheme, place, zone: Zone::system(), allows_scripts, parameters })
    }

    /// The hosts with their ports, and the database.
    pub fn addresses(&self, usual_port: u16) -> Result<(Vec<(String, u16)>, String), Fault> {
        let (hosts, database) = match self.place.strip_prefix("//") {
            Some(rest) => rest.split_once('/').unwrap_or((rest, "")),
            None if self.place.contains("//") => return Err(Fault::unsupported("the URL's mode is not supported")),
            None => ("", self.place.trim_start_matches('/')),
        };
        let address = |text: &str| {
            let (host, port) = text.rsplit_once(':').filter(|(_, port)| !port.contains(']')).unwrap_or((text, ""));
            let port = if port.is_empty() { Ok(usual_port) } else { port.parse() };
            let host = if host.is_empty() { "localhost" } else { host.trim_matches(['[', ']']) };
            if host.contains(char::is_whitespace) {
                return Err(Fault::environment("the URL's host has a space in it; fill in the server's address"));
            }
            Ok((host.to_owned(), port.map_err(|_| Fault::invalid("the URL's port is not a number up to 65535"))?))
        };
        Ok((hosts.split(',').map(address).collect::<Result<_, _>>()?, unescape(database)?))
    }

    pub fn take(&mut self, name: &str) -> Option<String> {
        self.parameters.extract_if(.., |(own, _)| own.eq_ignore_ascii_case(name)).last().map(|(_, value)| value)
    }

    pub fn parsed<T: FromText>(&mut self, name: &str) -> Result<Option<T>, Fault> {
        let parse = |text: String| T::from_text(&text).map_err(|cause| Fault::invalid(cause).context(name));
        self.take(name).map(parse).transpose()
    }

    /// With no value it is true.
    pub fn flag(&mut self, name: &str) -> Result<Option<bool>, Fault> {
        self.choice(name, &[("true", true), ("", true), ("1", true), ("false", false), ("0", false)])
    }

    /// Any other value is refused.
    pub fn choice<T: Copy>(&mut self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>, Fault> {
        let choose = |text: String| {
            let found = choices.iter().find(|choice| choice.0.eq_ignore_ascii_case(&text)).map(|choice| choice.1);
            found
                .ok_or_else(|| Fault::unsupported(format_args!("the connection parameter `{name}` cannot be `{text}`")))
        };
        self.take(name).map(choose).transpose()
    }

    /// Accepts a parameter only with a value that says what is done anyway.
    pub fn only(&mut self, name: &str, values: &[&str]) -> Result<(), Fault> {
        self.choice(name, &Vec::from_iter(values.iter().map(|value| (*value, ())))).map(drop)
    }

    /// Accepts parameters that only tune a JDBC driver. The names are between spaces.
    pub fn tuning(&mut self, names: &str) {
        names.split_whitespace().for_each(|name| drop(self.take(name)));
    }
}

fn unescape(text: &str) -> Result<String, Fault> {
    let bytes = Vec::from_iter(percent_encoding::percent_decode_str(text));
    String::from_utf8(bytes).map_err(|_| Fault::invalid("an escape in the URL is not UTF-8"))
}
