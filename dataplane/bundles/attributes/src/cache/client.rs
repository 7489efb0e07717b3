use super::MapCache;
use super::remote::Server;
use penstock_api::{Component, ControllerService, Fault, Interfaces, Port, Service};
use penstock_tls::SslContext;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

/// Gives processors a cache: the node's built-in one, or that of a NiFi server on another host.
///
/// Clients that name this machine and the same port share one built-in cache. A MapCacheServer with that port sets its
/// limits, and if the flow has none, it has that service's defaults. Its entries commit with the FlowFiles.
///
/// A server must be NiFi 1.2 or later, and its values at most 64 MB. A crash may repeat a change that was made there.
#[derive(Component)]
#[component(
    nifi = "org.apache.nifi.distributed.cache.client.MapCacheClientService",
    was = "DistributedMapCacheClientService"
)]
pub struct MapCacheClientService {
    /// The server's host. `localhost`, a loopback address and this machine's name mean the built-in cache.
    #[property("Server Hostname")]
    host: String,
    /// The server's port, or the number that names the built-in cache.
    #[property("Server Port", default = "4557")]
    port: Port,
    /// With it, a server is reached over TLS.
    #[property("SSL Context Service")]
    ssl: Option<Service<SslContext>>,
    /// How long a request to a server may take, with connecting.
    #[property("Communications Timeout", default = "30 secs")]
    timeout: Duration,
    /// Chooses between the built-in cache and a server, whatever the host. NiFi lacks it.
    #[property("Use Built-in Cache")]
    is_built_in: Option<bool>,
}

impl ControllerService for MapCacheClientService {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        let (host, Port(port)) = (self.host.trim(), self.port);
        let cache = if self.is_built_in.unwrap_or_else(|| is_local(host)) {
            MapCache { port, server: None, id: format!("map cache {port}") }
        } else {
            let tls = self.ssl.map(|ssl| Arc::new(ssl.client_config()).into());
            let server = Server { host: host.into(), port, timeout: self.timeout, tls };
            MapCache { port, server: Some(server), id: format!("map cache {host}:{port}") }
        };
        if cache.is_remote() {
            interfaces.reaches_out()
        } else {
            interfaces.keeps_state_in(&cache.id)
        }
        interfaces.add(Arc::new(cache));
        Ok(())
    }
}

fn is_local(host: &str) -> bool {
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.is_loopback() || address.is_unspecified(),
        Err(_) => {
            let own = std::fs::read_to_string("/proc/sys/kernel/hostname");
            host.eq_ignore_ascii_case("localhost") || own.is_ok_and(|own| host.eq_ignore_ascii_case(own.trim()))
        }
    }
}
