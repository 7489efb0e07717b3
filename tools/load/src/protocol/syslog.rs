//! Syslog over UDP (RFC 5426), TCP (RFC 6587) or TLS (RFC 5425).

mod messages;

use std::ops::Range;

use jiff::Timestamp;
use tokio::net::UdpSocket;

use self::messages::{Format, Framing, Messages};
use super::{Profile, Protocol, Receipt, messages_per_write};
use crate::body::BodyOptions;
use crate::error::Error;
use crate::failure::Failure;
use crate::report::LatencyUntil;
use crate::tls::TlsOptions;
use crate::transport::{Address, Endpoint, Stream};

#[derive(Debug, clap::Args)]
pub(crate) struct SyslogOptions {
    /// The listener, as HOST:PORT
    #[arg(value_name = "ADDR")]
    address: Address,
    /// What carries the messages
    #[arg(long, value_enum, default_value = "udp")]
    protocol: Carrier,
    /// The RFC that messages follow
    #[arg(long, value_enum, default_value = "5424")]
    format: Format,
    /// How messages are separated over tcp and tls [default: newline]
    #[arg(long, value_enum)]
    framing: Option<Framing>,
    #[command(flatten)]
    tls: TlsOptions,
}

impl SyslogOptions {
    pub(crate) fn prepare(&self, body: &BodyOptions) -> Result<Syslog, Error> {
        let udp = self.protocol == Carrier::Udp;
        if udp && self.framing.is_some() {
            return Err(Error::Usage("UDP has no framing; drop --framing, or use --protocol tcp or tls".into()));
        }
        let framing = (!udp).then(|| self.framing.unwrap_or(Framing::Newline));
        let messages = Messages::new(self.format, framing, body.size, body.lines()?)?;
        if udp && messages.longest_bytes() > DATAGRAM_MAX_BYTES {
            return Err(Error::Usage(format!(
                "a message of {} bytes exceeds UDP's {DATAGRAM_MAX_BYTES}; shorten it or use --protocol tcp",
                messages.longest_bytes()
            )));
        }
        let tls = self.tls.client(self.protocol == Carrier::Tls, &self.address.host, "use --protocol tls")?;
        let endpoint = Endpoint::resolve(&self.address, tls)?;
        Ok(Syslog { endpoint, address: self.address.clone(), carrier: self.protocol, messages })
    }
}

pub(crate) struct Syslog {
    endpoint: Endpoint,
    address: Address,
    carrier: Carrier,
    messages: Messages,
}

pub(crate) enum Socket {
    Datagrams(UdpSocket),
    Stream(Stream),
}

impl Protocol for Syslog {
    type Connection = (Socket, Vec<u8>);

    fn profile(&self) -> Profile {
        let per_write = messages_per_write(self.messages.longest_bytes());
        let (scheme, batch_max) = match self.carrier {
            Carrier::Udp => ("udp", DATAGRAMS_PER_SEND),
            Carrier::Tcp => ("tcp", per_write),
            Carrier::Tls => ("tls", per_write),
        };
        let target = format!("{scheme}://{}", self.address);
        Profile { name: "syslog", target, latency_until: LatencyUntil::Written, batch_max }
    }

    async fn connect(&self) -> Result<Self::Connection, Failure> {
        let socket = match self.carrier {
            Carrier::Udp => Socket::Datagrams(self.endpoint.datagrams().await?),
            Carrier::Tcp | Carrier::Tls => Socket::Stream(self.endpoint.stream().await?),
        };
        Ok((socket, Vec::new()))
    }

    async fn send(&self, (socket, buffer): &mut Self::Connection, sequences: Range<u64>) -> Result<Receipt, Failure> {
        let time = self.messages.time(Timestamp::now());
        let mut bytes = 0;
        match socket {
            Socket::Stream(stream) => {
                buffer.clear();
                bytes = sequences.map(|sequence| self.messages.append(sequence, &time, buffer)).sum();
                stream.write(buffer).await?;
            }
            Socket::Datagrams(socket) => {
                for sequence in sequences {
                    buffer.clear();
                    bytes += self.messages.append(sequence, &time, buffer);
                    socket.send(buffer).await?;
                }
                // A closed port shows only after the send. Without this, a lone message to one would look accepted.
                if let Some(error) = socket.take_error()? {
                    return Err(error.into());
                }
            }
        }
        Ok(Receipt::accepted(bytes))
    }

    fn check(&self, (socket, _): &mut Self::Connection) -> Result<(), Failure> {
        match socket {
            Socket::Stream(stream) => stream.check(),
            Socket::Datagrams(_) => Ok(()),
        }
    }

    async fn close(&self, (socket, _): Self::Connection) -> Result<(), Failure> {
        match socket {
            Socket::Stream(stream) => stream.close().await,
            Socket::Datagrams(_) => Ok(()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Carrier {
    Udp,
    Tcp,
    Tls,
}

const DATAGRAM_MAX_BYTES: usize = 65_507;
/// Each datagram is a system call, so a longer batch saves little and blurs latency.
const DATAGRAMS_PER_SEND: u64 = 16;
