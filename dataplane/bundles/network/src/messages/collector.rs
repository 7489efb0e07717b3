//! Putting messages into FlowFiles, and FlowFiles into commits.

use super::Intake;
use super::framing::Frame;
use penstock_api::{Context, Counter, Origin, Result, Session, Writer};
use std::net::SocketAddr;

pub struct Collector<'a, I> {
    cx: &'a Context,
    intake: &'a I,
    session: Option<Session>,
    batch: Option<Batch>,
    /// Messages and FlowFiles since the last commit.
    tally: (i64, i64),
    counters: &'a Counters,
}

pub struct Counters {
    messages: Counter,
    files: Counter,
    damaged: Counter,
}

struct Batch {
    sender: SocketAddr,
    origin: Origin,
    writer: Writer,
    count: usize,
}

impl Counters {
    pub fn new(cx: &Context) -> Counters {
        Counters {
            messages: cx.counter("Messages Received"),
            files: cx.counter("FlowFiles Received"),
            damaged: cx.counter("Messages Too Long or Cut Short"),
        }
    }
}

impl<'a, I: Intake> Collector<'a, I> {
    pub fn new(cx: &'a Context, intake: &'a I, counters: &'a Counters) -> Self {
        Collector { cx, intake, session: None, batch: None, tally: (0, 0), counters }
    }

    #[inline]
    pub async fn add(&mut self, sender: SocketAddr, origin: &Origin, frame: Frame<'_>) -> Result<()> {
        if frame.bytes.is_empty() && frame.is_whole && !self.intake.keeps_empty() {
            return Ok(());
        }
        if self.session.as_ref().is_none_or(Session::is_full) {
            Box::pin(self.renew()).await?;
        }
        self.tally.0 += 1;
        if !frame.is_whole {
            return Box::pin(self.add_damaged(sender, origin, frame.bytes)).await;
        }
        if self.intake.batching().0 > 1 {
            return self.add_to_batch(sender, origin, frame.bytes).await;
        }
        // As in NiFi, an empty message alone makes no FlowFile.
        if !frame.bytes.is_empty() {
            let session = self.session.as_mut().expect("begun above");
            let mut file = session.receive(origin, self.cx.content(frame.bytes).await?);
            let to = self.intake.classify(&mut file, Some(frame.bytes));
            session.route(file, to);
            self.tally.1 += 1;
        }
        Ok(())
    }

    /// Nothing is acknowledged to a sender, so it does not wait for the flush.
    pub async fn commit(&mut self) -> Result<()> {
        self.end_batch().await?;
        if let Some(session) = self.session.take() {
            session.commit().await?;
            let (messages, files) = std::mem::take(&mut self.tally);
            self.counters.messages.add(messages);
            self.counters.files.add(files);
        }
        Ok(())
    }

    /// Waiting here for room is what pushes back on the sender.
    async fn renew(&mut self) -> Result<()> {
        self.commit().await?;
        self.cx.breathe().await;
        // What has left the socket is stored even at a stop.
        self.session = Some(self.cx.begin().await.unwrap_or_else(|_| self.cx.session()));
        Ok(())
    }

    async fn add_damaged(&mut self, sender: SocketAddr, origin: &Origin, start: &[u8]) -> Result<()> {
        let fate = if self.intake.damaged().is_some() { "its start is passed on as invalid" } else { "it is dropped" };
        self.cx
            .warn(format_args!("a message from {sender} is longer than `Receive Buffer Size`, or cut short; {fate}"));
        self.counters.damaged.add(1);
        if let (Some(to), Some(session)) = (self.intake.damaged(), &mut self.session) {
            let file = session.receive(origin, self.cx.content(start).await?);
            session.route(file, to);
            self.tally.1 += 1;
        }
        Ok(())
    }

    async fn add_to_batch(&mut self, sender: SocketAddr, origin: &Origin, message: &[u8]) -> Result<()> {
        let (most, delimiter) = self.intake.batching();
        if self.batch.as_ref().is_some_and(|batch| batch.sender != sender || batch.count == most) {
            Box::pin(self.end_batch()).await?;
        }
        let new = || Batch { sender, origin: origin.clone(), writer: self.cx.writer(), count: 0 };
        let batch = self.batch.get_or_insert_with(new);
        if batch.count > 0 {
            batch.writer.write(delimiter).await?;
        }
        batch.count += 1;
        Ok(batch.writer.write(message).await?)
    }

    async fn end_batch(&mut self) -> Result<()> {
        let batch = self.batch.take().filter(|batch| batch.writer.size() > 0);
        if let (Some(batch), Some(session)) = (batch, &mut self.session) {
            let mut file = session.receive(&batch.origin, batch.writer.finish().await?);
            let to = self.intake.classify(&mut file, None);
            session.route(file, to);
            self.tally.1 += 1;
        }
        Ok(())
    }
}
