use crate::subscriber::{Delivery, Subscriber};
use crate::topic::{Filter, check_text};
use crate::wire::{Message, Qos, Version};
use futures_util::future::join;
use penstock_api::{
    Attribute, Component, Context, Driver, Error, Fault, FlowFile, Origin, Relationship, Result, Session,
};
use penstock_messaging::{Additions, BATCH_MESSAGES, Recoding};
use penstock_record::{Field, Tally, Type, Value};
use std::collections::BTreeMap;
use std::num::NonZero;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

client! {
    /// Subscribes to an MQTT broker, and makes FlowFiles of the messages.
    ///
    /// A message of QoS 1 or 2 is acknowledged once its FlowFile is durable. With `Session State` set to `Resume
    /// Session`, the broker sends the others again after a crash, so some may arrive twice.
    ///
    /// Limits: 10,000 messages in a FlowFile. A message is held whole in memory.
    #[derive(Component)]
    #[component(
        name = "ConsumeMQTT",
        nifi = "org.apache.nifi.processors.mqtt.ConsumeMQTT",
        input = Forbidden,
        placement = OneShard,
        check = ConsumeMqtt::check,
        migrate = crate::declaration::migrate
    )]
    #[tuning("Topic Alias Maximum", unless = "0", because = "the broker is asked to use no aliases")]
    pub struct ConsumeMqtt {
        version;
        /// The topics to subscribe to, with `+` for one level and `#` for all that follow.
        #[property("Topic Filter", was = ["Topic Filter", "Topic"], expression = Environment)]
        filter: Filter,
        /// The group of a shared subscription, of which each message goes to one member.
        #[property("Group ID")]
        group: Option<String>,
        /// The highest quality of service to receive with.
        #[property("Quality of Service", was = ["Quality of Service(QoS)", "Quality of Service (QoS)"], default = "0")]
        qos: Qos,
        /// How many messages may wait in memory, and at most 8 MB of them do. Further ones wait at the broker.
        #[property("Max Queue Size", was = ["Max Queue Size", "Queue Max Message"], default = "1000")]
        max_queued: NonZero<usize>,
        /// With version 5: how many messages the broker may send that are not yet acknowledged.
        #[property("Receive Maximum", default = "65535", when = version == Version::V5)]
        receive_maximum: u16,
        /// With version 5: the attribute that gets a message's content type.
        #[property("Attribute From Content Type", when = version == Version::V5)]
        type_attribute: Option<String>,
        /// Puts the messages that are waiting in one FlowFile, with this between them.
        #[property("Message Demarcator", was = "message-demarcator", expression = Environment)]
        demarcator: Option<String>,
        /// Whether records get the fields `_topic`, `_topicSegments`, `_qos`, `_isDuplicate` and `_isRetained`.
        #[property(
            "Add Attributes as Fields",
            was = ["add-attributes-as-fields", "Add attributes as fields", "Add Attributes As Fields"],
            default = "true"
        )]
        adds_fields: bool,
        /// A FlowFile for each message, or for each batch of them.
        #[relationship("Message")]
        success: Relationship,
        /// Each message that cannot be read or written as records, as it came.
        #[relationship("parse.failure", optional)]
        failure: Relationship,
        /// The brokers' addresses.
        #[writes("mqtt.broker")]
        broker: Attribute,
        /// For a single message: its topic. `mqtt.topic.segment.0` and so on have the topic's levels.
        #[writes("mqtt.topic")]
        topic: Attribute,
        /// For a single message: its quality of service.
        #[writes("mqtt.qos")]
        level: Attribute,
        /// For a single message: whether the broker may have sent it before.
        #[writes("mqtt.isDuplicate")]
        is_duplicate: Attribute,
        /// For a single message: whether the broker had retained it.
        #[writes("mqtt.isRetained")]
        is_retained: Attribute,
        /// How many records there are.
        #[writes("record.count")]
        count: Attribute,
        /// The writer's media type.
        #[writes("mime.type")]
        mime_type: Attribute,
        #[state]
        received: Tally,
        #[state]
        processed: Tally,
        #[state]
        failed: Tally,
        #[state]
        uri: String,
    }
}

impl Driver for ConsumeMqtt {
    async fn run(&self, cx: &Context) -> Result<()> {
        let mut dialing = self.dialing(cx);
        dialing.hello.receive_maximum = Some(self.receive_maximum.max(1));
        let Some(link) = cx.unless_stopped(cx.offload(async move { dialing.connect().await })).await else {
            return Ok(());
        };
        let ((deliveries, inbox), (receipts, stored)) = (unbounded_channel(), unbounded_channel());
        let max_messages = self.max_queued.get().min(100_000);
        let subscriber = Subscriber { filter: self.filter.0.clone(), qos: self.qos, max_messages, deliveries, stored };
        let (served, stored) = join(cx.offload(subscriber.serve(link?)), self.store(inbox, receipts, cx)).await;
        stored.and(served.map_err(|error| Error::from(error).context(&self.uri)))
    }
}

