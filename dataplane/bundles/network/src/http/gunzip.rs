//! Expanding gzip as it arrives, within a limit.

use bytes::{Buf, Bytes};
use flate2::write::MultiGzDecoder;
use std::io::{self, Write};

/// Data may expand to 64 MB, and beyond that to 200 times its size.
pub struct Gunzip {
    decoder: MultiGzDecoder<Vec<u8>>,
    input: Bytes,
    bytes_in: u64,
    bytes_out: u64,
}

impl Default for Gunzip {
    fn default() -> Gunzip {
        Gunzip { decoder: MultiGzDecoder::new(vec![]), input: Bytes::new(), bytes_in: 0, bytes_out: 0 }
    }
}

impl Gunzip {
    /// Only after `next` has given `None`.
    pub fn push(&mut self, input: Bytes) {
        self.input = input;
    }

    /// Some tens of kilobytes, or `None` if it needs more input. Too much is [`io::ErrorKind::FileTooLarge`].
    pub fn next(&mut self) -> io::Result<Option<Bytes>> {
        while self.decoder.get_ref().is_empty() && !self.input.is_empty() {
            let taken = self.decoder.write(&self.input)?;
            if taken == 0 {
                return Err(io::Error::other("other data follows the gzip stream"));
            }
            self.input.advance(taken);
            self.bytes_in += taken as u64;
        }
        self.output()
    }

    /// The rest, if the stream is whole.
    pub fn finish(&mut self) -> io::Result<Option<Bytes>> {
        self.decoder.try_finish()?;
        self.output()
    }

    fn output(&mut self) -> io::Result<Option<Bytes>> {
        const FREE_BYTES: u64 = 64 << 20;
        const MAX_RATIO: u64 = 200;
        let output = std::mem::take(self.decoder.get_mut());
        self.bytes_out += output.len() as u64;
        if self.bytes_out > FREE_BYTES.max(self.bytes_in * MAX_RATIO) {
            let message = format!("it expands past {} MB and {MAX_RATIO} times its size", FREE_BYTES >> 20);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
        }
        Ok((!output.is_empty()).then(|| output.into()))
    }
}
