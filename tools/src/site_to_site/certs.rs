//! `penstock certs`.

use crate::{Failure, Outcome};
use penstock_remote::site_to_site::certs::{self, Node};
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Each node's identity, and the other DNS names and IP addresses by which it is dialled
    #[arg(required = true, value_name = "NAME[=HOST,...]", value_parser = node)]
    nodes: Vec<Node>,
    /// Where the files go. A CA that is there already signs them
    #[arg(long, value_name = "DIR", default_value = "certs")]
    out: PathBuf,
    /// How long the nodes' certificates are valid
    #[arg(long, value_name = "N", default_value = "825", value_parser = clap::value_parser!(u32).range(1..=36_500))]
    days: u32,
}

pub fn run(args: &Args) -> Outcome {
    let written = certs::make(&args.out, &args.nodes, args.days).map_err(|error| match error {
        certs::Error::Name(_) => Failure::usage(error),
        _ => Failure::new(error),
    })?;
    Ok(written.iter().try_for_each(|path| writeln!(std::io::stdout(), "{}", path.display()))?)
}

fn node(text: &str) -> Result<Node, String> {
    let (name, hosts) = text.split_once('=').unwrap_or((text, ""));
    let hosts: Vec<String> = hosts.split(',').map(str::trim).filter(|it| !it.is_empty()).map(Into::into).collect();
    let is_name = |host: &str| host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.*".contains(&byte));
    match hosts.iter().find(|host| !is_name(host) && host.parse::<std::net::IpAddr>().is_err()) {
        Some(host) => Err(format!("`{host}` is not a DNS name or an IP address; leave out any port")),
        None => Ok(Node { name: name.into(), hosts }),
    }
}
