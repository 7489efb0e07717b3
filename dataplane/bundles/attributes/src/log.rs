//! Writing to the node's log on a flow's behalf.

use penstock_api::{Choice, Context};
use std::borrow::Cow;
use tracing::Level;

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum LogLevel {
    /// Shown with `--log-level trace`.
    #[choice("trace")]
    Trace,
    /// Shown with `--log-level debug`.
    #[choice("debug")]
    Debug,
    /// Shown by default.
    #[choice("info")]
    Info,
    /// A warning.
    #[choice("warn")]
    Warn,
    /// An error.
    #[choice("error", "critical")]
    Error,
}

impl LogLevel {
    pub fn is_enabled(self) -> bool {
        [Level::TRACE, Level::DEBUG, Level::INFO, Level::WARN, Level::ERROR][self as usize]
            <= tracing::level_filters::LevelFilter::current()
    }

    pub fn log(self, cx: &Context, message: &str) {
        let component = cx.name();
        match self {
            LogLevel::Trace => tracing::trace!(component, "{message}"),
            LogLevel::Debug => tracing::debug!(component, "{message}"),
            LogLevel::Info => tracing::info!(component, "{message}"),
            LogLevel::Warn => tracing::warn!(component, "{message}"),
            LogLevel::Error => tracing::error!(component, "{message}"),
        }
    }
}

/// Indents every line but the first, so that a sender's text cannot pass for a log entry of its own.
pub fn contain(text: &str) -> Cow<'_, str> {
    if text.contains(['\n', '\r']) { text.replace('\n', "\n\t").replace('\r', r"\r").into() } else { text.into() }
}

/// What is logged on this thread, at `info` and above, while a test acts.
#[cfg(test)]
pub fn capture(act: impl FnOnce()) -> String {
    use std::io::{Read, Seek};
    let mut file = tempfile::tempfile().unwrap();
    tracing::subscriber::with_default(
        tracing_subscriber::fmt().with_writer(file.try_clone().unwrap()).without_time().with_ansi(false).finish(),
        act,
    );
    let mut text = String::new();
    file.rewind().and_then(|()| file.read_to_string(&mut text)).unwrap();
    text
}
