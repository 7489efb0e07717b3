use crate::declare::Keys;
use penstock_api::{Component, Fault, Settings};

declare! {
    [publishing(), cutting(), connection(Keys::Nifi1, default = "localhost:9092"), writing()]
    /// NiFi 1's publisher to Kafka: each FlowFile whole, or cut at a demarcator.
    ///
    /// It works as `PublishKafka` does.
    #[derive(Component)]
    #[component(
        name = "PublishKafka_2_6",
        nifi = "org.apache.nifi.processors.kafka.pubsub.PublishKafka_2_6",
        was = ["PublishKafka_2_0", "PublishKafka_1_0", "PublishKafka_0_11", "PublishKafka_0_10"],
        placement = OneShard,
        dynamic_secrets,
        check = PublishKafka26::check,
        migrate = migrate
    )]
    pub struct PublishKafka26 {}
}

declare! {
    [packing(required), publishing(), connection(Keys::Nifi1, default = "localhost:9092"), writing()]
    /// NiFi 1's publisher of records to Kafka: a message for each record.
    ///
    /// It works as `PublishKafka` does.
    #[derive(Component)]
    #[component(
        name = "PublishKafkaRecord_2_6",
        nifi = "org.apache.nifi.processors.kafka.pubsub.PublishKafkaRecord_2_6",
        was = [
            "PublishKafkaRecord_2_0",
            "PublishKafkaRecord_1_0",
            "PublishKafkaRecord_0_11",
            "PublishKafkaRecord_0_10"
        ],
        placement = OneShard,
        dynamic_secrets,
        check = PublishKafkaRecord26::check,
        migrate = migrate
    )]
    pub struct PublishKafkaRecord26 {}
}

impl PublishKafka26 {
    fn check(&mut self) -> Result<(), Fault> {
        self.running = Some(self.producer((self.cluster()?, self.writing()), self.content(0), self.keying())?);
        Ok(())
    }
}

impl PublishKafkaRecord26 {
    fn check(&mut self) -> Result<(), Fault> {
        let cutting = self.records().expect("the reader and the writer are required");
        self.running = Some(self.producer((self.cluster()?, self.writing()), cutting, None)?);
        Ok(())
    }
}

/// The `_0_10` types had no transactions. NiFi's files have every key, so one of them has `acks` without this one.
fn migrate(settings: &mut Settings) {
    let says_so = ["use-transactions", "Use Transactions", "Transactions Enabled"]
        .iter()
        .any(|name| settings.get(name).is_some());
    if settings.get("acks").is_some() && !says_so {
        settings.set("use-transactions", "false");
    }
}
