//! A response's status and headers.

use crate::http::{Headers, header, header_text};
use std::io;
use tokio::io::{AsyncBufRead, AsyncBufReadExt};

#[derive(Clone)]
pub struct Head {
    pub status: u16,
    pub reason: String,
    pub headers: Headers,
    /// The connection can carry no further request.
    pub is_last: bool,
}

impl Head {
    /// Passes over interim responses. All of them together may have 256 KB, and each 256 headers.
    pub async fn read(from: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Head> {
        const MAX_BYTES: usize = 256 << 10;
        let (mut bytes, mut room) = (vec![], MAX_BYTES);
        loop {
            let start = bytes.len();
            room -= line(from, &mut bytes, room).await?;
            // A server of another protocol is found out by its first line.
            if start > 0 && !bytes[start..].trim_ascii().is_empty() {
                continue;
            }
            match Head::parse(&bytes)? {
                Some(head) if matches!(head.status, 100 | 102..200) => bytes.clear(),
                Some(head) => return Ok(head),
                None => {}
            }
        }
    }

    pub fn is_success(&self) -> bool {
        self.status / 100 == 2
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        header(&self.headers, name)
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.headers.iter().filter(move |header| header.0.eq_ignore_ascii_case(name)).map(|header| header.1.as_str())
    }

    /// Whether a header that is a list has an item.
    pub fn lists(&self, name: &str, item: &str) -> bool {
        self.all(name).flat_map(|list| list.split(',')).any(|listed| listed.trim().eq_ignore_ascii_case(item))
    }

    fn parse(bytes: &[u8]) -> io::Result<Option<Head>> {
        let mut room = [const { std::mem::MaybeUninit::uninit() }; 256];
        let mut response = httparse::Response::new(&mut []);
        let status = httparse::ParserConfig::default()
            .allow_spaces_after_header_name_in_responses(true)
            .ignore_invalid_headers_in_responses(true)
            .parse_response_with_uninit_headers(&mut response, bytes, &mut room)
            .map_err(|error| malformed(&error.to_string()))?;
        Ok(status.is_complete().then(|| {
            let headers =
                response.headers.iter().map(|header| (header.name.to_owned(), header_text(header.value))).collect();
            let (status, reason) = (response.code.unwrap_or_default(), response.reason.unwrap_or_default().into());
            let head = Head { status, reason, headers, is_last: false };
            Head { is_last: response.version == Some(0) || status == 101 || head.lists("connection", "close"), ..head }
        }))
    }
}

/// Appends a line with its line feed, and gives its length.
pub(super) async fn line(
    from: &mut (impl AsyncBufRead + Unpin),
    into: &mut Vec<u8>,
    max_bytes: usize,
) -> io::Result<usize> {
    let length = tokio::io::AsyncReadExt::take(from, max_bytes as u64).read_until(b'\n', into).await?;
    match into.last() {
        Some(b'\n') if length > 0 => Ok(length),
        _ if length == max_bytes => Err(malformed("its head, or a line in it, is too long")),
        _ => Err(cut_short()),
    }
}

pub(super) fn cut_short() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "the server closed the connection before its response was complete")
}

pub(super) fn malformed(why: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("the response is not valid HTTP: {why}"))
}
