//! A node's settings. A flag wins over its `PENSTOCK_*` variable, and that over the TOML file.

use crate::access::AccessSettings;
use crate::cluster::Membership;
use crate::lifecycle::Supervised;
use crate::logging::LogFiles;
use crate::site_to_site::SiteSettings;
use crate::{Failure, Outcome};
use penstock_api::{DataSize, FromText};
use penstock_storage::{Config, Roles, VolumeConfig};
use serde::{Deserialize, Deserializer};
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

#[derive(clap::Args, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// A TOML file of settings, with these flags' names as its keys
    #[arg(long, env = "PENSTOCK_CONFIG", value_name = "FILE", global = true)]
    #[serde(skip)]
    config: Option<PathBuf>,
    /// A data directory; repeat it for more volumes [default: ./data]
    #[arg(long, value_name = "DIR", global = true)]
    data: Vec<PathBuf>,
    /// A volume for the journal, which the data directories then do not take
    #[arg(long, value_name = "DIR", global = true)]
    journal_volume: Vec<PathBuf>,
    /// The same for content
    #[arg(long, value_name = "DIR", global = true)]
    content_volume: Vec<PathBuf>,
    /// The same for provenance
    #[arg(long, value_name = "DIR", global = true)]
    provenance_volume: Vec<PathBuf>,
    /// A volume that is read but takes nothing new
    #[arg(long, value_name = "DIR", global = true)]
    drain_volume: Vec<PathBuf>,
    /// Start without a volume that is lost, by its last path
    #[arg(long, value_name = "DIR", global = true)]
    #[serde(skip)]
    forget_volume: Vec<PathBuf>,
    /// How many shards to run [default: one for each CPU]
    #[arg(long, env = "PENSTOCK_SHARDS", value_name = "N")]
    shards: Option<usize>,
    /// The memory for queues, caches and buffers [default: 256MB]
    #[arg(long, env = "PENSTOCK_MEMORY", value_name = "SIZE")]
    memory: Option<Spelled<DataSize>>,
    /// The most that all volumes may take [default: all of their file systems]
    #[arg(long, env = "PENSTOCK_DISK", value_name = "SIZE")]
    disk: Option<Spelled<DataSize>>,
    /// How much content to keep that no FlowFile needs [default: a tenth of the disk, up to 1GB]
    #[arg(long, env = "PENSTOCK_ARCHIVE_SIZE", value_name = "SIZE")]
    archive_size: Option<Spelled<DataSize>>,
    /// And for how long [default: 7 days]
    #[arg(long, env = "PENSTOCK_ARCHIVE_AGE", value_name = "TIME")]
    archive_age: Option<Spelled<Duration>>,
    /// How much provenance to keep [default: a tenth of the disk, up to 1GB]
    #[arg(long, env = "PENSTOCK_PROVENANCE_SIZE", value_name = "SIZE")]
    provenance_size: Option<Spelled<DataSize>>,
    /// And for how long [default: 30 days]
    #[arg(long, env = "PENSTOCK_PROVENANCE_AGE", value_name = "TIME")]
    provenance_age: Option<Spelled<Duration>>,
    /// Where to serve /health and /metrics, or `off` [default: 127.0.0.1:52020]
    #[arg(long, env = "PENSTOCK_HEALTH", value_name = "ADDR")]
    pub health: Option<Spelled<Endpoint>>,
    /// Where to serve the REST API over HTTPS, or `off` [default: 127.0.0.1:8443]
    #[arg(long, env = "PENSTOCK_API", value_name = "ADDR|off")]
    pub api: Option<Spelled<Endpoint>>,
    /// A file with the key under which the flow and its secrets are saved [default: one made in each data directory]
    #[arg(long, env = "PENSTOCK_SECRETS_KEY", value_name = "FILE")]
    pub secrets_key: Option<PathBuf>,
    /// A git work tree, as the registry in which groups have their versions
    #[arg(long, env = "PENSTOCK_FLOW_REGISTRY", value_name = "DIR")]
    pub flow_registry: Option<PathBuf>,
    /// A directory of Python processors, which is watched; repeat it for more
    #[arg(long, value_name = "DIR")]
    pub extensions: Vec<PathBuf>,
    /// How long components get to finish at a stop [default: 10 sec]
    #[arg(long, env = "PENSTOCK_GRACE", value_name = "TIME")]
    pub grace: Option<Spelled<Duration>>,
    /// [default: info]
    #[arg(long, env = "PENSTOCK_LOG_LEVEL", value_name = "LEVEL")]
    pub log_level: Option<LogLevel>,
    /// [default: text]
    #[arg(long, env = "PENSTOCK_LOG_FORMAT", value_name = "FORMAT")]
    pub log_format: Option<LogFormat>,
    #[command(flatten)]
    #[serde(flatten)]
    pub log_files: LogFiles,
    #[command(flatten)]
    #[serde(flatten)]
    pub access: AccessSettings,
    #[command(flatten)]
    #[serde(flatten)]
    pub site: SiteSettings,
    #[command(flatten)]
    #[serde(flatten)]
    pub membership: Membership,
    #[arg(long, hide = true)]
    #[serde(skip)]
    pub supervised: Option<Supervised>,
}

