use crate::client::{Cluster, KeyEncoding, Security};
use crate::producer::{
    Acks, Compression, Cutting, Delivery, FailureStrategy, Keying, Packing, Partitioning, Place, Producer, Writing,
};
use penstock_api::{
    Attribute, Choice, Component, Context, DataSize, Driver, Dynamic, Expr, Fault, List, Relationship, Result,
};
use std::time::Duration;

/// The publisher to Kafka of NiFi's first versions: each FlowFile whole, or cut at a delimiter.
///
/// It works as `PublishKafka` does, with no transactions, TLS or login. A FlowFile that fails is sent again whole.
#[derive(Component)]
#[component(
    nifi = "org.apache.nifi.processors.kafka.PutKafka",
    placement = OneShard,
    dynamic_secrets,
    check = PutKafka::check
)]
#[tuning("Max Buffer Size", unless = "5 MB", because = "messages wait in the flow's queue")]
#[tuning("Queue Buffering Max Time", because = "a batch is sent as soon as it is made")]
#[tuning(
    "Batch Size",
    was = "Async Batch Size",
    unless = ["200", "16384"],
    because = "all that is queued is sent at once, up to 4 MB"
)]
#[tuning("Producer Type", because = "a FlowFile always waits for its messages")]
#[tuning("Queue Buffer Max Count", because = "a batch has at most 10,000 messages")]
#[tuning("Queue Enqueue Timeout", because = "a batch always has room")]
#[unsupported("Compressed Topics", because = "all topics are compressed alike")]
pub struct PutKafka {
    /// Hosts and ports, between commas, at which to find the cluster.
    #[property("Known Brokers", expression = Environment)]
    brokers: List,
    /// The topic to publish to.
    #[property("Topic Name")]
    topic: Expr,
    /// Which partition a message goes to, if there is no `Partition`.
    #[property("Partition Strategy", default = "Random Robin")]
    strategy: Strategy,
    /// The partition's number.
    #[property("Partition")]
    partition: Option<Expr<u32>>,
    /// The key of each message.
    #[property("Kafka Key")]
    key: Option<Expr>,
    /// When a message counts as sent.
    #[property("Delivery Guarantee", default = "0")]
    acks: Acks,
    /// What is between the content's messages, with `\n`, `\r` and `\t`. Empty messages are left out.
    #[property("Message Delimiter")]
    delimiter: Option<Expr>,
    /// The largest message.
    #[property("Max Record Size", default = "1 MB")]
    max_size: DataSize,
    /// How long a message may take.
    #[property("Communications Timeout", default = "30 secs")]
    timeout: Duration,
    /// How batches of messages are compressed.
    #[property("Compression Codec", default = "none")]
    compression: Compression,
    /// The name by which the brokers know the client.
    #[property("Client Name")]
    client: Option<String>,
    /// A setting of Kafka's client, such as `retries`. The page on the Kafka connector lists them.
    #[dynamic]
    overrides: Dynamic<String>,
    /// FlowFiles of which every message was sent.
    success: Relationship,
    /// All others, penalized. Some of their messages may have been sent.
    #[relationship(failure)]
    failure: Relationship,
    /// How many messages were sent.
    #[writes("msg.count")]
    count: Attribute,
    #[state]
    running: Option<Producer>,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Strategy {
    /// To each in turn.
    #[choice("Round Robin")]
    InTurn,
    /// By the hash of its key. Messages with no key go anywhere.
    #[choice("Random Robin", "Random", "User-Defined")]
    ByKey,
}

impl Driver for PutKafka {
    async fn run(&self, cx: &Context) -> Result<()> {
        self.running.as_ref().expect("made by the check").run(cx).await
    }
}

impl PutKafka {
    fn check(&mut self) -> Result<(), Fault> {
        self.overrides.extend(self.client.clone().map(|name| ("client.id".into(), name)));
        let Self { acks, compression, success, failure, count, max_size: DataSize(max_bytes), .. } = *self;
        let max_bytes = max_bytes as usize;
        let cluster = Cluster::new(&self.brokers, Security::NONE, &self.overrides)?;
        let writing = Writing { metadata_wait: self.timeout / 2, ack_wait: self.timeout / 2 };
        let place = if self.strategy == Strategy::InTurn { Place::InTurn } else { Place::ByKey };
        let packing = Packing {
            topic: self.topic.clone(),
            partitioning: self.partition.clone().map_or(Partitioning::Fixed(place), Partitioning::Number),
            keying: self.key.clone().map(|key| Keying { key: Some(key), encoding: KeyEncoding::Utf8 }),
            headers: None,
            cutting: Cutting::Escaped(self.delimiter.clone()),
            max_bytes,
            refuses_empty: false,
        };
        let delivery = Delivery { cluster, writing, acks, compression, max_bytes, transaction_prefix: None };
        let on_failure = FailureStrategy::Route;
        self.running = Some(Producer { delivery, packing, on_failure, success, failure, count });
        Ok(())
    }
}
