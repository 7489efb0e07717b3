//! The parameters of a `jdbc:postgresql:` URL.

use super::Postgres;
use super::any_name::relax;
use crate::database::url::Url;
use penstock_api::Fault;
use penstock_tls::SslContext;
use std::path::PathBuf;
use std::time::Duration;
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, LoadBalanceHosts, SslMode, TargetSessionAttrs};
use tokio_postgres::types::Type;
use tokio_postgres_rustls::MakeRustlsConnect;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl Postgres {
    pub fn new(url: &mut Url) -> Result<Postgres, Fault> {
        let ((hosts, database), mut config) = (url.addresses(5432)?, Config::new());
        for (host, port) in hosts {
            config.host(host).port(port);
        }
        config.application_name(url.take("ApplicationName").unwrap_or("Penstock".into()));
        config.keepalives_idle(Duration::from_secs(60));
        (!database.is_empty()).then(|| config.dbname(database));
        url.take("user").map(|user| config.user(user));
        url.take("password").map(|password| config.password(password));
        url.take("options").map(|options| config.options(options));
        let (any, primary) = (TargetSessionAttrs::Any, TargetSessionAttrs::ReadWrite);
        let servers =
            [("any", any), ("primary", primary), ("master", primary), ("secondary", TargetSessionAttrs::ReadOnly)];
        config.target_session_attrs(url.choice("targetServerType", &servers)?.unwrap_or(any));
        url.flag("loadBalanceHosts")?.unwrap_or(false).then(|| config.load_balance_hosts(LoadBalanceHosts::Random));
        let bindings = [
            ("disable", ChannelBinding::Disable),
            ("prefer", ChannelBinding::Prefer),
            ("require", ChannelBinding::Require),
        ];
        url.choice("channelBinding", &bindings)?.map(|binding| config.channel_binding(binding));

        let mut settings = Vec::from_iter(url.take("currentSchema").map(|path| ("search_path", path)));
        settings.extend(url.zone.rules().iana_name().map(|name| ("TimeZone", name.into())));
        settings.extend(url.flag("readOnly")?.map(|only| ("default_transaction_read_only", only.to_string())));
        let is_text_open = url.choice("stringtype", &[("varchar", false), ("unspecified", true)])?.unwrap_or(false);
        url.only("gssEncMode", &["disable", "allow", "prefer"])?;
        url.only("charSet", &["UTF8", "UTF-8"])?;
        url.only("autosave", &["never"])?;
        url.tuning(
            "adaptiveFetch assumeMinServerVersion binaryTransfer defaultRowFetchSize loggerFile loggerLevel \
             logUnclosedConnections prepareThreshold preparedStatementCacheQueries preparedStatementCacheSizeMiB \
             receiveBufferSize reWriteBatchedInserts sendBufferSize tcpKeepAlive tcpNoDelay loginTimeout",
        );
        let tls = tls(url, &mut config)?;
        Ok(Postgres { config, tls, settings, text: if is_text_open { Type::UNKNOWN } else { Type::VARCHAR } })
    }
}

fn tls(url: &mut Url, config: &mut Config) -> Result<MakeRustlsConnect, Fault> {
    const MODES: [(&str, Mode); 6] = [
        ("disable", Mode::Disable),
        ("allow", Mode::Prefer),
        ("prefer", Mode::Prefer),
        ("require", Mode::Require),
        ("verify-ca", Mode::VerifyCa),
        ("verify-full", Mode::VerifyFull),
    ];
    const FACTORIES: [(&str, bool); 4] = [
        ("org.postgresql.ssl.NonValidatingFactory", false),
        ("org.postgresql.ssl.LibPQFactory", true),
        ("org.postgresql.ssl.jdbc4.LibPQFactory", true),
        ("org.postgresql.ssl.DefaultJavaSSLFactory", true),
    ];
    let may_verify = url.choice("sslfactory", &FACTORIES)?.unwrap_or(true);
    let implied = match url.flag("ssl")? {
        Some(true) if may_verify => Mode::VerifyFull,
        Some(true) => Mode::Require,
        _ => Mode::Prefer,
    };
    let mode = url.choice("sslmode", &MODES)?.unwrap_or(implied);
    config.ssl_mode(match mode {
        Mode::Disable => SslMode::Disable,
        Mode::Prefer => SslMode::Prefer,
        _ => SslMode::Require,
    });
    let [certificate, key, roots] = ["sslcert", "sslkey", "sslrootcert"]
        .map(|name| url.take(name).filter(|path| !path.is_empty() && path != "system").map(PathBuf::from));
    // A PKCS#12 file in `sslkey` has the certificate too.
    let (certificate, key) = if certificate.is_none() { (key, None) } else { (certificate, key) };
    let password = url.take("sslpassword");
    let context =
        SslContext::from_files(certificate.as_deref(), key.as_deref(), password.as_deref(), roots.as_deref())?;
    let (mut tls, authorities) = (context.client_config(), context.pem().authorities);
    match mode {
        Mode::Disable | Mode::Prefer => relax(&mut tls, None),
        Mode::Require => relax(&mut tls, authorities.as_deref()),
        // Anyone can have a certificate from the system's authorities, so with those the name must count.
        Mode::VerifyCa if authorities.is_some() => relax(&mut tls, authorities.as_deref()),
        Mode::VerifyCa | Mode::VerifyFull => {}
    }
    Ok(MakeRustlsConnect::new(tls))
}
