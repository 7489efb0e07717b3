//! Messages over UDP, one to a datagram.

use super::Intake;
use super::collector::{Collector, Counters};
use super::framing::Frame;
use futures_lite::future::or;
use penstock_api::net::{Receiver, UdpPort};
use penstock_api::{Context, Result};
use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

pub struct Datagrams<'a, I> {
    pub intake: &'a I,
    pub max_message_bytes: u64,
    pub socket_buffer_bytes: u64,
    /// If there are any, datagrams from others are ignored.
    pub senders: Vec<SocketAddr>,
}

impl<I: Intake> Datagrams<'_, I> {
    pub async fn listen(self, cx: &Context, address: Option<IpAddr>, port: u16) -> Result<()> {
        let wanted = self.socket_buffer_bytes as usize;
        let mut socket = UdpPort::bind(cx, address, port, wanted, self.max_message_bytes as usize)?;
        if socket.buffer_bytes < wanted && cx.shard() == 0 {
            let granted = socket.buffer_bytes;
            cx.warn(format_args!("the socket buffer is {granted} bytes, not {wanted}; raise net.core.rmem_max"));
        }
        // Drops come while the reader is held by back pressure, so they are counted beside it.
        let (drops, counter, mut counted) = (socket.receiver.drops(), cx.counter("udp.dropped"), 0u32);
        let count_drops = async {
            loop {
                cx.sleep(Duration::from_secs(1)).await;
                let more = drops.count().wrapping_sub(counted);
                if more > 0 {
                    cx.warn(format_args!("the kernel dropped {more} datagrams, since the socket buffer was full"));
                    counter.add(more.into());
                    counted = counted.wrapping_add(more);
                }
            }
        };
        or(self.read(cx, &mut socket.receiver, socket.port), count_drops).await
    }

    async fn read(&self, cx: &Context, receiver: &mut Receiver, port: u16) -> Result<()> {
        const MAX_KNOWN_SENDERS: usize = 4096;
        const MAX_TAKES: usize = 16;
        let (counters, mut origins) = (Counters::new(cx), HashMap::new());
        let mut collector = Collector::new(cx, self.intake, &counters);
        loop {
            cx.unless_stopped(receiver.readable()).await.transpose()?;
            for _ in 0..MAX_TAKES {
                let mut datagrams = receiver.take()?;
                let is_drained = datagrams.len() < Receiver::BATCH;
                datagrams.retain(|datagram| self.senders.is_empty() || self.senders.contains(&datagram.sender));
                if self.intake.batching().0 > 1 {
                    datagrams.sort_by_key(|datagram| datagram.sender);
                }
                if origins.len() > MAX_KNOWN_SENDERS {
                    origins.clear();
                }
                for datagram in datagrams {
                    let sender = datagram.sender;
                    let origin = origins.entry(sender).or_insert_with(|| self.intake.origin(sender, port, None));
                    collector
                        .add(sender, origin, Frame { bytes: datagram.bytes, is_whole: !datagram.truncated })
                        .await?;
                }
                if is_drained {
                    break;
                }
            }
            collector.commit().await?;
            if cx.is_stopping() {
                return Ok(());
            }
        }
    }
}
