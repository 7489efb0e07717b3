//! The parameters of a `jdbc:mysql:` or `jdbc:mariadb:` URL.

use super::{Conventions, Mysql};
use crate::database::url::Url;
use mysql_async::{ClientIdentity, OptsBuilder, SslOpts};
use penstock_api::Fault;
use penstock_api::expression::java_time::Zone;
use penstock_tls::SslContext;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Disabled,
    Preferred,
    Required,
    Verified,
}

impl Mysql {
    pub fn new(url: &mut Url) -> Result<Mysql, Fault> {
        let (hosts, database) = url.addresses(3306)?;
        let [(host, port)] = &hosts[..] else { return Err(Fault::unsupported("a MySQL URL may have only one host")) };
        let zone = url.take("serverTimezone").or(url.take("connectionTimeZone"));
        if let Some(name) = zone.filter(|name| !name.eq_ignore_ascii_case("LOCAL")) {
            url.zone = Zone::new(&name).map_err(|error| Fault::unsupported(error).context("serverTimezone"))?;
        }
        url.allows_scripts = url.flag("allowMultiQueries")?.unwrap_or(false);
        let zeros = [("exception", false), ("convertToNull", true), ("CONVERT_TO_NULL", true)];
        let conventions = Conventions {
            zone: url.zone.clone(),
            has_booleans: url.flag("tinyInt1isBit")?.unwrap_or(true),
            is_zero_date_null: url.choice("zeroDateTimeBehavior", &zeros)?.unwrap_or(false),
        };
        url.only("characterEncoding", &["UTF-8", "utf8", "utf8mb4"])?;
        url.only("characterSetResults", &["UTF-8", "utf8", "utf8mb4"])?;
        url.only("allowPublicKeyRetrieval", &["true"])?;
        url.only("allowLoadLocalInfile", &["false"])?;
        url.tuning(
            "autoReconnect autoReconnectForPools cachePrepStmts cacheResultSetMetadata cacheServerConfiguration \
             defaultFetchSize elideSetAutoCommits failOverReadOnly maintainTimeStats maxReconnects prepStmtCacheSize \
             prepStmtCacheSqlLimit rewriteBatchedStatements tcpKeepAlive tcpNoDelay useBulkStmts useCompression \
             useCursorFetch useJDBCCompliantTimezoneShift useLegacyDatetimeCode useLocalSessionState useUnicode \
             useServerPrepStmts trustCertificateKeyStoreType clientCertificateKeyStoreType keyStoreType",
        );
        let mode = mode(url)?;
        let options = OptsBuilder::default()
            .ip_or_hostname(host)
            .tcp_port(*port)
            .prefer_socket(false)
            .tcp_keepalive(Some(Duration::from_secs(60)))
            .db_name(Some(database).filter(|name| !name.is_empty()))
            .user(url.take("user"))
            .pass(url.take("password"))
            .init(Vec::from_iter(url.take("sessionVariables").map(|variables| format!("SET {variables}"))))
            .ssl_opts(Some(tls(url, mode)?).filter(|_| mode != Mode::Disabled));
        Ok(Mysql { options: options.into(), may_be_plain: mode == Mode::Preferred, conventions })
    }
}

/// The two drivers have other words for the same modes, and older parameters that imply them.
fn mode(url: &mut Url) -> Result<Mode, Fault> {
    const MODES: [(&str, Mode); 9] = [
        ("DISABLED", Mode::Disabled),
        ("disable", Mode::Disabled),
        ("PREFERRED", Mode::Preferred),
        ("REQUIRED", Mode::Required),
        ("trust", Mode::Required),
        ("VERIFY_CA", Mode::Verified),
        ("verify-ca", Mode::Verified),
        ("VERIFY_IDENTITY", Mode::Verified),
        ("verify-full", Mode::Verified),
    ];
    let is_mariadb = url.scheme == "mariadb";
    let (is_used, is_required) = (url.flag("useSSL")?, url.flag("requireSSL")?);
    let verifies = url.flag("verifyServerCertificate")?.or(url.flag("trustServerCertificate")?.map(|trusts| !trusts));
    let implied = match is_used {
        Some(false) => Mode::Disabled,
        None if is_mariadb && is_required != Some(true) => Mode::Disabled,
        _ if verifies.unwrap_or(is_mariadb) => Mode::Verified,
        _ if is_used == Some(true) || is_required == Some(true) => Mode::Required,
        _ => Mode::Preferred,
    };
    Ok(url.choice("sslMode", &MODES)?.unwrap_or(implied))
}

fn tls(url: &mut Url, mode: Mode) -> Result<SslOpts, Fault> {
    let mut either = |mysql: &str, mariadb: &str| url.take(mysql).or(url.take(mariadb));
    let path = |text: String| PathBuf::from(text.strip_prefix("file:").unwrap_or(&text));
    let keys = either("clientCertificateKeyStoreUrl", "keyStore").map(path);
    let password = either("clientCertificateKeyStorePassword", "keyStorePassword");
    let store_password = either("trustCertificateKeyStorePassword", "trustStorePassword");
    let roots = either("trustCertificateKeyStoreUrl", "trustStore").or(url.take("serverSslCert")).map(path);
    let mut context = SslContext::from_files(keys.as_deref(), None, password.as_deref(), None)?;
    if let Some(store) = roots {
        context = context.trusting(&store, store_password.as_deref())?;
    }
    let pem = context.pem();
    let identity =
        pem.identity.map(|(key, chain)| ClientIdentity::new(chain.into_bytes().into(), key.into_bytes().into()));
    Ok(SslOpts::default()
        .with_client_identity(identity)
        .with_disable_built_in_roots(pem.authorities.is_some())
        .with_root_certs(Vec::from_iter(pem.authorities.map(|roots| roots.into_bytes().into())))
        .with_danger_accept_invalid_certs(mode != Mode::Verified))
}
