//! A node's site-to-site settings, and the certificate that the subcommands share with it.

use crate::settings::{Endpoint, Spelled};
use crate::{Failure, Outcome};
use penstock_remote::site_to_site::{NodeId, Tls, TlsFiles};
use serde::Deserialize;
use std::path::PathBuf;

#[derive(clap::Args, Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct SiteSettings {
    /// Where to listen for Penstock, on UDP. Each further shard takes the next port [default: off]
    #[arg(long, env = "PENSTOCK_QUIC", value_name = "ADDR|off")]
    quic: Option<Spelled<Endpoint>>,
    /// The same for NiFi's HTTP protocol, on TCP [default: off]
    #[arg(long, env = "PENSTOCK_NIFI_HTTP", value_name = "ADDR|off")]
    nifi_http: Option<Spelled<Endpoint>>,
    /// The same for NiFi's RAW protocol, which needs --nifi-http too [default: off]
    #[arg(long, env = "PENSTOCK_NIFI_RAW", value_name = "ADDR|off")]
    nifi_raw: Option<Spelled<Endpoint>>,
    /// The name by which NiFi reaches this node [default: the address of --nifi-http, or the host's name]
    #[arg(long, env = "PENSTOCK_NIFI_HOST", value_name = "HOST")]
    nifi_host: Option<String>,
    /// Serve NiFi's protocols to anyone, without TLS
    #[arg(long, env = "PENSTOCK_NIFI_PLAIN", value_name = "BOOL")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    nifi_plain: Option<bool>,
    #[command(flatten)]
    #[serde(skip)]
    certificate: Certificate,
    /// The certificate's keys in the file, which refuses unknown keys and so cannot be flattened twice.
    #[arg(skip)]
    cert: Option<PathBuf>,
    #[arg(skip)]
    key: Option<PathBuf>,
    #[arg(skip)]
    ca: Option<PathBuf>,
    /// Send what is in doubt with a node that is gone to any peer, at the risk of duplicates
    #[arg(long, value_name = "NODE", value_parser = node_id)]
    #[serde(skip)]
    release_in_doubt: Vec<NodeId>,
}

#[derive(clap::Args, Clone, Default)]
pub struct Certificate {
    /// This end's certificate, as PEM. It is read again when it changes
    #[arg(long, env = "PENSTOCK_CERT", value_name = "FILE")]
    cert: Option<PathBuf>,
    /// Its key [default: NAME.key beside NAME.pem]
    #[arg(long, env = "PENSTOCK_KEY", value_name = "FILE")]
    key: Option<PathBuf>,
    /// The CAs that peers' certificates come from [default: ca.pem beside the certificate]
    #[arg(long, env = "PENSTOCK_CA", value_name = "FILE")]
    ca: Option<PathBuf>,
}

impl SiteSettings {
    /// Fills in what the flags left out.
    pub fn or(self, file: SiteSettings) -> SiteSettings {
        let own = self.certificate;
        SiteSettings {
            quic: self.quic.or(file.quic),
            nifi_http: self.nifi_http.or(file.nifi_http),
            nifi_raw: self.nifi_raw.or(file.nifi_raw),
            nifi_host: self.nifi_host.or(file.nifi_host),
            nifi_plain: self.nifi_plain.or(file.nifi_plain),
            certificate: Certificate {
                cert: own.cert.or(file.cert),
                key: own.key.or(file.key),
                ca: own.ca.or(file.ca),
            },
            ..self
        }
    }

    pub fn load(&self) -> Outcome<penstock_remote::Settings> {
        let [quic, nifi_http, nifi_raw] = [self.quic, self.nifi_http, self.nifi_raw].map(|endpoint| endpoint?.0.0);
        let listening = nifi_http.map(|address| address.ip()).filter(|ip| !ip.is_unspecified());
        let host_name = || rustix::system::uname().nodename().to_string_lossy().into_owned();
        Ok(penstock_remote::Settings {
            quic,
            nifi_http,
            nifi_raw,
            nifi_host: self.nifi_host.clone().or(listening.map(|ip| ip.to_string())).unwrap_or_else(host_name),
            nifi_plain: self.nifi_plain.unwrap_or(false),
            tls: self.certificate.load()?,
            release: self.release_in_doubt.clone(),
            ..Default::default()
        })
    }
}

impl Certificate {
    pub fn load(&self) -> Outcome<Option<Tls>> {
        match self.clone() {
            Certificate { cert: Some(cert), key, ca } => {
                Tls::load(TlsFiles::beside(cert, key, ca)).map(Some).map_err(Failure::new)
            }
            Certificate { key: None, ca: None, .. } => Ok(None),
            _ => Err(Failure::usage("--key and --ca need --cert, since TLS here is always mutual")),
        }
    }
}

fn node_id(text: &str) -> Result<NodeId, &'static str> {
    u128::from_str_radix(text, 16).map(NodeId).map_err(|_| "expected a node's id, as the warning gives it")
}
