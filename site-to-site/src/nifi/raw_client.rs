//! The dialling end of the RAW protocol.

use std::ops::RangeInclusive;

use uuid::Uuid;

use super::reader::Socket;
use super::rest::PeerEntry;
use super::transport::{self, Address};
use super::wire::{code, encode_text, raw};
use super::{Remote, packets};
use crate::{Batch, Context, Error, Limits, Peer, Sink};

/// After any error it must be dropped, because it may be in the middle of a transaction.
pub(super) struct RawClient {
    socket: Socket,
    peer: Peer,
    compress: bool,
}

const MAX_PEERS: u32 = 4096;

impl RawClient {
    /// Without a port it can only list peers.
    pub async fn connect(context: &Context, remote: &Remote, to: &Address, port: Option<&str>) -> Result<Self, Error> {
        let (stream, peer) = transport::connect(context, to, remote.tls.as_ref()).await?;
        let mut socket = Socket::new(stream);
        socket.write(raw::MAGIC).await?;
        let version = negotiate(&mut socket, raw::PROTOCOL, raw::PROTOCOL_VERSIONS).await?;
        let mut properties = vec![
            (raw::COMPRESS, remote.compress.to_string()),
            (raw::EXPIRATION, context.limits.timeout.as_millis().min(i32::MAX as u128).to_string()),
        ];
        properties.extend(port.map(|port| (raw::PORT, port.to_owned())));
        if version >= 5 {
            let (count, bytes) = remote.batch_wishes();
            properties.extend([(raw::BATCH_COUNT, count), (raw::BATCH_BYTES, bytes)]);
        }
        let mut out = Vec::new();
        encode_text(&Uuid::new_v4().to_string(), &mut out);
        encode_text(&format!("nifi://{to}"), &mut out);
        out.extend((properties.len() as u32).to_be_bytes());
        for (name, value) in properties {
            encode_text(name, &mut out);
            encode_text(&value, &mut out);
        }
        socket.write(&out).await?;
        socket.expect(&[code::PROPERTIES_OK]).await?;
        if port.is_some() {
            socket.write_text(raw::NEGOTIATE_CODEC).await?;
            negotiate(&mut socket, raw::CODEC, raw::CODEC_VERSIONS).await?;
        }
        Ok(RawClient { socket, peer, compress: remote.compress })
    }

    pub async fn peers(&mut self) -> Result<Vec<PeerEntry>, Error> {
        let socket = &mut self.socket;
        socket.write_text(raw::LIST_PEERS).await?;
        let count = socket.number().await?;
        if count > MAX_PEERS {
            return Err(Error::Protocol(format!("the list has over {MAX_PEERS} peers")));
        }
        let mut peers = Vec::new();
        for _ in 0..count {
            peers.push(PeerEntry {
                hostname: socket.text().await?,
                port: socket.number().await?.try_into().map_err(|_| Error::protocol("a peer has no valid port"))?,
                secure: socket.array().await? != [0],
                flow_file_count: socket.number().await? as i32,
            });
        }
        Ok(peers)
    }

    /// Says whether the peer is now full.
    pub async fn send(&mut self, batch: impl Batch) -> Result<bool, Error> {
        self.socket.write_text(raw::SEND).await?;
        packets::send_raw(&mut self.socket, batch, self.compress, &self.peer).await
    }

    /// Says whether the peer had nothing.
    pub async fn receive(&mut self, sink: &impl Sink, limits: &Limits) -> Result<bool, Error> {
        self.socket.write_text(raw::RECEIVE).await?;
        if self.socket.expect(&[code::MORE_DATA, code::NO_MORE_DATA]).await?.code == code::NO_MORE_DATA {
            return Ok(true);
        }
        packets::receive_raw(&mut self.socket, sink, self.compress, &self.peer, limits).await.map(|()| false)
    }

    /// NiFi logs an error for a client that leaves without a word.
    pub async fn leave(mut self) {
        // It makes no difference if the peer has gone already.
        let _ = self.socket.write_text(raw::SHUTDOWN).await;
    }
}

async fn negotiate(socket: &mut Socket, resource: &str, versions: RangeInclusive<u32>) -> Result<u32, Error> {
    let mut version = *versions.end();
    loop {
        let mut proposal = Vec::new();
        encode_text(resource, &mut proposal);
        proposal.extend(version.to_be_bytes());
        socket.write(&proposal).await?;
        match socket.array().await? {
            [raw::AGREED] => return Ok(version),
            [raw::REJECTED] => return Err(Error::Refused(socket.text().await?.replace(char::is_control, " "))),
            [raw::OTHER_VERSION] => match socket.number().await? {
                older if older < version && versions.contains(&older) => version = older,
                other => return Err(Error::Refused(format!("the peer wants version {other} of {resource}"))),
            },
            _ => return Err(Error::protocol("this is not NiFi's RAW protocol")),
        }
    }
}
