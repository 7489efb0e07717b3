//! Finds the lines of content without keeping them.

use penstock_api::{Bytes, Content, Reader, Result};

/// A line ends with LF, CR or CR LF, or with the content.
#[derive(Clone, Copy)]
pub struct Line {
    /// With its ending.
    pub bytes: u64,
    pub ending_bytes: u64,
}

pub struct Lines {
    reader: Reader,
    stretch: Bytes,
    at: usize,
}

impl Lines {
    pub fn new(content: &Content) -> Lines {
        Lines { reader: content.reader(), stretch: Bytes::default(), at: 0 }
    }

    #[inline]
    pub async fn next(&mut self) -> Result<Option<Line>> {
        let mut bytes = 0;
        while self.has_more().await? {
            let rest = &self.stretch[self.at..];
            let Some(end) = memchr::memchr2(b'\n', b'\r', rest) else {
                bytes += rest.len() as u64;
                self.at += rest.len();
                continue;
            };
            let is_return = rest[end] == b'\r';
            self.at += end + 1;
            let is_pair = is_return && self.has_more().await? && self.stretch[self.at] == b'\n';
            self.at += usize::from(is_pair);
            let ending_bytes = 1 + u64::from(is_pair);
            return Ok(Some(Line { bytes: bytes + end as u64 + ending_bytes, ending_bytes }));
        }
        Ok((bytes > 0).then_some(Line { bytes, ending_bytes: 0 }))
    }

    #[inline]
    async fn has_more(&mut self) -> Result<bool> {
        if self.at == self.stretch.len() {
            (self.stretch, self.at) = (self.reader.next().await?.unwrap_or_default(), 0);
        }
        Ok(!self.stretch.is_empty())
    }
}
