//! Frames packets, and brings each answer to its request.

use super::wire::Fields;
use super::{Answer, Packet, Refusal};
use std::collections::HashMap;
use std::io;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

/// A type, and what follows the request's id.
type Reply = (u8, Vec<u8>);

/// Dropping it closes the stream.
pub struct Exchange {
    /// Its callers bound what they have in flight.
    outbox: mpsc::UnboundedSender<Vec<u8>>,
    inbox: Arc<Mutex<Inbox>>,
    next_id: AtomicU32,
    timeout: Duration,
    _tasks: JoinSet<()>,
}

struct Inbox {
    /// `None` once the stream has ended.
    waiting: Option<HashMap<u32, oneshot::Sender<Reply>>>,
    heard_at: Instant,
}

impl Exchange {
    /// It also gives the extensions that the server greets with.
    pub async fn start(
        mut stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        timeout: Duration,
    ) -> Answer<(Exchange, Vec<u8>)> {
        const VERSION: u32 = 3;
        let greeting = async {
            stream.write_all(&frame(Packet::Init, VERSION, &[])).await?;
            receive(&mut stream).await
        };
        let (version, (kind, extensions)) = greeting.await.map_err(|error| Refusal::Broken(error.to_string()))?;
        if (version, kind) != (VERSION, Packet::Version as u8) {
            return Err(Refusal::Broken("the server does not speak version 3".into()));
        }
        let ((mut reader, mut writer), (outbox, mut unsent)) =
            (tokio::io::split(stream), mpsc::unbounded_channel::<Vec<u8>>());
        let inbox = Arc::new(Mutex::new(Inbox { waiting: Some(HashMap::new()), heard_at: Instant::now() }));
        let (mut tasks, shared) = (JoinSet::new(), inbox.clone());
        tasks.spawn(async move {
            while let Some(packet) = unsent.recv().await
                && writer.write_all(&packet).await.is_ok()
            {}
        });
        tasks.spawn(async move {
            while let Ok((id, reply)) = receive(&mut reader).await {
                let mut inbox = lock(&shared);
                inbox.heard_at = Instant::now();
                if let Some(asker) = inbox.waiting.as_mut().and_then(|waiting| waiting.remove(&id)) {
                    // It may have been cancelled.
                    let _ = asker.send(reply);
                }
            }
            lock(&shared).waiting = None;
        });
        Ok((Exchange { outbox, inbox, next_id: 0.into(), timeout, _tasks: tasks }, extensions))
    }

    pub fn has_ended(&self) -> bool {
        lock(&self.inbox).waiting.is_none() || self.outbox.is_closed()
    }

    /// On a slow link a request waits behind many others, so only silence counts as a timeout.
    pub async fn ask(&self, kind: Packet, Fields(fields): Fields) -> Answer<Reply> {
        let lost = || Refusal::Broken("the connection is lost".into());
        let (id, (asker, mut reply), mut since) =
            (self.next_id.fetch_add(1, Relaxed), oneshot::channel(), Instant::now());
        lock(&self.inbox).waiting.as_mut().ok_or_else(lost)?.insert(id, asker);
        self.outbox.send(frame(kind, id, &fields)).map_err(|_| lost())?;
        loop {
            if let Ok(reply) = timeout_at(since + self.timeout, &mut reply).await {
                return reply.map_err(|_| lost());
            }
            let mut inbox = lock(&self.inbox);
            if inbox.heard_at <= since {
                inbox.waiting = None;
                return Err(Refusal::Broken(format!("the server was silent for {:?}", self.timeout)));
            }
            since = inbox.heard_at;
        }
    }
}

fn lock(inbox: &Mutex<Inbox>) -> std::sync::MutexGuard<'_, Inbox> {
    inbox.lock().expect("nothing panics under it")
}

fn frame(kind: Packet, id: u32, fields: &[u8]) -> Vec<u8> {
    [&(fields.len() as u32 + 5).to_be_bytes()[..], &[kind as u8], &id.to_be_bytes(), fields].concat()
}

async fn receive(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<(u32, Reply)> {
    const MAX_PACKET_BYTES: u32 = 4 << 20;
    let length = stream.read_u32().await?;
    if !(5..=MAX_PACKET_BYTES).contains(&length) {
        return Err(io::Error::other("the server's answer is not SFTP; its shell may print something at login"));
    }
    let (kind, id, mut body) = (stream.read_u8().await?, stream.read_u32().await?, vec![0; length as usize - 5]);
    stream.read_exact(&mut body).await?;
    Ok((id, (kind, body)))
}
