//! The generator, from its command line, against servers that these tests start on loopback.

mod http;
mod server;
mod site_to_site;
mod streams;
mod usage;

use clap::Parser;
use penstock_load::{Args, Report};

#[derive(Parser)]
struct Cli {
    #[command(flatten)]
    args: Args,
}

/// Splits at spaces. The long timeout keeps a busy machine from failing a test.
fn parse(line: &str) -> Result<Args, clap::Error> {
    Cli::try_parse_from(format!("bench {line} --timeout 2m").split_whitespace()).map(|cli| cli.args)
}

fn bench(line: &str) -> Report {
    penstock_load::measure(parse(line).unwrap()).unwrap()
}

fn error(line: &str) -> penstock_load::Error {
    penstock_load::measure(parse(line).unwrap()).unwrap_err()
}
