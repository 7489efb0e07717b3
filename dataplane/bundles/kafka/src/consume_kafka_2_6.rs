use crate::consumer::Shape;
use crate::declare::Keys;
use penstock_api::{Component, Fault};

declare! {
    [consuming(max_time = "1 secs"), connection(Keys::Nifi1, default = "localhost:9092"), reading()]
    /// NiFi 1's consumer of Kafka topics: a FlowFile for each message, or for each batch with a demarcator.
    ///
    /// It works as `ConsumeKafka` does.
    #[derive(Component)]
    #[component(
        name = "ConsumeKafka_2_6",
        nifi = "org.apache.nifi.processors.kafka.pubsub.ConsumeKafka_2_6",
        was = ["ConsumeKafka_2_0", "ConsumeKafka_1_0", "ConsumeKafka_0_11", "ConsumeKafka_0_10"],
        input = Forbidden,
        placement = OneShard,
        dynamic_secrets,
        check = ConsumeKafka26::check
    )]
    pub struct ConsumeKafka26 {
        /// Puts a batch of messages in one FlowFile, with this between them.
        #[property("Message Demarcator", was = "message-demarcator", expression = Environment)]
        demarcator: Option<String>,
    }
}

declare! {
    [
        unpacking(failure = "parse.failure"),
        consuming(max_time = "1 secs"),
        connection(Keys::Nifi1, default = "localhost:9092"),
        reading()
    ]
    /// NiFi 1's consumer of records from Kafka topics: a FlowFile for each batch of messages with the same schema.
    ///
    /// It works as `ConsumeKafka` does.
    #[derive(Component)]
    #[component(
        name = "ConsumeKafkaRecord_2_6",
        nifi = "org.apache.nifi.processors.kafka.pubsub.ConsumeKafkaRecord_2_6",
        was = [
            "ConsumeKafkaRecord_2_0",
            "ConsumeKafkaRecord_1_0",
            "ConsumeKafkaRecord_0_11",
            "ConsumeKafkaRecord_0_10"
        ],
        input = Forbidden,
        placement = OneShard,
        dynamic_secrets,
        check = ConsumeKafkaRecord26::check
    )]
    pub struct ConsumeKafkaRecord26 {}
}

impl ConsumeKafka26 {
    fn check(&mut self) -> Result<(), Fault> {
        let shape = self.demarcator.clone().map_or(Shape::Single, Shape::Joined);
        self.running = Some(self.consumer(self.cluster()?, self.reading(), shape)?);
        Ok(())
    }
}

impl ConsumeKafkaRecord26 {
    fn check(&mut self) -> Result<(), Fault> {
        let shape = self.records(false).expect("the reader and the writer are required");
        self.running = Some(self.consumer(self.cluster()?, self.reading(), shape)?);
        Ok(())
    }
}
