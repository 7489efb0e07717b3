//! `penstock status`.

use super::process::{Process, Role};
use super::report::{Report, Reports, Request, State};
use crate::client::{Client, printable};
use crate::settings::{Settings, Whereabouts};
use crate::{Failure, Outcome};
use bytesize::ByteSize;
use penstock_control::overview::Overview;
use serde::Serialize;
use serde_json::Value;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    place: Whereabouts,
    /// Write it as JSON
    #[arg(long)]
    json: bool,
}

/// It succeeds only for a node that is ready and answers.
pub fn run(args: Args) -> Outcome {
    let status = Status::of(&args.place.settings()?)?.0;
    let text = if args.json { serde_json::to_string(&status).map_err(Failure::new)? + "\n" } else { status.describe() };
    io::stdout().write_all(text.as_bytes())?;
    if matches!(status.state, "ok" | "degraded") { Ok(()) } else { Err(Failure::REPORTED) }
}

#[derive(Serialize)]
pub(super) struct Status {
    state: &'static str,
    data: PathBuf,
    process: Option<i32>,
    supervisor: Option<i32>,
    crashes: u64,
    last_crash: Option<String>,
    pub log: Option<PathBuf>,
    flow: Option<String>,
    uptime_seconds: Option<u64>,
    queued: Option<u64>,
    queued_bytes: Option<u64>,
    /// As `/health` gives it.
    health: Value,
}

impl Status {
    pub fn of(settings: &Settings) -> Outcome<(Status, Option<Process>, Option<Overview>)> {
        let (data, client) = (&settings.first_volume()?, Client::new(settings)?);
        let (node, supervisor) = (Role::Node.find(data)?, Role::Supervisor.find(data)?);
        let ask = || Reports::ask(data, Request::Watch)?.next(Duration::from_secs(2));
        let report: Option<Report> = supervisor.as_ref().and_then(|_| ask().ok());
        let is_suspended = node.as_ref().is_some_and(|node| node.read("status").contains("\nState:\tT"));
        let seen = node.as_ref().filter(|_| !is_suspended).and_then(|_| client.overview().ok());
        let health = seen.as_ref().map(|seen| seen.health.clone()).unwrap_or_default();
        let state = match (report.as_ref().map(|report| &report.state), health["status"].as_str()) {
            _ if node.is_none() && supervisor.is_none() => "stopped",
            _ if is_suspended => "suspended",
            (Some(State::Stopping | State::Ended { .. }), _) => "stopping",
            (Some(State::Waiting), _) => "restarting",
            (Some(State::Starting), _) | (_, Some("starting")) => "starting",
            (_, Some("ok")) => "ok",
            (_, Some(_)) => "degraded",
            (_, None) => "unresponsive",
        };
        let id = |process: &Option<Process>| process.as_ref().map(|it| it.id.as_raw_pid());
        let status = Status {
            state,
            data: data.into(),
            process: id(&node),
            supervisor: id(&supervisor),
            crashes: report.as_ref().map_or(0, |report| report.crashes),
            last_crash: report.as_ref().and_then(|report| report.last_crash.clone()),
            log: report.map(|report| report.log),
            flow: seen.as_ref().map(|seen| seen.flow.clone()),
            uptime_seconds: seen.as_ref().map(|seen| seen.uptime_ms / 1000),
            queued: seen.as_ref().map(|seen| seen.queues.iter().map(|queue| queue.count).sum()),
            queued_bytes: seen.as_ref().map(|seen| seen.queues.iter().map(|queue| queue.bytes).sum()),
            health,
        };
        Ok((status, node, seen))
    }

    fn describe(&self) -> String {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let list = |name| self.health[name].as_array().into_iter().flatten();
        let queued = self.queued.zip(self.queued_bytes);
        let rows = [
            ("state", Some(self.state.to_owned())),
            ("data", Some(self.data.display().to_string())),
            ("process", self.process.map(|id| id.to_string())),
            ("supervisor", self.supervisor.map(|id| id.to_string())),
            ("flow", self.flow.clone()),
            ("uptime", self.uptime_seconds.map(|it| format!("{:#}", jiff::SignedDuration::from_secs(it as i64)))),
            ("queued", queued.map(|(count, bytes)| format!("{count} FlowFiles, {}", ByteSize(bytes)))),
            ("crashes", self.last_crash.as_ref().map(|last| format!("{}; the last: {last}", self.crashes))),
            ("log", self.log.as_ref().map(|log| log.display().to_string())),
            ("disk", (self.state == "degraded" && self.health["accepting"] == false).then(|| "full".into())),
        ];
        let failing =
            list("failing").map(|it| ("failing", format!("{}: {}", text(&it["component"]), text(&it["cause"]))));
        let rows = rows.into_iter().filter_map(|(name, value)| Some((name, value?))).chain(failing);
        let rows = rows.chain(list("damage").map(|damage| ("damage", text(damage))));
        rows.map(|(name, value)| format!("{name:<11}{}\n", printable(&value))).collect()
    }
}
