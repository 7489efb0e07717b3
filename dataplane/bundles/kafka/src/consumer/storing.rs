//! Making FlowFiles of a batch of messages.

use super::headers::HeaderRules;
use super::member::Message;
use super::subscription::Subscription;
use super::unpacking::Unpacking;
use crate::client::KeyEncoding;
use penstock_api::{Attribute, Content, Context, Error, FlowFile, Origin, Relationship, Result, Session};
use penstock_messaging::Recoding;
use std::collections::BTreeMap;

pub struct Storing {
    pub shape: Shape,
    pub headers: HeaderRules,
    pub key_encoding: KeyEncoding,
    pub separates_keys: bool,
    pub success: Relationship,
    pub labels: Labels,
}

pub enum Shape {
    Single,
    Joined(String),
    /// `keys` are those of the count and the media type.
    Records {
        unpacking: Unpacking,
        failure: Relationship,
        keys: [Attribute; 2],
    },
}

pub struct Labels {
    pub topic: Attribute,
    pub partition: Attribute,
    pub offset: Attribute,
    pub max_offset: Attribute,
    pub timestamp: Attribute,
    pub key: Attribute,
    pub count: Attribute,
    pub header_count: Attribute,
    pub tombstone: Attribute,
    pub group: Attribute,
    pub is_committed: Attribute,
}

type Attributes = BTreeMap<String, String>;

/// Makes the FlowFiles of one partition.
struct Maker<'a> {
    storing: &'a Storing,
    origin: Origin,
    session: &'a mut Session,
    cx: &'a Context,
}

impl Storing {
    pub async fn receive(
        &self,
        session: &mut Session,
        batch: &[Message],
        from: &Subscription,
        cx: &Context,
    ) -> Result<()> {
        let mut sorted: Vec<&Message> = batch.iter().collect();
        sorted.sort_by_key(|message| (&message.topic, message.partition));
        for messages in sorted.chunk_by(|a, b| (&a.topic, a.partition) == (&b.topic, b.partition)) {
            let (Message { topic, partition, .. }, labels) = (messages[0], &self.labels);
            let origin = Origin::new(&format!("{}/{topic}", from.cluster.uri))
                .with(labels.topic, topic)
                .with(labels.partition, &partition.to_string())
                .with(labels.group, &from.group)
                .with(labels.is_committed, &from.commits.to_string());
            Maker { storing: self, origin, session, cx }.partition(messages).await?;
            cx.counter(&format!("Records Received from {topic}")).add(messages.len() as i64);
        }
        Ok(())
    }

    /// The messages that may share a FlowFile, in the order of each group's first.
    fn groups<'m>(&self, messages: &[&'m Message]) -> Vec<Vec<&'m Message>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for message in messages {
            let key = message.key.as_ref().filter(|_| self.separates_keys);
            groups.entry((self.headers.attributes(message), key)).or_default().push(*message);
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_key(|group| group[0].offset);
        groups
    }
}

impl Maker<'_> {
    async fn partition(&mut self, messages: &[&Message]) -> Result<()> {
        let storing = self.storing;
        match &storing.shape {
            Shape::Single => {
                for message in messages {
                    self.single(message, storing.success).await?;
                }
            }
            Shape::Joined(demarcator) => {
                for group in storing.groups(messages) {
                    let values: Vec<_> = group.iter().map(|message| value(message)).collect();
                    let mut file = self.file(&group, self.cx.content(&values.join(demarcator.as_bytes())).await?);
                    file.set_number(storing.labels.count, group.len());
                    self.session.route(file, storing.success);
                    self.cx.breathe().await;
                }
            }
            Shape::Records { unpacking, failure, keys } => {
                for group in storing.groups(messages) {
                    for (message, error) in self.records(&group, unpacking, *keys).await? {
                        let Message { topic, partition, offset, .. } = message;
                        self.cx
                            .error(error.context(format_args!("offset {offset} of partition {partition} of {topic}")));
                        self.cx.counter("Parse Failures").add(1);
                        self.single(message, *failure).await?;
                    }
                }
            }
        }
        Ok(())
    }

    async fn single(&mut self, message: &Message, to: Relationship) -> Result<()> {
        let (labels, content) = (&self.storing.labels, self.cx.content(value(message)).await?);
        let mut file = self.file(&[message], content);
        file.set_number(labels.header_count, message.headers.len());
        if message.value.is_none() {
            file.set(labels.tombstone, "true");
        }
        self.session.route(file, to);
        self.cx.breathe().await;
        Ok(())
    }

    /// Gives the messages that cannot be read or written.
    async fn records<'m>(
        &mut self,
        group: &[&'m Message],
        unpacking: &Unpacking,
        keys: [Attribute; 2],
    ) -> Result<Vec<(&'m Message, Error)>> {
        let (Storing { headers, labels, key_encoding, success, .. }, cx) = (self.storing, self.cx);
        let (mut inputs, mut readable, mut failures) = (vec![], vec![], vec![]);
        for message in group.iter().copied() {
            match unpacking.additions(message, headers, *key_encoding, cx).await {
                Ok(additions) => {
                    inputs.push((value(message), additions));
                    readable.push(message);
                }
                Err(error) if error.is_data() => failures.push((message, error)),
                Err(error) => return Err(error),
            }
            cx.breathe().await;
        }
        let mut attributes: Attributes = headers.attributes(group[0]);
        attributes.insert(labels.topic.name().into(), group[0].topic.to_string());
        attributes.insert(labels.partition.name().into(), group[0].partition.to_string());
        let (reader, writer, merges_schemas) = (&*unpacking.reader, &*unpacking.writer, unpacking.merges_schemas);
        let recoded = Recoding { reader, writer, merges_schemas, attributes: &attributes, cx }.run(&inputs).await?;
        for (written, places) in recoded.sets {
            let messages: Vec<_> = places.into_iter().map(|place| readable[place]).collect();
            let mut file = self.file(&messages, written.content.clone());
            written.label(&mut file, keys).set_number(labels.count, written.count);
            self.session.route(file, *success);
        }
        failures.extend(recoded.failures.into_iter().map(|(place, error)| (readable[place], error)));
        Ok(failures)
    }

    fn file(&mut self, messages: &[&Message], content: Content) -> FlowFile {
        let (Storing { headers, labels, key_encoding, separates_keys, .. }, first) = (self.storing, messages[0]);
        let mut file = self.session.receive(&self.origin, content);
        // A flow that passes all of its attributes on as headers would otherwise mislabel the next topic's messages.
        for (name, value) in headers.attributes(first).iter().filter(|(name, _)| !labels.has(name)) {
            file.set(name, value);
        }
        file.set_number(labels.offset, first.offset).set_number(labels.max_offset, messages[messages.len() - 1].offset);
        file.set_number(labels.timestamp, first.timestamp_ms);
        let key = first.key.as_ref().filter(|_| messages.len() == 1 || *separates_keys);
        if let Some(key) = key.and_then(|key| key_encoding.text(key)) {
            file.set(labels.key, key);
        }
        file
    }
}

impl Labels {
    fn has(&self, name: &str) -> bool {
        [self.topic, self.partition, self.group, self.is_committed, self.key, self.tombstone]
            .iter()
            .any(|key| key.name() == name)
    }
}

fn value(message: &Message) -> &[u8] {
    message.value.as_deref().unwrap_or_default()
}
