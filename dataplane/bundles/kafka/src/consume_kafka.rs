use crate::client::KafkaConnection;
use crate::consumer::{Decoding, Repeats, Shape};
use crate::declare::Keys;
use penstock_api::expression::java_regex::Regex;
use penstock_api::{Choice, Component, DataSize, Fault, FromText, List, Pattern, Service, Settings};
use std::time::Duration;

declare! {
    [
        consuming(max_time = "100 millis"),
        unpacking(failure = "parse failure", when = strategy == Strategy::Record),
        connection(Keys::Nifi2, when = service.is_none()),
        reading(when = service.is_none())
    ]
    /// Consumes Kafka topics as a member of a group: a FlowFile for each message, or for each batch of them.
    ///
    /// An offset is committed once its message is durable, so a crash loses nothing, and may repeat one batch. As in
    /// MiNiFi C++, the brokers may be given here and not in a connection service.
    #[derive(Component)]
    #[component(
        nifi = "org.apache.nifi.kafka.processors.ConsumeKafka",
        input = Forbidden,
        placement = OneShard,
        dynamic_secrets,
        check = ConsumeKafka::check,
        migrate = migrate
    )]
    pub struct ConsumeKafka {
        /// The cluster. Without it, `Bootstrap Servers` and the properties after that say where it is.
        #[property("Kafka Connection Service")]
        service: Option<Service<KafkaConnection>>,
        /// What a FlowFile has.
        #[property("Processing Strategy", default = "FLOW_FILE")]
        strategy: Strategy,
        /// What goes between the messages.
        #[property("Message Demarcator", when = strategy == Strategy::Demarcator, required)]
        demarcator: Option<String>,
        /// What becomes of messages whose schemas differ.
        #[property("Schema Conflict Resolution", default = "CREATE_NEW_FLOWFILE", when = strategy == Strategy::Record)]
        conflicts: Conflicts,
        /// A batch ends with the message that takes it past this, or past 64 MB.
        #[property("Max Uncommitted Size", default = "4 MB")]
        max_size: DataSize,
        /// How a header's value is made text.
        #[property("Header Format", default = "string")]
        header_format: HeaderFormat,
        /// What goes before a header's name in its attribute's.
        #[property("Header Name Prefix", default = "", when = strategy == Strategy::FlowFile)]
        header_prefix: String,
        /// As in MiNiFi C++, in place of `Header Name Pattern`: the names of the headers that become attributes.
        #[property("Headers To Add As Attributes")]
        header_list: Option<List>,
        /// What becomes of headers with the same name.
        #[property("Duplicate Header Handling", default = "Keep Latest")]
        repeats: Repeats,
        /// How long the group waits for a member that is silent. It is 45 seconds unless it is set.
        #[property("Session Timeout")]
        session_timeout: Option<Duration>,
    }
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Strategy {
    /// One message.
    #[choice("FLOW_FILE")]
    FlowFile,
    /// A batch of messages, with a demarcator between them.
    #[choice("DEMARCATOR")]
    Demarcator,
    /// The records of a batch of messages.
    #[choice("RECORD")]
    Record,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Conflicts {
    /// They go in different FlowFiles.
    #[choice("CREATE_NEW_FLOWFILE", "Create New FlowFile")]
    Separate,
    /// They share a FlowFile, whose schema has all of their fields.
    #[choice("CONTINUE_WITH_MERGED_SCHEMA", "Continue with Merged Schema")]
    Merge,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum HeaderFormat {
    /// By `Header Encoding`.
    #[choice("string")]
    Text,
    /// As hexadecimal digits.
    #[choice("hex", "Hex Encoded")]
    Hex,
}

impl ConsumeKafka {
    fn check(&mut self) -> Result<(), Fault> {
        self.overrides
            .extend(self.session_timeout.map(|time| ("session.timeout.ms".into(), time.as_millis().to_string())));
        let (cluster, reading) = match &self.service {
            Some(service) => (service.cluster.with(&self.overrides)?, service.reading),
            None => (self.cluster()?, self.reading()),
        };
        let shape = match self.strategy {
            Strategy::FlowFile => Some(Shape::Single),
            Strategy::Demarcator => self.demarcator.clone().map(Shape::Joined),
            Strategy::Record => self.records(self.conflicts == Conflicts::Merge),
        };
        let mut consumer = self.consumer(cluster, reading, shape.expect("what a strategy needs is required"))?;
        consumer.max_bytes = self.max_size.0 as usize;
        let headers = &mut consumer.storing.headers;
        (headers.prefix, headers.repeats) = (self.header_prefix.clone(), self.repeats);
        if self.header_format == HeaderFormat::Hex {
            headers.decoding = Decoding::Hex;
        }
        if let Some(names) = self.header_list.as_ref().filter(|names| !names.is_empty()) {
            let choices: Vec<_> = names.iter().map(|name| Regex::quote(name)).collect();
            if headers.names.replace(Pattern::from_text(&choices.join("|")).map_err(Fault::invalid)?).is_some() {
                return Err(Fault::invalid(
                    "set `Header Name Pattern` or `Headers To Add As Attributes`, and not both",
                ));
            }
        }
        self.running = Some(consumer);
        Ok(())
    }
}

/// MiNiFi C++ has no strategy: a demarcator is enough.
fn migrate(settings: &mut Settings) {
    let is_minifi = settings.get("Kafka Connection Service").or(settings.get("Processing Strategy")).is_none();
    if is_minifi && settings.get("Message Demarcator").is_some_and(|text| !text.is_empty()) {
        settings.set("Processing Strategy", "DEMARCATOR");
    }
}
