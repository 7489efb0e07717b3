//! What can be told of text from its first bytes.

/// Whether it has next to no control characters, and is mostly ASCII or else UTF-8.
pub fn is_text(head: &[u8]) -> bool {
    let controls = head.iter().filter(|byte| **byte < 0x20 && !b"\t\n\r\x0c\x1b".contains(byte)).count();
    let ascii = head.iter().filter(|byte| byte.is_ascii()).count() - controls;
    !head.is_empty() && controls * 50 < head.len() && (ascii * 10 > head.len() * 9 || is_utf8(head))
}

/// Plain ASCII counts as ISO-8859-1, or as windows-1252 if it has carriage returns, as it does in NiFi.
pub fn charset(head: &[u8]) -> &'static str {
    match head {
        [0xff, 0xfe, 0, 0, ..] => "UTF-32LE",
        [0, 0, 0xfe, 0xff, ..] => "UTF-32BE",
        [0xff, 0xfe, ..] => "UTF-16LE",
        [0xfe, 0xff, ..] => "UTF-16BE",
        _ if !head.is_ascii() && is_utf8(head) => "UTF-8",
        _ if head.iter().any(|byte| matches!(byte, b'\r' | 0x80..0xa0)) => "windows-1252",
        _ => "ISO-8859-1",
    }
}

/// The local name of an XML document's root element, and the rest of its start tag.
pub fn xml_root(head: &[u8]) -> Option<(String, String)> {
    let head = String::from_utf8_lossy(&head[..head.len().min(8 << 10)]);
    let mut reader = quick_xml::Reader::from_str(&head);
    loop {
        match reader.read_event().ok()? {
            quick_xml::events::Event::Start(tag) | quick_xml::events::Event::Empty(tag) => {
                return Some((tag.local_name().into_inner().into(), tag.attributes_raw().into()));
            }
            quick_xml::events::Event::Eof => return None,
            _ => {}
        }
    }
}

/// It may end in the middle of a character.
fn is_utf8(head: &[u8]) -> bool {
    std::str::from_utf8(head).err().is_none_or(|error| error.error_len().is_none())
}
