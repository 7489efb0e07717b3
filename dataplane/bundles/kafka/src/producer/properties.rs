//! The groups of properties that publishers have.

/// What a connection says of publishing, which `writing` gives.
macro_rules! writing {
    (($(when = $when:expr)?) $more:tt $(#[$($meta:tt)*])* pub struct $name:ident { $($fields:tt)* }) => {
        declare! {
            $more
            $(#[$($meta)*])*
            pub struct $name {
                $($fields)*
                /// How long a publisher waits to learn where a topic's partitions are.
                #[property(
                    "Max Metadata Wait Time",
                    was = "max.block.ms",
                    default = "5 sec",
                    expression = Environment
                    $(, when = $when)?
                )]
                metadata_wait: std::time::Duration,
                /// How long it then waits for the brokers to confirm. A message fails when both times have passed.
                #[property(
                    "Acknowledgment Wait Time",
                    was = ["ack.wait.time", "Request Timeout"],
                    default = "5 sec"
                    $(, when = $when)?
                )]
                ack_wait: std::time::Duration,
            }
        }

        impl $name {
            fn writing(&self) -> $crate::producer::Writing {
                $crate::producer::Writing { metadata_wait: self.metadata_wait, ack_wait: self.ack_wait }
            }
        }
    };
}

/// Where to publish and how surely, of which `producer` makes a producer. It makes the component a driver, whose check
/// must fill in `running`.
macro_rules! publishing {
    (() $more:tt $(#[$($meta:tt)*])* pub struct $name:ident { $($fields:tt)* }) => {
        declare! {
            $more
            $(#[$($meta)*])*
            pub struct $name {
                $($fields)*
                /// The topic to publish to.
                #[property("Topic Name", was = Self::KEYS.of("Topic Name", "topic"))]
                topic: penstock_api::Expr,
                /// When a message counts as sent.
                #[property("Delivery Guarantee", was = "acks", default = "all", expression = Environment)]
                acks: $crate::producer::Acks,
                /// Whether consumers that read committed messages get all of a FlowFile's or none.
                #[property(
                    "Transactions Enabled",
                    was = [Self::KEYS.of("Transactions Enabled", "use-transactions"), "Use Transactions"],
                    default = "true"
                )]
                is_transactional: bool,
                /// How the transactional id starts. The rest of it lasts as long as the node's data.
                #[property(
                    "Transactional ID Prefix",
                    was = [
                        Self::KEYS.of("Transactional ID Prefix", "transactional-id-prefix"),
                        "Transactional Id Prefix"
                    ],
                    default = "",
                    expression = Environment,
                    when = is_transactional
                )]
                transaction_prefix: String,
                /// What becomes of a FlowFile that cannot be sent.
                #[property("Failure Strategy", default = "Route to Failure")]
                on_failure: $crate::producer::FailureStrategy,
                /// How batches of messages are compressed.
                #[property("Compression Type", was = ["compression.type", "Compress Codec"], default = "none")]
                compression: $crate::producer::Compression,
                /// The largest message, with its key and headers.
                #[property("Max Request Size", was = "max.request.size", default = "1 MB")]
                max_size: penstock_api::DataSize,
                /// Which partition a message goes to.
                #[property(
                    "Partitioner Class",
                    was = ["partitioner.class", "Partitioner class"],
                    default = "org.apache.kafka.clients.producer.internals.DefaultPartitioner"
                )]
                partitioner: $crate::producer::Partitioner,
                /// What the partitioner hashes.
                #[property(
                    "Partition",
                    was = "partition",
                    when = partitioner.needs_partition(),
                    required
                )]
                partition: Option<penstock_api::Expr>,
                /// The names of the attributes that become headers.
                #[property(
                    "FlowFile Attribute Header Pattern",
                    was = [
                        Self::KEYS.of("FlowFile Attribute Header Pattern", "attribute-name-regex"),
                        "Attributes to Send as Headers (Regex)",
                        "Attributes to Send as Headers"
                    ]
                )]
                header_names: Option<penstock_api::Pattern>,
                /// The character set of their values.
                #[property(
                    "Header Encoding",
                    was = [Self::KEYS.of("Header Encoding", "message-header-encoding"), "Message Header Encoding"],
                    default = "UTF-8",
                    when = header_names.is_some()
                )]
                header_charset: penstock_api::Expr<penstock_api::Charset>,
                /// FlowFiles of which every message was sent.
                success: penstock_api::Relationship,
                /// All others. Without transactions, some of their messages may have been sent.
                #[relationship(failure)]
                failure: penstock_api::Relationship,
                /// How many messages were sent.
                #[writes("msg.count")]
                count: penstock_api::Attribute,
                #[state]
                running: Option<$crate::producer::Producer>,
            }
        }

        impl $name {
            fn producer(
                &self,
                (cluster, writing): ($crate::client::Cluster, $crate::producer::Writing),
                cutting: $crate::producer::Cutting,
                keying: Option<$crate::producer::Keying>,
            ) -> Result<$crate::producer::Producer, penstock_api::Fault> {
                use $crate::producer::{Acks, Cutting, Delivery, Packing, Partitioning, Producer};
                let Self { acks, compression, on_failure, success, failure, count, .. } = *self;
                let max_bytes = self.max_size.0 as usize;
                if self.is_transactional && acks != Acks::All {
                    return Err(penstock_api::Fault::invalid("transactions need a `Delivery Guarantee` of `all`"));
                }
                let partitioning = Partitioning::new(
                    self.partitioner,
                    self.partition.clone(),
                    matches!(cutting, Cutting::Records(_)),
                )?;
                let transaction_prefix = self.is_transactional.then(|| self.transaction_prefix.clone());
                let headers = self.header_names.clone().map(|names| (names, self.header_charset.clone()));
                Ok(Producer {
                    delivery: Delivery { cluster, writing, acks, compression, max_bytes, transaction_prefix },
                    packing: Packing {
                        topic: self.topic.clone(),
                        partitioning,
                        keying,
                        headers,
                        cutting,
                        max_bytes,
                        refuses_empty: false,
                    },
                    on_failure,
                    success,
                    failure,
                    count,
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

/// The key and the demarcator of content, which `keying` and `content` give.
macro_rules! cutting {
    (() $more:tt $(#[$($meta:tt)*])* pub struct $name:ident { $($fields:tt)* }) => {
        declare! {
            $more
            $(#[$($meta)*])*
            pub struct $name {
                $($fields)*
                /// What is between the content's messages, which then have no key. Empty messages are left out.
                #[property("Message Demarcator", was = Self::KEYS.of("Message Demarcator", "message-demarcator"))]
                demarcator: Option<penstock_api::Expr>,
                /// The key. Without it, the attribute `kafka.key` is the key.
                #[property("Kafka Key", was = Self::KEYS.of("Kafka Key", "kafka-key"))]
                key: Option<penstock_api::Expr>,
                /// How that text gives the key.
                #[property(
                    "Kafka Key Attribute Encoding",
                    was = [
                        Self::KEYS.of("Kafka Key Attribute Encoding", "key-attribute-encoding"),
                        "Key Attribute Encoding"
                    ],
                    default = "utf-8"
                )]
                key_encoding: $crate::client::KeyEncoding,
            }
        }

        impl $name {
            fn content(&self, segment_bytes: usize) -> $crate::producer::Cutting {
                $crate::producer::Cutting::Content { demarcator: self.demarcator.clone(), segment_bytes }
            }

            fn keying(&self) -> Option<$crate::producer::Keying> {
                Some($crate::producer::Keying { key: self.key.clone(), encoding: self.key_encoding })
            }
        }
    };
}

/// How records become messages, which `records` gives.
macro_rules! packing {
    (($($required:ident)?) $more:tt $(#[$($meta:tt)*])* pub struct $name:ident { $($fields:tt)* }) => {
        declare! {
            $more
            $(#[$($meta)*])*
            pub struct $name {
                $($fields)*
                /// What reads the records, of which each is a message.
                #[property("Record Reader", was = Self::KEYS.of("Record Reader", "record-reader") $(, $required)?)]
                reader: Option<penstock_api::Service<dyn penstock_record::RecordReader>>,
                /// What writes a message's value.
                #[property(
                    "Record Writer",
                    was = Self::KEYS.of("Record Writer", "record-writer"),
                    when = reader.is_some(),
                    required
                )]
                writer: Option<penstock_api::Service<dyn penstock_record::RecordWriter>>,
                /// What a record is.
                #[property(
                    "Publish Strategy",
                    was = Self::KEYS.of("Publish Strategy", "publish-strategy"),
                    default = "USE_VALUE",
                    when = reader.is_some()
                )]
                strategy: $crate::producer::PublishStrategy,
                /// The field that has the key.
                #[property(
                    "Message Key Field",
                    was = Self::KEYS.of("Message Key Field", "message-key-field"),
                    when = reader.is_some() && strategy == $crate::producer::PublishStrategy::Value
                )]
                key_field: Option<penstock_api::Expr>,
                /// What writes a key that is a record.
                #[property(
                    "Record Key Writer",
                    was = Self::KEYS.of("Record Key Writer", "record-key-writer"),
                    when = reader.is_some()
                )]
                key_writer: Option<penstock_api::Service<dyn penstock_record::RecordWriter>>,
                /// What says where a message goes.
                #[property(
                    "Record Metadata Strategy",
                    default = "FROM_PROPERTIES",
                    when = strategy == $crate::producer::PublishStrategy::Wrapper
                )]
                metadata: $crate::producer::MetadataStrategy,
            }
        }

        impl $name {
            fn records(&self) -> Option<$crate::producer::Cutting> {
                Some($crate::producer::Cutting::Records($crate::producer::Records {
                    reader: self.reader.clone()?,
                    writer: self.writer.clone()?,
                    key_writer: self.key_writer.clone(),
                    key_field: self.key_field.clone(),
                    strategy: self.strategy,
                    metadata: self.metadata,
                }))
            }
        }
    };
}