/// Which node a command is for.
#[derive(clap::Args)]
pub struct Whereabouts {
    /// The node's TOML file of settings
    #[arg(long, env = "PENSTOCK_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// The node's first data directory [default: ./data]
    #[arg(long, value_name = "DIR")]
    data: Vec<PathBuf>,
}

#[derive(clap::ValueEnum, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Error,
    Warn,
    #[default]
    Info,
    Debug,
    Trace,
}

#[derive(clap::ValueEnum, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

/// A value that is spelled the same way in flags, variables, the settings file and flows.
#[derive(Clone, Copy)]
pub struct Spelled<T>(pub T);

/// `None` is `off`.
#[derive(Clone, Copy)]
pub struct Endpoint(pub Option<SocketAddr>);

impl Whereabouts {
    pub fn settings(self) -> Outcome<Settings> {
        Settings { config: self.config, data: self.data, ..Settings::default() }.complete()
    }
}

impl Settings {
    /// Fills in what the flags left out.
    pub fn complete(self) -> Outcome<Settings> {
        let file: Settings = match &self.config {
            None => Settings::default(),
            Some(path) => {
                let refuse =
                    |cause: &dyn std::fmt::Display| Failure::usage(format_args!("{}: {cause}", path.display()));
                toml::from_str(&std::fs::read_to_string(path).map_err(|error| refuse(&error))?)
                    .map_err(|error| refuse(&error))?
            }
        };
        Ok(Settings {
            data: paths(self.data, "PENSTOCK_DATA", file.data),
            journal_volume: paths(self.journal_volume, "PENSTOCK_JOURNAL_VOLUME", file.journal_volume),
            content_volume: paths(self.content_volume, "PENSTOCK_CONTENT_VOLUME", file.content_volume),
            provenance_volume: paths(self.provenance_volume, "PENSTOCK_PROVENANCE_VOLUME", file.provenance_volume),
            drain_volume: paths(self.drain_volume, "PENSTOCK_DRAIN_VOLUME", file.drain_volume),
            extensions: paths(self.extensions, "PENSTOCK_EXTENSIONS", file.extensions),
            shards: self.shards.or(file.shards),
            memory: self.memory.or(file.memory),
            disk: self.disk.or(file.disk),
            archive_size: self.archive_size.or(file.archive_size),
            archive_age: self.archive_age.or(file.archive_age),
            provenance_size: self.provenance_size.or(file.provenance_size),
            provenance_age: self.provenance_age.or(file.provenance_age),
            health: self.health.or(file.health),
            api: self.api.or(file.api),
            secrets_key: self.secrets_key.or(file.secrets_key),
            flow_registry: self.flow_registry.or(file.flow_registry),
            grace: self.grace.or(file.grace),
            log_level: self.log_level.or(file.log_level),
            log_format: self.log_format.or(file.log_format),
            log_files: self.log_files.or(file.log_files),
            access: self.access.or(file.access),
            site: self.site.or(file.site),
            membership: self.membership.or(file.membership),
            forget_volume: if self.supervised == Some(Supervised::Again) { vec![] } else { self.forget_volume },
            ..self
        })
    }

    /// Where the node keeps what is not a segment: its sockets, locks and logins.
    pub fn first_volume(&self) -> Outcome<PathBuf> {
        Ok(self.volumes()?.swap_remove(0).path)
    }

    pub fn grace(&self) -> Duration {
        self.grace.map_or(Duration::from_secs(10), |grace| grace.0)
    }

    pub fn health_address(&self) -> Option<SocketAddr> {
        self.health.map_or(Some(SocketAddr::from(([127, 0, 0, 1], 52020))), |endpoint| endpoint.0.0)
    }

    pub fn names_a_volume(&self) -> bool {
        let lists =
            [&self.data, &self.journal_volume, &self.content_volume, &self.provenance_volume, &self.drain_volume];
        lists.iter().any(|list| !list.is_empty())
    }

