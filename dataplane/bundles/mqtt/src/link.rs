//! One connection to a broker: opening it, keeping it alive, and noticing that it is dead.

use crate::address::Address;
use crate::wire::{Hello, Incoming, MAX_PACKET_BYTES, Outgoing, Version, Welcome, out_of_place};
use bytes::BytesMut;
use penstock_tls::rustls::ClientConfig;
use penstock_tls::rustls::pki_types::ServerName;
use rumqttc::tokio_rustls::TlsConnector;
use std::io;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep_until, timeout};

/// All that it takes to connect.
#[derive(Clone)]
pub struct Dialing {
    pub addresses: Vec<Address>,
    pub tls: Option<Arc<ClientConfig>>,
    pub version: Version,
    pub timeout: Duration,
    pub hello: Hello,
}

pub struct Link {
    pub welcome: Welcome,
    /// The longest wait for the broker to answer, or to take more.
    timeout: Duration,
    stream: Box<dyn Stream>,
    version: Version,
    input: BytesMut,
    output: BytesMut,
    keep_alive: Duration,
    pinged_at: Instant,
    unanswered_pings: usize,
    /// By when a listener must hear something, if a ping is unanswered. `None` starts the wait afresh.
    deadline: Option<Instant>,
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

impl Dialing {
    /// Connects to the first broker that will have it.
    pub async fn connect(&self) -> io::Result<Link> {
        let mut failures = vec![];
        for address in &self.addresses {
            let mut outcome = self.greet(address, self.version).await;
            if self.version == Version::Auto
                && outcome.as_ref().is_err_and(|it| it.kind() == io::ErrorKind::Unsupported)
            {
                outcome = self.greet(address, Version::V31).await;
            }
            match outcome {
                Ok(link) => return Ok(link),
                Err(error) => failures.push(format!("cannot connect to {address}: {error}")),
            }
        }
        Err(io::Error::other(failures.join("; ")))
    }

    async fn greet(&self, address: &Address, version: Version) -> io::Result<Link> {
        let mut link = Link {
            welcome: Welcome::default(),
            timeout: self.timeout,
            stream: timeout(self.timeout, self.open(address)).await.map_err(|_| silence(self.timeout))??,
            version,
            input: BytesMut::new(),
            output: BytesMut::new(),
            keep_alive: Duration::ZERO,
            pinged_at: Instant::now(),
            unanswered_pings: 0,
            deadline: None,
        };
        link.queue(Outgoing::Connect(&self.hello))?;
        link.welcome = match link.answer().await? {
            Incoming::Connected(Ok(welcome)) => welcome,
            Incoming::Connected(Err(reason)) => return Err(io::Error::other(format!("the broker refuses: {reason}"))),
            Incoming::WrongVersion => {
                return Err(io::Error::new(io::ErrorKind::Unsupported, "the broker lacks this version of MQTT"));
            }
            _ => return Err(out_of_place()),
        };
        let seconds = link.welcome.keep_alive_seconds.unwrap_or(self.hello.keep_alive_seconds);
        link.keep_alive = Duration::from_secs(seconds.into());
        Ok(link)
    }

    async fn open(&self, address: &Address) -> io::Result<Box<dyn Stream>> {
        let socket = TcpStream::connect((&*address.host, address.port)).await?;
        socket.set_nodelay(true)?;
        let Some(tls) = &self.tls else { return Ok(Box::new(socket)) };
        let name = ServerName::try_from(address.host.clone()).map_err(io::Error::other)?;
        Ok(Box::new(TlsConnector::from(tls.clone()).connect(name, socket).await?))
    }
}

impl Link {
    /// Fails only if the packet is too large, and the link is then as good as before.
    pub fn queue(&mut self, packet: Outgoing<'_>) -> io::Result<()> {
        let max_bytes = self.welcome.max_packet_bytes.map_or(MAX_PACKET_BYTES, |bytes| bytes as usize);
        self.version.write(packet, &mut self.output, max_bytes)
    }

