//! Logs, on standard error.

use crate::settings::LogFormat;
use std::io::IsTerminal;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub fn start(level: Level, format: LogFormat) {
    // Libraries say much at `info` that means nothing to an operator.
    let wanted = Targets::new().with_default(level.min(Level::WARN)).with_target("penstock", level);
    let (registry, layer) = (tracing_subscriber::registry().with(wanted), tracing_subscriber::fmt::layer());
    let layer = layer.with_writer(std::io::stderr).with_target(false);
    match format {
        LogFormat::Text => registry.with(layer.with_ansi(std::io::stderr().is_terminal())).init(),
        LogFormat::Json => registry.with(layer.json().flatten_event(true)).init(),
    }
}
