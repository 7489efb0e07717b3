//! Connects and logs in, and keeps a shard's connections for their next use.

use crate::host_keys::HostKeys;
use crate::link::Link;
use penstock_api::expression::Scope;
use penstock_api::{Context, Error, Expr, Result, Secret};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use russh::Preferred;
use russh::client::{Config, Handle, KeyboardInteractiveAuthResponse as Dialogue};
use russh::keys::{PrivateKey, PrivateKeyWithHashAlg};
use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

#[derive(Default)]
pub struct Dialer {
    pub options: Options,
    /// The one that was made last is last.
    links: RefCell<Vec<(Login, Link)>>,
}

#[derive(Clone, Default)]
pub struct Options {
    pub algorithms: Preferred,
    pub host_keys: Option<PathBuf>,
    pub is_strict: bool,
    pub connection_timeout: Duration,
    pub data_timeout: Duration,
    pub keeps_alive: bool,
}

#[derive(Clone, PartialEq)]
pub struct Login {
    pub host: String,
    pub port: u16,
    pub user: String,
    pub password: Option<String>,
    pub key: Option<PathBuf>,
    pub passphrase: Option<String>,
}

/// An expression's error may quote it, so that is not passed on.
pub fn reveal(secret: &Option<Secret<Expr>>, scope: &dyn Scope) -> Result<Option<String>> {
    let text = secret.as_ref().map(|secret| secret.expose().eval(scope)).transpose();
    Ok(text.map_err(|_| Error::data("the expression of a secret has failed"))?.filter(|text| !text.is_empty()))
}

impl Login {
    pub fn uri(&self, path: &str) -> String {
        const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_');
        let host = if self.host.contains(':') { format!("[{}]", self.host) } else { self.host.clone() };
        format!("sftp://{host}:{}/{}", self.port, utf8_percent_encode(path.trim_start_matches('/'), ESCAPED))
    }
}

impl Dialer {
    /// Calls that are in flight at once share it.
    pub async fn link(&self, login: &Login, cx: &Context) -> Result<Link> {
        const MAX_LINKS: usize = 16;
        self.links.borrow_mut().retain(|(_, link)| link.is_usable());
        if let Some((_, link)) = self.links.borrow().iter().find(|(known, _)| known == login) {
            return Ok(link.clone());
        }
        let limit = self.options.connection_timeout;
        let link = cx.within(limit, self.dial(login, cx)).await;
        let link = link.unwrap_or_else(|| Err(Error::data(format_args!("it took longer than {limit:?}"))));
        let link = link.map_err(|error| error.context(format_args!("connecting to {}:{}", login.host, login.port)))?;
        let mut links = self.links.borrow_mut();
        links.retain(|(known, _)| known != login);
        if links.len() == MAX_LINKS {
            links.remove(0);
        }
        links.push((login.clone(), link.clone()));
        Ok(link)
    }

    async fn dial(&self, login: &Login, cx: &Context) -> Result<Link> {
        let (login, options) = (login.clone(), self.options.clone());
        let read = move || {
            let host_keys = HostKeys::read(&login.host, login.port, options.host_keys.as_deref(), options.is_strict)?;
            let load = |path: &PathBuf| {
                let key = russh::keys::load_secret_key(path, login.passphrase.as_deref());
                key.map_err(|error| Error::data(error).context(format_args!("cannot use the key {}", path.display())))
            };
            Result::<_>::Ok((host_keys, login.key.as_ref().map(load).transpose()?, login))
        };
        let (host_keys, key, login) = cx.blocking(read).await?;
        let Options { mut algorithms, data_timeout, keeps_alive, .. } = self.options.clone();
        host_keys.prefer_known(algorithms.key.to_mut());
        let mut config = Config::default();
        config.preferred = algorithms;
        config.keepalive_interval = keeps_alive.then_some(data_timeout);
        config.inactivity_timeout = (!keeps_alive).then_some(data_timeout.max(Duration::from_secs(60)));
        (config.window_size, config.nodelay) = (8 << 20, true);
        let (remark, address) = (host_keys.remark.clone(), (login.host.clone(), login.port));
        let ssh = match (cx.offload(russh::client::connect(config.into(), address, host_keys)).await, remark.get()) {
            (Err(russh::Error::UnknownKey), Some(refusal)) => return Err(Error::data(refusal)),
            (ssh, warning) => {
                warning.into_iter().for_each(|warning| cx.warn(warning));
                ssh?
            }
        };
        cx.offload(async move { Link::open(log_in(ssh, &login, key).await?, data_timeout).await }).await
    }
}

async fn log_in(mut ssh: Handle<HostKeys>, login: &Login, key: Option<PrivateKey>) -> Result<Handle<HostKeys>> {
    if let Some(key) = key {
        let hash = if key.algorithm().is_rsa() { ssh.best_supported_rsa_hash().await?.flatten() } else { None };
        if ssh.authenticate_publickey(&login.user, PrivateKeyWithHashAlg::new(Arc::new(key), hash)).await?.success() {
            return Ok(ssh);
        }
    }
    if let Some(password) = &login.password {
        let russh::client::AuthResult::Failure { remaining_methods, .. } =
            ssh.authenticate_password(&login.user, password).await?
        else {
            return Ok(ssh);
        };
        // Some servers ask for it in a dialogue instead. A second wrong try elsewhere would only hasten a lockout.
        if !remaining_methods.contains(&russh::MethodKind::Password) {
            let mut dialogue = ssh.authenticate_keyboard_interactive_start(&login.user, None).await?;
            for _ in 0..3 {
                let Dialogue::InfoRequest { prompts, .. } = &dialogue else { break };
                dialogue = ssh.authenticate_keyboard_interactive_respond(vec![password.clone(); prompts.len()]).await?;
            }
            if matches!(dialogue, Dialogue::Success) {
                return Ok(ssh);
            }
        }
    }
    Err(Error::data(format_args!("the server refused the login of {:?}", login.user)))
}
