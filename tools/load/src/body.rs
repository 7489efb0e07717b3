//! What messages are made of: a file's content, or generated text.

use std::fs;
use std::path::PathBuf;

use crate::error::Error;
use crate::quantity::parse_size;

#[derive(Debug, Default, clap::Args)]
pub(crate) struct BodyOptions {
    /// Size of each message, such as 200, 1KB or "4 MB" [default: 1KB; 200 for tcp; varied for syslog]
    #[arg(short, long, value_parser = parse_size)]
    pub size: Option<usize>,
    /// Send this file: whole for http and site-to-site, a line per message for tcp and syslog
    #[arg(long = "body", value_name = "FILE", conflicts_with = "size")]
    pub file: Option<PathBuf>,
}

impl BodyOptions {
    pub(crate) fn content(&self) -> Result<Option<Vec<u8>>, Error> {
        let Some(path) = &self.file else { return Ok(None) };
        fs::read(path).map(Some).map_err(|cause| Error::file("--body", path, cause, "a readable file"))
    }

    /// The file's non-empty lines, of which there is at least one.
    pub(crate) fn lines(&self) -> Result<Option<Vec<Vec<u8>>>, Error> {
        let (Some(path), Some(content)) = (&self.file, self.content()?) else { return Ok(None) };
        let lines: Vec<_> = content
            .split(|&byte| byte == b'\n')
            .map(|line| line.strip_suffix(b"\r").unwrap_or(line).to_vec())
            .filter(|line| !line.is_empty())
            .collect();
        if lines.is_empty() {
            return Err(Error::file("--body", path, "it is empty", "a file with one message per line"));
        }
        Ok(Some(lines))
    }
}

/// Cuts or pads `text` to `size_bytes`. The padding is random letters and digits, so that a server that compresses
/// gets no easy ride, and is the same in every run.
pub(crate) fn fit(mut text: Vec<u8>, size_bytes: usize, seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    text.resize_with(size_bytes, || random.alphanumeric() as u8);
    text
}

/// The length of a `stamp`. It is fixed so that messages and their framing can be sized once.
pub(crate) const STAMP_BYTES: usize = 16;

/// A sequence number as messages carry it: `seq=000000000042`.
pub(crate) fn stamp(mut sequence: u64) -> [u8; STAMP_BYTES] {
    let mut text = *b"seq=000000000000";
    for digit in text[4..].iter_mut().rev() {
        *digit += (sequence % 10) as u8;
        sequence /= 10;
    }
    text
}
