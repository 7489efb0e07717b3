//! Reading a response's body.

use super::head::{Head, cut_short, line, malformed};
use super::{Client, Request};
use crate::dial::timed;
use crate::http::gunzip::Gunzip;
use crate::link::Link;
use bytes::Bytes;
use penstock_api::{Content, Context};
use penstock_tls::NameStyle;
use std::io;
use tokio::io::AsyncBufReadExt;
use url::Url;

/// Its connection is used again only if the body is read to its end.
pub struct Response<'a> {
    pub head: Head,
    /// Where it came from, after redirects.
    pub url: Url,
    /// The subject of the server's certificate.
    pub subject: Option<String>,
    client: &'a Client,
    cx: &'a Context,
    link: Link,
    left: Left,
    gunzip: Option<Box<Gunzip>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Left {
    Bytes(u64),
    /// With zero, a chunk's size comes next.
    OfChunk(u64),
    UntilClose,
}

const NOTHING: Left = Left::Bytes(0);

impl<'a> Response<'a> {
    pub(super) fn new(
        client: &'a Client,
        cx: &'a Context,
        link: Link,
        mut head: Head,
        request: &Request,
    ) -> io::Result<Self> {
        let left = match head.get("content-length") {
            _ if request.method == "HEAD" || matches!(head.status, 101 | 204 | 304) => NOTHING,
            _ if head.lists("transfer-encoding", "chunked") => Left::OfChunk(0),
            Some(length) => {
                Left::Bytes(length.trim().parse().map_err(|_| malformed("its Content-Length is no number"))?)
            }
            None => Left::UntilClose,
        };
        head.is_last |= left == Left::UntilClose;
        let is_gzip = left != NOTHING && request.hides_gzip() && head.lists("content-encoding", "gzip");
        let describes_gzip =
            |name: &str| ["content-encoding", "content-length"].iter().any(|own| name.eq_ignore_ascii_case(own));
        head.headers.retain(|header| !(is_gzip && describes_gzip(&header.0)));
        let subject = link.names(NameStyle::Rfc2253).map(|names| names.subject);
        Ok(Response {
            head,
            url: request.url.clone(),
            subject,
            client,
            cx,
            link,
            left,
            gunzip: is_gzip.then(Box::default),
        })
    }

    /// The body, or as much of it as is wanted.
    pub async fn store(mut self, max_bytes: u64) -> io::Result<Content> {
        let mut writer = self.cx.writer();
        while writer.size() < max_bytes
            && let Some(bytes) = self.next().await?
        {
            let length = (max_bytes - writer.size()).min(bytes.len() as u64);
            writer.write(&bytes[..length as usize]).await.map_err(io::Error::other)?;
            self.cx.breathe().await;
        }
        self.release();
        writer.finish().await.map_err(io::Error::other)
    }

    /// Reads a short body, to keep the connection.
    pub async fn discard(mut self) {
        const MAX_BYTES: usize = 64 << 10;
        let (cx, limit) = (self.cx, self.client.read_timeout);
        let skip = async {
            let mut skipped = 0;
            while !self.head.is_last
                && skipped < MAX_BYTES
                && let Some(bytes) = self.next_raw().await?
            {
                skipped += bytes.len();
            }
            Ok(())
        };
        if timed(cx, limit, "skipping the response", skip).await.is_ok() {
            self.release();
        }
    }

    fn release(self) {
        if self.left == NOTHING && !self.head.is_last {
            self.client.pool.put(self.cx, &self.url.origin().ascii_serialization(), self.link);
        }
    }

    async fn next(&mut self) -> io::Result<Option<Bytes>> {
        loop {
            if let Some(bytes) = self.gunzip.as_mut().map(|gunzip| gunzip.next()).transpose()?.flatten() {
                return Ok(Some(bytes));
            }
            let raw =
                timed(self.cx, self.client.read_timeout, "waiting for the response's body", self.next_raw()).await?;
            match (raw, &mut self.gunzip) {
                (Some(bytes), Some(gunzip)) => gunzip.push(bytes),
                (Some(bytes), None) => return Ok(Some(bytes)),
                (None, gunzip) => return gunzip.take().map_or(Ok(None), |mut gunzip| gunzip.finish()),
            }
        }
    }

    async fn next_raw(&mut self) -> io::Result<Option<Bytes>> {
        if self.left == Left::OfChunk(0) {
            self.left = self.chunk_size().await?;
        }
        let most = match self.left {
            NOTHING => return Ok(None),
            Left::Bytes(left) | Left::OfChunk(left) => left,
            Left::UntilClose => u64::MAX,
        };
        let arrived = match self.link.fill_buf().await {
            // Many servers close without ending their TLS session.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => &[],
            arrived => arrived?,
        };
        let bytes = Bytes::copy_from_slice(&arrived[..most.min(arrived.len() as u64) as usize]);
        self.link.consume(bytes.len());
        match &mut self.left {
            Left::UntilClose => {}
            _ if bytes.is_empty() => return Err(cut_short()),
            Left::Bytes(left) | Left::OfChunk(left) => *left -= bytes.len() as u64,
        }
        if self.left == Left::OfChunk(0) && !self.line().await?.trim_ascii().is_empty() {
            return Err(malformed("a chunk is longer than it says"));
        }
        Ok((!bytes.is_empty()).then_some(bytes))
    }

    async fn chunk_size(&mut self) -> io::Result<Left> {
        const MAX_TRAILERS: usize = 256;
        let Ok(httparse::Status::Complete((_, size))) = httparse::parse_chunk_size(&self.line().await?) else {
            return Err(malformed("a chunk has no size"));
        };
        if size > 0 {
            return Ok(Left::OfChunk(size));
        }
        for _ in 0..MAX_TRAILERS {
            if self.line().await?.trim_ascii().is_empty() {
                return Ok(NOTHING);
            }
        }
        Err(malformed("it has too many trailers"))
    }

    async fn line(&mut self) -> io::Result<Vec<u8>> {
        const MAX_BYTES: usize = 8 << 10;
        let mut bytes = vec![];
        line(&mut self.link, &mut bytes, MAX_BYTES).await.map(|_| bytes)
    }
}
