//! A member of a consumer group. Every call blocks.
//!
//! It does not answer a rebalance when it hears of it, but in [`Member::settle`], after the commit of all that it has
//! handed out. The partitions' next owner thus starts just where this one ended.

use super::subscription::{Reset, Subscription, Topics};
use crate::client::Complaints;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext, RebalanceProtocol};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::message::{BorrowedMessage, Headers, Message as _};
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{ClientContext, Offset, TopicPartitionList};
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

pub struct Message {
    pub topic: Arc<str>,
    pub partition: i32,
    pub offset: i64,
    pub timestamp_ms: i64,
    pub key: Option<Vec<u8>>,
    /// `None` is a tombstone.
    pub value: Option<Vec<u8>>,
    pub headers: Vec<(String, Option<Vec<u8>>)>,
}

#[derive(Default)]
pub struct Fetched {
    pub messages: Vec<Message>,
    pub bytes: usize,
    /// A rebalance waits, or a commit must be tried again.
    pub wants_settling: bool,
    pub complaint: Option<String>,
}

pub struct Member {
    consumer: BaseConsumer<Listener>,
    subscription: Subscription,
    subscribed: Vec<String>,
    /// When the topics that match were last looked for.
    listed_at: Option<Instant>,
    /// The offsets that are durable here, and not yet committed.
    uncommitted: BTreeMap<(Arc<str>, i32), i64>,
}

#[derive(Default)]
struct Listener {
    complaints: Complaints,
    change: Mutex<Option<Change>>,
    is_leaving: AtomicBool,
}

struct Change {
    is_gain: bool,
    partitions: TopicPartitionList,
}

impl Member {
    pub fn new(subscription: Subscription) -> KafkaResult<Member> {
        let Subscription { cluster, reading, group, reset, .. } = &subscription;
        let config = cluster.config([
            ("group.id", group.clone()),
            ("auto.offset.reset", if *reset == Reset::None { "error".into() } else { reset.to_string() }),
            ("isolation.level", reading.isolation.to_string()),
            ("socket.timeout.ms", reading.timeout.as_millis().clamp(2000, 300_000).to_string()),
            ("enable.auto.commit", "false".into()),
            ("enable.auto.offset.store", "false".into()),
            ("allow.auto.create.topics", "true".into()),
            ("check.crcs", "true".into()),
            ("queued.max.messages.kbytes", "4096".into()),
            ("queued.min.messages", "20000".into()),
            // The default of a second would leave so short a queue empty for most of the time.
            ("fetch.queue.backoff.ms", "10".into()),
            ("topic.metadata.refresh.interval.ms", "30000".into()),
        ]);
        let consumer = config.create_with_context(Listener::default())?;
        Ok(Member { consumer, subscription, subscribed: vec![], listed_at: None, uncommitted: BTreeMap::new() })
    }

    /// Waits for one message, and takes the others that are at hand.
    pub fn fetch(&mut self, wait: Duration, max_count: usize, max_bytes: usize) -> KafkaResult<Fetched> {
        self.subscribe()?;
        let (mut fetched, listener) = (Fetched::default(), self.consumer.context());
        while fetched.messages.len() < max_count && fetched.bytes < max_bytes && listener.change().is_none() {
            match self.consumer.poll(if fetched.messages.is_empty() { wait } else { Duration::ZERO }) {
                Some(Ok(message)) => fetched.add(&message),
                Some(Err(
                    error @ (KafkaError::MessageConsumptionFatal(_)
                    | KafkaError::MessageConsumption(RDKafkaErrorCode::AutoOffsetReset)),
                )) => return Err(error),
                // The listener has the error's reason, and librdkafka tries again.
                Some(Err(_)) | None => break,
            }
        }
        fetched.wants_settling = listener.change().is_some() || !self.uncommitted.is_empty();
        fetched.complaint = listener.complaints.take();
        Ok(fetched)
    }

    /// Commits the offsets of messages that are durable, which must be all that were fetched, and answers a rebalance.
    pub fn settle(&mut self, stored: Vec<Message>) -> KafkaResult<()> {
        for message in stored.into_iter().filter(|_| self.subscription.commits) {
            self.uncommitted.insert((message.topic, message.partition), message.offset + 1);
        }
        let committed = self.commit();
        let change = self.consumer.context().change().take();
        let Some(mut change) = change else { return committed };
        let mut pinned = Ok(());
        if !change.is_gain {
            self.uncommitted
                .retain(|(topic, partition), _| change.partitions.find_partition(topic, *partition).is_none());
        } else if self.subscription.commits && self.subscription.reset == Reset::Latest {
            pinned = self.pin(&mut change.partitions);
        }
        change.apply(&self.consumer).and(committed).and(pinned)
    }

    fn commit(&mut self) -> KafkaResult<()> {
        if self.uncommitted.is_empty() {
            return Ok(());
        }
        let mut offsets = TopicPartitionList::new();
        for ((topic, partition), offset) in &self.uncommitted {
            offsets.add_partition_offset(topic, *partition, Offset::Offset(*offset))?;
        }
        self.consumer.commit(&offsets, CommitMode::Sync).map(|()| self.uncommitted.clear())
    }

