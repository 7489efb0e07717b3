//! The producer under every component that publishes: a session's FlowFiles are one transaction, if there are any.

#[macro_use]
mod properties;

mod packing;
mod partitioning;
mod sender;

pub use packing::{Cutting, Keying, MetadataStrategy, Packing, PublishStrategy, Records};
pub use partitioning::{Partitioner, Partitioning, Place};
pub use sender::{Acks, Compression, Delivery, Writing};

use crate::client::Handle;
use penstock_api::{Attribute, Choice, Context, Error, Event, FlowFile, Relationship, Result, Session};
use penstock_messaging::{Outbox, client_name};
use sender::{Message, Sender};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub struct Producer {
    pub delivery: Delivery,
    pub packing: Packing,
    pub on_failure: FailureStrategy,
    pub success: Relationship,
    pub failure: Relationship,
    pub count: Attribute,
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum FailureStrategy {
    /// It goes to `failure`, penalized.
    #[choice("Route to Failure")]
    Route,
    /// It stays at the head of its queue, and the component yields.
    #[choice("Rollback")]
    Rollback,
}

/// How many messages each topic got.
type Topics = BTreeMap<Arc<str>, i64>;

/// The messages of one session.
struct Round<'a> {
    sender: &'a Handle<Sender>,
    session: Session,
    outbox: Outbox<Message>,
    /// Those of the FlowFile at hand.
    topics: Topics,
    has_refusal: bool,
    cx: &'a Context,
}

impl Producer {
    pub async fn run(&self, cx: &Context) -> Result<()> {
        // No one reads an idle client's events, so they must not gather for long.
        const IDLE_TIME: Duration = Duration::from_secs(300);
        let (mut kept, mut idle_at) = (None::<Handle<Sender>>, None);
        while let Some(mut session) = cx.input(idle_at).await {
            let Some(first) = session.take() else {
                if idle_at.take_if(|time| cx.now() >= *time).is_some() {
                    kept = None;
                }
                continue;
            };
            let sender = match kept.take() {
                Some(sender) => sender,
                None => {
                    let (delivery, name) = (self.delivery.clone(), client_name(cx));
                    Handle::open(cx, move || Sender::new(delivery, &name)).await?
                }
            };
            let round = Round {
                sender: &sender,
                session,
                outbox: Outbox::default(),
                topics: Topics::new(),
                has_refusal: false,
                cx,
            };
            kept = self.publish(first, round).await?.then_some(sender);
            idle_at = Some(cx.now() + IDLE_TIME);
        }
        if let Some(sender) = kept {
            sender.close(cx).await;
        }
        Ok(())
    }

    /// Says whether the sender is still sound.
    async fn publish(&self, first: FlowFile, mut round: Round<'_>) -> Result<bool> {
        let (mut next, mut files, cx) = (Some(first), vec![], round.cx);
        while let Some(file) = next {
            round.outbox.open();
            let outcome = self.packing.pack(&file, &mut round).await;
            round.outbox.close(outcome)?;
            files.push((file, std::mem::take(&mut round.topics)));
            next = if round.outbox.has_filled() { None } else { round.session.take() };
        }
        round.send().await?;
        let Round { sender, mut session, outbox, has_refusal, .. } = round;
        let receipts = outbox.receipts();
        let is_partial = has_refusal || receipts.iter().any(|it| it.error.is_some() && it.confirmed > 0);
        let is_aborted = is_partial && self.delivery.transaction_prefix.is_some();
        let (committed, is_sound) =
            sender.call(cx, move |sender| (sender.conclude(!is_aborted), sender.is_sound())).await;
        let mut sent = Topics::new();
        for ((mut file, topics), receipt) in files.into_iter().zip(receipts) {
            match receipt.error.or_else(|| committed.as_ref().err().map(Error::data)) {
                Some(error) => self.fail(file, error, &mut session, cx),
                // It was undone for another's fault.
                None if is_aborted => session.requeue(file),
                None => {
                    for (topic, count) in topics {
                        file.report(Event::Send, format!("{}/{topic}", self.delivery.cluster.uri));
                        *sent.entry(topic).or_default() += count;
                    }
                    file.set_number(self.count, receipt.confirmed);
                    session.route(file, self.success);
                }
            }
        }
        session.commit().await?;
        for (topic, count) in &sent {
            ["Messages Sent", &format!("Messages Sent to {topic}")]
                .iter()
                .for_each(|name| cx.counter(name).add(*count));
        }
        Ok(is_sound)
    }

    fn fail(&self, mut file: FlowFile, error: Error, session: &mut Session, cx: &Context) {
        cx.error(format_args!("FlowFile {}: {error}", file.uuid()));
        if self.on_failure == FailureStrategy::Rollback {
            session.requeue(file);
            cx.back_off();
        } else {
            file.penalize();
            session.route(file, self.failure);
        }
    }
}

impl Round<'_> {
    /// Says whether to go on with the FlowFile.
    async fn post(&mut self, message: Message) -> Result<bool> {
        *self.topics.entry(message.topic.clone()).or_default() += 1;
        let bytes = message.bytes();
        if self.outbox.push(message, bytes) {
            self.send().await?;
        }
        self.cx.breathe().await;
        Ok(!self.outbox.has_failed())
    }

    async fn send(&mut self) -> Result<()> {
        let messages = self.outbox.take();
        if !messages.is_empty() {
            self.session.flushed().await;
            let outcomes = self.sender.call(self.cx, move |sender| sender.send(&messages)).await;
            self.has_refusal |= outcomes.iter().any(Result::is_err);
            self.outbox.settle(outcomes);
        }
        Ok(())
    }
}
