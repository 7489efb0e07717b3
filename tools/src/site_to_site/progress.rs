//! The progress bar of `send` and `receive`, and their last word.

use crate::{Failure, Outcome};
use bytesize::ByteSize;
use penstock_remote::site_to_site::Error;
use penstock_remote::site_to_site::files::Progress;
use std::io::{IsTerminal, Write};
use std::time::Instant;

/// Runs a transfer, with a bar if standard error is a terminal. `verb` is its past tense.
pub fn show(
    verb: &str,
    url: &str,
    transfer: impl FnOnce(&mut dyn FnMut(Progress)) -> Result<Progress, Error>,
) -> Outcome {
    const CLEAR_LINE: &str = "\r\x1b[K";
    let (began, is_terminal, mut last) = (Instant::now(), std::io::stderr().is_terminal(), Progress::default());
    let outcome = transfer(&mut |progress| {
        last = progress;
        if is_terminal {
            eprint!("{CLEAR_LINE}{}", line(progress, began.elapsed().as_secs_f64()));
        }
    });
    if is_terminal {
        eprint!("{CLEAR_LINE}");
    }
    let done = outcome.map_err(|error| Failure::new(format_args!("{url}: {error} ({verb} {})", files(last.files))))?;
    Ok(writeln!(std::io::stdout(), "{verb} {}, {}", files(done.files), ByteSize(done.bytes))?)
}

fn files(count: u64) -> String {
    format!("{count} file{}", if count == 1 { "" } else { "s" })
}

fn line(progress: Progress, seconds: f64) -> String {
    const WIDTH: usize = 24;
    let (bytes, rate) = (ByteSize(progress.bytes), ByteSize((progress.bytes as f64 / seconds) as u64));
    let Some((all_files, all_bytes)) = progress.total else {
        return format!("{}, {bytes}, {rate}/s", files(progress.files));
    };
    // Counting the files too keeps the bar from being full before the last is confirmed.
    let part = (progress.bytes + progress.files) as f64 / (all_bytes + all_files).max(1) as f64;
    let bar = "#".repeat((part * WIDTH as f64) as usize);
    format!("[{bar:WIDTH$}] {}/{all_files}, {bytes} of {}, {rate}/s", progress.files, ByteSize(all_bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bar_is_full_only_when_all_is_confirmed() {
        let at = |files| line(Progress { files, bytes: 2048, total: Some((2, 2048)) }, 2.0);
        assert_eq!(at(1), "[####################### ] 1/2, 2.0 KiB of 2.0 KiB, 1.0 KiB/s");
        assert!(at(2).starts_with("[########################] 2/2"));
    }
}
