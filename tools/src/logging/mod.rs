//! Logs, on standard error or in files that rotate. A thread of their own writes them, so no shard waits for that.

mod backlog;
mod rotation;

use crate::settings::{LogFormat, Settings, Spelled};
use crate::{Failure, Outcome};
use backlog::Backlog;
use penstock_api::DataSize;
use rotation::Rotating;
use serde::Deserialize;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use tracing::{Level, Metadata};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::prelude::*;

#[derive(clap::Args, Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct LogFiles {
    /// Log to this file [default: standard error for `run`, DATA/logs/penstock.log for `start`]
    #[arg(long, env = "PENSTOCK_LOG_FILE", value_name = "FILE")]
    log_file: Option<PathBuf>,
    /// The size at which it is renamed to FILE.1 [default: 10MB]
    #[arg(long, env = "PENSTOCK_LOG_SIZE", value_name = "SIZE")]
    log_size: Option<Spelled<DataSize>>,
    /// How many such older files to keep [default: 5]
    #[arg(long, env = "PENSTOCK_LOG_KEEP", value_name = "N")]
    log_keep: Option<u8>,
}

impl LogFiles {
    /// Fills in what the flags left out.
    pub fn or(self, file: LogFiles) -> LogFiles {
        LogFiles {
            log_file: self.log_file.or(file.log_file),
            log_size: self.log_size.or(file.log_size),
            log_keep: self.log_keep.or(file.log_keep),
        }
    }

    /// The file for a process that has no standard error.
    pub fn in_background(&self, data: &Path) -> PathBuf {
        self.log_file.clone().unwrap_or_else(|| data.join("logs/penstock.log"))
    }
}

/// Logs as a node's settings say.
pub fn start_for(settings: &Settings, is_in_background: bool) -> Outcome {
    let (level, format) = (settings.log_level.unwrap_or_default().into(), settings.log_format.unwrap_or_default());
    let files = &settings.log_files;
    let path =
        if is_in_background { Some(files.in_background(&settings.first_volume()?)) } else { files.log_file.clone() };
    let Some(path) = path else { return Ok(start(level, format)?) };
    let most_bytes = files.log_size.map_or(10 << 20, |size| size.0.0);
    let file = Rotating::open(&path, most_bytes, files.log_keep.unwrap_or(5)).map_err(|error| {
        Failure::new(format_args!("cannot log to {}: {error}; choose another file with --log-file", path.display()))
    })?;
    Ok(install(level, format, file, false)?)
}

pub fn start(level: Level, format: LogFormat) -> io::Result<()> {
    install(level, format, io::stderr(), io::stderr().is_terminal())
}

/// Waits for what has been logged to be written, but not for long.
pub fn flush() {
    BACKLOG.wait_until_written(Duration::from_secs(2));
}

static BACKLOG: Backlog = Backlog::new(4 << 20);

fn install(level: Level, format: LogFormat, mut sink: impl Write + Send + 'static, has_colour: bool) -> io::Result<()> {
    std::thread::Builder::new().name("log".into()).spawn(move || {
        loop {
            if let dropped @ 1.. = BACKLOG.write_next(&mut sink) {
                tracing::warn!(dropped, "the log could not take every line");
            }
        }
    })?;
    // Libraries say much at `info` that means nothing to an operator.
    let wanted = Targets::new().with_default(level.min(Level::WARN)).with_target("penstock", level);
    let (registry, layer) = (tracing_subscriber::registry().with(wanted), tracing_subscriber::fmt::layer());
    let layer = layer.with_writer(Line::default()).with_target(false);
    match format {
        LogFormat::Text => registry.with(layer.with_ansi(has_colour)).init(),
        LogFormat::Json => registry.with(layer.json().flatten_event(true)).init(),
    }
    Ok(())
}

/// The formatter writes each event in one piece.
#[derive(Default)]
struct Line {
    /// An event with the field `fatal` is the process's last, so it is never dropped, and it is waited for.
    is_fatal: bool,
}

impl MakeWriter<'_> for Line {
    type Writer = Line;

    fn make_writer(&self) -> Line {
        Line::default()
    }

    fn make_writer_for(&self, event: &Metadata<'_>) -> Line {
        Line { is_fatal: event.fields().field("fatal").is_some() }
    }
}

impl Write for Line {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        BACKLOG.add(line, self.is_fatal);
        if self.is_fatal {
            flush();
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
