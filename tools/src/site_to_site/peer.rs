//! The port that `send` and `receive` talk to.

use super::settings::Certificate;
use crate::settings::Spelled;
use crate::{Failure, Outcome};
use penstock_api::DataSize;
use penstock_remote::site_to_site::{Target, nifi, quic};
use std::num::NonZeroU64;

#[derive(clap::Args)]
pub struct Peer {
    /// Penstock's quic://HOST:PORT, or NiFi's http(s)://HOST:PORT/nifi
    pub url: String,
    /// The name or id of a public port
    port: String,
    #[command(flatten)]
    certificate: Certificate,
    /// Compress on the wire
    #[arg(long)]
    compress: bool,
    /// With NiFi, use its RAW protocol in place of HTTP
    #[arg(long)]
    raw: bool,
    /// With Penstock, the most to move in a second
    #[arg(long, value_name = "SIZE")]
    bandwidth: Option<Spelled<DataSize>>,
    /// With Penstock, the name to expect in its certificate [default: the URL's host]
    #[arg(long, value_name = "NAME")]
    server_name: Option<String>,
}

impl Peer {
    pub fn target(&self) -> Outcome<Target> {
        let protocol = if self.raw { nifi::Protocol::Raw } else { nifi::Protocol::Http };
        let target = Target::parse(&self.url, &self.port, protocol, self.certificate.load()?);
        let mut target = target.map_err(Failure::usage)?;
        target.set_compress(self.compress);
        match &mut target {
            Target::Penstock(_) if self.raw => return Err(Failure::usage("--raw needs NiFi's http or https URL")),
            Target::Penstock(remote) => {
                remote.throttle = self.bandwidth.and_then(|size| NonZeroU64::new(size.0.0)).map(quic::Throttle::new);
                remote.server_name = self.server_name.clone();
            }
            Target::Nifi(_) if self.bandwidth.is_some() || self.server_name.is_some() => {
                return Err(Failure::usage("--bandwidth and --server-name need a quic:// URL"));
            }
            Target::Nifi(_) => {}
        }
        Ok(target)
    }
}
