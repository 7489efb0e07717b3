use super::{Kind, Proxy, ProxyConfiguration, login};
use penstock_api::{Choice, Component, ControllerService, Fault, Interfaces, Port, Secret};
use std::sync::Arc;

/// A proxy for the components that call HTTP servers. The proxy looks up the servers' names.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.proxy.StandardProxyConfigurationService")]
pub struct StandardProxyConfigurationService {
    /// The kind of proxy.
    #[property("Proxy Type", was = "proxy-type", default = "DIRECT")]
    kind: ProxyType,
    /// Which SOCKS it speaks.
    #[property("SOCKS Version", was = "socks-version", default = "SOCKS5", when = kind == ProxyType::Socks)]
    version: SocksVersion,
    /// Its name or address.
    #[property(
        "Proxy Server Host",
        was = "proxy-server-host",
        expression = Environment,
        when = kind != ProxyType::Direct,
        required
    )]
    host: Option<String>,
    /// Its port.
    #[property(
        "Proxy Server Port",
        was = "proxy-server-port",
        expression = Environment,
        when = kind != ProxyType::Direct,
        required
    )]
    port: Option<Port>,
    /// The name to log in with.
    #[property("Proxy User Name", was = "proxy-user-name", expression = Environment)]
    user: Option<String>,
    /// Its password.
    #[property("Proxy User Password", was = "proxy-user-password", expression = Environment)]
    password: Option<Secret>,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum ProxyType {
    /// No proxy.
    #[choice("DIRECT")]
    Direct,
    /// An HTTP proxy, with Basic authentication. HTTPS goes through `CONNECT`.
    #[choice("HTTP")]
    Http,
    /// A SOCKS proxy.
    #[choice("SOCKS")]
    Socks,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum SocksVersion {
    /// Version 4a, which has no passwords.
    #[choice("SOCKS4")]
    Four,
    /// Version 5.
    #[choice("SOCKS5")]
    Five,
}

impl ControllerService for StandardProxyConfigurationService {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        let kind = match (self.kind, self.version) {
            (ProxyType::Socks, SocksVersion::Four) => Kind::Socks4,
            (ProxyType::Socks, SocksVersion::Five) => Kind::Socks5,
            _ => Kind::Http,
        };
        let login = login(self.user.as_ref(), self.password.as_ref());
        let proxy = self.host.zip(self.port).map(|(host, Port(port))| Proxy { kind, host, port, login });
        interfaces.add(Arc::new(ProxyConfiguration(proxy)));
        Ok(())
    }
}
