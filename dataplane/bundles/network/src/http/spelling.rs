//! The case of header names. hyper keeps it to itself, but attributes are named after headers, and their case counts.

use super::{Headers, header_text};
use std::borrow::Cow;

/// Keeps a copy of each request's head, by giving hyper no byte past a blank line in the same read.
pub struct Heads {
    max_bytes: usize,
    /// What has been read since the last blank line or body.
    recent: Vec<u8>,
    is_complete: bool,
    body_left: u64,
}

impl Heads {
    pub fn new(max_bytes: usize) -> Heads {
        Heads { max_bytes, recent: vec![], is_complete: false, body_left: 0 }
    }

    /// How many of the bytes hyper may have now.
    pub fn pass(&mut self, bytes: &[u8]) -> usize {
        if self.body_left > 0 {
            let length = self.body_left.min(bytes.len() as u64);
            self.body_left -= length;
            return length as usize;
        }
        if self.is_complete {
            self.recent.clear();
        } else if self.recent.len() > 2 * self.max_bytes {
            // That is no head, but a chunked body, which ends with a blank line too.
            self.recent.drain(..self.recent.len() - 2);
        }
        let before = |place: usize, back: usize| match place.checked_sub(back) {
            Some(place) => Some(bytes[place]),
            None => Some(self.recent[self.recent.len().checked_sub(back - place)?]),
        };
        let ends_blank_line = |place: &usize| {
            matches!((before(*place, 2), before(*place, 1)), (_, Some(b'\n')) | (Some(b'\n'), Some(b'\r')))
        };
        let end = memchr::memchr_iter(b'\n', bytes).find(ends_blank_line);
        let length = end.map_or(bytes.len(), |end| end + 1);
        self.recent.extend_from_slice(&bytes[..length]);
        self.is_complete = end.is_some();
        length
    }

    /// The headers of the request that hyper has just parsed. Those of the standard are in their usual case, as in
    /// NiFi.
    pub fn take(&mut self, body_bytes: Option<u64>) -> Headers {
        self.body_left = body_bytes.unwrap_or(0);
        let lines = self.recent.trim_ascii().split(|byte| *byte == b'\n').skip(1);
        let header = |line: &[u8]| {
            let (name, value) = line.split_at(memchr::memchr(b':', line)?);
            let usual = USUAL.iter().find(|usual| usual.as_bytes().eq_ignore_ascii_case(name));
            Some((
                header_text(usual.map_or(name, |usual| usual.as_bytes())),
                usual_value(usual.unwrap_or(&""), value[1..].trim_ascii()),
            ))
        };
        lines.filter_map(header).collect()
    }
}

/// NiFi's server knows some values in any case, and gives them in its own.
fn usual_value(name: &str, value: &[u8]) -> String {
    const TYPES: [&str; 6] =
        ["text/plain", "text/html", "text/xml", "text/json", "application/json", "application/x-www-form-urlencoded"];
    let text = header_text(value);
    let is_among = |text: &str, known: &[&str]| known.iter().any(|known| known.eq_ignore_ascii_case(text));
    match (name, text.split_once('=')) {
        ("Connection", _) if is_among(&text, &["keep-alive", "close"]) => text.to_ascii_lowercase(),
        ("Content-Type", Some((start, charset))) if is_among(charset, &["utf-8", "iso-8859-1"]) => {
            let start = start.to_ascii_lowercase();
            match start.strip_suffix("; charset").or(start.strip_suffix(";charset")) {
                Some(kind) if TYPES.contains(&kind) => format!("{start}={}", charset.to_ascii_uppercase()),
                _ => text,
            }
        }
        _ => text,
    }
}

/// The start of a response, with these names as they are spelled here.
pub fn respell<'a>(bytes: &'a [u8], names: &[String]) -> Cow<'a, [u8]> {
    let mut respelled = Cow::Borrowed(bytes);
    for name in names.iter().map(String::as_bytes) {
        let is_it = |start: &usize| {
            let rest = bytes[*start..].split_at_checked(name.len());
            rest.is_some_and(|(found, rest)| found.eq_ignore_ascii_case(name) && rest.starts_with(b":"))
        };
        if let Some(start) = memchr::memchr_iter(b'\n', bytes).map(|end| end + 1).find(is_it) {
            respelled.to_mut()[start..start + name.len()].copy_from_slice(name);
        }
    }
    respelled
}

#[rustfmt::skip]
const USUAL: [&str; 28] = [
    "Accept", "Accept-Charset", "Accept-Encoding", "Accept-Language", "Authorization", "Cache-Control", "Connection",
    "Content-Encoding", "Content-Language", "Content-Length", "Content-Type", "Cookie", "Date", "ETag", "Expect",
    "Forwarded", "Host", "If-Match", "If-Modified-Since", "If-None-Match", "Origin", "Range", "Referer",
    "Transfer-Encoding", "User-Agent", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto",
];
