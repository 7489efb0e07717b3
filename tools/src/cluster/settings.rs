//! The settings with which a node joins a cluster.

use crate::settings::{Settings, Spelled};
use crate::{Failure, Outcome};
use penstock_cluster::{Ensemble, Member};
use penstock_control::ClusterSettings;
use serde::Deserialize;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args, Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Membership {
    /// Join the cluster at these ZooKeeper servers, under this path [default path: /penstock]
    #[arg(long, env = "PENSTOCK_ZOOKEEPER", value_name = "HOST:PORT,...[/PATH]")]
    zookeeper: Option<String>,
    /// Reach ZooKeeper over TLS, with the node's certificate and CAs
    #[arg(long, env = "PENSTOCK_ZOOKEEPER_TLS", value_name = "BOOL")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    zookeeper_tls: Option<bool>,
    /// A file with USER:PASSWORD for ZooKeeper, which closes the cluster's znodes to others
    #[arg(long, env = "PENSTOCK_ZOOKEEPER_LOGIN", value_name = "FILE")]
    zookeeper_login: Option<PathBuf>,
    /// How long a node may be silent before the others take its place [default: 8 sec]
    #[arg(long, env = "PENSTOCK_ZOOKEEPER_TIMEOUT", value_name = "TIME")]
    zookeeper_timeout: Option<Spelled<Duration>>,
    /// Where the other nodes reach this one, on TCP and UDP. Each further shard takes the next UDP port
    #[arg(long, env = "PENSTOCK_CLUSTER", value_name = "HOST:PORT")]
    cluster: Option<String>,
    /// Where to listen for them [default: the address of --cluster]
    #[arg(long, env = "PENSTOCK_CLUSTER_LISTEN", value_name = "ADDR")]
    cluster_listen: Option<SocketAddr>,
    /// The name or subject in a node's certificate; repeat it for each node, this one too
    #[arg(long, env = "PENSTOCK_CLUSTER_ALLOW", value_name = "NAME", value_delimiter = ';')]
    cluster_allow: Vec<String>,
    /// The time between heartbeats [default: 5 sec]
    #[arg(long, env = "PENSTOCK_CLUSTER_HEARTBEAT", value_name = "TIME")]
    cluster_heartbeat: Option<Spelled<Duration>>,
    /// How long the vote on the flow stays open at a cold start [default: 1 min]
    #[arg(long, env = "PENSTOCK_VOTE_WAIT", value_name = "TIME")]
    vote_wait: Option<Spelled<Duration>>,
    /// How many nodes' votes end it sooner [default: as many as --cluster-allow has]
    #[arg(long, env = "PENSTOCK_VOTE_CANDIDATES", value_name = "N")]
    vote_candidates: Option<usize>,
}

impl Membership {
    /// Fills in what the flags left out.
    pub fn or(self, file: Membership) -> Membership {
        Membership {
            zookeeper: self.zookeeper.or(file.zookeeper),
            zookeeper_tls: self.zookeeper_tls.or(file.zookeeper_tls),
            zookeeper_login: self.zookeeper_login.or(file.zookeeper_login),
            zookeeper_timeout: self.zookeeper_timeout.or(file.zookeeper_timeout),
            cluster: self.cluster.or(file.cluster),
            cluster_listen: self.cluster_listen.or(file.cluster_listen),
            cluster_allow: if self.cluster_allow.is_empty() { file.cluster_allow } else { self.cluster_allow },
            cluster_heartbeat: self.cluster_heartbeat.or(file.cluster_heartbeat),
            vote_wait: self.vote_wait.or(file.vote_wait),
            vote_candidates: self.vote_candidates.or(file.vote_candidates),
        }
    }

    pub fn is_given(&self) -> bool {
        let times = [self.zookeeper_timeout, self.cluster_heartbeat, self.vote_wait];
        self.zookeeper.is_some()
            || self.cluster.is_some()
            || self.zookeeper_tls.is_some()
            || self.zookeeper_login.is_some()
            || self.cluster_listen.is_some()
            || self.vote_candidates.is_some()
            || !self.cluster_allow.is_empty()
            || times.iter().any(Option::is_some)
    }

