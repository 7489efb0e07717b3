//! `penstock bench`: a load generator for HTTP, TCP, syslog and site-to-site listeners.
//!
//! A `schedule` hands out numbered messages, each thread's `worker` sends them over a `protocol`, and a `tally` counts
//! what became of them. Every measured message ends in exactly one outcome, and at a fixed rate its latency counts
//! from when it was due, so a slow server cannot hide by holding the generator back.

mod alarm;
mod args;
mod body;
mod error;
mod failure;
mod progress;
mod protocol;
mod quantity;
mod report;
mod schedule;
mod supervisor;
mod tally;
mod tls;
mod transport;
mod worker;

use std::io::{self, Write};

pub use args::Args;
pub use error::Error;
pub use report::{Ending, Latency, LatencyUntil, Outcome, Report};

use args::Command;

/// Runs the load and prints its report on standard output, and the reason for a failed run on standard error.
///
/// Blocks, starts its own runtimes and takes over Ctrl-C, so call it from plain synchronous code.
pub fn run(args: Args) -> Result<Outcome, Error> {
    let json = args.command.load().json;
    let report = measure(args)?;
    let text = if json { report.to_json() } else { report.to_string() };
    writeln!(io::stdout(), "{}", text.trim_end()).map_err(Error::system("print the report"))?;
    let Some(reason) = report.failure() else { return Ok(Outcome::Success) };
    eprintln!("error: {reason}");
    Ok(Outcome::Failed)
}

/// Like [`run`], but returns the report instead of printing it.
pub fn measure(args: Args) -> Result<Report, Error> {
    let load = args.command.load();
    match &args.command {
        Command::Http { options, .. } => supervisor::supervise(options.prepare(&load.body)?, load),
        Command::Tcp { options, .. } => supervisor::supervise(options.prepare(&load.body)?, load),
        Command::SiteToSite { options, .. } => supervisor::supervise(options.prepare(&load.body)?, load),
        Command::Syslog { options, .. } => supervisor::supervise(options.prepare(&load.body)?, load),
    }
}
