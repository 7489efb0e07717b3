//! Consumers and publishers for Apache Kafka, under the names of NiFi 2, NiFi 1 and MiNiFi C++.
//!
//! The components only declare properties: one consumer and one producer run under all of them. An offset is committed
//! only once its message is durable here, and a partition is given up only after that. A FlowFile is sent on only once
//! the brokers have confirmed all of its messages. librdkafka is called on the blocking pool, and never on a shard.

#[macro_use]
mod declare;
#[macro_use]
mod client;
#[macro_use]
mod consumer;
#[macro_use]
mod producer;

mod consume_kafka;
mod consume_kafka_2_6;
mod kafka3_connection_service;
mod publish_kafka;
mod publish_kafka_2_6;
mod put_kafka;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "kafka",
    replaces: &["org.apache.nifi:nifi-kafka-nar", "org.apache.nifi:nifi-kafka-3-service-nar"],
    components: &[
        Entry::driver::<consume_kafka::ConsumeKafka>(),
        Entry::driver::<consume_kafka_2_6::ConsumeKafka26>(),
        Entry::driver::<consume_kafka_2_6::ConsumeKafkaRecord26>(),
        Entry::service::<kafka3_connection_service::Kafka3ConnectionService>(),
        Entry::driver::<publish_kafka::PublishKafka>(),
        Entry::driver::<publish_kafka_2_6::PublishKafka26>(),
        Entry::driver::<publish_kafka_2_6::PublishKafkaRecord26>(),
        Entry::driver::<put_kafka::PutKafka>(),
    ],
    depends_on: &[&penstock_tls::BUNDLE],
    ..Bundle::BUILT_IN
};
