//! `penstock stop`.

use super::process::{Process, Role};
use crate::settings::{Spelled, Whereabouts};
use crate::{Failure, Outcome};
use rustix::process::{Signal, kill_process_group};
use std::io::{self, Write};
use std::time::{Duration, Instant};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    place: Whereabouts,
    /// How long to wait before killing it [default: twice the node's grace period, and 5 sec]
    #[arg(long, value_name = "TIME")]
    timeout: Option<Spelled<Duration>>,
}

pub fn run(args: Args) -> Outcome {
    let settings = args.place.settings()?;
    let data = settings.first_volume()?;
    let (supervisor, node) = (Role::Supervisor.find(&data)?, Role::Node.find(&data)?);
    // A supervisor passes the signal on, and a second one would cut the node's grace short.
    let Some(first) = supervisor.as_ref().or(node.as_ref()) else {
        return Ok(writeln!(io::stdout(), "no node is running on {}", data.display())?);
    };
    let patience = args.timeout.map(|it| it.0).or(first.time_to_stop).unwrap_or(super::time_to_stop(&settings));
    // A process that is suspended hears nothing until it goes on.
    [Signal::TERM, Signal::CONT].into_iter().try_for_each(|signal| first.signal(signal))?;
    let all = || supervisor.iter().chain(&node);
    if survivor(all(), patience).is_none() {
        return Ok(writeln!(io::stdout(), "stopped")?);
    }
    // The supervisor leads a group, which also holds a node that is stuck before it can be found.
    if let Some(supervisor) = supervisor.as_ref().filter(|it| !it.ends_within(Duration::ZERO)) {
        let _ = kill_process_group(supervisor.id, Signal::KILL);
    }
    let late = Role::Node.find(&data)?;
    all().chain(&late).try_for_each(|process| process.signal(Signal::KILL))?;
    match survivor(all().chain(&late), Duration::from_secs(30)) {
        None => Ok(writeln!(io::stdout(), "killed after {patience:?}; all that it acknowledged is on disk")?),
        Some(stuck) => Err(Failure::new(format_args!(
            "process {} was killed, but the kernel holds it; look for a disk or a mount that does not answer",
            stuck.id
        ))),
    }
}

fn survivor<'a>(mut processes: impl Iterator<Item = &'a Process>, patience: Duration) -> Option<&'a Process> {
    let began = Instant::now();
    processes.find(|process| !process.ends_within(patience.saturating_sub(began.elapsed())))
}
