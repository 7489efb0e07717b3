//! A client that sends batches of messages, and waits to hear of each. Every call blocks.

use super::partitioning::Place;
use crate::client::{Cluster, Complaints};
use penstock_api::Choice;
use penstock_messaging::{BATCH_BYTES, BATCH_MESSAGES};
use rdkafka::ClientContext;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer, ProducerContext};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

#[derive(Clone)]
pub struct Delivery {
    pub cluster: Cluster,
    pub writing: Writing,
    pub acks: Acks,
    pub compression: Compression,
    pub max_bytes: usize,
    /// `None` if there are no transactions.
    pub transaction_prefix: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Writing {
    pub metadata_wait: Duration,
    pub ack_wait: Duration,
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Acks {
    /// Every replica that is in step has it.
    #[choice("all", "Guarantee Replicated Delivery", "-1")]
    All,
    /// The partition's leader has it.
    #[choice("1", "Guarantee Single Node Delivery")]
    Leader,
    /// It has been written to the connection, so it may yet be lost.
    #[choice("0", "Best Effort")]
    None,
}

#[derive(Choice, Clone, Copy)]
pub enum Compression {
    /// None.
    #[choice("none")]
    None,
    /// gzip.
    #[choice("gzip")]
    Gzip,
    /// Snappy.
    #[choice("snappy")]
    Snappy,
    /// LZ4.
    #[choice("lz4")]
    Lz4,
    /// Zstandard.
    #[choice("zstd")]
    Zstd,
}

#[derive(Clone)]
pub struct Message {
    pub topic: Arc<str>,
    pub place: Place,
    pub key: Option<Vec<u8>>,
    /// `None` is a tombstone.
    pub value: Option<Vec<u8>>,
    pub headers: Headers,
}

pub type Headers = Arc<[(String, Vec<u8>)]>;

pub struct Sender {
    producer: BaseProducer<Reports>,
    metadata_wait: Duration,
    /// How long a message may take in all.
    timeout: Duration,
    transaction: Transaction,
    /// By topic: how many partitions it had, and whose turn is next.
    partitions: HashMap<Arc<str>, (u32, u32)>,
    counted_at: Instant,
    is_broken: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Transaction {
    Never,
    Unready,
    Ready,
    Open,
}

#[derive(Default)]
struct Reports {
    complaints: Complaints,
    /// Each with its message's place in the batch.
    outcomes: Mutex<Vec<(usize, KafkaResult<()>)>>,
}

impl Message {
    pub fn bytes(&self) -> usize {
        let headers: usize = self.headers.iter().map(|(name, value)| name.len() + value.len()).sum();
        headers + self.key.iter().chain(&self.value).map(Vec::len).sum::<usize>()
    }
}

impl Sender {
    /// The name makes the transactional id. As that is the same after a crash, the transaction that was open then is
    /// aborted at the next send, and does not hold up consumers until it times out.
    pub fn new(delivery: Delivery, name: &str) -> KafkaResult<Sender> {
        let Delivery { cluster, writing, acks, compression, max_bytes, transaction_prefix } = delivery;
        let milliseconds = |time: Duration| time.as_millis().clamp(1, 900_000).to_string();
        let (timeout, max_bytes) = (writing.metadata_wait + writing.ack_wait, max_bytes.clamp(1000, 1_000_000_000));
        let mut settings = vec![
            ("acks", acks.to_string()),
            ("enable.idempotence", (acks == Acks::All).to_string()),
            ("compression.type", compression.to_string()),
            ("partitioner", "murmur2_random".into()),
            ("message.max.bytes", max_bytes.to_string()),
            ("request.timeout.ms", milliseconds(writing.ack_wait)),
            ("message.timeout.ms", milliseconds(timeout.max(Duration::from_millis(10)))),
            // A batch comes all at once, and there is never more than one.
            ("linger.ms", "1".into()),
            ("queue.buffering.max.messages", (2 * BATCH_MESSAGES).to_string()),
            ("queue.buffering.max.kbytes", ((2 * BATCH_BYTES + max_bytes) >> 10).to_string()),
        ];
        if let Some(prefix) = &transaction_prefix {
            settings.push(("transactional.id", format!("{prefix}{name}")));
            settings.push(("transaction.timeout.ms", milliseconds(timeout.max(Duration::from_secs(60)))));
        }
        let config = cluster.config(settings);
        let given = config.get("message.timeout.ms").and_then(|text| text.parse().ok()).filter(|ms| *ms > 0);
        Ok(Sender {
            producer: config.create_with_context(Reports::default())?,
            metadata_wait: writing.metadata_wait,
            timeout: given.map_or(timeout, Duration::from_millis),
            transaction: if transaction_prefix.is_some() { Transaction::Unready } else { Transaction::Never },
            partitions: HashMap::new(),
            counted_at: Instant::now(),
            is_broken: false,
        })
    }

    /// An outcome for each message. In a transaction, one that fails only because another did counts as sent, since
    /// the transaction is to be aborted anyway.
    pub fn send(&mut self, messages: &[Message]) -> Vec<Result<(), String>> {
        let outcomes = match self.begin() {
            Ok(()) => self.deliver(messages),
            Err(error) => {
                self.is_broken = true;
                vec![Err(error); messages.len()]
            }
        };
        use RDKafkaErrorCode::{PurgeInflight, PurgeQueue, State};
        let is_collateral =
            |error: &KafkaError| matches!(error.rdkafka_error_code(), Some(PurgeQueue | PurgeInflight | State));
        let has_culprit = self.transaction == Transaction::Open
            && outcomes.iter().any(|it| it.as_ref().is_err_and(|it| !is_collateral(it)));
        let complaint = self.complaint();
        let explain = |outcome| match outcome {
            Err(error) if !(has_culprit && is_collateral(&error)) => Err(format!("{error}{complaint}")),
            _ => Ok(()),
        };
        outcomes.into_iter().map(explain).collect()
    }

    /// Commits or aborts the transaction, if one is open. Only a commit can fail, and it may then have happened or not.
    pub fn conclude(&mut self, commits: bool) -> Result<(), String> {
        if self.transaction != Transaction::Open {
            return Ok(());
        }
        self.transaction = Transaction::Ready;
        let outcome = if commits {
            self.producer.commit_transaction(self.timeout)
        } else {
            self.producer.abort_transaction(self.timeout)
        };
        self.is_broken |= outcome.is_err();
        outcome
            .or_else(|error| if commits { Err(format!("cannot commit: {error}{}", self.complaint())) } else { Ok(()) })
    }

    /// If not, another must take its place.
    pub fn is_sound(&self) -> bool {
        !self.is_broken && self.producer.client().fatal_error().is_none()
    }

    fn begin(&mut self) -> KafkaResult<()> {
        if self.transaction == Transaction::Unready {
            self.producer.init_transactions(self.timeout)?;
            self.transaction = Transaction::Ready;
        }
        if self.transaction == Transaction::Ready {
            self.producer.begin_transaction()?;
            self.transaction = Transaction::Open;
        }
        Ok(())
    }

    fn deliver(&mut self, messages: &[Message]) -> Vec<KafkaResult<()>> {
        const RECOUNT_PERIOD: Duration = Duration::from_secs(60);
        if self.counted_at.elapsed() > RECOUNT_PERIOD {
            (self.partitions, self.counted_at) = (HashMap::new(), Instant::now());
        }
        let timed_out = Err(KafkaError::MessageProduction(RDKafkaErrorCode::MessageTimedOut));
        let mut outcomes = vec![timed_out; messages.len()];
        if self.is_broken {
            return outcomes;
        }
        let (mut owed, mut uncounted) = (0, HashMap::new());
        for (place, message) in messages.iter().enumerate() {
            match self.partition(message, &mut uncounted).and_then(|partition| self.queue(message, partition, place)) {
                Ok(()) => owed += 1,
                Err(error) => outcomes[place] = Err(error),
            }
        }
        // librdkafka looks for messages that are late once a second, so this is reached only if it fails to.
        let (deadline, mut pause) = (Instant::now() + self.timeout + Duration::from_secs(5), Duration::ZERO);
        while owed > 0 && Instant::now() < deadline {
            // Given time, `poll` would use all of it, whatever came.
            self.producer.poll(Duration::ZERO);
            let reports = std::mem::take(&mut *self.producer.context().outcomes());
            pause = if reports.is_empty() {
                (pause * 5 / 4).clamp(Duration::from_micros(200), Duration::from_millis(20))
            } else {
                Duration::ZERO
            };
            owed -= reports.len();
            reports.into_iter().for_each(|(place, outcome)| outcomes[place] = outcome);
            std::thread::sleep(pause);
        }
        // A late report would be taken for one of the next batch.
        self.is_broken |= owed > 0;
        outcomes
    }

    fn queue(&self, message: &Message, partition: Option<i32>, place: usize) -> KafkaResult<()> {
        let add = |all: OwnedHeaders, (key, value): &(String, Vec<u8>)| all.insert(Header { key, value: Some(value) });
        let record = BaseRecord {
            partition,
            key: message.key.as_deref(),
            payload: message.value.as_deref(),
            headers: (!message.headers.is_empty()).then(|| message.headers.iter().fold(OwnedHeaders::new(), add)),
            ..BaseRecord::with_opaque_to(&message.topic, place)
        };
        self.producer.send(record).map_err(|refusal| refusal.0)
    }

    /// `uncounted` keeps a batch from waiting for the same topic again.
    fn partition(
        &mut self,
        message: &Message,
        uncounted: &mut HashMap<Arc<str>, KafkaError>,
    ) -> KafkaResult<Option<i32>> {
        let topic = &message.topic;
        let hash = match message.place {
            Place::ByKey => return Ok(None),
            Place::Exactly(partition) => return Ok(Some(partition)),
            Place::Hashed(hash) => Some(hash.unsigned_abs()),
            Place::InTurn => None,
        };
        if !self.partitions.contains_key(topic) {
            uncounted.get(topic).cloned().map_or(Ok(()), Err)?;
            let count = self.count(topic).inspect_err(|error| drop(uncounted.insert(topic.clone(), error.clone())))?;
            self.partitions.insert(topic.clone(), (count, 0));
        }
        let (count, turn) = self.partitions.get_mut(topic).expect("just counted");
        Ok(Some((hash.unwrap_or_else(|| std::mem::replace(turn, turn.wrapping_add(1))) % *count) as i32))
    }

    /// Asking creates the topic if the brokers do that, and it then has no partitions for a moment.
    fn count(&self, topic: &str) -> KafkaResult<u32> {
        let deadline = Instant::now() + self.metadata_wait;
        loop {
            let listing = self.producer.client().fetch_metadata(Some(topic), self.metadata_wait)?;
            let found = listing.topics().first();
            match found.map_or(0, |topic| topic.partitions().len()) {
                0 if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(100)),
                0 => {
                    return Err(KafkaError::MetadataFetch(
                        found.and_then(|it| it.error()).map_or(RDKafkaErrorCode::UnknownTopic, Into::into),
                    ));
                }
                count => return Ok(count as u32),
            }
        }
    }

    /// What to add to an error's text.
    fn complaint(&self) -> String {
        // These are the events that wait, as well as the messages.
        (0..self.producer.in_flight_count()).for_each(|_| self.producer.poll(Duration::ZERO));
        self.producer.context().complaints.take().map(|text| format!("; {text}")).unwrap_or_default()
    }
}

impl Reports {
    fn outcomes(&self) -> MutexGuard<'_, Vec<(usize, KafkaResult<()>)>> {
        self.outcomes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ClientContext for Reports {
    fn error(&self, error: KafkaError, reason: &str) {
        self.complaints.add(&error, reason);
    }
}

impl ProducerContext for Reports {
    type DeliveryOpaque = usize;

    fn delivery(&self, outcome: &DeliveryResult<'_>, place: usize) {
        self.outcomes().push((place, outcome.as_ref().map(drop).map_err(|failure| failure.0.clone())));
    }
}
