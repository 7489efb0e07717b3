//! `penstock start` and `penstock restart`.

use super::process::Role;
use super::report::{Report, Reports, Request, State};
use crate::settings::Whereabouts;
use crate::{Failure, Outcome, access, run};
use rustix::process::Signal;
use std::io::{self, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

pub fn start(args: run::Args) -> Outcome {
    if args.stateless {
        return Err(Failure::usage("a node in the background is found by its data directory; use `run --stateless`"));
    }
    let settings = args.settings.complete()?;
    let data = settings.first_volume()?;
    if let Some(node) = Role::Node.find(&data)? {
        return Err(Failure::new(format_args!(
            "a node is running on {} already, as process {}",
            data.display(),
            node.id
        )));
    }
    let (own_end, its_end) = UnixStream::pair()?;
    let mut supervisor = Command::new(std::env::current_exe()?)
        .arg("supervise")
        .args(std::env::args_os().skip(2))
        .stdin(Stdio::null())
        .stdout(OwnedFd::from(its_end))
        .stderr(Stdio::null())
        .spawn()?;
    let report = match follow(Reports::on(own_end), 0)? {
        Report { state: State::Ended { code, output }, .. } => {
            supervisor.wait()?;
            return Err(ended(code, output));
        }
        report => report,
    };
    // The node's own output goes to the log, where no password may stand.
    if settings.api_address().is_some() {
        access::show_first_login(&data);
    }
    conclude(&data, report)
}

pub fn restart(place: Whereabouts) -> Outcome {
    let data = place.settings()?.first_volume()?;
    let Some(supervisor) = Role::Supervisor.find(&data)? else {
        return Err(Failure::new(match Role::Node.find(&data)? {
            Some(node) => format!("process {} is a `penstock run`; restart it by whatever started it", node.id),
            None => format!("no node is running on {}; use `penstock start`", data.display()),
        }));
    };
    supervisor.signal(Signal::CONT)?;
    let unreachable =
        |error| Failure::new(format_args!("the supervisor does not answer: {error}; use `penstock stop`"));
    let mut reports = Reports::ask(&data, Request::Restart).map_err(unreachable)?;
    let runs = reports.next(Duration::from_secs(10)).map_err(unreachable)?.runs;
    conclude(&data, follow(reports, runs)?)
}

/// The report at which a run after the first `runs` is ready, has failed, or has been waited for long enough.
fn follow(mut reports: Reports, runs: u64) -> Outcome<Report> {
    let mut last = Report::default();
    while !matches!(last.state, State::Ended { .. }) && (last.runs <= runs || last.state != State::Running) {
        // Recovery may be slow, but a component that has failed is given only a few more tries.
        let is_failing = last.runs > runs && last.state == State::Starting && last.held_up_by.is_some();
        last = match reports.next(Duration::from_secs(if is_failing { 5 } else { 300 })) {
            Ok(report) => report,
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                return Ok(Report { state: State::Starting, ..last });
            }
            Err(_) => return Err(Failure::new("the supervisor ended without saying why")),
        };
    }
    Ok(last)
}

fn conclude(data: &Path, Report { state, held_up_by, log, .. }: Report) -> Outcome {
    let log = log.display();
    match state {
        State::Running => {
            let process = Role::Node.find(data)?.map(|node| format!(" as process {}", node.id)).unwrap_or_default();
            Ok(writeln!(io::stdout(), "running{process}, and logging to {log}")?)
        }
        State::Ended { code, output } => Err(ended(code, output)),
        _ => Err(Failure::new(format_args!(
            "the node is not ready: {}\nIt goes on trying until `penstock stop`, and logs to {log}",
            held_up_by.as_deref().unwrap_or("it has said nothing for five minutes")
        ))),
    }
}

fn ended(code: u8, message: String) -> Failure {
    if code == 0 { Failure::new("the node was stopped before it was ready") } else { Failure { code, message } }
}