    pub fn api_address(&self) -> Option<SocketAddr> {
        self.api.map_or(Some(SocketAddr::from(([127, 0, 0, 1], 8443))), |endpoint| endpoint.0.0)
    }

    pub fn storage(&self) -> Outcome<Config> {
        const MAX_SHARDS: usize = Config::MAX_SHARDS;
        const LEAST_FOR_A_SHARD: u64 = 4 << 20;
        let shards = self.shards.unwrap_or(penstock_engine::runtime::cpus().len().min(MAX_SHARDS));
        if !(1..=MAX_SHARDS).contains(&shards) {
            return Err(Failure::usage(format_args!("--shards must be from 1 to {MAX_SHARDS}")));
        }
        let least_bytes = shards as u64 * LEAST_FOR_A_SHARD;
        let mut config = Config::new(None::<PathBuf>, shards);
        config.volumes = self.volumes()?;
        config.forget = self.forget_volume.iter().map(std::path::absolute).collect::<Result<_, _>>()?;
        config.memory_bytes = self.memory.map_or(config.memory_bytes.max(4 * least_bytes), |size| size.0.0);
        config.disk_bytes = self.disk.map(|size| size.0.0);
        config.archive.bytes = self.archive_size.map(|size| size.0.0);
        config.archive.age = self.archive_age.map_or(config.archive.age, |age| age.0);
        config.provenance.bytes = self.provenance_size.map(|size| size.0.0);
        config.provenance.age = self.provenance_age.map_or(config.provenance.age, |age| age.0);
        for (flag, given, least) in
            [("memory", Some(config.memory_bytes), least_bytes), ("disk", config.disk_bytes, 16 * least_bytes)]
        {
            if given.is_some_and(|given| given < least) {
                return Err(Failure::usage(format_args!(
                    "--{flag} must be at least {}MB for {shards} shards",
                    least >> 20
                )));
            }
        }
        Ok(config)
    }

    fn volumes(&self) -> Outcome<Vec<VolumeConfig>> {
        let none = Roles::default();
        let shared = Roles {
            journal: self.journal_volume.is_empty(),
            content: self.content_volume.is_empty(),
            provenance: self.provenance_volume.is_empty(),
        };
        let default = [PathBuf::from("data")];
        let mut volumes: Vec<VolumeConfig> = vec![];
        for (paths, roles) in [
            (if self.data.is_empty() && shared != none { &default[..] } else { &self.data }, shared),
            (&self.journal_volume, Roles { journal: true, ..none }),
            (&self.content_volume, Roles { content: true, ..none }),
            (&self.provenance_volume, Roles { provenance: true, ..none }),
            (&self.drain_volume, none),
        ] {
            for path in paths {
                let path =
                    std::path::absolute(path).map_err(|error| Failure::usage(format_args!("{path:?}: {error}")))?;
                match volumes.iter_mut().find(|volume| volume.path == path) {
                    Some(VolumeConfig { roles: known, .. }) => {
                        known.journal |= roles.journal;
                        known.content |= roles.content;
                        known.provenance |= roles.provenance;
                    }
                    None => volumes.push(VolumeConfig { path, roles }),
                }
            }
        }
        Ok(volumes)
    }
}

impl From<LogLevel> for tracing::Level {
    fn from(level: LogLevel) -> Self {
        [Self::ERROR, Self::WARN, Self::INFO, Self::DEBUG, Self::TRACE][level as usize]
    }
}

impl FromText for Endpoint {
    fn from_text(text: &str) -> Result<Endpoint, String> {
        let address = text.to_socket_addrs().ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
        (text == "off" || address.is_some()).then_some(Endpoint(address)).ok_or("expected HOST:PORT or `off`".into())
    }
}

impl<T: FromText> FromStr for Spelled<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        T::from_text(text).map(Spelled)
    }
}

impl<'de, T: FromText> Deserialize<'de> for Spelled<T> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        String::deserialize(source)?.parse().map_err(serde::de::Error::custom)
    }
}

/// Lists of paths are separated by colons in a variable, and a flag's path may hold one.
pub fn paths(flags: Vec<PathBuf>, variable: &str, file: Vec<PathBuf>) -> Vec<PathBuf> {
    match std::env::var_os(variable) {
        _ if !flags.is_empty() => flags,
        Some(list) if !list.is_empty() => std::env::split_paths(&list).collect(),
        _ => file,
    }
}
