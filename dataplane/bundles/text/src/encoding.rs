//! Writes text as content, a piece at a time.

use penstock_api::{Charset, Content, Context, Result, Writer};
use std::borrow::Cow;

/// Text is appended to `pending`. Calling [`TextWriter::drain`] between appends keeps that small.
pub struct TextWriter<'c> {
    pub pending: String,
    charset: Charset,
    writer: Option<Writer>,
    cx: &'c Context,
}

/// As in Java, empty text has no byte order mark.
pub fn encode(charset: Charset, text: &str) -> Cow<'_, [u8]> {
    if text.is_empty() { Cow::Borrowed(&[]) } else { charset.encode(text) }
}

impl<'c> TextWriter<'c> {
    /// `expected_bytes` is a guess at the size.
    pub fn new(cx: &'c Context, charset: Charset, expected_bytes: u64) -> TextWriter<'c> {
        let pending = String::with_capacity(expected_bytes.min(PIECE_BYTES as u64) as usize + 64);
        TextWriter { pending, charset, writer: None, cx }
    }

    /// Stores what is pending if there is enough of it, and lets other tasks run.
    #[inline]
    pub async fn drain(&mut self) -> Result<()> {
        if self.pending.len() >= PIECE_BYTES {
            Box::pin(self.store()).await?;
        }
        self.cx.breathe().await;
        Ok(())
    }

    pub async fn finish(mut self) -> Result<Content> {
        match self.writer.take() {
            None => self.cx.content(&encode(self.charset, &self.pending)).await,
            Some(mut writer) => {
                writer.write(&encode(self.charset, &self.pending)).await?;
                Ok(writer.finish().await?)
            }
        }
    }

    async fn store(&mut self) -> Result<()> {
        self.writer.get_or_insert_with(|| self.cx.writer()).write(&self.charset.encode(&self.pending)).await?;
        self.pending.clear();
        if self.charset == Charset::Utf16 {
            // Only the first piece has a byte order mark.
            self.charset = Charset::Other(encoding_rs::UTF_16BE);
        }
        Ok(())
    }
}

const PIECE_BYTES: usize = 64 << 10;
