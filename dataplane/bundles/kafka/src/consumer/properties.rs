//! The groups of properties that consumers have.

/// What a connection says of consuming, which `reading` gives.
macro_rules! reading {
    (($(when = $when:expr)?) $more:tt $(#[$($meta:tt)*])* pub struct $name:ident { $($fields:tt)* }) => {
        declare! {
            $more
            $(#[$($meta)*])*
            pub struct $name {
                $($fields)*
                /// What a consumer gets of the messages that producers send in transactions.
                #[property(
                    "Transaction Isolation Level",
                    was = [Self::KEYS.of("isolation.level", "honor-transactions"), "Honor Transactions"],
                    default = "read_committed"
                    $(, when = $when)?
                )]
                isolation: $crate::consumer::Isolation,
                /// The most messages that a consumer stores at once, up to 100,000.
                #[property("Max Poll Records", was = "max.poll.records", default = "10000" $(, when = $when)?)]
                max_messages: std::num::NonZero<usize>,
                /// How long a consumer waits for a broker's answer, from 2 seconds to 5 minutes.
                #[property(
                    "Client Timeout",
                    was = Self::KEYS.of("default.api.timeout.ms", "Communications Timeout"),
                    default = "60 sec"
                    $(, when = $when)?
                )]
                timeout: std::time::Duration,
            }
        }

        impl $name {
            fn reading(&self) -> $crate::consumer::Reading {
                $crate::consumer::Reading {
                    isolation: self.isolation,
                    max_messages: self.max_messages.get(),
                    timeout: self.timeout,
                }
            }
        }
    };
}

/// What to consume and how to label it, of which `consumer` makes a consumer. It makes the component a driver, whose
/// check must fill in `running`.
macro_rules! consuming {
    ((max_time = $max_time:literal) $more:tt $(#[$($meta:tt)*])* pub struct $name:ident { $($fields:tt)* }) => {
        declare! {
            $more
            $(#[$($meta)*])*
            pub struct $name {
                $($fields)*
                /// The topics to consume.
                #[property(
                    "Topics",
                    was = [Self::KEYS.of("Topics", "topic"), "Topic Name(s)", "Topic Names"],
                    expression = Environment
                )]
                topics: String,
                /// How they are given.
                #[property(
                    "Topic Format",
                    was = [Self::KEYS.of("Topic Format", "topic_type"), "Topic Name Format"],
                    default = "names"
                )]
                topic_format: $crate::consumer::TopicFormat,
                /// The consumer group, whose members share the partitions.
                #[property("Group ID", was = Self::KEYS.of("Group ID", "group.id"), expression = Environment)]
                group: String,
                /// Where to start in a partition for which the group has no offset, or one that no longer exists.
                #[property("Auto Offset Reset", was = ["auto.offset.reset", "Offset Reset"], default = "latest")]
                reset: $crate::consumer::Reset,
                /// Whether the group's offsets are committed. If not, each start and each rebalance begins anew.
                #[property("Commit Offsets", default = "true")]
                commits: bool,
                /// How long a FlowFile that holds many messages waits for more.
                #[property(
                    "Max Uncommitted Time",
                    was = [Self::KEYS.of("Max Uncommitted Time", "max-uncommit-offset-wait"), "Max Poll Time"],
                    default = $max_time
                )]
                max_time: std::time::Duration,
                /// The names of the headers that become attributes. Messages that differ in them share no FlowFile.
                #[property(
                    "Header Name Pattern",
                    was = [
                        Self::KEYS.of("Header Name Pattern", "header-name-regex"),
                        "Headers to Add as Attributes (Regex)"
                    ]
                )]
                header_names: Option<penstock_api::Pattern>,
                /// The character set of headers' values, or `hex`.
                #[property(
                    "Header Encoding",
                    was = [Self::KEYS.of("Header Encoding", "message-header-encoding"), "Message Header Encoding"],
                    default = "UTF-8"
                )]
                header_decoding: $crate::consumer::Decoding,
                /// How a key is made text.
                #[property(
                    "Key Attribute Encoding",
                    was = Self::KEYS.of("Key Attribute Encoding", "key-attribute-encoding"),
                    default = "utf-8"
                )]
                key_encoding: $crate::client::KeyEncoding,
                /// Whether only messages with the same key share a FlowFile.
                #[property(
                    "Separate By Key",
                    was = Self::KEYS.of("Separate By Key", "separate-by-key"),
                    default = "false"
                )]
                separates_keys: bool,
                /// A FlowFile for each message, or for each batch of one partition's messages.
                success: penstock_api::Relationship,
                /// The topic.
                #[writes("kafka.topic")]
                topic: penstock_api::Attribute,
                /// The partition.
                #[writes("kafka.partition")]
                partition: penstock_api::Attribute,
                /// The first message's offset.
                #[writes("kafka.offset")]
                offset: penstock_api::Attribute,
                /// The last message's offset.
                #[writes("kafka.max.offset")]
                max_offset: penstock_api::Attribute,
                /// The first message's time, in milliseconds since 1970.
                #[writes("kafka.timestamp")]
                timestamp: penstock_api::Attribute,
                /// The key, if there is one message or `Separate By Key` is set.
                #[writes("kafka.key")]
                key: penstock_api::Attribute,
                /// For a batch: how many messages or records it has.
                #[writes("kafka.count")]
                count: penstock_api::Attribute,
                /// For a single message: how many headers it has.
                #[writes("kafka.header.count")]
                header_count: penstock_api::Attribute,
                /// `true` for a single message with no value.
                #[writes("kafka.tombstone")]
                tombstone: penstock_api::Attribute,
                /// The consumer group.
                #[writes("kafka.consumer.id")]
                group_id: penstock_api::Attribute,
                /// The value of `Commit Offsets`.
                #[writes("kafka.consumer.offsets.committed")]
                is_committed: penstock_api::Attribute,
                #[state]
                running: Option<$crate::consumer::Consumer>,
            }
        }

        impl $name {
            fn consumer(
                &self,
                cluster: $crate::client::Cluster,
                reading: $crate::consumer::Reading,
                shape: $crate::consumer::Shape,
            ) -> Result<$crate::consumer::Consumer, penstock_api::Fault> {
                use $crate::consumer::{Consumer, HeaderRules, Labels, Repeats, Storing, Subscription, Topics};
                let Self { reset, commits, max_time, key_encoding, separates_keys, success, .. } = *self;
                let labels = Labels {
                    topic: self.topic,
                    partition: self.partition,
                    offset: self.offset,
                    max_offset: self.max_offset,
                    timestamp: self.timestamp,
                    key: self.key,
                    count: self.count,
                    header_count: self.header_count,
                    tombstone: self.tombstone,
                    is_committed: self.is_committed,
                    group: self.group_id,
                };
                if self.group.trim().is_empty() {
                    return Err(penstock_api::Fault::invalid("`Group ID` cannot be empty"));
                }
                let topics = Topics::parse(&self.topics, self.topic_format)
                    .map_err(|it| penstock_api::Fault::invalid(it).context("`Topics`"))?;
                let headers = HeaderRules {
                    names: self.header_names.clone(),
                    prefix: String::new(),
                    decoding: self.header_decoding,
                    repeats: Repeats::Last,
                };
                Ok(Consumer {
                    subscription: Subscription { cluster, reading, group: self.group.clone(), topics, reset, commits },
                    storing: Storing { shape, headers, key_encoding, separates_keys, success, labels },
                    max_time,
                    max_bytes: penstock_messaging::BATCH_BYTES,
                })
            }
        }

        impl penstock_api::Driver for $name {
            async fn run(&self, cx: &penstock_api::Context) -> penstock_api::Result<()> {
                self.running.as_ref().expect("made by the check").run(cx).await
            }
        }
    };
}

