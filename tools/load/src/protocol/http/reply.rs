//! Reads one HTTP/1.x reply to its end, keeping only its status.

use httparse::Status;
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::failure::Failure;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Reply {
    pub status: u16,
    pub keep_alive: bool,
}

impl Reply {
    pub(super) fn is_success(self) -> bool {
        (200..300).contains(&self.status)
    }
}

#[derive(Default)]
pub(crate) struct ReplyReader {
    buffer: Vec<u8>,
    consumed_bytes: usize,
}

impl ReplyReader {
    pub(super) async fn read(&mut self, source: &mut (impl AsyncRead + Unpin)) -> Result<Reply, Failure> {
        let (mut reply, body) = loop {
            let (reply, body) = self.parse(source, parse_head).await?;
            if reply.status >= 200 {
                break (reply, body);
            }
        };
        match body {
            Body::Length(bytes) => self.skip(source, bytes).await?,
            Body::Chunked => self.skip_chunks(source).await?,
            Body::UntilClose => match self.skip(source, u64::MAX).await {
                Ok(()) | Err(Failure::Closed) => reply.keep_alive = false,
                Err(failure) => return Err(failure),
            },
        }
        // Surplus bytes would be taken for the answer to the next request.
        reply.keep_alive &= self.unread().is_empty();
        Ok(reply)
    }

    async fn skip_chunks(&mut self, source: &mut (impl AsyncRead + Unpin)) -> Result<(), Failure> {
        while let bytes @ 1.. = self.parse(source, parse_chunk_size).await? {
            self.skip(source, bytes).await?;
            if !self.parse(source, parse_line_is_blank).await? {
                return Err(Failure::MalformedReply);
            }
        }
        // Trailers, up to a blank line.
        while !self.parse(source, parse_line_is_blank).await? {}
        Ok(())
    }

    async fn parse<T>(
        &mut self,
        source: &mut (impl AsyncRead + Unpin),
        parser: fn(&[u8]) -> Parsed<T>,
    ) -> Result<T, Failure> {
        loop {
            if !self.unread().is_empty()
                && let Status::Complete((bytes, value)) = parser(self.unread()).ok_or(Failure::MalformedReply)?
            {
                self.consumed_bytes += bytes;
                return Ok(value);
            }
            if self.unread().len() > HEAD_MAX_BYTES {
                return Err(Failure::MalformedReply);
            }
            self.fill(source).await?;
        }
    }

    async fn skip(&mut self, source: &mut (impl AsyncRead + Unpin), mut bytes: u64) -> Result<(), Failure> {
        loop {
            let at_hand = bytes.min(self.unread().len() as u64);
            self.consumed_bytes += at_hand as usize;
            bytes -= at_hand;
            if bytes == 0 {
                return Ok(());
            }
            self.fill(source).await?;
        }
    }

    async fn fill(&mut self, source: &mut (impl AsyncRead + Unpin)) -> Result<(), Failure> {
        self.buffer.drain(..std::mem::take(&mut self.consumed_bytes));
        self.buffer.reserve(READ_BYTES);
        if source.read_buf(&mut self.buffer).await? == 0 { Err(Failure::Closed) } else { Ok(()) }
    }

    fn unread(&self) -> &[u8] {
        &self.buffer[self.consumed_bytes..]
    }
}

const READ_BYTES: usize = 8 * 1024;
const HEAD_MAX_BYTES: usize = 64 * 1024;

/// The bytes used and what they said, or `None` if they are malformed.
type Parsed<T> = Option<Status<(usize, T)>>;

enum Body {
    Length(u64),
    Chunked,
    UntilClose,
}

