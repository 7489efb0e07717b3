//! The part of a text that has been decoded and not yet parsed.

use penstock_api::{Charset, Content, Context, Error, Result};
use penstock_record::{MAX_RECORD_BYTES, Pending, Pull, Record, RecordSource, Records, Schema};
use penstock_text::decoding::TextReader;
use std::sync::Arc;

/// A parser takes whole records from [`Window::rest`], and tries again after a refill if the last is cut short.
pub struct Window {
    reader: TextReader,
    text: String,
    at: usize,
    /// How many lines ended before `text`.
    lines: u64,
}

struct Source<F>(Window, F);

impl Window {
    /// A byte order mark overrules the character set. Bytes that are not valid are an error.
    pub async fn open(content: &Content, charset: Charset) -> Result<Window> {
        Window::with_replacement(content, charset, None).await
    }

    /// For logs, in which one bad byte should not cost the whole FlowFile.
    pub async fn open_lossy(content: &Content, charset: Charset) -> Result<Window> {
        Window::with_replacement(content, charset, Some(char::REPLACEMENT_CHARACTER)).await
    }

    #[inline]
    pub fn rest(&self) -> &str {
        &self.text[self.at..]
    }

    /// Whether nothing follows the rest.
    #[inline]
    pub fn is_last(&self) -> bool {
        self.reader.is_finished()
    }

    #[inline]
    pub fn consume(&mut self, bytes: usize) {
        self.at += bytes;
    }

    /// The next line without its ending, and its length with it. `Err` says why there is none.
    pub fn line(&self) -> Result<(&str, usize), Pull> {
        let rest = self.rest();
        match memchr::memchr2(b'\n', b'\r', rest.as_bytes()) {
            Some(end) if end + 1 < rest.len() || self.is_last() => {
                Ok((&rest[..end], end + if rest[end..].starts_with("\r\n") { 2 } else { 1 }))
            }
            _ if !self.is_last() => Err(Pull::NeedsInput),
            _ if rest.is_empty() => Err(Pull::End),
            _ => Ok((rest, rest.len())),
        }
    }

    /// Names the line that an offset into the rest is on.
    #[cold]
    pub fn locate(&self, offset: usize, error: Error) -> Error {
        error.context(format_args!("line {}", 1 + self.lines + line_ends(&self.text.as_bytes()[..self.at + offset])))
    }

    /// It at least doubles the rest, so that parsing a long record again and again takes linear time.
    pub async fn refill(&mut self) -> Result<()> {
        if self.rest().len() >= MAX_RECORD_BYTES {
            let limit = MAX_RECORD_BYTES >> 20;
            return Err(
                self.locate(0, Error::data(format_args!("a record is longer than {limit} MB, or is not closed")))
            );
        }
        self.lines += line_ends(&self.text.as_bytes()[..self.at]);
        self.text.drain(..std::mem::take(&mut self.at));
        let wanted = MAX_RECORD_BYTES.min(2 * self.text.len());
        while !self.is_last() && self.text.len() <= wanted {
            match self.reader.read(&mut self.text).await {
                Err(error) if error.is_data() => {
                    let advice = "if it is not UTF-8, name its character set";
                    return Err(self.locate(self.text.len(), Error::data(format_args!("{error}; {advice}"))));
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }

    /// Calls a parser until it has given something, or has ended. Says whether it gave something.
    pub async fn next(&mut self, cx: &Context, mut parse: impl FnMut(&mut Window) -> Result<Pull>) -> Result<bool> {
        loop {
            cx.breathe().await;
            match parse(self)? {
                Pull::NeedsInput => self.refill().await?,
                pull => return Ok(pull == Pull::Record),
            }
        }
    }

    pub fn into_records(
        self,
        schema: Arc<Schema>,
        cx: &Context,
        parse: impl FnMut(&mut Window, &mut Record) -> Result<Pull> + 'static,
    ) -> Records {
        Records::new(schema, Source(self, parse), cx)
    }

    async fn with_replacement(content: &Content, charset: Charset, replacement: Option<char>) -> Result<Window> {
        let mark = encoding_rs::Encoding::for_bom(&content.slice(0..3).bytes().await?);
        let (charset, start) = mark.map_or((charset, 0), |(encoding, length)| (Charset::Other(encoding), length));
        let reader = TextReader::new(&content.slice(start as u64..content.size()), charset).replacing(replacement);
        Ok(Window { reader, text: String::new(), at: 0, lines: 0 })
    }
}

impl<F: FnMut(&mut Window, &mut Record) -> Result<Pull>> RecordSource for Source<F> {
    fn pull(&mut self, record: &mut Record) -> Result<Pull> {
        self.1(&mut self.0, record)
    }

    fn refill(&mut self) -> Pending<'_, ()> {
        Box::pin(self.0.refill())
    }
}

/// Carriage returns count only where there is no line feed.
fn line_ends(bytes: &[u8]) -> u64 {
    let count = |end| memchr::memchr_iter(end, bytes).count() as u64;
    Some(count(b'\n')).filter(|feeds| *feeds > 0).unwrap_or_else(|| count(b'\r'))
}
