//! Messages over TCP. One task reads each connection, so its messages stay in order.

use super::Intake;
use super::collector::{Collector, Counters};
use super::framing::Framer;
use crate::link::Link;
use futures_lite::future::or;
use penstock_api::net::Listener;
use penstock_api::{Context, Result};
use penstock_tls::NameStyle;
use std::io::ErrorKind;
use std::net::IpAddr;
use std::rc::Rc;
use std::time::Duration;
use tokio::io::AsyncBufReadExt;
use tokio_rustls::TlsAcceptor;

pub struct Streams<I> {
    pub intake: I,
    pub framer: Framer,
    pub tls: Option<TlsAcceptor>,
    pub socket_buffer_bytes: u64,
    /// Zero is for ever.
    pub idle_time: Duration,
}

impl<I: Intake> Streams<I> {
    pub async fn listen(self, cx: &Context, address: Option<IpAddr>, port: u16) -> Result<()> {
        let (mut listener, shared) = (Listener::bind(cx, address, port)?, Rc::new((self, Counters::new(cx))));
        let port = listener.port();
        while let Some((stream, seat)) = listener.accept().await {
            let (shared, task_cx) = (shared.clone(), cx.clone());
            cx.spawn(async move {
                let ((streams, counters), cx, _seat) = (&*shared, &task_cx, seat);
                // It is a hint, which the kernel may cut down.
                let _ = stream.socket().set_recv_buffer_size(streams.socket_buffer_bytes.min(1 << 30) as usize);
                let Some(link) = Link::accept(cx, stream, streams.tls.as_ref()).await else { return Ok(()) };
                streams.read(cx, link, port, counters).await
            });
        }
        Ok(())
    }

    async fn read(&self, cx: &Context, mut link: Link, port: u16, counters: &Counters) -> Result<()> {
        const QUIET: Duration = Duration::from_millis(20);
        const LONGEST_DRAIN: Duration = Duration::from_millis(500);
        let (sender, mut framer, mut stopped_at) = (link.stream().peer(), self.framer.clone(), None);
        let origin = self.intake.origin(sender, port, link.names(NameStyle::Rfc2253).as_ref());
        let mut collector = Collector::new(cx, &self.intake, counters);
        loop {
            let receive = async {
                match self.idle_time {
                    Duration::ZERO => link.fill_buf().await,
                    limit => cx.within(limit, link.fill_buf()).await.unwrap_or(Ok(&[])),
                }
            };
            // After a stop, it goes on only while more is at hand.
            let stop = async {
                cx.stopped().await;
                cx.sleep(QUIET).await;
                None
            };
            let bytes = match or(async { Some(receive.await) }, stop).await {
                Some(Ok(bytes)) => bytes,
                // Many senders close without ending their TLS session.
                Some(Err(error)) if error.kind() == ErrorKind::UnexpectedEof => &[],
                Some(Err(error)) => {
                    cx.warn(format_args!("the connection from {sender} failed: {error}"));
                    return Ok(());
                }
                None => return Ok(()),
            };
            let length = bytes.len();
            framer.push(bytes);
            link.consume(length);
            while let Some(frame) = framer.take(length == 0) {
                collector.add(sender, &origin, frame).await?;
            }
            collector.commit().await?;
            if length == 0 || (cx.is_stopping() && cx.now() > *stopped_at.get_or_insert(cx.now()) + LONGEST_DRAIN) {
                return Ok(());
            }
        }
    }
}