    async fn flush(&mut self) -> io::Result<()> {
        let limit = self.timeout;
        while !self.output.is_empty() {
            if timeout(limit, self.stream.write_buf(&mut self.output)).await.map_err(|_| silence(limit))?? == 0 {
                return Err(io::ErrorKind::WriteZero.into());
            }
        }
        self.output = BytesMut::new();
        timeout(limit, self.stream.flush()).await.map_err(|_| silence(limit))?
    }

    pub fn ping(&mut self) -> io::Result<()> {
        self.deadline = self.deadline.filter(|_| self.unanswered_pings > 0);
        (self.pinged_at, self.unanswered_pings) = (Instant::now(), self.unanswered_pings + 1);
        self.queue(Outgoing::Ping)
    }

    /// Waits until the broker has read all that came before. What it says meanwhile is passed over.
    pub async fn catch_up(&mut self) -> io::Result<()> {
        self.ping()?;
        while self.unanswered_pings > 0 {
            self.answer().await?;
        }
        Ok(())
    }

    /// The next packet, which the broker owes.
    pub async fn answer(&mut self) -> io::Result<Incoming> {
        loop {
            if let Some(packet) = self.buffered()? {
                return Ok(packet);
            }
            self.flush().await?;
            timeout(self.timeout, self.fill()).await.map_err(|_| silence(self.timeout))??;
        }
    }

    /// The next packet, however long it takes. It may be cancelled.
    pub async fn listen(&mut self) -> io::Result<Incoming> {
        loop {
            if let Some(packet) = self.buffered()? {
                return Ok(packet);
            }
            self.flush().await?;
            let (due, is_owed) = (ping_time(self.pinged_at, self.keep_alive), self.unanswered_pings > 0);
            let deadline = *self.deadline.get_or_insert_with(|| Instant::now() + self.timeout);
            tokio::select! {
                biased;
                () = due => self.ping()?,
                filled = self.fill() => filled?,
                () = sleep_until(deadline), if is_owed => return Err(silence(self.timeout)),
            }
        }
    }

    /// Keeps the connection alive without reading from it, until that fails. It may be cancelled.
    pub async fn stall(&mut self) -> io::Error {
        loop {
            if let Err(error) = self.flush().await {
                return error;
            }
            ping_time(self.pinged_at, self.keep_alive).await;
            if let Err(error) = self.ping() {
                return error;
            }
        }
    }

    /// Says goodbye, so that the broker discards the last will.
    pub async fn close(mut self) -> io::Result<()> {
        self.queue(Outgoing::Disconnect)?;
        self.flush().await?;
        // Closing with input unread would reset the connection, and the broker might miss what was sent last.
        let parting = async {
            self.stream.shutdown().await?;
            tokio::io::copy(&mut self.stream, &mut tokio::io::sink()).await
        };
        let _ = timeout(Duration::from_secs(1), parting).await;
        Ok(())
    }

    fn buffered(&mut self) -> io::Result<Option<Incoming>> {
        let packet = self.version.read(&mut self.input)?;
        if matches!(packet, Some(Incoming::Pong)) {
            self.unanswered_pings = self.unanswered_pings.saturating_sub(1);
        }
        Ok(packet)
    }

    async fn fill(&mut self) -> io::Result<()> {
        const READ_BYTES: usize = 64 << 10;
        if self.input.capacity() - self.input.len() < READ_BYTES / 16 {
            self.input.reserve(READ_BYTES);
        }
        match self.stream.read_buf(&mut self.input).await? {
            0 => Err(io::Error::other("the broker closed the connection")),
            _ => {
                self.deadline = None;
                Ok(())
            }
        }
    }
}

async fn ping_time(pinged_at: Instant, keep_alive: Duration) {
    // Some brokers count in whole seconds, and would find a ping at the very end of the interval late.
    if keep_alive.is_zero() { std::future::pending().await } else { sleep_until(pinged_at + keep_alive / 2).await }
}

fn silence(limit: Duration) -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, format!("the broker was silent for {limit:?}"))
}
