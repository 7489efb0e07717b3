//! What the XML processors share. None of them loads anything from outside the document.

use penstock_api::{Charset, Error, FromText, Result};
use quick_xml::events::Event;

/// How deep elements may nest.
pub const MAX_DEPTH: usize = 256;
/// How much of a document's start [`charset`] needs.
pub const HEAD_BYTES: usize = 1024;

pub const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8"?>"#;

/// The character set that a document's byte order mark or declaration gives, and otherwise UTF-8.
pub fn charset(document: &[u8]) -> Result<Charset> {
    if let Some((encoding, _)) = encoding_rs::Encoding::for_bom(document) {
        return Ok(if encoding == encoding_rs::UTF_8 { Charset::UTF_8 } else { Charset::Utf16 });
    }
    let head = String::from_utf8_lossy(&document[..document.len().min(HEAD_BYTES)]);
    match quick_xml::Reader::from_str(&head).read_event() {
        Ok(Event::Decl(ref declaration)) if let Some(name) = declaration.encoding() => {
            Charset::from_text(&name?).map_err(Error::data)
        }
        _ => Ok(Charset::UTF_8),
    }
}
