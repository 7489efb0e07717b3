//! Sockets to the target: TCP with or without TLS, and UDP.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::str::FromStr;
use std::{fmt, io};

use futures_util::FutureExt;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpStream, UdpSocket};

use crate::error::Error;
use crate::failure::Failure;
use crate::tls::TlsClient;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Address {
    /// Without the brackets of an IPv6 address.
    pub host: String,
    pub port: u16,
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (host, port) = text.rsplit_once(':').ok_or("write HOST:PORT")?;
        let port = port.parse().ok().filter(|&port| port != 0).ok_or("write HOST:PORT, with a port from 1 to 65535")?;
        let host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(ipv6) => ipv6,
            None if host.contains([':', '/']) => return Err("write HOST:PORT with no scheme, or [IPV6]:PORT"),
            None => host,
        };
        if host.is_empty() {
            return Err("write HOST:PORT; there is no default host");
        }
        Ok(Self { host: host.to_owned(), port })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

/// A target that is resolved once, so that no lookup falls into the measurement.
pub(crate) struct Endpoint {
    candidates: Vec<SocketAddr>,
    tls: Option<TlsClient>,
}

impl Endpoint {
    pub(crate) fn resolve(address: &Address, tls: Option<TlsClient>) -> Result<Self, Error> {
        let failed = |cause| Error::Resolve { host: address.host.clone(), cause };
        let mut candidates: Vec<_> = (address.host.as_str(), address.port).to_socket_addrs().map_err(failed)?.collect();
        // UDP cannot find out which address listens, and listeners are more often IPv4-only than IPv6-only.
        candidates.sort_by_key(SocketAddr::is_ipv6);
        if candidates.is_empty() {
            return Err(failed(io::Error::other("it has no address")));
        }
        Ok(Self { candidates, tls })
    }

    pub(crate) async fn stream(&self) -> Result<Stream, Failure> {
        let socket = TcpStream::connect(&self.candidates[..]).await?;
        socket.set_nodelay(true)?;
        Ok(match &self.tls {
            Some(tls) => Stream(Box::new(tls.handshake(socket).await?)),
            None => Stream(Box::new(socket)),
        })
    }

    /// The socket is connected, because only then does the kernel report a closed port.
    pub(crate) async fn datagrams(&self) -> Result<UdpSocket, Failure> {
        let peer = self.candidates[0];
        let any: IpAddr = if peer.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
        let socket = UdpSocket::bind((any, 0)).await?;
        socket.connect(peer).await?;
        Ok(socket)
    }
}

pub(crate) struct Stream(Box<dyn Duplex>);

impl Stream {
    pub(crate) async fn write(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        write_through(&mut self.0, bytes).await
    }

    pub(crate) fn split(&mut self) -> (impl AsyncRead + Unpin, impl AsyncWrite + Unpin) {
        tokio::io::split(&mut self.0)
    }

    /// Fails if the peer is known to have gone, and discards what it sent unasked. No system call on a quiet socket.
    pub(crate) fn check(&mut self) -> Result<(), Failure> {
        let mut unasked = [0; 4096];
        // Ends even against an endless talker, because tokio suspends a task that has used up its turn.
        while let Some(read) = self.0.read(&mut unasked).now_or_never() {
            if read? == 0 {
                return Err(Failure::Closed);
            }
        }
        Ok(())
    }

    /// Waits for the peer to close too: closing with unread input, such as a TLS session ticket, resets the
    /// connection and destroys messages that were counted as accepted.
    pub(crate) async fn close(mut self) -> Result<(), Failure> {
        let shutdown = self.0.shutdown().await;
        match tokio::io::copy(&mut self.0, &mut tokio::io::sink()).await {
            // Many servers close TLS without saying so.
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => Err(error.into()),
            _ => Ok(shutdown?),
        }
    }
}

/// Returns once the kernel has the bytes, and not while TLS still buffers them.
pub(crate) async fn write_through(writer: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> Result<(), Failure> {
    writer.write_all(bytes).await?;
    Ok(writer.flush().await?)
}

trait Duplex: AsyncRead + AsyncWrite + Unpin {}

impl<T: AsyncRead + AsyncWrite + Unpin> Duplex for T {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_needs_a_host_and_a_port() {
        for text in ["localhost:514", "[::1]:514"] {
            assert_eq!(text.parse::<Address>().unwrap().to_string(), text);
        }
        for text in ["514", ":514", "host:", "host:0", "host:65536", "::1", "tcp://host:514"] {
            assert!(text.parse::<Address>().is_err(), "{text}");
        }
    }
}
