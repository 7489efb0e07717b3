//! Character sets, by Java's names and with Java's meanings.

use crate::{FromText, ValueKind};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use std::borrow::Cow;

/// Bytes that are not valid decode as U+FFFD, and characters that it lacks encode as `?`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Charset {
    /// The web's encodings take these two names for windows-1252.
    Ascii,
    Latin1,
    /// Big-endian, unless a byte order mark says otherwise. It writes one.
    Utf16,
    Other(&'static Encoding),
}

impl Charset {
    pub const UTF_8: Charset = Charset::Other(UTF_8);

    #[inline]
    pub fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        match self {
            Charset::Ascii if bytes.is_ascii() => String::from_utf8_lossy(bytes),
            Charset::Ascii => {
                bytes.iter().map(|byte| if byte.is_ascii() { char::from(*byte) } else { '\u{fffd}' }).collect()
            }
            Charset::Latin1 => encoding_rs::mem::decode_latin1(bytes),
            Charset::Utf16 => UTF_16BE.decode(bytes).0,
            Charset::Other(encoding) => encoding.decode_without_bom_handling(bytes).0,
        }
    }

    pub fn encode(self, text: &str) -> Cow<'_, [u8]> {
        let narrow = |last: char| text.chars().map(|c| if c <= last { c as u8 } else { b'?' }).collect();
        match self {
            Charset::Ascii => narrow('\x7f'),
            Charset::Latin1 => narrow('\u{ff}'),
            Charset::Utf16 => [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_be_bytes).collect(),
            Charset::Other(encoding) if encoding == UTF_8 => text.as_bytes().into(),
            Charset::Other(encoding) if encoding == UTF_16BE => {
                text.encode_utf16().flat_map(u16::to_be_bytes).collect()
            }
            Charset::Other(encoding) if encoding == UTF_16LE => {
                text.encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            Charset::Other(encoding) => {
                let (mut encoder, mut bytes, mut rest) = (encoding.new_encoder(), vec![], text);
                loop {
                    bytes.reserve(rest.len() + 16);
                    let (outcome, read) = encoder.encode_from_utf8_to_vec_without_replacement(rest, &mut bytes, true);
                    rest = &rest[read..];
                    match outcome {
                        encoding_rs::EncoderResult::InputEmpty => return bytes.into(),
                        encoding_rs::EncoderResult::Unmappable(_) => bytes.push(b'?'),
                        encoding_rs::EncoderResult::OutputFull => {}
                    }
                }
            }
        }
    }
}

impl FromText for Charset {
    const KIND: ValueKind = ValueKind::Charset;

    fn from_text(text: &str) -> Result<Charset, String> {
        match text.trim().to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "usascii" | "ascii" => Ok(Charset::Ascii),
            "iso88591" | "latin1" => Ok(Charset::Latin1),
            "utf16" => Ok(Charset::Utf16),
            _ => (Encoding::for_label_no_replacement(text.as_bytes()).map(Charset::Other))
                .ok_or_else(|| format!("`{text}` is not a known character set, such as `UTF-8` or `ISO-8859-1`")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_mean_what_they_do_in_java() {
        let encode = |name| Charset::from_text(name).unwrap().encode("é€").into_owned();
        assert_eq!(encode("ISO-8859-1"), b"\xe9?");
        assert_eq!(encode("windows-1252"), b"\xe9\x80");
        assert_eq!(encode("US-ASCII"), b"??");
        assert_eq!(encode("UTF-16"), b"\xfe\xff\x00\xe9\x20\xac");
        assert_eq!(Charset::Utf16.decode(b"\xff\xfe\xe9\x00"), "é");
    }
}
