//! Newline-delimited messages over TCP or TLS.

use std::ops::Range;

use super::{Profile, Protocol, Receipt, messages_per_write};
use crate::body::{BodyOptions, STAMP_BYTES, fit, stamp};
use crate::error::Error;
use crate::failure::Failure;
use crate::report::LatencyUntil;
use crate::tls::TlsOptions;
use crate::transport::{Address, Endpoint, Stream};

#[derive(Debug, clap::Args)]
pub(crate) struct TcpOptions {
    /// The listener, as HOST:PORT
    #[arg(value_name = "ADDR")]
    address: Address,
    /// Connect with TLS
    #[arg(long = "tls")]
    secure: bool,
    #[command(flatten)]
    tls: TlsOptions,
}

impl TcpOptions {
    pub(crate) fn prepare(&self, body: &BodyOptions) -> Result<Tcp, Error> {
        let size_bytes = body.size.unwrap_or(200);
        let (lines, stamped) = match body.lines()? {
            Some(lines) => (lines, false),
            None if size_bytes < STAMP_BYTES => (vec![fit(Vec::new(), size_bytes, 0)], false),
            None => (vec![fit(vec![b' '; STAMP_BYTES + 1], size_bytes, 0)], true),
        };
        let tls = self.tls.client(self.secure, &self.address.host, "add --tls")?;
        let target = format!("{}://{}", if self.secure { "tls" } else { "tcp" }, self.address);
        Ok(Tcp { endpoint: Endpoint::resolve(&self.address, tls)?, target, lines, stamped })
    }
}

pub(crate) struct Tcp {
    endpoint: Endpoint,
    target: String,
    lines: Vec<Vec<u8>>,
    /// Whether the lines start with room for a sequence number.
    stamped: bool,
}

impl Protocol for Tcp {
    type Connection = (Stream, Vec<u8>);

    fn profile(&self) -> Profile {
        let batch_max = messages_per_write(self.lines.iter().map(Vec::len).sum::<usize>() / self.lines.len());
        Profile { name: "tcp", target: self.target.clone(), latency_until: LatencyUntil::Written, batch_max }
    }

    async fn connect(&self) -> Result<Self::Connection, Failure> {
        Ok((self.endpoint.stream().await?, Vec::new()))
    }

    async fn send(&self, (stream, buffer): &mut Self::Connection, sequences: Range<u64>) -> Result<Receipt, Failure> {
        buffer.clear();
        let mut bytes = 0;
        for sequence in sequences {
            let line = &self.lines[(sequence % self.lines.len() as u64) as usize];
            let start = buffer.len();
            buffer.extend_from_slice(line);
            if self.stamped {
                buffer[start..][..STAMP_BYTES].copy_from_slice(&stamp(sequence));
            }
            buffer.push(b'\n');
            bytes += line.len();
        }
        stream.write(buffer).await?;
        Ok(Receipt::accepted(bytes))
    }

    fn check(&self, (stream, _): &mut Self::Connection) -> Result<(), Failure> {
        stream.check()
    }

    async fn close(&self, (stream, _): Self::Connection) -> Result<(), Failure> {
        stream.close().await
    }
}
