//! The command line. Each protocol declares its own options beside its code.

use std::num::{NonZeroU64, NonZeroUsize};
use std::time::Duration;

use crate::body::BodyOptions;
use crate::protocol::{http, site_to_site, syslog, tcp};
use crate::quantity::{parse_duration, parse_positive_duration};
use crate::schedule::Plan;

/// Send load to an HTTP, TCP, syslog or site-to-site listener and report throughput and latency
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// POST to a URL over keep-alive connections
    Http {
        #[command(flatten)]
        options: http::HttpOptions,
        #[command(flatten)]
        load: LoadOptions,
    },
    /// Write newline-delimited messages to a TCP listener
    Tcp {
        #[command(flatten)]
        options: tcp::TcpOptions,
        #[command(flatten)]
        load: LoadOptions,
    },
    /// Send syslog messages over UDP, TCP or TLS
    Syslog {
        #[command(flatten)]
        options: syslog::SyslogOptions,
        #[command(flatten)]
        load: LoadOptions,
    },
    /// Send FlowFiles to a public input port of Penstock or NiFi
    SiteToSite {
        #[command(flatten)]
        options: site_to_site::SiteToSiteOptions,
        #[command(flatten)]
        load: LoadOptions,
    },
}

impl Command {
    pub(crate) fn load(&self) -> &LoadOptions {
        let (Self::Http { load, .. }
        | Self::Tcp { load, .. }
        | Self::Syslog { load, .. }
        | Self::SiteToSite { load, .. }) = self;
        load
    }
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Load")]
pub(crate) struct LoadOptions {
    /// Connections to keep open, over all threads
    #[arg(short, long, value_name = "N", default_value = "16")]
    pub connections: NonZeroUsize,
    /// Threads to send from
    #[arg(short, long, value_name = "N", default_value = "1")]
    pub threads: NonZeroUsize,
    /// How long to measure, such as 30s or 5m [default: 10s, or no limit with --count]
    #[arg(short, long, value_name = "TIME", value_parser = parse_positive_duration)]
    pub duration: Option<Duration>,
    /// Stop after this many measured messages
    #[arg(short = 'n', long, value_name = "N")]
    pub count: Option<NonZeroU64>,
    /// Send for this long before measuring
    #[arg(long, value_name = "TIME", default_value = "0s", value_parser = parse_duration)]
    pub warm_up: Duration,
    /// Messages per second, over all connections [default: as fast as the target takes them]
    #[arg(short, long, value_name = "N")]
    pub rate: Option<NonZeroU64>,
    /// How long to wait for a connection, a write or a reply
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = parse_positive_duration)]
    pub timeout: Duration,
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub body: BodyOptions,
}

impl LoadOptions {
    pub(crate) fn plan(&self) -> Plan {
        Plan {
            warm_up: self.warm_up,
            duration: self.duration.or(self.count.is_none().then_some(DEFAULT_DURATION)),
            count: self.count.map(NonZeroU64::get),
            rate: self.rate,
            timeout: self.timeout,
        }
    }
}

const DEFAULT_DURATION: Duration = Duration::from_secs(10);
