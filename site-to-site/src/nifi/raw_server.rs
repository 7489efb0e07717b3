//! The listening end of the RAW protocol.

use std::ops::RangeInclusive;

use super::packets;
use super::reader::Socket;
use super::server::{Server, Wishes, refusal};
use super::wire::{code, encode_text, raw};
use crate::ports::{self, Opened};
use crate::runtime::Stream;
use crate::{Error, Peer, Ports, Sink};

const MAX_PROPERTIES: u32 = 64;
const MAX_PROPOSALS: usize = 8;

pub(super) async fn serve<P: Ports>(server: &Server<P>, stream: Box<dyn Stream>, peer: &Peer) -> Result<(), Error> {
    let (socket, context) = (&mut Socket::new(stream), &server.context);
    let (port, wishes) = context.in_time(handshake(server, socket, peer)).await?;
    loop {
        match socket.at_end().await {
            Ok(false) => {}
            // Between transactions, leaving is no fault.
            _ => return Ok(()),
        }
        let request = socket.text().await?;
        // Looked up each time, as it may have been stopped or barred since the handshake.
        let open = || ports::open(&*server.ports, port.as_deref().unwrap_or_default(), None, peer).map(|it| it.1);
        match &*request {
            raw::SHUTDOWN => return Ok(()),
            raw::NEGOTIATE_CODEC => negotiate(socket, raw::CODEC, raw::CODEC_VERSIONS).await?,
            raw::LIST_PEERS => {
                let peers = server.peers(true);
                let mut out = (peers.len() as u32).to_be_bytes().to_vec();
                for peer in peers {
                    encode_text(&peer.hostname, &mut out);
                    out.extend(u32::from(peer.port).to_be_bytes());
                    out.push(peer.secure.into());
                    out.extend(peer.flow_file_count.to_be_bytes());
                }
                socket.write(&out).await?;
            }
            raw::SEND => {
                let Opened::Input(sink) = open()? else { return Err(Error::Refused("not an input port".into())) };
                // The protocol cannot refuse here. A client that is hung up on asks again, and is then told why.
                let room = async {
                    sink.room().await;
                    Ok(())
                };
                context.in_time(room).await.map_err(|_| Error::Ended)?;
                packets::receive_raw(socket, &*sink, wishes.compress, peer, &context.limits).await?;
            }
            raw::RECEIVE => {
                let Opened::Output(source) = open()? else { return Err(Error::Refused("not an output port".into())) };
                let Some(batch) = packets::take(&*source, wishes.batch()).await? else {
                    socket.respond(code::NO_MORE_DATA, "").await?;
                    continue;
                };
                socket.respond(code::MORE_DATA, "").await?;
                packets::send_raw(socket, batch, wishes.compress, peer).await?;
            }
            _ => return Err(Error::protocol("an unknown request")),
        }
    }
}

/// Returns the port that the client asked for. One that wants only the list of peers names none.
async fn handshake<P: Ports>(
    server: &Server<P>,
    socket: &mut Socket,
    peer: &Peer,
) -> Result<(Option<String>, Wishes), Error> {
    if socket.array().await? != *raw::MAGIC {
        return Err(Error::protocol("this is not NiFi's RAW protocol; do both ends agree on TLS?"));
    }
    negotiate(socket, raw::PROTOCOL, raw::PROTOCOL_VERSIONS).await?;
    let (_connection_id, _url) = (socket.text().await?, socket.text().await?);
    let count = socket.number().await?;
    if count > MAX_PROPERTIES {
        return Err(Error::Protocol(format!("a handshake has over {MAX_PROPERTIES} properties")));
    }
    let (mut port, mut wishes) = (None, Wishes::default());
    for _ in 0..count {
        let (name, value) = (socket.text().await?, socket.text().await?);
        match (&*name, value.parse()) {
            (raw::COMPRESS, _) => wishes.compress = value.eq_ignore_ascii_case("true"),
            (raw::PORT, _) => port = Some(value),
            (raw::BATCH_COUNT, Ok(count)) => wishes.batch_count = count,
            (raw::BATCH_BYTES, Ok(bytes)) => wishes.batch_bytes = bytes,
            // A batch is what is queued already, and no request waits in a queue of its own.
            (raw::BATCH_DURATION | raw::EXPIRATION, Ok(_)) => {}
            _ => {
                let why = format!("the handshake property {name:?} is unknown or is not a number");
                socket.respond(code::UNKNOWN_PROPERTY, &why).await?;
                return Err(Error::Protocol(why));
            }
        }
    }
    match port.as_ref().map(|port| ports::open(&*server.ports, port, None, peer)) {
        Some(Err(denial)) => {
            let response = refusal(&denial);
            socket.respond(response.code, &response.message).await?;
            Err(denial.into())
        }
        Some(Ok((_, Opened::Input(sink)))) if sink.is_full() => {
            socket.respond(code::DESTINATION_FULL, "").await?;
            Err(Error::Ended)
        }
        _ => socket.respond(code::PROPERTIES_OK, "").await.map(|()| (port, wishes)),
    }
}

async fn negotiate(socket: &mut Socket, resource: &str, versions: RangeInclusive<u32>) -> Result<(), Error> {
    for _ in 0..MAX_PROPOSALS {
        let (name, version) = (socket.text().await?, socket.number().await?);
        if name != resource || version < *versions.start() {
            break;
        }
        if versions.contains(&version) {
            return socket.write(&[raw::AGREED]).await;
        }
        socket.write(&[&[raw::OTHER_VERSION][..], &versions.end().to_be_bytes()].concat()).await?;
    }
    let why = format!("only {resource} in versions {} to {} is spoken here", versions.start(), versions.end());
    socket.write(&[raw::REJECTED]).await?;
    socket.write_text(&why).await?;
    Err(Error::Refused(why))
}