    /// Commits the end of each partition that is new to the group. Otherwise a restart before its first commit would
    /// start at a later end, and skip what came between.
    fn pin(&self, gained: &mut TopicPartitionList) -> KafkaResult<()> {
        let (mut fresh, timeout) = (TopicPartitionList::new(), self.subscription.reading.timeout);
        if gained.count() > 0 {
            let known = self.consumer.committed_offsets(gained.clone(), timeout)?;
            for each in known.elements().iter().filter(|it| it.error().is_ok() && it.offset() == Offset::Invalid) {
                fresh.add_partition_offset(each.topic(), each.partition(), Offset::End)?;
            }
        }
        if fresh.count() == 0 {
            return Ok(());
        }
        let ends = self.consumer.offsets_for_times(fresh, timeout)?;
        for end in ends.elements() {
            end.error()?;
            gained.set_partition_offset(end.topic(), end.partition(), end.offset())?;
        }
        self.consumer.commit(&ends, CommitMode::Sync)
    }

    fn subscribe(&mut self) -> KafkaResult<()> {
        const LISTING_PERIOD: Duration = Duration::from_secs(10);
        const INTERNAL: [&str; 3] = ["__consumer_offsets", "__share_group_state", "__transaction_state"];
        let mut names = match &self.subscription.topics {
            Topics::Named(names) if self.subscribed.is_empty() => names.clone(),
            Topics::Matching(pattern) if self.listed_at.is_none_or(|time| time.elapsed() > LISTING_PERIOD) => {
                let listing = self.consumer.fetch_metadata(None, self.subscription.reading.timeout.min(LISTING_PERIOD));
                self.listed_at = Some(Instant::now());
                let listing = match listing {
                    Ok(listing) => listing,
                    Err(error) => {
                        self.consumer.context().complaints.add(&error, &format!("cannot list the topics: {error}"));
                        return Ok(());
                    }
                };
                let names = listing.topics().iter().map(|topic| topic.name()).filter(|name| !INTERNAL.contains(name));
                names.filter(|name| pattern.matches(name).unwrap_or(false)).map(str::to_owned).collect()
            }
            _ => return Ok(()),
        };
        names.sort();
        names.dedup();
        if names != self.subscribed {
            match &names.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                [] => self.consumer.unsubscribe(),
                names => self.consumer.subscribe(names)?,
            }
            self.subscribed = names;
        }
        Ok(())
    }
}

impl Drop for Member {
    /// The consumer cannot close while a rebalance is unanswered.
    fn drop(&mut self) {
        let listener = self.consumer.context();
        listener.is_leaving.store(true, Relaxed);
        let change = listener.change().take();
        let _ = change.map(|change| change.apply(&self.consumer));
    }
}

impl Fetched {
    fn add(&mut self, message: &BorrowedMessage<'_>) {
        let known = self.messages.last().map(|last| &last.topic).filter(|topic| ***topic == *message.topic());
        let headers = message.headers().into_iter().flat_map(|headers| {
            // rdkafka panics on a name that is not UTF-8, and one such message would stop the partition for ever.
            (0..headers.count()).filter_map(|place| catch_unwind(AssertUnwindSafe(|| headers.try_get(place))).ok()?)
        });
        let headers: Vec<_> = headers.map(|header| (header.key.to_owned(), header.value.map(<[u8]>::to_vec))).collect();
        self.bytes +=
            headers.iter().map(|(name, value)| name.len() + value.as_ref().map_or(0, Vec::len)).sum::<usize>();
        self.bytes += message.key_len() + message.payload_len();
        self.messages.push(Message {
            topic: known.cloned().unwrap_or_else(|| message.topic().into()),
            partition: message.partition(),
            offset: message.offset(),
            timestamp_ms: message.timestamp().to_millis().unwrap_or(-1),
            key: message.key().map(<[u8]>::to_vec),
            value: message.payload().map(<[u8]>::to_vec),
            headers,
        });
    }
}

impl Change {
    fn apply(&self, consumer: &BaseConsumer<Listener>) -> KafkaResult<()> {
        match (consumer.rebalance_protocol(), self.is_gain) {
            (RebalanceProtocol::Cooperative, true) => consumer.incremental_assign(&self.partitions),
            (RebalanceProtocol::Cooperative, false) => consumer.incremental_unassign(&self.partitions),
            (_, true) => consumer.assign(&self.partitions),
            (_, false) => consumer.unassign(),
        }
    }
}

impl Listener {
    fn change(&self) -> MutexGuard<'_, Option<Change>> {
        self.change.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ClientContext for Listener {
    fn error(&self, error: KafkaError, reason: &str) {
        self.complaints.add(&error, reason);
    }
}

impl ConsumerContext for Listener {
    fn rebalance(&self, consumer: &BaseConsumer<Self>, kind: RDKafkaRespErr, partitions: &mut TopicPartitionList) {
        let change = Change {
            is_gain: kind == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS,
            partitions: partitions.clone(),
        };
        if self.is_leaving.load(Relaxed) {
            // It is on its way out whatever comes of this.
            let _ = change.apply(consumer);
        } else {
            *self.change() = Some(change);
        }
    }
}
