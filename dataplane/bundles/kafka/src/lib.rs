//! Consumers and publishers for Apache Kafka.

use penstock_api::Bundle;

pub static BUNDLE: Bundle = Bundle { name: "kafka", replaces: &[], components: &[] };
