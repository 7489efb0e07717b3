//! `penstock diagnostics`. Most of it comes from the kernel, so it works on a node that hangs.
//!
//! The command line and the environment are left out, since they may hold secrets.

use super::process::Process;
use super::status::Status;
use crate::Outcome;
use crate::settings::Whereabouts;
use serde_json::{Map, Value, json};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

pub fn run(place: Whereabouts) -> Outcome {
    let settings = place.settings()?;
    let data = settings.first_volume()?;
    let (status, process, overview) = Status::of(&settings)?;
    let log = status.log.clone().unwrap_or_else(|| settings.log_files.in_background(&data));
    let report = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "time": jiff::Timestamp::now().to_string(),
        "status": status,
        "machine": machine(&data),
        "process": process.as_ref().map(describe),
        "flow": overview,
        "log": last_lines(&log).ok(),
    });
    Ok(writeln!(io::stdout(), "{report:#}")?)
}

fn machine(data: &Path) -> Value {
    let read = |path: &str| std::fs::read_to_string(path).unwrap_or_default();
    let pressure =
        ["cpu", "io", "memory"].map(|it| (it.to_owned(), read(&format!("/proc/pressure/{it}")).trim().into()));
    let space = rustix::fs::statvfs(data).ok();
    json!({
        "kernel": rustix::system::uname().release().to_string_lossy(),
        "cpus": penstock_engine::runtime::cpus().len(),
        "load": read("/proc/loadavg").trim(),
        "memory": fields(&read("/proc/meminfo"), &["Mem", "Swap", "Dirty"]),
        "pressure": Map::from_iter(pressure),
        "data_free_bytes": space.map(|space| space.f_bavail * space.f_frsize),
    })
}

fn describe(process: &Process) -> Value {
    let entries = |name| std::fs::read_dir(process.path(name)).into_iter().flatten().flatten();
    let threads = entries("task").map(|entry| {
        let read = |name| process.read(&format!("task/{}/{name}", entry.file_name().display()));
        let mut thread = fields(&read("status"), &["Name", "Pid", "State", "Cpus_allowed_list"]);
        let running_ns = read("schedstat").split(' ').next().and_then(|it| it.parse::<u64>().ok());
        thread.insert("cpu_ms".into(), running_ns.map(|it| it / 1_000_000).into());
        thread.insert("waits_in".into(), read("wchan").into());
        // Only root may read it.
        thread.insert("kernel_stack".into(), read("stack").lines().collect());
        thread
    });
    let limits = process.read("limits");
    json!({
        "memory": fields(&process.read("status"), &["Vm", "Rss"]),
        "io": fields(&process.read("io"), &[""]),
        "open_files": entries("fd").count(),
        "limits": limits.lines().skip(1).map(|it| it.split_whitespace().collect::<Vec<_>>().join(" ")).collect::<Value>(),
        "threads": threads.collect::<Value>(),
    })
}

/// The lines of `NAME: VALUE` whose names begin in one of these ways.
fn fields(text: &str, beginnings: &[&str]) -> Map<String, Value> {
    let pairs = text.lines().filter(|line| beginnings.iter().any(|it| line.starts_with(it)));
    pairs.filter_map(|line| line.split_once(':')).map(|(name, value)| (name.into(), value.trim().into())).collect()
}

fn last_lines(log: &Path) -> io::Result<Vec<String>> {
    const MOST_BYTES: u64 = 32 << 10;
    // Opening a pipe would wait for a writer.
    let skipped = log.metadata().ok().filter(|it| it.is_file()).ok_or(io::ErrorKind::NotFound)?.len();
    let (mut file, skipped, mut bytes) = (std::fs::File::open(log)?, skipped.saturating_sub(MOST_BYTES), vec![]);
    file.seek(SeekFrom::Start(skipped))?;
    file.take(MOST_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).lines().skip((skipped > 0).into()).map(String::from).collect())
}
