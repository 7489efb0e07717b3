//! What PutTCP, PutUDP and PutSyslog share: sending FlowFiles by the batch.

use crate::dial::{Dialer, resolve, timed};
use crate::pool::{Pool, skip_replies};
use crate::syslog::Protocol;
use futures_lite::future::or;
use penstock_api::{Content, Context, Error, Event, FlowFile, Relationship, Result, Service, Session};
use penstock_tls::SslContext;
use socket2::{Domain, Socket, Type};
use std::io;
use std::net::SocketAddr;
use std::time::Duration;
use tokio::io::AsyncWriteExt;

pub struct Outlet<'a> {
    pub protocol: Protocol,
    pub host: &'a str,
    pub port: u16,
    pub ssl: Option<&'a Service<SslContext>>,
    pub send_buffer_bytes: u64,
    pub timeout: Duration,
    /// How long a connection, or for UDP the host's address, is kept unused. Zero is for ever.
    pub idle_time: Duration,
    pub is_connection_per_file: bool,
    /// How many FlowFiles go in one run of a Run Schedule.
    pub files_per_run: usize,
    pub success: Relationship,
    pub failure: Relationship,
}

pub enum Parcel {
    /// Content, and what follows it.
    Send(Content, Vec<u8>),
    Skip(Relationship),
}

type Batch = Vec<(FlowFile, Content, Vec<u8>)>;

/// A socket, where it sends, and when it last did.
type Datagrams = Option<(Socket, SocketAddr, Duration)>;

impl Outlet<'_> {
    /// What `prepare` sets on a FlowFile stays only if it is sent.
    pub async fn run(&self, cx: &Context, prepare: impl Fn(&mut FlowFile) -> Result<Parcel>) -> Result<()> {
        let (dialer, pool) =
            (Dialer::new(self.ssl, None, self.timeout), Pool::new(1, self.idle_time).ignoring_replies());
        let (uri, mut datagrams) = (format!("{}://{}:{}", self.protocol, self.host, self.port), None);
        let work = async {
            while let Some(mut session) = cx.input(None).await {
                let Some(_permit) = cx.unless_stopped(cx.permit()).await else { break };
                let batch = self.gather(cx, &mut session, &prepare);
                cx.share_input();
                session.flushed().await;
                let mut sent = 0;
                let outcome = match self.protocol {
                    _ if batch.is_empty() => Ok(()),
                    Protocol::Tcp => self.stream(cx, &dialer, &pool, &batch).await.map(|()| sent = batch.len()),
                    Protocol::Udp => self.scatter(cx, &mut datagrams, &batch, &mut sent).await,
                };
                match outcome.map_err(Error::from) {
                    Err(error) if !error.is_data() => return Err(error),
                    Err(error) => {
                        cx.error(error.context(format_args!("cannot send to {uri}")));
                        cx.back_off();
                    }
                    Ok(()) => {}
                }
                for (place, (mut file, ..)) in batch.into_iter().enumerate() {
                    if place < sent {
                        file.report(Event::Send, &uri);
                    } else {
                        file.undo();
                        file.penalize();
                    }
                    session.route(file, if place < sent { self.success } else { self.failure });
                }
                session.commit().await?;
            }
            Ok(())
        };
        or(work, pool.expire(cx)).await
    }

    fn gather(&self, cx: &Context, session: &mut Session, prepare: &impl Fn(&mut FlowFile) -> Result<Parcel>) -> Batch {
        /// A failure sends a whole batch again, so it is kept modest.
        const MAX_BATCH_BYTES: u64 = 4 << 20;
        const MAX_DATAGRAM_BYTES: u64 = 65_507;
        let most = match () {
            () if self.is_connection_per_file => 1,
            () if cx.is_paced() => self.files_per_run,
            () => usize::MAX,
        };
        let (mut batch, mut bytes) = (Batch::new(), 0);
        for _ in 0..most {
            let Some(mut file) = (bytes < MAX_BATCH_BYTES).then(|| session.take()).flatten() else { break };
            match prepare(&mut file) {
                Ok(Parcel::Send(content, _))
                    if self.protocol == Protocol::Udp && content.size() > MAX_DATAGRAM_BYTES =>
                {
                    session.conclude(
                        file,
                        Err(Error::data(format_args!("a datagram holds at most {MAX_DATAGRAM_BYTES} bytes"))),
                    );
                }
                Ok(Parcel::Send(content, end)) => {
                    bytes += content.size();
                    batch.push((file, content, end));
                }
                Ok(Parcel::Skip(to)) => session.route(file, to),
                Err(error) => _ = session.conclude(file, Err(error)),
            }
        }
        batch
    }

    async fn stream(&self, cx: &Context, dialer: &Dialer, pool: &Pool, batch: &Batch) -> io::Result<()> {
        const SENDING: &str = "sending";
        let mut link = match pool.take(self.host) {
            Some(link) => link,
            None => {
                let link = dialer.dial(cx, self.host, self.port, self.ssl.is_some()).await?;
                link.stream().socket().set_send_buffer_size(self.send_buffer_bytes.min(1 << 30) as usize)?;
                link
            }
        };
        for (_, content, end) in batch {
            let mut reader = content.reader();
            while let Some(bytes) = reader.next().await.map_err(io::Error::other)? {
                for piece in bytes.chunks(64 << 10) {
                    timed(cx, self.timeout, SENDING, link.write_all(piece)).await?;
                }
            }
            timed(cx, self.timeout, SENDING, link.write_all(end)).await?;
            // A peer that answers must not be left to block on that.
            skip_replies(&mut link);
            cx.breathe().await;
        }
        timed(cx, self.timeout, SENDING, link.delivered(cx)).await?;
        if self.is_connection_per_file {
            let _ = timed(cx, self.timeout, SENDING, link.shutdown()).await;
        } else {
            pool.put(cx, self.host, link);
        }
        Ok(())
    }

    async fn scatter(&self, cx: &Context, kept: &mut Datagrams, batch: &Batch, sent: &mut usize) -> io::Result<()> {
        let (socket, to) =
            match kept.take().filter(|kept| self.idle_time.is_zero() || cx.now() < kept.2 + self.idle_time) {
                Some((socket, to, _)) => (socket, to),
                None => {
                    let to =
                        timed(cx, self.timeout, "looking up the host", resolve(cx, self.host, self.port)).await?[0];
                    let socket = Socket::new(Domain::for_address(to), Type::DGRAM.nonblocking(), None)?;
                    socket.set_send_buffer_size(self.send_buffer_bytes.min(1 << 30) as usize)?;
                    (socket, to)
                }
            };
        for (_, content, _) in batch {
            let bytes = content.bytes().await.map_err(io::Error::other)?;
            let send = async {
                loop {
                    match socket.send_to(&bytes, &to.into()) {
                        Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                            cx.sleep(Duration::from_millis(1)).await
                        }
                        outcome => return outcome,
                    }
                }
            };
            timed(cx, self.timeout, "sending", send).await?;
            *sent += 1;
            cx.breathe().await;
        }
        *kept = Some((socket, to, cx.now()));
        Ok(())
    }
}
