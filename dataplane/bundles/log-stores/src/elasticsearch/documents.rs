//! Cuts content of any size into its documents, whose bytes stay as they are.

use penstock_api::{Charset, Choice, Content, Context, Error, Result};
use serde::de::IgnoredAny;

const MAX_DOCUMENT_BYTES: usize = 64 << 20;

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Format {
    /// One object.
    #[choice("Single JSON")]
    Single,
    /// An object on each line.
    #[choice("NDJSON")]
    Lines,
    /// An array of objects.
    #[choice("JSON Array")]
    Array,
}

pub struct Documents {
    format: Format,
    unread: Content,
    buffer: Vec<u8>,
    /// How much of the buffer is done with.
    at: usize,
    count: u64,
    /// The last `[`, `]`, `,` or `}` outside any document.
    last: Option<u8>,
}

impl Documents {
    pub async fn open(content: &Content, format: Format, charset: Charset) -> Result<Documents> {
        let (unread, buffer) = match charset {
            _ if charset == Charset::UTF_8 => (content.clone(), vec![]),
            _ if content.size() > MAX_DOCUMENT_BYTES as u64 => {
                return Err(Error::data("it has more than 64 MB, and is not in UTF-8"));
            }
            _ => (Content::default(), charset.decode(&content.bytes().await?).into_owned().into_bytes()),
        };
        Ok(Documents { format, unread, buffer, at: 0, count: 0, last: None })
    }

    /// A whole and valid object, on one line.
    pub async fn next(&mut self, cx: &Context) -> Result<Option<Vec<u8>>> {
        cx.breathe().await;
        let found = self.find().await.map_err(|error| error.context(format_args!("document {}", self.count + 1)))?;
        self.count += 1;
        Ok(found)
    }

    async fn find(&mut self) -> Result<Option<Vec<u8>>> {
        loop {
            let Some(byte) = self.peek().await? else {
                return match (self.format, self.last) {
                    (Format::Lines, _) | (Format::Single, Some(_)) | (Format::Array, Some(b']')) => Ok(None),
                    _ => Err(Error::data("the content ends too soon")),
                };
            };
            match (self.format, self.last, byte) {
                (Format::Lines, _, b'{') | (Format::Single, None, b'{') | (Format::Array, Some(b'[' | b','), b'{') => {
                    break;
                }
                (Format::Array, None | Some(b']'), b'[')
                | (Format::Array, Some(b'}'), b',')
                | (Format::Array, Some(b'[' | b'}'), b']') => (self.last, self.at) = (Some(byte), self.at + 1),
                _ => {
                    return Err(Error::data(format_args!(
                        "`{}` is out of place in `{}`",
                        byte.escape_ascii(),
                        self.format
                    )));
                }
            }
        }
        let end = loop {
            let mut values = serde_json::Deserializer::from_slice(&self.buffer[self.at..]).into_iter::<IgnoredAny>();
            // A number that is cut short is malformed to the parser.
            let may_be_cut = matches!(self.buffer.last(), Some(b'-' | b'+' | b'.' | b'e' | b'E'));
            match values.next() {
                Some(Err(error)) if (error.is_eof() || may_be_cut) && self.unread.size() > 0 => self.refill().await?,
                Some(Err(error)) => return Err(error.into()),
                _ => break self.at + values.byte_offset(),
            }
        };
        // In valid JSON, a line break can only be space between tokens.
        let document = str::from_utf8(&self.buffer[self.at..end])?.replace(['\r', '\n'], " ").into_bytes();
        (self.last, self.at) = (Some(b'}'), end);
        if self.format == Format::Single && self.peek().await?.is_some() {
            return Err(Error::data("more follows it; set `Input Content Format`"));
        }
        Ok(Some(document))
    }

    /// The next byte that is not space.
    async fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            self.at = self.buffer.len() - self.buffer[self.at..].trim_ascii_start().len();
            if self.at < self.buffer.len() || self.unread.size() == 0 {
                return Ok(self.buffer.get(self.at).copied());
            }
            self.refill().await?;
        }
    }

    /// It doubles what is held, so that a long document is not parsed many times.
    async fn refill(&mut self) -> Result<()> {
        self.buffer.drain(..std::mem::take(&mut self.at));
        if self.buffer.len() >= MAX_DOCUMENT_BYTES {
            return Err(Error::data("it has more than 64 MB"));
        }
        let bytes = self.buffer.len().max(256 << 10).min(MAX_DOCUMENT_BYTES - self.buffer.len()) as u64;
        let is_start = self.buffer.is_empty() && self.last.is_none();
        self.buffer.extend_from_slice(&self.unread.slice(0..bytes).bytes().await?);
        self.unread = self.unread.slice(bytes..u64::MAX);
        if is_start && self.buffer.starts_with("\u{feff}".as_bytes()) {
            self.at = 3;
        }
        Ok(())
    }
}
