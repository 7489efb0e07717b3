use penstock_api::{Choice, Component, ControllerService, DataSize, Fault, Interfaces, Port};
use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::{Mutex, PoisonError};

/// Sets the limits of the built-in cache that clients reach by its port.
///
/// No socket is opened, so other nodes and programs cannot use the cache. Its entries are in memory, and always in the
/// node's journal too: they commit with the FlowFiles that change them, and outlast a restart. How often and how lately
/// each was used is forgotten then. It takes at most `Maximum Cache Entries` keys and values of `Maximum Read Size`.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.distributed.cache.server.map.MapCacheServer", was = "DistributedMapCacheServer")]
#[tuning("Persistence Directory", because = "entries are always kept in the node's data directory")]
#[tuning("SSL Context Service", because = "the cache opens no socket")]
pub struct MapCacheServer {
    /// The number that names the cache.
    #[property("Port", default = "4557")]
    port: Port,
    /// A new entry beyond this many evicts an old one.
    #[property("Maximum Cache Entries", default = "10000")]
    max_entries: NonZero<usize>,
    /// Which entry makes way.
    #[property("Eviction Strategy", default = "Least Frequently Used")]
    eviction: Eviction,
    /// The largest key, and the largest value.
    #[property("Maximum Read Size", was = "maximum-read-size", default = "1 MB")]
    max_size: DataSize,
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Eviction {
    /// The one that was read least often since it was written, and of those the oldest.
    #[choice("Least Frequently Used")]
    LeastFrequent,
    /// The one that has gone longest without being read or written.
    #[choice("Least Recently Used")]
    LeastRecent,
    /// The one that was written first.
    #[choice("First In, First Out")]
    Oldest,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub max_entries: usize,
    pub eviction: Eviction,
    pub max_bytes: u64,
}

/// A client does not refer to its server. They meet by port, and ports belong to the process.
static SERVERS: Mutex<BTreeMap<u16, Limits>> = Mutex::new(BTreeMap::new());

impl ControllerService for MapCacheServer {
    fn provide(self, _: &str, _: &mut Interfaces) -> Result<(), Fault> {
        let limits =
            Limits { max_entries: self.max_entries.get(), eviction: self.eviction, max_bytes: self.max_size.0 };
        SERVERS.lock().unwrap_or_else(PoisonError::into_inner).insert(self.port.0, limits);
        Ok(())
    }
}

impl Limits {
    /// NiFi exports a flow without its server, so a port that has none gets a server's defaults.
    pub fn of(port: u16) -> Limits {
        let declared = SERVERS.lock().unwrap_or_else(PoisonError::into_inner).get(&port).copied();
        declared.unwrap_or(Limits { max_entries: 10_000, eviction: Eviction::LeastFrequent, max_bytes: 1 << 20 })
    }
}
