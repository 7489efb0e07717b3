//! A client of NiFi's cache server, in version 2 of its protocol.
//!
//! A request is an operation's name after a length of two bytes, and its arguments. Keys and values have a length of
//! four bytes before them, and a value of no bytes is none. Numbers are big-endian.

use futures_lite::future::poll_once;
use penstock_api::{Context, Error, Result, net};
use penstock_tls::rustls::pki_types::ServerName;
use std::io;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio_rustls::TlsConnector;

#[derive(Clone)]
pub struct Server {
    pub host: String,
    pub port: u16,
    pub timeout: Duration,
    pub tls: Option<TlsConnector>,
}

/// One component's connection, made on first use. Its failures are data errors.
pub struct Link {
    cx: Context,
    server: Server,
    stream: Option<Box<dyn Duplex>>,
    /// Of the entry that was read last.
    revision: i64,
}

trait Duplex: AsyncRead + AsyncWrite + Unpin {}
impl<T: AsyncRead + AsyncWrite + Unpin> Duplex for T {}

/// The largest key or value, in either direction.
pub const MAX_BYTES: u64 = 64 << 20;

impl Link {
    pub fn new(cx: &Context, server: Server) -> Link {
        Link { cx: cx.clone(), server, stream: None, revision: -1 }
    }

    pub async fn get(&mut self, key: &str) -> Result<Option<Vec<u8>>> {
        let reply = async |stream: &mut dyn Duplex| Ok((stream.read_i64().await?, read_value(stream).await?));
        let (revision, value) = self.call("fetch", key, &[], reply).await?;
        self.revision = revision;
        Ok(value)
    }

    pub async fn put(&mut self, key: &str, value: &[u8]) -> Result<()> {
        let is_stored = self.call("put", key, &[&length(value), value], read_flag).await?;
        if is_stored { Ok(()) } else { Err(Error::data("the cache server refused the entry")) }
    }

    pub async fn put_if_absent(&mut self, key: &str, value: &[u8]) -> Result<Option<Vec<u8>>> {
        self.call("getAndPutIfAbsent", key, &[&length(value), value], read_value).await
    }

    pub async fn remove(&mut self, key: &str) -> Result<()> {
        self.call("remove", key, &[], read_flag).await.map(drop)
    }

    /// Changes the entry that was read last, unless someone else has since.
    pub async fn replace(&mut self, key: &str, value: Option<&[u8]>) -> Result<bool> {
        let revision = self.revision;
        if let Some(value) = value {
            return self.call("replace", key, &[&revision.to_be_bytes(), &length(value), value], read_flag).await;
        }
        // The protocol cannot remove on a condition, so as in NiFi a short race remains.
        self.get(key).await?;
        if self.revision == revision { self.call("remove", key, &[], read_flag).await } else { Ok(false) }
    }

    async fn call<T>(
        &mut self,
        operation: &str,
        key: &str,
        rest: &[&[u8]],
        read_reply: impl AsyncFnOnce(&mut dyn Duplex) -> io::Result<T>,
    ) -> Result<T> {
        let (name, key) = (operation.as_bytes(), key.as_bytes());
        let request = [&[&length(name)[2..], name, &length(key), key], rest].concat().concat();
        // It is put back only after a whole reply, so that a late one never answers the next request.
        let mut kept = self.stream.take();
        if let Some(stream) = &mut kept
            && poll_once(stream.read_u8()).await.is_some()
        {
            kept = None;
        }
        let exchange = async {
            let mut stream = if let Some(stream) = kept { stream } else { self.connect().await? };
            stream.write_all(&request).await?;
            stream.flush().await?;
            Ok((read_reply(&mut *stream).await?, stream))
        };
        let outcome = self.cx.within(self.server.timeout, Box::pin(exchange)).await;
        let Server { host, port, timeout, .. } = &self.server;
        let late = || Err(io::Error::new(io::ErrorKind::TimedOut, format!("timed out after {timeout:?}")));
        let failure = |error: io::Error| Error::data(format_args!("the cache server at {host}:{port}: {error}"));
        let (reply, stream) = outcome.unwrap_or_else(late).map_err(failure)?;
        self.stream = Some(stream);
        Ok(reply)
    }

    async fn connect(&self) -> io::Result<Box<dyn Duplex>> {
        const ACCEPTED: u8 = 20;
        let Server { host, port, tls, .. } = &self.server;
        let plain = net::connect(&self.cx, host, *port).await?;
        let mut stream: Box<dyn Duplex> = match tls {
            Some(tls) => {
                let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned()).map_err(io::Error::other)?;
                Box::new(tls.connect(name, plain).await?)
            }
            None => Box::new(plain),
        };
        stream.write_all(b"NiFi\0\0\0\x02").await?;
        stream.flush().await?;
        match stream.read_u8().await? {
            ACCEPTED => Ok(stream),
            _ => Err(io::Error::other("it does not speak version 2 of the protocol, as NiFi has since 1.2")),
        }
    }
}

fn length(bytes: &[u8]) -> [u8; 4] {
    (bytes.len() as u32).to_be_bytes()
}

async fn read_flag(stream: &mut dyn Duplex) -> io::Result<bool> {
    Ok(stream.read_u8().await? != 0)
}

async fn read_value(stream: &mut dyn Duplex) -> io::Result<Option<Vec<u8>>> {
    let length = stream.read_u32().await?;
    if u64::from(length) > MAX_BYTES {
        return Err(io::Error::other(format!("its value of {length} bytes is over the limit of 64 MB")));
    }
    let mut value = vec![0; length as usize];
    stream.read_exact(&mut value).await?;
    Ok((length > 0).then_some(value))
}
