//! Proxies, and the service that describes one.

mod service;
mod tunnel;

pub(crate) use service::StandardProxyConfigurationService;

use crate::client::credentials::basic;
use penstock_api::{Fault, Port, Secret, Service};

/// What a proxy configuration service provides. `None` is no proxy.
pub struct ProxyConfiguration(pub Option<Proxy>);

#[derive(Clone)]
pub struct Proxy {
    pub kind: Kind,
    pub host: String,
    pub port: u16,
    /// A user's name and password.
    pub login: Option<(String, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Http,
    Socks4,
    Socks5,
}

impl Proxy {
    /// The service's proxy, or else the one in the properties that came before services.
    pub(crate) fn choose(
        service: Option<&Service<ProxyConfiguration>>,
        host: Option<&String>,
        port: Option<Port>,
    ) -> Result<Option<Proxy>, Fault> {
        match (service, host.filter(|host| !host.trim().is_empty()), port) {
            (Some(service), ..) => Ok(service.0.0.clone()),
            (None, Some(host), Some(Port(port))) => {
                Ok(Some(Proxy { kind: Kind::Http, host: host.trim().into(), port, login: None }))
            }
            (None, None, None) => Ok(None),
            _ => Err(Fault::invalid("set both `Proxy Host` and `Proxy Port`, or neither")),
        }
    }

    pub(crate) fn is_http(&self) -> bool {
        self.kind == Kind::Http
    }

    /// The header's whole line, or nothing.
    pub(crate) fn authorization(&self) -> String {
        let line = |(user, password): &(String, String)| format!("Proxy-Authorization: {}\r\n", basic(user, password));
        self.login.as_ref().map(line).unwrap_or_default()
    }
}

/// `None` if there is no name.
pub(crate) fn login(user: Option<&String>, password: Option<&Secret>) -> Option<(String, String)> {
    let user = user.map(|user| user.trim()).filter(|user| !user.is_empty())?;
    Some((user.into(), password.map(|password| password.expose().clone()).unwrap_or_default()))
}
