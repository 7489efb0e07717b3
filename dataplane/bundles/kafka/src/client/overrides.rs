//! The settings of Kafka's Java client that a flow may give as dynamic properties.
//!
//! They are listed, since others would break the order of commits, or have librdkafka read files and load code.

use penstock_api::{Fault, did_you_mean};
use rdkafka::ClientConfig;

/// Those that librdkafka calls the same.
const SAME: &[&str] = &[
    "allow.auto.create.topics",
    "batch.size",
    "check.crcs",
    "client.dns.lookup",
    "client.id",
    "client.rack",
    "connections.max.idle.ms",
    "enable.idempotence",
    "fetch.max.bytes",
    "fetch.min.bytes",
    "group.instance.id",
    "heartbeat.interval.ms",
    "linger.ms",
    "max.in.flight.requests.per.connection",
    "max.partition.fetch.bytes",
    "max.poll.interval.ms",
    "metadata.max.age.ms",
    "partition.assignment.strategy",
    "reconnect.backoff.max.ms",
    "reconnect.backoff.ms",
    "request.timeout.ms",
    "retries",
    "retry.backoff.max.ms",
    "retry.backoff.ms",
    "session.timeout.ms",
    "socket.connection.setup.timeout.ms",
    "transaction.timeout.ms",
];

const RENAMED: &[(&str, &str)] = &[
    ("delivery.timeout.ms", "message.timeout.ms"),
    ("fetch.max.wait.ms", "fetch.wait.max.ms"),
    ("receive.buffer.bytes", "socket.receive.buffer.bytes"),
    ("send.buffer.bytes", "socket.send.buffer.bytes"),
];

const ASSIGNORS: [(&str, &str); 3] = [
    ("RangeAssignor", "range"),
    ("RoundRobinAssignor", "roundrobin"),
    ("CooperativeStickyAssignor", "cooperative-sticky"),
];

#[derive(Default)]
pub struct Overrides {
    pub settings: Vec<(&'static str, String)>,
    /// From `sasl.jaas.config`.
    pub login: Option<(String, String)>,
}

impl Overrides {
    /// Its messages quote no value.
    pub fn parse(dynamic: &[(String, String)]) -> Result<Overrides, Fault> {
        let (mut overrides, known) =
            (Overrides::default(), || SAME.iter().map(|name| (*name, *name)).chain(RENAMED.iter().copied()));
        for (name, value) in dynamic {
            if name == "sasl.jaas.config" {
                let login = option(value, "username").zip(option(value, "password"));
                overrides.login = Some(login.ok_or_else(|| {
                    Fault::unsupported(
                        "`sasl.jaas.config` is read only for a `username` and a `password` in double quotes",
                    )
                })?);
                continue;
            }
            let Some((_, own)) = known().find(|names| names.0 == name) else {
                let hint = did_you_mean(name, known().map(|names| names.0));
                return Err(Fault::unsupported(format_args!(
                    "`{name}` is neither a property nor a client setting that can be given{hint}"
                )));
            };
            let value = match own {
                "partition.assignment.strategy" => value.split(',').map(assignor).collect::<Vec<_>>().join(","),
                _ => value.trim().into(),
            };
            if ClientConfig::new().set(own, &value).create_native_config().is_err() {
                return Err(Fault::invalid(format_args!("`{name}`: librdkafka does not take this value")));
            }
            overrides.settings.push((own, value));
        }
        Ok(overrides)
    }
}

fn assignor(class: &str) -> &str {
    let short = class.rsplit('.').next().unwrap_or(class).trim();
    ASSIGNORS.iter().find(|names| names.0 == short).map_or(short, |names| names.1)
}

/// The value of `name="value"` in an entry of JAAS's, where a backslash escapes the next character.
fn option(entry: &str, name: &str) -> Option<String> {
    let mut rest = entry;
    loop {
        let (before, after) = rest.split_once('"')?;
        let (mut value, mut characters) = (String::new(), after.chars());
        loop {
            match characters.next()? {
                '"' => break,
                '\\' => value.push(characters.next()?),
                other => value.push(other),
            }
        }
        if before.trim_end().strip_suffix('=')?.split_whitespace().next_back() == Some(name) {
            return Some(value);
        }
        rest = characters.as_str();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_login_among_quotes() {
        let entry = r#"org.Module required password = "a \" username=\"b\\" username="me";"#;
        assert_eq!(option(entry, "username").unwrap(), "me");
        assert_eq!(option(entry, "password").unwrap(), r#"a " username="b\"#);
        assert_eq!(option(r#"org.Module required username="me"#, "username"), None);
    }
}
