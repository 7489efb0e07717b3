//! A transaction's FlowFiles and their checksum. RAW puts a code after each; HTTP ends with its body.

use crc32fast::Hasher;
use futures_lite::future::yield_now;

use super::Protocol;
use super::reader::{Reader, Socket, Supply};
use super::wire::{Deflater, Inflater, Response, code};
use crate::intake::Intake;
use crate::outflow::Outflow;
use crate::package::Layout;
use crate::{Batch, Delivery, Error, Limits, Peer, Sink};

/// Sent and received, but not yet committed.
pub(super) struct Received<D> {
    pub delivery: D,
    pub count: usize,
    pub checksum: String,
}

/// NiFi ends a transaction by time and not by count, so this is generous.
const MAX_TRANSACTION_FLOWFILES: usize = 250_000;
const PIECE_BYTES: usize = 64 << 10;

pub(super) async fn receive<K: Sink>(
    reader: &mut Reader<impl Supply>,
    protocol: Protocol,
    compressed: bool,
    sink: &K,
    peer: &Peer,
    limits: &Limits,
) -> Result<Received<K::Delivery>, Error> {
    let delivery = sink.begin(peer).map_err(Error::storage)?;
    let mut intake = Intake::new(delivery, Layout::Packet, limits, MAX_TRANSACTION_FLOWFILES);
    let (mut checksum, mut inflater) = (Hasher::new(), compressed.then(Inflater::default));
    while protocol == Protocol::Raw || !reader.at_end().await? {
        let mut ended = false;
        while !ended {
            if let Some(inflater) = &mut inflater {
                let more = reader.read(|bytes| inflater.decode(bytes)).await?;
                let mut plain = &inflater.plain[..];
                checksum.update(plain);
                ended = intake.feed(&mut plain, |_, _, _| {}).await?;
                if ended == more || !plain.is_empty() {
                    return Err(Error::protocol("a compressed FlowFile is not the size that it states"));
                }
            } else {
                let available = reader.peek().await?;
                let mut rest = available;
                ended = intake.feed(&mut rest, |_, _, _| {}).await?;
                let used = available.len() - rest.len();
                checksum.update(&available[..used]);
                reader.consume(used);
            }
        }
        if protocol == Protocol::Raw && reader.expect(&[code::CONTINUE, code::FINISH]).await?.code == code::FINISH {
            break;
        }
    }
    Ok(Received { delivery: intake.delivery, count: intake.count, checksum: checksum.finalize().to_string() })
}

/// Hands the batch to `write` in pieces, and returns its checksum.
pub(super) async fn send(
    batch: &mut impl Batch,
    protocol: Protocol,
    compress: bool,
    mut write: impl AsyncFnMut(Vec<u8>) -> Result<(), Error>,
) -> Result<String, Error> {
    let (mut checksum, mut deflater) = (Hasher::new(), compress.then(Deflater::new));
    let (mut outflow, mut plain, mut out) = (Outflow::new(Layout::Packet), Vec::new(), Vec::new());
    while outflow.index < batch.count() {
        let ended;
        if let Some(deflater) = &mut deflater {
            plain.clear();
            ended = outflow.fill(batch, &mut plain, PIECE_BYTES).await?;
            checksum.update(&plain);
            let mut chunks = plain.chunks(PIECE_BYTES);
            while let Some(chunk) = chunks.next() {
                deflater.encode(chunk, !ended || chunks.len() > 0, &mut out)?;
            }
        } else {
            let start = out.len();
            ended = outflow.fill(batch, &mut out, PIECE_BYTES).await?;
            checksum.update(&out[start..]);
        }
        let last = outflow.index == batch.count();
        if ended && protocol == Protocol::Raw {
            Response::new(if last { code::FINISH } else { code::CONTINUE }, "").encode(&mut out);
        }
        if last || out.len() >= PIECE_BYTES {
            write(std::mem::take(&mut out)).await?;
            yield_now().await;
        }
    }
    Ok(checksum.finalize().to_string())
}

/// The sender's side of a RAW transaction. Says whether the receiver is now full.
pub(super) async fn send_raw(
    socket: &mut Socket,
    mut batch: impl Batch,
    compress: bool,
    peer: &Peer,
) -> Result<bool, Error> {
    let checksum = send(&mut batch, Protocol::Raw, compress, async |bytes| socket.write(&bytes).await).await?;
    if socket.expect(&[code::CONFIRM]).await?.message != checksum {
        socket.respond(code::BAD_CHECKSUM, "").await?;
        return Err(Response::new(code::BAD_CHECKSUM, "").into_error());
    }
    socket.respond(code::CONFIRM, "").await?;
    let verdict = socket.expect(&[code::FINISHED, code::FINISHED_BUT_FULL]).await?;
    batch.confirm(peer, &[]).await.map_err(Error::storage)?;
    Ok(verdict.code == code::FINISHED_BUT_FULL)
}

/// The receiver's side of a RAW transaction.
pub(super) async fn receive_raw(
    socket: &mut Socket,
    sink: &impl Sink,
    compressed: bool,
    peer: &Peer,
    limits: &Limits,
) -> Result<(), Error> {
    let received = receive(socket, Protocol::Raw, compressed, sink, peer, limits).await?;
    socket.respond(code::CONFIRM, &received.checksum).await?;
    socket.expect(&[code::CONFIRM]).await?;
    let verdict = store(sink, received.delivery).await?;
    socket.respond(verdict, "").await
}

/// Makes a delivery durable, and returns the code that says so.
pub(super) async fn store<K: Sink>(sink: &K, delivery: K::Delivery) -> Result<u8, Error> {
    delivery.commit(None).await.map_err(Error::storage)?;
    sink.durable().await.map_err(Error::storage)?;
    Ok(if sink.is_full() { code::FINISHED_BUT_FULL } else { code::FINISHED })
}

/// The next batch, once the commits that made it are durable: a FlowFile must not leave before that.
pub(super) async fn take<S: crate::Source>(source: &S, limit: crate::BatchLimit) -> Result<Option<S::Batch>, Error> {
    let batch = source.take(limit).await.map_err(Error::storage)?.filter(|batch| batch.count() > 0);
    if batch.is_some() {
        source.durable().await.map_err(Error::storage)?;
    }
    Ok(batch)
}