    /// `None` for a lone node.
    pub fn load(
        &self,
        node: &Settings,
        site: &penstock_remote::Settings,
        shards: usize,
    ) -> Outcome<Option<ClusterSettings>> {
        if !self.is_given() {
            return Ok(None);
        }
        let lacks = |what| Failure::usage(format_args!("a node of a cluster needs {what}"));
        let zookeeper = self.zookeeper.as_deref().ok_or_else(|| lacks("--zookeeper"))?;
        let address = self.cluster.as_deref().ok_or_else(|| lacks("--cluster, where the others reach it"))?;
        let tls = site.tls.clone().ok_or_else(|| lacks("--cert; `penstock certs` makes one"))?;
        node.secrets_key
            .as_ref()
            .ok_or_else(|| lacks("--secrets-key, the same on all; `openssl rand -hex 32` makes one"))?;
        self.cluster_allow.first().ok_or_else(|| lacks("--cluster-allow, with the name in each node's certificate"))?;
        let (host, port) = split("--cluster", address)?;
        let resolved = || (host, port).to_socket_addrs().ok()?.min_by_key(SocketAddr::is_ipv6);
        let listen = self
            .cluster_listen
            .or_else(resolved)
            .ok_or_else(|| lacks("--cluster-listen, since the host of --cluster has no address here"))?;
        let each_shards = |first: Option<SocketAddr>| {
            Vec::from_iter(first.into_iter().flat_map(|it| (it.port()..=u16::MAX).take(shards)))
        };
        let member = Member {
            host: host.into(),
            port,
            api_port: node.api_address().map(|it| it.port()),
            quic_port: site.quic.map(|it| it.port()),
            nifi_host: site.nifi_host.clone(),
            http_ports: each_shards(site.nifi_http),
            raw_ports: each_shards(site.nifi_raw),
            ..Member::default()
        };
        let time = |given: Option<Spelled<Duration>>, seconds| given.map_or(Duration::from_secs(seconds), |it| it.0);
        let session_timeout = time(self.zookeeper_timeout, 8);
        if !(3..=600).contains(&session_timeout.as_secs()) {
            return Err(Failure::usage("--zookeeper-timeout must be from 3 sec to 10 min"));
        }
        let (servers, root) = zookeeper.split_at(zookeeper.find('/').unwrap_or(zookeeper.len()));
        let servers = servers.split(',').map(|server| split("--zookeeper", server).map(|_| server.to_owned()));
        let is_plain = |part: &str| !part.trim_matches('.').is_empty() && part.bytes().all(|it| it.is_ascii_graphic());
        if !root.split('/').skip(1).all(is_plain) {
            return Err(Failure::usage(format_args!("--zookeeper: `{root}` is not a path such as /penstock/east")));
        }
        let ensemble = Ensemble {
            servers: servers.collect::<Outcome<_>>()?,
            root: if root.is_empty() { "/penstock" } else { root }.into(),
            session_timeout,
            login: self.zookeeper_login.as_ref().map(login).transpose()?,
            tls: self.zookeeper_tls.filter(|is_wanted| *is_wanted).map(|_| tls.clone()),
        };
        Ok(Some(ClusterSettings {
            ensemble,
            member,
            listen,
            tls,
            allow: self.cluster_allow.clone(),
            heartbeat: time(self.cluster_heartbeat, 5),
            vote_wait: time(self.vote_wait, 60),
            vote_candidates: self.vote_candidates.unwrap_or(self.cluster_allow.len()),
        }))
    }
}

fn split<'a>(flag: &str, address: &'a str) -> Outcome<(&'a str, u16)> {
    let parts =
        address.rsplit_once(':').and_then(|(host, port)| Some((host.trim_matches(['[', ']']), port.parse().ok()?)));
    let parts = parts.filter(|(host, port)| *port > 0 && !["", "0.0.0.0", "::"].contains(host) && !host.contains(' '));
    parts.ok_or_else(|| Failure::usage(format_args!("{flag}: `{address}` is not a HOST:PORT that can be dialled")))
}

fn login(path: &PathBuf) -> Outcome<String> {
    let refuse =
        |cause: &dyn std::fmt::Display| Failure::usage(format_args!("--zookeeper-login {}: {cause}", path.display()));
    let text = std::fs::read_to_string(path).map_err(|error| refuse(&error))?;
    text.contains(':').then(|| text.trim().to_owned()).ok_or_else(|| refuse(&"expected USER:PASSWORD"))
}
