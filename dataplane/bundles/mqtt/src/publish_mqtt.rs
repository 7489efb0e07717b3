use crate::publisher::{self, Batch};
use crate::topic::{Topic, check_text};
use crate::wire::{MAX_PACKET_BYTES, Message, Qos, Version};
use futures_util::future::join;
use penstock_api::{Component, Context, Driver, Error, Event, Expr, FlowFile, Relationship, Result, Session};
use penstock_messaging::{Cut, LoneWriter, Outbox, Pieces, unescape};
use penstock_record::Record;
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};

client! {
    /// Publishes each FlowFile to an MQTT broker: whole, cut at a demarcator, or record by record.
    ///
    /// A FlowFile counts as sent once the broker has acknowledged all of its messages, or with QoS 0 has answered a
    /// ping that followed them. After a failure or a crash, some may arrive twice. One that fails part of the way gets
    /// `ID.mqtt.publish.failed.index`, with this component's id, and goes on from that message if it comes back.
    ///
    /// Limits: a message is held whole in memory, and may have 256 MB.
    #[derive(Component)]
    #[component(
        name = "PublishMQTT",
        nifi = "org.apache.nifi.processors.mqtt.PublishMQTT",
        placement = OneShard,
        check = PublishMqtt::check_client,
        migrate = crate::declaration::migrate
    )]
    pub struct PublishMqtt {
        version;
        /// The topic to publish to.
        #[property("Topic")]
        topic: Expr<Topic>,
        /// The quality of service: `0`, `1` or `2`.
        #[property("Quality of Service", was = ["Quality of Service(QoS)", "Quality of Service (QoS)"], default = "0")]
        qos: Expr<Qos>,
        /// Whether the broker keeps the topic's last message for later subscribers.
        #[property("Retain Message", was = ["Retain Message", "Retain"], default = "false")]
        is_retained: Expr<bool>,
        /// What is between the content's messages, with `\n`, `\r` and `\t`. Empty messages are left out.
        #[property("Message Demarcator", was = "message-demarcator", expression = Environment)]
        demarcator: Option<String>,
        /// With version 5: the messages' content type.
        #[property("Content Type", when = version == Version::V5)]
        content_type: Option<Expr>,
        /// With version 5: how long the broker keeps a message for a subscriber.
        #[property("Message Expiry Interval", when = version == Version::V5)]
        expiry: Option<Duration>,
        /// FlowFiles that were sent.
        success: Relationship,
        /// All others, penalized.
        #[relationship(failure)]
        failure: Relationship,
    }
}

/// The messages of one session.
struct Round<'a> {
    outbox: Outbox<Message>,
    session: Session,
    batches: &'a mpsc::Sender<Batch>,
}

impl Driver for PublishMqtt {
    async fn run(&self, cx: &Context) -> Result<()> {
        let (batches, receiver) = mpsc::channel(1);
        join(cx.offload(publisher::serve(self.dialing(cx), receiver)), self.publish(batches, cx)).await.1
    }
}

impl PublishMqtt {
    async fn publish(&self, batches: mpsc::Sender<Batch>, cx: &Context) -> Result<()> {
        let (uri, resumption) = (self.brokers.join(","), format!("{}.mqtt.publish.failed.index", cx.id()));
        while let Some(session) = cx.input(None).await {
            let (mut round, mut files) = (Round { outbox: Outbox::default(), session, batches: &batches }, vec![]);
            while let Some(file) = round.session.take() {
                let is_cut = self.reader.is_some() || self.demarcator.is_some();
                let skipped = is_cut.then(|| file.get(&resumption).and_then(|text| text.parse().ok()).unwrap_or(0));
                round.outbox.open();
                let outcome = self.cut(&file, skipped.unwrap_or(0), &mut round, cx).await;
                round.outbox.close(outcome)?;
                files.push((file, skipped));
                if round.outbox.has_filled() || cx.is_paced() {
                    break;
                }
            }
            round.send().await?;
            let (Round { outbox, mut session, .. }, mut has_sent) = (round, files.is_empty());
            for ((mut file, skipped), receipt) in files.into_iter().zip(outbox.receipts()) {
                if receipt.confirmed > 0 {
                    has_sent = true;
                    file.report(Event::Send, &uri);
                }
                match (&receipt.error, skipped) {
                    (Some(_), Some(skipped)) => file.set_number(&resumption, skipped + receipt.confirmed),
                    (None, Some(_)) if file.get(&resumption).is_some() => file.remove(&resumption),
                    _ => &mut file,
                };
                if let Some(error) = &receipt.error {
                    cx.error(format_args!("FlowFile {}: {error}", file.uuid()));
                    file.penalize();
                }
                session.route(file, if receipt.error.is_some() { self.failure } else { self.success });
            }
            session.commit().await?;
            if !has_sent {
                cx.back_off();
            }
        }
        Ok(())
    }

    async fn cut(&self, file: &FlowFile, mut skipped: u64, round: &mut Round<'_>, cx: &Context) -> Result<()> {
        let content_type = self.content_type.as_ref().map(|text| text.eval(file)).transpose()?;
        content_type
            .as_deref()
            .map_or(Ok(()), check_text)
            .map_err(|cause| Error::data(cause).context("`Content Type`"))?;
        let pattern = Message {
            topic: self.topic.eval(file)?.0,
            qos: self.qos.eval(file)?,
            is_retained: self.is_retained.eval(file)?,
            content_type: content_type.filter(|text| !text.is_empty()),
            expiry_seconds: self.expiry.map(|time| time.as_secs().try_into().unwrap_or(u32::MAX)),
            ..Message::default()
        };
        // Says whether to go on.
        let mut post = async |payload: Vec<u8>| {
            let bytes = payload.len() + pattern.topic.len();
            if skipped > 0 {
                skipped -= 1;
            } else if round.outbox.push(Message { payload: payload.into(), ..pattern.clone() }, bytes) {
                round.send().await?;
            }
            cx.breathe().await;
            Ok::<_, Error>(!round.outbox.has_failed())
        };
        if let Some((reader, writer)) = self.reader.as_ref().zip(self.writer.as_deref()) {
            let (mut records, mut record) = (reader.read(file, cx).await?, Record::default());
            let mut writer = LoneWriter::new(writer, file, cx);
            while records.next(&mut record).await? && post(writer.write(&record).await?).await? {}
        } else {
            let cut = self.demarcator.as_deref().map_or(Cut::Whole, |text| Cut::At(unescape(text)));
            let mut pieces = Pieces::new(file.content(), cut, MAX_PACKET_BYTES);
            while let Some(piece) = pieces.next().await?
                && post(piece).await?
            {}
        }
        Ok(())
    }
}

impl Round<'_> {
    async fn send(&mut self) -> Result<()> {
        let (messages, (reply, outcomes)) = (self.outbox.take(), oneshot::channel());
        if !messages.is_empty() {
            self.session.flushed().await;
            // If the task has gone, so has the reply.
            let _ = self.batches.send((messages, reply)).await;
            self.outbox.settle(outcomes.await.map_err(|_| Error::retry("the connection's task has ended"))?);
        }
        Ok(())
    }
}
