//! Reading values from a socket or an HTTP body, and writing to a socket.

use futures_lite::future::yield_now;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::wire::{self, Decoded, Response};
use crate::Error;
use crate::runtime::Stream;

pub(super) trait Supply {
    /// Appends some bytes. False at the end.
    async fn supply(&mut self, into: &mut Vec<u8>) -> Result<bool, Error>;
}

impl Supply for Box<dyn Stream> {
    async fn supply(&mut self, into: &mut Vec<u8>) -> Result<bool, Error> {
        into.reserve(64 << 10);
        match self.read_buf(into).await {
            Ok(count) => Ok(count > 0),
            // Java closes sockets without TLS's farewell. Every message here says where it ends.
            Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => Ok(false),
            Err(error) => Err(Error::link(error)),
        }
    }
}

impl Supply for Incoming {
    async fn supply(&mut self, into: &mut Vec<u8>) -> Result<bool, Error> {
        let Some(frame) = self.frame().await else { return Ok(false) };
        frame.map_err(super::rest::explain)?.data_ref().inspect(|bytes| into.extend_from_slice(bytes));
        Ok(true)
    }
}

pub(super) struct Reader<S> {
    supply: S,
    buffer: Vec<u8>,
    consumed: usize,
}

/// A RAW connection.
pub(super) type Socket = Reader<Box<dyn Stream>>;

impl<S: Supply> Reader<S> {
    pub fn new(supply: S) -> Reader<S> {
        Reader { supply, buffer: Vec::new(), consumed: 0 }
    }

    pub async fn at_end(&mut self) -> Result<bool, Error> {
        while self.consumed == self.buffer.len() {
            if !self.refill().await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// At least one byte.
    pub async fn peek(&mut self) -> Result<&[u8], Error> {
        if self.at_end().await? { Err(cut_short()) } else { Ok(&self.buffer[self.consumed..]) }
    }

    pub fn consume(&mut self, bytes: usize) {
        self.consumed += bytes;
    }

    /// The decoder bounds how much is buffered, by refusing lengths that are too large.
    pub async fn read<T>(&mut self, mut decode: impl FnMut(&[u8]) -> Decoded<T>) -> Result<T, Error> {
        loop {
            if let Some((value, used)) = decode(&self.buffer[self.consumed..])? {
                self.consume(used);
                return Ok(value);
            }
            if !self.refill().await? {
                return Err(cut_short());
            }
        }
    }

    pub async fn array<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        self.read(|bytes| Ok(bytes.first_chunk().map(|array| (*array, N)))).await
    }

    pub async fn number(&mut self) -> Result<u32, Error> {
        self.array().await.map(u32::from_be_bytes)
    }

    pub async fn text(&mut self) -> Result<String, Error> {
        self.read(wire::decode_text).await
    }

    pub async fn response(&mut self) -> Result<Response, Error> {
        self.read(Response::decode).await
    }

    pub async fn expect(&mut self, codes: &[u8]) -> Result<Response, Error> {
        let response = self.response().await?;
        if codes.contains(&response.code) { Ok(response) } else { Err(response.into_error()) }
    }

    async fn refill(&mut self) -> Result<bool, Error> {
        // A fast peer must not keep the thread to itself.
        if self.consumed >= 16 << 10 {
            yield_now().await;
        }
        self.buffer.drain(..std::mem::take(&mut self.consumed));
        self.supply.supply(&mut self.buffer).await
    }
}

impl Socket {
    pub async fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.supply.write_all(bytes).await.map_err(Error::link)?;
        self.supply.flush().await.map_err(Error::link)
    }

    pub async fn write_text(&mut self, text: &str) -> Result<(), Error> {
        let mut bytes = Vec::new();
        wire::encode_text(text, &mut bytes);
        self.write(&bytes).await
    }

    pub async fn respond(&mut self, code: u8, message: &str) -> Result<(), Error> {
        let mut bytes = Vec::new();
        Response::new(code, message).encode(&mut bytes);
        self.write(&bytes).await
    }
}

fn cut_short() -> Error {
    Error::Link("the peer closed the connection in mid-message".into())
}
