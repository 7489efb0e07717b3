//! Reads content as text, a piece at a time.

use encoding_rs::{Decoder, DecoderResult, UTF_16BE};
use penstock_api::{Bytes, Charset, Content, Error, Reader, Result};

pub struct TextReader {
    reader: Reader,
    stretch: Bytes,
    at: usize,
    bytes_left: u64,
    charset: Charset,
    /// `None` for the sets that have a character for each byte.
    decoder: Option<Decoder>,
    replacement: Option<char>,
}

impl TextReader {
    /// Bytes that are not valid become U+FFFD.
    pub fn new(content: &Content, charset: Charset) -> TextReader {
        let decoder = match charset {
            Charset::Ascii | Charset::Latin1 => None,
            Charset::Utf16 => Some(UTF_16BE.new_decoder()),
            Charset::Other(encoding) => Some(encoding.new_decoder_without_bom_handling()),
        };
        let (reader, bytes_left, replacement) = (content.reader(), content.size(), Some(char::REPLACEMENT_CHARACTER));
        TextReader { reader, stretch: Bytes::default(), at: 0, bytes_left, charset, decoder, replacement }
    }

    /// Sets what bytes that are not valid become. With `None` they are an error.
    pub fn replacing(self, replacement: Option<char>) -> TextReader {
        TextReader { replacement, ..self }
    }

    #[inline]
    pub fn is_finished(&self) -> bool {
        self.bytes_left == 0
    }

    /// Appends the text of the next 64 KB or less.
    pub async fn read(&mut self, out: &mut String) -> Result<()> {
        const PIECE_BYTES: usize = 64 << 10;
        if self.is_finished() {
            return Ok(());
        }
        if self.at == self.stretch.len() {
            (self.stretch, self.at) = (self.reader.next().await?.expect("the content has its size"), 0);
        }
        let mut piece = &self.stretch[self.at..self.stretch.len().min(self.at + PIECE_BYTES)];
        self.at += piece.len();
        self.bytes_left -= piece.len() as u64;
        let replacement =
            || self.replacement.ok_or_else(|| Error::data("the content is not valid in its character set"));
        let Some(decoder) = &mut self.decoder else {
            if self.charset == Charset::Latin1 || piece.is_ascii() {
                out.push_str(&self.charset.decode(piece));
            } else {
                let replacement = replacement()?;
                out.extend(piece.iter().map(|byte| if byte.is_ascii() { char::from(*byte) } else { replacement }));
            }
            return Ok(());
        };
        loop {
            out.reserve(piece.len() + 16);
            let (outcome, read) = decoder.decode_to_string_without_replacement(piece, out, self.bytes_left == 0);
            piece = &piece[read..];
            match outcome {
                DecoderResult::InputEmpty => return Ok(()),
                DecoderResult::Malformed(..) => out.push(replacement()?),
                DecoderResult::OutputFull => {}
            }
        }
    }
}
