//! Where a cluster is and how to log in to it, as librdkafka's settings.

use super::overrides::Overrides;
use crate::consumer::Reading;
use crate::producer::Writing;
use penstock_api::{Choice, Fault};
use penstock_tls::SslContext;
use rdkafka::ClientConfig;

/// What the connection service provides.
pub struct KafkaConnection {
    pub cluster: Cluster,
    pub reading: Reading,
    pub writing: Writing,
}

/// It has secrets, so it is not `Debug`.
#[derive(Clone)]
pub struct Cluster {
    /// For provenance.
    pub uri: String,
    settings: Vec<(&'static str, String)>,
    overrides: Vec<(&'static str, String)>,
}

pub struct Security<'a> {
    pub protocol: Protocol,
    pub mechanism: Mechanism,
    pub login: Option<(&'a str, &'a str)>,
    pub ssl: Option<&'a SslContext>,
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Protocol {
    /// No TLS, and no login.
    #[choice("PLAINTEXT")]
    Plain,
    /// TLS.
    #[choice("SSL")]
    Ssl,
    /// A login, with no TLS.
    #[choice("SASL_PLAINTEXT")]
    Sasl,
    /// TLS and a login.
    #[choice("SASL_SSL")]
    SaslSsl,
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Mechanism {
    /// The password is sent as it is.
    #[choice("PLAIN")]
    Plain,
    /// The password is proved, with SHA-256.
    #[choice("SCRAM-SHA-256")]
    Scram256,
    /// The same with SHA-512.
    #[choice("SCRAM-SHA-512")]
    Scram512,
    /// Kerberos, OAuth and AWS's IAM, which are refused.
    #[choice("GSSAPI", "OAUTHBEARER", "AWS_MSK_IAM")]
    Other,
}

impl Protocol {
    pub fn has_tls(self) -> bool {
        matches!(self, Protocol::Ssl | Protocol::SaslSsl)
    }

    pub fn has_login(self) -> bool {
        matches!(self, Protocol::Sasl | Protocol::SaslSsl)
    }
}

impl Security<'_> {
    pub const NONE: Security<'static> =
        Security { protocol: Protocol::Plain, mechanism: Mechanism::Other, login: None, ssl: None };
}

impl Cluster {
    pub fn new(brokers: &[String], security: Security<'_>, dynamic: &[(String, String)]) -> Result<Cluster, Fault> {
        let brokers: Vec<&str> = brokers.iter().map(|it| it.rsplit("://").next().unwrap_or(it)).collect();
        let has_port = |broker: &&str| {
            broker.rsplit_once(':').is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok())
        };
        if brokers.is_empty() || !brokers.iter().all(has_port) || brokers.iter().any(|broker| broker.contains('@')) {
            return Err(Fault::invalid("each broker must be a host and a port, such as `localhost:9092`"));
        }
        let Security { protocol, mechanism, login, ssl } = security;
        let overrides = Overrides::parse(dynamic)?;
        let mut settings = vec![
            ("bootstrap.servers", brokers.join(",")),
            ("security.protocol", protocol.to_string()),
            ("client.id", "penstock".into()),
            ("socket.keepalive.enable", "true".into()),
            ("reconnect.backoff.max.ms", "1000".into()),
            ("enable.metrics.push", "false".into()),
        ];
        if protocol.has_login() {
            if mechanism == Mechanism::Other {
                return Err(Fault::unsupported("`SASL Mechanism` must be `PLAIN`, `SCRAM-SHA-256` or `SCRAM-SHA-512`"));
            }
            let login = login.or(overrides.login.as_ref().map(|(user, password)| (&**user, &**password)));
            let (user, password) =
                login.ok_or_else(|| Fault::environment("supply `SASL Username` and `SASL Password`"))?;
            settings.push(("sasl.mechanisms", mechanism.to_string()));
            settings.extend([("sasl.username", user.into()), ("sasl.password", password.into())]);
        }
        if let Some(pem) = ssl.filter(|_| protocol.has_tls()).map(SslContext::pem) {
            if pem.refuses_tls12 {
                return Err(Fault::unsupported("librdkafka cannot be kept from TLS 1.2; set `TLS Protocol` to `TLS`"));
            }
            settings
                .extend(pem.identity.into_iter().flat_map(|it| [("ssl.key.pem", it.0), ("ssl.certificate.pem", it.1)]));
            settings.extend(pem.authorities.map(|text| ("ssl.ca.pem", text)));
        }
        let uri = format!("kafka{}://{}", if protocol.has_tls() { "s" } else { "" }, brokers[0]);
        Ok(Cluster { uri, settings, overrides: overrides.settings })
    }

    /// The same, with a component's own dynamic properties on top.
    pub fn with(&self, dynamic: &[(String, String)]) -> Result<Cluster, Fault> {
        let mut cluster = self.clone();
        cluster.overrides.extend(Overrides::parse(dynamic)?.settings);
        Ok(cluster)
    }

    /// The user's settings win over a client's own.
    pub fn config(&self, own: impl IntoIterator<Item = (&'static str, String)>) -> ClientConfig {
        let all = self.settings.iter().cloned().chain(own).chain(self.overrides.iter().cloned());
        all.map(|(name, value)| (name.to_owned(), value)).collect()
    }
}

/// librdkafka would wait for such a topic to appear, and takes one that starts with `^` for a pattern.
pub fn check_topic(name: &str) -> Result<(), String> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    match is_plain && !matches!(name, "" | "." | "..") && name.len() < 250 {
        true => Ok(()),
        false => Err(format!(
            "{:?} is not a topic, which has 1 to 249 letters, digits, `.`, `_` and `-`",
            name.chars().take(250).collect::<String>()
        )),
    }
}
