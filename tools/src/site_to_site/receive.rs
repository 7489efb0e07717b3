//! `penstock receive`.

use super::peer::Peer;
use super::progress;
use crate::Outcome;
use crate::settings::Spelled;
use penstock_remote::site_to_site::files;
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    peer: Peer,
    /// Where the files go. None is ever replaced
    directory: PathBuf,
    /// Stop when nothing has arrived for this long [default: run until Ctrl-C]
    #[arg(long, value_name = "TIME")]
    until_idle: Option<Spelled<Duration>>,
}

pub fn run(args: &Args) -> Outcome {
    let (target, until_idle) = (args.peer.target()?, args.until_idle.map(|idle| idle.0));
    progress::show("received", &args.peer.url, |heard| files::receive(&target, &args.directory, until_idle, heard))
}