impl ConsumeMqtt {
    fn check(&mut self) -> Result<(), Fault> {
        self.check_client()?;
        self.uri = self.brokers.join(",");
        if let Some(group) = self.group.as_ref().filter(|group| !group.is_empty()) {
            self.filter.0 = format!("$share/{group}/{}", self.filter.0);
            if group.contains(['/', '+', '#']) || check_text(&self.filter.0).is_err() {
                return Err(Fault::invalid("`Group ID` must be plain text with no `/`, `+` or `#`"));
            }
        }
        Ok(())
    }

    /// Runs until the connection or the component ends. What has come by then is stored too, room or no room, since
    /// the broker sends it again only to a session that is resumed.
    async fn store(
        &self,
        mut inbox: UnboundedReceiver<Delivery>,
        receipts: UnboundedSender<Vec<Delivery>>,
        cx: &Context,
    ) -> Result<()> {
        let origin = Origin::new(&format!("{}/{}", self.uri, self.filter.0)).with(self.broker, &self.uri);
        loop {
            let first = match cx.unless_stopped(inbox.recv()).await {
                Some(first) => first,
                None => {
                    inbox.close();
                    inbox.recv().await
                }
            };
            let Some(first) = first else { return Ok(()) };
            let is_running = cx.scheduled().await;
            if !is_running {
                inbox.close();
            }
            let is_single = self.reader.is_none() && self.demarcator.is_none();
            let room = if is_running && is_single { cx.room_in(self.success) } else { u64::MAX };
            let others = std::iter::from_fn(|| inbox.try_recv().ok());
            let batch: Vec<_> =
                [first].into_iter().chain(others).take(room.clamp(1, BATCH_MESSAGES as u64) as usize).collect();
            let (mut session, messages) = (cx.session(), batch.iter().map(|it| &it.message).collect::<Vec<_>>());
            self.receive(&mut session, &messages, &origin, cx).await?;
            session.commit().await?.durable().await;
            // If the connection has ended, there is no one to tell.
            let _ = receipts.send(batch);
        }
    }

    async fn receive(&self, session: &mut Session, messages: &[&Message], origin: &Origin, cx: &Context) -> Result<()> {
        if let Some((reader, writer)) = self.reader.as_deref().zip(self.writer.as_deref()) {
            let attributes = BTreeMap::from([(self.broker.name().to_owned(), self.uri.clone())]);
            let recoding = Recoding { reader, writer, merges_schemas: true, attributes: &attributes, cx };
            let inputs: Vec<_> = messages.iter().map(|message| (&*message.payload, self.fields(message))).collect();
            let recoded = recoding.run(&inputs).await?;
            for (written, _) in recoded.sets {
                let mut file = session.receive(origin, written.content.clone());
                written.label(&mut file, [self.count, self.mime_type]);
                session.route(file, self.success);
                self.received.add(cx, "Records Received", written.count);
                self.processed.add(cx, "Records Processed", written.count);
            }
            for (place, error) in recoded.failures {
                cx.error(error.context(format_args!("a message of `{}`", messages[place].topic)));
                self.failed.add(cx, "Parse Failures", 1);
                let file = self.single(session, messages[place], origin, cx).await?;
                session.route(file, self.failure);
            }
        } else if let Some(demarcator) = &self.demarcator {
            let payloads: Vec<&[u8]> = messages.iter().map(|message| &*message.payload).collect();
            let file = session.receive(origin, cx.content(&payloads.join(demarcator.as_bytes())).await?);
            session.route(file, self.success);
            self.received.add(cx, "Records Received", messages.len() as u64);
        } else {
            for message in messages {
                let file = self.single(session, message, origin, cx).await?;
                session.route(file, self.success);
                cx.breathe().await;
            }
        }
        Ok(())
    }

    async fn single(
        &self,
        session: &mut Session,
        message: &Message,
        origin: &Origin,
        cx: &Context,
    ) -> Result<FlowFile> {
        let origin = origin.at(&format!("{}/{}", self.uri, message.topic));
        let mut file = session.receive(&origin, cx.content(&message.payload).await?);
        file.set(self.topic, &message.topic).set_number(self.level, message.qos as u8);
        for (key, flag) in [(self.is_duplicate, message.is_duplicate), (self.is_retained, message.is_retained)] {
            file.set(key, if flag { "true" } else { "false" });
        }
        for (place, level) in message.topic.split('/').enumerate() {
            file.set(&format!("mqtt.topic.segment.{place}"), level);
        }
        if let Some((name, value)) = self.type_attribute.as_ref().zip(message.content_type.as_ref()) {
            file.set(name, value);
        }
        Ok(file)
    }

    fn fields(&self, message: &Message) -> Additions {
        if !self.adds_fields {
            return Additions::default();
        }
        let levels = Value::Array(message.topic.split('/').map(Value::from).collect());
        let members = vec![
            (Field::new("_topic", Type::String), Value::from(&*message.topic)),
            (Field::new("_topicSegments", Type::Array(Type::String.into(), false)), levels),
            (Field::new("_qos", Type::Int), Value::Int(message.qos as i32)),
            (Field::new("_isDuplicate", Type::Boolean), Value::Boolean(message.is_duplicate)),
            (Field::new("_isRetained", Type::Boolean), Value::Boolean(message.is_retained)),
        ];
        Additions { members, wrapping: None }
    }
}