/// How messages become records, which `records` gives.
macro_rules! unpacking {
    (
        (failure = $failure:tt $(, when = $when:expr)?) $more:tt
        $(#[$($meta:tt)*])* pub struct $name:ident { $($fields:tt)* }
    ) => {
        declare! {
            $more
            $(#[$($meta)*])*
            pub struct $name {
                $($fields)*
                /// What reads a message's value.
                #[property(
                    "Record Reader",
                    was = [Self::KEYS.of("Record Reader", "record-reader"), "Value Record Reader"],
                    required
                    $(, when = $when)?
                )]
                reader: Option<penstock_api::Service<dyn penstock_record::RecordReader>>,
                /// What writes the FlowFiles.
                #[property(
                    "Record Writer",
                    was = [Self::KEYS.of("Record Writer", "record-writer"), "Record Value Writer"],
                    required
                    $(, when = $when)?
                )]
                writer: Option<penstock_api::Service<dyn penstock_record::RecordWriter>>,
                /// What is written.
                #[property(
                    "Output Strategy",
                    was = Self::KEYS.of("Output Strategy", "output-strategy"),
                    default = "USE_VALUE"
                    $(, when = $when)?
                )]
                output: $crate::consumer::OutputStrategy,
                /// What the key is, in a record.
                #[property(
                    "Key Format",
                    was = Self::KEYS.of("Key Format", "key-format"),
                    default = "byte-array",
                    when = output.has_key()
                )]
                key_format: $crate::consumer::KeyFormat,
                /// What reads a message's key.
                #[property(
                    "Key Record Reader",
                    was = Self::KEYS.of("Key Record Reader", "key-record-reader"),
                    when = key_format == $crate::consumer::KeyFormat::Record,
                    required
                )]
                key_reader: Option<penstock_api::Service<dyn penstock_record::RecordReader>>,
                /// Each message that cannot be read or written as records, as it came.
                #[relationship($failure $(, when = $when)?)]
                failure: penstock_api::Relationship,
                /// How many records there are.
                #[writes("record.count")]
                record_count: penstock_api::Attribute,
                /// The writer's media type.
                #[writes("mime.type")]
                mime_type: penstock_api::Attribute,
            }
        }

        impl $name {
            fn records(&self, merges_schemas: bool) -> Option<$crate::consumer::Shape> {
                let (reader, writer, key_reader) =
                    (self.reader.clone()?, self.writer.clone()?, self.key_reader.clone());
                let (strategy, key_format) = (self.output, self.key_format);
                let unpacking =
                    $crate::consumer::Unpacking { reader, writer, strategy, key_format, key_reader, merges_schemas };
                Some($crate::consumer::Shape::Records {
                    unpacking,
                    failure: self.failure,
                    keys: [self.record_count, self.mime_type],
                })
            }
        }
    };
}
