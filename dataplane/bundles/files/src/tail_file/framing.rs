//! How much of what has been read is whole, and may be sent on.

use penstock_api::{FromText, Pattern};

/// `None` if the property is empty.
#[derive(Clone, Copy)]
pub struct Delimiter(pub Option<u8>);

pub enum Framing {
    /// They end with LF, or with a CR that no LF follows.
    Lines,
    Messages {
        start: Pattern,
        max_bytes: usize,
    },
    Delimited {
        delimiter: u8,
        batch: usize,
    },
}

impl Framing {
    /// How much to read at once.
    pub fn piece_bytes(&self) -> usize {
        if matches!(self, Framing::Delimited { .. }) { 256 << 10 } else { 4 << 20 }
    }

    /// The most lines of one file in a run.
    pub fn lines_in_run(&self) -> usize {
        if let Framing::Delimited { batch: batch @ 1.., .. } = self { *batch } else { usize::MAX }
    }

    /// The bytes that are whole, and if they are delimited, how many lines they are.
    pub fn whole(&self, bytes: &[u8], max_lines: usize) -> (usize, usize) {
        /// Each may become a FlowFile of one session.
        const MAX_LINES: usize = 4096;
        let is_end = |at: &usize| bytes[*at] == b'\n' || bytes.get(at + 1).is_some_and(|next| *next != b'\n');
        let mut ends = memchr::memchr2_iter(b'\n', b'\r', bytes).filter(is_end).map(|at| at + 1);
        match self {
            Framing::Lines => (ends.next_back().unwrap_or(0), 0),
            Framing::Messages { start: pattern, max_bytes } => {
                let (mut start, mut whole) = (0, 0);
                for end in ends {
                    let line =
                        String::from_utf8_lossy(bytes[start..end].strip_suffix(b"\n").unwrap_or(&bytes[start..end]));
                    if start - whole >= *max_bytes
                        || pattern.find(&line).is_ok_and(|found| found.is_some_and(|found| found.start == 0))
                    {
                        whole = start;
                    }
                    start = end;
                }
                (whole, 0)
            }
            Framing::Delimited { delimiter, .. } => {
                let ends = memchr::memchr_iter(*delimiter, bytes).map(|at| at + 1);
                ends.zip(1..=max_lines.min(MAX_LINES)).last().unwrap_or_default()
            }
        }
    }
}

impl FromText for Delimiter {
    fn from_text(text: &str) -> Result<Delimiter, String> {
        Ok(Delimiter(match text.as_bytes() {
            b"" => None,
            br"\n" => Some(b'\n'),
            br"\r" => Some(b'\r'),
            br"\t" => Some(b'\t'),
            br"\0" => Some(0),
            [byte] | [b'\\', byte] => Some(*byte),
            _ => return Err(format!(r"`{text}` is not one character, such as `;` or `\n`")),
        }))
    }
}
