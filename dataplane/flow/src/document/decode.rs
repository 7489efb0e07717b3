//! A file's bytes as text.

use std::borrow::Cow;
use std::io::Read;

use super::{Cursor, Unreadable};
use crate::{MAX_FILE_BYTES, Place};

/// Unpacks gzip, decodes UTF-8 or the UTF-16 that a byte-order mark announces, and makes every line end in `\n`.
pub fn decode(bytes: &[u8]) -> Result<String, Unreadable> {
    let bytes = if bytes.starts_with(&[0x1f, 0x8b]) { Cow::Owned(gunzip(bytes)?) } else { Cow::Borrowed(bytes) };
    if bytes.len() > MAX_FILE_BYTES {
        let message = format!("the flow is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
        return Err(Unreadable::new(Place::default(), message));
    }
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    match text.find(|c| c == '\0' || malformed && c == char::REPLACEMENT_CHARACTER) {
        Some(offset) => {
            let message = format!("this is not {} text; save the file as UTF-8", encoding.name());
            Err(Unreadable::new(Cursor::new(&text).place(offset), message))
        }
        None => Ok(text),
    }
}

fn gunzip(bytes: &[u8]) -> Result<Vec<u8>, Unreadable> {
    let mut unpacked = Vec::new();
    match flate2::read::MultiGzDecoder::new(bytes).take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut unpacked) {
        Ok(_) => Ok(unpacked),
        Err(error) => Err(Unreadable::new(Place::default(), format!("the gzip file is damaged: {error}"))),
    }
}
