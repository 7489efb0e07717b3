use super::cluster::Cluster;
use penstock_api::{Choice, Component, ControllerService, Dynamic, Fault, Interfaces, List, Secret, Service};
use penstock_tls::SslContext;
use penstock_web::{Address, Client, HeaderMap, ProxyConfiguration, Timeouts, authorization, set_header};
use std::sync::Arc;
use std::time::Duration;

const NO_SNIFFING: &str = "only the hosts that are listed are called";

/// A cluster of Elasticsearch or OpenSearch. Requests go to one host, and to the next when that one fails.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.elasticsearch.ElasticSearchClientServiceImpl", dynamic_secrets)]
#[unsupported(
    "OAuth2 Access Token Provider",
    was = "el-cs-oauth2-token-provider",
    because = "there is no provider of tokens"
)]
#[unsupported("JWT Shared Secret", was = "jwt-shared-secret", because = "`JWT` is not supported")]
#[unsupported("Character Set", was = ["el-cs-charset", "Charset"], unless = "UTF-8", because = "JSON is UTF-8")]
#[unsupported(
    "Strict Deprecation",
    was = "el-cs-strict-deprecation",
    unless = "false",
    because = "documents that were stored would count as failed"
)]
#[tuning("Send Meta Header", was = "el-cs-send-meta-header", unless = ["true", "false"])]
#[tuning("Node Selector", was = "el-cs-node-selector", unless = "ANY", because = NO_SNIFFING)]
#[tuning("Sniff Cluster Nodes", was = "el-cs-sniff-cluster-nodes", unless = "false", because = NO_SNIFFING)]
#[tuning("Sniff on Failure", was = "el-cs-sniff-failure", unless = "false", because = NO_SNIFFING)]
#[tuning("Sniffer Interval", was = "el-cs-sniffer-interval", unless = "5 mins", because = NO_SNIFFING)]
#[tuning("Sniffer Request Timeout", was = "el-cs-sniffer-request-timeout", unless = "1 sec", because = NO_SNIFFING)]
#[tuning("Sniffer Failure Delay", was = "el-cs-sniffer-failure-delay", unless = "1 min", because = NO_SNIFFING)]
#[tuning("Retry timeout", was = "el-cs-retry-timeout", unless = "60000")]
pub struct ElasticSearchClientServiceImpl {
    /// The hosts' URLs, between commas.
    #[property("HTTP Hosts", was = "el-cs-http-hosts", expression = Environment)]
    hosts: List<Address>,
    /// What comes before the path of each request, for a proxy in front of the cluster.
    #[property("Path Prefix", was = "el-cs-path-prefix", default = "")]
    prefix: String,
    /// How the cluster learns who calls.
    #[property("Authorization Scheme", was = "authorization-scheme", default = "BASIC")]
    scheme: Scheme,
    /// The user. Without one, `BASIC` sends nothing.
    #[property("Username", was = "el-cs-username", expression = Environment, when = scheme == Scheme::Basic)]
    user: Option<String>,
    /// The user's password.
    #[property("Password", was = "el-cs-password", expression = Environment, when = user.is_some(), required)]
    password: Option<Secret>,
    /// The id of an API key.
    #[property("API Key ID", was = "api-key-id", when = scheme == Scheme::ApiKey, required)]
    key_id: Option<String>,
    /// The key, not encoded.
    #[property("API Key", was = "api-key", when = scheme == Scheme::ApiKey, required)]
    key: Option<Secret>,
    /// The user on whose behalf to act.
    #[property("Run As User", was = "el-cs-run-as-user", expression = Environment)]
    run_as: Option<String>,
    /// Whom to trust, if not the system's authorities, and the key to show.
    #[property("SSL Context Service", was = "el-cs-ssl-context-service")]
    tls: Option<Service<SslContext>>,
    /// An HTTP proxy.
    #[property("Proxy Configuration Service", was = "proxy-configuration-service")]
    proxy: Option<Service<ProxyConfiguration>>,
    /// How many milliseconds connecting may take.
    #[property("Connect Timeout", was = ["el-cs-connect-timeout", "Connect timeout"], default = "5000")]
    connect_ms: u32,
    /// How many milliseconds a host may be silent.
    #[property("Read Timeout", was = "el-cs-socket-timeout", default = "60000")]
    silence_ms: u32,
    /// What becomes of members that are null or empty, in records and in updates.
    #[property("Suppress Null and Empty Values", was = "el-cs-suppress-nulls", default = "always-suppress")]
    nulls: Nulls,
    /// Whether requests are compressed with gzip.
    #[property("Enable Compression", was = "el-cs-enable-compression", default = "false")]
    compresses: bool,
    /// Headers for every request.
    #[dynamic(expression = Environment)]
    headers: Dynamic<String>,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Scheme {
    /// It does not.
    #[choice("NONE")]
    None,
    /// By the key in the SSL context.
    #[choice("PKI")]
    Certificate,
    /// By a user and a password.
    #[choice("BASIC")]
    Basic,
    /// By an API key.
    #[choice("API_KEY", "API Key")]
    ApiKey,
    /// By a token, which is refused.
    #[choice("JWT")]
    Token,
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Nulls {
    /// They are sent.
    #[choice("never-suppress", "Never Suppress")]
    Kept,
    /// They are left out.
    #[choice("always-suppress", "Always Suppress")]
    Pruned,
}

impl ControllerService for ElasticSearchClientServiceImpl {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        match self.scheme {
            _ if self.hosts.is_empty() => return Err(Fault::invalid("`HTTP Hosts` needs at least one URL")),
            Scheme::Token => return Err(Fault::unsupported("`JWT` is not supported; use an API key")),
            Scheme::Certificate if self.tls.is_none() => {
                return Err(Fault::invalid("`PKI` needs an `SSL Context Service`"));
            }
            _ => {}
        }
        let credentials = match (self.user.zip(self.password), self.key_id.zip(self.key)) {
            (Some((user, password)), _) => authorization("Basic", &user, password.expose()),
            (_, Some((id, key))) => authorization("ApiKey", &id, key.expose()),
            _ => String::new(),
        };
        let own = [
            ("content-type", "application/x-ndjson"),
            ("content-encoding", if self.compresses { "gzip" } else { "" }),
            ("authorization", &credentials),
            ("es-security-runas-user", self.run_as.as_deref().unwrap_or_default()),
        ];
        let mut headers = HeaderMap::new();
        for (name, value) in own.into_iter().chain(self.headers.iter().map(|(name, value)| (&**name, &**value))) {
            set_header(&mut headers, name, value).map_err(Fault::invalid)?;
        }
        let [connect, silence] = [self.connect_ms, self.silence_ms].map(|ms| Duration::from_millis(ms.into()));
        interfaces.add(Arc::new(Cluster {
            client: Client::new(self.tls.as_ref(), self.proxy.as_ref(), Timeouts { connect, silence })?,
            hosts: self.hosts.0,
            prefix: format!("/{}", self.prefix.trim_matches('/')).trim_end_matches('/').into(),
            headers,
            prunes: self.nulls == Nulls::Pruned,
            compresses: self.compresses,
            turn: 0.into(),
        }));
        Ok(())
    }
}
