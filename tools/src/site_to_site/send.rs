//! `penstock send`.

use super::peer::Peer;
use super::progress;
use crate::settings::Spelled;
use crate::{Outcome, name_and_value};
use penstock_remote::site_to_site::files;
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    peer: Peer,
    /// Files, and directories to send all the files under
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// An attribute for every file
    #[arg(long = "attr", value_name = "NAME=VALUE", value_parser = name_and_value)]
    attributes: Vec<(String, String)>,
    /// Give up when nothing has moved for this long
    #[arg(long, value_name = "TIME", default_value = "1 min")]
    patience: Spelled<Duration>,
}

pub fn run(args: &Args) -> Outcome {
    let (target, attributes) = (args.peer.target()?, args.attributes.iter().cloned().collect());
    progress::show("sent", &args.peer.url, |heard| {
        files::send(&target, &args.paths, &attributes, args.patience.0, heard)
    })
}
