//! A server's answer, whose body is read on demand.

use crate::PIECE_BYTES;
use bytes::Bytes;
use penstock_api::{Content, Context, Error, Result};
use reqwest::Response;
use reqwest::header::HeaderMap;
use std::time::Duration;
use tokio::sync::mpsc::Sender;

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    rest: Option<Response>,
    silence: Duration,
    /// To end a request's body early would break the connection, and lose the reason for a refusal.
    _unsent: Option<Sender<Bytes>>,
}

impl Reply {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(self.status, 408 | 429 | 500 | 502..=504)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }

    /// The body, which must fit in memory.
    pub async fn bytes(&mut self, cx: &Context) -> Result<Vec<u8>> {
        const MAX_BYTES: usize = 64 << 20;
        let mut all = vec![];
        while let Some(piece) = self.next(cx).await? {
            all.extend(piece);
            if all.len() > MAX_BYTES {
                return Err(Error::data("the server's answer has more than 64 MB"));
            }
        }
        Ok(all)
    }

    /// The body, of any size.
    pub async fn content(&mut self, cx: &Context) -> Result<Content> {
        let mut writer = cx.writer();
        while let Some(piece) = self.next(cx).await? {
            writer.write(&piece).await?;
        }
        Ok(writer.finish().await?)
    }

    /// The status and the start of the body, for a message.
    pub async fn complaint(&mut self, cx: &Context) -> String {
        let start = self.next(cx).await.ok().flatten().unwrap_or_default();
        format!("the server answered {}: {:.500}", self.status, String::from_utf8_lossy(&start).trim())
    }

    pub(crate) fn new(mut response: Response, silence: Duration, unsent: Option<Sender<Bytes>>) -> Reply {
        let (status, headers) = (response.status().as_u16(), std::mem::take(response.headers_mut()));
        Reply { status, headers, rest: Some(response), silence, _unsent: unsent }
    }

    async fn next(&mut self, cx: &Context) -> Result<Option<Vec<u8>>> {
        let (Some(mut response), silence) = (self.rest.take(), self.silence) else { return Ok(None) };
        let gather = async move {
            let mut piece = vec![];
            while piece.len() < PIECE_BYTES {
                let chunk = tokio::time::timeout(silence, response.chunk()).await;
                let chunk = chunk.map_err(|_| Error::data(format_args!("the server was silent for {silence:?}")))?;
                let Some(chunk) = chunk.map_err(reqwest::Error::without_url)? else { return Ok((piece, None)) };
                piece.extend_from_slice(&chunk);
            }
            Ok::<_, Error>((piece, Some(response)))
        };
        let piece;
        (piece, self.rest) = cx.offload(gather).await?;
        Ok(Some(piece))
    }
}