fn parse_head(bytes: &[u8]) -> Parsed<(Reply, Body)> {
    let mut headers = [httparse::EMPTY_HEADER; 100];
    let mut head = httparse::Response::new(&mut headers);
    let Status::Complete(used) = head.parse(bytes).ok()? else { return Some(Status::Partial) };
    let status = head.code?;
    let tokens = |name: &'static str| {
        let named = head.headers.iter().filter(move |header| header.name.eq_ignore_ascii_case(name));
        named.flat_map(|header| header.value.split(|&byte| byte == b',')).map(<[u8]>::trim_ascii)
    };
    let connection_is = |option: &[u8]| tokens("connection").any(|token| token.eq_ignore_ascii_case(option));
    let keep_alive = !connection_is(b"close") && (head.version? == 1 || connection_is(b"keep-alive"));
    // In the order of RFC 9112, section 6.3.
    let body = match (tokens("transfer-encoding").next_back(), tokens("content-length").next()) {
        _ if matches!(status, 204 | 304) => Body::Length(0),
        (Some(coding), _) if coding.eq_ignore_ascii_case(b"chunked") => Body::Chunked,
        (None, Some(length)) => Body::Length(str::from_utf8(length).ok()?.parse().ok()?),
        _ => Body::UntilClose,
    };
    Some(Status::Complete((used, (Reply { status, keep_alive }, body))))
}

fn parse_chunk_size(bytes: &[u8]) -> Parsed<u64> {
    httparse::parse_chunk_size(bytes).ok()
}

fn parse_line_is_blank(bytes: &[u8]) -> Parsed<bool> {
    Some(match bytes.iter().position(|&byte| byte == b'\n') {
        Some(end) => Status::Complete((end + 1, matches!(&bytes[..end], b"" | b"\r"))),
        None => Status::Partial,
    })
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn read(first: &[u8], second: &[u8]) -> Result<Reply, Failure> {
        ReplyReader::default().read(&mut first.chain(second)).now_or_never().unwrap()
    }

    #[test]
    fn every_framing_is_read_wherever_it_is_split() {
        let reply = |status, keep_alive| Ok(Reply { status, keep_alive });
        let chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip, Chunked\r\nContent-Length: 1\r\n\r\n";
        for (text, expected) in [
            ("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok", reply(200, true)),
            ("HTTP/1.1 204 No Content\r\n\r\n", reply(204, true)),
            ("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 503 Full\r\ncontent-length: 0\r\n\r\n", reply(503, true)),
            ("HTTP/1.1 200 OK\r\nConnection: Close\r\nContent-Length: 0\r\n\r\n", reply(200, false)),
            ("HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n", reply(200, false)),
            ("HTTP/1.0 200 OK\r\nConnection: keep-alive\r\nContent-Length: 0\r\n\r\n", reply(200, true)),
            ("HTTP/1.1 200 OK\r\n\r\nuntil the end", reply(200, false)),
            (&format!("{chunked}2;a=b\r\n\r\n\r\nA\r\n0123456789\r\n0\r\nSum: 1\r\n\r\n"), reply(200, true)),
            (&format!("{chunked}2\r\nok\r\n0\r\n"), Err(Failure::Closed)),
            (&format!("{chunked}2\r\ntoo long\r\n0\r\n\r\n"), Err(Failure::MalformedReply)),
            (&format!("{chunked}size\r\n"), Err(Failure::MalformedReply)),
            ("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nshort", Err(Failure::Closed)),
            ("HTTP/1.1 200 OK\r\nContent-Length: -1\r\n\r\n", Err(Failure::MalformedReply)),
            ("220 mail ready\r\n", Err(Failure::MalformedReply)),
        ] {
            for at in 0..text.len() {
                let (first, second) = text.as_bytes().split_at(at);
                assert_eq!(read(first, second), expected, "{text:?} split at {at}");
            }
        }
    }

    #[test]
    fn surplus_bytes_end_the_connection() {
        assert!(!read(b"HTTP/1.1 204 No Content\r\n\r\nsurplus", b"").unwrap().keep_alive);
    }

    #[test]
    fn a_head_is_bounded() {
        assert_eq!(read(b"HTTP/1.1 200 OK\r\nA: ", &[b'a'; 2 * HEAD_MAX_BYTES]), Err(Failure::MalformedReply));
    }
}
